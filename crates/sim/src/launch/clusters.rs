//! How a grid is cut into clusters. In a launch that asks for none, each block is one.

use crate::fault::Refusal;
use crate::program::Function;
use crate::thread::{BlockIndex, ClusterIndex, coordinates};
use crate::{Architecture, Shape};

#[derive(Clone, Copy)]
pub struct Clusters {
    /// The blocks of one, along x, y and z.
    pub sides: [u32; 3],
    /// How many the grid has along x, y and z.
    pub grid: [u32; 3],
    /// Whether the kernel or its launch has asked for them.
    pub are_explicit: bool,
}

impl Clusters {
    /// Those of a launch that has `asked` for these sides. The grid must not be empty.
    pub fn new(
        kernel: &Function,
        Shape { grid, .. }: Shape,
        asked: Option<[u32; 3]>,
        architecture: Architecture,
    ) -> Result<Clusters, Refusal> {
        let sides = match (kernel.cluster, asked) {
            (Some(declared), Some(asked)) if declared != asked => {
                return Err(Refusal::OtherCluster { declared, asked });
            }
            (None, None) if kernel.needs_cluster => return Err(Refusal::NoCluster),
            (declared, asked) => declared.or(asked).unwrap_or([1; 3]),
        };
        let most = architecture
            .cluster_limit()
            .min(kernel.max_cluster.unwrap_or(u32::MAX));
        if !(1..=most).contains(&sides.into_iter().fold(1, u32::saturating_mul)) {
            return Err(Refusal::ClusterSize { sides, most });
        }
        if (0..3).any(|axis| !grid[axis].is_multiple_of(sides[axis])) {
            return Err(Refusal::UnevenClusters { grid, sides });
        }
        Ok(Clusters {
            sides,
            grid: [0, 1, 2].map(|axis| grid[axis] / sides[axis]),
            are_explicit: kernel.cluster.or(asked).is_some(),
        })
    }

    /// The blocks of one.
    pub fn size(&self) -> usize {
        self.sides.iter().product::<u32>() as usize
    }

    pub fn count(&self) -> u64 {
        self.grid.map(u64::from).iter().product()
    }

    /// The one that a block is in.
    pub fn around(&self, block: BlockIndex) -> ClusterIndex {
        let blocks = [0, 1, 2].map(|axis| self.grid[axis] * self.sides[axis]);
        let place = coordinates(block.0, blocks);
        ClusterIndex((0..3).rfold(0, |index, axis| {
            index * u64::from(self.grid[axis]) + u64::from(place[axis] / self.sides[axis])
        }))
    }

    /// The block that has this rank in a cluster.
    pub fn block(&self, cluster: ClusterIndex, rank: usize) -> BlockIndex {
        if self.sides == [1; 3] {
            return BlockIndex(cluster.0);
        }
        let outer = coordinates(cluster.0, self.grid);
        let inner = coordinates(rank as u64, self.sides);
        BlockIndex((0..3).rfold(0, |index, axis| {
            let side = u64::from(self.sides[axis]);
            (index * u64::from(self.grid[axis]) + u64::from(outer[axis])) * side
                + u64::from(inner[axis])
        }))
    }
}
