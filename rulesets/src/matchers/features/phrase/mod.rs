//! A phrase: a sequence of token matchers and gaps.

mod glob;
mod matcher;
mod matcher_cache;
mod proximity_check;
mod token_set;

use std::ops::RangeInclusive;
use std::sync::Arc;

use matcher::TokenMatcher;
use matcher_cache::Conjunction;
pub(super) use matcher_cache::TokenMatcherCache;
pub(super) use proximity_check::ProximityCheck;
pub(super) use token_set::TokenSet;

use super::token::{Shape, Token};
use crate::matchers::bits::iter_set_bits;
use crate::matchers::identifiers::IdentifierResolver;

/// The set of reachable positions must fit in a `u64` mask.
const MAX_TOKENS: usize = 63;

#[derive(Debug)]
pub(super) struct Phrase {
    steps: Vec<Step>,
}

#[derive(Debug)]
enum Step {
    /// A token that satisfies every matcher in `all_of`.
    Word { all_of: Conjunction, is_optional: bool },
    /// At most this many tokens, within one sentence.
    Gap(usize),
}

impl Step {
    fn required_matchers(&self) -> &[Arc<TokenMatcher>] {
        if let Self::Word { all_of, is_optional: false } = self { all_of } else { &[] }
    }

    fn max_tokens(&self) -> usize {
        if let Self::Gap(max) = self { *max } else { 1 }
    }
}

/// A text and its tokens.
#[derive(Clone, Copy)]
pub(super) struct TokenizedText<'t> {
    pub text: &'t str,
    pub folded: &'t str,
    pub tokens: &'t [Token],
    /// If `None`, any token that may be an identifier matches every identifier kind.
    pub names: Option<&'t IdentifierResolver<'t>>,
}

impl Phrase {
    pub(super) fn parse<'f>(source: &'f str, matcher_cache: &mut TokenMatcherCache<'f>) -> Result<Self, String> {
        let mut step = |source_text: &'f str| match source_text.strip_prefix("..") {
            Some(max) => max
                .parse::<u8>()
                .map(|max| Step::Gap(max.into()))
                .map_err(|_| format!("`{source_text}` is no gap such as `..3`")),
            None => {
                let all_of = matcher_cache.parse_conjunction(source_text.trim_end_matches('?'))?;
                Ok(Step::Word { all_of, is_optional: source_text.ends_with('?') })
            }
        };
        let steps = source.split_ascii_whitespace().map(&mut step).collect::<Result<Vec<_>, _>>()?;
        if steps.iter().map(Step::max_tokens).sum::<usize>() > MAX_TOKENS {
            return Err(format!("it spans more than {MAX_TOKENS} words"));
        }
        Ok(Self { steps })
    }

    /// Returns the least frequent required step that depends only on word id and shape.
    pub(super) fn select_key(&self) -> Option<(usize, &TokenSet)> {
        let matchers = self
            .steps
            .iter()
            .enumerate()
            .flat_map(|(index, step)| step.required_matchers().iter().map(move |matcher| (index, matcher)));
        let rarest = matchers
            .filter(|(_, matcher)| matcher.is_indexable())
            .min_by(|a, b| a.1.frequency.total_cmp(&b.1.frequency));
        rarest.map(|(index, matcher)| (index, &matcher.token_set))
    }

    /// Returns the index of the first step that matches only identifiers.
    pub(super) fn find_identifier_step(&self) -> Option<usize> {
        self.steps
            .iter()
            .position(|step| step.required_matchers().iter().any(|matcher| matcher.matches_only_identifiers()))
    }

    pub(super) fn matches_identifiers(&self) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step, Step::Word { all_of, .. } if all_of.iter().any(|matcher| matcher.matches_identifiers())))
    }

    pub(super) fn build_proximity_checks(&self, key: usize) -> Vec<ProximityCheck> {
        ProximityCheck::build_for_key(&self.steps, key)
    }

    /// Returns the shortest match in which step `key` matches the token at `index`.
    pub(super) fn match_at(
        &self,
        key: usize,
        index: usize,
        tokenized: &TokenizedText,
    ) -> Option<RangeInclusive<usize>> {
        let before =
            match_steps(self.steps[..key].iter().rev(), |consumed| index.checked_sub(consumed + 1), tokenized)?;
        let after = match_steps(self.steps[key..].iter(), |consumed| Some(index + consumed), tokenized)?;
        Some(index - before..=index + after - 1)
    }
}

/// Returns the minimum number of tokens that `steps` consume. `token_index` maps a consumed count to the next token.
#[inline(always)]
fn match_steps<'p>(
    steps: impl Iterator<Item = &'p Step>,
    token_index: impl Fn(usize) -> Option<usize>,
    tokenized: &TokenizedText,
) -> Option<usize> {
    let token = |consumed: usize| tokenized.tokens.get(token_index(consumed)?);
    let mut reached = 1u64;
    for step in steps {
        let mut next = 0;
        for consumed in iter_set_bits(reached) {
            next |= match step {
                Step::Word { all_of, is_optional } => {
                    let is_match = token(consumed)
                        .is_some_and(|token| all_of.iter().all(|matcher| matcher.matches_token(token, tokenized)));
                    (u64::from(is_match) << 1 | u64::from(*is_optional)) << consumed
                }
                Step::Gap(max) => {
                    let is_passable = |consumed: &usize| token(*consumed).is_some_and(|token| !token.is(Shape::Stop));
                    (u64::MAX >> (63 - (consumed..).take(*max).take_while(is_passable).count())) << consumed
                }
            };
        }
        reached = (next != 0).then_some(next)?;
    }
    Some(reached.trailing_zeros() as usize)
}
