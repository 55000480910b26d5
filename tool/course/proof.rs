//! The author's check of a course: every solution passes, and every stub fails.

use std::process::ExitCode;

use anyhow::Result;
use rayon::prelude::*;
use warpbook_course::{Session, Settings, Source, Verdict, present};
use warpbook_device::Compiler;

use super::Course;
use crate::exercise::{self, Exercise};

/// With this after it, a stub is run, and not just recognised.
const NO_CHANGE: &str = "static_assert(true, \"\");\n";

/// Prints a line for each stage. The status is 1 if any is not as it should be.
pub fn run(course: &Course) -> Result<ExitCode> {
    let mut exercises = exercise::all();
    exercises.retain(|it| course.has(it.chapter.name));
    let session = Session::new(Compiler::find()?, Settings::default())?;
    let spinner = present::spinner().with_message("running each solution and each stub");
    let faults = exercises
        .par_iter()
        .with_max_len(1)
        .map(|it| fault(it, course, &session));
    let faults: Vec<Option<String>> = faults.collect::<Result<_>>()?;
    drop(spinner);

    let lines = exercises.iter().zip(&faults).map(|(exercise, fault)| {
        let outcome = fault
            .as_deref()
            .unwrap_or("the solution passes, and the stub fails");
        format!("{}: {}\n", exercise.name, outcome.trim_end())
    });
    present::print(&String::from_iter(lines))?;
    Ok(ExitCode::from(u8::from(faults.iter().any(Option::is_some))))
}

fn fault(exercise: &Exercise, course: &Course, session: &Session) -> Result<Option<String>> {
    let (solution, stub) = (exercise.solution.source(), exercise.solution.stub());
    if solution.is_same_code(&stub) {
        return Ok(Some(format!(
            "the stub is the whole solution. In {}, put the student's part between the lines \
             `// BEGIN SOLUTION` and `// END SOLUTION`",
            solution.file
        )));
    }
    let row = session.check(&exercise.task(solution))?;
    if row.verdict != Verdict::Pass {
        return Ok(Some(format!(
            "the solution does not pass\n\n{}",
            present::feedback(&row)
        )));
    }
    let stub = Source::decode(exercise.file(), (stub + NO_CHANGE).as_bytes());
    if session.check(&exercise.task(stub))?.verdict == Verdict::Pass {
        return Ok(Some(
            "the stub passes. Mark more of the solution, or add a case or a goal".to_owned(),
        ));
    }
    let lesson = exercise.lesson_file();
    Ok((!course.files.contains_key(&lesson)).then(|| format!("it has no lesson. Write {lesson}")))
}
