//! Leapfrog's force, which is the chapter's own problem: acceleration and potential in floats.

use anyhow::Result;
use warpbook_course::{Hardware, Row, Session, Settings, Solution, Task, present, solution};
use warpbook_device::Compiler;

use super::{
    build::{Version, version},
    report::{Entry, Place},
    subject::{Setting, Subject},
    toolchain::Model,
};
use crate::nbody::{CHAPTER, Gravity, Input, force_stages, simulation::integrator::Scheme};

const MACROS: Solution = solution!("nbody/compare/macros.cpp");

/// The versions of leapfrog's force, in the order of the table. The last two share a file.
#[rustfmt::skip]
pub static VERSIONS: [Version; 7] = [
    version("plain", solution!("nbody/compare/plain.cpp"), Model::Serial),
    version("standard", solution!("nbody/compare/standard.cpp"), Model::Standard),
    version("openacc", solution!("nbody/compare/openacc.cpp"), Model::OpenAcc),
    version("openmp-distribute", solution!("nbody/compare/openmp_distribute.cpp"), Model::OpenMp),
    version("openmp-loop", solution!("nbody/compare/openmp_loop.cpp"), Model::OpenMp),
    version("macros-openacc", MACROS, Model::OpenAcc),
    version("macros-openmp", MACROS, Model::OpenMp),
];

impl Subject for Gravity {
    type Real = f32;

    const SCHEME: Scheme = Scheme::Leapfrog;
    const VERSIONS: &[Version] = &VERSIONS;
    const FUNCTION: &str = "gravity";
    const HEADER: (&str, &str) = ("gravity.h", include_str!("gravity.h"));
    const CURE: &str = "check the loops' bounds, and that no two iterations share a variable";

    fn bodies(input: &Input) -> usize {
        input.bodies.len()
    }

    fn arguments(input: &Input) -> Vec<f32> {
        [&[input.softening_squared], input.bodies.as_flattened()].concat()
    }

    fn cuda_names() -> Vec<String> {
        force_stages().into_iter().map(|stage| stage.name).collect()
    }

    /// These are stages of the chapter, and are judged and timed as in its own table.
    fn cuda(names: &[String], setting: &Setting) -> Result<Vec<Entry>> {
        let Setting {
            choice, workbook, ..
        } = setting;
        let task = |name: &String| {
            let stage = CHAPTER.stage(name)?;
            Ok(Task::new(&stage, choice.source(&stage, workbook)?))
        };
        let tasks = names.iter().map(task).collect::<Result<Vec<_>>>()?;
        let settings = Settings {
            devices: vec![setting.device],
            size: Some(setting.size.clone()),
            seed: setting.seed,
            ..Settings::default()
        };
        let session = Session::new(Compiler::find()?, settings)?;
        let report =
            session.report(&CHAPTER, choice.mode(workbook), &tasks, &present::spinner())?;
        let bodies = setting.size.count(usize::MAX, Hardware::Gpu)?;
        let entry = |row: Row| Entry {
            ran_on: row.timing.is_some().then_some(Place::Gpu),
            bodies: row.timing.is_some().then_some(bodies),
            ..Entry::cuda(row)
        };
        Ok(report.stages.into_iter().map(entry).collect())
    }
}
