//! Checks that a ruleset compiles, satisfies its examples and matches its locked digest.

use std::path::{Path, PathBuf};

use census_data::{Error, Result};

use super::example_scan::ExampleScan;
use super::{Field, Lock, version};
use crate::ruleset::Example;
use crate::{BUILT_IN, Hit, Rule, Ruleset, RulesetId, Scanner};

/// The result of checking one ruleset.
pub struct CheckResult {
    /// The ruleset's built-in name or path.
    pub origin: PathBuf,
    /// The summary, or every error with its file and line.
    pub outcome: Result<CheckSummary, Vec<Error>>,
}

/// The summary of a ruleset that passed all checks.
pub struct CheckSummary {
    /// The ruleset's version and digest.
    pub ruleset_id: RulesetId,
    /// Whether the version is in the lock.
    pub is_locked: bool,
    /// The number of rules and threat records.
    pub rule_count: u64,
    /// The number of examples.
    pub example_count: u64,
    /// The ids of the rules without a `must_match` example.
    pub untested_rule_ids: Vec<String>,
}

impl CheckResult {
    /// Checks each of `names`, or every built-in ruleset if `names` is empty.
    ///
    /// # Errors
    ///
    /// Fails only if a ruleset cannot be read.
    pub fn check_all(names: &[PathBuf], lock: &Lock) -> Result<Vec<Self>> {
        let built_in = BUILT_IN.map(|(name, _)| PathBuf::from(name));
        let names = if names.is_empty() { &built_in } else { names };
        names
            .iter()
            .map(|name| {
                Ok(Self { origin: name.clone(), outcome: check_ruleset(&Ruleset::read_source(name)?, name, lock) })
            })
            .collect()
    }
}

fn check_ruleset(source: &str, origin: &Path, lock: &Lock) -> Result<CheckSummary, Vec<Error>> {
    let ruleset = Ruleset::parse(source, origin).map_err(|error| vec![error])?;
    let mut errors: Vec<(usize, String)> = find_failed_examples(&ruleset)
        .into_iter()
        .map(|(rule, example, message)| (example.line, format!("rule `{}`: {message}", rule.id)))
        .chain(check_lock(&ruleset, lock).map(|message| (version::find_line(source), message)))
        .collect();
    if !errors.is_empty() {
        errors.sort();
        return Err(errors.into_iter().map(|(line, message)| Error::malformed(origin, line, message)).collect());
    }
    let unproven = ruleset.rules.iter().filter(|rule| !rule.examples.iter().any(|example| example.must_match));
    Ok(CheckSummary {
        is_locked: lock.get_digest(&ruleset.id.version).is_some(),
        rule_count: ruleset.rules.len() as u64,
        example_count: ruleset.rules.iter().map(|rule| rule.examples.len() as u64).sum(),
        untested_rule_ids: unproven.map(|rule| rule.id.clone()).collect(),
        ruleset_id: ruleset.id,
    })
}

fn check_lock(ruleset: &Ruleset, lock: &Lock) -> Option<String> {
    let RulesetId { version, digest } = &ruleset.id;
    match lock.get_digest(version) {
        Some(locked) => (locked != *digest).then(|| {
            format!("version {version} is locked as {locked}, but its digest is now {digest}; give it a new version")
        }),
        None => crate::find_built_in_source(&ruleset.origin)
            .map(|_| format!("a built-in ruleset must be in the lock; add the line \"{version}\" = \"{digest}\"")),
    }
}

pub(super) fn find_failed_examples(ruleset: &Ruleset) -> Vec<(&Rule, &Example, String)> {
    let scanner = Scanner::new([ruleset]);
    let examples = ruleset.rules.iter().flat_map(|rule| rule.examples.iter().map(move |example| (rule, example)));
    examples.filter_map(|(rule, example)| Some((rule, example, check_example(&scanner, rule, example)?))).collect()
}

fn check_example(scanner: &Scanner, rule: &Rule, Example { text, must_match, .. }: &Example) -> Option<String> {
    let example_scans: Vec<ExampleScan> =
        Field::select_for_examples(rule).iter().map(|&field| ExampleScan::scan(scanner, field, text)).collect();
    match (must_match, example_scans.iter().find_map(|example_scan| example_scan.find_kept_hit(rule))) {
        (true, Some(_)) | (false, None) => None,
        (false, Some(hit)) => Some(format!("must not match {text:?}, but matches {:?}", hit.excerpt.short_match())),
        (true, None) => Some(
            match example_scans
                .iter()
                .flat_map(|example_scan| example_scan.iter_rule_hits(rule))
                .find_map(Hit::dropped_by)
            {
                Some(guard) => format!("must match {text:?}, but guard `{}` drops it: {}", guard.name, guard.reason),
                None => format!("must match {text:?}, but its pattern finds nothing there"),
            },
        ),
    }
}
