//! What stays only because an earlier release offered it.

use crate::{Attainment, Bound, Profile};

/// A technique goal whose figure is a Rust function. A [`Technique`](crate::Technique) is the same
/// as data.
#[derive(Clone, Copy)]
pub struct Goal {
    /// What is counted, such as "global sectors loaded per 1000 multiply-adds".
    pub figure: &'static str,
    /// The figure, from one run at the simulator's default size and that run's
    /// [`steps`](crate::Problem::steps).
    pub measure: fn(&Profile, f64) -> f64,
    /// The limit on it.
    pub bound: Bound,
    /// What to do when it is missed.
    pub cure: &'static str,
}

impl Goal {
    pub(crate) fn judge(&self, profile: &Profile, steps: u64) -> Attainment {
        Attainment::new(
            self.figure,
            (self.measure)(profile, steps as f64),
            self.bound,
        )
    }
}
