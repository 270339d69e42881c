//! Tables and charts of rates by server and by operator.

use census_analysis::Proportion;
use census_analysis::census::{Census, Share};

use crate::document::{Block, Chart, Document, Number, Span};

pub(super) fn to_rate_span(value: Proportion) -> Span {
    Span::Number(Number::Rate(value))
}

/// Appends a table of each row's cells under `columns`, followed by its rates. Only servers are sampled, so only
/// their rates have a confidence interval.
pub(super) fn add_table(
    document: &mut Document,
    census: &Census,
    columns: &[&str],
    rows: impl IntoIterator<Item = (Vec<Span>, Share)>,
) {
    let is_sample = census.provenance.is_sample();
    let create_row = |(mut cells, share): (Vec<Span>, Share)| {
        cells.push(to_rate_span(share.servers));
        cells.extend(is_sample.then_some(Span::Number(Number::Interval(share.servers))));
        cells.push(to_rate_span(share.operators));
        cells
    };
    let rate_columns = ["servers"].into_iter().chain(is_sample.then_some("95% interval")).chain(["operators"]);
    document.add_table(columns.iter().copied().chain(rate_columns), rows.into_iter().map(create_row).collect());
}

/// Appends a chart, unless it would have only one bar.
pub(super) fn add_chart(document: &mut Document, title: &str, series: &[impl ToString], bars: Vec<(String, Vec<u64>)>) {
    if bars.len() * series.len() > 1 {
        let series = series.iter().map(ToString::to_string).collect();
        document.blocks.push(Block::Chart(Chart { title: title.to_owned(), series, bars }));
    }
}

pub(super) fn create_bar(label: impl ToString, share: Share) -> (String, Vec<u64>) {
    (label.to_string(), vec![share.servers.count, share.operators.count])
}

/// The series names for the values of [`create_bar`].
pub(super) const SERIES: [&str; 2] = ["servers", "operators"];
