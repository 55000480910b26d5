//! What `pack` writes, and what `grade` makes of files in other forms.

use std::fs;

use super::{
    Folder, assert_has,
    exports::{file, marks, tar_gz, zip},
};
use crate::support::{solution, stage};

/// A file that is found without a check: it gets `todo`.
fn stub(name: &str) -> String {
    stage(name).solution().unwrap().stub()
}

#[test]
fn pack_holds_each_kernel_as_it_is_and_overwrites_only_its_own_file() {
    let book = Folder::workbook("--chapters basics/elements,basics/guard");
    let saved = stub("basics/guard").replace('\n', "\r\n") + "// mine\r\n";
    book.write("kernels/basics/02_guard.cu", &saved);
    fs::remove_file(book.path("kernels/basics/01_elements.cu")).unwrap();
    let packed = book.run("pack");
    assert_has(&packed.stderr, "basics/elements is left out");
    assert_has(&packed.stdout, "Upload handin.zip, which holds 1 kernel");

    let first = fs::read(book.path("handin.zip")).unwrap();
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(&first)).unwrap();
    let kernel = zip.by_name("kernels/basics/02_guard.cu").unwrap();
    assert_eq!(std::io::read_to_string(kernel).unwrap(), saved);
    book.succeeds("pack");
    assert_eq!(fs::read(book.path("handin.zip")).unwrap(), first);
    book.refuses("pack --out kernels/basics/02_guard.cu", "did not write it");

    // The file tells the grader what was handed out.
    let elsewhere = Folder::empty();
    elsewhere.write("ann.zip", first);
    for line in ["ann.zip", "--class ann.zip"] {
        assert_eq!(marks(&elsewhere.grade(line).0), ["ann.zip missing todo"]);
    }
}

#[test]
fn a_flat_folder_is_one_student_and_chapters_may_share_a_file_name() {
    let folder = Folder::empty();
    let files = [
        file("05_shared (1).cu", stub("histogram/shared")),
        file("08_Shuffle.cu.1", stub("basics/shuffle")),
        file("01_naive.cu", stub("nbody/naive")),
        file("01_naive-1.cu", stub("matmul/naive")),
    ];
    folder.unpack("submission", &files);
    let (sheet, warnings) = folder.grade("--class submission");
    assert_eq!(marks(&sheet), ["submission todo todo todo todo"]);
    assert_eq!(sheet["students"][0]["stages"][3]["file"], "01_naive.cu");
    assert_has(
        &warnings,
        "counting basics/shuffle,histogram/shared,matmul/naive,nbody/naive,",
    );
}

#[test]
fn every_form_of_a_name_finds_its_student() {
    let (folder, guard) = (Folder::empty(), stub("basics/guard"));
    let mut files = Vec::from(
        [
            "anon_x7Qa_501_02_guard.cu",
            "_9_502_02_guard.cu",
            "Flat Name_11_assignsubmission_file_02_guard.cu",
            "Old Name_12_assignsubmission_file_/02_guard.cu",
            "plain/Solutions/02_guard.cu",
            "unzipped_LATE_7_503_kernels/basics/02_guard.cu",
        ]
        .map(|it| file(it, &guard)),
    );
    files.extend([
        file("Old Name_12_assignsubmission_onlinetext_/text.html", "Hi"),
        file("plain/Screenshot_20260101_120000_a.png", "1"),
        file("plain/Screenshot_20260102_120000_a.png", "2"),
        file("typed_8_text.html", &guard),
        file("mailed.tgz", tar_gz(&[file("guard.cu", &guard)])),
        file("._anon_x7Qa_501_02_guard.cu", "\0"),
        file("grades.csv.1", "Student,ID"),
        file("notes.md", "Mine"),
    ]);
    folder.write("class.zip", zip(&files));
    let (sheet, warnings) = folder.grade("--class class.zip --stages guard");
    let found = ["9", "anon", "Flat Name", "mailed", "Old Name", "plain"];
    let rest = ["typed review", "unzipped todo"].map(String::from);
    let found = found.map(|it| format!("{it} todo"));
    assert_eq!(marks(&sheet), [&found[..], &rest].concat());
    assert_eq!(sheet["students"][7]["late"], true);
    assert_has(&warnings, "no student's name is on notes.md");
}

