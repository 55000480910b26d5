//! What must hold for every stage of every chapter.

use rayon::prelude::*;
use warpbook_course::{Kernels, Kind, Properties, Source, Stage, Verdict, present};
use warpbook_device::{Compiler, Target};

use crate::support::{assert_passes, check, check_as, exercises, solution};

fn compile(stage: &Stage, text: &str, target: Target) -> anyhow::Result<()> {
    let source = Source::decode("kernel.cu", text.as_bytes());
    let kernels = Kernels::of(stage, &Compiler::pinned()?, source, stage.defaults);
    for defines in stage.define_sets() {
        kernels.defining(defines).compile(target)?;
    }
    Ok(())
}

#[test]
fn every_solution_passes_on_the_simulator_or_is_named_as_skipped() {
    let mut skipped = Vec::new();
    for (path, _) in exercises() {
        match check(&path, &solution(&path)) {
            row if row.verdict == Verdict::Skipped => skipped.push(path),
            row => assert_passes(&row),
        }
    }
    // `distributed.rs` runs this one with its requirement lifted.
    let without_mpi = (!cfg!(feature = "mpi")).then_some("matmul/mpi");
    assert_eq!(skipped, without_mpi.as_slice());
}

#[test]
fn every_stub_is_todo_and_fails_when_it_is_run() {
    exercises().into_par_iter().for_each(|(path, stage)| {
        let stub = stage.solution().unwrap().stub();
        assert!(
            stub.contains("TODO") && !stub.contains("SOLUTION"),
            "{path}"
        );
        let stage = stage.needs(|_| Ok(()));
        let commented = format!("// my notes\r\n{}", stub.replace('\n', " \r\n"));
        assert_eq!(
            check_as(&stage, &commented).verdict,
            Verdict::Todo,
            "{path}"
        );

        // A declaration that does nothing makes it a student's work, which is run.
        let row = check_as(&stage, &(stub + "static_assert(true);"));
        let never_ran = [Kind::Compile, Kind::Signature, Kind::Unsupported];
        let ran = row.findings.iter().all(|it| !never_ran.contains(&it.kind));
        assert!(
            ran && row.verdict == Verdict::Fail,
            "{path}: {}\n{}",
            row.verdict,
            present::feedback(&row)
        );
    });
}

#[test]
#[ignore = "takes a minute or two; .ci/run runs it"]
fn every_solution_compiles_for_every_architecture() {
    exercises().par_iter().for_each(|(path, stage)| {
        for architecture in [75, 80, 86, 89, 90, 120] {
            if stage
                .runs_on(&Properties {
                    architecture,
                    ..Properties::simulator()
                })
                .is_ok()
            {
                let compiled = compile(stage, &solution(path), Target::Gpu(architecture));
                compiled.unwrap_or_else(|error| panic!("{path} for sm_{architecture}: {error}"));
            }
        }
    });
}
