//! A match with the text around it.

use serde::Serialize;

pub(crate) const MAX_DISPLAYED_MATCH_CHARS: usize = 200;
/// Each of 2,000 feed records could otherwise copy a whole tool into its hit.
const MAX_MATCH_BYTES: usize = 16 << 10;

/// A match with its surrounding text.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Excerpt {
    /// The text before the match.
    pub before: String,
    /// The matched text.
    #[serde(rename = "match")]
    pub matched: String,
    /// The text after the match.
    pub after: String,
}

impl Excerpt {
    /// The maximum context length on each side. Truncation is at a character boundary, so up to three bytes shorter.
    pub const CONTEXT_BYTES: usize = 240;

    /// `restore` converts the searched text back to the original text.
    pub(crate) fn new(before: &str, matched: &str, after: &str, restore: impl Fn(&str) -> String) -> Self {
        Self {
            before: restore(&before[before.ceil_char_boundary(before.len().saturating_sub(Self::CONTEXT_BYTES))..]),
            matched: restore(&matched[..matched.floor_char_boundary(MAX_MATCH_BYTES)]),
            after: restore(&after[..after.floor_char_boundary(Self::CONTEXT_BYTES)]),
        }
    }

    /// Returns the match, truncated to 200 characters.
    pub fn short_match(&self) -> &str {
        first_chars(&self.matched, MAX_DISPLAYED_MATCH_CHARS)
    }

    /// Returns a copy with at most `context` characters on each side and an ellipsis at each truncation.
    pub fn trimmed(&self, context: usize) -> Self {
        let ellipsis_if_truncated = |part: &str, original: &str| if part.len() < original.len() { "…" } else { "" };
        let (before, after) = (last_chars(&self.before, context), first_chars(&self.after, context));
        Self {
            before: [ellipsis_if_truncated(before, &self.before), before].concat(),
            matched: [self.short_match(), ellipsis_if_truncated(self.short_match(), &self.matched)].concat(),
            after: [after, ellipsis_if_truncated(after, &self.after)].concat(),
        }
    }
}

/// Encloses the match in `«` and `»`.
impl std::fmt::Display for Excerpt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}«{}»{}", self.before, self.matched, self.after)
    }
}

pub(crate) fn first_chars(text: &str, count: usize) -> &str {
    match text.get(..count.min(text.len())) {
        Some(ascii) if ascii.is_ascii() => ascii,
        _ => &text[..text.char_indices().nth(count).map_or(text.len(), |(offset, _)| offset)],
    }
}

pub(crate) fn last_chars(text: &str, count: usize) -> &str {
    match text.get(text.len().saturating_sub(count)..) {
        Some(ascii) if ascii.is_ascii() => ascii,
        _ => &text[text.char_indices().rev().take(count).last().map_or(text.len(), |(offset, _)| offset)..],
    }
}
