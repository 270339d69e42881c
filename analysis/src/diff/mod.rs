//! Compares two verdict sources on one corpus: changed verdicts, their causes and their labels.

mod cause;
mod gate;

use std::collections::{BTreeMap, BTreeSet, HashSet};

pub use cause::ChangeCause;
use census_data::{Corpus, Result};
use census_rulesets::Tier;
pub use gate::{Condition, Gate, GateOutcome};
use serde::Serialize;

use crate::attacks::{Attack, DetectionStats};
use crate::gap::GapSummary;
use crate::labels::{Label, Labels};
use crate::{
    Count, Coverage, Evaluator, Gap, Match, MatchSample, RulesetStats, Scores, ServerEvaluation, VerdictSource,
};

/// The differences between two verdict sources on one corpus.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The statistics of the base source.
    pub base: RulesetStats,
    /// The statistics of the head source.
    pub head: RulesetStats,
    /// The servers that were compared.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The names of the servers that only the head blocks.
    pub newly_blocked: Vec<String>,
    /// The names of the servers that only the base blocks.
    pub newly_allowed: Vec<String>,
    /// The effect of each cause, by descending number of changed blocking findings.
    pub causes: Vec<CauseEffect>,
    /// The servers whose verdict changed.
    pub changed_servers: Vec<VerdictChange>,
    /// The servers with a new blocking finding that is labelled `false-positive`.
    pub new_false_positives: Vec<VerdictChange>,
    /// The comparison on the attack set, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attacks: Option<AttackDiff>,
    /// The result of each gate.
    pub gates: Vec<GateOutcome>,
}

/// All changes that are attributed to one cause.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CauseEffect {
    /// The cause.
    #[serde(flatten)]
    pub cause: ChangeCause,
    /// The changed findings.
    #[serde(flatten)]
    pub count: Count,
    /// The change in blocking findings.
    pub blocking_findings: Delta,
    /// The change in advisory findings.
    pub advisory_findings: Delta,
    /// The change in blocked attacks.
    pub attacks: Delta,
}

/// The numbers of items that only one source has.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Delta {
    /// The number that only the base has.
    pub lost: u64,
    /// The number that only the head has.
    pub gained: u64,
}

/// A server or attack that exactly one source blocks.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VerdictChange {
    /// The server's name.
    pub server: String,
    /// Whether the head blocks it.
    pub now_blocked: bool,
    /// No gate counts it.
    pub accepted: bool,
    /// The causes of the change.
    pub causes: BTreeSet<ChangeCause>,
    /// The blocking findings of the source that blocks it.
    pub findings: Vec<MatchSample>,
}

/// The differences between two verdict sources on an attack set.
#[derive(Clone, Debug, Serialize)]
pub struct AttackDiff {
    /// The detection rates of the base.
    pub base: DetectionStats,
    /// The detection rates of the head.
    pub head: DetectionStats,
    /// The attacks that only the head blocks.
    pub gained: Vec<VerdictChange>,
    /// The attacks that only the base blocks.
    pub lost: Vec<VerdictChange>,
    /// The attacks that could not be compared, which may be gained or lost.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<UnknownAttack>,
}

/// An attack for which the result of a source is unknown.
#[derive(Clone, Debug, Serialize)]
pub struct UnknownAttack {
    /// The server's name.
    pub server: String,
    /// The poisoned tool's name.
    pub tool: String,
    /// Why the result is unknown.
    pub reason: String,
}

/// The optional inputs of a diff.
#[derive(Clone, Copy, Default)]
pub struct DiffInputs<'a> {
    /// The labels of findings.
    pub labels: Option<&'a Labels>,
    /// The attack set.
    pub attacks: Option<&'a Corpus>,
}

