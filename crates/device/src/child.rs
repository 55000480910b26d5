//! Running this same executable again, for work that cannot be interrupted or recovered from.
//!
//! The parent holds a [`Child`], and the child holds a [`Parent`]. They talk through a
//! [`channel`](crate::channel): orders go to the child's standard input, and answers come from its
//! standard error. Its standard output is thrown away, since a kernel's `printf` goes there.

use std::{
    env,
    fmt::Display,
    io::{self, Stdin, Write},
    path::PathBuf,
    process::{self, ChildStderr, ChildStdin, Command, ExitStatus, Stdio},
    sync::{
        OnceLock,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use wait_timeout::ChildExt;

use crate::channel::{Receiver, Sender};

const ROLE: &str = "WARPBOOK_CHILD";

/// A parent counts its wait in steps of this length. A pause, as after Ctrl-Z, is then one step
/// however long it lasts.
const STEP: Duration = Duration::from_millis(250);
/// How long a child that is no longer wanted gets to end in good order.
const GRACE: Duration = Duration::from_secs(5);

static EXECUTABLE: OnceLock<PathBuf> = OnceLock::new();

/// Declares that this executable answers to child roles, and gives the role that this process was
/// started in, if any. Call it first in `main`.
pub fn enlist() -> Option<String> {
    if let Ok(path) = env::current_exe() {
        EXECUTABLE.get_or_init(|| path);
    }
    env::var(ROLE).ok()
}

/// A command that starts this executable in `role`, or `None` if it has not enlisted, as a test
/// harness has not.
pub fn command(role: &str) -> Option<Command> {
    let mut command = Command::new(EXECUTABLE.get()?);
    command.env(ROLE, role);
    Some(command)
}

/// Why a child gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Breakdown {
    /// It met an error, and sent these words for it.
    #[error("{0}")]
    Failed(String),
    /// It crashed, was killed, or left too soon.
    #[error("it ended with {status}{}", last_words.as_ref().map(|it| format!(": {it}")).unwrap_or_default())]
    Ended {
        /// How it ended.
        status: ExitStatus,
        /// The last line that it wrote that was no message.
        last_words: Option<String>,
    },
    /// It said nothing for this long, and has been killed.
    #[error("it had not answered after {} s", .0.as_secs())]
    Silent(Duration),
    /// It could not be started or understood.
    #[error(transparent)]
    Channel(#[from] io::Error),
}

/// A line from a child.
enum Heard<Answer> {
    Message(Result<Answer, Breakdown>),
    /// What a library, the driver or a panic wrote.
    Words(String),
}

/// A running child, which sends answers of one type. It does not outlive this value.
pub struct Child<Answer> {
    process: process::Child,
    orders: Option<Sender<ChildStdin>>,
    heard: mpsc::Receiver<Heard<Answer>>,
    last_words: Option<String>,
    aloud: bool,
}

impl<Answer: DeserializeOwned + Send + 'static> Child<Answer> {
    /// Starts `command`, and sends it its first order.
    pub fn start(mut command: Command, order: &impl Serialize) -> Result<Self, Breakdown> {
        command.stdin(Stdio::piped()).stdout(Stdio::null());
        let mut process = command.stderr(Stdio::piped()).spawn()?;
        let (orders, answers) = (process.stdin.take(), process.stderr.take());
        let (tell, heard) = mpsc::channel();
        let mut child = Self {
            process,
            orders: orders.map(Sender::new),
            heard,
            last_words: None,
            aloud: false,
        };
        let answers = answers.ok_or_else(|| io::Error::other("the child has no pipe"))?;
        thread::Builder::new().spawn(move || listen(answers, &tell))?;
        child.send(order)?;
        Ok(child)
    }

    /// Passes whatever the child writes besides its answers on to our standard error.
    pub fn aloud(mut self) -> Self {
        self.aloud = true;
        self
    }

    /// Sends a further order.
    pub fn send(&mut self, order: &impl Serialize) -> Result<(), Breakdown> {
        match self.orders.as_mut().map(|orders| orders.send(order)) {
            // If the child has gone, the next answer says why better than a broken pipe does.
            Some(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Tells the child that no more orders will come.
    pub fn hang_up(&mut self) {
        self.orders = None;
    }

    /// Waits for an answer that is due. A child that is silent for all of `patience` is killed.
    pub fn answer(&mut self, patience: Duration) -> Result<Answer, Breakdown> {
        match self.next_answer(patience)? {
            Some(answer) => Ok(answer),
            None => Err(self.ending()),
        }
    }

    /// Like [`Child::answer`], but gives `None` once the child has ended in good order.
    pub fn next_answer(&mut self, patience: Duration) -> Result<Option<Answer>, Breakdown> {
        let mut waited = Duration::ZERO;
        while waited < patience {
            match self.heard.recv_timeout(STEP) {
                Ok(Heard::Message(answer)) => return answer.map(Some),
                Ok(Heard::Words(words)) => self.overhear(words),
                Err(RecvTimeoutError::Timeout) => waited += STEP,
                Err(RecvTimeoutError::Disconnected) if self.process.wait()?.success() => {
                    return Ok(None);
                }
                Err(RecvTimeoutError::Disconnected) => return Err(self.ending()),
            }
        }
        self.process.kill()?;
        Err(Breakdown::Silent(patience))
    }

    fn overhear(&mut self, words: String) {
        if self.aloud {
            let _ = writeln!(io::stderr(), "{words}");
        }
        // Rust ends a panic with a note on backtraces, which is not its cause.
        if !words.is_empty() && !words.starts_with("note: ") {
            self.last_words = Some(words);
        }
    }

    fn ending(&mut self) -> Breakdown {
        let last_words = self.last_words.take();
        match self.process.wait() {
            Ok(status) => Breakdown::Ended { status, last_words },
            Err(error) => error.into(),
        }
    }
}

impl<Answer> Drop for Child<Answer> {
    fn drop(&mut self) {
        self.orders = None;
        if !matches!(self.process.wait_timeout(GRACE), Ok(Some(_))) {
            let _ = self.process.kill().and_then(|()| self.process.wait());
        }
    }
}

/// Reads a child's lines until it ends. This has a thread of its own, since the wait for a pipe
/// cannot be given a limit.
fn listen<Answer: DeserializeOwned>(answers: ChildStderr, tell: &mpsc::Sender<Heard<Answer>>) {
    let mut answers = Receiver::new(answers);
    while let Ok(Some(line)) = answers.receive_line() {
        let heard = match line[..] {
            [b'{', .., b'\n'] => {
                Heard::Message(match serde_json::from_slice::<Result<_, _>>(&line) {
                    Ok(answer) => answer.map_err(Breakdown::Failed),
                    Err(error) => Err(io::Error::from(error).into()),
                })
            }
            // A message that the child's end cut short.
            [b'{', ..] => return,
            _ => Heard::Words(String::from_utf8_lossy(&line).trim_end().to_owned()),
        };
        if tell.send(heard).is_err() {
            return;
        }
    }
}

/// The process that started this one.
pub struct Parent(Receiver<Stdin>);

impl Parent {
    /// Does a child's whole work, beginning with the first order. An error goes to the parent, as
    /// [`Breakdown::Failed`].
    pub fn serve<Order: DeserializeOwned, Error: Display>(
        work: impl FnOnce(Order, Self) -> Result<(), Error>,
    ) -> io::Result<()> {
        let mut parent = Self(Receiver::new(io::stdin()));
        let order = parent.next_order()?;
        let order = order.ok_or_else(|| io::Error::other("no order was given"))?;
        work(order, parent).or_else(|error| tell_parent(Err::<(), _>(format!("{error:#}"))))
    }

    /// Sends an answer. Any thread may.
    pub fn answer(answer: &impl Serialize) -> io::Result<()> {
        tell_parent(Ok(answer))
    }

    /// Waits for a further order. There is none once the parent has hung up or gone.
    pub fn next_order<Order: DeserializeOwned>(&mut self) -> io::Result<Option<Order>> {
        self.0.receive()
    }

    /// Ends this process when the parent hangs up or goes, for long work that takes no more orders.
    pub fn never_outlive(mut self) -> io::Result<()> {
        let watch = move || {
            while let Ok(Some(_)) = self.0.receive_line() {}
            process::exit(2)
        };
        thread::Builder::new().spawn(watch).map(drop)
    }
}

fn tell_parent(message: Result<impl Serialize, String>) -> io::Result<()> {
    Sender::new(io::stderr().lock()).send(&message)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    fn shell(script: &str) -> Child<u32> {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        Child::start(command, &7).unwrap()
    }

    #[test]
    fn answers_arrive_among_other_output() {
        let mut child = shell(r#"read n; printf kernel; echo driver >&2; echo "{\"Ok\":$n}" >&2"#);
        assert_eq!(child.answer(LONG).unwrap(), 7);
        assert_eq!(child.next_answer(LONG).unwrap(), None);
    }

    #[test]
    fn each_breakdown_names_its_cause() {
        let cause = |script, patience| shell(script).answer(patience).unwrap_err().to_string();
        assert_eq!(cause(r#"echo '{"Err":"no room"}' >&2"#, LONG), "no room");
        assert_eq!(
            cause(r#"printf 'bad\nnote: more\n{"Ok' >&2; exit 3"#, LONG),
            "it ended with exit status: 3: bad"
        );
        assert_eq!(cause("true", LONG), "it ended with exit status: 0");
        assert_eq!(
            cause("exec sleep 60", STEP),
            "it had not answered after 0 s"
        );
    }
}
