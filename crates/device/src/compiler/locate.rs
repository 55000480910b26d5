//! Where NVRTC is: named by the user, installed, or in our cache.

use std::{
    env,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::{Compiler, nvrtc::Nvrtc, wheel::Wheel};
use crate::{
    Error, Result, allowance,
    library::{self, within},
};

/// Names NVRTC's library or its folder. The value `pinned` passes over an installed copy.
const SETTING: &str = "WARPBOOK_NVRTC";

/// The library's file names, newest first. Releases before 12 are too old.
const NAMES: [&str; 2] = if cfg!(windows) {
    ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    ["libnvrtc.so.13", "libnvrtc.so.12"]
};

fn inspect(library: &Path) -> Result<Compiler> {
    let nvrtc = Nvrtc::load(library)?;
    Ok(Compiler {
        library: library.to_owned(),
        version: nvrtc.version()?,
        architectures: nvrtc.architectures()?,
        is_verbose: false,
    })
}

fn wants_pinned() -> bool {
    env::var_os(SETTING).is_some_and(|value| value == "pinned")
}

pub(super) fn configured() -> Result<Option<Compiler>> {
    // Every search begins here.
    allowance::must_suffice()?;
    let value = env::var_os(SETTING).filter(|value| !value.is_empty() && !wants_pinned());
    let Some(path) = value.map(PathBuf::from) else {
        return Ok(None);
    };
    let unusable = |cause: String| {
        Error::Setup(format!(
            "{SETTING} is set to {}, but {cause}. Set it to {} or its folder, or unset it",
            path.display(),
            NAMES[1]
        ))
    };
    let library = within(&path, &NAMES).or_else(|| path.is_file().then(|| path.clone()));
    let library = library.ok_or_else(|| unusable("NVRTC is not there".to_owned()))?;
    let library = std::path::absolute(library).map_err(|error| unusable(error.to_string()))?;
    let compiler = inspect(&library).map_err(|error| unusable(format!("we {error}")))?;
    Ok(Some(compiler))
}

pub(super) fn installed() -> Option<Compiler> {
    static FOUND: OnceLock<Option<Compiler>> = OnceLock::new();
    FOUND.get_or_init(search).clone()
}

fn search() -> Option<Compiler> {
    if wants_pinned() {
        return None;
    }
    let mut libraries = library::candidates(&NAMES).into_iter();
    libraries.find_map(|library| inspect(&library).ok())
}

pub(super) fn present() -> Result<Option<Compiler>> {
    match configured()?.or_else(installed) {
        None if wheel().is_some_and(|wheel| wheel.is_cached()) => pinned().map(Some),
        found => Ok(found),
    }
}

pub(super) fn pinned() -> Result<Compiler> {
    // A user who cannot download has put the same release somewhere else.
    if let Some(own) = configured()?.filter(|own| own.version == (12, 9)) {
        return Ok(own);
    }
    // Once our copy is loaded, a search by bare name would find it and take it for an installed one.
    installed();
    let wheel = wheel().ok_or_else(|| {
        Error::Setup(format!(
            "NVIDIA makes its compiler NVRTC for Linux and Windows only, not for {} on {}. Run \
             Warpbook in a Linux container or virtual machine; it needs no GPU there",
            env::consts::OS,
            env::consts::ARCH
        ))
    })?;
    let folder = wheel.fetch().map_err(|error| {
        Error::Setup(format!(
            "{error}\nWithout a network, fetch {} on another machine, unzip it here, and set \
             {SETTING} to the folder that holds {}",
            wheel.url, NAMES[1]
        ))
    })?;
    let library =
        within(&folder.join("nvidia/cuda_nvrtc"), &NAMES).unwrap_or_else(|| folder.join(NAMES[1]));
    inspect(&library).map_err(|error| {
        Error::Setup(format!(
            "{error}. Delete {} to fetch it again",
            folder.display()
        ))
    })
}

/// NVIDIA's NVRTC 12.9.86 for this platform.
fn wheel() -> Option<Wheel> {
    let (folder, platform, sha256) = match (env::consts::OS, env::consts::ARCH) {
        ("linux", "x86_64") => (
            "b8/85/e4af82cc9202023862090bfca4ea827d533329e925c758f0cde964cb54b7",
            "manylinux2010_x86_64.manylinux_2_12_x86_64",
            "210cf05005a447e29214e9ce50851e83fc5f4358df8b453155d5e1918094dcb4",
        ),
        ("linux", "aarch64") => (
            "64/eb/c2295044b8f3b3b08860e2f6a912b702fc92568a167259df5dddb78f325e",
            "manylinux2014_aarch64.manylinux_2_17_aarch64",
            "096d4de6bda726415dfaf3198d4f5c522b8e70139c97feef5cd2ca6d4cd9cead",
        ),
        ("windows", "x86_64") => (
            "52/de/823919be3b9d0ccbf1f784035423c5f18f4267fb0123558d58b813c6ec86",
            "win_amd64",
            "72972ebdcf504d69462d3bcd67e7b81edd25d0fb85a2c46d3ea3517666636349",
        ),
        _ => return None,
    };
    Some(Wheel {
        name: format!("nvrtc-12.9.86-{}", env::consts::ARCH),
        purpose: "NVRTC 12.9.86, NVIDIA's CUDA compiler (about 90 MB)",
        url: format!(
            "https://files.pythonhosted.org/packages/{folder}/nvidia_cuda_nvrtc_cu12-12.9.86-py3-none-{platform}.whl"
        ),
        sha256: sha256.to_owned(),
    })
}
