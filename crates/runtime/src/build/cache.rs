//! Compiled files, kept between runs. An entry is a line of JSON and then the objects' bytes. A
//! cache that cannot be read or written only costs time.

use std::{
    fs::{self, File},
    io::{self, BufWriter},
    path::PathBuf,
    time::SystemTime,
};

use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use warpbook_device::channel::{Receiver, Sender};

/// The cache is cut back to this size, and the entries that were used last stay.
const MOST_BYTES: u64 = 512 << 20;

pub(super) fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn folder() -> io::Result<PathBuf> {
    Ok(warpbook_device::cache()
        .map_err(io::Error::other)?
        .join("programs"))
}

pub(super) fn load<T: DeserializeOwned>(key: &str) -> Option<(T, Vec<Vec<u8>>)> {
    let file = File::open(folder().ok()?.join(digest(key))).ok()?;
    let _ = file.set_modified(SystemTime::now());
    let length = file.metadata().ok()?.len();
    let mut receiver = Receiver::new(file);
    let (facts, sizes): (T, Vec<u64>) = receiver.receive().ok()??;
    let objects = sizes.into_iter().map(|size| {
        let mut object = vec![0; size.min(length) as usize];
        receiver.receive_bytes(&mut object).ok().map(|()| object)
    });
    Some((facts, objects.collect::<Option<_>>()?))
}

pub(super) fn store(key: &str, facts: &impl Serialize, objects: &[Vec<u8>]) {
    let write = || -> io::Result<()> {
        let folder = folder()?;
        fs::create_dir_all(&folder)?;
        let file = tempfile::NamedTempFile::new_in(&folder)?;
        let mut sender = Sender::new(BufWriter::new(file.as_file()));
        sender.send(&(facts, Vec::from_iter(objects.iter().map(Vec::len))))?;
        objects
            .iter()
            .try_for_each(|object| sender.send_bytes(object))?;
        drop(sender);
        file.persist(folder.join(digest(key)))?;
        prune(folder)
    };
    let _ = write();
}

fn prune(folder: PathBuf) -> io::Result<()> {
    let entries = fs::read_dir(folder)?.flatten().filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort();
    let mut total = 0;
    for (_, bytes, path) in entries.into_iter().rev() {
        total += bytes;
        if total > MOST_BYTES {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
