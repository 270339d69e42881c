use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use census_audit::targets::AuditTargets;
use census_audit::vet::{Policy, VetResult, Vetter};
use census_reports::sarif::{SarifBuilder, ServerResults};
use census_reports::vet;
use census_rulesets::{Ruleset, Verdict};

use super::feed::{FeedFlags, FeedStatus};
use super::targets::{TargetFlags, ensure_inventory_complete, read_pins};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-census vet tools.json --policy policy.toml --pins pins.json
  mcp-census vet --project . --remote --format sarif

Exits with 1 when a server is blocked, and with 2 when --feed is refused.")]
pub struct Args {
    #[command(flatten)]
    targets: TargetFlags,
    #[command(flatten)]
    gates: GateFlags,
    /// The pin file that `pins approve` wrote
    #[arg(long, value_name = "FILE")]
    pins: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(clap::Args)]
pub struct GateFlags {
    /// A built-in name or a file
    #[arg(long, value_name = "RULESET", default_value = census_rulesets::DEFAULT)]
    ruleset: PathBuf,
    /// JSON or TOML with blockAtSeverity, sensitiveToolPatterns, allowUnknownServers and pinToolDefs
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    feed: FeedFlags,
}

impl GateFlags {
    pub fn load(&self) -> Result<(Ruleset, Policy, FeedStatus)> {
        let policy = self.policy.as_deref().map(Policy::read).transpose()?.unwrap_or_default();
        let mut ruleset = Ruleset::load(&self.ruleset)?;
        let feed_status = self.feed.apply_to_all([&mut ruleset])?;
        Ok((ruleset, policy, feed_status))
    }
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// One verdict a line
    Jsonl,
    /// SARIF 2.1.0
    Sarif,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (ruleset, policy, feed_status) = args.gates.load()?;
    // Dropping the ruleset and the vetter would take 10% of a run on one server.
    let ruleset = ManuallyDrop::new(ruleset);
    let pins = args.pins.as_deref().map(read_pins).transpose()?.unwrap_or_default();
    let (vetter, targets) = (ManuallyDrop::new(Vetter::new(&ruleset, &policy, &pins)), args.targets.open()?);
    let completeness = feed_status.ensure_applied().and_then(|()| ensure_inventory_complete(&targets));
    let counts = match args.format {
        Format::Text => {
            let render = |vetting: &VetResult, verdict: &Verdict| vet::describe_server(vetting, verdict).to_terminal();
            let counts = vet_servers(&targets, &vetter, render, |text| output::print_styled_text(&text))?;
            output::print_text(&vet::format_totals(counts.allowed, counts.blocked))?;
            counts
        }
        Format::Jsonl => {
            let render = |vetting: &VetResult, _: &Verdict| serde_json::to_string(vetting);
            vet_servers(&targets, &vetter, render, |line| output::print_text(&(line? + "\n")))?
        }
        Format::Sarif => {
            let mut builder = SarifBuilder::default();
            let render =
                |vetting: &VetResult, verdict: &Verdict| ServerResults::new(vetting, verdict, targets.input_path());
            let counts = vet_servers(&targets, &vetter, render, |results| {
                builder.add_server(results);
                Ok(())
            })?;
            if let Some(warning) = builder.format_truncation_warning() {
                output::print_stderr(format!("warning: {warning}"));
            }
            output::print_json(&builder.build(&ruleset, completeness.as_ref().err().map(ToString::to_string)))?;
            counts
        }
    };
    completeness?;
    Ok(ExitCode::from(u8::from(counts.blocked > 0)))
}

#[derive(Default)]
struct ServerCounts {
    allowed: u64,
    blocked: u64,
}

/// Renders the servers in parallel, and passes the results to `consume` in input order.
fn vet_servers<T: Send>(
    targets: &AuditTargets,
    vetter: &Vetter,
    render: impl Fn(&VetResult, &Verdict) -> T + Sync,
    mut consume: impl FnMut(T) -> Result<()> + Send,
) -> Result<ServerCounts> {
    let mut counts = ServerCounts::default();
    targets.stream(
        |target| {
            let vetting = vetter.vet(target);
            let verdict = vetting.compute_verdict();
            (render(&vetting, &verdict), verdict.allow)
        },
        |(rendered, is_allowed)| {
            *(if is_allowed { &mut counts.allowed } else { &mut counts.blocked }) += 1;
            consume(rendered)
        },
    )?;
    Ok(counts)
}
