//! Kernel files: reading them as people save them, and deriving a stub from a solution.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// The largest kernel file, in KiB.
pub const LARGEST_KIB: u64 = 256;

pub(crate) const BEGIN: &str = "// BEGIN SOLUTION";
pub(crate) const END: &str = "// END SOLUTION";

/// A kernel file's text, with `\n` for line ends, and the name to show for it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    /// The path in messages.
    pub file: String,
    /// The text.
    pub text: String,
}

impl Source {
    /// Reads `path`, to be shown as `file`.
    pub fn read(path: &Path, file: impl Into<String>) -> Result<Self> {
        let file = file.into();
        let bytes = read_bytes(path).with_context(|| format!("cannot read {file}"))?;
        Ok(Self::decode(file, &bytes))
    }

    /// Only comments can be outside ASCII, so a legacy encoding loses nothing that is compiled.
    pub fn decode(file: impl Into<String>, bytes: &[u8]) -> Self {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        Self {
            file: file.into(),
            text: text.replace("\r\n", "\n").replace('\r', "\n"),
        }
    }

    /// Whether both texts are the same program, comments and white space aside.
    pub fn is_same_code(&self, other: &str) -> bool {
        let dense = |text: &str| without_comments(text).replace(char::is_whitespace, "");
        dense(&self.text) == dense(other)
    }

    /// The line on which the function `name` first appears.
    pub fn line_of(&self, name: &str) -> Option<u32> {
        let code = without_comments(&self.text);
        let name = name.split('<').next()?;
        let (at, _) = code.match_indices(name).find(|&(at, _)| {
            !code[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_')
                && code[at + name.len()..].trim_start().starts_with('(')
        })?;
        Some(code[..at].matches('\n').count() as u32 + 1)
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    ensure!(path.metadata()?.is_file(), "it is not a plain file");
    let (mut bytes, largest) = (Vec::new(), LARGEST_KIB << 10);
    File::open(path)?
        .take(largest + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= largest,
        "it is larger than the limit of {LARGEST_KIB} KiB"
    );
    Ok(bytes)
}

/// The file that a student starts from: the solution without its marked regions.
pub fn stub_of(solution: &str) -> String {
    let mut inside = false;
    let kept = solution.lines().filter(|line| {
        let hidden = inside || line.trim() == BEGIN;
        inside = hidden && line.trim() != END;
        !hidden
    });
    kept.flat_map(|line| [line, "\n"]).collect()
}

/// A solution without the lines that mark its regions.
pub fn without_markers(solution: &str) -> String {
    let kept = (solution.lines()).filter(|line| ![BEGIN, END].contains(&line.trim()));
    kept.flat_map(|line| [line, "\n"]).collect()
}

/// What a stretch of a kernel file is to the compiler.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Piece {
    /// One character of code.
    Code,
    Comment,
    String,
}

/// The whole text, cut into pieces.
pub(crate) fn pieces(mut rest: &str) -> impl Iterator<Item = (Piece, &str)> {
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let (piece, length) = if rest.starts_with("//") {
            (Piece::Comment, rest.find('\n').unwrap_or(rest.len()))
        } else if let Some(inside) = rest.strip_prefix("/*") {
            let end = inside.find("*/");
            (Piece::Comment, end.map_or(rest.len(), |end| end + 4))
        } else if first == '"' {
            (Piece::String, string_length(rest))
        } else {
            (Piece::Code, first.len_utf8())
        };
        let text;
        (text, rest) = rest.split_at(length);
        Some((piece, text))
    })
}

/// The text with a space for each comment, and every line still in its place.
pub fn without_comments(text: &str) -> String {
    let mut code = String::new();
    for (piece, text) in pieces(text) {
        if piece == Piece::Comment {
            code.push(' ');
            code.extend(text.matches('\n'));
        } else {
            code.push_str(text);
        }
    }
    code
}

/// The length of the string literal that opens `text`. It ends with its line at the latest.
fn string_length(text: &str) -> usize {
    let mut escaped = false;
    let end = text.bytes().skip(1).position(|byte| {
        let closes = !escaped && matches!(byte, b'"' | b'\n');
        escaped = !escaped && byte == b'\\';
        closes
    });
    end.map_or(text.len(), |end| end + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stub_keeps_the_task_and_drops_the_answer() {
        let solution = "a\n  // TODO: b\n  // BEGIN SOLUTION\n  b\n  // END SOLUTION\nc\n";
        assert_eq!(stub_of(solution), "a\n  // TODO: b\nc\n");
    }

    #[test]
    fn comments_and_spacing_are_not_code() {
        let source = Source::decode("k.cu", b"int  a; // x\r\n/* y\n */ f(\"//\\\"\");");
        assert!(source.is_same_code("int a;f(\"//\\\"\");"));
        assert!(!source.is_same_code("int a;f(\"/\");"));
        assert_eq!(source.line_of("f"), Some(3));
        assert_eq!(source.line_of("x"), None);
    }

    #[test]
    fn files_decode_as_people_save_them() {
        let utf16 = "\u{FEFF}a\r\nb".encode_utf16().flat_map(u16::to_le_bytes);
        for bytes in [
            b"\xEF\xBB\xBFa\r\nb".to_vec(),
            b"a\rb".to_vec(),
            utf16.collect(),
        ] {
            assert_eq!(Source::decode("k.cu", &bytes).text, "a\nb");
        }
    }
}
