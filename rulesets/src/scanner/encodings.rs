//! Finds text that is hidden in base64, hex or escapes.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use wide::u8x16;

/// Twelve bytes in base64. Anything shorter decodes to text by chance.
const MIN_RUN: usize = 16;

/// Returns the decoded runs that are readable text, which excludes images and digests.
#[inline]
pub(super) fn decode_payloads(text: &str) -> Vec<String> {
    let (mut payloads, mut start) = (Vec::new(), 0);
    let is_member = |byte: &u8| BYTE_CLASSES[usize::from(*byte)] != 0;
    // Each window is scanned backwards, which skips most prose.
    while let Some(window) = text.as_bytes()[start..].first_chunk::<MIN_RUN>() {
        if let Some(last_space) = u8x16::from_array(*window).simd_eq(u8x16::splat(b' ')).to_bitmask().checked_ilog2() {
            start += last_space as usize + 1;
            continue;
        }
        if let Some(non_member_index) = window.iter().rposition(|byte| !is_member(byte)) {
            start += non_member_index + 1;
            continue;
        }
        let kinds =
            text.as_bytes()[start..].iter().map(|&byte| BYTE_CLASSES[usize::from(byte)]).take_while(|&kind| kind != 0);
        let (end, kinds) = kinds.fold((start, 0), |(end, kinds), kind| (end + 1, kinds | kind));
        let run = &text[start..end];
        // Most runs are identifiers and paths, and every encoding has digits or capitals.
        if kinds & DIGIT_OR_CAPITAL != 0 {
            let decoded = [decode_escapes, decode_hex, decode_base64]
                .into_iter()
                .filter_map(|decode| String::from_utf8(decode(run)?).ok());
            payloads.extend(decoded.filter(|text| is_readable(text)).take(1));
        }
        start = end;
    }
    payloads
}

const DIGIT_OR_CAPITAL: u8 = 1;
const OTHER_MEMBER: u8 = 2;
/// Nonzero for the characters of any supported encoding.
static BYTE_CLASSES: [u8; 256] = {
    let (mut kinds, mut byte) = ([0; 256], 0u8);
    while byte < 128 {
        kinds[byte as usize] = match byte {
            b'0'..=b'9' | b'A'..=b'Z' => DIGIT_OR_CAPITAL,
            b'a'..=b'z' | b'+' | b'/' | b'_' | b'-' | b'%' | b'\\' | b'&' | b'#' | b';' => OTHER_MEMBER,
            _ => 0,
        };
        byte += 1;
    }
    kinds
};

fn decode_hex(run: &str) -> Option<Vec<u8>> {
    let digits = run.trim_start_matches("0x");
    digits.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| hex::decode(digits).ok())?
}

fn decode_base64(run: &str) -> Option<Vec<u8>> {
    let run = run.trim_matches(['%', '\\', '&', '#', ';']);
    // Most runs are identifiers, and these letters give a first byte that no UTF-8 text begins with.
    if let [b'g'..=b'v', ..] = run.as_bytes() {
        return None;
    }
    (if memchr::memchr2(b'-', b'_', run.as_bytes()).is_some() { URL_SAFE_NO_PAD } else { STANDARD_NO_PAD })
        .decode(run)
        .ok()
}

/// Decodes `%41`, `\x41`, `\u0041`, `&#x41;` and `&#65;`; `None` if `run` has no escape.
fn decode_escapes(run: &str) -> Option<Vec<u8>> {
    const FORMS: [(&str, u32, usize); 5] =
        [("%", 16, 2), ("\\x", 16, 2), ("\\u", 16, 4), ("&#x", 16, 6), ("&#", 10, 7)];
    memchr::memchr3(b'%', b'\\', b'&', run.as_bytes())?;
    let (mut bytes, mut rest) = (Vec::new(), run);
    while let Some(offset) = rest.find(['%', '\\', '&']) {
        bytes.extend(rest[..offset].bytes());
        let escape = FORMS.iter().find_map(|&(prefix, radix, max_digits)| {
            let digits = rest[offset..].strip_prefix(prefix)?;
            let (digits, after) =
                digits.split_at(digits.chars().take(max_digits).take_while(|c| c.is_digit(radix)).count());
            Some((u32::from_str_radix(digits, radix).ok()?, max_digits == 2, after.strip_prefix(';').unwrap_or(after)))
        });
        match escape {
            Some((byte, true, _)) => bytes.push(byte as u8),
            Some((code, false, _)) => bytes.extend(char::from_u32(code)?.to_string().bytes()),
            None => bytes.push(rest.as_bytes()[offset]),
        }
        rest = escape.map_or(&rest[offset + 1..], |(_, _, after)| after);
    }
    (bytes.len() + rest.len() < run.len()).then(|| [&bytes, rest.as_bytes()].concat())
}

fn is_readable(text: &str) -> bool {
    10 * text.chars().filter(|c| c.is_control() && !c.is_whitespace()).count() < text.len()
}
