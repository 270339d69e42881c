//! The values in a table.

use serde::Serialize;

/// One cell for each column.
pub type TableRow = Vec<Cell>;

/// The type of a column's non-null cells.
#[derive(Clone, Copy)]
pub enum ColumnType {
    /// [`Cell::Text`].
    Text,
    /// [`Cell::Json`].
    Json,
    /// [`Cell::Integer`].
    Integer,
    /// [`Cell::Boolean`].
    Boolean,
}

/// One value of a row.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Cell {
    /// A missing value.
    Null,
    /// Any string.
    Text(String),
    /// JSON text, which must still parse after it is escaped for display.
    Json(String),
    /// A count or an index.
    Integer(i64),
    /// A flag.
    Boolean(bool),
    /// A floating-point result of a query.
    Float(f64),
    /// An array result of a query.
    List(Vec<Cell>),
}

impl Cell {
    /// Returns the value as compact JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a cell has no keys")
    }
}
