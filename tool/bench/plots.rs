//! The book's plots: a bar for each stage, and the roofline.

use anyhow::Result;
use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use warpbook::catalogue;
use warpbook_course::{Chapter, Timing, ceiling::Ceiling, present::figure};

use super::{Page, record::Record};

const WIDTH: u32 = 640;
/// The SVG's sizes come out a fifth smaller than this: 1/32 of the width, which a phone can show.
const FONT: (&str, u32) = ("sans-serif", 25);
/// Colours that show on both a light and a dark page. Black becomes the page's text colour.
const OURS: RGBColor = RGBColor(58, 134, 200);
const BASELINE: RGBColor = RGBColor(140, 140, 140);

/// Every plot.
pub fn all(record: &Record) -> Result<Vec<Page>> {
    let chapters = catalogue().iter();
    let measured = chapters.filter(|chapter| !record.rows(chapter.name).is_empty());
    let bars = measured.map(|chapter| bars(record, chapter));
    bars.chain([roofline(record)]).collect()
}

/// Draws an SVG to be included in a page, whose width and theme it then follows.
fn inline_svg(
    name: &str,
    label: &str,
    height: u32,
    draw: impl FnOnce(&DrawingArea<SVGBackend, Shift>) -> Result<()>,
) -> Result<Page> {
    let mut svg = String::new();
    draw(&SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area())?;
    let size = format!(r#"width="{WIDTH}" height="{height}""#);
    let svg = svg.replacen(&size, &format!(r#"role="img" aria-label="{label}""#), 1);
    // The book brings its own font, so the labels take the same room on every machine.
    let svg = svg.replace(r#" font-family="sans-serif""#, "");
    // A blank line would end the HTML block in Markdown.
    let svg = svg.replace("#000000", "currentColor").replace("\n\n", "\n");
    Ok((format!("{name}.svg"), svg))
}

fn text_at(side: HPos) -> TextStyle<'static> {
    TextStyle::from(FONT).pos(Pos::new(side, VPos::Center))
}

fn bars(record: &Record, chapter: &Chapter) -> Result<Page> {
    const ROW: i32 = 34;
    const LEFT: i32 = 150;
    const LONGEST: f64 = 290.0;
    let rows = record.rows(chapter.name).iter();
    let mut timed: Vec<_> = rows
        .filter_map(|row| Some((row, row.timing.as_ref()?)))
        .collect();
    let unit = timed.first().map(|(_, timing)| timing.unit);
    timed.retain(|(_, timing)| Some(timing.unit) == unit);
    let best = timed
        .iter()
        .map(|(_, timing)| timing.rate)
        .fold(0.0, f64::max);

    let label = format!("The rate of each stage of {}", chapter.name);
    inline_svg(
        chapter.name,
        &label,
        ROW as u32 * timed.len() as u32,
        |area| {
            for (top, (row, Timing { rate, unit, .. })) in (0..).step_by(ROW as usize).zip(timed) {
                let (end, middle) = (LEFT + 1 + (LONGEST * rate / best) as i32, top + ROW / 2);
                let colour = if row.file.is_some() { OURS } else { BASELINE };
                area.draw(&Rectangle::new(
                    [(LEFT, top + 4), (end, top + ROW - 4)],
                    colour.filled(),
                ))?;
                area.draw_text(&row.name, &text_at(HPos::Right), (LEFT - 8, middle))?;
                area.draw_text(
                    &format!("{} {unit}", figure(*rate)),
                    &text_at(HPos::Left),
                    (end + 8, middle),
                )?;
            }
            Ok(())
        },
    )
}

/// A stage on the roofline: its operations for each byte of data, and how many
/// trillion of them it does in a second.
fn place(record: &Record, chapter: &Chapter, stage: &str) -> Option<(f64, f64)> {
    let row = record
        .rows(chapter.name)
        .iter()
        .find(|row| row.name == stage)?;
    let timing = row.timing.as_ref()?;
    let operations_each = match chapter.stage(stage).ok()?.ceiling() {
        // A histogram adds once for each value of four bytes.
        Some((Ceiling::Read, _)) => 0.25,
        Some((_, flops)) => flops,
        None => 1.0,
    };
    let per_second = timing.rate * timing.unit.scale() * operations_each;
    Some((
        per_second * timing.median_ms / 1e3 / row.bytes? as f64,
        per_second / 1e12,
    ))
}

fn roofline(record: &Record) -> Result<Page> {
    const SHOWN: [(&str, &[&str]); 3] = [
        ("histogram", &["base", "reduction", "tuned"]),
        ("matmul", &["naive", "tuned", "tensor"]),
        ("nbody", &["naive", "mutual"]),
    ];
    let (narrowest, widest) = (0.1, 1e7);
    let ceiling = |kind: Ceiling| {
        record
            .ceilings
            .get(&kind)
            .copied()
            .unwrap_or(1.0)
            .clamp(1e-3, 1e6)
    };
    let (read, peak) = (ceiling(Ceiling::Read) / 1e3, ceiling(Ceiling::Fp32));

    inline_svg(
        "roofline",
        "The first and last stages of three chapters under the card's roofline",
        480,
        |area| {
            let mut chart = ChartBuilder::on(area)
                .margin(12)
                .margin_right(30)
                .x_label_area_size(62)
                .y_label_area_size(82)
                .build_cartesian_2d(
                    (narrowest..widest).log_scale(),
                    (peak / 3e4..peak * 4.0).log_scale(),
                )?;
            let decade = |value: &f64| {
                if *value < 1e4 {
                    value.to_string()
                } else {
                    format!("{value:.0e}")
                }
            };
            chart
                .configure_mesh()
                .disable_mesh()
                .label_style(FONT)
                .x_label_formatter(&decade)
                .y_label_formatter(&decade)
                .x_desc("operations for each byte of data")
                .y_desc("trillion operations a second")
                .draw()?;
            let roof = [
                (narrowest, narrowest * read),
                (peak / read, peak),
                (widest, peak),
            ];
            chart.draw_series(LineSeries::new(roof, BASELINE.stroke_width(2)))?;

            for (name, stages) in SHOWN {
                let chapter = catalogue().iter().filter(|chapter| chapter.name == name);
                let points = chapter.flat_map(|it| {
                    stages
                        .iter()
                        .filter_map(|stage| Some((place(record, it, stage)?, stage)))
                });
                chart.draw_series(points.map(|(point, stage)| {
                    // Clear of the roof, on whichever side of it the point lies.
                    let shift = if point.1 > peak { -12 } else { 12 };
                    EmptyElement::at(point)
                        + Circle::new((0, 0), 5, OURS.filled())
                        + Text::new(format!("{name} {stage}"), (9, shift), text_at(HPos::Left))
                }))?;
            }
            Ok(())
        },
    )
}
