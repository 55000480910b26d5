//! What only NVIDIA's assembler rejects. Code for the simulator never passes through it, so a file
//! that may have such a fault is compiled for a GPU as well.

use crate::{
    Finding, Kind, Source,
    source::{Piece, pieces, without_comments},
};

/// Whether `text` has constant memory, or inline PTX that the `trusted` file lacks.
pub(super) fn is_in_doubt(text: &str, trusted: &str) -> bool {
    let code = without_comments(text);
    let mut strings = pieces(text).filter(|&(piece, _)| piece == Piece::String);
    code.contains("__constant__")
        || code.contains("asm") && strings.any(|(_, string)| !trusted.contains(string))
}

/// The assembler's first complaint in `log`, on the line of `source` that `ptx` has it from.
pub(super) fn finding(log: &str, ptx: &str, source: &Source) -> Option<Finding> {
    // It writes `ptxas input, line 40; error   : what`, or has no line.
    let complaints = log.lines().filter_map(|it| it.strip_prefix("ptxas"));
    let mut complaints = complaints.filter_map(|it| it.split_once(" : "));
    let (place, what) = complaints.find(|it| it.0.contains("error") || it.0.contains("fatal"))?;
    // An instruction that asks for another `.target` exists, on a newer GPU.
    if what.contains(".target") {
        return None;
    }
    let (line, cure) = if what.contains("constant data") {
        let code = without_comments(&source.text);
        let declared = code.lines().position(|it| it.contains("__constant__"));
        let cure =
            "a file has 64 KiB of `__constant__` memory in all; make a larger table `__device__`";
        (declared.map(|at| at as u32 + 1), cure)
    } else if what.contains("Unresolved") {
        (
            None,
            "a function that is declared and called also needs a body",
        )
    } else {
        let cure = "no GPU would load this; compare the instruction with NVIDIA's PTX manual";
        (source_line(place, ptx), cure)
    };
    let (line, message) = (line.unwrap_or(1), what.trim().to_owned());
    Some(Finding::new(
        Kind::Compile,
        &source.file,
        line,
        message,
        cure,
    ))
}

/// The kernel file's line for the line of `ptx` that `place` names.
fn source_line(place: &str, ptx: &str) -> Option<u32> {
    let (number, _) = place.split_once("line ")?.1.split_once(';')?;
    let before = ptx.lines().take(number.parse().ok()?);
    // `.loc FILE LINE COLUMN`, where the kernel file is number 1.
    let lines = before.filter_map(|it| match it.split_whitespace().collect::<Vec<_>>()[..] {
        [".loc", "1", line, ..] => line.parse().ok(),
        _ => None,
    });
    lines.last()
}
