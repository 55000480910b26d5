//! Chapters and their stages.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    sync::Arc,
};

use anyhow::{Result, anyhow};
use warpbook_device::Compiler;

use crate::{
    Attainment, Goal, Host, Kernels, Parameters, Problem, Properties, Source, Technique,
    compile::kernel_name,
    counts::Counts,
    experiment::{Experiment, Typed},
    program,
    rate::Ceiling,
    source::stub_of,
    suggest,
};

/// What a process that a stage's host code has started does, in place of `main`.
type ChildMain = fn() -> Result<()>;

/// One problem, taken from its plainest kernel to its fastest.
pub struct Chapter {
    /// The name of its binary and its folders.
    pub name: &'static str,
    /// One line on what it teaches.
    pub about: &'static str,
    /// Its stages and baselines, in the order of the table.
    pub stages: fn() -> Vec<Stage>,
}

impl Chapter {
    /// The stage or baseline of this name.
    pub fn stage(&self, name: &str) -> Result<Stage> {
        let stages = (self.stages)();
        let found = stages.iter().find(|stage| stage.name == name).cloned();
        found.ok_or_else(|| {
            let names: Vec<&str> = stages.iter().map(|stage| stage.name.as_str()).collect();
            anyhow!(
                "{} has no stage `{name}`. {}",
                self.name,
                suggest(name, &names)
            )
        })
    }

    /// Whether the student writes the host code too.
    pub fn is_program(&self) -> bool {
        (self.stages)().iter().any(|stage| stage.program.is_some())
    }

    /// The stages that have a kernel to write.
    pub fn exercises(&self) -> Vec<Stage> {
        let mut stages = (self.stages)();
        stages.retain(|stage| stage.solution().is_some());
        stages
    }
}

/// A finished kernel file, built into the binary by [`solution!`](crate::solution).
#[derive(Clone, Copy)]
pub struct Solution {
    /// The path below `solutions/` and `kernels/`, such as `histogram/01_base.cu`.
    pub path: &'static str,
    /// The file's text, with its marked regions.
    pub text: &'static str,
}

/// Builds in the file at this path below `solutions/`.
#[macro_export]
macro_rules! solution {
    ($path:literal) => {
        $crate::Solution {
            path: $path,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/solutions/", $path)),
        }
    };
}

impl Solution {
    /// The built-in text, ready to check.
    pub fn source(&self) -> Source {
        Source::decode(format!("solutions/{}", self.path), self.text.as_bytes())
    }

    /// The file that a student starts from.
    pub fn stub(&self) -> String {
        stub_of(self.text)
    }
}

/// What a row of the table is.
#[derive(Clone, Copy)]
pub enum Role {
    /// A kernel to write.
    Exercise(Solution),
    /// The same work on the CPU.
    Cpu,
    /// The vendor's library, of which the other rows show their share.
    Library,
}

/// A row of a chapter's table, and all that it takes to fill it.
#[derive(Clone)]
pub struct Stage {
    /// The name for `--stage`.
    pub name: String,
    /// Whether it is an exercise or a baseline.
    pub role: Role,
    /// The kernels that the file must define, each as `name(parameters)`.
    pub signatures: Vec<&'static str>,
    /// The parameters' usual values.
    pub defaults: Parameters,
    /// Its technique goals, from [`with_goals`](crate::with_goals).
    pub techniques: Vec<Technique>,
    /// Those of its technique goals that are written in Rust.
    pub goals: Vec<Goal>,
    optional_signatures: Vec<&'static str>,
    pub(crate) largest: usize,
    pub(crate) stays_here: bool,
    pub(crate) no_estimate: Option<&'static str>,
    pub(crate) child: Option<(&'static str, ChildMain)>,
    allowed: BTreeMap<&'static str, Vec<u32>>,
    requirement: fn(&Properties) -> Result<(), String>,
    pub(crate) experiment: Arc<dyn Experiment>,
    /// Its problem, if it is a stage of a program chapter.
    pub(crate) program: Option<Arc<program::Problem>>,
}

impl Stage {
    /// An exercise, named after its file: `03_fewer_atomics.cu` is `fewer-atomics`.
    pub fn new<P: Problem>(solution: Solution, host: Host<P>) -> Self {
        let (_, file) = solution.path.split_once('_').unwrap_or_default();
        let name = file.trim_end_matches(".cu").replace('_', "-");
        Self::with_role::<P>(&name, Role::Exercise(solution), host)
    }

