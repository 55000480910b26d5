//! The functions that a GPU's driver provides: `printf`, `assert`, `malloc` and `free`.

use super::port::Port;
use super::{Core, format};
use crate::budget::Work;
use crate::fault::{Fault, Flow, Mistake, Purpose};
use crate::lanes;
use crate::warp::{Path, Warp};

/// What a launch has printed.
pub struct Output {
    pub text: String,
    /// The bytes after which it prints no more.
    limit: usize,
}

impl Output {
    pub fn new(limit: usize) -> Output {
        Output {
            text: String::new(),
            limit,
        }
    }

    fn is_full(&self) -> bool {
        self.text.len() >= self.limit
    }

    fn add(&mut self, text: &str) {
        self.text += text;
        if self.is_full() {
            self.text += "\n(further output is left out)\n";
        }
    }
}

/// A lane's argument number `index`, which has 64 bits. One that is missing is 0.
fn argument(warp: &Warp, path: &Path, index: usize, lane: usize) -> u64 {
    let word = |register| warp.frames[path.frame][register].values[lane];
    let mut pairs = warp.instruction(path).inputs.chunks_exact(2);
    pairs
        .nth(index)
        .map_or(0, |pair| lanes::join(word(pair[0]), word(pair[1])))
}

/// `vprintf(format, arguments)`
pub fn print<'a>(core: &mut Core<'a>, warp: &mut Warp<'a>, path: Path) {
    for lane in path.lanes {
        if core.output.is_full() {
            break;
        }
        let [format, arguments] = [0, 1].map(|index| argument(warp, &path, index, lane));
        let mut port = Port::new(core, warp, &path);
        let memory = &mut |address| port.byte(address, lane);
        let format = format::string_at(format, memory);
        let text = format::format(&format, arguments, memory);
        core.budget.charge(Work::Print {
            bytes: format.len(),
        });
        core.output.add(&text);
    }
    let outputs = &warp.instruction(&path).outputs;
    warp.frames[path.frame].set(outputs, path.lanes, &[[0; 32]; 2]);
}

pub fn fail_assertion<'a>(core: &mut Core<'a>, warp: &mut Warp<'a>, path: Path) -> Box<Fault> {
    let lane = path.lanes.first();
    let address = argument(warp, &path, 0, lane);
    let mut port = Port::new(core, warp, &path);
    let condition = format::string_at(address, &mut |address| port.byte(address, lane));
    port.fault(path.lanes, Mistake::Assertion(condition))
}

/// Gives each lane its memory, or null if the heap is full.
pub fn allocate(core: &mut Core, warp: &mut Warp, path: Path) {
    let (call, location) = (warp.instruction(&path), warp.location(&path));
    core.unset.require(
        &mut warp.frames[path.frame],
        &call.inputs,
        path.lanes,
        location,
        Purpose::AllocationSize,
    );
    let mut pointers = [[0; 32]; 2];
    for lane in path.lanes {
        let bytes = argument(warp, &path, 0, lane);
        if let Some(pointer) = core.memory.allocate(bytes) {
            core.budget.charge(Work::Allocation {
                bytes: bytes as u32,
            });
            (pointers[0][lane], pointers[1][lane]) = (pointer as u32, (pointer >> 32) as u32);
        }
    }
    warp.frames[path.frame].set(&call.outputs, path.lanes, &pointers);
}

pub fn free(core: &mut Core, warp: &mut Warp, path: Path) -> Flow {
    let (call, here) = (warp.instruction(&path), warp.here(warp.location(&path)));
    core.unset.require(
        &mut warp.frames[path.frame],
        &call.inputs,
        path.lanes,
        here.location,
        Purpose::Free,
    );
    for lane in path.lanes {
        let pointer = argument(warp, &path, 0, lane);
        if pointer != 0 {
            let array = core
                .memory
                .free(pointer)
                .ok_or_else(|| Mistake::BadFree.by(here.party(lane)))?;
            core.listeners.free(array);
        }
    }
    Ok(())
}
