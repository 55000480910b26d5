//! What a series of ever shorter steps shows: the order of a scheme, and where rounding hides it.

use anyhow::{Context, Result};
use serde_json::json;

use super::chart::Series;
use super::integrator::Scheme;
use super::machine::Program;
use super::report::{Row, row};

/// One run.
pub struct Point {
    /// The time step, or eta.
    step: f64,
    steps: u64,
    error: f64,
    /// Whether rounding alone can explain the error.
    is_rounding: bool,
}

impl Point {
    /// A run of so many `steps`, whose numbers are good to `epsilon`.
    pub fn new(step: f64, steps: u64, error: f64, epsilon: f64) -> Self {
        Self {
            step,
            steps,
            error,
            // Each step rounds, and the roundings add up like a random walk.
            is_rounding: error <= epsilon * (8.0 + steps as f64).sqrt(),
        }
    }
}

/// The runs of one scheme in one precision.
pub struct Study {
    exec: String,
    scheme: Scheme,
    /// Named only where there are several.
    precision: Option<&'static str>,
    points: Vec<Point>,
    order: f64,
}

impl Study {
    /// Fits the order. `among_precisions` says that other precisions are shown beside this one.
    pub fn new(program: Program, points: Vec<Point>, among_precisions: bool) -> Result<Self> {
        let order = order(&points).with_context(|| {
            format!(
                "{} has no order to fit: that needs some error, and a --time_step below --interval",
                program.name
            )
        })?;
        Ok(Self {
            exec: program.name,
            scheme: program.scheme,
            precision: among_precisions.then_some(program.precision.name()),
            points,
            order,
        })
    }

    fn label(&self, name: &str) -> String {
        match self.precision {
            Some(precision) => format!("{name} ({precision})"),
            None => name.to_owned(),
        }
    }

    /// Its rows of the log.
    pub fn rows(&self, num: usize) -> impl Iterator<Item = Row> {
        self.points.iter().map(move |point| {
            let mut row = row([
                ("exec", json!(self.exec)),
                ("N", json!(num)),
                ("dt_or_eta", json!(point.step)),
                ("step", json!(point.steps)),
                ("energy_error_worst", json!(point.error)),
                ("order", json!(self.order)),
            ]);
            row.extend(self.precision.map(|name| ("precision".into(), json!(name))));
            row
        })
    }

    /// Its rows of the table.
    pub fn cells(&self) -> impl Iterator<Item = Vec<String>> {
        self.points.iter().map(|point| {
            vec![
                self.label(&self.exec),
                point.step.to_string(),
                point.steps.to_string(),
                format!("{:.2e}", point.error),
            ]
        })
    }

    /// Its line in the chart.
    pub fn series(&self) -> Series {
        let name = format!(
            "{}: order {:.2}",
            self.label(self.scheme.name()),
            self.order
        );
        (
            name,
            self.points.iter().map(|it| (it.step, it.error)).collect(),
        )
    }

    /// The order, and which runs show it.
    pub fn conclusion(&self) -> String {
        let (name, all) = (self.series().0, self.points.len());
        match above_floor(&self.points).len() {
            runs if runs == all => format!("{name}\n"),
            0 | 1 => format!("{name}, which says little: rounding sets these errors\n"),
            runs => format!("{name} in the first {runs} runs, until rounding sets the error\n"),
        }
    }
}

/// The runs before the first whose error may be all rounding.
fn above_floor(points: &[Point]) -> &[Point] {
    &points[..points.iter().take_while(|it| !it.is_rounding).count()]
}

/// The order that the runs above the floor show, or all of them if those are too few.
fn order(points: &[Point]) -> Option<f64> {
    let fit = |points: &[Point]| {
        let points = points.iter().filter(|it| it.error > 0.0);
        slope(&Vec::from_iter(points.map(|it| (it.step, it.error))))
    };
    fit(above_floor(points)).or_else(|| fit(points))
}

/// The least-squares slope of log y against log x, if there is one.
fn slope(points: &[(f64, f64)]) -> Option<f64> {
    let logs = || points.iter().map(|(x, y)| ((x / points[0].0).ln(), y.ln()));
    let mean = logs().map(|(x, _)| x).sum::<f64>() / points.len() as f64;
    let slope = logs().map(|(x, y)| (x - mean) * y).sum::<f64>()
        / logs().map(|(x, _)| (x - mean).powi(2)).sum::<f64>();
    slope.is_finite().then_some(slope)
}
