//! The file through which a program off the simulator gets its arrays, and gives them back.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use bytes::Bytes;
use memmap2::MmapOptions;
use rayon::prelude::*;
use warpbook_device::POISON;
use warpbook_runtime::Array;

/// As in `harness/common.h`.
const ALIGNMENT: usize = 1 << 16;
static UNSET: [u8; ALIGNMENT] = [POISON; ALIGNMENT];
/// The bytes that one thread reads back.
const PIECE: usize = 32 << 20;
/// More than the times of any run.
const LONGEST_LOG: u64 = 16 << 20;

/// It is read through the handle that wrote it, whatever the program does to its name.
pub(crate) struct Exchange {
    pub path: PathBuf,
    file: File,
    /// Each array's offset and bytes.
    places: Vec<(u64, usize)>,
    end: u64,
}

impl Exchange {
    /// Contents that are shorter than their array are repeated. An array that is not needed is a hole.
    pub fn new(folder: &Path, arrays: &[Array], is_needed: impl Fn(usize) -> bool) -> Result<Self> {
        let path = folder.join("arrays");
        let write = || -> io::Result<Self> {
            let file = File::create_new(&path)?;
            let (mut places, mut end) = (Vec::new(), 0);
            for (place, array) in arrays.iter().enumerate() {
                let contents = array.contents.as_ref().map_or(&UNSET[..], |it| it);
                if is_needed(place) {
                    for at in (0..array.bytes).step_by(contents.len().max(1)) {
                        let piece = &contents[..contents.len().min(array.bytes - at)];
                        file.write_all_at(piece, end + at as u64)?;
                    }
                }
                places.push((end, array.bytes));
                end += ((array.bytes / ALIGNMENT + 1) * ALIGNMENT) as u64;
            }
            file.set_len(end)?;
            Ok(Self {
                path: path.clone(),
                file,
                places,
                end,
            })
        };
        write().with_context(|| {
            format!(
                "cannot write {} (TMPDIR chooses another disk)",
                path.display()
            )
        })
    }

    pub fn read(&self, array: usize) -> Result<Vec<u8>> {
        let (offset, bytes) = self.places[array];
        let mut contents = vec![0; bytes];
        let pieces = contents.par_chunks_mut(PIECE).enumerate();
        let read = pieces.try_for_each(|(index, piece)| {
            (self.file).read_exact_at(piece, offset + (index * PIECE) as u64)
        });
        read.map(|()| contents)
            .context("cannot read the arrays back")
    }

    /// The same with no copy, for a program that is the author's and has ended.
    #[allow(unsafe_code, reason = "a file is mapped")]
    pub fn map(&self, array: usize) -> Result<Bytes> {
        let ((offset, bytes), mut options) = (self.places[array], MmapOptions::new());
        // SAFETY: the file must not change while it is mapped. It is in a folder of our own, and the
        // one program that was told of it has ended.
        let map = unsafe { options.offset(offset).len(bytes).map(&self.file) };
        Ok(Bytes::from_owner(
            map.context("cannot read the arrays back")?,
        ))
    }

    /// The text that the program has added after the arrays.
    pub fn log(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        self.file.seek(SeekFrom::Start(self.end))?;
        (&self.file).take(LONGEST_LOG).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
