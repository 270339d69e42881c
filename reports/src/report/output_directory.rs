//! A report's output directory, which may also contain the user's files.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use census_data::snapshot::is_finalized;
use census_data::{AtomicFile, Error, Result, lock_for_update};
use serde::Deserialize;

use super::stray_files::remove_unprefixed_temporary_files;
use super::{FIGURES_FILE, Files, HTML_FILE, MARKDOWN_FILE, TABLES_DIRECTORY};

/// A directory that was validated as the destination of a report.
pub struct OutputDirectory<'a> {
    path: &'a Path,
    /// The files of the existing report, if any.
    report_files: Vec<String>,
}

#[derive(Deserialize)]
struct FileList {
    files: Vec<String>,
    #[serde(rename = "namesServers")]
    _report_marker: bool,
}

impl<'a> OutputDirectory<'a> {
    /// Validates `path` as the destination of a report, without modifying it.
    ///
    /// # Errors
    ///
    /// Fails if `path` is a snapshot or not a directory, or if a report would overwrite an unrelated file in it.
    pub fn open(path: &'a Path) -> Result<Self> {
        // A concurrent writer could otherwise commit between the read of the file list and the check of the files.
        let _lock = path.is_dir().then(|| lock_for_update(&path.join(FIGURES_FILE))).transpose()?;
        Self::read(path)
    }

    fn read(path: &'a Path) -> Result<Self> {
        if is_finalized(path) {
            return Err(Error::SnapshotExists(path.to_owned()));
        }
        if path.exists() && !path.is_dir() {
            return Err(Error::invalid_input(path, "is not a directory"));
        }
        let file_list =
            fs::read(path.join(FIGURES_FILE)).ok().and_then(|json| serde_json::from_slice::<FileList>(&json).ok());
        let report_files =
            file_list.map(|file_list| file_list.files.into_iter().filter(|name| is_report_file_name(name)));
        let directory = Self {
            path,
            report_files: report_files.map(|names| names.chain([FIGURES_FILE.into()]).collect()).unwrap_or_default(),
        };
        [HTML_FILE, MARKDOWN_FILE, FIGURES_FILE].into_iter().try_for_each(|name| directory.ensure_writable(name))?;
        Ok(directory)
    }

    /// Whether the directory contains a report and every file that the report lists.
    pub fn is_complete(&self) -> bool {
        !self.report_files.is_empty() && self.report_files.iter().all(|name| self.path.join(name).exists())
    }

    /// Replaces the existing report with `files`. Old files are removed only after all new ones are on disk, and
    /// `figures.json` lists every report file even if the process is killed midway.
    ///
    /// # Errors
    ///
    /// Fails on an I/O error, or if one of `files` would overwrite an unrelated file.
    pub fn replace(self, files: &Files) -> Result<()> {
        fs::create_dir_all(self.path).map_err(Error::io(self.path))?;
        let _lock = lock_for_update(&self.path.join(FIGURES_FILE))?;
        // Another process may have replaced the report since `open`.
        Self::read(self.path)?.replace_while_locked(files)
    }

    fn replace_while_locked(self, files: &Files) -> Result<()> {
        files.keys().try_for_each(|name| self.ensure_writable(name))?;
        remove_unprefixed_temporary_files(self.path, files)?;
        fs::create_dir_all(self.path.join(TABLES_DIRECTORY)).map_err(Error::io(self.path))?;
        let names =
            [FIGURES_FILE].into_iter().chain(files.keys().map(String::as_str).filter(|name| *name != FIGURES_FILE));
        let atomic_files = names
            .map(|name| AtomicFile::with_contents(&self.path.join(name), &files[name]))
            .collect::<Result<Vec<_>>>()?;
        for path in self.report_files.iter().filter(|name| *name != FIGURES_FILE).map(|name| self.path.join(name)) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(Error::io(&path)(error)),
                _ => {}
            }
        }
        atomic_files.into_iter().try_for_each(AtomicFile::commit)
    }

    fn ensure_writable(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        if path.exists() && !self.report_files.iter().any(|file| file == name) {
            let message = format!(
                "already exists, and no report's {FIGURES_FILE} lists it; move it, or choose another directory"
            );
            return Err(Error::invalid_input(&path, message));
        }
        Ok(())
    }
}

/// Rejects names outside the report's layout, so that an edited file list cannot cause path traversal.
fn is_report_file_name(name: &str) -> bool {
    let table = name.strip_prefix(TABLES_DIRECTORY).and_then(|rest| rest.strip_prefix('/')?.strip_suffix(".csv"));
    [HTML_FILE, MARKDOWN_FILE].contains(&name)
        || table.is_some_and(|stem| stem.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
}
