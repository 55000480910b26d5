//! The interpreter: executes one path of a warp, until it has to wait or to let others run.

mod atomic;
mod barrier;
mod bulk;
mod calls;
mod check;
mod cluster;
mod collective;
mod compute;
mod copy;
mod exchange;
mod format;
mod library;
mod matrix;
mod mbarrier;
mod phases;
mod port;
mod special;
mod stretch;
mod transfer;
mod warpgroup;

pub use barrier::{Arrival, NAMED_BARRIERS, Place};
pub use calls::{FRAME_MEMORY, start_kernel};
pub use exchange::tally;
pub use library::Output;
pub use phases::Phases;

use crate::budget::{Budget, Deadline, Loop, Work};
use crate::fault::{Flow, Limit, Mistake, Purpose};
use crate::lanes::Lanes;
use crate::launch::{Journal, Plan};
use crate::listen::{Issue, Listeners, Occurrence, Pipeline, Synchronisation};
use crate::memory::{Memory, Patterns};
use crate::processor::vectorised;
use crate::program::{NO_LINE, Op, Special};
use crate::unset::Tracker;
use crate::warp::{Path, State, Warp};
use port::Port;

/// All that warps share while they run. Each part keeps its own state.
pub struct Core<'a> {
    pub plan: &'a Plan,
    pub memory: Memory<'a>,
    pub budget: Budget,
    pub unset: Tracker<'a>,
    pub listeners: Listeners,
    pub output: Output,
    /// Only a core that works beside others has one.
    pub journal: Option<Journal>,
    pub patterns: Patterns,
    /// Those of the running cluster.
    pub phases: Phases,
    /// The memory that the frames of all warps take.
    pub frame_bytes: usize,
}

/// What becomes of a path after an instruction.
enum Next {
    /// It goes on with the next instruction.
    Continue,
    /// It does so later, once it has been woken from this state.
    Pause(State),
    /// Its lanes are back among the warp's paths, or have exited.
    Done,
    /// They are back among the warp's paths, and wait at a barrier of the block.
    Barrier(Arrival),
}

/// Runs a path until another may have to go first, and hands its lanes back to the warp. If they
/// have come to a barrier, the block must hear of that.
pub fn run_path<'a>(
    core: &mut Core<'a>,
    warp: &mut Warp<'a>,
    path: Path,
    deadline: Deadline,
) -> Flow<Option<Arrival>> {
    vectorised(
        #[inline(always)]
        || interpret(core, warp, path, deadline),
    )
}

#[inline(always)]
fn interpret<'a>(
    core: &mut Core<'a>,
    warp: &mut Warp<'a>,
    mut path: Path,
    deadline: Deadline,
) -> Flow<Option<Arrival>> {
    loop {
        if let Some(scribe) = core.listeners.scribe.as_mut().filter(|_| path.looped) {
            scribe.turn(warp, &path);
        }
        path.looped = false;
        let lanes = match run_straight(&mut Port::new(core, warp, &path), &mut path)? {
            Stop::Before(lanes) => lanes,
            Stop::Pause(state) => return Ok(pause(warp, path, state)),
        };
        if let Op::Branch(target) = warp.instruction(&path).op {
            if lanes.is_empty() {
                path.at += 1;
            } else {
                path = leave_behind(core, warp, path, lanes);
                path = jump(&mut core.budget, warp, path, target);
            }
            if core.budget.is_past(deadline) || !warp.paths.is_empty() {
                warp.add(path);
                return Ok(None);
            }
            continue;
        }
        match execute_rarer(core, warp, path, lanes)? {
            Next::Continue => path.at += 1,
            Next::Pause(state) => return Ok(pause(warp, path, state)),
            Next::Done => return Ok(None),
            Next::Barrier(arrival) => return Ok(Some(arrival)),
        }
    }
}

fn pause(warp: &mut Warp, path: Path, state: State) -> Option<Arrival> {
    warp.add(Path {
        state,
        ..path.onward(path.lanes)
    });
    None
}

/// Why a run of the commonest instructions has ended.
enum Stop {
    /// The path is at another kind of instruction, which has been announced, and which these lanes execute.
    Before(Lanes),
    Pause(State),
}

