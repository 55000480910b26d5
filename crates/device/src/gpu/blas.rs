//! cuBLAS's single-precision product, the yardstick of the matmul chapter.
//!
//! cudarc's wrapper does not know release 13's file name, and cannot load a chosen file.

use std::{
    ffi::{c_int, c_void},
    path::PathBuf,
    ptr,
};

use cudarc::driver::sys::CUstream;
use libloading::Library;

use super::Gpu;
use crate::{Buffer, Device, Error, Result, library};

/// The library's file names, newest first.
const NAMES: &[&str] = if cfg!(windows) {
    &["cublas64_13.dll", "cublas64_12.dll", "cublas64_11.dll"]
} else {
    &[
        "libcublas.so.13",
        "libcublas.so.12",
        "libcublas.so.11",
        "libcublas.so",
    ]
};

/// `CUBLAS_OP_N`: the matrix as it is, not transposed.
const PLAIN: c_int = 0;

type Handle = *mut c_void;

/// Calls one of cuBLAS's functions and checks its status. The types are those of `cublas_api.h`.
macro_rules! call {
    ($library:expr, $name:literal $(, $value:expr => $type:ty)*) => {
        $library
            .get::<unsafe extern "C" fn($($type),*) -> c_int>($name)
            .map_err(Error::during("use cuBLAS"))
            .and_then(|function| check($name, function($($value),*)))
    };
}

fn check(function: &str, status: c_int) -> Result<()> {
    let cause = match status {
        0 => return Ok(()),
        1 => ", as it does when its release is too new for the driver",
        3 => ", for want of memory",
        8 => ", because its release does not support this card",
        _ => "",
    };
    Err(Error::Setup(format!(
        "cuBLAS's {function} failed with status {status}{cause}"
    )))
}

/// Each copy of cuBLAS that loads.
fn copies() -> impl Iterator<Item = (PathBuf, &'static Library)> {
    let places = NAMES.iter().flat_map(|name| library::candidates(&[name]));
    places.filter_map(|path| library::load(&path).ok().map(|loaded| (path, loaded)))
}

/// A cuBLAS handle on one stream.
pub struct Blas {
    library: &'static Library,
    handle: Handle,
    device: Device,
}

// SAFETY: a handle may be used from any thread that has bound its context.
unsafe impl Send for Blas {}
// SAFETY: as above. Threads may share a handle whose settings no longer change.
unsafe impl Sync for Blas {}

impl Blas {
    /// Whether cuBLAS is installed. Only [`Blas::new`] tells whether it works.
    pub fn is_present() -> bool {
        copies().next().is_some()
    }

    /// `cublasCreate`, `cublasSetStream`, with the newest installed release that starts.
    pub fn new(device: &Device) -> Result<Self> {
        let mut failure = "cuBLAS is not installed; it comes with the CUDA toolkit".to_owned();
        let stream = gpu_of(device)?.bind()?;
        for (path, library) in copies() {
            match Self::start(library, device, stream) {
                Ok(blas) => return Ok(blas),
                Err(cause) => failure = format!("{} does not start: {cause}", path.display()),
            }
        }
        Err(Error::Setup(failure))
    }

    fn start(library: &'static Library, device: &Device, stream: CUstream) -> Result<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: the call writes one handle.
        unsafe { call!(library, "cublasCreate_v2", &mut handle => *mut Handle) }?;
        let blas = Self {
            library,
            handle,
            device: device.clone(),
        };
        // SAFETY: the handle is alive, and `blas.device` keeps the stream so.
        unsafe { call!(library, "cublasSetStream_v2", handle => Handle, stream => CUstream) }?;
        Ok(blas)
    }

    /// Row-major `c[m x n] = a[m x k] b[k x n]` in plain FP32: `cublasSgemm`.
    pub fn multiply(
        &self,
        a: &Buffer<f32>,
        b: &Buffer<f32>,
        c: &Buffer<f32>,
        [m, n, k]: [usize; 3],
    ) -> Result<()> {
        a.must_hold(m.saturating_mul(k))?;
        b.must_hold(k.saturating_mul(n))?;
        c.must_hold(m.saturating_mul(n))?;
        let int = |side: usize| i32::try_from(side).map_err(Error::during("pass a size to cuBLAS"));
        let (m, n, k) = (int(m)?, int(n)?, int(k)?);
        let [a, b, c] = [a, b, c].map(|matrix| matrix.address() as *mut f32);
        gpu_of(&self.device)?.bind()?;
        // cuBLAS is column-major, where our matrices read as their transposes: it forms c' = b' a'.
        // SAFETY: the three buffers were checked above to hold matrices of these sizes.
        unsafe {
            call!(self.library, "cublasSgemm_v2", self.handle => Handle,
                PLAIN => c_int, PLAIN => c_int, n => c_int, m => c_int, k => c_int,
                &1.0 => *const f32, b => *const f32, n => c_int, a => *const f32, k => c_int,
                &0.0 => *const f32, c => *mut f32, n => c_int)
        }
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        if gpu_of(&self.device).and_then(Gpu::bind).is_ok() {
            // SAFETY: the handle is alive, and is not used again.
            let _ = unsafe { call!(self.library, "cublasDestroy_v2", self.handle => Handle) };
        }
    }
}

fn gpu_of(device: &Device) -> Result<&Gpu> {
    (device.backend.gpu()).ok_or_else(|| Error::Setup("cuBLAS needs a GPU".to_owned()))
}