#[test]
fn what_is_not_understood_is_left_for_review_with_its_cause() {
    let (folder, right) = (Folder::empty(), solution("basics/guard"));
    let kernel = [file("02_guard.cu", &right)];
    let nested = (0..4).fold(kernel[0].clone(), |it, _| file("in.zip", zip(&[it])));
    let crowd = Vec::from_iter((0..10_001).map(|it| file(&format!("{it}.png"), "")));
    let mut damaged = zip(&kernel);
    damaged[60] ^= 0xFF;
    // The directory at the zip's end claims 2 GiB for its one file.
    let mut bomb = zip(&[file("big.zip", "")]);
    let directory = bomb.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    bomb[directory + 27] = 0x7F;
    let export = ["a_1_1001_02_guard.cu", "b_2_1002_02_guard.cu"].map(|it| file(it, &right));
    let cases = [
        (nested, "deeper than the limit of 3"),
        (file("a.zip", zip(&crowd)), "limit of 10000 files"),
        (file("a.zip", bomb), "limit of 100 MiB"),
        (file("a.zip", damaged), "cannot read a.zip/02_guard.cu"),
        (file("a.tgz", &tar_gz(&kernel)[..80]), "cannot read a.tgz"),
        (file("a.zip", zip(&export)), "several students' files"),
        (file("naive_add.cu", &right), "tells no stage"),
        (file("02_guard.cu", "{\\rtf1"), "no kernel in plain text"),
        (file("02_guard.cu", zip(&crowd[..1])), "no kernel in plain"),
        (file("02_guard.docx", "PK"), "no kernel in plain text"),
        (file("solutions/basics/02_guard.cu", &right), "solutions/"),
    ];
    for (at, (upload, _)) in cases.iter().enumerate() {
        folder.unpack(&format!("class/s{at:02}"), std::slice::from_ref(upload));
    }
    let (sheet, warnings) = folder.grade("--class class --stages guard");
    for (at, (_, cause)) in cases.iter().enumerate() {
        assert_eq!(marks(&sheet)[at], format!("s{at:02} review"));
        let start = format!("of s{at:02} by hand");
        let warning = warnings.lines().find(|it| it.contains(&start));
        assert_has(warning.unwrap(), cause);
    }
}

#[test]
fn of_two_files_the_worked_and_later_one_is_taken_and_named() {
    let (folder, guard) = (Folder::empty(), stub("basics/guard"));
    let worked = format!("{guard}mistake");
    let files = [
        file("a_1_20_02_guard.cu", &worked),
        file("a_1_9_02_guard-3.cu", &worked),
        file("b/02_guard (10).cu", &worked),
        file("b/02_guard (9).cu", &worked),
        file("c/kernels/basics/02_guard.cu", &guard),
        file("c/guard_mine.cu", &worked),
        file("d/02_guard.cu", &worked),
        file("d/02_guard (1).cu", ""),
    ];
    folder.unpack("class", &files);
    let warnings = folder.grade("--class class --stages guard").1;
    for (student, choice) in [
        ("a", "a_1_20_02_guard.cu, and not a_1_9_02_guard-3.cu"),
        ("b", "02_guard (10).cu, and not 02_guard (9).cu"),
        ("c", "guard_mine.cu, and not kernels/basics/02_guard.cu"),
        ("d", "02_guard.cu, and not 02_guard (1).cu"),
    ] {
        assert_has(&warnings, &format!("of {student}, took {choice}"));
        assert_has(&folder.read(&format!("feedback/{student}.txt")), choice);
    }
}

#[test]
fn a_notebooks_cells_are_its_kernels() {
    let folder = Folder::empty();
    folder.succeeds("init class/untouched --chapters basics/guard,basics/matrix --notebooks");
    let notebook = folder.read("class/untouched/notebooks/basics.ipynb");
    let solved = notebook.replacen("// TODO: set c[i]", "if (i < n) c[i] = a[i] + b[i]; //", 1);
    folder.write("class/colab_1_50_basics.ipynb", &solved);
    folder.write("class/cut_2_51_basics.ipynb", &solved[..solved.len() / 2]);
    let (sheet, warnings) = folder.grade("--class class --stages guard,matrix");
    assert_eq!(
        marks(&sheet),
        [
            "colab pass missing",
            "cut review review",
            "untouched todo todo"
        ]
    );
    assert!(!warnings.contains("untouched"), "{warnings}");
}

#[test]
fn an_export_that_cannot_be_used_is_refused() {
    let folder = Folder::empty();
    folder.write("cut.zip", &zip(&[file("a_1_2_b.cu", "")])[..40]);
    folder.write("empty.zip", zip(&[]));
    folder.refuses("grade --class cut.zip", "download it again");
    folder.refuses("grade --class empty.zip", "holds no hand-in");
    folder.refuses("grade --class none.zip", "cannot use none.zip");
}
