//! The chapter `runtime`: each goal stops a lazy solution, and lets an honest one through.

use crate::{
    support::assert_passes,
    trials::{Edits, Lazy, Trials},
};

const WAIT_AFTER_LAUNCH: (&str, &str) = (
    "CHECK(cudaGetLastError());",
    "CHECK(cudaGetLastError()); CHECK(cudaDeviceSynchronize());",
);
const PAGEABLE: Edits = &[
    ("cudaMallocHost", "ordinary"),
    ("cudaFreeHost", "release"),
    (
        "#define CHECK",
        "cudaError_t ordinary(unsigned** p, size_t n) { *p = (unsigned*)malloc(n); return cudaSuccess; }
         cudaError_t release(void* p) { free(p); return cudaSuccess; }\n#define CHECK",
    ),
];

/// Solutions with the right answer, and the figure of a goal that each must miss.
#[rustfmt::skip]
const LAZY: &[Lazy] = &[
    ("round-trip", "bytes never freed", &[("cudaFree(d_states);", "")]),
    ("round-trip", "bytes copied per state", &[("cudaMalloc(", "cudaMallocManaged(")]),
    ("round-trip", "copies", &[(
        "cudaMemcpy(d_states, states, bytes,",
        "for (int i = 0; i < n; i += 512) cudaMemcpy(d_states + i, states + i, 4 * min(512, n - i),",
    )]),
    ("errors", "calls and launches that are not checked", &[("error = cudaMemset", "cudaMemset")]),
    ("errors", "waits for the card", &[("error = cudaDeviceSynchronize()", "")]),
    ("any-size", "waves of blocks", &[("multiprocessors * blocks_each", "n")]),
    ("any-size", "share of the card that the grid fills", &[(" * blocks_each", "")]),
    ("any-size", "questions to the card", &[
        ("CHECK(cudaDeviceGetAttribute", "multiprocessors = 4; //"),
        ("CHECK(cudaOccupancy", "blocks_each = 8; //"),
    ]),
    ("timing", "launches that are not timed", &[("advance<<<blocks, 256>>>(d_states, n, 0);", "")]),
    ("timing", "launches between the events", &[
        ("CHECK(cudaEventRecord(start));", ""),
        ("CHECK(cudaEventRecord(stop));", "CHECK(cudaEventRecord(start)); CHECK(cudaEventRecord(stop));"),
    ]),
    ("resident", "bytes copied per state", &[(
        "CHECK(cudaMemcpy(&history[r],",
        "CHECK(cudaMemcpy(states, d_states, bytes, cudaMemcpyDeviceToHost)); history[r] = states[0]; //",
    )]),
    ("pinned", "pinned bytes copied per state", PAGEABLE),
    ("stream", "copies and launches in the default stream", &[(", 0, stream>>>", ">>>")]),
    ("stream", "waits for the card", &[WAIT_AFTER_LAUNCH]),
    ("overlap", "serial share", &[("streams[chunk % STREAMS]", "streams[0]")]),
    ("overlap", "serial share", &[(", 0, stream>>>", ">>>")]),
    ("overlap", "serial share", &[("CHUNKS = 16", "CHUNKS = 1")]),
    ("events", "waits for the card", &[("cudaStreamWaitEvent(compute, ", "cudaEventSynchronize(")]),
    ("events", "times that a stream waits for an event", &[
        ("cudaStreamWaitEvent(compute, ", "cudaEventSynchronize("),
        ("cudaStreamWaitEvent(download, ", "cudaEventSynchronize("),
    ]),
    ("graphs", "calls that launch, per step", &[("BATCH = 20", "BATCH = 1")]),
    ("graphs", "calls that launch, per step", &[("BATCH = 20", "BATCH = 200")]),
    ("graphs", "kernels run per step", &[(
        "queue_steps(d_states, n, BATCH, stream);",
        "advance<<<(n + 255) / 256, 256, 0, stream>>>(d_states, n, BATCH);",
    )]),
    ("managed", "bytes that the kernel waits for", &[("(states, bytes, device)", "(states, n, device)")]),
    ("managed", "bytes left on the card", &[("prefetch(states, bytes, cudaCpuDeviceId);", "")]),
    ("managed", "copies", &[
        ("prefetch(states, bytes, device);", "unsigned* copy; cudaMalloc(&copy, bytes); cudaMemcpy(copy, states, bytes, cudaMemcpyDefault);"),
        (">>>(states", ">>>(copy"),
        ("prefetch(states, bytes, cudaCpuDeviceId);", "cudaMemcpy(states, copy, bytes, cudaMemcpyDefault); cudaFree(copy);"),
    ]),
    ("devices", "devices used", &[("CHECK(cudaSetDevice(device));", "")]),
    ("devices", "serial share", &[(
        "threads.push_back(std::thread(round_trip, device, states + first, count, steps));",
        "std::thread(round_trip, device, states + first, count, steps).join();",
    )]),
    ("dice", "serial share", &[WAIT_AFTER_LAUNCH, ("STREAMS = 4", "STREAMS = 1")]),
    ("dice", "pageable bytes copied per player", PAGEABLE),
    ("dice", "instructions on the card per roll", &[
        ("__global__ void play(", "__global__ void rest() {}\nvoid play(int i, "),
        ("int i = blockIdx.x * blockDim.x + threadIdx.x;", ""),
        ("play_on_card(players, n, rolls);", "for (int i = 0; i < n; i++) play(i, players, n, rolls); play_on_card(players, n, rolls);"),
        ("play<<<(count + 255) / 256, 256, 0, stream>>>(there, count, rolls);", "rest<<<1, 1, 0, stream>>>();"),
    ]),
];

