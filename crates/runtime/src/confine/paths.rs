//! The files that a confined process can open, as rules for Landlock.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use landlock::{
    ABI, Access, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    make_bitflags, path_beneath_rules,
};

use super::{Cell, Role};

/// The parts of `/usr` or of a toolkit that are software. Its `src` and `share` may hold a course.
const SOFTWARE: [&str; 9] = [
    "bin",
    "include",
    "lib",
    "lib32",
    "lib64",
    "libexec",
    "nvvm",
    "targets",
    "etc/ld.so.cache",
];

const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | ReadDir | Execute});
pub(super) const CHANGE: BitFlags<AccessFs> =
    make_bitflags!(AccessFs::{ReadFile | ReadDir | WriteFile | Truncate});

/// The software of the system, and that which is installed under these further prefixes.
pub(crate) fn installed_under<'a>(prefixes: impl IntoIterator<Item = &'a Path>) -> Vec<PathBuf> {
    let system = ["/", "/usr", "/usr/local"].map(Path::new);
    let parts = |prefix: &Path| {
        // Conda's g++ has its C library in a folder such as `x86_64-conda-linux-gnu`.
        let sysroots = entries(prefix, |name| name.starts_with(env::consts::ARCH));
        [SOFTWARE.map(|it| prefix.join(it)).to_vec(), sysroots].concat()
    };
    system.into_iter().chain(prefixes).flat_map(parts).collect()
}

fn entries(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let wanted = all.filter(|it| it.file_name().to_str().is_some_and(&is_wanted));
    wanted.map(|it| it.path()).collect()
}

/// Rules that allow nothing. What an older kernel's Landlock cannot forbid, `calls` does.
pub(super) fn ruleset() -> Result<RulesetCreated> {
    let handled = Ruleset::default().handle_access(AccessFs::from_all(ABI::V3))?;
    Ok(handled.create()?)
}

pub(super) fn rules(cell: &Cell) -> Result<RulesetCreated> {
    // Only plain files can be made, so we may read what is there without meeting a link or a pipe.
    // A program cannot remove one, since it could go on filling it out of the guard's sight.
    let own = match cell.role {
        Role::Compiler => CHANGE | AccessFs::MakeReg | AccessFs::RemoveFile,
        Role::OnSimulator | Role::OnCard => CHANGE | AccessFs::MakeReg,
    };
    let mut readable = cell.readable.clone();
    readable.extend(["/dev/urandom", "/sys/devices/system/cpu"].map(PathBuf::from));
    let mut devices = vec![PathBuf::from("/dev/null")];
    if cell.role == Role::OnCard {
        readable.extend(drivers_files());
        // `dxg` is the card under WSL.
        let is_card = |name: &str| name.starts_with("nvidia") || name == "dxg";
        devices.extend(entries(Path::new("/dev"), is_card));
    }
    Ok(ruleset()?
        .add_rules(path_beneath_rules(readable, READ))?
        .add_rules(path_beneath_rules(devices, CHANGE))?
        .add_rules(path_beneath_rules([&cell.folder], own))?)
}

/// What NVIDIA's driver reads as it starts.
fn drivers_files() -> Vec<PathBuf> {
    let facts = [
        "/proc/cpuinfo",
        "/proc/devices",
        "/proc/driver",
        "/proc/meminfo",
        "/proc/modules",
        "/proc/sys/vm",
        "/sys/bus/pci",
        "/sys/devices",
        "/sys/module",
    ];
    let mut files = installed_under([Path::new("/usr/local/nvidia")]);
    for folder in env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()) {
        let is_drivers = |name: &str| name.starts_with("libcuda") || name.starts_with("libnvidia");
        files.extend(entries(&folder, is_drivers));
    }
    files.extend(facts.map(PathBuf::from));
    files
}
