//! What the program's debug information and text say about a call.

mod text;
mod variables;

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
};

use addr2line::gimli::{self, EndianSlice, NativeEndian};
use anyhow::{Context, Result};
use object::{Object, ObjectSection};
use serde::Deserialize;
use warpbook_device::Site;

pub(crate) use self::{
    text::{first_argument, is_bare_call},
    variables::Variable,
};
use crate::files::Files;

type Reader<'a> = EndianSlice<'a, NativeEndian>;

/// One function's place on a thread's stack.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Frame {
    /// The instruction that it has come to.
    pub instruction: u64,
    /// Its first instruction.
    pub function: u64,
    /// Its stack pointer, which is where the frame of the function that it calls begins.
    pub stack_pointer: u64,
    /// Its frame pointer, on x86-64.
    pub frame_pointer: u64,
}

pub(crate) struct Symbols<'a> {
    files: &'a Files,
    lines: addr2line::Context<Reader<'a>>,
    dwarf: gimli::Dwarf<Reader<'a>>,
    sites: RefCell<HashMap<u64, Option<Site>>>,
    variables: OnceCell<variables::Index>,
}

impl<'a> Symbols<'a> {
    pub fn new(executable: &'a [u8], files: &'a Files) -> Result<Self> {
        let file = object::File::parse(executable).context("cannot read the built program")?;
        let load = || {
            gimli::Dwarf::load(|id| -> Result<Reader<'a>, object::Error> {
                let section = file.section_by_name(id.name());
                let bytes = section.map_or(Ok(&[][..]), |it| it.data())?;
                Ok(EndianSlice::new(bytes, NativeEndian))
            })
        };
        Ok(Self {
            files,
            lines: addr2line::Context::from_dwarf(load()?)?,
            dwarf: load()?,
            sites: RefCell::default(),
            variables: OnceCell::new(),
        })
    }

    /// The program's own lines on a stack, from the innermost outwards.
    pub fn sites(&self, stack: &[Frame]) -> Vec<Site> {
        let mut known = self.sites.borrow_mut();
        let mut site = |frame: &Frame| {
            let found = known.entry(frame.instruction).or_insert_with(|| {
                let location = self.lines.find_location(frame.instruction).ok()??;
                let file = self.files.name(location.file?)?;
                Some(Site {
                    file,
                    line: location.line?,
                })
            });
            found.clone()
        };
        // The outermost frame has no caller, and so no address to return to.
        let mut sites: Vec<Site> = stack
            .iter()
            .filter(|it| it.instruction < u64::MAX)
            .filter_map(&mut site)
            .collect();
        sites.dedup();
        sites
    }

    /// The global variable, or the local one on this stack, that holds `address`.
    pub fn variable_at(&self, address: u64, stack: &[Frame]) -> Option<Variable> {
        let index = self
            .variables
            .get_or_init(|| variables::Index::new(&self.dwarf));
        index.find(address, stack)
    }
}
