//! Checking each kernel in a process of its own, so that not even a crash touches the others.

use std::{num::NonZeroUsize, path::PathBuf, process::Command, time::Duration};

use anyhow::{Context, Result, anyhow};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use warpbook_course::{Row, Session, Settings, Source};
use warpbook_device::{
    Compiler,
    child::{self, Breakdown, Child, Parent},
};

use super::marks::Class;
use crate::{exercise, library};

/// The child role that [`serve`] plays.
pub const ROLE: &str = "grader";

/// The compiler and the simulator have limits of their own, which decide marks. This one is for a
/// fault in either.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Serialize, Deserialize)]
struct Job {
    compiler: Compiler,
    seed: u64,
    /// The course folder, if one was named.
    course: Option<PathBuf>,
    /// How programs are confined, if the class has any.
    has_walls: Option<bool>,
    stage: String,
    source: Source,
}

/// Gives a mark to each of the class's works that has none.
pub fn judge_all(
    class: &mut Class,
    compiler: &Compiler,
    has_walls: Option<bool>,
    jobs: Option<NonZeroUsize>,
) -> Result<()> {
    let waiting: Vec<_> = class
        .works
        .iter_mut()
        .filter(|it| it.mark.is_none())
        .collect();
    let threads = jobs.map_or(0, NonZeroUsize::get).min(waiting.len());
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .context("cannot start a thread for each of --jobs")?;
    let style =
        ProgressStyle::with_template("checking [{bar:30}] {pos} of {len} kernels, {eta} left")?;
    let bar = ProgressBar::new(waiting.len() as u64)
        .with_style(style.progress_chars("#-"))
        .with_finish(ProgressFinish::AndClear);
    pool.install(|| {
        waiting.into_par_iter().with_max_len(1).for_each(|work| {
            let job = Job {
                compiler: compiler.clone(),
                seed: class.scheme.seed,
                course: library::course().map(|it| it.folder.clone()),
                has_walls,
                stage: class.scheme.items[work.item].exercise.name.clone(),
                source: work.row.source.clone(),
            };
            let command = child::command(ROLE).context("cannot find Warpbook's own executable");
            work.enter(command.and_then(|command| ask(command, &job)));
            bar.inc(1);
        });
    });
    Ok(())
}

fn ask(mut command: Command, job: &impl Serialize) -> Result<Row> {
    // The other checks keep the other cores busy.
    command.env("RAYON_NUM_THREADS", "1");
    let answer = Child::start(command, job).and_then(|mut child| child.answer(PATIENCE));
    answer.map_err(|breakdown| match breakdown {
        Breakdown::Ended { .. } => anyhow!("Warpbook's check broke down: {breakdown}"),
        Breakdown::Silent(time) => {
            anyhow!("Warpbook's check had not ended after {} s", time.as_secs())
        }
        other => other.into(),
    })
}

/// The child's side: checks one job.
pub fn serve() -> Result<()> {
    Ok(Parent::serve(|job: Job, parent: Parent| -> Result<()> {
        parent.never_outlive()?;
        #[cfg(target_os = "linux")]
        job.has_walls.map(super::confinement::impose).transpose()?;
        let settings = Settings {
            seed: job.seed,
            ..Settings::default()
        };
        library::open(job.course.as_deref())?;
        let task = exercise::one(&job.stage)?.task(job.source);
        Ok(Parent::answer(
            &Session::new(job.compiler, settings)?.check(&task)?,
        )?)
    })?)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::grade::marks::{Mark, Work};

    #[test]
    fn a_check_that_crashes_is_left_for_review() {
        let mut crash = Command::new("sh");
        crash.args(["-c", "exit 101"]);
        let mut work = Work {
            item: 0,
            mark: None,
            row: Row::default(),
        };
        work.enter(ask(crash, &()));
        assert!(work.mark == Some(Mark::Review));
        assert!(work.row.reason.unwrap().contains("broke down"));
    }
}
