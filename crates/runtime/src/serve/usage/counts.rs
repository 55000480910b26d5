//! The figures of a program's use of the runtime. Their names are what goals refer to.

use std::collections::BTreeMap;

use serde::Serialize;

/// Work in a graph counts each time that the graph runs.
#[derive(Clone, Default, Serialize)]
pub struct Counts {
    /// Allocations of device and managed memory.
    pub allocations: u64,
    /// The bytes of those.
    pub allocated_bytes: u64,
    /// The bytes of the managed ones.
    pub managed_bytes: u64,
    /// The bytes of device, managed and pinned memory that were allocated and not freed.
    pub leaked_bytes: u64,

    pub copies: u64,
    pub bytes_to_device: u64,
    pub bytes_to_host: u64,
    /// Bytes copied on one device, or from one to another.
    pub bytes_within_devices: u64,
    /// Bytes copied between a device and ordinary host memory.
    pub pageable_bytes: u64,
    /// Bytes copied between a device and pinned or registered memory.
    pub pinned_bytes: u64,

    /// Managed bytes that were prefetched to a device.
    pub prefetched_to_device: u64,
    /// Managed bytes that were prefetched to the host.
    pub prefetched_to_host: u64,
    /// The bytes of the managed pages that a kernel touched while they were not on its device.
    pub faulted_bytes: u64,
    /// The bytes of the managed pages that are on a device at the end.
    pub managed_bytes_on_devices: u64,

    /// Calls in which the host waits for a device, but for those that free memory.
    pub waits: u64,
    /// Calls that make a stream wait for an event.
    pub event_waits: u64,

    /// Kernels that ran.
    pub launches: u64,
    /// Calls that launch one kernel, or capture its launch.
    pub launch_calls: u64,
    pub graph_launches: u64,
    /// Graphs that were instantiated.
    pub graph_builds: u64,
    /// The threads of all kernels.
    pub threads: u64,
    /// The largest grid, as a multiple of the blocks that its device holds at once.
    pub waves: f64,
    /// Calls that ask for a device's properties, or for a kernel's occupancy.
    pub device_queries: u64,

    /// Kernels that ran between two events whose distance in time was asked for.
    pub timed_launches: u64,
    /// The same for copies.
    pub timed_copies: u64,

    /// Streams that ran work.
    pub streams: u64,
    /// Pieces of work in a device's default stream.
    pub default_stream_work: u64,
    /// Devices that ran a kernel.
    pub devices: u64,
    /// Host threads that launched a kernel or a graph.
    pub host_threads: u64,

    /// Lines that drop the result of a call.
    pub unchecked_results: u64,
    /// Lines with a `<<<...>>>` after which the thread did not ask for its last error before it
    /// launched again.
    pub unchecked_launches: u64,

    /// The time that all the work takes if it overlaps wherever it may, as a share of the time
    /// that it takes in a row. `timeline` has the model.
    pub serial_share: f64,
}

impl Counts {
    pub fn by_name(&self) -> BTreeMap<String, f64> {
        serde_json::to_value(self)
            .and_then(serde_json::from_value)
            .expect("every field is a finite number")
    }
}

/// The names in the `usage` of a report from the simulator.
pub fn usage_names() -> Vec<String> {
    Counts::default().by_name().into_keys().collect()
}
