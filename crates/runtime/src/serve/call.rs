//! One call of the program's, and the ways in which it can end.

use std::{rc::Rc, vec};

use warpbook_device::Site;

use super::{client::Request, code::Code, mistakes::Mistake};
use crate::debug::{Frame, Symbols};

pub type Outcome<T = ()> = Result<T, Stop>;

/// Why a call does not simply succeed.
pub enum Stop {
    /// It returns this error. There is no mistake if the error only echoes an earlier one.
    Fails(Code, Option<Box<Mistake>>),
    /// It returns this code, which is news and no error.
    Says(Code),
    /// Another call came in the place of an answer: the program has crashed while obeying us.
    Interrupted(Box<Request>),
    /// The program has ended.
    Gone,
    /// The program must be ended, since what it would do next means nothing.
    GiveUp,
}

/// An error for a reason that fits in a few words.
pub fn refusal(code: Code, reason: impl Into<String>) -> Stop {
    Mistake::failed_call(code, reason.into()).fails(code)
}

pub fn require(holds: bool, code: Code, reason: &str) -> Outcome {
    holds.then_some(()).ok_or_else(|| refusal(code, reason))
}

/// Where a call was made.
pub struct Origin {
    /// The function that was called.
    pub name: String,
    /// The program's own lines that led to it, from the innermost outwards.
    pub sites: Vec<Site>,
}

impl Origin {
    pub fn site(&self) -> Option<&Site> {
        self.sites.first()
    }

    /// Whether it is a `<<<...>>>`, which has no result to look at.
    pub fn is_launch(&self) -> bool {
        self.name == "launch"
    }
}

pub struct Call {
    pub origin: Rc<Origin>,
    pub thread: u64,
    /// The thread's current device.
    pub device: usize,
    pub stack: Vec<Frame>,
    arguments: vec::IntoIter<u64>,
    /// The values for the call's result pointers: address, size and value.
    pub results: Vec<[u64; 3]>,
}

impl Call {
    pub fn new(request: Request, device: usize, symbols: &Symbols) -> Self {
        let Request {
            name,
            thread,
            arguments,
            stack,
        } = request;
        // A `<<<...>>>` passes through host functions that nvcc places on the kernel's own lines.
        let is_stub =
            |frame: &Frame| name == "launch" && Some(&frame.function) == arguments.first();
        let callers = stack.iter().position(is_stub).map_or(0, |stub| stub + 1);
        let sites = symbols.sites(&stack[callers..]);
        Self {
            origin: Rc::new(Origin { name, sites }),
            thread,
            device,
            stack,
            arguments: arguments.into_iter(),
            results: Vec::new(),
        }
    }

    /// The next arguments. Those that the call lacks are 0.
    pub fn take<const N: usize>(&mut self) -> [u64; N] {
        [(); N].map(|()| self.arguments.next().unwrap_or(0))
    }

    pub fn arguments_left(&self) -> usize {
        self.arguments.len()
    }

    /// Gives a result of 32 bits.
    pub fn give_int(&mut self, pointer: u64, value: impl Into<u64>) -> Outcome {
        self.give(pointer, 4, value.into())
    }

    /// Gives a pointer, a handle or a size.
    pub fn give_word(&mut self, pointer: u64, value: u64) -> Outcome {
        self.give(pointer, 8, value)
    }

    fn give(&mut self, pointer: u64, size: u64, value: u64) -> Outcome {
        require(
            pointer != 0,
            Code::InvalidValue,
            "the pointer for its result is null; pass the address of a variable, with `&`",
        )?;
        self.results.push([pointer, size, value]);
        Ok(())
    }
}
