//! Modules that a program loads by itself, through the driver API.

use super::host::registered;
use crate::serve::{
    Runtime,
    call::{Call, Outcome, Stop, require},
    code::Code,
    mistakes,
};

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
