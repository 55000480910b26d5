//! Telling a program that it needs Hopper's instructions, when it was built without them.

use warpbook_device::sim::{Architecture, Kind};

use crate::Finding;

pub(crate) const NEEDS_HOPPER: &str = "This needs a Hopper card. Give `warpbook run` the option `--arch sm_90a`, or the chapter's problem the line `architecture = \"sm_90a\"`.";

/// Parts of the names that C++ and PTX have for what came with Hopper, in small letters.
const NAMES: [&str; 12] = [
    "sm_90",
    "cluster",
    "wgmma",
    "setmaxnreg",
    "stmatrix",
    "elect.sync",
    "mapa.",
    "async.bulk",
    "async_bulk",
    "expect_tx",
    "arrive_tx",
    "proxy",
];

/// Gives that cure to each finding of the compiler's or the simulator's that names such a thing.
pub(crate) fn advise(findings: &mut [Finding], architecture: Architecture) {
    if architecture >= Architecture::Hopper {
        return;
    }
    for finding in findings {
        let message = finding.message.to_lowercase();
        let is_refusal = finding.kind == Kind::Compile.into() || finding.is_unsupported();
        if is_refusal && NAMES.iter().any(|it| message.contains(it)) {
            finding.cure = NEEDS_HOPPER.to_owned();
        }
    }
}
