//! The error type of file operations.

use std::fs::TryLockError;
use std::io;
use std::path::{Path, PathBuf};

use crate::escape_invisible;
use crate::json::SyntaxError;

/// A result whose error type defaults to [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to read or write a file. The message starts with the path.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An I/O operation failed.
    #[error("{}: {error}{}", path.display(), get_io_hint(error))]
    Io {
        /// The path of the file or directory.
        path: PathBuf,
        /// The I/O error. It is part of the message instead of a `source`, because the hint must follow it.
        error: io::Error,
    },
    /// A line of the file is invalid.
    #[error("{}: line {line}: {message}", path.display())]
    Malformed {
        /// The path of the file or directory.
        path: PathBuf,
        /// The 1-based line number.
        line: usize,
        /// The description of the error.
        message: String,
    },
    /// The file is invalid for a reason that is specific to the caller.
    #[error("{}: {message}", path.display())]
    InvalidInput {
        /// The path of the file or directory.
        path: PathBuf,
        /// The description of the error.
        message: String,
    },
    /// A snapshot fails verification against its manifest.
    #[error("{}: the snapshot is corrupt: {message}; fetch or crawl it again", path.display())]
    CorruptSnapshot {
        /// The path of the file or directory.
        path: PathBuf,
        /// The check that failed.
        message: String,
    },
    /// The directory has no snapshot manifest.
    #[error("{}: is not a snapshot: it has no manifest.json; if a crawl was stopped here, run it again", path.display())]
    MissingManifest {
        /// The path of the file or directory.
        path: PathBuf,
    },
    /// The directory is the output of a survey, not the snapshot inside it.
    #[error("{}: is a survey's directory; name {}", path.display(), snapshot_directory.display())]
    SurveyDirectory {
        /// The path of the file or directory.
        path: PathBuf,
        /// The survey's snapshot.
        snapshot_directory: PathBuf,
    },
    /// The snapshot was written by a newer release.
    #[error("{}: has format version {version}, and this release reads up to {max_version}; upgrade", path.display())]
    UnsupportedFormatVersion {
        /// The path of the file or directory.
        path: PathBuf,
        /// The version in the manifest.
        version: u64,
        /// The highest supported version.
        max_version: u64,
    },
    /// The HISTOR data set has an unsupported version.
    #[error("{}: is a HISTOR data set {}, and this release reads {expected}", path.display(), escape_invisible(version))]
    UnsupportedHistorVersion {
        /// The path of the file or directory.
        path: PathBuf,
        /// The version in the manifest.
        version: String,
        /// The supported version.
        expected: &'static str,
    },
    /// The input has no server records.
    #[error("{}: contains no servers", path.display())]
    NoServers {
        /// The path of the file or directory.
        path: PathBuf,
    },
    /// Every server of a HISTOR data set is delisted.
    #[error("{}: contains no servers that are still listed", path.display())]
    NoListedServers {
        /// The path of the file or directory.
        path: PathBuf,
    },
    /// A server's tools or endpoints are not valid JSON, or exceed the nesting limit.
    #[error("{}: {}", path.display(), escape_invisible(name))]
    InvalidServerJson {
        /// The path of the file or directory.
        path: PathBuf,
        /// The name of the server.
        name: String,
        /// The syntax error.
        source: SyntaxError,
    },
    /// The lock on the snapshot directory could not be acquired.
    #[error("{}: another command is writing a snapshot here", path.display())]
    SnapshotLocked {
        /// The path of the file or directory.
        path: PathBuf,
        /// The locking error.
        source: TryLockError,
    },
    /// The output directory has a file that a snapshot would overwrite.
    #[error("{}: already contains a file named {file_name}; choose another directory", path.display())]
    SnapshotFileExists {
        /// The path of the file or directory.
        path: PathBuf,
        /// The name of the existing file.
        file_name: &'static str,
    },
    /// A file that must be new already exists.
    #[error("{}: exists, and is never overwritten; choose another name", path.display())]
    FileExists {
        /// The path of the file or directory.
        path: PathBuf,
    },
    /// The path to replace is a directory or a special file.
    #[error("{}: is not a regular file", path.display())]
    NotRegularFile {
        /// The path of the file or directory.
        path: PathBuf,
    },
    /// The file exceeds the size limit.
    #[error("{}: is over the limit of {} MiB", path.display(), max_bytes >> 20)]
    FileTooLarge {
        /// The path of the file or directory.
        path: PathBuf,
        /// The size limit.
        max_bytes: u64,
    },
    /// The file is empty or contains only whitespace.
    #[error("{}: is empty; restore it, or leave it out", path.display())]
    EmptyFile {
        /// The path of the file or directory.
        path: PathBuf,
    },
    /// The output directory contains a finalized snapshot.
    #[error("{}: contains a finalized snapshot, which is never overwritten; choose another directory", .0.display())]
    SnapshotExists(PathBuf),
}

fn get_io_hint(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::NotFound => "; check the path and its directory, and the order of the arguments",
        io::ErrorKind::IsADirectory => "; name a file, or check the order of the arguments",
        io::ErrorKind::NotADirectory | io::ErrorKind::AlreadyExists => {
            "; a file exists at this path or a parent path; choose another name"
        }
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "; free disk space, and run the command again",
        _ => "",
    }
}

impl Error {
    /// Returns a function for `map_err` that attaches `path` to an I/O error.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |error| Self::Io { path: crate::redact_url_path(path), error }
    }

    /// Creates an error for the 1-based `line` of `path`.
    pub fn malformed(path: &Path, line: usize, message: impl ToString) -> Self {
        Self::Malformed { path: path.to_owned(), line, message: message.to_string() }
    }

    /// Creates an error that applies to all of `path`.
    pub fn invalid_input(path: &Path, message: impl ToString) -> Self {
        Self::InvalidInput { path: path.to_owned(), message: message.to_string() }
    }
}
