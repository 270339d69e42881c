//! Entry points for `fuzz/` that run the probe's parsers without a network.

use futures::FutureExt;
use serde_json::value::RawValue;

use super::channel::Channel;
use super::listing::ToolListing;
use super::message::{Message, ProtocolGeneration};
use super::reply::{self, Reply, RequestError};
pub use super::sse::{Event, EventParser};
use crate::net::Failure;

/// Paginates `tools/list`. `server` maps each request body to its response body.
pub fn list_tools<'a>(is_modern: bool, id: Option<u32>, server: impl FnMut(&str) -> &'a str) -> Vec<Box<RawValue>> {
    let (mut listing, generation) =
        (ToolListing::default(), if is_modern { ProtocolGeneration::Modern } else { ProtocolGeneration::Legacy });
    let _ = listing
        .read(&mut MockChannel { id, server }, generation)
        .now_or_never()
        .expect("the mock channel never blocks");
    listing.tools
}

struct MockChannel<F> {
    id: Option<u32>,
    server: F,
}

impl<'a, F: FnMut(&str) -> &'a str> Channel for MockChannel<F> {
    async fn send_request(&mut self, message: Message<'_>) -> Result<Reply, RequestError> {
        let body = (self.server)(&message.to_body(self.id));
        reply::find_reply(body, self.id)
            .unwrap_or_else(|| Err(RequestError::new(census_data::Outcome::NotMcp, "no reply")))
    }

    async fn send_initialized(&mut self, _: &str) -> Result<(), Failure> {
        Ok(())
    }
}
