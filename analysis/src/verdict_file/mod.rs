//! Another scanner's verdicts, in the form that `score --format jsonl` prints.

mod line;
mod locate;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use census_data::{Digest, Error, Result, Server, escape_invisible, get_line_number};
use census_rulesets::{Excerpt, RulesetId, Severity, Tier};
use line::{ExternalFinding, VerdictLine};
use locate::{FindingLocation, locate_findings};
use serde_json::value::RawValue;

use crate::{Gap, LabelKey, Match};

/// The indices of a server's tools, by name.
type ToolIndices<'s> = BTreeMap<Cow<'s, str>, Vec<usize>>;

/// An external scanner's verdicts, indexed by server name.
#[derive(Debug)]
pub struct VerdictFile {
    pub(crate) id: RulesetId,
    pub(crate) path: PathBuf,
    /// By server name. The lines of one name have equal findings.
    lines: HashMap<String, Vec<VerdictLine>>,
    /// By server name, the hashes of the records that received a verdict.
    evaluated_records: Mutex<BTreeMap<String, HashSet<u64>>>,
}

/// What is known of the location of a verdict file's finding.
#[derive(Clone, Debug)]
pub(crate) struct ExternalLocation {
    /// The label keys of the sentences that may contain the finding; empty if it was not located.
    pub candidate_keys: Arc<[LabelKey]>,
    /// The label key of its tool's definition, or of its server's name if it has no tool.
    pub definition_key: LabelKey,
    /// Whether its true label key is certain to be in `candidate_keys`.
    pub is_complete: bool,
    /// Whether it is known which tool, if any, it applies to.
    pub is_attributed: bool,
}

impl VerdictFile {
    pub(crate) fn parse(text: &str, path: &Path) -> Result<Self> {
        let mut lines: HashMap<String, Vec<VerdictLine>> = HashMap::new();
        for json in split_verdicts(text, path)? {
            let get_line_number = || get_line_number(text, json.get().as_ptr().addr() - text.as_ptr().addr());
            let line: VerdictLine = serde_json::from_str(json.get()).map_err(|error| {
                // The error's own position is relative to this verdict.
                let position = format!(" at line {} column {}", error.line(), error.column());
                let message =
                    format!("not a verdict file: {}", escape_invisible(error.to_string().trim_end_matches(&position)));
                Error::malformed(path, get_line_number() + error.line().saturating_sub(1), message)
            })?;
            let earlier_lines = lines.entry(line.server.clone()).or_default();
            if earlier_lines.first().is_some_and(|earlier| earlier.to_comparable() != line.to_comparable()) {
                let message = format!("has two different verdicts for {}; keep one", escape_invisible(&line.server));
                return Err(Error::malformed(path, get_line_number(), message));
            }
            earlier_lines.push(line);
        }
        let version = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        // Hashes the parsed findings, so that the file's formatting does not affect the digest.
        let findings: HashMap<_, _> = lines.iter().map(|(name, lines)| (name, lines[0].to_comparable())).collect();
        let id = RulesetId { version, digest: Digest::compute_canonical(&findings) };
        Ok(Self { id, path: path.to_owned(), lines, evaluated_records: Mutex::default() })
    }

    /// Fails if the file has no verdict that applies to `server`.
    pub(crate) fn evaluate_server(&self, server: &Server) -> Result<Vec<Match<'_>>, Gap> {
        let mut tool_indices = ToolIndices::new();
        for (index, name) in server.tools.iter().enumerate().filter_map(|(index, tool)| Some((index, tool.name()?))) {
            tool_indices.entry(name).or_default().push(index);
        }
        let lines = self.lines.get(server.name.as_ref()).ok_or(Gap::MissingLine)?;
        let line = lines.iter().find(|line| line.check_applies(&tool_indices).is_ok()).unwrap_or(&lines[0]);
        line.check_applies(&tool_indices)?;
        let record_hash = hash_definitions(server);
        self.evaluated_records.lock().unwrap().entry(line.server.clone()).or_default().insert(record_hash);

