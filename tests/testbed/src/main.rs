//! Runs mcp-census against loopback servers.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context;
use census_testbed::demo::Demo;
use clap::Parser;

const EXIT_ERROR: u8 = 2;

#[derive(Parser)]
#[command(about)]
enum Subcommand {
    /// Survey a loopback registry of the synthetic servers in data/sample
    Demo {
        /// The mcp-census binary
        #[arg(long, value_name = "PATH")]
        census: PathBuf,
        /// Where the survey writes its snapshot and report
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

fn main() -> ExitCode {
    let Subcommand::Demo { census, out } = Subcommand::parse();
    run_demo(&census, &out).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        EXIT_ERROR.into()
    })
}

fn run_demo(census: &Path, out: &Path) -> anyhow::Result<ExitCode> {
    let demo = Demo::start()?;
    let status = Command::new(census)
        .args(["survey", "--registry", &demo.registry_url(), "--allow-private", "--out"])
        .arg(out)
        .status()
        .with_context(|| format!("cannot run {}", census.display()))?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(EXIT_ERROR).into())
}
