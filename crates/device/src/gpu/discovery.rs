//! Finding the driver and its cards.

use std::{ffi::CStr, sync::OnceLock};

use cudarc::driver::{
    result,
    sys::{self, CUdevice_attribute::*, CUresult},
};

use crate::{DeviceId, Error, Properties, Result};

/// The oldest driver that has every call we make, as CUDA writes versions.
const OLDEST_DRIVER: u32 = 12_000;

const STUB: &str = "no NVIDIA driver was found, only the CUDA toolkit's stub libcuda, which is for \
    linking; on a machine with a card, take its `stubs` folder off LD_LIBRARY_PATH";

/// The driver's CUDA version, or why there is no driver.
fn driver() -> Result<u32, &'static str> {
    static DRIVER: OnceLock<Result<u32, &str>> = OnceLock::new();
    *DRIVER.get_or_init(|| {
        let mut version = 0;
        // SAFETY: loading NVIDIA's library runs only its own initialisers. cudarc would panic if
        // it were missing, so we ask first. The call writes one integer.
        let status =
            unsafe { sys::is_culib_present().then(|| sys::cuDriverGetVersion(&mut version)) };
        match status {
            Some(CUresult::CUDA_SUCCESS) => Ok(version as u32),
            Some(CUresult::CUDA_ERROR_STUB_LIBRARY) => Err(STUB),
            _ => Err("no NVIDIA driver is installed"),
        }
    })
}

/// The newest CUDA version that the driver supports, such as 12090 for 12.9, if there is a driver.
pub fn driver_version() -> Option<u32> {
    driver().ok()
}

/// The number of usable GPUs, which is at least one, or else the reason why there is none.
pub fn gpu_count() -> Result<u32> {
    match driver() {
        Err(reason) => Err(Error::Setup(reason.to_owned())),
        Ok(version) if version < OLDEST_DRIVER => Err(Error::Setup(
            "the NVIDIA driver is older than CUDA 12.0; install version 525 or later".to_owned(),
        )),
        Ok(_) => {
            result::init().map_err(|error| match error.0 {
                CUresult::CUDA_ERROR_STUB_LIBRARY => Error::Setup(STUB.to_owned()),
                _ => error.into(),
            })?;
            match result::device::get_count()? {
                0 => Err(Error::Setup("the NVIDIA driver sees no card".to_owned())),
                count => Ok(count as u32),
            }
        }
    }
}

/// Whether the driver ends this card's kernels after a few seconds.
pub(crate) fn has_time_limit(ordinal: u32) -> Result<bool> {
    gpu_count()?;
    let device = result::device::get(ordinal as i32)?;
    // SAFETY: `device` came from the driver just now.
    Ok(
        unsafe { result::device::get_attribute(device, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT) }?
            != 0,
    )
}

pub(crate) fn describe(ordinal: u32) -> Result<Properties> {
    let missing = |why: String| {
        Error::Setup(format!(
            "there is no GPU {ordinal}: {why}. `--device sim` needs no GPU"
        ))
    };
    let count = gpu_count().map_err(|error| missing(error.to_string()))?;
    if ordinal >= count {
        return Err(missing(format!("the last one is GPU {}", count - 1)));
    }
    let device = result::device::get(ordinal as i32)?;
    let attribute = |which| -> Result<u32> {
        // SAFETY: `device` came from the driver just now.
        Ok(unsafe { result::device::get_attribute(device, which) }? as u32)
    };
    let mut bus = [0u8; 32];
    // SAFETY: `device` is valid, and the driver writes at most the length that it is given.
    let memory = unsafe {
        sys::cuDeviceGetPCIBusId(bus.as_mut_ptr().cast(), bus.len() as i32, device).result()?;
        result::device::total_mem(device)?
    };
    let bus = CStr::from_bytes_until_nul(&bus).unwrap_or_default();
    Ok(Properties {
        id: DeviceId::Gpu(ordinal),
        name: result::device::get_name(device)?,
        bus: bus.to_string_lossy().into_owned(),
        architecture: attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
            + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        threads_per_multiprocessor: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        shared_per_block: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        memory,
        pages_on_demand: attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0,
    })
}