        let locations = locate_findings(server, &line.findings, &tool_indices);
        let mut builder = MatchBuilder { server, line, tool_indices, definition_keys: HashMap::new() };
        Ok(line.findings.iter().zip(locations).map(|(finding, location)| builder.build(finding, location)).collect())
    }

    /// Fails if one line was applied to different records of one name, since it is the verdict of only one of them.
    pub(crate) fn require_line_per_record(&self) -> Result<()> {
        for (name, record_hashes) in self.evaluated_records.lock().unwrap().iter() {
            if record_hashes.len() > self.lines[name].len() {
                let message = format!(
                    "has fewer verdicts for {} than the {} different servers of that name in the input and the attack \
                     set; give each server a unique name",
                    escape_invisible(name),
                    record_hashes.len()
                );
                return Err(Error::invalid_input(&self.path, message));
            }
        }
        Ok(())
    }
}

/// Returns the elements of a JSON array, or the values of JSON Lines.
fn split_verdicts<'t>(text: &'t str, path: &Path) -> Result<Vec<&'t RawValue>> {
    let verdicts: serde_json::Result<_> = if text.trim_start().starts_with('[') {
        serde_json::from_str(text)
    } else {
        serde_json::Deserializer::from_str(text).into_iter().collect()
    };
    verdicts.map_err(|error| {
        Error::malformed(path, error.line(), format!("not a verdict file: {}", escape_invisible(&error.to_string())))
    })
}

fn hash_definitions(server: &Server) -> u64 {
    let mut hasher = DefaultHasher::new();
    let definitions = server.tools.iter().map(|tool| tool.raw).chain(server.collect_instructions());
    definitions.for_each(|definition| definition.to_compact().hash(&mut hasher));
    hasher.finish()
}

/// Converts the findings of `line` to matches on `server`.
struct MatchBuilder<'s> {
    server: &'s Server<'s>,
    line: &'s VerdictLine,
    tool_indices: ToolIndices<'s>,
    /// Cached by tool index, since one large tool can have many findings.
    definition_keys: HashMap<Option<usize>, LabelKey>,
}

impl MatchBuilder<'_> {
    fn build<'f>(&mut self, finding: &'f ExternalFinding, location: Option<FindingLocation>) -> Match<'f> {
        let located_tool = location.as_ref().filter(|location| location.is_in_one_tool || finding.tool.is_some());
        let named_index = finding.tool.as_deref().and_then(|name| self.tool_indices[name].last().copied());
        let tool_index = located_tool.map_or(named_index, |location| location.occurrence.tool_index);
        let definition_key = *self.definition_keys.entry(named_index).or_insert_with(|| match named_index {
            Some(index) => LabelKey::from_text(&self.server.tools[index].digest().to_string()),
            None => LabelKey::from_text(&self.server.name),
        });
        let external = ExternalLocation {
            candidate_keys: location.as_ref().map(|location| location.candidate_keys.clone()).unwrap_or_default(),
            definition_key,
            is_complete: location.as_ref().is_some_and(|location| location.is_complete),
            is_attributed: finding.tool.is_some() || located_tool.is_some() || self.line.lists_blocked_tools,
        };
        let (surface, excerpt, label_key) = match location {
            Some(FindingLocation { occurrence, .. }) => {
                let label_key = LabelKey::from_excerpt(&occurrence.excerpt);
                (Some(occurrence.surface), occurrence.excerpt, label_key)
            }
            None => {
                let matched = finding.matched.clone().unwrap_or_default();
                (None, Excerpt { matched, ..Excerpt::default() }, definition_key)
            }
        };
        Match {
            rule: finding.code(),
            code: finding.code(),
            tier: if finding.advisory == Some(true) { Tier::Advise } else { Tier::Block },
            severity: finding.severity.unwrap_or(Severity::DEFAULT_THRESHOLD),
            would_block: finding.blocks,
            dropped_by: None,
            tool_index,
            tool_name: tool_index.and_then(|index| self.server.tools[index].name()).map(Into::into),
            surface,
            excerpt,
            label_key,
            external: Some(Box::new(external)),
        }
    }
}
