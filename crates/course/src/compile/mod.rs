//! A kernel file on its way to a device, with the compiler's complaints turned into findings.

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

use crate::{Finding, Kind, Profile, Source};

/// The file's name as the compiler sees it when the simulator will run it. A fixed name keeps the
/// PTX, and so the findings, the same wherever the file lies.
const SIMULATED_NAME: &str = "kernel.cu";

type Defines = Vec<(String, String)>;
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
    built: Arc<Mutex<HashMap<(Target, Defines), Outcome>>>,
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
        Ok(Some(device.load(&*self.compile_with(&compiler, target)?)?))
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

    /// Turns "the simulator lacks this" into a compile error if no GPU has it either. Code for
    /// the simulator does not pass through the assembler, which is what checks inline PTX.
    pub(crate) fn blame_invalid_assembly(&self, findings: &mut [Finding]) {
        let outcome = self.compile(Target::Gpu(sim::ARCHITECTURE));
        let Some(Rejected(errors)) = outcome.err().and_then(|it| it.downcast().ok()) else {
            return;
        };
        // An instruction that asks for another `.target` exists, on a newer GPU.
        let Some(error) = errors.first().filter(|it| !it.message.contains(".target")) else {
            return;
        };
        for limit in findings
            .iter_mut()
            .filter(|it| it.kind == Kind::Unsupported)
        {
            (limit.kind, limit.message) = (Kind::Compile, error.message.clone());
            limit.cure.clear();
        }
    }

    fn compile_with(&self, compiler: &Compiler, target: Target) -> Result<Arc<Compiled>> {
        let built = || self.built.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (target, self.defines.clone());
        let known = built().get(&key).cloned();
        let outcome = match known {
            Some(outcome) => outcome,
            None => (self.build(compiler, target))
                .with_context(|| format!("cannot check {}", self.source.file))?,
        };
        built().insert(key, outcome.clone());
        Ok(outcome?)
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
        let bare = Request {
            // A profiler finds the source by this name.
            name: if matches!(target, Target::Gpu(_)) {
                file
            } else {
                SIMULATED_NAME
            }
            .to_owned(),
            source: text.clone(),
            kernels: Vec::new(),
            defines: self.defines.clone(),
            target,
        };
        let whole = Request {
            source: format!("{text}\n\n{}", signature::assertions(&self.signatures)),
            kernels: self
                .signatures
                .iter()
                .map(|it| signature::name(it).to_owned())
                .collect(),
            ..bare.clone()
        };
        let rejection = match compiler.compile(&whole)? {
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