    /// The row `cpu`, which runs at a size of at most `largest`.
    pub fn cpu<P: Problem>(largest: usize, host: Host<P>) -> Self {
        Self::with_role::<P>("cpu", Role::Cpu, host).capped(largest)
    }

    /// The row of the vendor's library. On a GPU it runs beside any stage of the chapter.
    pub fn library<P: Problem>(name: &str, host: Host<P>) -> Self {
        Self::with_role::<P>(name, Role::Library, host)
    }

    fn with_role<P: Problem>(name: &str, role: Role, host: Host<P>) -> Self {
        Self::with_experiment(name, role, Arc::new(Typed::<P>(host)))
    }

    pub(crate) fn of_program(name: &str, role: Role, problem: &Arc<program::Problem>) -> Self {
        Self {
            program: Some(problem.clone()),
            // It is a process of its own already.
            stays_here: true,
            requirement: |_| match cfg!(target_os = "linux") {
                true => Ok(()),
                false => Err("it needs Linux, or WSL on Windows".to_owned()),
            },
            ..Self::with_experiment(name, role, Arc::new(problem.clone()))
        }
    }

    fn with_experiment(name: &str, role: Role, experiment: Arc<dyn Experiment>) -> Self {
        Self {
            name: name.to_owned(),
            role,
            signatures: Vec::new(),
            optional_signatures: Vec::new(),
            defaults: Parameters::default(),
            techniques: Vec::new(),
            goals: Vec::new(),
            largest: usize::MAX,
            stays_here: matches!(role, Role::Cpu),
            no_estimate: None,
            child: None,
            allowed: BTreeMap::new(),
            requirement: |_| Ok(()),
            experiment,
            program: None,
        }
    }

    /// Adds a kernel that the file must define, such as `"scale(float* values, int n)"`.
    pub fn kernel(mut self, signature: &'static str) -> Self {
        self.signatures.push(signature);
        self
    }

    /// Adds a kernel that a file may leave out, as one from before the stage had it does.
    /// [`Run::kernel`](crate::Run::kernel) then has none of that name.
    pub fn optional_kernel(mut self, signature: &'static str) -> Self {
        self.optional_signatures.push(signature);
        self
    }

    /// Lets `--threads` choose any whole number of warps.
    pub fn threads(self, default: u32) -> Self {
        self.threads_among(default, (32..=1024).step_by(32))
    }

    /// Lets `--threads` choose among these.
    pub fn threads_among(mut self, default: u32, allowed: impl IntoIterator<Item = u32>) -> Self {
        self.defaults.threads = Some(default);
        self.allowed.insert("threads", Vec::from_iter(allowed));
        self
    }

    /// Lets `--unroll` choose in this range.
    pub fn unroll(self, default: u32, allowed: RangeInclusive<u32>) -> Self {
        self.unroll_among(default, allowed)
    }

    /// Lets `--unroll` choose among these.
    pub fn unroll_among(mut self, default: u32, allowed: impl IntoIterator<Item = u32>) -> Self {
        self.defaults.unroll = Some(default);
        self.allowed.insert("unroll", Vec::from_iter(allowed));
        self
    }

    /// Measures the stage at a size of at most `largest`, whatever `--size` says.
    pub fn capped(mut self, largest: usize) -> Self {
        self.largest = largest;
        self
    }

    /// Measures the stage in the calling process and not in a child, and also on the simulator:
    /// for host code that talks to other processes.
    pub fn in_this_process(mut self) -> Self {
        self.stays_here = true;
        self
    }

    /// Gives this reason in place of an estimate: for host code whose own time is what counts.
    pub fn without_estimate(mut self, reason: &'static str) -> Self {
        self.no_estimate = Some(reason);
        self
    }

    /// Runs `main` in each process that the host code starts with `child::command(role)`.
    pub fn with_child(mut self, role: &'static str, main: ChildMain) -> Self {
        self.child = Some((role, main));
        self
    }

    /// Adds a technique goal that is written in Rust.
    pub fn goal(mut self, goal: Goal) -> Self {
        self.goals.push(goal);
        self
    }

