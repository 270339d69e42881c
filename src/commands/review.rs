use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use census_analysis::labels::Labels;
use census_analysis::{Evaluator, VerdictSource, review};
use census_data::{Corpus, write_atomically};

use crate::{output, prompt};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  mcp-census review snapshot --labels labels.csv\n  \
                        mcp-census review snapshot --labels labels.csv --export todo.csv\n  \
                        mcp-census review --labels labels.csv --import todo.csv")]
pub struct Args {
    #[arg(help = super::INPUT_HELP, required_unless_present = "import")]
    input: Option<PathBuf>,
    /// The label file; created if it does not exist
    #[arg(long, value_name = "FILE", default_value = "labels.csv")]
    labels: PathBuf,
    /// The ruleset whose blocking findings to review: a built-in name or a file; may be repeated
    #[arg(long = "ruleset", value_name = "RULESET", default_value = census_rulesets::DEFAULT, value_delimiter = ',')]
    rulesets: Vec<PathBuf>,
    /// Write the unlabelled findings as CSV, to be filled in; - for standard output
    #[arg(long, value_name = "FILE", conflicts_with = "import")]
    export: Option<PathBuf>,
    /// Add the verdicts in a filled-in CSV to the labels
    #[arg(long, value_name = "FILE")]
    import: Option<PathBuf>,
    /// The reviewer name to record with each label
    #[arg(long, value_name = "NAME", env = "USER", default_value = "", hide_default_value = true)]
    who: String,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let saved_count = match &args.import {
        Some(worksheet_path) => Labels::read(worksheet_path)?.merge_into(&args.labels, &args.who)?,
        None => {
            let (input, sources) = (args.input.unwrap_or_default(), VerdictSource::load_all(&args.rulesets)?);
            let labels = Labels::read_or_new(&args.labels)?;
            let (questions, coverage) =
                review::collect_unlabelled(&Corpus::open(&input)?, &Evaluator::new(&sources), &labels)?;
            if coverage.without_verdict > 0 {
                output::print_stderr(census_reports::scores::format_coverage(&coverage));
            }
            output::print_stderr(format!("Wordings without a label: {}", questions.len()));
            match args.export {
                Some(file) => return export_worksheet(&review::create_worksheet(&questions).to_csv(), file),
                None => prompt::prompt_for_labels(&questions, &args.labels, &args.who)?,
            }
        }
    };
    output::print_stderr(format!("Labels saved in {}: {saved_count}", args.labels.display()));
    Ok(ExitCode::SUCCESS)
}

fn export_worksheet(csv: &[u8], file: PathBuf) -> Result<ExitCode> {
    if file == *"-" {
        output::print_text(str::from_utf8(csv)?)?;
    } else {
        let has_content = !Labels::read_or_new(&file).is_ok_and(|labels| labels.is_empty());
        ensure!(!has_content, "{}: exists and is not a blank worksheet; choose another name", file.display());
        write_atomically(&file, csv)?;
    }
    Ok(ExitCode::SUCCESS)
}
