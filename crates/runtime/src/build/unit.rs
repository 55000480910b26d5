//! Compiling one source file with nvcc.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::SystemTime,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use warpbook_device::{Compiler, Nvcc};

use super::{
    Recipe, SourceFile, Target, cache, log,
    tools::{self, Tools},
};
use crate::{Confinement, Finding, files::Files};

/// The headers that go in front of every `.cu` file. The second is for the simulator alone.
const OLDER_NAMES: (&str, &str) = (
    "warpbook_older.h",
    include_str!("../../include/warpbook_older.h"),
);
pub(super) const TEXTURES: (&str, &str) = (
    "warpbook_textures.h",
    include_str!("../../include/warpbook_textures.h"),
);

/// How the host code is compiled for the simulator.
const WATCHED: [&str; 7] = [
    // Every load and store calls one of the client's hooks.
    "-fsanitize=thread",
    "--param=tsan-instrument-func-entry-exit=0",
    "-U__SANITIZE_THREAD__",
    "-Wno-tsan",
    // The debug information can then tell which variable an address belongs to.
    "-fstack-reuse=none",
    // With a later version, the linker names our copy of the file in its errors.
    "-gdwarf-4",
    "-gz=none",
];

/// A compiled file.
#[derive(Serialize, Deserialize)]
pub(super) struct Unit {
    text_digest: String,
    /// The program's own headers that it includes, each with the digest of its contents.
    pub headers: Vec<(PathBuf, String)>,
    pub ptx: Option<String>,
    pub debug_ptx: Option<String>,
    /// The compilers' warnings.
    pub log: String,
    #[serde(skip)]
    pub object: Vec<u8>,
}

struct Job<'a> {
    tools: &'a Tools,
    file: &'a SourceFile,
    target: Target,
    /// The architecture, as in `90a`.
    suffix: String,
    nvcc_options: Vec<String>,
    gcc_options: Vec<String>,
    confinement: Option<&'a Confinement>,
    /// The folders of headers that are not the compilers' or the system's.
    folders: Vec<PathBuf>,
}

pub(super) fn compile(
    tools: &Tools,
    recipe: &Recipe,
    file: &SourceFile,
    target: Target,
) -> Result<Result<Unit, Vec<Finding>>> {
    let mut job = Job::new(tools, recipe, file, target)?;
    // A stranger's entry serves only the same text behind the same walls. So nothing that was built
    // with more in reach gets to it, and nothing that it has built gets to anyone else.
    let stranger = job.confinement.map(|it| (it, cache::digest(&file.text)));
    let key = format!(
        "{} {:?} {:?} {:?} {target:?} {} {stranger:?} {}",
        tools.identity(),
        file.path,
        job.nvcc_options,
        job.gcc_options,
        job.suffix,
        [OLDER_NAMES.1, TEXTURES.1].concat()
    );
    if let Some((unit, mut objects)) = cache::load::<Unit>(&key)
        && unit.is_current(file)
        && let Some(object) = objects.pop()
    {
        return Ok(Ok(Unit { object, ..unit }));
    }

    let started = SystemTime::now();
    let mut outcome = job.run()?;
    while let Some(headers) = job.further_headers(outcome.as_ref().err())? {
        job.gcc_options
            .push(format!("-isystem{}", headers.display()));
        job.folders.push(headers);
        outcome = job.run()?;
    }
    match outcome {
        Ok(unit) => {
            // A header that was saved meanwhile may not be the one that was compiled.
            let is_older = |path: &Path| path.metadata()?.modified().map(|it| it <= started);
            if unit
                .headers
                .iter()
                .all(|(path, _)| is_older(path).unwrap_or(false))
            {
                cache::store(&key, &unit, std::slice::from_ref(&unit.object));
            }
            Ok(Ok(unit))
        }
        Err(text) => {
            let headers: Vec<PathBuf> = job.own(log::files(&text)).collect();
            let files = Files::new(std::slice::from_ref(file), headers.iter());
            log::errors(&text, &files).map(Err)
        }
    }
}

impl Unit {
    fn is_current(&self, file: &SourceFile) -> bool {
        let is_same = |(path, digest): &(PathBuf, String)| {
            fs::read(path).is_ok_and(|it| cache::digest(it) == *digest)
        };
        self.text_digest == cache::digest(&file.text) && self.headers.iter().all(is_same)
    }
}

