//! The types that an array's elements and a function's numbers can have.

use std::fmt::Display;

use bytemuck::{Pod, cast_slice, pod_collect_to_vec, pod_read_unaligned};
use half::{bf16, f16};
use rand::Rng;
use rayon::prelude::*;

use crate::{Mismatch, compare::Array, random_values};

/// A type of number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Element {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

/// Each type's names in C++, and its name in a `.npy` file.
const NAMES: [(Element, &[&str], &str); 12] = [
    (Element::I8, &["int8_t", "signed char"], "|i1"),
    (Element::U8, &["uint8_t", "unsigned char"], "|u1"),
    (Element::I16, &["int16_t", "short"], "<i2"),
    (Element::U16, &["uint16_t", "unsigned short"], "<u2"),
    (Element::I32, &["int32_t", "int"], "<i4"),
    (
        Element::U32,
        &["uint32_t", "unsigned", "unsigned int"],
        "<u4",
    ),
    (Element::I64, &["int64_t", "long", "long long"], "<i8"),
    (
        Element::U64,
        &["uint64_t", "size_t", "unsigned long", "unsigned long long"],
        "<u8",
    ),
    (Element::F16, &["__half"], "<f2"),
    // NumPy has no such type, so a file holds its bits.
    (Element::Bf16, &["__nv_bfloat16"], "<u2"),
    (Element::F32, &["float"], "<f4"),
    (Element::F64, &["double"], "<f8"),
];

trait Number: Pod + Display + PartialEq + Send {
    fn of(value: f64) -> Self;
    fn get(self) -> f64;
}

macro_rules! numbers {
    ($($plain:ty),*; $($half:ty),*) => {
        $(impl Number for $plain {
            fn of(value: f64) -> Self { value as Self }
            fn get(self) -> f64 { self as f64 }
        })*
        $(impl Number for $half {
            fn of(value: f64) -> Self { Self::from_f64(value) }
            fn get(self) -> f64 { self.to_f64() }
        })*
    };
}
numbers!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64; f16, bf16);

/// Calls a generic function with the Rust type of an element.
macro_rules! typed {
    ($element:expr, $function:ident $arguments:tt) => {
        match $element {
            Element::I8 => $function::<i8> $arguments,
            Element::U8 => $function::<u8> $arguments,
            Element::I16 => $function::<i16> $arguments,
            Element::U16 => $function::<u16> $arguments,
            Element::I32 => $function::<i32> $arguments,
            Element::U32 => $function::<u32> $arguments,
            Element::I64 => $function::<i64> $arguments,
            Element::U64 => $function::<u64> $arguments,
            Element::F16 => $function::<f16> $arguments,
            Element::Bf16 => $function::<bf16> $arguments,
            Element::F32 => $function::<f32> $arguments,
            Element::F64 => $function::<f64> $arguments,
        }
    };
}

impl Element {
    pub fn named(name: &str) -> Option<Self> {
        let found = NAMES.iter().find(|(_, names, _)| names.contains(&name));
        found.map(|(element, ..)| *element)
    }

