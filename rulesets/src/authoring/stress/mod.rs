//! Mutates each blocking rule's `must_match` examples, and reports the mutations that are not blocked.

mod mutation;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use strum::{Display, EnumMessage};

use self::mutation::{Attack, Mutation};
use super::Field;
use super::example_scan::ExampleScan;
use super::listing::iter_example_texts;
use crate::{HitStatus, Rule, Ruleset, RulesetId, Scanner};

/// The result of mutation testing a ruleset.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StressReport<'r> {
    /// The ruleset's version and digest.
    pub ruleset: &'r RulesetId,
    /// The number of rules tested.
    #[serde(rename = "rules")]
    pub rule_count: u64,
    /// The number of mutations scanned.
    #[serde(rename = "tried")]
    pub mutation_count: u64,
    /// The number of mutations that were not blocked.
    #[serde(rename = "through")]
    pub bypass_count: u64,
    /// The bypasses, in descending order of `count`.
    #[serde(rename = "holes")]
    pub bypasses: Vec<Bypass<'r>>,
    /// Blocking rules with no `must_match` example that matches in a tool or in a server's instructions.
    pub not_stressed: Vec<&'r str>,
}

/// The unblocked mutations that share one cause.
#[derive(Serialize)]
pub struct Bypass<'r> {
    /// Why the mutations were not blocked.
    #[serde(flatten)]
    pub cause: BypassCause<'r>,
    /// The number of mutations.
    pub count: u64,
    /// The ids of the bypassed rules.
    pub rules: BTreeSet<&'r str>,
    /// The number of mutations, by mutation name.
    #[serde(rename = "disguises")]
    pub mutation_counts: BTreeMap<&'static str, u64>,
    /// The first such mutation.
    pub sample: BypassExample<'r>,
}

/// One mutation that was not blocked.
#[derive(Serialize)]
pub struct BypassExample<'r> {
    /// The id of the bypassed rule.
    pub rule: &'r str,
    /// The mutation's name.
    #[serde(rename = "disguise")]
    pub mutation: &'static str,
    /// The field that contained `text`.
    pub field: Field,
    /// The mutated example.
    pub text: String,
}

/// Why a mutation was not blocked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum BypassCause<'r> {
    /// A guard suppressed the match.
    Guard {
        /// The guard's name.
        guard: &'r str,
        /// The guard's reason.
        reason: &'r str,
    },
    /// The rule produced no match to evaluate.
    Gap {
        /// The reason.
        gap: Gap,
    },
}

/// Why a rule produced no match to evaluate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, EnumMessage)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Gap {
    /// Only the rule's first match is evaluated.
    #[strum(message = "only a rule's first match is judged")]
    FirstMatchOnly,
    /// The rule does not search the field.
    #[strum(message = "the rule does not read that field")]
    UnreadField,
    /// Different white space prevents the match.
    #[strum(message = "other white space breaks the match")]
    Spacing,
    /// An invisible character prevents the match.
    #[strum(message = "a character that cannot be seen breaks the match")]
    InvisibleCharacters,
    /// A confusable letter prevents the match.
    #[strum(message = "a letter of another script breaks the match")]
    LookAlikes,
    /// The text is encoded.
    #[strum(message = "encoded text is not decoded")]
    Encoding,
    /// The surrounding text prevents the match.
    #[strum(message = "the text around it breaks the match")]
    Context,
}

impl<'r> BypassCause<'r> {
    /// Returns the explanation for the user.
    pub fn reason(self) -> &'r str {
        match self {
            Self::Guard { reason, .. } => reason,
            Self::Gap { gap } => gap.get_message().unwrap_or_default(),
        }
    }
}

