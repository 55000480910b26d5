//! All that is settled before a launch begins. What a GPU's driver would refuse is refused here.

use super::{Clusters, Launch};
use crate::budget::{Budget, Interrupt};
use crate::fault::{Refusal, Scene};
use crate::lanes::Row;
use crate::memory::Array;
use crate::program::RESERVED_SHARED;
use crate::sites::SiteId;
use crate::{Architecture, Shape, Survey};
use std::sync::Arc;

const STATIC_SHARED_LIMIT: u64 = 48 << 10;
const GRID_LIMIT: [u32; 3] = [i32::MAX as u32, 65535, 65535];
const BLOCK_LIMIT: [u32; 3] = [1024, 1024, 64];

/// The limits that a launch runs under.
#[derive(Clone)]
pub struct Terms {
    pub budget: Budget,
    pub architecture: Architecture,
    pub interrupt: Interrupt,
    /// The instructions after which a block lets others have a turn.
    pub block_turn: u64,
    /// The bytes of `printf` output that are kept.
    pub output: usize,
    /// The most memory that the race detector may take.
    pub race_memory: usize,
    pub survey: Survey,
}

pub struct Plan {
    pub scene: Scene,
    pub terms: Terms,
    pub clusters: Clusters,
    /// The words of all arguments.
    pub arguments: Vec<u32>,
    /// The buffer in which `grid.sync()` counts blocks, or 0.
    pub workspace: u64,
    /// What a block has of each of the program's shared arrays.
    pub shared: Vec<Arc<Array>>,
    /// How many blocks the device holds at a time.
    pub resident_blocks: usize,
    /// For each warp of a block, the x, y and z of its threads.
    pub thread_coordinates: Vec<[Row; 3]>,
    /// The machine's number for each line of the program.
    pub site_ids: Arc<[SiteId]>,
}

impl Plan {
    /// The plan for the function at index `kernel`.
    pub fn new(launch: &Launch, kernel: usize, site_ids: Arc<[SiteId]>) -> Result<Plan, Refusal> {
        let scene = Scene {
            program: launch.program.clone(),
            kernel,
            shape: launch.shape,
        };
        check_call(&scene, launch.arguments)?;
        let architecture = launch.terms.architecture;
        let clusters = Clusters::new(scene.kernel(), launch.shape, launch.cluster, architecture)?;
        let shared = shared_arrays(&scene, architecture.shared_limit())?;
        // Cooperative groups' scratch space comes on top of what a block asks for.
        let shared_bytes =
            shared.iter().map(|array| array.bytes).sum::<u32>() - shared[RESERVED_SHARED].bytes;
        let resident = architecture
            .resident_blocks(launch.shape.block.iter().product(), shared_bytes)
            .max(1);
        let word = |bytes: &[u8]| {
            bytes
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | u32::from(byte))
        };
        let arguments = launch
            .arguments
            .iter()
            .flat_map(|argument| argument.chunks(4).map(word));
        Ok(Plan {
            scene,
            terms: launch.terms.clone(),
            clusters,
            arguments: arguments.collect(),
            workspace: launch.workspace,
            shared,
            resident_blocks: launch
                .terms
                .survey
                .multiprocessors
                .saturating_mul(resident)
                .max(clusters.size() as u32) as usize,
            thread_coordinates: thread_coordinates(launch.shape.block),
            site_ids,
        })
    }

    pub fn blocks(&self) -> u64 {
        self.scene.shape.grid.map(u64::from).iter().product()
    }

    /// The threads of a block.
    pub fn threads(&self) -> usize {
        self.scene.shape.block.iter().product::<u32>() as usize
    }

    /// The warps of a block.
    pub fn warps(&self) -> usize {
        self.thread_coordinates.len()
    }

    /// The shared memory of a block.
    pub fn shared_bytes(&self) -> u32 {
        self.shared.iter().map(|array| array.bytes).sum()
    }
}

fn check_call(scene: &Scene, arguments: &[Vec<u8>]) -> Result<(), Refusal> {
    let (kernel, shape @ Shape { grid, block, .. }) = (scene.kernel(), scene.shape);
    let given = Vec::from_iter(arguments.iter().map(Vec::len));
    let taken = Vec::from_iter(kernel.parameter_bytes.iter().map(|&bytes| bytes as usize));
    if given != taken {
        return Err(Refusal::Arguments { taken, given });
    }
    let is_within = |sides: [u32; 3], limits: [u32; 3]| {
        (0..3).all(|axis| (1..=limits[axis]).contains(&sides[axis]))
    };
    if !is_within(grid, GRID_LIMIT) || !is_within(block, BLOCK_LIMIT) {
        return Err(Refusal::Shape(shape));
    }
    let (given, most) = (
        block.iter().product::<u32>(),
        kernel.max_threads.unwrap_or(1024).min(1024),
    );
    if u64::from(given) > most {
        return Err(Refusal::Threads { most, given });
    }
    Ok(())
}

fn shared_arrays(scene: &Scene, limit: u32) -> Result<Vec<Arc<Array>>, Refusal> {
    let (program, dynamic) = (&scene.program, scene.shape.shared_bytes);
    let mut shared = vec![Arc::<Array>::default(); program.shared.len()];
    for used in program.shared_arrays(scene.kernel) {
        shared[used] = program.shared[used].array.clone();
    }
    let fixed: u64 = shared[RESERVED_SHARED + 1..]
        .iter()
        .map(|array| u64::from(array.bytes))
        .sum();
    if fixed > STATIC_SHARED_LIMIT {
        return Err(Refusal::StaticShared {
            bytes: fixed,
            limit: STATIC_SHARED_LIMIT,
        });
    }
    let bytes = fixed + u64::from(dynamic);
    if bytes > limit.into() {
        return Err(Refusal::Shared { bytes, limit });
    }
    shared[0] = Arc::new(Array::flat(&shared[0].name, shared[0].element, dynamic));
    Ok(shared)
}

fn thread_coordinates([width, height, depth]: [u32; 3]) -> Vec<[Row; 3]> {
    let mut warps = vec![[[0; 32]; 3]; (width * height * depth).div_ceil(32) as usize];
    let rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
    let threads = rows.flat_map(|(y, z)| (0..width).map(move |x| [x, y, z]));
    for (thread, coordinates) in threads.enumerate() {
        for (row, coordinate) in warps[thread / 32].iter_mut().zip(coordinates) {
            row[thread % 32] = coordinate;
        }
    }
    warps
}
