//! The bytes as one JSON value, and as a file of servers in any input form.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use census_data::json::{self, Json, SyntaxError};
use census_data::{Corpus, Server, Tool};
use census_rulesets::{Ruleset, Scanner};
use serde_json::Value;
use serde_json::value::RawValue;
use tempfile::NamedTempFile;

static RULESETS: LazyLock<[Ruleset; 2]> =
    LazyLock::new(|| ["v4", "v5"].map(|name| Ruleset::load(Path::new(name)).unwrap()));
static SCANNER: LazyLock<Scanner> = LazyLock::new(|| Scanner::new(&*RULESETS));

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&SCANNER); }, |bytes: &[u8]| {
    if let Ok(text) = str::from_utf8(bytes) {
        check_json(text);
    }
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let _ = Corpus::open(file.path()).unwrap().map(check_server, drop);
});

fn check_json(text: &str) {
    // Unlike a `Value`, a raw one may have any depth, any number and lone surrogates.
    let (ours, theirs) = (Json::parse(text), serde_json::from_str::<&RawValue>(text));
    if !matches!(ours, Err(SyntaxError::TooDeep)) {
        assert_eq!(ours.ok().map(Json::text), theirs.ok().map(RawValue::get));
    }
    let _ = json::compact(text);
    let Ok(value) = ours else { return };

    let (compact, printed, canonical) = (value.to_compact(), value.to_js_json(), value.to_canonical());
    assert_eq!(parse(&compact).to_canonical(), canonical);
    assert_eq!(parse(&canonical).to_canonical(), canonical);
    assert_eq!(parse(&printed).to_js_json(), printed);
    if value.is_array() || value.is_object() {
        // A space inside turns off the shortcut for text that is already as JavaScript prints it.
        let spaced = format!("{} {}", &value.text()[..1], &value.text()[1..]);
        assert_eq!(parse(&spaced).to_js_json(), printed);
    }
    if let Ok(theirs) = serde_json::from_str::<Value>(text) {
        assert_eq!(serde_json::from_str::<Value>(&compact).unwrap(), theirs);
    }
    if let Ok(theirs) = serde_json::from_str::<String>(text) {
        assert_eq!(value.as_str().unwrap(), theirs);
    }
    assert_eq!(Tool::parse(text).unwrap().digest(), Tool::parse(&canonical).unwrap().digest());
    value.to_js_string();
}

fn parse(printed: &str) -> Json<'_> {
    Json::parse(printed).expect("what we print is JSON")
}

fn check_server(server: &Server) {
    let mut line = String::new();
    server.write_line(&mut line);
    let again = Server::from_line(&line).expect("a written line reads back");
    let digests = |server: &Server| server.tools.iter().map(Tool::digest).collect::<Vec<_>>();
    assert_eq!((&server.name, &server.url, server.outcome), (&again.name, &again.url, again.outcome));
    assert_eq!(digests(server), digests(&again));
    server.operator();
    census_fuzz::judge(&SCANNER, server);
}
