//! The arrays that a launch can reach, and the way from an address to one of them.
//!
//! An [`address`] names the array that it was derived from. [`Memory::locate`] finds that array,
//! [`bounds`] turns the addresses of a warp's lanes into a [`Request`] inside it, and its [`Store`]
//! holds the bytes. Local arrays are the exception: they live in a warp's frames.

pub mod address;
mod array;
pub mod bounds;
mod heap;
mod per_array;
mod request;
mod store;

pub use array::{Array, Element};
pub use heap::Heap;
pub use per_array::PerArray;
pub use request::{Patterns, Request};
pub use store::{Store, field};

use crate::program::Program;
use crate::ptx::Space;
use crate::{Host, Mirror};
use address::Area;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// The number of one of a launch's stores. A buffer's is the index in its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ArrayId(pub usize);

/// Where an array's contents are.
#[derive(Clone, Copy)]
pub enum Home {
    Stored(ArrayId, Space),
    /// One of the warp's frames, and one of its function's arrays.
    Local {
        frame: usize,
        array: usize,
    },
}

/// Room for one block at a time, as on a multiprocessor. Many use it, one after another.
pub struct Seat {
    pub number: usize,
    /// The first of its shared arrays. There is one for each of the program's.
    first: ArrayId,
    /// Those that the kernel uses.
    pub arrays: Vec<ArrayId>,
}

/// The parts of a machine that a launch borrows.
pub struct Contents<'a> {
    pub buffers: &'a mut Vec<Store>,
    /// Those of the kernel's module, unless they are buffers.
    pub variables: &'a mut Vec<Store>,
    pub heap: &'a mut Heap,
}

pub struct Memory<'a> {
    program: &'a Program,
    lender: Contents<'a>,
    /// The buffers, then the variables, then allocations and shared arrays as they come.
    stores: Vec<Store>,
    buffers: usize,
    allocations: Vec<ArrayId>,
    seats: usize,
    /// The first shared array of the block that is running.
    shared: ArrayId,
    /// The program that made the launch, if it is a whole program's.
    host: Option<&'a mut dyn Host>,
    /// The host's memory that has been touched so far.
    mirrors: Vec<(Mirror, ArrayId)>,
}

