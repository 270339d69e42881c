//! One list item of the registry.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use strum::EnumString;

use crate::Transport;
use crate::json::{self, Json};
use crate::limits::{Limit, MAX_NAME_BYTES, MAX_REMOTES, MAX_URL_BYTES, truncate_with_digest};

const OFFICIAL_META: &str = "io.modelcontextprotocol.registry/official";

/// The lifecycle status of a registry entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum EntryStatus {
    /// The entry is current. This is the default for a missing or unknown status.
    #[default]
    Active,
    /// The entry is deprecated.
    Deprecated,
    /// The entry is deleted.
    Deleted,
}

/// A network endpoint that a registry entry declares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    /// The URL with each `{variable}` replaced by its default. Truncated to [`MAX_URL_BYTES`].
    pub url: String,
    /// Whether `url` still has a variable, because it has no default or is secret.
    pub is_templated: bool,
    /// The declared transport. It is only a hint, and is often incorrect.
    pub declared_transport: Option<Transport>,
    /// The limit that its entry exceeds. No remote of such an entry is probed.
    pub exceeded_limit: Option<Limit>,
}

/// A package that a registry entry declares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    /// The package registry, such as `npm` or `pypi`.
    pub registry_type: String,
    /// The name of the package in that registry.
    pub identifier: String,
    /// The declared package version.
    pub version: Option<String>,
}

/// One item of the registry's server list.
#[derive(Clone, Debug)]
pub struct RegistryEntry {
    /// The server name, truncated to [`MAX_NAME_BYTES`].
    pub name: String,
    /// The server version.
    pub version: Option<String>,
    /// The lifecycle status.
    pub status: EntryStatus,
    /// Whether this is the latest version. `None` if the registry omits the flag.
    pub is_latest: Option<bool>,
    /// The publication time.
    pub published_at: Option<jiff::Timestamp>,
    /// In declared order, each URL once, and at most [`MAX_REMOTES`].
    pub remotes: Vec<Remote>,
    /// The declared packages.
    pub packages: Vec<Package>,
    /// The item as the registry sent it, on one line.
    pub item: Box<RawValue>,
}

impl RegistryEntry {
    /// Parses `{server, _meta}`. Invalid optional fields are ignored.
    ///
    /// # Errors
    ///
    /// Fails if `item` is not JSON or has no name.
    pub fn from_item(item: &str) -> Result<Self, String> {
        let item = json::compact(item).map_err(|error| error.to_string())?;
        let root = Json::parse(item.get()).map_err(|error| error.to_string())?;
        let server = root.get("server").unwrap_or(root);
        let official = root.get("_meta").and_then(|meta| meta.get(OFFICIAL_META));
        let get_official_string = |key| official.and_then(|meta| get_string(meta, key));
        let get_elements = |key| server.get(key).map(Json::elements).unwrap_or_default().into_iter();
        let name = get_string(server, "name").filter(|name| !name.is_empty()).ok_or("a registry item has no name")?;
        Ok(Self {
            name: truncate_with_digest(&name, MAX_NAME_BYTES).into_owned(),
            version: get_string(server, "version"),
            status: get_official_string("status").and_then(|status| status.parse().ok()).unwrap_or_default(),
            is_latest: official.and_then(|meta| meta.get("isLatest")?.as_bool()),
            published_at: get_official_string("publishedAt").and_then(|time| time.parse().ok()),
            remotes: read_remotes(&name, get_elements("remotes")),
            packages: get_elements("packages").filter_map(parse_package).collect(),
            item,
        })
    }
}

fn get_string(object: Json, key: &str) -> Option<String> {
    Some(object.get(key)?.as_str()?.into_owned())
}

/// Reads at most [`MAX_REMOTES`] distinct remotes of the entry `name`, and marks them all if the entry exceeds a limit.
fn read_remotes<'a>(name: &str, items: impl Iterator<Item = Json<'a>>) -> Vec<Remote> {
    let mut urls = HashSet::new();
    let mut distinct = items.filter_map(parse_remote).filter(|remote| urls.insert(remote.url.clone()));
    let mut remotes: Vec<_> = distinct.by_ref().take(MAX_REMOTES).collect();
    let exceeded_limit = if distinct.next().is_some() {
        Some(Limit::RemoteCount)
    } else if name.len() > MAX_NAME_BYTES {
        Some(Limit::NameBytes)
    } else {
        remotes.iter().find_map(|remote| remote.exceeded_limit)
    };
    remotes.iter_mut().for_each(|remote| remote.exceeded_limit = exceeded_limit);
    remotes
}

fn parse_remote(remote: Json) -> Option<Remote> {
    let template = get_string(remote, "url")?;
    let (url, exceeded_limit) = match expand_url_template(template.trim(), remote.get("variables")) {
        Some(url) => (url, None),
        None => (truncate_with_digest(template.trim(), MAX_URL_BYTES).into_owned(), Some(Limit::UrlBytes)),
    };
    let templated = url.split_once('{').is_some_and(|(_, rest)| rest.contains('}'));
    let declared = get_string(remote, "type").and_then(|kind| kind.parse().ok());
    Some(Remote { url, is_templated: templated, declared_transport: declared, exceeded_limit })
}

/// Replaces each `{variable}` of `template` with its default, in one pass. `None` if the URL exceeds [`MAX_URL_BYTES`].
fn expand_url_template(template: &str, variables: Option<Json>) -> Option<String> {
    let mut defaults = HashMap::new();
    for (variable_name, variable) in variables.map(Json::members).unwrap_or_default() {
        let is_secret = variable.get("isSecret").and_then(Json::as_bool) == Some(true);
        let default = variable.get("default").filter(|default| !is_secret && !default.is_null());
        // A default that contains a template variable is a placeholder, not a value.
        if let Some(default) = default.map(Json::to_js_string).filter(|default| !default.contains('{')) {
            defaults.entry(variable_name).or_insert(default);
        }
    }
    let mut url = String::new();
    for segment in template.split_inclusive('}') {
        let variable_name = segment.strip_suffix('}').and_then(|segment| segment.rsplit_once('{'));
        let (literal, default) =
            match variable_name.and_then(|(literal, variable_name)| Some((literal, defaults.get(variable_name)?))) {
                Some((literal, default)) => (literal, default.as_ref()),
                None => (segment, ""),
            };
        if url.len() + literal.len() + default.len() > MAX_URL_BYTES {
            return None;
        }
        url.extend([literal, default]);
    }
    Some(url)
}

fn parse_package(package: Json) -> Option<Package> {
    Some(Package {
        registry_type: get_string(package, "registryType")?,
        identifier: get_string(package, "identifier")?,
        version: get_string(package, "version"),
    })
}
