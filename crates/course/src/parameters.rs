//! What `--threads` and `--unroll` choose.

use serde::{Deserialize, Serialize};

/// The values of a stage's tunable parameters, where it has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameters {
    /// Threads a block: the macro `THREADS`, in a file whose solution uses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<u32>,
    /// Items a thread, or a step: the macro `UNROLL`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unroll: Option<u32>,
}
