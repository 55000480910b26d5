//! `nbody convergence`: how the energy error falls as the steps get shorter.

use anyhow::Result;
use clap::{Arg, Args, ValueEnum, value_parser};
use warpbook_course::present;

use super::chart::Chart;
use super::given::Given;
use super::integrator::Scheme;
use super::machine::{Hardware, Machine};
use super::options::{Model, Place, SOFTENING_FOR_FEW, Steps, body_count, positive};
use super::output::{Output, protect, stop_cleanly, tell, write_whole};
use super::report::{Format, Row, csv};
use super::run::{Simulation, Timeline};
use super::study::{Point, Study};
use super::variant::{CPU, Variant, Width};

/// The simulator's study is of so few bodies, and begins with this step, to end in seconds.
const FEW: usize = 32;
const STEP_FOR_FEW: f64 = 1.0 / 128.0;

/// Gives an option its default, and another for a study in 128 bits. That one needs far shorter
/// steps to pass the floor of 64 bits, and so follows few bodies.
fn defaults(usual: &'static str, in_128: &'static str) -> impl FnOnce(Arg) -> Arg {
    move |option| {
        let option = option.default_value(usual);
        option.default_value_if("precision", "128", in_128)
    }
}

/// The options of the subcommand.
#[derive(Args, Debug)]
#[command(allow_negative_numbers = true)]
// A scheme shows its order only once its steps resolve every encounter.
#[command(mut_arg("time_step", defaults("1/512", "1/4096")))]
#[command(mut_arg("eta", |option| option.default_value("1/8")))]
#[command(mut_arg("interval", |option| option.default_value("1/16")))]
#[command(mut_arg("num", defaults("128", "3")))]
#[command(mut_arg("runs", defaults("4", "12")))]
#[command(
    after_help = "With 128 among the precisions, the defaults are --stage cpu --num 3 --runs 12 \
    --time_step 1/4096, and --finish 1/256 for leapfrog and 1/4 for Hermite."
)]
pub struct Convergence {
    #[command(flatten)]
    given: Given,
    /// Only this scheme
    #[arg(long)]
    scheme: Option<Scheme>,
    /// The width of the numbers; several, as in 64,128, are drawn together
    #[arg(long, default_value = "64", value_delimiter = ',')]
    precision: Vec<Width>,
    /// The stage whose kernel computes the forces, or cpu [default: one that suits each scheme]
    #[arg(long, value_name = "NAME")]
    stage: Option<String>,
    /// The number of runs: the first takes --time_step or --eta, and each halves the last
    #[arg(long, value_name = "COUNT", required = false, value_parser = value_parser!(i32).range(2..=16))]
    runs: i32,
    /// Number of bodies; the simulator gets 32, with --softening 1/16 and --time_step 1/128
    #[arg(long, visible_alias = "size", value_name = "N", required = false, value_parser = body_count, help_heading = "Bodies")]
    num: usize,
    /// The time at which to stop
    #[arg(long, default_value = "1", value_parser = positive, help_heading = "Time")]
    finish: f64,
    /// Replace the results of an earlier study
    #[arg(long, help_heading = "Files")]
    force: bool,
    #[command(flatten)]
    model: Model,
    #[command(flatten)]
    steps: Steps,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    hardware: Hardware,
    #[command(flatten)]
    format: Format,
}

impl Convergence {
    /// Runs the subcommand.
    pub fn run(&self) -> Result<()> {
        let precisions = Width::value_variants().iter().copied();
        let precisions: Vec<Width> = precisions
            .filter(|it| self.precision.contains(it))
            .collect();
        let variants = self.variants(&precisions)?;
        let machine = Machine::open(&self.hardware, &variants, &self.given)?;
        self.given.ignore_other_steps(&variants);
        let setting = self.setting(machine.simulates(variants[0]));
        for &variant in &variants {
            machine.admit(variant, setting.num)?;
        }
        let output = Output::new(&self.place, "convergence");
        let paths = [output.log("order"), output.picture("order.svg")];
        protect(&paths, self.force)?;
        stop_cleanly("Nothing was saved.".into())?;

        let study = |&variant| self.study(&machine, variant, &setting, precisions.len() > 1);
        let studies = variants.iter().map(study).collect::<Result<Vec<_>>>()?;
        let rows = studies.iter().flat_map(|study| study.rows(setting.num));
        let rows: Vec<Row> = rows.collect();

        let device = machine.name(variants[0]);
        let title = format!(
            "{} bodies to t = {} in precision {}",
            setting.num,
            self.ends(&variants),
            Vec::from_iter(precisions.iter().map(|it| it.name())).join(" and ")
        );
        let chart = Chart {
            title: &title,
            x: "time step (leapfrog) or eta (Hermite)",
            y: "worst energy error",
            series: studies.iter().map(Study::series).collect(),
        };
        write_whole(&[
            (paths[0].clone(), csv(&rows, true)?),
            (paths[1].clone(), chart.logarithmic()?.into_bytes()),
        ])?;
        let table = present::table(
            &["scheme", "dt or eta", "steps", "worst energy error"],
            &Vec::from_iter(studies.iter().flat_map(Study::cells)),
        );
        let text = format!(
            "{title} ({device})\n\n{table}\n{}\n{}\n{}",
            String::from_iter(studies.iter().map(Study::conclusion)),
            paths[0].display(),
            paths[1].display()
        );
        self.format.print(device, &rows, &text)
    }

