//! Reads a user's sparse matrix in the Matrix Market format.
//!
//! `sprs` reads the entries. It trusts a file's heading, and panics on an index outside it, so the
//! heading is read here and the indices are checked here.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    sync::{LazyLock, Mutex, PoisonError},
};

use anyhow::{Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use sprs::{
    CsMat, TriMat,
    io::{IoError, read_matrix_market_from_bufread},
    num_kinds::Pattern,
};

/// The most rows, columns or entries. Reading that many entries takes 12 GiB.
pub(crate) const MOST: usize = 1 << 28;
/// The format allows 1024 characters, and some comments have more.
const LONGEST_LINE: u64 = 1 << 20;
const BANNER: &str = "%%MatrixMarket matrix coordinate";

type Later<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

/// A file whose heading has been read. Its entries are read when they are first asked for, so that
/// a matrix that is too large is refused at once.
pub(crate) struct MarketFile {
    pub path: String,
    pub heading: Heading,
    matrix: Later<Result<CsMat<f64>>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Heading {
    pub rows: usize,
    pub columns: usize,
    /// The entries in the file, without their mirror images.
    pub listed: usize,
    has_values: bool,
    symmetry: &'static str,
}

impl MarketFile {
    /// A process reads each file once, so it may be a pipe.
    pub fn open(path: &str) -> Result<&'static Self> {
        static OPENED: Mutex<BTreeMap<String, &Result<MarketFile>>> = Mutex::new(BTreeMap::new());
        let open = || Self::new(path, File::open(path)?);
        let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = opened.entry(path.to_owned());
        kept(path, entry.or_insert_with(|| Box::leak(Box::new(open()))))
    }

    fn new(path: &str, bytes: impl Read + Send + 'static) -> Result<Self> {
        let mut lines = Lines::new(bytes);
        let heading = Heading::read(&mut lines)?;
        Ok(Self {
            path: path.to_owned(),
            heading,
            matrix: Later::new(Box::new(move || heading.read_entries(lines))),
        })
    }

    /// The whole matrix, with each row in the order of its columns and with repeats added up.
    pub fn matrix(&self) -> Result<&CsMat<f64>> {
        kept(&self.path, &self.matrix)
    }
}

fn kept<'a, T>(path: &str, outcome: &'a Result<T>) -> Result<&'a T> {
    (outcome.as_ref()).map_err(|cause| anyhow!("cannot read {path}: {cause:#}"))
}

impl Heading {
    fn read(lines: &mut Lines) -> Result<Self> {
        lines.advance()?;
        let banner = lines.text.to_lowercase();
        let words = Vec::from_iter(banner.split_whitespace());
        let ["%%matrixmarket", "matrix", format, field, symmetry] = words[..] else {
            bail!(
                "its first line should be like `{BANNER} real general`. If it is a .gz or a .zip, unpack it first"
            );
        };
        ensure!(
            format == "coordinate",
            "its format is `{format:.20}`; save it as a sparse matrix, whose format is `coordinate`"
        );
        let has_values = match field {
            "real" | "double" | "integer" | "unsigned-integer" => true,
            "pattern" => false,
            _ => bail!("its values are `{field:.20}`, and must be real, integer or pattern"),
        };
        let symmetry = match symmetry {
            "general" => "general",
            // With no complex values, the two are the same.
            "symmetric" | "hermitian" => "symmetric",
            "skew-symmetric" => "skew-symmetric",
            _ => bail!("it is `{symmetry:.20}`, and must be general, symmetric or skew-symmetric"),
        };

        ensure!(lines.advance_to_data()?, "it ends before the matrix's size");
        let numbers = lines.text.split_whitespace().map(str::parse);
        let numbers: Vec<usize> = numbers.collect::<Result<_, _>>().unwrap_or_default();
        let [rows, columns, listed] = numbers[..] else {
            bail!("{lines} should give the numbers of rows, columns and entries");
        };
        let copies = if symmetry == "general" { 1 } else { 2 };
        ensure!(
            rows.max(columns) <= MOST && listed <= MOST / copies,
            "{lines} is too large: the limit is {MOST} rows, columns and entries, mirrored ones included"
        );
        ensure!(
            symmetry == "general" || rows == columns,
            "it is {symmetry}, so it cannot have {rows} rows and {columns} columns"
        );
        Ok(Self {
            rows,
            columns,
            listed,
            has_values,
            symmetry,
        })
    }

