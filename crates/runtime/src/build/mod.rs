//! From source files to an executable: each file is compiled by nvcc (`unit`) or found in the cache
//! (`cache`), and all are linked (`link`) with the client (`client`) or with NVIDIA's runtime.

mod cache;
mod client;
mod link;
mod log;
mod tools;
mod unit;

use std::{
    path::{Path, PathBuf},
    thread,
};

use anyhow::{Context, Result, anyhow, ensure};
use warpbook_device::sim::Architecture;

pub(crate) use self::link::is_drivers;
use self::{tools::Tools, unit::Unit};
use crate::{Confinement, Finding, confine::Breach, files::Files};

/// The endings of the files that a program can be built from.
const EXTENSIONS: [&str; 5] = ["cu", "cpp", "cc", "cxx", "c"];

/// A folder that does not exist.
const NOWHERE: &str = "/nonexistent/warpbook";

/// One of the files that a program is built from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceFile {
    /// The name to show.
    pub name: String,
    /// Its real path. Its own headers are looked for beside that.
    pub path: PathBuf,
    /// Its text.
    pub text: String,
}

impl SourceFile {
    /// The file at `path`, whose text has been read.
    pub fn new(path: &Path, text: String) -> Result<Self> {
        let name = path.display().to_string();
        ensure!(
            EXTENSIONS
                .iter()
                .any(|it| path.extension() == Some(it.as_ref())),
            "{name} is not a source file: the name must end in .{}. A header needs no naming, and \
             the program's own arguments come after `--`",
            EXTENSIONS.join(", .")
        );
        let path = path
            .canonicalize()
            .with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, path, text })
    }

    /// A text with no folder around it, to be compiled as a file with this extension.
    pub fn apart(name: &str, extension: &str, text: &str) -> Self {
        let path = format!("{NOWHERE}/{:.16}.{extension}", cache::digest(name));
        Self {
            name: name.to_owned(),
            path: path.into(),
            text: text.to_owned(),
        }
    }

    /// The same for one of many texts that share a name, and that the cache should all keep.
    pub fn generated(name: &str, extension: &str, text: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::apart(text, extension, text)
        }
    }

    fn is_cuda(&self) -> bool {
        self.path.extension() == Some("cu".as_ref())
    }
}

/// What to build.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Recipe {
    /// The source files.
    pub files: Vec<SourceFile>,
    /// Further folders with headers.
    pub include_folders: Vec<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The C++ standard, such as `c++20`.
    pub standard: Option<String>,
    /// The instructions that its kernels may use, and the card that the simulator poses as.
    pub architecture: Architecture,
    /// Libraries to link, by the names that `-l` takes.
    pub libraries: Vec<String>,
    /// The confinement of the build and of every run. Within its walls, the compilers read
    /// `include_folders`, and not the folder around a source file.
    pub confinement: Option<Confinement>,
    /// Functions whose calls the linker sends to the program's `__wrap_NAME`.
    pub wrapped: Vec<String>,
}

