//! The program's kernels and variables, and each device's copy of the code that holds them.

use std::collections::HashMap;

use cpp_demangle::{DemangleOptions, Symbol};
use warpbook_device::sim::{self, Architecture, KernelFacts, Module};

use super::{
    Runtime,
    allocations::{Allocation, Space},
    call::{Call, Outcome, Stop, refusal},
    code::Code,
};

/// Without asking for more, a block has this much shared memory.
const PLAIN_SHARED_LIMIT: u32 = 48 << 10;

/// A kernel or a variable, as its source file has registered it.
#[derive(Clone)]
pub struct Registered {
    /// The number of that file.
    pub file: usize,
    /// Its mangled name.
    pub symbol: String,
}

#[derive(Default)]
pub struct Modules {
    /// By the address of the host's function or variable of the same name.
    pub kernels: HashMap<u64, Registered>,
    pub variables: HashMap<u64, Registered>,
    /// By the address of their memory on the host.
    pub managed: HashMap<u64, Registered>,
    /// By kernel and device.
    pub attributes: HashMap<(u64, usize), Attributes>,
    /// The PTX that the program has loaded by itself. Each counts as a further file.
    pub loaded: Vec<String>,
    /// By file and device. Code is decoded when it is first needed.
    linked: HashMap<(usize, usize), Module>,
    unoptimised: HashMap<(usize, usize), Option<Module>>,
    /// How often each kernel has been rehearsed.
    pub rehearsals: HashMap<u64, u32>,
}

/// What `cudaFuncSetAttribute` has set.
#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub most_dynamic_shared: Option<u32>,
    /// The blocks of a cluster along each axis, or 0.
    pub cluster: [u32; 3],
    pub allows_large_clusters: bool,
}

/// A kernel on one device.
#[derive(Clone)]
pub struct Kernel {
    pub function: u64,
    pub registered: Registered,
    pub device: usize,
    pub module: Module,
    pub facts: KernelFacts,
    pub architecture: Architecture,
    pub attributes: Attributes,
    pub most_dynamic_shared: u32,
}

impl Registered {
    /// Its name as C++ writes it. A long list of template arguments is left out.
    pub fn name(&self) -> String {
        let options = DemangleOptions::new().no_params().no_return_type();
        let symbol = Symbol::new(self.symbol.as_bytes()).ok();
        let name = symbol.and_then(|it| it.demangle_with_options(&options).ok());
        match name.unwrap_or_else(|| self.symbol.clone()) {
            long if long.len() > 60 => long
                .split('<')
                .next()
                .and_then(|it| it.rsplit("::").next())
                .unwrap_or(&long)
                .to_owned(),
            name => name,
        }
    }
}

impl Kernel {
    /// How many of its blocks a multiprocessor holds at a time.
    pub fn resident_blocks(&self, threads: u64, dynamic_shared: u64) -> u32 {
        let fits = threads <= self.facts.most_threads.into()
            && dynamic_shared <= self.most_dynamic_shared.into();
        match fits {
            true => self.architecture.resident_blocks(
                threads as u32,
                self.facts.shared_bytes + dynamic_shared as u32,
            ),
            false => 0,
        }
    }
}

impl Modules {
    /// After a reset, a device's variables start again from their first values.
    pub fn unload(&mut self, device: usize) {
        self.linked.retain(|key, _| key.1 != device);
        self.unoptimised.retain(|key, _| key.1 != device);
        self.attributes.retain(|key, _| key.1 != device);
    }
}

