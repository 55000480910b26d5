//! The operations that a GPU and the simulator both provide, on plain bytes and addresses.

use std::sync::Arc;

use crate::{Compiled, Properties, Result, Shape, gpu::Gpu, simulated::Simulated};

/// Where an allocation lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Memory {
    Device,
    Managed,
}

/// One stream on one device. Operations take effect in the order of the calls.
pub(crate) trait Backend: Send + Sync {
    fn properties(&self) -> &Properties;
    /// Another stream on the same device, which sees the same memory.
    fn stream(&self) -> Result<Arc<dyn Backend>>;
    fn allocate(&self, name: &str, element: usize, bytes: usize, memory: Memory) -> Result<u64>;
    fn free(&self, address: u64);
    fn write(&self, address: u64, bytes: &[u8]) -> Result<()>;
    fn read(&self, address: u64, into: &mut [u8]) -> Result<()>;
    fn fill(&self, address: u64, bytes: usize, value: u8) -> Result<()>;
    /// Loads the image and finds its kernels, in the order of `compiled.kernels`.
    fn load(&self, compiled: &Compiled) -> Result<Vec<Entry>>;
    fn launch(&self, entry: &Entry, shape: Shape, arguments: &[Vec<u8>]) -> Result<()>;
    fn synchronize(&self) -> Result<()>;

    /// The GPU behind this stream, for what only hardware has: clocks, pages and graphs.
    fn gpu(&self) -> Option<&Gpu> {
        None
    }

    /// The simulator behind this stream, for what only it knows: findings and counts.
    fn simulated(&self) -> Option<&Simulated> {
        None
    }
}

/// A loaded kernel.
#[derive(Clone)]
pub(crate) enum Entry {
    Gpu(Arc<crate::gpu::Function>),
    Simulated(Arc<warpbook_sim::Module>, crate::compiler::Symbol),
}

/// The error for a kernel launched on another kind of device than it was loaded on.
pub(crate) fn foreign_kernel() -> crate::Error {
    crate::Error::Misuse("this kernel was loaded on another device".to_owned())
}
