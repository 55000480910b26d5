//! An export's files, alike whether it is zipped or unpacked.

use std::{
    collections::BTreeMap,
    fs,
    io::BufReader,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use zip::ZipArchive;

use super::{
    files::Files,
    paths::{joined, path_in},
};

const MOST_ENTRIES: usize = 500_000;

/// Where an export's files are.
pub enum Store {
    Disk,
    /// With the number of each entry, by its path.
    Zip(ZipArchive<BufReader<fs::File>>, BTreeMap<String, usize>),
}

/// A file or a folder of an export.
#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub is_folder: bool,
    /// Its whole path on the disk, or its path in the zip.
    pub place: PathBuf,
}

impl Store {
    /// The export at `path`, and its outermost folder.
    pub fn open(path: &Path) -> Result<(Self, Entry)> {
        let mut top = Entry::on_disk(path.canonicalize()?);
        if top.is_folder {
            return Ok((Self::Disk, top));
        }
        // Opening a pipe would wait for ever.
        ensure!(path.is_file(), "it is neither a folder nor a zip");
        let zip = ZipArchive::new(BufReader::new(fs::File::open(path)?));
        let mut zip = zip.context("it is neither a folder nor a whole zip; download it again")?;
        ensure!(
            zip.len() <= MOST_ENTRIES,
            "it has more than the limit of {MOST_ENTRIES} files"
        );
        let paths = (0..zip.len()).map(|index| (path_in(&mut zip, index), index));
        let paths = paths.collect();
        (top.is_folder, top.place) = (true, PathBuf::new());
        Ok((Self::Zip(zip, paths), top))
    }

    /// What is directly inside `folder`, in the order of the names.
    pub fn list(&self, folder: &Entry) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        match self {
            Self::Disk => {
                for entry in fs::read_dir(&folder.place)? {
                    entries.push(Entry::on_disk(entry?.path()));
                }
            }
            Self::Zip(_, paths) => {
                let folder = folder.place.to_string_lossy();
                entries.extend(below(paths, &folder).filter_map(|(rest, _)| {
                    let name = rest.split('/').next().filter(|it| !it.is_empty())?;
                    Some(Entry {
                        name: name.to_owned(),
                        is_folder: name != rest,
                        place: joined(&folder, name).into(),
                    })
                }));
            }
        }
        entries.sort_by(|a, b| (&a.name, &a.place).cmp(&(&b.name, &b.place)));
        entries.dedup_by(|a, b| a.place == b.place && a.is_folder == b.is_folder);
        Ok(entries)
    }

    /// Adds a file, or all in a folder, to `files` under the name `path`.
    pub fn add(&mut self, entry: &Entry, path: &str, files: &mut Files) {
        let Self::Zip(zip, paths) = self else {
            return files.add_from_disk(&entry.place, path);
        };
        let place = entry.place.to_string_lossy();
        if !entry.is_folder {
            files.add_from_zip(zip, paths[&*place], path, 0);
            return;
        }
        let is_file = |it: &(&str, usize)| !it.0.is_empty() && !it.0.ends_with('/');
        for (rest, index) in below(paths, &place).filter(is_file) {
            if !files.add_from_zip(zip, index, &joined(path, rest), 0) {
                break;
            }
        }
    }
}

impl Entry {
    fn on_disk(place: PathBuf) -> Self {
        let name = place.file_name().unwrap_or_default().to_string_lossy();
        Self {
            name: name.into_owned(),
            is_folder: place.is_dir(),
            place,
        }
    }
}

/// The entries of a zip within `folder`, each with the rest of its path.
fn below<'a>(
    paths: &'a BTreeMap<String, usize>,
    folder: &str,
) -> impl Iterator<Item = (&'a str, usize)> + use<'a> {
    let start = match folder {
        "" => String::new(),
        _ => format!("{folder}/"),
    };
    let later = paths.range(start.clone()..);
    later.map_while(move |(path, &index)| Some((path.strip_prefix(&start)?, index)))
}
