//! `utilization burn`: a load test that keeps every chosen card multiplying, and checks it.

mod card;
mod status;

use std::{
    io::Write,
    process::ExitCode,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use warpbook_course::{Devices, Hardware, Problem, Size, present};
use warpbook_device::{Compiler, Device};

use self::{card::Card, status::Status};
use crate::matmul::{self, Distribution, Input, Product};

/// How often the gauges are read, and how often a log gets their lines.
const TICK: Duration = Duration::from_millis(200);
const LOG_EVERY: Duration = Duration::from_secs(10);
/// A card that gives no product for this long has hung.
const PATIENCE: Duration = Duration::from_secs(300);

/// How often Ctrl-C has been pressed. After once the cards stop; after twice nobody waits for them.
static INTERRUPTS: AtomicU32 = AtomicU32::new(0);

/// Load every chosen card at once with matrix products, and check each product
#[derive(clap::Args, Clone)]
#[command(allow_negative_numbers = true)]
pub struct Burn {
    /// GPU numbers such as 0,1, or sim [default: every GPU]
    #[arg(long, value_name = "LIST")]
    device: Option<Devices>,
    /// How long to go on, up to a week
    #[arg(long, value_name = "S", default_value_t = 60.0, value_parser = seconds)]
    seconds: f64,
    /// End after this many products on each card instead
    #[arg(long, value_name = "N", conflicts_with = "seconds")]
    #[arg(value_parser = value_parser!(u64).range(1..))]
    repeat: Option<u64>,
    /// The matrices' sides, as N or MxNxK [default: 4096 on a GPU]
    #[arg(long, value_name = "N")]
    size: Option<Size>,
    /// Seed of the random inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Test the alarm: flip one bit of the last card's N-th product
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    corrupt: Option<u64>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<f64> {
    let seconds = text.parse()?;
    ensure!(
        seconds > 0.0 && seconds <= 604_800.0,
        "it must be above 0, and at most 604800"
    );
    Ok(seconds)
}

fn lock(status: &Mutex<Status>) -> MutexGuard<'_, Status> {
    status.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Burn {
    /// Runs the test. The exit status is 1 if any card failed.
    pub fn run(&self) -> Result<ExitCode> {
        if let Some((corrupt, repeat)) = self.corrupt.zip(self.repeat) {
            ensure!(
                corrupt <= repeat,
                "--corrupt {corrupt} is past the last product, {repeat}"
            );
        }
        if self.device.is_none() {
            // A pass on the simulator would say nothing of the card that has gone missing.
            warpbook_device::gpu_count().context(
                "there is no card to test (`--device sim` tries the command without one)",
            )?;
        }
        let ids = self.device.clone().unwrap_or_default().resolve_all();
        let devices = ids.iter().map(|&id| Device::describe(id));
        let devices = devices.collect::<Result<Vec<_>, _>>()?;
        let hardware = Hardware::of(&devices[0]);
        let size = (self.size.clone()).unwrap_or_else(|| Product::default_size(hardware));
        let options = matmul::Options {
            distribution: Distribution::Uniform,
        };
        let product = Product::new(&options, &size, hardware)?;

        let progress = present::spinner().with_message("preparing the cards");
        let (kernels, input) = (
            card::kernels(&Compiler::find()?)?,
            product.generate(self.seed),
        );
        let cards = ids.iter().map(|&id| Card::open(id, &kernels, &input));
        let cards = cards.collect::<Result<Vec<Card>>>()?;
        ctrlc::set_handler(|| _ = INTERRUPTS.fetch_add(1, Relaxed))?;

        let work = Arc::new((product, input));
        let mut statuses = Vec::new();
        for (card, device) in cards.into_iter().zip(devices) {
            let status = Arc::new(Mutex::new(Status::new(device, work.0.work())));
            statuses.push(Arc::clone(&status));
            let (mut burn, work) = (self.clone(), Arc::clone(&work));
            burn.corrupt.take_if(|_| statuses.len() < ids.len());
            // Not joined, so that a card that hangs cannot hold up the report.
            thread::spawn(move || {
                let outcome = burn.load(&card, &work.0, &work.1, &status);
                drop(card);
                lock(&status).end(outcome.err().map(|error| format!("{error:#}")));
            });
        }
        self.watch(&statuses, &progress);
        drop(progress);

        let statuses: Vec<Status> = statuses.iter().map(|it| lock(it).clone()).collect();
        let (problem, interrupted) = (work.0.to_string(), INTERRUPTS.load(Relaxed) > 0);
        present::print(&match self.json {
            true => status::json(&statuses, &problem, interrupted)?,
            false => status::table(&statuses, &problem, interrupted),
        })?;
        let failed = statuses.iter().any(|status| status.failure.is_some());
        Ok(ExitCode::from(u8::from(failed)))
    }

    /// One card's thread.
    fn load(
        &self,
        card: &Card,
        product: &Product,
        input: &Input,
        status: &Mutex<Status>,
    ) -> Result<()> {
        card.establish(product, input)
            .context("the first product")?;
        let start = Instant::now();
        for number in 1.. {
            let checked = card.multiply(self.corrupt == Some(number));
            checked.with_context(|| format!("product {number}"))?;
            let mut status = lock(status);
            status.count(start.elapsed());
            if self.share_done(&status) >= 1.0 || INTERRUPTS.load(Relaxed) > 0 {
                break;
            }
        }
        Ok(())
    }

    fn share_done(&self, status: &Status) -> f64 {
        match self.repeat {
            Some(repeat) => status.products as f64 / repeat as f64,
            None => status.busy.as_secs_f64() / self.seconds,
        }
    }

    /// Reads and shows the gauges until every card has ended.
    fn watch(&self, statuses: &[Arc<Mutex<Status>>], progress: &indicatif::ProgressBar) {
        let mut logged: Option<Instant> = None;
        while statuses.iter().any(|status| !lock(status).ended) {
            thread::sleep(TICK);
            let mut lines = Vec::new();
            for status in statuses {
                let mut status = lock(status);
                status.silence += TICK;
                if status.silence > PATIENCE || INTERRUPTS.load(Relaxed) > 1 {
                    let silence = status.silence.as_secs();
                    status.end(Some(format!(
                        "a product that had not come after {silence} s"
                    )));
                }
                let reading = status.read_gauges();
                lines.push(status.line(reading, self.share_done(&status)));
            }
            let lines = lines.join("\n");
            if progress.is_hidden() && logged.is_none_or(|last| last.elapsed() >= LOG_EVERY) {
                logged = Some(Instant::now());
                let _ = writeln!(std::io::stderr(), "{lines}");
            }
            progress.set_message(format!("burning; Ctrl-C stops\n{lines}"));
        }
    }
}