/// Announces instructions, and executes them for as long as they are arithmetic, moves and loads.
#[inline(always)]
fn run_straight(port: &mut Port, path: &mut Path) -> Flow<Stop> {
    let (function, outer_line) = (port.frame.function, port.frame.caller.location.line);
    let (present, mut scratch) = (path.lanes, [[0; 32]; 2]);
    for instruction in &function.code[path.at..] {
        port.instruction = instruction;
        let mut lanes = present;
        if let Some((predicate, wanted)) = instruction.guard {
            port.require(&[predicate], lanes, Purpose::Branch);
            let holds = Lanes::where_true(port.values(predicate));
            lanes = if wanted { lanes & holds } else { lanes - holds };
        }
        port.charge(Work::Instructions(instruction.opcode.is_some().into()));
        port.core.listeners.instruction(Issue {
            instruction,
            warp: port.warp,
            frame: port.frame,
            line: if instruction.line == NO_LINE {
                outer_line
            } else {
                instruction.line
            },
            present,
            executing: lanes,
        });
        match &instruction.op {
            Op::Branch(_) => return Ok(Stop::Before(lanes)),
            _ if lanes.is_empty() => {}
            Op::Compute(formula, wide) => compute::compute(
                port.core,
                port.frame,
                instruction,
                (formula, *wide),
                lanes,
                &mut scratch,
            ),
            Op::Move => {
                compute::copy_registers(&mut port.core.unset, port.frame, instruction, lanes)
            }
            Op::Load(access) => {
                if let Next::Pause(state) = transfer::load(port, instruction, access, lanes)? {
                    return Ok(Stop::Pause(state));
                }
            }
            _ => return Ok(Stop::Before(lanes)),
        }
        path.at += 1;
    }
    unreachable!("a function ends with a return")
}

/// Executes an instruction in `lanes`, which are those of the path whose guard holds.
#[inline(never)]
fn execute_rarer<'a>(
    core: &mut Core<'a>,
    warp: &mut Warp<'a>,
    path: Path,
    lanes: Lanes,
) -> Flow<Next> {
    let (instruction, index) = (warp.instruction(&path), warp.index);
    let here = warp.here(warp.location(&path));
    let group = warp.product_groups;
    let pipeline = |core: &mut Core, step| {
        core.listeners
            .synchronisation(Synchronisation::Pipeline(step))
    };
    let port = &mut Port::new(core, warp, &path);
    match &instruction.op {
        Op::Observe(access, wanted) => {
            transfer::observe(port, instruction, access, *wanted, lanes)?
        }
        Op::Check(check) => check::execute(port, &instruction.inputs, check, lanes)?,
        Op::Store(access) => transfer::store(port, instruction, access, lanes)?,
        Op::Atomic(atomic) => return atomic::execute(port, instruction, atomic, lanes),
        Op::CopyAsync { to, from } => copy::execute(port, instruction, to, from, lanes)?,
        Op::Arrive { access, waits } => {
            return mbarrier::arrive(port, instruction, access, *waits, lanes);
        }
        Op::TestPhase(access) => return mbarrier::test(port, instruction, access, lanes),
        Op::SetUpBarrier(access) => mbarrier::set_up(port, instruction, access, lanes)?,
        Op::ExpectBytes(access) => mbarrier::expect(port, instruction, access, lanes)?,
        Op::DeliverBytes(access) => mbarrier::complete(port, instruction, access, lanes)?,
        &Op::BulkCopy(copy) => bulk::execute(port, &instruction.inputs, copy, lanes)?,
        Op::CommitStores => pipeline(core, Pipeline::CommitStores(index, lanes)),
        &Op::AwaitStores(groups) => pipeline(core, Pipeline::AwaitStores(index, lanes, groups)),
        Op::Product(product) => warpgroup::start(port, instruction, product, lanes, group)?,
        Op::CommitProducts => {
            warp.product_groups = group.wrapping_add(1);
            pipeline(core, Pipeline::CommitProducts(index));
        }
        &Op::AwaitProducts(groups) => {
            warpgroup::settle(warp, groups);
            pipeline(core, Pipeline::AwaitProducts(index, groups));
        }
        Op::ProxyFence => pipeline(core, Pipeline::ProxyFence(index, lanes)),
        &Op::Cluster(step) => return cluster::execute(core, warp, path, step, lanes),
        Op::CommitCopies => core
            .listeners
            .synchronisation(Synchronisation::CommitCopies(index, lanes)),
        &Op::AwaitCopies(groups) => core
            .listeners
            .synchronisation(Synchronisation::AwaitCopies(index, lanes, groups)),
        &Op::Fence(scope) => core
            .listeners
            .synchronisation(Synchronisation::Fence(index, lanes, scope)),
        Op::Special(Special::AssumedMask) if warp.has_rejoined => {
            return Err(Mistake::AssumedMembers.by(here.party(lanes.first())));
        }
        &Op::Special(special) => {
            let values = special::read(special, core, here, lanes);
            warp.frames[path.frame].set(&instruction.outputs, lanes, &[values, [0; 32]]);
        }
        &Op::LocalAddress { array, offset } => {
            let frame = &mut warp.frames[path.frame];
            let address = port::local_base(frame, path.frame, array).wrapping_add_signed(offset);
            frame.set(
                &instruction.outputs,
                lanes,
                &[[address as u32; 32], [(address >> 32) as u32; 32]],
            );
        }
        Op::Nothing => {}
        Op::Trap => {
            let lacks_workspace =
                core.plan.scene.program.uses_workspace && core.plan.workspace == 0;
            return Err(Mistake::Trap { lacks_workspace }.by(here.party(lanes.first())));
        }
        Op::Unsupported(what) => return Err(Limit::Lacks(what.clone()).at(here.location)),
        op => {
            let (is_whole, path) = (lanes == path.lanes, leave_behind(core, warp, path, lanes));
            match op {
                &Op::Barrier(barrier) => {
                    return barrier::arrive(core, warp, path, barrier).map(Next::Barrier);
                }
                Op::Collective(collective) => {
                    return collective::arrive(core, warp, path, collective, is_whole);
                }
                Op::Switch(targets) => switch(core, warp, path, targets)?,
                &Op::Call(callee) => calls::call(core, warp, path, callee)?,
                Op::Return if path.frame > 0 => calls::leave(core, warp, path),
                _ => {
                    (warp.live, warp.exit) = (warp.live - path.lanes, here.location);
                    cluster::leave(core, warp, path.lanes);
                    collective::hold_complete_meetings(core, warp);
                }
            }
            return Ok(Next::Done);
        }
    }
    Ok(Next::Continue)
}

