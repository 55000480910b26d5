//! Executes a warp's instructions.

use super::block::{Common, Place};
use super::frame::{Column, Frame};
use super::report::coordinates;
use super::warp::{Path, State, Warp};
use super::{Flow, Launch};
use crate::address::{self, Area};
use crate::lanes::{self, Row};
use crate::program::{Barrier, Instruction, Line, NO_LINE, Op, Register, Special};
use crate::{Counters, Kind, MULTIPROCESSORS};

/// The instructions after which a warp lets others have a turn.
const TURN: i64 = 1 << 16;

/// A path of a warp, being executed.
pub struct Step<'s, 'a> {
    pub launch: &'s mut Launch<'a>,
    pub block: &'s mut Common,
    pub warp: &'s mut Warp<'a>,
    pub path: Path,
    /// The line that the present instruction is charged to.
    pub line: Line,
}

impl<'s, 'a> Step<'s, 'a> {
    /// Runs a warp until all its lanes wait or its turn is over. Tells whether it spins.
    pub fn run(
        launch: &'s mut Launch<'a>,
        block: &'s mut Common,
        warp: &'s mut Warp<'a>,
    ) -> Flow<bool> {
        warp.unpark();
        let mut end = launch.fuel - TURN;
        let (mut have_run, mut turn_is_over) = (0, false);
        let mut signalled = launch.signalled;
        loop {
            let Some(path) = warp.next() else {
                // The warp's own lanes may have just done what the parked ones wait for.
                if turn_is_over
                    || std::mem::replace(&mut signalled, launch.signalled) == signalled
                    || !warp.can_run()
                {
                    break;
                }
                warp.unpark();
                continue;
            };
            let mut step = Step {
                launch,
                block,
                line: warp.line(&path),
                warp,
                path,
            };
            if step.launch.fuel <= 0 || step.launch.timeline.is_exhausted() {
                return Err(step.timeout());
            }
            if step.launch.fuel <= end {
                // Lanes that have not run all this while may be what the others are waiting for.
                warp.add(path);
                let starved = warp
                    .paths
                    .iter()
                    .any(|path| path.state == State::Ready && path.lanes & have_run == 0);
                if turn_is_over || !starved {
                    break;
                }
                for path in warp
                    .paths
                    .iter_mut()
                    .filter(|path| path.state == State::Ready && path.lanes & have_run != 0)
                {
                    path.state = State::Parked;
                }
                (end, turn_is_over) = (launch.fuel - TURN, true);
                continue;
            }
            have_run |= path.lanes;
            step.run_path(end.max(0))?;
            if step.block.order.has_clocks() {
                step.charge_for_order(0)?;
            }
        }
        Ok(warp.paths.iter().any(|path| path.state == State::Parked))
    }

    /// Runs the path until another may have to go first, and hands it back to the warp.
    fn run_path(&mut self, end: i64) -> Flow {
        let (code, outer_line) = (&self.frame().function.code[..], self.frame().caller.line);
        let threads = u64::from(self.path.lanes.count_ones());
        self.path.looped = false;
        let mut result = [[0; 32]; 2];
        loop {
            let instruction = &code[self.path.at];
            self.line = if instruction.line == NO_LINE {
                outer_line
            } else {
                instruction.line
            };
            let (lanes, executing) = match instruction.guard {
                None => (self.path.lanes, threads),
                Some(guard) => {
                    let lanes = self.guarded(guard);
                    (lanes, lanes.count_ones().into())
                }
            };
            if let Some(opcode) = instruction.opcode {
                self.launch.fuel -= 1;
                self.launch.opcodes[opcode as usize] += executing;
                let counters = self.counters();
                counters.instructions += 1;
                counters.thread_instructions += threads;
            }
            match &instruction.op {
                &Op::Branch(target) => {
                    if lanes == 0 {
                        self.path.at += 1;
                    } else {
                        self.leave_behind(lanes);
                        self.jump(instruction, target);
                    }
                    if self.launch.fuel <= end || !self.warp.paths.is_empty() {
                        self.warp.add(self.path);
                        return Ok(());
                    }
                    self.path.looped = false;
                    continue;
                }
                _ if lanes == 0 => {}
                Op::Compute(formula, wide) => {
                    self.compute(instruction, formula, *wide, lanes, &mut result)
                }
                Op::Move => self.transfer(instruction, lanes),
                Op::Load(access) => self.load(instruction, access, lanes)?,
                _ if self.execute(instruction, lanes)? => {}
                _ => return Ok(()),
            }
            self.path.at += 1;
            if self.path.state == State::Parked {
                self.warp.add(self.path);
                return Ok(());
            }
        }
    }

