//! Finds the phrases of all of a ruleset's features in one pass over a text's tokens.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::index::PhraseIndex;
use super::phrase::{Phrase, ProximityCheck, TokenMatcherCache, TokenizedText};
use super::token::Token;
use super::tokenizer::tokenize;
use super::vocabulary::Vocabulary;
use crate::matchers::guard::MatchContext;
use crate::matchers::identifiers::IdentifierResolver;

#[derive(Debug, Default)]
pub(crate) struct Lexicon {
    vocabulary: Vocabulary,
    entries: Vec<PhraseEntry>,
    /// For [`Self::search_primary`], and for [`Self::search_deferred`].
    indexes: [PhraseIndex; 2],
    /// The entries whose key is an identifier kind, which [`Self::search_deferred`] searches.
    identifier_phrases: Vec<u32>,
    /// The features of positive weight with a phrase that only [`Self::search_deferred`] finds.
    pub(super) deferred_features: Vec<usize>,
}

pub(crate) struct LexiconBuilder<'f> {
    matcher_cache: TokenMatcherCache<'f>,
    /// Each entry, and whether no rule gives its feature a positive weight.
    entries: Vec<(PhraseEntry, bool)>,
}

#[derive(Debug)]
struct PhraseEntry {
    label: PhraseLabel,
    phrase: Phrase,
    key: usize,
    proximity_checks: Vec<ProximityCheck>,
    matches_identifiers: bool,
}

/// The feature that a phrase belongs to, and whether the phrase is a hint.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PhraseLabel {
    pub feature: usize,
    pub is_hint: bool,
}

#[derive(Clone)]
pub(super) struct PhraseMatch {
    pub label: PhraseLabel,
    entry: u32,
    pub tokens: RangeInclusive<usize>,
}

/// The phrase matches in one text. Reused between texts to avoid allocations.
#[derive(Default)]
pub(crate) struct PhraseMatches {
    tokens: Vec<Token>,
    pub(super) items: Vec<PhraseMatch>,
    is_complete: bool,
    /// Whether the result depends on the tool that contains the text.
    pub has_resolved_identifiers: bool,
}

impl<'f> LexiconBuilder<'f> {
    /// `words` is the file's `[words]` table, which phrases may reference.
    pub(crate) fn new(words: &'f BTreeMap<String, String>) -> Self {
        Self { matcher_cache: TokenMatcherCache::new(words), entries: Vec::new() }
    }

    pub(crate) fn add(&mut self, label: PhraseLabel, source: &'f str, is_mitigating: bool) -> Result<(), String> {
        let phrase = Phrase::parse(source, &mut self.matcher_cache)?;
        let key = phrase.select_key().map(|(step, _)| step).or_else(|| phrase.find_identifier_step());
        let key = key.ok_or("it needs a step without `*`, `?` or `!`")?;
        let entry = PhraseEntry {
            label,
            key,
            proximity_checks: phrase.build_proximity_checks(key),
            matches_identifiers: phrase.matches_identifiers(),
            phrase,
        };
        self.entries.push((entry, is_mitigating));
        Ok(())
    }

    pub(crate) fn finish(self) -> Lexicon {
        let (mut keys, mut identifier_phrases, mut deferred_features) =
            ([Vec::new(), Vec::new()], Vec::new(), Vec::new());
        for (number, (entry, is_mitigating)) in (0..).zip(&self.entries) {
            match entry.phrase.select_key() {
                // Mitigating features are searched only after the positive score may reach the threshold.
                Some((_, tokens)) => keys[usize::from(*is_mitigating)].push((number, tokens)),
                None => {
                    identifier_phrases.push(number);
                    deferred_features.extend((!is_mitigating).then_some(entry.label.feature));
                }
            }
        }
        deferred_features.dedup();
        let indexes = keys.map(|keys| PhraseIndex::new(keys.into_iter()));
        let entries = self.entries.into_iter().map(|(entry, _)| entry).collect();
        Lexicon { vocabulary: self.matcher_cache.vocabulary, entries, indexes, identifier_phrases, deferred_features }
    }
}

impl Lexicon {
    /// Tokenizes the text, and finds the indexed phrases of positive weight.
    pub(crate) fn search_primary(&self, context: &MatchContext, phrase_matches: &mut PhraseMatches) {
        tokenize(context.folded, |key| self.vocabulary.lookup_word_id(key), &mut phrase_matches.tokens);
        phrase_matches.items.clear();
        (phrase_matches.is_complete, phrase_matches.has_resolved_identifiers) = (false, false);
        self.search(context, phrase_matches);
    }

    /// Finds the remaining phrases, and sorts all matches by start token.
    pub(super) fn search_deferred(&self, context: &MatchContext, phrase_matches: &mut PhraseMatches) {
        if !std::mem::replace(&mut phrase_matches.is_complete, true) {
            self.search(context, phrase_matches);
            keep_shortest(&mut phrase_matches.items);
            phrase_matches.items.sort_by_key(|items| *items.tokens.start());
        }
    }

    fn search(&self, &MatchContext { text, folded, names, .. }: &MatchContext, phrase_matches: &mut PhraseMatches) {
        let PhraseMatches { tokens, items, is_complete, has_resolved_identifiers } = phrase_matches;
        let tokenized = TokenizedText { text, folded, tokens, names: Some(names) };
        // Identifier resolution is expensive, so it runs only after every proximity check passes.
        let without_resolver = TokenizedText { names: None, ..tokenized };
        let index = &self.indexes[usize::from(*is_complete)];
        let mut try_phrases = |numbers: &[u32], token_index: usize| {
            for &number in numbers {
                let entry = &self.entries[number as usize];
                if entry.proximity_checks.iter().all(|check| check.is_satisfied(token_index, &without_resolver)) {
                    *has_resolved_identifiers |= entry.matches_identifiers;
                    items.extend(entry.phrase.match_at(entry.key, token_index, &tokenized).map(|tokens| PhraseMatch {
                        label: entry.label,
                        entry: number,
                        tokens,
                    }));
                }
            }
        };
        for (token_index, token) in tokens.iter().enumerate() {
            index.for_each_list(token, |numbers| try_phrases(numbers, token_index));
        }
        if *is_complete && !self.identifier_phrases.is_empty() {
            let identifier_indices = (0..tokens.len())
                .filter(|&token_index| IdentifierResolver::may_be_identifier(text, tokens[token_index].range.clone()));
            identifier_indices.for_each(|token_index| try_phrases(&self.identifier_phrases, token_index));
        }
    }
}

/// Removes each match that contains another of the same phrase, so that the result is independent of the key step.
fn keep_shortest(items: &mut Vec<PhraseMatch>) {
    items.sort_by_key(|phrase_match| {
        (phrase_match.entry, Reverse(*phrase_match.tokens.start()), *phrase_match.tokens.end())
    });
    items.dedup_by(|phrase_match, kept| {
        phrase_match.entry == kept.entry && phrase_match.tokens.end() >= kept.tokens.end()
    });
}

impl PhraseMatches {
    /// Returns the byte range of `tokens`, excluding leading and trailing punctuation.
    pub(super) fn compute_byte_range(&self, tokens: RangeInclusive<usize>) -> Range<usize> {
        let mut words = self.tokens[tokens].iter().filter(|token| !token.range.is_empty());
        let first = words.next().map_or(0..0, |token| token.range.clone());
        first.start..words.next_back().map_or(first.end, |token| token.range.end)
    }
}
