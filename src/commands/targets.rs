//! The flags that select the target servers of `vet`, `pins` and `access`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use census_audit::access::ServerStatuses;
use census_audit::definitions::resolve_definition_files;
use census_audit::inventory::{Classifier, ConfiguredServer, Selector};
use census_audit::pins::{PinFormat, Pins};
use census_audit::targets::{AuditTargets, DefinedServer};
use census_audit::vet::Vetter;
use census_data::Corpus;
use jiff::Timestamp;

use super::inventory::{InventoryFlags, ensure_configured, parse_named_file};
use crate::output;

#[derive(clap::Args)]
#[command(group(
    clap::ArgGroup::new("source").required(true).multiple(true)
        .args(["input", "inventory", "projects", "discover", "search_roots"])
))]
pub struct TargetFlags {
    #[arg(
        help = super::INPUT_HELP,
        conflicts_with_all = ["inventory", "projects", "discover", "search_roots", "definitions", "remote"]
    )]
    input: Option<PathBuf>,
    /// Take the servers from the MCP clients' configuration, not from INPUT
    #[arg(long)]
    inventory: bool,
    #[command(flatten)]
    inventory_flags: InventoryFlags,
    /// Only this server, or with NAME@CONFIG only the one in that file; may be repeated
    #[arg(long = "server", value_name = "NAME")]
    names: Vec<Selector>,
    /// A configured server's saved tools, since nothing is ever launched; may be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_named_file)]
    definitions: Vec<(Selector, PathBuf)>,
    /// Request tools/list from the configured servers that have a URL; no configured header is sent
    #[arg(long)]
    remote: bool,
}

impl TargetFlags {
    pub fn open(&self) -> Result<AuditTargets> {
        Ok(self.open_with_entries()?.0)
    }

    /// Opens the targets, and returns each server's registry status too.
    pub fn open_assessed(&self, classifier: Classifier, vetter: &Vetter) -> Result<(AuditTargets, ServerStatuses)> {
        let ((targets, configured), now) = (self.open_with_entries()?, Timestamp::now());
        let statuses = match &targets {
            AuditTargets::Corpus { corpus, .. } => ServerStatuses::from_input(corpus, classifier.approved, now)?,
            AuditTargets::Configured { servers, .. } => {
                let tools: Vec<_> = servers.iter().map(DefinedServer::compute_tool_fingerprints).collect();
                ServerStatuses::from_classified(classifier.classify_servers(configured, &tools, vetter, now)?)
            }
        };
        Ok((targets, statuses))
    }

    fn open_with_entries(&self) -> Result<(AuditTargets, Vec<ConfiguredServer>)> {
        if let Some(input) = &self.input {
            return Ok((
                AuditTargets::Corpus { corpus: Corpus::open(input)?.into(), names: self.names.clone() },
                Vec::new(),
            ));
        }
        let inventory = self.inventory_flags.collect_inventory()?;
        let may_lack_some = self.names.is_empty() && inventory.may_be_incomplete();
        let mut servers = inventory.servers;
        ensure_configured(&servers, self.names.iter().chain(self.definitions.iter().map(|(name, _)| name)))?;
        ensure!(!servers.is_empty(), "no configured server was found; try --project DIR or --discover");
        servers.retain(|server| self.names.is_empty() || self.names.iter().any(|name| name.selects(&server.entry())));
        Ok((
            AuditTargets::Configured { servers: self.load_definitions(&servers)?, may_be_incomplete: may_lack_some },
            servers,
        ))
    }

    fn load_definitions(&self, servers: &[ConfiguredServer]) -> Result<Vec<DefinedServer>> {
        let with_files: Vec<_> = servers.iter().zip(resolve_definition_files(servers, &self.definitions)?).collect();
        let is_request_allowed = |server: &ConfiguredServer| self.remote && (server.enabled || !self.names.is_empty());
        let get_request_url = |server: &ConfiguredServer| server.url.clone().filter(|_| is_request_allowed(server));
        let without_files = with_files.iter().filter(|(_, file)| file.is_none());
        let urls: Vec<_> = without_files.filter_map(|(server, _)| get_request_url(server)).collect();
        // An operator's own servers may well be on loopback.
        let probe_results = if urls.is_empty() { Vec::new() } else { census_crawler::list_tools(&urls, true)? };
        let mut probe_results = probe_results.iter();
        let load_server = |(server, file)| match file {
            Some(path) => Ok(DefinedServer::from_file(server, path)?),
            None => Ok(match get_request_url(server).and_then(|_| probe_results.next()) {
                Some(probe_result) => DefinedServer::from_probe_result(server, probe_result),
                None => DefinedServer::without_definitions(server),
            }),
        };
        with_files.into_iter().map(load_server).collect()
    }
}

/// Fails if unreadable configuration may have hidden servers. Call it after printing the results.
pub fn ensure_inventory_complete(targets: &AuditTargets) -> Result<()> {
    ensure!(
        !matches!(targets, AuditTargets::Configured { may_be_incomplete: true, .. }),
        "some configuration was not read, so servers may have been missed; fix it, or select servers with --server"
    );
    Ok(())
}

/// Reads the pins that servers are checked against, and warns of those that cover less than a new one would.
pub fn read_pins(path: &Path) -> Result<Pins> {
    let pins = Pins::read(path)?;
    let format1_count = pins.iter().filter(|(_, pin)| pin.format == PinFormat::V1).count();
    if format1_count > 0 {
        output::print_stderr(format!(
            "warning: {}: pins of format 1 ({format1_count}) cover only part of a command line, a URL or a definition; \
             run `pins approve` again to cover all of it",
            path.display()
        ));
    }
    Ok(pins)
}
