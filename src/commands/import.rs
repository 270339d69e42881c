use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use census_data::{escape_invisible, snapshot};

use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-census import servers.jsonl.gz more.json --out snapshot
  mcp-census import histor-dataset/ --out snapshot")]
pub struct Args {
    /// Files of servers or tools (plain, .gz or .zst), snapshots, WARDEN surveys, HISTOR data sets, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The output directory for the snapshot
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let snapshot::Manifest { counts, digest, .. } = snapshot::import(&args.files, &args.out)?;
    let directory = args.out.to_string_lossy();
    output::print_text(&format!(
        "Sealed {}: {} servers, {} tools, {digest}\n",
        escape_invisible(&directory),
        counts.servers,
        counts.tools
    ))?;
    Ok(ExitCode::SUCCESS)
}
