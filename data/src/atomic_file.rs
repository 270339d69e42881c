//! Atomic file replacement that is safe against process termination, a full disk and concurrent writers.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Distinguishes our temporary files from those of other programs, which must never be removed.
const TEMPORARY_PREFIX: &str = ".tmp-mcp-census-";

/// Returns the parent directory and file path of `path` with symbolic links resolved, so that a link is not replaced.
fn resolve_path(path: &Path) -> (PathBuf, PathBuf) {
    let file = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let directory = file.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."));
    (directory.to_owned(), file)
}

/// A temporary file that atomically replaces its destination on commit, and is removed if dropped before that.
///
/// The temporary file of a killed process is removed when the next one is created in its directory.
pub struct AtomicFile {
    temporary: NamedTempFile,
    path: PathBuf,
}

impl AtomicFile {
    /// Creates an empty replacement for `path`, with the permissions of the existing file.
    pub fn create(path: &Path) -> Result<Self> {
        Self::create_with_access(path, false)
    }

    /// Creates an empty replacement for `path` that only its owner can read, from creation onward.
    pub fn create_owner_only(path: &Path) -> Result<Self> {
        Self::create_with_access(path, true)
    }

    fn create_with_access(path: &Path, is_owner_only: bool) -> Result<Self> {
        let (directory, file) = resolve_path(path);
        let existing_metadata = file.metadata().ok();
        if existing_metadata.as_ref().is_some_and(|existing_metadata| !existing_metadata.is_file()) {
            return Err(Error::NotRegularFile { path: path.to_owned() });
        }
        remove_stale_temporary_files(&directory);
        let temporary = create_temporary_file(&directory, is_owner_only).map_err(Error::io(path))?;
        if let Some(existing_metadata) = existing_metadata.filter(|_| !is_owner_only) {
            temporary.as_file().set_permissions(existing_metadata.permissions()).map_err(Error::io(path))?;
        }
        Ok(Self { temporary, path: path.to_owned() })
    }

    /// Creates a replacement for `path` and syncs `bytes` to it, so that a full disk fails before the commit.
    pub fn with_contents(path: &Path, bytes: impl AsRef<[u8]>) -> Result<Self> {
        let mut atomic_file = Self::create(path)?;
        atomic_file.write_all(bytes.as_ref()).map_err(Error::io(path))?;
        atomic_file.sync().map(|()| atomic_file)
    }

    fn sync(&self) -> Result<()> {
        self.temporary.as_file().sync_all().map_err(Error::io(&self.path))
    }

    /// Renames the temporary file to the destination.
    ///
    /// # Errors
    ///
    /// Returns [`Error::FileExists`] if the destination exists.
    pub fn commit_new(self) -> Result<()> {
        self.sync()?;
        self.temporary.persist_noclobber(&self.path).map(drop).map_err(|persist_error| {
            match persist_error.error.kind() {
                io::ErrorKind::AlreadyExists => Error::FileExists { path: self.path.clone() },
                _ => Error::io(&self.path)(persist_error.error),
            }
        })
    }

    /// Renames the temporary file to the destination, replacing any existing file.
    pub fn commit(self) -> Result<()> {
        self.sync()?;
        let Self { temporary, path } = self;
        temporary
            .persist(resolve_path(&path).1)
            .map(drop)
            .map_err(|persist_error| Error::io(&path)(persist_error.error))
    }
}

/// The file is locked while it is open, which tells [`remove_stale_temporary_files`] that its process is running.
fn create_temporary_file(directory: &Path, is_owner_only: bool) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX);
    loop {
        let file = match is_owner_only {
            true => builder.tempfile_in(directory)?,
            false => builder.make_in(directory, |path| File::create_new(path))?,
        };
        // On a file system without locks, no other process can lock the file to remove it either.
        _ = file.as_file().lock();
        // Another process may have removed it before it was locked.
        if file.path().try_exists()? {
            return Ok(file);
        }
    }
}

/// Removes our unlocked temporary files from `directory`. Errors are ignored: a file may belong to another user.
fn remove_stale_temporary_files(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|file_type| file_type.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            _ = fs::remove_file(entry.path());
        }
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.temporary.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.temporary.flush()
    }
}

/// Atomically replaces the contents of `path` with `bytes`.
pub fn write_atomically(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    AtomicFile::with_contents(path, bytes)?.commit()
}

/// Blocks until it has the exclusive update lock for `path`. Dropping the result releases the lock.
pub fn lock_for_update(path: &Path) -> Result<File> {
    // The file itself is replaced, and its lock would go with it. Windows cannot lock a directory.
    let (directory, file) = resolve_path(path);
    let lock_file = if cfg!(windows) { File::create(file.with_added_extension("lock")) } else { File::open(directory) };
    lock_file.and_then(|lock_file| lock_file.lock().map(|()| lock_file)).map_err(Error::io(path))
}
