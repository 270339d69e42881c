//! A CSV file that is read and rewritten with user-added rows and columns preserved.

use std::collections::HashMap;
use std::path::Path;

use census_data::{Error, Result, spreadsheet};

use super::{KEY_COLUMN, VERDICT_COLUMN};

const DELIMITERS: [u8; 4] = *b",;\t|";

/// A label file's CSV content, including user-added rows and columns.
#[derive(Clone, Debug)]
pub struct LabelTable {
    delimiter: u8,
    /// Titles and notes above the header.
    preamble: Vec<Vec<String>>,
    header: Vec<String>,
    rows: Vec<LabelRow>,
}

/// One data row of a [`LabelTable`].
#[derive(Clone, Debug)]
pub struct LabelRow {
    /// The 1-based line number in the file; 0 for a new row.
    pub line: usize,
    cells: Vec<String>,
}

fn find_column_index(header: &[String], column: &str) -> Option<usize> {
    header.iter().position(|name| name.trim().eq_ignore_ascii_case(column))
}

impl LabelTable {
    /// Creates an empty table with the header `columns`.
    pub fn new(columns: &[&str]) -> Self {
        let header = columns.iter().map(|&column| column.to_owned()).collect();
        Self { delimiter: b',', preamble: Vec::new(), header, rows: Vec::new() }
    }

    /// The header is the first row that names both required columns under some delimiter.
    pub(super) fn parse(text: &str, path: &Path) -> Result<Self> {
        if let Some(line) = text.lines().position(|line| line.starts_with("<<<<<<<")) {
            return Err(Error::malformed(path, line + 1, "a merge conflict is unresolved"));
        }
        if text.trim().is_empty() {
            return Ok(Self::new(&super::COLUMNS));
        }
        let is_header = |row: &LabelRow| {
            [KEY_COLUMN, VERDICT_COLUMN].iter().all(|column| find_column_index(&row.cells, column).is_some())
        };
        let parsed_table = DELIMITERS.into_iter().find_map(|delimiter| {
            let mut preamble = parse_rows(text, delimiter);
            let mut rows = preamble.split_off(preamble.iter().position(is_header)?);
            let header = rows.remove(0).cells;
            // Concatenated files repeat the header.
            rows.retain(|row| !is_header(row));
            Some(Self { delimiter, preamble: preamble.into_iter().map(|row| row.cells).collect(), header, rows })
        });
        let table = parsed_table.ok_or_else(|| {
            Error::invalid_input(path, format!("has no header with `{KEY_COLUMN}` and `{VERDICT_COLUMN}`"))
        })?;
        // An unclosed quote makes the following rows part of one cell, which would silently drop their labels.
        let contains_data_row =
            |cell: &String| cell.lines().skip(1).any(|line| line.trim_start_matches('"').starts_with("w-"));
        match table.rows.iter().find(|row| row.cells.iter().any(contains_data_row)) {
            Some(row) => Err(Error::malformed(path, row.line, "a quote mark is never closed")),
            None => Ok(table),
        }
    }

    /// The data rows.
    pub fn rows(&self) -> &[LabelRow] {
        &self.rows
    }

    /// Empty when the table or the row lacks the column.
    pub fn cell<'r>(&self, row: &'r LabelRow, column: &str) -> &'r str {
        find_column_index(&self.header, column).and_then(|index| row.cells.get(index)).map_or("", |cell| cell.trim())
    }

    /// Appends a row.
    pub fn push(&mut self, cells: Vec<String>) {
        self.rows.push(LabelRow { line: 0, cells });
    }

    /// Inserts or updates `rows`, then sorts by key to reduce merge conflicts. Missing columns are added, except
    /// `wording`, which the user may have removed in order to publish the file.
    pub(super) fn upsert_rows(&mut self, rows: &[Vec<(String, String)>]) {
        let mut row_indices: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, row) in self.rows.iter().enumerate() {
            row_indices.entry(self.cell(row, KEY_COLUMN).to_lowercase()).or_default().push(index);
        }
        for cells in rows {
            let (_, key) = cells.iter().find(|(column, _)| column == KEY_COLUMN).expect("every row has its key");
            let row_indices = row_indices.entry(key.clone()).or_insert_with(|| {
                self.push(Vec::new());
                vec![self.rows.len() - 1]
            });
            for (column, text) in cells.iter().filter(|(_, text)| !text.is_empty()) {
                if find_column_index(&self.header, column).is_none() && column != "wording" {
                    self.header.push(column.clone());
                }
                let Some(column_index) = find_column_index(&self.header, column) else { continue };
                for &index in &*row_indices {
                    let row = &mut self.rows[index].cells;
                    row.resize(row.len().max(self.header.len()), String::new());
                    row[column_index].clone_from(text);
                }
            }
        }
        let mut rows = std::mem::take(&mut self.rows);
        rows.sort_by_cached_key(|row| self.cell(row, KEY_COLUMN).to_lowercase());
        self.rows = rows;
    }

    /// Serializes the table with its original delimiter.
    pub fn to_csv(&self) -> Vec<u8> {
        let rows = self.preamble.iter().chain([&self.header]).chain(self.rows.iter().map(|row| &row.cells));
        spreadsheet::to_csv(self.delimiter, rows)
    }
}

/// Parses `text` as CSV, omitting empty rows.
fn parse_rows(text: &str, delimiter: u8) -> Vec<LabelRow> {
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    let rows = reader.into_records().map(|record| {
        let record = record.expect("a flexible reader cannot fail on in-memory UTF-8");
        let start = record.position().expect("a parsed record has a position");
        // The reader's position is that of the line ends before a record.
        let skipped = text[start.byte() as usize..].bytes().take_while(|byte| b"\r\n".contains(byte));
        let line = start.line() as usize + skipped.filter(|&byte| byte == b'\n').count();
        LabelRow { line, cells: record.iter().map(|cell| spreadsheet::unescape_formula(cell).to_owned()).collect() }
    });
    rows.filter(|row| row.cells.iter().any(|cell| !cell.trim().is_empty())).collect()
}
