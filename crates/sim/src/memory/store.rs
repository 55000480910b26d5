//! The contents of an array, and which of its bits nobody has set.

use super::backing::{self, Backing};
use super::{Array, Request};
use crate::lanes::{self, Lanes, Row};
use crate::sites::SiteId;
use crate::unset::{OriginId, Taint};
use bytes::Bytes;
use std::ops::Range;
use std::sync::Arc;

/// A buffer, a variable, an allocation or a shared array.
#[derive(Clone, Debug, Default)]
pub struct Store {
    pub array: Arc<Array>,
    words: Vec<u32>,
    /// The bits of each word that are unset.
    unset: Vec<u32>,
    /// How many words have any.
    unset_words: usize,
    /// For each word, the origin of unset bits that a kernel stored there; empty while none has.
    origins: Vec<OriginId>,
    /// For each word, the site that last stored there; empty while none has.
    writers: Vec<SiteId>,
    /// If there is one, `words` has only the pages that have been taken from it.
    backing: Option<Box<Backing>>,
}

/// The word that holds the `bytes` (at most 4) at `offset`, their shift in it, and their mask.
#[inline(always)]
pub fn field(offset: u32, bytes: u32) -> (usize, u32, u32) {
    let shift = offset % 4 * 8;
    (
        offset as usize / 4,
        shift,
        u32::MAX >> (32 - 8 * bytes) << shift,
    )
}

/// What the host does.
impl Store {
    /// An array in which nothing is set.
    pub fn new(array: Arc<Array>) -> Store {
        let mut store = Store {
            array,
            ..Store::default()
        };
        store.clear();
        store
    }

    /// An array of zeros, which takes memory only where it is written.
    pub fn zeroed(array: Arc<Array>) -> Store {
        let words = array.bytes.div_ceil(4) as usize;
        Store {
            array,
            words: vec![0; words],
            unset: vec![0; words],
            ..Store::default()
        }
    }

    /// Whether it is what remains of a buffer or an allocation that was freed.
    #[inline(always)]
    pub fn is_freed(&self) -> bool {
        self.words.is_empty() && self.array.name.is_empty()
    }

    /// Makes everything unset.
    pub fn clear(&mut self) {
        self.unset_words = self.array.bytes.div_ceil(4) as usize;
        for table in [&mut self.words, &mut self.unset] {
            table.clear();
            table.resize(self.unset_words, u32::MAX);
        }
        self.origins.clear();
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.array.bytes as usize]
    }

    pub fn read(&self, range: Range<usize>, into: &mut [u8]) {
        match &self.backing {
            Some(backing) => backing.read(self.bytes(), range, into),
            None => into.copy_from_slice(&self.bytes()[range]),
        }
    }

    /// Sets all of it to repeats of some bytes. That `may_wait` for their use, if no draft is
    /// ever made of the store.
    pub fn repeat(&mut self, pattern: Bytes, may_wait: bool) {
        let bytes = self.array.bytes as usize;
        if may_wait && self.unset_words == 0 {
            self.writers.clear();
            self.backing = Some(Box::new(Backing::new(pattern, bytes)));
        } else {
            backing::repeat(&pattern, 0, self.overwrite(0..bytes));
        }
    }

    /// Takes from its backing, if it has one, what a request needs.
    #[inline(always)]
    pub fn prepare(&mut self, request: &Request) {
        if let Some(backing) = &mut self.backing {
            let own = bytemuck::cast_slice_mut(&mut self.words);
            request.stretches().for_each(|it| backing.take(own, it));
        }
    }

    /// Lends out a range of bytes for the host to set.
    pub fn overwrite(&mut self, range: Range<usize>) -> &mut [u8] {
        if let Some(backing) = &mut self.backing {
            backing.take(bytemuck::cast_slice_mut(&mut self.words), range.clone());
        }
        let words = range.start / 4..range.end.div_ceil(4);
        if self.unset_words > 0 {
            self.unset_words -= count_unset(&self.unset[words.clone()]);
            bytemuck::cast_slice_mut::<u32, u8>(&mut self.unset)[range.clone()].fill(0);
            self.unset_words += count_unset(&self.unset[words.clone()]);
        }
        self.writers
            .get_mut(words)
            .unwrap_or_default()
            .fill(SiteId::default());
        &mut bytemuck::cast_slice_mut(&mut self.words)[range]
    }

    /// Gives the unset words this value. A last word that is not whole counts as set.
    pub fn fill_unset(&mut self, filler: u32) {
        self.words.fill(filler);
        let bytes = self.array.bytes as usize;
        self.overwrite(bytes / 4 * 4..bytes);
    }

    /// Takes on these first bytes. A word that they change counts as set.
    pub fn absorb(&mut self, contents: &[u8]) {
        if self.unset_words > 0 {
            let (words, _) = contents.as_chunks();
            for ((&new, &old), unset) in words.iter().zip(&self.words).zip(&mut self.unset) {
                if *unset != 0 && u32::from_ne_bytes(new) != old {
                    *unset = 0;
                    self.unset_words -= 1;
                }
            }
        }
        bytemuck::cast_slice_mut(&mut self.words)[..contents.len()].copy_from_slice(contents);
    }

    /// The bytes of a range that have unset bits.
    pub fn unset_bytes(&self, range: Range<usize>) -> impl Iterator<Item = (usize, Taint)> {
        let end = if self.unset_words > 0 { range.end } else { 0 };
        (range.start / 4..end.div_ceil(4))
            .filter(|&word| self.unset[word] != 0)
            .flat_map(|word| 4 * word..4 * word + 4)
            .filter(move |offset| range.contains(offset))
            .map(|offset| (offset, self.load(offset as u32, 1).1))
            .filter(|(_, taint)| taint.bits != 0)
    }

    /// The first byte of a range in which a kernel stored unset bits, and their origin.
    pub fn first_spoilt(&self, range: Range<usize>) -> Option<(usize, OriginId)> {
        if self.origins.is_empty() {
            return None;
        }
        self.unset_bytes(range)
            .map(|(offset, taint)| (offset, taint.origin))
            .find(|&(_, origin)| origin != OriginId::UNTOUCHED)
    }

    /// The site that last stored to a byte's word.
    pub fn writer(&self, offset: usize) -> SiteId {
        self.writers.get(offset / 4).copied().unwrap_or_default()
    }
}

