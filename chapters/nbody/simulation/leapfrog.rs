//! The host side of the leapfrog scheme.

use anyhow::Result;
use warpbook_course::{Buffer, Run, blocks_for, shape};

use super::arrays::{Memory, Real, Slices, read, write};
use super::integrator::{Engine, Leapfrog};
use super::state::State;

/// Launches a force kernel: it fills the second array with the field of the bodies in the first.
pub type Force<'a, R> = Box<dyn Fn(&Buffer<[R; 4]>, &Buffer<[R; 4]>) -> Result<()> + 'a>;

/// The force kernel that the stages `leapfrog` and `newton` bring with them.
pub fn own_force<R: Real>(run: &Run, n: usize, softening: f64) -> Result<Force<'_, R>> {
    let columns = blocks_for(n, run.threads());
    let slices = Slices::new(run, run.threads() as usize, columns, n);
    let parts: Buffer<[R; 4]> = run.unset("parts", slices.count as usize * n)?;
    let shape = shape((columns, slices.count), run.threads(), 0);
    let softening_squared = R::nearest(softening * softening);
    Ok(Box::new(move |bodies, field| {
        run.launch(
            "gravity",
            shape,
            &[
                bodies,
                &parts,
                &(n as i32),
                &slices.length,
                &softening_squared,
            ],
        )?;
        slices.combine(run, &parts, field, n)
    }))
}

/// Bodies on a device, with the kernels that move them.
pub struct DeviceLeapfrog<'a, R> {
    run: &'a Run,
    force: Force<'a, R>,
    bodies: Buffer<[R; 4]>,
    velocities: Buffer<[R; 4]>,
    field: Buffer<[R; 4]>,
}

impl<'a, R: Real> DeviceLeapfrog<'a, R> {
    /// Uploads `start`. `run` has the kernels `kick` and `drift`.
    pub fn new(run: &'a Run, force: Force<'a, R>, start: &State, memory: Memory) -> Result<Self> {
        let rows = |name| memory.rows(run, name, start.bodies.len());
        let engine = Self {
            run,
            force,
            bodies: rows("bodies")?,
            velocities: rows("velocities")?,
            field: rows("field")?,
        };
        engine.upload(start)?;
        Ok(engine)
    }

    /// Overwrites the arrays with as much as `state` has.
    pub fn upload(&self, state: &State) -> Result<()> {
        write(self.run, &self.bodies, &state.bodies)?;
        write(self.run, &self.velocities, &state.velocities)?;
        write(self.run, &self.field, &state.field)
    }

    /// Launches `kick` or `drift`, which change `values` at the rate `rates`.
    fn launch(
        &self,
        kernel: &str,
        values: &Buffer<[R; 4]>,
        rates: &Buffer<[R; 4]>,
        dt: f64,
    ) -> Result<()> {
        let (n, threads) = (values.len(), self.run.threads());
        let shape = shape(blocks_for(n, threads), threads, 0);
        self.run.launch(
            kernel,
            shape,
            &[values, rates, &(n as i32), &R::nearest(dt)],
        )
    }
}

impl<R: Real> Engine for DeviceLeapfrog<'_, R> {
    fn evaluate(&self) -> Result<()> {
        (self.force)(&self.bodies, &self.field)
    }

    fn wait(&self) -> Result<()> {
        Ok(self.run.device().synchronize()?)
    }

    fn state(&self) -> Result<State> {
        Ok(State {
            bodies: read(self.run, &self.bodies)?,
            velocities: read(self.run, &self.velocities)?,
            field: read(self.run, &self.field)?,
            jerks: Vec::new(),
        })
    }
}

impl<R: Real> Leapfrog for DeviceLeapfrog<'_, R> {
    fn kick(&self, dt: f64) -> Result<()> {
        self.launch("kick", &self.velocities, &self.field, dt)
    }

    fn drift(&self, dt: f64) -> Result<()> {
        self.launch("drift", &self.bodies, &self.velocities, dt)
    }
}
