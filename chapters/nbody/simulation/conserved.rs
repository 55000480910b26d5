//! What an exact integration would conserve, and how far a run has strayed from it.

use super::number::Number;
use super::state::State;

/// The names of the components in [`Totals::momenta`], as snapshots spell them.
pub const MOMENTA: [&str; 6] = ["px", "py", "pz", "Lx", "Ly", "Lz"];

/// The conserved quantities, or their errors.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    /// The total energy, unknown in a run without the potential.
    pub energy: Option<f64>,
    /// Momentum, then angular momentum about the origin.
    pub momenta: [f64; 6],
}

/// The sums over all bodies from which [`Totals`] come, in numbers of any width.
pub(super) struct Sums<T> {
    kinetic: T,
    energy: T,
    momenta: [T; 6],
}

impl<T: Number> Sums<T> {
    /// The sums over these rows.
    pub fn of(bodies: &[[T; 4]], velocities: &[[T; 4]], field: &[[T; 4]]) -> Self {
        let (zero, half) = (T::of(0.0), T::of(0.5));
        let (mut kinetic, mut binding, mut momenta) = (zero, zero, [zero; 6]);
        for ((&[x, y, z, mass], &[u, v, w, _]), field) in bodies.iter().zip(velocities).zip(field) {
            let speed = (u * u + v * v + w * w).sqrt();
            kinetic = kinetic + half * mass * (speed * speed);
            binding = binding + half * mass * field[3];
            let each = [u, v, w, y * w - z * v, z * u - x * w, x * v - y * u];
            for (total, part) in momenta.iter_mut().zip(each) {
                *total = *total + mass * part;
            }
        }
        Self {
            kinetic,
            energy: kinetic + binding,
            momenta,
        }
    }

    /// How far these have strayed from `first`. The differences are taken before they are rounded.
    pub fn errors_since(&self, first: &Self) -> Totals {
        let (change, first_energy) = ((self.energy - first.energy).to_f64(), first.energy.to_f64());
        Totals {
            energy: Some(
                change
                    / if first_energy == 0.0 {
                        1.0
                    } else {
                        first_energy
                    },
            ),
            momenta: std::array::from_fn(|k| (self.momenta[k] - first.momenta[k]).to_f64()),
        }
    }
}

impl Totals {
    /// Combines each of these with its counterpart in `other`.
    pub(super) fn merge(self, other: Self, combine: fn(f64, f64) -> f64) -> Self {
        Self {
            energy: self.energy.zip(other.energy).map(|(a, b)| combine(a, b)),
            momenta: std::array::from_fn(|k| combine(self.momenta[k], other.momenta[k])),
        }
    }
}

/// The books of a run. The energy error is relative; the others are differences, since those totals are near 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ledger {
    /// The kinetic energy now.
    pub kinetic: f64,
    /// The totals now.
    pub current: Totals,
    /// The totals when the run began.
    pub initial: Totals,
    /// The errors of largest size so far, with their signs.
    pub worst: Totals,
}

impl Ledger {
    /// Opens the books on `state`, whose field holds potentials if `potential` is set.
    pub fn open(state: &State, potential: bool) -> Self {
        let Sums {
            kinetic,
            energy,
            momenta,
        } = Sums::of(&state.bodies, &state.velocities, &state.field);
        let current = Totals {
            energy: potential.then_some(energy),
            momenta,
        };
        let worst = Totals {
            energy: potential.then_some(0.0),
            ..Totals::default()
        };
        Self {
            kinetic,
            current,
            initial: current,
            worst,
        }
    }

    /// Enters a later state of the same run.
    pub fn record(&mut self, state: &State) {
        self.enter(state, None);
    }

    /// Does so, and returns its errors: the `finer` ones, if they are known better than `state` shows.
    pub(super) fn enter(&mut self, state: &State, finer: Option<Totals>) -> Totals {
        let now = Self::open(state, self.current.energy.is_some());
        (self.kinetic, self.current) = (now.kinetic, now.current);
        let error = finer.unwrap_or(self.error());
        self.worst = (self.worst).merge(error, |a, b| if a.abs() >= b.abs() { a } else { b });
        error
    }

    /// The errors now.
    pub fn error(&self) -> Totals {
        let relative = |(now, first): (f64, f64)| {
            if first == 0.0 { now } else { now / first - 1.0 }
        };
        Totals {
            energy: self.current.energy.zip(self.initial.energy).map(relative),
            momenta: std::array::from_fn(|k| self.current.momenta[k] - self.initial.momenta[k]),
        }
    }

    /// The potential energy W.
    pub fn binding(&self) -> Option<f64> {
        self.current.energy.map(|energy| energy - self.kinetic)
    }

    /// -K/W, which is 0.5 in equilibrium.
    pub fn virial_ratio(&self) -> Option<f64> {
        self.binding()
            .filter(|&binding| binding != 0.0)
            .map(|binding| -self.kinetic / binding)
    }
}
