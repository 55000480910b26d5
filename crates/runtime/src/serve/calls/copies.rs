//! Copies, sets and symbols: checking their sizes and directions, and who waits for them.

use warpbook_device::sim;

use super::{Table, devices};
use crate::serve::{
    MEMORY, Runtime,
    allocations::Space,
    call::{Call, Outcome, Stop, refusal, require},
    code::Code,
    mistakes::{self, End, NotOnDevice},
    work::{Fill, Region, Transfer, Work},
};

/// Each comes with a twin whose name ends in `Async`, and which takes a stream too.
macro_rules! with_twins {
    ($($name:literal => $read:expr,)*) => {
        &[$(($name, |runtime, call| serve(runtime, call, $read)),
            (concat!($name, "Async"), |runtime, call| serve(runtime, call, $read)),)*
          ("cudaGetSymbolAddress", |runtime, call| symbol_fact(runtime, call, true)),
          ("cudaGetSymbolSize", |runtime, call| symbol_fact(runtime, call, false)),
        ]
    };
}

pub const CALLS: Table = with_twins![
    "cudaMemcpy" => copy_1d,
    "cudaMemcpy2D" => copy_2d,
    "cudaMemcpy3D" => copy_3d,
    "cudaMemcpyPeer" => copy_peer,
    "cudaMemcpyToSymbol" => copy_to_symbol,
    "cudaMemcpyFromSymbol" => copy_from_symbol,
    "cudaMemset" => set_1d,
    "cudaMemset2D" => set_2d,
    "cudaMemset3D" => set_3d,
];

const MOST_ROWS: u64 = 1 << 24;

/// The values of `cudaMemcpyKind`.
const HOST_TO_HOST: u64 = 0;
const HOST_TO_DEVICE: u64 = 1;
const DEVICE_TO_HOST: u64 = 2;
const DEVICE_TO_DEVICE: u64 = 3;
const INFERRED: u64 = 4;

/// Where the call says that one end is.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Host,
    Device,
    Anywhere,
}

fn serve(
    runtime: &mut Runtime,
    call: &mut Call,
    read: fn(&mut Runtime, &mut Call) -> Outcome<Work>,
) -> Outcome {
    let work = read(runtime, call)?;
    let stream = runtime.next_stream(call)?;
    let is_async = call.origin.name.ends_with("Async");
    let space = |region: &Region| {
        runtime
            .allocations
            .around(region.address)
            .map(|it| it.space)
    };
    let is_on_device =
        |region: &Region| matches!(space(region), Some(Space::Device | Space::Symbol));
    let host_waits = match &work {
        // Pageable memory is filled before the call returns, and read before it returns.
        Work::Copy(it) if is_async => space(&it.to).is_none(),
        Work::Copy(it) => !(is_on_device(&it.to) && is_on_device(&it.from)),
        Work::Fill(it) => !is_async && !is_on_device(&it.to),
        _ => false,
    };
    // A copy between peers is ordered with all the work of both.
    let is_between_peers = call.origin.name == "cudaMemcpyPeer";
    if let (true, Work::Copy(it)) = (is_between_peers, &work) {
        let ends = [it.to, it.from].map(|it| {
            runtime
                .allocations
                .around(it.address)
                .map_or(call.device, |it| it.device)
        });
        ends.into_iter()
            .try_for_each(|device| runtime.wait(call, &runtime.order.all_work_of(device)))?;
    }
    match runtime.submit(call, stream, work)? {
        Some(done) if host_waits || is_between_peers => runtime.wait(call, &done),
        _ => Ok(()),
    }
}

