//! The bytes as a whole feed, and as the records of one that is properly signed.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use census_data::json::Json;
use census_rulesets::feed::{Feed, FeedError, PublicKey};
use census_rulesets::{Ruleset, Scanner};
use ed25519_dalek::pkcs8::EncodePublicKey;
use ed25519_dalek::{Signer, SigningKey};
use jiff::Timestamp;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const RULESETS: [&str; 2] =
    ["version = '1'", "version = '2'\nreading = 'decoded'\nmatching = { threat_gap = 24, threat_word_start = true }"];

static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_bytes(&[7; 32]));
static PUBLIC: LazyLock<PublicKey> =
    LazyLock::new(|| hex::encode(KEY.verifying_key().to_public_key_der().unwrap().as_bytes()).parse().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Feed::verify(bytes, &PUBLIC, NOW);
    let Ok(text) = str::from_utf8(bytes) else { return };
    let _ = text.parse::<PublicKey>();
    let Ok(body) = Json::parse(text) else { return };

    let records = body.get("records").unwrap_or(body);
    let issued = body.get("timestamp").map_or_else(|| NOW.as_millisecond().to_string(), Json::to_canonical);
    let signed = format!(r#"{{"records":{},"timestamp":{issued}}}"#, records.to_canonical());
    let signature = hex::encode(KEY.sign(signed.as_bytes()).to_bytes());
    let sent = format!(r#"{{"signature":"{signature}","timestamp":{issued},"records":{}}}"#, records.text());
    let feed = match Feed::verify(sent.as_bytes(), &PUBLIC, NOW) {
        Ok(feed) => feed,
        Err(refusal) => return assert!(!matches!(refusal, FeedError::BadSignature), "a good signature is refused"),
    };
    assert_eq!(feed.summary.records + feed.summary.dropped, records.elements().len());
    let rulesets = RULESETS.map(|head| {
        let rule = "[[rule]]\nid = 'a'\ncode = 'A'\ntier = 'block'\nseverity = 'low'\npattern = 'drain'\nreason = 'a'";
        let mut ruleset = Ruleset::parse(&format!("{head}\n{rule}"), Path::new("fuzz.toml")).unwrap();
        ruleset.add_feed(Ok(&feed));
        ruleset
    });
    census_fuzz::judge_fixed_servers(&Scanner::new(&rulesets));
});
