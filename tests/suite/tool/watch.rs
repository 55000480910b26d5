//! Watch mode, on a terminal from util-linux's `script`.

use std::{
    fs,
    io::{Read, Write},
    os::unix::fs::PermissionsExt,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use super::{BASE, Folder};
use crate::support::{command, solution};

const LEAVE_ALTERNATE_SCREEN: &str = "\x1B[?1049l";

struct Terminal {
    script: Child,
    output: Receiver<Vec<u8>>,
    /// What has come since the last words that were awaited.
    unread: String,
}

impl Terminal {
    /// Runs `warpbook`, with its process id in the file `pid`, and then shows the terminal's modes.
    fn start(book: &Folder, options: &str) -> Self {
        let warpbook = command(book.root(), "warpbook");
        let line = format!(r#"sh -c 'echo $$ >pid; exec "$WARPBOOK" {options}'; stty -a"#);
        let mut script = Command::new("script")
            .args(["--quiet", "--command", &line, "/dev/null"])
            .envs(
                warpbook
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .env("WARPBOOK", warpbook.get_program())
            .env("SHELL", "/bin/sh")
            .env("BROWSER", book.path("browser"))
            .current_dir(book.root())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut screen, (sender, output)) = (script.stdout.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut bytes = [0; 1 << 16];
            while let Ok(length @ 1..) = screen.read(&mut bytes) {
                let _ = sender.send(bytes[..length].to_vec());
            }
        });
        Self {
            script,
            output,
            unread: String::new(),
        }
    }

    #[track_caller]
    fn expect(&mut self, words: &str) {
        while !self.unread.contains(words) {
            match self.output.recv_timeout(Duration::from_secs(120)) {
                Ok(bytes) => self.unread += &String::from_utf8_lossy(&bytes),
                Err(_) => panic!("no `{words}` in {:?}", self.unread),
            }
        }
        let end = self.unread.find(words).unwrap() + words.len();
        self.unread.drain(..end);
    }

    #[track_caller]
    fn press(&mut self, keys: &str, answer: &str) {
        let keyboard = self.script.stdin.as_mut().unwrap();
        keyboard.write_all(keys.as_bytes()).unwrap();
        self.expect(answer);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.script.kill();
        let _ = self.script.wait();
    }
}

#[test]
fn a_student_fails_passes_and_moves_on() {
    let book = Folder::workbook("--chapters histogram");
    let mut terminal = Terminal::start(&book, "");
    terminal.expect("histogram/base: todo");
    terminal.press("h", "Hint 1 of");
    terminal.press("n", "has not passed yet");

    // One editor writes in place, and another by renaming.
    let base = solution("histogram/base");
    fs::write(book.path(BASE), base.replace("if (i >= n) return;", "")).unwrap();
    terminal.expect("error[out-of-bounds]");
    fs::remove_file(book.path(BASE)).unwrap();
    terminal.expect("is missing");
    book.write(BASE, base.replace("1u", "1"));
    terminal.expect("yours");
    terminal.press("  ", "");
    terminal.expect("estimated ms");
    terminal.press("d", "-    atomicAdd(&bins[bin], 1);");
    terminal.press("n", "histogram/reduction: todo");
    terminal.press("lj\r", "histogram/fewer-atomics: todo");
    terminal.press("q", LEAVE_ALTERNATE_SCREEN);
    terminal.expect("1 of 7 stages pass");
    terminal.expect(" icanon");
}

#[test]
fn a_key_opens_the_page_of_the_students_file() {
    let book = Folder::workbook("--chapters histogram");
    book.write(
        BASE,
        solution("histogram/base").replace("if (i >= n) return;", ""),
    );
    book.write("browser", "#!/bin/sh\necho \"browsing $1\" >/dev/tty\n");
    fs::set_permissions(book.path("browser"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut terminal = Terminal::start(&book, "");
    terminal.expect("error[out-of-bounds]");
    terminal.press("s", "browsing /");
    terminal.expect(".warpbook/show.html");
    assert!(
        book.read(".warpbook/show.html")
            .contains(r#""kind":"out-of-bounds""#)
    );
}

#[test]
fn manual_mode_checks_on_request_and_a_signal_restores_the_terminal() {
    let book = Folder::workbook("--chapters histogram --no-solutions");
    let mut terminal = Terminal::start(&book, "--manual");
    terminal.expect("histogram/base: todo");
    book.write(BASE, solution("histogram/base"));
    terminal.press("r", "Press n to go on to histogram/reduction.");

    let kill = format!("kill -TERM {}", book.read("pid"));
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    terminal.expect(LEAVE_ALTERNATE_SCREEN);
    terminal.expect(" icanon");
}
