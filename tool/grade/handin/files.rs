//! Listing the files of one hand-in, through its folders and archives. Nothing is unpacked to disk,
//! so a path in an archive is only a name.

use std::{
    fs,
    io::{self, Cursor, Read, Seek},
    path::Path,
};

use flate2::read::GzDecoder;
use walkdir::{DirEntry, WalkDir};
use warpbook_course::{Source, source::LARGEST_KIB};
use zip::ZipArchive;

use super::{
    notebook,
    paths::{ending, is_litter, joined, path_in},
};

/// The limits on one hand-in: its files, the bytes read of them, and archives within archives.
const MOST_FILES: usize = 10_000;
const MOST_MIB: u64 = 100;
const DEEPEST: usize = 3;

/// A workbook's settings, which tell what was handed out.
pub const SETTINGS: &str = "warpbook.toml";

const TEXT_ENDINGS: [&str; 7] = ["cu", "txt", "cuh", "c", "cc", "cpp", ""];
const ARCHIVE_ENDINGS: [&str; 4] = ["zip", "tar", "gz", "tgz"];
const FOREIGN_ARCHIVES: [&str; 7] = ["rar", "7z", "xz", "txz", "bz2", "zst", "zipx"];
/// How the documents begin that people take for text, and give a kernel's name.
const DOCUMENTS: [&[u8]; 2] = [b"{\\rtf", b"%PDF"];

/// What a file holds.
#[derive(Clone)]
pub enum Body {
    Text(String),
    /// A kind of file that holds no kernel that Warpbook could read, such as a PDF.
    Other,
    /// What no kernel may be, such as a link to somewhere else, and why.
    Refused(String),
    /// What could not be opened, and why. It may hold anything.
    Unread(String),
}

/// One file of a hand-in.
pub struct File {
    /// Its path as the student made it, with each archive as a folder.
    pub path: String,
    /// That path as the export has it.
    pub shown: String,
    /// The course system's number for the upload. A later one has a higher number.
    pub upload: u64,
    pub body: Body,
}

/// The files of a hand-in so far.
#[derive(Default)]
pub struct Files {
    pub all: Vec<File>,
    /// What the course system put before the names that are added next.
    pub prefix: String,
    /// Its number for their upload.
    pub upload: u64,
    seen: usize,
    bytes: u64,
}

impl Files {
    /// Adds a file or a folder of the disk, under the name `path`.
    pub fn add_from_disk(&mut self, place: &Path, path: &str) {
        let root = match place.canonicalize() {
            Ok(root) if root.is_dir() => root,
            _ => return self.add_disk_file(place, path),
        };
        // `kernels` goes first, so that no limit is reached before it.
        let order = |it: &DirEntry| (it.file_name() != "kernels", it.file_name().to_owned());
        let entries = WalkDir::new(&root).min_depth(1).sort_by_key(order);
        let is_wanted = |it: &DirEntry| !is_litter(&it.file_name().to_string_lossy());
        for entry in entries.into_iter().filter_entry(is_wanted) {
            let inner = |it: &Path| {
                let rest = it.strip_prefix(&root).unwrap_or(it);
                joined(path, &rest.to_string_lossy())
            };
            if !self.has_room() {
                break;
            }
            match entry {
                Ok(it) if it.path_is_symlink() => {
                    self.add_link(it.path(), &root, &inner(it.path()))
                }
                Ok(it) if it.file_type().is_dir() && ending(&inner(it.path())) != "cu" => {}
                Ok(it) => self.add_disk_file(it.path(), &inner(it.path())),
                Err(error) => {
                    let path = inner(error.path().unwrap_or(&root));
                    let cause = error.io_error().map(io::Error::to_string);
                    self.push(&path, Body::Unread(cause.unwrap_or_default()));
                }
            }
        }
    }

    fn add_link(&mut self, link: &Path, root: &Path, path: &str) {
        match link.canonicalize() {
            // The walk comes to that folder under its own name.
            Ok(real) if real.starts_with(root) && real.is_dir() => {}
            Ok(real) if real.starts_with(root) => self.add_disk_file(&real, path),
            // The same words whether or not the link's target exists.
            _ => self.refuse(
                path,
                "it is a link that leads to no file of this submission",
            ),
        }
    }

    fn add_disk_file(&mut self, place: &Path, path: &str) {
        let outcome = place.metadata().and_then(|it| match it.is_file() {
            true => self.add(path, it.len(), &mut fs::File::open(place)?, 0),
            // Opening a pipe would wait for ever.
            false => {
                self.refuse(path, "it is not a plain file");
                Ok(())
            }
        });
        self.note(path, outcome);
    }

    /// Adds an entry of a zip that lies within `depth` of the student's archives. It tells whether
    /// there is room for more.
    pub fn add_from_zip(
        &mut self,
        zip: &mut ZipArchive<impl Read + Seek>,
        index: usize,
        path: &str,
        depth: usize,
    ) -> bool {
        if path.split('/').any(is_litter) {
            return true;
        }
        if !self.has_room() {
            return false;
        }
        let outcome = match zip.by_index(index) {
            Ok(entry) if entry.is_symlink() => {
                self.refuse(path, "it is a link, and not the file itself");
                Ok(())
            }
            Ok(mut entry) => self.add(path, entry.size(), &mut entry, depth),
            Err(error) => Err(io::Error::other(error)),
        };
        self.note(path, outcome);
        true
    }

