//! What a page holds, and the one HTML file that carries it with its viewer.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use warpbook_course::{
    Kind, Showing, Source,
    present::{COLUMNS, printable},
    write_atomically,
};
use warpbook_device::{
    Site,
    sim::{Recording, Trace},
};

use crate::text;

const FRAME: &str = include_str!("viewer/page.html");
const STYLE: &str = include_str!("viewer/page.css");
/// Each module comes after those that it imports.
const MODULES: &[&str] = &[
    include_str!("viewer/dom.js"),
    include_str!("viewer/data.js"),
    include_str!("viewer/trace.js"),
    include_str!("viewer/arrays.js"),
    include_str!("viewer/cost.js"),
    include_str!("viewer/view.js"),
    include_str!("viewer/findings.js"),
    include_str!("viewer/stepper.js"),
    include_str!("viewer/toolbar.js"),
    include_str!("viewer/lanes.js"),
    include_str!("viewer/source.js"),
    include_str!("viewer/wires.js"),
    include_str!("viewer/request.js"),
    include_str!("viewer/marks.js"),
    include_str!("viewer/ink.js"),
    include_str!("viewer/map.js"),
    include_str!("viewer/history.js"),
    include_str!("viewer/cards.js"),
    include_str!("viewer/timeline.js"),
    include_str!("viewer/heading.js"),
    include_str!("viewer/main.js"),
];
/// A file that has this near its start is one of ours, and may be replaced.
const SIGNATURE: &str = r#"<meta name="generator" content="warpbook show">"#;

/// All that the viewer gets. `viewer/data.js` has the same types.
#[derive(Default, Serialize)]
pub struct Page {
    title: String,
    /// A stage's input.
    input: String,
    /// The name and the text of each source file.
    pub files: Vec<(String, String)>,
    pub findings: Vec<Finding>,
    /// The array and the byte at which the result first differs from the answer.
    wrong: Option<(String, usize)>,
    pub notes: Vec<String>,
    /// The heading of each of a line's counts.
    headings: Vec<&'static str>,
    launches: Vec<Launch>,
    /// How many further launches there were.
    left_out: usize,
    /// A program's chart, or null.
    pub timeline: serde_json::Value,
}

/// A chapter's finding or a program's.
#[derive(Serialize)]
pub struct Finding {
    pub kind: String,
    pub message: String,
    pub cure: String,
    /// Its own line comes first.
    pub places: Vec<Place>,
    /// The input, if it is another than the page's.
    pub input: Option<String>,
}

/// A line, and its part in a finding.
#[derive(Serialize)]
pub struct Place {
    pub site: Site,
    pub label: String,
}

#[derive(Serialize)]
struct Launch {
    #[serde(flatten)]
    trace: Trace,
    /// A line's number in the trace, and its counts.
    counts: Vec<(usize, Vec<u64>)>,
}

impl Page {
    /// A page with these launches, and nothing else yet.
    pub fn new(title: &str, recording: &Recording) -> Self {
        let launch = |trace: &Trace| Launch {
            counts: (trace.counts().iter())
                .map(|(site, all)| (*site, COLUMNS.iter().map(|it| it.1(all)).collect()))
                .collect(),
            trace: trace.clone(),
        };
        Self {
            title: title.to_owned(),
            headings: COLUMNS.iter().map(|it| it.0).collect(),
            launches: recording.launches.iter().map(launch).collect(),
            left_out: recording.left_out,
            ..Self::default()
        }
    }

