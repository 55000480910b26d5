//! Keeping a card busy with small requests: workers, batches, overlap and graphs.

mod burn;
mod game;
mod host;
mod meter;
mod model;
mod network;
mod player;
mod problem;
mod process;
mod tally;
mod team;

use warpbook_course::{Chapter, Host, Solution, Stage, solution};

pub use burn::Burn;
pub use problem::{Options, SelfPlay, Spawn};

/// The chapter.
pub static CHAPTER: Chapter = Chapter {
    name: "utilization",
    about: "Keep a GPU busy with a game engine's small requests",
    stages,
};

const LAYER: &str = "layer(const float* weights, const float* bias, const float* in, float* out, \
                     int inputs, int outputs)";
const BATCHED_LAYER: &str = "layer(const float* weights, const float* bias, const float* in, \
                             float* out, int inputs, int outputs, int count)";
const GRAPH_LAYER: &str = "layer(const float* weights, const float* bias, const float* in, \
                           float* out, int inputs, int outputs, const int* count_in_memory)";

fn stages() -> Vec<Stage> {
    // Here `--threads` counts host threads, a worker each. The blocks have a fixed size.
    let with_team = |solution: Solution, host: Host<SelfPlay>| {
        Stage::new::<SelfPlay>(solution, host).threads_among(4, 1..=64)
    };
    let stages = vec![
        Stage::new::<SelfPlay>(solution!("utilization/01_serial.cu"), |run, input| {
            team::alone(run, input, host::serial)
        })
        .kernel(LAYER),
        with_team(solution!("utilization/02_workers.cu"), team::both_ways)
            .kernel(LAYER)
            .with_child(process::ROLE, process::serve),
        with_team(solution!("utilization/03_batched.cu"), |run, input| {
            team::together(run, input, host::batched)
        })
        .kernel(BATCHED_LAYER),
        with_team(solution!("utilization/04_overlapped.cu"), |run, input| {
            team::together(run, input, host::overlapped)
        })
        .kernel(BATCHED_LAYER),
        with_team(solution!("utilization/05_graph.cu"), |run, input| {
            team::together(run, input, host::graph)
        })
        .kernel(GRAPH_LAYER),
    ];
    let reason = "its time is mostly the CPU's, which plays the games";
    let stages = Vec::from_iter(stages.into_iter().map(|it| it.without_estimate(reason)));
    crate::with_goals(stages, include_str!("goals.toml"))
}
