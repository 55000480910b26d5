//! The headers that a kernel may include. NVRTC has none of its own, and may read no file.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Compiler, toolkit::Toolkit};
use crate::Result;

/// Included before every file, as nvcc includes `cuda_runtime.h`.
pub(super) const PRELUDE: &str = "warpbook_prelude.h";

/// Headers whose device-side content, if they have any, is built into NVRTC or is in the prelude.
const COVERED: &str = "algorithm assert.h cassert cfloat chrono cinttypes climits cmath cstddef \
    cstdint cstdio cstdlib cstring ctime cuda.h cuda_device_runtime_api.h cuda_runtime.h \
    cuda_runtime_api.h device_atomic_functions.h device_functions.h device_launch_parameters.h \
    float.h initializer_list inttypes.h iostream limits limits.h math.h math_functions.h new \
    stdbool.h stddef.h stdint.h stdio.h stdlib.h string string.h time.h utility vector \
    vector_functions.h vector_types.h";

/// Standard headers that NVIDIA's `cuda/std` has a counterpart of.
const BORROWED: [&str; 6] = [
    "array",
    "functional",
    "iterator",
    "numeric",
    "tuple",
    "type_traits",
];

/// Headers that need host code as they are, and what we offer in their place.
const REPLACED: [(&str, &str); 3] = [
    ("cub/cub.cuh", include_str!("../../include/cub.h")),
    ("ostream", include_str!("../../include/ostream.h")),
    ("iosfwd", "#include <ostream>"),
];

/// How the names of NVIDIA's headers begin.
const NVIDIA: [&str; 10] = [
    "cooperative_groups",
    "cub/",
    "cuda/",
    "cuda_awbarrier",
    "cuda_bf16",
    "cuda_fp",
    "cuda_pipeline",
    "math_constants.h",
    "mma.h",
    "nv/",
];

/// Headers that CUB includes by a macro, where reading its text does not find them.
const THROUGH_MACROS: [&str; 2] = [
    "thrust/system/cpp/detail/execution_policy.h",
    "thrust/system/cuda/detail/execution_policy.h",
];

/// A header held in memory.
#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub name: String,
    pub text: String,
}

impl Header {
    fn new(name: &str, text: &str) -> Self {
        let (name, text) = (name.to_owned(), text.to_owned());
        Self { name, text }
    }
}

/// The headers to offer when compiling `source`. NVIDIA's are fetched only if it asks for one.
pub(super) fn for_source(compiler: &Compiler, source: &str) -> Result<Vec<Header>> {
    let mut headers = vec![
        Header::new(PRELUDE, include_str!("../../include/prelude.h")),
        Header::new("warpbook_std.h", include_str!("../../include/std.h")),
    ];
    headers.extend(COVERED.split_whitespace().map(|name| Header::new(name, "")));

    let is_offered =
        |name: &&str| own(name).is_some() || NVIDIA.iter().any(|start| name.starts_with(start));
    let asked = source.lines().filter_map(included).filter(is_offered);
    let mut wanted: Vec<String> = asked.map(str::to_owned).collect();
    if wanted.iter().any(|name| name.starts_with("cub/")) {
        wanted.extend(THROUGH_MACROS.map(str::to_owned));
    }
    if !wanted.is_empty() {
        add_with_includes(&Toolkit::find(compiler)?, wanted, &mut headers);
    }
    Ok(headers)
}

/// Adds the `wanted` headers, and all that they may include in turn.
fn add_with_includes(toolkit: &Toolkit, mut wanted: Vec<String>, headers: &mut Vec<Header>) {
    let mut seen: HashSet<String> = headers.iter().map(|it| it.name.clone()).collect();
    while let Some(name) = wanted.pop() {
        let unseen = seen.insert(name.clone());
        let Some(original) = unseen.then(|| read(toolkit, &name)).flatten() else {
            continue;
        };
        // In memory there are no folders, so each header must go by one name everywhere.
        let mut text = String::new();
        for line in original.lines() {
            match included(line) {
                Some(written) => {
                    let beside = line.contains('"').then(|| toolkit.beside(&name, written));
                    let other = beside.flatten().unwrap_or_else(|| written.to_owned());
                    text += &line.replacen(written, &other, 1);
                    wanted.push(other);
                }
                None => text += line,
            }
            text.push('\n');
        }
        headers.push(Header { name, text });
    }
}

/// The text that we give in place of the header of this name, if any.
fn own(name: &str) -> Option<String> {
    if BORROWED.contains(&name) {
        let alias = "namespace std { using namespace cuda::std; }";
        return Some(format!("#include <cuda/std/{name}>\n{alias}\n"));
    }
    let replaced = REPLACED.iter().find(|(original, _)| *original == name);
    replaced.map(|(_, text)| (*text).to_owned())
}

fn read(toolkit: &Toolkit, name: &str) -> Option<String> {
    let text = own(name).or_else(|| toolkit.read(name))?;
    Some(match name {
        // Every part of CUB begins with this one, and some take the traits in `std` for granted.
        "cub/config.cuh" => text + "\n#include <type_traits>\n",
        _ => text,
    })
}

/// The header that this line includes.
fn included(line: &str) -> Option<&str> {
    let directive = line.trim_start().strip_prefix('#')?.trim_start();
    let quoted = directive.strip_prefix("include")?.trim_start();
    quoted.strip_prefix(['<', '"'])?.split(['>', '"']).next()
}