impl Runtime<'_> {
    fn checked_copy(&mut self, call: &Call, to: Region, from: Region, kind: u64) -> Outcome<Work> {
        let (to_claim, from_claim) = match kind {
            HOST_TO_HOST => (Claim::Host, Claim::Host),
            HOST_TO_DEVICE => (Claim::Device, Claim::Host),
            DEVICE_TO_HOST => (Claim::Host, Claim::Device),
            DEVICE_TO_DEVICE => (Claim::Device, Claim::Device),
            INFERRED => (Claim::Anywhere, Claim::Anywhere),
            _ => {
                return Err(refusal(
                    Code::InvalidMemcpyDirection,
                    "there is no such kind of copy",
                ));
            }
        };
        if to.is_empty() {
            return Ok(Work::Nothing);
        }
        let fit = [to, from].iter().all(|it| it.extent[0] <= it.pitches[0]);
        require(
            fit,
            Code::InvalidPitchValue,
            "a row is wider than a pitch; both count bytes",
        )?;
        let ends = [
            (End::Destination, to, to_claim),
            (End::Source, from, from_claim),
        ];
        for (end, region, claim) in ends {
            self.check_end(call, end, region, claim)?;
        }
        self.check_size(call, to)?;
        // NVIDIA's runtime lets this pass, though its documentation forbids it.
        for (end, region, claim) in ends {
            if let Some(it) = self
                .allocations
                .around(region.address)
                .filter(|it| claim == Claim::Host && !it.is_visible_to_host())
            {
                self.report(&call.origin, mistakes::not_on_host(end, it));
            }
        }
        Ok(Work::Copy(Transfer { to, from }))
    }

    pub(super) fn checked_fill(
        &mut self,
        call: &Call,
        to: Region,
        pattern: Vec<u8>,
    ) -> Outcome<Work> {
        if to.is_empty() {
            return Ok(Work::Nothing);
        }
        require(
            to.extent[0] <= to.pitches[0] || to.extent[1] == 1,
            Code::InvalidValue,
            "a row is wider than the pitch; both count bytes",
        )?;
        self.check_end(call, End::Destination, to, Claim::Device)?;
        self.check_size(call, to)?;
        Ok(Work::Fill(Fill { to, pattern }))
    }

    /// Bounds the memory that the work will take, since we list its rows and hold its bytes.
    fn check_size(&mut self, call: &Call, region: Region) -> Outcome {
        let [width, height, depth] = region.extent;
        let rows = height.saturating_mul(depth);
        if rows > MOST_ROWS || rows.saturating_mul(width) > MEMORY as u64 {
            let what = format!(
                "a copy or a set of more than {MOST_ROWS} rows or {} GiB",
                MEMORY >> 30
            );
            self.report(&call.origin, mistakes::unsupported(&what));
            return Err(Stop::GiveUp);
        }
        self.afford(rows * width)
    }

    fn check_end(&mut self, call: &Call, end: End, region: Region, claim: Claim) -> Outcome {
        let (address, bytes) = (region.address, region.reach());
        let mistake = match self.allocations.around(address) {
            Some(it) if it.freed.is_some() => mistakes::use_after_free("", it),
            Some(it) => match address
                .checked_sub(it.start)
                .map_or(0, |offset| (it.bytes as u64).saturating_sub(offset))
            {
                room if bytes <= room => return Ok(()),
                room => mistakes::overrun(end, bytes, room, Some(&it.name), Some(it)),
            },
            None if address == 0 => mistakes::not_on_device(end, NotOnDevice::Null),
            None if sim::buffer_of(address).is_some() || address >> 48 != 0 => {
                mistakes::not_on_device(end, NotOnDevice::Unknown)
            }
            None => return self.check_pageable(call, end, region, claim),
        };
        Err(mistake.fails(Code::InvalidValue))
    }

    fn check_pageable(&mut self, call: &Call, end: End, region: Region, claim: Claim) -> Outcome {
        let (address, bytes) = (region.address, region.reach());
        let variable = self.symbols.variable_at(address, &call.stack);
        let name = variable.as_ref().map(|it| it.name.as_str());
        let pointer = variable
            .as_ref()
            .filter(|it| it.target_bytes.is_some() && it.bytes == 8);
        let symbol = self
            .modules
            .variables
            .get(&variable.as_ref().map_or(address, |it| it.start));
        let mistake = match (symbol, pointer) {
            (Some(symbol), _) => mistakes::not_on_device(end, NotOnDevice::Symbol(&symbol.name())),
            (_, Some(it)) if claim == Claim::Device || bytes > it.bytes => {
                mistakes::not_on_device(end, NotOnDevice::Pointer(&it.name))
            }
            _ if claim == Claim::Device => mistakes::not_on_device(end, NotOnDevice::Host(name)),
            _ => {
                let room = match &variable {
                    Some(it) => it.start + it.bytes - address,
                    // No process has more addresses, whatever it answers.
                    None => self.client.room(address, bytes)?.min(1 << 48),
                };
                if bytes <= room {
                    return Ok(());
                }
                mistakes::overrun(end, bytes, room, name, None)
            }
        };
        Err(mistake.fails(Code::InvalidValue))
    }
}

