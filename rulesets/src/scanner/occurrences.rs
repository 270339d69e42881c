//! Finds a reported match in the texts that the scanner searches, so that its excerpt equals that of a hit.

use std::iter::once;

use census_data::Server;
use census_data::json::{Json, PathSegment, decode, format_pointer};

use super::decoded::{MAX_DEPTH, classify_surface};
use super::{encodings, normalize, units};
use crate::matchers::excerpt::MAX_DISPLAYED_MATCH_CHARS;
use crate::{Excerpt, Surface};

/// How far past its reported prefix a truncated match may end.
const MAX_EXTENSION_BYTES: usize = 1024;

/// A match as a verdict reports it.
#[derive(Clone, Copy, Debug)]
pub struct MatchQuery<'q> {
    /// The matched text, which must not be empty.
    pub text: &'q str,
    /// Restricts the search to one surface.
    pub surface: Option<Surface>,
    /// Restricts the search to the string at this JSON pointer.
    pub pointer: Option<&'q str>,
    /// Whether ASCII letter case is ignored.
    pub ignores_case: bool,
}

/// One location at which a reported match may be.
#[derive(Clone, Debug)]
pub struct Occurrence {
    /// The tool's index; `None` for the server's own text.
    pub tool_index: Option<usize>,
    /// The surface that contains the match.
    pub surface: Surface,
    /// The match and its context.
    pub excerpt: Excerpt,
}

/// The result of [`MatchQuery::find_occurrences`].
#[derive(Debug)]
pub struct Occurrences {
    /// The occurrences, in search order.
    pub items: Vec<Occurrence>,
    /// False if a limit was reached, so that the true location may not be in `items`.
    pub is_complete: bool,
}

impl MatchQuery<'_> {
    /// Returns at most `max_count` occurrences in the tools at `tool_indices`, where `None` is the server's own text.
    ///
    /// A `text` that may be a truncated [`Excerpt::short_match`] has an occurrence for each possible end.
    pub fn find_occurrences(self, server: &Server, tool_indices: &[Option<usize>], max_count: usize) -> Occurrences {
        let occurrences = Occurrences { items: Vec::new(), is_complete: true };
        let mut search = OccurrenceSearch { query: self, tool_index: None, max_count, occurrences };
        for &tool_index in tool_indices {
            search.tool_index = tool_index;
            // Only the decoded scan mode reports pointers.
            if self.pointer.is_none() {
                search.search_printed(server);
            }
            search.search_decoded(server);
        }
        search.occurrences
    }
}

struct OccurrenceSearch<'q> {
    query: MatchQuery<'q>,
    tool_index: Option<usize>,
    max_count: usize,
    occurrences: Occurrences,
}

impl OccurrenceSearch<'_> {
    fn search_printed(&mut self, server: &Server) {
        let query = self.query;
        let Some(tool) = self.tool_index.map(|index| &server.tools[index]) else {
            let identity = super::printed::list_identity_parts(server).join("\n").to_lowercase();
            return self.search_text(&identity, query.text, Surface::Identity, &[]);
        };
        let schema = tool.input_schema.map(Json::to_js_json).unwrap_or_default();
        let parts = [tool.name().unwrap_or_default(), tool.description(), schema];
        if query.surface == Some(Surface::Definition) {
            return self.search_text(&parts.join("\n").to_lowercase(), query.text, Surface::Definition, &[]);
        }
        for (part, surface) in parts.iter().zip([Surface::Name, Surface::Description, Surface::Schema]) {
            self.search_text(&units::to_code_units(part), &units::to_code_units(query.text), surface, &[]);
        }
    }

    fn search_decoded(&mut self, server: &Server) {
        if let Some(index) = self.tool_index {
            let tool = server.tools[index].raw;
            return tool
                .for_each_string(|path, token, _| self.search_views(&decode(token), classify_surface(path), path, 0));
        }
        self.search_views(&super::decoded::format_identity(server), Surface::Identity, &[], 0);
        for instructions in server.collect_instructions() {
            instructions
                .for_each_string(|_, token, _| self.search_views(&decode(token), Surface::Instructions, &[], 0));
        }
    }

    /// Searches each form in which the decoded scan mode presents `raw` to a rule.
    fn search_views(&mut self, raw: &str, surface: Surface, path: &[PathSegment], depth: usize) {
        let normalized = (!normalize::is_normalized_ascii(raw)).then(|| normalize::normalize_text(raw));
        let text = normalized.as_deref().unwrap_or(raw);
        let previous_count = self.occurrences.items.len();
        self.search_text(text, self.query.text, surface, path);
        // A rule on raw text matches what normalization removes.
        if text != raw && self.occurrences.items.len() == previous_count {
            self.search_text(raw, self.query.text, surface, path);
        }
        if let Some(words) = normalize::split_identifier(text) {
            self.search_text(&words, self.query.text, surface, path);
        }
        if depth < MAX_DEPTH {
            for payload in encodings::decode_payloads(text) {
                self.search_views(&payload, surface, path, depth + 1);
            }
        }
    }

    fn search_text(&mut self, text: &str, needle: &str, surface: Surface, path: &[PathSegment]) {
        let query = self.query;
        if query.surface.is_some_and(|expected| expected != surface) {
            return;
        }
        let lowercase = query.ignores_case.then(|| [text, needle].map(str::to_ascii_lowercase));
        let [haystack, needle] =
            lowercase.as_ref().map_or([text, needle], |texts| texts.each_ref().map(String::as_str));
        if !haystack.contains(needle) || query.pointer.is_some_and(|expected| expected != format_pointer(path)) {
            return;
        }
        let may_be_truncated = query.text.chars().count() == MAX_DISPLAYED_MATCH_CHARS;
        for (start, _) in haystack.match_indices(needle) {
            let min_end = start + needle.len();
            let max_end = if may_be_truncated { text.len() } else { min_end };
            self.occurrences.is_complete &= max_end - min_end <= MAX_EXTENSION_BYTES;
            let is_inside_word = |end: usize| {
                text.as_bytes().get(end - 1..=end).is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
            };
            let later_ends = (min_end + 1..=max_end.min(min_end + MAX_EXTENSION_BYTES))
                .filter(|&end| text.is_char_boundary(end) && !is_inside_word(end));
            for end in once(min_end).chain(later_ends) {
                if self.occurrences.items.len() == self.max_count {
                    self.occurrences.is_complete = false;
                    return;
                }
                let excerpt = Excerpt::new(&text[..start], &text[start..end], &text[end..], units::restore);
                self.occurrences.items.push(Occurrence { tool_index: self.tool_index, surface, excerpt });
            }
        }
    }
}
