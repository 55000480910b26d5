//! A course folder, from its author's check to the marks.

use std::fs;

use serde_json::Value;
use walkdir::WalkDir;
use warpbook_course::source::without_markers;

use super::{Folder, assert_has};
use crate::support::{command, outcome_of, run_in};

const CHAPTER: &str = include_str!("../../../book/src/instructors/example/chapter.toml");
const PROBLEM: &str = include_str!("../../../book/src/instructors/example/problem.cu");
pub const NAIVE: &str = include_str!("../../../book/src/instructors/example/01_naive.cu");
const TILED: &str = include_str!("../../../book/src/instructors/example/02_tiled.cu");
const TOML: &str = "course/chapters/convolution/chapter.toml";

/// A folder with the book's example in `course/`.
pub(super) fn convolution() -> Folder {
    let folder = Folder::empty();
    folder.write(TOML, CHAPTER);
    folder.write("course/chapters/convolution/problem.cu", PROBLEM);
    for (stem, solution) in [("01_naive", NAIVE), ("02_tiled", TILED)] {
        folder.write(&format!("course/solutions/convolution/{stem}.cu"), solution);
        folder.write(
            &format!("course/book/src/convolution/{stem}.md"),
            format!(
                "# Lesson {stem}\n\n## Hints\n<details><summary>1</summary>\n\nThink of {stem}.\n\n</details>\n\n\
                 {{{{#include ../../../chapters/convolution/chapter.toml}}}}\n\n\
                 <details class=\"solution\">\nsum = secret;\n</details>\n"
            ),
        );
    }
    folder
}

/// Every file below `path` in one text, each after its name.
fn everything_in(folder: &Folder, path: &str) -> String {
    let files = WalkDir::new(folder.path(path))
        .into_iter()
        .map(Result::unwrap);
    let files = files.filter(|it| it.file_type().is_file());
    let text = |it: walkdir::DirEntry| {
        let name = it.path().display().to_string();
        name + &String::from_utf8_lossy(&fs::read(it.path()).unwrap())
    };
    files.map(text).collect()
}

#[test]
fn an_assignment_is_handed_out_stage_by_stage_solved_and_graded() {
    assert!(CHAPTER.lines().count() + PROBLEM.lines().count() < 80);
    let folder = convolution();
    folder.write("course/book/src/deadlines.md", "# When to hand in\n");
    folder.succeeds("init ann --from course --chapters convolution/naive");
    let student = |line: &str| run_in(&folder.path("ann"), &format!("warpbook {line}"));

    assert!(!folder.path("ann/kernels/convolution/02_tiled.cu").exists());
    assert!(!everything_in(&folder, "ann").contains("Lesson 02_tiled"));
    assert_has(
        &folder.read("ann/book/src/SUMMARY.md"),
        "- [When to hand in](deadlines.md)",
    );
    assert_has(&student("hint").stdout, "Think of 01_naive.");
    assert_has(&student("solution").stderr, "turned off");
    assert_eq!(
        student("update --from ../course --chapters convolution/tiled").status,
        0
    );
    assert_has(&student("update").stdout, "up to date");
    let handout = everything_in(&folder, "ann");
    for secret in [
        "side = 11",
        "sum = secret",
        "* filter[i * side + j];\n    int row",
    ] {
        assert!(!handout.contains(secret), "{secret}");
    }
    assert_has(
        &folder.read("ann/book/src/SUMMARY.md"),
        "(convolution/02_tiled.md)",
    );
    assert_has(&student("list").stdout, "convolution/tiled  todo");

    // Right for every filter that the handout has.
    let narrow = NAIVE.replace("i < side;", "i < min(side, 5);");
    folder.write(
        "ann/kernels/convolution/01_naive.cu",
        without_markers(&narrow),
    );
    folder.write(
        "ann/kernels/convolution/02_tiled.cu",
        without_markers(TILED),
    );
    let checked = student("check");
    assert_eq!(checked.status, 0, "{}{}", checked.stdout, checked.stderr);
    folder.write("bob/kernels/convolution/02_tiled.cu", NAIVE);

    let marks = folder.succeeds("grade ann bob --from course --csv");
    assert_has(&marks, "ann,fail,pass,1,2");
    assert_has(&marks, "bob,missing,fail,0,2");
    let feedback = folder.read("feedback/ann.txt");
    assert_has(&feedback, "a hidden case fails");
    assert!(
        !feedback.contains("side = 11") && !feedback.contains("out["),
        "{feedback}"
    );

    assert_has(
        &student("reset convolution/naive").stdout,
        "is the stub again",
    );
}

