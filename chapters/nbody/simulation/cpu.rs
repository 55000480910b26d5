//! The `cpu` engine, whose formulas are also the answer that kernels are checked against. It rounds
//! what it stores and works out each pair in the chosen precision, but sums in no less than double.

use std::cell::{OnceCell, RefCell};

use anyhow::Result;
use num_traits::AsPrimitive;
use rayon::prelude::*;

use super::conserved::{Sums, Totals};
use super::integrator::{Engine, Hermite, Integrator, Leapfrog, Physics, Precision, Scheme};
use super::levels::{BlockStep, Population, census};
use super::number::{Number, Quad, add_scaled};
use super::state::{Real4, State};
use super::variant::Width;

/// The field at body `i` and, if asked for, its jerk. A pair is worked out in `Low`.
pub fn force<T, Low, const JERK: bool>(
    bodies: &[[T; 4]],
    velocities: &[[T; 4]],
    i: usize,
    softening: f64,
) -> [[T; 4]; 2]
where
    T: Number + AsPrimitive<Low>,
    Low: Number + Into<T>,
{
    let (x, v) = (bodies[i], velocities[i]);
    let softening_squared = (T::of(softening) * T::of(softening)).as_();
    let (one, minus_three) = (Low::of(1.0), Low::of(-3.0));
    let [mut field, mut jerk] = [[T::of(0.0); 4]; 2];
    for j in 0..bodies.len() {
        if j == i {
            continue;
        }
        let (y, w) = (&bodies[j], &velocities[j]);
        let (dx, dy, dz) = (
            (y[0] - x[0]).as_(),
            (y[1] - x[1]).as_(),
            (y[2] - x[2]).as_(),
        );
        let inverse2 = one / (softening_squared + dx * dx + dy * dy + dz * dz);
        let depth = y[3].as_() * inverse2.sqrt();
        let strength = depth * inverse2;
        field[0] = field[0] + (strength * dx).into();
        field[1] = field[1] + (strength * dy).into();
        field[2] = field[2] + (strength * dz).into();
        field[3] = field[3] - depth.into();
        if JERK {
            let (ux, uy, uz) = (
                (w[0] - v[0]).as_(),
                (w[1] - v[1]).as_(),
                (w[2] - v[2]).as_(),
            );
            let closing = minus_three * (dx * ux + dy * uy + dz * uz) * inverse2;
            jerk[0] = jerk[0] + (strength * (ux + closing * dx)).into();
            jerk[1] = jerk[1] + (strength * (uy + closing * dy)).into();
            jerk[2] = jerk[2] + (strength * (uz + closing * dz)).into();
        }
    }
    [field, jerk]
}

/// A body's position, velocity, acceleration and jerk.
pub type Motion<T> = [[T; 4]; 4];

/// A body and its velocity after `dt`, by their Taylor series.
pub fn predict<T: Number>([x, v, a, j]: Motion<T>, dt: T) -> [[T; 4]; 2] {
    let (half, third) = (dt / T::of(2.0), dt / T::of(3.0));
    let body = add_scaled(x, add_scaled(v, add_scaled(a, j, third), half), dt);
    [body, add_scaled(v, add_scaled(a, j, half), dt)]
}

/// A body and its velocity after `dt`, given its acceleration and jerk at that time.
pub fn correct<T: Number>(
    [x0, v0, a0, j0]: Motion<T>,
    dt: T,
    [a1, j1]: [[T; 4]; 2],
) -> [[T; 4]; 2] {
    // Adds the integral of a rate, from its value and its slope at both ends of the step.
    let integrate = |start, [rate0, slope0]: [[T; 4]; 2], [rate1, slope1]: [[T; 4]; 2]| {
        let twice_mean = add_scaled(
            add_scaled(rate0, rate1, T::of(1.0)),
            add_scaled(slope0, slope1, T::of(-1.0)),
            dt / T::of(6.0),
        );
        add_scaled(start, twice_mean, dt / T::of(2.0))
    };
    let v1 = integrate(v0, [a0, j0], [a1, j1]);
    [integrate(x0, [v0, a0], [v1, a1]), v1]
}

