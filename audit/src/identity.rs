//! The identity of a server, without secrets, so that it can be displayed and stored.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use census_data::{Digest, Server, redact_url_secrets};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use crate::command_line::CommandLine;
use crate::package::Package;
use crate::redact;
use crate::secrets::{ARGUMENT_SEPARATOR, digest_without_secrets};

/// The keys of a record that describe its launch or its requests. Its other keys describe a crawl or a registry entry.
const RECORD_SETTINGS: [&str; 7] = ["command", "args", "env", "envFile", "cwd", "headers", "headersHelper"];
/// A larger value of one of [`RECORD_SETTINGS`] is digested whole, without being parsed.
const MAX_SETTING_BYTES: usize = 1 << 20;

/// Determines whether two records or configuration entries refer to the same server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Identity {
    /// A server with a URL.
    Remote {
        /// The URL scheme.
        scheme: String,
        /// The URL host.
        host: String,
        /// The explicit port, or the scheme's default.
        port: Option<u16>,
        /// The digest of the URL path, which can contain a secret.
        path: Digest,
        /// The digest of the identities of the other endpoints.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        others: Option<Digest>,
        /// The digest of the whole URL and the settings, if there is userinfo, a query, a fragment or a setting.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        target: Option<Digest>,
    },
    /// A configured server that runs as a child process.
    Stdio {
        /// The configuration entry that defines the server.
        entry: ConfigEntry,
        /// The redacted program, without arguments.
        command: String,
        /// The package, if the program is a launcher.
        package: Option<Package>,
        /// The digest of the command line, the environment and every other setting.
        target: Digest,
    },
    /// A server with neither a parsable host nor a configured command.
    Named {
        /// The redacted server name.
        name: String,
        /// The digest of a record's command line, or of a URL without a parsable host.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        target: Option<Digest>,
    },
}

/// The location of a server in a client's configuration.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConfigEntry {
    /// The configuration file.
    pub file: PathBuf,
    /// Set where one file has a section for each project.
    pub project: Option<PathBuf>,
    /// The redacted server name.
    pub name: String,
}

impl ConfigEntry {
    /// The project if there is one, or else the file. Distinguishes entries with the same name.
    pub fn config_path(&self) -> &Path {
        self.project.as_ref().unwrap_or(&self.file)
    }
}

impl Identity {
    /// Computes the identity of a corpus record.
    pub fn from_server(server: &Server) -> Self {
        let read_setting = |key: &str| {
            let text = server.get(key)?.to_compact();
            let value = Some(&text).filter(|text| text.len() <= MAX_SETTING_BYTES).and_then(|text| text.parse().ok());
            Some((key.to_owned(), value.unwrap_or_else(|| Digest::compute(&*text).to_string().into())))
        };
        let settings: Map<_, _> = RECORD_SETTINGS.into_iter().filter_map(read_setting).collect();
        let Some(address) = server.url.as_deref() else {
            return Self::Named { name: redact::redact_name(&server.name).into(), target: digest_settings(settings) };
        };
        Self::from_address(&server.name, address, settings)
            .with_other_endpoints(server, |address| Self::from_address(&server.name, address, Map::new()))
    }

    /// The identity that pins of format 1 recorded for a record.
    pub(crate) fn from_server_format1(server: &Server) -> Self {
        let Some(address) = server.url.as_deref() else {
            let target = CommandLine::from_server(server).map(|command_line| command_line.compute_format1_digest(&[]));
            return Self::Named { name: redact::redact_name(&server.name).into(), target };
        };
        let identify = |address: &str| Self::from_address_format1(&server.name, address);
        identify(address).with_other_endpoints(server, identify)
    }

    fn with_other_endpoints(mut self, server: &Server, identify: impl Fn(&str) -> Self) -> Self {
        let mut other_identities: BTreeSet<_> = list_endpoint_urls(server).map(|address| identify(&address)).collect();
        other_identities.remove(&identify(server.url.as_deref().unwrap_or_default()));
        if let Self::Remote { others, .. } = &mut self {
            *others = (!other_identities.is_empty()).then(|| Digest::compute_canonical(&other_identities));
        }
        self
    }

