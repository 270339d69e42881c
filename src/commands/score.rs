use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use census_analysis::labels::Labels;
use census_analysis::{Evaluator, Scores, VerdictSource};
use census_data::Corpus;
use census_reports::{export, scores};
use census_rulesets::{Ruleset, Scanner};

use super::feed::{FeedFlags, FeedStatus};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-census score snapshot --ruleset v4 --format jsonl")]
pub struct Args {
    #[arg(help = super::INPUT_HELP)]
    input: PathBuf,
    /// A built-in name or a file; repeat it for a column each
    #[arg(long = "ruleset", value_name = "RULESET", default_value = census_rulesets::DEFAULT, value_delimiter = ',')]
    rulesets: Vec<PathBuf>,
    /// A label file; adds precision to the summary
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    feed: FeedFlags,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// The summary
    #[default]
    Text,
    /// The summary
    Markdown,
    /// The summary
    Json,
    /// One verdict a line
    Jsonl,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let corpus = Corpus::open(&args.input)?;
    let feed_status = match args.format {
        Format::Text => print_summary(&args, &corpus, output::Format::Text)?,
        Format::Markdown => print_summary(&args, &corpus, output::Format::Markdown)?,
        Format::Json => print_summary(&args, &corpus, output::Format::Json)?,
        Format::Jsonl => print_verdicts(&args, &corpus)?,
    };
    feed_status.ensure_applied()?;
    Ok(ExitCode::SUCCESS)
}

fn print_summary(args: &Args, corpus: &Corpus, format: output::Format) -> Result<FeedStatus> {
    let labels = args.labels.as_deref().map(Labels::read).transpose()?;
    let mut sources = VerdictSource::load_all(&args.rulesets)?;
    let feed_status = args.feed.apply_to_all(sources.iter_mut().filter_map(VerdictSource::ruleset_mut))?;
    format.print(&Scores::compute(corpus, &Evaluator::new(&sources), labels.as_ref())?, scores::describe_scores)?;
    Ok(feed_status)
}

fn print_verdicts(args: &Args, corpus: &Corpus) -> Result<FeedStatus> {
    let mut rulesets = args.rulesets.iter().map(|name| Ruleset::load(name)).collect::<Result<Vec<_>, _>>()?;
    let feed_status = args.feed.apply_to_all(&mut rulesets)?;
    let coverage = output::stream_stdout(|out| export::write_verdicts(corpus, &Scanner::new(&rulesets), out))?;
    if let Some(coverage) = coverage.filter(|coverage| coverage.count_unanswered() > 0) {
        output::print_stderr(scores::format_coverage(&coverage));
    }
    Ok(feed_status)
}
