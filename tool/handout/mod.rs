//! `warpbook init` and `warpbook update`: a workbook written from the installed binary.

mod book;
mod course;
mod editor;
mod record;
mod routes;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, bail, ensure};
use warpbook_course::{
    Mode, Stage, Workbook, WorkbookSettings,
    present::{self, printable},
};

use crate::{
    course::{COPY, Origin, STUBS},
    exercise, library, text,
};
pub use book::without_solutions;
pub use record::FILE as RECORD;
use record::{Change, Record};
use routes::Routes;

/// The contents of files, by their paths in a workbook.
type Files = BTreeMap<String, Vec<u8>>;

/// The options of `init`.
#[derive(clap::Args)]
pub struct Init {
    /// The folder to write it in
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    pub origin: Origin,
    /// Hand out only these chapters, or stages as CHAPTER/STAGE [default: all, or all of the course's]
    #[arg(long, value_name = "NAME", value_delimiter = ',', num_args = 1..)]
    chapters: Vec<String>,
    /// Leave the solutions out of the folder and its book, and turn off what shows them
    #[arg(long)]
    no_solutions: bool,
    #[command(flatten)]
    routes: Routes,
}

/// The options of `update`.
#[derive(clap::Args)]
pub struct Update {
    #[command(flatten)]
    pub origin: Origin,
    /// Add these chapters, or stages as CHAPTER/STAGE
    #[arg(long, value_name = "NAME", value_delimiter = ',', num_args = 1..)]
    chapters: Vec<String>,
    #[command(flatten)]
    routes: Routes,
}

/// Writes a new workbook in exercise mode.
pub fn init(arguments: &Init) -> Result<()> {
    let Init { folder, .. } = arguments;
    let shown = printable(&folder.display().to_string());
    let mut chapters = in_order(&arguments.chapters)?;
    if let Some(course) = library::course().filter(|_| chapters.is_empty()) {
        chapters = in_order(&Vec::from_iter(
            course.chapters.iter().map(|it| it.chapter.name.to_owned()),
        ))?;
    }
    ensure!(
        !folder.exists() || folder.is_dir(),
        "{shown} is a file; choose a new folder"
    );
    for name in [
        "warpbook.toml",
        "kernels",
        "solutions",
        "book",
        "chapters",
        COPY,
        RECORD,
    ] {
        if folder.join(name).symlink_metadata().is_ok() {
            bail!(
                "{} exists, and `init` overwrites nothing; choose a new folder, or run \
                 `warpbook update` in a workbook",
                folder.join(name).display()
            );
        }
    }

    let workbook = Workbook {
        root: Some(folder.clone()),
        settings: WorkbookSettings {
            mode: Mode::Exercise,
            solutions: !arguments.no_solutions && library::course().is_none(),
            chapters: (!chapters.is_empty()).then_some(chapters),
            ..WorkbookSettings::default()
        },
    };
    // First, so that `update` can finish what an interruption left.
    workbook.save()?;
    let mut record = Record::default();
    let changes = record.hand_out(folder, &files(&workbook, arguments.routes)?)?;
    record.save(folder)?;
    for (file, _) in changes.iter().filter(|it| matches!(it.1, Change::Kept)) {
        text::warn(&format!(
            "{file} was there, and is left as it is; delete it and run `warpbook update` to get \
             Warpbook's"
        ));
    }

    let stages = text::count(exercise::handed_out(&workbook)?.len(), "stage");
    let (quoted, reminder) = (text::shell_word(folder), arguments.routes.reminder(folder));
    present::print(&format!(
        "Wrote a workbook of {stages} in {shown}. To begin:\n\n    cd {quoted}\n    warpbook\n{reminder}"
    ))
}

/// Brings the workbook around the current folder up to this binary.
pub fn update(arguments: &Update) -> Result<()> {
    let mut workbook = Workbook::find()?;
    let root = workbook.root()?.to_owned();
    exercise::handed_out(&workbook)?;
    let mut record = Record::load(&root)?;
    let added = in_order(&arguments.chapters)?;
    if let Some(chapters) = &mut workbook.settings.chapters
        && !added.is_empty()
    {
        *chapters = in_order(&[chapters.clone(), added].concat())?;
        workbook.save()?;
    }

    let mut files = files(&workbook, arguments.routes.and_those_in(&record))?;
    // In Warpbook's own repository, the book and the solutions are the originals.
    let is_clone = root.join("tool/main.rs").exists() && root.join("Cargo.toml").exists();
    files.retain(|path, _| !is_clone || path.starts_with("kernels/"));
    let changes = record.hand_out(&root, &files)?;
    if !is_clone {
        record.save(&root)?;
    }
    present::print(&(describe(&changes, &workbook.settings) + arguments.routes.reminder(&root)))
}