/// Other ways to use each stage's idea.
#[rustfmt::skip]
const HONEST: &[(&str, Edits)] = &[
    ("round-trip", &[
        ("cudaMemcpyHostToDevice", "cudaMemcpyDefault"),
        ("<<<blocks, 256>>>(d_states, n, steps);", "<<<2 * blocks, 128>>>(d_states, n, steps); cudaDeviceSynchronize();"),
    ]),
    ("errors", &[("error = cudaGetLastError()", "error = cudaPeekAtLastError()")]),
    ("any-size", &[
        ("CHECK(cudaDeviceGetAttribute", "cudaDeviceProp card; CHECK(cudaGetDeviceProperties(&card, device)); multiprocessors = card.multiProcessorCount; //"),
        ("CHECK(cudaOccupancy", "blocks_each = card.maxThreadsPerMultiProcessor / BLOCK; //"),
    ]),
    ("timing", &[("cudaEventSynchronize(stop)", "cudaDeviceSynchronize()")]),
    ("resident", &[
        ("unsigned* d_states;", "unsigned *d_states, *d_history; CHECK(cudaMalloc(&d_history, 4 * rounds));"),
        ("&history[r], d_states, sizeof(unsigned), cudaMemcpyDeviceToHost", "d_history + r, d_states, 4, cudaMemcpyDeviceToDevice"),
        ("CHECK(cudaFree(", "CHECK(cudaMemcpy(history, d_history, 4 * rounds, cudaMemcpyDefault)); CHECK(cudaFree(d_history)); CHECK(cudaFree("),
    ]),
    ("pinned", &[
        ("CHECK(cudaMallocHost(&room, bytes));", "room = (unsigned*)malloc(bytes); CHECK(cudaHostRegister(room, bytes, 0));"),
        ("CHECK(cudaFreeHost(room));", "CHECK(cudaHostUnregister(room)); free(room);"),
    ]),
    ("stream", &[
        ("cudaStreamCreate(&stream)", "cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)"),
        ("cudaStreamSynchronize(stream)", "cudaDeviceSynchronize()"),
    ]),
    ("overlap", &[("CHUNKS = 16", "CHUNKS = 4")]),
    ("overlap", &[("STREAMS = 4", "STREAMS = 2")]),
    ("events", &[
        ("cudaEventRecord(advanced", "cudaEventRecord(arrived"),
        ("(download, advanced)", "(download, arrived, 0)"),
    ]),
    ("graphs", &[("BATCH = 20", "BATCH = 8")]),
    ("managed", &[(
        "prefetch(states, bytes, cudaCpuDeviceId);",
        "CHECK(cudaDeviceSynchronize()); prefetch(states, bytes, cudaCpuDeviceId);",
    )]),
    // The calling thread takes the last share itself.
    ("devices", &[("threads.push_back(", "if (first + count == n) round_trip(device, states + first, count, steps); else threads.push_back(")]),
    ("dice", &[("CHUNKS = 16", "CHUNKS = 3"), ("STREAMS = 4", "STREAMS = 3")]),
];

const TRIALS: Trials = Trials {
    chapter: "runtime",
    lazy: LAZY,
    honest: HONEST,
};

#[test]
fn a_pipeline_passes_and_one_stream_does_not() {
    assert_passes(&TRIALS.check("overlap", &[]));
    TRIALS.assert_misses(LAZY.iter().find(|it| it.0 == "overlap").unwrap());
}

#[test]
fn every_goal_is_in_its_lesson_and_has_a_lazy_solution() {
    TRIALS.assert_goals_are_stated_and_tried();
    for stage in TRIALS.stages() {
        assert!(HONEST.iter().any(|it| it.0 == stage.name), "{}", stage.name);
    }
}

#[test]
#[ignore = "builds every stage twice; .ci/run runs it"]
fn every_solution_passes_and_every_stub_fails() {
    TRIALS.assert_solutions_pass_and_stubs_fail();
}

#[test]
#[ignore = "builds thirty programs; .ci/run runs it"]
fn a_lazy_solution_misses_its_goal() {
    TRIALS.assert_lazy_ones_miss();
}

#[test]
#[ignore = "builds a program for every stage; .ci/run runs it"]
fn an_honest_solution_that_is_not_ours_passes() {
    TRIALS.assert_honest_ones_pass();
}
