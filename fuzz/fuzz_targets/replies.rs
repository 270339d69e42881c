//! Replies to `tools/list`, with a form feed between one body and the next.

#![no_main]

use census_crawler::fuzzing::list_tools;
use census_data::json::Json;
use census_data::{Server, Tool};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    for (is_modern, id) in [(true, Some(1)), (false, Some(1)), (false, None)] {
        let mut bodies = text.split('\x0c');
        let tools = list_tools(is_modern, id, |request| {
            // The cursor is server-controlled, and must not change the structure of the request.
            let request = Json::parse(request).expect("a request is JSON");
            assert_eq!(request.get("method").and_then(Json::as_str).as_deref(), Some("tools/list"));
            bodies.next().unwrap_or_default()
        });
        for tool in tools {
            assert!(!tool.get().contains(['\r', '\n']), "a journal has one record per line");
            let digest = Tool::parse(tool.get()).expect("a stored tool parses").digest();
            let line = format!(r#"{{"name":"a","tools":[{tool}]}}"#);
            assert_eq!(Server::from_line(&line).expect("a stored tool round-trips").tools[0].digest(), digest);
        }
    }
});
