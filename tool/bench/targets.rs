//! The top stages at full size, each beside what it has to beat.

use warpbook::catalogue;
use warpbook_course::{ceiling::Ceiling, present::figure};

use super::record::Record;
use Yardstick::{Absolute, Cub, ReadCeiling, Row};

/// The size of the histograms.
pub const VALUES: u32 = 1 << 28;
/// Their bin counts.
pub const BINS: [u32; 3] = [8, 256, 4096];
/// The columns of [`rows`].
pub const HEADINGS: [&str; 6] = ["work", "rate", "against", "ratio", "goal", "met"];

/// What a rate is divided by.
#[derive(Clone, Copy)]
enum Yardstick {
    ReadCeiling,
    /// CUB with this many bins.
    Cub(u32),
    /// Another row of the same command: the name to show, and the row's own.
    Row(&'static str, &'static str),
    /// Nothing: the goal is a rate, on an H100.
    Absolute,
}

struct Target {
    work: String,
    command: String,
    stage: &'static str,
    yardstick: Yardstick,
    goal: f64,
}

/// The program chapters' targets. At a default size, the chapter's own run has the figures.
#[rustfmt::skip]
const PROGRAMS: &[(&str, &str, &str, Yardstick, f64)] = &[
    ("scan", "sum", "2^28 floats", Row("CUB", "cub-sum"), 1.01),
    ("scan", "tuned", "2^28 ints", Row("CUB", "cub-scan"), 1.05),
    ("scan", "compact", "2^28 ints", Row("CUB", "cub-select"), 1.05),
    ("stencil", "tuned", "8192x8192, 7x7", Row("a copy", "copy-image"), 0.75),
    ("stencil", "heat", "512x512x512", Row("a copy", "copy-box"), 0.8),
    ("sorting", "tuned", "2^28 keys", Row("CUB", "cub"), 1.0),
    ("sparse", "tuned", "power-law, 27 a row", CUSPARSE, 1.05),
    ("sparse --stage tuned --entries 67108864", "tuned", "power-law, 16 a row", CUSPARSE, 1.05),
    ("sparse --stage tuned --kind banded", "tuned", "banded, 27 a row", CUSPARSE, 1.05),
    (SHORT_ROWS, "softmax", "128 columns", Row("a copy", "copy"), 0.9),
    ("attention", "softmax", "4096 columns", Row("a copy", "copy"), 0.9),
    (LONG_ROWS, "softmax", "32768 columns", Row("a copy", "copy"), 0.9),
    (SHORT_ROWS, "norm", "128 columns", Row("a copy", "copy-rows"), 0.9),
    ("attention", "norm", "4096 columns", Row("a copy", "copy-rows"), 0.9),
    (LONG_ROWS, "norm", "32768 columns", Row("a copy", "copy-rows"), 0.9),
    // That rate is 1.52 ms.
    ("attention", "tuned", "4x16x4096x128", Absolute, 361.7),
    ("hopper", "tuned", "BF16, 4096", CUBLAS, 1.0),
    ("hopper --stage tuned --size 8192", "tuned", "BF16, 8192", CUBLAS, 1.0),
    ("hopper", "flash", "4x16x4096x128", Absolute, 600.0),
];
const SHORT_ROWS: &str = "attention --stage softmax --stage norm --size 2097152x128";
const LONG_ROWS: &str = "attention --stage softmax --stage norm --size 8192x32768";
const CUBLAS: Yardstick = Row("cuBLAS", "cublas");
const CUSPARSE: Yardstick = Row("cuSPARSE", "cusparse");

