//! The chapters and files that the tool works from: those that the binary carries, with a course's
//! laid over them.
//!
//! `kernels/` is not among them: a student's save must neither start a rebuild nor change what
//! `reset` restores.

use std::{path::Path, sync::OnceLock};

use anyhow::Result;
use include_dir::{Dir, include_dir};
use warpbook_course::{Chapter, Files, ProgramChapter, Source, Workbook, source::stub_of};

use crate::course::Course;

// The book's folders are named one by one, to leave out the built book beside them.
static BOOK: [(&str, Dir); 2] = [
    ("book/src", include_dir!("$CARGO_MANIFEST_DIR/book/src")),
    ("book/theme", include_dir!("$CARGO_MANIFEST_DIR/book/theme")),
];

static LIBRARY: OnceLock<Library> = OnceLock::new();

struct Library {
    chapters: Vec<&'static Chapter>,
    files: Files,
    course: Option<Course>,
}

impl Library {
    fn new(course: Option<Course>) -> Self {
        let mut chapters = warpbook::catalogue().to_vec();
        let mut files = built_in(course.as_ref());
        if let Some(course) = &course {
            chapters.retain(|it| !course.has(it.name));
            ProgramChapter::arrange(&course.chapters, &mut chapters);
            files.extend(course.files.clone());
        }
        Self {
            chapters,
            files,
            course,
        }
    }

    fn get() -> &'static Self {
        LIBRARY.get_or_init(|| Self::new(None))
    }
}

/// The files that the binary carries. A course's chapter takes the place of one of the same name,
/// so that a course outlasts a release that brings that name.
pub fn built_in(course: Option<&Course>) -> Files {
    let mut files = warpbook::built_in_files();
    files.extend(
        BOOK.iter()
            .flat_map(|(root, folder)| warpbook::files_of(root, folder)),
    );
    files.insert(
        "book/book.toml".to_owned(),
        include_bytes!("../book/book.toml"),
    );
    files.retain(|path, _| !course.is_some_and(|it| it.owns(path)));
    files
}

/// Adds the course in `folder`, if one is named. It must come before any use of the library.
pub fn open(folder: Option<&Path>) -> Result<()> {
    let course = folder.map(Course::read).transpose()?;
    LIBRARY.get_or_init(|| Library::new(course));
    Ok(())
}

/// The same, but with no `folder` it adds the course that this workbook was handed out from.
pub fn open_in_workbook(folder: Option<&Path>) -> Result<()> {
    // A workbook that cannot be opened is the command's to complain about.
    let root = Workbook::find().ok().and_then(|it| it.root);
    if let Some(root) = root.filter(|_| folder.is_none()) {
        let course = Course::in_workbook(&root)?;
        LIBRARY.get_or_init(|| Library::new(course));
    }
    open(folder)
}

/// The course that was added.
pub fn course() -> Option<&'static Course> {
    Library::get().course.as_ref()
}

/// Every chapter, in the order in which to work through them.
pub fn chapters() -> &'static [&'static Chapter] {
    &Library::get().chapters
}

/// The text of the file at this path.
pub fn text(path: &str) -> Option<String> {
    Some(Source::decode(path, Library::get().files.get(path)?).text)
}

/// The files below `folder`, which ends in a slash, each with the rest of its path.
pub fn below<'a>(files: &'a Files, folder: &str) -> impl Iterator<Item = (&'a str, &'static [u8])> {
    (files.iter()).filter_map(move |(path, &bytes)| Some((path.strip_prefix(folder)?, bytes)))
}

/// The stub of every file in `solutions/`, stage or not, with its path below `kernels/`.
pub fn stubs() -> impl Iterator<Item = (&'static str, String)> {
    let solutions = below(&Library::get().files, "solutions/");
    solutions.map(|(path, bytes)| (path, stub_of(&Source::decode(path, bytes).text)))
}
