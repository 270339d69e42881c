//! Compares tool lists by digest only, so that pins can use the same comparison.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use census_data::json::{Json, Node, decode};
use census_data::{Digest, Tool};
use serde::{Deserialize, Serialize};

use super::ChangeKind;

/// The parts of a tool that can change, each with the keys that it covers.
const FACETS: [(ChangeKind, &[&str]); 3] = [
    (ChangeKind::ToolDescriptionChanged, &["title", "description", "names"]),
    (ChangeKind::ToolSchemaChanged, &["inputSchema", "outputSchema"]),
    (ChangeKind::ToolAnnotationsChanged, &["annotations"]),
];

/// Sorting a tool's sets can take fifty times its size in memory, so only one thread at a time sorts a larger tool.
const MAX_CONCURRENT_TOOL_BYTES: usize = 1 << 20;
static LARGE_TOOL_LOCK: Mutex<()> = Mutex::new(());

/// The digests of a tool and of each of its facets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolFingerprint {
    /// The tool's name.
    pub name: Option<String>,
    /// The digest of the complete definition.
    pub digest: Digest,
    /// The digest of the title and description.
    pub description: Digest,
    /// The digest of the input and output schemas.
    pub schema: Digest,
    /// The digest of the annotations.
    pub annotations: Digest,
}

/// One change between two tool lists.
#[derive(Clone, Copy, Debug)]
pub struct ToolChange {
    /// The type of the change.
    pub kind: ChangeKind,
    /// The tool's index in the old list; `None` if it was added.
    pub old_index: Option<usize>,
    /// The tool's index in the new list; `None` if it was removed.
    pub new_index: Option<usize>,
}

/// Removes `keys` from `tool` and returns their canonical JSON. Null values count as absent.
fn take_canonical(tool: &mut Node, keys: &[&str]) -> String {
    let mut facet = tool.take_members(keys);
    if let Node::Object(members) = &mut facet {
        members.retain(|(_, value)| !matches!(value, Node::Literal("null")));
    }
    facet.to_canonical()
}

/// Returns the canonical text of each of [`FACETS`].
fn split_facets(mut tree: Node) -> [String; 3] {
    // Tools are paired by one name, so a second spelling of it has to be part of a facet.
    if let Node::Object(members) = &mut tree {
        let names: Vec<_> = members.iter_mut().filter(|(key, _)| decode(key) == "name").collect();
        if names.len() > 1 {
            names.into_iter().for_each(|(key, _)| *key = r#""names""#);
        }
    }
    FACETS.map(|(_, keys)| take_canonical(&mut tree, keys))
}

/// Returns the text of the facet of `tool` that `kind` refers to.
pub fn extract_facet_text(tool: &Tool, kind: ChangeKind) -> String {
    let index = FACETS.iter().position(|(facet, _)| *facet == kind).unwrap_or(0);
    let text = std::mem::take(&mut split_facets(tool.to_comparable())[index]);
    // Plain text would leave out a value under a second spelling.
    if index > 0 || text != take_canonical(&mut tool.to_digested_fields(), FACETS[0].1) {
        return text;
    }
    let title = tool.title.map(|title| title.to_js_string()).filter(|title| !title.is_empty());
    title.into_iter().chain([tool.description()]).collect::<Vec<_>>().join("\n")
}

impl ToolFingerprint {
    /// Hashes the facets of [`Tool::to_comparable`], which ignores key spelling and set order.
    pub fn from_tool(tool: &Tool) -> Self {
        let _guard = (tool.raw.text().len() > MAX_CONCURRENT_TOOL_BYTES).then(|| LARGE_TOOL_LOCK.lock());
        let digest = tool.digest();
        let [description, schema, annotations] = split_facets(tool.to_comparable()).map(Digest::compute);
        Self { name: tool.name().map(Into::into), digest, description, schema, annotations }
    }

    /// The fingerprint that pins of format 1 recorded: only the MCP keys, with every array in received order.
    pub fn from_literal_fields(tool: &Tool) -> Self {
        let name = tool.raw.get("name").map(Json::to_js_string).filter(|name| !name.is_empty()).map(Into::into);
        let mut tree = tool.to_literal_fields();
        let digest = Digest::compute(tree.to_canonical());
        let [description, schema, annotations] =
            FACETS.map(|(_, keys)| Digest::compute(take_canonical(&mut tree, keys)));
        Self { name, digest, description, schema, annotations }
    }

    /// Two tools are unchanged if their keys are equal.
    pub fn to_comparison_key(&self) -> (Option<&str>, [Digest; 3]) {
        (self.name.as_deref(), self.to_facet_digests())
    }

    fn to_facet_digests(&self) -> [Digest; 3] {
        [self.description, self.schema, self.annotations]
    }
}

/// Returns the indices in each of `lists` that remain after equal items are paired one-to-one.
pub(super) fn find_unmatched_indices<K: std::hash::Hash + Eq + Copy>(lists: [Vec<K>; 2]) -> [Vec<usize>; 2] {
    [0, 1].map(|list_index| {
        let mut other_counts = HashMap::<K, usize>::new();
        lists[1 - list_index].iter().for_each(|&key| *other_counts.entry(key).or_default() += 1);
        let mut is_unmatched =
            |key| other_counts.get_mut(key).filter(|count| **count > 0).map(|count| *count -= 1).is_none();
        lists[list_index].iter().enumerate().filter(|(_, key)| is_unmatched(key)).map(|(index, _)| index).collect()
    })
}

/// Pairs tools by name, ignoring order. Changed tools with the same name are paired in list order.
pub fn compare_tools(old: &[ToolFingerprint], new: &[ToolFingerprint]) -> Vec<ToolChange> {
    let lists = [old, new];
    let unmatched_indices =
        find_unmatched_indices(lists.map(|tools| tools.iter().map(ToolFingerprint::to_comparison_key).collect()));
    let mut by_name = BTreeMap::<_, [Vec<usize>; 2]>::new();
    for (list_index, indices) in unmatched_indices.into_iter().enumerate() {
        indices
            .into_iter()
            .for_each(|index| by_name.entry(&lists[list_index][index].name).or_default()[list_index].push(index));
    }
    let mut changes = Vec::new();
    for [before, after] in by_name.into_values() {
        for index in 0..before.len().max(after.len()) {
            let indices = (before.get(index).copied(), after.get(index).copied());
            let kinds = match indices {
                (Some(a), Some(b)) => (0..FACETS.len())
                    .filter(|&facet_index| {
                        old[a].to_facet_digests()[facet_index] != new[b].to_facet_digests()[facet_index]
                    })
                    .map(|facet_index| FACETS[facet_index].0)
                    .collect(),
                (Some(_), None) => vec![ChangeKind::ToolRemoved],
                (None, _) => vec![ChangeKind::ToolAdded],
            };
            changes.extend(kinds.into_iter().map(|kind| ToolChange {
                kind,
                old_index: indices.0,
                new_index: indices.1,
            }));
        }
    }
    changes
}
