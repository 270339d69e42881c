//! One SELECT over the tables, and over nothing else.

use std::ops::ControlFlow;

use census_analysis::Evaluator;
use census_analysis::table::{CorpusTable, QueryResult, stream_rows};
use census_data::Corpus;
use polars::prelude::{DataFrame, PolarsError, PolarsResult};
use polars::sql::{SQLContext, extract_table_identifiers};
use polars_lazy::frame::IntoLazy;
use sqlparser::ast::{Statement, TableFactor, Visit, Visitor};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserOptions};
use sqlparser::tokenizer::Tokenizer;
use strum::VariantArray;

use super::sql_limits::{LimitChecker, check_tokens};
use crate::frames::{create_frame, to_query_result};

/// Enough for the deepest query within `sql_limits`. An unoptimized build takes about 40 KB for a level of an expression.
const QUERY_STACK_BYTES: usize = 128 << 20;

/// Why a query returned no result.
#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    /// The corpus could not be read.
    #[error(transparent)]
    Input(#[from] census_data::Error),
    /// Rows could not be converted to or from a data frame.
    #[error("cannot convert the table")]
    Conversion(#[from] PolarsError),
    /// The parser, a limit or polars rejected the statement.
    #[error("{message}\nThe tables and their columns:{}", list_columns())]
    Rejected {
        /// The first line of the rejection.
        message: String,
    },
}

/// Runs the SELECT statement `sql` on the tables of `corpus`.
///
/// # Errors
///
/// Fails if `sql` is invalid, exceeds a limit or is not one read-only query, or if `corpus` cannot be read.
pub fn run_query(corpus: &Corpus, evaluator: &Evaluator, sql: &str) -> Result<QueryResult, QueryError> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(QUERY_STACK_BYTES);
        let thread = builder.spawn_scoped(scope, || execute_query(corpus, evaluator, sql)).map_err(reject_query)?;
        thread.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
    })
}

fn execute_query(corpus: &Corpus, evaluator: &Evaluator, sql: &str) -> Result<QueryResult, QueryError> {
    let tables = find_referenced_tables(sql)?;
    let mut data = tables.iter().map(|table| create_frame(*table, &[])).collect::<PolarsResult<Vec<_>>>()?;
    // On empty tables, an invalid query fails before the corpus is read.
    create_context(&tables, &data).execute(sql).and_then(|mut plan| plan.collect_schema()).map_err(reject_query)?;
    stream_rows(corpus, evaluator, &tables, |index, rows| {
        data[index].vstack_mut_owned(create_frame(tables[index], &rows)?)?;
        Ok::<_, QueryError>(())
    })?;
    let frame = create_context(&tables, &data).execute(sql).and_then(|plan| plan.collect()).map_err(reject_query)?;
    Ok(to_query_result(frame)?)
}

fn create_context(tables: &[CorpusTable], data: &[DataFrame]) -> SQLContext {
    let context = SQLContext::new();
    for (table, frame) in tables.iter().zip(data) {
        context.register(&table.to_string(), frame.clone().lazy());
    }
    context
}

/// Parses as polars does, so that both see the same statement.
fn find_referenced_tables(sql: &str) -> Result<Vec<CorpusTable>, QueryError> {
    let parser = Parser::new(&GenericDialect).with_options(ParserOptions::new().with_trailing_commas(true));
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize_with_location().map_err(reject_query)?;
    check_tokens(&tokens).map_err(reject_query)?;
    let statements = parser.with_tokens_with_locations(tokens).parse_statements().map_err(reject_query)?;
    if statements.len() != 1 {
        return Err(reject_query(ONLY_SELECT));
    }
    statements.visit(&mut LimitChecker::default()).continue_ok().map_err(reject_query)?;
    if let ControlFlow::Break(message) = statements.visit(&mut ReadOnlyQueryValidator) {
        return Err(reject_query(message));
    }
    let names = extract_table_identifiers(sql, false, true).map_err(reject_query)?;
    Ok(CorpusTable::VARIANTS.iter().copied().filter(|table| names.contains(&table.to_string())).collect())
}

const ONLY_SELECT: &str = "a query is one SELECT statement";

/// Table functions are polars' only way from SQL to a file or a URL.
struct ReadOnlyQueryValidator;

impl Visitor for ReadOnlyQueryValidator {
    type Break = &'static str;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<Self::Break> {
        if matches!(statement, Statement::Query(_)) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(ONLY_SELECT)
        }
    }

    fn pre_visit_table_factor(&mut self, source: &TableFactor) -> ControlFlow<Self::Break> {
        match source {
            TableFactor::Table { args: None, .. }
            | TableFactor::Derived { .. }
            | TableFactor::NestedJoin { .. }
            | TableFactor::UNNEST { .. } => ControlFlow::Continue(()),
            _ => ControlFlow::Break("a query reads only the tables below; table functions are not allowed"),
        }
    }
}

fn reject_query(error: impl ToString) -> QueryError {
    // After its first line, polars prints its plan.
    QueryError::Rejected { message: error.to_string().lines().next().unwrap_or_default().to_owned() }
}

fn list_columns() -> String {
    CorpusTable::VARIANTS.iter().map(|table| format!("\n  {table}: {}", table.column_names().join(", "))).collect()
}
