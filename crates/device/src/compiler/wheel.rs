//! Fetching NVIDIA's wheels into the user's cache, whole or not at all.

use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::download::download;
use crate::{Error, Result};

const LICENCE: &str = "the NVIDIA CUDA Toolkit licence, https://docs.nvidia.com/cuda/eula/";

/// A pinned zip archive.
pub(crate) struct Wheel {
    /// Its folder in the cache.
    pub name: String,
    /// What to tell the user that it is.
    pub purpose: &'static str,
    pub url: String,
    pub sha256: String,
}

/// The folder for what Warpbook can fetch or build again.
pub fn cache() -> Result<PathBuf> {
    let chosen = env::var_os("WARPBOOK_CACHE").filter(|folder| !folder.is_empty());
    let usual = || Some(dirs::cache_dir()?.join("warpbook"));
    let folder = chosen.map(PathBuf::from).or_else(usual).ok_or_else(|| {
        Error::Setup("this account has no cache folder; set WARPBOOK_CACHE to one".to_owned())
    })?;
    std::path::absolute(folder).map_err(Error::during("find the cache folder"))
}

impl Wheel {
    pub(super) fn is_cached(&self) -> bool {
        self.alone().is_cached()
    }

    /// The folder that holds the unpacked archive.
    pub(crate) fn fetch(&self) -> Result<PathBuf> {
        self.fetch_into(&cache()?)
    }

    fn fetch_into(&self, cache: &Path) -> Result<PathBuf> {
        self.alone().fetch_into(cache)
    }

    fn alone(&self) -> Bundle<'_> {
        Bundle {
            name: &self.name,
            purpose: self.purpose,
            wheels: std::slice::from_ref(self),
        }
    }
}

/// Wheels that are unpacked over one another, into one folder of the cache.
pub(crate) struct Bundle<'a> {
    pub name: &'a str,
    pub purpose: &'a str,
    pub wheels: &'a [Wheel],
}

impl Bundle<'_> {
    pub(crate) fn is_cached(&self) -> bool {
        cache().is_ok_and(|cache| self.is_whole(&cache.join(self.name)))
    }

    /// The folder that holds the unpacked archives.
    pub(crate) fn fetch(&self) -> Result<PathBuf> {
        self.fetch_into(&cache()?)
    }

    fn fetch_into(&self, cache: &Path) -> Result<PathBuf> {
        let folder = cache.join(self.name);
        if self.is_whole(&folder) {
            return Ok(folder);
        }
        let unwritable = Error::during(format!(
            "write to {} (WARPBOOK_CACHE chooses another folder)",
            cache.display()
        ));
        // Of several first runs, one downloads and the others wait here. The lock dies with its
        // process, so an interrupted run holds nobody up.
        fs::create_dir_all(cache).map_err(&unwritable)?;
        let lock = File::create(cache.join("lock")).map_err(&unwritable)?;
        lock.lock().map_err(&unwritable)?;
        if self.is_whole(&folder) {
            return Ok(folder);
        }

        let occasion = match folder.exists() {
            true => "to replace an incomplete copy",
            false => "once",
        };
        let _ = writeln!(
            io::stderr(),
            "Fetching {}, {occasion}, into {}.\nIt is NVIDIA's software, under {LICENCE}",
            self.purpose,
            folder.display()
        );
        let partial = cache.join("partial");
        remove(&partial).map_err(&unwritable)?;
        for wheel in self.wheels {
            let mut archive = tempfile::tempfile_in(cache).map_err(&unwritable)?;
            download(&wheel.url, &wheel.sha256, &mut archive)
                .map_err(Error::during(format!("download {}", wheel.name)))?;
            unpack(archive, &partial).map_err(&unwritable)?;
        }
        remove(&folder).map_err(&unwritable)?;
        fs::rename(&partial, &folder).map_err(&unwritable)?;
        Ok(folder)
    }

    /// We write a folder whole, but people copy caches, and clusters purge old files.
    fn is_whole(&self, folder: &Path) -> bool {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let records = entries.map(|entry| entry.path().join("RECORD"));
        records.filter(|record| has_all(folder, record)).count() == self.wheels.len()
    }
}

/// The `.alt` libraries are a second build of NVRTC, which would double the size.
fn is_wanted(file: &str) -> bool {
    !file.contains(".alt.")
}

