//! What a student is told about a kernel that is wrong, or that prints.

use rayon::prelude::*;
use serde_json::json;
use warpbook_course::{Kind, present};

use crate::support::{assert_book_output, check, json_of, judge, solution};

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

/// The stage `guard`, with this statement after the thread's index.
fn guard_with(statement: &str) -> String {
    let start = "__global__ void add(const float* a, const float* b, float* c, int n)";
    format!(
        "{start}\n{{\n    int i = blockIdx.x * blockDim.x + threadIdx.x;\n    {statement}\n}}\n"
    )
}

#[test]
fn a_beginners_compile_errors_get_help() {
    let slips = [
        ("c[i] = 1 c[i] = 2;", "line before"),
        ("c[i] = a[idx];", "declare `idx`"),
        ("c[threadidx.x] = 1;", "`threadIdx`"),
        ("syncthreads();", "`__syncthreads`"),
        ("c[i] = __shfl_down(a[i], 1);", "`__shfl_down_sync`"),
        ("c[i] = __shfl_down_sync(a[i], 1);", "takes a mask"),
        ("i = blockIdx * blockDim;", "`.x`"),
        ("c[threadIdx] = 1;", "`.x`"),
        ("if i < n: c[i] = 1;", "parentheses"),
        ("a[i] = 1;", "`const`"),
        ("c[i][0] = 1;", "one index"),
        ("c[i] = a + b;", "a[i] + b[i]"),
        ("c = a[i];", "whole array"),
        ("atomicAdd(c[i], 1.0f);", "an address"),
        ("__shared__ float tile[n];", "`constexpr`"),
        ("__shared__ float sum = 0;", "no value"),
        ("return c[i];", "returns nothing"),
        ("float4 v = {}; v += v;", "one by one"),
        ("std::cout << i;", "printf"),
    ];
    slips.par_iter().for_each(|(statement, help)| {
        let first = &check("basics/guard", &guard_with(statement)).findings[0];
        assert!(
            first.kind == Kind::Compile && first.cure.contains(help),
            "{statement}: {first:?}"
        );
    });
}

#[test]
fn a_small_wrong_result_shows_input_expected_and_got() {
    let shown = |stage: &str, text: &str| {
        let feedback = present::feedback(&check(stage, text));
        anstream::adapter::strip_str(&feedback).to_string()
    };
    let sums = shown(
        "basics/guard",
        &guard_with("if (i < n - 1) c[i] = a[i] + b[i / 2 * 2];"),
    );
    assert_book_output("basics/side_by_side", sums.trim_end());

    let others = [
        ("basics/matrix", "bias[column]", "bias[row]"),
        ("histogram/base", "if (i >= n)", "if (i >= min(n, 8))"),
        ("matmul/naive", "b[p * n + col]", "b[col * k + p]"),
        ("nbody/rsqrt", "sum.w -= depth", "sum.w += depth"),
        ("utilization/serial", "sum = bias[o]", "sum = 0"),
    ];
    let others = others.map(|(stage, old, new)| shown(stage, &solution(stage).replace(old, new)));
    insta::assert_snapshot!(others.concat());
}

#[test]
fn printf_comes_from_one_input_which_the_file_may_choose() {
    let printed = |choice: &str, guard: &str| {
        let body = format!("if (i == 0) printf(\"%d\\n\", n);\n if ({guard}) c[i] = a[i] + b[i];");
        check("basics/guard", &format!("{choice}\n{}", guard_with(&body))).printed
    };
    assert_eq!(
        printed("// #define PRINT_INPUT 2", "i < n"),
        "[input 1 of 5: n = 5]\n5\n"
    );
    assert_eq!(
        printed("", "i < min(n, 256)"),
        "[input 2 of 5: n = 257]\n257\n"
    );
    assert_eq!(
        printed("#define PRINT_INPUT 3 // mine", "true"),
        "[input 3 of 5: n = 1000]\n1000\n"
    );
    assert!(printed("#define PRINT_INPUT 6", "i < n").contains("\n5: n = 20011\n"));
}
