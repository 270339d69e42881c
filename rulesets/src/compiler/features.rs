//! Compiles a file's features to a lexicon, and a rule's `weigh` table to a scorer.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use census_data::{Digest, Result};

use super::Compiler;
use crate::matchers::features::{LexiconBuilder, MAX_FEATURES, PhraseLabel, built_in, digest};
use crate::matchers::regex::dialect;
use crate::schema::{FeatureEntry, RuleEntry, ScorerEntry};
use crate::{Feature, LinearScorer};

impl Compiler<'_> {
    pub(super) fn compile_features(
        &mut self,
        version: &str,
        mut entries: BTreeMap<String, FeatureEntry>,
        words: BTreeMap<String, String>,
        rules: &[RuleEntry],
    ) -> Result<()> {
        let words = words.into_iter().map(|(name, matcher)| (name, dialect::strip_layout(&matcher).into_owned()));
        let words = &words.collect();
        for phrase in
            entries.values_mut().flat_map(|feature| feature.phrases.get_mut().iter_mut().chain(&mut feature.hints))
        {
            if let Cow::Owned(joined) = dialect::strip_layout(phrase.get_ref()) {
                *phrase.get_mut() = joined;
            }
        }
        let mut max_weights = BTreeMap::<&str, i8>::new();
        for (name, &weight) in rules.iter().flat_map(|rule| &rule.weigh).flat_map(|weigh| &weigh.signs) {
            max_weights.entry(name.get_ref()).and_modify(|max| *max = weight.max(*max)).or_insert(weight);
        }
        // An unused feature is only validated: the digest excludes it, and its words would change tokenization.
        let (mut used_builder, mut unused_builder) = (LexiconBuilder::new(words), LexiconBuilder::new(words));
        for (number, (name, FeatureEntry { reason, phrases, hints })) in entries.iter().enumerate() {
            if number >= MAX_FEATURES || phrases.get_ref().is_empty() {
                let message = format!("sign `{name}`: a file has at most {MAX_FEATURES} signs, each with a phrase");
                return Err(self.create_error(phrases, message));
            }
            let weight = max_weights.get(name.as_str()).copied();
            let lexicon = if weight.is_some() { &mut used_builder } else { &mut unused_builder };
            let bad_phrase =
                |phrase, message| self.create_error(phrase, format!("sign `{name}`: bad phrase: {message}"));
            let digest = match built_in::lookup_digest(version, name).filter(|_| self.is_built_in) {
                Some(precomputed) => precomputed,
                None => digest::compute_feature_digest([phrases.get_ref(), hints], |phrase| phrase.get_ref(), words)
                    .map_err(|(phrase, message)| bad_phrase(phrase, message))?,
            };
            for (phrases, is_hint) in [(phrases.get_ref(), false), (hints, true)] {
                for phrase in phrases {
                    let added =
                        lexicon.add(PhraseLabel { feature: number, is_hint }, phrase.get_ref(), weight <= Some(0));
                    added.map_err(|message| bad_phrase(phrase, message))?;
                }
            }
            let (name, reason, digest) = (name.clone(), reason.clone(), Digest(digest));
            self.features.insert(name.clone(), Arc::new(Feature { name, reason, digest, number }));
        }
        self.lexicon = Arc::new(used_builder.finish());
        Ok(())
    }

    pub(super) fn compile_scorer(
        &self,
        ScorerEntry { at_least, most_off, signs }: &ScorerEntry,
    ) -> Result<LinearScorer> {
        let weighted_features = signs
            .iter()
            .map(|(name, weight)| Ok((self.resolve_name(&self.features, "sign", name)?, i32::from(*weight))));
        let (signs, most_off) = (weighted_features.collect::<Result<_>>()?, most_off.unwrap_or(u8::MAX).into());
        LinearScorer::new(signs, (*at_least.get_ref()).into(), most_off, self.lexicon.clone())
            .map_err(|message| self.create_error(at_least, message))
    }
}
