//! A gradebook's file as rows of text, which go back as they came.

use std::{fs, path::Path};

use anyhow::{Result, bail, ensure};
use csv::{ReaderBuilder, Terminator, WriterBuilder};
use warpbook_course::Source;

const LARGEST_MIB: u64 = 32;
/// How far down the headings may be, below a title or a spreadsheet's `sep=` line.
const HEADINGS_WITHIN: usize = 10;
const MARK: &[u8] = "\u{FEFF}".as_bytes();

/// A CSV file.
pub struct Table {
    /// The headings, and then the rows, each as long as those.
    pub rows: Vec<Vec<String>>,
    separator: u8,
    has_mark: bool,
    has_crlf: bool,
}

impl Table {
    /// Reads the file with the separator, and from the line, with which `recognise` knows it.
    pub fn read<T>(
        path: &Path,
        recognise: impl Fn(&[Vec<String>]) -> Option<T>,
    ) -> Result<(Self, T)> {
        let kind = path.metadata()?;
        ensure!(kind.is_file(), "it is not a plain file");
        ensure!(
            kind.len() <= LARGEST_MIB << 20,
            "it is larger than the limit of {LARGEST_MIB} MiB"
        );
        let bytes = fs::read(path)?;
        let text = Source::decode("", &bytes).text;
        ensure!(
            !text.contains(['\u{FFFD}', '\0']),
            "it is no text in UTF-8; export it again, or save it as \"CSV UTF-8\""
        );
        for separator in *b",;\t" {
            let mut rows = rows_of(&text, separator)?;
            let mut starts = 0..rows.len().min(HEADINGS_WITHIN);
            if let Some((start, known)) = starts.find_map(|at| Some((at, recognise(&rows[at..])?)))
            {
                rows.drain(..start);
                even_out(&mut rows)?;
                let table = Self {
                    rows,
                    separator,
                    has_mark: !bytes.first().is_some_and(u8::is_ascii),
                    has_crlf: bytes.contains(&b'\r'),
                };
                return Ok((table, known));
            }
        }
        bail!(
            "its headings are not those of Canvas's gradebook (Student, ID), Moodle's grading \
             worksheet (Identifier, Grade) or Moodle's export of grades (First name, Last name)"
        )
    }

    /// The file's new contents.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let start = if self.has_mark { MARK } else { &[] };
        let mut writer = WriterBuilder::new()
            .delimiter(self.separator)
            .terminator(match self.has_crlf {
                true => Terminator::CRLF,
                false => Terminator::Any(b'\n'),
            })
            .from_writer(start.to_vec());
        (self.rows.iter()).try_for_each(|row| writer.write_record(row))?;
        Ok(writer.into_inner()?)
    }
}

fn rows_of(text: &str, separator: u8) -> Result<Vec<Vec<String>>> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true);
    let mut rows = Vec::new();
    for record in builder.from_reader(text.as_bytes()).records() {
        let record = record?;
        if record.iter().any(|it| !it.trim().is_empty()) {
            rows.push(record.iter().map(String::from).collect());
        }
    }
    Ok(rows)
}

/// A spreadsheet may drop empty cells at a row's end, or add some.
fn even_out(rows: &mut [Vec<String>]) -> Result<()> {
    let width = rows[0].len();
    ensure!(
        width * rows.len() <= (LARGEST_MIB << 20) as usize,
        "its rows are far shorter than its headings"
    );
    for row in rows {
        ensure!(
            row.iter().skip(width).all(|it| it.trim().is_empty()),
            "the row of `{}` has more cells than there are headings",
            row[0]
        );
        row.resize(width, String::new());
    }
    Ok(())
}
