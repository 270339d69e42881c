//! Tokens, their shapes, and the keys that identify words.

use std::ops::Range;

use census_data::load_window;
use strum::{EnumString, VariantNames};
use wide::u8x16;

/// A token's lexical class. A token may have several.
#[derive(Clone, Copy, Debug, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Shape {
    /// Before the first word.
    Start,
    /// Between sentences, and at either end of the text.
    Stop,
    /// A stop that ends a sentence, as a colon or a bullet does not.
    FullStop,
    /// After the last word.
    End,
    Comma,
    /// The first word after a quote mark.
    Quoted,
    Url,
    Email,
    /// Begins with `/`, `~` or `.`.
    Path,
    /// Begins with a digit, or with `$` or `+` and a digit.
    Number,
    /// Letters, then at least three digits at the end: the id of a record.
    Code,
    /// Any other word with a full stop inside, as a host or a file has.
    Dotted,
}

impl Shape {
    pub(super) const fn bit(self) -> u16 {
        1 << self as u16
    }

    /// Returns the estimated frequency, on the same scale as that of words.
    pub(super) fn frequency(self) -> f64 {
        match self {
            Self::Stop => 2e-2,
            Self::Start | Self::FullStop | Self::End | Self::Comma => 8e-3,
            Self::Quoted | Self::Number => 3e-3,
            Self::Dotted => 9e-4,
            Self::Url | Self::Path | Self::Code => 1e-4,
            Self::Email => 1e-5,
        }
    }
}

pub(super) struct Token {
    pub range: Range<usize>,
    /// The word id in the vocabulary; 0 for an unknown word.
    pub word: u32,
    pub shapes: u16,
}

impl Token {
    pub(super) fn is(&self, shape: Shape) -> bool {
        self.shapes & shape.bit() != 0
    }
}

/// A word's first 15 bytes and its length. Words with equal keys are treated as equal.
pub(super) type Key = u128;

pub(super) fn compute_word_key(word: &[u8]) -> Key {
    compute_window_key(load_window(word, 0), word.len())
}

/// Returns the key of the first `length` bytes of `window`.
#[inline(always)]
pub(super) fn compute_window_key(window: u8x16, length: usize) -> Key {
    static FIRST_BYTES: [u128; 16] = {
        let (mut masks, mut count) = ([0; 16], 0);
        while count < 16 {
            masks[count] = (1 << (8 * count)) - 1;
            count += 1;
        }
        masks
    };
    u128::from_le_bytes(window.to_array()) & FIRST_BYTES[length.min(15)] | (length.min(255) as u128) << 120
}

pub(super) fn classify_punctuation(punctuation: u8) -> u16 {
    match punctuation {
        b',' => Shape::Comma.bit(),
        b'.' | b'!' | b'?' | b';' => Shape::Stop.bit() | Shape::FullStop.bit(),
        _ => Shape::Stop.bit(),
    }
}

/// Merges consecutive stops into one token.
pub(super) fn push_punctuation(tokens: &mut Vec<Token>, offset: usize, punctuation: u8) {
    let shapes = classify_punctuation(punctuation);
    match tokens.last_mut() {
        Some(last) if punctuation != b',' && last.is(Shape::Stop) => last.shapes |= shapes,
        _ => tokens.push(Token { range: offset..offset, word: 0, shapes }),
    }
}