    /// Keeps the stage off a device that `requirement` refuses. It is then judged on the simulator
    /// alone, or skipped if that is refused too.
    pub fn needs(mut self, requirement: fn(&Properties) -> Result<(), String>) -> Self {
        self.requirement = requirement;
        self
    }

    /// The finished kernel file. A baseline has none.
    pub fn solution(&self) -> Option<Solution> {
        match self.role {
            Role::Exercise(solution) => Some(solution),
            Role::Cpu | Role::Library => None,
        }
    }

    /// The macros that these parameters give the kernel file. A file whose stub does not speak of
    /// one is free to use its name for something else.
    pub fn defines(&self, parameters: Parameters) -> Vec<(String, String)> {
        let text = self.solution().map_or("", |solution| solution.text);
        let macros = [
            ("THREADS", parameters.threads),
            ("UNROLL", parameters.unroll),
        ];
        let used = macros.into_iter().filter(|(name, _)| text.contains(name));
        used.filter_map(|(name, value)| Some((name.to_owned(), value?.to_string())))
            .collect()
    }

    /// The problem's [`CEILING`](Problem::CEILING).
    pub fn ceiling(&self) -> Option<(Ceiling, f64)> {
        self.experiment.ceiling()
    }

    /// Each set of further macros that the stage's checks compile its file with.
    pub fn define_sets(&self) -> BTreeSet<Vec<(String, String)>> {
        self.experiment
            .awkward()
            .iter()
            .map(|case| case.defines())
            .collect()
    }

    /// Says why the stage cannot run on this device, if it cannot.
    pub fn runs_on(&self, device: &Properties) -> Result<(), String> {
        (self.requirement)(device)?;
        let Some(problem) = &self.program else {
            return Ok(());
        };
        device.offers(problem.architecture)?;
        let (needed, own) = (problem.oldest_card, device.architecture);
        match device.is_simulator() || own >= needed {
            true => Ok(()),
            false => Err(format!(
                "it needs sm_{needed} or later, and this card is sm_{own}"
            )),
        }
    }

    /// The name of the host function that the file must define, if this is a program chapter's stage.
    pub fn function_name(&self) -> Option<&str> {
        let problem = self.program.as_ref()?;
        Some(match problem.is_whole_program {
            true => "main",
            false => &problem.function.name,
        })
    }

    /// The names of the kernels that the file must define.
    pub(crate) fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.signatures.iter().map(|it| kernel_name(it))
    }

    /// How a run did against each technique goal, with the cure for a miss.
    pub(crate) fn judge_technique(&self, counts: &Counts) -> Result<Vec<(Attainment, &str)>> {
        let as_data = self
            .techniques
            .iter()
            .map(|it| Ok((it.judge(counts)?, it.cure.as_str())));
        let in_rust = self
            .goals
            .iter()
            .map(|it| Ok((it.judge(counts.profile, counts.steps), it.cure)));
        as_data.chain(in_rust).collect()
    }

    /// Says why the stage cannot run with these parameters, if it cannot.
    pub(crate) fn accepts(&self, parameters: Parameters) -> Result<(), String> {
        for (option, value) in [
            ("threads", parameters.threads),
            ("unroll", parameters.unroll),
        ] {
            if let Some((value, allowed)) = value.zip(self.allowed.get(option))
                && !allowed.contains(&value)
            {
                let mut choices: Vec<String> = allowed.iter().map(u32::to_string).collect();
                if choices.len() > 8 {
                    choices.splice(3..choices.len() - 1, ["...".to_owned()]);
                }
                let choices = choices.join(", ");
                return Err(format!(
                    "`{}` takes --{option} {choices}, not {value}",
                    self.name
                ));
            }
        }
        Ok(())
    }
}

impl Kernels {
    /// A file as the kernels of `stage`.
    pub fn of(stage: &Stage, compiler: &Compiler, source: Source, parameters: Parameters) -> Self {
        let optional = stage.optional_signatures.iter();
        let present = optional.filter(|it| source.line_of(kernel_name(it)).is_some());
        let signatures: Vec<_> = stage.signatures.iter().chain(present).copied().collect();
        Self::new(compiler, source, &signatures).defining(stage.defines(parameters))
    }
}
