//! Vector clocks, which say what is sure to have happened before something else.

/// Something that does one piece of work after another: a stream, or a branch of a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Actor(pub usize);

/// One piece of work: an actor's first, second, and so on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub actor: Actor,
    pub tick: u64,
}

/// For each actor, how many of its pieces of work are sure to have ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clock(Vec<u64>);

impl Clock {
    pub fn includes(&self, stamp: Stamp) -> bool {
        self.0
            .get(stamp.actor.0)
            .is_some_and(|&tick| tick >= stamp.tick)
    }

    pub fn covers(&self, other: &Clock) -> bool {
        let mut ticks = other.0.iter().enumerate();
        ticks.all(|(actor, &tick)| {
            tick == 0
                || self.includes(Stamp {
                    actor: Actor(actor),
                    tick,
                })
        })
    }

    pub fn join(&mut self, other: &Clock) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        for (own, &other) in self.0.iter_mut().zip(&other.0) {
            *own = other.max(*own);
        }
    }

    /// Adds an actor's next piece of work. The clock must include all its earlier ones.
    pub fn advance(&mut self, actor: Actor) -> Stamp {
        self.0.resize(self.0.len().max(actor.0 + 1), 0);
        self.0[actor.0] += 1;
        Stamp {
            actor,
            tick: self.0[actor.0],
        }
    }
}
