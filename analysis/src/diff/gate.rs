//! The conditions under which a diff fails a build.

use std::str::FromStr;

use census_data::{Corpus, Error};
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

use super::{Diff, DiffInputs};
use crate::attacks::Attack;
use crate::gap::GapSummary;
use crate::labels::{Label, Labels};
use crate::{Gap, VerdictSource};

/// The consequence that each error about incomplete input states.
pub(super) const CANNOT_EVALUATE: &str = "--fail-on cannot be evaluated";

/// The kind of regression that a gate counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Condition {
    /// Servers that are newly blocked by a finding that no label substantiates.
    NewlyBlocked,
    /// Servers that gain a blocking finding labelled false.
    NewFalsePositive,
    /// Attacks that are no longer blocked, and newly allowed servers whose block was substantiated.
    LostDetection,
}

/// A condition with its tolerated count, parsed from `CONDITION[=COUNT]`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gate {
    /// The kind of regression to count.
    pub condition: Condition,
    /// The largest count that passes.
    #[serde(rename = "budget")]
    pub max_count: u64,
}

/// The result of one gate.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct GateOutcome {
    /// The evaluated gate.
    #[serde(flatten)]
    pub gate: Gate,
    /// The number of regressions.
    pub count: u64,
    /// Whether `count` exceeds the gate's maximum.
    pub failed: bool,
}

impl FromStr for Gate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (condition, budget) = text.split_once('=').unwrap_or((text, "0"));
        Ok(Self {
            condition: condition.trim().parse().map_err(|_| format!("expected {}", Condition::VARIANTS.join(", ")))?,
            max_count: budget
                .trim()
                .parse()
                .map_err(|_| "the count after `=` must be a non-negative integer, as in newly-blocked=3")?,
        })
    }
}

impl Gate {
    /// Checks that the gate has the inputs without which it could never fail.
    ///
    /// # Errors
    ///
    /// Returns a message that names the missing input.
    pub fn require_inputs(self, has_labels: bool, has_attacks: bool) -> Result<(), &'static str> {
        match self.condition {
            Condition::NewFalsePositive if !has_labels => Err("--fail-on new-false-positive needs --labels FILE"),
            Condition::LostDetection if !has_attacks && !has_labels => {
                Err("--fail-on lost-detection needs --attacks FILE or --labels FILE")
            }
            _ => Ok(()),
        }
    }

    /// Fails if the gate depends on the label file and no row of that file has a verdict.
    pub(super) fn require_labels(self, inputs: DiffInputs) -> Result<(), Error> {
        let Some(labels) = inputs.labels.filter(|labels| labels.is_empty()) else { return Ok(()) };
        self.require_inputs(false, inputs.attacks.is_some())
            .map_err(|message| Error::invalid_input(&labels.path, format!("no row has a `verdict`, and {message}")))
    }

    pub(super) fn apply(self, diff: &Diff) -> GateOutcome {
        let count_unaccepted = |now_blocked| {
            diff.changed_servers.iter().filter(|server| server.now_blocked == now_blocked && !server.accepted).count()
        };
        let count = match self.condition {
            Condition::NewlyBlocked => count_unaccepted(true),
            Condition::NewFalsePositive => diff.new_false_positives.len(),
            Condition::LostDetection => {
                count_unaccepted(false) + diff.attacks.as_ref().map_or(0, |attacks| attacks.lost.len())
            }
        } as u64;
        GateOutcome { gate: self, count, failed: count > self.max_count }
    }
}

impl GateOutcome {
    /// Fails if the servers in `label_gaps`, of the base and the head, could take the count over the budget.
    pub(super) fn require_located_findings(
        &self,
        labels: &Labels,
        sources: &[VerdictSource; 2],
        label_gaps: &[GapSummary; 2],
    ) -> Result<(), Error> {
        let (source_index, counted_label) = match self.gate.condition {
            // It already counts every block that has no label.
            Condition::NewlyBlocked => return Ok(()),
            Condition::NewFalsePositive => (1, Label::FalsePositive),
            Condition::LostDetection => (0, Label::Substantiated),
        };
        let (gaps, path) = (&label_gaps[source_index], sources[source_index].path());
        if self.count + gaps.count <= self.gate.max_count || !labels.contains(counted_label) {
            return Ok(());
        }
        gaps.require_empty(path, |count| {
            format!(
                "the labels of {count} changed server(s) are unknown, so {CANNOT_EVALUATE}; give each finding a `tool` \
                 and a `match`, or label it with `review --ruleset {}`",
                path.display()
            )
        })
    }
}

/// Fails if a source's result for one of `attacks` is unknown, and names the file that is the cause.
pub(super) fn require_all_attack_results(
    attack_set: &Corpus,
    attacks: &[Attack],
    sources: &[VerdictSource],
) -> Result<(), Error> {
    let (attack_count, attack_path) = (attacks.len(), attack_set.path());
    for (source_index, source) in sources.iter().enumerate() {
        let (mut record_gaps, mut verdict_gaps) = (GapSummary::default(), GapSummary::default());
        for attack in attacks {
            match &attack.results_by_source[source_index] {
                Ok(_) => {}
                Err(gap @ Gap::NotAnswered { .. }) => record_gaps.add(&attack.server, gap),
                Err(gap) => verdict_gaps.add(&attack.server, gap),
            }
        }
        record_gaps.require_empty(attack_path, |count| {
            format!("has no complete tool list for {count} of {attack_count} attacks, so {CANNOT_EVALUATE}")
        })?;
        verdict_gaps.require_empty(source.path(), |count| {
            let attack_path = attack_path.display();
            format!("has no verdict for {count} of {attack_count} attacks in {attack_path}, so {CANNOT_EVALUATE}")
        })?;
    }
    Ok(())
}
