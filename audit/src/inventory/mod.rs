//! The servers configured in this machine's clients, and their registry status.

mod approved;
mod classify;
mod clients;
mod config;
mod disabled_servers;
mod discover;
mod ignored_keys;
mod launcher;
mod registry_entry;
mod selector;

use std::collections::BTreeSet;
use std::path::PathBuf;

use census_data::{Error, Result};
use serde::Serialize;
use url::Url;

pub use approved::ApprovedList;
pub(crate) use classify::ensure_fresh;
pub use classify::{ClassifiedServer, Classifier, RegistryStatus, StatusReason};
pub use clients::{Client, Scope, UserDirectories};
pub use discover::{Discovery, DiscoveryLimit};
pub use selector::Selector;

use crate::Identity;
use crate::command_line::CommandLine;
use crate::identity::ConfigEntry;
pub use crate::package::{Ecosystem, Package};

/// One server in one client's configuration.
#[derive(Clone, Serialize)]
pub struct ConfiguredServer {
    /// The redacted server name.
    pub name: String,
    /// The server's identity.
    pub identity: Identity,
    #[serde(skip)]
    pub(crate) format1_identity: Identity,
    /// The URL of a remote server. Can contain secrets: use it only for requests and comparisons.
    #[serde(skip)]
    pub url: Option<Url>,
    /// The verbatim URL, for matching threat records.
    #[serde(skip)]
    pub(crate) address: Option<String>,
    #[serde(skip)]
    pub(crate) command_line: Option<CommandLine>,
    /// The client that reads the entry.
    pub client: Client,
    /// The scope of the entry.
    pub scope: Scope,
    /// The configuration file.
    pub file: PathBuf,
    /// Set where one file has a section for each project.
    pub project: Option<PathBuf>,
    /// Whether the client has the server enabled.
    pub enabled: bool,
}

impl ConfiguredServer {
    /// The location of the server's entry.
    pub fn entry(&self) -> ConfigEntry {
        ConfigEntry { file: self.file.clone(), project: self.project.clone(), name: self.name.clone() }
    }
}

impl std::fmt::Debug for ConfiguredServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Configured").field("name", &self.name).field("identity", &self.identity).finish_non_exhaustive()
    }
}

/// The configured servers, and the errors from reading their configuration.
#[derive(Debug, Default)]
pub struct Inventory {
    /// The servers, in the order in which they were read.
    pub servers: Vec<ConfiguredServer>,
    /// Files and entries that could not be read. None quotes a file's text.
    pub read_errors: Vec<Error>,
    /// Directories that discovery could not read.
    pub search_errors: Vec<Error>,
    /// The discovery limits that were reached.
    pub reached_limits: BTreeSet<DiscoveryLimit>,
}

impl Inventory {
    /// Reads the user's configuration and that of the named or discovered projects.
    ///
    /// # Errors
    ///
    /// Fails if a project or a discovery root is not a directory.
    pub fn collect(home: &UserDirectories, projects: &[PathBuf], discovery: Option<&Discovery>) -> Result<Self> {
        let mut inventory = Self::default();
        let mut projects =
            projects.iter().map(|project| discover::resolve_directory(project)).collect::<Result<Vec<_>>>()?;
        if let Some(discovery) = discovery {
            projects.extend(discovery.find_projects(&mut inventory)?);
        }
        let roots = discovery.map(Discovery::resolve_roots).transpose()?.unwrap_or_default();
        let is_selected = |project: &std::path::Path| {
            let project = project.canonicalize().unwrap_or_else(|_| project.to_owned());
            projects.contains(&project) || roots.iter().any(|root| project.starts_with(root))
        };
        // If the home directory is also a project, its files are listed twice.
        let mut seen = BTreeSet::new();
        for source in home
            .list_config_sources()
            .into_iter()
            .chain(projects.iter().flat_map(|project| clients::list_project_sources(project)))
        {
            let resolve_path = || source.file.canonicalize().unwrap_or_else(|_| source.file.clone());
            if source.may_exist() && seen.insert((resolve_path(), source.servers_pointer)) {
                config::read_servers(&source, &is_selected, &mut inventory);
            }
        }
        disabled_servers::apply_disabled_lists(home, &mut inventory.servers);
        Ok(inventory)
    }

    /// Whether some configured server may be missing from the list.
    pub fn may_be_incomplete(&self) -> bool {
        !self.read_errors.is_empty() || self.reached_limits.contains(&DiscoveryLimit::MaxProjects)
    }

    /// Returns one message for each error and each reached limit.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let errors = self.read_errors.iter().chain(&self.search_errors);
        errors.map(Error::to_string).chain(self.reached_limits.iter().map(DiscoveryLimit::to_string))
    }
}
