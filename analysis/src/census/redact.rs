//! Redacts URL queries and credentials in excerpts and diffs.
//!
//! A token at a truncation boundary may be an unrecognizable part of a URL, so it is removed.

use census_data::{is_url_terminator, redact_url_secrets};
use census_rulesets::Excerpt;

use crate::drift::Drift;
use crate::drift::words::{DiffSegment, Differ};

/// A context this long may have been truncated from a longer text.
const TRUNCATED_CONTEXT_BYTES: usize = Excerpt::CONTEXT_BYTES - char::MAX_LEN_UTF8;
const ELLIPSIS: &str = "…";

pub(super) fn redact_text(text: &str) -> String {
    redact_url_secrets(text).into_owned()
}

/// Non-ASCII characters are excluded: Chinese and Japanese prose has no spaces, and would be trimmed whole.
fn is_url_character(character: char) -> bool {
    character.is_ascii_graphic() && !is_url_terminator(character)
}

/// Removes the start of `text` that could be the remainder of a truncated URL.
fn trim_leading_url_fragment(text: &str) -> &str {
    text.trim_start_matches(is_url_character)
}

/// Removes the end of `text` that could be the start of a truncated URL.
fn trim_trailing_url_fragment(text: &str) -> &str {
    text.trim_end_matches(is_url_character)
}

/// A URL may span the match boundaries, so the concatenated text is redacted and the match offsets are recomputed.
pub(super) fn redact_excerpt(Excerpt { before, matched, after }: &Excerpt) -> Excerpt {
    let full_text = [before.as_str(), matched, after].concat();
    let start_offset = if before.len() < TRUNCATED_CONTEXT_BYTES {
        0
    } else {
        full_text.len() - trim_leading_url_fragment(&full_text).len()
    };
    let end_offset = if after.len() < TRUNCATED_CONTEXT_BYTES {
        full_text.len()
    } else {
        trim_trailing_url_fragment(&full_text).len()
    };
    let end_offset = end_offset.max(start_offset);
    let text = redact_url_secrets(&full_text[start_offset..end_offset]);
    let [start, end] = [before.len(), before.len() + matched.len()].map(|offset| {
        let head = redact_url_secrets(&full_text[start_offset..offset.clamp(start_offset, end_offset)]);
        text.chars().zip(head.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum::<usize>()
    });
    let end = end.max(start);
    let matched = if start == end { ELLIPSIS } else { &text[start..end] };
    Excerpt { before: text[..start].to_owned(), matched: matched.to_owned(), after: text[end..].to_owned() }
}

pub(super) fn redact_drift(mut drift: Drift) -> Drift {
    for server in &mut drift.servers {
        server.server = redact_text(&server.server);
        let mut differ = Differ::default();
        for change in &mut server.changes {
            change.tool = change.tool.as_deref().map(redact_text);
            change.diff = redact_diff(&change.diff, &mut differ);
        }
    }
    drift
}

/// A URL may span segments, so the old and new texts are reassembled, redacted and diffed again.
fn redact_diff(diff: &[DiffSegment], differ: &mut Differ) -> Vec<DiffSegment> {
    let (mut old, mut new) = (String::new(), String::new());
    for segment in diff {
        if let DiffSegment::Unchanged(text) | DiffSegment::Removed(text) = segment {
            old += text;
        }
        if let DiffSegment::Unchanged(text) | DiffSegment::Added(text) = segment {
            new += text;
        }
    }
    let [old, new] = [old, new].map(|text| {
        let mut parts: Vec<&str> = text.split(ELLIPSIS).collect();
        for index in 1..parts.len() {
            parts[index - 1] = trim_trailing_url_fragment(parts[index - 1]);
            parts[index] = trim_leading_url_fragment(parts[index]);
        }
        redact_text(&parts.join(ELLIPSIS))
    });
    if old == new { Vec::new() } else { differ.diff(&old, &new) }
}
