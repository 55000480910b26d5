//! Estimates how long a card would take over some work, with no card.
//!
//! A [`Forecast`] hears of each launch and copy from a simulator that poses as its [`Card`]. Of a
//! launch it runs a `sample` of the blocks, at the full size of the problem. Their long loops leap
//! ahead, which `weights` makes up for. The kernel's `code` gives each instruction
//! a `price`, each access has a `spread` over banks and lines, and `traffic` follows those through
//! the multiprocessor's cache. What the blocks have in common decides what comes from `memory`. A
//! `replay` then charges all this to the card's units, and times the waits of each warp. `launch`
//! scales that to the grid, with the occupancy from the real `assembler`, and names the [`Limit`].
//!
//! Nothing here knows of any stage. Every number is a property of a card or of its instructions.

mod assembler;
mod card;
mod code;
mod forecast;
mod launch;
mod memory;
mod price;
mod replay;
mod report;
mod sample;
mod spread;
mod traffic;
mod weights;

pub use card::Card;
pub use forecast::Forecast;
pub use report::{Estimate, KernelEstimate, Limit, LineShare};
