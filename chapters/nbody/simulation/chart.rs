//! Line charts as SVG, narrow and with large letters, so that they can be read on a phone.

use std::ops::Range;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// Colours that stay apart for colour-blind readers too.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(51, 34, 136),
    RGBColor(90, 90, 90),
];

/// The size of the picture without its title and its legend, which add rows of text.
const WIDTH: i32 = 480;
const PLOT_HEIGHT: i32 = 370;
const ROW: i32 = 26;
/// The size of all text, and the width that is allowed for a letter.
const FONT: i32 = 22;
const LETTER: i32 = 9;

/// A name for the legend, and points in the order of x.
pub type Series = (String, Vec<(f64, f64)>);

/// A chart to be drawn.
pub struct Chart<'a> {
    /// The line above it.
    pub title: &'a str,
    /// What the horizontal axis shows.
    pub x: &'a str,
    /// What the vertical axis shows.
    pub y: &'a str,
    /// Its lines.
    pub series: Vec<Series>,
}

impl Chart<'_> {
    /// Draws it on linear axes.
    pub fn linear(&self) -> Result<String> {
        let (x, y) = (self.extent(|point| point.0), self.extent(|point| point.1));
        let margin = (y.end - y.start) / 20.0;
        let y = y.start - margin..y.end + margin;
        self.draw(Axis::linear(x), Axis::linear(y), false)
    }

    /// Draws it on logarithmic axes, without the points that these cannot show.
    pub fn logarithmic(mut self) -> Result<String> {
        // The library's own logarithmic axis has no ticks below 1e-16, so the exponents are drawn.
        for (_, points) in &mut self.series {
            points.retain(|&(x, y)| x > 0.0 && y > 0.0);
            points
                .iter_mut()
                .for_each(|(x, y)| (*x, *y) = (x.log2(), y.log10()));
        }
        let whole = |range: Range<f64>| range.start.floor()..range.end.ceil();
        let x = whole(self.extent(|point| point.0));
        let y = whole(self.extent(|point| point.1));
        let is_count = x.start >= 0.0 && x.end <= 17.0;
        let plain = is_plain(10_f64.powf(y.start)) && is_plain(10_f64.powf(y.end));
        self.draw(
            Axis::of_exponents(x, move |exponent| match is_count {
                true => label(exponent.exp2(), true),
                false => power_of_two(exponent),
            }),
            Axis::of_exponents(y, move |exponent| label(10_f64.powf(exponent), plain)),
            true,
        )
    }

    /// The range of one coordinate, never empty.
    fn extent(&self, coordinate: fn(&(f64, f64)) -> f64) -> Range<f64> {
        let values = || {
            self.series
                .iter()
                .flat_map(|(_, points)| points)
                .map(coordinate)
        };
        let (low, high) = (
            values().reduce(f64::min).unwrap_or(0.0),
            values().reduce(f64::max).unwrap_or(0.0),
        );
        if high - low > 1e-9 * high.abs() + 1e-100 {
            low..high
        } else {
            low - 1.0 - low.abs() / 1e3..high + 1.0
        }
    }

    fn draw(&self, x: Axis, y: Axis, markers: bool) -> Result<String> {
        let font = || ("sans-serif", FONT).into_font();
        let title = textwrap::wrap(self.title, (WIDTH / (LETTER + 1)) as usize);
        let longest = self.series.iter().map(|(name, _)| name.len() as i32).max();
        let columns = (WIDTH / (52 + LETTER * longest.unwrap_or(0))).clamp(1, 3);
        let top = 8 + ROW * title.len() as i32;
        let rows = (self.series.len() as i32 + columns - 1) / columns;
        let size = (WIDTH as u32, (top + PLOT_HEIGHT + ROW * rows + 4) as u32);
        let mut svg = String::new();
        {
            let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            root.fill(&WHITE)?;
            let centred = TextStyle::from(font()).pos(Pos::new(HPos::Center, VPos::Top));
            for (row, line) in (0..).zip(&title) {
                root.draw_text(line, &centred, (WIDTH / 2, 10 + ROW * row))?;
            }
            let (plot, legend) = root.margin(top, 0, 0, 0).split_vertically(PLOT_HEIGHT);
            let mut chart = ChartBuilder::on(&plot)
                .margin(8)
                .margin_right(32)
                .x_label_area_size(54)
                .y_label_area_size(100)
                .build_cartesian_2d(x.range, y.range)?;
            chart
                .configure_mesh()
                .max_light_lines(0)
                .bold_line_style(BLACK.mix(0.12))
                .label_style(font())
                .x_labels(x.most_ticks.min(6))
                .y_labels(y.most_ticks)
                .x_label_formatter(&|&tick| (x.label)(tick))
                .y_label_formatter(&|&tick| (y.label)(tick))
                .x_desc(self.x)
                .y_desc(self.y)
                .draw()?;
            for (k, (name, points)) in self.series.iter().enumerate() {
                // Hollow markers tell the second round of colours from the first.
                let colour = COLOURS[k % COLOURS.len()];
                let marker = if k < COLOURS.len() {
                    colour.filled()
                } else {
                    colour.stroke_width(2)
                };
                let left = 12 + WIDTH / columns * (k as i32 % columns);
                let row = ROW / 2 + ROW * (k as i32 / columns);
                chart.draw_series(LineSeries::new(
                    points.iter().copied(),
                    colour.stroke_width(2),
                ))?;
                legend.draw(&PathElement::new(
                    [(left, row), (left + 24, row)],
                    colour.stroke_width(2),
                ))?;
                legend.draw(&Text::new(name.as_str(), (left + 30, row - 7), font()))?;
                if markers || points.len() == 1 {
                    chart.draw_series(points.iter().map(|&point| Circle::new(point, 4, marker)))?;
                    legend.draw(&Circle::new((left + 12, row), 4, marker))?;
                }
            }
            root.present()?;
        }
        Ok(svg)
    }
}

