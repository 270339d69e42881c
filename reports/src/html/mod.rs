//! Renders a document as one self-contained HTML file.

mod chart;
mod findings;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::document::{Block, Document, Span};
pub use findings::FindingRow;

const STYLE: &str = include_str!("../../templates/page.css");
const SCRIPT: &str = include_str!("../../templates/findings.js");

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    title: &'a str,
    blocks: &'a [Block],
    /// Each heading, with its position among the blocks.
    contents: Vec<(usize, &'a str)>,
    contents_position: usize,
    findings: Option<findings::EmbeddedFindings>,
}

/// Renders `document` as HTML. Without `findings`, the page has neither a findings table nor a script.
pub fn render_page(title: &str, document: &Document, findings: Option<&[FindingRow]>) -> String {
    let headings = document.blocks.iter().enumerate().filter_map(|(position, block)| match block {
        Block::Heading(text) => Some((position, text.as_str())),
        _ => None,
    });
    let findings = findings.filter(|rows| !rows.is_empty()).map(findings::EmbeddedFindings::new);
    let contents: Vec<_> = headings.collect();
    // The introduction precedes the table of contents.
    let introduction_position =
        document.blocks.iter().position(|block| matches!(block, Block::Paragraph(_) | Block::List(_)));
    let mut positions = contents.iter().map(|&(position, _)| position);
    let contents_position = positions.find(|&position| Some(position) > introduction_position).unwrap_or(0);
    Page { title, blocks: &document.blocks, contents, contents_position, findings }.to_string()
}

/// Returns the Content-Security-Policy hash that allows the inline style or script `source`.
fn compute_csp_hash(source: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(source))
}

/// Whether `cell` needs a minimum column width and line breaks within words.
fn is_long(cell: &Span) -> bool {
    const MAX_SHORT_CELL_BYTES: usize = 36;
    match cell {
        Span::Number(_) | Span::NumericText(_) | Span::Missing => false,
        Span::Match(_) => true,
        Span::Text(text)
        | Span::Strong(text)
        | Span::Literal(text)
        | Span::Identifier(text)
        | Span::Removed(text)
        | Span::Added(text) => text.len() > MAX_SHORT_CELL_BYTES,
    }
}

fn format_anchor(heading: &str, position: &usize) -> String {
    // `position` disambiguates headings with the same text.
    format!("{}-{position}", crate::document::to_slug(heading))
}
