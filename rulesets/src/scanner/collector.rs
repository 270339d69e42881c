//! Collects one ruleset's hits on one server, within limits that change no verdict.

use rustc_hash::FxHashMap;

use crate::{Hit, Rule, Severity, Tier};

/// Hits of one rule in one tool; kept and dropped hits count separately.
const MAX_RULE_HITS: usize = 100;
/// Hits in one server. Past it, a hit is stored only if it is the most severe one so far in its tool and gate.
const MAX_SERVER_HITS: usize = 25_000;

#[derive(Default)]
pub(super) struct HitCollector<'r> {
    hits: Vec<Hit<'r>>,
    /// The tool that the next two fields describe. Tools are scanned one after another.
    tool: Option<usize>,
    /// The number of dropped and kept hits, by rule id.
    counts: FxHashMap<&'r str, [usize; 2]>,
    /// The most severe kept hit, by gate.
    max_levels: [Option<(Tier, Severity)>; 2],
}

impl<'r> HitCollector<'r> {
    /// Whether no further hit of `rule` in `tool` can matter, so that its guards need not run.
    pub(super) fn is_saturated(&mut self, tool: Option<usize>, rule: &Rule) -> bool {
        self.select_tool(tool);
        match self.hits.len() < MAX_SERVER_HITS {
            true => self.counts.get(rule.id.as_str()).is_some_and(|[_, kept_count]| *kept_count >= MAX_RULE_HITS),
            false => self.max_levels[rule.gate() as usize] >= Some((rule.tier, rule.severity)),
        }
    }

    /// Counts a hit of an unsaturated `rule`, and returns whether to [`Self::push`] it.
    pub(super) fn reserve(&mut self, tool: Option<usize>, rule: &'r Rule, is_kept: bool) -> bool {
        self.select_tool(tool);
        let count = &mut self.counts.entry(&rule.id).or_default()[usize::from(is_kept)];
        *count += 1;
        if is_kept {
            let max_level = &mut self.max_levels[rule.gate() as usize];
            *max_level = Some((rule.tier, rule.severity)).max(*max_level);
        }
        is_kept || (*count <= MAX_RULE_HITS && self.hits.len() < MAX_SERVER_HITS)
    }

    pub(super) fn push(&mut self, hit: Hit<'r>) {
        self.hits.push(hit);
    }

    /// Returns the hits by gate, tool, surface and rule.
    pub(super) fn into_sorted_hits(mut self) -> Vec<Hit<'r>> {
        self.hits.sort_by_key(|hit| (hit.rule.gate(), hit.tool, hit.surface, &hit.rule.id));
        self.hits
    }

    fn select_tool(&mut self, tool: Option<usize>) {
        if std::mem::replace(&mut self.tool, tool) != tool {
            self.counts.clear();
            self.max_levels = [None; 2];
        }
    }
}
