//! The driver API: the way to its functions, and modules that a program loads by itself.

use super::host::registered;
use crate::serve::{
    Runtime,
    call::{Call, Outcome, Stop, require},
    code::Code,
    mistakes,
};

/// The client has looked the name up among the functions that it has.
pub fn entry_point(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    const FOUND: u32 = 0;
    const NOT_FOUND: u32 = 1;
    const TOO_NEW: u32 = 2;
    let [
        name,
        length,
        result,
        status,
        function,
        is_old_enough,
        is_released,
    ] = call.take();
    let name = String::from_utf8_lossy(&runtime.client.read_at(name, length)?).into_owned();
    if function == 0 && crate::build::is_drivers(&name) {
        let what = format!("an entry point named `{name:.80}`");
        runtime.report(&call.origin, mistakes::unsupported(&what));
        return Err(Stop::GiveUp);
    }
    require(
        is_released != 0,
        Code::InvalidValue,
        "the version is later than the driver's; 12000 stands for CUDA 12.0",
    )?;
    let (function, news) = match (function, is_old_enough) {
        (0, _) => (0, NOT_FOUND),
        (_, 0) => (0, TOO_NEW),
        _ => (function, FOUND),
    };
    call.give_word(result, function)?;
    match status {
        0 => Ok(()),
        _ => call.give_int(status, news),
    }
}

/// A module's handle continues the numbers of the program's source files.
pub fn load_module(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, text, bytes] = call.take();
    if bytes == 0 {
        let what = "machine code and compressed modules; build this one with `nvcc -ptx`";
        runtime.report(&call.origin, mistakes::unsupported(what));
        return Err(Stop::GiveUp);
    }
    let ptx = runtime.client.read_at(text, bytes)?;
    runtime
        .modules
        .loaded
        .push(String::from_utf8_lossy(&ptx).into_owned());
    let files = runtime.build.device_code.len() + runtime.modules.loaded.len();
    call.give_word(result, files as u64)
}

pub fn find_function(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let (result, kernel) = registered(runtime, call)?;
    let module = runtime.module(call, kernel.file, call.device)?;
    let reason = format!(
        "the module has no kernel `{}`; declare it `extern \"C\"`",
        kernel.symbol
    );
    require(
        module.kernel(&kernel.symbol).is_some(),
        Code::SymbolNotFound,
        &reason,
    )?;
    let handle = runtime.new_handle();
    runtime.modules.kernels.insert(handle, kernel);
    call.give_word(result, handle)
}
