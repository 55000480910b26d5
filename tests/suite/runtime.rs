//! The chapter `runtime`: each goal stops a lazy solution, and lets an honest one through.

use std::{collections::BTreeSet, fs};

use rayon::prelude::*;
use warpbook_course::{Kind, Row, Stage, Verdict, present};

use crate::support::{assert_passes, check_as};

/// Each old text of a solution, with what takes its place everywhere.
type Edits = &'static [(&'static str, &'static str)];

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
const LAZY: &[(&str, &str, Edits)] = &[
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

fn stages() -> Vec<Stage> {
    let chapter = warpbook::catalogue().iter().find(|it| it.name == "runtime");
    chapter.unwrap().exercises()
}

fn check_edited(name: &str, edits: Edits) -> Row {
    let stage = stages().into_iter().find(|it| it.name == name).unwrap();
    let mut text = stage.solution().unwrap().source().text;
    for (old, new) in edits {
        assert!(text.contains(old), "{name} has no `{old}`");
        text = text.replace(old, new);
    }
    check_as(&stage, &text)
}

fn assert_misses(&(name, figure, edits): &(&str, &str, Edits)) {
    let row = check_edited(name, edits);
    let misses = row.goals.iter().any(|it| it.figure == figure && !it.met);
    assert!(
        misses && row.is_right() && row.verdict == Verdict::Fail,
        "{name} should miss `{figure}`: {:?}\n{}",
        row.goals,
        present::feedback(&row)
    );
}

#[test]
fn a_pipeline_passes_and_one_stream_does_not() {
    assert_passes(&check_edited("overlap", &[]));
    assert_misses(LAZY.iter().find(|it| it.0 == "overlap").unwrap());
}

#[test]
fn every_goal_is_in_its_lesson_and_has_a_lazy_solution() {
    let tried = BTreeSet::from_iter(LAZY.iter().map(|it| it.1));
    for stage in stages() {
        let name = stage.name.as_str();
        assert!(LAZY.iter().any(|it| it.0 == name), "{name}");
        assert!(HONEST.iter().any(|it| it.0 == name), "{name}");

        let lesson = stage.solution().unwrap().path.replace(".cu", ".md");
        let lesson = fs::read_to_string(format!("book/src/{lesson}")).unwrap();
        let (_, goals) = lesson.split_once("**Technique goal").unwrap();
        let goals = goals.split("```").next().unwrap().to_lowercase();
        let goals = goals.replace('\n', " ");
        for technique in &stage.techniques {
            let (figure, bound) = (technique.figure.as_str(), technique.bound.to_string());
            assert!(tried.contains(figure), "nothing misses `{figure}`");
            // A lesson says "none" in words.
            let is_stated = bound == "at most 0" || goals.contains(&bound);
            assert!(is_stated, "{name} lacks `{bound} {figure}`");
        }
    }
}

#[test]
#[ignore = "builds every stage twice; .ci/run runs it"]
fn every_solution_passes_and_every_stub_fails() {
    stages().into_par_iter().for_each(|stage| {
        assert_passes(&check_edited(&stage.name, &[]));
        // A declaration that does nothing makes it a student's work, which is run.
        let stub = stage.solution().unwrap().stub() + "static_assert(true);";
        let row = check_as(&stage, &stub);
        let is_built = row.findings.iter().all(|it| it.kind != Kind::Compile);
        assert!(
            row.verdict == Verdict::Fail && (is_built || stage.name == "dice"),
            "{}: {}",
            stage.name,
            present::feedback(&row)
        );
    });
}

#[test]
#[ignore = "builds thirty programs; .ci/run runs it"]
fn a_lazy_solution_misses_its_goal() {
    LAZY.par_iter().for_each(assert_misses);
}

#[test]
#[ignore = "builds a program for every stage; .ci/run runs it"]
fn an_honest_solution_that_is_not_ours_passes() {
    HONEST
        .par_iter()
        .for_each(|&(name, edits)| assert_passes(&check_edited(name, edits)));
}
