//! Multiplying matrices: reuse in shared memory and registers, pipelines, and tensor cores.

mod answer;
pub mod distributed;
pub(crate) mod host;
mod problem;

use warpbook_course::{Chapter, Properties, Stage, solution};
use warpbook_device::Blas;

pub use problem::{Distribution, Input, Options, Product};

/// The chapter.
pub static CHAPTER: Chapter = Chapter {
    name: "matmul",
    about: "Multiply matrices, from a thread for each element to tensor cores",
    stages,
};

const MATMUL: &str = "matmul(const float* a, const float* b, float* c, int m, int n, int k)";
const SMALL: &str = "matmul_small(const float* a, const float* b, float* c, int m, int n, int k)";
const HALVES: &str = "matmul_halves(const Tile* a, const Tile* b, float* c, int m, int n, int k)";
const PAD: &str = "pad(const float* from, int rows, int cols, float* to, int to_rows, int to_cols)";

fn stages() -> Vec<Stage> {
    let stage = |solution, host| Stage::new::<Product>(solution, host).kernel(MATMUL);
    let on_tensor_cores = |solution, host| {
        Stage::new::<Product>(solution, host)
            .kernel("matmul(const Tile* a, const Tile* b, float* c, int m, int n, int k)")
            .kernel("split_a(const float* a, Tile* tiles, int m, int k)")
            .kernel("split_b(const float* b, Tile* tiles, int n, int k)")
            .needs(has_tensor_cores)
    };
    let stages = vec![
        stage(solution!("matmul/01_naive.cu"), host::naive),
        stage(solution!("matmul/02_tiled.cu"), host::tiled),
        stage(solution!("matmul/03_registers.cu"), host::registers),
        stage(solution!("matmul/04_vectors.cu"), host::vectors).kernel(PAD),
        stage(solution!("matmul/05_buffered.cu"), host::vectors).kernel(PAD),
        stage(solution!("matmul/06_tuned.cu"), host::tuned)
            .kernel(SMALL)
            .kernel(PAD),
        on_tensor_cores(solution!("matmul/07_split.cu"), host::split),
        on_tensor_cores(solution!("matmul/08_tensor.cu"), host::tensor).optional_kernel(HALVES),
        distributed::multi_gpu(),
        distributed::mpi(),
        Stage::library::<Product>("cublas", host::cublas).needs(has_cublas),
    ];
    crate::with_goals(stages, include_str!("goals.toml"))
}

fn has_tensor_cores(device: &Properties) -> Result<(), String> {
    match device.architecture {
        80.. => Ok(()),
        older => Err(format!(
            "TF32 tensor cores need sm_80 or later, and this card is sm_{older}"
        )),
    }
}

fn has_cublas(device: &Properties) -> Result<(), String> {
    // On the simulator every library is skipped for want of a GPU, which is the better reason.
    if device.is_simulator() || Blas::is_present() {
        Ok(())
    } else {
        Err("cuBLAS is not installed; it comes with the CUDA toolkit".to_owned())
    }
}
