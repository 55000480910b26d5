//! Allocating and freeing: device, pitched, managed, pinned and stream-ordered memory.

use super::{Table, accept, devices};
use crate::{
    debug,
    serve::{
        DEVICES, MEMORY, Runtime,
        allocations::{Allocation, Space},
        call::{Call, Outcome, refusal, require},
        client::{flag, is_on_host, span},
        code::Code,
        mistakes,
        order::StreamId,
        work::Work,
    },
};

pub const CALLS: Table = &[
    ("cudaMalloc", |runtime, call| {
        plain(runtime, call, Space::Device, |_| true)
    }),
    ("cudaMallocManaged", |runtime, call| {
        plain(runtime, call, Space::Managed, |flags| {
            matches!(flags, 1 | 2)
        })
    }),
    ("cudaMallocHost", |runtime, call| {
        plain(runtime, call, Space::Pinned, |_| true)
    }),
    ("cudaHostAlloc", |runtime, call| {
        plain(runtime, call, Space::Pinned, |flags| flags < 8)
    }),
    ("cudaMallocPitch", pitched),
    ("cudaMallocAsync", in_stream),
    ("cudaMallocFromPoolAsync", in_stream),
    ("cudaFree", |runtime, call| {
        free(runtime, call, [Space::Device, Space::Managed])
    }),
    ("cudaFreeHost", |runtime, call| {
        free(runtime, call, [Space::Pinned; 2])
    }),
    ("cudaFreeAsync", free_in_stream),
    ("cudaHostRegister", register),
    ("cudaHostUnregister", unregister),
    ("cudaHostGetDevicePointer", device_pointer),
    ("cudaMemPrefetchAsync", prefetch),
    ("cudaMemAdvise", |runtime, call| {
        managed(runtime, call.take::<1>()[0])
    }),
    ("cudaStreamAttachMemAsync", |runtime, call| {
        managed(runtime, call.take::<2>()[1])
    }),
    // A pool only makes allocation faster, so all pools are one.
    ("cudaDeviceGetDefaultMemPool", pool),
    ("cudaDeviceGetMemPool", pool),
    ("cudaMemPoolCreate", pool),
    ("cudaDeviceSetMemPool", accept),
    ("cudaMemPoolSetAttribute", accept),
    ("cudaMemPoolTrimTo", accept),
    ("cudaMemPoolDestroy", accept),
];

/// A pitch is a multiple of this.
const ROW_ALIGNMENT: u64 = 512;

