use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use census_analysis::grep::GrepResult;
use census_data::Corpus;
use census_rulesets::{Ruleset, Surface};

use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-census grep snapshot '\\bprivate[_ ]key' --surface description")]
pub struct Args {
    #[arg(help = super::INPUT_HELP)]
    input: PathBuf,
    /// A regular expression, in the syntax of a rule's pattern
    pattern: String,
    /// The ruleset whose text normalization applies: a built-in name or a file
    #[arg(long, default_value = census_rulesets::DEFAULT)]
    ruleset: PathBuf,
    /// The surfaces to search: name, description, schema, title, outputSchema, annotations, _meta, other or instructions
    /// [default: all that the ruleset reads]
    #[arg(long = "surface", value_name = "SURFACE", value_delimiter = ',', value_parser = parse_surface)]
    surfaces: Vec<Surface>,
    /// Match case-sensitively
    #[arg(long)]
    case_sensitive: bool,
    /// The maximum number of servers to show samples from
    #[arg(long, value_name = "N", default_value_t = 20)]
    samples: usize,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: output::Format,
}

fn parse_surface(name: &str) -> Result<Surface, &'static str> {
    name.parse().map_err(|_| "expected a surface such as name, description or schema; --help lists them")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let pattern = Ruleset::load(&args.ruleset)?
        .compile_single_pattern(&args.pattern, args.case_sensitive, &args.surfaces)
        .map_err(anyhow::Error::msg)?;
    let grep = GrepResult::search_corpus(&Corpus::open(&args.input)?, pattern)?;
    args.format.print(&grep, |grep| census_reports::matches::describe_grep(grep, args.samples))?;
    Ok(ExitCode::SUCCESS)
}
