//! An instructor's course folder, and the copy of it that a handout carries.

pub mod new;
pub mod proof;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use warpbook_course::{Files, ProgramChapter};

/// Where a handout keeps what students may have of its course.
pub const COPY: &str = "course";
/// The copy's name for `solutions/`, since it holds their stubs.
pub const STUBS: &str = "stubs/";

/// The folders that have one folder for each chapter.
const ROOTS: [&str; 3] = ["chapters/", "solutions/", "book/src/"];
const LARGEST_MIB: u64 = 32;

/// The option that names a course folder.
#[derive(clap::Args)]
pub struct Origin {
    /// Take chapters from this course folder
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
}

/// Program chapters from outside the binary, and their pages.
pub struct Course {
    /// Where it was read from.
    pub folder: PathBuf,
    /// Its chapters.
    pub chapters: Vec<ProgramChapter>,
    /// Their files, and the course's other pages.
    pub files: Files,
}

impl Course {
    /// Reads a course folder, and checks its chapters' files.
    pub fn read(folder: &Path) -> Result<Self> {
        let course = Self::with_solutions_in(folder, "solutions/");
        course.with_context(|| format!("cannot use the course in {}", folder.display()))
    }

    /// The course of the workbook in `root`, if that was handed out from one.
    pub fn in_workbook(root: &Path) -> Result<Option<Self>> {
        let folder = root.join(COPY);
        let course = folder
            .join(STUBS)
            .is_dir()
            .then(|| Self::with_solutions_in(&folder, STUBS));
        course.transpose().with_context(|| {
            format!(
                "cannot use {}; take that folder from a fresh handout",
                folder.display()
            )
        })
    }

    fn with_solutions_in(folder: &Path, solutions: &str) -> Result<Self> {
        let mut files = Files::new();
        for (root, on_disk) in ROOTS.into_iter().zip([ROOTS[0], solutions, ROOTS[2]]) {
            for path in files_below(&folder.join(on_disk))? {
                let bytes = read(&folder.join(on_disk).join(&path));
                let bytes = bytes.with_context(|| format!("cannot read {on_disk}{path}"))?;
                files.insert(format!("{root}{path}"), bytes.leak());
            }
        }
        let chapters = ProgramChapter::names(&files).map(|name| ProgramChapter::load(name, &files));
        let chapters: Vec<_> = chapters.collect::<Result<_>>()?;
        ensure!(
            !chapters.is_empty(),
            "it has no chapters/NAME/chapter.toml; `warpbook new DIR` writes a course to start from"
        );
        let mut course = Self {
            folder: folder.to_owned(),
            chapters,
            files: Files::new(),
        };
        files.retain(|path, _| course.owns(path) || path.starts_with(ROOTS[2]));
        course.files = files;
        Ok(course)
    }

    /// Whether it has a chapter of this name.
    pub fn has(&self, chapter: &str) -> bool {
        self.chapters.iter().any(|it| it.chapter.name == chapter)
    }

    /// Whether this path lies in a folder of one of its chapters.
    pub fn owns(&self, path: &str) -> bool {
        let mut below = ROOTS
            .iter()
            .filter_map(|root| path.strip_prefix(root)?.split_once('/'));
        below.any(|(chapter, _)| self.has(chapter))
    }
}

/// The paths of the files below a folder that need not exist, without hidden files and editors'
/// backups.
pub fn files_below(folder: &Path) -> Result<Vec<String>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let is_wanted = |name: &str| !name.starts_with(['.', '#']) && !name.ends_with('~');
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .min_depth(1)
        .into_iter();
    let mut paths = Vec::new();
    for entry in entries.filter_entry(|it| is_wanted(&it.file_name().to_string_lossy())) {
        let entry = entry?;
        if entry.file_type().is_file() {
            paths.push(
                entry
                    .path()
                    .strip_prefix(folder)?
                    .to_string_lossy()
                    .replace('\\', "/"),
            );
        }
    }
    Ok(paths)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let is_small = path.metadata()?.len() <= LARGEST_MIB << 20;
    ensure!(is_small, "it is larger than the limit of {LARGEST_MIB} MiB");
    Ok(fs::read(path)?)
}