/// The named chapters and stages, each once and in the course's order.
fn in_order(names: &[String]) -> Result<Vec<String>> {
    names.iter().try_for_each(|name| exercise::released(name))?;
    let chosen = exercise::all().into_iter().filter_map(|it| {
        let names_of_it = [it.chapter.name.to_owned(), it.name];
        names_of_it.into_iter().find(|name| names.contains(name))
    });
    let mut chosen = Vec::from_iter(chosen);
    chosen.dedup();
    Ok(chosen)
}

/// Whether a workbook gets the file at this path below `kernels/`, `solutions/` or `book/src/`.
fn is_handed_out(path: &str, settings: &WorkbookSettings) -> bool {
    let folder = path.split('/').next().unwrap_or_default();
    let Some(chapter) = library::chapters().iter().find(|it| it.name == folder) else {
        return true;
    };
    // A stage's files differ only in their endings.
    let is_withheld = |stage: &Stage| {
        let stem = stage.solution().map(|it| it.path.trim_end_matches("cu"));
        stem.is_some_and(|it| path.starts_with(it)) && !settings.includes_stage(folder, &stage.name)
    };
    settings.includes(folder) && !chapter.exercises().iter().any(is_withheld)
}

/// All that this workbook holds when it is new.
fn files(workbook: &Workbook, routes: Routes) -> Result<Files> {
    let (settings, exercises) = (&workbook.settings, exercise::handed_out(workbook)?);
    let mut files = Files::from([
        ("README.md".to_owned(), include_bytes!("readme.md").into()),
        (
            ".gitignore".to_owned(),
            b"/.warpbook/\n/book/book/\n/handin.zip\n".into(),
        ),
    ]);
    files.extend(editor::files(&exercises));
    files.extend(routes.files(&exercises)?);
    for (path, stub) in library::stubs().filter(|(path, _)| is_handed_out(path, settings)) {
        files.insert(format!("kernels/{path}"), stub.into());
    }
    let built_in = library::built_in(library::course());
    for (path, bytes) in library::below(&built_in, "solutions/") {
        if settings.solutions && is_handed_out(path, settings) {
            files.insert(format!("solutions/{path}"), bytes.into());
        }
    }
    // The headers that stubs include, for students and their editors to read.
    for (path, bytes) in library::below(&built_in, "chapters/") {
        if path.ends_with(".h") && is_handed_out(path, settings) {
            files.insert(format!("chapters/{path}"), bytes.into());
        }
    }

    // Of a course, the book sees only the public part, so no page can include any other.
    let mut sources: Files = built_in
        .into_iter()
        .map(|(path, bytes)| (path, bytes.into()))
        .collect();
    if let Some(own) = library::course() {
        let public = course::public_files(own, settings)?;
        for (path, bytes) in &public {
            let stub = path
                .strip_prefix("solutions/")
                .map(|it| format!("{STUBS}{it}"));
            files.insert(
                format!("{COPY}/{}", stub.as_ref().unwrap_or(path)),
                bytes.clone(),
            );
        }
        let summary = sources.entry(book::SUMMARY.to_owned()).or_default();
        *summary = course::summary(&String::from_utf8_lossy(summary), own, &public).into();
        sources.extend(public);
    }
    book::add(&mut files, &sources, settings);
    Ok(files)
}

/// A line for each kernel and for each file left alone, and a count of the rest.
fn describe(changes: &[(String, Change)], settings: &WorkbookSettings) -> String {
    let (mut text, mut others) = (String::new(), 0);
    for (path, change) in changes {
        text += &match (change, path.starts_with("kernels/")) {
            (Change::Added, true) => format!("added    {path}\n"),
            (Change::Replaced, true) => format!("updated  {path}\n"),
            (Change::Removed, true) => format!("removed  {path}\n"),
            (Change::Kept, true) => format!(
                "kept     {path}, which you edited; `warpbook reset {path}` gives the newest stub\n"
            ),
            (Change::Kept, false) => {
                format!("kept     {path}, which you edited; delete it to get the newest\n")
            }
            (_, false) => {
                others += 1;
                continue;
            }
        };
    }
    if others > 0 {
        text += &format!(
            "updated  {} outside kernels/\n",
            text::count(others, "file")
        );
    }
    if text.is_empty() {
        text += "The workbook is up to date.\n";
    }
    let waiting = library::chapters()
        .iter()
        .find(|it| !settings.includes(it.name));
    text.extend(waiting.map(|chapter| {
        let name = chapter.name;
        format!("`warpbook update --chapters {name}` adds another chapter.\n")
    }));
    text
}
