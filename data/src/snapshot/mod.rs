//! The snapshot: an immutable directory of zstd JSON Lines files and their manifest.

mod import;
mod lines;
mod manifest;
mod merge;
mod writer;

pub use import::import;
pub use manifest::{
    Counts, CrawlInfo, FORMAT_VERSION, FileInfo, INCOMPLETE_LISTING_REASON_PREFIX, Manifest, NAME_FILTER_REASON_PREFIX,
    SURVEY_SNAPSHOT_DIRECTORY, is_finalized,
};
pub use merge::EntryProbeResults;
pub use writer::SnapshotWriter;

/// The manifest's file name. It is written last, so its presence marks a finalized snapshot.
pub const MANIFEST_FILE_NAME: &str = "manifest.json";
/// The name of the file with one line per server, including its tools.
pub const SERVERS_FILE_NAME: &str = "servers.jsonl.zst";
/// The name of the file with one line per registry entry, as received. Only a crawl writes it.
pub const ENTRIES_FILE_NAME: &str = "entries.jsonl.zst";
