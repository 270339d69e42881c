//! The subcommands, one per module.

mod access;
mod completions;
mod crawl;
mod diff;
mod drift;
mod explain;
mod export;
mod feed;
mod grep;
mod import;
mod inventory;
mod man;
mod pins;
mod query;
mod report;
mod review;
mod rules;
mod score;
mod survey;
mod targets;
mod verify;
mod vet;

use std::process::ExitCode;

use anyhow::Result;

const INPUT_HELP: &str =
    "A snapshot directory, a file of servers or tools (plain, .gz or .zst), or - for standard input";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Crawl the registry, compare v3 with v4 and write a report, in one step
    Survey(survey::Args),
    /// Compare two rulesets on one corpus
    Diff(diff::Args),
    /// Score a corpus: a summary, or one verdict a server
    Score(score::Args),
    /// Copy, list, check, stress and import rulesets
    Rules(rules::Args),
    /// Show every match on one server or text, and whether it was kept or dropped
    Explain(explain::Args),
    /// Search a corpus for a pattern
    Grep(grep::Args),
    /// Label the blocking findings that have no label yet
    #[command(alias = "label")]
    Review(review::Args),
    /// Request tools/list from every endpoint in the registry, and write a snapshot
    Crawl(crawl::Args),
    /// List what changed between crawls
    Drift(drift::Args),
    /// Write a report on a corpus, as HTML, Markdown, CSV and JSON
    Report(report::Args),
    /// Check a snapshot against its manifest, or recompute a report
    Verify(verify::Args),
    /// Create a snapshot from files of servers
    Import(import::Args),
    /// Write a corpus out as JSON Lines, CSV or Parquet
    Export(export::Args),
    /// Run SQL on a corpus's servers, tools and findings
    Query(query::Args),
    /// Decide whether your own servers may be used, with all four gates
    Vet(vet::Args),
    /// Approve servers, and detect when they change
    Pins(pins::Args),
    /// Preview the allow, ask and block decisions of access rules
    Access(access::Args),
    /// List the servers that your MCP clients are configured with, and their registry status
    Inventory(inventory::Args),
    /// Sign and verify a feed of threat records
    Feed(feed::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Print the man page, or write one for every command
    Man(man::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Survey(args) => survey::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Score(args) => score::run(args),
            Self::Rules(args) => rules::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Grep(args) => grep::run(args),
            Self::Review(args) => review::run(args),
            Self::Crawl(args) => crawl::run(args),
            Self::Drift(args) => drift::run(args),
            Self::Report(args) => report::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Import(args) => import::run(args),
            Self::Export(args) => export::run(args),
            Self::Query(args) => query::run(args),
            Self::Vet(args) => vet::run(args),
            Self::Pins(args) => pins::run(args),
            Self::Access(args) => access::run(args),
            Self::Inventory(args) => inventory::run(args),
            Self::Feed(args) => feed::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
        }
    }
}
