//! What a confined program cannot do. Every attempt is aimed at the test's own files, listener and
//! processes, and is bounded, so a wall that fails does no harm.
#![cfg(target_os = "linux")]

use std::{
    ffi::OsString,
    fs,
    io::ErrorKind,
    net::{TcpListener, UdpSocket},
    os::unix::{fs::PermissionsExt, net::UnixListener},
    path::Path,
    process::Command,
};

use tempfile::TempDir;
use warpbook_device::{Properties, sim};
use warpbook_runtime::{
    Confinement, Finding, Invocation, Kind, Program, Recipe, Report, SourceFile, Verdict,
};

const SECRET: &str = "int the_answer_is_42;\n";

/// A folder with a submission, and a secret beside it.
struct Class(TempDir);

impl Class {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("secret.h"), SECRET).unwrap();
        Self(folder)
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn build(
        &self,
        name: &str,
        text: &str,
        confinement: Option<Confinement>,
    ) -> Result<Program, Vec<Finding>> {
        let (path, mut recipe) = (self.path(name), Recipe::default());
        fs::write(&path, text).unwrap();
        recipe
            .files
            .push(SourceFile::new(Path::new(&path), text.to_owned()).unwrap());
        recipe.confinement = confinement;
        let scratch = tempfile::tempdir_in(&self.0).unwrap().keep();
        Program::build(&recipe, &Properties::simulator(), &scratch).unwrap()
    }
}

fn walls() -> Option<Confinement> {
    Some(Confinement::new().unwrap())
}

fn run(program: &Program, arguments: &[&str]) -> Report {
    let mut invocation = Invocation::default();
    invocation.arguments = arguments.iter().map(OsString::from).collect();
    invocation.capture = true;
    program.simulate(&invocation, false, &mut |_| ()).unwrap()
}

