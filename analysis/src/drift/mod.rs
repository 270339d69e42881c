//! One ruleset, two or more corpora: what changed between crawls.

mod series;
mod server;
mod spool;
pub mod tools;
pub mod words;

use std::collections::{BTreeMap, BTreeSet};

use census_data::{Corpus, Digest, Error, Outcome, Result};
use census_rulesets::{Ruleset, RulesetId};
use serde::Serialize;
pub use series::DriftSeries;
use strum::Display;

use crate::Coverage;

/// The type of a change between two crawls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    /// A tool was added.
    ToolAdded,
    /// A tool was removed.
    ToolRemoved,
    /// A tool's title or description changed.
    ToolDescriptionChanged,
    /// A tool's input or output schema changed.
    ToolSchemaChanged,
    /// A tool's annotations changed.
    ToolAnnotationsChanged,
    /// Only `_meta`, icons or unknown keys changed, and the change added a blocking finding.
    ExtrasChanged,
    /// The server's instructions changed.
    InstructionsChanged,
    /// The server was added.
    ServerAdded,
    /// The server was removed.
    ServerRemoved,
    /// The server stopped answering.
    ServerUnreachable,
    /// One endpoint stopped answering, but another still answers.
    EndpointUnreachable,
    /// The server started answering.
    ServerNewlyAnswering,
    /// The server's endpoint URLs changed.
    ServerRepointed,
}

/// One change to a server.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// The type of the change.
    pub kind: ChangeKind,
    /// The name of the affected tool.
    pub tool: Option<String>,
    /// Whether only digits changed.
    pub digits_only: bool,
    /// The tool's digest before the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_digest: Option<Digest>,
    /// The tool's digest after the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_digest: Option<Digest>,
    /// The outcome of the server or endpoint that became unreachable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// The word-level diff of the changed text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<words::DiffSegment>,
}

/// All changes to one server.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerDrift {
    /// The server's name.
    pub server: String,
    /// Whether a rule blocks a tool or server text that it did not block before.
    pub verdict_worse: bool,
    /// This is the server's first answer in the series, and it is blocked.
    pub arrived_blocked: bool,
    /// Whether the version changed; `None` if either record has no version.
    pub version_bumped: Option<bool>,
    /// The changes.
    pub changes: Vec<Change>,
}

/// Aggregate change counts, without server names.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DriftSummary {
    /// The ruleset that produced the verdicts.
    pub ruleset: RulesetId,
    /// The coverage of the old corpus.
    pub old: Coverage,
    /// The coverage of the new corpus.
    pub new: Coverage,
    /// Servers that answered, and have an earlier answer to be compared with.
    pub compared: u64,
    /// Servers in only one corpus, where the other is a partial crawl that may have skipped them.
    pub outside_partial_crawl: u64,
    /// Servers whose tools or instructions changed. The next three are among them.
    pub redefined: u64,
    /// Redefined servers in which only digits changed.
    pub digits_only: u64,
    /// Redefined servers whose version is unchanged.
    pub without_version_bump: u64,
    /// Redefined servers with a new blocking finding.
    pub verdict_worse: u64,
    /// Servers whose first answer is blocked. They are not among `compared`.
    pub arrived_blocked: u64,
    /// The counts for each type of change.
    pub kinds: BTreeMap<ChangeKind, KindCount>,
}

/// The counts for one type of change.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KindCount {
    /// The number of changes.
    pub changes: u64,
    /// The number of changes that affect only digits.
    pub digits_only: u64,
    /// The number of affected servers.
    pub servers: u64,
}

/// The changes between two corpora.
#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    /// The aggregate counts.
    pub summary: DriftSummary,
    /// Worse verdicts first, then blocked arrivals, and changes of digits alone last, each by name.
    pub servers: Vec<ServerDrift>,
}

impl Change {
    /// Creates a change of type `kind` without details.
    pub fn new(kind: ChangeKind) -> Self {
        Self {
            kind,
            tool: None,
            digits_only: false,
            old_digest: None,
            new_digest: None,
            outcome: None,
            diff: Vec::new(),
        }
    }

    fn from_text_change(kind: ChangeKind, old: &str, new: &str, differ: &mut words::Differ) -> Self {
        Self { digits_only: words::is_digits_only_change(old, new), diff: differ.diff(old, new), ..Self::new(kind) }
    }
}

impl ServerDrift {
    fn new(server: &str, changes: Vec<Change>) -> Self {
        Self { server: server.to_owned(), verdict_worse: false, arrived_blocked: false, version_bumped: None, changes }
    }

    /// Whether the server's tools or instructions changed.
    pub fn is_redefined(&self) -> bool {
        self.changes.iter().any(|change| change.kind <= ChangeKind::InstructionsChanged)
    }

    /// Whether every change affects only digits.
    pub fn is_digits_only(&self) -> bool {
        self.changes.iter().all(|change| change.digits_only)
    }
}

/// Fails if both are crawls, and `old` is the later one.
pub fn check_order(old: &Corpus, new: &Corpus) -> Result<()> {
    let [first, second] = [old, new].map(|corpus| corpus.manifest().and_then(|manifest| manifest.crawl.as_ref()));
    if first.zip(second).is_some_and(|(first, second)| first.started_at > second.finished_at) {
        return Err(Error::invalid_input(
            old.path(),
            format!("was crawled after {}, so its changes read backwards", new.path().display()),
        ));
    }
    Ok(())
}

impl Drift {
    /// Compares `old` with `new`; see [`DriftSeries::compute_step`].
    pub fn compute(old: &Corpus, new: &Corpus, ruleset: &Ruleset) -> Result<Self> {
        DriftSeries::new(ruleset).compute_step(old, new)
    }
}

fn count_kinds(servers: &[ServerDrift]) -> BTreeMap<ChangeKind, KindCount> {
    let mut kinds = BTreeMap::<ChangeKind, KindCount>::new();
    for server in servers {
        let mut seen = BTreeSet::new();
        for change in &server.changes {
            let count = kinds.entry(change.kind).or_default();
            count.changes += 1;
            count.digits_only += u64::from(change.digits_only);
            count.servers += u64::from(seen.insert(change.kind));
        }
    }
    kinds
}
