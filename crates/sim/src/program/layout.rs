//! Where the shared arrays of a module for Hopper lie in a block's memory.
//!
//! Each array has addresses of its own, which tell a stray index. But a `wgmma` descriptor keeps
//! only the low 18 bits of one, and a swizzle depends on them. So in those bits the arrays are
//! packed as on a card: after the driver's own kilobyte, with the dynamic array last.

use crate::ptx::{Function, Source, Space, Statement, Variable};
use std::collections::HashMap;

/// The bytes that the driver keeps for itself.
pub const RESERVED_BYTES: u32 = 1024;
/// The addresses that a descriptor can tell apart.
pub const WINDOW: u32 = 1 << 18;

pub struct Layout {
    /// The start of each static array, by the address of its declaration.
    starts: HashMap<usize, u32>,
    dynamic: u32,
    dynamic_align: u32,
}

impl Layout {
    pub fn new(source: &Source) -> Layout {
        let mut layout = Layout {
            starts: HashMap::new(),
            dynamic: 0,
            dynamic_align: 16,
        };
        let functions = |is_kernel| {
            source
                .functions
                .iter()
                .filter(move |it| it.is_kernel == is_kernel)
        };
        let common = source
            .variables
            .iter()
            .chain(functions(false).flat_map(declared));
        let common_end = layout.pack(common, RESERVED_BYTES);
        let ends = functions(true).map(|kernel| layout.pack(declared(kernel), common_end));
        let end = ends.max().unwrap_or(common_end);
        layout.dynamic = end.next_multiple_of(layout.dynamic_align) % WINDOW;
        layout
    }

    pub fn start(&self, variable: &Variable) -> u32 {
        let known = self.starts.get(&std::ptr::from_ref(variable).addr());
        known.copied().unwrap_or(self.dynamic)
    }

    /// Places the shared ones among some variables from `end` on, and tells where they end.
    fn pack<'v>(&mut self, variables: impl Iterator<Item = &'v Variable<'v>>, mut end: u32) -> u32 {
        for variable in variables.filter(|it| it.space == Space::Shared) {
            let align = variable.align.min(WINDOW);
            if variable.bytes == 0 {
                self.dynamic_align = self.dynamic_align.max(align);
                continue;
            }
            // Bulk copies move pieces of 16 bytes, which should not straddle an array's own.
            let least = if variable.bytes < 16 { 1 } else { 16 };
            let start = end.next_multiple_of(align.max(least)) % WINDOW;
            self.starts
                .insert(std::ptr::from_ref(variable).addr(), start);
            end = start + variable.bytes % WINDOW;
        }
        end
    }
}

fn declared<'f>(function: &'f Function<'f>) -> impl Iterator<Item = &'f Variable<'f>> {
    function
        .body
        .iter()
        .filter_map(|statement| match statement {
            Statement::Declare(variable) => Some(variable),
            _ => None,
        })
}
