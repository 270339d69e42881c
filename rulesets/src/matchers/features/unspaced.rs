//! Tokenizes Chinese, Japanese and Korean text, in which spaces do not delimit words.

use std::ops::RangeInclusive;

use super::token::{Key, Token, compute_word_key, push_punctuation};

/// The first bytes of U+3000 to U+DFFF.
pub(super) const LEAD_BYTES: RangeInclusive<u8> = 0xE3..=0xED;
/// The first bytes of U+3000 to U+303F.
const PUNCTUATION: &[u8] = &[0xE3, 0x80];
const CHARACTER_BYTES: usize = 3;
/// The number of characters that fit in a [`Key`].
const MAX_WORD_CHARACTERS: usize = 5;
/// Chosen so that a gap spans about as much text as it does in English.
const MAX_UNKNOWN_CHARACTERS_PER_TOKEN: usize = 3;

/// Consumes the longest known word at `offset`, or else one character, and returns its end offset.
pub(super) fn push_token(
    text: &[u8],
    offset: usize,
    shapes: u16,
    lookup_word_id: impl Fn(Key) -> u32,
    tokens: &mut Vec<Token>,
) -> usize {
    if let Some(&[punctuation, ..]) = text[offset..].strip_prefix(PUNCTUATION) {
        match punctuation {
            0x81 => push_punctuation(tokens, offset, b','),
            0x82 => push_punctuation(tokens, offset, b'.'),
            _ => {}
        }
        return offset + CHARACTER_BYTES;
    }
    let characters = text[offset..].as_chunks::<CHARACTER_BYTES>().0.iter().take(MAX_WORD_CHARACTERS);
    let ends = (1..=characters
        .take_while(|character| LEAD_BYTES.contains(&character[0]) && !character.starts_with(PUNCTUATION))
        .count())
        .map(|count| offset + count * CHARACTER_BYTES);
    let mut words = ends.rev().map(|end| (end, lookup_word_id(compute_word_key(&text[offset..end]))));
    let (end, word) = words.find(|&(_, word)| word != 0).unwrap_or((offset + CHARACTER_BYTES, 0));
    let can_extend = |last: &Token| {
        (last.word, last.range.end) == (0, offset)
            && text[last.range.clone()].first().is_some_and(|lead| LEAD_BYTES.contains(lead))
            && last.range.len() < MAX_UNKNOWN_CHARACTERS_PER_TOKEN * CHARACTER_BYTES
    };
    match tokens.last_mut() {
        Some(last) if word == 0 && can_extend(last) => last.range.end = end,
        _ => tokens.push(Token { range: offset..end, word, shapes }),
    }
    end
}
