//! A document as GitHub-flavoured Markdown.
//!
//! Untrusted text is rendered in code spans, where GitHub does not convert it to links, mentions or emoji.

use census_data::escape_invisible;

use super::{Block, Document, Line, Span, Table, truncate_text};

impl Document {
    /// Renders the document as GitHub-flavoured Markdown, without charts.
    pub fn to_markdown(&self) -> String {
        let blocks = self.blocks.iter().filter_map(|block| {
            Some(match block {
                Block::Chart(_) => return None,
                Block::Notice(text) => format!("> {}\n", render_line(text)),
                Block::Heading(text) => format!("## {}\n", escape_text(text)),
                Block::Paragraph(text) => render_line(text) + "\n",
                Block::Underlined(excerpt) => render_code_span(&excerpt.to_string()) + "\n",
                Block::Table(rows) => render_table(rows),
                Block::List(items) => super::render_list(items, ["- ", "  - "], render_line),
            })
        });
        blocks.collect::<Vec<_>>().join("\n")
    }
}

/// Merges adjacent code spans, because adjacent backticks would parse as a longer delimiter.
fn render_line(line: &Line) -> String {
    let fragments: Vec<Fragment> =
        line.0.iter().map(Fragment::from_span).filter(|fragment| !fragment.text.is_empty()).collect();
    let runs = fragments.chunk_by(|left, right| left.is_code == right.is_code);
    runs.map(|run| {
        let text: String = run.iter().map(|fragment| fragment.text.as_str()).collect();
        if run[0].is_code { render_code_span(&text) } else { text }
    })
    .collect()
}

fn render_cell(span: &Span) -> String {
    render_line(&Line::from([span.clone()]))
}

/// Rendered Markdown or, if `is_code` is true, the raw content of a code span.
struct Fragment {
    text: String,
    is_code: bool,
}

impl Fragment {
    fn from_span(span: &Span) -> Self {
        let (text, is_code) = match span {
            Span::Text(text) | Span::NumericText(text) if contains_autolink(text) => (text.clone(), true),
            Span::Text(text) | Span::NumericText(text) => (escape_text(text), false),
            Span::Number(number) => (escape_text(&number.to_string()), false),
            Span::Missing => ("-".to_owned(), false),
            Span::Identifier(text) => (truncate_text(text).into_owned(), true),
            Span::Strong(text) => (format!("**{}**", escape_text(text)), false),
            Span::Literal(text) => (text.clone(), true),
            Span::Match(excerpt) => (excerpt.to_string(), true),
            Span::Removed(text) => (format!("[-{text}-]"), true),
            Span::Added(text) => (format!("{{+{text}+}}"), true),
        };
        Self { text, is_code }
    }
}

fn contains_autolink(text: &str) -> bool {
    text.contains('@') || text.contains("://") || text.contains("www.")
}

fn escape_text(text: &str) -> String {
    let text = escape_invisible(text);
    if contains_autolink(&text) {
        return render_code_span(&text);
    }
    text.chars().flat_map(|c| r"\`*_[]<>&~#$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn render_code_span(text: &str) -> String {
    // Backticks are escaped, because some renderers misparse long backtick delimiters.
    let text = escape_invisible(text).replace('`', r"\u{60}");
    if text.is_empty() { text } else { format!("`{text}`") }
}

fn render_table(table: &Table) -> String {
    // Renderers disagree on `\\|`, so no backslash may precede an escaped pipe.
    let escape_cell = |text: String| text.replace(r"\|", r"\\u{7c}").replace('|', r"\|");
    let render_row =
        |cells: Vec<String>| format!("| {} |\n", cells.into_iter().map(escape_cell).collect::<Vec<_>>().join(" | "));
    let delimiter_row =
        (0..table.columns.len()).map(|column| if table.is_numeric(column) { "--:" } else { "---" }.to_owned());
    let header =
        render_row(table.columns.iter().map(|name| escape_text(name)).collect()) + &render_row(delimiter_row.collect());
    table.rows.iter().fold(header, |text, cells| text + &render_row(cells.iter().map(render_cell).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn render_line_merges_adjacent_code_spans() {
        let diff = Line::from([
            Span::Text("Now ".into()),
            Span::Literal("a ".into()),
            Span::Removed("b".into()),
            Span::Text(String::new()),
            Span::Added("`c".into()),
            Span::Text(" @d".into()),
        ]);
        assert_eq!(render_line(&diff), r"Now `a [-b-]{+\u{60}c+} @d`");
    }
}
