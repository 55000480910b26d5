//! Devices, their peers and settings, and the last error.

use super::{Table, accept};
use crate::serve::{
    DEVICES, Health, MEMORY, Runtime,
    call::{Call, Outcome, Stop, refusal, require},
    code::Code,
    order::StreamId,
};

pub const CALLS: Table = &[
    ("cudaGetLastError", |runtime, call| {
        last_error(runtime, call, true)
    }),
    ("cudaPeekAtLastError", |runtime, call| {
        last_error(runtime, call, false)
    }),
    ("cudaGetDeviceCount", |runtime, call| {
        // An estimate is for one card.
        give(
            call,
            runtime.exam.sampler.as_ref().map_or(DEVICES as u64, |_| 1),
        )
    }),
    ("cudaGetDevice", |_, call| give(call, call.device as u64)),
    ("cudaChooseDevice", |_, call| give(call, 0)),
    ("cudaSetDevice", set_device),
    ("cudaInitDevice", |_, call| {
        device(call.take::<1>()[0]).map(drop)
    }),
    ("cudaDeviceSynchronize", synchronize),
    ("cudaDeviceReset", reset),
    ("cudaSetDeviceFlags", set_flags),
    ("cudaGetDeviceFlags", |runtime, call| {
        give(
            call,
            runtime.settings.get(&("flags", 0)).copied().unwrap_or(0),
        )
    }),
    ("cudaDeviceSetLimit", set_limit),
    ("cudaDeviceGetLimit", limit),
    ("cudaDeviceSetCacheConfig", accept),
    ("cudaDeviceGetCacheConfig", |_, call| give(call, 0)),
    ("cudaDeviceSetSharedMemConfig", accept),
    ("cudaCtxResetPersistingL2Cache", accept),
    ("cudaMemGetInfo", memory_info),
    ("cudaDeviceCanAccessPeer", can_access_peer),
    ("cudaDeviceEnablePeerAccess", enable_peer),
    ("cudaDeviceDisablePeerAccess", disable_peer),
];

/// The first values of the stack's size, the buffer of `printf` and the heap of `malloc`.
const LIMITS: [u64; 3] = [1024, 8 << 20, 8 << 20];

pub fn device(number: u64) -> Outcome<usize> {
    let unknown = || {
        refusal(
            Code::InvalidDevice,
            format!(
                "there is no device {}; the last is {}",
                number as i32,
                DEVICES - 1
            ),
        )
    };
    usize::try_from(number)
        .ok()
        .filter(|&it| it < DEVICES)
        .ok_or_else(unknown)
}

fn give(call: &mut Call, value: u64) -> Outcome {
    let [result] = call.take();
    call.give_int(result, value)
}

fn last_error(runtime: &mut Runtime, call: &mut Call, clears: bool) -> Outcome {
    let last = &mut runtime.thread(call.thread).last_error;
    let code = if clears { std::mem::take(last) } else { *last };
    runtime.journal.collect(call.thread, code);
    Err(Stop::Says(code))
}

fn set_device(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [number] = call.take();
    runtime.thread(call.thread).device = device(number)?;
    Ok(())
}

/// Tells the client what the simulator poses as.
pub fn describe(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [capability, multiprocessors, shared_limit] = call.take();
    let architecture = runtime.build.architecture;
    call.give_int(capability, architecture.number())?;
    call.give_int(multiprocessors, runtime.multiprocessors())?;
    call.give_int(shared_limit, architecture.shared_limit())
}

pub fn attribute(_: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, is_known, number, value] = call.take();
    device(number)?;
    require(
        is_known != 0,
        Code::InvalidValue,
        "there is no such attribute",
    )?;
    call.give_int(result, value)
}

pub fn properties(_: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, number] = call.take();
    device(number)?;
    require(
        result != 0,
        Code::InvalidValue,
        "the pointer for its result is null",
    )
}

pub fn version(_: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, version] = call.take();
    call.give_int(result, version)
}

fn synchronize(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let streams = &runtime.order.streams;
    runtime
        .captures
        .forbid_waiting_for(|id| streams.get(id).is_some_and(|it| it.device == call.device))?;
    runtime.wait(call, &runtime.order.all_work_of(call.device))
}

fn reset(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let device = call.device;
    runtime.health = Health::Sound;
    runtime.wait(call, &runtime.order.all_work_of(device))?;
    let own = runtime
        .allocations
        .live()
        .filter(|it| it.device == device && it.made.is_some());
    for start in Vec::from_iter(own.map(|it| it.start)) {
        runtime.release(call, start)?;
    }
    runtime.modules.unload(device);
    runtime
        .peers
        .retain(|&(from, to)| from != device && to != device);

    let order = &mut runtime.order;
    let streams = order
        .streams
        .extract_if(|id, it| matches!(id, StreamId::Made { .. }) && it.device == device);
    let streams = streams.filter_map(|(id, _)| {
        if let StreamId::Made { handle } = id {
            Some(handle)
        } else {
            None
        }
    });
    let events = order
        .events
        .extract_if(|_, it| it.device == device)
        .map(|(handle, _)| handle);
    order.destroyed.extend(
        streams
            .chain(events)
            .map(|handle| (handle, call.origin.clone())),
    );
    Ok(())
}

fn set_flags(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [flags] = call.take();
    require(flags <= 0xff, Code::InvalidValue, "there are no such flags")?;
    runtime.settings.insert(("flags", 0), flags);
    Ok(())
}

fn set_limit(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [which, value] = call.take();
    runtime.settings.insert(("limit", which), value);
    Ok(())
}

fn limit(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, which] = call.take();
    let value = runtime
        .settings
        .get(&("limit", which))
        .or(LIMITS.get(which as usize));
    call.give_word(result, value.copied().unwrap_or(0))
}

fn memory_info(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let free = MEMORY - runtime.allocations.in_use;
    let results = call.take::<2>().into_iter().zip([free, MEMORY]);
    results
        .filter(|(result, _)| *result != 0)
        .try_for_each(|(result, bytes)| call.give_word(result, bytes as u64))
}

fn can_access_peer(_: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, from, to] = call.take();
    call.give_int(result, device(from)? != device(to)?)
}

fn enable_peer(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [peer, flags] = call.take();
    let peer = device(peer)?;
    require(flags == 0, Code::InvalidValue, "the flags must be 0")?;
    require(
        peer != call.device,
        Code::PeerAccessUnsupported,
        "a device is not its own peer",
    )?;
    require(
        runtime.peers.insert((call.device, peer)),
        Code::PeerAccessAlreadyEnabled,
        "it is enabled already",
    )
}

fn disable_peer(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [peer] = call.take();
    require(
        runtime.peers.remove(&(call.device, device(peer)?)),
        Code::PeerAccessNotEnabled,
        "it was not enabled",
    )
}
