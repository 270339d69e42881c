//! The patterns of threat records: literal segments separated by `*`.

use std::ops::Range;

use serde::Serialize;

use crate::schema::Matching;

#[derive(Debug)]
pub(crate) struct Wildcard {
    pub source: String,
    pub segments: Vec<String>,
    pub matching: Matching,
    pub anchors: Anchors,
}

/// Whether a match is anchored at the start and at the end of the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Anchors {
    start: bool,
    end: bool,
}

impl Wildcard {
    pub(crate) fn new(source: &str, matching: Matching) -> Result<Self, String> {
        let segments: Vec<String> =
            source.to_lowercase().split('*').filter(|segment| !segment.is_empty()).map(str::to_owned).collect();
        if segments.is_empty() {
            return Err("it matches any text".to_owned());
        }
        Ok(Self { source: source.to_owned(), segments, matching, anchors: Anchors::default() })
    }

    /// Parses a feed's pattern as WARDEN does: a substring if it has no `*`, and otherwise a glob over the whole text.
    pub(crate) fn from_feed_pattern(source: &str, matching: Matching) -> Result<Self, String> {
        if !source.contains('*') {
            return Self::new(source, Matching::default());
        }
        let anchors = Anchors { start: !source.starts_with('*'), end: !source.ends_with('*') };
        Ok(Self { anchors, ..Self::new(source, matching)? })
    }

    /// Returns the non-overlapping matches in lowercase `text`, ordered by end offset.
    pub(crate) fn find_all(&self, text: &str) -> Vec<Range<usize>> {
        let mut matches: Vec<Range<usize>> = self.find_occurrences(text, &self.segments[0]).collect();
        matches.retain(|first| !self.anchors.start || first.start == 0);
        for segment in &self.segments[1..] {
            // If any partial match is within `threat_gap` of `next`, the last one that ends before `next` is.
            let extend = |next: Range<usize>| {
                let nearest = matches[..matches.partition_point(|partial| partial.end <= next.start)].last()?;
                let gap = &text[nearest.end..next.start];
                let is_match = self.matching.threat_gap.is_none_or(|max| gap.encode_utf16().nth(max).is_none());
                is_match.then_some(nearest.start..next.end)
            };
            matches = self.find_occurrences(text, segment).filter_map(extend).collect();
        }
        matches.retain(|range| !self.anchors.end || range.end == text.len());
        matches.dedup_by(|later, earlier| later.start < earlier.end);
        matches
    }

    /// Includes overlapping occurrences.
    fn find_occurrences<'t>(&self, text: &'t str, segment: &'t str) -> impl Iterator<Item = Range<usize>> + use<'t> {
        let must_start_word = self.matching.threat_word_start && segment.as_bytes()[0].is_ascii_alphanumeric();
        let finder = memchr::memmem::Finder::new(segment);
        let mut from = 0;
        let starts = std::iter::from_fn(move || {
            from += finder.find(text.as_bytes().get(from..)?)? + 1;
            Some(from - 1)
        });
        starts
            .filter(move |&offset| {
                !(must_start_word && offset > 0 && text.as_bytes()[offset - 1].is_ascii_alphanumeric())
            })
            .map(move |offset| offset..offset + segment.len())
    }
}

#[cfg(test)]
mod tests {
    use super::{Matching, Wildcard};

    fn find_matches<'t>(wildcard: &Wildcard, text: &'t str) -> Vec<&'t str> {
        wildcard.find_all(text).into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn segments_match_in_order_within_the_configured_limits() {
        let unlimited = Matching::default();
        let max_gap_two = Matching { threat_gap: Some(2), ..unlimited };
        let word_start = Matching { threat_word_start: true, ..unlimited };
        let cases: [(&str, Matching, &str, &[&str]); 10] = [
            ("KEY", unlimited, "a key, a key", &["key", "key"]),
            ("a*b", unlimited, "b a", &[]),
            ("a*b", unlimited, "a a-b", &["a-b"]),
            ("aa", unlimited, "aaa", &["aa"]),
            ("a*b", max_gap_two, "a--b", &["a--b"]),
            ("a*b", max_gap_two, "a---b", &[]),
            // The gap is counted in UTF-16 code units.
            ("a*b", max_gap_two, "a😀-b", &[]),
            ("key", word_start, "monkey", &[]),
            ("key", word_start, "api_keys", &["key"]),
            (".env", word_start, "prod.env", &[".env"]),
        ];
        for (pattern, matching, text, expected) in cases {
            let wildcard = Wildcard::new(pattern, matching).unwrap();
            assert_eq!(find_matches(&wildcard, text), expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn feed_pattern_with_a_wildcard_is_anchored() {
        let cases: [(&str, &str, &[&str]); 5] = [
            ("b", "abc", &["b"]),
            ("a*c", "abc", &["abc"]),
            ("b*", "abc", &[]),
            ("*b", "abc", &[]),
            ("*b*", "abc", &["b"]),
        ];
        for (pattern, text, expected) in cases {
            let wildcard = Wildcard::from_feed_pattern(pattern, Matching::default()).unwrap();
            assert_eq!(find_matches(&wildcard, text), expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn pattern_without_a_segment_is_rejected() {
        for pattern in ["", "*", "**"] {
            assert!(Wildcard::new(pattern, Matching::default()).is_err(), "{pattern}");
        }
    }
}
