//! The arrays that a launch can reach, and the way from an address to one of them.
//!
//! An [`address`] names the array that it was derived from. [`Memory::locate`] finds that array,
//! [`bounds`] turns the addresses of a warp's lanes into a [`Request`] inside it, and its [`Store`]
//! holds the bytes. Local arrays are the exception: they live in a warp's frames.

pub mod address;
mod array;
mod backing;
pub mod bounds;
mod draft;
mod heap;
mod per_array;
mod request;
mod seats;
mod store;
pub mod swizzle;

pub use array::{Array, Element};
pub use heap::Heap;
pub use per_array::PerArray;
pub use request::{Patterns, Request};
pub use seats::Seat;
pub use store::{Store, field};

use crate::Host;
use crate::program::{Program, Variable};
use crate::ptx::Space;
use address::Area;
use draft::Slot;
use seats::Seats;
use std::ops::{Index, IndexMut, Range};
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

/// A byte of an array, such as the first of a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub array: ArrayId,
    pub offset: u32,
}

/// The parts of a machine that a launch borrows.
pub struct Contents<'a> {
    pub buffers: &'a mut Vec<Store>,
    /// Those of the kernel's module, unless they are buffers.
    pub variables: &'a mut Vec<Store>,
    pub heap: &'a mut Heap,
}

/// Some of the host's memory that has been touched, and the buffer that stands for it.
#[derive(Clone)]
struct Mirrored {
    reach: Range<u64>,
    buffer: ArrayId,
    /// The host's address for the buffer's first byte.
    start: u64,
}

/// Which array is where.
#[derive(Clone)]
struct Directory {
    buffers: usize,
    allocations: Vec<ArrayId>,
    mirrors: Vec<Mirrored>,
}

pub struct Memory<'a> {
    program: &'a Program,
    /// None in a draft.
    lender: Option<Contents<'a>>,
    /// The buffers, then the variables, then allocations and shared arrays as they come.
    slots: Vec<Slot<'a>>,
    directory: Directory,
    seats: Seats,
    /// The program that made the launch, if it is a whole program's.
    host: Option<&'a mut dyn Host>,
}

/// The arrays of a launch that has not begun, for several cores to read.
#[derive(Clone, Copy)]
pub struct Originals<'o> {
    program: &'o Program,
    slots: &'o [Slot<'o>],
    directory: &'o Directory,
}

impl<'o> Originals<'o> {
    /// A memory that starts with these contents, and keeps what is written to itself.
    pub fn draft(self) -> Memory<'o> {
        let slots = self.slots.iter().map(|slot| Slot::Lent(slot.store()));
        Memory::with(self.program, slots.collect(), self.directory.clone())
    }
}

