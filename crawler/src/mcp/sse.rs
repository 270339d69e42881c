//! An incremental parser of `text/event-stream`.

// The `fuzzing` feature exports these types.
#![cfg_attr(not(feature = "fuzzing"), allow(unreachable_pub))]

use std::collections::VecDeque;
use std::time::Duration;

use serde::de::IgnoredAny;

/// The event that opens HTTP+SSE.
pub(crate) const ENDPOINT_EVENT: &str = "endpoint";

/// A server-sent event.
#[derive(Debug, Default, PartialEq)]
pub struct Event {
    /// The `event` field.
    pub name: String,
    /// The `data` fields, joined with newlines.
    pub data: String,
}

/// Splits a byte stream into events.
#[derive(Default)]
pub struct EventParser {
    line: Vec<u8>,
    after_carriage_return: bool,
    name: String,
    data: Option<String>,
    pending_id: Option<String>,
    ready: VecDeque<Event>,
    /// The id of the last complete event, from which an interrupted stream can resume.
    pub last_id: Option<String>,
    /// The reconnection delay from the `retry` field.
    pub retry: Option<Duration>,
}

impl EventParser {
    /// Parses the next `chunk` of the stream.
    pub fn feed(&mut self, mut chunk: &[u8]) {
        while let Some(&first) = chunk.first() {
            if std::mem::take(&mut self.after_carriage_return) && first == b'\n' {
                chunk = &chunk[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\r', b'\n', chunk) else {
                return self.line.extend_from_slice(chunk);
            };
            self.line.extend_from_slice(&chunk[..end]);
            self.after_carriage_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
            self.end_line();
        }
    }

    /// Dispatches a final event that lacks its blank line. It may be truncated, so `last_id` is not updated.
    pub fn finish(&mut self) {
        if !self.line.is_empty() {
            self.end_line();
        }
        self.pending_id = None;
        self.dispatch();
    }

    /// Whether the pending event's data is complete, although no blank line has terminated it.
    pub fn is_pending_event_complete(&self) -> bool {
        let data = self.data.as_deref().unwrap_or_default();
        if self.name == ENDPOINT_EVENT {
            return self.line.is_empty() && !data.is_empty();
        }
        let last_line = String::from_utf8_lossy(self.line.strip_prefix(b"data:").unwrap_or_default());
        let data = format!("{data}\n{last_line}");
        let mut values = serde_json::Deserializer::from_str(&data).into_iter::<IgnoredAny>();
        data.trim_end().ends_with(['}', ']']) && values.all(|value| value.is_ok())
    }

    /// Removes and returns the oldest complete event.
    pub fn next_event(&mut self) -> Option<Event> {
        self.ready.pop_front()
    }

    fn end_line(&mut self) {
        let line = String::from_utf8_lossy_owned(std::mem::take(&mut self.line));
        let line = line.trim_start_matches('\u{feff}');
        if line.is_empty() {
            return self.dispatch();
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (field, &mut self.data) {
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", None) => self.data = Some(value.to_owned()),
            ("event", _) => value.trim().clone_into(&mut self.name),
            ("id", _) => self.pending_id = Some(value.to_owned()),
            ("retry", _) => self.retry = value.parse().ok().map(Duration::from_millis).or(self.retry),
            _ => {}
        }
    }

    fn dispatch(&mut self) {
        if let Some(id) = self.pending_id.take() {
            self.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let name = std::mem::take(&mut self.name);
        if let Some(data) = self.data.take().filter(|data| !data.is_empty()) {
            self.ready.push_back(Event { name, data });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parsing_is_independent_of_line_endings_and_chunking() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let ending = random.choice(["\n", "\r", "\r\n"]).unwrap();
            let mut stream = String::from(random.choice(["", "\u{feff}"]).unwrap());
            let mut expected_events = Vec::new();
            for _ in 0..random.usize(1..5) {
                let name = random.choice(["", "message", "endpoint"]).unwrap();
                let lines: Vec<_> =
                    (0..random.usize(1..4)).map(|_| random.choice(["{\"a\":1}", " 工具", ": x"]).unwrap()).collect();
                stream += &format!("event:{name}{ending}: keep-alive{ending}");
                stream.extend(lines.iter().map(|line| format!("data: {line}{ending}")));
                stream += ending;
                expected_events.push(Event { name: name.to_owned(), data: lines.join("\n") });
            }

            let mut parser = EventParser::default();
            let mut rest = stream.as_bytes();
            while !rest.is_empty() {
                parser.feed(rest.split_off(..random.usize(0..=rest.len().min(9))).unwrap());
            }
            assert_eq!(std::iter::from_fn(|| parser.next_event()).collect::<Vec<_>>(), expected_events, "seed {seed}");
        }
    }

    #[test]
    fn truncated_stream_resumes_from_last_complete_event() {
        let mut parser = EventParser::default();
        parser.feed(b"id: 1\nretry: 20\ndata:\n\nid: 2\ndata: {\"torn");
        parser.finish();
        assert_eq!((parser.last_id.as_deref(), parser.retry), (Some("1"), Some(Duration::from_millis(20))));
        assert_eq!(parser.next_event().unwrap().data, "{\"torn");
    }
}
