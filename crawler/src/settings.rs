//! Crawl settings and their defaults.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use census_data::snapshot::NAME_FILTER_REASON_PREFIX;
use regex_automata::meta::Regex;
use serde_json::{Map, Value, json};

use crate::net::AddressPolicy;
use crate::{TargetList, UserUrl};

/// The base URL of the official MCP registry.
pub const PUBLIC_REGISTRY: &str = "https://registry.modelcontextprotocol.io";

/// The settings of a crawl. `Default` has the command's defaults and an empty target list.
pub struct Settings {
    /// The source of the entries.
    pub source: Source,
    /// Whether the registry filters by version: fewer pages, but a name with no version marked latest is omitted.
    pub latest_only: bool,
    /// The entries to include.
    pub selection: Selection,
    /// Whether to finalize a partial snapshot if the registry fails after its first page.
    pub allow_partial: bool,
    /// Maximum concurrent attempts.
    pub concurrency: NonZeroUsize,
    /// Maximum concurrent requests to one host.
    pub per_host_concurrency: NonZeroUsize,
    /// Maximum requests per second to one host. `None` disables the rate limit.
    pub per_host_rate: Option<f64>,
    /// The timeout of one attempt, excluding rate-limit delays.
    pub timeout: Duration,
    /// The maximum cumulative `Retry-After` delay for one host.
    pub max_wait: Duration,
    /// Whether private and loopback addresses are allowed.
    pub allow_private: bool,
    /// A URL or e-mail address for the `User-Agent` header.
    pub contact: Option<String>,
    /// A file of hosts and URL prefixes to exclude.
    pub opt_out: Option<PathBuf>,
    /// A PEM file of additional trusted certificate authorities.
    pub ca_file: Option<PathBuf>,
}

impl Settings {
    /// The default `concurrency`.
    pub const DEFAULT_CONCURRENCY: NonZeroUsize = NonZeroUsize::new(256).expect("not zero");
    /// The default `per_host_concurrency`.
    pub const DEFAULT_PER_HOST_CONCURRENCY: NonZeroUsize = NonZeroUsize::new(2).expect("not zero");
    /// The default `per_host_rate`.
    pub const DEFAULT_PER_HOST_RATE: f64 = 10.0;
    /// The default `timeout`, in seconds.
    pub const DEFAULT_TIMEOUT_SECONDS: f64 = 35.0;
    /// The default `max_wait`, in seconds.
    pub const DEFAULT_MAX_WAIT_SECONDS: f64 = 300.0;
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            source: Source::Targets(TargetList::default()),
            latest_only: false,
            selection: Selection::default(),
            allow_partial: false,
            concurrency: Self::DEFAULT_CONCURRENCY,
            per_host_concurrency: Self::DEFAULT_PER_HOST_CONCURRENCY,
            per_host_rate: Some(Self::DEFAULT_PER_HOST_RATE),
            timeout: Duration::from_secs_f64(Self::DEFAULT_TIMEOUT_SECONDS),
            max_wait: Duration::from_secs_f64(Self::DEFAULT_MAX_WAIT_SECONDS),
            allow_private: false,
            contact: None,
            opt_out: None,
            ca_file: None,
        }
    }
}

/// The source of a crawl's entries.
pub enum Source {
    /// A registry's base URL.
    Registry(Box<UserUrl>),
    /// A list of endpoint URLs.
    Targets(TargetList),
}

/// Filters on the entries. The default selects all of them.
#[derive(Default)]
pub struct Selection {
    /// A pattern that entry names must match.
    pub only: Option<NamePattern>,
    /// The maximum number of servers.
    pub limit: Option<NonZeroUsize>,
    /// A random sample to draw.
    pub sample: Option<SampleOptions>,
}

/// The parameters of a reproducible random sample.
#[derive(Clone, Copy)]
pub struct SampleOptions {
    /// The number of servers.
    pub size: NonZeroUsize,
    /// The random seed.
    pub seed: u64,
}

