//! Showing how far a long launch has come, and warning early of one that would take minutes.

use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use warpbook_course::present::printable;
use warpbook_runtime::Progress;

use crate::text;

/// A shorter launch shows nothing.
const QUIET: Duration = Duration::from_secs(1);
/// From here on, the blocks that have ended tell how long the rest will take.
const SAMPLE: Duration = Duration::from_secs(2);
const LONG: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Meter {
    bar: Option<ProgressBar>,
    has_warned: bool,
}

impl Meter {
    pub fn show(&mut self, news: Progress) {
        if news.ended >= news.blocks || news.elapsed < QUIET {
            self.bar = None;
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len} blocks");
            ProgressBar::new(news.blocks)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_message(printable(news.kernel))
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_position(news.ended);

        // While no block has ended, this is the least that it can take.
        let seconds = news.elapsed.as_secs_f64() * news.blocks as f64 / news.ended.max(1) as f64;
        let whole = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        if news.elapsed >= SAMPLE && whole >= LONG && !std::mem::replace(&mut self.has_warned, true)
        {
            let factor = ((seconds / 10.0) as u64)
                .checked_next_power_of_two()
                .unwrap_or(u64::MAX);
            let bound = if news.ended == 0 { "at least" } else { "about" };
            bar.suspend(|| {
                text::warn(&format!(
                    "this launch of `{}` will take {bound} {} on the simulator. Mistakes show at \
                     small sizes too: press Ctrl-C, and try with {factor} times less work",
                    news.kernel,
                    HumanDuration(whole),
                ));
            });
        }
    }
}