impl Runtime<'_> {
    pub(super) fn module(&mut self, call: &Call, file: usize, device: usize) -> Outcome<Module> {
        if let Some(module) = self.modules.linked.get(&(file, device)) {
            return Ok(module.clone());
        }
        let files = &self.build.files;
        let built = self.build.device_code.iter().map(|code| &code.ptx);
        let unknown = || refusal(Code::InvalidResourceHandle, "there is no such module");
        let ptx = built
            .chain(&self.modules.loaded)
            .nth(file)
            .ok_or_else(unknown)?;
        let module = match self
            .machine
            .link(ptx, &|path| files.name(path).is_some(), None)
        {
            Ok(module) => module,
            Err(finding) => {
                self.journal
                    .add(super::mistakes::of_kernel(finding, &call.origin, files));
                return Err(Stop::GiveUp);
            }
        };
        self.modules.linked.insert((file, device), module.clone());
        Ok(module)
    }

    /// The build of a kernel's file without optimisation, if there is one.
    pub(super) fn unoptimised(&mut self, kernel: &Kernel) -> Option<Module> {
        let (files, file) = (&self.build.files, kernel.registered.file);
        let linked = self
            .modules
            .unoptimised
            .entry((file, kernel.device))
            .or_insert_with(|| {
                let ptx = self.build.device_code.get(file)?.debug_ptx.as_ref()?;
                self.machine
                    .link(
                        ptx,
                        &|path| files.name(path).is_some(),
                        Some(&kernel.module),
                    )
                    .ok()
            });
        linked.clone()
    }

    pub(super) fn kernel(&mut self, call: &Call, function: u64) -> Outcome<Kernel> {
        let unknown = || {
            refusal(
                Code::InvalidResourceHandle,
                "the function is not a `__global__` one",
            )
        };
        let registered = self
            .modules
            .kernels
            .get(&function)
            .cloned()
            .ok_or_else(unknown)?;
        let module = self.module(call, registered.file, call.device)?;
        self.add_variables(&module, registered.file, call.device);
        let facts = module.kernel(&registered.symbol).ok_or_else(unknown)?;
        let attributes = self.modules.attributes.get(&(function, call.device));
        let attributes = attributes.copied().unwrap_or_default();
        let most_dynamic_shared = attributes
            .most_dynamic_shared
            .unwrap_or(PLAIN_SHARED_LIMIT.saturating_sub(facts.shared_bytes));
        Ok(Kernel {
            function,
            registered,
            device: call.device,
            module,
            facts,
            architecture: self.build.architecture,
            attributes,
            most_dynamic_shared,
        })
    }

    /// The device's memory for the variable that the host knows at this address.
    pub(super) fn symbol(&mut self, call: &Call, address: u64) -> Outcome<Allocation> {
        let unknown = || {
            let reason = "this is no `__device__` or `__constant__` variable; give the variable itself, with no `&` and no quotes";
            refusal(Code::InvalidSymbol, reason)
        };
        let mut start = address;
        if !self.modules.managed.contains_key(&address) {
            let variable = self
                .modules
                .variables
                .get(&address)
                .cloned()
                .ok_or_else(unknown)?;
            let module = self.module(call, variable.file, call.device)?;
            self.add_variables(&module, variable.file, call.device);
            (start, _) = module.variable(&variable.symbol).ok_or_else(unknown)?;
        }
        self.allocations.around(start).cloned().ok_or_else(unknown)
    }

    /// Makes a module's variables known as allocations, so that their copies and races are checked.
    fn add_variables(&mut self, module: &Module, file: usize, device: usize) {
        for variable in self.modules.variables.values().filter(|it| it.file == file) {
            if let Some((start, bytes)) = module.variable(&variable.symbol)
                && self.allocations.in_buffer(start).is_none()
            {
                self.allocations.add(Allocation::new(
                    variable.name(),
                    Space::Symbol,
                    start,
                    bytes,
                    device,
                ));
            }
        }
    }

    /// Gives a kernel's `__managed__` variables the values that the host sees.
    pub(super) fn refresh_managed_variables(&mut self, kernel: &Kernel) -> Outcome {
        let of_file = self
            .modules
            .managed
            .iter()
            .filter(|(_, it)| it.file == kernel.registered.file);
        for (&start, variable) in of_file {
            if let Some((buffer, bytes)) = kernel.module.variable(&variable.symbol) {
                let contents = self.client.read_at(start, bytes as u64)?;
                self.machine.write(buffer, &contents)?;
                self.allocations.add_mirror(start, buffer);
            }
        }
        Ok(())
    }
}

impl From<sim::MemoryError> for Stop {
    fn from(error: sim::MemoryError) -> Self {
        refusal(Code::InvalidValue, error.to_string())
    }
}
