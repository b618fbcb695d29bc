//! A progress bar on standard error, if that is a terminal and the work takes over 300 ms.

use std::fmt::Display;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const STEP_COUNT: u64 = 1000;
const FIRST_DRAW_DELAY: Duration = Duration::from_millis(300);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct Bar {
    bar: ProgressBar,
    next_draw: Mutex<Instant>,
    is_hidden: bool,
}

impl Bar {
    fn new() -> Self {
        let style = ProgressStyle::with_template("{msg:24} {wide_bar} {percent:>3}% {elapsed}")
            .expect("a valid template");
        let bar =
            ProgressBar::new(STEP_COUNT).with_style(style).with_finish(ProgressFinish::AndClear);
        Self {
            is_hidden: bar.is_hidden(),
            bar,
            next_draw: Mutex::new(Instant::now() + FIRST_DRAW_DELAY),
        }
    }

    /// Never cancels the work: Ctrl-C ends the process, before any file has been touched.
    pub(crate) fn show(&self, stage: impl Display, done: f64) -> bool {
        if !self.is_hidden
            && let Ok(mut next_draw) = self.next_draw.try_lock()
            && Instant::now() >= *next_draw
        {
            *next_draw = Instant::now() + REDRAW_INTERVAL;
            self.bar.set_position((done * STEP_COUNT as f64) as u64);
            self.bar.set_message(stage.to_string());
        }
        true
    }
}

/// Runs `work` with a bar, and clears the bar before anything else is printed.
pub(crate) fn run_with_bar<T>(work: impl FnOnce(&Bar) -> T) -> T {
    work(&Bar::new())
}
