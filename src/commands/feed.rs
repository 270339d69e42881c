//! The `feed` command, and the feed flags of other commands.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use census_data::{read_text, redact_url_path};
use census_rulesets::Ruleset;
use census_rulesets::feed::{self, Feed, FeedError, PrivateKey};
use jiff::Timestamp;

use crate::output;

const NO_RULESET_MESSAGE: &str = "--feed adds to a ruleset, not to a verdict file";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-census feed sign records.json --key feed.pem > feed.json")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Generate a signing key, and print its public key
    #[command(after_help = "Example:\n  mcp-census feed keygen feed.pem > feed.pub")]
    Keygen {
        /// A new file, which only you can read
        file: PathBuf,
    },
    /// Print a signed feed, valid for 24 hours
    #[command(after_help = "Example:\n  mcp-census feed sign records.json --key feed.pem > feed.json")]
    Sign {
        /// A JSON array of records, or an earlier feed
        records: PathBuf,
        /// An Ed25519 private key in PKCS#8 PEM
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
    },
    /// Check a feed; exit with 1 if it is refused
    #[command(after_help = "Example:\n  mcp-census feed verify feed.json --feed-key \"$(cat feed.pub)\"")]
    Verify {
        /// A URL or a file
        feed: String,
        /// The publisher's public key, in hex SPKI
        #[arg(long, value_name = "HEX")]
        feed_key: String,
    },
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::Keygen { file } => output::print_text(&format!("{}\n", PrivateKey::create(&file)?.public_key()))?,
        Action::Sign { records, key } => {
            let key = PrivateKey::read(&key)?;
            let (text, summary) = feed::sign(&read_text(&records)?, &key, Timestamp::now())
                .with_context(|| format!("{}: not signed", records.display()))?;
            output::print_text(&text)?;
            output::print_stderr(format!("{summary}\npublic key: {}", key.public_key()));
        }
        Action::Verify { feed, feed_key } => match load_feed(&feed, Some(&feed_key)) {
            Ok(feed) => output::print_text(&format!("{}\n", feed.summary))?,
            Err(error) => {
                output::print_stderr(format!("the feed is refused: {}", format_feed_error(&feed, &error)));
                return Ok(ExitCode::FAILURE);
            }
        },
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(clap::Args)]
pub struct FeedFlags {
    /// Add the threat records of this signed feed; if it is refused, exit with 2
    #[arg(long, value_name = "URL|FILE")]
    feed: Option<String>,
    /// The public key of the feed's publisher, in hex SPKI
    #[arg(long, value_name = "HEX", requires = "feed")]
    feed_key: Option<String>,
}

/// Whether a requested feed was applied.
#[must_use = "a refused feed must fail the command"]
pub struct FeedStatus {
    is_refused: bool,
}

impl FeedStatus {
    /// Call it once the result under the built-in records is printed.
    pub fn ensure_applied(&self) -> Result<()> {
        ensure!(!self.is_refused, "the feed of --feed was refused, so its records were not checked");
        Ok(())
    }
}

impl FeedFlags {
    /// On any failure only the built-in records apply, and the error is printed to standard error.
    pub fn apply_to_all<'r>(&self, rulesets: impl IntoIterator<Item = &'r mut Ruleset>) -> Result<FeedStatus> {
        let Some(source) = &self.feed else { return Ok(FeedStatus { is_refused: false }) };
        let mut rulesets = rulesets.into_iter().peekable();
        ensure!(rulesets.peek().is_some(), NO_RULESET_MESSAGE);
        let feed = load_feed(source, self.feed_key.as_deref());
        output::print_stderr(match &feed {
            Ok(feed) => feed.summary.to_string(),
            Err(error) => {
                format!("the feed is refused, so only the built-in records apply: {}", format_feed_error(source, error))
            }
        });
        rulesets.for_each(|ruleset| ruleset.add_feed(feed.as_ref()));
        Ok(FeedStatus { is_refused: feed.is_err() })
    }

    /// Adds the feed to `ruleset`, and fails if the feed is rejected.
    pub fn apply_or_fail(&self, ruleset: Option<&mut Ruleset>) -> Result<()> {
        if let Some(source) = &self.feed {
            let feed = load_feed(source, self.feed_key.as_deref());
            let feed = feed.map_err(|error| anyhow!("the feed is refused: {}", format_feed_error(source, &error)))?;
            ruleset.context(NO_RULESET_MESSAGE)?.add_feed(Ok(&feed));
            output::print_stderr(feed.summary.to_string());
        }
        Ok(())
    }
}

fn format_feed_error(source: &str, error: &FeedError) -> String {
    match error {
        FeedError::Unreadable(message) => message.clone(),
        _ => format!("{}: {error}", redact_url_path(Path::new(source)).display()),
    }
}

fn load_feed(source: &str, key: Option<&str>) -> Result<Feed, FeedError> {
    let key = key.ok_or(FeedError::NoKey)?.parse()?;
    let bytes = if source.contains("://") {
        let url = census_crawler::parse_http_url(source).map_err(FeedError::Unreadable)?;
        census_crawler::fetch_document(&url, feed::MAX_BYTES + 1)
            .map_err(|error| FeedError::Unreadable(error.to_string()))?
    } else {
        feed::read_file(Path::new(source))?
    };
    Feed::verify(&bytes, &key, Timestamp::now())
}
