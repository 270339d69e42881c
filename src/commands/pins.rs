use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use census_audit::inventory::Selector;
use census_audit::pins::{ApproveOptions, PinCheck, Pins};
use census_audit::vet::Vetter;
use census_data::Digest;
use census_reports::{Document, pins as report};
use serde_json::Value;

use super::targets::{TargetFlags, ensure_inventory_complete, read_pins};
use super::vet::GateFlags;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:
  mcp-census pins approve tools.json --pins pins.json
  mcp-census pins check tools.json --pins pins.json")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Record servers' digests as approved; exits with 1 when one is refused
    #[command(after_help = "Example:\n  mcp-census pins approve --project . --remote --server notes --pins pins.json")]
    Approve {
        #[command(flatten)]
        common: CommonFlags,
        /// Approve only a server with this digest, which `pins check` prints; repeat it for several servers
        #[arg(long, value_name = "DIGEST")]
        expect: Vec<Digest>,
        /// Approve despite blocking findings, and record them as accepted
        #[arg(long)]
        accept_suspicious: bool,
    },
    /// List differences from the pins; exits with 1 on any difference, or when a blocking finding was not accepted
    #[command(after_help = "Example:\n  mcp-census pins check tools.json --pins pins.json --show-definitions")]
    Check {
        #[command(flatten)]
        common: CommonFlags,
        /// Also print the current text of each changed definition
        #[arg(long)]
        show_definitions: bool,
    },
    /// List the approved servers
    #[command(after_help = "Example:\n  mcp-census pins list --pins pins.json")]
    List {
        /// The pin file
        #[arg(long, value_name = "FILE")]
        pins: PathBuf,
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: Format,
    },
    /// Revoke approvals
    #[command(after_help = "Example:\n  mcp-census pins remove notes --pins pins.json")]
    Remove {
        /// The servers; NAME@CONFIG is only the one in that file
        #[arg(value_name = "NAME", required_unless_present = "server")]
        names: Vec<Selector>,
        /// The same as NAME
        #[arg(long, value_name = "NAME")]
        server: Vec<Selector>,
        /// The pin file
        #[arg(long, value_name = "FILE")]
        pins: PathBuf,
    },
}

#[derive(clap::Args)]
struct CommonFlags {
    #[command(flatten)]
    targets: TargetFlags,
    /// The pin file
    #[arg(long, value_name = "FILE")]
    pins: PathBuf,
    #[command(flatten)]
    gates: GateFlags,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Jsonl,
}

impl Format {
    fn print<Lines: IntoIterator<Item = Value>>(
        self,
        describe: impl FnOnce() -> Document,
        to_lines: impl FnOnce() -> Lines,
    ) -> Result<()> {
        match self {
            Self::Text => output::print_document(&describe()),
            Self::Jsonl => to_lines().into_iter().try_for_each(|line| output::print_text(&format!("{line}\n"))),
        }
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let passed = match args.action {
        Action::Approve { common, expect, accept_suspicious } => {
            let ((ruleset, policy, feed_status), empty_pins) = (common.gates.load()?, Pins::default());
            feed_status.ensure_applied().context("nothing is approved")?;
            let (vetter, options) = (
                Vetter::new(&ruleset, &policy, &empty_pins),
                ApproveOptions { expected_digests: expect, accept_suspicious },
            );
            let approvals = Pins::approve(&common.pins, &common.targets.open()?, &vetter, &options)?;
            for approval in &approvals {
                common.format.print(|| report::describe_approval(approval), || [report::to_approval_line(approval)])?;
            }
            approvals.iter().all(|approval| approval.pin.is_ok())
        }
        Action::Check { common, show_definitions } => {
            let ((ruleset, policy, feed_status), pins) = (common.gates.load()?, read_pins(&common.pins)?);
            let (vetter, targets) = (Vetter::new(&ruleset, &policy, &pins), common.targets.open()?);
            let mut all_passed = true;
            targets.stream(
                |target| PinCheck::from_vet_result(&vetter.vet(target), &pins, show_definitions),
                |check| {
                    all_passed &= check.passes();
                    common.format.print(|| report::describe_check(&check), || report::to_check_lines(&check))
                },
            )?;
            feed_status.ensure_applied()?;
            ensure_inventory_complete(&targets)?;
            all_passed
        }
        Action::List { pins, format } => {
            let pins = read_pins(&pins)?;
            format.print(|| report::describe_pins(&pins), || report::to_pin_lines(&pins))?;
            true
        }
        Action::Remove { names, server, pins } => {
            Pins::remove(&pins, &[names, server].concat())?;
            true
        }
    };
    Ok(ExitCode::from(u8::from(!passed)))
}
