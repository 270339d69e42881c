//! A corpus as flat tables, for spreadsheets, data frames and SQL.

mod cell;
mod rows;

use std::io::{self, Write};

pub use cell::{Cell, ColumnType, TableRow};
pub use rows::{CorpusTable, stream_rows};

/// The columns and rows that a query returned.
pub struct QueryResult {
    /// The column names, in order.
    pub columns: Vec<String>,
    /// One cell for each column.
    pub rows: Vec<TableRow>,
}

/// A file format for one table.
pub trait TableFormat {
    /// The file name extension, without a dot.
    fn extension(&self) -> &'static str;

    /// Returns the bytes that every export of `table` starts with.
    fn create_signature(&self, table: CorpusTable) -> Vec<u8>;

    /// Starts writing `table` to `output`.
    fn create_writer<'w>(
        &self,
        table: CorpusTable,
        output: &'w mut (dyn Write + Send),
    ) -> io::Result<Box<dyn RowWriter + 'w>>;
}

/// Writes one table's rows, a batch at a time.
pub trait RowWriter: Send {
    /// Appends `rows`.
    fn write_rows(&mut self, rows: Vec<TableRow>) -> io::Result<()>;

    /// Writes any buffered rows and the file's footer.
    fn finish(self: Box<Self>) -> io::Result<()>;
}
