//! What is known of each card under load, and how it is shown.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use warpbook_course::{
    Properties, Unit, Verdict,
    present::{self, BAD, STRONG, cell},
};
use warpbook_device::Reading;

/// NVML's figures look back by up to a second, so earlier ones still show the idle card.
const SETTLING: Duration = Duration::from_secs(1);

/// One card's progress.
#[derive(Clone)]
pub struct Status {
    /// The products that were right, and the time that they took.
    pub products: u64,
    pub busy: Duration,
    /// How long the card has been watched since it last answered. A pause adds nothing to it.
    pub silence: Duration,
    pub ended: bool,
    pub failure: Option<String>,
    device: Properties,
    flops_each: f64,
    readings: Vec<Reading>,
}

impl Status {
    pub fn new(device: Properties, flops_each: f64) -> Self {
        Self {
            products: 0,
            busy: Duration::ZERO,
            silence: Duration::ZERO,
            ended: false,
            failure: None,
            device,
            flops_each,
            readings: Vec::new(),
        }
    }

    /// Counts a right product.
    pub fn count(&mut self, busy: Duration) {
        (self.products, self.busy, self.silence) = (self.products + 1, busy, Duration::ZERO);
    }

    /// Ends the card's test, unless it has ended.
    pub fn end(&mut self, failure: Option<String>) {
        if !self.ended {
            (self.ended, self.failure) = (true, failure);
        }
    }

    /// Reads the gauges, and keeps the reading if it is one of the card under load.
    pub fn read_gauges(&mut self) -> Reading {
        let reading = Reading::of(&self.device);
        if self.busy > SETTLING && !self.ended {
            self.readings.push(reading);
        }
        reading
    }

    /// The live line.
    pub fn line(&self, reading: Reading, share_done: f64) -> String {
        let whole = |value: Option<f64>| value.map_or("-".to_owned(), |it| format!("{it:.0}"));
        format!(
            "  device {}  {:>3.0}% done  {:>7} products  utilization {:>3}%  {:>2} °C  {:>4} MHz  {:>3} W{}",
            self.device.id,
            100.0 * share_done.min(1.0),
            self.products,
            whole(reading.utilization_percent),
            whole(reading.temperature_celsius),
            whole(reading.clock_mhz),
            whole(reading.power_watts),
            if self.failure.is_some() {
                "  FAILED"
            } else {
                ""
            },
        )
    }

    fn summary(&self) -> Value {
        let (mean, seconds) = (Reading::mean(&self.readings), self.busy.as_secs_f64());
        let temperatures = self.readings.iter().filter_map(|it| it.temperature_celsius);
        let is_timed = !self.device.is_simulator() && self.products > 0;
        let flops = self.flops_each * self.products as f64;
        json!({
            "device": self.device.id.to_string(),
            "name": self.device.name,
            "bus": self.device.bus,
            "verdict": if self.failure.is_some() { Verdict::Fail } else { Verdict::Pass },
            "failure": self.failure,
            "products": self.products,
            "seconds": is_timed.then_some(seconds),
            "rate": is_timed.then(|| Unit::Flops.rate(flops, seconds * 1e3)),
            "unit": Unit::Flops,
            "utilization_percent": mean.utilization_percent,
            "hottest_celsius": temperatures.reduce(f64::max),
            "clock_mhz": mean.clock_mhz,
            "power_watts": mean.power_watts,
        })
    }
}

/// The report for `--json`.
pub fn json(cards: &[Status], problem: &str, interrupted: bool) -> Result<String> {
    let cards: Vec<Value> = cards.iter().map(Status::summary).collect();
    let report =
        json!({ "schema": 1, "problem": problem, "interrupted": interrupted, "cards": cards });
    Ok(serde_json::to_string_pretty(&report)? + "\n")
}

/// The report for people: a table, and a line on each card that failed.
pub fn table(cards: &[Status], problem: &str, interrupted: bool) -> String {
    const COLUMNS: [(&str, &str); 9] = [
        ("\ndevice", "device"),
        ("\nname", "name"),
        ("right\nproducts", "products"),
        ("rate\nTFLOP/s", "rate"),
        ("utilization\npercent", "utilization_percent"),
        ("hottest\n°C", "hottest_celsius"),
        ("clock\nMHz", "clock_mhz"),
        ("power\nwatts", "power_watts"),
        ("\nverdict", "verdict"),
    ];
    let row = |summary: Value| COLUMNS.map(|(_, key)| cell(&summary[key])).to_vec();
    let rows: Vec<Vec<String>> = cards.iter().map(Status::summary).map(row).collect();
    let early = if interrupted { ", stopped early" } else { "" };
    let mut text = format!("{STRONG}burn{STRONG:#}: {problem}{early}\n\n");
    text += &present::table(&COLUMNS.map(|(heading, _)| heading), &rows);
    for (entry, card) in cards.iter().enumerate() {
        let Properties { id, name, bus, .. } = &card.device;
        let which = match card.device.is_simulator() {
            true => format!("simulator {entry}"),
            false => format!("GPU {id}, the {name} at {bus},"),
        };
        if let Some(failure) = &card.failure {
            text += &format!("\n{BAD}{which} failed{BAD:#} on {failure}\n");
        }
    }
    text
}
