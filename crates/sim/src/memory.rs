//! The contents of an array, and which of its bits nobody has set.

use crate::lanes::Row;
use crate::request::Request;
use crate::unset::Taint;
use std::sync::Arc;

/// What messages need to know of an array.
#[derive(Clone, Debug, Default)]
pub struct Array {
    /// Empty if unknown.
    pub name: String,
    pub bytes: u32,
    /// The size of an element; 0 if unknown.
    pub element: u32,
    /// The length of each dimension, if the declaration is known.
    pub dimensions: Option<Vec<u32>>,
}

impl Array {
    /// The size of an element. If it is unknown, an access of `width` bytes is the best guess.
    fn unit(&self, width: u32) -> u32 {
        if self.element > 0 {
            self.element
        } else {
            width
        }
    }

    /// Names the element at byte `offset`, as in `` `tile[3][16]` ``.
    pub fn element_at(&self, offset: i64, width: u32) -> String {
        let mut index = offset.div_euclid(self.unit(width).into());
        if self.name.is_empty() {
            return format!("element {index} of a local array");
        }
        let whole = match &self.dimensions {
            Some(dimensions) => dimensions.is_empty(),
            None => self.bytes == self.unit(width),
        };
        let mut subscripts = String::new();
        for &length in self
            .dimensions
            .as_deref()
            .unwrap_or_default()
            .iter()
            .skip(1)
            .rev()
            .filter(|&&length| length > 0)
        {
            subscripts.insert_str(0, &format!("[{}]", index.rem_euclid(length.into())));
            index = index.div_euclid(length.into());
        }
        match (whole, index) {
            (true, 0) => format!("`{}`", self.name),
            _ => format!("`{}[{index}]{subscripts}`", self.name),
        }
    }

    /// Says how large it is, as in `` `tile` has 16 x 16 elements ``.
    pub fn extent(&self, width: u32) -> String {
        let name = if self.name.is_empty() {
            "it".to_owned()
        } else {
            format!("`{}`", self.name)
        };
        let count = match &self.dimensions {
            Some(lengths) if lengths.len() > 1 && lengths[0] > 0 => {
                Vec::from_iter(lengths.iter().map(u32::to_string)).join(" x ")
            }
            _ => (self.bytes / self.unit(width)).to_string(),
        };
        format!(
            "{name} has {count} element{}",
            if count == "1" { "" } else { "s" }
        )
    }
}

/// A buffer, a variable or a shared array.
#[derive(Clone, Debug, Default)]
pub struct Store {
    pub array: Arc<Array>,
    words: Vec<u32>,
    /// The bits of each word that are unset.
    unset: Vec<u32>,
    /// How many words have any.
    unset_words: usize,
    /// For each word, the origin of unset bits that a kernel stored there; empty while none has.
    origins: Vec<u32>,
    /// For each word, the site that last stored there; empty while none has.
    writers: Vec<u32>,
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

    /// Lends out a range of bytes for the host to set.
    pub fn overwrite(&mut self, range: std::ops::Range<usize>) -> &mut [u8] {
        let words = range.start / 4..range.end.div_ceil(4);
        let count = |unset: &[u32]| {
            unset[words.clone()]
                .iter()
                .filter(|&&bits| bits != 0)
                .count()
        };
        if self.unset_words > 0 {
            self.unset_words -= count(&self.unset);
            bytemuck::cast_slice_mut::<u32, u8>(&mut self.unset)[range.clone()].fill(0);
            self.unset_words += count(&self.unset);
        }
        self.writers.get_mut(words).unwrap_or_default().fill(0);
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
    pub fn unset_bytes(
        &self,
        range: std::ops::Range<usize>,
    ) -> impl Iterator<Item = (usize, Taint)> {
        let end = if self.unset_words > 0 { range.end } else { 0 };
        (range.start / 4..end.div_ceil(4))
            .filter(|&word| self.unset[word] != 0)
            .flat_map(|word| 4 * word..4 * word + 4)
            .filter(move |offset| range.contains(offset))
            .map(|offset| (offset, self.load(offset as u32, 1).1))
            .filter(|(_, taint)| taint.bits != 0)
    }

    pub fn words(&self) -> usize {
        self.words.len()
    }

    /// For each lane, word number `word` of what it asks for, unless any of those has unset bits.
    #[inline(always)]
    pub fn gather_set(&self, request: &Request, word: usize) -> Option<Row> {
        let is_set = self.unset_words == 0
            || request
                .gather(&self.unset, word)
                .iter()
                .fold(0, |any, bits| any | bits)
                == 0;
        is_set.then(|| request.gather(&self.words, word))
    }

    /// Up to 4 bytes, and what is unset of them.
    #[inline(always)]
    pub fn load(&self, offset: u32, bytes: u32) -> (u32, Taint) {
        let (word, shift, mask) = field(offset, bytes);
        let mut taint = Taint::default();
        if self.unset_words > 0 {
            taint.bits = (self.unset[word] & mask) >> shift;
            taint.origin = self.origins.get(word).copied().unwrap_or(Taint::UNTOUCHED);
        }
        ((self.words[word] & mask) >> shift, taint)
    }

    /// A word that is set.
    #[inline(always)]
    pub fn word_mut(&mut self, offset: u32) -> &mut u32 {
        &mut self.words[offset as usize / 4]
    }

    /// Sets up to 4 bytes, and tells whether that changed them.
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

    /// Marks bits of the bytes just put as unset.
    pub fn spoil(&mut self, offset: u32, bytes: u32, taint: Taint) {
        let (word, shift, mask) = field(offset, bytes);
        if taint.bits << shift & mask != 0 {
            self.unset_words += usize::from(self.unset[word] == 0);
            self.unset[word] |= taint.bits << shift & mask;
            self.origins.resize(self.words.len(), Taint::UNTOUCHED);
            self.origins[word] = taint.origin;
        }
    }

    /// The site that last stored to each word.
    pub fn writers(&mut self) -> &mut [u32] {
        if self.writers.is_empty() {
            self.writers = vec![0; self.words.len()];
        }
        &mut self.writers
    }

    pub fn writer(&self, offset: usize) -> u32 {
        self.writers.get(offset / 4).copied().unwrap_or(0)
    }

    /// The first byte of a range in which a kernel stored unset bits, and their origin.
    pub fn first_spoilt(&self, range: std::ops::Range<usize>) -> Option<(usize, u32)> {
        if self.origins.is_empty() {
            return None;
        }
        self.unset_bytes(range)
            .map(|(offset, taint)| (offset, taint.origin))
            .find(|&(_, origin)| origin != Taint::UNTOUCHED)
    }
}
