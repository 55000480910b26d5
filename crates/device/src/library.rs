//! Finding and loading NVIDIA's shared libraries.

use std::{
    env,
    fs::File,
    path::{Path, PathBuf},
};

use libloading::Library;

use crate::{Error, Result};

/// The first file with one of these names in a toolkit or a plain folder.
pub(crate) fn within(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    let folders = ["", "lib64", "lib", "bin", "bin/x64"].map(|inner| folder.join(inner));
    let mut files = (folders.iter()).flat_map(|at| names.iter().map(|name| at.join(name)));
    files.find(|file| file.is_file())
}

/// The folders in which a CUDA toolkit may be installed.
pub(crate) fn toolkits() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter();
    let toolkits = named.filter_map(env::var_os).map(PathBuf::from);
    toolkits.chain(["/usr/local/cuda".into()])
}

/// Where an installed library may be: in a toolkit, or wherever the system's loader looks.
pub(crate) fn candidates(names: &[&str]) -> Vec<PathBuf> {
    let files = toolkits().filter_map(|toolkit| within(&toolkit, names));
    files.chain(names.iter().map(PathBuf::from)).collect()
}

/// Loads a library for good. NVIDIA's leave exit handlers behind, so none may be unloaded.
#[allow(unsafe_code, reason = "this is the boundary to the system's loader")]
pub(crate) fn load(path: &Path) -> Result<&'static Library> {
    let failed =
        |cause: &dyn ToString| Error::during(format!("load {}", path.display()))(cause.to_string());
    if cfg!(target_os = "linux") && path.is_absolute() && is_cut_short(path) {
        return Err(failed(&"the file is cut short, or is no library"));
    }
    // SAFETY: the file is NVIDIA's library, or one that the user named as such.
    let library = unsafe { Library::new(path) }
        .map_err(|error| failed(&std::error::Error::source(&error).unwrap_or(&error)))?;
    Ok(Box::leak(Box::new(library)))
}

/// The loader would map such a file, and die of SIGBUS on touching the part that is missing. A
/// library's table of sections comes last, so reading that tells.
fn is_cut_short(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| elf::ElfStream::<elf::endian::AnyEndian, _>::open_stream(file).is_err())
}
