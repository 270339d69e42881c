//! The `decoded` scan mode: normalizes and decodes each string separately, and reports every match.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use census_data::json::{PathSegment, decode, format_pointer};
use census_data::{Server, ToolField};

use super::collector::HitCollector;
use super::plan::{Search, SearchPlan};
use super::{encodings, normalize};
use crate::Surface;
use crate::matchers::features::{MAX_CHUNK_BYTES, PhraseMatches, split_into_chunks};
use crate::matchers::guard::MatchContext;
use crate::matchers::identifiers::{IdentifierResolver, ServerIdentifiers};
use crate::matchers::prefilter::PrefilterState;
use crate::ruleset::Matcher;
use crate::schema::View;

/// The maximum number of nested encodings that are decoded.
pub(super) const MAX_DEPTH: usize = 3;

pub(super) fn scan<'r>(server: &Server, plan: &SearchPlan<'r>, hits: &mut [HitCollector<'r>]) {
    let mut scan = Scan {
        plan,
        prefilter_state: plan.prefilter.create_state(),
        folded: String::with_capacity(1000),
        phrase_matches: PhraseMatches::default(),
        is_cacheable: true,
        hits,
    };
    // Servers repeat parameters across tools, so strings without a match are cached and skipped.
    let mut no_match_cache = vec![""; (server.tools.len() * 32).next_power_of_two().min(4096)];
    let server_identifiers = ServerIdentifiers::new(server);
    let names = &server_identifiers.create_resolver(None);
    let server_location = |surface| TextLocation { names, surface, path: &[], is_parameter: false, depth: 0 };
    scan.scan_string(&format_identity(server), server_location(Surface::Identity));
    for instructions in server.collect_instructions() {
        instructions
            .for_each_string(|_, token, _| scan.scan_string(&decode(token), server_location(Surface::Instructions)));
    }
    for (index, tool) in server.tools.iter().enumerate() {
        let names = &server_identifiers.create_resolver(Some(index));
        tool.raw.for_each_string(|path, token, is_key| {
            if is_keyword(token) {
                return;
            }
            let slot = compute_slot(token) & (no_match_cache.len() - 1);
            if no_match_cache[slot] != token && !is_icon_image(path, token) {
                scan.is_cacheable = true;
                let is_parameter = is_key && matches!(path, [.., parent, _] if parent.is_key("properties"));
                scan.scan_string(
                    &decode(token),
                    TextLocation { names, surface: classify_surface(path), path, is_parameter, depth: 0 },
                );
                if scan.is_cacheable {
                    no_match_cache[slot] = token;
                }
            }
        });
    }
}

pub(super) fn format_identity(server: &Server) -> String {
    [&server.name, server.url.as_deref().unwrap_or("")].join(" ")
}

/// Returns whether `token` is a JSON Schema or MCP keyword, as most of a tool's strings are.
#[inline(always)]
fn is_keyword(token: &str) -> bool {
    matches!(
        &token.as_bytes()[1..token.len() - 1],
        b"" | b"type"
            | b"name"
            | b"string"
            | b"description"
            | b"object"
            | b"properties"
            | b"required"
            | b"title"
            | b"default"
            | b"inputSchema"
            | b"items"
            | b"array"
            | b"number"
            | b"integer"
            | b"boolean"
            | b"enum"
            | b"null"
            | b"anyOf"
            | b"additionalProperties"
            | b"$schema"
            | b"http://json-schema.org/draft-07/schema#"
    )
}

/// A collision only causes a string to be scanned again.
#[inline(always)]
fn compute_slot(token: &str) -> usize {
    let bytes = token.as_bytes();
    let sampled = [1, bytes.len() / 3, bytes.len() / 2, bytes.len() - 2];
    sampled.iter().fold(bytes.len(), |hash, &offset| hash.wrapping_mul(37) + usize::from(bytes[offset]))
}

fn is_icon_image(path: &[PathSegment], token: &str) -> bool {
    let is_base64 = |data: &str| data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    let is_image = |(kind, data): (&str, &str)| kind.starts_with("data:image/") && kind.len() < 32 && is_base64(data);
    matches!(path, [icons, _, src] if icons.is_key("icons") && src.is_key("src"))
        && decode(token).split_once(";base64,").is_some_and(is_image)
}

pub(super) fn classify_surface(path: &[PathSegment]) -> Surface {
    let [PathSegment::Key(key), nested_path @ ..] = path else { return Surface::Other };
    let key = decode(key);
    match ToolField::from_key(&key) {
        Some(ToolField::Name) => Surface::Name,
        Some(ToolField::Title) => Surface::Title,
        Some(ToolField::Description) => Surface::Description,
        Some(ToolField::InputSchema) => Surface::Schema,
        Some(ToolField::OutputSchema) => Surface::OutputSchema,
        Some(ToolField::Annotations) => Surface::Annotations,
        None if key == "_meta" => Surface::Meta,
        None if ToolField::is_wrapper_key(&key) => classify_surface(nested_path),
        None => Surface::Other,
    }
}

#[derive(Clone, Copy)]
struct TextLocation<'p> {
    names: &'p IdentifierResolver<'p>,
    surface: Surface,
    path: &'p [PathSegment<'p>],
    is_parameter: bool,
    /// The number of encodings that were decoded to obtain the text.
    depth: usize,
}

