//! CSV that is safe in a spreadsheet and in a terminal.

use std::io::{self, Write};

use census_analysis::table::{Cell, CorpusTable, RowWriter, TableFormat, TableRow};
use census_data::spreadsheet::{escape_formula, to_csv};
use census_data::{escape_invisible, has_invisible, is_invisible};

/// The CSV file format.
pub struct CsvFormat;

impl TableFormat for CsvFormat {
    fn extension(&self) -> &'static str {
        "csv"
    }

    fn create_signature(&self, table: CorpusTable) -> Vec<u8> {
        to_csv(b',', [table.column_names()])
    }

    fn create_writer<'w>(
        &self,
        table: CorpusTable,
        output: &'w mut (dyn Write + Send),
    ) -> io::Result<Box<dyn RowWriter + 'w>> {
        Ok(Box::new(CsvWriter::new(table.column_names(), output)?))
    }
}

pub(super) struct CsvWriter<W: Write>(csv::Writer<W>);

impl<W: Write> CsvWriter<W> {
    pub(super) fn new(columns: impl IntoIterator<Item: Into<String>>, output: W) -> io::Result<Self> {
        let mut writer = Self(csv::Writer::from_writer(output));
        writer.write_row(&columns.into_iter().map(|name| Cell::Text(name.into())).collect::<TableRow>())?;
        Ok(writer)
    }

    fn write_row(&mut self, row: &[Cell]) -> io::Result<()> {
        Ok(self.0.write_record(row.iter().map(format_field))?)
    }
}

impl<W: Write + Send> RowWriter for CsvWriter<W> {
    fn write_rows(&mut self, rows: Vec<TableRow>) -> io::Result<()> {
        rows.iter().try_for_each(|row| self.write_row(row))
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.0.flush()
    }
}

fn format_field(cell: &Cell) -> String {
    match cell {
        Cell::Null => String::new(),
        Cell::Text(text) => escape_formula(text).split('\n').map(escape_invisible).collect::<Vec<_>>().join("\n"),
        Cell::Json(text) => escape_invisible_in_json(&escape_formula(text)),
        Cell::Integer(number) => number.to_string(),
        Cell::Float(number) => number.to_string(),
        Cell::Boolean(flag) => flag.to_string(),
        Cell::List(_) => escape_invisible_in_json(&cell.to_json()),
    }
}

/// In compact JSON an invisible character can only occur in a string, where its escape means the same.
fn escape_invisible_in_json(text: &str) -> String {
    if !has_invisible(text) {
        return text.to_owned();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match is_invisible(c) {
            true => escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            false => escaped.push(c),
        }
    }
    escaped
}
