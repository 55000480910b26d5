//! The simulator's behaviour on small pieces of hand-written PTX.

mod arithmetic;
mod counts;
mod findings;
mod hopper;
mod host;
mod races;
mod robustness;
mod support;
mod threads;
mod warps;