fn targets() -> Vec<Target> {
    let mut all = Vec::new();
    let mut add =
        |command: &str, stage: &'static str, input: &str, yardstick: Yardstick, goal: f64| {
            let work = format!("{} {stage}, {input}", chapter_of(command));
            all.push(Target {
                work,
                command: command.to_owned(),
                stage,
                yardstick,
                goal,
            });
        };

    let histogram = |bins: u32, distribution: &str| {
        format!(
            "histogram --stage tuned --size {VALUES} --bins {bins} --distribution {distribution}"
        )
    };
    for bins in BINS {
        for distribution in ["uniform", "equal", "zipf"] {
            let input = format!("{bins} bins, {distribution}");
            add(
                &histogram(bins, distribution),
                "tuned",
                &input,
                ReadCeiling,
                0.97,
            );
        }
    }
    for bins in BINS {
        add(
            &histogram(bins, "uniform"),
            "tuned",
            &format!("{bins} bins, uniform"),
            Cub(bins),
            1.7,
        );
    }

    let matmul = |size: &str| format!("matmul --stage tuned --stage tensor --size {size}");
    for (size, goal) in [
        ("1024", 0.8),
        ("4096", 0.95),
        ("8192", 0.95),
        ("4097x4095x4099", 0.8),
    ] {
        add(&matmul(size), "tuned", size, CUBLAS, goal);
    }
    for (size, goal) in [("1024", 1.0), ("4096", 1.3), ("8192", 1.3)] {
        add(&matmul(size), "tensor", size, CUBLAS, goal);
    }

    let large = "nbody --stage shared --stage mutual --size 1048576";
    add(large, "shared", "N = 2^20", Absolute, 1750.0);
    add(large, "mutual", "N = 2^20", Absolute, 2700.0);
    add(
        "nbody --stage split --size 4096",
        "split",
        "N = 4096",
        Absolute,
        750.0,
    );
    add(
        "nbody --stage hermite --size 1048576",
        "hermite",
        "FP64, N = 2^20",
        Absolute,
        480.0,
    );

    for &(command, stage, input, yardstick, goal) in PROGRAMS {
        add(command, stage, input, yardstick, goal);
    }
    all
}

/// The command lines that measure each chapter and then the targets, each once.
pub fn commands() -> Vec<String> {
    let mut commands = Vec::from_iter(catalogue().iter().map(|it| it.name.to_owned()));
    for Target { command, .. } in targets() {
        if !commands.contains(&command) {
            commands.push(command);
        }
    }
    commands
}

/// The chapter that a command line runs.
pub fn chapter_of(command: &str) -> &str {
    command.split(' ').next().unwrap_or_default()
}

/// A line for each target.
pub fn rows(record: &Record) -> Vec<Vec<String>> {
    targets().iter().map(|target| target.row(record)).collect()
}

impl Target {
    fn row(&self, record: &Record) -> Vec<String> {
        let timing = record.timing(&self.command, self.stage);
        let (name, base) = match self.yardstick {
            Yardstick::ReadCeiling => (
                Some("read ceiling"),
                record.ceilings.get(&Ceiling::Read).copied(),
            ),
            Yardstick::Cub(bins) => {
                let peer = record.cub.iter().flatten().find(|peer| peer.bins == bins);
                (Some("CUB"), peer.map(|peer| peer.rate))
            }
            Yardstick::Row(name, row) => (
                Some(name),
                record.timing(&self.command, row).map(|it| it.rate),
            ),
            Yardstick::Absolute => (None, Some(1.0)),
        };
        let score = timing.zip(base).map(|(timing, base)| timing.rate / base);
        let met = score.map_or(
            "skipped",
            |score| if score >= self.goal { "yes" } else { "no" },
        );
        let cells = [
            Some(self.work.clone()),
            timing.map(|timing| format!("{} {}", figure(timing.rate), timing.unit)),
            name.zip(base)
                .map(|(name, base)| format!("{name}, {}", figure(base))),
            name.and(score).map(|ratio| format!("{ratio:.3}")),
            Some(name.map_or_else(|| figure(self.goal), |_| format!("{:.2}", self.goal))),
            Some(met.to_owned()),
        ];
        cells.map(Option::unwrap_or_default).into()
    }
}
