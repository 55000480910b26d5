//! The settings with which clangd reads a workbook's files as Warpbook compiles them.

use include_dir::{Dir, include_dir};

use super::Files;
use crate::exercise::Exercise;

/// Declarations of what CUDA has built in. A student may have no toolkit, and clangd cannot read
/// one that is newer than itself.
static HEADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/.editor");

/// `.clangd` and the folder that it names.
pub fn files(exercises: &[Exercise]) -> Files {
    let headers = warpbook::files_of(".editor", &HEADERS).into_iter();
    let mut files = Files::from_iter(headers.map(|(path, bytes)| (path, bytes.into())));
    let mut settings = include_str!("clangd.yaml").to_owned();
    settings.extend(exercises.iter().filter_map(macros));
    files.insert(".clangd".to_owned(), settings.into());
    files
}

/// The part of the settings that gives a stage's file the macros that the host defines, if any.
fn macros(exercise: &Exercise) -> Option<String> {
    let stage = &exercise.stage;
    let mut defines = stage.defines(stage.defaults);
    // Finding the further ones makes all of the stage's inputs, so only if the stub speaks of them.
    if exercise.solution.text.contains("The host defines") {
        defines.extend(stage.define_sets().pop_last().unwrap_or_default());
    }
    let flags = defines.iter().map(|(name, it)| format!("-D{name}={it}"));
    let flags = Vec::from_iter(flags).join(", ");
    // A dot matches any byte, so none needs escaping from the pattern or from YAML.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/_-".contains(&byte);
    let path = exercise.solution.path.bytes();
    let pattern = String::from_iter(path.map(|it| if is_plain(it) { it.into() } else { '.' }));
    (!defines.is_empty())
        .then(|| format!("---\nIf:\n  PathMatch: .*/{pattern}\nCompileFlags:\n  Add: [{flags}]\n"))
}
