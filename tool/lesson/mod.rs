//! `warpbook lesson`: the workbook's book, in a terminal or a browser, with no mdBook.

mod html;
mod task;
mod terminal;

use std::{
    env, fs,
    io::{self, IsTerminal, Write},
    process::{Command, Stdio},
};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, ensure};
use warpbook_course::{
    Source, Workbook,
    present::{self, WIDTH, printable},
};

use self::html::{SITE, Setting};
pub use self::task::Lesson;
use crate::{
    course::files_below,
    exercise,
    handout::without_solutions,
    page::{self, PAGES},
    progress::Progress,
    text,
};

/// The options of `lesson`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A stage, a chapter, or a page such as start/gpu [default: the stage you are on]
    #[arg(value_name = "CHAPTER/STAGE|PAGE")]
    stage: Option<String>,
    /// Open it in a browser, with its pictures and the rest of the book
    #[arg(long)]
    browser: bool,
    /// Print it as one HTML page that needs no other file
    #[arg(long, conflicts_with = "browser")]
    html: bool,
}

/// One of the workbook's pages.
struct Page {
    /// Its path in the workbook.
    file: String,
    /// Its text, with all that it includes.
    markdown: String,
}

impl Page {
    fn read(workbook: &Workbook, file: &str) -> Result<Self> {
        let root = workbook.root()?;
        ensure!(
            root.join(file).exists(),
            "{file} is missing; `warpbook update` restores a page that was handed out"
        );
        let mut text = Source::read(&root.join(file), file)?.text;
        if !workbook.settings.solutions {
            text = without_solutions(&text);
        }
        Ok(Self {
            file: file.to_owned(),
            markdown: page::with_included(root, file, &text)?,
        })
    }

    /// The page that a link of this one leads to, by its path below `book/src/` with no ending.
    fn linked(&self, link: &str) -> Option<String> {
        let path = link.split('#').next().filter(|it| !it.contains(':'))?;
        let file = page::resolve(&self.file, &path.replace("%20", " "));
        Some(name_of(&file)?.to_owned())
    }
}

fn name_of(file: &str) -> Option<&str> {
    file.strip_prefix(PAGES)?.strip_suffix(".md")
}

/// Shows the lesson.
pub fn run(arguments: &Arguments) -> Result<()> {
    let workbook = Workbook::find()?;
    let file = match &arguments.stage {
        Some(name) => file_named(name, &workbook)?,
        None => Progress::find()?.named_or_current(None)?.lesson_file(),
    };
    let page = Page::read(&workbook, &file)?;
    if arguments.browser {
        open_in_browser(&page, &workbook)
    } else if arguments.html {
        present::print(&html::document(&page, workbook.root()?, Setting::Alone))
    } else if io::stdout().is_terminal() {
        let columns = crossterm::terminal::size().map_or(0, |(columns, _)| columns);
        let width = Some(usize::from(columns)).filter(|&it| it > 0);
        print_in_pager(&terminal::page(&page, width.unwrap_or(WIDTH).min(WIDTH)))
    } else {
        present::print(&terminal::page(&page, WIDTH))
    }
}

/// The file of the stage, the chapter or the page that `typed` names.
fn file_named(typed: &str, workbook: &Workbook) -> Result<String> {
    let (root, name) = (workbook.root()?, exercise::plain_name(typed));
    let name = name.trim_start_matches(PAGES).trim_end_matches(".md");
    let pages = [format!("{name}.md"), format!("{name}/index.md")];
    let mut pages = pages.iter().map(|it| page::resolve(PAGES, it));
    if let Some(file) = pages.find(|it| it.starts_with(PAGES) && root.join(it).is_file()) {
        return Ok(file);
    }
    let exercises = exercise::select(typed).with_context(|| {
        format!("there is no page `{name}` (`warpbook lesson SUMMARY` lists the pages)")
    })?;
    // A chapter with no page of its own begins with its first lesson.
    exercises[0].must_be_in(workbook)?;
    Ok(exercises[0].lesson_file())
}

/// Writes every page, so that the links work, and opens this one.
fn open_in_browser(wanted: &Page, workbook: &Workbook) -> Result<()> {
    let root = workbook.root()?;
    let path_of = |file: &str| {
        let name = name_of(file).unwrap_or_default();
        root.join(SITE).join(format!("{name}.html"))
    };
    for path in files_below(&root.join(PAGES))? {
        let file = format!("{PAGES}{path}");
        match name_of(&file).map(|_| Page::read(workbook, &file)) {
            Some(Ok(page)) => {
                let document = html::document(&page, root, Setting::InBook);
                let path = path_of(&file);
                let folder = fs::create_dir_all(path.parent().unwrap_or(root));
                (folder.and_then(|()| fs::write(&path, document)))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
            Some(Err(error)) => text::warn(&format!("{error:#}")),
            None => {}
        }
    }
    let path = path_of(&wanted.file);
    let advice = match opener::open_browser(&path) {
        Ok(()) => "If no browser shows the lesson, open",
        Err(_) => "No browser would start. The lesson is",
    };
    present::print(&printable(&format!("{advice} {}\n", path.display())))
}

/// A lesson is longer than a screen, and should be met at its top.
fn print_in_pager(text: &str) -> Result<()> {
    let pager = env::var("PAGER").unwrap_or_else(|_| "less".to_owned());
    let mut words = pager.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    // As for git: less passes colours on, and leaves the text on the screen when it ends.
    let options = env::var_os("LESS").unwrap_or_default();
    command.env("LESS", [options, " -FRX".into()].join("".as_ref()));
    let Ok(mut child) = command.args(words).stdin(Stdio::piped()).spawn() else {
        return present::print(text);
    };
    // Ctrl-C is the pager's to answer, and the shell must not take the terminal back meanwhile.
    ctrlc::set_handler(|| ())?;
    let shown = match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => anstream::adapter::strip_str(text).to_string(),
        _ => text.to_owned(),
    };
    if let Some(mut input) = child.stdin.take() {
        // The reader may quit before the end.
        let _ = input.write_all(shown.as_bytes());
    }
    child.wait().context("cannot wait for the pager")?;
    Ok(())
}
