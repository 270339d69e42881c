//! Verifies a snapshot against its manifest, or a report against its inputs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use census_analysis::census::{Census, InputDigests, MissingInput};
use census_data::snapshot::{MANIFEST_FILE_NAME, Manifest, SERVERS_FILE_NAME, SURVEY_SNAPSHOT_DIRECTORY, is_finalized};
use census_data::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{FIGURES_FILE, HTML_FILE, MARKDOWN_FILE, REPORT_FORMAT, find_stray_files};
use crate::document::{Document, Item, Line, to_literal_span, to_text_span};
use crate::numbers::format_count_with_noun;

/// The result of verifying a snapshot or a report.
pub enum Verification {
    /// Verification passed, with a summary.
    Passed(String),
    /// Verification failed, with one line per problem.
    Failed(Vec<Line>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RecordedInputs {
    inputs: InputDigests,
    names_servers: bool,
    tool_version: String,
    report_format: Option<u64>,
}

impl RecordedInputs {
    /// Returns `None` if the report has this release's version and format.
    fn describe_version_mismatch(&self) -> Option<Line> {
        let (version, format) = (env!("CARGO_PKG_VERSION"), self.report_format.unwrap_or(1));
        (self.tool_version != version || format != REPORT_FORMAT).then(|| {
            let message = format!(
                " wrote this report in format {format}. This is release {version} with format {REPORT_FORMAT}, which \
                 computes some figures differently, so the differences below need not be errors. Verify with the \
                 release that wrote the report, or write it again."
            );
            [to_text_span("Release "), to_literal_span(&self.tool_version), to_text_span(message)].into()
        })
    }
}

/// Removes the keys that format 1 lacks, unless they contain a result that such a report would conceal.
fn convert_to_format_1(figures: &mut Value) {
    if let Some(drift) = figures["drift"].as_object_mut() {
        drift.retain(|key, value| key != "arrivedBlocked" || *value != 0);
    }
    figures.as_object_mut().expect("the figures are an object").remove("reportFormat");
}

impl Verification {
    /// Verifies the snapshot or report in `directory`. A report is recomputed from the files in `inputs`.
    ///
    /// # Errors
    ///
    /// Fails if `directory` is neither a snapshot nor a report, or if an input cannot be read.
    pub fn verify_directory(directory: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let contains_file = |name: &str| directory.join(name).exists();
        let verification = if contains_file(FIGURES_FILE) {
            Self::verify_report(directory, inputs)
        } else if contains_file(MANIFEST_FILE_NAME) && !inputs.is_empty() {
            Err(Error::invalid_input(
                directory,
                "is a snapshot, which is verified alone; for a report, run `verify REPORT SNAPSHOT`",
            ))
        } else if contains_file(MANIFEST_FILE_NAME) {
            Manifest::open(directory)
                .map(|manifest| Self::Passed(format!("The snapshot is intact: {}", manifest.digest)))
        } else if contains_file(SERVERS_FILE_NAME) {
            Ok(Self::from_problem(format!("The snapshot has no {MANIFEST_FILE_NAME}.")))
        } else if contains_file(HTML_FILE) && contains_file(MARKDOWN_FILE) {
            Ok(Self::from_problem(format!("The report has no {FIGURES_FILE}.")))
        } else if is_finalized(&directory.join(SURVEY_SNAPSHOT_DIRECTORY)) {
            Err(Error::invalid_input(
                directory,
                format!("is a survey's directory; name its report and then its {SURVEY_SNAPSHOT_DIRECTORY}"),
            ))
        } else {
            Err(Error::invalid_input(
                directory,
                format!("is not a directory with a snapshot's {MANIFEST_FILE_NAME} or a report's {FIGURES_FILE}"),
            ))
        };
        match verification {
            Err(error @ Error::CorruptSnapshot { .. }) => Ok(Self::from_problem(error.to_string())),
            other => other,
        }
    }

    fn from_problem(message: String) -> Self {
        Self::Failed(vec![message.into()])
    }

    fn verify_report(directory: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let path = directory.join(FIGURES_FILE);
        let parsed = serde_json::from_slice::<Value>(&fs::read(&path).map_err(Error::io(&path))?);
        let (recorded, stated) = match parsed.and_then(|stated| Ok((RecordedInputs::deserialize(&stated)?, stated))) {
            Ok(parsed) => parsed,
            Err(error) => return Ok(Self::from_problem(format!("{FIGURES_FILE} is corrupt: {error}"))),
        };
        let (corpus, report_inputs) = match recorded.inputs.resolve_inputs(inputs)? {
            Ok(resolved) => resolved,
            Err(missing) => {
                let line = |MissingInput { role, digest }| {
                    [
                        to_text_span(format!("Missing input: the {role}, ")),
                        to_literal_span(digest),
                        to_text_span(". Add its path."),
                    ]
                    .into()
                };
                return Ok(Self::Failed(missing.into_iter().map(line).collect()));
            }
        };
        let files = super::render_files(&Census::compute(&corpus, &report_inputs, recorded.names_servers)?);
        let mut recomputed: Value =
            serde_json::from_slice(&files[FIGURES_FILE]).expect("`render_files` produces valid JSON");
        if recorded.report_format.is_none() {
            convert_to_format_1(&mut recomputed);
        }
        let mut problems = Vec::new();
        compare_json("", Some(&stated), Some(&recomputed), &mut problems);
        // `FIGURES_FILE` was compared by value above, so its formatting may differ.
        for (name, expected) in files.iter().filter(|(name, _)| *name != FIGURES_FILE) {
            match fs::read(directory.join(name)) {
                Ok(actual) if actual == *expected => {}
                Ok(_) => {
                    problems.push([to_literal_span(name), to_text_span(" differs from what the inputs give")].into())
                }
                Err(error) => {
                    problems.push([to_literal_span(name), to_text_span(format!(" cannot be read: {error}"))].into())
                }
            }
        }
        if !problems.is_empty() {
            problems.splice(..0, recorded.describe_version_mismatch());
        }
        for path in find_stray_files(directory, &files) {
            let message = " is not part of the report, and may name servers; remove it before you publish";
            problems.push([to_literal_span(path?.display()), to_text_span(message)].into());
        }
        let summary = format!(
            "The report matches its inputs: every figure, and {}.",
            format_count_with_noun(files.len() as u64, "file")
        );
        Ok(if problems.is_empty() { Self::Passed(summary) } else { Self::Failed(problems) })
    }

    /// Whether verification passed.
    pub fn is_passed(&self) -> bool {
        matches!(self, Self::Passed(_))
    }

    /// Describes the result.
    pub fn to_document(&self) -> Document {
        let mut document = Document::default();
        match self {
            Self::Passed(summary) => document.add_paragraph(summary.as_str()),
            Self::Failed(problems) => {
                document.add_paragraph(format!(
                    "Not verified: {}.",
                    format_count_with_noun(problems.len() as u64, "problem")
                ));
                document.add_list(problems.iter().cloned().map(Item::from).collect());
            }
        }
        document
    }
}

/// Appends a problem for each value that differs, identified by its `jq` path.
fn compare_json(path: &str, stated: Option<&Value>, recomputed: Option<&Value>, problems: &mut Vec<Line>) {
    match (stated, recomputed) {
        (Some(Value::Object(stated)), Some(Value::Object(recomputed))) => {
            for key in stated.keys().chain(recomputed.keys()).collect::<BTreeSet<_>>() {
                compare_json(&format!("{path}.{key}"), stated.get(key), recomputed.get(key), problems);
            }
        }
        (Some(Value::Array(stated)), Some(Value::Array(recomputed))) => {
            for index in 0..stated.len().max(recomputed.len()) {
                compare_json(&format!("{path}[{index}]"), stated.get(index), recomputed.get(index), problems);
            }
        }
        // Other JSON writers serialize 1.0 as 1.
        (Some(Value::Number(a)), Some(Value::Number(b))) if a.as_f64() == b.as_f64() => {}
        _ if stated == recomputed => {}
        _ => {
            let [stated, recomputed] =
                [stated, recomputed].map(|value| value.map_or(to_text_span("nothing"), to_literal_span));
            problems.push(
                [
                    to_literal_span(path),
                    to_text_span(": the report says "),
                    stated,
                    to_text_span(", the inputs give "),
                    recomputed,
                ]
                .into(),
            );
        }
    }
}
