//! Rejects JSON without an RFC 8785 form, for which [`Json::to_canonical`] would differ from other verifiers.

use std::collections::HashSet;

use census_data::json::{Json, Node};

use super::FeedError;

pub(super) fn parse(text: &str) -> Result<Json<'_>, FeedError> {
    let json = Json::parse(text).map_err(|error| FeedError::NotJson(error.to_string()))?;
    validate_node(&json.to_tree())?;
    Ok(json)
}

fn validate_node(node: &Node) -> Result<(), FeedError> {
    match node {
        Node::Literal(_) => Ok(()),
        Node::String(token) => decode_string(token).map(drop),
        Node::Number(token) => {
            let is_exact = Json::parse(token).is_ok_and(|number| number.to_js_json() == node.to_canonical());
            if is_exact { Ok(()) } else { Err(FeedError::InexactNumber) }
        }
        Node::Array(elements) => elements.iter().try_for_each(validate_node),
        Node::Object(members) => {
            let mut keys = HashSet::new();
            let mut check_member = |key, value| {
                if keys.insert(decode_string(key)?) { validate_node(value) } else { Err(FeedError::DuplicateKey) }
            };
            members.iter().try_for_each(|(key, value)| check_member(key, value))
        }
    }
}

fn decode_string(token: &str) -> Result<String, FeedError> {
    serde_json::from_str(token).map_err(|_| FeedError::LoneSurrogate)
}
