//! Counting how a program uses the runtime. Nothing here changes what the program sees.

pub mod chart;
mod counts;
mod timeline;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    mem,
    ops::Range,
};

use warpbook_device::{Counters, Site, sim};

pub use self::counts::usage_names;
use self::{
    counts::Counts,
    timeline::{Engine, Kind, Slot, Timeline},
};
use super::{
    allocations::{Allocation, Space},
    call::Call,
    clock::{Clock, Stamp},
    order::StreamId,
    work::Launch,
};
use crate::{debug, files::Files};

/// Managed memory moves in pages of this many bytes.
const PAGE: u64 = 4096;
const SECTOR: u64 = 32;

/// A piece of work, and the clock that includes it.
type Moment<'a> = (Stamp, &'a Clock);

/// A new one may take the place of the old at any time, and then counts from there on.
#[derive(Default)]
pub struct Usage {
    counts: Counts,
    timeline: Timeline,
    /// The size of each allocation that has not been freed, by its address.
    live: HashMap<u64, u64>,
    /// The device of each managed page that is not on the host. The host's own accesses are not
    /// seen, so only a prefetch brings a page back.
    pages: HashMap<u64, usize>,
    streams: HashSet<StreamId>,
    devices: HashSet<usize>,
    host_threads: HashSet<u64>,
    /// Whether the call that is being served has waited.
    has_waited: bool,
    /// For each line that calls the runtime, whether it drops the result.
    drops_result: HashMap<Site, bool>,
    /// Each thread's last launch, until the thread asks whether it failed.
    open_launches: HashMap<u64, Site>,
    unchecked_launches: HashSet<Site>,
}

fn pages(bytes: Range<u64>) -> Range<u64> {
    bytes.start / PAGE..bytes.end.div_ceil(PAGE)
}

impl Usage {
    /// Counts a call that has been served.
    pub fn called(&mut self, call: &Call, files: &Files) {
        let (name, counts) = (call.origin.name.as_str(), &mut self.counts);
        let is_aside = ["Free", "Unregister", "Reset", "ElapsedTime"].map(|it| name.contains(it));
        counts.waits += u64::from(mem::take(&mut self.has_waited) && !is_aside.contains(&true));
        match name {
            "launch"
            | "cudaLaunchKernel"
            | "cudaLaunchKernelExC"
            | "cudaLaunchCooperativeKernel" => {
                counts.launch_calls += 1;
                self.host_threads.insert(call.thread);
            }
            "cudaGraphLaunch" => {
                counts.graph_launches += 1;
                self.host_threads.insert(call.thread);
            }
            "cudaGraphInstantiate" | "cudaGraphInstantiateWithFlags" => counts.graph_builds += 1,
            "cudaStreamWaitEvent" => counts.event_waits += 1,
            "cudaGetDeviceProperties" | "cudaDeviceGetAttribute" => counts.device_queries += 1,
            _ if name.starts_with("cudaOccupancy") => counts.device_queries += 1,
            "cudaGetLastError" | "cudaPeekAtLastError" => {
                self.open_launches.remove(&call.thread);
            }
            _ => {}
        }

        let Some(site) = call.origin.site() else {
            return;
        };
        if call.origin.is_launch() {
            let earlier = self.open_launches.insert(call.thread, site.clone());
            self.unchecked_launches.extend(earlier);
        } else if name.starts_with("cuda") {
            self.drops_result.entry(site.clone()).or_insert_with(|| {
                files.with_text(&site.file, |it| debug::is_bare_call(it, site.line, name))
            });
        }
    }

    pub fn waited(&mut self) {
        self.has_waited = true;
    }

    pub fn allocated(&mut self, start: u64, bytes: u64, space: Space) {
        self.live.insert(start, bytes);
        if space != Space::Pinned {
            self.counts.allocations += 1;
            self.counts.allocated_bytes += bytes;
        }
        if space == Space::Managed {
            self.counts.managed_bytes += bytes;
        }
    }

    pub fn freed(&mut self, start: u64) {
        let pages = pages(start..start + self.live.remove(&start).unwrap_or(0));
        self.pages.retain(|page, _| !pages.contains(page));
    }

    pub fn work_began(&mut self, stream: StreamId) {
        self.streams.insert(stream);
        self.counts.default_stream_work += u64::from(matches!(stream, StreamId::Legacy { .. }));
    }

