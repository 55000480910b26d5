//! Numbers out of an HDF5 file that any program may have written, or else the reason why not.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hdf5_pure::{
    AttrValue, DType, Dataset, Datatype, DatatypeByteOrder, Error, File, FormatError, Layout,
};
use rustc_apfloat::ieee::{BFloat, Half, Quad, X87DoubleExtended};

use super::memory::ensure_room;
use super::number::decode;

/// Opens the file, of which nothing is read yet but its header.
pub fn open(path: &Path) -> Result<File> {
    ensure!(path.metadata()?.is_file(), "it is not a file");
    ensure!(hdf5_pure::is_hdf5(path)?, "it is not an HDF5 file");
    let file = File::open_streaming(path).map_err(explain)?;
    let (length, promised) = (file.file_size(), file.superblock().eof_address);
    ensure!(
        length >= promised,
        "it is cut off, after {length} of its {promised} bytes"
    );
    Ok(file)
}

/// An attribute's value, if that is one finite number.
pub fn number(value: &AttrValue) -> Option<f64> {
    let whole = || value.as_i64().map(|whole| whole as f64);
    (value.as_f64().or_else(whole)).filter(|value| value.is_finite())
}

/// The number in an attribute of the root.
pub fn root_number(file: &File, name: &str) -> Result<f64> {
    let root = file.root();
    if let Some(found) = root.attrs().map_err(explain)?.get(name).and_then(number) {
        return Ok(found);
    }
    match root.attr_datatypes().map_err(explain)?.get(name) {
        Some(datatype) => bail!(
            "its root attribute `{name}`, of the type {datatype}, \
             must be one finite number: an integer, or a float of 32 or 64 bits"
        ),
        None => bail!("it has no root attribute `{name}`"),
    }
}

/// A dataset whose values are not read yet.
pub struct Array {
    dataset: Dataset,
    path: String,
    file_size: u64,
    /// Its length along each axis.
    pub shape: Vec<u64>,
}

impl Array {
    /// The dataset at `path`, if there is one.
    pub fn find(file: &File, path: &str) -> Result<Option<Self>> {
        let found = file.dataset(path).and_then(|dataset| {
            let (path, shape) = (path.to_owned(), dataset.shape()?);
            Ok(Self {
                dataset,
                path,
                file_size: file.file_size(),
                shape,
            })
        });
        match found {
            Err(Error::Format(FormatError::PathNotFound(_))) => Ok(None),
            found => found.map(Some).map_err(explain).context(path.to_owned()),
        }
    }

    /// How many values were ever written, if the file shows that some were not. It promises those
    /// without storing them, so that a few bytes can stand for any number.
    pub fn written(&self) -> Option<u64> {
        match self.dataset.layout().ok()? {
            // Values that are kept in other files have no address either.
            Layout::Contiguous { address: None, .. } => {
                self.dataset.read_raw_rows(0, 1).ok().map(|_| 0)
            }
            Layout::Chunked { chunk_shape, .. } => {
                let chunks = self.dataset.chunks().ok()?.len() as u64;
                Some(chunks.saturating_mul(product(&chunk_shape)))
            }
            _ => None,
        }
    }

    /// Its values, row by row.
    pub fn read(&self) -> Result<Vec<f64>> {
        self.values().context(self.path.clone())
    }

    fn values(&self) -> Result<Vec<f64>> {
        use DType::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};

        let data = &self.dataset;
        // A chunk is unpacked whole, and may be far larger than its array.
        if let Some(chunk) = data.chunk_shape().map_err(explain)? {
            let bytes = product(&chunk).saturating_mul(data.element_size().map_err(explain)?);
            ensure_room(bytes.saturating_mul(3), "unpacking one of its chunks")?;
            // The library makes room for a chunk before it looks whether the file has so much.
            let mut stored = data.chunks().into_iter().flatten();
            ensure!(
                stored.all(|it| it.address.saturating_add(it.storage_size) <= self.file_size),
                "it is damaged: one of its chunks lies past the end of the file"
            );
        }
        let values = match data.dtype().map_err(explain)? {
            F32 | F64 | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => data.read_f64(),
            other => {
                let unusual = data.datatype().ok().as_ref().and_then(UnusualFloat::of);
                let unusual = unusual.with_context(|| {
                    format!("its type is {other}, which is not supported; write it as float64")
                })?;
                data.read_raw().map(|bytes| unusual.values(&bytes))
            }
        };
        let values = values.map_err(explain)?;
        ensure!(
            values.len() as u64 == product(&self.shape),
            "its type is not supported; write it as float64"
        );
        Ok(values)
    }
}

