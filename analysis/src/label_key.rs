//! Label keys, which identify the sentence that contains a match.

use std::fmt;
use std::str::FromStr;

use census_data::Digest;
use census_rulesets::Excerpt;
use serde::{Serialize, Serializer};

/// A spreadsheet would turn a key of digits alone into a number.
const PREFIX: &str = "w-";
/// Sentence ends and line breaks, also as they look inside a schema's JSON text.
const SENTENCE_TERMINATORS: [&str; 9] = [". ", "! ", "? ", "\n", "\r", "。", "\\n", "\\\"", "\""];
/// The number of following words that are hashed when the match is the entire sentence, such as `<IMPORTANT>`.
const FOLLOWING_WORD_COUNT: usize = 12;

/// A truncated digest of the normalized sentence that contains a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelKey([u8; 12]);

impl LabelKey {
    /// Hashes the sentence around the match, ignoring case, spacing and final punctuation.
    pub fn from_excerpt(excerpt: &Excerpt) -> Self {
        let Excerpt { before, matched, after } = excerpt;
        let match_terminator = |text: &str, offset: usize| {
            let rest = &text.as_bytes()[offset..];
            let may_be_terminator = !rest[0].is_ascii_alphanumeric() && rest[0] != b' ';
            may_be_terminator
                .then(|| SENTENCE_TERMINATORS.iter().find(|terminator| rest.starts_with(terminator.as_bytes())))
                .flatten()
        };
        let start = (0..before.len()).rev().find_map(|offset| Some(offset + match_terminator(before, offset)?.len()));
        let head = &before[start.unwrap_or(0)..];
        let tail =
            &after[..(0..after.len()).find(|&offset| match_terminator(after, offset).is_some()).unwrap_or(after.len())];
        let is_entire_sentence = !head.contains(char::is_alphanumeric) && !tail.contains(char::is_alphanumeric);
        let join_following_words = || after.split_whitespace().take(FOLLOWING_WORD_COUNT).collect::<Vec<_>>().join(" ");
        Self::from_text(&if is_entire_sentence {
            [head, matched, &join_following_words()].concat()
        } else {
            [head, matched, tail].concat()
        })
    }

    pub(crate) fn from_text(text: &str) -> Self {
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let digest = Digest::compute(words.trim_end_matches(['.', '!', '?']).to_lowercase());
        Self(*digest.0.first_chunk().expect("a digest has at least 12 bytes"))
    }
}

impl fmt::Display for LabelKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", hex::encode(self.0))
    }
}

impl FromStr for LabelKey {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        hex::FromHex::from_hex(text.to_ascii_lowercase().strip_prefix(PREFIX).ok_or(())?).map(Self).map_err(drop)
    }
}

impl Serialize for LabelKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
