//! What a student is told about a kernel that is wrong, or that prints.

use serde_json::json;

use crate::support::{json_of, judge, solution};

#[test]
fn compile_and_signature_errors_point_into_the_students_file() {
    let right = solution("histogram/base");
    let slips = [
        ("bin += bin_count;", "bin += bin_cuont;"),
        ("// END SOLUTION\n}", ""),
        ("void histogram", "void histo"),
        ("int n, unsigned* bins", "unsigned* bins, int n"),
        ("__global__", "__device__"),
        ("extern", "#include \"mine.h\"\nextern"),
    ];
    let transcript = slips.map(|(old, new)| {
        let outcome = judge(&right.replacen(old, new, 1), "");
        assert_eq!(outcome.status, 1, "{new}: {}", outcome.stderr);
        outcome
            .stdout
            .split("histogram on the")
            .next()
            .unwrap()
            .to_owned()
    });
    insta::assert_snapshot!(transcript.concat());
}

#[test]
fn a_declaration_may_differ_in_all_but_its_types() {
    let kernel = solution("histogram/base")
        .replace(
            "extern \"C\"",
            "#include <cuda_runtime.h>\n#include <stdint.h>\nstatic_assert(true);",
        )
        .replace(
            "const int* values, int n,",
            "int32_t* __restrict__ values, const int n,",
        )
        .replace("unsigned* bins", "uint32_t bins[]");
    let outcome = judge(&kernel, "");
    assert_eq!(outcome.status, 0, "{}", outcome.stdout);
}

#[test]
fn a_wrong_answer_shows_where_and_gets_no_figures() {
    let kernel = solution("histogram/base").replace("i >= n", "i >= n - 1");
    insta::assert_snapshot!(judge(&kernel, "").stdout);
    let row = &json_of(&judge(&kernel, "--json"))["stages"][0];
    assert_eq!(
        (&row["findings"][0]["kind"], &row["findings"][0]["file"]),
        (&json!("wrong-result"), &json!("mine.cu"))
    );
    assert!(row.get("counters").is_none() && row.get("timing").is_none());
}

#[test]
fn a_kernels_printf_stays_out_of_the_json_and_cannot_command_the_terminal() {
    let print = "if (i == 0) printf(\"\\033[2Jn is %d\\n\", n);\n    if (i >= n)";
    let kernel = solution("histogram/base").replace("if (i >= n)", print);
    assert!(
        json_of(&judge(&kernel, "--json"))["stages"][0]["printed"]
            .as_str()
            .unwrap()
            .contains("n is 1")
    );
    assert!(judge(&kernel, "").stdout.contains("\u{FFFD}[2Jn is 1\n"));
}
