use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use census_reports::report::Verification;

use super::report::ReportFlags;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  mcp-census verify snapshot\n  mcp-census verify report snapshot labels.csv")]
#[command(mut_args(|arg| if arg.is_positional() { arg } else { arg.hide(true) }))]
pub struct Args {
    /// A snapshot or a report
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// The files that a report was made from, in any order; the flags of `report` may name them too
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    flags: ReportFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let paths = args.inputs.into_iter().chain(args.flags.into_paths());
    let inputs: Vec<PathBuf> = paths.filter(|name| census_rulesets::find_built_in_source(name).is_none()).collect();
    let verification = Verification::verify_directory(&args.directory, &inputs)?;
    output::print_document(&verification.to_document())?;
    Ok(if verification.is_passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
