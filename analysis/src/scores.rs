//! Aggregate statistics of each verdict source on a corpus.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use census_data::{Corpus, Result};
use census_rulesets::{RulesetId, Severity, Tier};
use serde::{Serialize, Serializer};

use crate::gap::GapSummary;
use crate::labels::{Label, Labels};
use crate::{Count, Coverage, Evaluator, LabelKey, Match, Proportion, ServerEvaluation, VerdictSource};

/// The statistics of every verdict source on one corpus.
#[derive(Clone, Debug, Serialize)]
pub struct Scores {
    /// The servers that were scored.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The statistics of each source, in source order.
    pub rulesets: Vec<RulesetStats>,
}

/// The statistics of one verdict source.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RulesetStats {
    /// The source's version and digest.
    #[serde(flatten)]
    pub id: RulesetId,
    /// The number of servers with a blocking finding.
    pub servers_blocked: u64,
    /// The number of tools with a blocking finding.
    pub tools_blocked: u64,
    /// The number of blocking findings.
    pub blocking_findings: u64,
    /// The number of distinct label keys among blocking findings.
    #[serde(rename = "blockingWordings")]
    pub blocking_label_keys: u64,
    /// The number of advisory findings.
    pub advisory_findings: u64,
    /// Statistics by rule id.
    pub rules: BTreeMap<String, RuleStats>,
    /// Statistics by guard name.
    pub guards: BTreeMap<String, GuardStats>,
    /// The label counts; `None` without a label file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<PrecisionStats>,
    #[serde(skip)]
    label_keys: HashSet<LabelKey>,
    /// The servers that answered and that this source has no verdict for.
    #[serde(skip)]
    gaps: GapSummary,
}

/// The findings of one rule.
#[derive(Clone, Debug, Serialize)]
pub struct RuleStats {
    /// The finding code.
    pub code: String,
    /// The rule's tier.
    pub tier: Tier,
    /// The rule's severity.
    pub severity: Severity,
    /// The matches that no guard dropped.
    #[serde(flatten)]
    pub count: Count,
}

/// The effect of one guard.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GuardStats {
    /// The matches that it dropped.
    #[serde(flatten)]
    pub count: Count,
    /// The number of dropped matches that would have blocked.
    pub blocking_findings: u64,
    /// The number of allowed servers that would be blocked without the guard.
    #[serde(rename = "serversSpared")]
    pub servers_unblocked: u64,
}

/// The labels of one source's blocking results.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PrecisionStats {
    /// Counted per blocked server.
    pub servers: LabelCounts,
    /// Counted per blocking finding.
    pub findings: LabelCounts,
    /// Counted per distinct label key.
    #[serde(rename = "wordings")]
    pub label_keys: LabelCounts,
    /// The unreviewed findings of a verdict file that were not located, so that their labels are unknown.
    #[serde(skip_serializing_if = "is_zero")]
    pub unlocated_findings: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// The number of results with each label.
#[derive(Clone, Copy, Debug, Default)]
pub struct LabelCounts {
    /// Labelled `substantiated`.
    pub substantiated: u64,
    /// Labelled `false-positive`.
    pub false_positive: u64,
    /// Labelled `arguable`.
    pub arguable: u64,
    /// Not labelled.
    pub unreviewed: u64,
}

impl LabelCounts {
    fn add(&mut self, label: Option<Label>) {
        *match label {
            Some(Label::Substantiated) => &mut self.substantiated,
            Some(Label::FalsePositive) => &mut self.false_positive,
            Some(Label::Arguable) => &mut self.arguable,
            None => &mut self.unreviewed,
        } += 1;
    }

    /// Returns the precision, excluding arguable and unreviewed results.
    pub fn compute_precision(&self) -> Proportion {
        Proportion { count: self.substantiated, total: self.substantiated + self.false_positive }
    }
}

impl Serialize for LabelCounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = serde_json::json!({
            "substantiated": self.substantiated, "falsePositive": self.false_positive,
            "arguable": self.arguable, "unreviewed": self.unreviewed,
            "precision": self.compute_precision().to_fraction(), "interval": self.compute_precision().compute_wilson_interval(),
        });
        fields.serialize(serializer)
    }
}

impl Scores {
    /// Creates empty statistics for the sources of `evaluator`.
    pub fn new(evaluator: &Evaluator) -> Self {
        Self { coverage: Coverage::default(), rulesets: evaluator.sources.iter().map(RulesetStats::new).collect() }
    }

    /// Scores every server in `corpus`.
    ///
    /// # Errors
    ///
    /// Fails if `corpus` is unreadable or no server was scored.
    pub fn compute(corpus: &Corpus, evaluator: &Evaluator, labels: Option<&Labels>) -> Result<Self> {
        let mut scores = Self::new(evaluator);
        evaluator.evaluate_corpus(corpus, |server| scores.add(&server, labels))?;
        scores.require_scored_server(corpus, evaluator)?;
        Ok(scores)
    }

