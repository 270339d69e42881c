//! Renders each table of a document as CSV, with plain numeric values.

use census_analysis::Proportion;
use census_data::{escape_invisible, spreadsheet};

use super::{Files, TABLES_DIRECTORY};
use crate::document::{Block, Document, Number, Span, Table};
use crate::numbers::{compute_interval, format_decimal_percent};

/// A file is named after [`Table::name`], with a number from 2 if that repeats.
pub(super) fn render_csv_files(document: &Document) -> Files {
    let mut files = Files::new();
    for block in &document.blocks {
        if let Block::Table(table) = block {
            let name = table.name.as_ref().expect("every section of a report names its tables");
            let numbered = (2..).map(|number| format!("{name}-{number}"));
            let mut paths =
                [name.clone()].into_iter().chain(numbered).map(|name| format!("{TABLES_DIRECTORY}/{name}.csv"));
            let path = paths.find(|path| !files.contains_key(path)).expect("the suffix range is unbounded");
            files.insert(path, render_csv(table));
        }
    }
    files
}

fn render_csv(table: &Table) -> Vec<u8> {
    let headers: Vec<Vec<String>> = (qualify_column_names(table).into_iter().enumerate())
        .map(|(index, name)| create_headers(name, table.rows.iter().map(|row| &row[index])))
        .collect();
    let records = table.rows.iter().map(|row| {
        let fields = row.iter().zip(&headers).flat_map(|(cell, headers)| {
            to_csv_fields(cell).into_iter().chain(std::iter::repeat(String::new())).take(headers.len())
        });
        fields.collect()
    });
    let escape = |fields: Vec<String>| fields.into_iter().map(|field| escape_invisible(&field).into_owned());
    spreadsheet::to_csv(b',', [headers.concat()].into_iter().chain(records).map(escape))
}

/// Returns the CSV columns that the table's column `name` becomes, by the type of its numbers.
fn create_headers<'a>(name: String, mut cells: impl Iterator<Item = &'a Span>) -> Vec<String> {
    match cells.find_map(|cell| if let Span::Number(number) = cell { Some(number) } else { None }) {
        None | Some(Number::Count(_)) => vec![name],
        Some(Number::Rate(_) | Number::Fraction(_) | Number::UnknownRate(_)) => {
            vec![name.clone(), format!("{name} out of")]
        }
        Some(Number::Interval(_)) => vec![format!("{name} from (%)"), format!("{name} to (%)")],
        // It follows from the other columns, and a spreadsheet would read its sign as a formula.
        Some(Number::Delta { .. }) => Vec::new(),
    }
}

/// Prefixes each duplicate column name with the preceding unique one, as in `v4 servers`.
fn qualify_column_names(table: &Table) -> Vec<String> {
    let mut group = "";
    let names = table.columns.iter().map(|name| match table.columns.iter().filter(|other| *other == name).count() {
        1 => {
            group = name;
            if name.is_empty() { "figure".to_owned() } else { name.clone() }
        }
        _ => format!("{group} {name}").trim_start().to_owned(),
    });
    names.collect()
}

fn to_csv_fields(cell: &Span) -> Vec<String> {
    match cell {
        Span::Number(Number::Count(count)) => vec![count.to_string()],
        Span::Number(
            Number::Rate(Proportion { count, total: of }) | Number::Fraction(Proportion { count, total: of }),
        ) => {
            vec![count.to_string(), of.to_string()]
        }
        Span::Number(Number::UnknownRate(rate)) => vec![String::new(), rate.lower_bound.total.to_string()],
        Span::Number(Number::Interval(rate)) => {
            compute_interval(*rate).into_iter().flatten().map(format_decimal_percent).collect()
        }
        Span::Number(Number::Delta { .. }) | Span::Missing => Vec::new(),
        Span::Match(excerpt) => vec![excerpt.to_string()],
        Span::Text(text)
        | Span::Strong(text)
        | Span::NumericText(text)
        | Span::Literal(text)
        | Span::Identifier(text)
        | Span::Removed(text)
        | Span::Added(text) => {
            vec![text.clone()]
        }
    }
}
