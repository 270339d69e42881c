//! Paginates `tools/list`, and distinguishes a complete list from a truncated one.

use std::collections::HashSet;

use census_data::json::Json;
use census_data::{Digest, Outcome, find_next_cursor, is_same_key};
use serde_json::value::RawValue;

use super::channel::Channel;
use super::message::{Message, ProtocolGeneration};
use super::reply::{self, RequestError};
use crate::limits;
use crate::net::Failure;

const EMPTY_CURSOR: &str = r#""""#;

/// Outlives the timed future, so that an attempt which times out keeps the pages that it read.
#[derive(Default)]
pub(crate) struct ToolListing {
    pub tools: Vec<Box<RawValue>>,
    pages: HashSet<Digest>,
    cursors: HashSet<String>,
    /// As JSON text.
    sent_cursor: Option<String>,
}

impl ToolListing {
    pub(crate) fn has_pages(&self) -> bool {
        !self.pages.is_empty()
    }

    pub(crate) async fn read(
        &mut self,
        channel: &mut impl Channel,
        generation: ProtocolGeneration,
    ) -> Result<(), RequestError> {
        *self = Self::default();
        let mut cursor = None;
        for _ in 0..limits::MAX_TOOL_PAGES {
            let reply = channel.send_request(Message::ListTools { generation, cursor: cursor.as_deref() }).await?;
            cursor = self.add_page(reply.json(), generation)?;
            if cursor.is_none() {
                return Ok(());
            }
        }
        Err(RequestError::new(Outcome::Incomplete, format_args!("more than {} pages", limits::MAX_TOOL_PAGES)))
    }

    /// Returns the cursor of the next page.
    fn add_page(&mut self, result: Json, generation: ProtocolGeneration) -> Result<Option<Box<RawValue>>, Failure> {
        let mut members = result.members();
        members.retain(|(_, value)| !value.is_null());
        let get_all = |name| members.iter().filter(move |(key, _)| is_same_key(key, name)).map(|(_, value)| *value);
        // Parsers differ in which of a repeated key they use, and Go's ignores letter case. So every array is kept.
        if get_all("tools").next().is_none() || !get_all("tools").all(Json::is_array) {
            return Err(Failure::new(Outcome::ProtocolError, "the result holds no `tools` array"));
        }
        let is_new = self.pages.insert(Digest::compute_from_parts(get_all("tools").map(Json::text)));
        for tools in get_all("tools").filter(|_| is_new) {
            if self.tools.len() + reply::count_elements(tools) > limits::MAX_TOOLS {
                return Err(Failure::new(Outcome::TooLarge, format_args!("more than {} tools", limits::MAX_TOOLS)));
            }
            for tool in tools.elements() {
                self.tools.push(reply::compact_value(tool)?);
            }
        }
        if let Some(kind) = get_all("resultType").find(|kind| kind.as_str().as_deref() != Some("complete")) {
            return Err(Failure::new(Outcome::Incomplete, "`resultType` is not `complete`").with_quote(kind.text()));
        }

        let cursor = find_next_cursor(result.members(), self.sent_cursor.as_deref());
        let Some(cursor) = cursor.map_err(|error| Failure::new(Outcome::Incomplete, error))? else { return Ok(None) };
        // An empty cursor is valid only in the modern generation. There, one that returns to a page and cursor already
        // read marks the end of the list, whereas any other repeated cursor means that some tools are unreachable.
        let is_empty = cursor.text() == EMPTY_CURSOR;
        let is_repeated = !self.cursors.insert(cursor.text().to_owned());
        let is_empty_loop = !is_new && is_repeated && (is_empty || self.sent_cursor.as_deref() == Some(EMPTY_CURSOR));
        if is_empty && generation == ProtocolGeneration::Legacy || is_empty_loop {
            return Ok(None);
        }
        if is_repeated && !is_empty {
            return Err(Failure::new(Outcome::Incomplete, "a cursor repeats"));
        }
        self.sent_cursor = Some(cursor.text().to_owned());
        reply::compact_value(cursor).map(Some)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the tool count after `pages`, and whether another page would be requested.
    fn add_pages(generation: ProtocolGeneration, pages: &[&str]) -> (usize, Result<bool, Outcome>) {
        let mut listing = ToolListing::default();
        let mut steps: Vec<_> =
            pages.iter().map(|page| listing.add_page(Json::parse(page).unwrap(), generation)).collect();
        (listing.tools.len(), steps.pop().unwrap().map(|next| next.is_some()).map_err(|failure| failure.outcome))
    }

    #[test]
    fn empty_cursor_is_followed_only_in_modern_protocol_until_a_page_repeats() {
        let page = r#"{"tools":[1],"nextCursor":""}"#;
        assert_eq!(add_pages(ProtocolGeneration::Legacy, &[page]), (1, Ok(false)));
        assert_eq!(add_pages(ProtocolGeneration::Modern, &[page]), (1, Ok(true)));
        assert_eq!(add_pages(ProtocolGeneration::Modern, &[page, page]), (1, Ok(false)));
    }

    #[test]
    fn repeated_cursor_is_incomplete_and_its_page_counts_once() {
        let page = r#"{"tools":[1,2],"nextCursor":"a"}"#;
        assert_eq!(add_pages(ProtocolGeneration::Legacy, &[page, page]), (2, Err(Outcome::Incomplete)));
    }

    #[test]
    fn result_without_tools_array_is_a_protocol_error() {
        assert_eq!(add_pages(ProtocolGeneration::Legacy, &[r#"{"tools":[]}"#]), (0, Ok(false)));
        for page in ["{}", "null", r#"{"tools":null}"#] {
            assert_eq!(add_pages(ProtocolGeneration::Legacy, &[page]), (0, Err(Outcome::ProtocolError)));
        }
    }
}
