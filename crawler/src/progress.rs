//! Progress on standard error: a bar on a terminal, and otherwise one line per `LINE_INTERVAL`.

use std::io::Write;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const LINE_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct Progress {
    bar: ProgressBar,
    last_line_at: Instant,
}

impl Progress {
    pub(crate) fn new() -> Self {
        let style = ProgressStyle::with_template("{elapsed_precise} {bar:30} {wide_msg}").expect("a valid template");
        // Log events share standard error, and would corrupt the bar.
        let bar = if tracing::enabled!(tracing::Level::INFO) { ProgressBar::hidden() } else { ProgressBar::new(0) };
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, last_line_at: Instant::now() }
    }

    pub(crate) fn update(&mut self, completed_count: usize, discovered_count: usize, is_paginating: bool) {
        let line = format!(
            "{completed_count} of {discovered_count} URLs done{}",
            if is_paginating { ", still reading the registry" } else { "" }
        );
        if !self.bar.is_hidden() {
            self.bar.set_length(discovered_count as u64);
            self.bar.set_position(completed_count as u64);
            self.bar.set_message(line);
        } else if self.last_line_at.elapsed() >= LINE_INTERVAL {
            self.last_line_at = Instant::now();
            self.print_line(&line);
        }
    }

    pub(crate) fn print_line(&self, line: &str) {
        // A write error on standard error must not abort the crawl.
        self.bar.suspend(|| _ = writeln!(std::io::stderr(), "{line}"));
    }
}
