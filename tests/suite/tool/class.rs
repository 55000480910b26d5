//! Whole classes, from the handout or the export to the gradebook.

use std::fs;

use super::{
    Folder, assert_has,
    exports::{CANVAS, File, MOODLE, Person, System, file, tar_gz, zip},
};
use crate::support::{assert_book_output, run_in, solution, stage};

const GUARD: &str = "kernels/basics/02_guard.cu";
const STRIDE: &str = "kernels/basics/04_grid_stride.cu";
const FORMS: usize = 11;

fn unguarded() -> String {
    solution("basics/guard").replace("if (i < n)", "")
}

/// Two kernels, uploaded in one of the ways in which students do.
fn uploads(form: usize, guard: &str, stride: &str) -> Vec<File> {
    let named = |first: &str, second: &str| vec![file(first, guard), file(second, stride)];
    let below = |folder: &str| named(&format!("{folder}{GUARD}"), &format!("{folder}{STRIDE}"));
    let zipped = |files: &[File]| vec![file("kernels.zip", zip(files))];
    let flat = named("02_guard.cu", "04_grid_stride.cu");
    let utf16 = |text: &str| {
        let text = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))
    };
    match form {
        0 => flat,
        1 => zipped(&below("")),
        2 => {
            let fork = file("__MACOSX/course/kernels/basics/._02_guard.cu", "\0\x05");
            zipped(&[below("course/"), vec![fork]].concat())
        }
        3 => zipped(&named(
            "Kernels\\Basics\\02_Guard.CU",
            "Kernels\\Basics\\04_GridStride.cu",
        )),
        4 => named("02_guard.cu.txt", "04_grid_stride (1).cu"),
        5 => vec![file("Week 2.ZIP", zip(&zipped(&flat)))],
        6 => {
            let first_try = vec![file("02_guard.cu", unguarded())];
            [first_try, named("02_guard-1.cu", "04_grid_stride-1.cu")].concat()
        }
        7 => vec![file("week2.tar.gz", tar_gz(&below("./")))],
        8 => {
            let given = file("w/solutions/basics/02_guard.cu", solution("basics/guard"));
            zipped(&[below("w/"), vec![given, file("w/README.md", "# Warpbook")]].concat())
        }
        9 => vec![
            file("guard.txt", utf16(guard)),
            file("my grid stride.cu", utf16(stride)),
        ],
        _ => [flat, vec![file("report.pdf", "%PDF-1.7")]].concat(),
    }
}

/// 150 students, and the mark that each deserves out of 20.
fn large_class() -> (Vec<Person>, Vec<String>) {
    let (guard, stride) = (solution("basics/guard"), solution("basics/grid-stride"));
    let stub = stage("basics/grid-stride").solution().unwrap().stub();
    let work = [
        (&guard, &stride, "20.00"),
        (&unguarded(), &stride, "15.00"),
        (&guard, &stub, "5.00"),
        (&guard, &guard, "5.00"),
        (&unguarded(), &stub, "0.00"),
    ];
    let whole = zip(&[file(GUARD, &guard), file(STRIDE, &stride)]);
    let broken = [
        (vec![file("kernels.zip", &whole[..whole.len() / 2])], ""),
        (vec![file("kernels.zip", "")], ""),
        (vec![file("kernels.rar", "Rar!")], ""),
        (vec![file("answers.pdf", "%PDF-1.7")], ""),
        (vec![file("homework.cu", &guard)], ""),
        (
            vec![file("02_guard.cu", &guard), file("b.7z", "7z")],
            "5.00",
        ),
        (vec![], ""),
    ];
    // The names repeat, so many students have a namesake.
    let first = ["Ada", "José", "Zoë", "明", ".", "Mary Ann", "Late"];
    let last = ["O'Neil", "García", "王", "van der Berg", "Li-2"];
    let class = (0..150).map(|at| {
        let (guard, stride, mark) = work[at % work.len()];
        let (files, mark) = match at % 10 {
            9 => broken[at / 10 % broken.len()].clone(),
            _ => (uploads(at % FORMS, guard, stride), mark),
        };
        let mut person = Person::new(first[at % 7], last[at / 3 % 5], 1000 + at, files);
        person.is_late = at % 4 == 0;
        (person, mark.to_owned())
    });
    class.unzip()
}

