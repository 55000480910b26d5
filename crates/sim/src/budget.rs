//! How long a launch may run, and what each kind of work costs.
//!
//! The unit is one instruction of a warp. Work that is slow to simulate costs several, so that any
//! endless loop uses up its budget in about the same time. Since no clock is asked, a launch stops
//! at the same instruction on every computer. And since no price depends on what a cache happens to
//! hold, a block costs the same whichever blocks ran before it.

use crate::lanes::Lanes;
use crate::program::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A block that ends was not endless, and gives its instructions back: in all, up to this many
/// times the budget.
const REFUNDS: u64 = 3;
/// What a launch has left once it has used an unset value. It goes on for that long, in case a
/// race or a barrier turns out to be the reason why the value was unset.
const GRACE: u64 = 1 << 20;

/// Something that takes time to simulate.
pub enum Work {
    Instructions(u32),
    /// Arithmetic that has no form for a whole warp.
    LaneByLane(Lanes),
    /// Arithmetic on unset values.
    Unset(Lanes),
    /// An access to memory. One whose lanes have no regular pattern takes longer.
    Request {
        is_scattered: bool,
    },
    /// One word of a load that goes lane by lane, with the lanes that read unset bits.
    SlowLoad(Lanes),
    /// One word of a store.
    Store(Lanes),
    Atomics(Lanes),
    /// Asking whether a read repeats the one before.
    Poll(Lanes),
    /// The race detector's steps beyond its usual checks, and its visits to the nodes of clocks.
    Ordering {
        steps: u64,
        nodes: u64,
    },
    Collective,
    MatrixProduct,
    Bulk {
        bytes: u32,
    },
    Frame {
        rows: usize,
    },
    CopiedRows(usize),
    SharedMemory {
        bytes: u32,
    },
    Allocation {
        bytes: u32,
    },
    Print {
        bytes: usize,
    },
}

impl Work {
    #[inline(always)]
    fn price(self) -> u64 {
        let threads = |lanes: Lanes| u64::from(lanes.count());
        match self {
            Work::Instructions(count) => count.into(),
            Work::LaneByLane(lanes) => threads(lanes) / 8,
            Work::Unset(lanes) => 1 + threads(lanes) / 6,
            Work::Request { is_scattered } => 1 + u64::from(is_scattered),
            Work::SlowLoad(lanes) => 1 + threads(lanes) / 4,
            Work::Store(lanes) => threads(lanes) / 16,
            Work::Atomics(lanes) => threads(lanes) / 4,
            Work::Poll(lanes) => 2 + threads(lanes) / 8,
            Work::Ordering { steps, nodes } => steps + nodes / 4,
            Work::Collective => 2,
            Work::MatrixProduct => 8,
            Work::Bulk { bytes } => (16 + bytes / 64).into(),
            Work::Frame { rows } => rows as u64 / 64,
            Work::CopiedRows(rows) => rows as u64 / 8,
            Work::SharedMemory { bytes } => (bytes / 1024).into(),
            Work::Allocation { bytes } => (8 + bytes / 256).into(),
            Work::Print { bytes } => 1 + bytes as u64,
        }
    }
}

/// Lets another thread end launches whose outcome nobody needs any more. Clones share the switch.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// From now on, the launches that heed this end as if their budget were used up.
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether that has happened.
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// The moment at which a warp or a block lets others run, as the work done by then.
#[derive(Clone, Copy)]
pub struct Deadline(u64);

/// A loop that has gone round. Outer ones come first in the order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loop {
    /// How many calls deep it is.
    pub depth: u32,
    /// The rank of its head.
    pub rank: u32,
    pub location: Location,
}

/// What a launch gets back when one of its blocks ends.
#[derive(Clone, Copy)]
enum Refunds {
    /// What the block had spent, up to this much in all.
    UpTo(u64),
    /// The whole budget.
    Full,
}

#[derive(Clone)]
pub struct Budget {
    allowance: u64,
    spent: u64,
    /// The launch stops when it has spent this much.
    limit: u64,
    refunds: Refunds,
    /// What had been spent when the running block's clock would have read 0.
    clock_start: u64,
    /// The outermost loop that has gone round while the budget was running out.
    suspect: Option<Loop>,
}

impl Budget {
    pub fn new(allowance: u64) -> Budget {
        Budget {
            allowance,
            spent: 0,
            limit: allowance,
            refunds: Refunds::UpTo(allowance.saturating_mul(REFUNDS)),
            clock_start: 0,
            suspect: None,
        }
    }

    /// The budget of a launch that may run for as long as its blocks keep ending.
    pub fn patient(allowance: u64) -> Budget {
        Budget {
            refunds: Refunds::Full,
            ..Budget::new(allowance)
        }
    }

    /// The budget as it was given.
    pub fn allowance(&self) -> u64 {
        self.allowance
    }

    /// All the work so far.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// Whether it surely lasts for blocks that take `total` between them, if no more than
    /// `unrefunded` is ever spent by blocks that have not ended.
    pub fn would_last(&self, total: u64, unrefunded: u64) -> bool {
        let ceiling = match self.refunds {
            Refunds::UpTo(refunds) => self.allowance.saturating_add(refunds),
            Refunds::Full => u64::MAX,
        };
        total < self.allowance || unrefunded < self.allowance && total < ceiling
    }

    /// The work of the running block. Kernels read it as their clock.
    pub fn clock(&self) -> u64 {
        self.spent - self.clock_start
    }

    /// Begins the turn of a block whose clock had come to `reading`.
    pub fn set_clock(&mut self, reading: u64) {
        self.clock_start = self.spent - reading;
    }

    #[inline(always)]
    pub fn charge(&mut self, work: Work) {
        self.spent += work.price();
    }

    pub fn is_used_up(&self) -> bool {
        self.spent >= self.limit
    }

    /// The moment after `length` more instructions, or the end of the budget if that is sooner.
    pub fn deadline(&self, length: u64) -> Deadline {
        Deadline(self.limit.min(self.spent + length))
    }

    pub fn is_past(&self, deadline: Deadline) -> bool {
        self.spent >= deadline.0
    }

    /// The running block has ended.
    pub fn refund(&mut self) {
        let block = self.clock();
        let refund = match &mut self.refunds {
            Refunds::Full => self.spent.saturating_add(self.allowance) - self.limit,
            Refunds::UpTo(left) => {
                let refund = block.min(*left);
                *left -= refund;
                refund
            }
        };
        if refund > 0 {
            self.limit = self.limit.saturating_add(refund);
            self.suspect = None;
        }
    }

    /// Leaves only a short while, because the launch's results already mean nothing.
    pub fn cut_short(&mut self) {
        self.limit = self.limit.min(self.spent + GRACE);
        self.refunds = Refunds::UpTo(0);
    }

    /// Notes that a loop goes round once more.
    #[inline(always)]
    pub fn note_loop(&mut self, this: impl FnOnce() -> Loop) {
        if self.limit.wrapping_sub(self.spent) < self.allowance / 16 {
            let this = this();
            self.suspect = Some(self.suspect.map_or(this, |outer| outer.min(this)));
        }
    }

    /// The line of the loop that most likely never ends.
    pub fn endless_loop(&self) -> Option<Location> {
        self.suspect.map(|suspect| suspect.location)
    }
}
