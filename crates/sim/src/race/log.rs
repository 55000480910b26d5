//! The reads of an array that no write has come near yet.
//!
//! Most reads are never followed by a write that could race with them, so entering them cell by
//! cell would be wasted. The reads of a loop, a fixed stride apart, take one entry between them.

use super::cells::Hull;
use super::order::View;
use super::stamp::Stamp;
use crate::memory::Request;

struct Run {
    last: Request,
    stride: u32,
    count: u32,
    stamp: Stamp,
    view: View,
}

#[derive(Default)]
pub struct Log {
    runs: Vec<Run>,
    /// Roughly the memory that it takes.
    pub bytes: usize,
    pub hull: Hull,
}

impl Log {
    #[inline(always)]
    pub fn push(&mut self, request: &Request, stamp: Stamp, view: View) {
        self.hull.add(request);
        if let Some(run) = self.runs.last_mut()
            && run.stamp == stamp
            && run.last.has_pattern_of(request)
        {
            let stride = request.start.wrapping_sub(run.last.start);
            if run.count == 1 || run.stride == stride {
                (run.last.start, run.stride) = (request.start, stride);
                run.count += u32::from(stride != 0);
                return;
            }
        }
        self.bytes += size_of::<Run>() + request.bytes_to_keep();
        self.runs.push(Run {
            last: request.clone(),
            stride: 0,
            count: 1,
            stamp,
            view,
        });
    }

    pub fn clear(&mut self) {
        self.runs.clear();
        (self.bytes, self.hull) = Default::default();
    }

    /// Hands over every read, oldest first, and forgets them.
    pub fn drain(&mut self, mut enter: impl FnMut(&Request, Stamp, &View)) {
        for Run {
            last,
            stride,
            count,
            stamp,
            view,
        } in &mut self.runs
        {
            let end = last.start;
            for back in (0..*count).rev() {
                last.start = end.wrapping_sub(back.wrapping_mul(*stride));
                enter(last, *stamp, view);
            }
        }
        self.clear();
    }
}
