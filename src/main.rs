//! The `mcp-census` command.

mod commands;
mod output;
mod prompt;
mod tables;
mod watch;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

const EXIT_ERROR: u8 = 2;

/// Collects the tool definitions of the MCP registry's servers and scores them under versioned rulesets
#[derive(Parser)]
#[command(version)]
#[command(after_help = "Examples:
  mcp-census survey --out census --contact you@example.org
  mcp-census diff census/snapshot v4 v5

Exit status: 0 success, 1 a requested check failed, 2 error.")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Log retries, backoff and protocol fallbacks to standard error; -vv adds debug events
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 900)]
    verbose: u8,
}

fn init_logging(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => LevelFilter::INFO,
        _ => LevelFilter::DEBUG,
    };
    // Dependencies' events are excluded, because they do not redact secrets.
    let filter = Targets::new().with_target("census_", level);
    let layer =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    tracing_subscriber::registry().with(layer).with(filter).init();
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    init_logging(cli.verbose);
    cli.command.run().unwrap_or_else(|error| {
        output::print_error(&error);
        ExitCode::from(EXIT_ERROR)
    })
}
