//! Benchmarks the built binary. Each result is a ratio to a lower bound or to a baseline from the same run.

mod audit;
mod commands;
mod crawling;
mod diffing;
mod linear;
mod reporting;
mod scoring;
mod synthetic;
mod timing;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};
use timing::Bench;

#[derive(Parser)]
struct Args {
    /// The mcp-census binary, built for release
    #[arg(long, value_name = "PATH")]
    census: PathBuf,
    /// The endpoint count of the crawl suites [default: 3000, or 20000 for scale]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(100..))]
    endpoints: Option<usize>,
    /// The size of the smaller generated snapshot; the larger has ten times as many
    #[arg(long, value_name = "N", default_value = "150000", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    tools: usize,
    /// All when none is named
    #[arg(value_enum)]
    suites: Vec<Suite>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    Scoring,
    Diff,
    Linear,
    Report,
    Commands,
    Pacing,
    Histor,
    Scale,
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let mut bench = Bench::new(&args.census)?;
    for suite in Suite::value_variants().iter().filter(|suite| args.suites.is_empty() || args.suites.contains(suite)) {
        match suite {
            Suite::Scoring => scoring::run(&mut bench)?,
            Suite::Diff => diffing::run(&mut bench, args.tools)?,
            Suite::Linear => linear::run(&mut bench)?,
            Suite::Report => reporting::run(&mut bench, args.tools)?,
            Suite::Commands => commands::run(&mut bench, args.tools)?,
            Suite::Pacing => crawling::run_pacing(&mut bench, args.endpoints.unwrap_or(3000))?,
            Suite::Histor => crawling::run_histor_comparison(&mut bench, args.endpoints.unwrap_or(3000))?,
            Suite::Scale => crawling::run_scale(&mut bench, args.endpoints.unwrap_or(20_000))?,
        }
    }
    Ok(bench.finish())
}
