//! Judging a program chapter's stage on the simulator: its cases, the counted one, and last the hidden ones.

use std::{path::Path, sync::Arc, thread};

use anyhow::{Context, Result, anyhow};
use warpbook_device::{Properties, Shape};
use warpbook_runtime::{Exam, Launch, Program, Report};

use crate::program_judge::{
    PATIENCE,
    answer::{Answer, answers},
    findings::Blame,
    harness::{self, Place},
    recipe, scratch,
};
use crate::{
    Finding, Kind, Settings, Task,
    attempt::Account,
    check::{Evidence, printing},
    counts::survey_for,
    experiment::{self, Case as _},
    program::{Problem, case::Case},
};

/// Judges `task`. The row's counts are those of the `measured` case, if there is one.
pub(crate) fn check(
    problem: &Arc<Problem>,
    task: &Task,
    settings: &Settings,
    measured: Option<&dyn experiment::Case>,
) -> Result<Evidence> {
    let listed = |is_hidden| {
        problem
            .cases
            .iter()
            .filter(move |it| it.is_hidden == is_hidden)
    };
    let measured = measured.map(Case::of).transpose()?.map(|it| &it.values);
    let measured = measured.filter(|it| **it != problem.simulator);
    let cases = listed(false)
        .chain([&problem.simulator])
        .chain(measured)
        .chain(listed(true));
    let cases = Vec::from_iter(cases.map(|it| Case::new(problem, it)));

    let (mut evidence, folder) = (Evidence::default(), scratch()?);
    match prepare(problem, task, settings, &cases, folder.path())? {
        (Ok(series), answers) => series.run(&answers, listed(false).count(), &mut evidence)?,
        (Err(findings), _) => (findings.into_iter()).for_each(|it| evidence.findings.add(it)),
    }
    Ok(evidence)
}

/// Tries `task` on one case, on the terms of `exam`.
pub(crate) fn once(
    problem: &Arc<Problem>,
    task: &Task,
    settings: &Settings,
    case: &dyn experiment::Case,
    exam: Exam,
) -> Result<Result<Attempt, Vec<Finding>>> {
    let (cases, folder) = ([Case::of(case)?.clone()], scratch()?);
    Ok(
        match prepare(problem, task, settings, &cases, folder.path())? {
            (Ok(series), answers) => Ok(series.examine(&answers[0], exam)?),
            (Err(findings), _) => Err(findings),
        },
    )
}

/// A program that has been built or the reasons why not, and the answers to its cases.
type Prepared<'a> = (Result<Series<'a>, Vec<Finding>>, Vec<Arc<Answer>>);

fn prepare<'a>(
    problem: &'a Problem,
    task: &'a Task,
    settings: &Settings,
    cases: &[Case],
    folder: &Path,
) -> Result<Prepared<'a>> {
    let source = &task.source;
    let blame = Blame { problem, source };
    let recipe = recipe(problem, task, Place::Simulator);
    // The answers stay on this thread, which may be one of rayon's. Their random inputs are drawn
    // in that pool, and would never be if all its threads were waiting for threads outside it.
    let (built, answers) = thread::scope(|scope| -> Result<_> {
        let build = || Program::build(&recipe, &Properties::simulator(), folder);
        let built = thread::Builder::new().spawn_scoped(scope, build);
        let built = built.context("cannot start a thread")?;
        let answers = answers(cases, settings.seed);
        let built = built.join();
        Ok((
            built.map_err(|_| anyhow!("the compiler's thread broke off"))??,
            answers?,
        ))
    })?;
    let series = match built {
        Ok(program) => Ok(Series {
            task,
            blame,
            program,
        }),
        Err(findings) => Err(blame.rejection(&findings)),
    };
    Ok((series, answers))
}

/// A built program, ready to be tried on any case.
struct Series<'a> {
    task: &'a Task,
    blame: Blame<'a>,
    program: Program,
}

/// What came of one case.
pub(crate) struct Attempt {
    pub findings: Vec<Finding>,
    report: Report,
    pub exam: Exam,
    /// The array and the byte at which the result first differs from the answer.
    pub wrong: Option<(String, usize)>,
}

