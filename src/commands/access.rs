use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Error, Result};
use census_audit::access::{AccessEvaluator, AccessRules, Preview};
use census_audit::inventory::{ApprovedList, Classifier};
use census_audit::vet::{Policy, Vetter};
use census_data::Corpus;
use census_rulesets::Ruleset;

use super::targets::{TargetFlags, read_pins};
use crate::output;

#[derive(clap::Args)]
// Clap would put the group of sources before RULES.
#[command(override_usage = "mcp-census access [OPTIONS] <RULES> <INPUT|--inventory|--project <DIR>|--discover>")]
#[command(after_help = "Example:\n  mcp-census access access.toml servers.jsonl --pins pins.json --agent cursor")]
pub struct Args {
    /// The access rules, in TOML or JSON
    rules: PathBuf,
    #[command(flatten)]
    targets: TargetFlags,
    /// A crawl of the last two days, to classify configured servers; without one, every server is unknown
    #[arg(long, value_name = "SNAPSHOT", conflicts_with = "input")]
    registry: Option<PathBuf>,
    /// The inventory's file of approved servers, packages and hosts
    #[arg(long, value_name = "FILE")]
    approved: Option<PathBuf>,
    /// Gives the approved digests, where an allow rule has none
    #[arg(long, value_name = "FILE")]
    pins: Option<PathBuf>,
    /// Adds this team's rules to the general ones
    #[arg(long)]
    team: Option<String>,
    /// The agent that calls the tools; without it, a rule for one agent can block or ask, but never allow
    #[arg(long)]
    agent: Option<String>,
    /// The ruleset that gives the verdicts: a built-in name or a file
    #[arg(long, value_name = "RULESET", default_value = census_rulesets::DEFAULT)]
    ruleset: PathBuf,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// Totals, and every decision for up to 100 servers
    #[default]
    Text,
    /// The same data as text
    Json,
    /// One server a line
    Jsonl,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let rules = AccessRules::read(&args.rules)?;
    let pins = args.pins.as_deref().map(read_pins).transpose()?.unwrap_or_default();
    let access =
        AccessEvaluator::new(&rules, args.team.as_deref(), args.agent.as_deref(), &pins).map_err(Error::msg)?;
    let registry = args.registry.as_deref().map(Corpus::open).transpose()?;
    let approved = args.approved.as_deref().map(ApprovedList::load).transpose()?;
    let (ruleset, policy) = (Ruleset::load(&args.ruleset)?, Policy::default());
    let vetter = Vetter::new(&ruleset, &policy, &pins);
    let (targets, statuses) = args.targets.open_assessed(Classifier { registry, approved }, &vetter)?;
    let mut preview = Preview::default();
    targets.stream(
        |target| access.decide_access(&vetter.vet(target), &statuses),
        |server| match args.format {
            Format::Jsonl => output::print_text(&(serde_json::to_string(&server)? + "\n")),
            Format::Text | Format::Json => {
                preview.add(server);
                Ok(())
            }
        },
    )?;
    match args.format {
        Format::Text => output::print_document(&census_reports::access::describe_preview(&preview))?,
        Format::Json => output::print_json(&preview)?,
        Format::Jsonl => {}
    }
    Ok(ExitCode::SUCCESS)
}
