//! `crawl`: crawls a registry into a snapshot.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use census_crawler::{NamePattern, PUBLIC_REGISTRY, SampleOptions, Selection, Settings, Source, UserUrl};
use census_data::snapshot::Manifest;

use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-census crawl --out snapshot --contact you@example.org")]
pub struct Args {
    /// The snapshot directory. An unfinished crawl in it is resumed
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    out: Option<PathBuf>,
    #[command(flatten)]
    flags: CrawlFlags,
}

#[derive(clap::Args)]
pub struct CrawlFlags {
    /// The registry's base URL
    // No `value_parser`: clap's error would quote the URL with its credentials.
    #[arg(long, value_name = "URL", default_value = PUBLIC_REGISTRY)]
    registry: String,
    /// Crawl the URLs in this file, one per line, instead of a registry
    #[arg(long, value_name = "FILE", conflicts_with_all = ["registry", "latest_only"])]
    targets: Option<PathBuf>,
    /// Request latest versions only: fewer pages, but omits names with no version marked latest
    #[arg(long)]
    latest_only: bool,
    /// Keep only the entries whose name matches: a wildcard like `io.github.acme/*`, or a regular expression
    #[arg(long, value_name = "PATTERN")]
    only: Option<NamePattern>,
    /// Stop after the first N servers
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Sample N servers at random from the whole registry
    #[arg(long, value_name = "N", conflicts_with = "limit")]
    sample: Option<NonZeroUsize>,
    /// The random seed for --sample
    #[arg(long, value_name = "S", default_value_t = 0, requires = "sample")]
    seed: u64,
    /// Finalize a partial snapshot if the registry fails after its first page
    #[arg(long)]
    allow_partial: bool,
    /// Maximum endpoints probed concurrently
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_CONCURRENCY)]
    concurrency: NonZeroUsize,
    /// Maximum concurrent requests to one host
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_PER_HOST_CONCURRENCY)]
    per_host_concurrency: NonZeroUsize,
    /// Maximum requests per second to one host; 0 disables the limit
    #[arg(long, value_name = "N", default_value_t = Settings::DEFAULT_PER_HOST_RATE, value_parser = parse_non_negative)]
    per_host_rate: f64,
    /// The timeout of one attempt on one endpoint, excluding rate-limit delays
    #[arg(long, value_name = "SECONDS", default_value_t = Settings::DEFAULT_TIMEOUT_SECONDS, value_parser = parse_timeout)]
    timeout: f64,
    /// Maximum cumulative Retry-After delay for one host
    #[arg(long, value_name = "SECONDS", default_value_t = Settings::DEFAULT_MAX_WAIT_SECONDS, value_parser = parse_non_negative)]
    max_wait: f64,
    /// Allow endpoints on private and loopback addresses
    #[arg(long)]
    allow_private: bool,
    /// A URL or e-mail address for the User-Agent, at which operators can reach you
    #[arg(long, value_name = "ADDRESS", env = "MCP_CENSUS_CONTACT")]
    contact: Option<String>,
    /// Hosts and URL prefixes to exclude, one per line
    #[arg(long, value_name = "FILE")]
    opt_out: Option<PathBuf>,
    /// Additional trusted certificate authorities, in PEM format
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Read the registry and print the plan and its minimum duration, without probing any server
    #[arg(long)]
    pub dry_run: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output_directory = args.out.unwrap_or_default();
    if let Some(manifest) = run_crawl(&output_directory, &args.flags)? {
        output::print_text(&census_crawler::format_summary(&output_directory, &manifest).to_string())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A dry run prints its plan and returns `None`.
pub fn run_crawl(output_directory: &Path, flags: &CrawlFlags) -> Result<Option<Manifest>> {
    let settings = flags.build_settings()?;
    if flags.dry_run {
        output::print_text(&census_crawler::compute_plan(&settings)?.to_string())?;
        return Ok(None);
    }
    Ok(Some(census_crawler::crawl(output_directory, &settings)?))
}

impl CrawlFlags {
    fn build_settings(&self) -> Result<Settings> {
        Ok(Settings {
            source: match &self.targets {
                Some(path) => Source::Targets(census_crawler::read_targets(path)?),
                None => Source::Registry(
                    UserUrl::parse(&self.registry).map_err(|message| anyhow!("--registry: {message}"))?.into(),
                ),
            },
            latest_only: self.latest_only,
            selection: Selection {
                only: self.only.clone(),
                limit: self.limit,
                sample: self.sample.map(|size| SampleOptions { size, seed: self.seed }),
            },
            allow_partial: self.allow_partial,
            concurrency: self.concurrency,
            per_host_concurrency: self.per_host_concurrency,
            per_host_rate: Some(self.per_host_rate).filter(|rate| *rate > 0.0),
            timeout: Duration::from_secs_f64(self.timeout),
            max_wait: Duration::from_secs_f64(self.max_wait),
            allow_private: self.allow_private,
            contact: self.contact.clone().filter(|contact| !contact.trim().is_empty()),
            opt_out: self.opt_out.clone(),
            ca_file: self.ca_file.clone(),
        })
    }
}

fn parse_non_negative(text: &str) -> Result<f64, &'static str> {
    let is_in_range = |number: &f64| *number == 0.0 || (0.001..=1e9).contains(number);
    text.parse().ok().filter(is_in_range).ok_or("expected 0, or a number from 0.001 to a billion")
}

fn parse_timeout(text: &str) -> Result<f64, &'static str> {
    parse_non_negative(text).ok().filter(|seconds| *seconds > 0.0).ok_or("expected a number of seconds above 0")
}