/// Whether the folder has every file that a wheel's `RECORD` lists, at its full length.
fn has_all(folder: &Path, record: &Path) -> bool {
    let mut reader = csv::ReaderBuilder::new();
    let Ok(mut record) = reader.has_headers(false).from_path(record) else {
        return false;
    };
    let files: Vec<(String, String, Option<u64>)> = record
        .deserialize()
        .collect::<Result<_, _>>()
        .unwrap_or_default();
    let is_there = |(file, _, length): &(String, String, Option<u64>)| {
        let found = folder.join(file).metadata();
        !is_wanted(file) || found.is_ok_and(|it| length.is_none_or(|length| length == it.len()))
    };
    !files.is_empty() && files.iter().all(is_there)
}

fn remove(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

fn unpack(archive: File, folder: &Path) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(io::BufReader::new(archive))?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let wanted = entry.is_file() && is_wanted(entry.name());
        if let Some(name) = entry.enclosed_name().filter(|_| wanted) {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mut file = File::create(path)?;
            io::copy(&mut entry, &mut file)?;
            #[cfg(unix)]
            if entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0) {
                file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            }
            file.sync_all()?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::{
        io::{Cursor, Read},
        net::TcpListener,
        thread,
    };

    use sha2::{Digest, Sha256};

    use super::*;

    fn archive() -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let record = "lib/a.so,,4\nlib/a.alt.so,,4\na.dist-info/RECORD,,\n";
        for (name, text) in [
            ("lib/a.so", "code"),
            ("lib/a.alt.so", "code"),
            ("a.dist-info/RECORD", record),
        ] {
            zip.start_file(name, zip::write::SimpleFileOptions::default())
                .unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }

    /// A wheel whose server answers once for each body, always promising the whole archive.
    fn served(bodies: Vec<Vec<u8>>) -> Wheel {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/a.whl", listener.local_addr().unwrap());
        thread::spawn(move || {
            for body in bodies {
                let (mut client, _) = listener.accept().unwrap();
                assert!(client.read(&mut [0; 4096]).unwrap() > 0);
                let length = archive().len();
                write!(
                    client,
                    "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n"
                )
                .unwrap();
                client.write_all(&body).unwrap();
            }
        });
        let sha256 = format!("{:x}", Sha256::digest(archive()));
        Wheel {
            name: "a".into(),
            purpose: "a",
            url,
            sha256,
        }
    }

    #[test]
    fn parallel_first_runs_download_once() {
        let (cache, wheel) = (tempfile::tempdir().unwrap(), served(vec![archive()]));
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let folder = wheel.fetch_into(cache.path()).unwrap();
                    assert_eq!(fs::read(folder.join("lib/a.so")).unwrap(), b"code");
                    assert!(!folder.join("lib/a.alt.so").exists());
                });
            }
        });
    }

    #[test]
    fn a_copy_with_a_cut_or_purged_file_is_fetched_again() {
        let (cache, wheel) = (tempfile::tempdir().unwrap(), served(vec![archive(); 4]));
        let folder = wheel.fetch_into(cache.path()).unwrap();
        let (library, record) = (folder.join("lib/a.so"), folder.join("a.dist-info/RECORD"));
        let damages: [&dyn Fn() -> io::Result<()>; 3] = [
            &|| fs::write(&library, "co"),
            &|| fs::remove_file(&library),
            &|| fs::write(&record, "").and(fs::write(&library, "")),
        ];
        for damage in damages {
            damage().unwrap();
            wheel.fetch_into(cache.path()).unwrap();
            assert_eq!(fs::read(&library).unwrap(), b"code");
        }
    }

    #[test]
    fn a_cut_or_altered_download_leaves_nothing_and_the_next_run_succeeds() {
        let cache = tempfile::tempdir().unwrap();
        let wheel = served(vec![
            archive()[..20].to_vec(),
            vec![0; archive().len()],
            archive(),
        ]);
        fs::create_dir_all(cache.path().join("partial/stale")).unwrap();
        for cause in ["cannot download a", "SHA-256"] {
            let error = wheel.fetch_into(cache.path()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
            assert!(!cache.path().join("a").exists());
        }
        let folder = wheel.fetch_into(cache.path()).unwrap();
        assert!(folder.join("lib/a.so").is_file() && !folder.join("stale").exists());
    }
}
