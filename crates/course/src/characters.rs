//! Mistakes that an editor does not show: characters pasted from slides, and comments that run on.

use crate::{
    Finding, Kind, Related, Row, Source,
    source::{Piece, pieces},
};

/// Later ones can wait until these are mended.
const MOST_CHARACTERS: usize = 5;

/// Puts a cause that cannot be seen before the findings that it led to.
pub(crate) fn explain(row: &mut Row) {
    let Some(first) = row.findings.first().filter(|_| !row.is_unsupported()) else {
        return;
    };
    let strays = strays(&row.source.text);
    let is_echo = |error: &Finding| {
        error.kind == Kind::Compile && strays.iter().any(|stray| stray.line == error.line)
    };
    if is_echo(first) {
        row.findings = name_each(&strays, &row.source.file);
    } else {
        // A lost line that costs only a goal must not cost the rest of the marks.
        let kind = match row.is_right() {
            true => Kind::Technique,
            false => Kind::Compile,
        };
        let cause = swallowed_line(&row.source, kind);
        row.findings.splice(..0, cause);
    }
}

/// A character outside comments and strings that the compiler cannot read.
struct Stray {
    character: char,
    line: u32,
    column: usize,
}

fn strays(text: &str) -> Vec<Stray> {
    let (mut found, mut line, mut column) = (Vec::new(), 1, 1);
    for (piece, text) in pieces(text) {
        for character in text.chars() {
            let is_plain = character.is_ascii_graphic() || character.is_ascii_whitespace();
            // A file with a zero byte has been refused as binary.
            if piece == Piece::Code && !is_plain && character != '\0' {
                found.push(Stray {
                    character,
                    line,
                    column,
                });
            }
            (line, column) = match character {
                '\n' => (line + 1, 1),
                _ => (line, column + 1),
            };
        }
    }
    found
}

/// A finding for the first use of each character.
fn name_each(strays: &[Stray], file: &str) -> Vec<Finding> {
    let mut firsts: Vec<&Stray> = Vec::new();
    for stray in strays {
        let is_new = firsts.iter().all(|it| it.character != stray.character);
        if is_new && firsts.len() < MOST_CHARACTERS {
            firsts.push(stray);
        }
    }
    let describe = |first: &Stray| {
        let character = first.character;
        let (name, cure) = name_and_cure(character);
        let mut message = match character {
            char::REPLACEMENT_CHARACTER => format!("this is {name}"),
            _ => format!("this is {name} (U+{:04X})", u32::from(character)),
        };
        message += ", which the compiler cannot read";
        let count = strays.iter().filter(|it| it.character == character).count();
        if count > 1 {
            message += &format!("; the code has {count} of them");
        }
        let cure = format!("{cure}; such characters come from slides, PDF files and input methods");
        Finding {
            column: Some(first.column),
            ..Finding::new(Kind::Compile, file, first.line, message, &cure)
        }
    };
    firsts.into_iter().map(describe).collect()
}

fn name_and_cure(character: char) -> (String, &'static str) {
    const SPACE: &str = "type an ordinary space in its place";
    const RETYPE: &str = "type it again in plain ASCII";
    let unseen = |name: &str, cure| (name.to_owned(), cure);
    let seen = |name: &str, cure| (format!("{name} `{character}`"), cure);
    match character {
        '\u{A0}' | '\u{2007}' | '\u{202F}' => unseen("a no-break space", SPACE),
        '\u{3000}' => unseen("an ideographic space", SPACE),
        '\u{200B}' | '\u{FEFF}' => unseen("a zero-width space", "delete it, or retype the line"),
        _ if character.is_whitespace() => unseen("a special space", SPACE),
        '\0'..='\u{9F}'
        | '\u{AD}'
        | '\u{200C}'..='\u{200F}'
        | '\u{202A}'..='\u{202E}'
        | '\u{2060}'..='\u{206F}' => {
            unseen("an invisible character", "delete it, or retype the line")
        }
        char::REPLACEMENT_CHARACTER => unseen("a character outside ASCII and not in UTF-8", RETYPE),
        '“'..='‟' | '″' => seen("the curly quote", "type a straight `\"` in its place"),
        '‘'..='‛' | '′' => seen("the curly quote", "type a straight `'` in its place"),
        '‐'..='―' | '−' => seen("the dash", "type `-` in its place, or `--` if it was two"),
        '×' | '∗' | '·' => seen("the multiplication sign", "type `*` in its place"),
        'ﬀ'..='ﬆ' => seen("the ligature", "type its letters one by one"),
        '！'..='～' => seen("the full-width character", RETYPE),
        _ => seen("the non-ASCII character", RETYPE),
    }
}

/// A `//` comment that ends in a backslash, and so takes the next line's code with it.
fn swallowed_line(source: &Source, kind: Kind) -> Option<Finding> {
    let lines: Vec<&str> = source.text.lines().collect();
    let mut line = 1;
    pieces(&source.text).find_map(|(piece, text)| {
        let here = line;
        line += text.matches('\n').count();
        let comment = text.strip_prefix("//").filter(|_| piece == Piece::Comment);
        // Whoever comments out the first line of a macro means the rest to go too.
        let words = comment?.strip_suffix('\\')?.trim_start();
        let next = lines.get(here).filter(|_| !words.starts_with("#define"))?;
        let is_code = |(piece, text): (Piece, &str)| piece == Piece::Code && ";{}(#".contains(text);
        pieces(next).any(is_code).then_some(())?;

        let message = "this comment ends in a backslash, so the next line is part of the comment";
        let cure = match words.ends_with(|last: char| last.is_ascii()) || words.is_empty() {
            true => "delete the backslash",
            false => {
                "in Shift JIS, GBK and Big5, some characters end in the byte of a backslash: save \
                 the file as UTF-8, or end the comment with a full stop"
            }
        };
        let here = here as u32;
        Some(Finding {
            related: Some(Related {
                line: here + 1,
                message: "the compiler never sees this line".to_owned(),
            }),
            ..Finding::new(kind, &source.file, here, message.to_owned(), cure)
        })
    })
}
