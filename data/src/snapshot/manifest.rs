//! The snapshot manifest and its verification.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest as _, Sha256};

use super::{MANIFEST_FILE_NAME, SERVERS_FILE_NAME};
use crate::{Digest, Error, Outcome, Result, escape_invisible, read_text};

/// The snapshot format version that this release writes, and the highest that it reads.
pub const FORMAT_VERSION: u64 = 1;

/// The contents of a snapshot's `manifest.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// The snapshot format version.
    pub format_version: u64,
    /// The version of mcp-census that wrote the snapshot.
    pub tool_version: String,
    /// The digest of the RFC 8785 serialization of all other keys, including the file hashes.
    pub digest: Digest,
    /// The reasons that the snapshot does not cover the whole registry; empty if it does.
    pub partial: Vec<String>,
    /// The crawl metadata. `None` for an import.
    pub crawl: Option<CrawlInfo>,
    /// The record counts.
    pub counts: Counts,
    /// The size and hash of each data file, by file name.
    pub files: BTreeMap<String, FileInfo>,
}

/// The metadata of the crawl that produced a snapshot.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CrawlInfo {
    /// The registry URL. `None` for a list of targets.
    pub registry: Option<String>,
    /// The start time.
    pub started_at: Timestamp,
    /// The end time.
    pub finished_at: Timestamp,
    /// The crawl settings.
    pub settings: Map<String, Value>,
    /// Set when the servers are a random sample, so that rates have sampling error.
    #[serde(default)]
    pub sampled: bool,
}

/// The record counts of a snapshot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    /// The number of registry entries.
    pub entries: u64,
    /// The number of servers.
    pub servers: u64,
    /// The number of servers whose outcome is `ok`.
    pub servers_answered: u64,
    /// The number of endpoints. A URL that several entries share is counted once per entry.
    pub endpoints: u64,
    /// The number of tools of servers whose outcome is `ok`.
    pub tools: u64,
    /// The number of endpoints with each outcome.
    pub outcomes: BTreeMap<Outcome, u64>,
}

/// The size and hash of a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    /// The file size.
    pub bytes: u64,
    /// In hex, as `sha256sum` prints it.
    #[serde(with = "hex")]
    pub sha256: [u8; 32],
}

impl FileInfo {
    /// Reads and hashes the file at `path`.
    pub fn compute(path: &Path) -> io::Result<Self> {
        let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
        let (mut hasher, mut bytes) = (Sha256::new(), 0);
        while let chunk @ [_, ..] = reader.fill_buf()? {
            let length = chunk.len();
            hasher.update(chunk);
            bytes += length as u64;
            reader.consume(length);
        }
        Ok(Self { bytes, sha256: hasher.finalize().into() })
    }
}

/// The prefix of the `partial` reason that quotes a name pattern, which may identify servers.
pub const NAME_FILTER_REASON_PREFIX: &str = "only names that match";
/// The prefix of the `partial` reason that quotes a registry cursor, which may identify a server.
pub const INCOMPLETE_LISTING_REASON_PREFIX: &str = "an unfinished walk";

/// The name of the snapshot subdirectory in a survey's output directory.
pub const SURVEY_SNAPSHOT_DIRECTORY: &str = "snapshot";

/// Whether `directory` contains a finalized snapshot.
pub fn is_finalized(directory: &Path) -> bool {
    [MANIFEST_FILE_NAME, SERVERS_FILE_NAME].iter().all(|name| directory.join(name).exists())
}

impl Manifest {
    /// Reads the manifest of the snapshot in `directory`, and verifies it and every data file.
    ///
    /// # Errors
    ///
    /// Fails if the manifest is missing or has a newer format version, or if a hash does not match.
    pub fn open(directory: &Path) -> Result<Self> {
        let create_corruption_error = |message: String| Error::CorruptSnapshot { path: directory.to_owned(), message };
        let convert_json_error = |error: serde_json::Error| {
            create_corruption_error(format!("{MANIFEST_FILE_NAME}: {}", escape_invisible(&error.to_string())))
        };
        let path = directory.join(MANIFEST_FILE_NAME);
        if !path.exists() {
            return Err(match directory.join(SURVEY_SNAPSHOT_DIRECTORY) {
                inner if inner.join(MANIFEST_FILE_NAME).exists() => {
                    Error::SurveyDirectory { path: directory.to_owned(), snapshot_directory: inner }
                }
                _ => Error::MissingManifest { path: directory.to_owned() },
            });
        }
        let fields: Map<String, Value> = serde_json::from_str(&read_text(&path)?).map_err(convert_json_error)?;
        if let Some(version) =
            fields.get("formatVersion").and_then(Value::as_u64).filter(|&version| version > FORMAT_VERSION)
        {
            return Err(Error::UnsupportedFormatVersion {
                path: directory.to_owned(),
                version,
                max_version: FORMAT_VERSION,
            });
        }
        let manifest = Self::deserialize(&fields).map_err(convert_json_error)?;
        if manifest.digest != compute_manifest_digest(fields) || !manifest.files.contains_key(SERVERS_FILE_NAME) {
            return Err(create_corruption_error(format!("{MANIFEST_FILE_NAME} does not match its own digest")));
        }
        for (name, expected) in &manifest.files {
            let message = match Path::new(name).file_name().map(|name| FileInfo::compute(&directory.join(name))) {
                Some(Ok(actual)) if actual == *expected => continue,
                Some(Err(error)) => format!("cannot be read ({error})"),
                _ => "does not match its SHA-256 in the manifest".to_owned(),
            };
            return Err(create_corruption_error(format!("{} {message}", escape_invisible(name))));
        }
        Ok(manifest)
    }

    pub(super) fn new(
        crawl: Option<CrawlInfo>,
        partial: Vec<String>,
        counts: Counts,
        files: BTreeMap<String, FileInfo>,
    ) -> Self {
        let tool_version = env!("CARGO_PKG_VERSION").to_owned();
        let digest = Digest([0; 32]);
        let manifest = Self { format_version: FORMAT_VERSION, tool_version, digest, partial, crawl, counts, files };
        let Ok(Value::Object(fields)) = serde_json::to_value(&manifest) else { unreachable!("a struct is an object") };
        Self { digest: compute_manifest_digest(fields), ..manifest }
    }
}

fn compute_manifest_digest(mut fields: Map<String, Value>) -> Digest {
    fields.remove("digest");
    Digest::compute_canonical(&fields)
}

impl Counts {
    pub(super) fn add(&mut self, other: &Self) {
        self.entries += other.entries;
        self.servers += other.servers;
        self.servers_answered += other.servers_answered;
        self.endpoints += other.endpoints;
        self.tools += other.tools;
        for (outcome, count) in &other.outcomes {
            *self.outcomes.entry(*outcome).or_default() += count;
        }
    }
}
