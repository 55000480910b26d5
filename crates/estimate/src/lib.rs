//! Estimates how long a card would take over some work, with no card.
//!
//! A [`Forecast`] hears of each launch and copy from a simulator that poses as its [`Card`].
//!
//! 1. Of each `launch` it runs a `sample` of the blocks at the full size of the problem, with any
//!    `stragglers`. Their long loops leap ahead, which `weights` makes up for.
//! 2. The kernel's `code` gives each instruction a `price`. The real `assembler` gives its
//!    occupancy and its `spills`.
//! 3. Each access has a `spread` over banks and lines, and so a `cost`. `traffic` follows those
//!    through the caches, and what the blocks have in common decides what comes from `memory`.
//! 4. A `replay` charges all this to the card's units. It times each warp by a `clock`, and follows
//!    the `signals` by which blocks wait for each other.
//! 5. `bounds` scales that to the grid, and names the [`Limit`]. A `tally` adds up the launches.
//!
//! Nothing here knows of any stage. Every number is a property of a card or of its instructions.

mod assembler;
mod block;
mod bounds;
mod card;
mod clock;
mod code;
mod cost;
mod dependence;
mod forecast;
mod launch;
mod memory;
mod price;
mod replay;
mod report;
mod sample;
mod setting;
mod signals;
mod spills;
mod spread;
mod stragglers;
mod tally;
mod traffic;
mod weights;

pub use card::Card;
pub use forecast::Forecast;
pub use report::{Estimate, KernelEstimate, Limit, LineShare};
