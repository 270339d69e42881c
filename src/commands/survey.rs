use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use census_data::snapshot::{MANIFEST_FILE_NAME, SURVEY_SNAPSHOT_DIRECTORY};
use census_reports::report::OutputDirectory;

use super::crawl::{CrawlFlags, run_crawl};
use super::report::ReportFlags;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-census survey --out census --contact you@example.org")]
pub struct Args {
    /// The output directory for `snapshot` and `report`. An unfinished survey there is resumed [default: census-YYYY-MM-DD]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Crawl")]
    crawl: CrawlFlags,
    #[command(flatten, next_help_heading = "Report")]
    report: ReportFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output_directory = args.out.unwrap_or_else(|| jiff::Timestamp::now().strftime("census-%F").to_string().into());
    let (snapshot, report) = (output_directory.join(SURVEY_SNAPSHOT_DIRECTORY), output_directory.join("report"));
    let report_inputs = args.report.load_inputs()?;
    report_inputs.validate()?;
    let is_report_missing = !OutputDirectory::open(&report)?.is_complete();
    if is_report_missing && snapshot.join(MANIFEST_FILE_NAME).exists() && !args.crawl.dry_run {
        output::print_stderr(format!("{} is already finalized, so only the report is written.", snapshot.display()));
    } else if run_crawl(&snapshot, &args.crawl)?.is_none() {
        return Ok(ExitCode::SUCCESS);
    }
    args.report.write_report(&snapshot, &report_inputs, &report)
}
