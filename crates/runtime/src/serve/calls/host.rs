//! The client's own news: what the program registers, its threads, and what its host code touches.

use nix::sys::signal::Signal;
use warpbook_device::sim::{self, Usage};

use super::Table;
use crate::serve::{
    Runtime,
    allocations::{Allocation, Space},
    call::{Call, Outcome, Stop},
    client::{flag, span},
    mistakes,
    modules::Registered,
    order::Order,
};

pub const NEWS: Table = &[
    ("registerKernel", |runtime, call| {
        let (function, kernel) = registered(runtime, call)?;
        runtime.modules.kernels.entry(function).or_insert(kernel);
        Ok(())
    }),
    ("registerVariable", |runtime, call| {
        let (address, variable) = registered(runtime, call)?;
        runtime.modules.variables.insert(address, variable);
        Ok(())
    }),
    ("registerManagedVariable", register_managed),
    ("threadStart", |runtime, call| {
        // A thread that a callback starts comes after the work that the callback came after.
        if let Some(clock) = &runtime.callback {
            runtime.order.host_learns(call.thread, clock);
        }
        thread(runtime, call, Order::thread_starts)
    }),
    ("threadEnd", |runtime, call| {
        thread(runtime, call, Order::thread_ends)
    }),
    ("threadJoin", |runtime, call| {
        thread(runtime, call, Order::thread_joins)
    }),
    ("describeDevice", super::devices::describe),
    ("hostAccess", access),
    ("hostFree", free),
    ("hostCrash", crash),
];

pub fn registered(runtime: &mut Runtime, call: &mut Call) -> Outcome<(u64, Registered)> {
    let [file, address, name, length] = call.take();
    let symbol = String::from_utf8_lossy(&runtime.client.read_at(name, length)?).into_owned();
    Ok((
        address,
        Registered {
            file: (file as usize).wrapping_sub(1),
            symbol,
        },
    ))
}

/// The host code reaches a `__managed__` variable through a pointer, which this sets.
fn register_managed(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let (pointer, variable) = registered(runtime, call)?;
    let module = runtime.module(call, variable.file, 0)?;
    let (buffer, bytes) = module.variable(&variable.symbol).ok_or(Stop::GiveUp)?;
    let mut contents = vec![0; bytes];
    runtime.machine.read(buffer, &mut contents)?;
    let start = runtime.client.map(bytes as u64)?.ok_or(Stop::GiveUp)?;
    runtime.client.write_at(start, &contents)?;
    runtime.allocations.add(Allocation::new(
        variable.name(),
        Space::Managed,
        start,
        bytes,
        0,
    ));
    runtime.allocations.add_mirror(start, buffer);
    runtime.modules.managed.insert(start, variable);
    call.give_word(pointer, start)
}

fn thread(runtime: &mut Runtime, call: &mut Call, note: fn(&mut Order, u64, u64)) -> Outcome {
    let [other] = call.take();
    note(&mut runtime.order, call.thread, other);
    Ok(())
}

/// The host code has touched a device's address, or a byte that the client was watching. Each
/// array is reported once, and then no longer watched for that.
fn access(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [address, writes, flags] = call.take();
    let (usage, flags) = (
        if writes == 0 {
            Usage::Read
        } else {
            Usage::Write
        },
        flags as u8,
    );
    let allocation = runtime.allocations.around(address).cloned();
    if flags == 0 {
        // Any other such address is a wild pointer, and the program is about to crash.
        if allocation.is_some() {
            runtime.report(
                &call.origin,
                mistakes::device_pointer_on_host(usage, allocation.as_ref()),
            );
        }
        Ok(())
    } else if flags & flag::BEYOND != 0 {
        runtime.report(
            &call.origin,
            mistakes::host_overrun(usage, allocation.as_ref()),
        );
        runtime.client.watch(&[span(address, 1)], 0, flag::BEYOND)
    } else if flags == flag::UNSET {
        unset(runtime, call, address, allocation)
    } else {
        allocation.map_or(Ok(()), |it| {
            race(runtime, call, &it, (address - it.start) as usize, usage)
        })
    }
}

