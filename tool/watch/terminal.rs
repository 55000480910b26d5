//! The terminal: taken over, drawn on, and given back however watch mode ends.

use std::{
    io::{self, IsTerminal, Write},
    panic,
    sync::mpsc::Sender,
    thread,
};

use anstream::{AutoStream, ColorChoice, adapter::strip_str};
use anyhow::{Context, Result, ensure};
use crossterm::{
    cursor,
    event::{self, KeyCode, KeyEvent, KeyEventKind, KeyModifiers},
    execute, queue,
    terminal::{self, Clear, ClearType},
};

use super::Event;
use crate::text::wrap;

/// One screenful: a body that scrolls, between a head and a foot that do not.
pub struct Frame {
    pub head: String,
    /// The body's parts, in order.
    pub body: Vec<String>,
    /// The part to keep in sight, until the student scrolls.
    pub focus: usize,
    pub scroll: Option<usize>,
    pub foot: String,
}

impl Frame {
    /// The lines of a screen of this size, and the first line of the body among them.
    fn lay_out(&self, width: usize, height: usize) -> (Vec<String>, usize) {
        let (head, foot) = (wrap(&self.head, width), wrap(&self.foot, width));
        let parts: Vec<Vec<String>> = self.body.iter().map(|part| wrap(part, width)).collect();
        let room = height.saturating_sub(head.len() + foot.len() + 2).max(1);
        let start: usize = parts.iter().take(self.focus).map(Vec::len).sum();
        let end = start + parts.get(self.focus).map_or(0, Vec::len);
        let body = parts.concat();
        let top = self.scroll.unwrap_or(end.saturating_sub(room).min(start));
        let top = top.min(body.len().saturating_sub(room));

        let rule = |hidden: usize, way: &str| {
            let label = match hidden {
                0 => String::new(),
                _ => format!("── {hidden} more ({way} arrow) "),
            };
            format!("{label:─<width$}")
        };
        let mut lines = head;
        lines.push(rule(top, "up"));
        let blank = std::iter::repeat(String::new());
        lines.extend(body[top..].iter().cloned().chain(blank).take(room));
        lines.push(rule(body.len().saturating_sub(top + room), "down"));
        lines.extend(foot);
        lines.truncate(height);
        (lines, top)
    }
}

/// The terminal in raw mode, on its alternate screen. Dropping it restores both.
pub struct Terminal {
    colour: bool,
}

impl Terminal {
    /// Refuses to go on in a pipe.
    pub fn must_exist() -> Result<()> {
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal(),
            "watch mode needs a terminal; `warpbook check` judges your kernels without one"
        );
        Ok(())
    }

    /// Takes the terminal, and sends its keys and any signal to end to `events`.
    pub fn take_over(events: Sender<Event>) -> Result<Self> {
        let signals = events.clone();
        ctrlc::set_handler(move || drop(signals.send(Event::Quit)))?;
        let (report, main) = (panic::take_hook(), thread::current().id());
        // On the alternate screen the message would be lost. The checker reports its own panics.
        panic::set_hook(Box::new(move |panic| {
            if thread::current().id() == main {
                restore();
                report(panic);
            }
        }));

        terminal::enable_raw_mode().context("cannot take over the terminal")?;
        let taken = Self {
            colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
        };
        execute!(
            io::stdout(),
            terminal::EnterAlternateScreen,
            terminal::DisableLineWrap,
            cursor::Hide
        )?;
        let listen = move || while events.send(next_event()).is_ok() {};
        (thread::Builder::new().spawn(listen)).context("cannot start a thread")?;
        Ok(taken)
    }

    /// Draws the frame for the screen's width, and gives the first line of its body in sight.
    pub fn draw(&self, frame: impl Fn(usize) -> Frame) -> Result<usize> {
        // A terminal that nobody gave a size reports none.
        let size = terminal::size().ok().filter(|&(x, y)| x > 0 && y > 0);
        let (width, height) = size.unwrap_or((80, 24));
        let (lines, top) = frame(width.into()).lay_out(width.into(), height.into());
        let mut screen = Vec::new();
        for (row, line) in (0..).zip(lines) {
            queue!(
                screen,
                cursor::MoveTo(0, row),
                Clear(ClearType::CurrentLine)
            )?;
            match self.colour {
                true => write!(screen, "{line}{}", anstyle::Reset)?,
                false => write!(screen, "{}", strip_str(&line))?,
            }
        }
        let mut output = io::stdout().lock();
        output.write_all(&screen)?;
        output.flush()?;
        Ok(top)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if !thread::panicking() {
            restore();
        }
    }
}

/// The terminal may be gone by now, and then there is nothing to restore.
fn restore() {
    let _ = execute!(
        io::stdout(),
        cursor::Show,
        terminal::EnableLineWrap,
        terminal::LeaveAlternateScreen
    );
    let _ = terminal::disable_raw_mode();
}

fn next_event() -> Event {
    loop {
        match event::read() {
            Ok(event::Event::Key(key)) if key.kind == KeyEventKind::Release => {}
            Ok(event::Event::Key(KeyEvent {
                code: KeyCode::Char('c' | 'd'),
                modifiers: KeyModifiers::CONTROL,
                ..
            }))
            | Err(_) => return Event::Quit,
            Ok(event::Event::Key(key)) => return Event::Key(key.code),
            Ok(event::Event::Resize(..)) => return Event::Resized,
            Ok(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_frame_fills_any_screen_and_shows_its_focus(
            before in "[a-zé \t\n]{0,400}",
            after in "[a-zé \t\n]{0,400}",
            width in 1..120usize,
            height in 1..50usize,
        ) {
            let frame = Frame {
                head: "h".to_owned(),
                body: vec![before, "X".to_owned(), after],
                focus: 1,
                scroll: None,
                foot: "f".to_owned(),
            };
            let (lines, _) = frame.lay_out(width, height);
            prop_assert_eq!(lines.len(), height);
            prop_assert!(height < 3 || lines.contains(&"X".to_owned()));
        }
    }
}
