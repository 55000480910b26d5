//! The scheme, earlier stages' solutions, and alike submissions.

use serde_json::json;
use warpbook_course::source::without_markers;

use super::{BASE, Folder, assert_has, exports::marks};
use crate::support::{exercises, run_in, solution};

#[test]
fn a_scheme_keeps_its_seed_from_students_and_from_being_overwritten() {
    let folder = Folder::empty();
    folder.write(
        "ann/02_guard.cu",
        solution("basics/guard").replace('+', "-"),
    );
    let line = "scheme s.toml --stages guard,matrix --weights 2,0.5 --technique-credit 0.25";
    assert_has(&folder.succeeds(line), "2 stages for 2.5 points");
    folder.refuses(line, "its seed would be lost");

    let sheet = folder.grade("ann --scheme s.toml").0;
    let seed = sheet["seed"].to_string();
    assert!(seed.len() > 12);
    assert_has(&folder.read("s.toml"), &format!("seed = {seed}\n"));
    assert_eq!(marks(&sheet), ["ann fail missing"]);
    assert!(!folder.read("feedback/ann.txt").contains(&seed));
    folder.refuses("grade ann --scheme s.toml --seed 2", "cannot be used with");
}

#[test]
fn a_mistake_in_a_scheme_is_named() {
    let folder = Folder::empty();
    folder.write("ann/kernels/notes", "");
    let right = "format = 1\nseed = 5\ntechnique_credit = 0.5\n[points]\nhistogram = 2\n";
    for (old, new, words) in [
        ("format = 1", "format = 2", "it has format 2"),
        ("seed", "sead", "sead"),
        ("0.5", "5", "from 0 to 1"),
        ("= 2", "= nan", "from 0 to"),
        ("histogram", "histogam", "no chapter `histogam`"),
        ("histogram = 2", "", "names no stage"),
    ] {
        folder.write("s.toml", right.replace(old, new));
        folder.refuses("grade ann --scheme s.toml", words);
    }
    folder.write("s.toml", format!("{right}\"histogram/base\" = 0\n"));
    assert_eq!(folder.grade("ann --scheme s.toml").0["out_of"], 12.0);
}

#[test]
fn the_stages_that_were_handed_out_count() {
    let folder = Folder::empty();
    for student in ["handout", "ann", "bob", "eve"] {
        folder.succeeds(&format!(
            "init {student} --chapters basics/guard,basics/banks"
        ));
    }
    // No student decides what counts.
    folder.write(
        "eve/warpbook.toml",
        "format = 1\nchapters = ['basics/guard']",
    );
    for line in ["ann bob eve", "eve --handout handout"] {
        assert_eq!(folder.grade(line).0["out_of"], 2.0, "{line}");
    }
    let within = run_in(&folder.path("handout"), "warpbook grade ../eve --csv");
    assert_has(&within.stdout, "eve,todo,todo,0,2");
}

#[test]
fn the_first_stages_solution_earns_nothing_at_any_later_one() {
    let (folder, all) = (Folder::empty(), exercises());
    let chapter_of = |name: &str| name.split('/').next().unwrap().to_owned();
    let mut stages = Vec::new();
    for chapter in all.chunk_by(|a, b| chapter_of(&a.0) == chapter_of(&b.0)) {
        let first = without_markers(&solution(&chapter[0].0));
        let renamed = first.replace("int i =", "int  i /* mine */ =");
        for (name, stage) in &chapter[1..] {
            let path = stage.solution().unwrap().path;
            folder.write(&format!("ann/kernels/{path}"), &renamed);
            stages.push(name.as_str());
        }
    }
    let sheet = folder
        .grade(&format!("ann --stages {}", stages.join(",")))
        .0;
    assert_eq!(sheet["students"][0]["total"], 0.0, "{:?}", marks(&sheet));
}

#[test]
fn a_students_own_earlier_kernel_gets_no_technique_credit() {
    let folder = Folder::empty();
    let own = "extern \"C\" __global__ void histogram(const int* v, int n, unsigned* b, int m) {\n\
               int at = threadIdx.x + blockDim.x * blockIdx.x;\n\
               while (at < n) { atomicAdd(b + (v[at] % m + m) % m, 1); at += gridDim.x * blockDim.x; }\n}";
    let shared = "kernels/histogram/05_shared.cu";
    folder.write(&format!("repeats/{BASE}"), own);
    folder.write(&format!("repeats/{shared}"), own);
    folder.write(&format!("tries/{shared}"), own);
    let sheet = folder.grade("repeats tries --stages histogram/shared").0;
    assert_eq!(marks(&sheet), ["repeats fail", "tries technique"]);
}

#[test]
fn a_disguised_copy_is_pointed_at_and_the_usual_answer_is_not() {
    let folder = Folder::empty();
    let original = "extern \"C\" __global__ void add(const float* a, const float* b, float* c, int n) {\n\
                    long left = n - 1L - threadIdx.x - blockIdx.x * (long)blockDim.x;\n\
                    while (left >= 0) { float sum = a[left]; sum += b[left]; c[left] = sum;\n\
                    left -= blockDim.x * gridDim.x; }\n}";
    let disguised = original.replace("left", "k").replace("sum", "total");
    let disguised = disguised.replace(';', "; // My own work.\n");
    let usual = solution("basics/grid-stride");
    for student in 0..8 {
        folder.write(&format!("class/s{student}/04_grid_stride.cu"), &usual);
    }
    folder.write("class/s2/04_grid_stride.cu", original);
    folder.write("class/s5/04_grid_stride.cu", disguised);
    let sheet = folder.grade("--class class --stages grid-stride").0;
    let pair = json!({"students": ["s2", "s5"], "stages": ["basics/grid-stride"], "likeness": 1.0});
    assert_eq!(sheet["alike"], json!([pair]));
    assert!(marks(&sheet).iter().all(|it| it.ends_with(" pass")));
}