/// The path with only `lanes`. The others get a path of their own, at the next instruction.
#[inline(always)]
fn leave_behind(core: &mut Core, warp: &mut Warp, path: Path, lanes: Lanes) -> Path {
    if lanes != path.lanes {
        core.listeners
            .occurrence(warp.location(&path).line, Occurrence::Divergence);
        warp.add(path.onward(path.lanes - lanes));
    }
    Path { lanes, ..path }
}

/// The path after a jump to `target`.
#[inline(always)]
fn jump(budget: &mut Budget, warp: &Warp, path: Path, target: usize) -> Path {
    let frame = &warp.frames[path.frame];
    let (from, rank) = (
        &frame.function.code[path.at],
        frame.function.code[target].rank,
    );
    let looped = rank <= from.rank;
    if looped {
        // A loop costs something even if it is made only of the decoder's own jumps.
        budget.charge(Work::Instructions(from.opcode.is_none().into()));
        budget.note_loop(|| Loop {
            depth: frame.caller.depth,
            rank,
            location: frame.location(from),
        });
    }
    Path {
        at: target,
        looped,
        ..path
    }
}

fn switch(core: &mut Core, warp: &mut Warp, path: Path, targets: &[usize]) -> Flow {
    let (index, here) = (
        warp.instruction(&path).inputs[0],
        warp.here(warp.location(&path)),
    );
    let frame = &mut warp.frames[path.frame];
    core.unset
        .require(frame, &[index], path.lanes, here.location, Purpose::Branch);
    let indices = frame[index].values;
    if !path.lanes.agree(&indices) {
        core.listeners
            .occurrence(here.location.line, Occurrence::Divergence);
    }
    for (index, lanes) in path.lanes.groups(&indices) {
        let past_the_end = || Mistake::BadJump.by(here.party(lanes.first()));
        let &target = targets.get(index as usize).ok_or_else(past_the_end)?;
        warp.add(jump(&mut core.budget, warp, Path { lanes, ..path }, target));
    }
    Ok(())
}
