//! Parsing an event stream gives the same result for every chunking of its bytes.

#![no_main]

use std::iter;

use census_crawler::fuzzing::{Event, EventParser};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let expected = parse_chunks([bytes]);
    assert_eq!(expected, parse_chunks(bytes.chunks(1)));
    assert_eq!(expected, parse_chunks(bytes.split_inclusive(|&byte| byte == b'\r').flat_map(|chunk| [chunk, &[]])));
    // Chunk sizes are derived from the input, so that a seed file is an ordinary event stream.
    let (mut rest, mut sizes) = (bytes, bytes.iter().rev().map(|&byte| usize::from(byte % 32) + 1));
    assert_eq!(expected, parse_chunks(iter::from_fn(|| rest.split_off(..sizes.next()?.min(rest.len())))));
});

fn parse_chunks<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> String {
    let (mut parser, mut events) = (EventParser::default(), Vec::<Event>::new());
    for chunk in chunks {
        parser.feed(chunk);
        events.extend(iter::from_fn(|| parser.next_event()));
    }
    let state_before_finish = (events.len(), parser.is_pending_event_complete(), parser.last_id.clone());
    parser.finish();
    events.extend(iter::from_fn(|| parser.next_event()));
    format!("{:?}", (events, state_before_finish, parser.last_id, parser.retry))
}
