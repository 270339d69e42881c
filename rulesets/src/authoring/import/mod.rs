//! Turns a rule table exported by WARDEN into a ruleset.

mod javascript;
mod table;

use std::collections::HashSet;
use std::path::Path;

use census_data::{Digest, Error, Result, read_text};
use serde::Serialize;

use self::table::{ExportedRule, ExportedTable};
use super::RulesetDraft;
use super::check::find_failed_examples;
use super::listing::iter_example_texts;
use crate::matchers::regex::Pattern;
use crate::{Gate, Rule, Ruleset, Severity, Surface, Tier};

/// The format version whose matching semantics equal those of WARDEN's tables.
const FORMAT: u64 = 1;
const PUBLISHED: [(&str, &str); 2] = [
    ("v3", "sha256-pah/sT4IeIgSUCGKcmaIXIc7Cpr+j9RIJxJ5ERixrVo="),
    ("v4", "sha256-klRyTiD3njdBs7sOjcDCfmAHaKsfQi75/wlQjjWWkXI="),
];

/// A ruleset converted from a WARDEN rule table.
pub struct Import {
    /// The generated ruleset.
    pub draft: RulesetDraft,
    /// The number of imported rules.
    pub rules: u64,
    /// The table's verified digest.
    pub table_digest: Digest,
    /// The release that WARDEN published this digest for.
    pub published_as: Option<&'static str>,
    /// The built-in ruleset that supplied the guards, matching settings and threat records.
    pub base: &'static str,
}

#[derive(Serialize)]
struct GeneratedRuleset {
    format: u64,
    version: String,
    description: String,
    matching: Option<toml::Value>,
    rule: Vec<GeneratedRule>,
    guard: Option<toml::Value>,
    threat: Option<toml::Value>,
}

#[derive(Serialize)]
struct GeneratedRule {
    id: String,
    code: String,
    tier: Tier,
    severity: Severity,
    surfaces: Vec<Surface>,
    pattern: String,
    case_sensitive: bool,
    guards: Vec<String>,
    reason: String,
    must_match: Vec<String>,
    must_not_match: Vec<String>,
}

impl Import {
    /// Converts the rule table at `path`.
    ///
    /// # Errors
    ///
    /// Fails if the file is unreadable, its digest is missing or wrong, or a rule is unsupported.
    pub fn from_file(path: &Path) -> Result<Self> {
        let table = ExportedTable::parse(&read_text(path)?, path)?;
        let base_name = if table.has_guards() { "v4" } else { "v3" };
        let base_source = Ruleset::read_source(Path::new(base_name))?;
        let base = Ruleset::parse(&base_source, Path::new(base_name))?;
        let table_digest = table.compute_digest();
        let mut base_tables: toml::Table = toml::from_str(&base_source).expect("a ruleset that compiles is TOML");
        let mut file = GeneratedRuleset {
            format: FORMAT,
            version: format!("{}-imported", table.version()),
            description: format!(
                "WARDEN's rule table {} ({table_digest}), with the guards and threat records of {base_name}.",
                table.version()
            ),
            matching: base_tables.remove("matching"),
            rule: convert_table(&table, &base).map_err(|errors| {
                Error::invalid_input(path, format!("cannot be imported:\n  {}", errors.join("\n  ")))
            })?,
            guard: base_tables.remove("guard"),
            threat: base_tables.remove("threat"),
        };
        file.drop_failing_examples(path)?;
        let published = PUBLISHED.iter().find(|(_, digest)| digest.parse() == Ok(table_digest));
        Ok(Self {
            rules: file.rule.len() as u64,
            draft: RulesetDraft { text: file.to_toml(), version: file.version },
            table_digest,
            published_as: published.map(|&(name, _)| name),
            base: base_name,
        })
    }
}

impl GeneratedRuleset {
    fn to_toml(&self) -> String {
        toml::to_string(self).expect("it holds only what TOML can")
    }

