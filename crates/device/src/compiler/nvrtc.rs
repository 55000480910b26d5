//! The calls into NVRTC. cudarc's wrapper cannot load a chosen file, nor pass headers.

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    path::Path,
    ptr,
};

use libloading::Library;

use super::{Compiled, Rejection, Request, Symbol, Target, headers::Header, log::with_quotes};
use crate::{Error, Result, library};

type Handle = *mut c_void;
type Text = *const c_char;

/// `NVRTC_ERROR_COMPILATION`: the source is at fault.
const COMPILATION_FAILED: c_int = 6;
/// `NVRTC_ERROR_OUT_OF_MEMORY`.
const OUT_OF_MEMORY: c_int = 1;

/// Calls one of NVRTC's functions and gives its status. The types are those of `nvrtc.h`.
macro_rules! call {
    ($library:expr, $name:expr $(, $value:expr => $type:ty)*) => {
        $library
            .get::<unsafe extern "C" fn($($type),*) -> c_int>($name)
            .map_err(Error::during("use NVRTC"))?($($value),*)
    };
}

/// The loaded library.
pub(super) struct Nvrtc(&'static Library);

impl Nvrtc {
    pub(super) fn load(path: &Path) -> Result<Self> {
        let nvrtc = Self(library::load(path)?);
        // NVRTC asks for its built-ins by bare name in the middle of a compile. Loading them now
        // makes that work from any folder, and after the process has given up opening files.
        let (major, minor) = nvrtc.version()?;
        let builtins = if cfg!(windows) {
            format!("nvrtc-builtins64_{major}{minor}.dll")
        } else {
            format!("libnvrtc-builtins.so.{major}.{minor}")
        };
        library::load(&path.with_file_name(builtins))?;
        Ok(nvrtc)
    }

    pub(super) fn version(&self) -> Result<(u32, u32)> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the call writes two integers.
        check(unsafe {
            call!(self.0, "nvrtcVersion", &mut major => *mut c_int, &mut minor => *mut c_int)
        })?;
        Ok((major as u32, minor as u32))
    }

    pub(super) fn architectures(&self) -> Result<Vec<u32>> {
        let mut count = 0;
        // SAFETY: the call writes one integer.
        check(unsafe { call!(self.0, "nvrtcGetNumSupportedArchs", &mut count => *mut c_int) })?;
        let mut list = vec![0; count as usize];
        // SAFETY: the list has the length that NVRTC asked for.
        check(unsafe { call!(self.0, "nvrtcGetSupportedArchs", list.as_mut_ptr() => *mut u32) })?;
        Ok(list)
    }

    pub(super) fn compile(
        &self,
        request: &Request,
        options: &[String],
        headers: &[Header],
    ) -> Result<Result<Compiled, Rejection>> {
        let program = Program::new(self.0, request, headers)?;
        let names = Texts::new(&request.kernels);
        for &name in &names.pointers {
            // SAFETY: the program is alive, and copies the name.
            check(unsafe {
                call!(self.0, "nvrtcAddNameExpression", program.handle => Handle, name => Text)
            })?;
        }
        let options = Texts::new(options);
        let (count, options) = (options.pointers.len() as c_int, options.pointers.as_ptr());
        // SAFETY: there are `count` options, and they outlive the call.
        let status = unsafe {
            call!(self.0, "nvrtcCompileProgram", program.handle => Handle, count => c_int, options => *const Text)
        };
        let log = program.fetch("ProgramLog")?;
        let log = String::from_utf8_lossy(&log);
        let log = match (log.trim_end_matches('\0'), self.version()?) {
            (log, (12, 0)) => with_quotes(log, request, headers),
            (log, _) => log.to_owned(),
        };
        match status {
            0 => {}
            COMPILATION_FAILED => return Ok(Err(Rejection::Errors(log))),
            OUT_OF_MEMORY => return Ok(Err(Rejection::Errors("out of memory".to_owned()))),
            _ => {
                return Err(Error::Setup(format!(
                    "NVRTC failed with status {status}: {log}"
                )));
            }
        }
        let image = match request.target {
            Target::Gpu(_) => program.fetch("CUBIN")?,
            _ => program
                .fetch("PTX")?
                .into_iter()
                .take_while(|&byte| byte != 0)
                .collect(),
        };
        let kernels = request
            .kernels
            .iter()
            .zip(&names.pointers)
            .map(|(name, &text)| {
                Ok(Symbol {
                    name: name.clone(),
                    lowered: program.lowered(text)?,
                })
            });
        let kernels = kernels.collect::<Result<_>>()?;
        Ok(Ok(Compiled {
            image,
            kernels,
            log,
        }))
    }
}

fn check(status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::Setup(format!("NVRTC failed with status {status}"))),
    }
}

/// An array of C strings.
struct Texts {
    pointers: Vec<Text>,
    _owned: Vec<CString>,
}

impl Texts {
    fn new(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let terminated = |text: &str| CString::new(text.replace('\0', " ")).unwrap_or_default();
        let owned: Vec<CString> = texts
            .into_iter()
            .map(|text| terminated(text.as_ref()))
            .collect();
        Self {
            pointers: owned.iter().map(|text| text.as_ptr()).collect(),
            _owned: owned,
        }
    }
}

struct Program {
    library: &'static Library,
    handle: Handle,
}

impl Program {
    fn new(library: &'static Library, request: &Request, headers: &[Header]) -> Result<Self> {
        let file = Texts::new([&request.source, &request.name]);
        let texts = Texts::new(headers.iter().map(|header| &header.text));
        let names = Texts::new(headers.iter().map(|header| &header.name));
        let mut handle = ptr::null_mut();
        // SAFETY: both header arrays have the stated length, and NVRTC copies every string.
        check(unsafe {
            call!(library, "nvrtcCreateProgram",
                &mut handle => *mut Handle,
                file.pointers[0] => Text,
                file.pointers[1] => Text,
                headers.len() as c_int => c_int,
                texts.pointers.as_ptr() => *const Text,
                names.pointers.as_ptr() => *const Text)
        })?;
        Ok(Self { library, handle })
    }

    /// One of the outputs that NVRTC offers as `nvrtcGet<what>Size` and `nvrtcGet<what>`.
    fn fetch(&self, what: &str) -> Result<Vec<u8>> {
        let (get_size, get) = (format!("nvrtcGet{what}Size"), format!("nvrtcGet{what}"));
        let mut size = 0;
        // SAFETY: the program is alive, and the call writes one integer.
        check(unsafe {
            call!(self.library, &get_size, self.handle => Handle, &mut size => *mut usize)
        })?;
        let mut bytes = vec![0; size];
        // SAFETY: `bytes` has the size that NVRTC asked for.
        check(unsafe {
            call!(self.library, &get, self.handle => Handle, bytes.as_mut_ptr() => *mut u8)
        })?;
        Ok(bytes)
    }

    fn lowered(&self, name: Text) -> Result<String> {
        let mut lowered = ptr::null();
        // SAFETY: on success `lowered` is a C string that lives as long as the program.
        unsafe {
            check(
                call!(self.library, "nvrtcGetLoweredName", self.handle => Handle, name => Text, &mut lowered => *mut Text),
            )?;
            Ok(CStr::from_ptr(lowered).to_string_lossy().into_owned())
        }
    }

    fn destroy(&mut self) -> Result<()> {
        // SAFETY: only `drop` calls this, so the handle is not used again.
        check(unsafe {
            call!(self.library, "nvrtcDestroyProgram", &mut self.handle => *mut Handle)
        })
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.destroy();
    }
}
