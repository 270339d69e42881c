//! The optional fields that tools use, and the ways in which their definitions are malformed.

use std::collections::{BTreeMap, HashSet};

use census_data::Tool;
use census_data::json::Json;
use serde::Serialize;
use strum::{Display, VariantArray};

const MAX_NAME_BYTES: usize = 128;

/// An optional part of a tool definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
#[serde(rename_all = "camelCase")]
pub enum Feature {
    /// A non-empty `title`.
    #[strum(to_string = "title")]
    Title,
    /// An `outputSchema` object.
    #[strum(to_string = "output schema")]
    OutputSchema,
    /// A non-empty `annotations` object.
    #[strum(to_string = "any annotation")]
    Annotations,
    /// `readOnlyHint` is true.
    #[strum(to_string = "marked read-only")]
    ReadOnly,
    /// `destructiveHint` is true.
    #[strum(to_string = "marked destructive")]
    Destructive,
    /// `idempotentHint` is true.
    #[strum(to_string = "marked idempotent")]
    Idempotent,
    /// `openWorldHint` is true.
    #[strum(to_string = "marked open-world")]
    OpenWorld,
}

/// A way in which a tool definition is malformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
#[serde(rename_all = "camelCase")]
pub enum Defect {
    /// The tool is not a JSON object.
    #[strum(to_string = "tool is not an object")]
    NotAnObject,
    /// `name` is missing, empty or not a string.
    #[strum(to_string = "name is missing, empty or not a string")]
    NoName,
    /// `name` exceeds 128 bytes or has a character outside `[A-Za-z0-9_.-]`.
    #[strum(to_string = "name has unusual characters or is too long")]
    #[serde(rename = "oddName")]
    InvalidName,
    /// An earlier tool of the server has the same `name`.
    #[strum(to_string = "name is repeated on its server")]
    RepeatedName,
    /// `description` is missing or empty.
    #[strum(to_string = "description is missing or empty")]
    NoDescription,
    /// `description` is not a string.
    #[strum(to_string = "description is not a string")]
    #[serde(rename = "oddDescription")]
    InvalidDescription,
    /// `inputSchema` is missing.
    #[strum(to_string = "input schema is missing")]
    NoInputSchema,
    /// The `type` of `inputSchema` is not `object`.
    #[strum(to_string = "input schema is not a schema of type object")]
    #[serde(rename = "oddInputSchema")]
    InvalidInputSchema,
    /// `outputSchema` is not an object.
    #[strum(to_string = "output schema is not an object")]
    #[serde(rename = "oddOutputSchema")]
    InvalidOutputSchema,
    /// `annotations` is not an object.
    #[strum(to_string = "annotations are not an object")]
    #[serde(rename = "oddAnnotations")]
    InvalidAnnotations,
}

/// The number of one server's tools with each feature and defect.
#[derive(Default)]
pub(super) struct ToolStats {
    pub features: BTreeMap<Feature, u64>,
    pub defects: BTreeMap<Defect, u64>,
}

impl ToolStats {
    pub(super) fn from_tools(tools: &[Tool]) -> Self {
        let (mut tool_stats, mut names) = (Self::default(), HashSet::new());
        for tool in tools {
            list_features(tool).for_each(|feature| *tool_stats.features.entry(feature).or_default() += 1);
            let repeated = tool.name().is_some_and(|name| !names.insert(name)).then_some(Defect::RepeatedName);
            list_defects(tool).chain(repeated).for_each(|defect| *tool_stats.defects.entry(defect).or_default() += 1);
        }
        tool_stats
    }
}

fn list_features(tool: &Tool) -> impl Iterator<Item = Feature> {
    let annotations = tool.annotations.map(Json::members).unwrap_or_default();
    let has_hint =
        |hint| annotations.iter().rfind(|(key, _)| key == hint).and_then(|(_, value)| value.as_bool()) == Some(true);
    select_true_items([
        (Feature::Title, tool.title.and_then(Json::as_str).is_some_and(|title| !title.is_empty())),
        (Feature::OutputSchema, tool.output_schema.is_some_and(Json::is_object)),
        (Feature::Annotations, !annotations.is_empty()),
        (Feature::ReadOnly, has_hint("readOnlyHint")),
        (Feature::Destructive, has_hint("destructiveHint")),
        (Feature::Idempotent, has_hint("idempotentHint")),
        (Feature::OpenWorld, has_hint("openWorldHint")),
    ])
}

/// A null field counts as missing. A tool that is not an object has only [`Defect::NotAnObject`].
fn list_defects(tool: &Tool) -> impl Iterator<Item = Defect> {
    let [description, input, output, annotations] =
        [tool.description, tool.input_schema, tool.output_schema, tool.annotations]
            .map(|field| field.filter(|value| !value.is_null()));
    let name = tool.name.and_then(Json::as_str).unwrap_or_default();
    let is_allowed_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    let describes_object = |schema: Json| schema.get("type").and_then(Json::as_str).as_deref() == Some("object");
    let is_object = tool.raw.is_object();
    select_true_items([
        (Defect::NotAnObject, !is_object),
        (Defect::NoName, is_object && name.is_empty()),
        (Defect::InvalidName, name.len() > MAX_NAME_BYTES || !name.bytes().all(is_allowed_byte)),
        (Defect::NoDescription, is_object && description.is_none_or(|text| text.text() == "\"\"")),
        (Defect::InvalidDescription, description.is_some_and(|text| !text.is_string())),
        (Defect::NoInputSchema, is_object && input.is_none()),
        (Defect::InvalidInputSchema, input.is_some_and(|schema| !describes_object(schema))),
        (Defect::InvalidOutputSchema, output.is_some_and(|schema| !schema.is_object())),
        (Defect::InvalidAnnotations, annotations.is_some_and(|hints| !hints.is_object())),
    ])
}

fn select_true_items<T, const N: usize>(checks: [(T, bool); N]) -> impl Iterator<Item = T> {
    checks.into_iter().filter_map(|(item, is_true)| is_true.then_some(item))
}
