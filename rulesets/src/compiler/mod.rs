//! Compiles a ruleset file to its rules and digest. Errors include the line number.

mod features;
mod load;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use census_data::{Digest, Error, Result, escape_invisible};
use serde_json::json;
use toml::Spanned;

use crate::matchers::features::Lexicon;
use crate::matchers::guard::Condition;
use crate::matchers::regex::Pattern;
use crate::matchers::regex::dialect;
use crate::matchers::wildcard::Wildcard;
use crate::ruleset::{Example, Matcher};
use crate::schema::{
    ConditionEntry, FORMAT_VERSION, FormatOnly, GuardEntry, Matching, RuleEntry, RulesetFile, ScanMode, ThreatEntry,
    View,
};
use crate::{Feature, Guard, Rule, Ruleset, RulesetId, Surface, Tier};

fn compile_ruleset(text: &str, origin: &Path, is_built_in: bool) -> Result<Ruleset> {
    // TOML keeps a line end as it is inside a multi-line string, where it would change the digest.
    let text = if text.contains('\r') { &text.replace("\r\n", "\n") } else { text };
    let line_feeds = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let mut compiler = Compiler {
        origin,
        line_feeds,
        guards: BTreeMap::new(),
        features: BTreeMap::new(),
        lexicon: Arc::default(),
        id_lines: BTreeMap::new(),
        terms: BTreeMap::new(),
        scan_mode: ScanMode::Printed,
        is_built_in,
    };
    let file = compiler.read(text)?;
    if file.rules.is_empty() {
        return Err(Error::invalid_input(origin, "has no rules, so it would call every server clean; add a [[rule]]"));
    }
    (compiler.terms, compiler.scan_mode) = (file.terms, file.scan_mode);
    compiler.compile_features(&file.version, file.signs, file.words, &file.rules)?;
    for (name, entry) in file.guards {
        let guard = compiler.compile_guard(&name, entry)?;
        compiler.guards.insert(name, Arc::new(guard));
    }
    let mut rules = Vec::new();
    for entry in file.rules {
        rules.push(compiler.compile_rule(entry)?);
    }
    for entry in file.threats {
        rules.push(compiler.compile_threat(entry, file.matching)?);
    }
    rules.sort_by(|a, b| (a.gate(), &a.id).cmp(&(b.gate(), &b.id)));
    let is_only_required = |name: &str| {
        let has = |guards: &[Arc<Guard>]| guards.iter().any(|guard| guard.name == name);
        rules.iter().any(|rule| has(&rule.requires)) && !rules.iter().any(|rule| has(&rule.guards))
    };
    Ok(Ruleset {
        origin: origin.to_owned(),
        id: RulesetId { version: file.version, digest: compute_digest(&rules, file.scan_mode) },
        description: file.description,
        guards: compiler.guards.into_values().filter(|guard| !is_only_required(&guard.name)).collect(),
        rules,
        feed: None,
        terms: compiler.terms,
        scan_mode: file.scan_mode,
        matching: file.matching,
    })
}

fn compute_digest(rules: &[Rule], scan_mode: ScanMode) -> Digest {
    let to_digest_input = |rule: &Rule| {
        json!({
            "id": rule.id, "code": rule.code, "tier": rule.tier, "severity": rule.severity,
            "surfaces": rule.surfaces, "matching": rule.to_match_key(),
            "guards": rule.guards.iter().map(|guard| guard.digest).collect::<BTreeSet<_>>(),
        })
    };
    let scan_mode = (scan_mode != ScanMode::Printed).then(|| json!(scan_mode));
    Digest::compute_canonical(&rules.iter().map(to_digest_input).chain(scan_mode).collect::<Vec<_>>())
}

struct Compiler<'a> {
    origin: &'a Path,
    line_feeds: Vec<usize>,
    guards: BTreeMap<String, Arc<Guard>>,
    features: BTreeMap<String, Arc<Feature>>,
    lexicon: Arc<Lexicon>,
    id_lines: BTreeMap<String, usize>,
    terms: BTreeMap<String, String>,
    scan_mode: ScanMode,
    /// Skips pattern validation: built-in patterns are validated before release, and a short run parses few of them.
    is_built_in: bool,
}