/// A wildcard pattern or regular expression for entry names.
#[derive(Clone)]
pub struct NamePattern {
    text: String,
    regex: Regex,
}

impl NamePattern {
    /// Returns whether `name` matches the pattern.
    pub fn matches(&self, name: &str) -> bool {
        self.regex.is_match(name)
    }
}

impl FromStr for NamePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let regex = Regex::new(convert_wildcard_to_regex(text).as_deref().unwrap_or(text))
            .map_err(|error| error.syntax_error().map_or_else(|| error.to_string(), ToString::to_string))?;
        Ok(Self { text: text.to_owned(), regex })
    }
}

/// As a regular expression, `io.github.acme/*` would also match `io.github.acme-labs/x`, and `*-mcp` is malformed.
fn convert_wildcard_to_regex(text: &str) -> Option<String> {
    let has_only_wildcard_syntax = text.chars().all(|c| c.is_alphanumeric() || "._-/:*".contains(c));
    let has_bare_star = text.replace(".*", "").contains('*');
    (has_only_wildcard_syntax && has_bare_star).then(|| format!("^{}$", text.replace('.', r"\.").replace('*', ".*")))
}

impl Selection {
    /// Describes each filter that makes the selection a subset of the registry.
    pub(crate) fn describe_filters(&self) -> impl Iterator<Item = String> {
        [
            self.only.as_ref().map(|only| format!("{NAME_FILTER_REASON_PREFIX} {}", only.text)),
            self.limit.map(|limit| format!("a limit of {limit} servers, in name order")),
            self.sample.map(|SampleOptions { size, seed }| format!("a random sample of {size} servers, seed {seed}")),
        ]
        .into_iter()
        .flatten()
    }
}

impl Settings {
    pub(crate) fn address_policy(&self) -> AddressPolicy {
        if self.allow_private { AddressPolicy::Private } else { AddressPolicy::Public }
    }

    pub(crate) fn registry(&self) -> Option<String> {
        match &self.source {
            Source::Registry(url) => Some(url.redacted_url.as_str().trim_end_matches('/').to_owned()),
            Source::Targets(_) => None,
        }
    }

    /// The settings that determine which endpoints are probed. A resume requires identical values.
    pub(crate) fn scope(&self) -> Map<String, Value> {
        let Selection { only, limit, sample } = &self.selection;
        let targets = match &self.source {
            Source::Registry(_) => None,
            Source::Targets(targets) => Some(targets.compute_digest()),
        };
        build_json_object([
            ("registry", json!(self.registry())),
            ("targets", json!(targets)),
            ("latestOnly", json!(self.latest_only)),
            ("only", json!(only.as_ref().map(|only| &only.text))),
            ("limit", json!(limit)),
            ("sample", json!(sample.map(|sample| sample.size))),
            // As text, because JSON readers round large integers.
            ("seed", json!(sample.map(|sample| sample.seed.to_string()))),
            ("allowPrivate", json!(self.allow_private)),
        ])
    }

    /// The settings for the manifest, which is published, so local paths and `contact` are omitted.
    pub(crate) fn manifest_settings(&self) -> Map<String, Value> {
        let mut manifest_settings = self.scope();
        manifest_settings.extend(build_json_object([
            ("concurrency", json!(self.concurrency)),
            ("perHostConcurrency", json!(self.per_host_concurrency)),
            ("perHostRate", json!(self.per_host_rate)),
            ("timeout", json!(self.timeout.as_secs_f64())),
            ("maxWait", json!(self.max_wait.as_secs_f64())),
            ("optOut", json!(self.opt_out.is_some())),
            ("caFile", json!(self.ca_file.is_some())),
        ]));
        manifest_settings
    }
}

fn build_json_object<const N: usize>(fields: [(&str, Value); N]) -> Map<String, Value> {
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.to_owned(), value)).collect()
}
