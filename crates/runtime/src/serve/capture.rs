//! Stream capture: while it lasts, a stream's work is added to a graph and does not run.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::{
    call::{Call, Origin, Outcome, Stop},
    code::Code,
    graph::{Graph, Node},
    mistakes,
    order::{Order, StreamId},
    work::Task,
};

/// The values of `cudaStreamCaptureMode`.
const GLOBAL: u64 = 0;
const THREAD_LOCAL: u64 = 1;
pub const RELAXED: u64 = 2;

pub struct Capture {
    began: Rc<Origin>,
    first_stream: StreamId,
    thread: u64,
    mode: u64,
    graph: Graph,
    /// The streams that take part, each with the nodes that its next one will wait for.
    streams: HashMap<StreamId, Vec<u64>>,
    /// The events that were last recorded here, each with the nodes that it stands for.
    events: HashMap<u64, Vec<u64>>,
    pub is_spoilt: bool,
}

#[derive(Default)]
pub struct Captures {
    active: Vec<Capture>,
    /// What each thread has set with `cudaThreadExchangeStreamCaptureMode`.
    pub thread_modes: HashMap<u64, u64>,
}

impl Capture {
    /// An error that also ruins the capture.
    fn spoil(&mut self, code: Code, reason: &str) -> Stop {
        self.is_spoilt = true;
        mistakes::spoilt_capture(code, reason, &self.began).fails(code)
    }

    pub fn add(&mut self, stream: StreamId, handle: u64, task: Task) -> Outcome {
        if self.is_spoilt {
            return Err(Stop::Fails(Code::StreamCaptureInvalidated, None));
        }
        let after = self
            .streams
            .insert(stream, vec![handle])
            .unwrap_or_default();
        self.graph.0.insert(handle, Node { task, after });
        Ok(())
    }
}

impl Captures {
    pub fn of(&mut self, stream: StreamId) -> Option<&mut Capture> {
        self.active
            .iter_mut()
            .find(|it| it.streams.contains_key(&stream))
    }

    pub fn begin(&mut self, call: &Call, stream: StreamId, mode: u64) {
        self.active.push(Capture {
            began: call.origin.clone(),
            first_stream: stream,
            thread: call.thread,
            mode,
            graph: Graph::default(),
            streams: HashMap::from([(stream, Vec::new())]),
            events: HashMap::new(),
            is_spoilt: false,
        });
    }

    /// The finished graph, or nothing if the stream is not being captured.
    pub fn end(&mut self, call: &Call, stream: StreamId) -> Option<Outcome<Graph>> {
        let at = self
            .active
            .iter()
            .position(|it| it.streams.contains_key(&stream))?;
        if self.active[at].first_stream != stream {
            let reason = "a capture must end in the stream in which it began";
            return Some(Err(
                self.active[at].spoil(Code::StreamCaptureUnmatched, reason)
            ));
        }
        let mut capture = self.active.remove(at);
        let waited_for = capture.graph.edges().map(|(from, _)| from);
        let joined: HashSet<u64> = waited_for
            .chain(capture.streams[&stream].iter().copied())
            .collect();
        Some(
            if capture.thread != call.thread && capture.mode != RELAXED {
                Err(capture.spoil(
                    Code::StreamCaptureWrongThread,
                    "a capture must end in the thread in which it began",
                ))
            } else if capture.is_spoilt {
                Err(Stop::Fails(Code::StreamCaptureInvalidated, None))
            } else if capture.graph.0.keys().any(|node| !joined.contains(node)) {
                let reason = "another stream has joined the capture, and this one has not waited for its last work through an event";
                Err(capture.spoil(Code::StreamCaptureUnjoined, reason))
            } else {
                Ok(capture.graph)
            },
        )
    }

