//! Normalizes text to remove obfuscation that a language model would read through.

use census_data::{is_invisible, load_window};
use unicode_normalization::UnicodeNormalization;
use wide::u8x16;

use crate::matchers::case_folding::replace_non_ascii;

const TAGS: std::ops::RangeInclusive<char> = '\u{e0020}'..='\u{e007e}';

/// Returns whether `text` is printable ASCII with single spaces, as most strings are, and so needs no normalization.
#[inline]
pub(super) fn is_normalized_ascii(text: &str) -> bool {
    find_irregular_byte(text.as_bytes(), |window| window.to_bitmask()).is_none()
}

/// Finds the first ASCII control, space followed by white space, or byte whose bit `extra_mask` sets.
#[inline(always)]
fn find_irregular_byte(bytes: &[u8], extra_mask: impl Fn(u8x16) -> u32) -> Option<usize> {
    let mut offset = 0;
    loop {
        let window = load_window(bytes, offset);
        let is_blank = window.min(u8x16::splat(b' ')).simd_eq(window).to_bitmask();
        let is_space = window.simd_eq(u8x16::splat(b' ')).to_bitmask();
        let is_delete = window.simd_eq(u8x16::splat(0x7f)).to_bitmask();
        // The zeros past the end are controls, and so end the search.
        let mask = (is_blank & !is_space) | (is_space & is_blank >> 1) | is_delete | extra_mask(window);
        if mask != 0 {
            let first = offset + mask.trailing_zeros() as usize;
            return Some(first).filter(|&first| !matches!(bytes[first..], [] | [b' ']));
        }
        // Windows overlap by one byte, so that every adjacent pair is checked.
        offset += 15;
    }
}

/// Removes invisible characters and terminal sequences, replaces compatibility forms, curly quotes and confusables,
/// decodes tag characters, and collapses each run of white space to one space or line feed.
pub(super) fn normalize_text(text: &str) -> String {
    let (mut in_tags, mut has_confusable_script) = (false, false);
    let replaced = replace_non_ascii(text, |c| {
        has_confusable_script |= classify_script(c) == Script::Other;
        let were_tags = std::mem::replace(&mut in_tags, TAGS.contains(&c));
        match c {
            '\u{3040}'..='\u{30ff}' | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '—' | '…' => None,
            '‘' | '’' | 'ʼ' => Some("'".to_owned()),
            '“' | '”' | '«' | '»' | '„' => Some("\"".to_owned()),
            '\u{2010}' | '\u{2011}' => Some("-".to_owned()),
            _ if in_tags => {
                Some((!were_tags).then_some(' ').into_iter().chain(char::from_u32(u32::from(c) & 0x7f)).collect())
            }
            _ if c.is_whitespace() => Some(" ".to_owned()),
            _ if is_invisible(c) || ('\u{300}'..='\u{36f}').contains(&c) => Some(String::new()),
            _ => std::iter::once(c).nfkc().ne([c]).then(|| std::iter::once(c).nfkc().collect()),
        }
    });
    let spaced = collapse_whitespace(&replaced);
    if has_confusable_script { unify_scripts(&spaced) } else { spaced }
}

/// Also drops ASCII controls, each with the terminal sequence that it opens.
fn collapse_whitespace(text: &str) -> String {
    let (mut output, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(offset) = find_irregular_byte(rest.as_bytes(), |_| 0) {
        output.push_str(&rest[..offset]);
        rest = &rest[offset..];
        let (mut space, mut before) = (output.ends_with([' ', '\n']).then(|| output.pop()).flatten(), usize::MAX);
        while std::mem::replace(&mut before, rest.len()) > rest.len() {
            rest = match rest.as_bytes() {
                [byte @ (b' ' | b'\t'..=b'\r'), ..] => {
                    space = Some(if *byte == b'\n' { '\n' } else { space.unwrap_or(' ') });
                    &rest[1..]
                }
                [0x1b, b'[', ..] => {
                    let last = rest[2..].trim_start_matches(|c| matches!(c, '0'..='?'));
                    last.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(last)
                }
                _ => rest.strip_prefix(|c: char| c.is_ascii_control()).unwrap_or(rest),
            };
        }
        output.extend(space);
    }
    output + rest
}

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Latin,
    /// Greek, Cyrillic, Armenian and phonetic letters, which include confusables of Latin letters.
    Other,
    None,
}

fn classify_script(c: char) -> Script {
    match c {
        'a'..='z' | 'A'..='Z' | '\u{c0}'..='\u{130}' => Script::Latin,
        '\u{131}' | '\u{250}'..='\u{2af}' | '\u{370}'..='\u{58f}' | '\u{1d00}'..='\u{1d2b}' => Script::Other,
        _ => Script::None,
    }
}

