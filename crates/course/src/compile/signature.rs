//! Holding a kernel to the parameter list that its host code passes.
//!
//! The compiler does the comparing, so typedefs, parameter names, `const` and `__restrict__` make
//! no difference.

use crate::{Finding, Kind, Source};

/// The made-up file in which the assertions stand, one to a line.
const FILE: &str = "warpbook_signatures";

/// The part of `name(parameters)` before the parenthesis.
pub(crate) fn name(signature: &str) -> &str {
    signature.split('(').next().unwrap_or_default().trim()
}

/// Code to append to the file, which compiles only if each kernel has its signature.
pub(super) fn assertions(signatures: &[&str]) -> String {
    let mut code = include_str!("../../kernels/signature.h").to_owned();
    code += &format!("#line 1 \"{FILE}\"\n");
    for signature in signatures {
        let name = name(signature);
        let parameters = signature.trim_start().trim_start_matches(name);
        code += &format!(
            "static_assert(warpbook_check::Alike<decltype(&{name}), void (*){}>::value_, \"\");\n",
            parameters.replace('\n', " ")
        );
    }
    code
}

/// A finding for each kernel whose assertion `log` complains of.
pub(super) fn findings(log: &str, signatures: &[&str], source: &Source) -> Vec<Finding> {
    let failed = |index: usize| log.contains(&format!("{FILE}({}): error", index + 1));
    // When every parameter list is right, what is left is a function that is not `__global__`.
    let any_failed = (0..signatures.len()).any(failed);
    let blamed = signatures
        .iter()
        .enumerate()
        .filter(|&(index, _)| failed(index) || !any_failed);
    let mut numbered = source.text.lines().zip(1..);
    let any_kernel = numbered.find_map(|(text, line)| text.contains("__global__").then_some(line));
    let describe = |(_, signature): (usize, &&str)| {
        let (name, line) = (name(signature), source.line_of(name(signature)));
        let fault = match line {
            None => format!("the file has no kernel `{name}`"),
            Some(_) if any_failed => {
                format!("`{name}` is not declared as the host code launches it")
            }
            Some(_) => format!("`{name}` must be a `__global__` function with a body"),
        };
        let message = format!("{fault}; expected `__global__ void {signature}`");
        let cure =
            "keep the stub's declaration: the host passes exactly these arguments, in this order";
        Finding::new(
            Kind::Signature,
            &source.file,
            line.or(any_kernel).unwrap_or(1),
            message,
            cure,
        )
    };
    blamed.map(describe).collect()
}
