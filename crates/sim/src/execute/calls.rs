//! Calls and returns.

use super::{Core, library};
use crate::budget::Work;
use crate::fault::{Flow, Limit, Mistake, Purpose};
use crate::lanes::{self, Lanes};
use crate::memory::address::{self, Area};
use crate::program::{Callee, Function, Register};
use crate::thread::BlockIndex;
use crate::warp::{Caller, Frame, Path, Warp};

/// The most memory that the frames of all warps may take.
pub const FRAME_MEMORY: usize = 256 << 20;
/// The deepest nest of calls.
const DEPTH_LIMIT: u32 = 1024;

/// Puts a warp at the start of the kernel, as part of `block`.
pub fn start_kernel<'a>(core: &mut Core<'a>, warp: &mut Warp<'a>, block: BlockIndex) -> Flow {
    let (plan, kernel) = (core.plan, core.plan.scene.kernel());
    warp.block = block;
    warp.live = Lanes::below(plan.threads() - warp.index.thread(0).0);
    warp.has_rejoined = false;
    warp.polls.fill(0);
    (warp.at_cluster_barrier, warp.past_cluster_barrier) = Default::default();
    warp.spare_frames.clear();
    warp.spare_frames.extend((0..warp.frames.len()).rev());
    let frame = open_frame(core, warp, kernel, Caller::default(), warp.live)?;
    for (&row, &word) in kernel.parameters.iter().zip(&plan.arguments) {
        warp.frames[frame][row].set(Lanes::ALL, &[word; 32]);
    }
    warp.add(Path::start(frame, warp.live));
    Ok(())
}

pub fn call<'a>(core: &mut Core<'a>, warp: &mut Warp<'a>, path: Path, callee: Callee) -> Flow {
    let (inputs, functions) = (
        &warp.instruction(&path).inputs,
        &core.plan.scene.program.functions,
    );
    match callee {
        Callee::Function(index) => return enter(core, warp, path, &functions[index], inputs),
        Callee::Pointer => return call_pointer(core, warp, path),
        Callee::FailAssertion => return Err(library::fail_assertion(core, warp, path)),
        Callee::Print => library::print(core, warp, path),
        Callee::Allocate => library::allocate(core, warp, path),
        Callee::Free => library::free(core, warp, path)?,
    }
    warp.add(path.onward(path.lanes));
    Ok(())
}

/// Returns from a device function.
pub fn leave(core: &mut Core, warp: &mut Warp, path: Path) {
    let Frame {
        function, caller, ..
    } = warp.frames[path.frame];
    let call = Path {
        frame: caller.frame,
        at: caller.instruction,
        ..path
    };
    pass(
        core,
        warp,
        path,
        &function.results,
        caller.frame,
        &warp.instruction(&call).outputs,
    );
    warp.frames[path.frame].lanes -= path.lanes;
    if warp.frames[path.frame].lanes.is_empty() {
        warp.spare_frames.push(path.frame);
    }
    warp.add(call.onward(path.lanes));
}

fn call_pointer<'a>(core: &mut Core<'a>, warp: &mut Warp<'a>, path: Path) -> Flow {
    let (pointer, arguments) = warp.instruction(&path).inputs.split_at(2);
    let (here, functions) = (
        warp.here(warp.location(&path)),
        &core.plan.scene.program.functions,
    );
    let frame = &mut warp.frames[path.frame];
    core.unset
        .require(frame, pointer, path.lanes, here.location, Purpose::Function);
    let high_words = frame[pointer[1]].values;
    for (high, lanes) in path.lanes.groups(&high_words) {
        let function = match address::split(lanes::join(0, high)) {
            Some((Area::Function, index)) => functions.get(index),
            _ => None,
        };
        let function = function.ok_or_else(|| Mistake::BadCall.by(here.party(lanes.first())))?;
        enter(core, warp, Path { lanes, ..path }, function, arguments)?;
    }
    Ok(())
}

fn enter<'a>(
    core: &mut Core<'a>,
    warp: &mut Warp<'a>,
    path: Path,
    function: &'a Function,
    arguments: &[Register],
) -> Flow {
    let (outer, location) = (warp.frames[path.frame].caller, warp.location(&path));
    if outer.depth == DEPTH_LIMIT {
        return Err(
            Mistake::DeepRecursion(DEPTH_LIMIT).by(warp.here(location).party(path.lanes.first()))
        );
    }
    let caller = Caller {
        frame: path.frame,
        instruction: path.at,
        depth: outer.depth + 1,
        location,
        chain: (outer.chain ^ (path.at as u64 + 1))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(29),
    };
    let inner = open_frame(core, warp, function, caller, path.lanes)?;
    pass(core, warp, path, arguments, inner, &function.parameters);
    warp.add(Path::start(inner, path.lanes));
    Ok(())
}

/// Readies a frame for a call of `function`, and gives its number.
fn open_frame<'a>(
    core: &mut Core<'a>,
    warp: &mut Warp<'a>,
    function: &'a Function,
    caller: Caller,
    lanes: Lanes,
) -> Flow<usize> {
    let number = warp.spare_frames.pop().unwrap_or_else(|| {
        warp.frames.push(Frame::new(function));
        warp.frames.len() - 1
    });
    if number == address::FRAMES {
        return Err(Limit::Frames(number).at(caller.location));
    }
    core.frame_bytes += warp.frames[number].enter(function, caller, lanes);
    core.budget.charge(Work::Frame {
        rows: function.rows,
    });
    if core.frame_bytes > FRAME_MEMORY {
        return Err(Limit::FrameMemory(FRAME_MEMORY).at(caller.location));
    }
    Ok(number)
}

/// Copies rows from the path's frame to another.
fn pass(
    core: &mut Core,
    warp: &mut Warp,
    path: Path,
    from: &[Register],
    frame: usize,
    to: &[Register],
) {
    let location = warp.location(&path);
    for (&from, &to) in from.iter().zip(to) {
        core.unset
            .carry(&mut warp.frames[path.frame], from, path.lanes, location);
        let row = warp.frames[path.frame][from].part(path.lanes);
        warp.frames[frame][to].copy_from(&row, path.lanes);
    }
    core.budget.charge(Work::CopiedRows(from.len()));
}