impl<'a> Job<'a> {
    fn new(
        tools: &'a Tools,
        recipe: &'a Recipe,
        file: &'a SourceFile,
        target: Target,
    ) -> Result<Self> {
        let beside = file.path.parent().unwrap_or(Path::new("/")).display();
        let mut gcc_options = vec![
            format!("-iquote{beside}"),
            // `__FILE__` is the name that the user gave.
            format!("-fmacro-prefix-map={}={}", file.path.display(), file.name),
        ];
        let mut folders = Vec::new();
        for folder in &recipe.include_folders {
            let real = folder.canonicalize();
            let real =
                real.with_context(|| format!("cannot open the folder {}", folder.display()))?;
            gcc_options.push(format!("-I{}", real.display()));
            folders.push(real);
        }
        gcc_options.extend(recipe.defines.iter().map(|it| format!("-D{it}")));
        if ["#pragma omp", "omp.h"]
            .iter()
            .any(|it| file.text.contains(it))
        {
            gcc_options.push("-fopenmp".to_owned());
        }
        gcc_options.extend(match target {
            Target::Simulator => WATCHED.map(str::to_owned).to_vec(),
            Target::Card(_) => vec!["-O2".to_owned()],
        });

        let mut nvcc_options = vec![
            "-Xcompiler=@options".to_owned(),
            "-Wno-deprecated-gpu-targets".to_owned(),
        ];
        if file.path.extension() != Some("c".as_ref()) {
            nvcc_options.extend(recipe.standard.iter().map(|it| format!("-std={it}")));
        }
        if file.is_cuda() {
            nvcc_options
                .extend(["--extended-lambda", "--expt-relaxed-constexpr"].map(str::to_owned));
            nvcc_options.push(format!("--pre-include={}", OLDER_NAMES.0));
            nvcc_options.extend(
                (target == Target::Simulator).then(|| format!("--pre-include={}", TEXTURES.0)),
            );
        }
        Ok(Self {
            tools,
            file,
            target,
            suffix: target.suffix(recipe.architecture),
            nvcc_options,
            gcc_options,
            confinement: recipe.confinement.as_ref(),
            folders,
        })
    }

    /// A folder with a copy of the file, and nvcc set to compile that. The copy is what was read,
    /// whatever is saved meanwhile, and has a name that means nothing to nvcc's shell.
    fn prepare(&self) -> Result<(PathBuf, Command)> {
        let path = self.file.path.display().to_string();
        let text = format!(
            "#line 1 \"{}\"\n{}\n",
            path.replace('\\', r"\\").replace('"', "\\\""),
            self.file.text
        );
        // nvcc derives names from the file's, and those of two files must differ.
        let name = Path::new(&format!("unit_{}", &cache::digest(&path)[..8]))
            .with_extension(self.file.path.extension().unwrap_or_default());
        let name = name.display().to_string();
        let options = tools::response_file(&self.gcc_options);
        let files = [
            (name.as_str(), text.as_str()),
            ("options", &options),
            OLDER_NAMES,
            TEXTURES,
        ];
        let folder = self
            .tools
            .folder(files.map(|(name, text)| (name, text.as_bytes())))?;
        let mut nvcc = self.tools.nvcc_in(&folder);
        nvcc.args(&self.nvcc_options).arg(name);
        Ok((folder, nvcc))
    }

    /// The compiled file, or the compiler's messages.
    fn run(&self) -> Result<Result<Unit, String>> {
        // Templates from NVIDIA's libraries would take far too long a second time. So would
        // running a `wgmma` whose hundred sums go through the stack at each use.
        let is_plain = !["thrust/", "cub/", "wgmma"]
            .iter()
            .any(|it| self.file.text.contains(it));
        let wants_debug = self.target == Target::Simulator && self.file.is_cuda() && is_plain;
        thread::scope(|scope| {
            let debug = wants_debug.then(|| scope.spawn(|| self.debug_ptx()));
            let unit = self.optimised()?;
            let debug_ptx = debug.and_then(|it| it.join().ok()?);
            Ok(unit.map(|unit| Unit { debug_ptx, ..unit }))
        })
    }