    pub fn names() -> Vec<&'static str> {
        Vec::from_iter(NAMES.iter().flat_map(|(_, names, _)| *names).copied())
    }

    pub fn numpy_name(self) -> &'static str {
        NAMES[self as usize].2
    }

    pub fn bytes(self) -> usize {
        typed!(self, size_of())
    }

    pub fn is_integer(self) -> bool {
        self.usual_tolerance() == 0.0
    }

    pub fn usual_tolerance(self) -> f64 {
        match self {
            Self::F16 | Self::Bf16 => 2e-2,
            Self::F32 => 1e-4,
            Self::F64 => 1e-10,
            _ => 0.0,
        }
    }

    /// Whether a variable of this type can hold `value`, rounding of a fraction aside.
    pub fn holds(self, value: f64) -> bool {
        fn stored<T: Number>(value: f64) -> f64 {
            T::of(value).get()
        }
        let stored = typed!(self, stored(value));
        stored.is_finite() && (stored == value || !self.is_integer())
    }

    /// The bytes of `count` random elements. An integer may be `highest` too.
    pub fn random(self, seed: u64, count: usize, [lowest, highest]: [f64; 2]) -> Vec<u8> {
        fn draw<T: Number>(seed: u64, count: usize, value: impl Fn(f64) -> f64 + Sync) -> Vec<u8> {
            cast_slice(&random_values(seed, count, |it| T::of(value(it.random())))).to_vec()
        }
        let is_integer = self.is_integer();
        let value = |share: f64| match is_integer {
            true => lowest + (share * (highest - lowest + 1.0)).floor(),
            false => lowest + share * (highest - lowest),
        };
        typed!(self, draw(seed, count, value))
    }

    /// The first element of an array.
    pub fn first(self, bytes: &[u8]) -> Option<f64> {
        fn read<T: Number>(bytes: &[u8]) -> f64 {
            pod_read_unaligned::<T>(bytes).get()
        }
        let bytes = bytes.get(..self.bytes())?;
        Some(typed!(self, read(bytes)))
    }

    /// Demands that each element is its answer, or within the tolerance of it.
    pub fn compare(
        self,
        array: Array,
        got: &[u8],
        answer: &[u8],
        tolerance: f64,
    ) -> Result<(), Mismatch> {
        fn compare<T: Number>(
            array: Array,
            got: &[u8],
            answer: &[u8],
            tolerance: f64,
        ) -> Result<(), Mismatch> {
            let is_right = |got: T, answer: T| {
                let allowed = tolerance * answer.get().abs().max(1.0);
                let is_near = allowed.is_finite() && (got.get() - answer.get()).abs() < allowed;
                got == answer || is_near || got.get().is_nan() && answer.get().is_nan()
            };
            // A card's arrays may have GiBs, so only a wrong one is copied, to word the mistake.
            let (size, read) = (size_of::<T>(), pod_read_unaligned::<T>);
            let pairs = got
                .par_chunks_exact(size)
                .zip(answer.par_chunks_exact(size));
            if pairs
                .with_min_len(1 << 16)
                .all(|(got, answer)| is_right(read(got), read(answer)))
            {
                return Ok(());
            }
            let (got, answer): (Vec<T>, Vec<T>) =
                (pod_collect_to_vec(got), pod_collect_to_vec(answer));
            let wrong = (0..got.len()).filter(|&at| !is_right(got[at], answer[at]));
            array.judge(&got, wrong.map(|at| (at, Some(answer[at]))), got.len())
        }
        match got == answer {
            true => Ok(()),
            false => typed!(self, compare(array, got, answer, tolerance)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_may_be_near_and_integers_must_be_equal() {
        let floats = |got: f32, answer: f32| {
            let (got, answer) = (got.to_ne_bytes(), answer.to_ne_bytes());
            Element::F32
                .compare(Array::Flat("x"), &got, &answer, 1e-4)
                .is_ok()
        };
        assert!(floats(1000.05, 1000.0) && floats(0.00005, 0.0));
        assert!(!floats(1000.2, 1000.0) && !floats(f32::NAN, 1.0) && !floats(1.0, f32::INFINITY));
        let (big, next) = ((1u64 << 60).to_ne_bytes(), ((1u64 << 60) + 1).to_ne_bytes());
        assert!(
            Element::U64
                .compare(Array::Flat("x"), &big, &next, 0.0)
                .is_err()
        );
    }

    #[test]
    fn random_integers_reach_both_ends_and_no_further() {
        let values: Vec<i16> = pod_collect_to_vec(&Element::I16.random(1, 500, [-2.0, 2.0]));
        assert_eq!(
            (values.iter().min(), values.iter().max()),
            (Some(&-2), Some(&2))
        );
    }
}