/// What cores do that share the original of an array.
impl Store {
    /// A store of the same size, whose words mean nothing until they have been fetched.
    pub(super) fn blank_copy(&self) -> Store {
        Store {
            array: self.array.clone(),
            words: vec![0; self.words.len()],
            unset: vec![0; self.words.len()],
            ..Store::default()
        }
    }

    /// Fetches up to `count` words, from number `first` on.
    pub(super) fn fetch(&mut self, original: &Store, first: usize, count: usize) {
        let range = first..self.words.len().min(first + count);
        self.words[range.clone()].copy_from_slice(&original.words[range.clone()]);
        if original.unset_words > 0 {
            self.unset[range.clone()].copy_from_slice(&original.unset[range.clone()]);
            self.unset_words += count_unset(&self.unset[range]);
        }
    }

    /// Takes over bytes that a kernel has set in a copy.
    pub fn adopt(&mut self, copy: &Store, range: Range<usize>) {
        let words = range.start / 4..range.end.div_ceil(4);
        self.overwrite(range.clone())
            .copy_from_slice(&copy.bytes()[range]);
        self.writers_mut()[words.clone()].copy_from_slice(&copy.writers[words]);
    }
}

/// What kernels do.
impl Store {
    /// Up to 4 bytes, and what is unset of them.
    #[inline(always)]
    pub fn load(&self, offset: u32, bytes: u32) -> (u32, Taint) {
        let (word, shift, mask) = field(offset, bytes);
        let mut taint = Taint::default();
        if self.unset_words > 0 {
            taint.bits = (self.unset[word] & mask) >> shift;
            taint.origin = self
                .origins
                .get(word)
                .copied()
                .unwrap_or(OriginId::UNTOUCHED);
        }
        ((self.words[word] & mask) >> shift, taint)
    }

    /// Sets up to 4 bytes, and tells whether that altered them.
    #[inline(always)]
    pub fn put(&mut self, offset: u32, bytes: u32, value: u32) -> bool {
        let (word, shift, mask) = field(offset, bytes);
        let change = (self.words[word] ^ value << shift) & mask;
        self.words[word] ^= change;
        if self.unset_words > 0 && self.unset[word] != 0 {
            self.unset[word] &= !mask;
            self.unset_words -= usize::from(self.unset[word] == 0);
        }
        change != 0
    }

