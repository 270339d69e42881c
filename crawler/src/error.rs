//! Errors that abort a crawl. A server's failure is not one: it is recorded as an outcome.

use std::path::PathBuf;

use census_data::escape_invisible;

/// An error that aborts a crawl or a fetch.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read, parsed or written.
    #[error(transparent)]
    File(#[from] census_data::Error),
    /// A setting has an invalid value.
    #[error("{0}")]
    Setting(String),
    /// A registry page could not be read.
    #[error("cannot read the registry at {url}: {}", escape_invisible(message))]
    Registry {
        /// The page's URL, with secrets redacted.
        url: String,
        /// The last failure's description.
        message: String,
    },
    /// A document could not be fetched.
    #[error("cannot fetch from {origin}: {}", escape_invisible(message))]
    Fetch {
        /// The URL's scheme, host and port.
        origin: String,
        /// The failure's description.
        message: String,
    },
    /// The registry failed after its first page. The crawl can be resumed.
    #[error("{0}; run the same command to resume, or add --allow-partial to finalize a partial snapshot")]
    IncompletePagination(Box<Error>),
    /// No registry entry was selected.
    #[error("nothing to crawl: the registry is empty, or no entry matches the filter")]
    NoEntries,
    /// None of this many selected entries has a remote endpoint.
    #[error("nothing to crawl: none of the registry's {0} selected entries has a remote endpoint")]
    NoEndpoints(usize),
    /// Another process has locked the journal in this directory.
    #[error("{}: another crawl is running in this directory", .0.display())]
    DirectoryLocked(PathBuf),
    /// The directory contains an unfinished crawl with different settings.
    #[error(
        "{}: contains an unfinished crawl with other settings, {scope}; repeat those, or choose another directory",
        directory.display()
    )]
    SettingsMismatch {
        /// The snapshot directory.
        directory: PathBuf,
        /// The unfinished crawl's settings, as JSON.
        scope: String,
    },
    /// This machine ran out of file descriptors, buffers or memory.
    #[error("this machine ran out of resources: {0}; to resume, raise the limit or lower --concurrency")]
    ResourcesExhausted(String),
    /// This machine has no network connectivity.
    #[error("this machine seems to have no network: {}; run the same command to resume", escape_invisible(.0))]
    Offline(String),
    /// The TLS configuration could not be built.
    #[error("cannot initialize TLS")]
    Tls(#[from] rustls::Error),
    /// The HTTP client could not be built.
    #[error("cannot initialize the HTTP client")]
    Client(#[source] reqwest::Error),
    /// The async runtime or its signal handler could not be started.
    #[error("cannot start the async runtime")]
    Runtime(#[source] std::io::Error),
}