    /// Notes where an event is recorded, and tells whether that is in a capture.
    pub fn record(&mut self, event: u64, stream: StreamId) -> bool {
        for capture in &mut self.active {
            match capture.streams.get(&stream) {
                Some(last) => capture.events.insert(event, last.clone()),
                None => capture.events.remove(&event),
            };
        }
        self.of(stream).is_some()
    }

    /// Makes a stream wait for an event, and tells whether that concerns a capture.
    pub fn wait(&mut self, stream: StreamId, event: u64, was_recorded: bool) -> Outcome<bool> {
        let of_event = self
            .active
            .iter()
            .position(|it| it.events.contains_key(&event));
        let of_stream = self
            .active
            .iter()
            .position(|it| it.streams.contains_key(&stream));
        match (of_event, of_stream) {
            (None, None) => return Ok(false),
            (None, Some(_)) if !was_recorded => {}
            (None, Some(at)) => {
                let reason = "a captured stream cannot wait for an event that was recorded outside the capture";
                return Err(self.active[at].spoil(Code::StreamCaptureIsolation, reason));
            }
            (Some(at), Some(other)) if at != other => {
                return Err(self.active[other].spoil(
                    Code::StreamCaptureMerge,
                    "the event belongs to another capture",
                ));
            }
            (Some(at), _) if matches!(stream, StreamId::Legacy { .. }) => {
                return Err(self.active[at].spoil(
                    Code::StreamCaptureImplicit,
                    "the default stream cannot join a capture",
                ));
            }
            (Some(at), _) => {
                let Capture {
                    streams, events, ..
                } = &mut self.active[at];
                let last = streams.entry(stream).or_default();
                last.extend(&events[&event]);
                last.sort();
                last.dedup();
            }
        }
        Ok(true)
    }

    fn forbid(&mut self, concerns: impl Fn(&Capture) -> bool, code: Code, reason: &str) -> Outcome {
        let errors = self
            .active
            .iter_mut()
            .filter(|it| concerns(it))
            .map(|it| it.spoil(code, reason));
        errors.collect::<Vec<_>>().pop().map_or(Ok(()), Err)
    }

    /// For a call that waits, allocates or frees, and so cannot be part of a graph.
    pub fn forbid_side_effect(&mut self, call: &Call) -> Outcome {
        let own_mode = self
            .thread_modes
            .get(&call.thread)
            .copied()
            .unwrap_or(GLOBAL);
        let concerns = |it: &Capture| match (own_mode, it.mode) {
            (GLOBAL, GLOBAL) => true,
            (GLOBAL | THREAD_LOCAL, GLOBAL | THREAD_LOCAL) => it.thread == call.thread,
            _ => false,
        };
        self.forbid(
            concerns,
            Code::StreamCaptureUnsupported,
            "this call is not allowed while a stream is being captured",
        )
    }

    /// For a call that waits for these streams.
    pub fn forbid_waiting_for(&mut self, is_waited_for: impl Fn(&StreamId) -> bool) -> Outcome {
        let reason =
            "the host cannot wait for a stream that is being captured, since its work does not run";
        self.forbid(
            |it| it.streams.keys().any(&is_waited_for),
            Code::StreamCaptureUnsupported,
            reason,
        )
    }

    pub fn forbid_waiting_for_event(&mut self, event: u64) -> Outcome {
        let reason = "the event was recorded in a capture, so it stands for no work that runs";
        self.forbid(
            |it| it.events.contains_key(&event),
            Code::CapturedEvent,
            reason,
        )
    }

    /// For any use of a device's default stream.
    pub fn forbid_default_stream(&mut self, order: &Order, device: usize) -> Outcome {
        let blocks = |id: &StreamId| {
            order
                .streams
                .get(id)
                .is_some_and(|it| it.is_blocking && it.device == device)
        };
        let reason = "this goes to the default stream, which would have to wait for a stream that is being captured";
        self.forbid(
            |it| it.streams.keys().any(blocks),
            Code::StreamCaptureImplicit,
            reason,
        )
    }
}