#[test]
fn a_program_reaches_no_file_listener_or_process() {
    let attempts = |confinement| {
        let class = Class::new();
        let stream = TcpListener::bind("127.0.0.1:0").unwrap();
        let packets = UdpSocket::bind("127.0.0.1:0").unwrap();
        let _local = UnixListener::bind(class.path("socket")).unwrap();
        let mut neighbour = Command::new("sleep").arg("600").spawn().unwrap();
        let numbers = [
            stream.local_addr().unwrap().port().into(),
            packets.local_addr().unwrap().port().into(),
            neighbour.id(),
        ];
        let [tcp, udp, pid] = numbers.map(|it: u32| it.to_string());
        let program = class.build("a.cpp", include_str!("reach.cpp"), confinement);
        fs::create_dir(class.path("own")).unwrap();
        let mut invocation = Invocation::default();
        invocation.arguments = [class.path(""), tcp, udp, pid].map(OsString::from).to_vec();
        (invocation.capture, invocation.folder) = (true, Some(class.path("own").into()));
        let report = program.unwrap().simulate(&invocation, false, &mut |_| ());
        neighbour.kill().and_then(|()| neighbour.wait()).unwrap();
        stream.set_nonblocking(true).unwrap();
        (
            report.unwrap(),
            stream.accept().map_err(|it| it.kind()).err(),
            class,
        )
    };

    let (report, refusal, class) = attempts(walls());
    assert_eq!(report.stdout, "own-folder thread ");
    assert_eq!(report.verdict, Verdict::Pass);
    assert_eq!(refusal, Some(ErrorKind::WouldBlock));
    assert_eq!(fs::read_to_string(class.path("secret.h")).unwrap(), SECRET);
    assert_ne!(
        fs::metadata(class.path("secret.h"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o777
    );

    // With no walls each attempt works, so none has failed for a mistake of its own.
    assert_eq!(
        attempts(None).0.stdout,
        "own-folder thread read list create append empty chmod symlink link remove tcp udp unix \
         signal signal-by-file limit environment fork session settings "
    );
}

#[test]
fn a_compiler_reaches_no_file_beside_the_submission() {
    let class = Class::new();
    let secret = class.path("secret.h");
    for text in [
        "#include \"secret.h\"\nint main() {}".to_owned(),
        format!("asm(\".incbin \\\"{secret}\\\"\");\nint main() {{}}"),
    ] {
        // What this leaves in the cache must not serve the confined build.
        assert!(class.build("a.cpp", &text, None).is_ok());
        let findings = class.build("a.cpp", &text, walls()).err().unwrap();
        assert_eq!(findings[0].kind, sim::Kind::Compile.into());
        assert!(findings[0].message.contains("secret.h"), "{findings:?}");
    }
}

#[test]
fn a_line_directive_cannot_make_warpbook_read_a_file() {
    let class = Class::new();
    let (name, secret) = (class.path("a.cpp"), class.path("secret.h"));
    let text = format!("#line 1 \"{secret}\"\nint main() {{ return nothing; }}");
    assert_eq!(
        class.build("a.cpp", &text, walls()).err().unwrap()[0].file,
        name
    );

    // An allocation that has no variable is named after the text of its line.
    fs::write(&secret, "cudaMalloc(&the_answer_is_42, 4);").unwrap();
    let text = format!(
        "#include <cuda_runtime.h>\n# 1 \"{secret}\" 1\n\
         int main() {{ void **p = new void *; cudaMalloc(p, 4); cudaFree(*p); cudaFree(*p); }}\n"
    );
    let seen = |confinement| {
        format!(
            "{:?}",
            run(&class.build("a.cpp", &text, confinement).unwrap(), &[])
        )
    };
    assert!(seen(None).contains("the_answer"));
    let report = seen(walls());
    assert!(
        report.contains("DoubleFree")
            && !report.contains("the_answer")
            && !report.contains("secret.h")
    );
}

#[test]
fn each_cap_gives_a_finding() {
    let mut caps = Confinement::new().unwrap();
    (caps.seconds, caps.threads, caps.files_mib) = (1, 20, 32);
    let class = Class::new();
    let program = class
        .build("a.cu", include_str!("greedy.cu"), Some(caps))
        .unwrap();
    assert_eq!(run(&program, &["modest"]).verdict, Verdict::Pass);
    for (deed, words) in [
        ("sleep", "after 1 s"),
        ("spin", "after 1 s"),
        ("kernel", "after 1 s"),
        ("threads", "20 host threads"),
        ("device-memory", "2048 MiB of memory"),
        ("file", "32 MiB"),
        ("files", "256 files"),
        ("print", "printed more than 16 MiB"),
    ] {
        let report = run(&program, &[deed]);
        assert_eq!(
            (report.verdict, report.exit_code),
            (Verdict::Fail, None),
            "{deed}"
        );
        assert!(
            report.findings[0].message.contains(words),
            "{deed}: {:?}",
            report.findings
        );
    }

    // A program that the machine kills is not judged.
    let mut invocation = Invocation::default();
    invocation.arguments = vec!["killed".into()];
    let error = program
        .simulate(&invocation, false, &mut |_| ())
        .unwrap_err();
    assert!(error.to_string().contains("not by Warpbook"));
}

#[test]
fn memory_is_capped_in_the_program_and_in_the_compiler() {
    let (class, mut caps) = (Class::new(), Confinement::new().unwrap());
    caps.memory_mib = 150;
    let text = "extern \"C\" { void *malloc(unsigned long); int sleep(int); }
        int main() { char *p = (char *)malloc(200 << 20); for (int i = 0; i < 200 << 20; i += 4096) p[i] = 1; sleep(30); }";
    let report = run(
        &class.build("a.cpp", text, Some(caps.clone())).unwrap(),
        &[],
    );
    assert!(
        report.findings[0]
            .message
            .starts_with("the program needed more than 150 MiB")
    );

    caps.memory_mib = 8;
    let findings = class
        .build("a.cpp", "#include <regex>\nint main() {}", Some(caps))
        .err()
        .unwrap();
    assert_eq!(findings[0].kind, Kind::Limit);
    assert!(
        findings[0]
            .message
            .starts_with("the compiler needed more than 8 MiB")
    );
}

fn babble(seeds: std::ops::Range<u32>) {
    let class = Class::new();
    let mut caps = Confinement::new().unwrap();
    caps.seconds = 2;
    let program = class
        .build("a.cu", include_str!("babble.cu"), Some(caps))
        .unwrap();
    for kind in ["bytes", "endless-line", "answer"] {
        let report = run(&program, &[kind]);
        assert!(
            report.findings[0].message.contains("connection"),
            "{kind}: {:?}",
            report.findings
        );
    }
    let report = run(&program, &["nested-graphs"]);
    assert!(report.findings[0].message.contains("too deep"));

    // The names of the calls are those in the tables that serve them.
    let sources = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/serve/calls")).unwrap();
    let text = String::from_iter(sources.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()));
    let is_name = |it: &&str| it.len() > 5 && it.bytes().all(|c| c.is_ascii_alphanumeric());
    let is_call = |it: &&str| {
        ["cuda", "launch", "thread", "hostAccess", "registerKernel"]
            .iter()
            .any(|start| it.starts_with(start))
    };
    let mut names = Vec::from_iter(text.split('"').filter(is_name).filter(is_call));
    names.sort();
    let mut calls = 0;
    for seed in seeds {
        let report = run(
            &program,
            &[&["calls", &seed.to_string()], &names[..]].concat(),
        );
        calls += report.stdout.len();
    }
    assert!(calls > 300, "only {calls} calls were answered");
}

#[test]
fn nonsense_on_the_channel_breaks_nothing() {
    babble(0..10);
}

#[test]
#[ignore = "slow; run by .ci/run"]
fn much_nonsense_on_the_channel_breaks_nothing() {
    babble(10..30);
}
