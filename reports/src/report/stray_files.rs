//! Files in a report's directory that are not part of the report, and that may name servers.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use census_data::{Error, Result};
use walkdir::WalkDir;

use super::{FIGURES_FILE, Files, HTML_FILE, MARKDOWN_FILE, TABLES_DIRECTORY};

/// Yields every file under `directory`, at any depth, that is not in `files`. Paths are relative to `directory`.
pub fn find_stray_files(directory: &Path, files: &Files) -> impl Iterator<Item = Result<PathBuf>> {
    let is_expected = |path: &Path| {
        // On Windows, `lock_for_update` locks a file instead of the directory.
        let is_lock_file = cfg!(windows) && path == Path::new(FIGURES_FILE).with_added_extension("lock");
        is_lock_file || files.keys().any(|name| path == name)
    };
    WalkDir::new(directory).min_depth(1).sort_by_file_name().into_iter().filter_map(move |entry| match entry {
        Ok(entry) => {
            let path = entry.path().strip_prefix(directory).expect("the walk starts at `directory`");
            (!entry.file_type().is_dir() && !is_expected(path)).then(|| Ok(path.to_owned()))
        }
        Err(error) => Some(Err(Error::invalid_input(directory, error))),
    })
}

/// Removes the `.tmpXXXXXX` files that a killed report of format 1 left behind.
///
/// Other programs use such names too, so outside `tables` a file must also start like one of `files`.
pub(super) fn remove_unprefixed_temporary_files(directory: &Path, files: &Files) -> Result<()> {
    const SIGNATURE_LENGTH: usize = 16;
    let has_report_signature = |path: &Path| {
        let mut signature = [0; SIGNATURE_LENGTH];
        File::open(path).and_then(|mut file| file.read_exact(&mut signature)).is_ok()
            && [FIGURES_FILE, MARKDOWN_FILE, HTML_FILE].iter().any(|name| files[*name].starts_with(&signature))
    };
    let has_temporary_name = |path: &Path| {
        let suffix = path.file_name().and_then(|name| name.to_str()?.strip_prefix(".tmp"));
        suffix.is_some_and(|suffix| suffix.len() == 6 && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    };
    for (parent, requires_signature) in [(directory.to_owned(), true), (directory.join(TABLES_DIRECTORY), false)] {
        for path in fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if has_temporary_name(&path) && path.is_file() && (!requires_signature || has_report_signature(&path)) {
                fs::remove_file(&path).map_err(Error::io(&path))?;
            }
        }
    }
    Ok(())
}