impl Compiler<'_> {
    fn line_at(&self, offset: usize) -> usize {
        1 + self.line_feeds.partition_point(|&line_feed| line_feed < offset)
    }

    fn create_error<T>(&self, location: &Spanned<T>, message: impl AsRef<str>) -> Error {
        Error::malformed(self.origin, self.line_at(location.span().start), escape_invisible(message.as_ref()))
    }

    fn read(&self, text: &str) -> Result<RulesetFile> {
        let file = toml::from_str::<RulesetFile>(text);
        let format = match &file {
            Ok(file) => file.format,
            Err(_) => toml::from_str::<FormatOnly>(text).ok().and_then(|only| only.format),
        };
        if let Some(format) = format.filter(|&format| format > FORMAT_VERSION) {
            let message =
                format!("has format version {format}, and this release reads up to {FORMAT_VERSION}; upgrade");
            return Err(Error::invalid_input(self.origin, message));
        }
        file.map_err(|error| match error.span() {
            Some(span) => self.create_error(&Spanned::new(span, ()), error.message().trim()),
            None => Error::invalid_input(self.origin, escape_invisible(error.message())),
        })
    }

    fn expand(&self, pattern: &str) -> Result<String, String> {
        match self.scan_mode {
            ScanMode::Decoded => dialect::expand(pattern, &self.terms),
            ScanMode::Printed => Ok(pattern.to_owned()),
        }
    }

    fn compile_guard(&self, name: &str, entry: Spanned<GuardEntry>) -> Result<Guard> {
        let (mut conditions, mut digests) = (Vec::new(), BTreeSet::new());
        for condition in &entry.get_ref().when {
            let mut source_text = condition.get_ref().clone();
            if let ConditionEntry::Text(text) = &mut source_text {
                for pattern in text.pattern.iter_mut().chain(&mut text.stop).chain(&mut text.words) {
                    *pattern = self
                        .expand(pattern)
                        .map_err(|message| self.create_error(condition, format!("guard `{name}`: {message}")))?;
                }
                text.names.sort();
                text.words.sort();
                text.regions.sort();
                text.surfaces.sort();
            }
            conditions.push(
                Condition::new(&source_text, self.scan_mode)
                    .and_then(
                        |condition| {
                            if self.is_built_in { Ok(condition) } else { condition.check().map(|()| condition) }
                        },
                    )
                    .map_err(|message| self.create_error(condition, format!("guard `{name}`: {message}")))?,
            );
            digests.insert(Digest::compute_canonical(&source_text));
        }
        if conditions.is_empty() {
            return Err(self.create_error(&entry, format!("guard `{name}` has no test in `when`")));
        }
        Ok(Guard {
            name: name.to_owned(),
            reason: entry.into_inner().reason,
            digest: Digest::compute_canonical(&digests),
            conditions,
        })
    }

    fn compile_rule(&mut self, entry: RuleEntry) -> Result<Rule> {
        let id = entry.id.get_ref();
        let matcher = match (&entry.pattern, &entry.weigh) {
            (Some(pattern), None) => Matcher::Pattern(
                self.compile_pattern(pattern.get_ref(), entry.case_sensitive)
                    .map_err(|message| self.create_error(pattern, format!("rule `{id}`: bad pattern: {message}")))?,
            ),
            (None, Some(weigh)) if self.scan_mode == ScanMode::Decoded && entry.view == View::Text => {
                Matcher::Scorer(self.compile_scorer(weigh)?)
            }
            (None, Some(_)) => {
                return Err(self.create_error(
                    &entry.id,
                    format!("rule `{id}`: `weigh` needs `reading = \"decoded\"` and no `view`"),
                ));
            }
            _ => return Err(self.create_error(&entry.id, format!("rule `{id}` takes either a `pattern` or `weigh`"))),
        };
        let known = self.scan_mode.surfaces();
        let surfaces: BTreeSet<Surface> =
            entry.surfaces.as_ref().map_or(known, |named| named.get_ref()).iter().copied().collect();
        if let Some(named) = entry
            .surfaces
            .as_ref()
            .filter(|_| surfaces.is_empty() || surfaces.iter().any(|surface| !known.contains(surface)))
        {
            let known = known.iter().map(Surface::to_string).collect::<Vec<_>>().join(", ");
            return Err(self.create_error(named, format!("rule `{id}`: `surfaces` takes one or more of {known}")));
        }
        if entry.view != View::Text && self.scan_mode == ScanMode::Printed {
            return Err(self.create_error(&entry.id, format!("rule `{id}`: `view` needs `reading = \"decoded\"`")));
        }
        Ok(Rule {
            line: self.register_id(&entry.id)?,
            id: entry.id.into_inner(),
            code: entry.code,
            tier: entry.tier,
            severity: entry.severity,
            surfaces: surfaces.into_iter().collect(),
            guards: self.resolve_guards(&entry.guards)?,
            requires: self.resolve_guards(&entry.requires)?,
            view: entry.view,
            owasp: entry.owasp,
            rationale: entry.rationale,
            reason: entry.reason,
            examples: self.collect_examples(entry.must_match, entry.must_not_match),
            matcher,
        })
    }

    fn compile_pattern(&self, source_text: &str, case_sensitive: bool) -> Result<Pattern, String> {
        let pattern = Pattern::new(&self.expand(source_text)?, case_sensitive, self.scan_mode);
        if !self.is_built_in {
            pattern.check_not_empty()?;
        }
        Ok(pattern)
    }

    fn compile_threat(&mut self, entry: ThreatEntry, matching: Matching) -> Result<Rule> {
        let wildcard = Wildcard::new(entry.pattern.get_ref(), matching).map_err(|message| {
            self.create_error(&entry.pattern, format!("threat `{}`: bad pattern: {message}", entry.id))
        })?;
        Ok(Rule {
            line: self.register_id(&entry.id)?,
            id: entry.id.into_inner(),
            code: entry.code,
            tier: Tier::Block,
            severity: entry.severity,
            surfaces: entry.scope.surfaces(self.scan_mode),
            guards: self.resolve_guards(&entry.guards)?,
            requires: Vec::new(),
            view: View::Text,
            owasp: entry.owasp,
            rationale: None,
            reason: entry.reason,
            examples: self.collect_examples(entry.must_match, entry.must_not_match),
            matcher: Matcher::Wildcard(wildcard),
        })
    }

    /// Returns the line of `id`, or an error if it is a duplicate.
    fn register_id(&mut self, id: &Spanned<String>) -> Result<usize> {
        let line = self.line_at(id.span().start);
        match self.id_lines.insert(id.get_ref().clone(), line) {
            Some(previous_line) => {
                Err(self.create_error(id, format!("the id `{id}` is repeated; it is also on line {previous_line}")))
            }
            None => Ok(line),
        }
    }

    fn resolve_guards(&self, names: &[Spanned<String>]) -> Result<Vec<Arc<Guard>>> {
        names.iter().map(|name| self.resolve_name(&self.guards, "guard", name)).collect()
    }

    fn resolve_name<T>(
        &self,
        defined: &BTreeMap<String, Arc<T>>,
        kind: &str,
        name: &Spanned<String>,
    ) -> Result<Arc<T>> {
        defined.get(name.get_ref()).cloned().ok_or_else(|| {
            let known = defined.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            self.create_error(name, format!("unknown {kind} `{name}`; this file defines: {known}"))
        })
    }

    fn collect_examples(&self, must_match: Vec<Spanned<String>>, must_not_match: Vec<Spanned<String>>) -> Vec<Example> {
        let tagged = must_match.into_iter().map(|text| (text, true));
        tagged
            .chain(must_not_match.into_iter().map(|text| (text, false)))
            .map(|(text, must_match)| Example {
                line: self.line_at(text.span().start),
                text: text.into_inner(),
                must_match,
            })
            .collect()
    }
}
