//! The tables' columns, and a server's rows in each.

use census_data::json::Json;
use census_data::{Corpus, Server, Tool};
use census_rulesets::{RulesetId, Tier};
use strum::{Display, EnumString, VariantArray, VariantNames};

use super::cell::{Cell, ColumnType, TableRow};
use crate::{Evaluator, Match};

/// A table that a corpus is flattened into.
#[derive(Clone, Copy, Default, PartialEq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum CorpusTable {
    /// A row for each server and ruleset.
    #[default]
    Servers,
    /// A row for each tool of a server that answered.
    Tools,
    /// A row for each finding.
    Findings,
}

/// Declares a table's columns and the function that fills them together, so that they cannot drift apart.
macro_rules! table {
    ($columns:ident, fn $row:ident($($argument:ident: $type:ty),*) { $($name:literal: $kind:ident = $value:expr,)* }) => {
        const $columns: &[(&str, ColumnType)] = &[$(($name, ColumnType::$kind)),*];

        fn $row($($argument: $type),*) -> TableRow {
            vec![$($value.map_or(Cell::Null, |value| Cell::$kind(value.into()))),*]
        }
    };
}

table!(SERVERS, fn create_server_row(server: &Server, ruleset_id: &RulesetId, matches: Option<&[Match]>) {
    "name": Text = Some(&*server.name),
    "namespace": Text = Some(server.namespace()),
    "operator": Text = Some(server.operator()),
    "url": Text = server.url.as_deref(),
    "version": Text = server.get_text("version"),
    "outcome": Text = Some(server.outcome.to_string()),
    "tools": Integer = server.is_answered().then_some(server.tools.len() as i64),
    "ruleset": Text = Some(&ruleset_id.version),
    "ruleset_digest": Text = Some(ruleset_id.digest),
    "blocked": Boolean = count_matches(matches, |rule_match| rule_match.blocks()).map(|blocking| blocking > 0),
    "blocking_findings": Integer = count_matches(matches, |rule_match| rule_match.blocks()),
    "advisory_findings": Integer = count_matches(matches, |rule_match| rule_match.is_kept() && rule_match.tier == Tier::Advise),
});

table!(TOOLS, fn create_tool_row(server: &Server, index: usize, tool: &Tool) {
    "server": Text = Some(&*server.name),
    "tool_index": Integer = Some(index as i64),
    "name": Text = tool.name(),
    "title": Text = filter_null(tool.title).map(Json::to_js_string),
    "description": Text = filter_null(tool.description).map(Json::to_js_string),
    "has_output_schema": Boolean = Some(filter_null(tool.output_schema).is_some()),
    "has_annotations": Boolean = Some(filter_null(tool.annotations).is_some()),
    "bytes": Integer = Some(tool.raw.to_compact().len() as i64),
    "digest": Text = Some(tool.digest()),
    "json": Json = Some(tool.raw.to_compact()),
});

table!(FINDINGS, fn create_finding_row(server: &Server, ruleset_id: &RulesetId, rule_match: &Match) {
    "server": Text = Some(&*server.name),
    "tool_index": Integer = rule_match.tool_index.map(|index| index as i64),
    "tool": Text = rule_match.tool_name.as_deref(),
    "ruleset": Text = Some(&ruleset_id.version),
    "ruleset_digest": Text = Some(ruleset_id.digest),
    "rule": Text = Some(rule_match.rule),
    "code": Text = Some(rule_match.code),
    "severity": Text = Some(rule_match.severity.to_string()),
    "advisory": Boolean = Some(rule_match.tier == Tier::Advise),
    "blocking": Boolean = Some(rule_match.blocks()),
    "surface": Text = rule_match.surface.map(|surface| surface.to_string()),
    "match": Text = Some(rule_match.excerpt.short_match()),
    "context": Text = Some(rule_match.to_sample().excerpt.to_string()),
    "label_key": Text = Some(rule_match.label_key.to_string()),
});

fn count_matches(matches: Option<&[Match]>, predicate: impl Fn(&Match) -> bool) -> Option<i64> {
    matches.map(|matches| matches.iter().filter(|rule_match| predicate(rule_match)).count() as i64)
}

fn filter_null(field: Option<Json>) -> Option<Json> {
    field.filter(|value| !value.is_null())
}

impl CorpusTable {
    /// Each column's name and type.
    pub fn columns(self) -> &'static [(&'static str, ColumnType)] {
        match self {
            Self::Servers => SERVERS,
            Self::Tools => TOOLS,
            Self::Findings => FINDINGS,
        }
    }

    /// The header row.
    pub fn column_names(self) -> Vec<&'static str> {
        self.columns().iter().map(|(name, _)| *name).collect()
    }

    fn add_rows(
        self,
        rows: &mut Vec<TableRow>,
        server: &Server,
        evaluator: &Evaluator,
        matches_by_source: &[Vec<Match>],
    ) {
        let verdicts = evaluator
            .sources
            .iter()
            .enumerate()
            .map(|(index, source)| (source.id(), matches_by_source.get(index).map(Vec::as_slice)));
        match self {
            Self::Servers => {
                rows.extend(verdicts.map(|(ruleset_id, matches)| create_server_row(server, ruleset_id, matches)))
            }
            Self::Tools if !server.is_answered() => {}
            Self::Tools => {
                rows.extend(server.tools.iter().enumerate().map(|(index, tool)| create_tool_row(server, index, tool)))
            }
            Self::Findings => {
                for (ruleset_id, matches) in verdicts {
                    let kept = matches.into_iter().flatten().filter(|rule_match| rule_match.is_kept());
                    rows.extend(kept.map(|rule_match| create_finding_row(server, ruleset_id, rule_match)));
                }
            }
        }
    }
}

/// Reads the corpus once, and passes batches of rows to `consume` in input order, each with its table's index in `tables`.
pub fn stream_rows<E: From<census_data::Error> + Send>(
    corpus: &Corpus,
    evaluator: &Evaluator,
    tables: &[CorpusTable],
    mut consume: impl FnMut(usize, Vec<TableRow>) -> Result<(), E> + Send,
) -> Result<(), E> {
    let needs_verdicts = tables.iter().any(|table| *table != CorpusTable::Tools);
    let visit = |batches: &mut Vec<Vec<TableRow>>, server: &Server| {
        let matches_by_source =
            if needs_verdicts { evaluator.evaluate_server(server).matches_by_source } else { Vec::new() };
        batches.resize_with(tables.len(), Vec::new);
        for (table, rows) in tables.iter().zip(batches) {
            table.add_rows(rows, server, evaluator, &matches_by_source);
        }
    };
    corpus.scan(visit, |batches| batches.into_iter().enumerate().try_for_each(|(index, rows)| consume(index, rows)))
}
