//! Our end of the conversation with the client. `client/channel.cpp` is the other.

use std::{io, ops::Range, os::unix::net::UnixStream};

use serde::Deserialize;
use warpbook_device::{
    channel::{Receiver, Sender},
    sim,
};

use super::{
    call::{Outcome, Stop},
    code::Code,
};
use crate::debug::Frame;

/// What the client watches a byte of the host's memory for.
pub mod flag {
    pub const UNSET: u8 = 1;
    pub const READ_RACES: u8 = 2;
    pub const WRITE_RACES: u8 = 4;
    /// The byte lies just past the end of an allocation.
    pub const BEYOND: u8 = 8;
}

/// What pinned and managed memory holds before it is written. As a `float` it is a NaN.
pub const FILLER: u32 = 0x7fb9_a7d3;

/// The size of the client's `Line`.
const LONGEST_MESSAGE: u64 = 8192;

#[derive(Deserialize)]
pub struct Request {
    pub name: String,
    pub thread: u64,
    pub arguments: Vec<u64>,
    pub stack: Vec<Frame>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Message {
    Call(Request),
    Answer(u64),
}

enum Command {
    Return,
    Read,
    Write,
    Watch,
    Map,
    Unmap,
    Room,
    Invoke,
    Print,
}

pub struct Client<'a> {
    sender: Sender<&'a UnixStream>,
    receiver: Receiver<&'a UnixStream>,
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // Only a program that writes to the channel by itself gets here.
            io::ErrorKind::InvalidData => Stop::GiveUp,
            _ => Stop::Gone,
        }
    }
}

impl<'a> Client<'a> {
    pub fn new(channel: &'a UnixStream) -> Self {
        Self {
            sender: Sender::new(channel),
            receiver: Receiver::with_limit(channel, LONGEST_MESSAGE),
        }
    }

    fn command(&mut self, command: Command, numbers: &[u64]) -> Outcome {
        Ok(self.sender.send(&[&[command as u64], numbers].concat())?)
    }

    fn command_on(&mut self, command: Command, ranges: &[Range<u64>], numbers: &[u64]) -> Outcome {
        self.command(command, &[&[ranges.len() as u64], numbers].concat())?;
        let pairs = Vec::from_iter(
            ranges
                .iter()
                .map(|it| [it.start, it.end.wrapping_sub(it.start)]),
        );
        Ok(self.sender.send_bytes(bytemuck::cast_slice(&pairs))?)
    }

    /// The answer to the last command, unless a call comes first.
    pub fn answer(&mut self) -> Outcome<u64> {
        match self.receiver.receive()?.ok_or(Stop::Gone)? {
            Message::Answer(value) => Ok(value),
            Message::Call(request) => Err(Stop::Interrupted(Box::new(request))),
        }
    }

    /// Ends a call. Each result is an address, a size and a value.
    pub fn finish(&mut self, code: Code, results: &[[u64; 3]]) -> Outcome {
        self.command(
            Command::Return,
            &[&[code as u64], results.as_flattened()].concat(),
        )
    }

    /// The bytes of these ranges of the program's memory, one after another.
    pub fn read(&mut self, ranges: &[Range<u64>]) -> Outcome<Vec<u8>> {
        let sizes = ranges.iter().map(|it| it.end.wrapping_sub(it.start));
        let total = sizes.fold(0, u64::saturating_add);
        self.command_on(Command::Read, ranges, &[])?;
        self.answer()?;
        if total > 2 * super::MEMORY as u64 {
            return Err(Stop::GiveUp);
        }
        // The room grows as bytes arrive, so a false size alone takes none.
        let mut bytes = Vec::new();
        while bytes.len() < total as usize {
            let done = bytes.len();
            bytes.resize((total as usize).min(done + (1 << 20)), 0);
            self.receiver.receive_bytes(&mut bytes[done..])?;
        }
        Ok(bytes)
    }

    pub fn read_at(&mut self, address: u64, bytes: u64) -> Outcome<Vec<u8>> {
        self.read(&[span(address, bytes)])
    }

    /// An array of pointers or handles.
    pub fn read_words(&mut self, address: u64, count: u64) -> Outcome<Vec<u64>> {
        Ok(bytemuck::pod_collect_to_vec(
            &self.read_at(address, count.saturating_mul(8))?,
        ))
    }

    /// Fills these ranges, one after another. Their bytes then count as set.
    pub fn write(&mut self, ranges: &[Range<u64>], bytes: &[u8]) -> Outcome {
        self.command_on(Command::Write, ranges, &[])?;
        self.answer()?;
        Ok(self.sender.send_bytes(bytes)?)
    }

    pub fn write_at(&mut self, address: u64, bytes: &[u8]) -> Outcome {
        self.write(&[span(address, bytes.len() as u64)], bytes)
    }

    pub fn watch(&mut self, ranges: &[Range<u64>], set: u8, clear: u8) -> Outcome {
        self.command_on(Command::Watch, ranges, &[set.into(), clear.into()])
    }

    /// New, unset memory in the program's process, if there is room.
    pub fn map(&mut self, bytes: u64) -> Outcome<Option<u64>> {
        self.command(Command::Map, &[bytes, FILLER.into()])?;
        match self.answer()? {
            0 => Ok(None),
            address if is_on_host(address, bytes) => Ok(Some(address)),
            _ => Err(Stop::GiveUp),
        }
    }

    pub fn unmap(&mut self, address: u64, bytes: u64) -> Outcome {
        self.command(Command::Unmap, &[address, bytes])
    }

    /// How many of these bytes come before the end of the heap's block that they start in.
    pub fn room(&mut self, address: u64, bytes: u64) -> Outcome<u64> {
        self.command(Command::Room, &[address, bytes])?;
        self.answer()
    }

    /// Starts one of the program's functions. An answer comes when it has returned.
    pub fn invoke(&mut self, function: u64, [a, b, c]: [u64; 3]) -> Outcome {
        self.command(Command::Invoke, &[function, a, b, c])
    }

    /// Writes to the program's standard output.
    pub fn print(&mut self, text: &str) -> Outcome {
        if !text.is_empty() {
            self.command(Command::Print, &[1, text.len() as u64])?;
            self.sender.send_bytes(text.as_bytes())?;
        }
        Ok(())
    }
}

/// Whether these can be addresses of the program's own process.
pub fn is_on_host(address: u64, bytes: u64) -> bool {
    address.saturating_add(bytes) >> 48 == 0 && sim::buffer_of(address).is_none()
}

pub fn span(address: u64, bytes: u64) -> Range<u64> {
    address..address.wrapping_add(bytes)
}
