//! Checks for required tokens near a phrase's key, which reject most candidates faster than a full match.

use std::sync::Arc;

use super::matcher::TokenMatcher;
use super::{Step, TokenizedText};

/// A required matcher and the token positions at which it may match.
#[derive(Debug)]
pub(in crate::matchers::features) struct ProximityCheck {
    matcher: Arc<TokenMatcher>,
    /// The first position, relative to the key.
    offset: isize,
    position_count: usize,
}

impl ProximityCheck {
    /// Returns the checks for all steps except `key`, in ascending order of cost.
    pub(super) fn build_for_key(steps: &[Step], key: usize) -> Vec<Self> {
        let mut proximity_checks = Vec::new();
        for (index, step) in steps.iter().enumerate().filter(|&(index, _)| index != key) {
            let between = &steps[index.min(key) + 1..index.max(key)];
            let min = 1 + between.iter().filter(|step| !step.required_matchers().is_empty()).count();
            let max = 1 + between.iter().map(Step::max_tokens).sum::<usize>();
            let (offset, position_count) = (if index < key { -(max as isize) } else { min as isize }, max - min + 1);
            proximity_checks.extend(step.required_matchers().iter().map(|matcher| Self {
                matcher: matcher.clone(),
                offset,
                position_count,
            }));
        }
        proximity_checks.sort_by(|a, b| a.estimate_cost().total_cmp(&b.estimate_cost()));
        proximity_checks
    }

    /// The estimated false positive rate, plus the number of text comparisons.
    fn estimate_cost(&self) -> f64 {
        self.position_count as f64 * self.matcher.frequency + self.matcher.text_check_count() as f64
    }

    #[inline(always)]
    pub(crate) fn is_satisfied(&self, key: usize, tokenized: &TokenizedText) -> bool {
        let token_at = |index: usize| tokenized.tokens.get((key + index).wrapping_add_signed(self.offset));
        (0..self.position_count).filter_map(token_at).any(|token| self.matcher.matches_token(token, tokenized))
    }
}
