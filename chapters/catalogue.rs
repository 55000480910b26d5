//! Every built-in chapter, of both kinds. A program chapter is here by its files alone.

use std::{process::ExitCode, sync::LazyLock};

use anyhow::Context;
use include_dir::{Dir, DirEntry, include_dir};
use warpbook_course::{Chapter, Files, ProgramChapter};

use crate::CHAPTERS;

static FOLDERS: [(&str, Dir); 2] = [
    ("chapters", include_dir!("$CARGO_MANIFEST_DIR/chapters")),
    ("solutions", include_dir!("$CARGO_MANIFEST_DIR/solutions")),
];

static CATALOGUE: LazyLock<Vec<&Chapter>> = LazyLock::new(|| {
    let files = built_in_files();
    let load =
        |name| ProgramChapter::load(name, &files).expect("the tests load every built-in chapter");
    let mut chapters = CHAPTERS.to_vec();
    ProgramChapter::arrange(
        &Vec::from_iter(ProgramChapter::names(&files).map(load)),
        &mut chapters,
    );
    chapters
});

/// All built-in chapters, in the order in which to work through them.
pub fn catalogue() -> &'static [&'static Chapter] {
    &CATALOGUE
}

/// The files of `chapters/` and `solutions/`.
pub fn built_in_files() -> Files {
    FOLDERS
        .iter()
        .flat_map(|(root, folder)| files_of(root, folder))
        .collect()
}

/// The files of an embedded folder whose path in the repository is `root`.
pub fn files_of(root: &str, folder: &Dir<'static>) -> Files {
    let files = folder.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(inner) => files_of(root, inner),
        DirEntry::File(file) => {
            Files::from([(format!("{root}/{}", file.path().display()), file.contents())])
        }
    });
    files.collect()
}

/// The whole binary of the built-in program chapter of this name.
pub fn program_main(name: &str) -> ExitCode {
    warpbook_course::start(&[], || {
        let chapter = catalogue().iter().find(|it| it.name == name);
        let chapter =
            chapter.with_context(|| format!("there is no chapters/{name}/chapter.toml"))?;
        chapter.run_program(std::env::args_os())
    })
}
