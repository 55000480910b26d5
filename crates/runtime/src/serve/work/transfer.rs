//! Copies and sets, between any two kinds of memory.

use std::{ops::Range, rc::Rc};

use warpbook_device::{
    sampler,
    sim::{ByteState, Usage},
};

use super::Turn;
use crate::serve::{
    Runtime,
    allocations::{Allocation, Delivery},
    call::{Origin, Outcome},
    client::{flag, span},
    code::Code,
    mistakes,
};

/// Rows of bytes, in layers.
#[derive(Clone, Copy)]
pub struct Region {
    pub address: u64,
    /// The bytes from one row to the next, and from one layer to the next.
    pub pitches: [u64; 2],
    /// The bytes of a row, the rows of a layer, and the layers.
    pub extent: [u64; 3],
}

#[derive(Clone)]
pub struct Transfer {
    pub to: Region,
    pub from: Region,
}

#[derive(Clone)]
pub struct Fill {
    pub to: Region,
    /// The bytes of one element.
    pub pattern: Vec<u8>,
}

impl Region {
    pub fn line(address: u64, bytes: u64) -> Self {
        Self {
            address,
            pitches: [bytes; 2],
            extent: [bytes, 1, 1],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.extent.contains(&0)
    }

    fn bytes(&self) -> u64 {
        self.extent.into_iter().fold(1, u64::saturating_mul)
    }

    /// The bytes from the first to the last.
    pub fn reach(&self) -> u64 {
        let [width, height, depth] = self.extent;
        let skipped = |count: u64, pitch: u64| count.saturating_sub(1).saturating_mul(pitch);
        width
            .saturating_add(skipped(height, self.pitches[0]))
            .saturating_add(skipped(depth, self.pitches[1]))
    }

    fn rows(&self) -> Vec<Range<u64>> {
        let ([width, height, depth], [row, layer]) = (self.extent, self.pitches);
        let offsets = (0..depth).flat_map(|z| (0..height).map(move |y| z * layer + y * row));
        offsets
            .map(|offset| span(self.address.wrapping_add(offset), width))
            .collect()
    }
}

/// Ranges of addresses as offsets from `start`, with neighbours joined.
fn offsets(rows: &[Range<u64>], start: u64) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for row in rows
        .iter()
        .map(|it| (it.start - start) as usize..(it.end - start) as usize)
    {
        match ranges.last_mut() {
            Some(last) if last.end == row.start => last.end = row.end,
            _ => ranges.push(row),
        }
    }
    ranges
}

impl Runtime<'_> {
    /// Records a use of a region. It gives the allocation if only the device can reach that.
    fn touch_region(
        &mut self,
        rows: &[Range<u64>],
        usage: Usage,
        turn: &Turn,
    ) -> Outcome<Option<Allocation>> {
        let Some(allocation) = rows
            .first()
            .and_then(|it| self.allocations.around(it.start))
            .cloned()
        else {
            return Ok(None);
        };
        // The call has been checked, but a graph may run it long after.
        if allocation.freed.is_some() {
            return Err(
                mistakes::use_after_free(&turn.by.what, &allocation).fails(Code::InvalidValue)
            );
        }
        self.touch(
            &allocation,
            usage,
            offsets(rows, allocation.start),
            Vec::new(),
            turn,
        );
        if let Some(stored) = self
            .allocations
            .get_mut(allocation.start)
            .filter(|_| usage == Usage::Write)
        {
            let bytes: usize = rows.iter().map(|it| (it.end - it.start) as usize).sum();
            let before = stored.filled.as_ref().map_or(0, |(_, bytes)| *bytes);
            stored.filled = Some((turn.by.origin.clone(), before.saturating_add(bytes)));
        }
        Ok(Some(allocation).filter(|it| !it.is_visible_to_host()))
    }

    pub(super) fn copy(&mut self, transfer: &Transfer, turn: &Turn) -> Outcome {
        let (to, from) = (transfer.to.rows(), transfer.from.rows());
        let width = transfer.to.extent[0] as usize;
        let source = self.touch_region(&from, Usage::Read, turn)?;
        let target = self.touch_region(&to, Usage::Write, turn)?;
        let ends = [transfer.to, transfer.from].map(|it| self.allocations.around(it.address));
        self.usage.copied(ends, transfer.to.bytes(), turn.moment());
        self.sample_copy(transfer, transfer.to.bytes(), turn)?;
        match (source, target) {
            (Some(_), Some(_)) => {
                for (to, from) in to.iter().zip(&from) {
                    self.machine.copy(to.start, from.start, width)?;
                }
            }
            (Some(source), None) => {
                let pieces = to.into_iter().zip(from).map(|(to, from)| (to, from.start));
                self.bring_to_host(
                    &pieces.collect::<Vec<_>>(),
                    (source.start, source.start),
                    &turn.by.origin,
                )?;
            }
            (None, Some(_)) => {
                let bytes = self.client.read(&from)?;
                for (to, row) in to.iter().zip(bytes.chunks(width)) {
                    self.machine.write(to.start, row)?;
                }
            }
            (None, None) => {
                let bytes = self.client.read(&from)?;
                self.client.write(&to, &bytes)?;
            }
        }
        Ok(())
    }

    pub(super) fn fill(&mut self, fill: &Fill, turn: &Turn) -> Outcome {
        let (rows, width) = (fill.to.rows(), fill.to.extent[0] as usize);
        if let Some(it) = self.allocations.around(fill.to.address) {
            self.usage.filled(it.device, fill.to.bytes(), turn.moment());
        }
        self.sample(sampler::Work::Fill(fill.to.bytes()), Some(turn))?;
        let row = || fill.pattern.repeat(width / fill.pattern.len());
        match (
            self.touch_region(&rows, Usage::Write, turn)?,
            &fill.pattern[..],
        ) {
            (None, _) => self.client.write(&rows, &row().repeat(rows.len()))?,
            (Some(_), &[byte]) => rows
                .iter()
                .try_for_each(|it| self.machine.fill(it.start, width, byte))?,
            (Some(_), _) => rows
                .iter()
                .try_for_each(|it| self.machine.write(it.start, &row()))?,
        }
        Ok(())
    }

    /// Copies pieces of a buffer to the host, each given as its range there and its address here.
    /// Unset bytes are no mistake yet: the client tells us if the host code goes on to read one.
    pub(super) fn bring_to_host(
        &mut self,
        pieces: &[(Range<u64>, u64)],
        (allocation, buffer): (u64, u64),
        origin: &Rc<Origin>,
    ) -> Outcome {
        let (mut bytes, mut unset) = (Vec::new(), Vec::new());
        for (to, from) in pieces {
            let (done, length) = (bytes.len(), (to.end - to.start) as usize);
            bytes.resize(done + length, 0);
            let cause = self.machine.read(*from, &mut bytes[done..])?;
            let Some(states) = self.machine.states(*from, length)? else {
                continue;
            };
            let mut next = to.start;
            for run in states.chunk_by(|a, b| (*a == ByteState::Set) == (*b == ByteState::Set)) {
                unset.extend((run[0] != ByteState::Set).then(|| span(next, run.len() as u64)));
                next += run.len() as u64;
            }
            let source = (allocation, (from - buffer) as usize);
            self.allocations.deliver(Delivery {
                range: to.clone(),
                source,
                origin: origin.clone(),
                cause,
            });
        }
        self.client.write(
            &Vec::from_iter(pieces.iter().map(|(to, _)| to.clone())),
            &bytes,
        )?;
        if !unset.is_empty() {
            self.client.watch(&unset, flag::UNSET, 0)?;
        }
        Ok(())
    }
}
