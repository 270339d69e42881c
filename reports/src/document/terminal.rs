//! Renders a document for a terminal. The output stream strips the ANSI styles if it does not support them.

use anstyle::{AnsiColor, Style};
use census_data::escape_invisible;
use unicode_width::UnicodeWidthStr;

use super::{Block, Document, Line, Span, Table, truncate_text};

const STRONG: Style = Style::new().bold();
const MATCH: Style = AnsiColor::Red.on_default().bold();
const NOTICE: Style = AnsiColor::Yellow.on_default().bold();
const REMOVED: Style = AnsiColor::Red.on_default();
const ADDED: Style = AnsiColor::Green.on_default();

impl Document {
    /// Renders the document as text with ANSI styles, without charts.
    pub fn to_terminal(&self) -> String {
        let blocks = self.blocks.iter().filter_map(|block| {
            Some(match block {
                Block::Chart(_) => return None,
                Block::Notice(text) => format!("{NOTICE}!{NOTICE:#} {}\n", render_line(text)),
                Block::Heading(text) => format!("{STRONG}{}{STRONG:#}\n", escape_invisible(text)),
                Block::Paragraph(text) => render_line(text) + "\n",
                Block::Underlined(excerpt) => {
                    let [before, matched, after] =
                        [&excerpt.before, &excerpt.matched, &excerpt.after].map(|text| escape_invisible(text));
                    let underline = " ".repeat(before.width()) + &"^".repeat(matched.width().max(1));
                    format!("    {before}{MATCH}{matched}{MATCH:#}{after}\n    {MATCH}{underline}{MATCH:#}\n")
                }
                Block::Table(rows) => render_table(rows),
                Block::List(items) => super::render_list(items, ["  ", "    "], render_line),
            })
        });
        blocks.collect::<Vec<_>>().join("\n")
    }
}

fn render_line(line: &Line) -> String {
    line.0.iter().map(|span| render_span(span, true)).collect()
}

fn render_span(span: &Span, is_styled: bool) -> String {
    let [strong, matched_style, removed, added] =
        if is_styled { [STRONG, MATCH, REMOVED, ADDED] } else { [Style::new(); 4] };
    match span {
        Span::Text(text) | Span::NumericText(text) | Span::Literal(text) => escape_invisible(text).into_owned(),
        Span::Number(number) => number.to_string(),
        Span::Missing => "-".to_owned(),
        Span::Identifier(text) => escape_invisible(&truncate_text(text)).into_owned(),
        Span::Strong(text) => format!("{strong}{}{strong:#}", escape_invisible(text)),
        Span::Removed(text) => format!("{removed}[-{}-]{removed:#}", escape_invisible(text)),
        Span::Added(text) => format!("{added}{{+{}+}}{added:#}", escape_invisible(text)),
        Span::Match(excerpt) => {
            let [before, matched, after] =
                [&excerpt.before, &excerpt.matched, &excerpt.after].map(|text| escape_invisible(text));
            format!("{before}{matched_style}«{matched}»{matched_style:#}{after}")
        }
    }
}

fn render_table(table: &Table) -> String {
    let header: Vec<Span> = table.columns.iter().cloned().map(Span::Strong).collect();
    let rows = || [&header].into_iter().chain(&table.rows);
    let measure_width = |cell: &Span| render_span(cell, false).width();
    let layout: Vec<(usize, bool)> = (0..header.len())
        .map(|column| (rows().map(|row| measure_width(&row[column])).max().unwrap_or(0), table.is_numeric(column)))
        .collect();
    let lines = rows().map(|row| {
        let cells = row.iter().zip(&layout).map(|(cell, &(column_width, is_numeric))| {
            let (text, padding) = (render_span(cell, true), " ".repeat(column_width - measure_width(cell)));
            if is_numeric { padding + &text } else { text + &padding }
        });
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    });
    lines.collect()
}