    /// The page of the stage with this name.
    pub fn of_stage(name: &str, source: &Source, mut showing: Showing) -> Result<Self> {
        let site = |line| Site {
            file: source.file.clone(),
            line,
        };
        // The compiler knows a kernel file by another name.
        for launch in &mut showing.recording.launches {
            launch.rename_sites(|it| Some(site(it?.line)));
        }
        let finding = |found: &warpbook_course::Finding| {
            let related = found.related.iter().map(|it| (it.line, &*it.message));
            let places = [(found.line, "")].into_iter().chain(related);
            let input = found.input.as_deref().and_then(|it| it.lines().next());
            let (kind, message) = found.heading();
            Finding {
                kind,
                message: message.to_owned(),
                cure: found.cure.clone(),
                places: Vec::from_iter(places.map(|(line, label)| Place {
                    site: site(line),
                    label: label.to_owned(),
                })),
                input: input.filter(|it| *it != showing.input).map(str::to_owned),
            }
        };
        Ok(Self {
            files: vec![(source.file.clone(), source.text.clone())],
            findings: showing.findings.iter().map(finding).collect(),
            input: showing.input,
            wrong: showing.wrong,
            notes: showing.notes,
            #[cfg(target_os = "linux")]
            timeline: serde_json::to_value(showing.chart)?,
            ..Self::new(name, &showing.recording)
        })
    }

    /// Whether the source became something that could be run.
    pub fn is_built(&self) -> bool {
        let refusals = [Kind::Compile, Kind::Signature].map(|it| it.to_string());
        !self.launches.is_empty() || !self.findings.iter().any(|it| refusals.contains(&it.kind))
    }

    /// Writes the file, in the place of any that is there.
    pub fn write(&self, path: &Path) -> Result<()> {
        // With no `<` in it, nothing in a user's text can end the element that holds the data.
        let data = serde_json::to_string(self)?.replace('<', "\\u003c");
        let html = FRAME
            .replacen("/* style */", STYLE, 1)
            .replacen("/* script */", &script(), 1)
            .replacen("\"data goes here\"", &data, 1);
        write_atomically(path, html.as_bytes())
    }

    /// What to say on the terminal once the page is at `path`.
    pub fn summary(&self, path: &Path) -> String {
        let mut lines = Vec::from_iter(self.findings.iter().take(1).map(|it| {
            let Site { file, line } = &it.places[0].site;
            format!("{file}:{line}: {}: {}", it.kind, it.message)
        }));
        lines.extend(self.notes.iter().map(|it| format!("note: {it}")));
        let findings = match self.findings.len() {
            0 => "no finding".to_owned(),
            count => text::count(count, "finding"),
        };
        let path = path.display();
        lines.push(format!(
            "Wrote {path}, with {findings}. Open it in a browser."
        ));
        lines.iter().map(|it| printable(it) + "\n").collect()
    }
}

/// The modules as one, since a page that is a single file can import nothing. Indentation and the
/// lines that are only comments stay behind.
fn script() -> String {
    let mut script = "\"use strict\";\n".to_owned();
    let is_comment = |line: &str| {
        line.starts_with('*')
            || line.starts_with("//")
            || line.starts_with("/**") && (line.ends_with("*/") || line == "/**")
    };
    let lines = MODULES.iter().flat_map(|it| it.lines()).map(str::trim);
    let mut lines = lines.filter(|it| !it.is_empty() && !is_comment(it));
    while let Some(line) = lines.next() {
        if !line.starts_with("import ") {
            script.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
        } else if !line.ends_with(';') {
            lines.find(|it| it.ends_with(';'));
        }
    }
    script
}

/// Refuses to write over a file that is not one of these pages.
pub fn must_be_free(path: &Path) -> Result<()> {
    let (name, mut start) = (path.display(), Vec::new());
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Ok(found) => ensure!(found.is_file(), "{name} is not a file; name one with --out"),
        Err(_) => {}
    }
    let read = File::open(path).and_then(|it| it.take(1024).read_to_end(&mut start));
    read.with_context(|| format!("cannot write {name}"))?;
    ensure!(
        start.is_empty() || String::from_utf8_lossy(&start).contains(SIGNATURE),
        "{name} is there already, and `warpbook show` did not write it; name another file with --out"
    );
    Ok(())
}
