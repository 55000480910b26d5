//! Checking and timing a built program, in a process of its own.

use std::{
    env,
    fs::{self, File},
    path::Path,
    process::{Command, ExitStatus, Stdio},
    sync::OnceLock,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use num_traits::FromPrimitive;
use wait_timeout::ChildExt;
use warpbook_course::{Hardware, Kind, NoOptions, Size};
use warpbook_device::DeviceId;

use super::{
    report::{Entry, Place},
    subject::Subject,
};
use crate::nbody::CPU_CAP;

/// The first run is the warm-up.
pub const RUNS: usize = 6;
/// A program may take this long to start, and then a second for so many pairs.
const START_UP: Duration = Duration::from_secs(20);
const PAIRS_PER_SECOND: f64 = 2e9;
/// The exit statuses that are no fault of the loop: `driver.cpp`'s own, and the system's loader's.
const CANNOT_USE_JOB: i32 = 74;
const CANNOT_LOAD: i32 = 127;

/// A problem, with its input once something has needed it.
struct Case<S: Subject> {
    problem: S,
    seed: u64,
    input: OnceLock<S::Input>,
}

impl<S: Subject> Case<S> {
    fn input(&self) -> &S::Input {
        self.input.get_or_init(|| self.problem.generate(self.seed))
    }
}

/// What a program reported of one right answer.
struct Answer {
    place: Place,
    times: Vec<f64>,
}

/// The cases that every program gets, and the device that it may see.
pub struct Trial<S: Subject> {
    device: DeviceId,
    awkward: Vec<Case<S>>,
    on_gpu: Case<S>,
    on_cpu: Case<S>,
}

impl<S: Subject> Trial<S> {
    /// Refuses a size past the limit.
    pub fn new(device: DeviceId, size: &Size, seed: u64) -> Result<Self> {
        let case = |problem| Case {
            problem,
            seed,
            input: OnceLock::new(),
        };
        let sized = |size| S::new(&NoOptions {}, size, Hardware::Gpu).map(case);
        let capped = size.capped(CPU_CAP);
        Ok(Self {
            device,
            awkward: S::awkward().into_iter().map(case).collect(),
            on_gpu: sized(size)?,
            on_cpu: sized(&capped)?,
        })
    }

    /// Fills in the entry's verdict and, for right answers, its place and time.
    pub fn judge(&self, program: &Path, entry: &mut Entry) -> Result<()> {
        let Some(checked) = self.run(program, &self.awkward, 1, entry)? else {
            return Ok(());
        };
        let case = match checked.place {
            Place::Gpu => &self.on_gpu,
            Place::Cpu => &self.on_cpu,
        };
        if let Some(answer) = self.run(program, std::slice::from_ref(case), RUNS, entry)? {
            entry.time(&case.problem, case.input(), answer.place, &answer.times);
        }
        Ok(())
    }

    /// Gives the answer to the last case, or fails the entry. `driver.cpp` has the files' layout.
    fn run(
        &self,
        program: &Path,
        cases: &[Case<S>],
        runs: usize,
        entry: &mut Entry,
    ) -> Result<Option<Answer>> {
        let folder = tempfile::tempdir()?;
        let jobs = (0..cases.len()).map(|job| folder.path().join(job.to_string()));
        let jobs: Vec<_> = jobs.collect();
        for (job, input) in jobs.iter().zip(cases.iter().map(Case::input)) {
            let counts = [S::bodies(input), runs].map(S::Real::from_usize);
            let numbers = Vec::from_iter(counts.into_iter().flatten().chain(S::arguments(input)));
            fs::write(job, bytemuck::cast_slice(&numbers))?;
        }
        let pairs = runs as f64 * cases.iter().map(|it| it.problem.work()).sum::<f64>();
        let limit = START_UP + Duration::from_secs_f64(pairs / PAIRS_PER_SECOND);
        let mut command = Command::new(program);
        command.args(&jobs);
        command.env("CUDA_VISIBLE_DEVICES", visible(self.device));
        if let Some((kind, message)) = execute(command, limit, &folder.path().join("log"))? {
            let cure = "check the loops' bounds, and which loop the directive stands on";
            entry.fail::<S>(kind, message, cure, None);
            return Ok(None);
        }

        let mut last = None;
        for (job, case) in jobs.iter().zip(cases) {
            let numbers: Vec<S::Real> = bytemuck::pod_collect_to_vec(&fs::read(job)?);
            let (report, rows) = numbers.split_at(numbers.len().min(1 + runs));
            let report: Vec<f64> = report.iter().map(|&number| number.into()).collect();
            if let Err(wrong) = case
                .problem
                .verify(case.input(), &rows.as_chunks().0.to_vec())
            {
                entry.fail(
                    Kind::WrongResult,
                    wrong.message,
                    S::CURE,
                    Some(&case.problem),
                );
                return Ok(None);
            }
            last = Some(Answer {
                place: if report[0] == 1.0 {
                    Place::Gpu
                } else {
                    Place::Cpu
                },
                times: report[1..].to_vec(),
            });
        }
        Ok(last)
    }
}

/// The value of `CUDA_VISIBLE_DEVICES` that leaves a child just this device.
fn visible(device: DeviceId) -> String {
    let DeviceId::Gpu(ordinal) = device else {
        return String::new();
    };
    let listed = env::var("CUDA_VISIBLE_DEVICES").ok();
    let listed = listed.and_then(|list| Some(list.split(',').nth(ordinal as usize)?.to_owned()));
    listed.unwrap_or_else(|| ordinal.to_string())
}

/// Runs the command, and says what went wrong if it did not end well within `limit`.
fn execute(mut command: Command, limit: Duration, log: &Path) -> Result<Option<(Kind, String)>> {
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let mut child = (command.stderr(File::create(log)?).spawn())
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    // A second at a time, so that a pause, as after Ctrl-Z, costs only one of them.
    let mut waits = (0..limit.as_secs()).map(|_| child.wait_timeout(Duration::from_secs(1)));
    let Some(status) = waits.find_map(Result::transpose).transpose()? else {
        child.kill()?;
        child.wait()?;
        let message = format!("the program had not ended after {} s", limit.as_secs());
        return Ok(Some((Kind::Timeout, message)));
    };
    if status.success() {
        return Ok(None);
    }
    ensure!(
        !was_stopped_from_outside(status),
        "{} was ended from outside ({status}); see whether this machine is short of memory or \
         limits processor time (`ulimit -a`)",
        command.get_program().display()
    );
    let log = fs::read(log)?;
    let log = String::from_utf8_lossy(&log);
    let last_words = log.trim().lines().last().unwrap_or("it printed nothing");
    ensure!(
        !matches!(status.code(), Some(CANNOT_USE_JOB | CANNOT_LOAD)),
        "{} cannot run on this machine: {last_words}",
        command.get_program().display()
    );
    let message = format!("the program stopped ({status}): {last_words}");
    Ok(Some((Kind::WrongResult, message)))
}

/// Whether the signal is one that no mistake in a loop raises.
#[cfg(unix)]
fn was_stopped_from_outside(status: ExitStatus) -> bool {
    use std::os::unix::process::ExitStatusExt;
    const SIGKILL: i32 = 9;
    const SIGTERM: i32 = 15;
    const SIGXCPU: i32 = 24;
    matches!(status.signal(), Some(SIGKILL | SIGTERM | SIGXCPU))
}

#[cfg(not(unix))]
fn was_stopped_from_outside(_: ExitStatus) -> bool {
    false
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_crash_or_an_endless_loop_is_a_finding_and_a_kill_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let kind = |script, seconds| {
            let mut command = Command::new("sh");
            command.args(["-c", script]).current_dir(&folder);
            let outcome = execute(
                command,
                Duration::from_secs(seconds),
                &folder.path().join("log"),
            );
            outcome.map(|finding| finding.unwrap().0)
        };
        assert_eq!(kind("kill -SEGV $$", 60).unwrap(), Kind::WrongResult);
        assert_eq!(kind("exec sleep 60", 1).unwrap(), Kind::Timeout);
        let killed = kind("kill -KILL $$", 60).unwrap_err();
        assert!(killed.to_string().contains("SIGKILL"));
    }
}
