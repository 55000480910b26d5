//! A worker in a process of its own.
//!
//! After the order, each message of the parent asks for the tally. When the parent hangs up or
//! goes, the child stops and answers once more, so it cannot outlive the parent.

use std::{thread, time::Duration};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use warpbook_course::{Kernels, Parameters, Problem, Run, Source};
use warpbook_device::{
    Compiler, Device, DeviceId,
    child::{self, Child, Parent},
};

use super::{
    LAYER, host,
    meter::Worker,
    player::Seat,
    problem::{Input, SelfPlay},
    tally::Tally,
    team::Thread,
};

/// The child role that [`serve`] plays.
pub const ROLE: &str = "worker";

/// Processes share no memory, so this is enough to make the kernel and the input again.
#[derive(Serialize, Deserialize)]
struct Order {
    compiler: Compiler,
    source: Source,
    device: DeviceId,
    problem: SelfPlay,
    seed: u64,
    seat: Seat,
}

/// The parent's end.
pub struct Process {
    /// It answers with its tally, or with none if it has stopped by itself.
    child: Child<Option<Tally>>,
    index: usize,
}

impl Process {
    /// Starts a worker on the device of `place`.
    pub fn start(place: &Run, input: &Input, seat: Seat) -> Result<Self> {
        let order = Order {
            compiler: place.kernels().compiler().clone(),
            source: place.kernels().source().clone(),
            device: place.properties().id,
            problem: input.problem.clone(),
            seed: input.seed,
            seat,
        };
        let command = child::command(ROLE).context("this program cannot start workers")?;
        Ok(Self {
            child: Child::start(command, &order).context("cannot start a worker's process")?,
            index: seat.index,
        })
    }

    fn reply(&mut self) -> Result<Option<Tally>> {
        let reply = self.child.answer(Duration::MAX);
        reply.with_context(|| format!("the process of worker {} failed", self.index))
    }
}

impl Worker for Process {
    fn take(&mut self) -> Result<Option<Tally>> {
        self.child.send(&())?;
        self.reply()
    }

    fn finish(mut self) -> Result<Tally> {
        self.child.hang_up();
        self.reply()?.context("a worker left no tally")
    }
}

/// The child's side.
pub fn serve() -> Result<()> {
    Ok(Parent::serve(work)?)
}

/// One thread works, and this one reports on it.
fn work(order: Order, mut parent: Parent) -> Result<()> {
    let kernels = Kernels::new(&order.compiler, order.source, &[LAYER]);
    let run = Run::on(
        &Device::open(order.device)?,
        &kernels,
        Parameters::default(),
    )?;
    let input = order.problem.generate(order.seed);

    thread::scope(|scope| {
        let mut worker = Thread::start(scope, &run, &input, order.seat, host::workers);
        while let Some(()) = parent.next_order()? {
            Parent::answer(&worker.take()?)?;
        }
        Ok(Parent::answer(&Some(worker.finish()?))?)
    })
}
