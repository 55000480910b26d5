//! `grade`, on good submissions and bad ones.

use serde_json::Value;

use super::{BASE, Folder, assert_has};
use crate::support::{assert_book_output, solution, stage};

const SHARED: &str = "kernels/histogram/05_shared.cu";
const SECRET: &str = "the_exam_answers";

fn hand_in(class: &Folder, student: &str, file: &str, text: impl AsRef<[u8]>) {
    class.write(&format!("{student}/{file}"), text);
}

/// The marks for `histogram/base`, and all the text that grading put out.
fn grade_base(class: &Folder, students: &str) -> (Vec<String>, String) {
    let mut text = class.succeeds(&format!("grade {students} --stages histogram/base --json"));
    let sheet: Value = serde_json::from_str(&text).unwrap();
    let marks = sheet["students"].as_array().unwrap().iter().map(|student| {
        text += &class.read(student["feedback"].as_str().unwrap());
        let stage = &student["stages"][0];
        let kind = stage["findings"][0]["kind"].as_str();
        kind.or(stage["verdict"].as_str()).unwrap().to_owned()
    });
    (marks.collect(), text)
}

#[test]
fn a_class_gets_marks_feedback_and_its_commonest_mistakes() {
    let class = Folder::empty();
    let (base, shared) = (solution("histogram/base"), solution("histogram/shared"));
    let unguarded = base.replace("if (i >= n) return;", "");
    let all_global = base
        .replace(
            "if (i >= n) return;",
            "for (; i < n; i += gridDim.x * blockDim.x) {",
        )
        .replace("1u);", "1u); }");
    let stub = stage("histogram/shared").solution().unwrap().stub();
    for (student, first, second) in [
        ("s01", &base, &shared),
        ("s02", &base, &all_global),
        ("s03", &unguarded, &stub),
    ] {
        hand_in(&class, student, BASE, first.replace('\n', "\r\n"));
        hand_in(&class, student, SHARED, second);
    }
    hand_in(&class, "s04", BASE, &unguarded);
    // None of these is read.
    hand_in(&class, "s04", "warpbook.toml", "format = 9");
    hand_in(&class, "s04", "solutions/histogram/05_shared.cu", &shared);

    let line = "grade s01 s02 s03 s04 --stages histogram/base,histogram/shared --weights 1,3";
    let table = class.succeeds(line);
    let feedback = class.read("feedback/s03.txt");
    assert_book_output("tool/grade", &table);
    assert_book_output("tool/feedback", &feedback);
    assert_eq!(
        class.succeeds(&format!("{line} --csv --jobs 1 --technique-credit 0.1")),
        "student,histogram/base,histogram/shared,total,out_of,feedback\n\
         s01,pass,pass,4,4,feedback/s01.txt\n\
         s02,pass,technique,1.3,4,feedback/s02.txt\n\
         s03,fail,todo,0,4,feedback/s03.txt\n\
         s04,fail,missing,0,4,feedback/s04.txt\n"
    );
    assert_eq!(class.read("feedback/s03.txt"), feedback);
}

#[test]
fn a_bad_file_fails_alone() {
    let (class, base) = (Folder::empty(), solution("histogram/base"));
    let endless = base.replace("atomicAdd", "while (i < n) atomicAdd");
    hand_in(&class, "huge", BASE, vec![b' '; 1 << 20]);
    hand_in(&class, "binary", BASE, b"\x7FELF\0\x1B[2J");
    hand_in(&class, "folder", &format!("{BASE}/inner"), "");
    hand_in(&class, "endless", BASE, endless);
    hand_in(&class, "good", BASE, &base);
    class.write("archive.zip", "PK");
    let (marks, _) = grade_base(&class, "huge binary folder endless archive.zip good");
    assert_eq!(
        marks,
        ["compile", "compile", "compile", "timeout", "review", "pass"]
    );
}

