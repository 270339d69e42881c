//! The servers that a command audits: those of a corpus, or configured ones with their definitions.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use census_analysis::drift::tools::ToolFingerprint;
use census_data::json::Json;
use census_data::{Corpus, Error, Outcome, ProbeResult, Result, Server, Tool};
use serde_json::json;

use crate::inventory::{ConfiguredServer, Selector};
use crate::{ConfigEntry, Identity, redact};

/// The name that the corpus reader assigns to an unnamed tool list on standard input.
const UNNAMED_SERVER: &str = "standard input";

/// One server to audit.
#[derive(Clone, Copy, Debug)]
pub struct AuditTarget<'a> {
    /// The server's record.
    pub server: &'a Server<'a>,
    /// The server's identity.
    pub identity: &'a Identity,
    /// Set for a configured server, because its record is insufficient to compute this.
    pub(crate) format1_identity: Option<&'a Identity>,
    /// Set for a configured server.
    pub entry: Option<&'a ConfigEntry>,
    /// The source of the record.
    pub origin: TargetOrigin,
    /// Set if the tool list is missing or incomplete.
    pub tools_unavailable: Option<ToolsUnavailable>,
}

/// The source of a server's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetOrigin {
    /// A file that the operator named, or the operator's configuration.
    Declared,
    /// A registry crawl.
    Catalog,
}

/// The reason that a server's tool list is missing or incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolsUnavailable {
    /// The server is configured, but no definitions were supplied.
    NoDefinitions,
    /// The server is disabled in its client.
    Disabled,
    /// Listing the tools ended with this outcome.
    Failed(Outcome),
}

impl<'a> AuditTarget<'a> {
    /// Creates a target without a configuration entry.
    pub fn new(server: &'a Server<'a>, identity: &'a Identity, origin: TargetOrigin) -> Self {
        // A truncated endpoint has tools that the record lacks, even if the other endpoints succeeded.
        let outcomes =
            server.endpoints().into_iter().filter_map(|endpoint| endpoint.get("outcome")?.as_str()?.parse().ok());
        let mut truncated = outcomes.filter(|outcome| matches!(outcome, Outcome::Incomplete | Outcome::TooLarge));
        let failure = if server.is_answered() { truncated.next() } else { Some(server.outcome) };
        Self {
            server,
            identity,
            format1_identity: None,
            entry: None,
            origin,
            tools_unavailable: failure.map(ToolsUnavailable::Failed),
        }
    }

    /// The redacted name, as displayed and pinned.
    pub fn name(&self) -> Cow<'a, str> {
        redact::redact_name(&self.server.name)
    }

    pub(crate) fn is_unnamed(&self) -> bool {
        self.server.name == UNNAMED_SERVER
    }

    /// Returns `None` unless the tool list is complete.
    pub(crate) fn compute_tool_fingerprints(&self) -> Option<Vec<ToolFingerprint>> {
        self.tools_unavailable.is_none().then(|| self.server.tools.iter().map(ToolFingerprint::from_tool).collect())
    }
}

impl fmt::Display for ToolsUnavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDefinitions => {
                f.write_str("it has no definitions; give --definitions NAME=FILE, or --remote if it has a URL")
            }
            Self::Disabled => f.write_str("it is disabled; give --definitions NAME=FILE, or name it with --server"),
            Self::Failed(outcome) => write!(f, "its tools could not be read in full ({outcome})"),
        }
    }
}

/// A configured server and its tool definitions. Not `Debug`: the record contains the whole URL or command
/// line.
pub struct DefinedServer {
    identity: Identity,
    format1_identity: Identity,
    entry: ConfigEntry,
    record: String,
    skip_reason: Option<ToolsUnavailable>,
}

type Member<'a> = (&'static str, Option<Json<'a>>);

impl DefinedServer {
    /// Creates a server whose tools were not requested.
    pub fn without_definitions(configured: &ConfiguredServer) -> Self {
        let reason = if configured.enabled { ToolsUnavailable::NoDefinitions } else { ToolsUnavailable::Disabled };
        Self { skip_reason: Some(reason), ..Self::new(configured, Outcome::Incomplete, Vec::new(), &[]) }
    }

    /// Reads the definitions from `path`.
    ///
    /// # Errors
    ///
    /// Fails if the file is invalid, or has several servers and not exactly one with this name.
    pub fn from_file(configured: &ConfiguredServer, path: &Path) -> Result<Self> {
        crate::definitions::read_server(&Corpus::open(path)?, &configured.name, |server| {
            let find_key = |key| ["instructions", "server", "endpoints"].into_iter().find(|name| *name == key);
            let members: Vec<_> =
                server.extra_fields.iter().filter_map(|(key, value)| Some((find_key(key)?, Some(*value)))).collect();
            Self::new(configured, server.outcome, server.tools.clone(), &members)
        })
    }

