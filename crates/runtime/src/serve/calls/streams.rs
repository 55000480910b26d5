//! Streams, events and callbacks.

use super::{Table, accept};
use crate::serve::{
    Runtime,
    call::{Call, Outcome, Stop, refusal, require},
    clock::Clock,
    code::Code,
    mistakes,
    order::{Event, StreamId},
    work::Work,
};

pub const CALLS: Table = &[
    ("cudaStreamCreate", create_stream),
    ("cudaStreamCreateWithFlags", create_stream),
    ("cudaStreamCreateWithPriority", create_stream),
    ("cudaStreamDestroy", destroy_stream),
    ("cudaStreamSynchronize", |runtime, call| {
        wait_for_stream(runtime, call, false)
    }),
    ("cudaStreamQuery", |runtime, call| {
        wait_for_stream(runtime, call, true)
    }),
    ("cudaStreamWaitEvent", stream_waits),
    ("cudaStreamGetFlags", |runtime, call| {
        stream_fact(runtime, call, |it| u32::from(!it.is_blocking))
    }),
    ("cudaStreamGetPriority", |runtime, call| {
        stream_fact(runtime, call, |it| it.priority)
    }),
    ("cudaStreamSetAttribute", accept),
    ("cudaDeviceGetStreamPriorityRange", priority_range),
    ("cudaLaunchHostFunc", |runtime, call| {
        add_callback(runtime, call, false)
    }),
    ("cudaStreamAddCallback", |runtime, call| {
        add_callback(runtime, call, true)
    }),
    ("cudaEventCreate", create_event),
    ("cudaEventCreateWithFlags", create_event),
    ("cudaEventDestroy", destroy_event),
    ("cudaEventRecord", record),
    ("cudaEventRecordWithFlags", record),
    ("cudaEventSynchronize", |runtime, call| {
        wait_for_event(runtime, call, false)
    }),
    ("cudaEventQuery", |runtime, call| {
        wait_for_event(runtime, call, true)
    }),
    ("cudaEventElapsedTime", elapsed_time),
];

/// The handles that need no creating. The null stream is one of these two.
const LEGACY: u64 = 1;
const PER_THREAD: u64 = 2;

const NON_BLOCKING: u64 = 1;
const DISABLE_TIMING: u64 = 2;
const GREATEST_PRIORITY: i32 = -5;

impl Runtime<'_> {
    /// The stream with this handle, with no thought of what may be done in it.
    pub(super) fn find_stream(&mut self, call: &Call, handle: u64) -> Outcome<StreamId> {
        let (device, thread) = (call.device, call.thread);
        let (id, label) = match (handle, self.build.has_per_thread_streams) {
            (LEGACY, _) | (0, false) => (StreamId::Legacy { device }, "the default stream"),
            (PER_THREAD, _) | (0, true) => (
                StreamId::PerThread { device, thread },
                "its thread's own stream",
            ),
            _ if self.order.streams.contains_key(&StreamId::Made { handle }) => {
                return Ok(StreamId::Made { handle });
            }
            _ => return Err(self.unknown("a stream", handle)),
        };
        self.order.add_stream(id, device, || match device {
            0 => label.to_owned(),
            _ => format!("{label} of device {device}"),
        });
        Ok(id)
    }

    /// The stream with this handle, which is about to get work.
    pub(super) fn stream(&mut self, call: &Call, handle: u64) -> Outcome<StreamId> {
        let id = self.find_stream(call, handle)?;
        if let StreamId::Legacy { device } = id {
            self.captures.forbid_default_stream(&self.order, device)?;
        }
        Ok(id)
    }

    /// The stream that is the call's next argument, or the default one if it has none.
    pub(super) fn next_stream(&mut self, call: &mut Call) -> Outcome<StreamId> {
        let [handle] = call.take();
        self.stream(call, handle)
    }

    pub(super) fn event(&self, handle: u64) -> Outcome<&Event> {
        self.order
            .events
            .get(&handle)
            .ok_or_else(|| self.unknown("an event", handle))
    }

    fn unknown(&self, what: &str, handle: u64) -> Stop {
        match self.order.destroyed.get(&handle) {
            Some(by) => mistakes::destroyed(what, by).fails(Code::InvalidResourceHandle),
            None => refusal(
                Code::InvalidResourceHandle,
                format!("it is given {what} that was never created"),
            ),
        }
    }

    fn wait_or_poll(&mut self, call: &Call, handle: u64, work: &Clock, polls: bool) -> Outcome {
        match polls && !self.order.poll(call.thread, handle, work) {
            true => Err(Stop::Says(Code::NotReady)),
            false => self.wait(call, work),
        }
    }
}

fn create_stream(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, flags, priority] = call.take();
    require(
        flags <= NON_BLOCKING,
        Code::InvalidValue,
        "there are no such flags",
    )?;
    let handle = runtime.new_handle();
    call.give_word(result, handle)?;
    let label = || match (
        runtime.symbols.variable_at(result, &call.stack),
        call.origin.site(),
    ) {
        (Some(it), _) if it.target_bytes.is_some() && it.bytes == 8 => {
            format!("the stream `{}`", it.name)
        }
        (Some(it), _) if it.target_bytes.is_some() => {
            format!("the stream `{}[{}]`", it.name, (result - it.start) / 8)
        }
        (_, Some(site)) => format!("a stream of line {}", site.line),
        _ => "a stream".to_owned(),
    };
    let stream = runtime
        .order
        .add_stream(StreamId::Made { handle }, call.device, label);
    stream.is_blocking = flags != NON_BLOCKING;
    stream.priority = (priority as i32).clamp(GREATEST_PRIORITY, 0) as u32;
    Ok(())
}

