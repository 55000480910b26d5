//! The Hermite force in the comparison: its C++ versions, and the two CUDA rows beside them.

use std::time::Instant;

use anyhow::Result;
use warpbook_course::{
    Buffer, Hardware, Kernels, Kind, NoOptions, Parameters, Problem, Row, Run, Session, Settings,
    Solution, Source, Task, Verdict, blocks_for, shape, solution,
};
use warpbook_device::{Compiler, Device};

use super::{
    build::{Version, version},
    jerk::{Input, Jerk},
    native::RUNS,
    report::{Entry, Place},
    subject::{Setting, Subject},
    toolchain::Model,
};
use crate::nbody::{
    CHAPTER,
    simulation::{
        DeviceHermite, Memory, defines,
        integrator::{Engine, Physics, Precision, Scheme},
        state::Real4,
    },
};

const MACROS: Solution = solution!("nbody/compare/hermite/macros.cpp");

/// The versions of the Hermite force, which have the names of leapfrog's.
#[rustfmt::skip]
pub static HERMITE_VERSIONS: &[Version] = &[
    version("plain", solution!("nbody/compare/hermite/plain.cpp"), Model::Serial),
    version("standard", solution!("nbody/compare/hermite/standard.cpp"), Model::Standard),
    version("openacc", solution!("nbody/compare/hermite/openacc.cpp"), Model::OpenAcc),
    version("openmp-distribute", solution!("nbody/compare/hermite/openmp_distribute.cpp"), Model::OpenMp),
    version("openmp-loop", solution!("nbody/compare/hermite/openmp_loop.cpp"), Model::OpenMp),
    version("macros-openacc", MACROS, Model::OpenAcc),
    version("macros-openmp", MACROS, Model::OpenMp),
];

const NAIVE: &str = "gravity_jerk(const real4* bodies, const real4* velocities, real4* field, \
    real4* jerks, int n, double softening_squared)";
const NAIVE_THREADS: u32 = 128;

impl Subject for Jerk {
    type Real = f64;

    const SCHEME: Scheme = Scheme::Hermite;
    const VERSIONS: &[Version] = HERMITE_VERSIONS;
    const FUNCTION: &str = "gravity_jerk";
    const HEADER: (&str, &str) = ("hermite.h", include_str!("hermite.h"));
    const CURE: &str = "a pair's jerk is strength * (u - 3 (d . u) d / r^2), in doubles throughout; \
        check the loops' bounds too, and that no two iterations share a variable";

    fn bodies(input: &Input) -> usize {
        input.state.bodies.len()
    }

    fn arguments(
        Input {
            state, softening, ..
        }: &Input,
    ) -> Vec<f64> {
        let (bodies, velocities) = (state.bodies.as_flattened(), state.velocities.as_flattened());
        [&[softening * softening], bodies, velocities].concat()
    }

    fn cuda_names() -> Vec<String> {
        vec!["naive".into(), "hermite".into()]
    }

    /// The chapter's table times a whole step with no potential. So these rows are timed here, as
    /// the C++ versions are: the force alone, by the host's clock.
    fn cuda(names: &[String], setting: &Setting) -> Result<Vec<Entry>> {
        let (compiler, device) = (Compiler::find()?, Device::open(setting.device)?);
        let problem = Self::new(&NoOptions {}, setting.size, Hardware::Gpu)?;
        let input = problem.generate(setting.seed);
        let entry = |name: &String| {
            let (row, measured) = match name.as_str() {
                "naive" => naive(&compiler, &device, &input)?,
                _ => stage(&compiler, &device, &input, setting)?,
            };
            let mut entry = Entry::cuda(row);
            if let Some((times, output)) = measured {
                match problem.verify(&input, &output) {
                    Ok(()) => entry.time(&problem, &input, Place::Gpu, &times),
                    Err(wrong) => {
                        entry.fail(Kind::WrongResult, wrong.message, Self::CURE, Some(&problem))
                    }
                }
            }
            Ok(entry)
        };
        names.iter().map(entry).collect()
    }
}

