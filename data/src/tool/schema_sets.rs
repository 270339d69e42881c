//! Sorts the arrays that JSON Schema defines as sets, so that a reordering is not reported as a change.

use crate::json::{Node, decode};

/// Sorts `required`, `enum`, `type` and the subschema lists, in `schema` and all of its subschemas.
///
/// Only keyword positions are visited: an array inside `default`, `const` or `examples` is data, and keeps its order.
pub(super) fn sort_schema_sets(schema: &mut Node) {
    let members = match schema {
        Node::Object(members) => members,
        Node::Array(subschemas) => return subschemas.iter_mut().for_each(sort_schema_sets),
        _ => return,
    };
    for (keyword, value) in members {
        match (decode(keyword).as_ref(), value) {
            ("required" | "enum" | "type", value) => sort_elements(value),
            ("allOf" | "anyOf" | "oneOf", value) => {
                sort_schema_sets(value);
                sort_elements(value);
            }
            (
                "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas",
                Node::Object(named),
            ) => {
                named.iter_mut().for_each(|(_, subschema)| sort_schema_sets(subschema));
            }
            ("dependentRequired" | "dependencies", Node::Object(named)) => {
                for (_, dependency) in named {
                    sort_schema_sets(dependency);
                    sort_elements(dependency);
                }
            }
            (
                "items"
                | "prefixItems"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames"
                | "not"
                | "if"
                | "then"
                | "else"
                | "contentSchema",
                value,
            ) => sort_schema_sets(value),
            _ => {}
        }
    }
}

fn sort_elements(node: &mut Node) {
    if let Node::Array(elements) = node
        && elements.len() > 1
    {
        elements.sort_by_cached_key(Node::to_canonical);
    }
}