    /// Removes the examples copied from the base ruleset that the imported patterns do not satisfy.
    fn drop_failing_examples(&mut self, origin: &Path) -> Result<()> {
        let ruleset = Ruleset::parse(&self.to_toml(), origin).map_err(|error| match error {
            // The line number refers to the generated source, so it is omitted.
            Error::Malformed { message: cause, .. } => Error::invalid_input(origin, cause),
            other => other,
        })?;
        for (rule, example, _) in find_failed_examples(&ruleset) {
            for entry in self.rule.iter_mut().filter(|entry| entry.id == rule.id) {
                entry.must_match.retain(|text| *text != example.text);
                entry.must_not_match.retain(|text| *text != example.text);
            }
        }
        Ok(())
    }
}

/// Converts every rule of `table`, or returns all errors.
fn convert_table(table: &ExportedTable, base: &Ruleset) -> Result<Vec<GeneratedRule>, Vec<String>> {
    let mut errors: Vec<String> = table.check_digest().into_iter().collect();
    let (mut entries, mut ids) = (Vec::new(), HashSet::new());
    for (label, exported_rule) in table.parse_rules() {
        match exported_rule
            .map_err(|message| vec![message])
            .and_then(|exported_rule| convert_rule(exported_rule, base, &mut ids))
        {
            Ok(entry) => entries.push(entry),
            Err(messages) => errors.extend(messages.into_iter().map(|message| format!("{label}: {message}"))),
        }
    }
    if errors.is_empty() { Ok(entries) } else { Err(errors) }
}

fn convert_rule(
    exported_rule: ExportedRule,
    base: &Ruleset,
    ids: &mut HashSet<String>,
) -> Result<GeneratedRule, Vec<String>> {
    let unknown_guards =
        exported_rule.guards.iter().filter(|name| !base.guards.iter().any(|guard| guard.name == **name));
    let mut errors: Vec<String> = unknown_guards.map(|name| format!("unknown guard `{name}`")).collect();
    let pattern = match convert_pattern(&exported_rule) {
        Ok(pattern) if errors.is_empty() => pattern,
        other => {
            errors.extend(other.err().into_iter().flatten());
            return Err(errors);
        }
    };
    let equivalent_rule =
        base.rules.iter().find(|rule| !ids.contains(&rule.id) && is_equivalent_rule(rule, &exported_rule, &pattern));
    let id = match equivalent_rule {
        Some(rule) => rule.id.clone(),
        None => {
            let stem = exported_rule.code.trim_start_matches("TOOL_DEF_").to_lowercase().replace('_', "-");
            (1..).map(|number| format!("{stem}-{number}")).find(|id| !ids.contains(id)).expect("numbers do not run out")
        }
    };
    ids.insert(id.clone());
    let examples = |must_match| {
        equivalent_rule.iter().flat_map(|rule| iter_example_texts(rule, must_match)).map(String::from).collect()
    };
    Ok(GeneratedRule {
        id,
        reason: equivalent_rule
            .map_or_else(|| format!("Matches an imported {} pattern.", exported_rule.code), |rule| rule.reason.clone()),
        must_match: examples(true),
        must_not_match: examples(false),
        code: exported_rule.code,
        tier: exported_rule.tier,
        severity: exported_rule.severity,
        surfaces: exported_rule.surfaces,
        case_sensitive: pattern.case_sensitive,
        pattern: pattern.source,
        guards: exported_rule.guards,
    })
}

fn convert_pattern(exported_rule: &ExportedRule) -> Result<Pattern, Vec<String>> {
    let source = javascript::translate(&exported_rule.source, &exported_rule.flags, !exported_rule.guards.is_empty())
        .map_err(|errors| errors.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    let pattern = Pattern::new(&source, !exported_rule.flags.contains('i'), crate::schema::ScanMode::Printed);
    pattern.check_not_empty().map(|()| pattern).map_err(|message| vec![format!("bad pattern: {message}")])
}

/// Exported rules have no ids, so each takes that of the equivalent base rule, which lets a diff pair them.
fn is_equivalent_rule(rule: &Rule, exported_rule: &ExportedRule, pattern: &Pattern) -> bool {
    rule.gate() == Gate::StaticScan
        && rule.code == exported_rule.code
        && iter_example_texts(rule, true).any(|text| pattern.find_at(text, 0).is_some())
}
