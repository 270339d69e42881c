//! Precomputes prefilter requirements and feature digests of the built-in rulesets, for the `built_in` modules.

#![expect(dead_code, reason = "the library uses the rest of these modules")]

#[path = "src/schema/built_in.rs"]
mod built_in;
/// Mirrors the library's module tree, so that the paths in these files resolve in both crates.
#[path = "src/matchers"]
mod matchers {
    pub(crate) mod case_folding;
    pub(crate) mod features {
        pub(crate) mod digest;
    }
    pub(crate) mod prefilter {
        mod clauses;
        mod frequency;
        pub(crate) mod requirements;
    }
    pub(crate) mod regex {
        pub(crate) mod dialect;
    }
}

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::Debug;
use std::path::PathBuf;

use matchers::features::digest::compute_feature_digest;
use matchers::prefilter::requirements::MatchRequirements;
use matchers::regex::dialect;
use toml::{Table, Value};

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo reruns this script whenever it is recompiled, which a change to a ruleset or an included module causes.
    println!("cargo::rerun-if-changed=build.rs");
    let (mut rule_patterns, mut guard_patterns) = (BTreeSet::new(), BTreeSet::new());
    let mut feature_digests = BTreeMap::new();
    for (_, text) in built_in::BUILT_IN {
        let file: Table = text.replace("\r\n", "\n").parse()?;
        let read_table = |table| file.get(table).cloned().map_or(Ok(BTreeMap::new()), Value::try_into);
        let (terms, words) = (read_table("terms")?, read_table("words")?);
        for (name, feature) in file.get("sign").and_then(Value::as_table).into_iter().flatten() {
            let lists = ["phrases", "hints"]
                .map(|list| feature.get(list).and_then(Value::as_array).map_or(&[][..], Vec::as_slice));
            let digest = compute_feature_digest(lists, |phrase| phrase.as_str().unwrap_or_default(), &words);
            let version = file["version"].as_str().unwrap_or_default().to_owned();
            feature_digests.insert(
                (version, name.clone()),
                digest.map_err(|(phrase, message)| format!("bad phrase {phrase}: {message}"))?,
            );
        }
        let pattern = |entry: &Value| dialect::expand(entry.get("pattern")?.as_str()?, &terms).ok();
        let rules = file["rule"].as_array().into_iter().flatten();
        rule_patterns.extend(rules.clone().filter_map(pattern));
        let required = rules.clone().filter_map(|rule| rule.get("requires")?.as_array()).flatten();
        let guards = required.filter_map(|name| file.get("guard")?.get(name.as_str()?));
        guard_patterns.extend(guards.filter_map(|guard| guard["when"].as_array()).flatten().filter_map(pattern));
    }
    write_match_table("feature_digests.rs", feature_digests.keys().collect(), |feature| {
        Ok(format!("{:?}", feature_digests[feature]))
    })?;
    let branches = rule_patterns.iter().flat_map(|pattern| dialect::split_branches(pattern));
    write_match_table(
        "requirements.rs",
        guard_patterns.iter().map(String::as_str).chain(branches).collect(),
        |pattern| {
            let hir = dialect::parse(pattern).map_err(|message| format!("bad pattern `{pattern}`: {message}"))?;
            Ok(format_requirements(&MatchRequirements::from_pattern(&hir)))
        },
    )?;
    write_match_table("branches.rs", rule_patterns.iter().map(String::as_str).collect(), |pattern| {
        Ok(format!("vec!{:?}", dialect::split_branches(pattern)))
    })
}

/// Writes a `match` expression on `source` to `file` in `OUT_DIR`, with one arm for each of `sources`.
fn write_match_table<S: Debug + ?Sized>(
    file: &str,
    sources: BTreeSet<&S>,
    value: impl Fn(&S) -> Result<String, String>,
) -> Result<(), Box<dyn Error>> {
    let mut arms = String::new();
    for source in sources {
        arms += &format!("{source:?} => Some({}),\n", value(source)?);
    }
    Ok(std::fs::write(
        PathBuf::from(std::env::var("OUT_DIR")?).join(file),
        format!("match source {{\n{arms}_ => None }}"),
    )?)
}

fn format_requirements(MatchRequirements { clauses, run }: &MatchRequirements) -> String {
    let clauses: Vec<(&str, f64)> = clauses.iter().map(|clause| (&*clause.joined, clause.frequency)).collect();
    format!("build_requirements(&{clauses:?}, {run:?})")
}
