//! A launch's ties to the program that made it.

use super::step::Step;
use crate::address;
use crate::footprint::Recorder;
use crate::{Host, Mirror};

pub struct Attachment<'a> {
    pub host: &'a mut dyn Host,
    /// The buffer in which `grid.sync()` counts blocks, or 0.
    pub workspace: u64,
    pub footprints: Recorder,
    /// The host's memory that has been touched so far, with the slot of each buffer.
    mirrors: Vec<(Mirror, usize)>,
    pub wild_address: Option<u64>,
}

impl<'a> Attachment<'a> {
    pub fn new(host: &'a mut dyn Host, workspace: u64, buffers: usize) -> Attachment<'a> {
        Attachment {
            host,
            workspace,
            footprints: Recorder::new(buffers),
            mirrors: Vec::new(),
            wild_address: None,
        }
    }

    /// The slot of the buffer that mirrors a host's address, and the address of its first byte.
    pub fn mirrored(&self, address: u64) -> Option<(usize, u64)> {
        let mut mirrors = self.mirrors.iter();
        let (mirror, slot) = mirrors.find(|(mirror, _)| mirror.reach.contains(&address))?;
        Some((*slot, mirror.start))
    }
}

impl Step<'_, '_> {
    /// Fetches the host's memory around `address` at its first use, if kernels may use it.
    #[cold]
    pub fn fetch_mirror(&mut self, address: u64) -> Option<()> {
        let attachment = self.launch.memory.attachment.as_mut()?;
        (address::split(address).is_none() && attachment.mirrored(address).is_none())
            .then_some(())?;
        let mut mirror = attachment.host.mirror(address)?;
        let (_, slot) = address::split(mirror.buffer)?;
        let store = &mut self.launch.regions.get_mut(slot)?.store;
        store.absorb(&std::mem::take(&mut mirror.contents));
        attachment.mirrors.push((mirror, slot));
        Some(())
    }
}
