//! Tensor maps, which tell a bulk copy how an array is laid out and what box to cut from it.
//!
//! The host makes one and hands its 128 bytes to a kernel. What those bytes hold is the driver's
//! secret, so the encoding here is the simulator's own.

use crate::ptx::{Class, Type};
use bytemuck::{Pod, Zeroable};

/// The most dimensions of a tensor.
const RANK_LIMIT: usize = 5;
/// The most elements along one side of a box.
const SIDE_LIMIT: u64 = 256;
/// The most bytes of a box.
const BOX_LIMIT: u64 = 228 << 10;
/// How the bytes of every map begin.
const MARK: [u8; 8] = *b"tiledmap";

/// The arguments of `cuTensorMapEncodeTiled`. Each enum is given as CUDA's number for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tiling {
    /// `tensorDataType`
    pub data_type: u32,
    /// `globalAddress`
    pub address: u64,
    /// `globalDim`, innermost first. Its length is the rank.
    pub dimensions: Vec<u64>,
    /// `globalStrides`: the bytes of a step in each dimension but the innermost.
    pub strides: Vec<u64>,
    /// `boxDim`
    pub box_sides: Vec<u32>,
    /// `elementStrides`
    pub element_strides: Vec<u32>,
    /// `interleave`
    pub interleave: u32,
    /// `swizzle`
    pub swizzle: u32,
    /// `l2Promotion`
    pub l2_promotion: u32,
    /// `oobFill`
    pub fill: u32,
}

/// Why a [`Tiling`] makes no map. Arguments have the names that CUDA's documents give them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TilingError {
    /// An argument breaks a rule of the driver's.
    #[error("`{argument}` is {value}, and must be {rule}")]
    Invalid {
        /// As in `boxDim[1]`.
        argument: String,
        /// What it is.
        value: u64,
        /// What it must be.
        rule: String,
    },
    /// A driver would make this map, but the simulator cannot.
    #[error("the simulator lacks tensor maps that are interleaved")]
    Interleaved,
}

/// A tensor map that a driver would have made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorMap(Fields);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
struct Fields {
    mark: [u8; 8],
    address: u64,
    dimensions: [u64; RANK_LIMIT],
    strides: [u64; RANK_LIMIT - 1],
    box_sides: [u32; RANK_LIMIT],
    element_strides: [u8; RANK_LIMIT],
    rank: u8,
    data_type: u8,
    swizzle: u8,
    fill: u8,
    unused: [u8; 11],
}

/// One dimension of a map.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    /// The tensor's elements along it.
    pub length: u64,
    /// The bytes from one of those to the next.
    pub stride: u64,
    /// How many a box takes, and how many elements apart those are.
    pub count: u32,
    pub step: u32,
}

/// CUDA's data types.
const DATA_TYPES: [Type; 13] = [
    Type::unsigned(8),
    Type::unsigned(16),
    Type::U32,
    Type::new(Class::Signed, 32),
    Type::U64,
    Type::new(Class::Signed, 64),
    Type::new(Class::Float, 16),
    Type::F32,
    Type::new(Class::Float, 64),
    Type::new(Class::BrainFloat, 16),
    Type::F32,
    Type::F32,
    Type::F32,
];
/// The first of the two data types that a load rounds to TF32.
const TF32: u8 = 11;

fn demand(holds: bool, argument: &str, value: u64, rule: &str) -> Result<(), TilingError> {
    holds.then_some(()).ok_or_else(|| TilingError::Invalid {
        argument: argument.to_owned(),
        value,
        rule: rule.to_owned(),
    })
}

fn within(argument: &str, value: u64, [least, most]: [u64; 2]) -> Result<(), TilingError> {
    let rule = format!("from {least} to {most}");
    demand((least..=most).contains(&value), argument, value, &rule)
}

impl Tiling {
    fn check(&self) -> Result<(), TilingError> {
        let rank = self.dimensions.len();
        within("tensorRank", rank as u64, [1, RANK_LIMIT as u64])?;
        for (argument, value, most) in [
            ("tensorDataType", self.data_type, DATA_TYPES.len() - 1),
            ("interleave", self.interleave, 2),
            ("swizzle", self.swizzle, 3),
            ("l2Promotion", self.l2_promotion, 3),
            ("oobFill", self.fill, 1),
        ] {
            within(argument, value.into(), [0, most as u64])?;
        }
        if self.interleave != 0 {
            let rule = "0 for a tensor of fewer than 3 dimensions";
            demand(rank >= 3, "interleave", self.interleave.into(), rule)?;
            return Err(TilingError::Interleaved);
        }
        let ty = DATA_TYPES[self.data_type as usize];
        let (element, is_float) = (ty.bits / 8, !ty.is_integer());
        let rule = "0 for a tensor of integers, which have no NaN";
        demand(is_float || self.fill == 0, "oobFill", 1, rule)?;
        let is_aligned = self.address.is_multiple_of(16);
        let rule = "an address that is a multiple of 16";
        demand(is_aligned, "globalAddress", self.address, rule)?;

        let entry = |list: &[u32], axis: usize| u64::from(list.get(axis).copied().unwrap_or(0));
        for (axis, &length) in self.dimensions.iter().enumerate() {
            within(&format!("globalDim[{axis}]"), length, [1, 1 << 32])?;
            let side = entry(&self.box_sides, axis);
            within(&format!("boxDim[{axis}]"), side, [1, SIDE_LIMIT])?;
            let step = entry(&self.element_strides, axis);
            within(&format!("elementStrides[{axis}]"), step, [1, 8])?;
        }
        for axis in 0..rank - 1 {
            let stride = self.strides.get(axis).copied().unwrap_or(u64::MAX);
            let fits = stride.is_multiple_of(16) && stride < 1 << 40;
            let rule = "a number of bytes that is a multiple of 16, and below 2^40";
            demand(fits, &format!("globalStrides[{axis}]"), stride, rule)?;
        }
        let sides = self.box_sides.iter().zip(&self.element_strides).take(rank);
        let counts = sides.map(|(side, step)| u64::from(side.div_ceil(*step)));
        let bytes = counts.product::<u64>() * u64::from(element);
        let rule = format!("at most {BOX_LIMIT}, which is all of a multiprocessor's shared memory");
        demand(bytes <= BOX_LIMIT, "boxDim in bytes", bytes, &rule)?;
        let (side, multiple) = (self.box_sides[0], 16 / element);
        let rule = format!("a multiple of {multiple}, so that a row is a multiple of 16 bytes");
        demand(
            side.is_multiple_of(multiple),
            "boxDim[0]",
            side.into(),
            &rule,
        )?;
        let span = 16 << self.swizzle;
        let most = span / element;
        let rule = format!("at most {most}, so that a row fits the swizzle's {span} bytes");
        demand(
            self.swizzle == 0 || side <= most,
            "boxDim[0]",
            side.into(),
            &rule,
        )
    }
}

