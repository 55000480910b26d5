//! Going through a block's events once more, to charge the card's units and to time its warps.
//!
//! A warp is timed as if it had the multiprocessor to itself. The assembler starts an instruction as
//! early as its operands allow, but not before the last branch, and a load not before a store that it
//! might depend on. So four loads in a row wait together, and four rounds of a loop one after another.

use std::collections::{BTreeMap, VecDeque};

use warpbook_device::sim::excerpt::{Deed, Storage, Touch, WarpTranscript};

use crate::{
    Card,
    assembler::SCHEDULERS,
    code::{Boundary, Code, UNROLLING, registers},
    memory::Misses,
    price::{UNITS, Unit},
    sample::Block,
    spread::SECTOR,
    traffic::{BURST, Cost, Flow, flow_of},
    weights::Weights,
};

/// The cycles from a branch to the instruction after it, and the same for a barrier.
const BRANCH: f64 = 10.0;
const BARRIER: f64 = 25.0;
/// The bytes that a multiprocessor can take from the L2 cache in a cycle. It can send half as many.
const PORT: f64 = 64.0;

/// Cycles for each unit.
pub type Demand = [f64; UNITS];

/// What a block asks of the card.
pub struct Replayed {
    pub demand: Demand,
    /// The cycles that it would take with nothing else in its way.
    pub latency: f64,
    /// If it waits for another block's result before it gives its own, the cycles from one to the other.
    pub handover: f64,
}

pub struct Replay<'a> {
    card: &'a Card,
    code: &'a Code,
    misses: &'a BTreeMap<Flow, Misses>,
    /// The whole grid's demand, by step.
    pub ledger: Vec<Demand>,
    /// That of the block in hand, and how many blocks and events one of its events stands for.
    demand: Demand,
    blocks: f64,
    events: f64,
}

/// A time, and the step that makes a warp wait until then.
type Ready = (f64, usize);

fn later(one: Ready, other: Ready) -> Ready {
    if other.0 > one.0 { other } else { one }
}

/// Where one warp stands.
#[derive(Default)]
struct Clock {
    /// When it has issued all its instructions so far.
    now: f64,
    /// No later instruction starts before this.
    floor: f64,
    registers: Vec<Ready>,
    /// When it last stored to shared memory, and to any other.
    stores: [f64; 2],
    /// When the groups of asynchronous copies are done, and the group that is still open.
    copies: VecDeque<Ready>,
    open_copies: Ready,
    /// The time since the last barrier, and that before each, with the turns that were leapt over.
    phase: f64,
    phases: Vec<f64>,
    rounds: u32,
    /// For each array that it has polled or published in, when it first polled, if it did so first.
    signals: BTreeMap<u32, Option<f64>>,
    handover: f64,
}

impl<'a> Replay<'a> {
    pub fn new(card: &'a Card, code: &'a Code, misses: &'a BTreeMap<Flow, Misses>) -> Self {
        Self {
            card,
            code,
            misses,
            ledger: vec![[0.0; UNITS]; code.steps.len()],
            demand: [0.0; UNITS],
            blocks: 0.0,
            events: 0.0,
        }
    }

    pub fn block(&mut self, block: &Block) -> Replayed {
        (self.demand, self.blocks) = ([0.0; UNITS], block.weight);
        // Between two barriers, a block takes as long as its slowest warp.
        let (mut phases, mut handover) = (Vec::<f64>::new(), 0.0);
        for (number, warp) in block.transcript.warps.iter().enumerate() {
            let clock = self.warp(warp, &block.traffic.costs[number]);
            phases.resize(phases.len().max(clock.phases.len()), 0.0);
            for (phase, &own) in phases.iter_mut().zip(&clock.phases) {
                *phase = phase.max(own);
            }
            handover = f64::max(handover, clock.handover);
        }
        Replayed {
            demand: self.demand,
            latency: phases.iter().sum::<f64>() + self.card.cycles.block,
            handover,
        }
    }

    fn charge(&mut self, place: usize, unit: Unit, cycles: f64) {
        self.demand[unit as usize] += self.events * cycles;
        self.ledger[place][unit as usize] += self.blocks * self.events * cycles;
    }

