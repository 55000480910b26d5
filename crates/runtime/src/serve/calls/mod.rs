//! The functions of CUDA's runtime API, by subject. Each checks its arguments as NVIDIA's does.

mod clusters;
mod copies;
mod devices;
mod driver;
mod exam;
mod graphs;
mod host;
mod launches;
mod memory;
mod streams;
mod tensor_maps;

use super::{
    Health, Runtime,
    call::{Call, Outcome, Stop, require},
    code::Code,
    mistakes,
};

type Handler = fn(&mut Runtime, &mut Call) -> Outcome;
type Table = &'static [(&'static str, Handler)];

/// The calls whose arguments the client passes on as they come.
const FORWARDED: [Table; 7] = [
    devices::CALLS,
    memory::CALLS,
    copies::CALLS,
    launches::CALLS,
    clusters::CALLS,
    streams::CALLS,
    graphs::CALLS,
];

/// The calls that the client has code of its own for.
const PREPARED: Table = &[
    ("launch", launches::launch),
    ("cudaDeviceGetAttribute", devices::attribute),
    ("cudaGetDeviceProperties", devices::properties),
    ("cudaRuntimeGetVersion", devices::version),
    ("cudaDriverGetVersion", devices::version),
    ("cudaFuncGetAttributes", launches::attributes),
    ("cuModuleLoadData", driver::load_module),
    ("cuModuleGetFunction", driver::find_function),
    ("cudaGetDriverEntryPoint", driver::entry_point),
    ("cuTensorMapEncodeTiled", tensor_maps::encode),
    ("storeDescription", memory::store_description),
    ("cudaPointerGetAttributes", memory::attributes),
];

/// The calls that still work after a kernel's fault.
const UNHARMED: [&str; 6] = [
    "cudaGetLastError",
    "cudaPeekAtLastError",
    "cudaGetDeviceCount",
    "cudaGetDevice",
    "cudaSetDevice",
    "cudaDeviceReset",
];

pub fn forwarded() -> impl Iterator<Item = &'static str> {
    FORWARDED.into_iter().flatten().map(|(name, _)| *name)
}

pub fn dispatch(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let name = call.origin.name.as_str();
    let find = |table: Table| table.iter().find(|it| it.0 == name).map(|it| it.1);
    if let Some(handler) = find(host::NEWS).or_else(|| find(exam::CALLS)) {
        return handler(runtime, call);
    }
    let Some(handler) = [PREPARED].into_iter().chain(FORWARDED).find_map(find) else {
        runtime.report(&call.origin, mistakes::unsupported(&format!("`{name}`")));
        return Err(Stop::GiveUp);
    };
    require(
        runtime.callback.is_none(),
        Code::NotPermitted,
        "a callback may not call CUDA",
    )?;
    match runtime.health {
        Health::Sticky(code) if !UNHARMED.contains(&name) => Err(Stop::Fails(code, None)),
        _ => handler(runtime, call),
    }
}

/// For a hint that changes no result.
fn accept(_: &mut Runtime, _: &mut Call) -> Outcome {
    Ok(())
}
