//! A format-independent document model for command output.
//!
//! Only the renderers produce markup, and they escape every span, so server-supplied text cannot inject markup.

mod markdown;
mod terminal;

use std::borrow::Cow;

use census_rulesets::Excerpt;

pub use crate::numbers::Number;

/// A sequence of blocks that renders to a terminal, Markdown or HTML.
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// The blocks, in display order.
    pub blocks: Vec<Block>,
}

/// A block-level element.
#[derive(Clone, Debug)]
pub enum Block {
    /// A section heading.
    Heading(String),
    /// A paragraph.
    Paragraph(Line),
    /// A match on a line of its own.
    Underlined(Excerpt),
    /// A table.
    Table(Table),
    /// A bulleted list.
    List(Vec<Item>),
    /// A chart. Only HTML renders it, so a table must contain the same values.
    Chart(Chart),
    /// A highlighted warning.
    Notice(Line),
}

/// A grouped horizontal bar chart.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The caption.
    pub title: String,
    /// The name of each series.
    pub series: Vec<String>,
    /// A label, and a value for each series.
    pub bars: Vec<(String, Vec<u64>)>,
}

/// A sequence of inline spans.
#[derive(Clone, Debug, Default)]
pub struct Line(pub Vec<Span>);

/// An inline element or a table cell.
#[derive(Clone, Debug)]
pub enum Span {
    /// Plain text.
    Text(String),
    /// Bold text.
    Strong(String),
    /// Right-aligned in a table.
    Number(Number),
    /// Text that is aligned like a number. A report's tables use [`Self::Number`], since their CSV files need values.
    NumericText(String),
    /// A cell without a value.
    Missing,
    /// Verbatim text, such as a name, a pattern or a digest.
    Literal(String),
    /// A literal that is truncated when it is rendered, so that a CSV file gets all of it.
    Identifier(String),
    /// A highlighted match with its context.
    Match(Excerpt),
    /// Untrusted text that is only in the base of a diff.
    Removed(String),
    /// Untrusted text that is only in the head of a diff.
    Added(String),
}

/// A list item.
#[derive(Clone, Debug)]
pub struct Item {
    /// The item's first line.
    pub line: Line,
    /// The lines indented below `line`.
    pub details: Vec<Line>,
}

/// A table with a header row.
#[derive(Clone, Debug)]
pub struct Table {
    /// The stem of its CSV file's name, if it is part of a report.
    pub name: Option<String>,
    /// The column headers.
    pub columns: Vec<String>,
    /// The rows, each with one cell per column.
    pub rows: Vec<Vec<Span>>,
}

impl Document {
    /// Appends a heading.
    pub fn add_heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    /// Appends a paragraph.
    pub fn add_paragraph(&mut self, line: impl Into<Line>) {
        self.blocks.push(Block::Paragraph(line.into()));
    }

    /// Appends a table, unless `rows` is empty.
    pub fn add_table(&mut self, columns: impl IntoIterator<Item = impl Into<String>>, rows: Vec<Vec<Span>>) {
        if !rows.is_empty() {
            let columns = columns.into_iter().map(Into::into).collect();
            self.blocks.push(Block::Table(Table { name: None, columns, rows }));
        }
    }

    /// Sets [`Table::name`] on every table that was added since the last call.
    pub(crate) fn name_new_tables(&mut self, name: &str) {
        for block in &mut self.blocks {
            if let Block::Table(table) = block {
                table.name.get_or_insert_with(|| name.to_owned());
            }
        }
    }

    /// Returns a copy with at most `max_rows` rows per table or list and 3 details per item, and the omitted counts.
    pub fn truncate_rows(&self, max_rows: usize) -> Self {
        const MAX_DETAILS: usize = 3;
        /// Returns the first `max_count` items, and the number of the others.
        fn split_at_limit<T>(items: &[T], max_count: usize) -> (&[T], usize) {
            (&items[..max_count.min(items.len())], items.len().saturating_sub(max_count))
        }
        let describe_omitted =
            |omitted_count: usize| (omitted_count > 0).then(|| Line::from(format!("… and {omitted_count} more")));
        let truncate_item = |item: &Item| {
            let (details, omitted_count) = split_at_limit(&item.details, MAX_DETAILS);
            Item {
                line: item.line.clone(),
                details: details.iter().cloned().chain(describe_omitted(omitted_count)).collect(),
            }
        };
        let mut blocks = Vec::new();
        for block in &self.blocks {
            let (block, omitted_count) = match block {
                Block::Table(Table { name, columns, rows }) => {
                    let (rows, omitted_count) = split_at_limit(rows, max_rows);
                    let table = Table { name: name.clone(), columns: columns.clone(), rows: rows.to_vec() };
                    (Block::Table(table), omitted_count)
                }
                Block::List(items) => {
                    let (items, omitted_count) = split_at_limit(items, max_rows);
                    (Block::List(items.iter().map(truncate_item).collect()), omitted_count)
                }
                _ => (block.clone(), 0),
            };
            blocks.extend([block].into_iter().chain(describe_omitted(omitted_count).map(Block::Paragraph)));
        }
        Self { blocks }
    }

    /// Appends a list, unless `items` is empty.
    pub fn add_list(&mut self, items: Vec<Item>) {
        if !items.is_empty() {
            self.blocks.push(Block::List(items));
        }
    }
}

impl Table {
    pub(crate) fn find_numeric_columns(&self) -> Vec<bool> {
        (0..self.columns.len()).map(|column| self.is_numeric(column)).collect()
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Span::Number(_) | Span::NumericText(_)))
    }
}

impl From<Line> for Item {
    fn from(line: Line) -> Self {
        Self { line, details: Vec::new() }
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self(vec![Span::Text(text)])
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl<const N: usize> From<[Span; N]> for Line {
    fn from(spans: [Span; N]) -> Self {
        Self(spans.into())
    }
}

/// Creates a [`Span::Text`].
pub fn to_text_span(text: impl ToString) -> Span {
    Span::Text(text.to_string())
}

/// Creates a [`Span::Literal`], truncated to 200 characters.
pub fn to_literal_span(text: impl ToString) -> Span {
    Span::Literal(truncate_text(&text.to_string()).into_owned())
}

/// Truncates `text` to 200 characters, and appends an ellipsis if it was longer.
pub(crate) fn truncate_text(text: &str) -> Cow<'_, str> {
    const MAX_CHARS: usize = 200;
    text.char_indices().nth(MAX_CHARS).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// Creates a [`Span::Number`] that contains a count.
pub fn to_count_span(number: u64) -> Span {
    Span::Number(Number::Count(number))
}

/// Renders `items` line by line. `prefixes[0]` precedes each item, and `prefixes[1]` each detail.
fn render_list(items: &[Item], prefixes: [&str; 2], render: fn(&Line) -> String) -> String {
    let lines = items
        .iter()
        .flat_map(|item| [(0, &item.line)].into_iter().chain(item.details.iter().map(|detail| (1, detail))));
    lines.map(|(depth, line)| format!("{}{}\n", prefixes[depth], render(line))).collect()
}

/// Converts `heading` to a slug for a file name or an anchor.
pub(crate) fn to_slug(heading: &str) -> String {
    const MAX_CHARS: usize = 80;
    let words: Vec<_> = heading.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{:.MAX_CHARS$}", words.join("-").to_ascii_lowercase())
}
