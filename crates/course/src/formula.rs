//! Arithmetic on named numbers, as a chapter's files write it: `1000 * global_atomics / n`.

use std::{fmt, str::FromStr};

use anyhow::{Error, Result, anyhow, ensure};
use exmex::{BinOp, Express, FlatEx, MakeOperators, Operator};
use serde::Deserialize;

const LONGEST: usize = 500;

/// Numbers and names, joined by `+ - * / ^`, parentheses, `sqrt`, `log2`, `ceil` and `floor`.
/// A name in braces may hold any characters. All arithmetic is in double precision.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Formula(Box<FlatEx<f64, Arithmetic>>);

impl Formula {
    pub(crate) fn names(&self) -> &[String] {
        self.0.var_names()
    }

    /// Its value, with `value_of` each name.
    pub fn evaluate(&self, value_of: impl Fn(&str) -> Result<f64>) -> Result<f64> {
        let values = self.0.var_names().iter().map(|name| value_of(name));
        Ok(self.0.eval(&values.collect::<Result<Vec<f64>>>()?)?)
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(
            text.len() <= LONGEST,
            "a formula may have {LONGEST} characters at most"
        );
        ensure!(
            text.is_ascii(),
            "`{text}` has a character that is not ASCII"
        );
        ensure!(
            text.matches('{').count() == text.matches('}').count(),
            "`{text}` has a brace without its partner"
        );
        // The library's own sign would make `-n^2` positive.
        let zero = if text.trim_start().starts_with('-') {
            "0 "
        } else {
            ""
        };
        let parsed = FlatEx::parse(&format!("{zero}{}", text.replace(char::is_whitespace, " ")));
        let parsed = parsed.map_err(|cause| anyhow!("`{text}` is not a formula: {cause}"))?;
        Ok(Self(Box::new(parsed)))
    }
}

impl TryFrom<String> for Formula {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.unparse())
    }
}

/// Our own list of operators. The library's would take `e` for a constant, and divide before it
/// multiplies, so that `49 * n / 49` need not be whole.
#[derive(Clone, Debug)]
struct Arithmetic;

impl MakeOperators<f64> for Arithmetic {
    fn make<'a>() -> Vec<Operator<'a, f64>> {
        let binary = |prio, apply| BinOp {
            apply,
            prio,
            is_commutative: false,
        };
        vec![
            Operator::make_bin("+", binary(0, |a, b| a + b)),
            Operator::make_bin("-", binary(0, |a, b| a - b)),
            Operator::make_bin("*", binary(1, |a, b| a * b)),
            Operator::make_bin("/", binary(1, |a, b| a / b)),
            Operator::make_bin("^", binary(2, f64::powf)),
            Operator::make_unary("sqrt", f64::sqrt),
            Operator::make_unary("log2", f64::log2),
            Operator::make_unary("ceil", f64::ceil),
            Operator::make_unary("floor", f64::floor),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Result<f64> {
        text.parse::<Formula>()?
            .evaluate(|name| Ok(name.len() as f64))
    }

    #[test]
    fn it_reckons_as_school_does() {
        for (text, answer) in [
            ("10 - four - 3 + e", 4.0),
            ("49 * n / 49", 1.0),
            ("24 / four / 2 * 3", 9.0),
            ("four / 2 * 4 - 1 + 2", 9.0),
            ("1 + 2 * four^2", 33.0),
            ("ceil(ceiling / 2) *\n sqrt(four)", 8.0),
            ("{div.*} + log2(8)", 8.0),
            ("-four^2 + 1", -15.0),
        ] {
            assert_eq!(value(text).unwrap(), answer, "{text}");
        }
    }

    #[test]
    fn a_broken_formula_is_an_error() {
        for text in [
            "", "1 +", "(n", "n n", "{n", "n × 2", "n > 2", "sqrt", "()", "* n",
        ] {
            assert!(value(text).is_err(), "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn no_text_panics(text in "([-+*/^(){},. 12n]|sqrt){0,9}") {
            let _ = value(&text);
        }
    }
}