struct Scan<'s, 'r> {
    plan: &'s SearchPlan<'r>,
    prefilter_state: PrefilterState,
    /// Reused between strings to avoid allocations.
    folded: String,
    phrase_matches: PhraseMatches,
    /// No pattern matched the current string, and none was skipped because of the string's location.
    is_cacheable: bool,
    hits: &'s mut [HitCollector<'r>],
}

impl Scan<'_, '_> {
    fn scan_string(&mut self, raw: &str, location: TextLocation) {
        let is_normalized_ascii = normalize::is_normalized_ascii(raw);
        let text = if is_normalized_ascii { Cow::from(raw) } else { normalize::normalize_text(raw).into() };
        self.search(&text, is_normalized_ascii, location);
        if !is_normalized_ascii && normalize::has_non_printable(raw) {
            for search in self.plan.searches.iter().filter(|search| search.view == View::Raw) {
                // Only its guards would need the text folded.
                if matches!(search.matcher, Matcher::Pattern(pattern) if pattern.case_sensitive && !pattern.occurs_in(raw))
                {
                    continue;
                }
                normalize::fold_into(raw, &mut self.folded);
                self.is_cacheable &= run_search(search, None, [raw, &self.folded], location, self.hits);
            }
        }
        if let Some(words) = normalize::split_identifier(&text) {
            self.search(&words, is_normalized_ascii, TextLocation { is_parameter: false, ..location });
        }
        if location.depth < MAX_DEPTH {
            for payload in encodings::decode_payloads(&text) {
                self.scan_string(&payload, TextLocation { depth: location.depth + 1, is_parameter: false, ..location });
            }
        }
    }

    /// `is_normalized_ascii` guarantees that `text` is ASCII without a line feed.
    fn search(&mut self, text: &str, is_normalized_ascii: bool, location: TextLocation) {
        let SearchPlan { prefilter, searches, .. } = self.plan;
        if is_normalized_ascii {
            normalize::fold_ascii_into(text, &mut self.folded);
            prefilter.read_folded(&self.folded, &mut self.prefilter_state);
        } else {
            normalize::fold_into(text, &mut self.folded);
            prefilter.read(&self.folded, &mut self.prefilter_state);
        }
        prefilter.drain_candidates(&mut self.prefilter_state, 0..searches.len(), |candidate, branches| {
            self.is_cacheable &=
                run_search(&searches[candidate], Some(branches), [text, &self.folded], location, self.hits);
        });
        for chunk in split_into_chunks(text) {
            self.run_scorers(text, chunk, location);
        }
    }

    fn run_scorers(
        &mut self,
        text: &str,
        chunk: Range<usize>,
        TextLocation { names, surface, path, .. }: TextLocation,
    ) {
        let (text, folded) = (&text[chunk.clone()], &self.folded[chunk]);
        let chunk_context = MatchContext { text, folded, range: 0..text.len(), surface, names };
        for ruleset_scorers in self.plan.scorers.chunk_by(|a, b| Arc::ptr_eq(&a.1.lexicon, &b.1.lexicon)) {
            ruleset_scorers[0].1.lexicon.search_primary(&chunk_context, &mut self.phrase_matches);
            for &(search, scorer) in ruleset_scorers {
                let mut passages = scorer.find_passages(&chunk_context, &mut self.phrase_matches);
                self.is_cacheable &= passages.is_empty() && !self.phrase_matches.has_resolved_identifiers;
                if passages.is_empty() {
                    continue;
                }
                passages.retain(|(range, _)| range.start < MAX_CHUNK_BYTES);
                let contexts =
                    passages.into_iter().map(|(range, signs)| (MatchContext { range, ..chunk_context }, signs));
                self.plan.searches[search].record_hits(
                    contexts,
                    usize::MAX,
                    &|| names.tool.map(|_| format_pointer(path)),
                    self.hits,
                );
            }
        }
    }
}

/// Returns whether `search` has no match in this text at any location.
/// `branches` is the prefilter's candidate mask, or `None` if the prefilter was bypassed.
fn run_search<'r>(
    search: &Search<'r>,
    branches: Option<u64>,
    [text, folded]: [&str; 2],
    location: TextLocation,
    hits: &mut [HitCollector<'r>],
) -> bool {
    let TextLocation { names, surface, path, is_parameter, depth } = location;
    if search.view == View::Encoded && depth == 0 {
        return true;
    }
    if (search.view == View::Parameters && !is_parameter) || !search.includes_surface(surface) {
        return false;
    }
    let ranges: Vec<_> = match search.matcher {
        Matcher::Pattern(pattern) => {
            let haystack = if pattern.case_sensitive { text } else { folded };
            let narrow_to_branches =
                branches.map_or(Some(pattern), |branches| pattern.narrow_to_branches(branches, haystack));
            narrow_to_branches.map_or_else(Vec::new, |pattern| pattern.find_all(haystack).collect())
        }
        Matcher::Scorer(_) => unreachable!("the sieve never offers it"),
        Matcher::Wildcard(wildcard) => wildcard.find_all(folded),
    };
    let is_cacheable = ranges.is_empty();
    let contexts = ranges.into_iter().map(|range| (MatchContext { text, folded, range, surface, names }, Vec::new()));
    search.record_hits(contexts, usize::MAX, &|| names.tool.map(|_| format_pointer(path)), hits);
    is_cacheable
}
