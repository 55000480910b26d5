//! The host side of the Hermite scheme.

use anyhow::{Result, ensure};
use warpbook_course::{Buffer, Run, blocks_for, shape};

use super::arrays::{Memory, Real, Slices, read, write};
use super::integrator::{Engine, Hermite, Physics};
use super::levels::{BlockStep, Population, census};
use super::state::{Real4, State};

/// The kernel file's `TILE`.
const TILE: usize = 512;
/// The kernel file's `narrow` cannot take zero. No softening at all is sent as this, which
/// changes no distance that a `float` can hold.
const LEAST_SOFTENING_SQUARED: f64 = 1e-100;

/// How `gravity_jerk` is launched.
struct Grid {
    bodies_a_thread: u32,
    columns: u32,
    slices: Slices,
}

impl Grid {
    /// The grid for `count` active bodies among `n`.
    fn new(run: &Run, count: usize, n: usize) -> Self {
        // Four bodies share each read of a source, but with few active they leave the card idle.
        let plenty = count > 16 * run.properties().multiprocessors as usize;
        let bodies_a_thread = if plenty { 4 } else { 1 };
        let columns = blocks_for(count, bodies_a_thread * run.threads());
        Self {
            bodies_a_thread,
            columns,
            slices: Slices::new(run, TILE, columns, n),
        }
    }

    /// The most partial sums that any number of active bodies among `n` can need.
    fn room(run: &Run, n: usize) -> usize {
        let parts = |count| count * Self::new(run, count, n).slices.count as usize;
        // Blocks and the bound of `plenty` are multiples of 16, so each grid is fullest at one.
        (16..n).step_by(16).chain([n]).map(parts).max().unwrap_or(0)
    }
}

/// Bodies on a device, with the kernels that move them. The arrays have the kernels' names.
pub struct DeviceHermite<'a, R> {
    run: &'a Run,
    n: usize,
    softening_squared: R,
    potential: bool,
    bodies: Buffer<[R; 4]>,
    velocities: Buffer<[R; 4]>,
    field: Buffer<[R; 4]>,
    jerks: Buffer<[R; 4]>,
    predicted_bodies: Buffer<[R; 4]>,
    predicted_velocities: Buffer<[R; 4]>,
    parts: Buffer<[R; 4]>,
    sums: Buffer<[R; 4]>,
    levels: Buffer<i32>,
    population: Buffer<i32>,
    active: Buffer<i32>,
    listed: Buffer<i32>,
    /// 0, 1, 2 and so on: the list of active bodies when all are.
    everyone: Buffer<i32>,
}

impl<'a, R: Real> DeviceHermite<'a, R> {
    /// Uploads `start`.
    pub fn new(run: &'a Run, start: &State, physics: Physics, memory: Memory) -> Result<Self> {
        let n = start.bodies.len();
        let engine = Self {
            run,
            n,
            softening_squared: R::nearest(physics.softening.powi(2).max(LEAST_SOFTENING_SQUARED)),
            potential: physics.potential,
            bodies: memory.rows(run, "bodies", n)?,
            velocities: memory.rows(run, "velocities", n)?,
            field: memory.rows(run, "field", n)?,
            jerks: memory.rows(run, "jerks", n)?,
            predicted_bodies: run.unset("predicted_bodies", n)?,
            predicted_velocities: run.unset("predicted_velocities", n)?,
            parts: run.unset("parts", 2 * Grid::room(run, n))?,
            sums: run.unset("sums", 2 * n)?,
            levels: run.unset("levels", n)?,
            population: run.upload("population", &census(&[]))?,
            active: run.unset("active", n)?,
            listed: run.upload("listed", &[0])?,
            everyone: run.upload("everyone", &Vec::from_iter(0..n as i32))?,
        };
        engine.upload(start)?;
        Ok(engine)
    }

    /// Overwrites the arrays with as much as `state` has.
    pub fn upload(&self, state: &State) -> Result<()> {
        write(self.run, &self.bodies, &state.bodies)?;
        write(self.run, &self.velocities, &state.velocities)?;
        write(self.run, &self.field, &state.field)?;
        write(self.run, &self.jerks, &state.jerks)
    }

