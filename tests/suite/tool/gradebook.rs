//! `--gradebook`, on each system's files and on what spreadsheets make of them.

use super::{Folder, assert_has, exports::file};
use crate::support::{solution, stage};

const CANVAS: &str = "Student,ID,Section,Week (7)\nPoints Possible,,,10.00\n";

/// A folder with an export of these hand-ins. Each gets no points, and needs no check.
fn class_of(names: &[&str]) -> Folder {
    let (folder, stub) = (Folder::empty(), stage("basics/guard").solution().unwrap());
    let files = names
        .iter()
        .map(|it| file(&format!("{it}02_guard.cu"), stub.stub()));
    folder.unpack("class", &Vec::from_iter(files));
    folder
}

/// Demands that each `*` in the gradebook, and nothing else, is filled with `mark`. It gives the
/// warnings.
#[track_caller]
fn assert_fills(folder: &Folder, gradebook: &str, mark: &str) -> String {
    folder.write("g.csv", gradebook.replace('*', ""));
    let (_, warnings) = folder.grade("--class class --stages guard --gradebook g.csv");
    assert_eq!(folder.read("g.csv"), gradebook.replace('*', mark));
    warnings
}

#[test]
fn each_layout_goes_back_as_it_came() {
    let canvas = class_of(&["leeann_5_90_"]);
    let split = "LastName,FirstName,ID,Section,Week (7)\r\nLee,Ann,5.0,A,*\r\n";
    assert_fills(&canvas, split, "0.00");
    let german = "\u{FEFF}Student;ID;Section;Week (7)\nPoints Possible;;;10,00\nLee, Ann;5;A;*\n";
    assert_fills(&canvas, german, "0,00");

    let moodle = class_of(&["Jose\u{301} Li_5_assignsubmission_file/"]);
    let translated = "ID;Name;E-Mail;Status;Bewertung;Bestwertung;Änderbar;Geändert\n\
                      Teilnehmer/in5;José Li;j@example.edu;Abgegeben;*;10,00;Ja;-\n";
    assert_fills(&moodle, translated, "0,00");
    let grades = "First name,Last name,ID number,Assignment: Week (Real),Course total (Real)\n\
                  José,Li,007,*,-\n";
    assert_fills(&moodle, grades, "0.00");

    // The group's number is that of a student outside it.
    let groups = "Identifier,Full name,Group,Grade\nParticipant 3,A,Red,\n\
                  Participant 4,B,Blue,*\nParticipant 5,C,Blue,*\n";
    let blue = class_of(&["Blue_3_assignsubmission_file/"]);
    assert_fills(&blue, groups, "0.00");
    let translated = "ID,Nom,Statut,Groupe,Note,Maximum,Modifiable,Date\n\
                      Participant3,A,Remis,Red,,10.00,Oui,-\nParticipant4,B,Remis,Blue,*,10.00,Oui,-\n";
    assert_fills(&blue, translated, "0.00");
}

#[test]
fn whoever_is_not_matched_for_certain_is_listed() {
    let folder = class_of(&["Ann Lee/", "Sam Wu/", "guest/"]);
    let rows = "\"Lee, Ann\",1,A,*\n\"Wu, Sam\",2,A,\n\"Wu, Sam\",3,A,4\n";
    let warnings = assert_fills(&folder, &format!("{CANVAS}{rows}"), "0.00");
    assert_has(&warnings, "guest, with 0 points: no row is theirs");
    assert_has(&warnings, "Sam Wu, with 0 points: several rows");
    assert_has(&warnings, "stay as they were:\n    Wu, Sam\n    Wu, Sam\n");
}

#[test]
fn names_stay_text_and_an_instructors_marks_are_not_lost() {
    let folder = class_of(&["a_1_90_", "b_2_91_", "c_3_92_"]);
    folder.write("class/d_4_93_02_guard.cu", solution("basics/guard"));
    folder.write("class/d_4_94_rest.rar", "");
    let old = format!("{CANVAS}=1+1,1,A,\nB,2,A,EX\nC,3,A,3\nD,4,A,8\n");
    folder.write("g.csv", &old);
    let (_, warnings) = folder.grade("--class class --stages guard,matrix --gradebook g.csv");
    let new = format!("{CANVAS}'=1+1,1,A,0.00\nB,2,A,EX\nC,3,A,0.00\nD,4,A,8\n");
    assert_eq!([folder.read("g.csv"), folder.read("g.csv.1")], [new, old]);
    assert_has(&warnings, "c, from 3 to 0.00");
    assert_has(&warnings, "d, with 5.00 so far");
}

#[test]
fn a_gradebook_that_cannot_be_filled_is_refused_before_any_work() {
    let folder = class_of(&["a_1_90_"]);
    let canvas = |rows: &[u8]| [CANVAS.as_bytes(), rows].concat();
    for (bytes, words) in [
        (Vec::new(), "its headings are not those"),
        (canvas(b"B,2,A,\n"), "none of the students"),
        (canvas(b"Jos\xE9,1,A,\n"), "save it as \"CSV UTF-8\""),
        (canvas(b"Lee, Ann,1,A,5\n"), "more cells than"),
        (b"Student,ID,Section\nA,1,A\n".into(), "with --column"),
        (
            b"Student,ID,W (7)\nPoints Possible,,#REF!\nA,1,\n".into(),
            "`#REF!`, which is no number",
        ),
        (b"Identifier,Grade,Scale\n1,,A\n".into(), "on a scale"),
    ] {
        folder.write("g.csv", bytes);
        folder.refuses(
            "grade --class class --stages guard --gradebook g.csv",
            words,
        );
    }
    assert!(!folder.path("feedback").exists());
}