#[cfg(unix)]
#[test]
fn a_compile_that_never_ends_is_stopped() {
    let (class, base) = (Folder::empty(), solution("histogram/base"));
    let doubling = (1..64).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1));
    let bomb = format!(
        "#define M0 ;\n{}void f() {{ M63 }}\n",
        doubling.collect::<String>()
    );
    hand_in(&class, "bomb", BASE, bomb + &base);
    hand_in(&class, "good", BASE, &base);
    let (marks, text) = grade_base(&class, "bomb good");
    assert_eq!(marks, ["compile", "pass"]);
    assert_has(&text, "did not finish within");
}

#[cfg(unix)]
#[test]
fn files_outside_a_submission_neither_work_nor_show() {
    use std::{fs, os::unix::fs::symlink};

    let (class, base) = (Folder::empty(), solution("histogram/base"));
    hand_in(&class, "private", BASE, &base);
    class.write("private/secret.h", format!("#error {SECRET}\n{SECRET}"));
    let mut students = Vec::new();
    for (name, file) in [("works", BASE), ("shows", "secret.h")] {
        let path = class.path("private").join(file);
        for (way, text) in [
            ("plain", format!("#include {path:?}\n")),
            ("relative", format!("#include \"private/{file}\"\n")),
            ("macro", format!("#define FILE {path:?}\n#include FILE\n")),
            ("line", format!("#line 2 {path:?}\nmistake\n")),
        ] {
            students.push(format!("{way}-{name}"));
            hand_in(&class, &format!("{way}-{name}"), BASE, text);
        }
        students.push(format!("link-{name}"));
        fs::create_dir_all(class.path(&format!("link-{name}/kernels/histogram"))).unwrap();
        symlink(&path, class.path(&format!("link-{name}/{BASE}"))).unwrap();
    }
    students.push("linked-folder".to_owned());
    fs::create_dir(class.path("linked-folder")).unwrap();
    symlink("../private/kernels", class.path("linked-folder/kernels")).unwrap();
    let (marks, text) = grade_base(&class, &students.join(" "));
    assert_eq!(marks, vec!["compile"; students.len()]);
    assert!(
        !text.contains(SECRET) && !text.contains("atomicAdd"),
        "{text}"
    );

    hand_in(&class, "own", "work/histogram/01_base.cu", &base);
    symlink("work", class.path("own/kernels")).unwrap();
    assert_eq!(grade_base(&class, "own").0, ["pass"]);
}

#[test]
fn names_stay_text_and_feedback_files_stay_apart() {
    let class = Folder::empty();
    for student in ["=1+1", "a/sam", "b/sam", "a_sam", "feedback/old"] {
        hand_in(&class, student, "kernels/notes", "");
    }
    let csv = class.succeeds("grade =1+1 a/sam b/sam/ a_sam a_sam feedback --stages base --csv");
    assert_eq!(
        csv.lines().skip(1).collect::<Vec<_>>(),
        [
            "'=1+1,missing,0,1,feedback/_1_1.txt",
            "a/sam,missing,0,1,feedback/a_sam.txt",
            "b/sam,missing,0,1,feedback/b_sam.txt",
            "a_sam,missing,0,1,feedback/a_sam_2.txt",
        ]
    );
}

#[test]
fn weights_are_checked_before_any_work() {
    let class = Folder::empty();
    hand_in(&class, "s", "kernels/notes", "");
    let sheet = class.succeeds("grade s --stages histogram --weights base=0.1,histogram=0.2");
    assert_has(&sheet, "points of 1.3");
    class.refuses("grade s --weights histogram=-1", "from 0 to");
    class.refuses("grade s --weights histogram=NaN", "from 0 to");
    class.refuses("grade s --weights 2", "NAME=POINTS");
    class.refuses(
        "grade s --stages histogram --weights matmul=2",
        "leaves out",
    );
    class.refuses("grade s --technique-credit 2", "from 0 to 1");
    class.refuses("grade s --timings", "--timings needs a GPU");
    class.refuses("grade s nobody", "cannot find nobody");
}