fn product(lengths: &[u64]) -> u64 {
    lengths.iter().copied().fold(1, u64::saturating_mul)
}

/// A floating-point type that the HDF5 library leaves to us: a half or a `long double`.
struct UnusualFloat {
    bytes: usize,
    is_big_endian: bool,
    decode: fn(u128) -> f64,
}

impl UnusualFloat {
    fn of(datatype: &Datatype) -> Option<Self> {
        let Datatype::FloatingPoint {
            size: size @ 2..=16,
            byte_order,
            layout,
        } = datatype
        else {
            return None;
        };
        let decode = match (
            layout.bit_offset,
            layout.bit_precision,
            layout.exponent_bias,
        ) {
            (0, 16, 15) => decode::<Half>,
            (0, 16, 127) => decode::<BFloat>,
            // The bytes that pad it may hold anything.
            (0, 80, 16383) => |bits| decode::<X87DoubleExtended>(bits & ((1 << 80) - 1)),
            (0, 128, 16383) if layout.mantissa_size == 112 => decode::<Quad>,
            _ => return None,
        };
        Some(Self {
            bytes: *size as usize,
            is_big_endian: *byte_order == DatatypeByteOrder::BigEndian,
            decode,
        })
    }

    fn values(&self, bytes: &[u8]) -> Vec<f64> {
        let append = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
        let bits = |value: &[u8]| match self.is_big_endian {
            true => value.iter().fold(0, append),
            false => value.iter().rfold(0, append),
        };
        let values = bytes.chunks_exact(self.bytes).map(bits);
        values.map(self.decode).collect()
    }
}

/// Tells a sound file that uses what the library lacks from a damaged one.
fn explain(error: Error) -> anyhow::Error {
    let lacking = |feature: &str, cure: &str| anyhow!("{feature}, which is not supported; {cure}");
    let plainly = "write the values themselves there";
    let cause = match error {
        Error::Format(cause) => cause,
        Error::Io(cause) => return cause.into(),
        other => return anyhow!("{other}"),
    };
    match cause {
        // A symbol table gives a link this address.
        FormatError::OffsetOverflow {
            offset: u64::MAX, ..
        } => lacking("it is reached by a soft link", plainly),
        FormatError::UnsupportedVirtualLayout => lacking("it is a virtual dataset", plainly),
        FormatError::UnsupportedExternalStorage => lacking("it has external storage", plainly),
        FormatError::InvalidLayoutVersion(5) => lacking(
            "its chunks have the layout that is new in HDF5 2.0",
            "write it uncompressed, or with libver=(\"earliest\", \"v114\")",
        ),
        FormatError::UnsupportedFilter(id) => lacking(
            &format!("it is packed by the HDF5 filter {id}{}", filter_name(id)),
            "write it uncompressed, or with gzip or lzf",
        ),
        FormatError::NestingDepthExceeded => lacking(
            "a header on its path is in dozens of pieces, as with many attributes",
            "write it with libver=\"v110\"",
        ),
        FormatError::InvalidDatatypeClass(11) => {
            lacking("its type is complex", "write it as float64")
        }
        FormatError::UnsupportedVersion(_)
        | FormatError::UnsupportedMessage(_)
        | FormatError::UnsupportedFilteredHeapObject
        | FormatError::UnsupportedSohmReference
        | FormatError::InvalidDatatypeVersion { .. } => lacking(
            &format!("it uses a part of HDF5 ({cause})"),
            "write it with h5py's defaults",
        ),
        _ => anyhow!("it is cut off or damaged ({cause})"),
    }
}

/// The names of the commonest filters, by The HDF Group's register.
fn filter_name(id: u16) -> &'static str {
    match id {
        4 => " (szip)",
        5 => " (nbit)",
        307 => " (bzip2)",
        32001 => " (blosc)",
        32004 => " (lz4)",
        32015 => " (zstd)",
        _ => "",
    }
}
