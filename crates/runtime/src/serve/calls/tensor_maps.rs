//! `cuTensorMapEncodeTiled`. A driver says only that some argument is wrong, and this says which.

use warpbook_device::sim::{Architecture, TensorMap, Tiling, TilingError};

use crate::{
    hopper::NEEDS_HOPPER,
    serve::{
        Runtime,
        call::{Call, Outcome, Stop},
        code::Code,
        mistakes,
    },
};

const MOST_RANK: u64 = 5;

/// The usual cure for each argument that a map is refused for.
const CURES: [(&str, &str); 5] = [
    (
        "globalAddress",
        "Describe the whole array, as cudaMalloc gave it, and choose the place with the copy's coordinates.",
    ),
    (
        "globalDim",
        "Sizes count elements, and begin with the innermost dimension: for a matrix, the columns and then the rows.",
    ),
    (
        "globalStrides",
        "Strides count bytes, and the innermost dimension has none. For a matrix, the one stride is the bytes of a row, which may need padding.",
    ),
    (
        "boxDim",
        "The box's sides count elements, and begin with the innermost. Fill a larger tile with several copies.",
    ),
    (
        "elementStrides",
        "These are all 1, unless a copy is to skip elements.",
    ),
];
const ORDER: &str =
    "Check the order of the arguments, and use the names in <cuda.h> for the options.";

pub fn encode(runtime: &mut Runtime, call: &mut Call) -> Outcome {
    let [result, data_type, rank, address] = call.take();
    let lists @ [dimensions, strides, box_sides, element_strides] = call.take();
    if runtime.build.architecture < Architecture::Hopper {
        let mistake = mistakes::refused_tensor_map("this card has none", NEEDS_HOPPER);
        runtime.report(&call.origin, mistake);
        return Err(Stop::Says(Code::NotSupported));
    }
    if !(1..=MOST_RANK).contains(&rank) {
        let reason = format!("`tensorRank` is {rank}, and must be from 1 to {MOST_RANK}");
        return refuse(runtime, call, &reason, ORDER);
    }
    if result == 0 || lists.contains(&0) {
        let cure = "Give the map's address and all four arrays, whatever the rank.";
        return refuse(runtime, call, "a pointer is null", cure);
    }

    let (mut tiling, client) = (Tiling::default(), &mut runtime.client);
    (tiling.data_type, tiling.address) = (data_type as u32, address);
    tiling.dimensions = client.read_words(dimensions, rank)?;
    tiling.strides = client.read_words(strides, rank - 1)?;
    tiling.box_sides = bytemuck::pod_collect_to_vec(&client.read_at(box_sides, 4 * rank)?);
    tiling.element_strides =
        bytemuck::pod_collect_to_vec(&client.read_at(element_strides, 4 * rank)?);
    [
        tiling.interleave,
        tiling.swizzle,
        tiling.l2_promotion,
        tiling.fill,
    ] = call.take().map(|it| it as u32);
    match &TensorMap::tiled(&tiling) {
        Ok(map) => client.write_at(result, &map.to_bytes()),
        Err(error @ TilingError::Invalid { argument, .. }) => {
            let cure = CURES.iter().find(|(name, _)| argument.starts_with(name));
            refuse(
                runtime,
                call,
                &error.to_string(),
                cure.map_or(ORDER, |it| it.1),
            )
        }
        Err(_) => {
            runtime.report(
                &call.origin,
                mistakes::unsupported("interleaved tensor maps"),
            );
            Err(Stop::GiveUp)
        }
    }
}

/// This is a finding even if the program looks at the result. The call goes through a pointer, so
/// the text does not tell whether it does, and a kernel is of no use without its map.
fn refuse(runtime: &mut Runtime, call: &Call, reason: &str, cure: &'static str) -> Outcome {
    runtime.report(&call.origin, mistakes::refused_tensor_map(reason, cure));
    Err(Stop::Says(Code::InvalidValue))
}
