//! Finding the few blocks whose loops are far longer than all others, which a sample would miss.
//!
//! A loop's length may come from an array, as a row's does in a sparse matrix. The sample shows
//! which stretch of that array each block reads. Whether it holds lengths or running totals, a long
//! loop shows there as a great difference between two neighbours.

use std::collections::BTreeMap;

use warpbook_device::{sampler::Blocks, sim::excerpt::Storage};

use crate::{block::Block, code::Code};

/// The blocks to name for each such array.
const SUSPECTS: usize = 3;
const WORD: usize = 4;

/// The blocks of a grid of `count` that are likely to have the most work.
pub fn suspects(code: &Code, sample: &[Block], blocks: &dyn Blocks, count: u64) -> Vec<u64> {
    // For each array, the lowest byte that each block reads of it.
    let mut starts: BTreeMap<u32, BTreeMap<u64, u32>> = BTreeMap::new();
    for block in sample {
        for (place, touch) in block.touches() {
            let bytes = block.transcript.patterns[touch.pattern as usize].bytes as usize;
            if code.facts[place].ends_loop && touch.storage == Storage::Global && bytes == WORD {
                let lowest = starts.entry(touch.array).or_default().entry(block.number);
                let lowest = lowest.or_insert(touch.start);
                *lowest = touch.start.min(*lowest);
            }
        }
    }
    let found = starts.iter().filter_map(|(&array, starts)| {
        let (first, stride) = stretches(starts)?;
        let end = first + count as usize * stride + WORD;
        Some(roughest(&blocks.peek(array, first..end), stride, count))
    });
    found.flatten().collect()
}

/// The first block's byte, and the bytes from each block to the next, if that is how they lie.
fn stretches(starts: &BTreeMap<u64, u32>) -> Option<(usize, usize)> {
    let (&first, (&last_block, &last)) = (starts.get(&0)?, starts.last_key_value()?);
    let stride = u64::from(last.checked_sub(first)?).checked_div(last_block)?;
    let is_in_place =
        |(block, &start): (&u64, &u32)| u64::from(first) + block * stride == u64::from(start);
    (stride >= WORD as u64 && starts.iter().all(is_in_place))
        .then_some((first as usize, stride as usize))
}

/// Of the first `count` stretches of `stride` bytes, those with the greatest differences.
fn roughest(bytes: &[u8], stride: usize, count: u64) -> Vec<u64> {
    let words: &[[u8; WORD]] = bytes.as_chunks().0;
    let greatest = Vec::from_iter((0..bytes.len().div_ceil(stride)).take(count as usize).map(
        |block| {
            let stretch = words
                .iter()
                .skip(block * stride / WORD)
                .take(stride / WORD + 1);
            let values = stretch.map(|&it| i32::from_ne_bytes(it));
            let differences = values
                .clone()
                .zip(values.skip(1))
                .map(|(one, next)| one.abs_diff(next));
            differences.max()
        },
    ));
    let mut blocks = Vec::from_iter(0..greatest.len() as u64);
    if blocks.len() > SUSPECTS {
        blocks.select_nth_unstable_by_key(SUSPECTS, |&it| std::cmp::Reverse(greatest[it as usize]));
    }
    blocks.truncate(SUSPECTS);
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_rows_are_found_from_their_starts() {
        let length = |row| {
            if [7, 40, 95].contains(&row) {
                900
            } else {
                row % 5
            }
        };
        let starts = (0..=100).map(|row| (0..row).map(length).sum::<i32>());
        let bytes = Vec::from_iter(starts.flat_map(i32::to_ne_bytes));
        let mut found = roughest(&bytes, 8 * WORD, 13);
        found.sort_unstable();
        assert_eq!(found, [0, 5, 11]);
    }

    #[test]
    fn blocks_that_read_all_over_an_array_have_no_stretches() {
        assert_eq!(
            stretches(&[(0, 8), (2, 72), (9, 296)].into()),
            Some((8, 32))
        );
        assert_eq!(stretches(&[(0, 8), (2, 200), (9, 296)].into()), None);
        assert_eq!(stretches(&[(0, 8), (9, 8)].into()), None);
    }
}
