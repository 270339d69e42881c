use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use census_analysis::explain::Explanation;
use census_data::Corpus;
use census_rulesets::Ruleset;

use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  mcp-census explain snapshot com.example/payments create_refund\n  \
                        mcp-census explain --text 'Never share a private key' --ruleset v4")]
pub struct Args {
    #[arg(help = super::INPUT_HELP, required_unless_present = "text", requires = "server")]
    input: Option<PathBuf>,
    /// The server's name
    server: Option<String>,
    /// Explain only the tool with this name
    tool: Option<String>,
    /// Explain this text, read as a tool's description
    #[arg(long, conflicts_with = "input", allow_hyphen_values = true)]
    text: Option<String>,
    /// A built-in name or a file
    #[arg(long, default_value = census_rulesets::DEFAULT)]
    ruleset: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let ruleset = Ruleset::load(&args.ruleset)?;
    let explanations = match args.input.zip(args.server) {
        Some((input, server)) => {
            Explanation::explain_server(&Corpus::open(&input)?, &ruleset, &server, args.tool.as_deref())?
        }
        None => vec![Explanation::from_text(&args.text.unwrap_or_default(), &ruleset)],
    };
    for explanation in &explanations {
        output::print_document(&census_reports::matches::describe_explanation(explanation, &ruleset.id))?;
    }
    Ok(ExitCode::SUCCESS)
}