fn race(
    runtime: &mut Runtime,
    call: &Call,
    allocation: &Allocation,
    offset: usize,
    usage: Usage,
) -> Outcome {
    let view = runtime
        .callback
        .as_ref()
        .unwrap_or(runtime.order.known_to_any_thread());
    let byte = offset..offset + 1;
    let cleared = match runtime
        .hazards
        .conflict(allocation.start, usage, &[byte], view)
    {
        Some((earlier, _)) => {
            runtime.report(
                &call.origin,
                mistakes::host_race(allocation, offset, usage, &earlier),
            );
            span(allocation.start, allocation.bytes as u64)
        }
        // The flags are those of an access that has been forgotten.
        None => span(
            allocation.start + offset as u64,
            (allocation.bytes.saturating_sub(offset) as u64).min(4096),
        ),
    };
    runtime
        .client
        .watch(&[cleared], 0, flag::READ_RACES | flag::WRITE_RACES)
}

fn unset(runtime: &mut Runtime, call: &Call, address: u64, here: Option<Allocation>) -> Outcome {
    let files = &runtime.build.files;
    let (finding, cleared) = match (runtime.allocations.delivery_at(address), here) {
        (Some(delivery), _) => {
            let (start, first) = delivery.source;
            let finding = match (&delivery.cause, runtime.allocations.around(start)) {
                (Some(cause), _) => Some(from_kernel(cause, runtime, call)),
                (None, source) => source.map(|source| {
                    let offset = first + (address - delivery.range.start) as usize;
                    mistakes::unset_on_host(source, offset, Some(delivery)).at(&call.origin, files)
                }),
            };
            (finding, delivery.range.clone())
        }
        (None, Some(it)) => {
            let mistake = mistakes::unset_on_host(&it, (address - it.start) as usize, None);
            (
                Some(mistake.at(&call.origin, files)),
                span(it.start, it.bytes as u64),
            )
        }
        (None, None) => (None, span(address, 4096)),
    };
    if let Some(finding) = finding {
        runtime
            .journal
            .add(mistakes::with_short_copy(finding, &runtime.allocations));
    }
    runtime.client.watch(&[cleared], 0, flag::UNSET)
}

/// A kernel has computed the value from one that was unset.
fn from_kernel(cause: &sim::Finding, runtime: &Runtime, call: &Call) -> crate::Finding {
    let mut lines = cause
        .site
        .iter()
        .chain(cause.related.iter().map(|(site, _)| site));
    let (launch, origin) = lines
        .find_map(|it| runtime.last_launches.get(it))
        .cloned()
        .unzip();
    let finding = mistakes::of_kernel(
        cause.clone(),
        origin.as_ref().unwrap_or(&call.origin),
        &runtime.build.files,
    );
    let read = call.origin.site().filter(|_| origin.is_some());
    crate::Finding { launch, ..finding }.and(read, "the host reads the result here")
}

fn free(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [address] = call.take();
    let Some(allocation) = runtime.allocations.around(address) else {
        return Ok(());
    };
    runtime.report(
        &call.origin,
        mistakes::bad_free("`free` or `delete`", address, Some(allocation)),
    );
    Err(Stop::GiveUp)
}

fn crash(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [signal, address] = call.take();
    let signal = Signal::try_from(signal as i32).map_err(|_| Stop::GiveUp)?;
    let mistake = match runtime
        .allocations
        .around(address)
        .filter(|_| signal == Signal::SIGSEGV)
    {
        Some(it) if it.freed.is_some() => mistakes::use_after_free("the host", it),
        _ => mistakes::crash(signal, address),
    };
    runtime.report(&call.origin, mistake);
    Ok(())
}
