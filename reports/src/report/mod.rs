//! Builds, writes and verifies an ecosystem report.

mod ecosystem;
mod introduction;
mod method;
mod output_directory;
mod rulesets;
mod server_details;
mod shares;
mod stray_files;
mod tables;
mod verification;

use std::collections::BTreeMap;

use census_analysis::census::Census;
pub use output_directory::OutputDirectory;
use serde::Serialize;
pub use stray_files::find_stray_files;
pub use verification::Verification;

use crate::document::Document;
use crate::{html, scores};

/// The file name of the HTML page.
pub const HTML_FILE: &str = "index.html";
const MARKDOWN_FILE: &str = "report.md";
const FIGURES_FILE: &str = "figures.json";
const TABLES_DIRECTORY: &str = "tables";
/// Incremented when the same inputs give other figures or files. A report without `reportFormat` has format 1.
const REPORT_FORMAT: u64 = 2;
const TITLE: &str = "A census of MCP tool definitions";
/// The row limit per list or table in the HTML and Markdown files. The CSV files contain every row.
const MAX_ROWS: usize = 500;

/// File contents, keyed by path relative to the report's directory.
pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReportData<'a> {
    tool_version: &'static str,
    report_format: u64,
    #[serde(flatten)]
    census: &'a Census,
    /// The report's other files, so that a later run can distinguish them from the user's.
    files: Vec<&'a String>,
}

/// Renders every file of the report on `census`.
pub fn render_files(census: &Census) -> Files {
    let mut document = Document::default();
    introduction::add_sections(&mut document, census);
    ecosystem::add_sections(&mut document, census);
    rulesets::add_sections(&mut document, census);
    server_details::add_sections(&mut document, census);
    method::add_sections(&mut document, census);

    // The page has a findings table of its own.
    let findings = server_details::collect_findings(census);
    let page = html::render_page(TITLE, &document.truncate_rows(MAX_ROWS), findings.as_deref());
    server_details::add_findings_table(&mut document, findings.as_deref().unwrap_or_default());
    let markdown = format!("# {TITLE}\n\n{}", document.truncate_rows(MAX_ROWS).to_markdown());

    let mut files = tables::render_csv_files(&document);
    files.extend([(HTML_FILE.to_owned(), page.into_bytes()), (MARKDOWN_FILE.to_owned(), markdown.into_bytes())]);
    let figures = ReportData {
        tool_version: env!("CARGO_PKG_VERSION"),
        report_format: REPORT_FORMAT,
        census,
        files: files.keys().collect(),
    };
    let figures = serde_json::to_string_pretty(&figures).expect("all map keys serialize as strings") + "\n";
    files.insert(FIGURES_FILE.to_owned(), figures.into_bytes());
    files
}

/// Describes the totals of `census`, for the terminal.
pub fn describe_totals(census: &Census) -> Document {
    let mut document = Document::default();
    introduction::add_partial_notice(&mut document, census);
    document.add_paragraph(scores::format_coverage(&census.scores.coverage));
    scores::add_totals(&mut document, &census.scores.rulesets.iter().collect::<Vec<_>>());
    document
}
