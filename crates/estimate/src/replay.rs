//! Going through a block's events once more, to charge the card's units and to time its warps.

use std::collections::BTreeMap;

use warpbook_device::sim::excerpt::{Deed, Storage, Touch};

use crate::{
    Card,
    assembler::{SCHEDULERS, Spilled},
    block::Block,
    clock::Clock,
    cost::Cost,
    memory::Misses,
    price::{UNITS, Unit},
    setting::{Flow, Setting},
    signals::{Dependence, Signals},
    spills::Spills,
    spread::{LINE, SECTOR},
    traffic::BURST,
    weights::Weights,
};

/// The bytes that a multiprocessor can take from the L2 cache in a cycle. It can send half as many.
const PORT: f64 = 64.0;

/// Cycles for each unit.
pub type Demand = [f64; UNITS];

/// What a block asks of the card.
pub struct Replayed {
    pub demand: Demand,
    /// The cycles that it would take with nothing else in its way.
    pub latency: f64,
    /// If it waits for other blocks' results before it gives its own.
    pub dependence: Option<Dependence>,
}

pub struct Replay<'a> {
    setting: &'a Setting<'a>,
    misses: &'a BTreeMap<Flow, Misses>,
    spills: &'a Spills,
    /// The whole grid's demand, by step.
    pub ledger: Vec<Demand>,
    /// That of the block in hand, and how many blocks and events one of its events stands for.
    demand: Demand,
    blocks: f64,
    events: f64,
}

impl<'a> Replay<'a> {
    pub fn new(
        setting: &'a Setting<'a>,
        misses: &'a BTreeMap<Flow, Misses>,
        spills: &'a Spills,
    ) -> Self {
        Self {
            setting,
            misses,
            spills,
            ledger: vec![[0.0; UNITS]; setting.code.steps.len()],
            demand: [0.0; UNITS],
            blocks: 0.0,
            events: 0.0,
        }
    }

    pub fn block(&mut self, block: &Block) -> Replayed {
        (self.demand, self.blocks) = ([0.0; UNITS], block.weight);
        // Between two barriers, a block takes as long as its slowest warp.
        let (mut phases, mut dependence) = (Vec::<f64>::new(), None);
        for number in 0..block.transcript.warps.len() {
            let (own, signals) = self.warp(block, number);
            phases.resize(phases.len().max(own.len()), 0.0);
            for (phase, own) in phases.iter_mut().zip(own) {
                *phase = phase.max(own);
            }
            dependence = dependence.or(signals.dependence);
        }
        Replayed {
            demand: self.demand,
            latency: phases.iter().sum::<f64>() + self.setting.card.cycles.block,
            dependence,
        }
    }

    fn charge(&mut self, place: usize, unit: Unit, cycles: f64) {
        self.demand[unit as usize] += self.events * cycles;
        self.ledger[place][unit as usize] += self.blocks * self.events * cycles;
    }

