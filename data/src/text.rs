//! Reading of text files, and escaping of invisible characters for display.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Result};

const MAX_TEXT_FILE_BYTES: u64 = 256 << 20;

/// Decodes `reader` as UTF-8, or as the encoding of its byte order mark.
pub(crate) fn decode<R: Read>(reader: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

pub(crate) fn validate_utf8<'a>(bytes: &'a [u8], path: &Path, first_line: usize) -> Result<&'a str> {
    simdutf8::compat::from_utf8(bytes).map_err(|error| {
        let line = first_line + count_lines(&bytes[..error.valid_up_to()]);
        Error::malformed(path, line, "the text is not UTF-8; save the file as UTF-8")
    })
}

pub(crate) fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// Returns the 1-based line number of the byte `offset` in `text`.
pub fn get_line_number(text: &str, offset: usize) -> usize {
    1 + count_lines(&text.as_bytes()[..offset.min(text.len())])
}

/// Reads and decodes the text file at `path`.
///
/// # Errors
///
/// Fails if the file is unreadable, larger than 256 MiB, an HTML page or not valid text.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(Error::io(path))?;
    decode(file).take(MAX_TEXT_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    if bytes.len() as u64 > MAX_TEXT_FILE_BYTES {
        return Err(Error::FileTooLarge { path: path.to_owned(), max_bytes: MAX_TEXT_FILE_BYTES });
    }
    let content = bytes.trim_ascii_start();
    let starts_with_tag =
        |tag: &str| content.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()));
    if starts_with_tag("<!doctype html") || starts_with_tag("<html") {
        return Err(Error::malformed(path, 1, "this is HTML; download the raw file, not the page that shows it"));
    }
    validate_utf8(&bytes, path, 1).map(str::to_owned)
}

/// Like [`read_text`], but rejects a blank file, which would silently disable a check after a failed download.
pub fn read_non_empty_text(path: &Path) -> Result<String> {
    let text = read_text(path)?;
    if text.trim().is_empty() { Err(Error::EmptyFile { path: path.to_owned() }) } else { Ok(text) }
}

/// Escapes the control and invisible characters of `text`, as in `\u{202e}`. The result is one line.
pub fn escape_invisible(text: &str) -> Cow<'_, str> {
    if !has_invisible(text) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        if is_invisible(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// Whether any character of `text` satisfies [`is_invisible`].
pub fn has_invisible(text: &str) -> bool {
    let is_printable_ascii = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    !is_printable_ascii && text.chars().any(is_invisible)
}

/// Whether `c` is a control character, a line separator or a default ignorable code point.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}
