//! The memory that the runtime has given out or been told of, freed memory included.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    ops::Range,
    rc::Rc,
};

use warpbook_device::sim;

use super::call::Origin;

/// How many deliveries of unset bytes are remembered.
const MOST_DELIVERIES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Device,
    /// A `__device__` or `__constant__` variable.
    Symbol,
    Managed,
    Pinned,
    /// The program's own memory, pinned by `cudaHostRegister`.
    Registered,
}

#[derive(Clone)]
pub struct Allocation {
    /// The program's name for it.
    pub name: String,
    pub space: Space,
    /// The address that the program knows it by.
    pub start: u64,
    pub bytes: usize,
    /// The size of an element, or 0 if that is not known.
    pub element_bytes: usize,
    pub device: usize,
    /// The simulator's buffer. For memory that the host can reach, the host's bytes are the true
    /// ones, and the buffer only mirrors them during a launch.
    pub buffer: Option<u64>,
    /// The call that made it. A variable has none.
    pub made: Option<Rc<Origin>>,
    pub freed: Option<Rc<Origin>>,
    /// Whether a graph frees it.
    pub belongs_to_graph: bool,
    /// The last copy or set into it, and how many bytes all of those have filled.
    pub filled: Option<(Rc<Origin>, usize)>,
}

impl Allocation {
    pub fn new(name: String, space: Space, start: u64, bytes: usize, device: usize) -> Self {
        Self {
            name,
            space,
            start,
            bytes,
            element_bytes: 0,
            device,
            buffer: matches!(space, Space::Device | Space::Symbol).then_some(start),
            made: None,
            freed: None,
            belongs_to_graph: false,
            filled: None,
        }
    }

    pub fn is_visible_to_host(&self) -> bool {
        !matches!(self.space, Space::Device | Space::Symbol)
    }

    /// The host's addresses that count as derived from it: its pages, and the one after them.
    pub fn reach(&self) -> Range<u64> {
        let bytes = match self.space {
            Space::Registered => self.bytes,
            _ => self.bytes.next_multiple_of(4096) + 4096,
        };
        self.start..self.start.saturating_add(bytes as u64)
    }

    /// How findings name the byte at `offset`: `` `a[3]` `` or ``byte 12 of `a` ``.
    pub fn place(&self, offset: usize) -> String {
        match offset.checked_div(self.element_bytes) {
            Some(index) => format!("`{}[{index}]`", self.name),
            None => format!("byte {offset} of `{}`", self.name),
        }
    }
}

/// Unset bytes that have reached the host's memory.
#[derive(Clone)]
pub struct Delivery {
    pub range: Range<u64>,
    /// The address of the allocation that they came from, and the offset there of the first.
    pub source: (u64, usize),
    /// The copy or launch that brought them.
    pub origin: Rc<Origin>,
    /// If a kernel stored them, where it had them from.
    pub cause: Option<sim::Finding>,
}

#[derive(Default)]
pub struct Allocations {
    by_start: BTreeMap<u64, Allocation>,
    /// The address of the allocation that each mirror stands for.
    by_mirror: HashMap<u64, u64>,
    /// The host's allocations that no kernel could use so far.
    pub unmirrored: Vec<u64>,
    /// The bytes that count against the devices' memory.
    pub in_use: usize,
    deliveries: VecDeque<Delivery>,
}

impl Allocations {
    pub fn add(&mut self, allocation: Allocation) {
        if allocation.buffer.is_none() {
            self.unmirrored.push(allocation.start);
        }
        self.by_start.insert(allocation.start, allocation);
    }

    pub fn remove(&mut self, start: u64) {
        self.by_start.remove(&start);
    }

    pub fn add_mirror(&mut self, start: u64, buffer: u64) {
        self.by_mirror.insert(buffer, start);
        if let Some(allocation) = self.get_mut(start) {
            allocation.buffer.get_or_insert(buffer);
        }
    }

    pub fn remove_mirror(&mut self, buffer: u64) {
        self.by_mirror.remove(&buffer);
    }

    pub fn get_mut(&mut self, start: u64) -> Option<&mut Allocation> {
        self.by_start.get_mut(&start)
    }

    /// The allocation that an address was derived from, in bounds or not, and freed or not.
    pub fn around(&self, address: u64) -> Option<&Allocation> {
        match sim::buffer_of(address) {
            Some((buffer, _)) => self.by_start.get(&buffer),
            None => {
                let (_, nearest) = self.by_start.range(..=address).next_back()?;
                (nearest.is_visible_to_host() && nearest.reach().contains(&address))
                    .then_some(nearest)
            }
        }
    }

    /// The allocation that one of the simulator's buffers holds or mirrors.
    pub fn in_buffer(&self, buffer: u64) -> Option<&Allocation> {
        let found = self
            .by_start
            .get(self.by_mirror.get(&buffer).unwrap_or(&buffer));
        found.filter(|it| it.freed.is_none())
    }

    /// Those that have not been freed.
    pub fn live(&self) -> impl Iterator<Item = &Allocation> {
        self.by_start.values().filter(|it| it.freed.is_none())
    }

    pub fn leaked(&self) -> impl Iterator<Item = &Allocation> {
        self.live()
            .filter(|it| it.made.is_some() && it.space != Space::Registered && !it.belongs_to_graph)
    }

    pub fn deliver(&mut self, delivery: Delivery) {
        self.deliveries.truncate(MOST_DELIVERIES - 1);
        self.deliveries.push_front(delivery);
    }

    /// The last delivery to this address.
    pub fn delivery_at(&self, address: u64) -> Option<&Delivery> {
        self.deliveries
            .iter()
            .find(|it| it.range.contains(&address))
    }
}
