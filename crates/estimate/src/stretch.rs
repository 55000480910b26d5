//! How long a warp that was cut off would have gone on.
//!
//! A counted loop ends when two values meet that a comparison has seen come closer at each turn. So
//! the turns that ran tell how many are left. The outermost loop that can be read so decides, and
//! what would have followed it is left out.

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;
use warpbook_device::sim::excerpt::{Deed, WarpTranscript};

use crate::code::{Code, registers};

#[derive(Clone, Copy)]
pub struct Stretch {
    /// All the warp's events, as a multiple of those that ran.
    pub factor: f64,
    /// Whether it was in a loop whose end cannot be told.
    pub is_doubtful: bool,
}

impl Stretch {
    pub const WHOLE: Self = Self {
        factor: 1.0,
        is_doubtful: false,
    };

    pub fn of(code: &Code, warp: &WarpTranscript) -> Self {
        let step = |place: &u32| &code.steps[*place as usize];
        let Some(last) = warp.events.iter().map(step).rfind(|it| it.is_in_kernel) else {
            return Self::WHOLE;
        };
        // Kernels number their ranks alike, so a loop counts only if this warp has been in it.
        let visited = FxHashSet::from_iter(warp.events.iter().map(|&it| it as usize));
        let around = (code.loops.iter())
            .filter(|(head, ranks)| visited.contains(head) && ranks.contains(&last.rank));
        let mut loops = Vec::from_iter(around.map(|(_, ranks)| ranks));
        loops.sort_by_key(|ranks| ranks.start());
        let mut stretch = Self::WHOLE;
        for ranks in loops {
            let is_outside = |it| step(it).is_in_kernel && !ranks.contains(&step(it).rank);
            let entry = warp.events.iter().rposition(is_outside).unwrap_or(0);
            let tests = exit_tests(code, &visited, ranks).into_iter();
            let ends = tests.filter_map(|test| last_event(code, warp, entry, test));
            if let Some(end) = ends.reduce(f64::min) {
                stretch.factor = (end / warp.events.len() as f64).max(1.0);
                break;
            }
            stretch.is_doubtful = true;
        }
        stretch
    }
}

/// The places of the comparisons that decide whether a loop goes on.
fn exit_tests(code: &Code, visited: &FxHashSet<usize>, ranks: &RangeInclusive<u32>) -> Vec<usize> {
    let is_inside = |place: usize| {
        code.steps
            .get(place)
            .is_some_and(|it| ranks.contains(&it.rank))
    };
    let body = visited.iter().copied();
    let body = Vec::from_iter(body.filter(|&it| code.steps[it].is_in_kernel && is_inside(it)));
    let exits = body
        .iter()
        .filter_map(|&place| match code.steps[place].deed {
            Deed::Branch(target) if !is_inside(target as usize) || !is_inside(place + 1) => {
                code.steps[place].guard
            }
            _ => None,
        });
    let (mut wanted, mut seen, mut tests) =
        (Vec::from_iter(exits), FxHashSet::default(), Vec::new());
    while let Some(predicate) = wanted.pop() {
        let writers = body
            .iter()
            .filter(|&&it| code.steps[it].outputs.contains(&predicate));
        for &place in writers.filter(|&&it| seen.insert(it)) {
            match code.steps[place].opcode.starts_with("setp") {
                true => tests.push(place),
                false => wanted.extend(registers(&code.steps[place].inputs)),
            }
        }
    }
    tests
}

/// The event at which the two sides of the comparison at `test` meet, if they come closer steadily.
fn last_event(code: &Code, warp: &WarpTranscript, entry: usize, test: usize) -> Option<f64> {
    let opcode = &code.steps[test].opcode;
    let gap = |[a, b]: [u64; 2]| match opcode.rsplit('.').next() {
        Some("f32") => f64::from(f32::from_bits(a as u32) - f32::from_bits(b as u32)),
        Some("f64") => f64::from_bits(a) - f64::from_bits(b),
        Some("s64" | "u64" | "b64") => a.wrapping_sub(b) as i64 as f64,
        _ => f64::from(a.wrapping_sub(b) as i32),
    };
    let turns = warp.comparisons.iter().filter(|&&(event, _)| {
        event as usize >= entry && warp.events[event as usize] as usize == test
    });
    let turns = Vec::from_iter(turns.map(|&(event, sides)| (f64::from(event), gap(sides))));
    let (&(first_event, first_gap), &[.., (_, previous_gap), (event, gap)]) =
        (turns.first()?, &turns[..])
    else {
        return None;
    };
    let step = gap - previous_gap;
    let counted = (turns.len() - 1) as f64;
    let is_steady = ((gap - first_gap) / counted / step - 1.0).abs() < 0.1;
    let left = -gap / step;
    (is_steady && left > -1.0).then(|| event + left.ceil() * (event - first_event) / counted)
}
