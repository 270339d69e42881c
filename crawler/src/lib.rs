//! The registry crawler and MCP probe of mcp-census.
//!
//! `registry` yields entries, `scheduler` selects the next endpoint, `mcp` lists its tools through `net`, and
//! `state` journals the result and finalizes the snapshot. `crawl` is the main loop. Retries, backoff and protocol
//! fallbacks are logged as `tracing` events.
//!
//! ```no_run
//! use census_crawler::{PUBLIC_REGISTRY, Settings, Source, UserUrl};
//!
//! let registry = UserUrl::parse(PUBLIC_REGISTRY)?;
//! let settings = Settings { source: Source::Registry(Box::new(registry)), ..Settings::default() };
//! let manifest = census_crawler::crawl("snapshot".as_ref(), &settings)?;
//! println!("{}", manifest.digest);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(missing_docs)]
#![warn(unreachable_pub)]

mod attempt;
mod crawl;
mod direct;
mod error;
mod journal;
mod limits;
mod list_file;
mod mcp;
mod net;
mod plan;
mod progress;
mod registry;
mod scheduler;
mod settings;
mod state;
mod summary;
mod unconfirmed_failures;
mod user_url;

use std::path::Path;

use census_data::ProbeResult;
use census_data::snapshot::Manifest;
pub use url::Url;

pub use self::error::Error;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use self::mcp::fuzzing;
pub use self::net::parse_http_url;
pub use self::plan::Plan;
pub use self::registry::{TargetList, read_targets};
pub use self::settings::{NamePattern, PUBLIC_REGISTRY, SampleOptions, Selection, Settings, Source};
pub use self::summary::format_summary;
pub use self::user_url::UserUrl;

/// Crawls into `directory` and finalizes the snapshot. An unfinished crawl in `directory` is resumed.
///
/// # Errors
///
/// Fails on invalid settings, an unreadable registry or a local failure. A server's failure is a recorded outcome.
pub fn crawl(directory: &Path, settings: &Settings) -> Result<Manifest, Error> {
    block_on(crawl::run_crawl(directory, settings))
}

/// Reads the registry and computes what [`crawl()`] would do, without probing a server or writing a file.
///
/// # Errors
///
/// Fails on invalid settings, an unreadable registry, or a selection without endpoints.
pub fn compute_plan(settings: &Settings) -> Result<Plan, Error> {
    block_on(plan::compute_plan(settings))
}

/// Lists each URL's tools as a crawl would, without writing a file. Returns one result per URL, in input order.
///
/// # Errors
///
/// Fails only on a local failure, such as file descriptor exhaustion.
pub fn list_tools(urls: &[Url], allow_private: bool) -> Result<Vec<ProbeResult>, Error> {
    block_on(direct::list_tools(urls, allow_private))
}

/// Fetches the first `max_bytes` of a user-specified `url`, at any address.
///
/// # Errors
///
/// Fails on a network error, a timeout or a non-2xx status. The error contains only the origin of `url`.
pub fn fetch_document(url: &Url, max_bytes: usize) -> Result<Vec<u8>, Error> {
    block_on(direct::fetch_document(url, max_bytes))
}

fn block_on<T>(future: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Runtime::new().map_err(Error::Runtime)?;
    let output = runtime.block_on(future);
    // A DNS lookup cannot be cancelled, and one that hangs must not delay the exit.
    runtime.shutdown_background();
    output
}
