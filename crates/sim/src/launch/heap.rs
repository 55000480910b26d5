//! `malloc` and `free`, which `new` and `delete` become too. Each allocation is an array.

use super::step::Step;
use super::{Flow, Region};
use crate::address::{self, Area};
use crate::memory::{Array, Store};
use crate::program::Instruction;
use crate::{Kind, lanes};
use std::collections::VecDeque;
use std::sync::Arc;

/// The size of a GPU's heap, unless the host asks for another.
const HEAP_BYTES: u64 = 8 << 20;
/// What an allocation takes beyond its bytes.
const OVERHEAD: u64 = 64;
/// How many freed allocations keep their address, so that a later use of one is caught.
const QUARANTINE: usize = 1024;

/// A machine's heap, which lasts from launch to launch.
#[derive(Clone, Debug, Default)]
pub struct Heap {
    /// A freed one is empty and has no name.
    pub allocations: Vec<Store>,
    freed: VecDeque<usize>,
    bytes: u64,
}

impl Step<'_, '_> {
    /// Gives each lane its memory, or null if the heap is full.
    pub fn allocate(&mut self, call: &Instruction) {
        self.require_set(&call.inputs, self.path.lanes, "sizes an allocation");
        let mut pointers = [[0; 32]; 2];
        for lane in lanes::each(self.path.lanes) {
            let bytes = self.pointer(&call.inputs, 0, lane);
            let launch = &mut *self.launch;
            let heap = &mut *launch.memory.heap;
            if bytes.saturating_add(heap.bytes + OVERHEAD) > HEAP_BYTES {
                continue;
            }
            heap.bytes += bytes + OVERHEAD;
            let reused = if heap.freed.len() > QUARANTINE {
                heap.freed.pop_front()
            } else {
                None
            };
            let index = reused.unwrap_or_else(|| {
                launch.heap_regions.push(launch.regions.len());
                launch.regions.push(Region::new(Store::default()));
                launch.heap_regions.len() - 1
            });
            let array = Array {
                name: "allocation".into(),
                bytes: bytes as u32,
                element: 0,
                dimensions: Some(vec![0]),
            };
            launch.regions[launch.heap_regions[index]] = Region::new(Store::new(Arc::new(array)));
            launch.fuel -= 8 + bytes as i64 / 256;
            let pointer = address::base(Area::Heap, index);
            (pointers[0][lane], pointers[1][lane]) = (pointer as u32, (pointer >> 32) as u32);
        }
        self.set(&call.outputs, self.path.lanes, pointers);
    }

    pub fn free(&mut self, call: &Instruction) -> Flow {
        self.require_set(&call.inputs, self.path.lanes, "is freed");
        for lane in lanes::each(self.path.lanes) {
            let pointer = self.pointer(&call.inputs, 0, lane);
            let index = address::split(pointer).map_or(0, |(_, index)| index);
            let launch = &mut *self.launch;
            match launch
                .heap_regions
                .get(index)
                .map(|&region| &mut launch.regions[region])
            {
                _ if pointer == 0 => {}
                Some(region)
                    if pointer == address::base(Area::Heap, index)
                        && !region.store.array.name.is_empty() =>
                {
                    launch.memory.heap.bytes -= u64::from(region.store.array.bytes) + OVERHEAD;
                    launch.memory.heap.freed.push_back(index);
                    launch.history_bytes -= region.footprint;
                    *region = Region::new(Store::default());
                }
                _ => {
                    let cure = "Free each pointer that `malloc` gave, once.";
                    return Err(self.fault(
                        Kind::OutOfBounds,
                        1 << lane,
                        "frees memory that is not allocated",
                        cure,
                    ));
                }
            }
        }
        Ok(())
    }
}
