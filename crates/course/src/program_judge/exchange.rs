//! The file through which a program off the simulator gets its arrays, and gives them back.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use rayon::prelude::*;
use warpbook_device::POISON;
use warpbook_runtime::Array;

/// As in `harness/common.h`.
const ALIGNMENT: usize = 1 << 16;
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
    pub fn new(folder: &Path, arrays: &[Array]) -> Result<Self> {
        let path = folder.join("arrays");
        let write = || -> io::Result<Self> {
            let file = File::create_new(&path)?;
            let (mut places, mut end) = (Vec::new(), 0);
            for array in arrays {
                match &array.contents {
                    Some(contents) => file.write_all_at(contents, end)?,
                    None => {
                        let poison = [POISON; ALIGNMENT];
                        for at in (0..array.bytes).step_by(ALIGNMENT) {
                            file.write_all_at(&poison, end + at as u64)?;
                        }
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

    /// The text that the program has added after the arrays.
    pub fn log(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        self.file.seek(SeekFrom::Start(self.end))?;
        (&self.file).take(LONGEST_LOG).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
