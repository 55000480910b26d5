//! Reading the compilers' messages. nvcc writes `file(12): error: what`, and g++ writes
//! `file:12:5: error: what`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use warpbook_device::{Site, compiler::advice, sim};

use crate::{Finding, files::Files};

/// Later errors are mostly echoes of the first.
const MOST_ERRORS: usize = 5;
const MOST_WARNINGS: usize = 5;
const LONGEST_MESSAGE: usize = 400;

/// How the headers of those of NVIDIA's libraries begin that need more than the runtime.
const LIBRARIES: [&str; 11] = [
    "cublas", "cudnn", "cufft", "cusolver", "cusparse", "cutensor", "nccl", "npp", "nvjpeg",
    "nvml", "nvshmem",
];

/// The system's words for trouble that is the machine's, whichever line they are reported on.
const MACHINE_TROUBLE: [&str; 7] = [
    "No space left on device",
    "Disk quota exceeded",
    "File size limit exceeded",
    "Cannot allocate memory",
    "out of memory",
    "memory exhausted",
    "error while writing",
];

struct Entry<'a> {
    site: Site,
    column: Option<usize>,
    is_error: bool,
    message: &'a str,
}

fn entry(line: &str) -> Option<Entry<'_>> {
    let severities = [
        ": error",
        ": fatal error",
        ": catastrophic error",
        ": warning",
    ];
    let found = severities
        .into_iter()
        .filter_map(|it| Some((line.find(it)?, it)));
    let (at, severity) = found.min().filter(|_| !line.starts_with(' '))?;
    let (place, (_, message)) = (&line[..at], line[at + 2..].split_once(": ")?);
    let (site, column) = match place.strip_suffix(')') {
        Some(place) => (place.rsplit_once('(')?, None),
        None => {
            let (rest, column) = place.rsplit_once(':')?;
            (rest.rsplit_once(':')?, column.parse().ok())
        }
    };
    Some(Entry {
        site: Site {
            file: site.0.to_owned(),
            line: site.1.parse().ok()?,
        },
        column,
        is_error: severity != ": warning",
        message,
    })
}

/// The line that an indented note of nvcc's names: `instantiation of ... at line 12 of file`.
fn noted(line: &str) -> Option<Site> {
    let (number, file) = line.rsplit_once("at line ")?.1.split_once(" of ")?;
    Some(Site {
        file: file.to_owned(),
        line: number.parse().ok()?,
    })
}

/// The files that a log names.
pub(super) fn files(log: &str) -> impl Iterator<Item = PathBuf> {
    let sites = log
        .lines()
        .filter_map(|line| entry(line).map(|it| it.site).or_else(|| noted(line)));
    sites.map(|site| site.file.into())
}

fn missing_header(message: &str) -> Option<&str> {
    message.strip_suffix(": No such file or directory")
}

/// The header that a failed build did not find.
pub(super) fn lacking_header(log: &str) -> Option<&str> {
    log.lines()
        .find_map(|line| missing_header(entry(line)?.message))
}

/// An error if a failed build's log shows that the machine was at fault.
pub(super) fn rule_out_the_machine(log: &str) -> Result<()> {
    // Indented lines quote the program, which may say anything.
    let mut own_words = log.lines().filter(|line| !line.starts_with(' '));
    let trouble = own_words.find(|line| MACHINE_TROUBLE.iter().any(|it| line.contains(it)));
    ensure!(
        trouble.is_none(),
        "the compiler could not work: {}",
        trouble.unwrap_or_default()
    );
    Ok(())
}

/// The mistakes in a failed build's log. A log that names none is the machine's trouble.
pub(super) fn errors(log: &str, files: &Files) -> Result<Vec<Finding>> {
    rule_out_the_machine(log)?;
    let lines: Vec<&str> = log.lines().collect();
    let found = (0..lines.len()).filter_map(|at| error(&lines[at..], files));
    let found: Vec<Finding> = found.take(MOST_ERRORS).collect();
    ensure!(
        !found.is_empty(),
        "the compiler failed, and names no mistake:\n{}",
        log.trim()
    );
    Ok(found)
}

fn error(lines: &[&str], files: &Files) -> Option<Finding> {
    let compile = |site, message: &str, cure: &str| {
        Finding::new(
            sim::Kind::Compile,
            site,
            message.chars().take(LONGEST_MESSAGE).collect(),
            cure,
        )
    };
    if let Some(message) = lines[0].strip_prefix("At end of source: error: ") {
        let mut site = files.nowhere();
        site.line = files.with_text(&site.file, |text| {
            text.trim_end().lines().count().max(1) as u32
        });
        let cure = "Give every opening brace and parenthesis its closing one.";
        return Some(compile(
            site,
            &format!("the file ends too soon: {message}"),
            cure,
        ));
    }
    // The assembler's lines are those of a text that nobody sees.
    if let Some(rest) = lines[0].strip_prefix("ptxas") {
        let (severity, message) = rest.split_once(" : ")?;
        let is_error = severity.contains("error") || message.starts_with("Unresolved");
        return is_error.then(|| compile(files.nowhere(), message.trim(), ""));
    }

    // The host's assembler has only `asm` statements to complain of.
    if let Some((_, message)) = lines[0]
        .split_once(": Error: ")
        .filter(|_| entry(lines[0]).is_none() && !lines[0].starts_with(' '))
    {
        return Some(compile(
            files.nowhere(),
            &format!("in an `asm` statement: {message}"),
            "",
        ));
    }

    let entry = entry(lines[0]).filter(|it| it.is_error)?;
    let notes = || lines[1..].iter().take_while(|line| line.starts_with(' '));
    let own = files.site(&entry.site);
    // An error inside a library's header ends with the program's line that led there.
    let led_from = || notes().filter_map(|line| files.site(&noted(line)?)).next();
    let caret = notes()
        .find(|line| line.trim() == "^")
        .map(|it| it.len().saturating_sub(2));
    let column = entry.column.or(caret).filter(|_| own.is_some());
    let site = own.or_else(led_from).unwrap_or_else(|| files.nowhere());

    let help = advice::for_error(entry.message, &Vec::from_iter(notes().copied()).join("\n"));
    let finding = match missing_header(entry.message) {
        Some(header) if LIBRARIES.iter().any(|it| header.starts_with(it)) => Finding::new(
            sim::Kind::Unsupported,
            site,
            format!("`{header}` belongs to one of NVIDIA's libraries, which the simulator lacks"),
            "Write this step as a kernel, or run the program with a card and the CUDA toolkit.",
        ),
        Some(header) => compile(
            site,
            &format!("there is no header `{header}`"),
            "Check its name, or give its folder with -I.",
        ),
        None if entry.message.ends_with(": Permission denied") => compile(
            site,
            entry.message,
            "When work is graded, only CUDA's and the system's headers can be included.",
        ),
        None => compile(site, entry.message, &help),
    };
    Some(Finding { column, ..finding })
}

/// The warnings on the program's own lines.
pub(super) fn warnings(log: &str, files: &Files) -> Vec<String> {
    let own = log.lines().filter_map(entry).filter_map(|entry| {
        let Site { file, line } = files.site(&entry.site)?;
        Some(format!(
            "{file}:{line}: the compiler warns: {}",
            entry.message
        ))
    });
    let mut warnings: Vec<String> = Vec::new();
    for warning in own {
        // nvcc reads a file twice, for the device and for the host.
        if warnings.len() < MOST_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    warnings
}
