//! A measured time, as the report gives it.

use serde::{Deserialize, Serialize};

use crate::Unit;

/// A line of a small table under the main one: column names and their values, in order.
pub type Detail = serde_json::Map<String, serde_json::Value>;

/// A measured time, and what follows from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timing {
    /// The median over the repeats, of all the stage's kernels together.
    pub median_ms: f64,
    /// The work over that time.
    pub rate: f64,
    /// The rate's unit.
    pub unit: Unit,
    /// Half the distance between the quartiles, as a share of the median.
    pub spread: f64,
    /// The number of timed repeats.
    pub repeats: usize,
    /// The median of each kernel, in launch order.
    pub kernels: Vec<KernelTime>,
    /// The median, plus one upload of the inputs and one download of the outputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub with_copies_ms: Option<f64>,
    /// The rate over that of the first stage that was timed on the same problem.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speedup: Option<f64>,
    /// The rate over that of `share_of`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
    /// The library's row, or the card's measured ceiling.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share_of: Option<String>,
    /// What else the host code measured meanwhile. The table shows it in place of the times.
    #[serde(default, skip_serializing_if = "Detail::is_empty")]
    pub figures: Detail,
}

/// One kernel's part of a [`Timing`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelTime {
    /// The kernel's name, or that of another step in the stream, such as `clear`.
    pub name: String,
    /// Its median.
    pub median_ms: f64,
}

/// One of several ways in which a stage was timed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// Its time.
    pub timing: Timing,
}
