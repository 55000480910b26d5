//! Comparing an output with the CPU's answer, and saying where they differ.

use std::fmt::Display;

use bytemuck::Pod;
use warpbook_device::POISON;

/// How many wrong elements a message lists.
const SHOWN: usize = 3;
/// How many elements are looked at together, in the search for those that are set.
const STRETCH: usize = 256;

/// An output that is not the answer.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The name of the buffer that it was downloaded from.
    pub array: String,
    /// The offset of the first wrong byte, by which the simulator finds the line that stored it.
    pub byte: usize,
    /// Where it differs, and how.
    pub message: String,
    /// The usual cure.
    pub cure: &'static str,
}

/// An output array: its name, and how to write a position in it.
#[derive(Clone, Copy)]
pub enum Array<'a> {
    /// `bins[7]`.
    Flat(&'a str),
    /// `c[row 2, column 5]`, with this many columns.
    Matrix(&'a str, usize),
    /// `field[7].w`, with these fields to an element.
    Fields(&'a str, &'a [&'a str]),
}

/// The answer for one element of a floating-point output.
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    /// The element's place in the output.
    pub index: usize,
    /// The answer, in double precision.
    pub value: f64,
    /// The largest distance from it that rounding can explain.
    pub tolerance: f64,
}

impl Expected {
    /// Written so that a NaN in the answer or the tolerance fails too.
    pub(crate) fn is_near(&self, got: f64) -> bool {
        (got - self.value).abs() <= self.tolerance
    }
}

impl Array<'_> {
    /// Demands that every element equals its answer.
    pub fn equals<T: Pod + PartialEq + Display>(
        self,
        got: &[T],
        answer: &[T],
    ) -> Result<(), Mismatch> {
        self.has_length(got.len(), answer.len())?;
        let wrong = (0..got.len()).filter(|&index| got[index] != answer[index]);
        self.judge(
            got,
            wrong.map(|index| (index, Some(answer[index]))),
            got.len(),
        )
    }

    /// Demands `len` finite elements, of which those in `answers` are within their tolerance.
    /// The answers may be a sample.
    pub fn is_close<T: Pod + Display + Into<f64>>(
        self,
        got: &[T],
        len: usize,
        answers: impl IntoIterator<Item = Expected>,
    ) -> Result<(), Mismatch> {
        self.has_length(got.len(), len)?;
        let broken = (0..len).filter(|&index| !got[index].into().is_finite());
        self.judge(got, broken.map(|index| (index, None::<T>)), len)?;

        self.are_near(got, &Vec::from_iter(answers))
    }

    /// Demands that the elements which are set lie near their `answer`. If there are more than
    /// `most`, so many are taken from all over the array.
    pub fn is_close_where_set<T: Pod + Display + Into<f64>>(
        self,
        got: &[T],
        most: usize,
        answer: impl Fn(usize) -> Expected,
    ) -> Result<(), Mismatch> {
        // A sample of the blocks leaves long stretches unset, and one comparison passes over each.
        let poison = vec![POISON; STRETCH * size_of::<T>()];
        let stretches = (0..).step_by(STRETCH).zip(got.chunks(STRETCH));
        let set: Vec<usize> = stretches
            .filter(|(_, stretch)| bytemuck::cast_slice::<T, u8>(stretch) != poison)
            .flat_map(|(start, stretch)| start..start + stretch.len())
            .filter(|&index| !is_poison(&got[index]))
            .collect();
        // An odd step comes to every field of an element.
        let chosen = set.iter().step_by((set.len() / most.max(1)) | 1);
        self.are_near(got, &Vec::from_iter(chosen.map(|&index| answer(index))))
    }

    fn are_near<T: Pod + Display + Into<f64>>(
        self,
        got: &[T],
        answers: &[Expected],
    ) -> Result<(), Mismatch> {
        let wrong = answers
            .iter()
            .filter(|it| !it.is_near(got[it.index].into()));
        let wrong = wrong.map(|answer| (answer.index, Some(rounded::<T>(answer.value))));
        self.judge(got, wrong, answers.len())
    }

    fn name(&self) -> &str {
        match self {
            Self::Flat(name) | Self::Matrix(name, _) | Self::Fields(name, _) => name,
        }
    }

    fn position(self, index: usize) -> String {
        match self {
            Self::Flat(name) => format!("{name}[{index}]"),
            Self::Matrix(name, columns) => {
                format!(
                    "{name}[row {}, column {}]",
                    index / columns,
                    index % columns
                )
            }
            Self::Fields(name, fields) => {
                format!(
                    "{name}[{}].{}",
                    index / fields.len(),
                    fields[index % fields.len()]
                )
            }
        }
    }

    fn has_length(self, got: usize, answer: usize) -> Result<(), Mismatch> {
        if got == answer {
            return Ok(());
        }
        Err(Mismatch {
            array: self.name().to_owned(),
            byte: 0,
            message: format!("`{}` has {got} elements, not {answer}", self.name()),
            cure: "check which buffer the host code returns",
        })
    }

    pub(crate) fn judge<T: Pod + Display>(
        self,
        got: &[T],
        mut wrong: impl Iterator<Item = (usize, Option<impl Display>)>,
        checked: usize,
    ) -> Result<(), Mismatch> {
        let shown: Vec<_> = wrong.by_ref().take(SHOWN).collect();
        let Some(&(first, ref first_answer)) = shown.first() else {
            return Ok(());
        };
        let examples = shown.iter().map(|(index, answer)| {
            let (position, value) = (self.position(*index), got[*index]);
            match answer {
                _ if is_poison(&value) => format!("{position} is still unset"),
                Some(answer) => format!("{position} is {value}, not {answer}"),
                None => format!("{position} is {value}"),
            }
        });
        let examples = examples.collect::<Vec<_>>().join("; ");
        let count = shown.len() + wrong.count();
        let verb = if count == 1 { "is" } else { "are" };
        Err(Mismatch {
            array: self.name().to_owned(),
            byte: first * size_of::<T>(),
            message: format!("{count} of {checked} values {verb} wrong: {examples}"),
            cure: match first_answer {
                _ if is_poison(&got[first]) => {
                    "find the thread that should write this element, and follow its index and its guard"
                }
                None => {
                    "look for a division by zero, the root of a negative number, or an unset value"
                }
                Some(_) => "work out the first wrong element on paper; printf works in a kernel",
            },
        })
    }
}

/// Whether nothing has been stored in an element.
pub(crate) fn is_poison<T: Pod>(element: &T) -> bool {
    bytemuck::bytes_of(element)
        .iter()
        .all(|&byte| byte == POISON)
}

/// An answer with as many digits as the output's type has.
fn rounded<T>(value: f64) -> String {
    match size_of::<T>() {
        4 => (value as f32).to_string(),
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn near(index: usize, value: f64) -> Expected {
        Expected {
            index,
            value,
            tolerance: 0.01,
        }
    }

    #[test]
    fn a_mismatch_names_the_place_and_both_values() {
        let got = [1.0f32, 2.0, 3.0, 4.5];
        let answers = [near(0, 1.005), near(3, 4.0)];
        let wrong = Array::Matrix("c", 2)
            .is_close(&got, 4, answers)
            .unwrap_err();
        assert_eq!(
            wrong.message,
            "1 of 2 values is wrong: c[row 1, column 1] is 4.5, not 4"
        );
        assert_eq!(wrong.byte, 12);
    }

    #[test]
    fn nan_and_poison_fail_even_outside_the_sample() {
        let got = [1.0, f32::from_bits(u32::MAX), f32::NAN, f32::INFINITY];
        let array = Array::Fields("v", &["x", "y"]);
        assert_eq!(
            array.is_close(&got, 4, [near(0, 1.0)]).unwrap_err().message,
            "3 of 4 values are wrong: v[0].y is still unset; v[1].x is NaN; v[1].y is inf"
        );
        assert!(array.is_close(&[1.0f32], 1, [near(0, f64::NAN)]).is_err());
    }

    #[test]
    fn a_short_output_fails() {
        assert!(Array::Flat("bins").equals(&[1u32], &[1, 2]).is_err());
        assert!(Array::Flat("bins").equals(&[1u32, 2], &[1, 2]).is_ok());
    }
}
