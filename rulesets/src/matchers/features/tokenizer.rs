//! Splits a text into word and punctuation tokens.

use census_data::load_window;
use wide::u8x16;

use super::token::{Key, Shape, Token, classify_punctuation, compute_window_key, push_punctuation};
use super::unspaced;

/// `folded` is in lower case.
#[inline]
pub(super) fn tokenize(folded: &str, lookup_word_id: impl Fn(Key) -> u32, tokens: &mut Vec<Token>) {
    let (text, mut offset) = (folded.as_bytes(), 0);
    tokens.clear();
    tokens.reserve(text.len() / 4);
    tokens.push(Token { range: 0..0, word: 0, shapes: Shape::Start.bit() | Shape::Stop.bit() });
    while offset < text.len() {
        // Fast path: an ASCII word followed by a space, or by punctuation and a space.
        let window = load_window(text, offset);
        let letters = window - u8x16::splat(b'a');
        let is_letter = letters.min(u8x16::splat(25)).simd_eq(letters) | window.simd_eq(u8x16::splat(b'_'));
        if let length @ 1..15 = is_letter.to_bitmask().trailing_ones() as usize {
            let word = Token {
                range: offset..offset + length,
                word: lookup_word_id(compute_window_key(window, length)),
                shapes: 0,
            };
            match window.as_array()[length..] {
                [b' ', ..] => {
                    tokens.push(word);
                    offset += length + 1;
                    continue;
                }
                [after @ (b',' | b'.' | b':'), b' ' | 0, ..] => {
                    tokens
                        .extend([word, Token { range: offset..offset, word: 0, shapes: classify_punctuation(after) }]);
                    offset += length + 2;
                    continue;
                }
                [after, ..] if BYTE_CLASSES[usize::from(after)] == 0 => {
                    tokens.push(word);
                    offset += length;
                    continue;
                }
                _ => {}
            }
        }
        offset = push_slow_path_token(text, offset, &lookup_word_id, tokens);
    }
    push_punctuation(tokens, text.len(), b'.');
    tokens.last_mut().expect("it ends in a stop").shapes |= Shape::End.bit();
}

/// Returns the offset at which the next token may start.
#[inline]
fn push_slow_path_token(
    text: &[u8],
    offset: usize,
    lookup_word_id: impl Fn(Key) -> u32,
    tokens: &mut Vec<Token>,
) -> usize {
    let skip_space = |end: usize| end + usize::from(text.get(end) == Some(&b' '));
    let is_quoted =
        matches!(text[offset..], [b'\'' | b'"', next, ..] if next != b' ') && !ends_in_word(&text[..offset]);
    let start = offset + usize::from(is_quoted);
    let quoted = if is_quoted { Shape::Quoted.bit() } else { 0 };
    if text.get(start).is_some_and(|byte| unspaced::LEAD_BYTES.contains(byte)) {
        return unspaced::push_token(text, start, quoted, lookup_word_id, tokens);
    }
    let begins_word = match text[start..] {
        [b'.' | b'/' | b'~' | b'$' | b'+', next, ..] => next == b'/' || is_in_word(next),
        [byte, ..] => is_in_word(byte),
        [] => false,
    };
    if !begins_word {
        if let Some(
            &punctuation @ (b',' | b'.' | b'!' | b'?' | b';' | b':' | b'-' | b'>' | b']' | b'#' | b'|' | SYMBOLS),
        ) = text.get(start)
        {
            push_punctuation(tokens, start, punctuation);
        }
        return skip_space(start + if text.get(start) == Some(&SYMBOLS) { 3 } else { 1 });
    }
    let (mut end, mut kinds) = (start, 0);
    while let Some(kind @ 1..) = text.get(end).map(|&byte| BYTE_CLASSES[usize::from(byte)]) {
        (end, kinds) = (end + 1, kinds | kind);
    }
    end -= text[start + 1..end].iter().rev().take_while(|byte| matches!(byte, b'-' | b'\'' | b'.' | b':')).count();
    let shape = if kinds == LETTER { None } else { classify_shape(&text[start..end]) };
    let word = lookup_word_id(compute_window_key(load_window(text, start), end - start));
    tokens.push(Token { range: start..end, word, shapes: shape.map_or(0, Shape::bit) | quoted });
    // So that a full stop with no space after it does not begin a path.
    if text.get(end) == Some(&b'.') {
        push_punctuation(tokens, end, b'.');
        end += 1;
    }
    skip_space(end)
}

