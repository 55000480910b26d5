//! Makers of what students upload, and of what Canvas and Moodle export.

use std::io::{Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use serde_json::Value;
use zip::{ZipWriter, write::SimpleFileOptions};

use super::Folder;
use crate::support::json_of;

/// A path and its contents.
pub type File = (String, Vec<u8>);

pub fn file(path: &str, contents: impl AsRef<[u8]>) -> File {
    (path.to_owned(), contents.as_ref().to_vec())
}

pub fn zip(files: &[File]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        zip.start_file(path, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn tar_gz(files: &[File]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, path, &bytes[..]).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// Someone on the course's roll.
pub struct Person {
    pub first: String,
    pub last: String,
    pub id: usize,
    pub is_late: bool,
    pub uploads: Vec<File>,
}

impl Person {
    pub fn new(first: &str, last: &str, id: usize, uploads: Vec<File>) -> Self {
        Self {
            first: first.to_owned(),
            last: last.to_owned(),
            id,
            is_late: false,
            uploads,
        }
    }
}

/// A course system's two downloads.
pub struct System {
    pub files: fn(&[Person]) -> Vec<File>,
    /// The gradebook, in which week 2 is worth 20 points, with these marks for it.
    pub gradebook: fn(&[Person], &[String]) -> String,
}

pub const CANVAS: System = System {
    files: |class| {
        let files = class.iter().flat_map(|it| {
            let name = format!("{}{}", it.last, it.first).to_lowercase();
            let name = name.replace(|c: char| !c.is_alphanumeric(), "");
            let (id, late) = (it.id, if it.is_late { "LATE_" } else { "" });
            let uploads = it.uploads.iter().zip(100 * id..);
            uploads.map(move |((own, bytes), upload)| {
                file(&format!("{name}_{late}{id}_{upload}_{own}"), bytes)
            })
        });
        files.collect()
    },
    gradebook: |class, marks| {
        let rows = class.iter().zip(marks).map(|(it, mark)| {
            let (last, first, id) = (&it.last, &it.first, it.id);
            format!("\"{last}, {first}\",{id},00{id},s{id},A,9.00,{mark},90.00\n")
        });
        "Student,ID,SIS User ID,SIS Login ID,Section,Week 1 (71),Week 2 (72),Current Score\n\
         ,,,,,,Manual Posting,\n    Points Possible,,,,,10.00,20.00,(read only)\n"
            .to_owned()
            + &String::from_iter(rows)
    },
};

pub const MOODLE: System = System {
    files: |class| {
        let files = class.iter().flat_map(|it| {
            let folder = format!("{} {}_{}_assignsubmission_file", it.first, it.last, it.id);
            (it.uploads.iter()).map(move |(own, bytes)| file(&format!("{folder}/{own}"), bytes))
        });
        files.collect()
    },
    gradebook: |class, marks| {
        let rows = class.iter().zip(marks).map(|(it, mark)| {
            let (last, first, id) = (&it.last, &it.first, it.id);
            format!(
                "Participant {id},{first} {last},s{id}@example.edu,Submitted for grading,{mark},\
                 20.00,Yes,\"Monday, 5 October 2026, 9:00 AM\",-,\n"
            )
        });
        "\u{FEFF}Identifier,Full name,Email address,Status,Grade,Maximum grade,\
         Grade can be changed,Last modified (submission),Last modified (grade),Feedback comments\n"
            .to_owned()
            + &String::from_iter(rows)
    },
};

impl Folder {
    pub(super) fn unpack(&self, folder: &str, files: &[File]) {
        for (path, bytes) in files {
            let path = self.path(folder).join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
    }

    /// The sheet of marks that `grade` prints with these options, and its warnings.
    #[track_caller]
    pub(super) fn grade(&self, options: &str) -> (Value, String) {
        let outcome = self.run(&format!("grade {options} --json"));
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        (json_of(&outcome), outcome.stderr)
    }
}

/// Each student of a sheet with their marks, such as `ann pass todo`.
pub fn marks(sheet: &Value) -> Vec<String> {
    let students = sheet["students"].as_array().unwrap().iter();
    let lines = students.map(|student| {
        let stages = student["stages"].as_array().unwrap().iter();
        let words = [&student["student"]].into_iter();
        let words = words.chain(stages.map(|it| &it["verdict"]));
        Vec::from_iter(words.map(|it| it.as_str().unwrap())).join(" ")
    });
    lines.collect()
}