    /// An end with no allocation is pageable memory.
    pub fn copied(&mut self, [to, from]: [Option<&Allocation>; 2], bytes: u64, moment: Moment) {
        let device_of =
            |end: Option<&Allocation>| Some(end.filter(|it| !it.is_visible_to_host())?.device);
        let counts = &mut self.counts;
        counts.copies += 1;
        let (total, engine, on_host) = match (device_of(to), device_of(from)) {
            (Some(it), None) => (&mut counts.bytes_to_device, (it, Engine::Upload), from),
            (None, Some(it)) => (&mut counts.bytes_to_host, (it, Engine::Download), to),
            (Some(it), Some(_)) => (&mut counts.bytes_within_devices, (it, Engine::Compute), to),
            (None, None) => return,
        };
        *total += bytes;
        match on_host.map(|it| it.space) {
            None => counts.pageable_bytes += bytes,
            Some(Space::Pinned | Space::Registered) => counts.pinned_bytes += bytes,
            Some(_) => {}
        }
        self.timeline.add(Kind::Copy, engine, bytes, moment);
    }

    pub fn filled(&mut self, device: usize, bytes: u64, moment: Moment) {
        let engine = (device, Engine::Compute);
        self.timeline.add(Kind::Fill, engine, bytes, moment);
    }

    /// With no device, the bytes go to the host.
    pub fn prefetched(&mut self, start: u64, bytes: u64, device: Option<usize>) {
        let pages = pages(start..start + bytes);
        match device {
            Some(device) => {
                self.counts.prefetched_to_device += bytes;
                self.pages.extend(pages.map(|page| (page, device)));
            }
            None => {
                self.counts.prefetched_to_host += bytes;
                self.pages.retain(|page, _| !pages.contains(page));
            }
        }
    }

    /// A kernel's bytes are those that it loads or those that it stores, whichever are more.
    pub fn launched(&mut self, launch: &Launch, counters: &Counters, moment: Moment) {
        let (shape, kernel) = (launch.shape, &launch.kernel);
        let product = |size: [u32; 3]| size.map(u64::from).into_iter().product::<u64>();
        let (blocks, threads) = (product(shape.grid), product(shape.block));
        let resident =
            sim::MULTIPROCESSORS * kernel.resident_blocks(threads, shape.shared_bytes.into());
        let counts = &mut self.counts;
        counts.launches += 1;
        counts.threads = counts
            .threads
            .saturating_add(blocks.saturating_mul(threads));
        counts.waves = counts.waves.max(blocks as f64 / f64::from(resident.max(1)));
        self.devices.insert(kernel.device);

        let sectors = counters
            .global_load_sectors
            .max(counters.global_store_sectors);
        let engine = (kernel.device, Engine::Compute);
        self.timeline
            .add(Kind::Kernel, engine, SECTOR * sectors, moment);
    }

    /// A kernel on this device has touched these offsets of an allocation.
    pub fn touched(&mut self, allocation: &Allocation, offsets: &[Range<usize>], device: usize) {
        if allocation.space != Space::Managed {
            return;
        }
        let address = |offset: usize| allocation.start + offset as u64;
        for page in offsets
            .iter()
            .flat_map(|it| pages(address(it.start)..address(it.end)))
        {
            if self.pages.insert(page, device) != Some(device) {
                self.counts.faulted_bytes += PAGE;
            }
        }
    }

    /// The program has asked for the time between two events.
    pub fn timed(&mut self, start: &Clock, stop: &Clock) {
        self.timeline.time(start, stop);
    }

    /// The slot of the work that has just run, if it needed an engine.
    pub fn take_slot(&mut self) -> Option<Slot> {
        self.timeline.slot.take()
    }

    pub fn figures(&self) -> BTreeMap<String, f64> {
        let launches = self
            .unchecked_launches
            .iter()
            .chain(self.open_launches.values());
        let counts = Counts {
            leaked_bytes: self.live.values().sum(),
            managed_bytes_on_devices: PAGE * self.pages.len() as u64,
            timed_launches: self.timeline.timed(Kind::Kernel),
            timed_copies: self.timeline.timed(Kind::Copy),
            streams: self.streams.len() as u64,
            devices: self.devices.len() as u64,
            host_threads: self.host_threads.len() as u64,
            unchecked_results: self.drops_result.values().filter(|it| **it).count() as u64,
            unchecked_launches: HashSet::<&Site>::from_iter(launches).len() as u64,
            serial_share: self.timeline.serial_share(),
            ..self.counts.clone()
        };
        counts.by_name()
    }
}
