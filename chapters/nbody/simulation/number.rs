//! The numbers that the CPU's formulas are written over: `f32`, `f64`, and 128 bits in software.

use std::ops::{Add, Div, Mul, Sub};

use num_traits::AsPrimitive;
use rustc_apfloat::{Float, FloatConvert, ieee};

/// A floating-point number of some width.
pub trait Number:
    Copy
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + 'static
{
    /// The gap between 1 and the next number.
    const EPSILON: f64;

    /// The nearest number of this type.
    fn of(value: f64) -> Self;
    /// The nearest `f64`.
    fn to_f64(self) -> f64;
    /// The square root.
    fn sqrt(self) -> Self;
}

/// a + b * scale in x, y and z. The fourth number is a's.
pub fn add_scaled<T: Number>(a: [T; 4], b: [T; 4], scale: T) -> [T; 4] {
    [
        a[0] + b[0] * scale,
        a[1] + b[1] * scale,
        a[2] + b[2] * scale,
        a[3],
    ]
}

macro_rules! built_in {
    ($($float:ty),*) => {$(
        impl Number for $float {
            const EPSILON: f64 = <$float>::EPSILON as _;

            fn of(value: f64) -> Self {
                value as _
            }

            fn to_f64(self) -> f64 {
                self.into()
            }

            fn sqrt(self) -> Self {
                self.sqrt()
            }
        }
    )*};
}
built_in!(f32, f64);

/// IEEE 754 binary128, which has 113 significant bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quad(ieee::Quad);

/// The `f64` nearest to the number that these bits stand for in the format `F`.
pub fn decode<F: FloatConvert<ieee::Double>>(bits: u128) -> f64 {
    let double: ieee::Double = F::from_bits(bits).convert(&mut false).value;
    f64::from_bits(double.to_bits() as u64)
}

impl Number for Quad {
    const EPSILON: f64 = 1.0 / (1_u128 << 112) as f64;

    fn of(value: f64) -> Self {
        let double = ieee::Double::from_bits(value.to_bits().into());
        Self(double.convert(&mut false).value)
    }

    fn to_f64(self) -> f64 {
        decode::<ieee::Quad>(self.0.to_bits())
    }

    /// The crate has no root, so this refines that of the nearest `f64`, whose range it shares.
    fn sqrt(self) -> Self {
        let first = self.to_f64().sqrt();
        if !first.is_normal() {
            return Self::of(first);
        }
        // Each of Newton's steps gains 52 bits. The correction is small, so its slope can be rough.
        let slope = Self::of(0.5 / first);
        let refine = |root: Self| root + (self - root * root) * slope;
        refine(refine(Self::of(first)))
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl $operator for Quad {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0).value)
            }
        }
    )*};
}
operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl AsPrimitive<Self> for Quad {
    fn as_(self) -> Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_is_right_to_the_last_bit_or_two() {
        let known: ieee::Quad = "1.41421356237309504880168872420969807857".parse().unwrap();
        assert!(Quad::of(2.0).sqrt().0.to_bits().abs_diff(known.to_bits()) <= 1);
        for k in -300..300 {
            let root = Quad::of(1.37_f64.powi(k)) / Quad::of(7.0);
            let error = ((root * root).sqrt() - root) / root;
            assert!(error.to_f64().abs() <= 2.0 * Quad::EPSILON, "{k}");
        }
        assert_eq!(Quad::of(0.0).sqrt(), Quad::of(0.0));
    }
}
