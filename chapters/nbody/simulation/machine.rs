//! From a variant to an integrator: finding its kernels, checking them, and loading them on a device.

use std::{cell::OnceCell, fmt};

use anyhow::{Result, bail, ensure};
use clap::Args;
use warpbook_course::{
    Devices, KernelChoice, Kernels, Kind, Run, Session, Settings, Stage, Task, Verdict, Workbook,
    present,
};
use warpbook_device::{Compiler, Device, DeviceId};

use super::arrays::{Memory, Real, defines};
use super::cpu;
use super::given::Given;
use super::hermite::DeviceHermite;
use super::integrator::{Integrator, Physics, Precision, Scheme};
use super::leapfrog::{DeviceLeapfrog, own_force};
use super::memory::ensure_room;
use super::output::tell;
use super::state::{SIMULATOR_BODIES, State};
use super::variant::{CPU, Variant, Width};
use crate::nbody::{CHAPTER, Force};

/// What a run keeps of a body on the host, with the copies that a snapshot takes, and some to spare.
const BYTES_A_BODY: u64 = 640;

/// Which kernels run, and where.
#[derive(Args, Debug)]
#[command(next_help_heading = "Kernels")]
pub struct Hardware {
    #[command(flatten)]
    choice: KernelChoice,
    /// auto (the first GPU, else the simulator), sim, or a GPU's number
    #[arg(long, default_value = "auto")]
    device: Devices,
    /// Where the bodies are kept
    #[arg(long, default_value = "explicit")]
    memory: Memory,
}

/// A kernel file that may not run, because it is still the stub or fails its check.
#[derive(Debug)]
pub struct Unfit(String);

impl std::error::Error for Unfit {}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The chosen device.
pub struct Machine<'a> {
    hardware: &'a Hardware,
    device: Device,
    /// Found when first needed, since that may take a download and `cpu` has no use for it.
    compiler: OnceCell<Compiler>,
}

impl<'a> Machine<'a> {
    /// Opens the device that `variants` are to run on.
    pub fn open(hardware: &'a Hardware, variants: &[Variant], given: &Given) -> Result<Self> {
        let staged = variants
            .iter()
            .filter(|variant| variant.stage != CPU)
            .count();
        ensure!(
            hardware.choice.kernel.is_none() || staged == 1,
            "--kernel needs exactly one --stage with a kernel, to say what the file is for"
        );
        let ids = if staged == 0 {
            given.ignore(&["memory"], "the stage cpu has no device");
            vec![DeviceId::Simulator]
        } else {
            hardware.device.resolve()
        };
        let [id] = ids[..] else {
            bail!(
                "a simulation runs on one device, and --device lists {}",
                ids.len()
            )
        };
        Ok(Self {
            hardware,
            device: Device::open(id)?,
            compiler: OnceCell::new(),
        })
    }

    /// Whether this variant would run on the simulator.
    pub fn simulates(&self, variant: Variant) -> bool {
        variant.stage != CPU && self.device.properties().is_simulator()
    }

    /// Whether the driver ends a kernel after about 2 s.
    pub fn has_time_limit(&self) -> bool {
        self.device.properties().has_time_limit()
    }

    /// Refuses a run of more bodies than this variant can take, before any is made or read.
    pub fn admit(&self, variant: Variant, num: usize) -> Result<()> {
        ensure!(
            num <= SIMULATOR_BODIES || !self.simulates(variant),
            "{num} bodies are too many for the simulator: its limit is {SIMULATOR_BODIES}, and --stage cpu takes more"
        );
        let copies = if variant.precision == Width::Quad {
            2
        } else {
            1
        };
        ensure_room(
            copies * BYTES_A_BODY * num as u64,
            &format!("a run of {num} bodies"),
        )
    }

    /// The name of what runs this variant.
    pub fn name(&self, variant: Variant) -> &str {
        if variant.stage == CPU {
            CPU
        } else {
            &self.device.properties().name
        }
    }

