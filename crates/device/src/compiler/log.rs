//! What the compiler's log says about the compile itself.

use super::{Request, headers::Header};

/// Whether all that NVRTC took for host code is generic lambdas and `constexpr` functions, which
/// nvcc accepts. A helper that merely lacks `__device__` stays the mistake that it is there.
pub(super) fn is_stricter_than_nvcc(log: &str) -> bool {
    let complaints = log.split("without execution space annotations").skip(1);
    let mut quoted = complaints.filter_map(|it| it.lines().nth(1)).peekable();
    quoted.peek().is_some() && quoted.all(|it| it.contains("auto") || it.contains("constexpr"))
}

/// Whether these words of the compiler's, or of its process's, say that an allocation failed. Its
/// front end, optimiser, assembler and C++ library each have their own.
pub(super) fn tells_of_no_memory(words: &str) -> bool {
    let endings = [
        "out of memory",
        "llocation failed",
        "llocation failure",
        "bad_alloc",
    ];
    // A line of the source is indented, and may say anything.
    let mut own = words
        .lines()
        .filter(|line| !line.starts_with("  ") || line.contains("what():"));
    own.any(|line| {
        endings.iter().any(|ending| line.ends_with(ending)) && !line.contains("#error")
            || line.starts_with("memory allocation of")
    })
}

/// The log with the source's line under each entry, as every release but 12.0 writes it.
pub(super) fn with_quotes(log: &str, request: &Request, headers: &[Header]) -> String {
    let quote = |entry: &str| {
        let (file, line) = entry.split_once("): ")?.0.rsplit_once('(')?;
        let text = match headers.iter().find(|header| header.name == file) {
            Some(header) => &header.text,
            None => (file == request.name).then_some(&request.source)?,
        };
        let line = text
            .lines()
            .nth(line.parse::<usize>().ok()?.checked_sub(1)?)?;
        Some(format!("  {line}\n"))
    };
    let entries = log.lines();
    (entries.map(|entry| format!("{entry}\n{}", quote(entry).unwrap_or_default()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_compilers_own_words_tell_of_no_memory() {
        for own in [
            "k.cu(65): catastrophic error: out of memory\n  f(){M63}\n",
            "LLVM ERROR: out of memory",
            "  what():  std::bad_alloc",
        ] {
            assert!(tells_of_no_memory(own), "{own}");
        }
        for quoted in [
            "k.cu(1): error: expected a \";\"\n  x // out of memory\n",
            "k.cu(1): catastrophic error: #error directive: out of memory\n",
        ] {
            assert!(!tells_of_no_memory(quoted), "{quoted}");
        }
    }
}
