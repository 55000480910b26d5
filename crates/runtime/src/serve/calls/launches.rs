//! Launches and their limits, a kernel's attributes, and occupancy.

use std::rc::Rc;

use warpbook_device::Shape;

use super::{Table, accept, clusters};
use crate::serve::{
    Runtime,
    call::{Call, Outcome, Stop, require},
    client::span,
    code::Code,
    mistakes::{self, Excess},
    modules::Kernel,
    work::{Launch, Work},
};

pub const CALLS: Table = &[
    ("cudaLaunchKernel", launch),
    ("cudaLaunchCooperativeKernel", launch),
    ("cudaLaunchKernelExC", launch_extended),
    ("cudaFuncSetAttribute", set_attribute),
    ("cudaFuncSetCacheConfig", accept),
    ("cudaFuncSetSharedMemConfig", accept),
    ("cudaOccupancyMaxActiveBlocksPerMultiprocessor", occupancy),
    (
        "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
        occupancy,
    ),
    (
        "cudaOccupancyAvailableDynamicSMemPerBlock",
        available_shared,
    ),
];

const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
const LARGEST_BLOCK: [u32; 3] = [1024, 1024, 64];

/// A launch as the program asks for it.
pub struct Wish {
    pub function: u64,
    pub grid: [u64; 3],
    pub block: [u64; 3],
    /// The blocks of a cluster. All three are 0 if the launch names none.
    pub cluster: [u64; 3],
    /// The address of an array of pointers to the arguments.
    pub arguments: u64,
    pub shared_bytes: u64,
    pub is_cooperative: bool,
}

impl Wish {
    /// Reads the arguments of `cudaLaunchKernel`, up to the stream.
    pub fn read(call: &mut Call) -> Self {
        let ([function], grid, block, [arguments, shared_bytes]) =
            (call.take(), call.take(), call.take(), call.take());
        let is_cooperative = call.origin.name == "cudaLaunchCooperativeKernel";
        Self {
            function,
            grid,
            block,
            cluster: [0; 3],
            arguments,
            shared_bytes,
            is_cooperative,
        }
    }

    /// Reads a `cudaLaunchConfig_t`, which has a stream but names no kernel.
    pub fn read_configuration(call: &mut Call) -> (Self, u64) {
        let (grid, block, cluster, [shared_bytes, stream, cooperative]) =
            (call.take(), call.take(), call.take(), call.take());
        let wish = Self {
            function: 0,
            grid,
            block,
            cluster,
            arguments: 0,
            shared_bytes,
            is_cooperative: cooperative != 0,
        };
        (wish, stream)
    }
}

pub fn launch(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let wish = Wish::read(call);
    let [stream] = call.take();
    submit(runtime, call, wish, stream)
}

fn launch_extended(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let (wish, stream) = Wish::read_configuration(call);
    let [function, arguments] = call.take();
    let wish = Wish {
        function,
        arguments,
        ..wish
    };
    submit(runtime, call, wish, stream)
}

fn submit(runtime: &mut Runtime, call: &mut Call, wish: Wish, stream: u64) -> Outcome {
    let stream = runtime.stream(call, stream)?;
    let is_here = runtime.order.streams[&stream].device == call.device;
    require(
        is_here,
        Code::InvalidResourceHandle,
        "the stream belongs to another device than the current one; call cudaSetDevice first",
    )?;
    let work = runtime.checked_launch(call, wish);
    if let (Err(Stop::Fails(..)), Some(capture)) = (&work, runtime.captures.of(stream)) {
        capture.is_spoilt = true;
    }
    runtime.submit(call, stream, work?).map(drop)
}

impl Runtime<'_> {
    pub(super) fn checked_launch(&mut self, call: &Call, wish: Wish) -> Outcome<Work> {
        let kernel = self.kernel(call, wish.function)?;
        let name = kernel.registered.name();
        let [grid, block] = [wish.grid, wish.block].map(|size| size.map(|it| it as u32));
        if let Some(excess) = excess(&kernel, [grid, block], &wish, self.multiprocessors()) {
            let code = match excess {
                Excess::Cooperative { .. } => Code::CooperativeLaunchTooLarge,
                Excess::Empty | Excess::Threads { .. } | Excess::Dimension { .. }
                    if self.build.release < (13, 0) =>
                {
                    Code::InvalidConfiguration
                }
                _ => Code::InvalidValue,
            };
            return Err(mistakes::refused_launch(&name, [grid, block], excess).fails(code));
        }
        let cluster = clusters::of_launch(&kernel, &wish)?;

        let sizes = &kernel.facts.parameter_bytes;
        require(
            wish.arguments != 0 || sizes.is_empty(),
            Code::InvalidValue,
            "the array of arguments is null",
        )?;
        let pointers = self.client.read_words(wish.arguments, sizes.len() as u64)?;
        let ranges = pointers
            .iter()
            .zip(sizes)
            .map(|(&at, &size)| span(at, size.into()));
        let mut bytes = self.client.read(&Vec::from_iter(ranges))?.into_iter();
        let arguments = sizes
            .iter()
            .map(|&size| bytes.by_ref().take(size as usize).collect())
            .collect();
        let shape = Shape {
            grid,
            block,
            shared_bytes: wish.shared_bytes as u32,
        };
        Ok(Work::Launch(Rc::new(Launch {
            kernel,
            name,
            shape,
            cluster,
            arguments,
            is_cooperative: wish.is_cooperative,
        })))
    }
}