    /// Takes the definitions from a live `tools/list` result.
    pub fn from_probe_result(configured: &ConfiguredServer, ProbeResult { endpoint, tools }: &ProbeResult) -> Self {
        let tools = tools.iter().map(|raw| Tool::parse(raw.get())).collect();
        let instructions = endpoint.instructions.as_ref().map(|raw| Json::parse(raw.get())).transpose();
        match (tools, instructions) {
            (Ok(tools), Ok(instructions)) => {
                Self::new(configured, endpoint.outcome, tools, &[("instructions", instructions)])
            }
            _ => Self::new(configured, Outcome::ProtocolError, Vec::new(), &[]),
        }
    }

    fn new(configured: &ConfiguredServer, outcome: Outcome, tools: Vec<Tool>, members: &[Member]) -> Self {
        let command_line = configured.command_line.as_ref();
        let [command, args] = [
            json!(command_line.map(|command_line| &command_line.command)),
            json!(command_line.map(|command_line| &command_line.args)),
        ]
        .map(|value| value.to_string());
        let command_line = [("command", Json::parse(&command).ok()), ("args", Json::parse(&args).ok())];
        let other =
            members.iter().chain(&command_line).filter_map(|&(key, value)| Some((key.into(), value?))).collect();
        let (name, url) = (configured.name.as_str().into(), configured.address.as_deref().map(Into::into));
        let mut record = String::new();
        Server { name, url, outcome, tools, extra_fields: other }.write_line(&mut record);
        let (identity, format1_identity) = (configured.identity.clone(), configured.format1_identity.clone());
        Self { identity, format1_identity, entry: configured.entry(), record, skip_reason: None }
    }

    /// Returns `None` unless the tool list is complete.
    pub fn compute_tool_fingerprints(&self) -> Option<Vec<ToolFingerprint>> {
        self.visit(|target| target.compute_tool_fingerprints())
    }

    fn visit<T>(&self, visit: impl Fn(AuditTarget) -> T) -> T {
        let server = Server::from_line(&self.record).expect("written by `write_line`");
        let target = AuditTarget::new(&server, &self.identity, TargetOrigin::Declared);
        let (entry, format1_identity) = (Some(&self.entry), Some(&self.format1_identity));
        visit(AuditTarget {
            entry,
            format1_identity,
            tools_unavailable: self.skip_reason.or(target.tools_unavailable),
            ..target
        })
    }
}

/// The servers to audit.
pub enum AuditTargets {
    /// Servers of a corpus.
    Corpus {
        /// The corpus to read.
        corpus: Box<Corpus>,
        /// The servers to select. Empty selects all.
        names: Vec<Selector>,
    },
    /// Servers of client configurations.
    Configured {
        /// The selected servers.
        servers: Vec<DefinedServer>,
        /// Whether a requested server may be in an unreadable configuration file.
        may_be_incomplete: bool,
    },
}

impl AuditTargets {
    /// The input file or directory, if there is exactly one.
    pub fn input_path(&self) -> Option<&Path> {
        if let Self::Corpus { corpus, .. } = self { Some(corpus.path()).filter(|path| *path != "-") } else { None }
    }

    /// Passes each result of `map` to `consume` in input order.
    ///
    /// # Errors
    ///
    /// Fails if reading or `consume` fails, or if a selector matches no server.
    pub fn stream<T: Send, E: From<Error> + Send>(
        &self,
        map: impl Fn(AuditTarget) -> T + Sync,
        mut consume: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let (corpus, names) = match self {
            Self::Configured { servers, .. } => {
                return servers.iter().try_for_each(|server| consume(server.visit(&map)));
            }
            Self::Corpus { corpus, names } => (corpus, names),
        };
        let is_crawl = corpus.manifest().is_some_and(|manifest| manifest.crawl.is_some());
        let origin = if is_crawl { TargetOrigin::Catalog } else { TargetOrigin::Declared };
        let visit = |server: &Server| {
            let named;
            let server = match &names[..] {
                [name] if server.name == UNNAMED_SERVER => {
                    named = Server { name: name.name().into(), ..server.clone() };
                    &named
                }
                _ => server,
            };
            let name = names.iter().find(|name| name.name() == redact::redact_name(&server.name));
            (names.is_empty() || name.is_some())
                .then(|| (name, map(AuditTarget::new(server, &Identity::from_server(server), origin))))
        };
        let mut seen = HashSet::new();
        corpus.scan(
            |batch: &mut Vec<_>, server| batch.extend(visit(server)),
            |batch| {
                batch.into_iter().try_for_each(|(name, result)| {
                    seen.extend(name);
                    consume(result)
                })
            },
        )?;
        match names.iter().find(|name| !seen.contains(name)) {
            Some(name) => Err(Error::invalid_input(corpus.path(), format!("has no server named `{name}`")).into()),
            None => Ok(()),
        }
    }
}