/// An integrator that holds a copy of `start` in the host's memory.
pub fn load(start: &State, scheme: Scheme, physics: Physics, width: Width) -> Integrator<'static> {
    match width {
        Width::Single | Width::Mixed => Cpu::<f64>::load::<f32>(start, scheme, physics),
        Width::Double => Cpu::<f64>::load::<f64>(start, scheme, physics),
        Width::Quad => Cpu::<Quad>::load::<Quad>(start, scheme, physics),
    }
}

/// A [`State`] in the engine's own numbers.
struct Arrays<T> {
    bodies: Vec<[T; 4]>,
    velocities: Vec<[T; 4]>,
    field: Vec<[T; 4]>,
    jerks: Vec<[T; 4]>,
}

impl<T: Number> Arrays<T> {
    fn new(state: &State, precision: Precision) -> Self {
        let stored = |rows: &[Real4]| {
            let rows = rows.iter().map(|&row| precision.round(row).map(T::of));
            rows.collect()
        };
        Self {
            bodies: stored(&state.bodies),
            velocities: stored(&state.velocities),
            field: stored(&state.field),
            jerks: stored(&state.jerks),
        }
    }

    fn motion(&self, i: usize) -> Motion<T> {
        [
            self.bodies[i],
            self.velocities[i],
            self.field[i],
            self.jerks[i],
        ]
    }

    fn sums(&self) -> Sums<T> {
        Sums::of(&self.bodies, &self.velocities, &self.field)
    }
}

/// One instance of [`force`].
type Force<T> = fn(&[[T; 4]], &[[T; 4]], usize, f64) -> [[T; 4]; 2];

/// The bodies in the host's memory.
struct Cpu<T> {
    arrays: RefCell<Arrays<T>>,
    levels: RefCell<Vec<i32>>,
    /// The conserved quantities at the first evaluation.
    first: OnceCell<Sums<T>>,
    force: Force<T>,
    scheme: Scheme,
    physics: Physics,
}

impl<T: Number> Cpu<T> {
    /// Whether `T` has digits that a [`State`] cannot hold. Such arithmetic is done in software.
    const IS_WIDE: bool = T::EPSILON < f64::EPSILON;
    /// Handing work to another thread costs about as much as this many pairs.
    const WORTH_SHARING: usize = if Self::IS_WIDE { 100 } else { 20_000 };

    fn load<Low>(start: &State, scheme: Scheme, physics: Physics) -> Integrator<'static>
    where
        T: AsPrimitive<Low>,
        Low: Number + Into<T>,
    {
        let engine = |force: Force<T>| {
            Box::new(Self {
                arrays: Arrays::new(start, physics.precision).into(),
                levels: RefCell::default(),
                first: OnceCell::new(),
                force,
                scheme,
                physics,
            })
        };
        match scheme {
            Scheme::Leapfrog => Integrator::Leapfrog(engine(force::<T, Low, false>)),
            Scheme::Hermite => Integrator::Hermite(engine(force::<T, Low, true>), None),
        }
    }

    /// A row as it is stored.
    fn round(&self, row: [T; 4]) -> [T; 4] {
        match self.physics.precision {
            Precision::Single => Precision::Single.round(row.map(T::to_f64)).map(T::of),
            Precision::Mixed | Precision::Double => row,
        }
    }

    /// The field and the jerk at each of the `targets`.
    fn forces(
        &self,
        bodies: &[[T; 4]],
        velocities: &[[T; 4]],
        targets: &[usize],
    ) -> Vec<[[T; 4]; 2]> {
        let (force, softening) = (self.force, self.physics.softening);
        let mut forces: Vec<_> = (targets.par_iter())
            .with_min_len(Self::WORTH_SHARING.div_ceil(bodies.len()))
            .map(|&i| force(bodies, velocities, i, softening))
            .collect();
        for row in forces.as_flattened_mut() {
            *row = self.round(*row);
        }
        forces
    }

