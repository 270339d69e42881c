use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use census_analysis::{Evaluator, VerdictSource};
use census_data::Corpus;
use census_reports::tables::QueryOutput;

use crate::output;
use crate::tables::run_query;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-census query snapshot \"SELECT rule, count(*) AS n FROM findings GROUP BY rule ORDER BY n DESC\"
  mcp-census query snapshot \"SELECT * FROM servers WHERE blocked\" --format csv")]
pub struct Args {
    #[arg(help = super::INPUT_HELP)]
    input: PathBuf,
    /// One SELECT over the tables servers, tools and findings
    sql: String,
    /// A built-in name or a file; repeat it for several
    #[arg(long = "ruleset", value_name = "RULESET", default_value = census_rulesets::DEFAULT, value_delimiter = ',')]
    rulesets: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Csv,
    Json,
    Jsonl,
    Markdown,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let sources = VerdictSource::load_all(&args.rulesets)?;
    let results = QueryOutput(run_query(&Corpus::open(&args.input)?, &Evaluator::new(&sources), &args.sql)?);
    match args.format {
        Format::Text => output::print_document(&results.to_document())?,
        Format::Csv => _ = output::stream_stdout(|out| results.write_csv(out))?,
        Format::Json => _ = output::stream_stdout(|out| results.write_json(out))?,
        Format::Jsonl => _ = output::stream_stdout(|out| results.write_jsonl(out))?,
        Format::Markdown => output::print_text(&results.to_document().to_markdown())?,
    }
    Ok(ExitCode::SUCCESS)
}
