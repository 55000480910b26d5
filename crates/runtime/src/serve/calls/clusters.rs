//! Clusters of blocks: the size that a launch gets, and how many fit.

use warpbook_device::sim::Architecture;

use super::{Table, launches::Wish};
use crate::serve::{
    Runtime,
    call::{Call, Outcome, refusal},
    code::Code,
    mistakes::{self, BadCluster, Excess},
    modules::Kernel,
};

pub const CALLS: Table = &[
    ("cudaOccupancyMaxActiveClusters", active_clusters),
    ("cudaOccupancyMaxPotentialClusterSize", largest_cluster),
];

/// The most blocks in a cluster on every card that has clusters.
const PORTABLE_SIZE: u32 = 8;

/// The blocks of a cluster along each axis, if the launch has clusters.
pub fn of_launch(kernel: &Kernel, wish: &Wish) -> Outcome<Option<[u32; 3]>> {
    settle(kernel, wish).map_err(|bad| {
        let shape = [wish.grid, wish.block].map(|size| size.map(|it| it as u32));
        mistakes::refused_launch(&kernel.registered.name(), shape, Excess::Cluster(bad))
            .fails(Code::InvalidClusterSize)
    })
}

fn settle(kernel: &Kernel, wish: &Wish) -> Result<Option<[u32; 3]>, BadCluster> {
    let cluster = match (named(wish.cluster.map(|it| it as u32)), fixed(kernel)) {
        (None, None) if kernel.facts.needs_cluster => return Err(BadCluster::Missing),
        (None, None) => return Ok(None),
        (Some(given), Some(fixed)) if given != fixed => {
            return Err(BadCluster::Differs { given, fixed });
        }
        (Some(cluster), _) | (_, Some(cluster)) => cluster,
    };
    let (blocks, allowed) = (volume(cluster.map(u64::from)), allowed_blocks(kernel));
    let most = allowed.min(kernel.facts.most_cluster_blocks.unwrap_or(allowed));
    let is_whole = |axis: usize| wish.grid[axis].is_multiple_of(cluster[axis].into());
    match blocks {
        0 => Err(BadCluster::Empty(cluster)),
        2.. if kernel.architecture < Architecture::Hopper => Err(BadCluster::Unknown),
        _ if blocks > most.into() => Err(BadCluster::Large { blocks, most }),
        _ if !(0..3).all(is_whole) => Err(BadCluster::Uneven(cluster)),
        _ => Ok(Some(cluster)),
    }
}

fn named(cluster: [u32; 3]) -> Option<[u32; 3]> {
    (cluster != [0; 3]).then_some(cluster)
}

fn volume(size: [u64; 3]) -> u64 {
    size.into_iter().fold(1, u64::saturating_mul)
}

/// The size that all of a kernel's launches have.
fn fixed(kernel: &Kernel) -> Option<[u32; 3]> {
    kernel.facts.cluster.or(named(kernel.attributes.cluster))
}

fn allowed_blocks(kernel: &Kernel) -> u32 {
    let limit = kernel.architecture.cluster_limit();
    match kernel.attributes.allows_large_clusters {
        true => limit,
        false => limit.min(PORTABLE_SIZE),
    }
}

/// The rest of `cudaFuncGetAttributes`.
pub fn give_attributes(kernel: &Kernel, call: &mut Call) -> Outcome {
    let (sides, [is_needed, may_be_large]) = (call.take::<3>(), call.take());
    for (result, blocks) in sides.into_iter().zip(fixed(kernel).unwrap_or_default()) {
        call.give_int(result, blocks)?;
    }
    call.give_int(is_needed, kernel.facts.needs_cluster)?;
    call.give_int(may_be_large, kernel.attributes.allows_large_clusters)
}

fn active_clusters(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, function] = call.take();
    let (kernel, (wish, _)) = (
        runtime.kernel(call, function)?,
        Wish::read_configuration(call),
    );
    let cluster = settle(&kernel, &wish);
    let Some(cluster) = cluster.map_err(|bad| refusal(Code::InvalidClusterSize, bad.words().0))?
    else {
        return call.give_int(result, 0u32);
    };
    let each = kernel.resident_blocks(volume(wish.block), wish.shared_bytes);
    let blocks = u64::from(runtime.multiprocessors() * each);
    // The simulator has few multiprocessors, but runs a cluster of any size that a card would.
    let clusters = (blocks / volume(cluster.map(u64::from))).max(blocks.min(1));
    call.give_int(result, clusters)
}

fn largest_cluster(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, function] = call.take();
    let kernel = runtime.kernel(call, function)?;
    call.give_int(result, allowed_blocks(&kernel))
}
