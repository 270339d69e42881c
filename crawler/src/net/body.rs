//! A response whose decoded bytes count against its attempt's limit, and which has a concurrency permit until dropped.

use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;
use reqwest::header::{AsHeaderName, HeaderMap};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{AttemptClient, Failure, FailureKind};

/// Long enough to receive an end of body that the server has already sent.
pub(crate) const DRAIN_TIMEOUT: Duration = Duration::from_millis(30);
/// How often an open body is checked for complete content.
const COMPLETENESS_CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// The result of one read.
pub(crate) enum ReadEvent {
    Bytes(Bytes),
    End,
    /// A completeness check of the bytes received so far is due.
    CheckDue,
}

pub(crate) struct Response<'c> {
    client: &'c AttemptClient,
    inner: reqwest::Response,
    concurrency_permit: Option<OwnedSemaphorePermit>,
    next_check_at: Option<Instant>,
}

impl<'c> Response<'c> {
    pub(super) fn new(
        client: &'c AttemptClient,
        inner: reqwest::Response,
        concurrency_permit: OwnedSemaphorePermit,
    ) -> Self {
        Self { client, inner, concurrency_permit: Some(concurrency_permit), next_check_at: None }
    }

    pub(crate) fn status(&self) -> StatusCode {
        self.inner.status()
    }

    /// The final URL, after any redirects.
    pub(crate) fn url(&self) -> &Url {
        self.inner.url()
    }

    pub(crate) fn headers(&self) -> &HeaderMap {
        self.inner.headers()
    }

    pub(crate) fn header(&self, name: impl AsHeaderName) -> Option<String> {
        self.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    }

    /// Releases the concurrency permit, for a stream that stays open while the server is idle.
    pub(crate) fn mark_idle(&mut self) {
        self.concurrency_permit = None;
    }

    /// Safe to cancel.
    pub(crate) async fn read_chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        self.client.reserve_memory().await;
        // A decompressor can have output ready for a long time without ever touching the socket.
        tokio::task::consume_budget().await;
        let chunk = self.inner.chunk().await?;
        self.next_check_at.get_or_insert_with(|| Instant::now() + COMPLETENESS_CHECK_INTERVAL);
        self.client.count_bytes(chunk.as_ref().map_or(0, Bytes::len))?;
        Ok(chunk)
    }

    /// Like [`Self::read_chunk`], but yields `CheckDue` once per check interval in which bytes arrived. Safe to cancel.
    pub(crate) async fn read_event(&mut self) -> Result<ReadEvent, Failure> {
        let chunk = match self.next_check_at {
            None => self.read_chunk().await,
            Some(check_at) => {
                let Ok(chunk) = timeout_at(check_at, self.read_chunk()).await else {
                    self.next_check_at = None;
                    return Ok(ReadEvent::CheckDue);
                };
                chunk
            }
        };
        Ok(chunk?.map_or(ReadEvent::End, ReadEvent::Bytes))
    }

    /// Reads the remaining text after `body`. If `is_complete` accepts it, the response may stay open or disconnect.
    pub(crate) async fn read_text(
        &mut self,
        mut body: Vec<u8>,
        is_complete: impl Fn(&str) -> bool,
    ) -> Result<String, Failure> {
        let is_complete = |body: &[u8]| is_complete(&String::from_utf8_lossy(body));
        loop {
            match self.read_event().await {
                Ok(ReadEvent::Bytes(chunk)) => body.extend_from_slice(&chunk),
                Ok(ReadEvent::CheckDue) if !is_complete(&body) => {}
                Err(failure) if failure.kind != FailureKind::Disconnect || !is_complete(&body) => return Err(failure),
                _ => return Ok(String::from_utf8_lossy_owned(body)),
            }
        }
    }

    /// Appends to `body` until the response ends or `body` has at least `max_bytes`.
    pub(crate) async fn read_into(&mut self, body: &mut Vec<u8>, max_bytes: usize) -> Result<(), Failure> {
        while body.len() < max_bytes
            && let Some(chunk) = self.read_chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(())
    }

    /// Drains the response, so that the connection can be reused and the server has logged its end
    /// before the next request. The connection is closed after `DRAIN_TIMEOUT`.
    pub(crate) async fn finish(mut self) {
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, async {
            while let Ok(Some(_)) = self.inner.chunk().await {
                tokio::task::yield_now().await;
            }
        })
        .await;
    }
}
