//! Splits a stream into batches of complete records, without parsing them.

use std::io::Read;
use std::path::Path;

use super::layout::Layout;
use super::record::read_oversized_record;
use super::source::Source;
use crate::limits::MAX_SERVER_BYTES;
use crate::text::count_lines;
use crate::{Error, Result};

/// The batch size, small enough to stay in the CPU cache from reading to scoring.
const BATCH_BYTES: usize = 128 << 10;
/// The length of the prefix of an oversized record that is kept, to parse its name and URL.
const OVERSIZED_PREFIX_BYTES: usize = 64 << 10;

pub(super) struct Batch {
    pub layout: Layout,
    pub length: usize,
    pub first_line: usize,
    pub is_first: bool,
    pub is_last: bool,
    /// The batch is only the start of one record, which exceeds [`MAX_SERVER_BYTES`].
    pub is_oversized: bool,
}

pub(super) struct Batcher<'p> {
    source: Source,
    path: &'p Path,
    layout: Option<Layout>,
    /// The bytes read past the end of the previous batch.
    remainder: Vec<u8>,
    line: usize,
    index: usize,
    is_done: bool,
}

impl<'p> Batcher<'p> {
    /// Without a `layout`, it is detected from the first batch.
    pub(super) fn new(source: Source, path: &'p Path, layout: Option<Layout>) -> Self {
        Self { source, path, layout, remainder: Vec::new(), line: 1, index: 0, is_done: false }
    }

    /// Reads the next batch into the start of `buffer`, and returns it with its index.
    pub(super) fn read_next(&mut self, buffer: &mut Vec<u8>) -> Option<(usize, Result<Batch>)> {
        if self.is_done {
            return None;
        }
        let batch = self.fill_buffer(buffer);
        self.is_done = batch.as_ref().map_or(true, |batch| batch.is_last);
        self.index += 1;
        Some((self.index - 1, batch))
    }

    fn fill_buffer(&mut self, buffer: &mut Vec<u8>) -> Result<Batch> {
        let mut filled_length = self.remainder.len();
        let mut target_length = filled_length + BATCH_BYTES;
        grow_buffer(buffer, target_length);
        buffer[..filled_length].copy_from_slice(&self.remainder);
        loop {
            let read = self.source.read(&mut buffer[filled_length..target_length]);
            let read = read.map_err(|error| self.create_read_error(count_lines(&buffer[..filled_length]), &error))?;
            filled_length += read;
            let is_last = read == 0;
            if !is_last && filled_length < target_length {
                continue;
            }
            let text = &buffer[..filled_length];
            let layout = self.layout.unwrap_or_else(|| Layout::detect(text));
            let is_full = filled_length > MAX_SERVER_BYTES;
            let length = match layout {
                _ if is_last => Some(filled_length),
                Layout::Snapshot | Layout::Sequence if !is_full => find_last_object_boundary(text),
                Layout::Messages | Layout::ArrayOfMessages | Layout::ArrayOfTools => None,
                _ => self.create_boundary_finder(layout).find_boundaries(text).last(),
            };
            if let Some(length) = length {
                // The first record may have been incomplete when `layout` was detected.
                let layout = self.layout.unwrap_or_else(|| Layout::detect(&text[..length]));
                if is_last || layout.has_many_servers() {
                    let batch = self.start_batch(layout, length, is_last);
                    self.advance(text, length);
                    return Ok(batch);
                }
            }
            if is_full {
                return self.skip_oversized_record(layout, &mut buffer[..filled_length]);
            }
            target_length = (filled_length + filled_length / 2).min(MAX_SERVER_BYTES + 1);
            grow_buffer(buffer, target_length);
        }
    }

    fn start_batch(&mut self, layout: Layout, length: usize, is_last: bool) -> Batch {
        self.layout = Some(layout);
        Batch { layout, length, first_line: self.line, is_first: self.index == 0, is_last, is_oversized: false }
    }

    /// Consumes the first `length` bytes of `text`, and keeps the remainder for the next batch.
    fn advance(&mut self, text: &[u8], length: usize) {
        self.line += count_lines(&text[..length]);
        self.remainder.clear();
        self.remainder.extend_from_slice(&text[length..]);
    }

    /// Reads past the record that fills `buffer`, and leaves its prefix there as the batch.
    fn skip_oversized_record(&mut self, layout: Layout, buffer: &mut [u8]) -> Result<Batch> {
        let first_line = self.line;
        let create_size_error = |path| {
            Error::malformed(path, first_line, format!("a record is over the limit of {} MiB", MAX_SERVER_BYTES >> 20))
        };
        let length = buffer[..OVERSIZED_PREFIX_BYTES].iter().rposition(u8::is_ascii).unwrap_or(0);
        if !layout.has_many_servers() || read_oversized_record(&String::from_utf8_lossy(&buffer[..length])).is_err() {
            return Err(create_size_error(self.path));
        }
        let batch = Batch { is_oversized: true, ..self.start_batch(layout, length, false) };
        let mut finder = self.create_boundary_finder(layout);
        finder.find_boundaries(buffer).for_each(drop);
        self.advance(buffer, buffer.len());
        let chunk = &mut buffer[OVERSIZED_PREFIX_BYTES..][..BATCH_BYTES];
        loop {
            let read = self.source.read(chunk).map_err(|error| self.create_read_error(0, &error))?;
            if read == 0 {
                return Err(create_size_error(self.path));
            }
            let boundary = finder.find_boundaries(&chunk[..read]).next();
            self.advance(&chunk[..read], boundary.unwrap_or(read));
            if boundary.is_some() {
                return Ok(batch);
            }
        }
    }

    fn create_boundary_finder(&self, layout: Layout) -> BoundaryFinder {
        let record_depth = usize::from(layout == Layout::ArrayOfServers);
        let depth = if self.index == 0 { 0 } else { record_depth };
        BoundaryFinder { record_depth, depth, is_in_string: false, is_escaped: false }
    }

    fn create_read_error(&self, line_offset: usize, error: &std::io::Error) -> Error {
        Error::malformed(self.path, self.line + line_offset, format!("cannot read: {error}"))
    }
}

fn grow_buffer(buffer: &mut Vec<u8>, length: usize) {
    buffer.resize(length.max(buffer.len()), 0);
}

/// A JSON string cannot contain a raw line feed, so one between `}` and `{` separates two top-level objects.
fn find_last_object_boundary(text: &[u8]) -> Option<usize> {
    let mut end = text.len();
    while let Some(offset) = memchr::memrchr(b'\n', &text[..end]) {
        let before = text[..offset].trim_ascii_end();
        if before.ends_with(b"}") && text[offset..].trim_ascii_start().starts_with(b"{") {
            return Some(offset + 1);
        }
        end = before.len();
    }
    None
}

/// Tracks nesting across chunks of a stream.
struct BoundaryFinder {
    /// The nesting depth between two records: 1 in an array, otherwise 0.
    record_depth: usize,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl BoundaryFinder {
    /// Yields the offset just past each record that ends in `chunk`.
    fn find_boundaries(&mut self, chunk: &[u8]) -> impl Iterator<Item = usize> {
        (1..).zip(chunk).filter_map(|(end, byte)| {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = true,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => {}
                b'[' | b'{' => self.depth += 1,
                b']' | b'}' if self.depth > self.record_depth => {
                    self.depth -= 1;
                    return (self.depth == self.record_depth).then_some(end);
                }
                _ => {}
            }
            None
        })
    }
}
