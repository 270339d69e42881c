//! Finds the next-page cursor under any known key, so that a first page is never treated as a complete list.

use std::borrow::Cow;

use crate::is_same_key;
use crate::json::Json;

/// Cursor keys of other APIs. Only a non-empty string value is a cursor.
const ALIAS_KEYS: [&str; 5] = ["continuationToken", "cursor", "nextPage", "nextPageToken", "nextToken"];
/// Flags with which other APIs announce a further page.
const HAS_MORE_KEYS: [&str; 2] = ["hasMore", "hasNextPage"];
/// Objects in which other APIs put those keys.
const CONTAINER_KEYS: [&str; 5] = ["meta", "metadata", "pageInfo", "pagination", "paging"];

/// The reason that the next page cannot be requested.
#[derive(Debug, thiserror::Error)]
pub enum CursorError {
    /// The page has two different cursors.
    #[error("a page has two different cursors")]
    Ambiguous,
    /// The page has a true `hasMore` or `hasNextPage` flag but no cursor.
    #[error("a page announces a further page but has no cursor")]
    Missing,
}

/// Returns the cursor among the `members` of a page that was requested with the JSON text `sent_cursor`. The cursor may
/// be the empty string.
pub fn find_next_cursor<'a>(
    members: Vec<(Cow<'a, str>, Json<'a>)>,
    sent_cursor: Option<&str>,
) -> Result<Option<Json<'a>>, CursorError> {
    let matches_any = |key: &str, known_keys: &[&str]| known_keys.iter().any(|known| is_same_key(key, known));
    let members =
        members.into_iter().flat_map(|(key, value)| match matches_any(key.trim_start_matches('_'), &CONTAINER_KEYS) {
            true => value.members(),
            false => vec![(key, value)],
        });
    let (mut cursor, mut alias, mut empty_cursor, mut has_more) = (None::<Json>, None, None, None);
    for (key, value) in members.filter(|(_, value)| !value.is_null()) {
        let is_empty = value.text() == r#""""#;
        if matches_any(&key, &HAS_MORE_KEYS) {
            has_more = has_more.max(value.as_bool());
        } else if matches_any(&key, &ALIAS_KEYS) {
            // A server may echo the request's `cursor`.
            let is_echo = key == "cursor" && Some(value.text()) == sent_cursor;
            alias = alias.or((value.is_string() && !is_empty && !is_echo).then_some(value));
        } else if is_same_key(&key, "nextCursor") && value.text() != "false" {
            if is_empty {
                empty_cursor = Some(value);
            } else if cursor.replace(value).is_some_and(|previous| previous.text() != value.text()) {
                return Err(CursorError::Ambiguous);
            }
        }
    }
    match cursor.or(alias.filter(|_| has_more != Some(false))) {
        None if has_more == Some(true) => Err(CursorError::Missing),
        cursor => Ok(cursor.or(empty_cursor)),
    }
}
