//! Records, digests, snapshots and input formats of mcp-census.
//!
//! ```no_run
//! use std::path::Path;
//!
//! let corpus = census_data::Corpus::open(Path::new("servers.jsonl"))?;
//! let mut tool_count = 0;
//! corpus.map(|server| server.tools.len(), |count| tool_count += count)?;
//! println!("{tool_count} tools");
//! # Ok::<(), census_data::Error>(())
//! ```

#![deny(missing_docs)]
#![warn(unreachable_pub)]

mod atomic_file;
mod case_insensitive;
mod digest;
mod domain;
mod endpoint;
mod entry;
mod error;
mod input;
pub mod json;
pub mod limits;
mod paging;
mod redact;
mod server;
mod simd;
pub mod snapshot;
pub mod spreadsheet;
mod text;
mod tool;

pub use atomic_file::{AtomicFile, lock_for_update, write_atomically};
pub use digest::Digest;
pub use domain::get_registrable_domain;
pub use endpoint::{Endpoint, EndpointView, Outcome, ProbeResult, Transport};
pub use entry::{EntryStatus, Package, RegistryEntry, Remote};
pub use error::{Error, Result};
pub use input::Corpus;
pub use paging::{CursorError, find_next_cursor};
pub use redact::{
    REDACTED, UrlSecret, find_url_end, is_secret_key, is_secret_value, is_url_terminator, redact_url_path,
    redact_url_secrets, split_url_secrets,
};
pub use server::Server;
pub use simd::load_window;
pub use text::{escape_invisible, get_line_number, has_invisible, is_invisible, read_non_empty_text, read_text};
pub use tool::{Tool, ToolField, is_same_key};