    fn warp(&mut self, warp: &WarpTranscript, costs: &[Cost]) -> Clock {
        let code = self.code;
        let mut clock = Clock {
            registers: vec![(0.0, 0); code.registers],
            ..Clock::default()
        };
        let mut weights = Weights::of(warp);
        let mut touches = warp.touches.iter().zip(costs).peekable();
        for (event, &place) in warp.events.iter().enumerate() {
            let (place, before) = (place as usize, clock.now);
            self.events = weights.at(event as u32);
            let (step, facts) = (&code.steps[place], &code.facts[place]);
            let operands = registers(&step.inputs).chain(step.guard);
            let operands = operands.map(|it| clock.registers[it as usize]);
            let mut start = operands.fold((clock.floor, place), later);
            let (mut slots, mut latency) = (facts.price.slots, facts.price.latency);
            while let Some((touch, cost)) = touches.next_if(|it| it.0.event as usize == event) {
                let store = &mut clock.stores[usize::from(touch.storage != Storage::Shared)];
                match step.deed {
                    Deed::Load { is_read_only, .. } if is_read_only => {}
                    Deed::Load { .. } | Deed::Copy => start.0 = start.0.max(*store),
                    _ => *store = store.max(start.0),
                }
                slots += f64::from(cost.slots);
                latency = latency.max(self.access(place, touch, cost));
                if touch.storage == Storage::Global {
                    self.follow_signals(&mut clock, place, touch.array, start.0);
                }
            }
            match step.deed {
                Deed::Copy => {
                    clock.open_copies = later(clock.open_copies, (start.0 + latency, place))
                }
                Deed::CommitCopies => clock.copies.push_back(clock.open_copies),
                Deed::AwaitCopies(left) => {
                    let due = clock.copies.len().saturating_sub(left as usize);
                    start = clock.copies.drain(..due).fold(start, later);
                    clock.floor = start.0;
                }
                _ => {}
            }
            // A mere copy of a register leaves the waiting to whoever uses it.
            let is_free = slots <= 0.0 && latency == 0.0 && !step.outputs.is_empty();
            let result = if is_free {
                start
            } else {
                (start.0 + latency, place)
            };
            step.outputs
                .iter()
                .for_each(|&it| clock.registers[it as usize] = result);
            if is_free {
                continue;
            }
            self.charge(place, Unit::Issue, slots / f64::from(SCHEDULERS));
            self.charge(place, facts.price.unit, facts.price.cycles);
            self.charge(start.1, Unit::Stall, (start.0 - clock.now).max(0.0));
            clock.now = clock.now.max(start.0) + slots;
            self.pass_boundary(&mut clock, place);
            clock.phase += self.events * (clock.now - before);
            if step.deed == Deed::Barrier {
                clock.phases.push(std::mem::take(&mut clock.phase));
            }
        }
        clock.phases.push(clock.phase);
        clock
    }

    fn pass_boundary(&self, clock: &mut Clock, place: usize) {
        let boundary = self.code.facts[place].boundary;
        clock.rounds += u32::from(boundary == Boundary::Unrolled);
        match boundary {
            Boundary::Open => return,
            Boundary::Unrolled if !clock.rounds.is_multiple_of(UNROLLING) => return,
            _ => {}
        }
        clock.now += match self.code.steps[place].deed {
            Deed::Barrier => BARRIER,
            Deed::Fence if !self.code.steps[place].opcode.contains("cta") => {
                2.0 * self.card.cycles.l2
            }
            _ => BRANCH,
        };
        clock.floor = clock.now;
    }

    /// Notes a warp that publishes in an array only after it has polled it, for then the blocks form
    /// a chain. A store must reach the L2 cache, and the next block's last poll come back from there.
    fn follow_signals(&self, clock: &mut Clock, place: usize, array: u32, now: f64) {
        let publishes = match self.code.steps[place].deed {
            Deed::Store { is_strong, .. } => is_strong,
            _ => self.code.steps[place].opcode.contains(".exch"),
        };
        if self.code.polls(place) {
            clock.signals.entry(array).or_insert(Some(now));
        } else if publishes && let Some(Some(polled)) = clock.signals.insert(array, None) {
            clock.handover = now - polled + 2.0 * self.card.cycles.l2;
        }
    }

    /// Charges an access, and gives its latency. The units that all multiprocessors share are
    /// charged in cycles of the whole card.
    fn access(&mut self, place: usize, touch: &Touch, cost: &Cost) -> f64 {
        let Card {
            ghz,
            gb_per_s,
            per_ns,
            cycles,
            ..
        } = self.card;
        let passes = f64::from(cost.passes);
        self.charge(place, cost.unit, passes);
        if matches!(touch.storage, Storage::Shared | Storage::Constant) {
            let trips = if cost.tries > 1 {
                3 * u32::from(cost.tries)
            } else {
                1
            };
            return f64::from(trips) * cycles.shared + passes;
        } else if cost.lines == 0 && !cost.is_far {
            return cycles.l1 + passes;
        }
        let (lines, sectors) = (f64::from(cost.lines), f64::from(cost.sectors));
        let bytes = sectors * f64::from(SECTOR);
        let (requests, port) = match touch.is_read {
            true => (per_ns.loads, PORT),
            false => (per_ns.stores, PORT / 2.0),
        };
        self.charge(place, Unit::Port, lines.max(bytes / port));
        let is_atomic = self.code.steps[place].deed == Deed::Atomic;
        if is_atomic {
            let time = sectors / per_ns.atomics + f64::from(cost.repeats) / per_ns.repeats;
            self.charge(place, Unit::Atomics, ghz * time);
        } else {
            self.charge(
                place,
                Unit::L2,
                ghz * (bytes / gb_per_s.l2).max(lines / requests),
            );
        }
        let misses = self
            .misses
            .get(&flow_of(touch))
            .copied()
            .unwrap_or_default();
        let bursts = f64::from(cost.bursts);
        let mut time = BURST * bursts / gb_per_s.memory;
        if misses.is_scattered {
            time = time.max(bursts.min(lines) / per_ns.misses);
        }
        // Memory must be read before it is written, to add to it or to change a part of a burst.
        let is_partial = misses.is_scattered && !touch.is_read && bytes < BURST * bursts;
        let trips = if is_atomic || is_partial { 2.0 } else { 1.0 };
        self.charge(place, Unit::Memory, ghz * trips * time * misses.of_fetched);
        // The slowest of its lines decides.
        let chance = 1.0 - (1.0 - misses.of_asked.min(1.0)).powi(cost.lines.max(1).into());
        cycles.l2 + chance * (cycles.memory - cycles.l2) + passes
    }
}
