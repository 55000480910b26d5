//! What the text around a call tells, where the debug information is silent.

/// Whether the call of `function` on this line is a statement of its own, so that its result is
/// dropped. A call that cannot be found there, as in a macro, counts as looked at.
pub(crate) fn is_bare_call(text: &str, line: u32, function: &str) -> bool {
    let code = text
        .lines()
        .take(line as usize)
        .map(|it| it.split("//").next().unwrap_or(it));
    let code = Vec::from_iter(code.filter(|it| !it.trim_start().starts_with('#')));
    let Some((last, earlier)) = code.split_last() else {
        return false;
    };
    let Some(at) = last.find(function) else {
        return false;
    };
    let before = earlier.join("\n") + "\n" + &last[..at];
    let before = before.trim_end().trim_end_matches("::").trim_end();
    // A `)` ends the head of an `if` or a loop, or is that of `(void)`.
    before.ends_with([';', '{', '}', ')']) || before.ends_with("else") || before.ends_with("*/")
}

/// The first argument of the allocating call on this line, without its cast and its `&`.
pub(crate) fn first_argument(text: &str, line: u32) -> Option<String> {
    let code = text.lines().nth((line as usize).checked_sub(1)?)?;
    let call = ["cudaMalloc", "cudaHostAlloc"]
        .iter()
        .find_map(|it| code.find(it))?;
    let (argument, _) = code[call..].split_once(',')?;
    let name = argument.rsplit_once('&')?.1.trim().trim_matches(['(', ')']);
    (!name.is_empty()).then(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_dropped_only_by_a_statement_of_its_own() {
        for (text, is_bare) in [
            ("{\n  cudaFree(p);", true),
            ("a = 1; // why\n  cudaFree(p);", true),
            ("if (p) cudaFree(p);", true),
            ("else\n#if A\n  ::cudaFree(p);", true),
            ("error = cudaFree(p);", false),
            ("CHECK(\n  cudaFree(p));", false),
            ("return cudaFree(p);", false),
            ("{ RELEASE(p);", false),
        ] {
            assert_eq!(
                is_bare_call(text, text.lines().count() as u32, "cudaFree"),
                is_bare,
                "{text}"
            );
        }
    }

    #[test]
    fn an_allocation_is_named_as_the_program_writes_it() {
        for (text, name) in [
            ("CHECK(cudaMalloc((void **)&d_a, n));", Some("d_a")),
            ("cudaMallocManaged(&(herd->age), n);", Some("herd->age")),
            (
                "cudaHostAlloc(reinterpret_cast<void **>(&a[i]), n, 0);",
                Some("a[i]"),
            ),
            ("cudaMalloc(out, n);", None),
        ] {
            assert_eq!(first_argument(text, 1).as_deref(), name);
        }
    }
}
