//! Decision counts, so that the results for a census need not stay in memory.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::{Decision, DecisionWithCause, FallbackReason, ServerAccess};
use crate::ScanVerdict;

/// Server and tool counts.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct AccessCounts {
    /// The number of servers.
    pub servers: u64,
    /// The number of tools.
    pub tools: u64,
}

/// Counts aggregated over all decisions.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    /// The counts over all servers.
    #[serde(flatten)]
    pub all: AccessCounts,
    /// The number of servers whose tool list is missing or incomplete.
    #[serde(rename = "unread")]
    pub tools_unavailable_count: u64,
    /// Servers that the ruleset blocks.
    pub blocked_by_ruleset: u64,
    /// The counts per decision.
    pub by_decision: BTreeMap<Decision, AccessCounts>,
    /// The counts per decision and cause.
    #[serde(serialize_with = "serialize_as_rows")]
    pub by_rule: BTreeMap<DecisionWithCause, AccessCounts>,
    /// The number of tools per fallback reason.
    #[serde(rename = "fellBack")]
    pub fallback_counts: BTreeMap<FallbackReason, u64>,
}

impl Totals {
    /// Counts `server` and its tools.
    pub fn add(&mut self, server: &ServerAccess) {
        self.select_counts(&server.outcome).into_iter().for_each(|counts| counts.servers += 1);
        self.tools_unavailable_count += u64::from(server.tools.is_none());
        self.blocked_by_ruleset += u64::from(server.verdict.as_ref().is_some_and(ScanVerdict::is_blocked));
        for tool in server.tools.iter().flatten() {
            self.select_counts(&tool.outcome).into_iter().for_each(|counts| counts.tools += 1);
            if let Some(fallback) = &tool.fallback {
                *self.fallback_counts.entry(fallback.reason).or_default() += 1;
            }
        }
    }

    fn select_counts(&mut self, ruling: &DecisionWithCause) -> [&mut AccessCounts; 3] {
        let by_decision = self.by_decision.entry(ruling.decision).or_default();
        [&mut self.all, by_decision, self.by_rule.entry(ruling.clone()).or_default()]
    }
}

fn serialize_as_rows<S: Serializer>(
    by_rule: &BTreeMap<DecisionWithCause, AccessCounts>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct RuleCountsRow<'a> {
        #[serde(flatten)]
        ruling: &'a DecisionWithCause,
        #[serde(flatten)]
        counts: &'a AccessCounts,
    }
    serializer.collect_seq(by_rule.iter().map(|(ruling, counts)| RuleCountsRow { ruling, counts }))
}

/// The totals, and every decision while there are few enough servers to list.
#[derive(Clone, Debug, Serialize)]
pub struct Preview {
    /// The aggregated counts.
    pub totals: Totals,
    /// `None` once the server count exceeds the listing limit.
    pub servers: Option<Vec<ServerAccess>>,
}

impl Default for Preview {
    fn default() -> Self {
        Self { totals: Totals::default(), servers: Some(Vec::new()) }
    }
}

impl Preview {
    /// Counts `server`, and lists it if the limit allows.
    pub fn add(&mut self, mut server: ServerAccess) {
        const MAX_LISTED_SERVERS: usize = 100;
        /// Once the servers have more tools than this in all, each further one lists [`MIN_LISTED_TOOLS`].
        const MAX_LISTED_TOOLS: u64 = 100_000;
        const MIN_LISTED_TOOLS: usize = 1000;
        self.totals.add(&server);
        if let Some(tools) = server.tools.as_mut().filter(|tools| tools.len() > MIN_LISTED_TOOLS)
            && self.totals.all.tools > MAX_LISTED_TOOLS
        {
            server.omitted_tools = Some(tools.drain(MIN_LISTED_TOOLS..).len());
            tools.shrink_to_fit();
        }
        match &mut self.servers {
            Some(servers) if servers.len() < MAX_LISTED_SERVERS => servers.push(server),
            servers => *servers = None,
        }
    }
}