    /// Fails if no server of `corpus` was scored, and names the file that is the cause.
    pub(crate) fn require_scored_server(&self, corpus: &Corpus, evaluator: &Evaluator) -> Result<()> {
        if self.coverage.server_count == 0 {
            self.require_all_verdicts(corpus, evaluator, "there is nothing to score")?;
        }
        self.coverage.require_answers(corpus.path())
    }

    /// Fails if a source has no verdict for a server that answered. `consequence` ends the error's first line.
    pub(crate) fn require_all_verdicts(&self, corpus: &Corpus, evaluator: &Evaluator, consequence: &str) -> Result<()> {
        let (server_count, corpus_path) =
            (self.coverage.server_count + self.coverage.without_verdict, corpus.path().display());
        self.rulesets.iter().zip(evaluator.sources).try_for_each(|(stats, source)| {
            stats.gaps.require_empty(source.path(), |count| {
                format!("has no verdict for {count} of {server_count} servers in {corpus_path}, so {consequence}")
            })
        })
    }

    /// Adds the evaluation of one server.
    pub fn add(&mut self, server: &ServerEvaluation, labels: Option<&Labels>) {
        if !server.gaps.is_empty() {
            server.gaps.iter().for_each(|(source_index, gap)| self.rulesets[*source_index].gaps.add(&server.name, gap));
            self.coverage.without_verdict += 1;
            return;
        }
        self.coverage.add(server.outcome, server.tool_count);
        for (stats, matches) in self.rulesets.iter_mut().zip(&server.matches_by_source) {
            stats.add_findings(self.coverage.server_count, matches);
            stats.add_dropped_matches(self.coverage.server_count, matches);
            stats.add_blocks(matches, labels);
        }
    }
}

impl RulesetStats {
    fn new(source: &VerdictSource) -> Self {
        let rules = source
            .ruleset()
            .iter()
            .flat_map(|ruleset| &ruleset.rules)
            .map(|rule| {
                let (code, tier, severity) = (rule.code.clone(), rule.tier, rule.severity);
                (rule.id.clone(), RuleStats { code, tier, severity, count: Count::default() })
            })
            .collect();
        let guards = source.ruleset().into_iter().flat_map(|ruleset| &ruleset.guards);
        Self {
            id: source.id().clone(),
            servers_blocked: 0,
            tools_blocked: 0,
            blocking_findings: 0,
            blocking_label_keys: 0,
            advisory_findings: 0,
            rules,
            guards: guards.map(|guard| (guard.name.clone(), GuardStats::default())).collect(),
            labels: None,
            label_keys: HashSet::new(),
            gaps: GapSummary::default(),
        }
    }

    fn add_findings(&mut self, server_id: u64, matches: &[Match]) {
        for &Match { rule, code, tier, severity, label_key, .. } in matches.iter().filter(|finding| finding.is_kept()) {
            let create_stats = || RuleStats { code: code.to_owned(), tier, severity, count: Count::default() };
            self.rules.entry(rule.to_owned()).or_insert_with(create_stats).count.add(server_id, label_key);
            self.advisory_findings += u64::from(tier == Tier::Advise);
        }
    }

    fn add_dropped_matches(&mut self, server_id: u64, matches: &[Match]) {
        for finding in matches {
            if let Some(guard) = finding.dropped_by.and_then(|name| self.guards.get_mut(name)) {
                guard.count.add(server_id, finding.label_key);
                guard.blocking_findings += u64::from(finding.would_block);
            }
        }
        for name in find_unblocking_guards(matches.iter()) {
            self.guards.entry(name.to_owned()).or_default().servers_unblocked += 1;
        }
    }

    fn add_blocks(&mut self, matches: &[Match], labels: Option<&Labels>) {
        let blocking: Vec<&Match> = matches.iter().filter(|finding| finding.blocks()).collect();
        let mut precision = labels.map(|labels| (labels, self.labels.get_or_insert_default()));
        for finding in &blocking {
            let is_new = self.label_keys.insert(finding.label_key);
            if let Some((labels, precision)) = &mut precision {
                let label = labels.find_label(finding);
                precision.findings.add(label);
                precision.unlocated_findings += u64::from(labels.is_undetermined(finding));
                if is_new {
                    precision.label_keys.add(label);
                }
            }
        }
        if let Some((labels, precision)) = precision.filter(|_| !blocking.is_empty()) {
            precision.servers.add(labels.aggregate_labels(&blocking));
        }
        self.servers_blocked += u64::from(!blocking.is_empty());
        self.tools_blocked +=
            blocking.iter().filter_map(|finding| finding.tool_index).collect::<BTreeSet<_>>().len() as u64;
        self.blocking_findings += blocking.len() as u64;
        self.blocking_label_keys = self.label_keys.len() as u64;
    }
}

/// Returns the guards that dropped a blocking match, or an empty set if one of `matches` still blocks.
pub(crate) fn find_unblocking_guards<'m, 'r: 'm>(matches: impl Iterator<Item = &'m Match<'r>>) -> BTreeSet<&'r str> {
    matches
        .filter(|finding| finding.would_block)
        .map(|finding| finding.dropped_by)
        .collect::<Option<_>>()
        .unwrap_or_default()
}
