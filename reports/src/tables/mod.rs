//! Exports tables to a stream or to files, and prints query results.

mod csv;
mod destination;
mod results;

use std::io::Write;
use std::path::Path;

use census_analysis::Evaluator;
use census_analysis::table::{CorpusTable, RowWriter, TableFormat, stream_rows};
use census_data::Corpus;
pub use csv::CsvFormat;
use destination::{create_export_file, resolve_output_files};
pub use results::QueryOutput;

use crate::export::{ExportError, write_servers};

/// An export of one table, or of all of them.
pub struct TableExport<'a> {
    /// The input.
    pub corpus: &'a Corpus,
    /// The source of the verdict columns.
    pub evaluator: &'a Evaluator<'a>,
    /// The file format.
    pub format: &'a dyn TableFormat,
    /// `None` exports every table to a directory, and `servers` to a file or a stream.
    pub table: Option<CorpusTable>,
}

impl TableExport<'_> {
    /// Writes one table to `output`.
    pub fn write_to_stream(&self, output: &mut (impl Write + Send)) -> Result<(), ExportError> {
        self.write_tables(&[self.table.unwrap_or_default()], std::slice::from_mut(output))
    }

    /// Writes to the file or directory `path`. No file appears unless the whole input could be read.
    pub fn write_to_path(&self, path: &Path) -> Result<(), ExportError> {
        let (tables, paths): (Vec<_>, Vec<_>) =
            resolve_output_files(path, self.format.extension(), self.table)?.into_iter().unzip();
        let files = (tables.iter().zip(&paths))
            .map(|(table, path)| create_export_file(self.corpus, path, &self.format.create_signature(*table)));
        let mut files = files.collect::<Result<Vec<_>, _>>()?;
        self.write_tables(&tables, &mut files)?;
        // Concurrent exports must not leave a mixture of their tables.
        let _lock = (paths.len() > 1).then(|| census_data::lock_for_update(&paths[0])).transpose()?;
        Ok(files.into_iter().try_for_each(census_data::AtomicFile::commit)?)
    }

    fn write_tables(&self, tables: &[CorpusTable], outputs: &mut [impl Write + Send]) -> Result<(), ExportError> {
        let writers = tables.iter().zip(outputs).map(|(table, output)| self.format.create_writer(*table, output));
        let mut writers = writers.collect::<Result<Vec<_>, _>>()?;
        stream_rows(self.corpus, self.evaluator, tables, |index, rows| {
            writers[index].write_rows(rows).map_err(ExportError::Output)
        })?;
        Ok(writers.into_iter().try_for_each(RowWriter::finish)?)
    }
}

/// Writes the records of `corpus` to `path` as JSON Lines, replacing only an earlier export.
pub fn write_servers_to_file(corpus: &Corpus, path: &Path) -> Result<(), ExportError> {
    let mut file = create_export_file(corpus, path, br#"{"name":"#)?;
    write_servers(corpus, &mut file)?;
    Ok(file.commit()?)
}