impl Series<'_> {
    /// Tries the cases up to the first that fails. Goals are judged on the one at `typical`.
    fn run(&self, answers: &[Arc<Answer>], typical: usize, evidence: &mut Evidence) -> Result<()> {
        for (index, answer) in answers.iter().enumerate() {
            let (case, attempt) = (&answer.case, self.attempt(answer)?);
            let has_failed = !attempt.findings.is_empty();
            // A stage's own solution has nothing to hide from its author.
            let is_hidden = case.values.is_hidden && self.task.source.file != self.solution_file();
            if is_hidden && has_failed {
                evidence.findings.add(self.blame.hidden(&attempt.findings));
            } else if has_failed || !case.values.is_hidden {
                evidence.findings.add_new_kinds(&attempt.findings);
                // Printing is a whole program's job, and is of interest only beside a mistake.
                if has_failed || evidence.printed.0.is_empty() && !case.problem.is_whole_program {
                    evidence.printed.0 = printed(index, typical, case, &attempt.report);
                }
                if index == typical && !has_failed {
                    self.judge_technique(case, &attempt, evidence);
                }
                evidence.notes = attempt.report.notes;
                evidence.counted = Some((
                    account(case, &attempt.report.launches),
                    attempt.exam.profile,
                ));
            }
            if has_failed {
                evidence.counted = None;
                break;
            }
        }
        let chosen = printing::choice(&self.task.source).and_then(|it| it.parse::<usize>().ok());
        if let Some(index) = chosen
            .and_then(|it| it.checked_sub(1))
            .filter(|&it| it <= typical)
        {
            let answer = &answers[index];
            evidence.printed.0 =
                printed(index, typical, &answer.case, &self.attempt(answer)?.report);
        }
        Ok(())
    }

    fn solution_file(&self) -> String {
        self.task
            .stage
            .solution()
            .map(|it| it.source().file)
            .unwrap_or_default()
    }

    fn attempt(&self, answer: &Answer) -> Result<Attempt> {
        let mut exam = Exam::default();
        if answer.case.values == answer.case.problem.simulator {
            exam.survey = survey_for(self.task.stage.techniques.iter().map(|it| &it.value));
        }
        self.examine(answer, exam)
    }

    fn examine(&self, answer: &Answer, mut exam: Exam) -> Result<Attempt> {
        (exam.arrays, exam.patience) = (answer.given.clone(), Some(PATIENCE));
        let invocation = harness::student_invocation(&answer.case, Path::new(""), "answer");
        let report = self.program.examine(&invocation, &mut exam)?;

        let mut findings = Vec::from_iter(report.findings.iter().map(|it| self.blame.convert(it)));
        // A mistake that has a name says more than the wrong result that follows from it.
        if findings.is_empty() {
            findings.extend(self.blame.ending(&report, answer, exam.returned.is_some()));
        }
        let wrong = findings
            .is_empty()
            .then(|| self.wrong_result(answer, &exam));
        let (finding, wrong) = wrong.flatten().unzip();
        findings.extend(finding);
        for finding in &mut findings {
            finding.input = Some(answer.case.describe());
        }
        Ok(Attempt {
            findings,
            report,
            exam,
            wrong,
        })
    }

    /// A wrong output, placed on the line that stored it, with its array and its byte.
    fn wrong_result(&self, answer: &Answer, exam: &Exam) -> Option<(Finding, (String, usize))> {
        let (place, wrong) = answer.verify(exam.returned.as_ref()?).err()?;
        let mut finding = self
            .blame
            .general(Kind::WrongResult, wrong.message, wrong.cure);
        // For an element that nobody wrote, the store that wrote the first is the best lead.
        let writer = exam
            .writer(place, wrong.byte)
            .or_else(|| exam.writer(place, 0));
        finding.line = writer.map_or(finding.line, |it| it.line);
        Some((finding, (wrong.array, wrong.byte)))
    }

    fn judge_technique(&self, case: &Case, attempt: &Attempt, evidence: &mut Evidence) {
        let mut miss = |message: String, kind: Kind, cure: &str, line: Option<u32>| {
            let finding = self.blame.general(kind, message, cure);
            evidence.findings.add(Finding {
                line: line.unwrap_or(finding.line),
                input: Some(case.describe()),
                ..finding
            });
        };
        if attempt.report.launches.is_empty() {
            let message = "the answer is right, but no kernel was launched".to_owned();
            miss(message, Kind::WrongResult, "do the work in a kernel", None);
            return;
        }
        // The bounds are set for the stage's own parameters.
        if self.task.parameters != self.task.stage.defaults {
            return;
        }
        let Exam {
            profile, efforts, ..
        } = &attempt.exam;
        for technique in &self.task.stage.techniques {
            // Watch mode lends a stage the goals of the next, whose problem may have other dimensions.
            let Ok(attainment) =
                case.problem
                    .judge(technique, profile, efforts, &attempt.report.usage)
            else {
                continue;
            };
            if !attainment.met {
                miss(
                    format!("the answer is right, but with {attainment}"),
                    Kind::Technique,
                    &technique.cure,
                    technique.place(profile, &self.task.source),
                );
            }
            evidence.goals.push(attainment);
        }
    }
}

fn printed(index: usize, typical: usize, case: &Case, report: &Report) -> String {
    let (text, case) = ([&*report.stdout, &report.stderr].concat(), case.describe());
    match text.is_empty() {
        true => text,
        false if index > typical => format!("[{case}]\n{text}"),
        false => format!("[input {} of {}: {case}]\n{text}", index + 1, typical + 1),
    }
}

pub(crate) fn account(case: &Case, launches: &[Launch]) -> Account {
    let threads = |it: &&Launch| {
        it.grid
            .iter()
            .chain(&it.block)
            .map(|&it| u128::from(it))
            .product::<u128>()
    };
    let widest = launches.iter().max_by_key(threads);
    Account {
        problem: case.describe(),
        bytes: case.bytes(),
        widest: widest.map(|it| Shape {
            grid: it.grid,
            block: it.block,
            shared_bytes: 0,
        }),
        details: Vec::new(),
        notes: Vec::new(),
    }
}
