use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use census_audit::definitions::resolve_definition_files;
use census_audit::inventory::{
    ApprovedList, Classifier, ConfiguredServer, Discovery, Inventory, Selector, UserDirectories,
};
use census_audit::pins::Pins;
use census_audit::targets::DefinedServer;
use census_audit::vet::{Policy, Vetter};
use census_data::Corpus;
use census_rulesets::Ruleset;
use clap::builder::RangedU64ValueParser;
use serde_json::json;

use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-census inventory --registry snapshot
  mcp-census inventory --search-root ~/code --registry snapshot --approved approved.toml --format jsonl")]
pub struct Args {
    #[command(flatten)]
    flags: InventoryFlags,
    /// A crawl of the last two days; without one, every server is unknown
    #[arg(long, value_name = "SNAPSHOT")]
    registry: Option<PathBuf>,
    /// A TOML or JSON file with lists of approved servers, packages and hosts
    #[arg(long, value_name = "FILE")]
    approved: Option<PathBuf>,
    /// A server's saved tools, to compare with those in the registry snapshot
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_named_file, requires = "registry")]
    definitions: Vec<(Selector, PathBuf)>,
    /// The ruleset that gives the verdicts: a built-in name or a file
    #[arg(long, value_name = "RULESET", default_value = census_rulesets::DEFAULT)]
    ruleset: PathBuf,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Jsonl,
}

// Where to look for configured servers. A doc comment here would become the help of each command that has them.
#[derive(clap::Args)]
pub struct InventoryFlags {
    /// Read this project's client configuration, and the user's own
    #[arg(long = "project", value_name = "DIR")]
    projects: Vec<PathBuf>,
    /// Search the home directory for projects
    #[arg(long)]
    discover: bool,
    /// Search this directory for projects instead of the home directory
    #[arg(long = "search-root", value_name = "DIR")]
    search_roots: Vec<PathBuf>,
    /// The maximum directory depth to search, up to 8
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = RangedU64ValueParser::<usize>::new().range(0..=8))]
    max_depth: usize,
    /// The maximum number of projects to discover, up to 4096
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    max_projects: usize,
}

impl InventoryFlags {
    pub fn has_project_flags(&self) -> bool {
        !self.projects.is_empty() || self.is_discovery_enabled()
    }

    fn is_discovery_enabled(&self) -> bool {
        self.discover || !self.search_roots.is_empty()
    }

    /// Collects the configured servers, and prints a warning for each skipped file or directory.
    pub fn collect_inventory(&self) -> Result<Inventory> {
        let home = UserDirectories::from_env().context("cannot determine the home directory; set HOME")?;
        let discovery = self.is_discovery_enabled().then(|| Discovery {
            roots: if self.search_roots.is_empty() {
                vec![home.home_directory.clone()]
            } else {
                self.search_roots.clone()
            },
            max_depth: self.max_depth,
            max_projects: self.max_projects,
        });
        let projects = if self.has_project_flags() { &self.projects[..] } else { &[".".into()] };
        let inventory = Inventory::collect(&home, projects, discovery.as_ref())?;
        inventory.warnings().for_each(|warning| output::print_stderr(format!("warning: {warning}")));
        Ok(inventory)
    }
}

pub fn parse_named_file(text: &str) -> Result<(Selector, PathBuf), &'static str> {
    text.split_once('=').map(|(name, file)| (name.into(), file.into())).ok_or("expected NAME=FILE")
}

pub fn ensure_configured<'a>(
    servers: &[ConfiguredServer],
    mut names: impl Iterator<Item = &'a Selector>,
) -> Result<()> {
    if let Some(name) = names.find(|name| !servers.iter().any(|server| name.selects(&server.entry()))) {
        bail!("`{name}` is not configured; `mcp-census inventory` lists the servers that are");
    }
    Ok(())
}

pub fn run(args: Args) -> Result<ExitCode> {
    let classifier = Classifier {
        registry: args.registry.as_deref().map(Corpus::open).transpose()?,
        approved: args.approved.as_deref().map(ApprovedList::load).transpose()?,
    };
    let Inventory { servers, read_errors: problems, search_errors: unsearched, reached_limits: bounds_hit } =
        args.flags.collect_inventory()?;
    ensure_configured(&servers, args.definitions.iter().map(|(name, _)| name))?;
    let read_fingerprints = |server, file: &Path| {
        let tools = DefinedServer::from_file(server, file)?.compute_tool_fingerprints();
        tools.with_context(|| format!("{}: does not contain a complete tool list", file.display()))
    };
    let with_files = servers.iter().zip(resolve_definition_files(&servers, &args.definitions)?);
    let tools = with_files.map(|(server, file)| file.map(|file| read_fingerprints(server, file)).transpose());
    let tools = tools.collect::<Result<Vec<_>>>()?;
    let (ruleset, policy, pins) = (Ruleset::load(&args.ruleset)?, Policy::default(), Pins::default());
    let servers =
        classifier.classify_servers(servers, &tools, &Vetter::new(&ruleset, &policy, &pins), jiff::Timestamp::now())?;
    match args.format {
        Format::Text => {
            output::print_document(&census_reports::inventory::describe_inventory(&servers, problems.len()))?
        }
        Format::Json => {
            let problems: Vec<String> = problems.iter().chain(&unsearched).map(ToString::to_string).collect();
            output::print_json(&json!({"servers": servers, "problems": problems, "boundsHit": bounds_hit}))?;
        }
        Format::Jsonl => {
            servers.iter().try_for_each(|server| output::print_text(&(serde_json::to_string(server)? + "\n")))?
        }
    }
    Ok(ExitCode::SUCCESS)
}