/// What an axis spans, and how all of its ticks are written.
struct Axis {
    range: Range<f64>,
    most_ticks: usize,
    label: Box<dyn Fn(f64) -> String>,
}

impl Axis {
    const MOST_TICKS: usize = 8;

    /// Its ticks are written in the way that suits the largest.
    fn linear(range: Range<f64>) -> Self {
        let plain = is_plain(range.start.abs().max(range.end.abs()));
        // Ticks are found by adding, which can miss 0 by a rounding error.
        let nothing = (range.end - range.start) / 1e6;
        Self {
            range,
            most_ticks: Self::MOST_TICKS,
            label: Box::new(move |tick| {
                label(if tick.abs() < nothing { 0.0 } else { tick }, plain)
            }),
        }
    }

    /// It runs from one whole number to another, and has no room for ticks between two.
    fn of_exponents(
        Range { start, end }: Range<f64>,
        label: impl Fn(f64) -> String + 'static,
    ) -> Self {
        let margin = (end - start) / 40.0;
        Self {
            range: start - margin..end + margin,
            most_ticks: Self::MOST_TICKS.min((end - start) as usize + 1),
            label: Box::new(label),
        }
    }
}

/// Whether a number of this size is best written with no exponent.
fn is_plain(size: f64) -> bool {
    (0.009..2e5).contains(&size)
}

/// A tick's value in few characters.
fn label(value: f64, plain: bool) -> String {
    let rounded: f64 = format!("{value:.8e}").parse().unwrap_or(value);
    if plain || value == 0.0 {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// Two, with this exponent raised beside it.
fn power_of_two(exponent: f64) -> String {
    let raised = |c: char| match c.to_digit(10) {
        Some(digit) => ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'][digit as usize],
        None => '⁻',
    };
    let exponent = (exponent.round() as i32).to_string();
    format!("2{}", String::from_iter(exponent.chars().map(raised)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The labels of the vertical axis, for a line between these values.
    fn ticks(ends: [f64; 2], logarithmic: bool) -> Vec<String> {
        let chart = Chart {
            title: "",
            x: "",
            y: "",
            series: vec![(String::new(), vec![(1.0, ends[0]), (2.0, ends[1])])],
        };
        let svg = if logarithmic {
            chart.logarithmic()
        } else {
            chart.linear()
        }
        .unwrap();
        let labels = svg.split("text-anchor=\"end\"").skip(1);
        labels
            .map(|rest| rest.lines().nth(1).unwrap().to_owned())
            .collect()
    }

    #[test]
    fn an_axis_writes_all_its_ticks_in_one_way() {
        assert_eq!(ticks([0.0, 0.018], false), ["0", "0.005", "0.01", "0.015"]);
        assert_eq!(ticks([0.0, 1.8e-3], false), ["0", "5e-4", "1e-3", "1.5e-3"]);
        assert_eq!(ticks([2e-4, 0.05], true), ["1e-4", "1e-3", "1e-2", "1e-1"]);
        assert_eq!(ticks([0.2, 50.0], true), ["0.1", "1", "10", "100"]);
        assert_eq!(ticks([0.02, 0.05], true), ["0.01", "0.1"]);
        assert_eq!(ticks([2e-21, 5e-20], true), ["1e-21", "1e-20", "1e-19"]);
    }
}
