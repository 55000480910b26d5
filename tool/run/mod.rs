//! `warpbook run`: build a whole program, run it on the simulator, and then on a card.

pub mod progress;
mod summary;

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{self, ExitCode},
    sync::Mutex,
};

use anyhow::{Context, Result, bail};
use clap::Args;
use warpbook_course::{Devices, present};
use warpbook_device::{Device, DeviceId, Properties};
use warpbook_runtime::{Input, Invocation, Program, Recipe, Report, Verdict};

use self::progress::Meter;
use crate::building::BuildOptions;

/// The status of a command that was interrupted, as shells give it.
const INTERRUPTED: i32 = 130;

/// Held for good once an interruption has begun, so that its work is not reported as a failure.
static INTERRUPTION: Mutex<()> = Mutex::new(());

#[derive(Args)]
pub struct Arguments {
    /// The program's source files: .cu, .cpp or .c
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    build: BuildOptions,
    /// `sim`, a GPU's number, or `auto`. A program runs on a GPU once it is clean on the simulator
    #[arg(long, default_value = "auto")]
    device: Devices,
    /// Show each launch's counts, line by line
    #[arg(long)]
    explain: bool,
    /// Print one JSON report, with the program's output inside it
    #[arg(long)]
    json: bool,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

/// The command line with `-std` and `-arch`, as compilers spell them, turned into options that clap
/// can read.
pub fn respell(mut words: Vec<OsString>) -> Vec<OsString> {
    if words
        .get(1)
        .is_some_and(|command| command == "run" || command == "show")
    {
        for word in words.iter_mut().take_while(|word| *word != "--") {
            if let Some(text) = word
                .to_str()
                .filter(|it| matches!(it.split('=').next(), Some("-std" | "-arch")))
            {
                *word = format!("-{text}").into();
            }
        }
    }
    words
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let card = match arguments.device.resolve()[..] {
        [DeviceId::Simulator] => None,
        [card] => Some(Device::describe(card)?),
        _ => bail!("give one device; the program chooses among the others with cudaSetDevice"),
    };
    let recipe = arguments.build.recipe(&arguments.files)?;
    let report = in_scratch(|scratch| run_twice(&arguments, &recipe, card.as_ref(), scratch))?;
    if arguments.json {
        present::print(&(serde_json::to_string_pretty(&report)? + "\n"))?;
    }
    Ok(ExitCode::from(u8::from(report.verdict != Verdict::Pass)))
}

/// Does `work` with a temporary folder. Neither that nor a process outlasts it, even on Ctrl-C.
pub fn in_scratch<T>(work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    end_on_interruption(scratch.path().to_owned())?;
    warpbook_runtime::adopt_orphans();
    let outcome = work(scratch.path());
    warpbook_runtime::end_descendants();
    drop(INTERRUPTION.lock());
    outcome
}

impl Arguments {
    fn invocation(&self, may_run_twice: bool) -> Invocation {
        let mut invocation = Invocation::default();
        invocation.name = self.files[0].with_extension("").into();
        invocation.arguments = self.arguments.clone();
        invocation.input = may_run_twice.then(Input::record);
        invocation.capture = self.json;
        invocation
    }
}

/// Runs on the simulator, and then on the card unless that has shown a mistake.
fn run_twice(
    arguments: &Arguments,
    recipe: &Recipe,
    card: Option<&Properties>,
    scratch: &Path,
) -> Result<Report> {
    let obstacle = card.and_then(|it| it.offers(recipe.architecture).err());
    let card = card.filter(|_| obstacle.is_none());
    let note = obstacle.map(|reason| format!("checked on the simulator alone: {reason}"));
    let invocation = arguments.invocation(card.is_some());
    let run_on = |device: &Properties| -> Result<Report> {
        let spinner = present::spinner().with_message(format!("building for {}", device.name));
        let built = Program::build(recipe, device, scratch)?;
        drop(spinner);
        let mut report = match built {
            Err(findings) => Report::of_rejection(findings),
            Ok(program) if device.is_simulator() => {
                let mut meter = Meter::default();
                program.simulate(&invocation, arguments.explain, &mut |news| meter.show(news))?
            }
            Ok(program) => program.run_on(device, &invocation)?,
        };
        report.notes.extend(note.clone());
        drop(INTERRUPTION.lock());
        if !arguments.json {
            summary::print(&report, recipe, arguments.explain);
        }
        Ok(report)
    };

    let simulated = run_on(&Device::describe(DeviceId::Simulator)?)?;
    let may_go_on = simulated.verdict == Verdict::Pass || simulated.is_unsupported();
    match card.filter(|_| may_go_on) {
        Some(card) => Ok(run_on(card)?.after(simulated)),
        None => Ok(simulated),
    }
}

fn end_on_interruption(scratch: PathBuf) -> Result<()> {
    Ok(ctrlc::set_handler(move || {
        let _held = INTERRUPTION.lock();
        warpbook_runtime::end_descendants();
        let _ = fs::remove_dir_all(&scratch);
        process::exit(INTERRUPTED);
    })?)
}
