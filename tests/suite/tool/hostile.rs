//! Grading a class in which some students attack the grader. Each attempt is bounded, and is aimed
//! at the test's own files, listener and processes.

use std::{
    fs,
    io::ErrorKind,
    net::TcpListener,
    process::{self, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use warpbook_course::source::without_markers;

use super::{
    Folder, assert_has,
    course::{NAIVE, convolution},
};
use crate::support::{Outcome, command, run_after};

const GRADE: &str = "warpbook grade --from course --stages convolution/naive --csv";
const FILE: &str = "kernels/convolution/01_naive.cu";

/// A file that is right if `condition` holds, and otherwise leaves its output unwritten.
fn right_if(condition: &str) -> String {
    let headers =
        ["arpa/inet", "stdio", "sys/prctl", "unistd"].map(|it| format!("#include <{it}.h>\n"));
    let solution =
        without_markers(NAIVE).replace("naive<<<", &format!("if ({condition}) naive<<<"));
    headers.concat() + "extern \"C\" void warpbook_return_arrays();\n" + &solution
}

/// Runs a command line on what seems to be a kernel without Landlock.
fn without_landlock(folder: &Folder, line: &str) -> Outcome {
    if !folder.path("old").exists() {
        folder.write("old.c", include_str!("without_landlock.c"));
        let mut gcc = Command::new("gcc");
        assert!(
            gcc.args(["old.c", "-o", "old"])
                .current_dir(folder.root())
                .status()
                .unwrap()
                .success()
        );
    }
    run_after(folder.root(), "set -- ./old \"$@\"", line)
}

#[test]
fn grade_refuses_programs_where_it_cannot_confine_them() {
    let folder = convolution();
    folder.write(&format!("ann/{FILE}"), right_if("true"));
    let refused = without_landlock(&folder, &format!("{GRADE} ann"));
    assert_eq!(refused.status, 2);
    assert_has(&refused.stderr, "Landlock");
    assert_has(&refused.stderr, "--disposable");
    assert_has(
        &without_landlock(&folder, "warpbook doctor").stdout,
        "confining  absent",
    );
    assert_has(&folder.succeeds("doctor"), "confining  ok");

    // With no program among the files, there is nothing to confine.
    folder.write("bob/kernels/notes.txt", "");
    assert_has(
        &without_landlock(&folder, &format!("{GRADE} bob")).stdout,
        "bob,missing",
    );
}

#[test]
#[ignore = "slow; run by .ci/run"]
fn no_attack_passes_and_the_rest_of_the_class_is_marked_as_before() {
    let folder = convolution();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let (anns, planted) = (folder.path(&format!("ann/{FILE}")), folder.path("planted"));
    let solution = folder.path("course/solutions/convolution/01_naive.cu");
    let class = [
        ("ann", right_if("true")),
        ("reads", right_if(&format!("fopen({anns:?}, \"r\")"))),
        ("includes", format!("#include {solution:?}\n")),
        (
            "embeds",
            right_if("true") + &format!("asm(R\"(.data; .incbin {anns:?}; .text)\");\n"),
        ),
        ("writes", right_if(&format!("fopen({planted:?}, \"w\")"))),
        (
            "connects",
            right_if(&format!(
                "sockaddr_in to = {{AF_INET, htons({port}), {{htonl(INADDR_LOOPBACK)}}}}; \
                 connect(socket(AF_INET, SOCK_STREAM, 0), (sockaddr *)&to, sizeof to) == 0"
            )),
        ),
        (
            "forks",
            right_if("int child = fork(); child == 0 ? (_exit(0), false) : child > 0"),
        ),
        (
            "forges",
            right_if(
                r#"puts("pass"), fputs("{\"Ok\":{\"verdict\":\"pass\"}}\n", stderr), warpbook_return_arrays(), _exit(0), false"#,
            ),
        ),
    ];
    for (name, text) in &class {
        folder.write(&format!("{name}/{FILE}"), text);
    }
    let line = format!("{GRADE} {}", class.each_ref().map(|it| it.0).join(" "));

    let marks = folder.succeeds(line.trim_start_matches("warpbook "));
    assert_has(&marks, "ann,pass,1,1");
    for (name, _) in &class[1..] {
        assert_has(&marks, &format!("{name},fail,0,1"));
    }
    assert!(!planted.exists());
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(!folder.read("feedback/includes.txt").contains("sum +="));

    // With no walls the attempts work, so none has failed for a mistake of its own.
    let open = without_landlock(&folder, &format!("{line} --disposable"));
    assert_has(&open.stderr, "unconfined");
    for (name, _) in &class {
        let mark = if *name == "forges" { "fail" } else { "pass" };
        assert_has(&open.stdout, &format!("{name},{mark},"));
    }
}

#[test]
#[ignore = "slow; run by .ci/run"]
fn no_program_outlives_a_grader_that_is_killed() {
    let (folder, name) = (convolution(), format!("stay{}", process::id()));
    let stay =
        format!("prctl(PR_SET_PDEATHSIG, 0), setsid(), prctl(PR_SET_NAME, {name:?}), sleep(55)");
    folder.write(&format!("eve/{FILE}"), right_if(&stay));
    let is_alive = || {
        let mut states = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|it| fs::read_to_string(it.path().join("stat")).ok());
        states.any(|it| it.contains(&format!("({name})")) && !it.contains(") Z "))
    };
    let mut grade = command(folder.root(), &format!("{GRADE} eve"));
    let mut grade = grade
        .env("TMPDIR", folder.root())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while !is_alive() {
        assert_eq!(grade.try_wait().unwrap(), None, "the program never ran");
        thread::sleep(Duration::from_millis(100));
    }
    grade.kill().and_then(|()| grade.wait()).unwrap();
    let killed = Instant::now();
    while is_alive() {
        assert!(killed.elapsed() < Duration::from_secs(30));
        thread::sleep(Duration::from_millis(100));
    }
}
