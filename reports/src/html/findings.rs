//! Serializes the findings for `findings.js`.

use std::borrow::Cow;
use std::collections::HashMap;

use census_data::escape_invisible;
use census_rulesets::{Excerpt, Severity};
use serde::Serialize;

use crate::document::truncate_text;

const CONTEXT_CHARS: usize = 80;

/// One row of the page's findings table.
#[derive(Clone, Debug)]
pub struct FindingRow {
    /// The ruleset's label.
    pub ruleset: String,
    /// The server's name.
    pub server: String,
    /// The tool's name, or empty for a server-level finding.
    pub tool: String,
    /// The rule's ID.
    pub rule: String,
    /// The finding's severity.
    pub severity: Severity,
    /// Whether the finding is advisory rather than blocking.
    pub advisory: bool,
    /// The part of the definition that matched.
    pub surface: String,
    /// The match and its context.
    pub excerpt: Excerpt,
}

/// Rows store indices into the string table `texts`, because most strings repeat.
#[derive(Serialize)]
pub(super) struct EmbeddedFindings {
    texts: Vec<String>,
    /// The severity's rank, then the fields in the order in which `findings.js` destructures them.
    rows: Vec<(u8, [usize; 10])>,
}

impl EmbeddedFindings {
    pub(super) fn new(findings: &[FindingRow]) -> Self {
        let mut texts = Vec::new();
        let mut indices = HashMap::<Cow<str>, usize>::new();
        let mut intern_text = |text| {
            *indices.entry(text).or_insert_with_key(|text| {
                texts.push(escape_invisible(text).into_owned());
                texts.len() - 1
            })
        };
        let rows = findings.iter().map(|finding| {
            let Excerpt { before, matched, after } = finding.excerpt.trimmed(CONTEXT_CHARS);
            let fields = [
                finding.ruleset.as_str().into(),
                truncate_text(&finding.server),
                truncate_text(&finding.tool),
                finding.rule.as_str().into(),
                finding.severity.to_string().into(),
                if finding.advisory { "advisory" } else { "blocking" }.into(),
                finding.surface.as_str().into(),
                before.into(),
                matched.into(),
                after.into(),
            ];
            (finding.severity as u8, fields.map(&mut intern_text))
        });
        let rows = rows.collect();
        Self { texts, rows }
    }
}
