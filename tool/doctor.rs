//! `warpbook doctor`: what this machine has, and how to get what it lacks.

use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use warpbook_course::{
    Mode, Session, Settings, Workbook,
    present::{self, BAD, GOOD, OPEN, WIDTH, printable},
};
use warpbook_device::{Blas, Compiler, Device, DeviceId, Nvcc, driver_version, gpu_count};

use crate::{exercise, text};

/// The state of one thing.
enum Health {
    Fine(String),
    /// Warpbook works without it. The text says what it is for, and how to get it.
    Absent(String),
    Broken(anyhow::Error),
}

impl From<Result<String>> for Health {
    fn from(outcome: Result<String>) -> Self {
        outcome.map_or_else(Self::Broken, Self::Fine)
    }
}

/// Prints a line for each thing. The status is 2 if one is broken. Nothing is downloaded.
pub fn run() -> Result<ExitCode> {
    let found = Compiler::present();
    let compiler = found.as_ref().ok().cloned().flatten();
    let mut broken = false;
    let mut tell = |name: &str, health: Health| {
        broken |= matches!(health, Health::Broken(_));
        present::print(&line(name, health))
    };

    tell("workbook", workbook().unwrap_or_else(Health::Broken))?;
    tell("NVRTC", nvrtc(found))?;
    if compiler.is_some() {
        tell("simulator", device(DeviceId::Simulator, &compiler).into())?;
    }
    let found = Nvcc::present();
    tell("nvcc", nvcc(&found))?;
    tell("g++", host_compiler(found.ok().flatten()))?;
    #[cfg(target_os = "linux")]
    tell("confining", confinement())?;
    tell("driver", driver())?;
    for ordinal in 0..gpu_count().unwrap_or(0) {
        let health = device(DeviceId::Gpu(ordinal), &compiler).into();
        tell(&format!("GPU {ordinal}"), health)?;
    }
    tell("cuBLAS", cublas())?;
    tell("MPI", mpi())?;
    tell("mdbook", mdbook())?;
    present::print(match broken {
        true => "\nMend what is broken, and run `warpbook doctor` again.\n",
        false => "\nYou have what the exercises need.\n",
    })?;
    Ok(ExitCode::from(if broken { 2 } else { 0 }))
}

fn line(name: &str, health: Health) -> String {
    const MARGIN: usize = 19;
    let (style, word, detail) = match health {
        Health::Fine(detail) => (GOOD, "ok", detail),
        Health::Absent(cure) => (OPEN, "absent", cure),
        Health::Broken(error) => (BAD, "broken", format!("{error:#}")),
    };
    let detail = text::wrap(&printable(&detail), WIDTH - MARGIN);
    let detail = detail.join(&format!("\n{:MARGIN$}", ""));
    format!("{name:11}{style}{word:8}{style:#}{detail}\n")
}

fn workbook() -> Result<Health> {
    let workbook = Workbook::find()?;
    let Some(root) = &workbook.root else {
        return Ok(Health::Absent("`warpbook init DIR` makes one".to_owned()));
    };
    let exercises = exercise::handed_out(&workbook)?;
    for exercise in &exercises {
        exercise.read(&workbook)?;
    }
    let (stages, mode) = (
        text::count(exercises.len(), "stage"),
        workbook.settings.mode,
    );
    let root = root.display();
    Ok(Health::Fine(format!("{root}: {stages}, {mode} mode")))
}

fn nvrtc(found: warpbook_device::Result<Option<Compiler>>) -> Health {
    match found {
        Ok(Some(it)) => Health::Fine(format!("{}, {}", it.version(), it.library().display())),
        Ok(None) => Health::Absent(
            "the first check downloads NVIDIA's compiler (about 90 MB). Without a network, set \
             WARPBOOK_NVRTC to the folder of a copy"
                .to_owned(),
        ),
        Err(error) => Health::Broken(error.into()),
    }
}

fn nvcc(found: &warpbook_device::Result<Option<Nvcc>>) -> Health {
    match found {
        Ok(Some(it)) => {
            let (major, minor) = it.release();
            Health::Fine(format!("{major}.{minor}, {}", it.program().display()))
        }
        Ok(None) => Health::Absent(
            "needed only for whole programs: the first `warpbook run` downloads it (about 130 MB)"
                .to_owned(),
        ),
        // The chapters work without it.
        Err(cause) => Health::Absent(cause.to_string()),
    }
}