impl Runtime<'_> {
    /// Allocates, and gives the address through the pointer `result`.
    fn allocate(&mut self, call: &mut Call, result: u64, bytes: u64, space: Space) -> Outcome<u64> {
        call.give_word(result, 0)?;
        if bytes == 0 {
            return Ok(0);
        }
        let taken = if space == Space::Pinned {
            0
        } else {
            self.allocations.in_use
        };
        let no_room = || {
            let reason = format!(
                "it asks for {bytes} bytes, and {} of the simulator's {} GiB are free",
                MEMORY - taken,
                MEMORY >> 30
            );
            refusal(Code::MemoryAllocation, reason)
        };
        let size = usize::try_from(bytes)
            .ok()
            .filter(|&it| it <= MEMORY - taken)
            .ok_or_else(no_room)?;
        self.afford((taken + size) as u64)?;
        let (name, element_bytes) = self.describe(call, result);
        let start = match space {
            Space::Device => self.machine.alloc(&name, element_bytes, size).ok(),
            _ => self.client.map(bytes)?,
        };
        let start = start.ok_or_else(no_room)?;
        self.allocations.in_use += if space == Space::Pinned { 0 } else { size };
        self.usage.allocated(start, bytes, space);
        let allocation = Allocation::new(name, space, start, size, call.device);
        self.allocations.add(Allocation {
            element_bytes,
            made: Some(call.origin.clone()),
            ..allocation
        });
        call.give_word(result, start)?;
        Ok(start)
    }

    /// The name of the pointer at `address`, and the size of what it points to.
    fn describe(&self, call: &Call, address: u64) -> (String, usize) {
        let variable = self.symbols.variable_at(address, &call.stack);
        if let Some((it, target)) = variable
            .as_ref()
            .and_then(|it| Some((it, it.target_bytes?)))
        {
            let index = (it.bytes > 8).then(|| format!("[{}]", (address - it.start) / 8));
            return (
                it.name.clone() + &index.unwrap_or_default(),
                target as usize,
            );
        }
        let name = call.origin.site().map(|site| {
            let written = self
                .build
                .files
                .with_text(&site.file, |text| debug::first_argument(text, site.line));
            written.unwrap_or_else(|| format!("memory of line {}", site.line))
        });
        (name.unwrap_or_else(|| "memory".to_owned()), 0)
    }

    /// The allocation that may be freed through this pointer.
    fn to_free(&self, address: u64, spaces: [Space; 2]) -> Outcome<u64> {
        let mistake = match self.allocations.around(address) {
            Some(it) if it.freed.is_some() => mistakes::double_free(it),
            Some(it) if it.start == address && it.made.is_some() && spaces.contains(&it.space) => {
                return Ok(address);
            }
            other => mistakes::bad_free("", address, other),
        };
        Err(mistake.fails(Code::InvalidValue))
    }

    pub(super) fn release(&mut self, call: &Call, start: u64) -> Outcome {
        let Some(allocation) = self.allocations.get_mut(start) else {
            return Ok(());
        };
        allocation.freed = Some(call.origin.clone());
        let Allocation {
            space,
            bytes,
            buffer,
            ..
        } = *allocation;
        if let Some(buffer) = buffer {
            self.machine.free(buffer);
            self.allocations.remove_mirror(buffer);
        }
        self.hazards.remove(start);
        self.usage.freed(start);
        if matches!(space, Space::Device | Space::Managed) {
            self.allocations.in_use -= bytes;
        }
        match space {
            Space::Managed | Space::Pinned => self.client.unmap(start, bytes as u64),
            Space::Registered => {
                self.allocations.remove(start);
                self.client.watch(
                    &[span(start, bytes as u64)],
                    0,
                    flag::READ_RACES | flag::WRITE_RACES,
                )
            }
            Space::Device | Space::Symbol => Ok(()),
        }
    }

    /// Freeing waits for the device. Memory that the host can reach may be in use on any.
    fn wait_to_free(&mut self, call: &Call, start: u64) -> Outcome {
        self.captures.forbid_side_effect(call)?;
        let only = self
            .allocations
            .around(start)
            .filter(|it| !it.is_visible_to_host())
            .map(|it| it.device);
        let mut devices = (0..DEVICES).filter(|&it| only.is_none_or(|only| only == it));
        devices.try_for_each(|device| self.wait(call, &self.order.all_work_of(device)))
    }
}

fn plain(runtime: &mut Runtime, call: &mut Call, space: Space, allows: fn(u64) -> bool) -> Outcome {
    let [result, bytes, flags] = call.take();
    require(allows(flags), Code::InvalidValue, "there are no such flags")?;
    runtime.captures.forbid_side_effect(call)?;
    runtime.allocate(call, result, bytes, space).map(drop)
}

fn pitched(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, pitch_result, width, height] = call.take();
    let pitch = width
        .checked_next_multiple_of(ROW_ALIGNMENT)
        .unwrap_or(u64::MAX);
    call.give_word(pitch_result, pitch)?;
    runtime.captures.forbid_side_effect(call)?;
    runtime
        .allocate(call, result, pitch.saturating_mul(height), Space::Device)
        .map(drop)
}

/// In a graph, the memory is allocated once and serves every launch of that graph.
fn in_stream(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, bytes] = call.take();
    if call.arguments_left() == 2 {
        let [_pool] = call.take();
    }
    let stream = runtime.next_stream(call)?;
    let start = runtime.allocate(call, result, bytes, Space::Device)?;
    runtime
        .submit(call, stream, Work::Lifetime(start))
        .map(drop)
}

fn free(runtime: &mut Runtime, call: &mut Call, spaces: [Space; 2]) -> Outcome {
    let [address] = call.take();
    if address == 0 {
        return Ok(());
    }
    let start = runtime.to_free(address, spaces)?;
    runtime.wait_to_free(call, start)?;
    runtime.release(call, start)
}

fn free_in_stream(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [address] = call.take();
    let stream: StreamId = runtime.next_stream(call)?;
    if address == 0 {
        return Ok(());
    }
    let start = runtime.to_free(address, [Space::Device; 2])?;
    if runtime
        .submit(call, stream, Work::Lifetime(start))?
        .is_some()
    {
        return runtime.release(call, start);
    }
    if let Some(allocation) = runtime.allocations.get_mut(start) {
        allocation.belongs_to_graph = true;
    }
    runtime.usage.freed(start);
    Ok(())
}

