//! Where one warp stands, when it has a multiprocessor to itself.
//!
//! The assembler starts an instruction as early as its operands allow, but not before the last
//! branch. A load also needs a spare register, and cannot pass a store that it might depend on. So four
//! loads in a row wait together, and four rounds of a loop one after another.

use std::collections::{BTreeMap, VecDeque};

use warpbook_device::sim::excerpt::{Deed, Step, Storage, Touch};

use crate::{
    Card,
    assembler::SCHEDULERS,
    code::{Boundary, Code, UNROLLING},
    dependence::registers,
    price::Price,
};

/// The cycles from a branch to the instruction after it, and the same for a barrier.
const BRANCH: f64 = 10.0;
const BARRIER: f64 = 25.0;
/// The registers that hold addresses and the like, and so cannot wait for a load.
const OCCUPIED: u32 = 12;

/// A time, and the step that makes a warp wait until then.
pub type Ready = (f64, usize);

fn later(one: Ready, other: Ready) -> Ready {
    if other.0 > one.0 { other } else { one }
}

/// When groups of work in the background are done.
#[derive(Default)]
struct Groups {
    closed: VecDeque<Ready>,
    open: Ready,
}

impl Groups {
    /// When no more than `left` are under way.
    fn wait(&mut self, left: u32, start: Ready) -> Ready {
        let due = self.closed.len().saturating_sub(left as usize);
        self.closed.drain(..due).fold(start, later)
    }
}

#[derive(Default)]
pub struct Clock {
    /// When it has issued all its instructions so far.
    pub now: f64,
    /// No later instruction starts before this.
    floor: f64,
    registers: Vec<Ready>,
    last_result: Ready,
    /// When it last stored to shared memory, and to any other.
    stores: [f64; 2],
    /// When each register that can wait for a load from beyond shared memory gets its value.
    arrivals: VecDeque<Ready>,
    copies: Groups,
    products: Groups,
    /// When its tensor core is free.
    tensor: f64,
    /// When its own bulk copies have all reported to each barrier in memory.
    deliveries: BTreeMap<(u32, u32), Ready>,
    rounds: u32,
}

impl Clock {
    /// One for a kernel to which the assembler has given so many `registers`.
    pub fn new(code: &Code, registers: u32) -> Self {
        let spare = registers.saturating_sub(OCCUPIED).max(registers / 2);
        Self {
            arrivals: vec![(0.0, 0); spare as usize].into(),
            registers: vec![(0.0, 0); code.registers],
            ..Self::default()
        }
    }

    /// When the step at `place` has its operands.
    pub fn start(&self, step: &Step, place: usize) -> Ready {
        let operands = registers(&step.inputs).chain(step.guard);
        let operands = operands.map(|it| self.registers[it as usize]);
        // No result stays under way from one function into another.
        let crosses = step.deed == Deed::Call || step.deed == Deed::Jump && !step.is_in_kernel;
        operands
            .chain(crosses.then_some(self.last_result))
            .fold((self.floor, place), later)
    }

    /// Puts an access in order with the earlier ones.
    pub fn access(&mut self, step: &Step, touch: &Touch, start: &mut Ready) {
        if touch.storage == Storage::Global && matches!(step.deed, Deed::Load { .. }) {
            *start = self
                .arrivals
                .iter()
                .take(step.outputs.len())
                .copied()
                .fold(*start, later);
        }
        let store = &mut self.stores[usize::from(touch.storage != Storage::Shared)];
        match step.deed {
            Deed::Load { is_read_only, .. } if is_read_only => {}
            Deed::Load { .. } | Deed::Copy => start.0 = start.0.max(*store),
            Deed::TestPhase => {
                let delivery = self.deliveries.remove(&(touch.array, touch.start));
                *start = delivery.into_iter().fold(*start, later);
            }
            _ => *store = store.max(start.0),
        }
    }

    /// A load from global memory holds its registers until it is `done`.
    pub fn occupy(&mut self, step: &Step, done: Ready) {
        for _ in 0..step.outputs.len().min(self.arrivals.len()) {
            self.arrivals.pop_front();
            self.arrivals.push_back(done);
        }
    }

    /// A bulk copy that is `done` then reports to the barrier that it has touched.
    pub fn deliver(&mut self, barrier: &Touch, done: Ready) {
        let delivery = self.deliveries.entry((barrier.array, barrier.start));
        let delivery = delivery.or_insert(done);
        *delivery = later(*delivery, done);
    }

    /// Follows the work in the background, and tells how long the warp itself takes over a step.
    pub fn background(
        &mut self,
        deed: Deed,
        price: Price,
        start: &mut Ready,
        done: Ready,
    ) -> Ready {
        match deed {
            Deed::Copy => self.copies.open = later(self.copies.open, done),
            Deed::CommitCopies => self.copies.closed.push_back(self.copies.open),
            Deed::AwaitCopies(left) => {
                *start = self.copies.wait(left, *start);
                self.floor = start.0;
            }
            Deed::StartProduct { .. } => {
                self.tensor = self.tensor.max(start.0) + price.cycles * f64::from(SCHEDULERS);
                self.products.open = (self.tensor + price.latency, done.1);
                return *start;
            }
            Deed::CommitProducts => self.products.closed.push_back(self.products.open),
            Deed::AwaitProducts(left) => {
                *start = self.products.wait(left, *start);
                self.floor = start.0;
            }
            _ => {}
        }
        done
    }

    pub fn set(&mut self, step: &Step, result: Ready) {
        for &register in &step.outputs {
            self.registers[register as usize] = result;
            self.last_result = later(self.last_result, result);
        }
    }

    pub fn pass_boundary(&mut self, card: &Card, step: &Step, boundary: Boundary) {
        self.rounds += u32::from(boundary == Boundary::Unrolled);
        match boundary {
            Boundary::Open => return,
            Boundary::Unrolled if !self.rounds.is_multiple_of(UNROLLING) => return,
            _ => {}
        }
        self.now += match step.deed {
            Deed::Barrier => BARRIER,
            Deed::Fence if !step.opcode.contains("cta") => 2.0 * card.cycles.l2,
            _ => BRANCH,
        };
        self.floor = self.now;
    }
}
