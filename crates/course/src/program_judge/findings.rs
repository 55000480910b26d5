//! A program's mistakes as a chapter's findings, which lie in the student's one file.

use warpbook_runtime::{self as runtime, Report};

use super::answer::Answer;
use crate::{Finding, Kind, Related, Source, program::Problem};

/// The file that is being judged.
pub(crate) struct Blame<'a> {
    pub problem: &'a Problem,
    pub source: &'a Source,
}

impl Blame<'_> {
    /// A finding that belongs to no one line.
    pub fn general(&self, kind: Kind, message: String, cure: &str) -> Finding {
        let name = match self.problem.is_whole_program {
            true => "main",
            false => &self.problem.function.name,
        };
        Finding::new(
            kind,
            &self.source.file,
            self.source.line_of(name).unwrap_or(1),
            message,
            cure,
        )
    }

    /// The findings of a build that failed.
    pub fn rejection(&self, findings: &[runtime::Finding]) -> Vec<Finding> {
        let function = &self.problem.function;
        let convert = |found: &runtime::Finding| {
            let is_missing = found.message.ends_with("no file defines it");
            let (kind, message, cure) = if found.message.ends_with("has no `main`") {
                (
                    Kind::Signature,
                    found.message.clone(),
                    "write `int main(int argc, char** argv)`",
                )
            } else if found.message.starts_with("`main` is defined") {
                (
                    Kind::Signature,
                    "the file has a `main`".to_owned(),
                    "remove it: Warpbook's own calls your function",
                )
            } else if is_missing && found.message.starts_with(&format!("`{}(", function.name)) {
                let cure = "define it with exactly these parameters, and neither `static` nor `__global__`";
                (
                    Kind::Signature,
                    format!("the file has no `{function}`"),
                    cure,
                )
            } else if is_missing {
                return Finding {
                    cure: "Define it in this file.".to_owned(),
                    ..self.convert(found)
                };
            } else {
                return self.convert(found);
            };
            self.general(kind, message, cure)
        };
        findings.iter().map(convert).collect()
    }

    pub fn convert(&self, found: &runtime::Finding) -> Finding {
        use runtime::Kind::*;
        let kind = match found.kind {
            Common(kind) => kind,
            BadCopy | HostPointer | DevicePointer | UseAfterFree | DoubleFree | BadFree => {
                Kind::OutOfBounds
            }
            Limit => Kind::Timeout,
            RefusedLaunch => Kind::Signature,
            _ => Kind::Assert,
        };
        let message = match found.kind {
            Common(_) => found.message.clone(),
            exact => format!("[{exact}] {}", found.message),
        };
        let mut finding = self.general(kind, message, &found.cure);
        // Lines of the generated `main` would mean nothing to the student.
        if found.file == self.source.file {
            (finding.line, finding.column) = (found.line, found.column);
        }
        let mut places = found.places().filter(|it| it.file == self.source.file);
        finding.related = places.next().map(|it| Related {
            line: it.line,
            message: it.message.clone(),
        });
        for place in places {
            finding.message += &format!(" (line {}: {})", place.line, place.message);
        }
        finding
    }

    /// What is wrong with how a program ended, or with what a whole program printed.
    pub fn ending(&self, report: &Report, answer: &Answer, has_returned: bool) -> Option<Finding> {
        let said = report
            .stderr
            .lines()
            .last()
            .map(|it| format!(": {it:.200}"));
        let (kind, message, cure) = match report.exit_code {
            Some(0) if self.problem.is_whole_program => (
                Kind::WrongResult,
                answer.misprint(&report.stdout)?,
                "print just what the lesson asks for",
            ),
            Some(0) if has_returned => return None,
            Some(0) | None => (
                Kind::WrongResult,
                "the program ends before its work is done".to_owned(),
                "return from the function, and do not call `exit`",
            ),
            Some(status) => (
                Kind::Assert,
                format!(
                    "the program ends with status {status}{}",
                    said.unwrap_or_default()
                ),
                "find the check that failed, and what led to it",
            ),
        };
        Some(self.general(kind, message, cure))
    }

    /// All that is said of a hidden case. Any word of the program's own could give the case away.
    pub fn hidden(&self, findings: &[Finding]) -> Finding {
        let cure =
            "think of sizes and values that the task allows and that your own checks leave out";
        match crate::finding::are_our_limits(findings) {
            true => self.general(
                Kind::Unsupported,
                "a hidden case needs something that the simulator lacks".to_owned(),
                "",
            ),
            false => self.general(Kind::WrongResult, "a hidden case fails".to_owned(), cure),
        }
    }
}

/// The error for a `problem.cu` that does not build.
pub(crate) fn in_problem_file(findings: &[runtime::Finding], source: &Source) -> String {
    let lines = findings.iter().map(|it| {
        match it.message.strip_suffix(" is used, but no file defines it") {
            Some(name) => format!(
                "{}: define {name}, with the parameters that chapter.toml gives it",
                source.file
            ),
            None if it.file == source.file => {
                format!("{}: line {}: {}", it.file, it.line, it.message)
            }
            None => format!("{} does not fit chapter.toml: {}", source.file, it.message),
        }
    });
    Vec::from_iter(lines).join("\n")
}