pub fn copy_1d(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let [to, from, bytes, kind] = call.take();
    runtime.checked_copy(
        call,
        Region::line(to, bytes),
        Region::line(from, bytes),
        kind,
    )
}

fn copy_2d(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let [to, to_pitch, from, from_pitch, width, height, kind] = call.take();
    let region = |address, pitch| Region {
        address,
        pitches: [pitch, 0],
        extent: [width, height, 1],
    };
    runtime.checked_copy(call, region(to, to_pitch), region(from, from_pitch), kind)
}

pub fn copy_3d(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let (to, from, extent, [kind]) = (call.take(), call.take(), call.take(), call.take());
    let region = |[address, row, layer]: [u64; 3]| Region {
        address,
        pitches: [row, layer],
        extent,
    };
    let [to, from] = [to, from].map(region);
    let overlaps = |it: &Region| {
        it.extent[2] > 1 && it.pitches[1] < it.pitches[0].saturating_mul(it.extent[1])
    };
    require(
        !overlaps(&to) && !overlaps(&from),
        Code::InvalidValue,
        "the extent is higher than a layer",
    )?;
    runtime.checked_copy(call, to, from, kind)
}

fn copy_peer(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let [to, to_device, from, from_device, bytes] = call.take();
    devices::device(to_device)?;
    devices::device(from_device)?;
    runtime.checked_copy(
        call,
        Region::line(to, bytes),
        Region::line(from, bytes),
        DEVICE_TO_DEVICE,
    )
}

pub fn copy_to_symbol(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let [symbol, from, bytes, offset, kind] = call.take();
    let to = runtime
        .symbol(call, symbol)?
        .start
        .saturating_add(offset.min(u32::MAX.into()));
    require(
        ![HOST_TO_HOST, DEVICE_TO_HOST].contains(&kind),
        Code::InvalidMemcpyDirection,
        "a symbol is on the device",
    )?;
    runtime.checked_copy(
        call,
        Region::line(to, bytes),
        Region::line(from, bytes),
        kind,
    )
}

pub fn copy_from_symbol(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let [to, symbol, bytes, offset, kind] = call.take();
    let from = runtime
        .symbol(call, symbol)?
        .start
        .saturating_add(offset.min(u32::MAX.into()));
    require(
        ![HOST_TO_HOST, HOST_TO_DEVICE].contains(&kind),
        Code::InvalidMemcpyDirection,
        "a symbol is on the device",
    )?;
    runtime.checked_copy(
        call,
        Region::line(to, bytes),
        Region::line(from, bytes),
        kind,
    )
}

fn set_1d(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let [address, value, bytes] = call.take();
    runtime.checked_fill(call, Region::line(address, bytes), vec![value as u8])
}

fn set_2d(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let [address, pitch, value, width, height] = call.take();
    runtime.checked_fill(
        call,
        Region {
            address,
            pitches: [pitch, 0],
            extent: [width, height, 1],
        },
        vec![value as u8],
    )
}

fn set_3d(runtime: &mut Runtime, call: &mut Call) -> Outcome<Work> {
    let ([address, row, layer, value], extent): (_, [u64; 3]) = (call.take(), call.take());
    require(
        extent[2] <= 1 || layer >= row.saturating_mul(extent[1]),
        Code::InvalidValue,
        "the extent is higher than a layer",
    )?;
    runtime.checked_fill(
        call,
        Region {
            address,
            pitches: [row, layer],
            extent,
        },
        vec![value as u8],
    )
}

fn symbol_fact(runtime: &mut Runtime, call: &mut Call, is_address: bool) -> Outcome {
    let [result, symbol] = call.take();
    let variable = runtime.symbol(call, symbol)?;
    call.give_word(
        result,
        if is_address {
            variable.start
        } else {
            variable.bytes as u64
        },
    )
}