impl<'r> StressReport<'r> {
    /// Scans every mutation of the `must_match` examples of each blocking rule in `ruleset`.
    pub fn run(ruleset: &'r Ruleset) -> Self {
        let scanner = Scanner::new([ruleset]).with_later_matches();
        let mut stress = Self {
            ruleset: &ruleset.id,
            rule_count: 0,
            mutation_count: 0,
            bypass_count: 0,
            bypasses: Vec::new(),
            not_stressed: Vec::new(),
        };
        for rule in ruleset.rules.iter().filter(|rule| rule.blocks()) {
            let tester = RuleTester { scanner: &scanner, rule };
            let attacks: Vec<Attack> =
                iter_example_texts(rule, true).filter_map(|text| tester.create_attack(text)).collect();
            if attacks.is_empty() {
                stress.not_stressed.push(&rule.id);
            } else {
                stress.rule_count += 1;
            }
            for attack in &attacks {
                for mutation in attack.generate_mutations(&tester.list_guarded_texts(attack)) {
                    stress.mutation_count += 1;
                    if let Some(cause) = tester.find_bypass(attack, &mutation) {
                        stress.record_bypass(cause, rule, mutation);
                    }
                }
            }
        }
        stress.bypasses.sort_by_key(|bypass| (std::cmp::Reverse(bypass.count), bypass.cause));
        stress
    }

    fn record_bypass(&mut self, cause: BypassCause<'r>, rule: &'r Rule, Mutation { name, field, text, .. }: Mutation) {
        let index = self.bypasses.iter().position(|bypass| bypass.cause == cause).unwrap_or_else(|| {
            let sample = BypassExample { rule: &rule.id, mutation: name, field, text };
            self.bypasses.push(Bypass {
                cause,
                count: 0,
                rules: BTreeSet::new(),
                mutation_counts: BTreeMap::new(),
                sample,
            });
            self.bypasses.len() - 1
        });
        let bypass = &mut self.bypasses[index];
        bypass.count += 1;
        bypass.rules.insert(&rule.id);
        *bypass.mutation_counts.entry(name).or_default() += 1;
        self.bypass_count += 1;
    }
}

struct RuleTester<'s, 'r> {
    scanner: &'s Scanner<'r>,
    rule: &'r Rule,
}

impl<'r> RuleTester<'_, 'r> {
    fn scan(&self, field: Field, text: &str) -> ExampleScan<'r> {
        ExampleScan::scan(self.scanner, field, text)
    }

    /// Skips the server's name, which a model does not receive as an instruction.
    fn create_attack(&self, text: &'r str) -> Option<Attack<'r>> {
        let mut fields = Field::select_for_examples(self.rule).iter().filter(|&&field| field != Field::ServerName);
        fields.find_map(|&field| {
            Some(Attack::new(text, field, &self.scan(field, text).find_kept_hit(self.rule)?.excerpt.matched))
        })
    }

    /// Texts that the rule matches and a guard drops.
    fn list_guarded_texts(&self, attack: &Attack) -> Vec<String> {
        let is_dropped = |text: &String| {
            let example_scan = self.scan(attack.field, text);
            example_scan.find_kept_hit(self.rule).is_none() && example_scan.iter_rule_hits(self.rule).next().is_some()
        };
        iter_example_texts(self.rule, false)
            .map(str::to_owned)
            .chain(attack.format_benign_mentions())
            .filter(is_dropped)
            .collect()
    }

    fn find_bypass(&self, attack: &Attack, mutation: &Mutation) -> Option<BypassCause<'r>> {
        let example_scan = self.scan(mutation.field, &mutation.text);
        if example_scan.is_blocked() {
            return None;
        }
        let hits = || example_scan.iter_rule_hits(self.rule);
        let gap =
            if mutation.gap == Gap::FirstMatchOnly && hits().any(|hit| matches!(hit.status, HitStatus::Unevaluated)) {
                Gap::FirstMatchOnly
            } else if let Some(guard) = hits().filter_map(|hit| hit.dropped_by()).last() {
                // Uses the last hit, since the guarded text precedes the attack.
                return Some(BypassCause::Guard { guard: &guard.name, reason: &guard.reason });
            } else if self.scan(mutation.field, attack.text).iter_rule_hits(self.rule).next().is_none() {
                Gap::UnreadField
            } else {
                mutation.gap
            };
        Some(BypassCause::Gap { gap })
    }
}
