//! Streams JSON output that may be too large to build in memory.

use std::io::{self, BufWriter, Write};

use census_data::json::escape_controls;
use serde::Serialize;

/// Buffers what `serde_json` writes, and escapes DEL and the C1 controls, which it leaves raw.
pub(crate) struct JsonWriter<W: Write>(BufWriter<W>);

impl<W: Write> JsonWriter<W> {
    pub(crate) fn new(output: W) -> Self {
        Self(BufWriter::new(output))
    }

    pub(crate) fn write_line(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut *self, value)?;
        self.write_all(b"\n")
    }

    pub(crate) fn write_pretty(mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut self, value)?;
        self.write_all(b"\n")?;
        self.flush()
    }
}

impl<W: Write> Write for JsonWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // `serde_json` never splits a character between two writes.
        let text = str::from_utf8(bytes).map_err(io::Error::other)?;
        self.0.write_all(escape_controls(text).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