    /// Makes bits of the bytes just put unset.
    pub fn spoil(&mut self, offset: u32, bytes: u32, taint: Taint) {
        let (word, shift, mask) = field(offset, bytes);
        if taint.bits << shift & mask != 0 {
            self.unset_words += usize::from(self.unset[word] == 0);
            self.unset[word] |= taint.bits << shift & mask;
            self.origins.resize(self.words.len(), OriginId::UNTOUCHED);
            self.origins[word] = taint.origin;
        }
    }

    /// A word that is set.
    #[inline(always)]
    pub fn word_mut(&mut self, offset: u32) -> &mut u32 {
        &mut self.words[offset as usize / 4]
    }

    /// Whether word number `word` of what each lane asks for is set.
    #[inline(always)]
    pub fn is_set(&self, request: &Request, word: usize) -> bool {
        self.unset_words == 0 || {
            let unset = request.gather(&self.unset, word);
            unset.iter().fold(0, |any, bits| any | bits) == 0
        }
    }

    /// For each lane, word number `word` of what it asks for.
    #[inline(always)]
    pub fn gather(&self, request: &Request, word: usize) -> Row {
        let words = request.gather(&self.words, word);
        if request.bytes >= 4 {
            return words;
        }
        let mask = !(u32::MAX << (8 * request.bytes));
        lanes::row(|lane| words[lane] >> (request.offset(lane) % 4 * 8) & mask)
    }

    /// For each lane, the 16 bytes that it asks for, if all are set.
    #[inline(always)]
    pub fn gather_vectors(&self, request: &Request) -> Option<[Row; 4]> {
        if self.unset_words > 0 {
            let mut unset = [0; 4];
            for lane in 0..32 {
                let first = request.offset(lane) as usize / 4;
                for (any, bits) in unset.iter_mut().zip(&self.unset[first..first + 4]) {
                    *any |= bits;
                }
            }
            (unset == [0; 4]).then_some(())?;
        }
        Some(request.gather_vectors(&self.words))
    }

    /// Sets the 16 bytes that each lane asks for, and tells which lanes altered them.
    #[inline(always)]
    pub fn scatter_vectors(&mut self, request: &Request, rows: [&Row; 4]) -> Lanes {
        let mut altered = Lanes::NONE;
        for lane in request.lanes {
            let first = request.offset(lane) as usize / 4;
            let vector = [rows[0][lane], rows[1][lane], rows[2][lane], rows[3][lane]];
            altered.add_if(lane, self.words[first..first + 4] != vector);
            self.words[first..first + 4].copy_from_slice(&vector);
            if self.unset_words > 0 {
                self.unset_words -= count_unset(&self.unset[first..first + 4]);
                self.unset[first..first + 4].fill(0);
            }
        }
        altered
    }

    /// Sets word number `word` of what each lane asks for, and tells which lanes altered it.
    #[inline(always)]
    pub fn scatter(&mut self, request: &Request, word: u32, values: &Row) -> Lanes {
        if request.is_dense() && request.bytes == 4 {
            let first = request.start as usize / 4;
            let words = &mut self.words[first..][..32];
            let altered = Lanes::those(|lane| words[lane] != values[lane]);
            words.copy_from_slice(values);
            if self.unset_words > 0 {
                let unset = &mut self.unset[first..][..32];
                self.unset_words -= count_unset(unset);
                unset.fill(0);
            }
            return altered;
        }
        let mut altered = Lanes::NONE;
        for lane in request.lanes {
            let offset = request.offset(lane) + 4 * word;
            let alters = match request.bytes {
                4.. => self.put(offset & !3, 4, values[lane]),
                bytes => self.put(offset, bytes, values[lane]),
            };
            altered.add_if(lane, alters);
        }
        altered
    }

    /// Notes `site` as the last to have stored where a request goes.
    #[inline(always)]
    pub fn note_writer(&mut self, request: &Request, site: SiteId) {
        let writers = self.writers_mut();
        for stretch in request.stretches() {
            writers[stretch.start / 4..stretch.end.div_ceil(4)].fill(site);
        }
    }

    #[inline(always)]
    pub fn writers_mut(&mut self) -> &mut [SiteId] {
        if self.writers.is_empty() {
            self.writers = bytemuck::zeroed_vec(self.words.len());
        }
        &mut self.writers
    }
}

#[inline(always)]
fn count_unset(words: &[u32]) -> usize {
    let mut count = 0u32;
    for &bits in words {
        count = count.wrapping_add(u32::from(bits != 0));
    }
    count as usize
}
