//! A ruleset that parses can scan fixed servers and its own examples.

#![no_main]

use std::path::Path;

use census_data::Server;
use census_rulesets::{Ruleset, Scanner};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(ruleset) = Ruleset::parse(&String::from_utf8_lossy(bytes), Path::new("fuzz.toml")) else { return };
    let scanner = Scanner::new([&ruleset]);
    census_fuzz::judge_fixed_servers(&scanner);
    for text in ruleset.rules.iter().flat_map(|rule| &rule.examples).map(|example| &example.text) {
        let schema = json!({"properties": {text: {"description": text}}});
        let tools = json!([{"name": "lookup", "description": text, "inputSchema": schema}, {"name": text}]);
        let line = json!({"name": text, "instructions": text, "tools": tools}).to_string();
        if let Some(server) = Server::from_line(&line) {
            census_fuzz::judge(&scanner, &server);
        }
    }
});