impl Recipe {
    /// The macro that gives each host thread a default stream of its own, if it is defined.
    fn per_thread_macro(&self) -> Option<&String> {
        let mut defines = self.defines.iter();
        defines.find(|it| it.starts_with("CUDA_API_PER_THREAD_DEFAULT_STREAM"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Target {
    Simulator,
    /// A card of this architecture, such as 90.
    Card(u32),
}

impl Target {
    /// What follows `sm_` and `compute_` in nvcc's options.
    fn suffix(self, architecture: Architecture) -> String {
        match self {
            Self::Card(card) if architecture == Architecture::default() => card.to_string(),
            _ => architecture.suffix().to_owned(),
        }
    }
}

/// The kernels of one `.cu` file.
pub(crate) struct DeviceCode {
    pub ptx: String,
    /// The same without optimisation, which still has the mistakes that the optimiser erases.
    pub debug_ptx: Option<String>,
}

pub(crate) struct Build {
    pub executable: PathBuf,
    pub files: Files,
    /// In the order in which the program registers them.
    pub device_code: Vec<DeviceCode>,
    pub warnings: Vec<String>,
    pub release: (u32, u32),
    pub architecture: Architecture,
    pub has_per_thread_streams: bool,
    /// Whether host threads may wait for one another in ways that the runtime does not see.
    pub has_unseen_waits: bool,
    pub confinement: Option<Confinement>,
    /// The compilers' and the system's folders, which hold the libraries that it needs.
    pub software: Vec<PathBuf>,
}

impl Build {
    pub fn new(
        recipe: &Recipe,
        target: Target,
        scratch: &Path,
    ) -> Result<Result<Self, Vec<Finding>>> {
        let tools = Tools::find(scratch)?;
        Self::with(tools, recipe, target).or_else(|error| {
            let site = Files::new(&recipe.files, [].iter()).nowhere();
            Ok(Err(vec![error.downcast::<Breach>()?.at(site)]))
        })
    }

    /// What the assembler says of the simulator's PTX, for a card of this architecture.
    pub fn assemble(&self, architecture: u32, scratch: &Path) -> Result<Result<String, String>> {
        let (tools, mut log) = (Tools::find(scratch)?, String::new());
        // An older card cannot take that PTX, and its registers would differ little.
        let card = architecture.max(warpbook_device::sim::ARCHITECTURE);
        let architecture = Target::Card(card).suffix(self.architecture);
        for code in &self.device_code {
            let mut nvcc = tools.nvcc_in(&tools.folder([("unit.ptx", code.ptx.as_bytes())])?);
            nvcc.args([
                "-cubin",
                "-Xptxas=-v",
                "unit.ptx",
                &format!("-arch=sm_{architecture}"),
            ]);
            match tools.run(nvcc, self.confinement.as_ref(), &[])? {
                Ok(more) => log += &more,
                Err(complaint) => return Ok(Err(complaint)),
            }
        }
        Ok(Ok(log))
    }

    /// An error that is a [`Breach`] is the program's fault.
    fn with(tools: Tools, recipe: &Recipe, target: Target) -> Result<Result<Self, Vec<Finding>>> {
        let (client, units) = thread::scope(|scope| {
            let client = (target == Target::Simulator)
                .then(|| scope.spawn(|| client::objects(&tools, recipe)));
            let units = compile_all(&tools, recipe, target);
            (client.map(|it| it.join()), units)
        });
        let client = client
            .transpose()
            .map_err(|_| anyhow!("the client's build broke off"))?;
        let units = match units? {
            Ok(units) => units,
            Err(findings) => return Ok(Err(findings)),
        };

        let headers = units.iter().flat_map(|unit| &unit.headers);
        let files = Files::new(&recipe.files, headers.map(|(path, _)| path));
        let linked = match link::link(&tools, recipe, &units, client.transpose()?, &files)? {
            Ok(linked) => linked,
            Err(findings) => return Ok(Err(findings)),
        };
        let warnings = units
            .iter()
            .flat_map(|unit| log::warnings(&unit.log, &files))
            .collect();
        let device_code = units.into_iter().filter_map(|unit| {
            Some(DeviceCode {
                ptx: unit.ptx?,
                debug_ptx: unit.debug_ptx,
            })
        });
        Ok(Ok(Self {
            executable: linked.executable,
            files,
            device_code: device_code.collect(),
            warnings,
            release: tools.nvcc.release(),
            architecture: recipe.architecture,
            has_per_thread_streams: recipe.per_thread_macro().is_some(),
            has_unseen_waits: linked.has_unseen_waits,
            confinement: recipe.confinement.clone(),
            software: tools.software(),
        }))
    }
}

/// Compiles as many files at a time as there are cores.
fn compile_all(
    tools: &Tools,
    recipe: &Recipe,
    target: Target,
) -> Result<Result<Vec<Unit>, Vec<Finding>>> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut units = Vec::new();
    for batch in recipe.files.chunks(cores) {
        let results: Vec<_> = thread::scope(|scope| {
            let start = |file| scope.spawn(move || unit::compile(tools, recipe, file, target));
            let threads: Vec<_> = batch.iter().map(start).collect();
            threads.into_iter().map(|it| it.join()).collect()
        });
        for result in results {
            match result.map_err(|_| anyhow!("a file's build broke off"))?? {
                Ok(unit) => units.push(unit),
                Err(findings) => return Ok(Err(findings)),
            }
        }
    }
    Ok(Ok(units))
}