fn host_compiler(nvcc: Option<Nvcc>) -> Health {
    match nvcc.map_or_else(Nvcc::pinned_host_compiler, |it| it.host_compiler()) {
        Ok(it) => Health::Fine(format!("{}, {}", it.version, it.program.display())),
        Err(cure) => Health::Absent(cure.to_string()),
    }
}

#[cfg(target_os = "linux")]
fn confinement() -> Health {
    match warpbook_runtime::Confinement::new() {
        Ok(_) => Health::Fine("Landlock and seccomp, for grading students' programs".to_owned()),
        Err(cause) => Health::Absent(format!(
            "needed only to grade students' programs. {cause:#}"
        )),
    }
}

fn driver() -> Health {
    let cure = match driver_version() {
        Some(_) => "See what `nvidia-smi` says, and whether CUDA_VISIBLE_DEVICES hides your card",
        None => {
            "An NVIDIA card needs its driver, version 525 or later (under WSL, on the Windows side)"
        }
    };
    let version = driver_version().unwrap_or_default();
    match gpu_count() {
        Ok(cards) => Health::Fine(format!(
            "CUDA {}.{}, {}",
            version / 1000,
            version % 1000 / 10,
            text::count(cards as usize, "card")
        )),
        Err(cause) => Health::Absent(format!(
            "{cause}. Kernels run on the simulator, untimed. {cure}"
        )),
    }
}

/// Describes a device, and runs the first solution on it if there is a compiler.
fn device(id: DeviceId, compiler: &Option<Compiler>) -> Result<String> {
    let it = Device::describe(id)?;
    let mut summary = format!(
        "sm_{}, {} multiprocessors",
        it.architecture, it.multiprocessors
    );
    if !it.is_simulator() {
        summary = format!("{}, {summary}, {} GiB", it.name, it.memory >> 30);
    }
    if it.has_time_limit() {
        summary += "; its driver ends a kernel after about 2 s";
    }
    let Some(compiler) = compiler else {
        return Ok(summary);
    };
    let settings = Settings {
        devices: vec![id],
        once: true,
        ..Settings::default()
    };
    let exercises = exercise::all();
    let first = exercises.first().context("there are no stages")?;
    let tasks = [first.task(first.solution.source())];
    let session = Session::new(compiler.clone(), settings)?;
    let report = session.report(first.chapter, Mode::Solution, &tasks, &present::spinner())?;
    if let Some(finding) = report.stages.iter().flat_map(|row| &row.findings).next() {
        bail!("the solution of {} fails: {}", first.name, finding.message);
    }
    Ok(summary + "; a test kernel ran")
}

fn cublas() -> Health {
    const PURPOSE: &str = "needed only for matmul's `cublas` row, on a GPU";
    if !Blas::is_present() {
        return Health::Absent(format!(
            "{PURPOSE}. Install the CUDA toolkit, and put its libraries on LD_LIBRARY_PATH (PATH \
             on Windows)"
        ));
    }
    match Device::open(DeviceId::Gpu(0)).map(|gpu| Blas::new(&gpu)) {
        Ok(Err(cause)) => Health::Absent(format!("{cause}. It is {PURPOSE}")),
        _ => Health::Fine("found".to_owned()),
    }
}

fn mpi() -> Health {
    let cure = match (cfg!(feature = "mpi"), version_of("mpirun")) {
        (true, Some(version)) => return Health::Fine(version),
        (true, None) => "put `mpirun` on your PATH",
        (false, Some(_)) => "`mpirun` is here, so build Warpbook with `--features mpi`",
        (false, None) => {
            "install an MPI and libclang (on Debian, libopenmpi-dev and libclang-dev), then build \
             Warpbook with `--features mpi`"
        }
    };
    Health::Absent(format!("needed only to run on several processes: {cure}"))
}

fn mdbook() -> Health {
    let cure = "needed only to search or print the book; `warpbook lesson` shows it without";
    version_of("mdbook").map_or_else(|| Health::Absent(cure.to_owned()), Health::Fine)
}

fn version_of(program: &str) -> Option<String> {
    let output = Command::new(program).arg("--version").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    Some(text.lines().next()?.to_owned())
}
