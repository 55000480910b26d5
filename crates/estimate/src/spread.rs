//! How one request lies over the banks and over the lines of the caches.

use warpbook_device::sim::excerpt::LanePattern;

pub const LINE: u32 = 128;
pub const SECTOR: u32 = 32;

pub struct Spread {
    /// The cycles that the banks take, if lanes with one address are served together.
    pub passes: u32,
    /// The most lanes that have one address.
    pub most_alike: u32,
    /// How many different addresses there are.
    pub places: u32,
    pub lines: Vec<Line>,
}

/// A line that a request touches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    /// How many lines it is after that of the lowest address.
    pub index: u32,
    /// A bit for each of its four sectors that is touched.
    pub sectors: u8,
    /// The most lanes that have one address in it.
    pub most_alike: u8,
    /// The turns of an atomic: for each sector, the most lanes that have one address there.
    pub turns: u8,
}

/// Each lane's address, if it takes part.
type Addresses = [Option<u32>; 32];

fn addresses(pattern: &LanePattern, place: impl Fn(u32, u32) -> u32) -> Addresses {
    let takes_part = |lane: usize| pattern.lanes >> lane & 1 == 1;
    std::array::from_fn(|lane| takes_part(lane).then(|| place(lane as u32, pattern.offsets[lane])))
}

impl Spread {
    /// For a pattern that starts so far into a line, with so many bytes for each lane.
    pub fn new(pattern: &LanePattern, start: u32, bytes: u32) -> Self {
        Self::of(&addresses(pattern, |_, offset| start + offset), bytes)
    }

    /// Local memory gives each word of an array a line, with a place in it for each lane.
    pub fn local(pattern: &LanePattern) -> Self {
        let place = |lane, offset| offset / 4 * LINE + 4 * lane;
        let (first, words) = (
            Self::of(&addresses(pattern, place), 4),
            pattern.bytes.div_ceil(4),
        );
        let lines = first.lines.iter().flat_map(|&line| {
            (line.index..line.index + words).map(move |index| Line { index, ..line })
        });
        Self {
            passes: words,
            lines: lines.collect(),
            ..first
        }
    }

    fn of(addresses: &Addresses, bytes: u32) -> Self {
        let mut sorted = Vec::from_iter(addresses.iter().flatten().copied());
        sorted.sort_unstable();
        let most_alike = |addresses: &[u32]| {
            (addresses.chunk_by(u32::eq)).fold(0, |most, it| most.max(it.len() as u8))
        };
        let line = |addresses: &[u32]| Line {
            index: addresses[0] / LINE,
            sectors: (addresses.iter()).fold(0, |bits, it| bits | 1 << (it % LINE / SECTOR)),
            most_alike: most_alike(addresses),
            turns: (addresses
                .chunk_by(|a, b| a / SECTOR == b / SECTOR)
                .map(most_alike))
            .sum(),
        };
        let lines = Vec::from_iter(sorted.chunk_by(|a, b| a / LINE == b / LINE).map(line));
        Self {
            passes: passes(addresses, bytes),
            most_alike: lines
                .iter()
                .fold(1, |most, it| most.max(it.most_alike.into())),
            places: sorted.chunk_by(u32::eq).count() as u32,
            lines,
        }
    }
}

/// A pass moves one word from each of 32 banks. Accesses of 8 bytes are served half a warp at a time
/// and those of 16 a quarter, or twice as many where lanes share their addresses in pairs.
fn passes(addresses: &Addresses, bytes: u32) -> u32 {
    let width = bytes.max(4);
    let are_paired = |distance: usize| {
        let mut pairs = (0..32).filter_map(|lane| addresses[lane].zip(addresses[lane ^ distance]));
        pairs.all(|(one, other)| one == other)
    };
    let banks = (LINE / width) as usize;
    let part = banks << usize::from(width > 4 && (are_paired(1) || are_paired(2)));
    let longest_queue = |lanes: &[Option<u32>]| {
        let mut pieces = Vec::from_iter(lanes.iter().flatten().map(|it| it / width));
        pieces.sort_unstable();
        pieces.dedup();
        let mut queues = [0; 32];
        pieces
            .iter()
            .for_each(|&it| queues[it as usize % banks] += 1);
        queues.into_iter().fold(0, u32::max)
    };
    addresses.chunks(part).map(longest_queue).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread(bytes: u32, address: fn(u32) -> u32) -> Spread {
        Spread::of(
            &std::array::from_fn(|lane| Some(address(lane as u32))),
            bytes,
        )
    }

    #[test]
    fn the_textbook_patterns_take_the_textbook_passes() {
        assert_eq!(spread(4, |lane| 4 * lane).passes, 1);
        assert_eq!(spread(4, |lane| 128 * lane).passes, 32);
        assert_eq!(spread(4, |lane| 132 * lane).passes, 1);
        assert_eq!(spread(16, |lane| 16 * lane).passes, 4);
        assert_eq!(spread(16, |_| 0).passes, 2);
        assert_eq!(spread(8, |_| 0).passes, 1);
    }

    #[test]
    fn a_row_that_starts_late_has_two_lines_and_five_sectors() {
        let lines = spread(4, |lane| 4 + 4 * lane).lines;
        let sectors = Vec::from_iter(lines.iter().map(|it| (it.index, it.sectors)));
        assert_eq!(sectors, [(0, 0b1111), (1, 0b0001)]);
        assert_eq!(spread(4, |lane| lane % 8 * 4).most_alike, 4);
    }
}