impl TensorMap {
    /// The size of a `CUtensorMap`.
    pub const BYTES: usize = 128;

    /// The map that `cuTensorMapEncodeTiled` makes, unless that would refuse its arguments.
    pub fn tiled(tiling: &Tiling) -> Result<TensorMap, TilingError> {
        tiling.check()?;
        let rank = tiling.dimensions.len();
        let mut fields = Fields {
            mark: MARK,
            address: tiling.address,
            rank: rank as u8,
            data_type: tiling.data_type as u8,
            swizzle: tiling.swizzle as u8,
            fill: tiling.fill as u8,
            ..Fields::zeroed()
        };
        fields.dimensions[..rank].copy_from_slice(&tiling.dimensions);
        fields.strides[..rank - 1].copy_from_slice(&tiling.strides[..rank - 1]);
        fields.box_sides[..rank].copy_from_slice(&tiling.box_sides[..rank]);
        for axis in 0..rank {
            fields.element_strides[axis] = tiling.element_strides[axis] as u8;
        }
        Ok(TensorMap(fields))
    }

    /// The bytes that a kernel is given.
    pub fn to_bytes(&self) -> [u8; TensorMap::BYTES] {
        bytemuck::cast(self.0)
    }

    /// The map that has these bytes, if any has.
    pub fn from_bytes(bytes: &[u8; TensorMap::BYTES]) -> Option<TensorMap> {
        let map = TensorMap(bytemuck::pod_read_unaligned(bytes));
        let is_marked = map.0.mark == MARK && map.rank() <= RANK_LIMIT;
        is_marked.then(|| TensorMap::tiled(&map.tiling()).ok())?
    }

    /// Arguments that make this map. To move it to another address, change them and make another.
    pub fn tiling(&self) -> Tiling {
        let (fields, rank) = (&self.0, self.rank());
        Tiling {
            data_type: fields.data_type.into(),
            address: fields.address,
            dimensions: fields.dimensions[..rank].to_vec(),
            strides: fields.strides[..rank.saturating_sub(1)].to_vec(),
            box_sides: fields.box_sides[..rank].to_vec(),
            element_strides: Vec::from_iter(
                fields.element_strides[..rank].iter().map(|&it| it.into()),
            ),
            swizzle: fields.swizzle.into(),
            fill: fields.fill.into(),
            ..Tiling::default()
        }
    }

    pub(crate) fn rank(&self) -> usize {
        self.0.rank.into()
    }
}

/// What a copy needs to know.
impl TensorMap {
    pub(crate) fn address(&self) -> u64 {
        self.0.address
    }

    pub(crate) fn element_bytes(&self) -> u32 {
        self.element_type().bits / 8
    }

    pub(crate) fn element_type(&self) -> Type {
        DATA_TYPES[usize::from(self.0.data_type)]
    }

    /// The bytes within which its swizzle moves pieces about. It is 16 for no swizzle.
    pub(crate) fn swizzle_span(&self) -> u32 {
        16 << self.0.swizzle
    }

    /// What a load puts in each word of a box that lies outside the tensor.
    pub(crate) fn filler(&self) -> u32 {
        u32::from(self.0.fill) * 0x7ff7_7ff7
    }

    pub(crate) fn rounds_to_tf32(&self) -> bool {
        self.0.data_type >= TF32
    }

    /// Dimension number `axis`. A card takes every element of the innermost.
    pub(crate) fn axis(&self, axis: usize) -> Axis {
        let (stride, step) = match axis.checked_sub(1) {
            Some(outer) => (self.0.strides[outer], self.0.element_strides[axis].into()),
            None => (self.element_bytes().into(), 1),
        };
        Axis {
            length: self.0.dimensions[axis],
            stride,
            count: self.0.box_sides[axis].div_ceil(step),
            step,
        }
    }
}
