//! The two compilers, and the scratch folder that they work in.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result};
use warpbook_device::{HostCompiler, Nvcc};

use crate::{
    Confinement, Invocation,
    confine::{self, Breach, Cap, Cell, Role},
    process,
};

pub(super) struct Tools {
    pub nvcc: Nvcc,
    pub gcc: HostCompiler,
    pub scratch: PathBuf,
}

impl Tools {
    pub fn find(scratch: &Path) -> Result<Self> {
        let nvcc = Nvcc::find()?;
        let gcc = nvcc.host_compiler()?;
        let scratch = std::path::absolute(scratch)?;
        Ok(Self { nvcc, gcc, scratch })
    }

    /// What tells these compilers from others, for the cache.
    pub fn identity(&self) -> String {
        format!(
            "{} {:?} {:?}",
            env!("CARGO_PKG_VERSION"),
            self.nvcc,
            self.gcc
        )
    }

    /// The toolkit's folder.
    pub fn toolkit(&self) -> &Path {
        self.nvcc
            .program()
            .ancestors()
            .nth(2)
            .unwrap_or(Path::new("/"))
    }

    /// The folders of both compilers, and the system's programs, headers and libraries.
    pub fn software(&self) -> Vec<PathBuf> {
        let path = env::var_os("PATH").unwrap_or_default();
        let mut places = env::split_paths(&path).map(|it| it.join(&self.gcc.program));
        let gcc = places.find_map(|it| it.canonicalize().ok());
        let prefix = gcc.as_ref().and_then(|it| it.ancestors().nth(2));
        confine::installed_under(prefix.into_iter().chain([self.toolkit()]))
    }

    /// Runs a compiler on the program's own code. If confined, it can read these `headers` too.
    pub fn run(
        &self,
        mut command: Command,
        confinement: Option<&Confinement>,
        headers: &[PathBuf],
    ) -> Result<Result<String, String>> {
        let (Some(caps), Some(folder)) = (confinement, command.get_current_dir()) else {
            return run(&mut command);
        };
        let readable = [&self.software(), headers].concat();
        let cell = Cell::new(caps, Role::Compiler, readable, folder);
        let name = command.get_program().to_owned();
        let invocation = Invocation {
            name,
            ..Invocation::default()
        };
        // Where g++ is ccache in disguise, that could not reach its folder.
        command.env("CCACHE_DISABLE", "1");
        let ended = process::start(command, &invocation, Some(cell.clone()), None)?.finish()?;
        let log = ended.stdout + &ended.stderr;
        match (ended.breach, ended.status) {
            (Some(breach), _) => Err(breach.into()),
            (None, Some(status)) if status.success() => Ok(Ok(log)),
            // g++ removes the file that has grown too large before the guard can see it.
            _ if log.contains("File size limit exceeded") => {
                Err(Breach::new(Cap::Files, &cell).into())
            }
            _ => Ok(Err(log)),
        }
    }

    /// A new folder in the scratch folder, which holds these files.
    pub fn folder<'a>(
        &self,
        files: impl IntoIterator<Item = (&'a str, &'a [u8])>,
    ) -> Result<PathBuf> {
        let make = || -> std::io::Result<PathBuf> {
            let folder = tempfile::tempdir_in(&self.scratch)?.keep();
            for (name, contents) in files {
                fs::write(folder.join(name), contents)?;
            }
            Ok(folder)
        };
        make().with_context(|| format!("cannot write to {}", self.scratch.display()))
    }

    pub fn nvcc_in(&self, folder: &Path) -> Command {
        let mut command = in_folder(self.nvcc.program(), folder);
        command.arg("-ccbin").arg(&self.gcc.program);
        command
    }

    pub fn gcc_in(&self, folder: &Path) -> Command {
        in_folder(&self.gcc.program, folder)
    }
}

fn in_folder(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    // We read the messages, so they must be in English.
    command
        .current_dir(folder)
        .env("TMPDIR", ".")
        .env("LC_ALL", "C");
    command.stdin(Stdio::null());
    command
}

/// Runs a compiler unconfined. It gives the messages, as an error if the compiler failed.
pub(super) fn run(command: &mut Command) -> Result<Result<String, String>> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok(match output.status.success() {
        true => Ok(log),
        false => Err(format!("{log}{program} ended with {}", output.status)),
    })
}

/// The text of one of GCC's `@` files. nvcc hands its own options to a shell, so a user's paths and
/// macros go this way.
pub(super) fn response_file(options: &[String]) -> String {
    let lines = options
        .iter()
        .map(|it| format!("\"{}\"\n", it.replace('\\', r"\\").replace('"', "\\\"")));
    lines.collect()
}
