//! Parquet, a row group at a time.

use std::io::{self, Write};

use census_analysis::table::{Cell, CorpusTable, RowWriter, TableFormat, TableRow};
use polars::io::parquet::write::{BatchedWriter, ParquetWriter};

use crate::frames::create_frame;

/// Split by the rows' own size, so that the file does not depend on how the input was stored or read.
const ROW_GROUP_BYTES: usize = 16 << 20;

/// The Parquet file format.
pub struct ParquetFormat;

impl TableFormat for ParquetFormat {
    fn extension(&self) -> &'static str {
        "parquet"
    }

    fn create_signature(&self, _: CorpusTable) -> Vec<u8> {
        b"PAR1".into()
    }

    fn create_writer<'w>(
        &self,
        table: CorpusTable,
        output: &'w mut (dyn Write + Send),
    ) -> io::Result<Box<dyn RowWriter + 'w>> {
        Ok(Box::new(RowGroupWriter::new(table, output)?))
    }
}

struct RowGroupWriter<W: Write> {
    table: CorpusTable,
    file: BatchedWriter<W>,
    buffered_rows: Vec<TableRow>,
    buffered_bytes: usize,
}

impl<W: Write> RowGroupWriter<W> {
    fn new(table: CorpusTable, output: W) -> io::Result<Self> {
        let file = ParquetWriter::new(output).batched(create_frame(table, &[])?.schema())?;
        Ok(Self { table, file, buffered_rows: Vec::new(), buffered_bytes: 0 })
    }

    fn write_row_group(&mut self) -> io::Result<()> {
        self.buffered_bytes = 0;
        let frame = create_frame(self.table, &std::mem::take(&mut self.buffered_rows))?;
        Ok(self.file.write_batch(&frame)?)
    }
}

impl<W: Write + Send> RowWriter for RowGroupWriter<W> {
    fn write_rows(&mut self, rows: Vec<TableRow>) -> io::Result<()> {
        for row in rows {
            self.buffered_bytes += row.iter().map(estimate_cell_bytes).sum::<usize>();
            self.buffered_rows.push(row);
            if self.buffered_bytes >= ROW_GROUP_BYTES {
                self.write_row_group()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.write_row_group()?;
        self.file.finish()?;
        Ok(())
    }
}

fn estimate_cell_bytes(cell: &Cell) -> usize {
    // Not `size_of`, which would let the file differ between machines.
    const CELL_BYTES: usize = 32;
    CELL_BYTES + if let Cell::Text(text) | Cell::Json(text) = cell { text.len() } else { 0 }
}
