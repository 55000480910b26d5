//! Leaping over most turns of a long loop, so that a block of a card's size comes to its end.
//!
//! Once a loop has run for a while, its registers are watched over as many turns again. Those that
//! have changed by the same amount at each turn are its counters and pointers. If they bring the two
//! sides of its exit test closer, that tells how many turns are left. They are then moved on to just
//! before the end, and the loop ends by itself. All else keeps its value, so results mean nothing.

use crate::lanes::{self, Lanes};
use crate::program::{Function, Instruction, Op, Program, Register};
use crate::warp::Frame;
use std::collections::{BTreeMap, BTreeSet};

/// Over fewer turns, the index into a ring of buffers would look like a counter.
const FEWEST_WATCHED: u32 = 4;
/// The turns that are left to run, since a counter may have changed after its test.
const MARGIN: i64 = 2;

/// The instructions by which the compiler works out counters and pointers.
const LINEAR: [&str; 10] = [
    "mov", "add", "sub", "neg", "mul", "mad", "shl", "or", "cvt", "cvta",
];

/// Turns of a loop that were left out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Leap {
    /// The events of the turns just before, which stand for them.
    pub events: std::ops::Range<u32>,
    /// How many times as many turns those stand for, with their own.
    pub factor: f64,
}

/// An integer in one register, or in a low and a high one.
type Integer = (Register, Option<Register>);
/// What some integers hold in each lane.
type Readings = BTreeMap<Integer, [i64; 32]>;

/// One loop, in all warps of a block.
pub struct Loop {
    /// The turn from which it is watched. Warps that meet at a barrier in it must all leap alike.
    watched_from: Option<u32>,
    warps: Vec<Progress>,
}

#[derive(Clone, Default)]
struct Progress {
    turns: u32,
    /// The event of its first turn.
    began: u32,
    watch: Option<Watch>,
}

#[derive(Clone)]
struct Watch {
    event: u32,
    first_turn: u32,
    first: Readings,
    last_but_one: Readings,
}

/// A warp at the head of a loop, about to go round again.
pub struct Turn<'t, 'a> {
    pub program: &'t Program,
    pub frame: &'t mut Frame<'a>,
    pub head: usize,
    pub warp: usize,
    pub lanes: Lanes,
    /// The number of the warp's next event.
    pub event: u32,
}

impl Loop {
    pub fn new(warps: usize) -> Loop {
        Loop {
            watched_from: None,
            warps: vec![Progress::default(); warps],
        }
    }

    /// A warp comes to the loop from outside.
    pub fn enter(&mut self, warp: usize) {
        self.warps[warp] = Progress::default();
    }

    /// Notes a turn, and perhaps leaps. A warp has about `patience` events in the loop before that.
    pub fn turn(&mut self, turn: Turn, patience: u64) -> Option<Leap> {
        let progress = &mut self.warps[turn.warp];
        progress.turns += 1;
        if progress.turns == 1 {
            progress.began = turn.event;
        }
        if u64::from(turn.event - progress.began) > patience / 2 {
            self.watched_from.get_or_insert(progress.turns + 1);
        }
        let from = self.watched_from.filter(|&it| progress.turns >= it)?;
        let watch = progress.watch.get_or_insert_with(|| Watch {
            event: turn.event,
            first_turn: progress.turns,
            first: turn.read_integers(),
            last_but_one: Readings::new(),
        });
        let (watched, wanted) = (progress.turns - watch.first_turn, from.max(FEWEST_WATCHED));
        if watched + 1 == wanted {
            watch.last_but_one = turn.read_integers();
        }
        (watched == wanted).then_some(())?;
        // Some lanes may have far to go even after this, so it all begins anew.
        let watch = std::mem::take(progress).watch?;
        turn.leap(&watch, watched.into())
    }
}

