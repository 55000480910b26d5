//! A small input, its answer and a kernel's output, laid side by side.

use std::ops::Range;

use bytemuck::Pod;

use crate::compare::{Expected, is_poison};

/// What fits under a finding on a screen of 80 columns.
const WIDEST: usize = 63;
const MOST_ROWS: usize = 10;
const MOST_COLUMNS: usize = 8;
const DIGITS: i32 = 5;
const WRONG: char = '*';

/// One array, as a grid of numbers under a title.
#[derive(Clone, Debug)]
pub struct Panel {
    title: String,
    columns: usize,
    /// Each ends in [`WRONG`] or a space.
    cells: Vec<String>,
}

impl Panel {
    /// An input, with so many `columns` to a row.
    pub fn input<T: Copy + Into<f64>>(name: &str, columns: usize, values: &[T]) -> Self {
        let cells = values.iter().map(|&value| number(value.into()) + " ");
        Self {
            title: name.to_owned(),
            columns,
            cells: cells.collect(),
        }
    }

    /// The answers, and the output with its wrong elements marked.
    pub fn output<T: Pod + Into<f64>>(
        name: &str,
        columns: usize,
        got: &[T],
        answers: impl IntoIterator<Item = Expected>,
    ) -> [Self; 2] {
        let mut expected = vec![" ".to_owned(); got.len()];
        let mut shown = Self::input(&format!("got {name}"), columns, got);
        for answer in answers.into_iter().filter(|it| it.index < got.len()) {
            let value = got[answer.index];
            expected[answer.index] = number(answer.value) + " ";
            if is_poison(&value) {
                shown.cells[answer.index] = format!("unset{WRONG}");
            } else if !answer.is_near(value.into()) {
                shown.cells[answer.index] = format!("{}{WRONG}", number(value.into()));
            }
        }
        let expected = Self {
            title: format!("expected {name}"),
            columns,
            cells: expected,
        };
        [expected, shown]
    }

    /// The same, for an output that must equal its answer.
    pub fn exact<T: Pod + Into<f64>>(
        name: &str,
        columns: usize,
        got: &[T],
        answer: &[T],
    ) -> [Self; 2] {
        let answers = answer.iter().enumerate().map(|(index, &value)| Expected {
            index,
            value: value.into(),
            tolerance: 0.0,
        });
        Self::output(name, columns, got, answers)
    }

    fn rows(&self) -> usize {
        self.cells.len().div_ceil(self.columns)
    }

    /// The title and these rows, all of one width.
    fn lines(&self, rows: Range<usize>) -> Vec<String> {
        let rows: Vec<_> = (self
            .cells
            .chunks(self.columns)
            .take(rows.end)
            .skip(rows.start))
        .collect();
        let cell = rows.concat().iter().map(String::len).max().unwrap_or(0);
        let row = |cells: &&[String]| {
            let padded: Vec<_> = cells.iter().map(|it| format!("{it:>cell$}")).collect();
            padded.join(" ")
        };
        let lines = [format!("{} ", self.title)].into_iter();
        let lines: Vec<String> = lines.chain(rows.iter().map(row)).collect();
        let width = lines.iter().map(String::len).max().unwrap_or(0);
        lines.iter().map(|it| format!("{it:>width$}")).collect()
    }
}

/// The panels with their rows numbered, or nothing if they are too large to take in.
pub(crate) fn side_by_side(panels: &[Panel]) -> Option<String> {
    let rows = shown_rows(panels)?;
    // The answer and the output come last, and stay together if they can.
    let (inputs, outputs) = panels.split_at(panels.len().saturating_sub(2));
    let mut bands: Vec<Vec<Vec<String>>> = Vec::new();
    let width = |band: &[Vec<String>]| band.iter().map(|it| it[0].len() + 2).sum::<usize>();
    for group in inputs.chunks(1).chain([outputs]) {
        let group = Vec::from_iter(group.iter().map(|panel| panel.lines(rows.clone())));
        match bands.last_mut() {
            Some(band) if width(band) + width(&group) <= WIDEST => band.extend(group),
            _ if width(&group) <= WIDEST => bands.push(group),
            _ => bands.extend(group.into_iter().map(|lines| vec![lines])),
        }
    }
    let mut text = String::new();
    for band in bands {
        for at in 0..band.iter().map(Vec::len).max().unwrap_or(0) {
            let index = at
                .checked_sub(1)
                .map(|row| format!("{}:", rows.start + row));
            let mut line = format!("{:>4}", index.unwrap_or_default());
            for lines in &band {
                let (part, width) = (lines.get(at).map_or("", String::as_str), lines[0].len());
                line += &format!("  {part:width$}");
            }
            text += line.trim_end();
            text += "\n";
        }
    }
    Some(format!("{text}{WRONG} marks a wrong value"))
}

/// All rows if they are few. Of arrays that are equally long, those around the first wrong one.
fn shown_rows(panels: &[Panel]) -> Option<Range<usize>> {
    let longest = panels.iter().map(Panel::rows).max()?;
    let first_wrong = panels.iter().find_map(|panel| {
        let at = panel.cells.iter().position(|it| it.ends_with(WRONG))?;
        Some(at / panel.columns)
    })?;
    let start = (first_wrong.saturating_sub(2)).min(longest.saturating_sub(MOST_ROWS));
    let fits =
        |it: &Panel| it.columns <= MOST_COLUMNS && (longest <= MOST_ROWS || it.rows() == longest);
    panels.iter().all(fits).then_some(start..start + MOST_ROWS)
}

/// A whole number in full, and any other to a few digits.
fn number(value: f64) -> String {
    match value.abs() {
        size if size < 1e10 && value.fract() == 0.0 || !value.is_finite() => value.to_string(),
        size @ 1e-3..1e5 => {
            let decimals = (DIGITS - 1 - size.log10().floor() as i32).min(DIGITS) as usize;
            let text = format!("{value:.decimals$}");
            text.parse()
                .map_or(text, |rounded: f64| rounded.to_string())
        }
        _ => format!("{value:.2e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_arrays_show_the_rows_around_the_first_mistake() {
        let answer: Vec<f32> = (0..200u8).map(f32::from).collect();
        let mut got = answer.clone();
        (got[100], got[101]) = (0.123_456_79, f32::from_bits(u32::MAX));
        let text = side_by_side(&Panel::exact("c", 1, &got, &answer)).unwrap();
        let lines: Vec<&str> = text.lines().collect();
        assert_eq!(
            lines[..5],
            [
                "      expected c     got c",
                " 98:          98        98",
                " 99:          99        99",
                "100:         100   0.12346*",
                "101:         101     unset*",
            ]
        );
        assert_eq!(lines.len(), MOST_ROWS + 2);
    }

    #[test]
    fn what_is_too_large_is_left_out() {
        let [expected, got] = Panel::exact("bins", 1, &[1, 2], &[1, 3]);
        let values = Panel::input("values", 1, &[7; 45]);
        assert_eq!(side_by_side(&[values, expected, got]), None);
        assert_eq!(side_by_side(&Panel::exact("c", 9, &[1; 9], &[2; 9])), None);
    }
}
