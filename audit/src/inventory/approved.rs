//! The servers that an operator has approved.

use std::path::Path;

use census_data::Result;
use serde::Deserialize;

use super::Package;
use crate::Identity;

/// The approved registry names, packages and hosts.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovedList {
    /// Registry names.
    servers: Vec<String>,
    packages: Vec<PackageSpec>,
    hosts: Vec<Host>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct PackageSpec(Package);

impl TryFrom<String> for PackageSpec {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let package = text.split_once(':').and_then(|(ecosystem, spec)| Package::parse(ecosystem.parse().ok()?, spec));
        package.map(Self).ok_or("expected npm:NAME or pypi:NAME")
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Host(String);

impl TryFrom<String> for Host {
    type Error = url::ParseError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        url::Host::parse(&text).map(|host| Self(host.to_string()))
    }
}

impl ApprovedList {
    /// Reads a JSON or TOML file.
    ///
    /// # Errors
    ///
    /// Fails if the file is unreadable or invalid.
    pub fn load(file: &Path) -> Result<Self> {
        crate::json_or_toml::read_file(file)
    }

    /// A package that is approved at one version is approved at no other, and an altered launch never is.
    pub(crate) fn covers(&self, identity: &Identity, registry_name: Option<&str>) -> bool {
        if identity.package().is_some_and(|package| package.altered) {
            return false;
        }
        let allows = |package: &Package| {
            let mut named = self.packages().filter(|approved| approved.has_name_of(package));
            named.any(|approved| approved.version.is_none() || approved.version == package.version)
        };
        self.servers.iter().any(|name| Some(name.as_str()) == registry_name)
            || self.hosts().any(|host| Some(host) == identity.host())
            || identity.package().is_some_and(allows)
    }

    pub(super) fn packages(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().map(|spec| &spec.0)
    }

    pub(super) fn hosts(&self) -> impl Iterator<Item = &str> {
        self.hosts.iter().map(|host| host.0.as_str())
    }
}