    /// Executes one of the rarer instructions, and tells whether the path goes straight on.
    #[inline(never)]
    fn execute(&mut self, instruction: &'a Instruction, lanes: u32) -> Flow<bool> {
        let (warp, inputs) = (self.warp.index, &instruction.inputs);
        match &instruction.op {
            Op::Observe(access, wanted) => self.observe(inputs, access, *wanted, lanes)?,
            Op::Store(access) => self.store(instruction, access, lanes)?,
            Op::Atomic(atomic) => self.atomic(instruction, atomic, lanes)?,
            Op::CopyAsync { to, from } => self.copy(instruction, to, from, lanes)?,
            Op::CommitCopies => lanes::each(lanes).for_each(|lane| self.warp.committed[lane] += 1),
            &Op::AwaitCopies(groups) => self.await_copies(groups, lanes),
            &Op::Special(special) => self.set(
                &instruction.outputs,
                lanes,
                [self.special(special, lanes), [0; 32]],
            ),
            &Op::LocalAddress { array, offset } => {
                let base =
                    address::base(Area::Local, self.path.frame * address::LOCAL_ARRAYS + array);
                let address = (base + u64::from(self.frame().function.arrays[array].start))
                    .wrapping_add_signed(offset);
                self.set(
                    &instruction.outputs,
                    lanes,
                    [[address as u32; 32], [(address >> 32) as u32; 32]],
                );
            }
            &Op::Fence(scope) => {
                self.block
                    .order
                    .fence(warp, lanes, scope, &mut self.launch.timeline);
                self.charge_for_order(0)?;
            }
            Op::Nothing => {}
            Op::Trap => {
                return Err(self.fault(
                    Kind::Assert,
                    lanes,
                    "executes a trap",
                    "Find out why the check before it fails.",
                ));
            }
            Op::Unsupported(what) => {
                return Err(self.unsupported(&format!("lacks {what}")));
            }
            op => {
                self.leave_behind(lanes);
                match op {
                    Op::Switch(targets) => self.switch(instruction, inputs[0], targets)?,
                    &Op::Call(callee) => self.call(instruction, callee)?,
                    Op::Return if self.path.frame > 0 => self.leave(),
                    &Op::Barrier(barrier) => self.barrier(instruction, barrier)?,
                    Op::Collective(_) => self.attend(instruction)?,
                    _ => self.exit(),
                }
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    pub fn frame(&self) -> &Frame<'a> {
        &self.warp.frames[self.path.frame]
    }

    #[inline(always)]
    pub fn frame_mut(&mut self) -> &mut Frame<'a> {
        &mut self.warp.frames[self.path.frame]
    }

    #[inline(always)]
    pub fn row(&self, register: Register) -> &Row {
        self.frame()
            .rows(&self.launch.program.literals)
            .get(register)
    }

    #[inline(always)]
    pub fn counters(&mut self) -> &mut Counters {
        &mut self.launch.lines[self.line as usize]
    }

    /// The number in the block of one of the warp's threads.
    pub fn thread(&self, lane: usize) -> usize {
        self.warp.index * 32 + lane
    }

    /// Some lanes of a register, with what is unset in them.
    #[inline(always)]
    pub fn column(&mut self, register: Register, lanes: u32) -> Column {
        self.touch(&[register], lanes);
        let mut column = Column::default();
        column.gather(self.frame(), &self.launch.program.literals, register, lanes);
        column
    }

    pub fn set(&mut self, outputs: &[Register], lanes: u32, words: [Row; 2]) {
        outputs
            .iter()
            .zip(&words)
            .for_each(|(&output, values)| self.frame_mut().write(output, lanes, values));
    }

    /// The lanes of the path in which a predicate has the wanted value.
    #[inline(always)]
    fn guarded(&mut self, (predicate, wanted): (Register, bool)) -> u32 {
        self.require_set(&[predicate], self.path.lanes, "decides a branch");
        let row = self.row(predicate);
        let holds = lanes::those(|lane| row[lane] & 1 != 0);
        self.path.lanes & if wanted { holds } else { !holds }
    }

    /// Goes on with only `lanes`. The others get a path of their own, at the next instruction.
    #[inline(always)]
    fn leave_behind(&mut self, lanes: u32) {
        if lanes != self.path.lanes {
            self.counters().divergent_branches += 1;
            self.warp.add(Path {
                lanes: self.path.lanes & !lanes,
                at: self.path.at + 1,
                ..self.path
            });
            self.path.lanes = lanes;
        }
    }

    #[inline(always)]
    fn jump(&mut self, from: &Instruction, target: usize) {
        let rank = self.frame().function.code[target].rank;
        (self.path.at, self.path.looped) = (target, rank <= from.rank);
        if self.path.looped {
            self.launch.fuel -= i64::from(from.opcode.is_none());
            self.note_loop(rank);
        }
    }

    fn switch(&mut self, instruction: &Instruction, index: Register, targets: &[usize]) -> Flow {
        let all = self.path.lanes;
        self.require_set(&[index], all, "decides a branch");
        let indices = *self.row(index);
        self.counters().divergent_branches +=
            u64::from(lanes::groups(&indices, all).nth(1).is_some());
        for (index, lanes) in lanes::groups(&indices, all) {
            let cure = "Give the `switch` a default case.";
            let &target = targets.get(index as usize).ok_or_else(|| {
                self.fault(
                    Kind::OutOfBounds,
                    lanes,
                    "jumps past a table of branches",
                    cure,
                )
            })?;
            self.path.lanes = lanes;
            self.jump(instruction, target);
            self.warp.add(self.path);
        }
        Ok(())
    }

    fn exit(&mut self) {
        self.warp.live &= !self.path.lanes;
        self.hold_meetings();
    }

    fn barrier(&mut self, instruction: &Instruction, barrier: Barrier) -> Flow {
        let (lanes, lane) = (self.path.lanes, lanes::first(self.path.lanes));
        self.require_set(&instruction.inputs, lanes, "goes to a barrier");
        let [number, expected] = [0, 1].map(|input| self.row(instruction.inputs[input])[lane]);
        if number >= 16
            || expected % 32 != 0
            || expected as usize > self.launch.threads().next_multiple_of(32)
        {
            let action = format!("asks for {expected} threads at barrier number {number}");
            let cure = "A block has barriers 0 to 15, and each counts whole warps of that block.";
            return Err(self.fault(Kind::Barrier, lanes, &action, cure));
        }
        let votes = self.row(instruction.inputs[2]);
        let yes = lanes & lanes::those(|lane| votes[lane] & 1 != 0);
        let caller = self.frame().caller;
        let rank = (caller.depth, instruction.rank);
        let here = Place {
            id: (caller.chain, self.path.at),
            rank,
            line: self.line,
            thread: self.thread(lane),
        };

        let gathering = &mut self.block.barriers[number as usize];
        gathering.expected = expected;
        gathering.votes = (
            gathering.votes.0 + lanes.count_ones(),
            gathering.votes.1 + yes.count_ones(),
        );
        if barrier.aligned && expected == 0 {
            let there = *gathering.place.get_or_insert(here);
            if there.id != here.id {
                return Err(self.launch.divergent_barrier(self.block, there, here));
            }
        }
        self.counters().barriers += 1;
        self.warp.add(Path {
            state: State::Barrier(number as usize),
            ..self.path
        });
        Ok(())
    }

    fn special(&self, special: Special, active: u32) -> Row {
        let shape = self.launch.shape;
        let uniform = match special {
            Special::Thread(axis) => {
                let (inner, side) = (
                    shape.block[..axis].iter().product::<u32>(),
                    shape.block[axis],
                );
                return lanes::row(|lane| self.thread(lane) as u32 / inner % side);
            }
            Special::OfLane(function) => return lanes::row(|lane| function(lane as u32)),
            Special::BlockSize(axis) => shape.block[axis],
            Special::Block(axis) => coordinates(self.block.index, shape.grid)[axis],
            Special::GridSize(axis) => shape.grid[axis],
            Special::Warp => self.warp.index as u32,
            Special::Multiprocessor => self.block.index as u32 % MULTIPROCESSORS,
            Special::DynamicSharedBytes => shape.shared_bytes,
            Special::Clock => self.launch.spent() as u32,
            Special::ActiveMask => active,
            Special::Workspace(shift) => {
                let attachment = self.launch.memory.attachment.as_ref();
                attachment.map_or(0, |attachment| (attachment.workspace >> shift) as u32)
            }
        };
        [uniform; 32]
    }
}