fn excess(
    kernel: &Kernel,
    [grid, block]: [[u32; 3]; 2],
    wish: &Wish,
    multiprocessors: u32,
) -> Option<Excess> {
    let [blocks, threads] =
        [wish.grid, wish.block].map(|size| size.into_iter().fold(1, u64::saturating_mul));
    if blocks == 0 || threads == 0 {
        return Some(Excess::Empty);
    }
    if threads > kernel.facts.most_threads.into() {
        return Some(Excess::Threads {
            threads,
            most: kernel.facts.most_threads,
        });
    }
    for (of, size, largest) in [
        ("grid", grid, LARGEST_GRID),
        ("block", block, LARGEST_BLOCK),
    ] {
        if let Some(at) = (0..3).find(|&at| size[at] > largest[at]) {
            return Some(Excess::Dimension {
                of,
                axis: ['x', 'y', 'z'][at],
                most: largest[at],
            });
        }
    }
    if wish.shared_bytes > kernel.most_dynamic_shared.into() {
        return Some(Excess::Shared {
            bytes: wish.shared_bytes,
            most: kernel.most_dynamic_shared,
        });
    }
    let most = multiprocessors * kernel.resident_blocks(threads, wish.shared_bytes);
    (wish.is_cooperative && blocks > most.into()).then_some(Excess::Cooperative { blocks, most })
}

pub fn attributes(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [function, shared, threads, dynamic_shared] = call.take();
    let kernel = runtime.kernel(call, function)?;
    call.give_word(shared, kernel.facts.shared_bytes.into())?;
    call.give_int(threads, kernel.facts.most_threads)?;
    call.give_int(dynamic_shared, kernel.most_dynamic_shared)?;
    clusters::give_attributes(&kernel, call)
}

fn set_attribute(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    const MAX_DYNAMIC_SHARED_MEMORY_SIZE: u64 = 8;
    const REQUIRED_CLUSTER_WIDTH: u64 = 11;
    const REQUIRED_CLUSTER_DEPTH: u64 = 13;
    const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: u64 = 14;
    let [function, attribute, value] = call.take();
    let kernel = runtime.kernel(call, function)?;
    let mut attributes = kernel.attributes;
    match attribute {
        MAX_DYNAMIC_SHARED_MEMORY_SIZE => {
            let limit = kernel.architecture.shared_limit();
            let most = limit.saturating_sub(kernel.facts.shared_bytes);
            require(
                value <= most.into(),
                Code::InvalidValue,
                &format!("this kernel can have at most {most} bytes of dynamic shared memory here"),
            )?;
            attributes.most_dynamic_shared = Some(value as u32);
        }
        REQUIRED_CLUSTER_WIDTH..=REQUIRED_CLUSTER_DEPTH => {
            require(
                kernel.facts.cluster.is_none(),
                Code::InvalidValue,
                "`__cluster_dims__` has fixed this kernel's clusters",
            )?;
            attributes.cluster[(attribute - REQUIRED_CLUSTER_WIDTH) as usize] = value as u32;
        }
        NON_PORTABLE_CLUSTER_SIZE_ALLOWED => attributes.allows_large_clusters = value != 0,
        _ => {}
    }
    let key = (function, call.device);
    runtime.modules.attributes.insert(key, attributes);
    Ok(())
}

fn occupancy(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, function, threads, dynamic_shared] = call.take();
    let kernel = runtime.kernel(call, function)?;
    require(
        threads as i64 > 0,
        Code::InvalidValue,
        "a block needs at least one thread",
    )?;
    let mut blocks = kernel.resident_blocks(threads, dynamic_shared);
    if let Some(sampler) = runtime.exam.sampler.as_ref().filter(|_| blocks > 0) {
        let symbol = &kernel.registered.symbol;
        blocks = sampler
            .lock()
            .resident_blocks(symbol, threads as u32, dynamic_shared as u32);
    }
    call.give_int(result, blocks)
}

fn available_shared(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, function, blocks, threads] = call.take();
    let kernel = runtime.kernel(call, function)?;
    let fits = (1..=kernel.resident_blocks(threads, 0).into()).contains(&blocks);
    require(
        fits,
        Code::InvalidValue,
        "a multiprocessor cannot hold that many such blocks",
    )?;
    let share = kernel.architecture.shared_limit() / blocks as u32;
    let bytes = share.saturating_sub(kernel.facts.shared_bytes);
    call.give_word(result, bytes.min(kernel.most_dynamic_shared).into())
}
