//! Contents that a store takes a page at a time, once they are needed.
//!
//! An excerpt touches little of arrays that have a card's size, and copying all would take far longer.

use bytes::Bytes;
use std::ops::Range;

const PAGE: usize = 4096;

#[derive(Clone, Debug)]
pub struct Backing {
    /// The contents are repeats of these.
    pattern: Bytes,
    is_taken: Vec<bool>,
}

/// Fills `into` with the repeats of `pattern`, from their byte `start` on.
pub fn repeat(pattern: &[u8], mut start: usize, mut into: &mut [u8]) {
    while !into.is_empty() {
        let rest = &pattern[start % pattern.len()..];
        let piece;
        (piece, into) = into.split_at_mut(rest.len().min(into.len()));
        piece.copy_from_slice(&rest[..piece.len()]);
        start += piece.len();
    }
}

fn pages(range: &Range<usize>) -> Range<usize> {
    range.start / PAGE..range.end.div_ceil(PAGE)
}

impl Backing {
    /// One for a store of so many `bytes`. The pattern must not be empty.
    pub fn new(pattern: Bytes, bytes: usize) -> Backing {
        Backing {
            pattern,
            is_taken: vec![false; bytes.div_ceil(PAGE)],
        }
    }

    /// Brings a range of the store's `own` bytes up to date.
    #[inline(never)]
    pub fn take(&mut self, own: &mut [u8], range: Range<usize>) {
        for page in pages(&range) {
            if !std::mem::replace(&mut self.is_taken[page], true) {
                let end = own.len().min((page + 1) * PAGE);
                repeat(&self.pattern, page * PAGE, &mut own[page * PAGE..end]);
            }
        }
    }

    /// Copies what that range would then hold.
    pub fn read(&self, own: &[u8], range: Range<usize>, into: &mut [u8]) {
        for page in pages(&range) {
            let part = range.start.max(page * PAGE)..range.end.min((page + 1) * PAGE);
            let into = &mut into[part.start - range.start..][..part.len()];
            match self.is_taken[page] {
                true => into.copy_from_slice(&own[part]),
                false => repeat(&self.pattern, part.start, into),
            }
        }
    }
}
