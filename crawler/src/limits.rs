//! Limits on the bytes and work that one server can cause. `docs/crawling.md` states the same values.

/// Decoded bytes in one attempt on an endpoint, or in one registry page.
pub(crate) const MAX_BYTES: usize = 16 << 20;
/// Decoded bytes read from the body of an HTTP error.
pub(crate) const MAX_ERROR_BODY_BYTES: usize = 64 << 10;
/// An attempt that has read more bytes than this needs a large-attempt permit.
pub(crate) const LARGE_ATTEMPT_BYTES: usize = 512 << 10;
/// Concurrent large attempts. Bounds the memory that simultaneous compression bombs can use.
pub(crate) const MAX_LARGE_ATTEMPTS: usize = 4;
pub(crate) const MAX_TOOLS: usize = 10_000;
pub(crate) const MAX_TOOL_PAGES: usize = 200;
/// Redirects followed for one request.
pub(crate) const MAX_REDIRECTS: usize = 5;
/// Resumptions of one reply's event stream after a disconnect.
pub(crate) const MAX_STREAM_RESUMES: usize = 5;
/// Consecutive registry pages without a new entry before pagination counts as a loop.
pub(crate) const MAX_DUPLICATE_REGISTRY_PAGES: usize = 25;
/// Characters kept of `Failure::reason`, which may quote the server.
pub(crate) const MAX_REASON_CHARS: usize = 300;
