//! `warpbook grade`: marks students' folders by the built-in checks, with no GPU.

#[cfg(target_os = "linux")]
mod confinement;
mod feedback;
mod judge;
mod marks;
mod scheme;
mod sheet;
mod submission;
mod timing;

use std::{fs, num::NonZeroUsize, path::PathBuf};

use anyhow::{Context, Result};
use warpbook_course::{Session, Settings, present};
use warpbook_device::{Compiler, DeviceId};

use crate::text;
pub use judge::{ROLE, serve};
use marks::Class;

/// The options of `grade`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A folder for each student, with kernels/ in it
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    pub origin: crate::course::Origin,
    #[command(flatten)]
    scheme: scheme::Arguments,
    /// Seed of the random inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The folder to write a feedback file for each student in
    #[arg(long, value_name = "DIR", default_value = "feedback")]
    feedback: PathBuf,
    /// How many kernels to check at a time [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Also time each right kernel on the first GPU; the marks stay the same
    #[arg(long)]
    timings: bool,
    /// Use this machine's NVRTC, and not the pinned release; marks may then differ elsewhere
    #[arg(long)]
    installed_nvrtc: bool,
    /// This machine holds nothing of value: run students' programs even if it cannot confine them
    #[arg(long)]
    disposable: bool,
    /// Print the marks as CSV
    #[arg(long)]
    csv: bool,
    /// Print the marks and the findings as JSON
    #[arg(long, conflicts_with = "csv")]
    json: bool,
}

/// If the class has handed in any program, confines programs and tells whether they get walls.
fn confine(class: &Class, arguments: &Arguments) -> Result<Option<bool>> {
    let is_program = |item: usize| class.scheme.items[item].exercise.chapter.is_program();
    if !class
        .works
        .iter()
        .any(|it| it.mark.is_none() && is_program(it.item))
    {
        return Ok(None);
    }
    #[cfg(target_os = "linux")]
    {
        let course = crate::library::course().map(|it| &it.folder);
        let private = arguments
            .folders
            .iter()
            .chain(course)
            .chain([&arguments.feedback]);
        let private = Vec::from_iter(private.map(PathBuf::as_path));
        let has_walls = confinement::choose(&private, arguments.disposable)?;
        confinement::impose(has_walls)?;
        Ok(Some(has_walls))
    }
    #[cfg(not(target_os = "linux"))]
    {
        let _ = (&arguments.folders, arguments.disposable);
        anyhow::bail!("program chapters are graded on Linux only; leave them out with --stages")
    }
}

/// Marks the class, writes the feedback, and prints the marks.
pub fn run(arguments: &Arguments) -> Result<()> {
    // All that can be refused is refused before the long part.
    let scheme = arguments.scheme.resolve()?;
    let submissions = submission::collect(&arguments.folders, &arguments.feedback)?;
    let compiler = match arguments.installed_nvrtc {
        true => Compiler::find()?,
        false => Compiler::pinned()?,
    };
    let on_gpu = Settings {
        devices: vec![DeviceId::Gpu(0)],
        seed: arguments.seed,
        ..Settings::default()
    };
    let gpu = (arguments.timings).then(|| Session::new(compiler.clone(), on_gpu));
    let gpu = gpu.transpose().context("--timings needs a GPU")?;
    let folder = arguments.feedback.display();
    fs::create_dir_all(&arguments.feedback)
        .and_then(|()| tempfile::tempfile_in(&arguments.feedback))
        .with_context(|| format!("cannot write in {folder}; choose another --feedback"))?;

    let mut class = Class::read(scheme, submissions, arguments.seed, compiler.version());
    let has_walls = confine(&class, arguments)?;
    judge::judge_all(&mut class, &compiler, has_walls, arguments.jobs)?;
    if let Some(gpu) = gpu {
        timing::add(&mut class, &gpu);
    }

    let mut unwritten = 0;
    for student in &class.students {
        let path = &student.submission.feedback;
        match feedback::write(path, &feedback::of(&class, student)) {
            Ok(None) => {}
            Ok(Some(beside)) => text::warn(&format!(
                "{} was edited, and stays as it is; the new feedback is {}",
                path.display(),
                beside.display()
            )),
            Err(error) => {
                text::warn(&format!("{error:#}"));
                unwritten += 1;
            }
        }
    }
    sheet::warnings(&class).iter().for_each(|it| text::warn(it));
    let closing = sheet::commonest_mistakes(&class)
        + &match unwritten {
            0 => format!("The feedback is in {folder}.\n"),
            _ => {
                let students = text::count(unwritten, "student");
                format!("The feedback for {students} could not be written in {folder}.\n")
            }
        };
    match arguments {
        Arguments { json: true, .. } => present::print(&sheet::json(&class)?),
        Arguments { csv: true, .. } => {
            text::remark(&closing);
            present::print(&sheet::csv(&class)?)
        }
        _ => present::print(&format!("{}\n{closing}", sheet::table(&class))),
    }
}
