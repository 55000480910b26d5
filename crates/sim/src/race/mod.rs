//! Finds data races: two accesses to the same bytes, one of them a write, with no order between them.
//!
//! # Why a reported race is real
//!
//! The detector never asks which access the simulator ran first. It asks whether one *happens
//! before* the other: whether a chain of program order, barriers, `__syncwarp`s, and fences with
//! their atomics leads from one to the other. If there is no such chain, a card may run the two in
//! either order, or at once. So a report holds for every schedule, though only one was run.
//!
//! A launch has one counter for [`stamp::Time`], which advances whenever threads synchronise. Each
//! access is stamped with its time and its thread. A block's [`order::Order`] knows, for each of
//! its threads, up to what time it comes after each other thread. An array's [`history::History`]
//! keeps the stamps that a later access could still race with. A check compares the two.
//!
//! A card has a cache for each multiprocessor, which other ones do not keep fresh. So two more
//! things count as races although there is a chain: a plain load that follows a lock or a flag with
//! no fence in between, and a load through the read-only cache of what the launch has stored.
//!
//! Bulk copies and `wgmma` go on after their thread has moved on. [`tiles`] tells how they fit in.
//!
//! # What it can miss
//!
//! - Code that this input, or this order of atomics, does not reach.
//! - A race with one of many readers. A cell keeps two reads and two atomics. That is exact for
//!   barriers and for `__syncwarp` of whole warps, but not for partial masks or fences.
//! - Any race after the first in the same kind of memory, since the checks stop there.
//!
//! # The work that it follows
//!
//! Happens-before is from Lamport, "Time, Clocks, and the Ordering of Events in a Distributed
//! System" (1978). That a cell needs only the time and thread of its last write, and no vector
//! clock, is from Flanagan and Freund's FastTrack (2009). That the clocks of a GPU's threads shrink
//! to one number for a block or a warp while those move together is from Eizenberg and others'
//! BARRACUDA (2017).

mod cells;
mod clock;
mod copies;
mod detector;
mod history;
mod log;
mod observer;
mod order;
mod stamp;
mod tiles;

pub use detector::Detector;
pub use stamp::Mode;
