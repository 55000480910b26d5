//! Linking the compiled files, with the client or with NVIDIA's runtime.

use std::{
    collections::BTreeSet,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
};

use anyhow::{Context, Result, bail};
use object::{Object, ObjectSymbol};
use warpbook_device::{Compiler, Site, sim};

use super::{Recipe, log, tools::Tools, unit::Unit};
use crate::{Finding, files::Files};

/// The libraries' functions whose calls go through the client.
const WRAPPED: [&str; 8] = [
    "memcpy",
    "memmove",
    "memset",
    "memcmp",
    "fread",
    "fwrite",
    "nvrtcGetCUBIN",
    "nvrtcGetCUBINSize",
];

/// How the names of NVIDIA's libraries begin, and those of their functions.
const NVIDIA: [&str; 15] = [
    "cuda",
    "__cuda",
    "cublas",
    "cudnn",
    "cufft",
    "curand",
    "cusolver",
    "cusparse",
    "cutensor",
    "nccl",
    "npp",
    "nvjpeg",
    "nvml",
    "nvrtc",
    "nvToolsExt",
];

/// How the names of the functions begin by which threads can wait for one another, joins aside.
const WAITS: [&str; 9] = [
    "pthread_mutex_",
    "pthread_cond_",
    "pthread_barrier_",
    "pthread_rwlock_",
    "pthread_spin_",
    "sem_",
    "GOMP_",
    "__tsan_atomic",
    "_ZNSt18condition_variable",
];

/// Every function with a `static` variable calls this, and CUDA 13 writes one for each kernel. A
/// load alone is no sign of a wait, since some thread must also store.
const STATIC_GUARD: &str = "__tsan_atomic8_load";

pub(super) struct Linked {
    pub executable: PathBuf,
    pub has_unseen_waits: bool,
}

/// Links with the `client`'s objects if there are any, and else with NVIDIA's runtime.
pub(super) fn link(
    tools: &Tools,
    recipe: &Recipe,
    units: &[Unit],
    client: Option<Vec<Vec<u8>>>,
    files: &Files,
) -> Result<Result<Linked, Vec<Finding>>> {
    let own = units.iter().map(|unit| unit.object.as_slice());
    let objects = Vec::from_iter(
        own.clone()
            .chain(client.iter().flatten().map(Vec::as_slice)),
    );
    let (wanted, defined) = (
        symbols(own, false)?,
        symbols(objects.iter().copied(), true)?,
    );
    let wants = |start: &str| {
        let mut names = wanted.iter();
        names.any(|name| name.starts_with(start) && name != STATIC_GUARD)
    };

    let names = Vec::from_iter((0..objects.len()).map(|n| format!("{n}.o")));
    let lacking = wanted
        .difference(&defined)
        .filter(|name| is_nvidias(name) && !name.starts_with("nvrtc"));
    let stubs = stubs(lacking.filter(|_| client.is_some()));
    let inputs = names.iter().map(String::as_str).zip(objects);
    let inputs =
        Vec::from_iter(inputs.chain(stubs.iter().map(|it| ("lacking.cpp", it.as_bytes()))));
    let folder = tools.folder(inputs.iter().copied())?;

    let mut gcc = tools.gcc_in(&folder);
    gcc.args(["-o", "program", "-pthread"])
        .args(inputs.iter().map(|(name, _)| name));
    gcc.args(
        recipe
            .wrapped
            .iter()
            .map(|name| format!("-Wl,--wrap={name}")),
    );
    let mut libraries = Vec::from_iter(recipe.libraries.iter().map(String::as_str));
    if client.is_some() {
        // Addresses are then the same in the file and in the running program.
        gcc.args(["-no-pie", "-gz=none"])
            .args(WRAPPED.map(|name| format!("-Wl,--wrap={name}")));
        libraries.retain(|name| !NVIDIA.iter().any(|start| name.starts_with(start)));
    } else {
        for folder in ["lib64", "lib"].map(|it| tools.toolkit().join(it)) {
            gcc.arg("-L")
                .arg(&folder)
                .args(["-Xlinker", "-rpath", "-Xlinker"])
                .arg(&folder);
            gcc.arg("-L").arg(folder.join("stubs"));
        }
        libraries.retain(|name| !["cudart", "cuda", "nvrtc"].contains(name));
        // A driver's library has no other name, unless a toolkit is installed too.
        let wants_driver = wanted.difference(&defined).any(|name| is_drivers(name));
        libraries.extend(wants_driver.then_some(":libcuda.so.1"));
        libraries.extend(["cudart_static", "rt"]);
    }
    if wants("nvrtc") {
        let nvrtc = Compiler::find()?;
        match nvrtc
            .library()
            .parent()
            .filter(|folder| folder.is_absolute())
        {
            Some(folder) => gcc
                .arg(nvrtc.library())
                .args(["-Xlinker", "-rpath", "-Xlinker"])
                .arg(folder),
            None => gcc.arg(format!("-l:{}", nvrtc.library().display())),
        };
    }
    libraries.extend((wants("GOMP_") || wants("omp_")).then_some("gomp"));
    gcc.args(libraries.iter().map(|name| format!("-l{name}")))
        .arg("-ldl");

    if let Err(text) = tools.run(gcc, recipe.confinement.as_ref(), &[])? {
        return errors(&text, files).map(Err);
    }
    // A confined linker cannot change a file's mode.
    let executable = folder.join("program");
    fs::set_permissions(&executable, Permissions::from_mode(0o700))
        .context("cannot make the program executable")?;
    Ok(Ok(Linked {
        executable,
        has_unseen_waits: WAITS.into_iter().any(wants),
    }))
}

