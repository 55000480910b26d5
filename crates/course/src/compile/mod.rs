//! A kernel file on its way to a device, with the compiler's complaints turned into findings.

mod assembly;
mod log;
mod signature;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result};
use warpbook_device::{
    Compiled, Compiler, Device, Module, Target,
    compiler::{Rejection, Request},
    sim,
};

pub(crate) use self::signature::name as kernel_name;
use crate::{Finding, Kind, Profile, Source};

/// The file's name as the compiler sees it when the simulator will run it. A fixed name keeps the
/// PTX, and so the findings, the same wherever the file lies.
const SIMULATED_NAME: &str = "kernel.cu";

type Defines = Vec<(String, String)>;
type ByBuild<T> = Mutex<HashMap<(Target, Defines), T>>;
type Outcome = Result<Arc<Compiled>, Rejected>;

/// A file that does not compile, or lacks a kernel that its stage launches.
#[derive(Clone, Debug)]
pub struct Rejected(pub Vec<Finding>);

impl std::error::Error for Rejected {}

impl std::fmt::Display for Rejected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lines = self
            .0
            .iter()
            .map(|it| format!("{}:{}: {}", it.file, it.line, it.message));
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

/// One kernel file with its macros. It is compiled once for each target, and clones share that.
#[derive(Clone)]
pub struct Kernels {
    compiler: Compiler,
    source: Arc<Source>,
    signatures: Vec<&'static str>,
    defines: Defines,
    debug: bool,
    built: Arc<ByBuild<Outcome>>,
    /// What one simulator has loaded serves any other.
    decoded: Arc<ByBuild<Module>>,
}