    /// The last step's predicted bodies and velocities.
    pub fn predicted(&self) -> Result<[Vec<Real4>; 2]> {
        Ok([
            read(self.run, &self.predicted_bodies)?,
            read(self.run, &self.predicted_velocities)?,
        ])
    }

    /// The bodies and their forces as the last step left them, each at its own time.
    pub fn unsynchronised(&self) -> Result<State> {
        Ok(State {
            bodies: read(self.run, &self.bodies)?,
            velocities: read(self.run, &self.velocities)?,
            field: read(self.run, &self.field)?,
            jerks: read(self.run, &self.jerks)?,
        })
    }

    /// Fills `sums` with the field and the jerk of the first `count` bodies in `list`.
    fn forces(
        &self,
        [bodies, velocities]: [&Buffer<[R; 4]>; 2],
        list: &Buffer<i32>,
        count: usize,
        potential: bool,
    ) -> Result<()> {
        let run = self.run;
        let Grid {
            bodies_a_thread,
            columns,
            slices,
        } = Grid::new(run, count, self.n);
        run.launch(
            &format!("gravity_jerk<{bodies_a_thread}, {potential}>"),
            shape((columns, slices.count), run.threads(), 0),
            &[
                bodies,
                velocities,
                &self.parts,
                &(self.n as i32),
                list,
                &(count as i32),
                &slices.length,
                &self.softening_squared,
            ],
        )?;
        slices.combine(run, &self.parts, &self.sums, 2 * count)
    }

    // ANCHOR: step
    /// Launches the kernels of one block step.
    #[rustfmt::skip]
    pub fn launch(&self, &BlockStep { now, tick, count, eta, noise }: &BlockStep) -> Result<()> {
        let Self { run, bodies, velocities, field, jerks, levels, active, listed, .. } = self;
        let over = |items| shape(blocks_for(items, run.threads()), run.threads(), 0);
        let predicted = [&self.predicted_bodies, &self.predicted_velocities];

        run.launch("predict", over(self.n), &[
            bodies, velocities, field, jerks, levels, &(self.n as i32), &now, &tick,
            predicted[0], predicted[1], active, listed,
        ])?;
        self.forces(predicted, active, count, false)?;
        run.launch("correct", over(count), &[
            bodies, velocities, field, jerks, levels, active, &(count as i32), &self.sums,
            &now, &tick, &eta, &noise, &self.population, listed,
        ])
    }
    // ANCHOR_END: step
}

impl<R: Real> Engine for DeviceHermite<'_, R> {
    fn evaluate(&self) -> Result<()> {
        self.forces(
            [&self.bodies, &self.velocities],
            &self.everyone,
            self.n,
            self.potential,
        )
    }

    fn wait(&self) -> Result<()> {
        Ok(self.run.device().synchronize()?)
    }

    fn state(&self) -> Result<State> {
        let (field, jerks) = read(self.run, &self.sums)?
            .chunks_exact(2)
            .map(|pair| (pair[0], pair[1]))
            .unzip();
        Ok(State {
            bodies: read(self.run, &self.bodies)?,
            velocities: read(self.run, &self.velocities)?,
            field,
            jerks,
        })
    }
}

impl<R: Real> Hermite for DeviceHermite<'_, R> {
    fn begin(&self, state: &State, levels: &[i32]) -> Result<()> {
        self.upload(state)?;
        self.run.device().write(&self.levels, levels)?;
        Ok(self.run.device().write(&self.population, &census(levels))?)
    }

    fn block_step(&self, step: &BlockStep) -> Result<Population> {
        self.launch(step)?;
        let mut population = census(&[]);
        self.run.device().read(&self.population, &mut population)?;
        // The next launch takes its size from these counts, so it must not be made with wrong ones.
        let bodies: i64 = population
            .iter()
            .map(|&bodies| i64::from(bodies.max(0)))
            .sum();
        ensure!(
            bodies == self.n as i64,
            "`correct` left {bodies} bodies in `population`, not {}",
            self.n
        );
        Ok(population)
    }
}
