//! `warpbook autograder`: the bundle with which a grading service marks each upload.
//!
//! It carries Warpbook itself, so the service needs neither Rust nor a place to fetch it from.

mod binary;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use warpbook_course::present;

use crate::{
    archive::Archive,
    course::Origin,
    grade::scheme::{self, file},
    library, text,
};

/// The options of `autograder`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The service
    service: Service,
    /// The bundle to write
    #[arg(long, value_name = "FILE.zip")]
    out: PathBuf,
    /// Take the program from this wheel of Warpbook [default: the program that is running]
    #[arg(long, value_name = "FILE.whl")]
    wheel: Option<PathBuf>,
    #[command(flatten)]
    pub origin: Origin,
    #[command(flatten)]
    scheme: scheme::Arguments,
}

#[derive(Clone, clap::ValueEnum)]
enum Service {
    Gradescope,
}

/// Writes the bundle.
pub fn run(arguments: &Arguments) -> Result<()> {
    let Service::Gradescope = arguments.service;
    let scheme = arguments.scheme.resolve(&[], file::secret_seed())?;
    let counted = scheme.items.iter().filter(|it| it.can_run());
    let exercises = Vec::from_iter(counted.map(|it| &it.exercise));
    ensure!(
        !exercises.is_empty(),
        "the simulator runs none of these stages"
    );
    let program = binary::for_gradescope(arguments.wheel.as_deref())?;

    let mut bundle = Archive::new("autograder");
    bundle.add_program("setup.sh", include_bytes!("setup.sh"))?;
    bundle.add_program("run_autograder", include_bytes!("run_autograder"))?;
    bundle.add_program("grade.sh", include_bytes!("grade.sh"))?;
    bundle.add_program("warpbook", &program)?;
    bundle.add("scheme.toml", file::text_of(&scheme)?.as_bytes())?;
    let mut packages = "ca-certificates\n".to_owned();
    if exercises.iter().any(|it| it.chapter.is_program()) {
        packages += "g++\n";
    }
    bundle.add("packages.txt", packages.as_bytes())?;
    for exercise in exercises {
        let path = format!("trial/{}", exercise.file());
        bundle.add(&path, exercise.solution.text.as_bytes())?;
    }
    for (path, bytes) in library::course().iter().flat_map(|it| &it.files) {
        if !path.starts_with("book/") {
            bundle.add(&format!("course/{path}"), bytes)?;
        }
    }
    bundle.save(&arguments.out)?;

    present::print(&format!(
        "Wrote an autograder of {} in {}.\n\
         In Gradescope, give the assignment's autograder that many points, and upload the file on\n\
         Ubuntu 22.04 or later. It holds the seed and the solutions, so keep it from students.\n",
        scheme.extent(),
        text::shell_word(&arguments.out)
    ))
}