fn goes_from_export_to_gradebook(system: &System) {
    let (folder, (class, marks)) = (Folder::empty(), large_class());
    let blank = (system.gradebook)(&class, &vec![String::new(); class.len()]);
    let filled = (system.gradebook)(&class, &marks);
    folder.write("export.zip", zip(&(system.files)(&class)));
    folder.unpack("unpacked/export", &(system.files)(&class));
    folder.write("grades.csv", &blank);
    folder.succeeds("scheme week.toml --stages guard,grid-stride --weights 1,3");

    let column = if blank.contains("(72)") {
        "72"
    } else {
        "Grade"
    };
    let options = format!("--scheme week.toml --gradebook grades.csv --column {column}");
    let (sheet, warnings) = folder.grade(&format!("--class export.zip {options}"));
    assert_eq!(folder.read("grades.csv"), filled);
    assert_eq!(folder.read("grades.csv.1"), blank);
    assert_eq!(warnings.matches("by hand").count(), 13, "{warnings}");
    assert_eq!(fs::read_dir(folder.path("feedback")).unwrap().count(), 148);

    let again = folder.grade(&format!("--class unpacked {options}")).0;
    assert_eq!(again, sheet);
    assert_eq!(folder.read("grades.csv"), filled);
    assert!(!folder.path("grades.csv.2").exists());
}

#[test]
fn a_class_of_150_goes_from_canvas_to_its_gradebook() {
    goes_from_export_to_gradebook(&CANVAS);
}

#[test]
fn a_class_of_150_goes_from_moodle_to_its_gradebook() {
    goes_from_export_to_gradebook(&MOODLE);
}

/// The steps of `instructors/week.md`, and the output that it shows.
#[test]
fn one_week_goes_as_the_book_tells_it() {
    let folder = Folder::empty();
    folder.succeeds("init week2 --chapters basics/guard,basics/grid-stride --no-solutions");
    folder.succeeds("scheme week2.toml --handout week2 --weights grid-stride=3");

    let (guard, stride) = (solution("basics/guard"), solution("basics/grid-stride"));
    folder.write(&format!("week2/{GUARD}"), &guard);
    let packed = run_in(&folder.path("week2"), "warpbook pack");
    assert_book_output("tool/pack", &packed.stdout);
    let packed = fs::read(folder.path("week2/handin.zip")).unwrap();

    let uploads = [
        ("A", vec![file("handin.zip", &packed)]),
        ("B", uploads(6, &guard, &stride)),
        ("C", uploads(4, &unguarded(), &guard)),
        ("D", vec![file("handin.zip", &packed[..100])]),
        ("E", vec![]),
    ];
    let class = uploads.into_iter().zip(1001..);
    let class =
        Vec::from_iter(class.map(|((it, files), id)| Person::new(it, "Student", id, files)));
    folder.write("submissions.zip", zip(&(CANVAS.files)(&class)));
    let gradebook = |marks: [&str; 5]| (CANVAS.gradebook)(&class, &marks.map(String::from));
    folder.write("grades.csv", gradebook([""; 5]));

    let line = "grade --class submissions.zip --scheme week2.toml --gradebook grades.csv";
    folder.refuses(
        line,
        "choose with --column:\n    Week 1 (71)\n    Week 2 (72)",
    );
    let mut command = crate::support::command(folder.root(), &format!("warpbook {line} --column"));
    let graded = crate::support::outcome_of(command.arg("Week 2"));
    assert_book_output("tool/class", &graded.stdout);
    let as_in_a_terminal =
        textwrap::Options::new(90).word_splitter(textwrap::WordSplitter::NoHyphenation);
    assert_book_output(
        "tool/warnings",
        &textwrap::fill(&graded.stderr, as_in_a_terminal),
    );
    assert_eq!(
        folder.read("grades.csv"),
        gradebook(["5.00", "20.00", "0.00", "", ""])
    );
    assert_has(&folder.read("feedback/studentc.txt"), "an earlier stage");
}
