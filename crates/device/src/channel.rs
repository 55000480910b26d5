//! The one protocol between a process and its children.
//!
//! A message is one line of JSON. Where a message announces bulk data, that many raw bytes follow
//! it. Both are simple enough for the stand-in runtime's C++ client to speak.

use std::io::{self, BufRead, BufReader, Read, Write};

use serde::{Serialize, de::DeserializeOwned};

/// The longest message, unless a receiver has a limit of its own.
const MESSAGE_LIMIT: u64 = 256 << 20;

/// The end of a channel that messages go into.
#[derive(Debug)]
pub struct Sender<W>(W);

impl<W: Write> Sender<W> {
    /// Sends through a pipe or a socket.
    pub fn new(writer: W) -> Self {
        Self(writer)
    }

    /// Sends one message.
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.send_bytes(&line)
    }

    /// Sends the bulk data that the last message announced.
    pub fn send_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)?;
        self.0.flush()
    }
}

/// The end of a channel that messages come out of.
#[derive(Debug)]
pub struct Receiver<R>(BufReader<R>, u64);

impl<R: Read> Receiver<R> {
    /// Receives from a pipe or a socket.
    pub fn new(reader: R) -> Self {
        Self::with_limit(reader, MESSAGE_LIMIT)
    }

    /// The same for a student's program, which can send anything. A longer message is an error.
    pub fn with_limit(reader: R, bytes: u64) -> Self {
        Self(BufReader::new(reader), bytes)
    }

    /// Waits for the next message. There is none once the other end has closed.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let line = self.receive_line()?;
        Ok(line.map(|line| serde_json::from_slice(&line)).transpose()?)
    }

    /// The next line as it came, where others may write between the messages.
    pub(crate) fn receive_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        let mut limited = self.0.by_ref().take(self.1);
        Ok((limited.read_until(b'\n', &mut line)? > 0).then_some(line))
    }

    /// Receives the bulk data that the last message announced.
    pub fn receive_bytes(&mut self, into: &mut [u8]) -> io::Result<()> {
        self.0.read_exact(into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_and_bulk_data_arrive_in_order() {
        let mut wire = Vec::new();
        let mut sender = Sender::new(&mut wire);
        sender.send(&"two\nlines").unwrap();
        sender.send_bytes(b"\n\0\n").unwrap();
        sender.send(&[1, 2]).unwrap();

        let (mut receiver, mut bytes) = (Receiver::new(&wire[..]), [9; 3]);
        assert_eq!(receiver.receive::<String>().unwrap().unwrap(), "two\nlines");
        receiver.receive_bytes(&mut bytes).unwrap();
        assert_eq!(&bytes, b"\n\0\n");
        assert_eq!(receiver.receive().unwrap(), Some([1, 2]));
        assert_eq!(receiver.receive::<u8>().unwrap(), None);
    }

    #[test]
    fn a_cut_message_is_an_error() {
        assert!(Receiver::new(&b"[1, 2"[..]).receive::<Vec<u8>>().is_err());
    }
}
