//! Which files an export writes.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use census_analysis::table::CorpusTable;
use census_data::{AtomicFile, Corpus, Error, Result, snapshot};
use strum::VariantArray;

/// A path that does not exist yet is a directory, unless one table was asked for or it ends like a file of the format.
pub(super) fn resolve_output_files(
    path: &Path,
    extension: &str,
    table: Option<CorpusTable>,
) -> Result<Vec<(CorpusTable, PathBuf)>> {
    let is_named_like_file = path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension));
    let is_file = path.exists() || is_named_like_file || table.is_some();
    if is_file && !path.is_dir() && !path.to_string_lossy().ends_with(std::path::is_separator) {
        return Ok(vec![(table.unwrap_or_default(), path.to_owned())]);
    }
    std::fs::create_dir_all(path).map_err(Error::io(path))?;
    let tables = table.as_ref().map_or(CorpusTable::VARIANTS, std::slice::from_ref);
    Ok(tables.iter().map(|table| (*table, path.join(format!("{table}.{extension}")))).collect())
}

/// Creates a replacement for `file`, unless it would change a snapshot or replace anything but an earlier export, which begins with
/// `signature`.
pub(super) fn create_export_file(input: &Corpus, file: &Path, signature: &[u8]) -> Result<AtomicFile> {
    let canonical_path = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    if input.path().canonicalize().is_ok_and(|input| input == canonical_path) {
        return Err(Error::invalid_input(file, "is the input; choose another name"));
    }
    if canonical_path.parent().is_some_and(snapshot::is_finalized) {
        return Err(Error::invalid_input(
            file,
            "lies in a sealed snapshot, which is never changed; choose another directory",
        ));
    }
    let mut start = Vec::new();
    if file.is_file() {
        File::open(file)
            .and_then(|file| file.take(signature.len() as u64).read_to_end(&mut start))
            .map_err(Error::io(file))?;
    }
    if !signature.starts_with(&start) {
        return Err(Error::invalid_input(
            file,
            "exists and is not an export of this kind; remove it, or choose another name",
        ));
    }
    AtomicFile::create(file)
}
