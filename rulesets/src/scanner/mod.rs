//! Finds the matches of any number of rulesets in one pass over a server.

mod collector;
mod decoded;
mod encodings;
mod hit;
mod normalize;
mod occurrences;
mod plan;
mod printed;
mod units;

use census_data::Server;
use collector::HitCollector;
pub use hit::{Hit, HitStatus};
pub use occurrences::{MatchQuery, Occurrence, Occurrences};
use plan::SearchPlan;

use crate::Ruleset;
use crate::schema::ScanMode;

/// Scans servers with one or more rulesets.
pub struct Scanner<'r> {
    rulesets: Vec<&'r Ruleset>,
    printed: Option<SearchPlan<'r>>,
    decoded: Option<SearchPlan<'r>>,
    reports_later_matches: bool,
}

impl<'r> Scanner<'r> {
    /// Builds the search plans for `rulesets`.
    pub fn new(rulesets: impl IntoIterator<Item = &'r Ruleset>) -> Self {
        let rulesets: Vec<&Ruleset> = rulesets.into_iter().collect();
        let [printed, decoded] =
            [ScanMode::Printed, ScanMode::Decoded].map(|scan_mode| SearchPlan::new(&rulesets, scan_mode));
        Self { rulesets, printed, decoded, reports_later_matches: false }
    }

    /// Also reports the matches after a rule's first, which `printed` mode ignores.
    pub fn with_later_matches(self) -> Self {
        Self { reports_later_matches: true, ..self }
    }

    /// Returns the rulesets, in the order given to [`Self::new`].
    pub fn rulesets(&self) -> &[&'r Ruleset] {
        &self.rulesets
    }

    /// Returns the hits of each ruleset, sorted by gate, tool, surface and rule.
    pub fn scan(&self, server: &Server) -> Vec<Vec<Hit<'r>>> {
        let mut hits = self.rulesets.iter().map(|_| HitCollector::default()).collect::<Vec<_>>();
        if let Some(plan) = &self.printed {
            printed::scan(server, plan, if self.reports_later_matches { usize::MAX } else { 1 }, &mut hits);
        }
        if let Some(plan) = &self.decoded {
            decoded::scan(server, plan, &mut hits);
        }
        hits.into_iter().map(HitCollector::into_sorted_hits).collect()
    }
}
