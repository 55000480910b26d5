//! The client that is linked into a program in the place of NVIDIA's runtime. It is carried as
//! source, and compiled once for each pair of compilers.

use std::fs;

use anyhow::{Result, anyhow};

use super::{
    Recipe, cache,
    tools::{self, Tools},
};
use crate::{process, serve};

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../client/", $name)))),*] };
}

const SOURCES: [(&str, &str); 11] = sources![
    "client.h",
    "arrays.h",
    "arrays.cpp",
    "atomics.cpp",
    "calls.cpp",
    "channel.cpp",
    "driver.cpp",
    "heap.cpp",
    "process.cpp",
    "properties.cpp",
    "shadow.cpp"
];

/// The client's object files.
pub(super) fn objects(tools: &Tools, recipe: &Recipe) -> Result<Vec<Vec<u8>>> {
    let tables = serve::client_tables();
    let files = SOURCES
        .into_iter()
        .chain([("tables.inc", tables.as_str()), super::unit::TEXTURES]);
    let mut options = vec![
        format!("-I{}", tools.toolkit().join("include").display()),
        format!("-DWARPBOOK_CHANNEL={}", process::CHANNEL),
        format!("-DWARPBOOK_MEMORY={}", serve::MEMORY),
    ];
    options.extend(recipe.per_thread_macro().map(|it| format!("-D{it}")));
    let key = format!(
        "{} {options:?} {:?}",
        tools.identity(),
        Vec::from_iter(files.clone())
    );
    if let Some(((), objects)) = cache::load(&key) {
        return Ok(objects);
    }

    let folder = tools.folder(files.map(|(name, text)| (name, text.as_bytes())))?;
    let stems = Vec::from_iter(
        SOURCES
            .iter()
            .filter_map(|(name, _)| name.strip_suffix(".cpp")),
    );
    let mut gcc = tools.gcc_in(&folder);
    gcc.args(["-c", "-std=c++17", "-O2", "-ftree-vectorize", "-w"])
        .args(options);
    gcc.args(stems.iter().map(|stem| format!("{stem}.cpp")));
    tools::run(&mut gcc)?
        .map_err(|log| anyhow!("g++ cannot build the stand-in runtime:\n{log}"))?;
    let objects = stems
        .iter()
        .map(|stem| fs::read(folder.join(format!("{stem}.o"))));
    let objects: Vec<Vec<u8>> = objects.collect::<Result<_, _>>()?;
    cache::store(&key, &(), &objects);
    Ok(objects)
}
