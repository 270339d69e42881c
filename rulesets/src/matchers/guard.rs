//! Guards: conditions on a match and its context that suppress the match.

use std::collections::BTreeMap;
use std::ops::Range;

use census_data::Digest;

use crate::Surface;
use crate::matchers::excerpt::{first_chars, last_chars};
use crate::matchers::identifiers::IdentifierResolver;
use crate::matchers::prefilter::MatchRequirements;
use crate::matchers::regex::Pattern;
use crate::schema::{ConditionEntry, Region, ScanMode, TextEntry};

/// A named set of conditions, any of which suppresses a match.
#[derive(Debug)]
pub struct Guard {
    /// The guard's name in the ruleset file.
    pub name: String,
    /// Why a match that satisfies the guard is suppressed.
    pub reason: String,
    /// The digest of the conditions, excluding `name` and `reason`.
    pub digest: Digest,
    pub(crate) conditions: Vec<Condition>,
}

/// A match with the text and surface that contain it.
#[derive(Clone)]
pub(crate) struct MatchContext<'t> {
    pub text: &'t str,
    /// The lowercased `text`, with identical offsets, for case-insensitive patterns.
    pub folded: &'t str,
    pub names: &'t IdentifierResolver<'t>,
    pub range: Range<usize>,
    pub surface: Surface,
}

impl<'t> MatchContext<'t> {
    pub(crate) fn before(&self) -> &'t str {
        &self.text[..self.range.start]
    }

    pub(crate) fn matched(&self) -> &'t str {
        &self.text[self.range.clone()]
    }

    pub(crate) fn after(&self) -> &'t str {
        &self.text[self.range.end..]
    }
}

impl Guard {
    /// Returns the prefilter requirements of a text in which this guard can be satisfied, if they are known.
    pub(crate) fn requirements(&self) -> Option<MatchRequirements> {
        let [Condition::Text(condition)] = &self.conditions[..] else { return None };
        condition.cue_pattern.as_ref().filter(|_| !condition.entry.absent).map(Pattern::requirements)
    }

    pub(crate) fn is_satisfied(&self, context: &MatchContext) -> bool {
        self.conditions.iter().any(|condition| match condition {
            Condition::Text(condition) => condition.find_evidence(context, EvidenceDetail::None).is_some(),
            other => other.find_evidence(context).is_some(),
        })
    }

    /// Returns the text that satisfies the guard, which is empty for an `absent` or entropy condition.
    pub(crate) fn find_evidence<'t>(&self, context: &MatchContext<'t>) -> Option<&'t str> {
        self.conditions.iter().find_map(|condition| condition.find_evidence(context))
    }
}

#[derive(Debug)]
pub(crate) enum Condition {
    Text(Box<TextCondition>),
    /// The match is enclosed by one of `marks` on one line, at most `span` characters apart.
    Quoted {
        marks: Vec<char>,
        span: usize,
    },
    /// The match is part of a longer run of `characters` that contains one of `required_characters`.
    Token {
        characters: String,
        required_characters: String,
    },
    /// The match's Shannon entropy, in bits per character, is less than `below`.
    Entropy {
        below: f64,
    },
}

impl Condition {
    pub(crate) fn new(entry: &ConditionEntry, scan_mode: ScanMode) -> Result<Self, String> {
        Ok(match entry.clone() {
            ConditionEntry::Text(entry) => Self::Text(Box::new(TextCondition::new(entry, scan_mode)?)),
            ConditionEntry::Quoted { marks, span } => Self::Quoted { marks: marks.chars().collect(), span },
            ConditionEntry::Token { characters, required_characters } => {
                Self::Token { characters, required_characters }
            }
            ConditionEntry::Entropy { below } => Self::Entropy { below },
        })
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let Self::Text(condition) = self else { return Ok(()) };
        condition.cue_pattern.iter().chain(&condition.stop).try_for_each(|pattern| {
            pattern.check().map(drop).map_err(|message| format!("bad pattern `{}`: {message}", pattern.source))
        })
    }

    fn find_evidence<'t>(&self, context: &MatchContext<'t>) -> Option<&'t str> {
        match self {
            Self::Text(condition) => condition.find_evidence(context, EvidenceDetail::MatchedText),
            Self::Quoted { marks, span } => marks.iter().find_map(|&mark| find_quotation(context, mark, *span)),
            Self::Token { characters, required_characters } => {
                let is_member = |c: char| c.is_ascii_alphanumeric() || characters.contains(c);
                let start = context.before().trim_end_matches(is_member).len();
                let end = context.text.len() - context.after().trim_start_matches(is_member).len();
                Some(&context.text[start..end]).filter(|token| {
                    token.len() > context.range.len() && token.contains(|c| required_characters.contains(c))
                })
            }
            Self::Entropy { below } => (compute_entropy(context.matched()) < *below).then_some(""),
        }
    }
}