    /// Gives the warp's time before each barrier and after the last, with the turns that it leapt over.
    fn warp(&mut self, block: &Block, number: usize) -> (Vec<f64>, Signals) {
        let (
            Setting {
                card,
                code,
                registers,
                ..
            },
            warp,
        ) = (*self.setting, &block.transcript.warps[number]);
        let (mut clock, mut signals) = (Clock::new(code, registers), Signals::default());
        let (mut phases, mut phase, mut weights) = (Vec::new(), 0.0, Weights::of(warp));
        let mut touches = (warp.touches.iter().zip(&block.traffic.costs[number])).peekable();
        for (event, &place) in warp.events.iter().enumerate() {
            let (place, before) = (place as usize, clock.now);
            self.events = weights.at(event as u32);
            let (step, facts) = (&code.steps[place], &code.facts[place]);
            let mut start = clock.start(step, place);
            let (mut slots, mut latency) = (facts.price.slots, facts.price.latency);
            while let Some((touch, cost)) = touches.next_if(|it| it.0.event as usize == event) {
                clock.access(step, touch, &mut start);
                slots += f64::from(cost.slots);
                latency = latency.max(self.access(place, touch, cost));
                if touch.storage == Storage::Global {
                    let lanes = block.transcript.patterns[touch.pattern as usize].lanes;
                    signals.follow(code, place, touch.array, lanes.count_ones(), start.0);
                    clock.occupy(step, (start.0 + latency, place));
                } else if step.deed == Deed::BulkCopy {
                    clock.deliver(touch, (start.0 + latency, place));
                }
            }
            if let Some(&spilled) = self.spills.by_step.get(place) {
                slots += spilled.stores + spilled.loads;
                self.spill(place, spilled);
            }
            let done = (start.0 + latency, place);
            let done = clock.background(step.deed, facts.price, &mut start, done);
            // A mere copy of a register leaves the waiting to whoever uses it.
            if slots <= 0.0 && latency == 0.0 && !step.outputs.is_empty() {
                clock.set(step, start);
                continue;
            }
            clock.set(step, done);
            self.charge(place, Unit::Issue, slots / f64::from(SCHEDULERS));
            self.charge(place, facts.price.unit, facts.price.cycles);
            self.charge(start.1, Unit::Stall, (start.0 - clock.now).max(0.0));
            if let Deed::StartProduct {
                columns,
                is_a_in_registers,
            } = step.deed
            {
                // A row of a factor has 32 bytes. The four warps share their reading of the right one.
                let rows = columns / 4 + if is_a_in_registers { 0 } else { 16 };
                self.charge(place, Unit::Shared, f64::from(rows * 32 / LINE));
            }
            clock.now = clock.now.max(start.0) + slots;
            clock.pass_boundary(card, step, facts.boundary);
            phase += self.events * (clock.now - before);
            if step.deed == Deed::Barrier {
                phases.push(std::mem::take(&mut phase));
            }
        }
        phases.push(phase);
        (phases, signals)
    }

    /// Each spill is a line, which goes through to the L2 cache.
    fn spill(&mut self, place: usize, Spilled { stores, loads }: Spilled) {
        self.charge(place, Unit::L1, stores + loads);
        let far_loads = if self.spills.stay_near { 0.0 } else { loads };
        for (lines, is_read) in [(stores, false), (far_loads, true)] {
            let time = self.send(place, lines, lines * f64::from(LINE), is_read);
            self.charge(place, Unit::L2, time);
        }
    }

    /// Charges the way to the L2 cache, and gives the cycles that the cache itself takes.
    fn send(&mut self, place: usize, lines: f64, bytes: f64, is_read: bool) -> f64 {
        let card = self.setting.card;
        let (requests, port) = match is_read {
            true => (card.per_ns.loads, PORT),
            false => (card.per_ns.stores, PORT / 2.0),
        };
        self.charge(place, Unit::Port, lines.max(bytes / port));
        card.ghz * (bytes / card.gb_per_s.l2).max(lines / requests)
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
        } = self.setting.card;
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
        let misses = self.misses.get(&self.setting.flow_of(touch));
        let misses = misses.copied().unwrap_or_default();
        let in_cache = self.send(place, lines, bytes, touch.is_read);
        let is_atomic = self.setting.code.steps[place].deed == Deed::Atomic;
        if is_atomic {
            let time = sectors / per_ns.atomics + f64::from(cost.repeats) / per_ns.repeats;
            self.charge(place, Unit::Atomics, ghz * time);
            self.charge(place, Unit::Crowding, ghz * time * misses.crowding);
        } else {
            self.charge(place, Unit::L2, in_cache);
        }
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
        let chance = if cost.bursts > 0 {
            chance.max(misses.awaited)
        } else {
            chance
        };
        cycles.l2 + chance * (cycles.memory - cycles.l2) + passes
    }
}
