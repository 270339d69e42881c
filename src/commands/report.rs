use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use census_analysis::census::{Census, ReportInputs};
use census_data::Corpus;
use census_reports::report::{self, OutputDirectory};

use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-census report snapshot --out report --previous last-month/snapshot")]
pub struct Args {
    #[arg(help = super::INPUT_HELP)]
    input: PathBuf,
    /// The output directory. An existing report there is replaced, and other files are not modified
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    flags: ReportFlags,
}

#[derive(clap::Args)]
pub struct ReportFlags {
    /// A built-in name or a file; repeat it for a column each. Drift is evaluated under the last
    #[arg(long = "ruleset", value_name = "RULESET", default_values = ["v3", "v4", census_rulesets::DEFAULT], value_delimiter = ',')]
    rulesets: Vec<PathBuf>,
    /// Adds the precision of the blocks, by these labels
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Adds how many of these poisoned tools each ruleset blocks
    #[arg(long, value_name = "FILE")]
    attacks: Option<PathBuf>,
    /// Adds what changed since this earlier snapshot
    #[arg(long, value_name = "SNAPSHOT")]
    previous: Option<PathBuf>,
    /// Name servers and quote their text, with a table of findings. Tell their operators before you publish
    #[arg(long)]
    name_servers: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let report_inputs = args.flags.load_inputs()?;
    args.flags.write_report(&args.input, &report_inputs, &args.out)
}

impl ReportFlags {
    pub fn load_inputs(&self) -> Result<ReportInputs> {
        Ok(ReportInputs::load(
            &self.rulesets,
            self.labels.as_deref(),
            self.attacks.as_deref(),
            self.previous.as_deref(),
        )?)
    }

    pub fn write_report(&self, input: &Path, report_inputs: &ReportInputs, output_path: &Path) -> Result<ExitCode> {
        let directory = OutputDirectory::open(output_path)?;
        let census = Census::compute(&Corpus::open_rereadable(input)?, report_inputs, self.name_servers)?;
        let files = report::render_files(&census);
        directory.replace(&files)?;
        if let Some(Ok(path)) = report::find_stray_files(output_path, &files).next() {
            let path = output_path.join(path);
            output::print_stderr(format!(
                "warning: {} is not part of the report; `verify` lists such files and fails",
                path.display()
            ));
        }
        output::print_document(&report::describe_totals(&census))?;
        output::print_stderr(format!("Report: {}", output_path.join(report::HTML_FILE).display()));
        Ok(ExitCode::SUCCESS)
    }

    pub fn into_paths(self) -> impl Iterator<Item = PathBuf> {
        self.rulesets.into_iter().chain([self.labels, self.attacks, self.previous].into_iter().flatten())
    }
}