    /// Changes `values` at the rate `rates`.
    fn change(&self, values: &mut [[T; 4]], rates: &[[T; 4]], dt: T) {
        for (value, &rate) in values.iter_mut().zip(rates) {
            *value = self.round(add_scaled(*value, rate, dt));
        }
    }
}

impl<T: Number> Engine for Cpu<T> {
    fn evaluate(&self) -> Result<()> {
        let arrays = &mut *self.arrays.borrow_mut();
        let everyone = Vec::from_iter(0..arrays.bodies.len());
        let forces = self.forces(&arrays.bodies, &arrays.velocities, &everyone);
        arrays.field = forces.iter().map(|[field, _]| *field).collect();
        if self.scheme == Scheme::Hermite {
            arrays.jerks = forces.iter().map(|[_, jerk]| *jerk).collect();
        }
        self.first.get_or_init(|| arrays.sums());
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn state(&self) -> Result<State> {
        let arrays = self.arrays.borrow();
        let rounded = |rows: &[[T; 4]]| rows.iter().map(|row| row.map(T::to_f64)).collect();
        Ok(State {
            bodies: rounded(&arrays.bodies),
            velocities: rounded(&arrays.velocities),
            field: rounded(&arrays.field),
            jerks: rounded(&arrays.jerks),
        })
    }

    fn finer_errors(&self) -> Option<Totals> {
        let first = self.first.get().filter(|_| Self::IS_WIDE)?;
        Some(self.arrays.borrow().sums().errors_since(first))
    }
}

impl<T: Number> Leapfrog for Cpu<T> {
    fn kick(&self, dt: f64) -> Result<()> {
        let arrays = &mut *self.arrays.borrow_mut();
        self.change(&mut arrays.velocities, &arrays.field, T::of(dt));
        Ok(())
    }

    fn drift(&self, dt: f64) -> Result<()> {
        let arrays = &mut *self.arrays.borrow_mut();
        self.change(&mut arrays.bodies, &arrays.velocities, T::of(dt));
        Ok(())
    }
}

impl<T: Number> Hermite for Cpu<T> {
    fn begin(&self, state: &State, levels: &[i32]) -> Result<()> {
        // Taking its own state back would cost a wide engine its further digits.
        if *state != self.state()? {
            (self.arrays).replace(Arrays::new(state, self.physics.precision));
        }
        self.levels.replace(levels.to_vec());
        Ok(())
    }

    fn block_step(&self, step: &BlockStep) -> Result<Population> {
        let (arrays, levels) = (
            &mut *self.arrays.borrow_mut(),
            &mut *self.levels.borrow_mut(),
        );
        // The noise was worked out for the doubles of a `State`.
        let noise = step.noise * (T::EPSILON / f64::EPSILON);
        let step = BlockStep { noise, ..*step };
        let elapsed = |level| step.elapsed_in::<T>(level);
        let rounded = |rows: [[T; 4]; 2]| rows.map(|row| self.round(row));
        let predicted =
            (0..levels.len()).map(|i| rounded(predict(arrays.motion(i), elapsed(levels[i]))));
        let (bodies, velocities): (Vec<_>, Vec<_>) =
            predicted.map(|[body, velocity]| (body, velocity)).unzip();
        let active: Vec<usize> = (0..levels.len())
            .filter(|&i| step.is_due(levels[i]))
            .collect();
        for (&i, forces) in active
            .iter()
            .zip(self.forces(&bodies, &velocities, &active))
        {
            [arrays.bodies[i], arrays.velocities[i]] =
                rounded(correct(arrays.motion(i), elapsed(levels[i]), forces));
            levels[i] = step.next_level_in(levels[i], [arrays.field[i], arrays.jerks[i]], forces);
            [arrays.field[i], arrays.jerks[i]] = forces;
        }
        Ok(census(levels))
    }
}
