//! The expiry time of an exception.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

const MAX_DAYS: i64 = 30;
const DAY: SignedDuration = SignedDuration::from_hours(24);

/// Validated against the current time during deserialization, so that the error has a line number.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Expiry(Timestamp);

impl Expiry {
    pub(super) fn has_passed(self, now: Timestamp) -> bool {
        self.0 <= now
    }
}

impl TryFrom<toml::Value> for Expiry {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = match value {
            toml::Value::String(text) => text.trim().to_owned(),
            toml::Value::Datetime(date) => date.to_string(),
            _ => String::new(),
        };
        let parse_as_utc = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        let timestamp = text.parse::<Timestamp>().ok().or_else(parse_as_utc);
        let timestamp = timestamp.ok_or("expected a date such as 2027-01-31, or a date and time")?;
        if timestamp.duration_since(Timestamp::now()).as_secs() > MAX_DAYS * DAY.as_secs() {
            return Err(format!("an exception may expire at most {MAX_DAYS} days from now"));
        }
        let is_whole_day = Date::strptime("%F", &text).is_ok();
        Ok(Self(if is_whole_day { timestamp + DAY } else { timestamp }))
    }
}
