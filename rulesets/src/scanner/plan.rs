//! The deduplicated searches of all rulesets with one scan mode.

use std::collections::HashMap;
use std::ops::Range;

use super::collector::HitCollector;
use super::units;
use crate::matchers::guard::MatchContext;
use crate::matchers::prefilter::{MatchRequirements, Prefilter};
use crate::ruleset::Matcher;
use crate::schema::{ScanMode, View};
use crate::{Excerpt, Feature, Guard, Hit, HitStatus, LinearScorer, Rule, Ruleset, Surface};

pub(super) struct SearchPlan<'r> {
    pub searches: Vec<Search<'r>>,
    pub patterns: Range<usize>,
    pub wildcards: Range<usize>,
    /// The searches that use a scorer, which bypass the prefilter.
    pub scorers: Vec<(usize, &'r LinearScorer)>,
    pub prefilter: Prefilter,
}

pub(super) struct Search<'r> {
    pub matcher: &'r Matcher,
    pub view: View,
    /// Each rule with the index of its ruleset.
    rules: Vec<(usize, &'r Rule)>,
}

impl<'r> SearchPlan<'r> {
    /// Returns `None` if no ruleset uses `scan_mode`.
    pub(super) fn new(rulesets: &[&'r Ruleset], scan_mode: ScanMode) -> Option<Self> {
        let (mut searches, mut search_indices) = (Vec::new(), HashMap::new());
        for (ruleset_index, ruleset) in
            rulesets.iter().enumerate().filter(|(_, ruleset)| ruleset.scan_mode == scan_mode)
        {
            for rule in &ruleset.rules {
                // A finding reports its ruleset's features, so scorers are not shared.
                let search_index = *search_indices
                    .entry((rule.to_match_key(), rule.scorer().map(|_| (ruleset_index, &rule.id))))
                    .or_insert_with(|| {
                        searches.push(Search { matcher: &rule.matcher, view: rule.view, rules: Vec::new() });
                        searches.len() - 1
                    });
                searches[search_index].rules.push((ruleset_index, rule));
            }
        }
        searches.sort_by_key(|search| matches!(search.matcher, Matcher::Wildcard(_)));
        let first_wildcard = searches.partition_point(|search| !matches!(search.matcher, Matcher::Wildcard(_)));
        let prefilter = (!searches.is_empty())
            .then(|| Prefilter::new(&searches.iter().map(Search::requirements).collect::<Vec<_>>()))?;
        let scorers = searches
            .iter()
            .enumerate()
            .filter_map(|(index, search)| Some((index, search.rules[0].1.scorer()?)))
            .collect();
        Some(Self {
            scorers,
            patterns: 0..first_wildcard,
            wildcards: first_wildcard..searches.len(),
            searches,
            prefilter,
        })
    }
}

impl<'r> Search<'r> {
    fn requirements(&self) -> Vec<MatchRequirements> {
        // Raw text is rare, and bypasses the prefilter.
        if self.view == View::Raw {
            return Vec::new();
        }
        let branches = match self.matcher {
            Matcher::Pattern(pattern) => pattern.requirements_by_branch(),
            Matcher::Scorer(_) => Vec::new(),
            Matcher::Wildcard(wildcard) => vec![MatchRequirements::from_segments(&wildcard.segments)],
        };
        let required: Vec<MatchRequirements> =
            self.rules[0].1.requires.iter().filter_map(|requirement| requirement.requirements()).collect();
        branches.into_iter().map(|branch| branch.and(&required)).collect()
    }

    pub(super) fn includes_surface(&self, surface: Surface) -> bool {
        self.rules.iter().any(|(_, rule)| rule.surfaces.contains(&surface))
    }

    /// Applies each rule's `requires` and guards to the matches in `contexts`, and records the hits.
    /// Guards are not evaluated after the first `max_evaluated` matches.
    pub(super) fn record_hits<'t>(
        &self,
        contexts: impl Iterator<Item = (MatchContext<'t>, Vec<&'r Feature>)>,
        max_evaluated: usize,
        pointer: &dyn Fn() -> Option<String>,
        hits: &mut [HitCollector<'r>],
    ) {
        let has_context = |(context, _): &(MatchContext, _)| {
            self.rules[0].1.requires.iter().all(|requirement| requirement.is_satisfied(context))
        };
        for (match_index, (context, signs)) in contexts.filter(has_context).enumerate() {
            let (tool, surface) = (context.names.tool, context.surface);
            for &(ruleset, rule) in &self.rules {
                if !rule.surfaces.contains(&surface) || hits[ruleset].is_saturated(tool, rule) {
                    continue;
                }
                let apply_guard = |guard| {
                    Some(HitStatus::Dropped { cue: units::restore(Guard::find_evidence(guard, &context)?), guard })
                };
                let fate = match match_index < max_evaluated {
                    true => rule.guards.iter().map(AsRef::as_ref).find_map(apply_guard).unwrap_or(HitStatus::Kept),
                    false => HitStatus::Unevaluated,
                };
                if hits[ruleset].reserve(tool, rule, matches!(fate, HitStatus::Kept)) {
                    let excerpt = Excerpt::new(context.before(), context.matched(), context.after(), units::restore);
                    hits[ruleset].push(Hit {
                        rule,
                        tool,
                        surface,
                        pointer: pointer(),
                        excerpt,
                        status: fate,
                        features: signs.clone(),
                    });
                }
            }
        }
    }
}
