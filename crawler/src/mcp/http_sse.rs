//! HTTP+SSE: one GET stream names a URL to POST to, and carries the replies.

use std::pin::pin;
use std::time::Duration;

use census_data::Outcome;
use url::Url;

use super::channel::{self, Body, Channel, EVENTS_ONLY, EventStream, JSON_FIRST};
use super::message::Message;
use super::reply::{self, Reply, RequestError};
use super::sse::ENDPOINT_EVENT;
use crate::net::{AttemptClient, Failure, Request, resolve_link};

/// How long a POST may stay open after its reply has arrived on the stream.
const POST_COMPLETION_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct HttpSse<'c> {
    client: &'c AttemptClient,
    stream: Box<EventStream<'c>>,
    post_url: Url,
    last_id: u32,
}

impl<'c> HttpSse<'c> {
    pub(crate) async fn open(client: &'c AttemptClient, url: &Url) -> Result<Self, RequestError> {
        let response = client.send(&Request::get(url.clone(), channel::build_accept_headers(EVENTS_ONLY))).await?;
        let response = reply::require_success(client, response).await?;
        if let Body::Events(mut stream) = Body::read(response, None).await? {
            while let Some(event) = stream.next_event().await? {
                if event.name == ENDPOINT_EVENT {
                    let post_url = resolve_post_url(stream.response.url(), &event.data)?;
                    stream.response.mark_idle();
                    return Ok(Self { client, stream, post_url, last_id: 0 });
                }
            }
        }
        Err(RequestError::new(Outcome::NotMcp, "a GET brought no `endpoint` event"))
    }

    fn create_request(&self, message: Message, id: Option<u32>) -> Request {
        channel::create_post_request(&self.post_url, channel::build_accept_headers(JSON_FIRST), message.to_body(id))
    }

    async fn exchange_message(&mut self, message: Message<'_>) -> Result<Reply, RequestError> {
        self.last_id += 1;
        let (client, id) = (self.client, Some(self.last_id));
        let request = self.create_request(message, id);
        let mut post_future = pin!(async {
            let mut response = reply::require_success(client, client.send(&request).await?).await?;
            let body = response.read_text(Vec::new(), |text| reply::find_reply(text, id).is_some()).await?;
            Ok::<_, RequestError>((response, reply::find_reply(&body, id)))
        });
        let mut stream_future = pin!(async {
            while let Some(event) = self.stream.next_event().await? {
                if let Some(reply) = reply::find_reply(&event.data, id) {
                    return reply;
                }
            }
            Err(Failure { transient: true, ..Failure::new(Outcome::ProtocolError, "the stream held no reply") }.into())
        });
        // Both are read at once: a server may write a long reply to the stream before it accepts the POST.
        tokio::select! {
            post_result = &mut post_future => match post_result? {
                (_, Some(reply)) => reply,
                // The server is processing the request until the reply arrives, so the POST keeps its permit.
                (_in_flight, None) => stream_future.await,
            },
            reply = &mut stream_future => {
                let post_result =
                    client.run_with_timeout(POST_COMPLETION_TIMEOUT, async { Ok(post_future.await) }).await;
                match (reply, post_result) {
                    (Err(_), Ok(Err(post_error))) => Err(post_error),
                    (reply, _) => reply,
                }
            }
        }
    }
}

fn resolve_post_url(stream: &Url, endpoint_data: &str) -> Result<Url, RequestError> {
    resolve_link(stream, endpoint_data.trim().trim_matches('"'))
        .filter(|url| url.origin() == stream.origin())
        .ok_or_else(|| RequestError {
            announced_endpoint: true,
            ..RequestError::new(Outcome::ProtocolError, "`endpoint` names another origin")
        })
}

impl Channel for HttpSse<'_> {
    async fn send_request(&mut self, message: Message<'_>) -> Result<Reply, RequestError> {
        let reply = self.exchange_message(message).await?;
        self.stream.verify_unique_reply(reply, Some(self.last_id)).await
    }

    async fn send_initialized(&mut self, _version: &str) -> Result<(), Failure> {
        self.client.send(&self.create_request(Message::Initialized, None)).await?.finish().await;
        Ok(())
    }
}