/// The global names that these objects define, or else those that they need.
fn symbols<'a>(objects: impl Iterator<Item = &'a [u8]>, defined: bool) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for bytes in objects {
        let file = object::File::parse(bytes).context("cannot read a compiled file")?;
        let chosen = file
            .symbols()
            .filter(|it| it.is_global() && it.is_undefined() != defined);
        names.extend(chosen.filter_map(|it| Some(it.name().ok()?.to_owned())));
    }
    Ok(names)
}

fn is_nvidias(function: &str) -> bool {
    is_drivers(function) || NVIDIA.iter().any(|it| belongs_to(it, function))
}

pub(crate) fn is_drivers(function: &str) -> bool {
    belongs_to("cu", function)
}

/// The capital after the library's name tells `cuInit` from the program's own `cube`.
fn belongs_to(library: &str, function: &str) -> bool {
    let rest = function.strip_prefix(library);
    rest.is_some_and(|it| it.starts_with(char::is_uppercase))
        && function
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A definition for each function that the client lacks. Calling it is a finding, so that a call
/// that is never reached does no harm.
fn stubs<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let stub =
        |name| format!("extern \"C\" int {name}() {{ return warpbook_lacks(\"{name}\"); }}\n");
    let stubs: String = names.map(stub).collect();
    (!stubs.is_empty()).then(|| format!("extern \"C\" int warpbook_lacks(const char *);\n{stubs}"))
}

/// Reads lines such as ``file.cu:12: undefined reference to `name'``.
fn errors(text: &str, files: &Files) -> Result<Vec<Finding>> {
    log::rule_out_the_machine(text)?;
    let mut findings: Vec<Finding> = Vec::new();
    for line in text.lines() {
        let found = |words: &str| {
            let (place, rest) = line.split_once(words)?;
            Some((place, rest.split('\'').next()?))
        };
        let (place, message, cure) = match (
            found(": undefined reference to `"),
            found(": multiple definition of `"),
        ) {
            (Some((place, "main")), _) => (
                place,
                "the program has no `main`".to_owned(),
                "Name the file that has it too. A kernel file of a chapter is run by that chapter's command.",
            ),
            (Some((place, name)), _) => (
                place,
                format!("`{name}` is used, but no file defines it"),
                "Name the file that defines it too, or its library with -l.",
            ),
            (_, Some((place, name))) => (
                place,
                format!("`{name}` is defined in two files"),
                "Keep one definition. One in a header must be `inline` or `static`.",
            ),
            _ => continue,
        };
        let site = || {
            let mut parts = place.rsplit(": ").next()?.split(':');
            files.site(&Site {
                file: parts.next()?.to_owned(),
                line: parts.next()?.parse().ok()?,
            })
        };
        if findings.iter().all(|it| it.message != message) {
            findings.push(Finding::new(
                sim::Kind::Compile,
                site().unwrap_or_else(|| files.nowhere()),
                message,
                cure,
            ));
        }
    }
    if findings.is_empty() {
        bail!("the program cannot be linked:\n{}", text.trim());
    }
    findings.truncate(5);
    Ok(findings)
}
