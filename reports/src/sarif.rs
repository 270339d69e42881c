//! The findings of `vet` as SARIF 2.1.0.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use census_audit::vet::VetResult;
use census_data::limits::MAX_NAME_BYTES;
use census_data::{Digest, escape_invisible};
use census_rulesets::{Finding, Ruleset, Severity, Verdict};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::document::truncate_text;
use crate::numbers::format_thousands;

/// GitHub code scanning rejects a run with more results.
const MAX_RESULTS: usize = 25_000;
const SENSITIVE_CODE: &str = "TOOL_SENSITIVE";

/// In descending order of severity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Error,
    Warning,
    Note,
}

/// Sorts the most severe first. A sensitive tool has no severity.
type SeverityKey = (Level, Reverse<Option<Severity>>);

/// Sorts the results to keep first. Within a level, each server's first result precedes any second one, so that one
/// server cannot displace the others.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RetentionKey {
    level: Level,
    is_repeat: bool,
    severity: Reverse<Option<Severity>>,
    rank: usize,
    server_index: usize,
}

/// One result, stored as a struct because its JSON value takes several times the memory.
struct SarifResult {
    severity_key: SeverityKey,
    code: String,
    /// The server's name, and the tool's if there is one.
    qualified_name: String,
    uri: Option<String>,
    message: String,
    fingerprint: Digest,
    properties: Option<Value>,
}

impl Serialize for SarifResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { severity_key: (level, _), code, qualified_name, uri, message, fingerprint, properties } = self;
        let mut location = json!({"logicalLocations": [{"fullyQualifiedName": qualified_name}]});
        if let Some(uri) = uri {
            location["physicalLocation"] = json!({"artifactLocation": {"uri": uri}});
        }
        // Unescaped brackets in server-supplied text would render as a link.
        let text = escape_invisible(&format!("{qualified_name}: {message}")).replace('[', "\\[").replace(']', "\\]");
        let mut result = json!({
            "ruleId": code, "level": level, "message": {"text": text}, "locations": [location],
            "partialFingerprints": {"finding/v1": fingerprint},
        });
        if let Some(properties) = properties {
            result["properties"] = properties.clone();
        }
        result.serialize(serializer)
    }
}

/// One server's most severe results. Each finding and each sensitive tool is one result.
pub struct ServerResults {
    results: Vec<SarifResult>,
    total_count: usize,
}

impl ServerResults {
    /// Converts `verdict`, which must come from `vetting`. `input` is the location of servers without a config entry.
    pub fn new(vetting: &VetResult, verdict: &Verdict, input: Option<&Path>) -> Self {
        let uri = vetting.target.entry.map(|entry| &*entry.file).or(input).map(to_file_uri);
        let sensitive_tools = vetting.sensitive_tools();
        let findings = verdict.findings.iter().map(|finding| {
            let level = match finding {
                _ if vetting.blocks(finding) => Level::Error,
                Finding { advisory: true, .. } | Finding { severity: Severity::Info, .. } => Level::Note,
                _ => Level::Warning,
            };
            ((level, Reverse(Some(finding.severity))), finding.tool.as_deref(), Some(finding))
        });
        let sensitive = sensitive_tools.iter().map(|tool| ((Level::Note, Reverse(None)), Some(&**tool), None));
        let mut candidates: Vec<_> = findings.chain(sensitive).collect();
        candidates.sort_by_key(|(severity_key, ..)| *severity_key);
        // The name of a `too_large` server has no limit.
        let server_name = &verdict.server[..verdict.server.floor_char_boundary(MAX_NAME_BYTES)];
        let convert = |&(severity_key, tool, finding): &(SeverityKey, Option<&str>, Option<&Finding>)| {
            let names = || [server_name].into_iter().chain(tool);
            let full_name = names().collect::<Vec<_>>().join("/");
            let (code, message, fingerprint) = match finding {
                Some(Finding { code, rule, surface, pointer, message, .. }) => {
                    (*code, &**message, Digest::compute_canonical(&(&full_name, code, rule, surface, pointer)))
                }
                None => (
                    SENSITIVE_CODE,
                    "the policy flags this tool",
                    Digest::compute_canonical(&(&full_name, SENSITIVE_CODE)),
                ),
            };
            SarifResult {
                severity_key,
                code: code.to_owned(),
                qualified_name: names().map(truncate_text).collect::<Vec<_>>().join("/"),
                uri: uri.clone(),
                message: message.to_owned(),
                fingerprint,
                properties: finding.map(|finding| json!(finding)),
            }
        };
        Self { results: candidates.iter().take(MAX_RESULTS).map(convert).collect(), total_count: candidates.len() }
    }
}

