//! `warpbook grade`: marks students' hand-ins by the built-in checks, with no GPU.

mod alike;
mod code;
#[cfg(target_os = "linux")]
mod confinement;
mod earlier;
mod feedback;
mod gradebook;
mod gradescope;
mod handin;
mod judge;
mod marks;
pub mod scheme;
mod sheet;
mod timing;
mod warnings;

use std::{
    fs,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use warpbook_course::{Session, Settings, present};
use warpbook_device::{Compiler, DeviceId};

use crate::text;
use gradebook::Gradebook;
pub use judge::{ROLE, serve};
use marks::Class;

/// The options of `grade`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A folder or an archive for each student
    #[arg(value_name = "DIR", required_unless_present = "class")]
    folders: Vec<PathBuf>,
    /// A whole class, as Canvas or Moodle exports it, zipped or unpacked
    #[arg(long, value_name = "ZIP|DIR", conflicts_with = "folders")]
    class: Option<PathBuf>,
    /// Fill in the marks in this gradebook of Canvas or Moodle, and keep a copy of it as it was
    #[arg(long, value_name = "FILE.csv")]
    gradebook: Option<PathBuf>,
    /// The gradebook's column to fill, if it has several assignments
    #[arg(long, value_name = "NAME", requires = "gradebook")]
    column: Option<String>,
    #[command(flatten)]
    pub origin: crate::course::Origin,
    #[command(flatten)]
    scheme: scheme::Arguments,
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
    /// Print one student's marks as Gradescope's results.json
    #[arg(long, conflicts_with_all = ["csv", "json", "class"])]
    gradescope: bool,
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
            .chain(&arguments.class)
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
    let export = arguments.class.as_deref();
    let submissions = handin::collect(export, &arguments.folders, &arguments.feedback)?;
    ensure!(
        !arguments.gradescope || submissions.len() == 1,
        "--gradescope takes one student's folder"
    );
    let scheme = arguments
        .scheme
        .resolve(&submissions, Settings::default().seed)?;
    let gradebook = (arguments.gradebook.as_deref())
        .map(|path| Gradebook::open(path, arguments.column.as_deref(), &submissions))
        .transpose()?;
    let compiler = match arguments.installed_nvrtc {
        true => Compiler::find()?,
        false => Compiler::pinned()?,
    };
    let on_gpu = Settings {
        devices: vec![DeviceId::Gpu(0)],
        seed: scheme.seed,
        ..Settings::default()
    };
    let gpu = (arguments.timings).then(|| Session::new(compiler.clone(), on_gpu));
    let gpu = gpu.transpose().context("--timings needs a GPU")?;
    let folder = arguments.feedback.display();
    fs::create_dir_all(&arguments.feedback)
        .and_then(|()| tempfile::tempfile_in(&arguments.feedback))
        .with_context(|| format!("cannot write in {folder}; choose another --feedback"))?;

    let mut class = Class::read(scheme, submissions, compiler.version());
    earlier::refuse_copies(&mut class);
    let has_walls = confine(&class, arguments)?;
    judge::judge_all(&mut class, &compiler, has_walls, arguments.jobs)?;
    earlier::discount_repeats(&mut class);
    if let Some(gpu) = gpu {
        timing::add(&mut class, &gpu);
    }

    warnings::of(&class).iter().for_each(|it| text::warn(it));
    let alike = alike::pairs(&class);
    let mut closing = sheet::commonest_mistakes(&class) + &alike::summary(&alike);
    closing += &write_feedback(&class, &arguments.feedback);
    // The marks are printed even if the gradebook cannot be written.
    let filled = gradebook.map(|it| it.fill(&class)).transpose();
    closing.extend(filled.iter().flatten().map(String::as_str));
    match arguments {
        Arguments { json: true, .. } => {
            filled.iter().flatten().for_each(|it| text::remark(it));
            present::print(&sheet::json(&class, &alike)?)?;
        }
        Arguments {
            gradescope: true, ..
        } => {
            present::print(&gradescope::results(&class, &class.students[0])?)?;
        }
        Arguments { csv: true, .. } => {
            text::remark(&closing);
            present::print(&sheet::csv(&class)?)?;
        }
        _ => present::print(&format!("{}\n{closing}", sheet::table(&class)))?,
    }
    filled.map(drop)
}

/// Writes each student's file, and gives a line that says where.
fn write_feedback(class: &Class, folder: &Path) -> String {
    let mut unwritten = 0;
    for student in &class.students {
        let path = &student.submission.feedback;
        match feedback::write(path, &feedback::of(class, student)) {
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
    let folder = folder.display();
    match unwritten {
        0 => format!("The feedback is in {folder}.\n"),
        _ => {
            let students = text::count(unwritten, "student");
            format!("The feedback for {students} could not be written in {folder}.\n")
        }
    }
}
