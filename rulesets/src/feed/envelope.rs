//! Signs and verifies the `{records, timestamp, signature}` envelope.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use census_data::json::Json;
use census_data::{Digest, Error};
use ed25519_dalek::{Signature, Signer};
use hex::FromHex;
use jiff::Timestamp;

use super::record::RECORD_KEYS;
use super::{Feed, FeedError, FeedRecord, PrivateKey, PublicKey, Summary, canonical};
use crate::ruleset::feed_error::{MAX_AGE, MAX_BYTES, MAX_RECORDS, MAX_SKEW};

/// Reads at most [`MAX_BYTES`] + 1 bytes, so that [`Feed::verify`] detects an oversized file.
///
/// # Errors
///
/// Fails if `path` cannot be read.
pub fn read_file(path: &Path) -> Result<Vec<u8>, FeedError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| FeedError::Unreadable(Error::io(path)(cause).to_string()))
}

/// Signs `records`, which is a JSON array or an existing feed, and returns the feed's text and summary.
///
/// # Errors
///
/// Fails if a reader would reject the feed, drop a record or ignore a key.
pub fn sign(records: &str, key: &PrivateKey, now: Timestamp) -> Result<(String, Summary), FeedError> {
    let input = canonical::parse(records)?;
    if input.get("records").is_some() {
        reject_unknown_keys(input, "the feed", &["records", "timestamp", "signature"])?;
    }
    let input = input.get("records").unwrap_or(input);
    for (number, record) in (1..).zip(input.elements()) {
        reject_unknown_keys(record, &format!("record {number}"), &RECORD_KEYS)?;
        FeedRecord::read(number, record).map_err(|cause| FeedError::BadRecord { number, cause })?;
    }
    let (records, timestamp) = (input.to_canonical(), now.as_millisecond());
    let signature = hex::encode(key.0.sign(format_signed_text(&records, now).as_bytes()).to_bytes());
    let text = format!("{{\"records\":{records},\"timestamp\":{timestamp},\"signature\":\"{signature}\"}}\n");
    let feed = Feed::verify(text.as_bytes(), &key.public_key(), now)?;
    Ok((text, feed.summary))
}

fn reject_unknown_keys(object: Json, location: &str, expected: &'static [&'static str]) -> Result<(), FeedError> {
    match object.members().into_iter().find(|(key, _)| !expected.contains(&key.as_ref())) {
        Some((key, _)) => Err(FeedError::UnknownKey { location: location.to_owned(), key: key.into(), expected }),
        None => Ok(()),
    }
}

fn format_signed_text(canonical_records: &str, issued: Timestamp) -> String {
    format!(r#"{{"records":{canonical_records},"timestamp":{}}}"#, issued.as_millisecond())
}

impl Feed {
    /// Parses `bytes`, and verifies the signature against `key` and the timestamp against `now`.
    ///
    /// # Errors
    ///
    /// Returns the first check that fails. An invalid record is dropped and is not an error.
    pub fn verify(bytes: &[u8], key: &PublicKey, now: Timestamp) -> Result<Self, FeedError> {
        if bytes.len() > MAX_BYTES {
            return Err(FeedError::TooLarge);
        }
        let text = str::from_utf8(bytes).map_err(|error| FeedError::NotJson(error.to_string()))?;
        let feed = canonical::parse(text.strip_prefix('\u{feff}').unwrap_or(text))?;
        let records = feed.get("records").filter(|records| records.is_array()).ok_or(FeedError::NoRecords)?;
        let issued = feed.get("timestamp").and_then(parse_timestamp).ok_or(FeedError::NoTimestamp)?;
        let signature = feed.get("signature").and_then(parse_signature).ok_or(FeedError::NoSignature)?;

        let signed = format_signed_text(&records.to_canonical(), issued);
        key.0.verify_strict(signed.as_bytes(), &signature).map_err(|_| FeedError::BadSignature)?;
        let input = records.elements();
        if now.duration_since(issued) > MAX_AGE {
            return Err(FeedError::Stale);
        } else if issued.duration_since(now) > MAX_SKEW {
            return Err(FeedError::FromTheFuture);
        } else if input.len() > MAX_RECORDS {
            return Err(FeedError::TooManyRecords);
        }
        let records: Vec<_> =
            (1..).zip(&input).filter_map(|(number, json)| FeedRecord::read(number, *json).ok()).collect();
        let dropped = input.len() - records.len();
        Ok(Self {
            summary: Summary { digest: Digest::compute(signed), issued, records: records.len(), dropped },
            records,
        })
    }
}

fn parse_timestamp(json: Json) -> Option<Timestamp> {
    Timestamp::from_millisecond(json.to_canonical().parse().ok()?).ok()
}

fn parse_signature(json: Json) -> Option<Signature> {
    Some(Signature::from_bytes(&FromHex::from_hex(json.as_str()?.as_bytes()).ok()?))
}