    /// Covers all of `address` and `settings` except the values of secrets.
    pub(crate) fn from_address(name: &str, address: &str, mut settings: Map<String, Value>) -> Self {
        let address_to_digest = match parse_url_with_host(address) {
            None => Some(address.to_owned()),
            Some(mut url) => {
                // No shell parses this password, so any character but a variable is part of it.
                if url.password().is_some_and(|password| !password.contains("%7B")) {
                    _ = url.set_password(Some("password"));
                }
                let has_userinfo = !url.username().is_empty() || url.password().is_some();
                let has_settings = !settings.values().all(is_empty_setting);
                (has_userinfo || has_settings || url.query().or(url.fragment()).is_some()).then(|| url.into())
            }
        };
        // The empty key, so that the address replaces no setting.
        if let Some(address) = address_to_digest {
            let shadowed = settings.remove("");
            settings.insert(String::new(), [address.into()].into_iter().chain(shadowed).collect());
        }
        let mut identity = Self::from_address_format1(name, address);
        if let Self::Remote { target, .. } | Self::Named { target, .. } = &mut identity {
            *target = digest_settings(settings);
        }
        identity
    }

    /// Covers the scheme, host, port and path, which is all that pins of format 1 recorded of an address.
    pub(crate) fn from_address_format1(name: &str, address: &str) -> Self {
        let Some(url) = parse_url_with_host(address) else {
            let before_query = address.split(['?', '#']).next().unwrap_or_default();
            let target = Some(Digest::compute(&*redact_url_secrets(before_query)));
            return Self::Named { name: redact::redact_name(name).into(), target };
        };
        Self::Remote {
            scheme: url.scheme().to_owned(),
            host: url.host_str().unwrap_or_default().to_owned(),
            port: url.port_or_known_default(),
            path: Digest::compute(url.path()),
            others: None,
            target: None,
        }
    }

    /// The scheme, host, port and path of a remote server.
    pub(crate) fn to_base_address(&self) -> Option<Self> {
        let Self::Remote { scheme, host, port, path, .. } = self.clone() else { return None };
        Some(Self::Remote { scheme, host, port, path, others: None, target: None })
    }

    /// Whether both have the same URL or command line, regardless of their configuration entries.
    pub(crate) fn has_target_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Stdio { target, .. }, Self::Stdio { target: other_target, .. }) => target == other_target,
            _ => self == other,
        }
    }

    /// The host of a remote server.
    pub fn host(&self) -> Option<&str> {
        if let Self::Remote { host, .. } = self { Some(host) } else { None }
    }

    /// The package of a stdio server.
    pub fn package(&self) -> Option<&Package> {
        if let Self::Stdio { package, .. } = self { package.as_ref() } else { None }
    }
}

pub(crate) fn list_endpoint_urls<'a>(server: &Server<'a>) -> impl Iterator<Item = Cow<'a, str>> {
    server.endpoints().into_iter().filter_map(|endpoint| endpoint.get("url")?.as_str())
}

/// Some clients write `"env": {}` or `"args": []` where others leave the key out.
fn is_empty_setting(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Map::is_empty)
}

/// Digests all of `settings` except the values of secrets. Returns `None` if there are none.
pub(crate) fn digest_settings(mut settings: Map<String, Value>) -> Option<Digest> {
    settings.retain(|_, value| !is_empty_setting(value));
    // An option and its value are separate arguments, so the command line is searched for secrets as one text.
    if let (Some(command), Some(Value::Array(args))) = (settings.get("command"), settings.get("args")) {
        let words = [command].into_iter().chain(args).map(|word| word.as_str());
        let words: Option<Vec<_>> = words.map(|word| word.filter(|word| !word.contains(ARGUMENT_SEPARATOR))).collect();
        if let Some(line) = words.map(|words| words.join(&ARGUMENT_SEPARATOR.to_string())) {
            settings.extend([("command".to_owned(), line.into()), ("args".to_owned(), Value::Null)]);
        }
    }
    (!settings.is_empty()).then(|| digest_without_secrets(settings))
}

/// Parses `address`. Returns `None` if its host is missing or contains a variable, which is never expanded.
pub(crate) fn parse_url_with_host(address: &str) -> Option<Url> {
    Url::parse(address).ok().filter(|url| url.host_str().is_some_and(|host| !host.contains(['$', '{'])))
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Remote { scheme, host, port, path, .. } => {
                let port = port.map(|port| format!(":{port}")).unwrap_or_default();
                write!(f, "{scheme}://{host}{port} (path {:.15})", path.to_string())
            }
            Self::Stdio { entry, command, package: Some(package), .. } => write!(f, "{command} {package} ({entry})"),
            Self::Stdio { entry, command, package: None, .. } => write!(f, "{command} ({entry})"),
            Self::Named { name, .. } => f.write_str(name),
        }
    }
}

impl fmt::Display for ConfigEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.name, self.file.display())?;
        self.project.iter().try_for_each(|project| write!(f, " for {}", project.display()))
    }
}
