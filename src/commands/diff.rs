use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use census_analysis::VerdictSource;
use census_analysis::diff::{Diff, DiffInputs, Gate, GateOutcome};
use census_analysis::labels::Labels;
use census_data::Corpus;

use super::feed::FeedFlags;
use crate::{output, watch};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  mcp-census diff snapshot v4 mine.toml --attacks attacks.jsonl --fail-on lost-detection"
)]
pub struct Args {
    #[arg(help = super::INPUT_HELP)]
    input: PathBuf,
    /// The ruleset before the change: a built-in name, a ruleset file, or another scanner's verdict file
    base: PathBuf,
    /// The ruleset after it; --feed adds to this one only
    head: PathBuf,
    /// Labels of findings, as `review` writes them; adds precision
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Servers with tools marked `poisoned`; adds detection rates
    #[arg(long, value_name = "FILE")]
    attacks: Option<PathBuf>,
    /// Exit with 1 on newly-blocked, new-false-positive or lost-detection, each with an optional budget: newly-blocked=3
    #[arg(long, value_name = "GATE[=N]", value_delimiter = ',')]
    fail_on: Vec<Gate>,
    /// Run again whenever one of the files is saved
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    feed: FeedFlags,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// The full diff, without truncation
    Json,
    /// A pull-request comment
    Markdown,
}

pub fn run(args: Args) -> Result<ExitCode> {
    for gate in &args.fail_on {
        gate.require_inputs(args.labels.is_some(), args.attacks.is_some()).map_err(anyhow::Error::msg)?;
    }
    if args.watch {
        let files = [&args.input, &args.base, &args.head].into_iter().chain(&args.labels).chain(&args.attacks);
        let files: Vec<&Path> = files.map(PathBuf::as_path).collect();
        ensure!(!files.contains(&Path::new("-")), "--watch cannot read standard input twice; name a file");
        watch::rerun_on_change(&files, || run_diff(&args));
    }
    run_diff(&args)
}

fn run_diff(args: &Args) -> Result<ExitCode> {
    let mut sources = [VerdictSource::load(&args.base)?, VerdictSource::load(&args.head)?];
    args.feed.apply_or_fail(sources[1].ruleset_mut())?;
    let labels = args.labels.as_deref().map(Labels::read).transpose()?;
    let attacks = args.attacks.as_deref().map(Corpus::open).transpose()?;
    let ground_truth = DiffInputs { labels: labels.as_ref(), attacks: attacks.as_ref() };
    let diff = Diff::compute(&Corpus::open(&args.input)?, &sources, ground_truth, &args.fail_on)?;
    match args.format {
        Format::Text => output::print_document(
            &census_reports::diff::describe_diff(&diff).truncate_rows(output::MAX_TERMINAL_ROWS),
        )?,
        Format::Markdown => output::print_text(&census_reports::diff::render_comment(&diff))?,
        Format::Json => output::print_json(&diff)?,
    }
    for GateOutcome { gate: Gate { condition, max_count: budget }, count, .. } in
        diff.gates.iter().filter(|gate| gate.failed)
    {
        output::print_stderr(format!(
            "The gate {condition} failed: {count}, with a budget of {budget}. `explain` shows why a server changed."
        ));
    }
    Ok(ExitCode::from(u8::from(diff.has_failed_gate())))
}
