use std::io::{IsTerminal, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use census_analysis::table::{CorpusTable, TableFormat};
use census_analysis::{Evaluator, VerdictSource};
use census_data::Corpus;
use census_reports::export;
use census_reports::tables::{CsvFormat, TableExport, write_servers_to_file};
use clap::ValueEnum;

use crate::output;
use crate::tables::get_parquet_format;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-census export snapshot --format jsonl > servers.jsonl
  mcp-census export snapshot --format csv --table findings > findings.csv
  mcp-census export snapshot --format parquet --ruleset v3,v4 --out tables")]
pub struct Args {
    #[arg(help = super::INPUT_HELP)]
    input: PathBuf,
    /// [default: as --out ends, otherwise jsonl]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// servers, tools or findings [default: all three into a directory, otherwise servers]
    #[arg(long, value_parser = parse_table)]
    table: Option<CorpusTable>,
    /// A built-in name or a file, for the verdicts in CSV and Parquet; repeat it for several
    #[arg(long = "ruleset", value_name = "RULESET", default_value = census_rulesets::DEFAULT, value_delimiter = ',')]
    rulesets: Vec<PathBuf>,
    /// A file, or a directory for the tables; only an earlier export is replaced [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    /// Whole records, which every command reads again
    #[default]
    Jsonl,
    Csv,
    Parquet,
}

fn parse_table(name: &str) -> Result<CorpusTable, &'static str> {
    name.parse().map_err(|_| "expected servers, tools or findings")
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    args.out.take_if(|out| out == "-");
    let format_from_extension =
        args.out.as_ref().and_then(|out| Format::from_str(out.extension()?.to_str()?, true).ok());
    let format = args.format.or(format_from_extension).unwrap_or_default();
    ensure!(
        format_from_extension.is_none_or(|format_from_extension| format_from_extension == format),
        "--out ends like another format than --format; change one of them"
    );
    let corpus = Corpus::open(&args.input)?;
    match format {
        Format::Jsonl => export_records(&corpus, &args)?,
        Format::Csv => export_tables(&corpus, &args, &CsvFormat)?,
        Format::Parquet => {
            ensure!(args.out.is_some() || !stdout().is_terminal(), "Parquet is not text; give --out or redirect it");
            export_tables(&corpus, &args, get_parquet_format()?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn export_records(corpus: &Corpus, args: &Args) -> Result<()> {
    ensure!(args.table.is_none(), "--table needs --format csv or parquet");
    Ok(match &args.out {
        Some(file) => write_servers_to_file(corpus, file),
        None => output::stream_stdout(|out| export::write_servers(corpus, out)).map(drop),
    }?)
}

fn export_tables(corpus: &Corpus, args: &Args, format: &dyn TableFormat) -> Result<()> {
    let sources = VerdictSource::load_all(&args.rulesets)?;
    let export = TableExport { corpus, evaluator: &Evaluator::new(&sources), format, table: args.table };
    Ok(match &args.out {
        Some(path) => export.write_to_path(path),
        None => output::stream_stdout(|out| export.write_to_stream(out)).map(drop),
    }?)
}