/// A row, and if its kernel could run, the milliseconds of each run and the answer.
type Outcome = (Row, Option<(Vec<f64>, Vec<Real4>)>);

/// The C++ versions' own loop. It is given, and is no exercise.
fn naive(compiler: &Compiler, device: &Device, input: &Input) -> Result<Outcome> {
    let text = include_bytes!("hermite_naive.cu");
    let source = Source::decode("chapters/nbody/compare/hermite_naive.cu", text);
    let kernels = Kernels::new(compiler, source.clone(), &[NAIVE]);
    let run = Run::on(device, &kernels, Parameters::default())?;
    let n = input.state.bodies.len();
    let bodies = run.upload("bodies", &input.state.bodies)?;
    let velocities = run.upload("velocities", &input.state.velocities)?;
    let [field, jerks]: [Buffer<Real4>; 2] = [run.unset("field", n)?, run.unset("jerks", n)?];
    let times = time(device, || {
        run.launch(
            Jerk::FUNCTION,
            shape(blocks_for(n, NAIVE_THREADS), NAIVE_THREADS, 0),
            &[
                &bodies,
                &velocities,
                &field,
                &jerks,
                &(n as i32),
                &input.softening.powi(2),
            ],
        )
    })?;
    let row = Row {
        name: "naive".into(),
        verdict: Verdict::Pass,
        file: Some(source.file.clone()),
        source,
        ..Row::default()
    };
    Ok((
        row,
        Some((
            times,
            [run.download(&field)?, run.download(&jerks)?].concat(),
        )),
    ))
}

/// The force of the stage `hermite`, once that has passed its check on the simulator.
fn stage(
    compiler: &Compiler,
    device: &Device,
    input: &Input,
    setting: &Setting,
) -> Result<Outcome> {
    let stage = CHAPTER.stage("hermite")?;
    let task = Task::new(&stage, setting.choice.source(&stage, setting.workbook)?);
    let row = Session::new(compiler.clone(), Settings::default())?.check(&task)?;
    if !row.is_right() {
        return Ok((row, None));
    }
    let physics = Physics {
        precision: Precision::Double,
        softening: input.softening,
        potential: true,
    };
    let kernels = Kernels::of(&stage, compiler, task.source, task.parameters);
    let run = Run::on(device, &kernels.defining(defines(physics)), task.parameters)?;
    let engine = DeviceHermite::<f64>::new(&run, &input.state, physics, Memory::Explicit)?;
    let times = time(device, || engine.evaluate())?;
    let state = engine.state()?;
    Ok((row, Some((times, [state.field, state.jerks].concat()))))
}

fn time(device: &Device, launch: impl Fn() -> Result<()>) -> Result<Vec<f64>> {
    let once = |_| {
        let began = Instant::now();
        launch()?;
        device.synchronize()?;
        Ok(1e3 * began.elapsed().as_secs_f64())
    };
    (0..RUNS).map(once).collect()
}

#[cfg(test)]
mod tests {
    use warpbook_device::DeviceId;

    use super::*;

    #[test]
    fn the_naive_kernel_is_right_and_a_jerk_rounded_to_a_float_is_not() {
        let problem = Jerk::new(&NoOptions {}, &130.into(), Hardware::Gpu).unwrap();
        let (input, device) = (
            problem.generate(1),
            Device::open(DeviceId::Simulator).unwrap(),
        );
        let (_, measured) = naive(&Compiler::pinned().unwrap(), &device, &input).unwrap();
        let (_, mut output) = measured.unwrap();
        assert!(problem.verify(&input, &output).is_ok());

        output[259] = Precision::Single.round(output[259]);
        let wrong = problem.verify(&input, &output).err().unwrap();
        assert!(wrong.message.contains("jerks[129]"), "{}", wrong.message);
    }
}