impl<'a> Turn<'_, 'a> {
    fn function(&self) -> &'a Function {
        self.frame.function
    }

    fn is_inside(&self, place: usize) -> bool {
        let (code, head) = (&self.function().code, &self.function().code[self.head]);
        code.get(place)
            .is_some_and(|it| (head.rank..=head.loop_end).contains(&it.rank))
    }

    fn body(&self) -> impl Iterator<Item = (usize, &'a Instruction)> {
        let code = self.function().code.iter().enumerate();
        code.filter(|&(place, _)| self.is_inside(place))
    }

    fn opcode(&self, instruction: &Instruction) -> &str {
        instruction
            .opcode
            .map_or("", |it| &self.program.opcodes[it as usize])
    }

    fn read(&self, (low, high): Integer) -> [i64; 32] {
        let low = &self.frame[low].values;
        std::array::from_fn(|lane| match high {
            Some(high) => lanes::join(low[lane], self.frame[high].values[lane]) as i64,
            None => (low[lane] as i32).into(),
        })
    }

    /// The integers that the loop works out.
    fn read_integers(&self) -> Readings {
        let results = self
            .body()
            .filter_map(|(_, it)| match (&it.op, &*it.outputs) {
                _ if self.opcode(it).contains(".f") => None,
                (Op::Compute(..) | Op::Move, &[low]) => Some((low, None)),
                (Op::Compute(..) | Op::Move, &[low, high])
                    if self.opcode(it).contains("64") || self.opcode(it).contains("wide") =>
                {
                    Some((low, Some(high)))
                }
                _ => None,
            });
        results.map(|it| (it, self.read(it))).collect()
    }

    /// The two sides of each comparison of integers that decides whether the loop goes on.
    fn exit_tests(&self) -> Vec<[Integer; 2]> {
        let exits = self.body().filter_map(|(place, it)| match it.op {
            Op::Branch(target) if !self.is_inside(target) || !self.is_inside(place + 1) => it.guard,
            _ => None,
        });
        let mut wanted = Vec::from_iter(exits.map(|(predicate, _)| predicate));
        let (mut seen, mut tests) = (BTreeSet::new(), Vec::new());
        while let Some(predicate) = wanted.pop() {
            let writers = self
                .body()
                .filter(|(_, it)| it.outputs.contains(&predicate));
            for (_, writer) in writers.filter(|&(place, _)| seen.insert(place)) {
                let opcode = self.opcode(writer);
                if opcode.ends_with(".pred") {
                    wanted.extend(&writer.inputs);
                } else if let [a, a_high, b, b_high, ..] = *writer.inputs
                    && opcode.starts_with("setp")
                {
                    let is_wide = opcode.ends_with("64");
                    tests.push([
                        (a, is_wide.then_some(a_high)),
                        (b, is_wide.then_some(b_high)),
                    ]);
                }
            }
        }
        tests
    }

    /// Whether an integer that has moved steadily may stop doing so, as an index that starts again
    /// from 0 does. A true counter is worked out only by sums and products of the others in `steps`.
    fn may_wrap(&self, integer: Integer, steps: &Readings) -> bool {
        let moves = |step: &[i64; 32]| self.lanes.into_iter().any(|lane| step[lane] != 0);
        let is_counter =
            |row: &Register| steps.iter().any(|(it, step)| it.0 == *row && moves(step));
        let is_linear = |it: &Instruction| {
            let name = self.opcode(it).split('.').next().unwrap_or_default();
            LINEAR.contains(&name) && it.inputs.iter().any(is_counter)
        };
        let mut writers = self
            .body()
            .filter(|(_, it)| it.outputs.contains(&integer.0));
        moves(&steps[&integer]) && !writers.all(|(_, it)| is_linear(it))
    }

    fn leap(self, watch: &Watch, watched: i64) -> Option<Leap> {
        // What each counter gains at a turn.
        let mut steps = Readings::from_iter(watch.first.iter().filter_map(|(&integer, first)| {
            let (now, before) = (self.read(integer), watch.last_but_one.get(&integer)?);
            let step: [i64; 32] = std::array::from_fn(|lane| now[lane].wrapping_sub(before[lane]));
            let is_steady = |lane: usize| {
                now[lane].wrapping_sub(first[lane]) == step[lane].wrapping_mul(watched)
            };
            self.lanes
                .into_iter()
                .all(is_steady)
                .then_some((integer, step))
        }));
        while let Some(impostor) = steps.keys().copied().find(|&it| self.may_wrap(it, &steps)) {
            steps.remove(&impostor);
        }
        let step_of =
            |integer: Integer| match self.body().any(|(_, it)| it.outputs.contains(&integer.0)) {
                true => steps.get(&integer).copied(),
                false => Some([0; 32]),
            };
        let turns_left = self.exit_tests().into_iter().filter_map(|[a, b]| {
            let (values, steps) = ([self.read(a), self.read(b)], [step_of(a)?, step_of(b)?]);
            let in_lanes = self.lanes.into_iter().filter_map(|lane| {
                let gap = values[1][lane].wrapping_sub(values[0][lane]);
                gap.checked_div(steps[0][lane].wrapping_sub(steps[1][lane]))
            });
            in_lanes.filter(|&left| left >= 0).min()
        });
        let skipped = Some(turns_left.min()? - MARGIN).filter(|&it| it > 0)?;
        for (&integer @ (low, high), step) in &steps {
            let now = self.read(integer);
            for lane in self.lanes {
                let later = now[lane].wrapping_add(step[lane].wrapping_mul(skipped));
                self.frame[low].values[lane] = later as u32;
                if let Some(high) = high {
                    self.frame[high].values[lane] = (later >> 32) as u32;
                }
            }
        }
        Some(Leap {
            events: watch.event..self.event,
            factor: 1.0 + skipped as f64 / watched as f64,
        })
    }
}