fn destroy_stream(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [handle] = call.take();
    require(
        handle > PER_THREAD,
        Code::InvalidResourceHandle,
        "the default stream cannot be destroyed",
    )?;
    let id = runtime.find_stream(call, handle)?;
    runtime.order.streams.remove(&id);
    runtime.order.destroyed.insert(handle, call.origin.clone());
    Ok(())
}

fn wait_for_stream(runtime: &mut Runtime, call: &mut Call, polls: bool) -> Outcome {
    let [handle] = call.take();
    let id = runtime.stream(call, handle)?;
    runtime.captures.forbid_waiting_for(|it| *it == id)?;
    runtime.captures.forbid_side_effect(call)?;
    runtime.wait_or_poll(
        call,
        handle,
        &runtime.order.before_next(call.thread, id),
        polls,
    )
}

fn stream_waits(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let (stream, [event]) = (runtime.next_stream(call)?, call.take());
    let was_recorded = runtime.event(event)?.record.is_some();
    if !runtime.captures.wait(stream, event, was_recorded)? {
        runtime.submit(call, stream, Work::Wait(event))?;
    }
    Ok(())
}

fn stream_fact(
    runtime: &mut Runtime,
    call: &mut Call,
    fact: fn(&crate::serve::order::Stream) -> u32,
) -> Outcome {
    let [handle, result] = call.take();
    let id = runtime.find_stream(call, handle)?;
    call.give_int(result, fact(&runtime.order.streams[&id]))
}

fn priority_range(_: &mut Runtime, call: &mut Call) -> Outcome {
    let results = call.take::<2>().into_iter().zip([0, GREATEST_PRIORITY]);
    results
        .filter(|(result, _)| *result != 0)
        .try_for_each(|(result, value)| call.give_int(result, value as u32))
}

/// The older kind of callback is also told its stream and a status.
fn add_callback(runtime: &mut Runtime, call: &mut Call, is_older: bool) -> Outcome {
    let [handle, function, data] = call.take();
    let stream = runtime.stream(call, handle)?;
    require(function != 0, Code::InvalidValue, "the function is null")?;
    let arguments = if is_older {
        [handle, 0, data]
    } else {
        [data, 0, 0]
    };
    runtime
        .submit(call, stream, Work::Callback(function, arguments))
        .map(drop)
}

fn create_event(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, flags] = call.take();
    require(flags < 8, Code::InvalidValue, "there are no such flags")?;
    let handle = runtime.new_handle();
    call.give_word(result, handle)?;
    let event = Event {
        device: call.device,
        is_timed: flags & DISABLE_TIMING == 0,
        record: None,
    };
    runtime.order.events.insert(handle, event);
    Ok(())
}

fn destroy_event(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [handle] = call.take();
    runtime.event(handle)?;
    runtime.order.events.remove(&handle);
    runtime.order.destroyed.insert(handle, call.origin.clone());
    Ok(())
}

fn record(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    const EXTERNAL: u64 = 1;
    let ([event], stream, [flags]) = (call.take(), runtime.next_stream(call)?, call.take());
    let is_same_device = runtime.event(event)?.device == runtime.order.streams[&stream].device;
    require(
        is_same_device,
        Code::InvalidResourceHandle,
        "the event and the stream belong to different devices",
    )?;
    if flags == EXTERNAL || !runtime.captures.record(event, stream) {
        runtime.submit(call, stream, Work::Record(event))?;
    }
    Ok(())
}

fn wait_for_event(runtime: &mut Runtime, call: &mut Call, polls: bool) -> Outcome {
    let [handle] = call.take();
    let (work, _) = runtime.event(handle)?.record.clone().unzip();
    runtime.captures.forbid_waiting_for_event(handle)?;
    runtime.wait_or_poll(call, handle, &work.unwrap_or_default(), polls)
}

fn elapsed_time(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, start, stop] = call.take();
    let record = |handle| {
        let event = runtime.event(handle)?;
        require(
            event.is_timed,
            Code::InvalidResourceHandle,
            "an event was created with cudaEventDisableTiming",
        )?;
        event.record.clone().ok_or_else(|| {
            refusal(
                Code::InvalidResourceHandle,
                "an event has not been recorded",
            )
        })
    };
    let ((mut work, began), (until_stop, ended)) = (record(start)?, record(stop)?);
    runtime.usage.timed(&work, &until_stop);
    work.join(&until_stop);
    if !runtime.order.poll(call.thread, !stop, &work) {
        let reason = "the work before the second event may not be done; call cudaEventSynchronize on it first";
        runtime.record_failure(
            call,
            Code::NotReady,
            mistakes::Mistake::failed_call(Code::NotReady, reason.to_owned()),
        );
        return Err(Stop::Says(Code::NotReady));
    }
    runtime.wait(call, &work)?;
    runtime.journal.note_once(mistakes::TIMES);
    let seconds = (ended - began).as_secs_f32() - (began - ended).as_secs_f32();
    call.give_int(result, (1000.0 * seconds).to_bits())
}