#[test]
fn a_new_course_passes_its_authors_check_until_a_stub_would_do() {
    let folder = Folder::empty();
    folder.succeeds("new .");
    folder.refuses("new .", "overwrites nothing");
    assert_has(
        &folder.succeeds("stubs --check --from ."),
        "the solution passes, and the stub fails",
    );

    let file = "solutions/reverse/01_threads.cu";
    folder.write(file, without_markers(&folder.read(file)));
    let outcome = folder.run("stubs --check --from .");
    assert_eq!(outcome.status, 1);
    assert_has(&outcome.stdout, "the stub is the whole solution");
}

#[test]
fn an_error_in_a_chapters_files_names_its_line_and_the_cure() {
    let folder = convolution();
    for (old, new, line, words) in [
        ("flops =", "flop =", 11, "`flops`"),
        ("side * side", "side * sides", 6, "Did you mean `side`?"),
        ("side * side", "side / 2", 6, "must be a whole number"),
        ("arrays.out", "arrays.outs", 7, "Did you mean `out`?"),
        (
            "float* out",
            "float3* out",
            4,
            "cannot have the type `float3`",
        ),
        (
            "int side)",
            "int side, int step)",
            4,
            "give it a value in `simulator`",
        ),
        ("side = 5", "side = 5, seed = 2", 8, "rename the dimension"),
        ("rows = 19", "row = 19", 14, "Did you mean `rows`?"),
        ("rows = 19", "rows = 3e9", 14, "`int` cannot hold"),
        ("rows = 19", "image = \"cat.npy\"", 14, "there is no file"),
        ("rows = 19", "image = \"problem.cu\"", 14, "numpy.save"),
        ("[\"tiled\"]", "[\"tile\"]", 25, "Did you mean `tiled`?"),
        (
            "\"imbalance\"",
            "\"imbalanc\"",
            18,
            "Did you mean `imbalance`?",
        ),
    ] {
        folder.write(TOML, CHAPTER.replace(old, new));
        for words in ["chapter.toml", &format!("line {line}"), words] {
            folder.refuses("chapter convolution --from course", words);
        }
    }
    folder.write(TOML, CHAPTER);
    folder.write(
        "course/solutions/convolution/01_naive.cu",
        NAIVE.replace("// BEGIN", "//BEGIN"),
    );
    folder.refuses(
        "init x --from course",
        "01_naive.cu: line 4: expected `// BEGIN SOLUTION`",
    );
}

/// A chapter with the parts of the format that the convolution does without.
fn keep_positive() -> Folder {
    let folder = Folder::empty();
    folder.write(
        "chapters/keep/chapter.toml",
        r#"about = "x"
        [[problem]]
        stages = ["copies"]
        function = "void keep(const int* in, int* out, int* count, int n)"
        memory = "pinned"
        arrays = { in = { length = "n" }, out = { length = "n", used = "count" }, count = { length = 1 } }
        make = "void make(int* in, int n, const char* signs)"
        simulator = { n = 50, signs = "mixed" }
        cases = [{ n = 3, in = "three.npy" }, { signs = "negative" }]
        threads = 64
        [[problem]]
        stages = ["whole"]
        prints = "void report(int n)"
        simulator = { n = 6 }
        [[goal]]
        stages = ["copies"]
        figure = "allocations"
        value = "allocations"
        at_most = 1
        cure = "allocate once""#,
    );
    folder.write(
        "chapters/keep/problem.cu",
        r#"#include <cstdio>
        void make(int* in, int n, const char* signs) { for (int i = 0; i < n; i++) in[i] -= *signs == 'm' ? 50 : 200; }
        void keep(const int* in, int* out, int* count, int n) {
            *count = 0;
            for (int i = 0; i < n; i++) if (in[i] > 0) out[(*count)++] = in[i];
        }
        void report(int n) { printf("square %d\n", n * n); }"#,
    );
    let header = "{'descr': '<i4', 'fortran_order': False, 'shape': (3,), }\n";
    let length = [header.len() as u8, 0];
    let values: &[u8] = bytemuck::cast_slice(&[7i32, -1, 9]);
    folder.write(
        "chapters/keep/three.npy",
        [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), values].concat(),
    );
    folder.write("solutions/keep/1_copies.cu", KEEP);
    folder.write("solutions/keep/2_whole.cu", WHOLE);
    folder
}

