use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use census_analysis::drift::{DriftSeries, check_order};
use census_data::Corpus;
use census_reports::drift;
use census_rulesets::Ruleset;

use crate::output;

const WRITE_ERROR: &str = "cannot write the output";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-census drift january/snapshot february/snapshot")]
pub struct Args {
    /// Two or more snapshots or files, oldest first
    #[arg(value_name = "INPUT", num_args = 2.., required = true)]
    inputs: Vec<PathBuf>,
    /// The ruleset that determines whether a verdict got worse: a built-in name or a file
    #[arg(long, default_value = census_rulesets::DEFAULT)]
    ruleset: PathBuf,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Markdown,
    /// The summary and the changes of each step
    Json,
    /// One change a line
    Jsonl,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let ruleset = Ruleset::load(&args.ruleset)?;
    let corpora = args.inputs.iter().map(|input| Corpus::open_rereadable(input)).collect::<Result<Vec<_>, _>>()?;
    for order_error in corpora.array_windows().filter_map(|[old, new]| check_order(old, new).err()) {
        output::print_stderr(format!("warning: {order_error}"));
    }
    let mut series = DriftSeries::new(&ruleset);
    let steps =
        corpora.array_windows().map(|[old, new]| series.compute_step(old, new)).collect::<Result<Vec<_>, _>>()?;
    let names: Vec<String> = args.inputs.iter().map(|input| input.display().to_string()).collect();
    match args.format {
        Format::Text => {
            output::print_document(&drift::describe_drift(&names, &steps).truncate_rows(output::MAX_TERMINAL_ROWS))?
        }
        Format::Markdown => output::print_text(&drift::describe_drift(&names, &steps).to_markdown())?,
        Format::Json => _ = output::stream_stdout(|out| drift::write_json(&steps, out)).context(WRITE_ERROR)?,
        Format::Jsonl => _ = output::stream_stdout(|out| drift::write_jsonl(&steps, out)).context(WRITE_ERROR)?,
    }
    Ok(ExitCode::SUCCESS)
}