impl<'a> Memory<'a> {
    pub fn new(
        program: &'a Program,
        lender: Contents<'a>,
        host: Option<&'a mut dyn Host>,
    ) -> Memory<'a> {
        let mut stores = std::mem::take(lender.buffers);
        let buffers = stores.len();
        stores.append(lender.variables);
        let allocations = (stores.len()..).take(lender.heap.allocations.len());
        let allocations = allocations.map(ArrayId).collect();
        stores.append(&mut lender.heap.allocations);
        Memory {
            program,
            lender,
            stores,
            buffers,
            allocations,
            seats: 0,
            shared: ArrayId(usize::MAX),
            host,
            mirrors: Vec::new(),
        }
    }

    /// Hands everything back to the machine.
    pub fn finish(mut self) {
        let allocations = self.allocations.iter();
        self.lender.heap.allocations = allocations
            .map(|id| std::mem::take(&mut self.stores[id.0]))
            .collect();
        let variables = if self.program.is_linked {
            0
        } else {
            self.program.variables.len()
        };
        self.stores.truncate(self.buffers + variables);
        *self.lender.variables = self.stores.split_off(self.buffers);
        *self.lender.buffers = self.stores;
    }

    /// The array with this index in its area, and the address of its first byte.
    #[inline(always)]
    pub fn locate(&self, area: Area, index: usize) -> Option<(ArrayId, u64)> {
        let base = address::base(area, index);
        let id = match area {
            Area::Shared => {
                let phase = self.program.shared.get(index)?.phase;
                return Some((ArrayId(self.shared.0 + index), base + u64::from(phase)));
            }
            Area::Global | Area::Constant if !self.program.is_linked => {
                let is_variable = index < self.program.variables.len();
                return is_variable.then_some((ArrayId(self.buffers + index), base));
            }
            Area::Buffer | Area::Global | Area::Constant if index < self.buffers => ArrayId(index),
            Area::Heap => *self.allocations.get(index)?,
            _ => return None,
        };
        (!self[id].is_freed()).then_some((id, base))
    }

    /// The buffer that mirrors an address of the host, and the host's address for its first byte.
    /// The host's memory is fetched at its first use, if kernels may use it.
    pub fn locate_in_host(&mut self, address: u64) -> Option<(ArrayId, u64)> {
        let mut mirrors = self.mirrors.iter();
        if let Some((mirror, id)) = mirrors.find(|(mirror, _)| mirror.reach.contains(&address)) {
            return Some((*id, mirror.start));
        }
        let mut mirror = self.host.as_mut()?.mirror(address)?;
        let (_, slot) = address::split(mirror.buffer)?;
        let store = self.stores[..self.buffers].get_mut(slot)?;
        store.absorb(&std::mem::take(&mut mirror.contents));
        let found = (ArrayId(slot), mirror.start);
        self.mirrors.push((mirror, ArrayId(slot)));
        Some(found)
    }

    /// How many of the arrays are the machine's buffers.
    pub fn buffers(&self) -> usize {
        self.buffers
    }

    pub fn host(&mut self) -> Option<&mut (dyn Host + 'a)> {
        self.host.as_deref_mut()
    }

    /// Makes room for a block with these shared arrays.
    pub fn add_seat(&mut self, shared: &[Arc<Array>]) -> Seat {
        let first = self.stores.len();
        self.stores.extend(shared.iter().cloned().map(Store::new));
        self.seats += 1;
        let used = (0..shared.len()).filter(|&index| shared[index].bytes > 0);
        Seat {
            number: self.seats - 1,
            first: ArrayId(first),
            arrays: used.map(|index| ArrayId(first + index)).collect(),
        }
    }

    /// Makes a seat's shared arrays unset, for a new block.
    pub fn clear_seat(&mut self, seat: &Seat) {
        seat.arrays.iter().for_each(|&array| self[array].clear());
    }

    /// From now on, shared addresses lead to this seat's arrays.
    pub fn switch_seat(&mut self, seat: &Seat) {
        self.shared = seat.first;
    }

    /// Whether an array is the running block's `extern __shared__` one.
    pub fn is_dynamic_shared(&self, array: ArrayId) -> bool {
        array == self.shared
    }

    /// The address of a new allocation, unless the heap is full.
    pub fn allocate(&mut self, bytes: u64) -> Option<u64> {
        let index = self.lender.heap.reserve(bytes)?;
        if index == self.allocations.len() {
            self.allocations.push(ArrayId(self.stores.len()));
            self.stores.push(Store::default());
        }
        let array = Array::flat("allocation", 0, bytes as u32);
        self.stores[self.allocations[index].0] = Store::new(Arc::new(array));
        Some(address::base(Area::Heap, index))
    }

    /// Frees the allocation that begins at `pointer`, if there is one.
    pub fn free(&mut self, pointer: u64) -> Option<ArrayId> {
        let (_, index) = address::split(pointer)?;
        let (id, _) = self
            .locate(Area::Heap, index)
            .filter(|&(_, base)| base == pointer)?;
        let bytes = std::mem::take(&mut self[id]).array.bytes;
        self.lender.heap.release(index, bytes);
        Some(id)
    }
}

impl Index<ArrayId> for Memory<'_> {
    type Output = Store;

    #[inline(always)]
    fn index(&self, id: ArrayId) -> &Store {
        &self.stores[id.0]
    }
}

impl IndexMut<ArrayId> for Memory<'_> {
    #[inline(always)]
    fn index_mut(&mut self, id: ArrayId) -> &mut Store {
        &mut self.stores[id.0]
    }
}
