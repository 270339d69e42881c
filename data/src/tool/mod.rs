//! One tool definition, as its server sent it.

mod field;
mod schema_sets;

use std::borrow::Cow;
use std::collections::HashMap;

use field::MCP_KEYS;
pub use field::{ToolField, is_same_key};
use schema_sets::sort_schema_sets;

use crate::Digest;
use crate::json::{Cursor, Json, Node, SyntaxError, decode};

/// A tool definition. Any field may be missing or of any type; a tool that is not an object has no fields.
///
/// A field that is absent or null in the MCP spelling takes its value from another spelling; see [`ToolField`].
#[derive(Clone, Copy, Debug)]
pub struct Tool<'a> {
    /// The complete definition as received.
    pub raw: Json<'a>,
    /// The `name` field.
    pub name: Option<Json<'a>>,
    /// The `title` field.
    pub title: Option<Json<'a>>,
    /// The `description` field.
    pub description: Option<Json<'a>>,
    /// The `inputSchema` field.
    pub input_schema: Option<Json<'a>>,
    /// The `outputSchema` field.
    pub output_schema: Option<Json<'a>>,
    /// The `annotations` field.
    pub annotations: Option<Json<'a>>,
    has_aliases: bool,
}

impl<'a> Tool<'a> {
    pub(crate) fn read(cursor: &mut Cursor<'a>) -> Result<Self, SyntaxError> {
        let is_object = cursor.peek() == Some(b'{');
        let start = cursor.offset();
        let (mut fields, mut has_aliases) = ([None; MCP_KEYS.len()], false);
        if is_object {
            cursor.read_object(|key, cursor| {
                let value = cursor.read_value()?;
                match ToolField::from_mcp_key(&key) {
                    Some(field) => fields[field as usize] = Some(value),
                    None => has_aliases |= ToolField::from_key(&key).is_some() || ToolField::is_wrapper_key(&key),
                }
                Ok(())
            })?;
        } else {
            cursor.read_value()?;
        }
        let raw = cursor.slice_from(start);
        if has_aliases {
            for (field, value) in find_aliased_fields(raw) {
                fields[field as usize] = fields[field as usize].filter(|value| !value.is_null()).or(Some(value));
            }
        }
        let [name, title, description, input_schema, output_schema, annotations] = fields;
        Ok(Self { raw, name, title, description, input_schema, output_schema, annotations, has_aliases })
    }

    /// Parses the JSON value at the start of `text` as a tool.
    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        Self::read(&mut Cursor::new(text))
    }

    /// Concatenates `lists`, dropping tools that occur in an earlier list. Duplicates within one list are kept. The
    /// complete definition is compared, so tools that differ only in `_meta` are distinct.
    pub(crate) fn union(mut lists: Vec<Vec<Self>>) -> Vec<Self> {
        if lists.len() > 1 {
            let mut first_list_index_by_digest = HashMap::new();
            for (index, list) in lists.iter_mut().enumerate() {
                list.retain(|tool| {
                    *first_list_index_by_digest.entry(Digest::compute(tool.raw.to_canonical())).or_insert(index)
                        == index
                });
            }
        }
        lists.concat()
    }

    /// Whether it has a field under a key other than the MCP one.
    pub fn has_aliases(&self) -> bool {
        self.has_aliases
    }

    /// Returns the name as text, or `None` if it is missing, null or empty.
    pub fn name(&self) -> Option<Cow<'a, str>> {
        self.name.map(Json::to_js_string).filter(|name| !name.is_empty())
    }

    /// Returns the description as text, or an empty string if it is missing or null.
    pub fn description(&self) -> Cow<'a, str> {
        self.description.map(Json::to_js_string).unwrap_or_default()
    }

    /// Hashes the six fields of [`ToolField`]. `_meta`, icons, key order and formatting do not affect the result.
    pub fn digest(&self) -> Digest {
        Digest::compute(self.to_digested_fields().to_canonical())
    }

    /// Returns the fields that the digest covers, under the MCP keys.
    pub fn to_digested_fields(&self) -> Node<'a> {
        self.resolve_aliases().0
    }

    /// Only the members that the server sent under the six MCP keys: what pins of format 1 recorded.
    pub fn to_literal_fields(&self) -> Node<'a> {
        self.raw.to_tree().take_members(&MCP_KEYS)
    }

    /// The form in which two versions of a tool are compared: [`Self::to_digested_fields`] with the schemas' sets sorted.
    ///
    /// A value under a second spelling of a field is appended under the same MCP key, since a client may read either.
    pub fn to_comparable(&self) -> Node<'a> {
        let (mut tree, shadowed) = self.resolve_aliases();
        if let Node::Object(members) = &mut tree {
            members.extend(shadowed);
            let is_schema = |key: &str| matches!(decode(key).as_ref(), "inputSchema" | "outputSchema");
            members.iter_mut().filter(|(key, _)| is_schema(key)).for_each(|(_, schema)| sort_schema_sets(schema));
        }
        tree
    }

    /// Returns the digested fields, and the aliased values that another spelling of the same field shadows.
    fn resolve_aliases(&self) -> (Node<'a>, Vec<(&'a str, Node<'a>)>) {
        let (mut tree, mut shadowed) = (self.to_literal_fields(), Vec::new());
        if self.has_aliases
            && let Node::Object(members) = &mut tree
        {
            let fields =
                [self.name, self.title, self.description, self.input_schema, self.output_schema, self.annotations];
            for (field, value) in find_aliased_fields(self.raw) {
                let member = (field.to_key_token(), value.to_tree());
                if fields[field as usize].is_some_and(|used| std::ptr::eq(used.text(), value.text())) {
                    members.retain(|(key, _)| decode(key) != MCP_KEYS[field as usize]);
                    members.push(member);
                } else {
                    shadowed.push(member);
                }
            }
        }
        (tree, shadowed)
    }
}

/// Returns each non-null field of `tool` that is not under its MCP key, in received order.
fn find_aliased_fields(tool: Json<'_>) -> Vec<(ToolField, Json<'_>)> {
    let mut members = tool.members();
    members.retain(|(key, _)| ToolField::from_mcp_key(key).is_none());
    let unwrapped = members.into_iter().flat_map(|(key, value)| match ToolField::is_wrapper_key(&key) {
        true => value.members(),
        false => vec![(key, value)],
    });
    unwrapped
        .filter(|(_, value)| !value.is_null())
        .filter_map(|(key, value)| Some((ToolField::from_key(&key)?, value)))
        .collect()
}
