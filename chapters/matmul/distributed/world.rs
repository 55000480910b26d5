//! The life of an MPI job. Rank 0 runs the chapter as usual and prints; the others take its orders.

use std::{env, io::Write, mem::ManuallyDrop, process::ExitCode, thread, time::Duration};

use anyhow::{Context, Result, ensure};
use mpi::{
    Threading,
    topology::SimpleCommunicator,
    traits::{Communicator, Destination, Source as _},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use warpbook_course::{Arguments, Hardware, Kernels, Parameters, Run, Source, present};
use warpbook_device::{Compiler, Device, DeviceId, Error};

use super::{PANEL, ranks::Rank, slab::timed_on_gpu};
use crate::matmul::Input;

/// What rank 0 tells the others.
#[derive(Serialize, Deserialize)]
enum Order {
    /// Get ready for a product of these sides.
    Prepare {
        source: Source,
        sides: [usize; 3],
        simulated: bool,
    },
    /// Take part in that product, and send back a line for the table.
    Multiply,
    Leave,
}

/// Whether this process is a rank, which only `matmul` itself ever is.
pub fn is_joined() -> bool {
    mpi::environment::is_initialized()
}

/// Joins the MPI job if the stage `mpi` is among those chosen, and runs `program` on rank 0 alone.
/// Without `mpirun`, the job is this one process.
pub fn among_ranks(
    arguments: &Arguments,
    program: impl FnOnce() -> Result<ExitCode>,
) -> Result<ExitCode> {
    if !arguments.stages.is_empty() && !arguments.stages.iter().any(|name| name == "mpi") {
        return program();
    }
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).context("cannot start MPI")?;
    // A panic must end the process, and so the job, and not wait for the others in `MPI_Finalize`.
    let universe = ManuallyDrop::new(universe);
    let world = universe.world();
    if world.size() == 1 {
        must_be_alone()?;
    }

    // ANCHOR: card
    let rank_on_node = world.split_shared(world.rank()).rank() as usize;
    let devices = arguments.device.resolve_all();
    let device = devices[rank_on_node % devices.len()];
    // ANCHOR_END: card

    let outcome = if world.rank() == 0 {
        let outcome = program();
        or_abort(tell_all(&Order::Leave));
        outcome
    } else {
        or_abort(follow(device));
        Ok(ExitCode::SUCCESS)
    };
    drop(ManuallyDrop::into_inner(universe));
    outcome
}

/// Refuses a job of one rank that its launcher meant to be one of several. With a launcher that
/// this MPI cannot talk to, each process would do all of the work and print a table of its own.
fn must_be_alone() -> Result<()> {
    // Not `SLURM_NTASKS`, which a job's script has too, even for a command outside `srun`.
    const SRUN: &str = "give `srun` the option `--mpi=pmix`, or another from `srun --mpi=list`";
    const MPIRUN: &str = "use the `mpirun` of the MPI that Warpbook was built with";
    // `srun --pty` gives a shell to the first of its tasks, and a command there is alone.
    if env::var_os("SLURM_PTY_PORT").is_some() {
        return Ok(());
    }
    for (variable, cure) in [
        ("OMPI_COMM_WORLD_SIZE", MPIRUN),
        ("SLURM_STEP_NUM_TASKS", SRUN),
        ("PMI_SIZE", MPIRUN),
    ] {
        let started = env::var(variable).ok().and_then(|it| it.parse().ok());
        let started: u32 = started.unwrap_or(1);
        ensure!(
            started <= 1,
            "{started} processes were started ({variable}), but MPI has made each a job of its \
             own; {cure}"
        );
    }
    Ok(())
}

/// Rank 0's side of the stage. Gives c.
pub fn lead(run: &Run, input: &Input) -> Vec<f32> {
    let attempt = || {
        tell_all(&Order::Prepare {
            source: run.kernels().source().clone(),
            sides: input.sides,
            simulated: run.properties().is_simulator(),
        })?;
        let mut rank = Rank::new(run, input.sides)?;
        let mut c = vec![0.0; input.sides[0] * input.sides[1]];
        let lines = timed_on_gpu(run, || {
            tell_all(&Order::Multiply)?;
            let mut lines = vec![rank.multiply(Some((input, &mut c)))?];
            for other in 1..SimpleCommunicator::world().size() {
                lines.push(receive(other)?);
            }
            Ok(lines)
        })?;
        lines.into_iter().for_each(|line| run.detail(line.into()));
        Ok(c)
    };
    or_abort(attempt())
}

/// The side of every other rank.
fn follow(id: DeviceId) -> Result<()> {
    let mut order = receive(0)?;
    let Order::Prepare {
        source, simulated, ..
    } = &order
    else {
        return Ok(());
    };
    let device = Device::open(id)?;
    ensure!(
        device.properties().is_simulator() == *simulated,
        "it has {}, and rank 0 does not",
        Hardware::of(device.properties())
    );
    let kernels = Kernels::new(&Compiler::find()?, source.clone(), &[PANEL]);
    let run = Run::on(&device, &kernels, Parameters::default())?;

    let mut rank = None;
    loop {
        match order {
            Order::Prepare { sides, .. } => rank = Some(Rank::new(&run, sides)?),
            Order::Multiply => {
                let line = rank
                    .as_mut()
                    .context("it was not prepared")?
                    .multiply(None)?;
                if let Some(finding) = device.take_observations().findings.into_iter().next() {
                    return Err(Error::Stopped(Box::new(finding)).into());
                }
                send(0, &line)?;
            }
            Order::Leave => return Ok(()),
        }
        order = receive(0)?;
    }
}

fn tell_all(order: &Order) -> Result<()> {
    (1..SimpleCommunicator::world().size()).try_for_each(|rank| send(rank, order))
}

fn send(rank: i32, message: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(message)?;
    SimpleCommunicator::world()
        .process_at_rank(rank)
        .send(&bytes[..]);
    Ok(())
}

fn receive<T: DeserializeOwned>(rank: i32) -> Result<T> {
    let world = SimpleCommunicator::world();
    let sender = world.process_at_rank(rank);
    // MPI waits by spinning, which would take a core from rank 0 while that checks the kernels.
    while sender.immediate_probe().is_none() {
        thread::sleep(Duration::from_micros(200));
    }
    Ok(serde_json::from_slice(&sender.receive_vec().0)?)
}

// ANCHOR: abort
/// A rank that merely returned its error would leave the others waiting for it for ever.
fn or_abort<T>(outcome: Result<T>) -> T {
    outcome.unwrap_or_else(|error| {
        let world = SimpleCommunicator::world();
        let cause = present::printable(&format!("{error:#}"));
        let _ = writeln!(std::io::stderr(), "error: rank {}: {cause}", world.rank());
        world.abort(match error.downcast_ref() {
            Some(Error::Fault { .. } | Error::Stopped(_)) => 1,
            _ => 2,
        })
    })
}
// ANCHOR_END: abort
