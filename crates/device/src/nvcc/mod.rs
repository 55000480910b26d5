//! Finding nvcc, which compiles whole programs, and the g++ that it leaves the host code to.

mod pinned;

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Error, Result, library};

/// Names nvcc's file or its toolkit. The value `pinned` passes over an installed copy.
const SETTING: &str = "WARPBOOK_NVCC";
/// Names the g++ to use. It is nvcc's own setting.
const HOST_SETTING: &str = "NVCC_CCBIN";

/// The oldest g++ that has all the options that we give it.
const OLDEST_GCC: u32 = 10;
/// Releases of nvcc, each with the newest g++ that it and the following ones accept.
const NEWEST_GCC: [((u32, u32), u32); 5] = [
    ((12, 0), 12),
    ((12, 4), 13),
    ((12, 8), 14),
    ((13, 0), 15),
    ((13, 4), 16),
];

/// A copy of nvcc on this machine.
#[derive(Clone, Debug)]
pub struct Nvcc {
    program: PathBuf,
    release: (u32, u32),
}

/// A g++ that nvcc accepts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostCompiler {
    /// Its file, or its name on the `PATH`.
    pub program: PathBuf,
    /// Its release, such as `12.2.0`.
    pub version: String,
}

impl Nvcc {
    /// The copy that `WARPBOOK_NVCC` names, else an installed one that gets on with a g++ here,
    /// else the pinned one, downloaded if need be.
    pub fn find() -> Result<Self> {
        if let Some(found) = Self::present()? {
            return Ok(found);
        }
        // Before the download, which would be of no use without it.
        Self::pinned_host_compiler()?;
        let program = pinned::nvcc().map_err(|error| {
            Error::Setup(format!(
                "{error}\nWithout a network, copy the cache folder from a machine that has one, or \
                 install a CUDA toolkit, 12.0 or later"
            ))
        })?;
        Self::inspect(&program).map_err(Error::during(format!("run {}", program.display())))
    }

    /// What [`Nvcc::find`] would give, unless that takes a download.
    pub fn present() -> Result<Option<Self>> {
        if !cfg!(target_os = "linux") {
            return Err(Error::Setup(
                "whole programs run on Linux only; use WSL, a container or a virtual machine"
                    .into(),
            ));
        }
        let installed = match env::var_os(SETTING).filter(|value| !value.is_empty()) {
            Some(value) if value == "pinned" => None,
            Some(value) => return Self::configured(Path::new(&value)).map(Some),
            None => Self::installed(),
        };
        match installed {
            None if pinned::is_cached() => Ok(Self::inspect(&pinned::nvcc()?).ok()),
            found => Ok(found),
        }
    }

    fn configured(path: &Path) -> Result<Self> {
        let program = library::within(path, &["nvcc"]).unwrap_or_else(|| path.to_owned());
        Self::inspect(&program).map_err(|cause| {
            Error::Setup(format!(
                "{SETTING} is set to {}, which is no usable nvcc: {cause}. Set it to nvcc or its \
                 toolkit, or unset it",
                path.display()
            ))
        })
    }

    fn installed() -> Option<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&path).chain(library::toolkits().map(|it| it.join("bin")));
        let mut copies = folders.filter_map(|folder| Self::inspect(&folder.join("nvcc")).ok());
        copies.find(|nvcc| nvcc.host_compiler().is_ok())
    }

    fn inspect(program: &Path) -> Result<Self, String> {
        // nvcc looks for its parts beside the name that it was called by, so links are followed.
        let program = program.canonicalize().map_err(|error| error.to_string())?;
        let banner = output_of(&program, "--version").map_err(|error| error.to_string())?;
        let release = release_in(&banner).ok_or("it does not give its release")?;
        match release >= NEWEST_GCC[0].0 {
            true => Ok(Self { program, release }),
            false => Err("it is older than 12.0".to_owned()),
        }
    }

    /// The compiler's file.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// The release, such as `(13, 4)`.
    pub fn release(&self) -> (u32, u32) {
        self.release
    }

    /// The g++ that `NVCC_CCBIN` names, else the system's, else the newest that this nvcc accepts.
    pub fn host_compiler(&self) -> Result<HostCompiler> {
        let mut known = NEWEST_GCC.iter().rev();
        let found = known.find(|(release, _)| *release <= self.release);
        host_compiler(found.map_or(OLDEST_GCC, |(_, newest)| *newest))
    }

    /// The g++ that the pinned nvcc would use.
    pub fn pinned_host_compiler() -> Result<HostCompiler> {
        host_compiler(NEWEST_GCC[NEWEST_GCC.len() - 1].1)
    }

    /// The folder of cuRAND's headers, which the pinned nvcc comes without. It may be downloaded.
    pub fn curand_headers() -> Result<PathBuf> {
        pinned::curand_headers()
    }
}

fn host_compiler(newest: u32) -> Result<HostCompiler> {
    let named = env::var_os(HOST_SETTING).filter(|value| !value.is_empty());
    let names: Vec<PathBuf> = match named.map(PathBuf::from) {
        Some(folder) if folder.is_dir() => vec![folder.join("g++")],
        Some(program) => vec![program],
        None => {
            let numbered = (OLDEST_GCC..=newest)
                .rev()
                .map(|n| format!("g++-{n}").into());
            ["g++".into()].into_iter().chain(numbered).collect()
        }
    };
    let mut trouble = format!("{} was not found", names[0].display());
    for program in names {
        let Ok(version) = output_of(&program, "-dumpfullversion") else {
            continue;
        };
        let version = version.trim().to_owned();
        let major = version.split('.').next().and_then(|it| it.parse().ok());
        let fault = match major.unwrap_or(0) {
            major if major > newest => "too new for nvcc",
            major if major < OLDEST_GCC => "too old",
            _ => return Ok(HostCompiler { program, version }),
        };
        trouble = format!(
            "{} is release {version}, which is {fault}",
            program.display()
        );
    }
    Err(Error::Setup(format!(
        "whole programs need g++ {OLDEST_GCC} to {newest}, and {trouble}. Install one (on Debian \
         and Ubuntu, `sudo apt install g++`, or `g++-NUMBER` for an older release), or set \
         {HOST_SETTING} to its file"
    )))
}

fn output_of(program: &Path, option: &str) -> std::io::Result<String> {
    let output = Command::new(program).arg(option).output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Reads `Cuda compilation tools, release 13.4, V13.4.92`.
fn release_in(banner: &str) -> Option<(u32, u32)> {
    let (_, rest) = banner.split_once(", release ")?;
    let (major, minor) = rest.split(',').next()?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}