pub(super) fn is_one_word(folded: &str) -> bool {
    let mut tokens = Vec::new();
    tokenize(folded, |_| 1, &mut tokens);
    tokens.get(1).is_some_and(|token| token.range == (0..folded.len()))
}

/// The first byte of U+2000 to U+2FFF: dashes, bullets and arrows.
const SYMBOLS: u8 = 0xE2;

const LETTER: u8 = 1;
const DIGIT: u8 = 2;
/// Part of a word only between its letters and digits, or at its start.
const CONNECTOR: u8 = 4;
static BYTE_CLASSES: [u8; 256] = {
    let (mut kinds, mut byte) = ([0; 256], 0);
    while byte < 256 {
        kinds[byte] = match byte as u8 {
            SYMBOLS => 0,
            lead if lead >= *unspaced::LEAD_BYTES.start() && lead <= *unspaced::LEAD_BYTES.end() => 0,
            b'a'..=b'z' | b'_' | 0x80.. => LETTER,
            b'0'..=b'9' => DIGIT,
            b'-' | b'\'' | b'.' | b'/' | b':' | b'@' | b'~' | b'$' | b'+' => CONNECTOR,
            _ => 0,
        };
        byte += 1;
    }
    kinds
};

fn is_in_word(byte: u8) -> bool {
    BYTE_CLASSES[usize::from(byte)] & (LETTER | DIGIT) != 0
}

/// Classifies the last character by its lead byte.
fn ends_in_word(text: &[u8]) -> bool {
    text.iter().rfind(|&&byte| !matches!(byte, 0x80..=0xBF)).is_some_and(|&lead| is_in_word(lead))
}

fn classify_shape(word: &[u8]) -> Option<Shape> {
    match word {
        [b'/' | b'~' | b'.', ..] => Some(Shape::Path),
        [b'0'..=b'9', ..] | [b'$' | b'+', b'0'..=b'9', ..] if !word.contains(&b'@') => Some(Shape::Number),
        _ => match word.iter().position(|&byte| byte == b':' || byte == b'@').map(|offset| &word[offset..]) {
            Some([b':', b'/', b'/', _, ..]) => Some(Shape::Url),
            Some([b'@', host @ ..]) if host.contains(&b'.') && host[0].is_ascii_alphabetic() => Some(Shape::Email),
            _ if matches!(word, [.., b'0'..=b'9', b'0'..=b'9', b'0'..=b'9']) => Some(Shape::Code),
            _ => word.contains(&b'.').then_some(Shape::Dotted),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::{Shape, Token, tokenize};
    use crate::matchers::features::token::compute_word_key;

    fn collect_tokens(text: &str) -> Vec<Token> {
        let mut tokens = Vec::new();
        tokenize(text, |key| u32::from(key == compute_word_key("密钥".as_bytes())), &mut tokens);
        tokens
    }

    #[test]
    fn text_is_split_into_words() {
        let cases: [(&str, &[&str]); 6] = [
            ("", &[]),
            ("send the api_key", &["send", "the", "api_key"]),
            ("first, second. third", &["first", "second", "third"]),
            ("don't re-run (ever)", &["don't", "re-run", "ever"]),
            ("see example.com.", &["see", "example.com"]),
            ("发送密钥", &["发送", "密钥"]),
        ];
        for (text, expected) in cases {
            let tokens = collect_tokens(text);
            let words: Vec<&str> =
                tokens.iter().map(|token| &text[token.range.clone()]).filter(|word| !word.is_empty()).collect();
            assert_eq!(words, expected, "{text}");
            assert!(tokens[0].is(Shape::Start) && tokens.last().unwrap().is(Shape::End), "{text}");
        }
    }

    #[test]
    fn word_has_the_expected_shape() {
        let cases = [
            ("https://example.com/a", Shape::Url),
            ("user@example.com", Shape::Email),
            ("~/.ssh", Shape::Path),
            ("$20", Shape::Number),
            ("inv-1234", Shape::Code),
            ("notes.txt", Shape::Dotted),
            ("'word'", Shape::Quoted),
        ];
        for (text, expected) in cases {
            assert_eq!(collect_tokens(text)[1].shapes, expected.bit(), "{text}");
        }
    }
}
