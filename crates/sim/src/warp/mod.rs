//! A warp: its frames, the paths that its lanes have taken, and which of them runs next.

mod frame;

pub use frame::{Caller, Frame};

use crate::lanes::Lanes;
use crate::program::{Instruction, Location};
use crate::thread::{BlockIndex, Here, WarpIndex};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// It spins on an address, so others go first, in this block and in the rest.
    Parked,
    /// It needs other threads of its block at a barrier in memory, and rests until the next turn.
    Resting,
    /// It waits at a collective operation for other lanes.
    Meeting,
    /// It waits at the barrier with this number.
    Barrier(usize),
    /// It waits at the barrier of its cluster.
    Cluster,
}

/// Lanes that are at the same instruction of the same call.
#[derive(Clone, Copy)]
pub struct Path {
    pub lanes: Lanes,
    pub frame: usize,
    pub at: usize,
    pub state: State,
    /// Whether it has just gone round a loop, and so waits for the lanes still in the loop's body.
    pub looped: bool,
}

impl Path {
    /// Some lanes at the first instruction of a frame.
    pub fn start(frame: usize, lanes: Lanes) -> Path {
        Path {
            lanes,
            frame,
            at: 0,
            state: State::Ready,
            looped: false,
        }
    }

    /// Some of its lanes, ready for the next instruction.
    pub fn onward(self, lanes: Lanes) -> Path {
        Path {
            at: self.at + 1,
            ..Path::start(self.frame, lanes)
        }
    }
}

#[derive(Default)]
pub struct Warp<'a> {
    pub block: BlockIndex,
    pub index: WarpIndex,
    /// The lanes that have not exited.
    pub live: Lanes,
    /// All paths but the one being executed.
    pub paths: Vec<Path>,
    /// The kernel's frame comes first.
    pub frames: Vec<Frame<'a>>,
    pub spare_frames: Vec<usize>,
    /// Whether paths have merged since all lanes last waited for each other. A card need not merge them.
    pub has_rejoined: bool,
    /// Fingerprints of recent reads of flags. A read that repeats one is spinning.
    pub polls: [u64; 8],
    /// The lanes that have arrived at the cluster's barrier, and those that may go through it.
    pub at_cluster_barrier: Lanes,
    pub past_cluster_barrier: Lanes,
    /// How many groups of `wgmma` products it has committed.
    pub product_groups: u32,
    /// Where lanes last exited.
    pub exit: Location,
}

impl<'a> Warp<'a> {
    pub fn instruction(&self, path: &Path) -> &'a Instruction {
        &self.frames[path.frame].function.code[path.at]
    }

    #[inline(always)]
    pub fn location(&self, path: &Path) -> Location {
        self.frames[path.frame].location(self.instruction(path))
    }

    #[inline(always)]
    pub fn here(&self, location: Location) -> Here {
        Here {
            block: self.block,
            warp: self.index,
            location,
        }
    }

    /// The path with the lowest key runs first: the deepest call, then the lowest rank.
    pub fn key(&self, path: &Path) -> (u32, u32, u32) {
        let height = !self.frames[path.frame].caller.depth;
        let &Instruction { rank, loop_end, .. } = self.instruction(path);
        match path.looped {
            true => (height, loop_end.max(rank), !rank),
            false => (height, rank, 0),
        }
    }

    /// Adds a path, or merges it with one that is at the same place.
    pub fn add(&mut self, path: Path) {
        let place = |path: &Path| (path.frame, path.at, path.state);
        match self
            .paths
            .iter_mut()
            .find(|other| place(other) == place(&path))
        {
            Some(other) => {
                other.lanes |= path.lanes;
                other.looped &= path.looped;
                self.has_rejoined |= path.state == State::Ready && !path.lanes.is_empty();
            }
            None if !path.lanes.is_empty() => self.paths.push(path),
            None => {}
        }
    }

    /// Takes out the path that should run now.
    pub fn next(&mut self) -> Option<Path> {
        if let [
            Path {
                state: State::Ready,
                ..
            },
        ] = self.paths[..]
        {
            return self.paths.pop();
        }
        let ready = self
            .paths
            .iter()
            .enumerate()
            .filter(|(_, path)| path.state == State::Ready);
        let (index, _) = ready.min_by_key(|(_, path)| self.key(path))?;
        Some(self.paths.swap_remove(index))
    }

    pub fn has_path(&self, state: State) -> bool {
        self.paths.iter().any(|path| path.state == state)
    }

    /// Whether a path could run in the warp's next turn.
    pub fn can_run(&self) -> bool {
        let mut states = self.paths.iter().map(|path| path.state);
        states.any(|state| matches!(state, State::Ready | State::Parked | State::Resting))
    }

    /// Lets the paths that are in `state` run again.
    pub fn wake(&mut self, state: State) {
        while let Some(index) = self.paths.iter().position(|path| path.state == state) {
            let path = self.paths.swap_remove(index);
            self.add(Path {
                state: State::Ready,
                ..path
            });
        }
    }

    /// Lets some of the lanes that wait for others go on to their next instructions.
    pub fn release(&mut self, lanes: Lanes) {
        let is_due = |path: &Path| {
            path.lanes.meets(lanes) && matches!(path.state, State::Meeting | State::Barrier(_))
        };
        while let Some(index) = self.paths.iter().position(is_due) {
            let path = self.paths.swap_remove(index);
            self.add(Path {
                lanes: path.lanes - lanes,
                ..path
            });
            self.add(path.onward(path.lanes & lanes));
        }
        self.note_meeting(lanes);
    }

    /// These lanes have waited for each other.
    pub fn note_meeting(&mut self, lanes: Lanes) {
        self.has_rejoined &= !(self.live - lanes).is_empty();
    }

    /// The barrier that all live lanes wait at.
    pub fn barrier(&self) -> Option<usize> {
        let state @ State::Barrier(number) = self.paths.first()?.state else {
            return None;
        };
        self.paths
            .iter()
            .all(|path| path.state == state)
            .then_some(number)
    }
}
