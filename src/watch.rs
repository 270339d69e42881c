//! Runs a command again whenever one of its files is saved.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::output;

/// Files are polled by path, because editors save by replacing the inode that a file watcher would track.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const CLEAR_SCREEN: &str = "\x1b[2J\x1b[H";

pub fn rerun_on_change<T>(paths: &[&Path], run: impl Fn() -> Result<T>) -> ! {
    let read_file_state = |path: &&Path| path.metadata().ok().map(|file| (file.modified().ok(), file.len()));
    let read_file_states = || paths.iter().map(read_file_state).collect::<Vec<_>>();
    loop {
        let previous_states = read_file_states();
        if std::io::stdout().is_terminal() {
            _ = output::print_styled_text(CLEAR_SCREEN);
        }
        if let Err(error) = run() {
            output::print_error(&error);
        }
        output::print_stderr("Watching for changes; press Ctrl-C to stop.");
        while read_file_states() == previous_states {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}
