//! A CUDA GPU as a backend, through cudarc's bindings to the driver.

mod blas;
mod discovery;
mod module;
mod ordering;
mod pinned;

use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{
    CudaContext, CudaStream, DriverError, result,
    sys::{self, CUresult},
};

pub use blas::Blas;
pub(crate) use discovery::{describe, has_time_limit};
pub use discovery::{driver_version, gpu_count};
pub(crate) use module::Function;
pub(crate) use ordering::{Event, Graph};
pub use pinned::Pinned;

use crate::{
    Buffer, Compiled, Error, Kind, Properties, Result, Shape,
    backend::{Backend, Entry, Memory},
};

/// One stream on one card.
pub(crate) struct Gpu {
    properties: Properties,
    stream: Arc<CudaStream>,
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let cause = match error.error_string() {
            Ok(words) => format!("{} ({:?})", words.to_string_lossy(), error.0),
            Err(_) => format!("{:?}", error.0),
        };
        let kind = match error.0 {
            CUresult::CUDA_ERROR_ILLEGAL_ADDRESS
            | CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE
            | CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR
            | CUresult::CUDA_ERROR_INVALID_PC => Kind::OutOfBounds,
            CUresult::CUDA_ERROR_MISALIGNED_ADDRESS => Kind::Misaligned,
            CUresult::CUDA_ERROR_ASSERT
            | CUresult::CUDA_ERROR_LAUNCH_FAILED
            | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION => Kind::Assert,
            CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => Kind::Compile,
            CUresult::CUDA_ERROR_LAUNCH_TIMEOUT => {
                return Self::Setup(format!(
                    "{cause}; a card that drives a display gives a kernel about 2 s, so try a \
                     smaller size, or another card"
                ));
            }
            _ => return Self::Driver(cause),
        };
        Self::Fault { kind, cause }
    }
}

impl Gpu {
    pub(crate) fn open(ordinal: u32) -> Result<Self> {
        let properties = describe(ordinal)?;
        let context = CudaContext::new(ordinal as usize)?;
        // SAFETY: tracking only orders cudarc's own slices across streams, and we make none.
        unsafe { context.disable_event_tracking() };
        let stream = context.new_stream()?;
        Ok(Self { properties, stream })
    }

    /// Makes this card the calling thread's current one, and gives the stream's handle.
    fn bind(&self) -> Result<sys::CUstream> {
        self.stream.context().bind_to_thread()?;
        Ok(self.stream.cu_stream())
    }

    pub(crate) fn write_managed<T: Pod>(&self, buffer: &Buffer<T>, values: &[T]) -> Result<()> {
        let to = self.managed_pointer(buffer, values.len())?;
        // SAFETY: `managed_pointer` vouches for `to`, and `values` is separate host memory.
        unsafe { to.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
        Ok(())
    }

    pub(crate) fn read_managed<T: Pod>(&self, buffer: &Buffer<T>, into: &mut [T]) -> Result<()> {
        let from = self.managed_pointer(buffer, into.len())?;
        // SAFETY: `managed_pointer` vouches for `from`, and any bytes are a valid `T: Pod`.
        unsafe { from.copy_to_nonoverlapping(into.as_mut_ptr(), into.len()) };
        Ok(())
    }

    /// A host pointer to `len` elements of a managed array that no kernel is using.
    fn managed_pointer<T: Pod>(&self, buffer: &Buffer<T>, len: usize) -> Result<*mut T> {
        debug_assert!(buffer.is_managed());
        buffer.must_hold(len)?;
        self.stream.context().synchronize()?;
        Ok(buffer.address() as *mut T)
    }

    pub(crate) fn prefetch(&self, address: u64, bytes: usize) -> Result<()> {
        if !self.properties.pages_on_demand || bytes == 0 {
            return Ok(());
        }
        let (stream, device) = (self.bind()?, self.stream.context().cu_device());
        // SAFETY: the driver checks the range, and only moves its pages.
        Ok(unsafe { sys::cuMemPrefetchAsync(address, bytes, device, stream) }.result()?)
    }
}

impl Backend for Gpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn stream(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Self {
            properties: self.properties.clone(),
            stream: self.stream.context().new_stream()?,
        }))
    }

    fn allocate(&self, name: &str, _: usize, bytes: usize, memory: Memory) -> Result<u64> {
        self.bind()?;
        let full = || Error::OutOfMemory {
            device: self.properties.name.clone(),
            name: name.to_owned(),
            bytes,
        };
        // The driver would grant more managed memory than the card has, and then thrash.
        if memory == Memory::Managed && bytes > result::mem_get_info()?.0 {
            return Err(full());
        }
        // SAFETY: the memory is unset, but is only ever read as `Pod`, for which any bytes will do.
        let address = unsafe {
            match memory {
                Memory::Device => result::malloc_sync(bytes.max(1)),
                Memory::Managed => {
                    let everywhere = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL;
                    result::malloc_managed(bytes.max(1), everywhere)
                }
            }
        };
        address.map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => full(),
            _ => error.into(),
        })
    }

    fn free(&self, address: u64) {
        // After a fault these calls fail, and the memory goes with the process.
        if self.synchronize().is_ok() {
            // SAFETY: the address came from `allocate`, and its only owner frees it once.
            let _ = unsafe { result::free_sync(address) };
        }
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the driver has staged pageable memory by the time that the call returns.
        Ok(unsafe { result::memcpy_htod_async(address, bytes, self.bind()?) }?)
    }

    fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        // SAFETY: `into` stays borrowed until the stream has finished the copy.
        unsafe { result::memcpy_dtoh_async(into, address, self.bind()?) }?;
        self.synchronize()
    }

    fn fill(&self, address: u64, bytes: usize, value: u8) -> Result<()> {
        // SAFETY: the range is that of a live buffer.
        Ok(unsafe { result::memset_d8_async(address, value, bytes, self.bind()?) }?)
    }

    fn load(&self, compiled: &Compiled) -> Result<Vec<Entry>> {
        module::load(self, compiled)
    }

    fn launch(&self, entry: &Entry, shape: Shape, arguments: &[Vec<u8>]) -> Result<()> {
        Function::of(entry)?.launch(self, shape, arguments)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    fn gpu(&self) -> Option<&Gpu> {
        Some(self)
    }
}