fn register(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [start, bytes, flags] = call.take();
    require(
        start != 0 && is_on_host(start, bytes) && flags < 16 && (1..MEMORY as u64).contains(&bytes),
        Code::InvalidValue,
        "the pointer, the size or the flags are not valid",
    )?;
    let overlaps = |it: &&Allocation| {
        it.start < start.saturating_add(bytes) && start < it.start + it.bytes as u64
    };
    match runtime.allocations.live().find(overlaps).map(|it| it.space) {
        Some(Space::Registered) => {
            return Err(refusal(
                Code::HostMemoryAlreadyRegistered,
                "this memory is registered already",
            ));
        }
        Some(_) => {
            return Err(refusal(
                Code::InvalidValue,
                "this memory came from the runtime",
            ));
        }
        None => {}
    }
    let variable = runtime.symbols.variable_at(start, &call.stack);
    let name = variable.map_or("registered memory".to_owned(), |it| it.name);
    let allocation = Allocation::new(name, Space::Registered, start, bytes as usize, call.device);
    runtime.allocations.add(Allocation {
        made: Some(call.origin.clone()),
        ..allocation
    });
    Ok(())
}

fn unregister(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [start] = call.take();
    let is_registered = runtime
        .allocations
        .around(start)
        .is_some_and(|it| it.space == Space::Registered && it.start == start);
    require(
        is_registered,
        Code::HostMemoryNotRegistered,
        "this memory is not registered",
    )?;
    runtime.wait_to_free(call, start)?;
    runtime.release(call, start)
}

/// Pinned memory has the same address on the host and on the device.
fn device_pointer(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, address] = call.take();
    let is_pinned = runtime
        .allocations
        .around(address)
        .is_some_and(|it| it.is_visible_to_host() && it.freed.is_none());
    require(is_pinned, Code::InvalidValue, "this is not pinned memory")?;
    call.give_word(result, address)
}

fn managed(runtime: &mut Runtime, address: u64) -> Outcome {
    match runtime.allocations.around(address) {
        Some(it) if it.freed.is_some() => {
            Err(mistakes::use_after_free("", it).fails(Code::InvalidValue))
        }
        found => require(
            found.is_some_and(|it| it.space == Space::Managed),
            Code::InvalidValue,
            "this is not managed memory",
        ),
    }
}

fn prefetch(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    const HOST: u64 = -1i64 as u64;
    let [address, bytes, device] = call.take();
    // CUDA 13 has added flags.
    if call.arguments_left() == 2 {
        let [_flags] = call.take();
    }
    let stream = runtime.next_stream(call)?;
    managed(runtime, address)?;
    let device = (device != HOST)
        .then(|| devices::device(device))
        .transpose()?;
    let room = runtime
        .allocations
        .around(address)
        .map_or(0, |it| (it.start + it.bytes as u64).saturating_sub(address));
    require(
        bytes <= room,
        Code::InvalidValue,
        "the size goes past the end of the allocation",
    )?;
    runtime.usage.prefetched(address, bytes, device);
    runtime.sample_prefetch(address, bytes, device.is_some())?;
    runtime.submit(call, stream, Work::Nothing).map(drop)
}

/// Puts a texture's description on the device. No stream can see it earlier, so nothing waits.
pub fn store_description(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, description, bytes] = call.take();
    let contents = runtime.client.read_at(description, bytes)?;
    let start = runtime.allocate(call, result, bytes, Space::Device)?;
    Ok(runtime.machine.write(start, &contents)?)
}

fn pool(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result] = call.take();
    call.give_word(result, runtime.new_handle())
}

/// Fills a `cudaPointerAttributes`, which the client has cleared.
pub fn attributes(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [address, kind, device, on_device, on_host] = call.take();
    let Some(allocation) = runtime
        .allocations
        .around(address)
        .filter(|it| it.freed.is_none())
    else {
        // This is `cudaInvalidDeviceId`.
        call.give_int(device, -2i32 as u32)?;
        return call.give_word(on_host, address);
    };
    let memory_type: u32 = match allocation.space {
        Space::Pinned | Space::Registered => 1,
        Space::Device | Space::Symbol => 2,
        Space::Managed => 3,
    };
    call.give_int(kind, memory_type)?;
    call.give_int(device, allocation.device as u64)?;
    call.give_word(on_device, address)?;
    call.give_word(
        on_host,
        if allocation.is_visible_to_host() {
            address
        } else {
            0
        },
    )
}