    /// Checks and loads the kernels of `variant`.
    pub fn program(&self, variant: Variant, physics: Physics) -> Result<Program> {
        let Variant {
            stage,
            scheme,
            precision,
        } = variant;
        let name = if stage == scheme.name() {
            stage.to_owned()
        } else {
            format!("{}:{stage}", scheme.name())
        };
        let (choice, memory) = (&self.hardware.choice, self.hardware.memory);
        let parts = if stage == CPU {
            Parts::Cpu
        } else if variant.is_plain() {
            let force = self.load(&self.task(stage, choice)?, Vec::new())?;
            let mut mover = self.task(
                "leapfrog",
                &KernelChoice {
                    kernel: None,
                    ..choice.clone()
                },
            )?;
            if mover
                .stage
                .solution()
                .is_some_and(|solution| mover.source.is_same_code(&solution.stub()))
            {
                mover = self
                    .task(
                        "leapfrog",
                        &KernelChoice {
                            solution: true,
                            ..KernelChoice::default()
                        },
                    )
                    .unwrap_or(mover);
                tell(format!(
                    "You have not written `leapfrog` yet, so kick and drift come from {}.",
                    mover.source.file
                ));
            }
            Parts::Plain {
                stage,
                force,
                mover: self.load(&mover, defines(physics))?,
            }
        } else {
            Parts::Whole(self.load(&self.task(stage, choice)?, defines(physics))?)
        };
        Ok(Program {
            name,
            scheme,
            precision,
            physics,
            memory,
            parts,
        })
    }

    fn task(&self, name: &str, choice: &KernelChoice) -> Result<Task> {
        let stage: Stage = CHAPTER.stage(name)?;
        Ok(Task::new(
            &stage,
            choice.source(&stage, &Workbook::find()?)?,
        ))
    }

    fn load(&self, task: &Task, defines: Vec<(&str, String)>) -> Result<Run> {
        let Task {
            stage,
            source,
            parameters,
        } = task;
        let found = self
            .compiler
            .get()
            .cloned()
            .map_or_else(Compiler::find, Ok)?;
        let compiler = self.compiler.get_or_init(|| found);
        // The built-in solutions are checked by the tests. Any other text is checked now.
        if stage
            .solution()
            .is_none_or(|solution| solution.source().text != source.text)
        {
            let row = Session::new(compiler.clone(), Settings::default())?.check(task)?;
            let on_gpu = !self.device.properties().is_simulator();
            let excused = |kind| kind == Kind::Technique || (kind == Kind::Unsupported && on_gpu);
            if row.verdict == Verdict::Todo {
                bail!(Unfit(format!(
                    "{} is still the stub: write it, or choose another --stage, or --solution",
                    source.file
                )));
            } else if !row.findings.iter().all(|finding| excused(finding.kind)) {
                bail!(Unfit(format!(
                    "{}{} must pass its check before it can run a simulation",
                    present::feedback(&row),
                    source.file
                )));
            }
        }
        let kernels = Kernels::of(stage, compiler, source.clone(), *parameters);
        Run::on(&self.device, &kernels.defining(defines), *parameters)
    }
}

/// A variant that is ready to take bodies.
pub struct Program {
    /// The scheme and the stage, as in `leapfrog:split`.
    pub name: String,
    /// The scheme.
    pub scheme: Scheme,
    /// The width of its numbers.
    pub precision: Width,
    /// The law of the force.
    pub physics: Physics,
    memory: Memory,
    parts: Parts,
}

enum Parts {
    Cpu,
    /// One stage has all the kernels.
    Whole(Run),
    /// One stage has the force, and `leapfrog` the rest.
    Plain {
        stage: &'static str,
        force: Run,
        mover: Run,
    },
}

impl Program {
    /// An integrator that holds these bodies.
    pub fn load(&self, start: &State) -> Result<Integrator<'_>> {
        let n = start.bodies.len();
        match &self.parts {
            Parts::Cpu => Ok(cpu::load(start, self.scheme, self.physics, self.precision)),
            Parts::Whole(run) if self.physics.precision == Precision::Single => {
                self.whole::<f32>(run, start)
            }
            Parts::Whole(run) => self.whole::<f64>(run, start),
            Parts::Plain {
                stage,
                force,
                mover,
            } => {
                let launch = Force::new(stage, force, n)?;
                let softening_squared = self.physics.softening.powi(2) as f32;
                let force = Box::new(move |bodies: &_, field: &_| {
                    launch.launch(force, bodies, field, softening_squared)
                });
                Ok(Integrator::Leapfrog(Box::new(DeviceLeapfrog::<f32>::new(
                    mover,
                    force,
                    start,
                    self.memory,
                )?)))
            }
        }
    }

    fn whole<'a, R: Real>(&self, run: &'a Run, start: &State) -> Result<Integrator<'a>> {
        Ok(match self.scheme {
            Scheme::Leapfrog => {
                let force = own_force::<R>(run, start.bodies.len(), self.physics.softening)?;
                Integrator::Leapfrog(Box::new(DeviceLeapfrog::new(
                    run,
                    force,
                    start,
                    self.memory,
                )?))
            }
            Scheme::Hermite => Integrator::Hermite(
                Box::new(DeviceHermite::<R>::new(
                    run,
                    start,
                    self.physics,
                    self.memory,
                )?),
                None,
            ),
        })
    }
}