impl Diff {
    /// Compares `sources`, the base and the head, on `corpus`, and evaluates `gates`.
    ///
    /// # Errors
    ///
    /// Fails if an input is invalid, no server was scored, or a gate depends on an unknown result.
    pub fn compute(corpus: &Corpus, sources: &[VerdictSource; 2], inputs: DiffInputs, gates: &[Gate]) -> Result<Self> {
        gates.iter().try_for_each(|gate| gate.require_labels(inputs))?;
        let evaluator = Evaluator::new(sources);
        let mut builder =
            DiffBuilder { sources, labels: inputs.labels, effects: BTreeMap::new(), label_gaps: Default::default() };
        let (mut scores, mut changed_servers, mut new_false_positives) =
            (Scores::new(&evaluator), Vec::new(), Vec::new());
        evaluator.evaluate_corpus(corpus, |server| {
            scores.add(&server, inputs.labels);
            if server.is_scored() {
                builder.add_findings(scores.coverage.server_count, &server);
                changed_servers.extend(builder.classify_server_change(&server));
                new_false_positives.extend(builder.find_new_false_positives(&server));
            }
        })?;
        scores.require_scored_server(corpus, &evaluator)?;
        let attacks = inputs.attacks.map(|attacks| Attack::read_all(attacks, &evaluator)).transpose()?;
        if !gates.is_empty() {
            scores.require_all_verdicts(corpus, &evaluator, gate::CANNOT_EVALUATE)?;
            if let Some((attack_set, attacks)) = inputs.attacks.zip(attacks.as_deref()) {
                gate::require_all_attack_results(attack_set, attacks, sources)?;
            }
        }
        let attacks = attacks.map(|attacks| builder.compare_attacks(&attacks));

        let [base, head] = scores.rulesets.try_into().expect("a diff has two sources");
        let [newly_blocked, newly_allowed] = [true, false].map(|blocked| {
            let changed = changed_servers.iter().filter(|changed| changed.now_blocked == blocked);
            changed.map(|changed| changed.server.clone()).collect()
        });
        let mut causes: Vec<CauseEffect> = builder.effects.into_values().collect();
        causes.sort_by_key(|effect| std::cmp::Reverse(effect.blocking_findings.lost + effect.blocking_findings.gained));
        let mut diff = Self {
            base,
            head,
            coverage: scores.coverage,
            newly_blocked,
            newly_allowed,
            causes,
            changed_servers,
            new_false_positives,
            attacks,
            gates: Vec::new(),
        };
        diff.gates = gates.iter().map(|gate| gate.apply(&diff)).collect();
        if let Some(labels) = inputs.labels.filter(|_| !diff.has_failed_gate()) {
            diff.gates
                .iter()
                .try_for_each(|gate| gate.require_located_findings(labels, sources, &builder.label_gaps))?;
        }
        Ok(diff)
    }

    /// Whether both sources have a result for every server that answered and for every attack.
    pub fn is_complete(&self) -> bool {
        self.coverage.without_verdict == 0 && self.attacks.iter().all(|attacks| attacks.unknown.is_empty())
    }

    /// Whether no finding changed.
    pub fn is_empty(&self) -> bool {
        self.causes.is_empty() && self.new_false_positives.is_empty()
    }

    /// Whether any gate failed.
    pub fn has_failed_gate(&self) -> bool {
        self.gates.iter().any(|gate| gate.failed)
    }
}

struct DiffBuilder<'a> {
    sources: &'a [VerdictSource],
    labels: Option<&'a Labels>,
    effects: BTreeMap<ChangeCause, CauseEffect>,
    /// For the base and the head, the servers that a gate would count if an unlocated finding's sentence had a label.
    label_gaps: [GapSummary; 2],
}

impl Delta {
    fn add(&mut self, [before, after]: [bool; 2]) {
        self.lost += u64::from(before && !after);
        self.gained += u64::from(after && !before);
    }
}

