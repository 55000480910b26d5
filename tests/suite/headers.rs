//! The headers that the book's reference promises all compile, and give their names.

use rayon::prelude::*;
use warpbook_course::Kind;
use warpbook_device::{Compiler, Target, compiler::Request};

use crate::support::{check, solution};

/// Headers, and a statement that needs them.
#[rustfmt::skip]
const USES: [(&str, &str); 12] = [
    ("stdio.h stdlib.h stdint.h string.h assert.h cuda_runtime.h device_launch_parameters.h",
     "uint64_t a = UINT32_MAX; memcpy(p, &a, 4); assert(p != NULL); printf(\"%d\", abs(INT_MIN + 1));"),
    ("math.h float.h limits.h", "constexpr float top = INFINITY; *p = isnan(NAN) ? top : M_PI * FLT_MAX + LONG_MAX;"),
    ("cmath algorithm limits cstdint utility iostream vector",
     "using namespace std; constexpr float top = numeric_limits<float>::infinity(); swap(p[0], p[1]); \
      *p = min(sqrt(*p), top) + std::clamp(std::abs(p[1]), 0.f, 1.f) + std::uint32_t(std::move(p[2]));"),
    ("cuda_fp16.h cuda_bf16.h math_constants.h",
     "*p = __half2float(__hmul(__float2half(*p), half(2))) + __bfloat162float(__float2bfloat16(CUDART_PI_F));"),
    ("mma.h", "using namespace nvcuda::wmma; fragment<accumulator, 16, 16, 16, float> c; fill_fragment(c, 0); *p = c.x[0];"),
    ("cuda_pipeline.h", "__shared__ float s; __pipeline_memcpy_async(&s, p, 4); __pipeline_commit(); __pipeline_wait_prior(0);"),
    ("cooperative_groups.h cooperative_groups/reduce.h",
     "namespace cg = cooperative_groups; *p = cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), *p, cg::plus<float>());"),
    ("cuda/atomic type_traits array",
     "std::array<std::conditional_t<true, float, int>, 2> a{1, INFINITY}; cuda::atomic_ref<float>(*p).fetch_add(a[0] + INT_MAX);"),
    ("cub/block/block_reduce.cuh", "using Sum = cub::BlockReduce<float, 256>; __shared__ Sum::TempStorage s; *p = Sum(s).Sum(*p);"),
    ("cub/cub.cuh",
     "using Scan = cub::BlockScan<float, 64>; __shared__ Scan::TempStorage s; Scan(s).InclusiveSum(*p, *p); \
      using Sort = cub::BlockRadixSort<float, 64, 2>; __shared__ Sort::TempStorage t; float v[2]; \
      cub::LoadDirectBlocked(threadIdx.x, p, v); Sort(t).Sort(v); *p = v[0];"),
    ("cub/warp/warp_reduce.cuh", "using Sum = cub::WarpReduce<float, 7>; __shared__ Sum::TempStorage s; *p = Sum(s).Sum(*p);"),
    ("cub/agent/single_pass_scan_operators.cuh", "cub::ScanTileState<int> tiles; tiles.InitializeStatus(4);"),
];

#[test]
fn each_header_gives_its_names() {
    USES.par_iter().for_each(|(headers, statement)| {
        let includes = headers.split(' ').map(|it| format!("#include <{it}>\n"));
        let includes = String::from_iter(includes);
        let request = Request {
            name: "kernel.cu".to_owned(),
            source: format!("{includes}__global__ void k(float* p) {{ {statement} }}"),
            kernels: vec!["k".to_owned()],
            defines: Vec::new(),
            target: Target::Simulator,
        };
        let verdict = Compiler::find().unwrap().compile(&request).unwrap();
        assert!(verdict.is_ok(), "{headers}: {verdict:?}");
    });
}

#[test]
fn any_other_header_is_a_compile_finding_on_its_line() {
    for header in ["\"helpers.cuh\"", "<thrust/sort.h>", "<cuda/nothing>"] {
        let text = format!("\n#include {header}\n{}", solution("histogram/base"));
        let findings = check("histogram/base", &text).findings;
        let places: Vec<_> = findings.iter().map(|it| (it.kind, it.line)).collect();
        assert_eq!(places, [(Kind::Compile, 2)], "{header}");
    }
}
