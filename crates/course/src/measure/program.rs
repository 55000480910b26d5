//! Checking and timing a program chapter's stage on a card, in the stage's own process.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use tempfile::TempDir;
use warpbook_device::Properties;
use warpbook_runtime::{Invocation, Program, Report};

use crate::program_judge::{
    answer::{Answer, answers, timed_answer},
    authors_recipe,
    exchange::Exchange,
    findings::{Blame, in_problem_file},
    harness::{self, Place, TROUBLE},
    recipe, scratch,
};
use crate::{
    Finding, Kind, Role, Settings, Task, Timing, Variant,
    check::program::account,
    experiment::Case as _,
    measure::Measured,
    program::{Problem, case::Case},
    stopwatch::{self, Lap},
    task::measured_case,
};

/// Checks and times each task on the card, in turn. Only their builds run side by side.
pub(crate) fn measure_all(
    tasks: &[(&Task, &Arc<Problem>)],
    settings: &Settings,
    card: &Properties,
    announce: &dyn Fn(&Task),
) -> Result<Vec<Measured>> {
    let builds = tasks.par_iter().with_max_len(1);
    let builds: Vec<_> = builds
        .map(|(task, problem)| build(problem, task, card))
        .collect();
    let each = tasks.iter().zip(builds).map(|(&(task, problem), built)| {
        announce(task);
        match built.and_then(|built| measure(problem, task, settings, card, built)) {
            // A library that does not work here costs only its own row.
            Err(cause) if is_library(task) => Ok(Measured::skipped(format!("{cause:#}"))),
            measured => measured,
        }
    });
    each.collect()
}

fn is_library(task: &Task) -> bool {
    matches!(task.stage.role, Role::Library)
}

/// A program or the compiler's findings, and the folder that holds the program.
type Built = (Result<Program, Vec<warpbook_runtime::Finding>>, TempDir);

fn build(problem: &Problem, task: &Task, card: &Properties) -> Result<Built> {
    let baseline = format!("baseline_{}", task.stage.name.replace('-', "_"));
    let mut recipe = match is_library(task) {
        true => authors_recipe(problem, &baseline),
        false => recipe(problem, task, Place::Card),
    };
    if is_library(task) {
        recipe.libraries.clone_from(&problem.links);
    }
    let folder = scratch()?;
    Ok((Program::build(&recipe, card, folder.path())?, folder))
}

/// Runs the task's cases on the card, and times the last.
fn measure(
    problem: &Arc<Problem>,
    task: &Task,
    settings: &Settings,
    card: &Properties,
    (program, _folder): Built,
) -> Result<Measured> {
    let source = if is_library(task) {
        &problem.answer
    } else {
        &task.source
    };
    let blame = Blame { problem, source };
    let program = match program {
        Ok(program) => program,
        Err(findings) if is_library(task) => bail!(in_problem_file(&findings, source)),
        Err(findings) => {
            return Ok(Measured {
                findings: blame.rejection(&findings),
                ..Measured::default()
            });
        }
    };
    // A profiler wants one call, and not a dozen tiny ones before it.
    let small = problem
        .cases
        .iter()
        .filter(|_| !is_library(task) && !settings.once);
    let small = Vec::from_iter(small.map(|it| Case::new(problem, it)));
    let timed = measured_case(&task.stage, settings, card)?;
    let mut answers = answers(&small, settings.seed)?;
    answers.push(timed_answer(Case::of(&*timed)?, settings.seed, card)?);

    let is_judged = !(is_library(task) && problem.has_yardstick);
    series(
        &|it| program.run_on(card, it),
        &blame,
        &answers,
        settings,
        is_judged,
    )
}

type Runner<'a> = &'a dyn Fn(&Invocation) -> Result<Report>;

/// Runs each case, and times the last. Outputs are compared with the answer if it `is_judged`.
fn series(
    run: Runner,
    blame: &Blame,
    answers: &[Arc<Answer>],
    settings: &Settings,
    is_judged: bool,
) -> Result<Measured> {
    let mut measured = Measured::default();
    for (index, answer) in answers.iter().enumerate() {
        let (case, is_last) = (&answer.case, index + 1 == answers.len());
        let is_timed = is_last && !settings.once && !case.problem.is_whole_program;
        let task = if is_timed { "time" } else { "answer" };
        match attempt(run, blame, answer, task, is_judged)? {
            Ok(log) => measured
                .timings
                .extend(timing(&log, case).map(|timing| Variant {
                    name: String::new(),
                    timing,
                })),
            Err(found) if case.values.is_hidden => measured.findings.push(blame.hidden(&[found])),
            Err(found) => measured.findings.push(Finding {
                input: Some(format!("{}, on the GPU", case.describe())),
                ..found
            }),
        }
        if !measured.findings.is_empty() {
            return Ok(measured);
        }
        measured.account = Some(account(case, &[]));
    }
    if let Some(account) = measured
        .account
        .as_mut()
        .filter(|_| blame.problem.is_whole_program)
    {
        account
            .notes
            .push("a whole program is checked on the GPU, and not timed".to_owned());
    }
    Ok(measured)
}