    fn optimised(&self) -> Result<Result<Unit, String>> {
        let (folder, mut nvcc) = self.prepare()?;
        let code = match self.target {
            Target::Simulator => format!("arch=compute_{0},code=compute_{0}", self.suffix),
            Target::Card(_) => format!("arch=compute_{0},code=sm_{0}", self.suffix),
        };
        nvcc.args([
            "-c",
            "-o",
            "unit.o",
            "-lineinfo",
            "--keep",
            "-gencode",
            &code,
        ]);
        if !self.file.is_cuda() {
            nvcc.arg("-Xcompiler=-save-temps");
        }
        let log = match self.tools.run(nvcc, self.confinement, &self.folders)? {
            Ok(log) => log,
            Err(log) => return Ok(Err(log)),
        };

        let (mut included, mut ptx) = (BTreeSet::new(), None);
        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            let text = || fs::read(&path).map(|it| String::from_utf8_lossy(&it).into_owned());
            match path.extension().and_then(|it| it.to_str()) {
                Some("ptx") if self.target == Target::Simulator => ptx = Some(text()?),
                Some("ii" | "i") => included.extend(text()?.lines().filter_map(entered)),
                _ => {}
            }
        }
        let with_digest = |path: PathBuf| Some((path.clone(), cache::digest(fs::read(path).ok()?)));
        Ok(Ok(Unit {
            text_digest: cache::digest(&self.file.text),
            headers: self.own(included).filter_map(with_digest).collect(),
            ptx,
            debug_ptx: None,
            log,
            object: fs::read(folder.join("unit.o"))?,
        }))
    }

    /// The folder of a header that this log misses, if NVIDIA ships that apart from nvcc.
    fn further_headers(&self, log: Option<&String>) -> Result<Option<PathBuf>> {
        let folder = match log.and_then(|it| log::lacking_header(it)) {
            Some("nvrtc.h") => Compiler::pinned()?.library().with_file_name("../include"),
            Some(header) if header.starts_with("curand") => Nvcc::curand_headers()?,
            _ => return Ok(None),
        };
        let is_new = !self
            .gcc_options
            .contains(&format!("-isystem{}", folder.display()));
        Ok(is_new.then_some(folder))
    }

    fn debug_ptx(&self) -> Option<String> {
        let (folder, mut nvcc) = self.prepare().ok()?;
        nvcc.args(["-ptx", "-G", "-o", "unit.ptx"])
            .arg(format!("-arch=compute_{}", self.suffix));
        self.tools
            .run(nvcc, self.confinement, &self.folders)
            .ok()?
            .ok()?;
        Some(String::from_utf8_lossy(&fs::read(folder.join("unit.ptx")).ok()?).into_owned())
    }

    /// Those of these files that are the program's own headers, by their real paths. We go on to
    /// read and quote them, and `#line` can name any file, so the walls hold here too.
    fn own(&self, paths: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
        let cache = warpbook_device::cache().unwrap_or_else(|_| "/usr/include".into());
        let toolkit = ["include", "targets"].map(|it| self.tools.toolkit().join(it));
        let foreign = [
            cache,
            self.tools.scratch.clone(),
            "/usr/include".into(),
            "/usr/lib".into(),
        ];
        let foreign = Vec::from_iter(
            foreign
                .iter()
                .chain(&toolkit)
                .filter_map(|it| it.canonicalize().ok()),
        );
        let real = paths
            .into_iter()
            .filter(|it| it.is_absolute())
            .filter_map(|it| it.canonicalize().ok());
        let is_open = !self.confinement.is_some_and(Confinement::has_walls);
        let real =
            real.filter(move |path| is_open || self.folders.iter().any(|it| path.starts_with(it)));
        real.filter(move |path| {
            *path != self.file.path && !foreign.iter().any(|it| path.starts_with(it))
        })
    }
}

/// The header that a line of the preprocessor's output enters, unless it is the system's.
fn entered(line: &str) -> Option<PathBuf> {
    let (_, quoted) = line
        .strip_prefix("# ")?
        .strip_suffix("\" 1")?
        .split_once('"')?;
    Some(quoted.replace("\\\"", "\"").replace(r"\\", "\\").into())
}
