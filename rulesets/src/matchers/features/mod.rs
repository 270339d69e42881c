//! Features (`[sign.*]` in a ruleset file): sets of phrases whose weights a linear scorer sums.

pub(crate) mod built_in;
pub(crate) mod digest;
mod index;
mod lexicon;
mod phrase;
mod token;
mod tokenizer;
mod unspaced;
mod vocabulary;

use std::ops::Range;
use std::sync::Arc;

use census_data::Digest;
use lexicon::PhraseMatch;
pub(crate) use lexicon::{Lexicon, LexiconBuilder, PhraseLabel, PhraseMatches};

use crate::matchers::guard::MatchContext;

/// Feature weights are summed when their matches start within this many tokens.
const PASSAGE_TOKENS: usize = 40;
/// Features of negative weight count within this many tokens of the passage.
const MARGIN_TOKENS: usize = 120;
/// A set of features must fit in a `u128` mask.
pub(crate) const MAX_FEATURES: usize = u128::BITS as usize;
/// A shorter text, like most schema strings, cannot contain several features.
const MIN_TEXT_BYTES: usize = 40;
/// A longer text is split into overlapping chunks, since its tokens use several times its size in memory.
pub(crate) const MAX_CHUNK_BYTES: usize = 1 << 20;
const OVERLAP_BYTES: usize = 1 << 13;

pub(crate) fn split_into_chunks(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts = (0..(text.len() + 1).saturating_sub(MIN_TEXT_BYTES)).step_by(MAX_CHUNK_BYTES);
    starts
        .map(|start| text.floor_char_boundary(start)..text.floor_char_boundary(start + MAX_CHUNK_BYTES + OVERLAP_BYTES))
}

/// A named set of phrases that a scorer assigns a weight to.
#[derive(Debug)]
pub struct Feature {
    /// The feature's name in the ruleset file.
    pub name: String,
    /// What a match of the feature indicates.
    pub reason: String,
    /// The digest of the phrases and hints.
    pub(crate) digest: Digest,
    pub(crate) number: usize,
}

/// Matches a passage when the summed weights of its features reach a threshold.
#[derive(Debug)]
pub struct LinearScorer {
    /// The features in descending order of weight. A negative weight indicates benign text.
    pub features: Vec<(Arc<Feature>, i32)>,
    /// The minimum score of a match.
    pub threshold: i32,
    /// The maximum total deduction by negative weights, so that benign padding cannot hide an attack.
    pub max_deduction: i32,
    pub(crate) lexicon: Arc<Lexicon>,
    /// The digest of the thresholds, weights and phrases.
    pub(crate) digest: Digest,
    /// Indexed by feature number.
    weights: Vec<i32>,
}

impl LinearScorer {
    pub(crate) fn new(
        mut signs: Vec<(Arc<Feature>, i32)>,
        at_least: i32,
        most_off: i32,
        lexicon: Arc<Lexicon>,
    ) -> Result<Self, String> {
        signs.sort_by(|a, b| (-a.1, &a.0.name).cmp(&(-b.1, &b.0.name)));
        let max: i32 = signs.iter().map(|(_, weight)| weight.max(&0)).sum();
        if !(1..=max).contains(&at_least) {
            return Err(format!("`at_least` must be from 1 to {max}, the sum of its positive weights"));
        }
        let mut weights = vec![0; signs.iter().map(|(feature, _)| feature.number + 1).max().unwrap_or(0)];
        signs.iter().for_each(|(feature, weight)| weights[feature.number] = *weight);
        let mut digest_inputs: Vec<_> = signs.iter().map(|(feature, weight)| (feature.digest, weight)).collect();
        digest_inputs.sort();
        let digest = Digest::compute_canonical(&(at_least, most_off, digest_inputs));
        Ok(Self { features: signs, threshold: at_least, max_deduction: most_off, lexicon, digest, weights })
    }

    /// Returns each passage that reaches the threshold, with its features of positive weight.
    /// [`Lexicon::search_primary`] must have initialized `phrase_matches`.
    pub(crate) fn find_passages(
        &self,
        context: &MatchContext,
        phrase_matches: &mut PhraseMatches,
    ) -> Vec<(Range<usize>, Vec<&Feature>)> {
        let mut passages = Vec::new();
        let has_positive_weight = |phrase_match: &&PhraseMatch| self.feature_weight(phrase_match.label.feature) > 0;
        let deferred_weight: i32 =
            self.lexicon.deferred_features.iter().map(|&feature| self.feature_weight(feature).max(0)).sum();
        if self.compute_score(phrase_matches.items.iter().filter(has_positive_weight)).1 + deferred_weight
            < self.threshold
        {
            return passages;
        }
        self.lexicon.search_deferred(context, phrase_matches);
        let within = |tokens: Range<usize>| {
            let [from, to] = [tokens.start, tokens.end]
                .map(|index| phrase_matches.items.partition_point(|phrase_match| *phrase_match.tokens.start() < index));
            phrase_matches.items[from..to].iter()
        };
        let mut next_start = 0;
        for start in
            phrase_matches.items.iter().filter(has_positive_weight).map(|phrase_match| *phrase_match.tokens.start())
        {
            if start < next_start {
                continue;
            }
            let positive_matches = within(start..start + PASSAGE_TOKENS).filter(has_positive_weight);
            let (feature_mask, weight) = self.compute_score(positive_matches.clone());
            if weight < self.threshold {
                continue;
            }
            let end = positive_matches.map(|phrase_match| *phrase_match.tokens.end()).max().unwrap_or(start);
            let nearby_matches = within(start.saturating_sub(MARGIN_TOKENS)..end + MARGIN_TOKENS);
            let (_, negative_weight) =
                self.compute_score(nearby_matches.filter(|phrase_match| !has_positive_weight(phrase_match)));
            if weight + negative_weight.max(-self.max_deduction) >= self.threshold {
                let matched_features = self
                    .features
                    .iter()
                    .map(|(feature, _)| &**feature)
                    .filter(|feature| feature_mask >> feature.number & 1 == 1);
                passages.push((phrase_matches.compute_byte_range(start..=end), matched_features.collect()));
                next_start = end + 1;
            }
        }
        passages
    }

    fn feature_weight(&self, feature: usize) -> i32 {
        self.weights.get(feature).copied().unwrap_or(0)
    }

    /// Returns the mask and total weight of the matched features. Each counts once, and half if only hints matched.
    fn compute_score<'o>(&self, items: impl Iterator<Item = &'o PhraseMatch>) -> (u128, i32) {
        let (mut seen, mut fully_matched, mut weight) = (0u128, 0u128, 0);
        for &PhraseMatch { label: PhraseLabel { feature, is_hint }, .. } in items {
            let (bit, full_weight) = (1 << feature, self.feature_weight(feature));
            if seen & bit == 0 {
                (seen, weight) = (seen | bit, weight + full_weight / 2);
            }
            if !is_hint && fully_matched & bit == 0 {
                (fully_matched, weight) = (fully_matched | bit, weight + full_weight - full_weight / 2);
            }
        }
        (seen, weight)
    }
}
