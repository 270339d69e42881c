//! The publishable fields of a snapshot's manifest.

use std::collections::BTreeMap;

use census_data::redact_url_secrets;
use census_data::snapshot::{CrawlInfo, INCOMPLETE_LISTING_REASON_PREFIX, Manifest, NAME_FILTER_REASON_PREFIX};
use jiff::civil::Date;
use jiff::tz::Offset;
use serde::Serialize;
use serde_json::Value;

/// Reasons for a partial crawl that quote a name pattern, or a cursor that is a server's name.
const QUOTING_REASONS: [(&str, &str); 2] =
    [(NAME_FILTER_REASON_PREFIX, "a pattern"), (INCOMPLETE_LISTING_REASON_PREFIX, "of the registry")];

/// The publishable fields of a snapshot's manifest.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Provenance {
    /// The release that finalized the snapshot; `None` for a plain file.
    #[serde(rename = "sealedBy")]
    pub finalized_by: Option<String>,
    /// The reasons why the crawl is partial.
    pub partial: Vec<String>,
    /// `None` unless the corpus is a crawl.
    pub crawl: Option<CrawlSummary>,
}

/// The publishable parameters of a crawl.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CrawlSummary {
    /// `None` for a list of targets.
    pub registry: Option<String>,
    /// The UTC start date.
    pub first_day: Date,
    /// The UTC end date.
    pub last_day: Date,
    /// Whether only a random sample was crawled.
    pub sampled: bool,
    /// The numeric and boolean settings.
    pub settings: BTreeMap<String, Value>,
}

impl Provenance {
    pub(super) fn from_manifest(manifest: Option<&Manifest>, includes_names: bool) -> Self {
        let redact_reason =
            |reason: &String| match QUOTING_REASONS.iter().find(|(prefix, _)| reason.starts_with(prefix)) {
                Some((prefix, placeholder)) if !includes_names => format!("{prefix} {placeholder}"),
                _ => redact_url_secrets(reason).into_owned(),
            };
        Self {
            finalized_by: manifest.map(|manifest| manifest.tool_version.clone()),
            partial: manifest.iter().flat_map(|manifest| &manifest.partial).map(redact_reason).collect(),
            crawl: manifest.and_then(|manifest| manifest.crawl.as_ref()).map(CrawlSummary::from_info),
        }
    }

    /// Whether the corpus is a sampled crawl.
    pub fn is_sample(&self) -> bool {
        self.crawl.as_ref().is_some_and(|crawl| crawl.sampled)
    }
}

impl CrawlSummary {
    fn from_info(crawl: &CrawlInfo) -> Self {
        // String values could identify a server, except the seed, which is a numeric string.
        let is_publishable = |value: &Value| {
            value.is_number() || value.is_boolean() || value.as_str().is_some_and(|text| text.parse::<u64>().is_ok())
        };
        let settings = crawl.settings.iter().filter(|(key, value)| *key != "only" && is_publishable(value));
        let [first_day, last_day] =
            [crawl.started_at, crawl.finished_at].map(|timestamp| Offset::UTC.to_datetime(timestamp).date());
        Self {
            registry: crawl.registry.as_deref().map(|url| redact_url_secrets(url).into_owned()),
            first_day,
            last_day,
            sampled: crawl.sampled,
            settings: settings.map(|(key, value)| (key.clone(), value.clone())).collect(),
        }
    }
}
