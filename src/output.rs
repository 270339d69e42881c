//! Writes results to standard output, and diagnostics to standard error.

use std::io::{self, BufWriter, ErrorKind, Stdout, Write};

use anyhow::{Context, Result};
use census_data::escape_invisible;
use census_data::json::escape_controls;
use census_reports::Document;

/// The row limit per list or table on a terminal.
pub const MAX_TERMINAL_ROWS: usize = 50;

/// Records a `BrokenPipe` error, because the Parquet writer converts every I/O error to a string.
pub struct BrokenPipeWriter<W> {
    output: W,
    is_closed: bool,
}

impl<W: Write> BrokenPipeWriter<W> {
    /// Calls `write`. Returns `None` on a broken pipe, which is not an error and must not change a gate's exit status.
    fn run_write<T, E>(output: W, write: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<Option<T>, E> {
        let mut writer = Self { output, is_closed: false };
        match write(&mut writer) {
            Err(_) if writer.is_closed => Ok(None),
            result => result.map(Some),
        }
    }

    fn track_broken_pipe<T>(&mut self, operation: impl FnOnce(&mut W) -> io::Result<T>) -> io::Result<T> {
        operation(&mut self.output).inspect_err(|error| self.is_closed |= error.kind() == ErrorKind::BrokenPipe)
    }
}

impl<W: Write> Write for BrokenPipeWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.track_broken_pipe(|output| output.write(bytes))
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.track_broken_pipe(|output| output.write_all(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.track_broken_pipe(W::flush)
    }
}

/// Calls `write` with standard output, for incremental output. Returns `None` on a broken pipe.
pub fn stream_stdout<T, E>(write: impl FnOnce(&mut BrokenPipeWriter<Stdout>) -> Result<T, E>) -> Result<Option<T>, E> {
    BrokenPipeWriter::run_write(io::stdout(), write)
}

/// Prints `text` without styles. DEL and the C1 controls, which JSON writers leave raw, are escaped as in JSON.
pub fn print_text(text: &str) -> Result<()> {
    write_all(io::stdout().lock(), &escape_controls(text))
}

/// Prints text with our own ANSI sequences, which are removed when standard output is not a terminal.
pub fn print_styled_text(text: &str) -> Result<()> {
    write_all(anstream::stdout().lock(), text)
}

fn write_all(output: impl Write, text: &str) -> Result<()> {
    BrokenPipeWriter::run_write(output, |output| output.write_all(text.as_bytes()))
        .context("cannot write the output")?;
    Ok(())
}

pub fn print_document(document: &Document) -> Result<()> {
    print_styled_text(&document.to_terminal())
}

/// Escapes as `print_text` does. Each write must be whole characters, as those of `serde_json` are.
struct ControlEscaper<W>(W);

impl<W: Write> Write for ControlEscaper<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = str::from_utf8(bytes).map_err(io::Error::other)?;
        self.0.write_all(escape_controls(text).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Prints `value` as it is serialised, since its text can be many times its size.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let write = |output: &mut BrokenPipeWriter<Stdout>| {
        let mut output = ControlEscaper(BufWriter::new(output));
        serde_json::to_writer_pretty(&mut output, value)?;
        writeln!(output).and_then(|()| output.flush())
    };
    stream_stdout(write).map(drop).context("cannot write the output")
}

pub fn print_stderr(text: impl AsRef<str>) {
    for line in text.as_ref().lines() {
        _ = writeln!(io::stderr(), "{}", escape_invisible(line));
    }
}

pub fn print_error(error: &anyhow::Error) {
    print_stderr(format!("error: {error:#}"));
}

/// The output formats of commands whose result is a single value.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

impl Format {
    pub fn print<T: serde::Serialize>(self, value: &T, describe: impl FnOnce(&T) -> Document) -> Result<()> {
        match self {
            Self::Text => print_document(&describe(value)),
            Self::Json => print_json(value),
            Self::Markdown => print_text(&describe(value).to_markdown()),
        }
    }
}