const KEEP: &str = "__global__ void scan(const int* in, int* out, int* count, int n) {
    if (threadIdx.x > 0) return;
    int kept = 0;
    for (int i = 0; i < n; i++) out[i] = 0;
    for (int i = 0; i < n; i++) if (in[i] > 0) out[kept++] = in[i];
    *count = kept;
}
void keep(const int* in, int* out, int* count, int n) {
    // BEGIN SOLUTION
    int* staged;
    cudaMalloc(&staged, n * sizeof(int));
    cudaMemcpy(staged, in, n * sizeof(int), cudaMemcpyHostToDevice);
    scan<<<1, 32>>>(staged, out, count, n);
    cudaFree(staged);
    // END SOLUTION
} // THREADS
";

const WHOLE: &str = "#include <cstdio>
// BEGIN SOLUTION
__global__ void square(int n) { printf(\"square %d\\n\", n * n); }
int main(int, char** words) { square<<<1, 1>>>(atoi(words[1])); return cudaDeviceSynchronize(); }
// END SOLUTION
";

#[test]
fn inputs_come_from_files_and_makers_and_a_dimension_is_an_option() {
    let report = keep_positive().succeeds("chapter keep --json --from . --n 70 --signs negative");
    let report: Value = serde_json::from_str(&report).unwrap();
    let [copies, whole] = [0, 1].map(|it| &report["stages"][it]);
    assert_eq!(copies["problem"], "n = 70, signs = negative");
    assert_eq!(copies["parameters"]["threads"], 64);
    // Warpbook's own three allocations do not count.
    assert_eq!(copies["goals"][0]["value"], 1.0);
    assert_eq!(whole["verdict"], "pass");
}

/// Large inputs are drawn on the same threads that check the stages.
#[test]
fn a_large_input_needs_no_spare_thread() {
    let folder = keep_positive();
    let line = "warpbook chapter keep --from . --stage copies --n 140000";
    let mut command = command(folder.root(), line);
    // Two values to try make two tasks, which go to the pool.
    let command = command.args(["--threads", "32,64"]);
    let outcome = outcome_of(command.env("RAYON_NUM_THREADS", "1"));
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
}

#[test]
fn a_mistake_is_named_on_its_line() {
    let folder = keep_positive();
    for (stage, text, line, words) in [
        (
            "copies",
            KEEP.replace("= in[i]", "= in[i] + 1"),
            8,
            "out[0] is 8, not 7",
        ),
        (
            "copies",
            KEEP.replace("cudaFree(staged);", ""),
            8,
            "error[race]",
        ),
        (
            "copies",
            KEEP.replace("cudaFree(staged);", "cudaFree(staged);\ncudaFree(staged);"),
            15,
            "error[double-free]",
        ),
        (
            "copies",
            KEEP.replace("void keep(const", "void keep("),
            8,
            "has no `void keep(const int* in,",
        ),
        (
            "whole",
            WHOLE.replace("n * n", "n + n"),
            4,
            "`square 12` in the place of `square 36`",
        ),
    ] {
        folder.write("mine.cu", text);
        let outcome = folder.run(&format!(
            "chapter keep --from . --stage {stage} --kernel mine.cu"
        ));
        assert_eq!(outcome.status, 1, "{}", outcome.stderr);
        assert_has(&outcome.stdout, words);
        assert_has(&outcome.stdout, &format!("mine.cu:{line}"));
    }
}