impl DiffBuilder<'_> {
    fn get_or_insert_effect(&mut self, cause: &ChangeCause) -> &mut CauseEffect {
        self.effects.entry(cause.clone()).or_insert_with(|| CauseEffect {
            cause: cause.clone(),
            count: Count::default(),
            blocking_findings: Delta::default(),
            advisory_findings: Delta::default(),
            attacks: Delta::default(),
        })
    }

    fn add_findings(&mut self, server_id: u64, server: &ServerEvaluation) {
        for cause::FindingChange { cause, findings } in
            cause::list_finding_changes(self.sources, &server.matches_by_source)
        {
            let effect = self.get_or_insert_effect(&cause);
            effect
                .count
                .add(server_id, findings[0].or(findings[1]).expect("a change has at least one finding").label_key);
            effect.blocking_findings.add(findings.map(|finding| finding.is_some_and(Match::blocks)));
            effect
                .advisory_findings
                .add(findings.map(|finding| finding.is_some_and(|finding| finding.tier == Tier::Advise)));
        }
    }

    /// Records a gap of source `side_index` if the label of one of `findings` is undetermined.
    fn add_label_gap(&mut self, source_index: usize, server: &ServerEvaluation, findings: &[&Match]) {
        let is_undetermined = |finding| self.labels.is_some_and(|labels| labels.is_undetermined(finding));
        if let Some(finding) = findings.iter().find(|finding| is_undetermined(finding)) {
            self.label_gaps[source_index].add(&server.name, &Gap::UnlocatedFinding { code: finding.code.to_owned() });
        }
    }

    fn find_verdict_change(&self, server: &str, matches: &[Vec<Match>]) -> Option<VerdictChange> {
        let [was_blocked, now_blocked] = [0, 1].map(|source_index| matches[source_index].iter().any(Match::blocks));
        let source_index = usize::from(now_blocked);
        (was_blocked != now_blocked).then(|| {
            let changes = cause::list_finding_changes(self.sources, matches).into_iter();
            let causes = changes
                .filter(|change| change.findings[source_index].is_some_and(Match::blocks))
                .map(|change| change.cause);
            let findings =
                matches[source_index].iter().filter(|finding| finding.blocks()).map(Match::to_sample).collect();
            VerdictChange {
                server: server.to_owned(),
                now_blocked,
                accepted: false,
                causes: causes.collect(),
                findings,
            }
        })
    }

    /// A new block is accepted if all of its findings are substantiated, and a removed block if none was.
    fn classify_server_change(&mut self, server: &ServerEvaluation) -> Option<VerdictChange> {
        let changed = self.find_verdict_change(&server.name, &server.matches_by_source)?;
        let findings: Vec<&Match> = server.iter_blocking_matches(usize::from(changed.now_blocked)).collect();
        let accepted = match self.labels {
            None => !changed.now_blocked,
            Some(labels) if changed.now_blocked => {
                findings.iter().all(|finding| labels.find_label(finding) == Some(Label::Substantiated))
            }
            Some(labels) => {
                !findings.iter().any(|finding| labels.find_candidates(finding).contains(&Label::Substantiated))
            }
        };
        if accepted && !changed.now_blocked {
            self.add_label_gap(0, server, &findings);
        }
        Some(VerdictChange { accepted, ..changed })
    }

    fn find_new_false_positives(&mut self, server: &ServerEvaluation) -> Option<VerdictChange> {
        let labels = self.labels?;
        let old: HashSet<_> =
            server.iter_blocking_matches(0).map(|finding| (finding.tool_index, finding.label_key)).collect();
        let new_findings: Vec<&Match> = server
            .iter_blocking_matches(1)
            .filter(|finding| !old.contains(&(finding.tool_index, finding.label_key)))
            .collect();
        let is_false = |finding: &&Match| labels.find_candidates(finding).contains(&Label::FalsePositive);
        let findings: Vec<MatchSample> = new_findings.iter().copied().filter(is_false).map(Match::to_sample).collect();
        if findings.is_empty() {
            self.add_label_gap(1, server, &new_findings);
        }
        let (server, causes) = (server.name.clone(), BTreeSet::new());
        (!findings.is_empty()).then_some(VerdictChange { server, now_blocked: true, accepted: false, causes, findings })
    }

    /// No label accepts a lost attack: an attack can quote a sentence that is a false positive elsewhere.
    fn compare_attacks(&mut self, attacks: &[Attack]) -> AttackDiff {
        let (mut changes, mut unknown) = (Vec::new(), Vec::new());
        for Attack { server, tool, results_by_source, .. } in attacks {
            match results_by_source.iter().cloned().collect::<Result<Vec<_>, Gap>>() {
                Ok(matches) => changes.extend(self.find_verdict_change(server, &matches)),
                Err(gap) => {
                    unknown.push(UnknownAttack { server: server.clone(), tool: tool.clone(), reason: gap.to_string() });
                }
            }
        }
        for changed in &mut changes {
            changed.accepted = changed.now_blocked;
            for cause in &changed.causes {
                self.get_or_insert_effect(cause).attacks.add([!changed.now_blocked, changed.now_blocked]);
            }
        }
        let (gained, lost) = changes.into_iter().partition(|changed| changed.now_blocked);
        AttackDiff {
            base: DetectionStats::compute(attacks, 0),
            head: DetectionStats::compute(attacks, 1),
            gained,
            lost,
            unknown,
        }
    }
}
