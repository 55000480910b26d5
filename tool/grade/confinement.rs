//! Deciding how students' programs are confined, and trying that out before any is judged.

use std::{env, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use warpbook_device::Properties;
use warpbook_runtime::{Confinement, Invocation, Program, Recipe, SourceFile, Verdict};

use crate::text;

/// A right program, which prints the first of the folders in its arguments that it can read.
const TRIAL: &str = "#include <cstdio>
#include <dirent.h>
__global__ void nothing() {}
int main(int, char **folder) {
    nothing<<<1, 1>>>();
    while (*++folder && !opendir(*folder)) {}
    if (*folder) printf(\"%s\", *folder);
    return cudaDeviceSynchronize();
}";

/// Tells whether programs get walls, which keep the `private` folders from them. Only a disposable
/// machine may do without.
pub fn choose(private: &[&Path], is_disposable: bool) -> Result<bool> {
    match Confinement::new().and_then(|walls| try_out(walls, private)) {
        Ok(()) => Ok(true),
        Err(cause) if is_disposable => {
            text::warn(&format!("students' programs run unconfined: {cause:#}"));
            Ok(false)
        }
        Err(cause) => bail!(
            "these stages run students' own programs, which cannot be confined here: {cause:#}.\n\
             Mend that, or grade on another machine. If this one holds nothing of value and will be \
             thrown away, add --disposable"
        ),
    }
}

/// Walls that kept a compiler from its own files would otherwise fail the whole class.
fn try_out(walls: Confinement, private: &[&Path]) -> Result<()> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (mut recipe, mut invocation) = (Recipe::default(), Invocation::default());
    recipe
        .files
        .push(SourceFile::apart("trial.cu", "cu", TRIAL));
    recipe.confinement = Some(walls);
    let temporary = env::temp_dir();
    let folders = private.iter().copied().chain([&*temporary]);
    invocation.arguments = folders
        .filter_map(|it| Some(it.canonicalize().ok()?.into()))
        .collect();

    let program = Program::build(&recipe, &Properties::simulator(), scratch.path())?;
    let program = program.map_err(|findings| {
        let messages = Vec::from_iter(findings.into_iter().map(|it| it.message));
        anyhow!("a right program does not build: {}", messages.join("; "))
    })?;
    let report = program.simulate(&invocation, false, &mut |_| ())?;
    ensure!(
        report.verdict == Verdict::Pass,
        "a right program fails: {}",
        report.stderr.trim()
    );
    ensure!(
        report.stdout.is_empty(),
        "{} lies among the system's or a compiler's files, which programs can read",
        report.stdout
    );
    Ok(())
}

/// Confines every student's program that this process builds from now on.
pub fn impose(has_walls: bool) -> Result<()> {
    warpbook_course::confine_programs(match has_walls {
        true => Confinement::new()?,
        false => Confinement::caps_only(),
    });
    Ok(())
}
