//! CUDA C++ to PTX or to a cubin, with NVIDIA's run-time compiler NVRTC.

pub mod advice;
mod download;
mod headers;
mod locate;
mod log;
#[allow(unsafe_code, reason = "this module is the boundary to NVRTC")]
mod nvrtc;
mod sandbox;
mod toolkit;
pub(crate) mod wheel;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use sandbox::{ROLE, serve};

use crate::{Properties, Result};

/// What to compile for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    /// Optimised PTX with line numbers.
    Simulator,
    /// Unoptimised PTX (`-G`), which still has the mistakes that the optimiser would erase.
    SimulatorDebug,
    /// A cubin for this architecture, such as 90. Unlike PTX, it loads on an older driver too.
    Gpu(u32),
}

/// One file to compile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    /// The file's name in messages.
    pub name: String,
    /// The CUDA C++ text.
    pub source: String,
    /// The kernels to find, as C++ names them: `histogram`, or `gravity<float>`.
    pub kernels: Vec<String>,
    /// Macros and their values.
    pub defines: Vec<(String, String)>,
    /// What to compile for.
    pub target: Target,
}

/// A file that compiled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compiled {
    /// PTX text or a cubin.
    pub image: Vec<u8>,
    /// The kernels that were asked for.
    pub kernels: Vec<Symbol>,
    /// The compiler's warnings.
    pub log: String,
}

/// A kernel's name in the source and in the image, which differ without `extern "C"`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbol {
    /// The name in the source.
    pub name: String,
    /// The name in the image.
    pub lowered: String,
}

/// Why a file did not compile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Rejection {
    /// The compiler's log.
    Errors(String),
    /// The compiler ran past a limit, which the text names.
    Limit(String),
}

/// A copy of NVRTC on this machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compiler {
    library: PathBuf,
    version: (u32, u32),
    architectures: Vec<u32>,
    #[serde(default)]
    is_verbose: bool,
}

impl Compiler {
    /// The copy that `WARPBOOK_NVRTC` names, else an installed one, else the pinned one.
    pub fn find() -> Result<Self> {
        match locate::configured()?.or_else(locate::installed) {
            Some(compiler) => Ok(compiler),
            None => Self::pinned(),
        }
    }

    /// The release with which counts are the same everywhere, downloaded if need be.
    pub fn pinned() -> Result<Self> {
        locate::pinned()
    }

    /// What [`Compiler::find`] would give, unless that takes a download.
    pub fn present() -> Result<Option<Self>> {
        locate::present()
    }

    /// This compiler if its cubins load on that device, else the pinned one, which covers the most.
    pub fn suited_to(&self, device: &Properties) -> Result<Self> {
        let fits = || {
            let driver = crate::driver_version().unwrap_or_default() / 1000;
            self.architectures.contains(&device.architecture) && self.version.0 <= driver
        };
        if device.is_simulator() || fits() {
            Ok(self.clone())
        } else {
            Self::pinned()
        }
    }

    /// The same compiler, whose log of a cubin tells each kernel's registers and spills.
    pub fn verbose(&self) -> Self {
        Self {
            is_verbose: true,
            ..self.clone()
        }
    }

    /// The release, such as `12.9`.
    pub fn version(&self) -> String {
        format!("{}.{}", self.version.0, self.version.1)
    }

    /// The library's file, or its bare name if the system's loader found it.
    pub fn library(&self) -> &Path {
        &self.library
    }

    /// Compiles one file. The outer error is the machine's fault, and the inner one the file's.
    pub fn compile(&self, request: &Request) -> Result<Result<Compiled, Rejection>> {
        match sandbox::compile(self, request)? {
            // In NVRTC's log, the assembler's remarks take the place of its errors.
            Err(Rejection::Errors(_)) if self.is_verbose => {
                let mut quiet = self.clone();
                quiet.is_verbose = false;
                quiet.compile(request)
            }
            verdict => Ok(verdict),
        }
    }

    fn options(&self, request: &Request) -> Vec<String> {
        let simulated = warpbook_sim::ARCHITECTURE;
        let (architecture, detail) = match request.target {
            Target::Simulator => (format!("compute_{simulated}"), "-lineinfo"),
            Target::SimulatorDebug => (format!("compute_{simulated}"), "-G"),
            Target::Gpu(architecture) => (format!("sm_{architecture}"), "-lineinfo"),
        };
        let mut options = vec![
            format!("--gpu-architecture={architecture}"),
            detail.to_owned(),
            "--std=c++17".to_owned(),
            "--device-int128".to_owned(),
            "--no-source-include".to_owned(),
            // "Subscript out of range", which NVRTC keeps quiet about unless asked.
            "--diag-warn=175".to_owned(),
            format!("--pre-include={}", headers::PRELUDE),
        ];
        if self.is_verbose && matches!(request.target, Target::Gpu(_)) {
            options.push("--ptxas-options=-v".to_owned());
        }
        if self.version >= (12, 9) {
            // The cache would start the driver and write to the home folder.
            options.push("--no-cache".to_owned());
        }
        let defines = request.defines.iter();
        options.extend(defines.map(|(name, value)| format!("-D{name}={value}")));
        options
    }
}
