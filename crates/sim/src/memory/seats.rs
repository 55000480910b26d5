//! The shared memory of the blocks that are running, and how one reaches another's.
//!
//! An address in another block of the cluster has an index beyond those of the module's arrays. It
//! names the block's rank, and the array's place among those that the kernel uses.

use super::address::{self, Area};
use super::draft::Slot;
use super::{Array, ArrayId, Memory, Store};
use crate::program::WINDOW;
use std::sync::Arc;

/// Room for one block at a time, as on a multiprocessor. Many use it, one after another. The seats
/// of a cluster have consecutive numbers.
pub struct Seat {
    pub number: usize,
    /// The first of its shared arrays. There is one for each of the program's.
    first: ArrayId,
    /// Those that the kernel uses.
    pub arrays: Vec<ArrayId>,
}

#[derive(Default)]
pub(super) struct Seats {
    count: usize,
    /// The blocks of a cluster.
    members: usize,
    /// The indices of the arrays that the kernel uses.
    used: Vec<usize>,
    /// The first shared array of the block that is running, and that block's rank.
    pub first: usize,
    rank: usize,
}

impl Memory<'_> {
    /// Makes room for a block with these shared arrays, in a cluster of so many `members`.
    pub fn add_seat(&mut self, shared: &[Arc<Array>], members: usize) -> Seat {
        let (first, seats) = (self.slots.len(), &mut self.seats);
        self.slots
            .extend(shared.iter().cloned().map(Store::new).map(Slot::Own));
        (seats.count, seats.members) = (seats.count + 1, members);
        seats.used = (0..shared.len())
            .filter(|&index| shared[index].bytes > 0)
            .collect();
        Seat {
            number: seats.count - 1,
            first: ArrayId(first),
            arrays: seats
                .used
                .iter()
                .map(|index| ArrayId(first + index))
                .collect(),
        }
    }

    /// Makes a seat's shared arrays unset, for a new block.
    pub fn clear_seat(&mut self, seat: &Seat) {
        seat.arrays.iter().for_each(|&array| self[array].clear());
    }

    /// From now on, shared addresses lead to this seat's arrays.
    pub fn switch_seat(&mut self, seat: &Seat) {
        (self.seats.first, self.seats.rank) = (seat.first.0, seat.number % self.seats.members);
    }

    /// The running block's rank in its cluster.
    pub fn rank(&self) -> usize {
        self.seats.rank
    }

    /// Whether an array is the running block's `extern __shared__` one.
    pub fn is_dynamic_shared(&self, array: ArrayId) -> bool {
        array.0 == self.seats.first
    }

    /// Whether a shared array is the running block's.
    pub fn is_own(&self, array: ArrayId) -> bool {
        (self.seats.first..self.seats.first + self.program.shared.len()).contains(&array.0)
    }

    /// The running block's array at a place that a `wgmma` descriptor names, and where that starts.
    pub fn described(&self, place: u32) -> Option<(ArrayId, u32)> {
        self.seats.used.iter().find_map(|&index| {
            let (id, start) = (
                ArrayId(self.seats.first + index),
                self.program.shared[index].phase,
            );
            (place.wrapping_sub(start) % WINDOW < self[id].array.bytes).then_some((id, start))
        })
    }

    /// The rank of the block that a shared address leads to.
    pub fn rank_of(&self, address: u64) -> usize {
        let visited = address::split(address).and_then(|(_, index)| address::split_visit(index));
        visited.map_or(self.seats.rank, |(rank, _)| rank)
    }

    /// The same place as a shared address, in the block of this rank. It is none if the kernel has
    /// too many arrays to tell.
    pub fn in_block(&self, address: u64, rank: usize) -> Option<u64> {
        let Some((Area::Shared, index)) = address::split(address) else {
            return Some(address);
        };
        let place = match address::split_visit(index) {
            Some((_, place)) => Some(place),
            None => self.seats.used.iter().position(|&used| used == index),
        };
        let Some((place, &own)) = place.and_then(|it| Some((it, self.seats.used.get(it)?))) else {
            return Some(address);
        };
        let wanted = if rank == self.seats.rank {
            own
        } else {
            address::visit(rank, place)?
        };
        let [from, to] = [index, wanted].map(|index| address::base(Area::Shared, index));
        Some(address.wrapping_sub(from).wrapping_add(to))
    }

    /// As [`Memory::locate`], for an array of another block.
    #[inline(never)]
    pub(super) fn locate_in_cluster(&self, index: usize) -> Option<(ArrayId, u64)> {
        let (rank, place) = address::split_visit(index).filter(|it| it.0 < self.seats.members)?;
        let (own, arrays) = (*self.seats.used.get(place)?, self.program.shared.len());
        let first = self.seats.first + rank * arrays - self.seats.rank * arrays;
        let phase = self.program.shared[own].phase;
        Some((
            ArrayId(first + own),
            address::base(Area::Shared, index) + u64::from(phase),
        ))
    }
}
