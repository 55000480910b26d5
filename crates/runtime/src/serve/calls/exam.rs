//! The two calls by which a chapter's generated `main` gets its arrays and gives them back. Each
//! works once, so a student's function gains nothing by making them.

use warpbook_device::POISON;

use super::Table;
use crate::serve::{
    Runtime,
    allocations::Allocation,
    call::{Call, Outcome, Stop},
    mistakes,
};

pub const CALLS: Table = &[("receiveArrays", receive), ("returnArrays", give_back)];

fn is_on_device(runtime: &Runtime, address: u64) -> bool {
    let is_hidden = |it: &Allocation| !it.is_visible_to_host();
    runtime.allocations.around(address).is_some_and(is_hidden)
}

/// The pieces that fill `bytes` at `address` with repeats of `contents`, each with its address.
fn repeated(contents: &[u8], address: u64, bytes: usize) -> impl Iterator<Item = (u64, &[u8])> {
    let starts = (0..bytes).step_by(contents.len().max(1));
    starts.map(move |start| {
        (
            address + start as u64,
            &contents[..contents.len().min(bytes - start)],
        )
    })
}

fn receive(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let (arrays, [list]) = (runtime.exam.arrays.clone(), call.take());
    if runtime.exam.addresses.is_some() {
        return Err(Stop::GiveUp);
    }
    let addresses = runtime.client.read_words(list, arrays.len() as u64)?;
    for (array, &address) in arrays.iter().zip(&addresses) {
        match (is_on_device(runtime, address), &array.contents) {
            (true, Some(contents)) => runtime.machine.write_repeats(address, contents.clone())?,
            (true, None) => {}
            (false, Some(contents)) => {
                for (to, piece) in repeated(contents, address, array.bytes) {
                    runtime.client.write_at(to, piece)?;
                }
            }
            (false, None) => runtime
                .client
                .write_at(address, &vec![POISON; array.bytes])?,
        }
        // The function may neither free it nor be blamed for leaking it.
        if let Some(allocation) = runtime.allocations.get_mut(address) {
            allocation.made = None;
        }
    }
    runtime.usage = Default::default();
    runtime.exam.addresses = Some(addresses);
    Ok(())
}

fn give_back(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let (Some(addresses), None) = (runtime.exam.addresses.clone(), &runtime.exam.returned) else {
        return Err(Stop::GiveUp);
    };
    runtime
        .client
        .print(&std::mem::take(&mut runtime.printed))?;
    let mut returned = Vec::new();
    // What a sample of the blocks leaves behind is no answer.
    if runtime.exam.sampler.is_some() {
        runtime.exam.returned = Some(returned);
        return Ok(());
    }
    for (array, address) in runtime.exam.arrays.clone().iter().zip(addresses) {
        if !is_on_device(runtime, address) {
            returned.push(runtime.client.read_at(address, array.bytes as u64)?);
            continue;
        }
        let mut contents = vec![0; array.bytes];
        if let Some(cause) = runtime.machine.read(address, &mut contents)? {
            let finding = mistakes::of_kernel(cause, &call.origin, &runtime.build.files);
            runtime
                .journal
                .add(mistakes::with_short_copy(finding, &runtime.allocations));
        }
        returned.push(contents);
    }
    runtime.exam.returned = Some(returned);
    Ok(())
}
