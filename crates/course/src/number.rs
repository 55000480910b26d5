//! Numbers as people read them.

/// A number to three significant digits, or with all its whole digits in groups of three.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-4..1e15).contains(&size) => format!("{value:.2e}"),
        size if size >= 99.95 => {
            let sign = if value < 0.0 { "-" } else { "" };
            format!("{sign}{}", indicatif::HumanCount(size.round() as u64))
        }
        size => format!(
            "{value:.*}",
            (2 - (size * 1.0005).log10().floor() as i32) as usize
        ),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn figures_keep_three_digits() {
        let shown = [
            0.0, 0.012345, 0.99999, 9.996, 51.34, 99.99, 3040.4, -2.5, 2e-7,
        ]
        .map(super::figure);
        assert_eq!(
            shown,
            [
                "0", "0.0123", "1.00", "10.0", "51.3", "100", "3,040", "-2.50", "2.00e-7"
            ]
        );
    }
}
