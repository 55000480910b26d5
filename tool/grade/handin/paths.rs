//! The paths within a hand-in, which are text with slashes on every system.

use std::io::{Read, Seek};

use zip::ZipArchive;

/// A workbook's folders that hold none of the student's work.
const HANDED_OUT: [&str; 4] = ["solutions", "book", "chapters", "stubs"];

/// Whether a file or folder of this name is a system's or a tool's, and nobody's work.
pub fn is_litter(name: &str) -> bool {
    const NAMES: [&str; 6] = [
        "__MACOSX",
        "Thumbs.db",
        "desktop.ini",
        "target",
        "site-packages",
        "node_modules",
    ];
    name.starts_with('.') && name != ".." || NAMES.contains(&name)
}

/// The ending of a path's last name, in lower case. A copy's number is no part of it, so
/// `a.cu (1)` and `a.cu.1` both have `cu`.
pub fn ending(path: &str) -> String {
    let endings = last_name(path).split_once('.').map_or("", |it| it.1);
    let ending = endings.rsplit('.').find(|it| !is_number(it)).unwrap_or("");
    let mut words = ending.split([' ', '(', '-']);
    words.next().unwrap_or(ending).to_lowercase()
}

/// A file's name without its ending.
pub fn stem(name: &str) -> &str {
    let stem = name.rsplit_once('.').map_or(name, |it| it.0);
    stem.trim_end_matches(".tar")
}

/// Whether the text is all digits.
pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit())
}

/// Two paths as one, with single slashes.
pub fn joined(folder: &str, rest: &str) -> String {
    let names = folder.split('/').chain(rest.split(['/', '\\']));
    Vec::from_iter(names.filter(|it| !["", "."].contains(it))).join("/")
}

/// The path of a zip's entry, with a slash after a folder's. Even a damaged entry has one.
pub fn path_in(zip: &mut ZipArchive<impl Read + Seek>, index: usize) -> String {
    // Many archivers write UTF-8 without saying so.
    let raw = zip.by_index_raw(index).map(|it| it.name_raw().to_vec());
    let name = raw.ok().and_then(|it| String::from_utf8(it).ok());
    let name = name.as_deref().or(zip.name_for_index(index)).unwrap_or("");
    joined("", name) + if name.ends_with(['/', '\\']) { "/" } else { "" }
}

/// The last name of a path.
pub fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folder of this path, if any, in which a workbook keeps what is not the student's.
pub fn handed_out_folder(path: &str) -> Option<&'static str> {
    // The folders above `kernels` are the student's to name.
    let folders = path.rsplit('/').skip(1).map(str::to_lowercase);
    let folders = folders.take_while(|it| it != "kernels");
    // A workbook has a chapter's folder in between, so `solutions/02_guard.cu` is the student's.
    (folders.skip(1)).find_map(|folder| HANDED_OUT.into_iter().find(|it| *it == folder))
}

/// The number that a browser or a course system gives to a second file of one name, as in
/// `a (2).cu` and `a-2.cu`, or that a student does, as in `a_v2.cu`. The first file has 0.
pub fn copy_number(name: &str) -> u32 {
    let marks = name.match_indices(['(', '-', 'v', 'V']);
    let numbers = marks.filter_map(|(at, _)| {
        let rest = &name[at + 1..];
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = rest[..rest.len() - after.len()].parse().ok();
        number.filter(|_| after.is_empty() || after.starts_with([')', '.']))
    });
    numbers.max().unwrap_or(0)
}