    fn read_entries(self, mut lines: Lines) -> Result<CsMat<f64>> {
        let Self {
            rows,
            columns,
            listed,
            ..
        } = self;
        let entries = self.parse(&mut lines).map_err(|cause| match cause {
            IoError::Io(cause) => cause.into(),
            _ if lines.text.is_empty() => {
                anyhow!("it is cut short: its heading promises {listed} entries")
            }
            _ => anyhow!("{lines} should give {}", self.entry_in_words()),
        })?;
        ensure!(
            !lines.advance_to_data()?,
            "{lines} comes after the {listed} entries that its heading promises"
        );

        let places = entries.row_inds().iter().zip(entries.col_inds());
        if let Some((row, column)) = { places }.find(|&(&r, &c)| r >= rows || c >= columns) {
            let (row, column) = (row + 1, column + 1);
            bail!("row {row}, column {column} is outside its {rows} rows and {columns} columns");
        }
        let shape = (rows, columns);
        let (rows, columns) = (entries.row_inds().iter(), entries.col_inds().iter());
        let values = entries.data().iter();
        let matrix: CsMat<f64> =
            sprs::TriMatIter::new(shape, entries.nnz(), rows, columns, values).into_csr();
        if let Some((value, (row, column))) = matrix.iter().find(|it| !it.0.is_finite()) {
            let (row, column) = (row + 1, column + 1);
            bail!("row {row}, column {column} is {value}, and must be a finite number");
        }
        Ok(matrix)
    }

    /// Hands `sprs` the entries, under a heading whose shape holds any index.
    fn parse(self, lines: &mut Lines) -> Result<TriMat<f64>, IoError> {
        let field = if self.has_values { "real" } else { "pattern" };
        let (symmetry, listed, side) = (self.symmetry, self.listed, usize::MAX);
        let heading = format!("{BANNER} {field} {symmetry}\n{side} {side} {listed}\n");
        let mut text = heading.as_bytes().chain(lines);
        if self.has_values {
            return read_matrix_market_from_bufread(&mut text);
        }
        let pattern: TriMat<Pattern> = read_matrix_market_from_bufread(&mut text)?;
        let (rows, columns) = (pattern.row_inds().to_vec(), pattern.col_inds().to_vec());
        let ones = vec![1.0; pattern.nnz()];
        Ok(TriMat::from_triplets(pattern.shape(), rows, columns, ones))
    }

    fn entry_in_words(self) -> &'static str {
        match (self.has_values, self.symmetry) {
            (false, _) => "a row and a column, counted from 1",
            (true, "skew-symmetric") => {
                "a row and a column off the diagonal, counted from 1, and a value"
            }
            (true, _) => "a row and a column, counted from 1, and a value",
        }
    }
}

/// A file's text, a line at a time. As a reader it passes over comments and blank lines.
struct Lines {
    reader: BufReader<Box<dyn Read + Send>>,
    /// The latest line, which is empty at the end of the file.
    text: String,
    number: usize,
    unread: usize,
}

impl Lines {
    /// A byte-order mark names the encoding. Bytes that are no text can harm only a comment.
    fn new(bytes: impl Read + Send + 'static) -> Self {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding_rs::UTF_8));
        Self {
            reader: BufReader::new(Box::new(decoder.bom_override(true).build(bytes))),
            text: String::new(),
            number: 0,
            unread: 0,
        }
    }

    fn advance(&mut self) -> io::Result<()> {
        self.text.clear();
        self.number += 1;
        let mut line = (&mut self.reader).take(LONGEST_LINE);
        let read = line.read_line(&mut self.text);
        if line.limit() == 0 {
            let number = self.number;
            return Err(io::Error::other(format!("line {number} is over 1 MiB")));
        }
        // Without its end, a reader of this line would go on to the next.
        if read? > 0 && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        Ok(())
    }

    /// Says whether there was a further line with data.
    fn advance_to_data(&mut self) -> io::Result<bool> {
        loop {
            self.advance()?;
            let first = self.text.trim_start().chars().next();
            if self.text.is_empty() || first.is_some_and(|it| it != '%') {
                return Ok(!self.text.is_empty());
            }
        }
    }
}

impl std::fmt::Display for Lines {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {} (`{:.60}`)", self.number, self.text.trim())
    }
}

impl BufRead for Lines {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread == 0 {
            self.advance_to_data()?;
            self.unread = self.text.len();
        }
        Ok(&self.text.as_bytes()[self.text.len() - self.unread..])
    }

    fn consume(&mut self, bytes: usize) {
        self.unread -= bytes;
    }
}

impl Read for Lines {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let bytes = self.fill_buf()?.read(into)?;
        self.consume(bytes);
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests;
