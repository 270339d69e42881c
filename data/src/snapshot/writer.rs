//! Writes and finalizes the snapshot of a crawl or an import.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::lines::ServerLines;
use super::{
    Counts, CrawlInfo, ENTRIES_FILE_NAME, EntryProbeResults, FileInfo, MANIFEST_FILE_NAME, Manifest, SERVERS_FILE_NAME,
    is_finalized, merge,
};
use crate::{Error, RegistryEntry, Result};

const COMPRESSION_LEVEL: i32 = 3;

/// Writes a snapshot to temporary files, and renames them when it is finalized.
pub struct SnapshotWriter {
    directory: PathBuf,
    /// The temporary manifest. Its existence marks the data files as incomplete output, and its lock excludes other
    /// writers.
    manifest_file: File,
    files: BTreeMap<&'static str, zstd::Encoder<'static, File>>,
    counts: Counts,
}

impl SnapshotWriter {
    /// Fails if writing a snapshot to `directory` would overwrite a file or modify another snapshot.
    pub fn check_directory(directory: &Path) -> Result<()> {
        if directory.join(MANIFEST_FILE_NAME).exists() {
            return Err(Error::SnapshotExists(directory.to_owned()));
        }
        if let Some(snapshot_directory) =
            directory.parent().filter(|parent| !parent.as_os_str().is_empty() && is_finalized(parent))
        {
            return Err(Error::SnapshotExists(snapshot_directory.to_owned()));
        }
        match [SERVERS_FILE_NAME, ENTRIES_FILE_NAME].into_iter().find(|name| directory.join(name).exists()) {
            Some(name) if !get_temporary_path(directory, MANIFEST_FILE_NAME).exists() => {
                Err(Error::SnapshotFileExists { path: directory.to_owned(), file_name: name })
            }
            _ => Ok(()),
        }
    }

    /// Creates and locks `directory`.
    ///
    /// # Errors
    ///
    /// Fails if a snapshot or one of its files exists there, or another writer has the lock.
    pub fn create(directory: &Path) -> Result<Self> {
        Self::check_directory(directory)?;
        fs::create_dir_all(directory).map_err(Error::io(directory))?;
        let manifest_file =
            File::options().create(true).append(true).open(get_temporary_path(directory, MANIFEST_FILE_NAME));
        let manifest_file = manifest_file.map_err(Error::io(directory))?;
        manifest_file.try_lock().map_err(|source| Error::SnapshotLocked { path: directory.to_owned(), source })?;
        Self::check_directory(directory)?;
        let mut writer =
            Self { directory: directory.to_owned(), manifest_file, files: BTreeMap::new(), counts: Counts::default() };
        writer.append(SERVERS_FILE_NAME, "")?;
        Ok(writer)
    }

    /// Stores a registry entry, and its server if it has endpoints. `results` are in the order of its remotes.
    pub fn add_entry(&mut self, entry: &RegistryEntry, results: impl Into<EntryProbeResults>) -> Result<()> {
        self.append(ENTRIES_FILE_NAME, &format!("{}\n", entry.item))?;
        self.counts.entries += 1;
        let lines = merge::serialize_server(entry, results.into()).map_err(|source| Error::InvalidServerJson {
            path: self.directory.clone(),
            name: entry.name.clone(),
            source,
        })?;
        self.add_lines(&lines)
    }

    pub(super) fn add_lines(&mut self, lines: &ServerLines) -> Result<()> {
        self.counts.add(&lines.counts);
        self.append(SERVERS_FILE_NAME, &lines.text)
    }

    fn append(&mut self, name: &'static str, text: &str) -> Result<()> {
        let path = get_temporary_path(&self.directory, name);
        if !self.files.contains_key(name) {
            let encoder = File::create(&path).and_then(|file| zstd::Encoder::new(file, COMPRESSION_LEVEL));
            self.files.insert(name, encoder.map_err(Error::io(&path))?);
        }
        self.files.get_mut(name).expect("opened above").write_all(text.as_bytes()).map_err(Error::io(&path))
    }

    /// Writes the manifest. `partial` lists the reasons, if any, that the snapshot does not cover the whole registry.
    pub fn finalize(mut self, crawl: Option<CrawlInfo>, partial: Vec<String>) -> Result<Manifest> {
        let directory = self.directory.clone();
        let mut finalize = || -> io::Result<Manifest> {
            let mut files = BTreeMap::new();
            while let Some((name, encoder)) = self.files.pop_first() {
                encoder.finish()?.sync_all()?;
                fs::rename(get_temporary_path(&directory, name), directory.join(name))?;
                files.insert(name.to_owned(), FileInfo::compute(&directory.join(name))?);
            }
            let manifest = Manifest::new(crawl.clone(), partial.clone(), self.counts.clone(), files);
            self.manifest_file.set_len(0)?;
            self.manifest_file.write_all((serde_json::to_string_pretty(&manifest)? + "\n").as_bytes())?;
            self.manifest_file.sync_all()?;
            fs::rename(get_temporary_path(&directory, MANIFEST_FILE_NAME), directory.join(MANIFEST_FILE_NAME))?;
            Ok(manifest)
        };
        finalize().map_err(Error::io(&directory))
    }
}

impl Drop for SnapshotWriter {
    /// Removes the temporary files of a snapshot that was not finalized.
    fn drop(&mut self) {
        for name in self.files.keys() {
            _ = fs::remove_file(get_temporary_path(&self.directory, name));
        }
        if ![SERVERS_FILE_NAME, ENTRIES_FILE_NAME].iter().any(|name| self.directory.join(name).exists()) {
            _ = fs::remove_file(get_temporary_path(&self.directory, MANIFEST_FILE_NAME));
        }
    }
}

fn get_temporary_path(directory: &Path, name: &str) -> PathBuf {
    directory.join(format!("{name}.part"))
}
