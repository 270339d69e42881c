//! Searches directories for projects that configure servers.

use std::path::{Path, PathBuf};

use census_data::{Error, Result};
use serde::Serialize;
use strum::Display;
use walkdir::{DirEntry, WalkDir};

use super::{Inventory, clients, config};

/// Directories of dependencies, application data and build output.
const SKIPPED_DIRECTORIES: [&str; 6] = ["node_modules", "target", "vendor", "venv", "Library", "AppData"];

/// The roots and limits of a project search.
#[derive(Clone, Debug)]
pub struct Discovery {
    /// The directories to search.
    pub roots: Vec<PathBuf>,
    /// The maximum depth below a root.
    pub max_depth: usize,
    /// The maximum number of projects.
    pub max_projects: usize,
}

/// A limit that truncated the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum DiscoveryLimit {
    /// `max_depth` excluded a directory.
    #[strum(to_string = "discovery skipped directories deeper than --max-depth")]
    MaxDepth,
    /// `max_projects` excluded a project.
    #[strum(to_string = "discovery stopped at --max-projects, and there are more")]
    MaxProjects,
}

pub(super) fn resolve_directory(path: &Path) -> Result<PathBuf> {
    let directory = path.canonicalize().map_err(Error::io(path))?;
    if directory.is_dir() { Ok(directory) } else { Err(Error::invalid_input(path, "is not a directory")) }
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0
        || (entry.file_type().is_dir() && !name.starts_with('.') && !SKIPPED_DIRECTORIES.contains(&&*name))
}

impl Discovery {
    pub(super) fn resolve_roots(&self) -> Result<Vec<PathBuf>> {
        self.roots.iter().map(|root| resolve_directory(root)).collect()
    }

    pub(super) fn find_projects(&self, inventory: &mut Inventory) -> Result<Vec<PathBuf>> {
        let mut projects = Vec::new();
        for root in self.resolve_roots()? {
            // Walk one level past `max_depth` to detect whether the limit excluded a directory.
            let walk = WalkDir::new(&root).max_depth(self.max_depth + 1).sort_by_file_name();
            for entry in walk.into_iter().filter_entry(is_searched) {
                match entry {
                    Err(error) if error.depth() > self.max_depth => {}
                    Err(error) => inventory
                        .search_errors
                        .push(Error::invalid_input(error.path().unwrap_or(&root), "cannot be searched")),
                    Ok(entry) if entry.depth() > self.max_depth => {
                        _ = inventory.reached_limits.insert(DiscoveryLimit::MaxDepth)
                    }
                    Ok(entry) if !clients::list_project_sources(entry.path()).iter().any(config::may_have_servers) => {}
                    Ok(entry) if projects.iter().any(|project| project == entry.path()) => {}
                    Ok(_) if projects.len() == self.max_projects => {
                        inventory.reached_limits.insert(DiscoveryLimit::MaxProjects);
                        return Ok(projects);
                    }
                    Ok(entry) => projects.push(entry.into_path()),
                }
            }
        }
        Ok(projects)
    }
}