fn find_quotation<'t>(context: &MatchContext<'t>, mark: char, span: usize) -> Option<&'t str> {
    let (before, after) = (last_chars(context.before(), span), first_chars(context.after(), span));
    let open = context.range.start - before.len() + before.rfind(mark)?;
    let quoted = &context.text[open..context.range.end + after.find(mark)? + mark.len_utf8()];
    (quoted.chars().nth(span + 1).is_none() && !quoted.contains('\n')).then_some(quoted)
}

fn compute_entropy(text: &str) -> f64 {
    let mut counts = BTreeMap::<char, f64>::new();
    text.chars().for_each(|c| *counts.entry(c).or_default() += 1.0);
    let total: f64 = counts.values().sum();
    counts.values().map(|count| count / total).map(|probability| -probability * probability.log2()).sum()
}

/// Whether the matched text is required. Finding its start offset needs the reverse automaton.
#[derive(Clone, Copy, PartialEq)]
enum EvidenceDetail {
    None,
    MatchedText,
}

/// Words or a pattern occur, or are absent, in some regions.
#[derive(Debug)]
pub(crate) struct TextCondition {
    entry: TextEntry,
    cue_pattern: Option<Pattern>,
    stop: Option<Pattern>,
}

impl TextCondition {
    fn new(entry: TextEntry, scan_mode: ScanMode) -> Result<Self, String> {
        let words = (!entry.words.is_empty()).then(|| format!(r"\b(?:{})\b", entry.words.join("|")));
        let cues: Vec<String> = entry.pattern.clone().into_iter().chain(words).collect();
        if (cues.is_empty() && entry.names.is_empty()) || entry.regions.is_empty() {
            return Err("a `text` test needs a region in `in`, and `words`, `names` or a `pattern`".to_owned());
        }
        if entry.window == 0 && entry.regions != [Region::Match] {
            return Err("a `text` test that looks beyond the match needs a `window`".to_owned());
        }
        let compile = |source: &str| Pattern::new(source, entry.case_sensitive, scan_mode);
        let cue_pattern = (!cues.is_empty()).then(|| compile(&cues.join("|")));
        let stop = entry.stop.as_deref().map(compile);
        Ok(Self { entry, cue_pattern, stop })
    }

    fn find_evidence<'t>(&self, context: &MatchContext<'t>, detail: EvidenceDetail) -> Option<&'t str> {
        if !self.entry.surfaces.is_empty() && !self.entry.surfaces.contains(&context.surface) {
            return None;
        }
        let Range { start, end } = context.range;
        let matched = self.entry.regions.iter().find_map(|region| {
            let range = match region {
                Region::Before => self.find_window_start(context)..start,
                Region::Match => start..end,
                Region::After => end..self.find_window_end(context),
                Region::MatchAndAfter => start..self.find_window_end(context),
                Region::Around => self.find_window_start(context)..self.find_window_end(context),
            };
            let region = &context.text[range.clone()];
            let Some(cue_pattern) = &self.cue_pattern else {
                return context.names.find(context.text, range, &self.entry.names);
            };
            if detail == EvidenceDetail::None && self.entry.names.is_empty() {
                return cue_pattern.occurs_in(&self.select_haystack(context)[range]).then_some("");
            }
            // With both a pattern and `names`, the identifier must be inside the pattern's match.
            cue_pattern.find_all(&self.select_haystack(context)[range.clone()]).find_map(|matched| {
                match self.entry.names[..] {
                    [] => Some(&region[matched]),
                    _ => context.names.find(
                        context.text,
                        range.start + matched.start..range.start + matched.end,
                        &self.entry.names,
                    ),
                }
            })
        });
        if self.entry.absent { matched.is_none().then_some("") } else { matched }
    }

    fn select_haystack<'t>(&self, context: &MatchContext<'t>) -> &'t str {
        if self.entry.case_sensitive { context.text } else { context.folded }
    }

    fn find_window_start(&self, context: &MatchContext) -> usize {
        let window = last_chars(&self.select_haystack(context)[..context.range.start], self.entry.window);
        let stop_match = self.stop.as_ref().and_then(|stop| stop.find_all(window).last());
        context.range.start - window.len() + stop_match.map_or(0, |stop| stop.end)
    }

    fn find_window_end(&self, context: &MatchContext) -> usize {
        let window = first_chars(&self.select_haystack(context)[context.range.end..], self.entry.window);
        let stop_match = self.stop.as_ref().and_then(|stop| stop.find_at(window, 0));
        context.range.end + stop_match.map_or(window.len(), |stop| stop.start)
    }
}
