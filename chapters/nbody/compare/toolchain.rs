//! Finding a C++ compiler, and the flags that it takes for each way of writing the loop.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::nbody::simulation::integrator::Scheme;

/// How a version asks for parallelism.
#[derive(Clone, Copy, PartialEq)]
pub enum Model {
    Serial,
    OpenAcc,
    OpenMp,
    Standard,
}

/// A compiler, and what it can do here.
pub struct Toolchain {
    program: PathBuf,
    /// The first line of its `--version`.
    pub version: String,
    family: Family,
}

#[derive(Clone, Copy)]
enum Family {
    Nvidia,
    Gnu { offloads: bool, has_tbb: bool },
}

/// GCC's back end for NVIDIA cards lacks the hardening that distributions turn on. The driver
/// compiles its PTX for any card from sm_75 on.
const GNU_OFFLOAD: &str = "-foffload=nvptx-none -foffload-options=-lm \
    -foffload-options=nvptx-none=-misa=sm_75 -fcf-protection=none -fno-stack-protector -no-pie";
/// An RPATH, unlike a RUNPATH, also serves libgomp's search for its plug-in.
const GNU_COMMON: &str = "-fno-math-errno -Wl,--disable-new-dtags,-rpath,$ORIGIN";
const GNU_LIBRARIES: [&str; 3] = ["libgomp.so.1", "libgomp-plugin-nvptx.so.1", "libtbb.so.12"];

impl Toolchain {
    /// The chosen compiler, or else nvc++ or g++ if there is one.
    pub fn find(chosen: Option<&Path>) -> Result<Option<Self>> {
        let Some(program) = chosen else {
            let mut usual = ["nvc++", "g++"].into_iter();
            return Ok(usual.find_map(|name| Self::identify(name.as_ref()).ok()));
        };
        let context = || format!("cannot use --compiler {}", program.display());
        Self::identify(program).map(Some).with_context(context)
    }

    fn identify(program: &Path) -> Result<Self> {
        let output = Command::new(program).arg("--version").output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let family = if text.contains("nvc++") {
            Family::Nvidia
        } else {
            anyhow::ensure!(
                text.contains("Free Software Foundation"),
                "it is neither nvc++ nor g++"
            );
            Family::Gnu {
                offloads: links(program, &format!("-fopenmp {GNU_OFFLOAD}"))?,
                has_tbb: links(program, "-ltbb")?,
            }
        };
        Ok(Self {
            program: program.to_owned(),
            version: text.trim().lines().next().unwrap_or_default().to_owned(),
            family,
        })
    }

    /// The flags for this model, or `None` if the compiler has no relaxed root for it.
    fn flags(&self, model: Model, relaxed: bool) -> Option<String> {
        let Family::Gnu { offloads, has_tbb } = self.family else {
            let model = match model {
                Model::Serial => "",
                Model::OpenAcc => "-acc=gpu,host",
                Model::OpenMp => "-mp=gpu",
                Model::Standard => "-stdpar=gpu,multicore",
            };
            let root = if relaxed { "-Mfprelaxed=rsqrt" } else { "" };
            return Some(format!("{model} {root}"));
        };
        let offload = if offloads {
            GNU_OFFLOAD
        } else {
            "-foffload=disable"
        };
        let model = match model {
            Model::OpenAcc | Model::OpenMp if relaxed => return None,
            Model::OpenAcc => format!("-fopenacc {offload}"),
            Model::OpenMp => format!("-fopenmp {offload}"),
            Model::Standard if has_tbb => "-ltbb".to_owned(),
            Model::Standard => "-D_GLIBCXX_USE_TBB_PAR_BACKEND=0".to_owned(),
            Model::Serial => String::new(),
        };
        let root = if relaxed { "-ffast-math" } else { "" };
        Some(format!("{GNU_COMMON} {model} {root}"))
    }

    /// The command that builds `program` from `sources`, if there is such a build.
    pub fn command(
        &self,
        (scheme, model, relaxed): (Scheme, Model, bool),
        sources: [&Path; 2],
        program: &Path,
    ) -> Option<Command> {
        let mut command = Command::new(&self.program);
        match scheme {
            Scheme::Leapfrog => {}
            // A rough root would throw away the digits that doubles are there for.
            Scheme::Hermite if relaxed => return None,
            Scheme::Hermite => _ = command.arg("-DHERMITE"),
        }
        command.args(["-std=c++17", "-O3", "-o"]).arg(program);
        command.args(sources).env("LC_ALL", "C");
        command.args(self.flags(model, relaxed)?.split_whitespace());
        Some(command)
    }

    /// What this compiler cannot do, and what to install.
    pub fn limits(&self, scheme: Scheme) -> Vec<String> {
        let Family::Gnu { offloads, has_tbb } = self.family else {
            return Vec::new();
        };
        let directives = match offloads {
            true if scheme == Scheme::Hermite => None,
            true => Some("g++ has no relaxed reciprocal square root on a GPU."),
            false => {
                Some("This g++ builds directives for the CPU only: install gcc-offload-nvptx.")
            }
        };
        let standard = match has_tbb {
            true => "g++ builds `standard` for the CPU only; nvc++ can put it on a GPU.",
            false => "This g++ builds `standard` for one core only: install libtbb-dev.",
        };
        directives
            .into_iter()
            .chain([standard])
            .map(String::from)
            .collect()
    }

    /// Puts GCC's run-time libraries in `folder`, for a machine that lacks them.
    pub fn copy_libraries(&self, folder: &Path) -> Result<()> {
        if let Family::Gnu { .. } = self.family {
            for name in GNU_LIBRARIES {
                let question = format!("-print-file-name={name}");
                let answer = Command::new(&self.program).arg(question).output()?;
                let path = PathBuf::from(String::from_utf8_lossy(&answer.stdout).trim());
                // For a library that it lacks, it prints the bare name.
                if path.is_absolute() {
                    fs::copy(&path, folder.join(name))
                        .with_context(|| format!("cannot copy {}", path.display()))?;
                }
            }
        }
        Ok(())
    }
}

/// Whether a program that does next to nothing builds with these flags.
fn links(program: &Path, flags: &str) -> Result<bool> {
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("trial.cpp");
    fs::write(&source, "int main() {\n#pragma omp target\n;\n}\n")?;
    let mut command = Command::new(program);
    command
        .arg(&source)
        .arg("-o")
        .arg(source.with_extension(""));
    let output = command.args(flags.split_whitespace()).output()?;
    Ok(output.status.success())
}