/// Collects the results of any number of servers, up to GitHub code scanning's limit per run.
#[derive(Default)]
pub struct SarifBuilder {
    results: BTreeMap<RetentionKey, SarifResult>,
    server_count: usize,
    total_count: usize,
}

impl SarifBuilder {
    /// Adds the results of `server`, evicting the lowest-priority results beyond the limit.
    pub fn add_server(&mut self, server: ServerResults) {
        for (rank, result) in server.results.into_iter().enumerate() {
            let ((level, severity), server_index) = (result.severity_key, self.server_count);
            self.results.insert(RetentionKey { level, is_repeat: rank > 0, severity, rank, server_index }, result);
            if self.results.len() > MAX_RESULTS {
                self.results.pop_last();
            }
        }
        self.server_count += 1;
        self.total_count += server.total_count;
    }

    /// Returns a warning if results were omitted.
    pub fn format_truncation_warning(&self) -> Option<String> {
        let [kept, total] = [self.results.len(), self.total_count].map(|count| format_thousands(count as u64));
        let message = format!("the SARIF log has the {kept} most severe of {total} results; --format jsonl has all");
        (self.total_count > self.results.len()).then_some(message)
    }

    /// Returns the log, with the most severe results first. `error` is why the check is incomplete, if it is.
    pub fn build(self, ruleset: &Ruleset, error: Option<String>) -> impl Serialize {
        #[derive(Serialize)]
        struct Log {
            #[serde(rename = "$schema")]
            schema: &'static str,
            version: &'static str,
            runs: [Run; 1],
        }
        #[derive(Serialize)]
        struct Run {
            tool: Value,
            invocations: Value,
            properties: Value,
            results: Vec<SarifResult>,
        }
        let notifications = [("error", &error), ("warning", &self.format_truncation_warning())]
            .into_iter()
            .filter_map(|(level, text)| Some(json!({"level": level, "message": {"text": text.as_ref()?}})))
            .collect::<Vec<_>>();
        let invocations =
            json!([{"executionSuccessful": error.is_none(), "toolExecutionNotifications": notifications}]);
        let mut properties = json!({"ruleset": ruleset.id, "omittedResults": self.total_count - self.results.len()});
        if let Some(feed) = &ruleset.feed {
            properties["threatFeed"] = json!(feed);
        }
        let mut results: Vec<_> = self.results.into_iter().collect();
        results.sort_by_key(|(key, result)| (result.severity_key, key.server_index, key.rank));
        let results: Vec<_> = results.into_iter().map(|(_, result)| result).collect();
        let codes: BTreeSet<_> = results.iter().map(|result| &result.code).collect();
        let rules: Vec<_> = codes.into_iter().map(|code| json!({"id": code})).collect();
        let tool = json!({"driver": {"name": "mcp-census", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
        let runs = [Run { tool, invocations, properties, results }];
        Log { schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs }
    }
}

/// Converts `file` to a URI, relative to the working directory if possible, as code scanning requires.
fn to_file_uri(file: &Path) -> String {
    let working_directory = std::env::current_dir().and_then(|directory| directory.canonicalize());
    let file =
        working_directory.ok().and_then(|working_directory| file.strip_prefix(working_directory).ok()).unwrap_or(file);
    let escape = |&byte: &u8| match byte {
        _ if std::path::is_separator(byte.into()) => "/".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let path: String = file.as_os_str().as_encoded_bytes().iter().map(escape).collect();
    if file.is_absolute() { format!("file:///{}", path.trim_start_matches('/')) } else { path }
}
