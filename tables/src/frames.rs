//! Converts between rows and polars' data frames.

use census_analysis::table::{Cell, ColumnType, CorpusTable, QueryResult, TableRow};
use polars::prelude::{AnyValue, Column, DataFrame, DataType, PolarsResult, Series};

pub(super) fn create_frame(table: CorpusTable, rows: &[TableRow]) -> PolarsResult<DataFrame> {
    let columns = table.columns().iter().enumerate().map(|(index, &(name, column_type))| {
        let values: Vec<AnyValue> = rows.iter().map(|row| to_any_value(&row[index])).collect();
        Series::from_any_values_and_dtype(name.into(), &values, &to_data_type(column_type), true).map(Column::from)
    });
    DataFrame::new(rows.len(), columns.collect::<PolarsResult<_>>()?)
}

pub(super) fn to_query_result(mut frame: DataFrame) -> PolarsResult<QueryResult> {
    let columns = frame.rechunk_mut().columns();
    let row = |index| columns.iter().map(|column| column.get(index).map(to_cell)).collect();
    let rows = (0..columns.first().map_or(0, Column::len)).map(row).collect::<PolarsResult<_>>()?;
    Ok(QueryResult { columns: columns.iter().map(|column| column.name().to_string()).collect(), rows })
}

fn to_data_type(column_type: ColumnType) -> DataType {
    match column_type {
        ColumnType::Text | ColumnType::Json => DataType::String,
        ColumnType::Integer => DataType::Int64,
        ColumnType::Boolean => DataType::Boolean,
    }
}

fn to_any_value(cell: &Cell) -> AnyValue<'_> {
    match cell {
        Cell::Null => AnyValue::Null,
        Cell::Text(text) | Cell::Json(text) => AnyValue::String(text),
        Cell::Integer(number) => AnyValue::Int64(*number),
        Cell::Float(number) => AnyValue::Float64(*number),
        Cell::Boolean(flag) => AnyValue::Boolean(*flag),
        Cell::List(_) => unreachable!("only a query makes lists"),
    }
}

fn to_cell(value: AnyValue) -> Cell {
    let dtype = value.dtype();
    match value {
        AnyValue::Null => Cell::Null,
        AnyValue::Boolean(flag) => Cell::Boolean(flag),
        AnyValue::List(items) => Cell::List(items.rechunk().iter().map(to_cell).collect()),
        _ if let Some(number) = value.extract().filter(|_| dtype.is_integer()) => Cell::Integer(number),
        _ if let Some(number) = value.extract().filter(|_| dtype.is_numeric()) => Cell::Float(number),
        _ => Cell::Text(value.str_value().into_owned()),
    }
}
