//! Scanning, decoding and escaping of JSON string tokens.

use std::borrow::Cow;
use std::fmt::Write;

use wide::u8x16;

use crate::load_window;

/// Returns the offset of the first quote, backslash or control character at or after `offset`.
#[inline(always)]
pub(super) fn find_unescaped_run_end(bytes: &[u8], mut offset: usize) -> usize {
    while let Some(chunk) = bytes.get(offset..offset + 16) {
        let chunk = u8x16::from_array(chunk.try_into().expect("sixteen bytes"));
        // Flipping bit 1 turns `"` into 0x20 and keeps controls below it, so one comparison finds both.
        let flipped = chunk ^ u8x16::splat(2);
        let quote_or_control = flipped.min(u8x16::splat(0x20)).simd_eq(flipped);
        let match_mask = (quote_or_control | chunk.simd_eq(u8x16::splat(b'\\'))).to_bitmask();
        if match_mask != 0 {
            return offset + match_mask.trailing_zeros() as usize;
        }
        offset += 16;
    }
    offset + bytes[offset..].iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}

/// Returns the offset after the closing quote of the well-formed string that starts at `offset`.
#[inline(always)]
pub(super) fn find_token_end(bytes: &[u8], offset: usize) -> usize {
    let mut offset = find_unescaped_run_end(bytes, offset + 1);
    while bytes[offset] == b'\\' {
        offset = find_unescaped_run_end(bytes, offset + 2);
    }
    offset + 1
}

enum Segment<'a> {
    Unescaped(&'a str),
    Escaped(char),
    LoneSurrogate(u16),
}

fn for_each_segment<'a>(quoted: &'a str, mut visit: impl FnMut(Segment<'a>)) {
    let parse_unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut rest = &quoted[1..quoted.len() - 1];
    while let Some(offset) = memchr::memchr(b'\\', rest.as_bytes()) {
        visit(Segment::Unescaped(&rest[..offset]));
        rest = &rest[offset..];
        let (escape, length) = match parse_unit(rest) {
            Some(first) => match char::decode_utf16([first, parse_unit(&rest[6..]).unwrap_or(0)]).next() {
                Some(Ok(c)) => (Segment::Escaped(c), 6 * c.len_utf16()),
                _ => (Segment::LoneSurrogate(first), 6),
            },
            None => {
                let c = match rest.as_bytes()[1] {
                    b'b' => '\u{8}',
                    b'f' => '\u{c}',
                    b'n' => '\n',
                    b'r' => '\r',
                    b't' => '\t',
                    other => char::from(other),
                };
                (Segment::Escaped(c), 2)
            }
        };
        visit(escape);
        rest = &rest[length..];
    }
    visit(Segment::Unescaped(rest));
}

/// Decodes the well-formed string token `quoted`. A lone surrogate becomes U+FFFD.
#[inline(always)]
pub fn decode(quoted: &str) -> Cow<'_, str> {
    if has_escape(quoted) { Cow::Owned(unescape(quoted)) } else { Cow::Borrowed(&quoted[1..quoted.len() - 1]) }
}

#[inline(always)]
pub(super) fn has_escape(quoted: &str) -> bool {
    let has_backslash = |window: u8x16| window.simd_eq(u8x16::splat(b'\\')).to_bitmask() != 0;
    let bytes = quoted.as_bytes();
    has_backslash(load_window(bytes, bytes.len().saturating_sub(16)))
        || bytes.as_chunks().0.iter().any(|&chunk| has_backslash(u8x16::from_array(chunk)))
}

#[inline(never)]
fn unescape(quoted: &str) -> String {
    let mut text = String::with_capacity(quoted.len());
    for_each_segment(quoted, |segment| match segment {
        Segment::Unescaped(run) => text.push_str(run),
        Segment::Escaped(c) => text.push(c),
        Segment::LoneSurrogate(_) => text.push(char::REPLACEMENT_CHARACTER),
    });
    text
}

pub(super) fn to_utf16_units(quoted: &str) -> Vec<u16> {
    let mut units = Vec::with_capacity(quoted.len());
    for_each_segment(quoted, |segment| match segment {
        Segment::Unescaped(run) => units.extend(run.encode_utf16()),
        Segment::Escaped(c) => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
        Segment::LoneSurrogate(unit) => units.push(unit),
    });
    units
}

/// Rewrites `quoted` with only the escapes that JavaScript and RFC 8785 write.
pub(super) fn normalize_escapes(quoted: &str) -> Cow<'_, str> {
    if !has_escape(quoted) {
        return Cow::Borrowed(quoted);
    }
    let mut output = String::from('"');
    for_each_segment(quoted, |segment| match segment {
        Segment::Unescaped(run) => output.push_str(run),
        Segment::Escaped(c @ ('"' | '\\' | '\n' | '\r' | '\t')) => output.extend(c.escape_default()),
        Segment::Escaped('\u{8}') => output.push_str("\\b"),
        Segment::Escaped('\u{c}') => output.push_str("\\f"),
        Segment::Escaped(c) if c >= ' ' => output.push(c),
        Segment::Escaped(c) => _ = write!(output, "\\u{:04x}", u32::from(c)),
        Segment::LoneSurrogate(unit) => _ = write!(output, "\\u{unit:04x}"),
    });
    output.push('"');
    Cow::Owned(output)
}

/// Serializes `text` as a JSON string token.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).expect("any text is a JSON string")
}

/// Escapes U+007F to U+009F in JSON text. JSON allows them raw, and a terminal would execute them.
pub fn escape_controls(json: &str) -> Cow<'_, str> {
    let is_raw_control = |c: char| matches!(c, '\u{7f}'..='\u{9f}');
    // 0xC2 is the first byte of every C1 control.
    if !memchr::memchr2_iter(0x7f, 0xc2, json.as_bytes()).any(|offset| json[offset..].starts_with(is_raw_control)) {
        return Cow::Borrowed(json);
    }
    let mut escaped = String::with_capacity(json.len() + 16);
    for c in json.chars() {
        if is_raw_control(c) { _ = write!(escaped, "\\u{:04x}", u32::from(c)) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}