    /// Each scheme that is asked for, in each precision.
    fn variants(&self, precisions: &[Width]) -> Result<Vec<Variant>> {
        // The narrower precisions are set beside 128 bits on the same engine.
        let cpu = precisions.contains(&Width::Quad).then_some(CPU);
        let mut variants = Vec::new();
        for &precision in precisions {
            if let Some(stage) = self.stage.as_deref().or(cpu) {
                variants.extend(Variant::all(&[stage.into()], self.scheme, Some(precision))?);
                continue;
            }
            for &scheme in Scheme::value_variants() {
                if self.scheme.is_none_or(|only| only == scheme) {
                    variants.push(Variant::choose(None, Some(scheme), Some(precision))?);
                }
            }
        }
        variants.sort_by_key(|variant| variant.scheme == Scheme::Hermite);
        Ok(variants)
    }

    /// The time at which the runs of this scheme stop.
    fn finish(&self, scheme: Scheme) -> f64 {
        match scheme {
            _ if self.given.has("finish") || !self.precision.contains(&Width::Quad) => self.finish,
            // To pass the floor of 64 bits, leapfrog's steps must be a thousand times as short.
            Scheme::Leapfrog => 1.0 / 256.0,
            Scheme::Hermite => 1.0 / 4.0,
        }
    }

    /// Those times in words.
    fn ends(&self, variants: &[Variant]) -> String {
        let [first, last] = [0, variants.len() - 1].map(|k| self.finish(variants[k].scheme));
        match first == last {
            true => first.to_string(),
            false => format!("{first} (leapfrog) or {last} (Hermite)"),
        }
    }

    fn setting(&self, on_simulator: bool) -> Setting {
        let (mut num, mut model, mut steps) = (self.num, self.model.clone(), self.steps);
        if on_simulator && !self.given.has("num") {
            num = FEW;
            if !self.given.has("softening") {
                model.softening = SOFTENING_FOR_FEW;
                if !self.given.has("time_step") {
                    steps.time_step = STEP_FOR_FEW;
                }
            }
            tell(format!(
                "The simulator gets a smaller study: {FEW} bodies, not {}, with --softening {}. --num sets that, and --stage cpu is faster.",
                self.num, model.softening
            ));
        }
        Setting { num, model, steps }
    }

    fn study(
        &self,
        machine: &Machine,
        variant: Variant,
        Setting { num, model, steps }: &Setting,
        among_precisions: bool,
    ) -> Result<Study> {
        let timeline = |k| {
            let step = steps.of(variant.scheme) / 2_f64.powi(k);
            Timeline::new(
                0.0,
                self.finish(variant.scheme),
                steps.interval,
                variant.scheme,
                step,
            )
        };
        let timelines = (0..self.runs).map(timeline).collect::<Result<Vec<_>>>()?;
        let program = machine.program(variant, model.physics(variant.precision, true))?;
        let mut points = Vec::new();
        for timeline in timelines {
            let mut run = Simulation::new(&program, model.sphere(*num)?)?;
            let steps = run.complete(timeline, |_| Ok(()))?.steps;
            let error = run.ledger.worst.energy.unwrap_or_default().abs();
            points.push(Point::new(
                timeline.step,
                steps,
                error,
                variant.precision.epsilon(),
            ));
        }
        Study::new(program, points, among_precisions)
    }
}

/// What every run of a study starts from.
struct Setting {
    num: usize,
    model: Model,
    steps: Steps,
}