/// Runs one case. It gives the log of the times, or what is wrong.
fn attempt(
    run: Runner,
    blame: &Blame,
    answer: &Answer,
    task: &str,
    is_judged: bool,
) -> Result<Result<String, Finding>> {
    let folder = scratch()?;
    let mut exchange = Exchange::new(folder.path(), &answer.given, |_| true)?;
    let mut invocation = harness::student_invocation(&answer.case, &exchange.path, task);
    invocation.folder = Some(folder.path().to_owned());
    let report = run(&invocation)?;
    ensure!(
        report.exit_code != Some(TROUBLE) || answer.case.values.is_hidden,
        "the GPU cannot run {}: {}. A smaller --size may help; `--device sim` needs no GPU",
        answer.case.describe(),
        report.stderr.trim()
    );
    let found = report.findings.first().map(|it| blame.convert(it));
    if let Some(finding) = found.or_else(|| blame.ending(&report, answer, true)) {
        return Ok(Err(finding));
    }
    if !is_judged {
        return Ok(Ok(exchange.log()?));
    }
    let got = (0..answer.given.len()).map(|place| exchange.read(place));
    Ok(match answer.verify(&got.collect::<Result<Vec<_>>>()?) {
        Ok(()) => Ok(exchange.log()?),
        Err((_, wrong)) => Err(blame.general(Kind::WrongResult, wrong.message, wrong.cure)),
    })
}

/// The timing in the lines that `harness/card.h` has written, if it has timed anything.
fn timing(log: &str, case: &Case) -> Option<Timing> {
    let (mut calls, mut rounds) = (Vec::new(), Vec::<Lap>::new());
    for line in log.lines() {
        let (kind, rest) = line.split_once(' ')?;
        let (time, name) = rest.split_once(' ')?;
        let time = time.parse().ok().filter(|it: &f64| it.is_finite())?;
        match kind {
            "call" => calls.push(time),
            "round" => rounds.push(Lap::new()),
            _ => rounds.last_mut()?.push((bare_name(name), time)),
        }
    }
    let (work, unit) = case.work();
    (!calls.is_empty()).then(|| Timing {
        kernels: stopwatch::summarise(&rounds, work, unit).kernels,
        ..Timing::of(&calls, work, unit)
    })
}

/// `scan` for `void cub::scan<int, 4>(int*)`.
fn bare_name(name: &str) -> String {
    let name = name.replace("(anonymous namespace)", "");
    let path = name.split(['(', '<']).next().unwrap_or_default();
    path.rsplit([' ', ':'])
        .next()
        .unwrap_or_default()
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Source, Stage};

    /// The card's `main` is an ordinary CUDA program, so the simulator can stand in for the card.
    #[test]
    fn the_cards_main_checks_and_times_each_kernel() {
        let toml = r#"about = "x"
            [[problem]]
            function = "void twice(const int* in, int* sums, int n)"
            arrays = { in = { length = "n" }, sums = { length = "n", values = [1, 9] } }
            simulator = { n = 20 }"#;
        let answer =
            "void twice(const int* in, int* sums, int n) { while (n--) sums[n] += 2 * in[n]; }";
        let right = "template <int N> __global__ void add(const int* a, int* b) { b[threadIdx.x] += a[threadIdx.x]; }
            __global__ void rest() {}
            void twice(const int* in, int* sums, int n) {
                add<1><<<1, n>>>(in, sums); rest<<<1, 1>>>(); add<1><<<1, n>>>(in, sums);
            }";
        let problem = Arc::new(Problem::of_texts(toml, answer).unwrap());
        let stage = Stage::of_program("a", Role::Library, &problem);
        let rehearse = |text: &str, is_judged| {
            let (task, folder) = (
                Task::new(&stage, Source::decode("a.cu", text.as_bytes())),
                scratch().unwrap(),
            );
            let recipe = recipe(&problem, &task, Place::Card);
            let program = Program::build(&recipe, &Properties::simulator(), folder.path());
            let program = program.unwrap().map_err(|it| format!("{it:?}")).unwrap();
            let blame = Blame {
                problem: &problem,
                source: &task.source,
            };
            let cases = [Case::new(&problem, &problem.simulator)];
            series(
                &|it| program.simulate(it, false, &mut |_| ()),
                &blame,
                &answers(&cases, 1).unwrap(),
                &Settings::default(),
                is_judged,
            )
            .unwrap()
        };

        let measured = rehearse(right, true);
        assert_eq!(measured.findings, []);
        let timing = &measured.timings[0].timing;
        assert!(timing.repeats >= 2);
        assert_eq!(
            Vec::from_iter(timing.kernels.iter().map(|it| &*it.name)),
            ["add", "rest"]
        );

        let copy = right.replace("+=", "=");
        let measured = rehearse(&copy, true);
        assert!(measured.findings[0].kind == Kind::WrongResult && measured.timings.is_empty());

        let yardstick = rehearse(&copy, false);
        assert!(yardstick.findings.is_empty() && yardstick.timings.len() == 1);
    }
}
