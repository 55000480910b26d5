//! What a program chapter's `chapter.toml` asks for.
//!
//! `format` is the file as it is written, and `problem` is the same once it is known to be sound.

pub(crate) mod case;
pub(crate) mod element;
pub(crate) mod format;
pub(crate) mod function;
mod goals;
pub(crate) mod matrix;
mod matrix_market;
pub(crate) mod problem;
pub(crate) mod values;

use std::collections::BTreeMap;

pub(crate) use self::problem::Problem;

/// The contents of files, by their paths in the repository or in a course folder.
pub type Files = BTreeMap<String, &'static [u8]>;