impl<'a> Memory<'a> {
    pub fn new(
        program: &'a Program,
        lender: Contents<'a>,
        host: Option<&'a mut dyn Host>,
    ) -> Memory<'a> {
        let (buffers, variables) = (lender.buffers.len(), lender.variables.len());
        let allocations = (buffers + variables..).take(lender.heap.allocations.len());
        let directory = Directory {
            buffers,
            allocations: allocations.map(ArrayId).collect(),
            mirrors: Vec::new(),
        };
        let stores = lender.buffers.drain(..).chain(lender.variables.drain(..));
        let slots = stores
            .chain(lender.heap.allocations.drain(..))
            .map(Slot::Own)
            .collect();
        Memory {
            lender: Some(lender),
            host,
            ..Memory::with(program, slots, directory)
        }
    }

    fn with(program: &'a Program, slots: Vec<Slot<'a>>, directory: Directory) -> Memory<'a> {
        Memory {
            program,
            lender: None,
            slots,
            directory,
            seats: Seats::default(),
            host: None,
        }
    }

    /// Hands everything back to the machine.
    pub fn finish(mut self) {
        let Some(lender) = self.lender else { return };
        let take = |id: &ArrayId| std::mem::take(self.slots[id.0].store_mut());
        lender.heap.allocations = self.directory.allocations.iter().map(take).collect();
        let mut stores = self.slots.into_iter().filter_map(|slot| match slot {
            Slot::Own(store) => Some(store),
            _ => None,
        });
        lender
            .buffers
            .extend(stores.by_ref().take(self.directory.buffers));
        if !self.program.is_linked {
            lender
                .variables
                .extend(stores.take(self.program.variables.len()));
        }
    }

    /// Its arrays, and apart from them the host.
    pub fn originals(&mut self) -> (Originals<'_>, Option<&mut (dyn Host + 'a)>) {
        let originals = Originals {
            program: self.program,
            slots: &self.slots,
            directory: &self.directory,
        };
        (originals, self.host.as_deref_mut())
    }

    /// The copies that a draft has made of the arrays that it wrote to.
    pub fn into_copies(self) -> Vec<(ArrayId, Store)> {
        let copies = self
            .slots
            .into_iter()
            .enumerate()
            .filter_map(|(id, slot)| match slot {
                Slot::Draft(draft) => Some((ArrayId(id), draft.copy)),
                _ => None,
            });
        copies.collect()
    }

    /// Must come before an array's bytes are read or written.
    #[inline(always)]
    pub fn prepare(&mut self, id: ArrayId, request: &Request, will_write: bool) {
        self.slots[id.0].prepare(request, will_write);
    }

    /// The array with this index in its area, and the address of its first byte.
    #[inline(always)]
    pub fn locate(&self, area: Area, index: usize) -> Option<(ArrayId, u64)> {
        let base = address::base(area, index);
        let id = match area {
            Area::Shared => {
                let Some(&Variable { phase, .. }) = self.program.shared.get(index) else {
                    return self.locate_in_cluster(index);
                };
                return Some((ArrayId(self.seats.first + index), base + u64::from(phase)));
            }
            Area::Global | Area::Constant if !self.program.is_linked => {
                let is_variable = index < self.program.variables.len();
                return is_variable.then_some((ArrayId(self.buffers() + index), base));
            }
            Area::Buffer | Area::Global | Area::Constant if index < self.buffers() => {
                ArrayId(index)
            }
            Area::Heap => *self.directory.allocations.get(index)?,
            _ => return None,
        };
        (!self[id].is_freed()).then_some((id, base))
    }

    /// The buffer that mirrors an address of the host, and the host's address for its first byte.
    /// The host's memory is fetched at its first use, if kernels may use it.
    pub fn locate_in_host(&mut self, address: u64) -> Option<(ArrayId, u64)> {
        let mut known = self.directory.mirrors.iter();
        if let Some(mirrored) = known.find(|mirrored| mirrored.reach.contains(&address)) {
            return Some((mirrored.buffer, mirrored.start));
        }
        let mirror = self.host.as_mut()?.mirror(address)?;
        let (_, slot) = address::split(mirror.buffer).filter(|&(_, slot)| slot < self.buffers())?;
        let (buffer, start) = (ArrayId(slot), mirror.start);
        self[buffer].absorb(&mirror.contents);
        self.directory.mirrors.push(Mirrored {
            reach: mirror.reach,
            buffer,
            start,
        });
        Some((buffer, start))
    }

    /// How many of the arrays are the machine's buffers.
    pub fn buffers(&self) -> usize {
        self.directory.buffers
    }

    pub fn host(&mut self) -> Option<&mut (dyn Host + 'a)> {
        self.host.as_deref_mut()
    }

    /// The address of a new allocation, unless the heap is full.
    pub fn allocate(&mut self, bytes: u64) -> Option<u64> {
        let index = self.lender.as_mut()?.heap.reserve(bytes)?;
        if index == self.directory.allocations.len() {
            self.directory.allocations.push(ArrayId(self.slots.len()));
            self.slots.push(Slot::Own(Store::default()));
        }
        let array = Array::flat("allocation", 0, bytes as u32);
        self.slots[self.directory.allocations[index].0] = Slot::Own(Store::new(Arc::new(array)));
        Some(address::base(Area::Heap, index))
    }

    /// Frees the allocation that begins at `pointer`, if there is one.
    pub fn free(&mut self, pointer: u64) -> Option<ArrayId> {
        let (_, index) = address::split(pointer)?;
        let (id, _) = self
            .locate(Area::Heap, index)
            .filter(|&(_, base)| base == pointer)?;
        let bytes = std::mem::take(&mut self[id]).array.bytes;
        self.lender.as_mut()?.heap.release(index, bytes);
        Some(id)
    }
}

impl Index<ArrayId> for Memory<'_> {
    type Output = Store;

    #[inline(always)]
    fn index(&self, id: ArrayId) -> &Store {
        self.slots[id.0].store()
    }
}

impl IndexMut<ArrayId> for Memory<'_> {
    #[inline(always)]
    fn index_mut(&mut self, id: ArrayId) -> &mut Store {
        self.slots[id.0].store_mut()
    }
}
