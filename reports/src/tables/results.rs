//! A query's result, in each output format.

use std::io::Write;

use census_analysis::table::{Cell, QueryResult, RowWriter};
use serde::{Serialize, Serializer};

use super::csv::CsvWriter;
use crate::Document;
use crate::document::{Span, to_literal_span, to_text_span};
use crate::export::ExportError;
use crate::json_writer::JsonWriter;

/// Renders a query's result.
pub struct QueryOutput(pub QueryResult);

/// An object whose keys stay in the order of the columns.
struct RowObject<'a>(&'a [String], &'a [Cell]);

impl QueryOutput {
    /// Returns the result as a table for a terminal or Markdown.
    pub fn to_document(&self) -> Document {
        let mut document = Document::default();
        document.add_table(&self.0.columns, self.0.rows.iter().map(|row| row.iter().map(to_span).collect()).collect());
        if self.0.rows.is_empty() {
            document.add_paragraph("No rows.");
        }
        document
    }

    /// Writes a header and the rows as CSV.
    pub fn write_csv(self, out: impl Write + Send) -> Result<(), ExportError> {
        let mut writer = Box::new(CsvWriter::new(self.0.columns, out)?);
        writer.write_rows(self.0.rows)?;
        Ok(writer.finish()?)
    }

    /// Writes the rows as one JSON array.
    pub fn write_json(&self, out: impl Write) -> Result<(), ExportError> {
        Ok(JsonWriter::new(out).write_pretty(self)?)
    }

    /// Writes the rows as JSON Lines.
    pub fn write_jsonl(&self, out: impl Write) -> Result<(), ExportError> {
        let mut writer = JsonWriter::new(out);
        self.iter_objects().try_for_each(|record| writer.write_line(&record))?;
        Ok(writer.flush()?)
    }

    fn iter_objects(&self) -> impl Iterator<Item = RowObject<'_>> {
        self.0.rows.iter().map(|row| RowObject(&self.0.columns, row))
    }
}

impl Serialize for QueryOutput {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter_objects())
    }
}

impl Serialize for RowObject<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

fn to_span(cell: &Cell) -> Span {
    match cell {
        Cell::Text(text) | Cell::Json(text) => to_literal_span(text),
        Cell::List(_) => to_literal_span(cell.to_json()),
        Cell::Integer(number) => Span::NumericText(number.to_string()),
        Cell::Float(number) => Span::NumericText(number.to_string()),
        Cell::Null | Cell::Boolean(_) => to_text_span(cell.to_json()),
    }
}