    /// `size` is what the file claims, which only saves reading it.
    fn add(&mut self, path: &str, size: u64, file: &mut dyn Read, depth: usize) -> io::Result<()> {
        let ending = ending(path);
        let is_archive = ARCHIVE_ENDINGS.contains(&&*ending);
        let is_text = TEXT_ENDINGS.contains(&&*ending) || path.ends_with(SETTINGS);
        if FOREIGN_ARCHIVES.contains(&&*ending) {
            return Err(io::Error::other("Warpbook opens only zip, tar and gzip"));
        }
        if is_archive {
            let bytes = self.read(file, size)?;
            return self.unpack(path, &bytes, depth);
        }
        if ending == "ipynb" {
            let kernels = notebook::kernels(&self.read(file, size)?)?;
            if kernels.is_empty() {
                self.push(path, Body::Other);
            }
            for (name, text) in kernels {
                self.add(&joined(path, &name), 0, &mut text.as_bytes(), depth)?;
            }
            return Ok(());
        }
        if !is_text {
            self.push(path, Body::Other);
            return Ok(());
        }
        let bytes = self.read(file.take((LARGEST_KIB << 10) + 1), 0)?;
        if bytes.len() as u64 > LARGEST_KIB << 10 {
            let cause = format!("it is larger than the limit of {LARGEST_KIB} KiB");
            self.refuse(path, &cause);
        } else if is_zip(&bytes) {
            // It is a renamed archive, or a word processor's document.
            self.unpack(path, &bytes, depth)?;
            self.push(path, Body::Other);
        } else if DOCUMENTS.iter().any(|it| bytes.starts_with(it)) {
            self.push(path, Body::Other);
        } else {
            self.push(path, Body::Text(Source::decode("", &bytes).text));
        }
        Ok(())
    }

    fn unpack(&mut self, path: &str, bytes: &[u8], depth: usize) -> io::Result<()> {
        if depth == DEEPEST {
            let cause = format!("archives are nested deeper than the limit of {DEEPEST}");
            return Err(io::Error::other(cause));
        }
        let before = self.all.len();
        if bytes.starts_with(b"\x1F\x8B") {
            let inner = self.read(GzDecoder::new(bytes), 0)?;
            let name = path.rsplit_once('.').map_or(path, |it| it.0);
            match is_tar(&inner) {
                true => self.unpack_tar(path, &inner, depth + 1)?,
                false => self.add(name, 0, &mut &inner[..], depth + 1)?,
            }
        } else if is_tar(bytes) {
            self.unpack_tar(path, bytes, depth + 1)?;
        } else {
            let zip = ZipArchive::new(Cursor::new(bytes));
            let mut zip = zip.map_err(|_| io::Error::other("it is cut short, or no archive"))?;
            for index in 0..zip.len() {
                let name = path_in(&mut zip, index);
                let inner = joined(path, &name);
                if !name.ends_with('/') && !self.add_from_zip(&mut zip, index, &inner, depth + 1) {
                    break;
                }
            }
        }
        if self.all.len() == before {
            self.push(path, Body::Other);
        }
        Ok(())
    }

    fn unpack_tar(&mut self, path: &str, bytes: &[u8], depth: usize) -> io::Result<()> {
        for entry in tar::Archive::new(bytes).entries()? {
            let mut entry = entry?;
            let inner = joined(path, &String::from_utf8_lossy(&entry.path_bytes()));
            if !entry.header().entry_type().is_file() || inner.split('/').any(is_litter) {
                continue;
            }
            if !self.has_room() {
                break;
            }
            // An archive that was cut short gives less than its header says.
            let size = entry.size();
            let start = entry.raw_file_position();
            if start.saturating_add(size) > bytes.len() as u64 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let outcome = self.add(&inner, size, &mut entry, depth);
            self.note(&inner, outcome);
        }
        Ok(())
    }

    fn read(&mut self, file: impl Read, size: u64) -> io::Result<Vec<u8>> {
        let (mut bytes, room) = (Vec::new(), (MOST_MIB << 20).saturating_sub(self.bytes));
        if size <= room {
            let outcome = file.take(room + 1).read_to_end(&mut bytes);
            self.bytes += bytes.len() as u64;
            outcome?;
        }
        match size.max(bytes.len() as u64) <= room {
            true => Ok(bytes),
            false => Err(io::Error::other(format!(
                "the hand-in is larger than the limit of {MOST_MIB} MiB"
            ))),
        }
    }

    /// Counts one more file.
    fn has_room(&mut self) -> bool {
        self.seen += 1;
        if self.seen == MOST_FILES + 1 {
            let cause = format!("it has more than the limit of {MOST_FILES} files");
            self.push("", Body::Unread(cause));
        }
        self.seen <= MOST_FILES
    }

    fn note(&mut self, path: &str, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            self.push(path, Body::Unread(error.to_string()));
        }
    }

    fn refuse(&mut self, path: &str, cause: &str) {
        self.push(path, Body::Refused(cause.to_owned()));
    }

    fn push(&mut self, path: &str, body: Body) {
        self.all.push(File {
            path: path.to_owned(),
            shown: match path {
                "" => "the hand-in".to_owned(),
                _ => format!("{}{path}", self.prefix),
            },
            upload: self.upload,
            body,
        });
    }
}

fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

fn is_tar(bytes: &[u8]) -> bool {
    bytes.get(257..262) == Some(b"ustar")
}