fn find_latin_confusable(c: char) -> Option<char> {
    let mut buffer = [0; 4];
    let mut skeleton = unicode_security::skeleton(c.encode_utf8(&mut buffer));
    let confusable =
        skeleton.next().filter(|confusable| confusable.is_ascii_alphabetic() && skeleton.next().is_none())?;
    // Unicode maps every vertical stroke to `l`.
    Some(if confusable == 'l' && c.is_uppercase() { 'I' } else { confusable })
}

/// Converts a mixed-script word to Latin if every letter has a Latin confusable, and otherwise to Cyrillic where possible.
/// If all non-Latin letters in `text` are confusables, words without Latin letters are converted too.
fn unify_scripts(text: &str) -> String {
    let count = |text: &str, script| text.chars().filter(|&c| classify_script(c) == script).count();
    let has_only_confusables =
        text.chars().all(|c| classify_script(c) != Script::Other || find_latin_confusable(c).is_some());
    let to_latin = |c: char| if classify_script(c) == Script::Other { find_latin_confusable(c) } else { Some(c) };
    let to_cyrillic = |c: char| {
        let letters = ('А'..='я').filter(|_| c.is_ascii_alphabetic());
        letters
            .into_iter()
            .find(|&letter| "аеорсухАЕОРСУХКМТВН".contains(letter) && find_latin_confusable(letter) == Some(c))
            .unwrap_or(c)
    };
    let unify_word = |word: &str| match (count(word, Script::Latin), count(word, Script::Other)) {
        (_, 0) => word.to_owned(),
        (0, _) if !has_only_confusables => word.to_owned(),
        (latin, other) => match word.chars().map(to_latin).collect() {
            Some(unified) if latin > other || has_only_confusables => unified,
            _ => word.chars().map(to_cyrillic).collect(),
        },
    };
    text.split_inclusive(|c| classify_script(c) == Script::None).map(unify_word).collect()
}

/// Returns whether `raw` contains a byte that is neither printable ASCII nor white space.
pub(super) fn has_non_printable(raw: &str) -> bool {
    let has_irregular_byte = |window: u8x16| {
        let [is_tab, is_line_feed, is_form_feed, is_return] =
            b"\t\n\x0c\r".map(|byte| window.simd_eq(u8x16::splat(byte)));
        let shifted = window - u8x16::splat(b' ');
        let is_printable = shifted.min(u8x16::splat(b'~' - b' ')).simd_eq(shifted);
        !(is_printable | is_tab | is_line_feed | is_form_feed | is_return).all()
    };
    let (chunks, rest) = raw.as_bytes().as_chunks();
    chunks.iter().any(|&chunk| has_irregular_byte(u8x16::from_array(chunk)))
        || has_irregular_byte(u8x16::from_array(std::array::from_fn(|offset| *rest.get(offset).unwrap_or(&b' '))))
}

/// Lowercases `text` and replaces line feeds with spaces, preserving offsets. `case_folding::fold`, which the
/// prefilter applies afterwards, does not preserve them.
pub(super) fn fold_into(text: &str, folded: &mut String) {
    let lowered = replace_non_ascii(text, |c| {
        let lower = (c < '\u{2000}' && c.is_uppercase()).then(|| c.to_lowercase().collect::<String>());
        lower.filter(|lower| lower.len() == c.len_utf8())
    });
    fold_ascii_into(&lowered.replace('\n', " "), folded);
}

/// Like [`fold_into`], for a `text` that satisfies [`is_normalized_ascii`].
#[inline]
pub(super) fn fold_ascii_into(text: &str, folded: &mut String) {
    // Padding to whole blocks lets `make_ascii_lowercase` vectorize without a scalar remainder.
    const BLOCK: &str = "                                ";
    folded.clear();
    folded.extend([text, BLOCK]);
    folded[..text.len().next_multiple_of(BLOCK.len())].make_ascii_lowercase();
    folded.truncate(text.len());
}

/// Replaces the `_` and `-` of a long identifier with spaces; `None` for any other `text`.
#[inline]
pub(super) fn split_identifier(text: &str) -> Option<String> {
    const MIN_BYTES: usize = 24;
    const MIN_SEPARATORS: usize = 2;
    let is_separator = |byte: &u8| matches!(byte, b'_' | b'-');
    let is_identifier = text.len() >= MIN_BYTES
        && load_window(text.as_bytes(), 0).simd_eq(u8x16::splat(b' ')).none()
        && text.bytes().all(|byte| byte.is_ascii_alphabetic() || is_separator(&byte));
    (is_identifier && text.bytes().filter(is_separator).count() >= MIN_SEPARATORS).then(|| {
        let spaced = text.bytes().map(|byte| if is_separator(&byte) { b' ' } else { byte });
        String::from_utf8(spaced.collect()).expect("it is ASCII")
    })
}