impl Kernels {
    /// A file that must define these kernels, each given as `name(parameters)`.
    pub fn new(compiler: &Compiler, source: Source, signatures: &[&'static str]) -> Self {
        Self {
            compiler: compiler.clone(),
            source: Arc::new(source),
            signatures: signatures.to_vec(),
            defines: Vec::new(),
            debug: false,
            built: Arc::default(),
            decoded: Arc::default(),
        }
    }

    /// The same file with more macros.
    pub fn defining(
        &self,
        defines: impl IntoIterator<Item = (impl ToString, impl ToString)>,
    ) -> Self {
        let mut kernels = self.clone();
        let defines = defines
            .into_iter()
            .map(|(name, value)| (name.to_string(), value.to_string()));
        kernels.defines.extend(defines);
        kernels
    }

    /// The same file, unoptimised when it goes to the simulator.
    pub(crate) fn unoptimised(&self) -> Self {
        Self {
            debug: true,
            ..self.clone()
        }
    }

    /// The file.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The compiler.
    pub fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    /// The line of the first kernel's name, for findings that have no better place.
    pub(crate) fn first_line(&self) -> u32 {
        let first = self.signatures.first();
        first
            .and_then(|it| self.source.line_of(signature::name(it)))
            .unwrap_or(1)
    }

    /// Compiles the file for `device` and loads it. A fault of the file is a [`Rejected`] error.
    pub fn load(&self, device: &Device) -> Result<Option<Module>> {
        if self.signatures.is_empty() {
            return Ok(None);
        }
        let target = match device.properties().target() {
            Target::Simulator if self.debug => Target::SimulatorDebug,
            target => target,
        };
        let compiler = self.compiler.suited_to(device.properties())?;
        let load = || Ok(device.load(&*self.compile_with(&compiler, target)?)?);
        match target {
            Target::Gpu(_) => load().map(Some),
            _ => self.once(&self.decoded, target, load).map(Some),
        }
    }

    /// Compiles the file. A fault of the file is a [`Rejected`] error.
    pub fn compile(&self, target: Target) -> Result<Arc<Compiled>> {
        self.compile_with(&self.compiler, target)
    }

    /// The constant indices past an array's end, on lines that ran. Even unoptimised code has lost
    /// the array's name there, so only the compiler's warning tells.
    pub(crate) fn constant_overruns(&self, ran: &Profile) -> Vec<Finding> {
        let Ok(compiled) = self.compile(Target::SimulatorDebug) else {
            return Vec::new();
        };
        let lines = log::overruns(&compiled.log, SIMULATED_NAME);
        let mut lines = lines.filter(|&line| ran.lines.keys().any(|site| site.line == line));
        let message = "a constant index on this line is outside its array";
        let cure = "an array of N elements has the indices 0 to N - 1";
        let file = &self.source.file;
        let finding = |line| Finding::new(Kind::OutOfBounds, file, line, message.to_owned(), cure);
        Vec::from_iter(lines.next().map(finding))
    }

    /// Whether the file may have a fault that only the assembler would find. Assembling takes time,
    /// so inline PTX that is also in the `trusted` text is taken on trust.
    pub(crate) fn needs_assembling(&self, trusted: &str) -> bool {
        assembly::is_in_doubt(&self.source.text, trusted)
    }

    /// What the assembler of an sm_80 card has against a file that compiles for the simulator.
    pub(crate) fn assemble(&self) -> Result<Option<Finding>> {
        let request = self.request(Target::Gpu(sim::ARCHITECTURE));
        let Err(Rejection::Errors(log)) = self.compiler.compile(&self.with_signatures(&request))?
        else {
            return Ok(None);
        };
        let compiled = self.compile(Target::Simulator).ok();
        Ok(compiled.and_then(|it| {
            assembly::finding(&log, &String::from_utf8_lossy(&it.image), &self.source)
        }))
    }

    fn compile_with(&self, compiler: &Compiler, target: Target) -> Result<Arc<Compiled>> {
        let cause = || format!("cannot check {}", self.source.file);
        let build = || self.build(compiler, target).with_context(cause);
        Ok(self.once(&self.built, target, build)??)
    }

    /// What `table` has for this target and these macros, which is made if there is nothing yet.
    fn once<T: Clone>(
        &self,
        table: &ByBuild<T>,
        target: Target,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let table = || table.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (target, self.defines.clone());
        let known = table().get(&key).cloned();
        let value = known.map_or_else(make, Ok)?;
        table().insert(key, value.clone());
        Ok(value)
    }

    fn request(&self, target: Target) -> Request {
        let name = match target {
            // A profiler finds the source by this name.
            Target::Gpu(_) => &self.source.file,
            _ => SIMULATED_NAME,
        };
        Request {
            name: name.to_owned(),
            source: self.source.text.clone(),
            kernels: Vec::new(),
            defines: self.defines.clone(),
            target,
        }
    }

    /// The same request, which also finds the kernels and holds them to their signatures.
    fn with_signatures(&self, bare: &Request) -> Request {
        let names = self
            .signatures
            .iter()
            .map(|it| signature::name(it).to_owned());
        Request {
            source: format!(
                "{}\n\n{}",
                bare.source,
                signature::assertions(&self.signatures)
            ),
            kernels: names.collect(),
            ..bare.clone()
        }
    }

    fn build(&self, compiler: &Compiler, target: Target) -> Result<Outcome> {
        let Source { file, text } = &*self.source;
        let refuse = |message: String, cure: &str| {
            Ok(Err(Rejected(vec![Finding::new(
                Kind::Compile,
                file,
                1,
                message,
                cure,
            )])))
        };
        if text.contains('\0') {
            return refuse(
                "this is a binary file, not source code".to_owned(),
                "save it as plain text",
            );
        }
        let bare = self.request(target);
        let rejection = match compiler.compile(&self.with_signatures(&bare))? {
            Ok(compiled) => return Ok(Ok(Arc::new(compiled))),
            // A missing brace also upsets the assertions, so see what the file does without them.
            Err(Rejection::Errors(log)) => match compiler.compile(&bare)? {
                Ok(_) => {
                    return Ok(Err(Rejected(signature::findings(
                        &log,
                        &self.signatures,
                        &self.source,
                    ))));
                }
                Err(rejection) => rejection,
            },
            Err(limit) => limit,
        };
        match rejection {
            Rejection::Errors(log) => {
                Ok(Err(Rejected(log::findings(&log, &bare.name, &self.source))))
            }
            Rejection::Limit(limit) => refuse(
                format!("the compiler {limit}"),
                "look for a template or a macro that expands without end, or a huge unrolled loop or array",
            ),
        }
    }
}
