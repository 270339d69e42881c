//! A URL from `--registry` or `--targets`. Its secrets are sent in requests, and never stored or printed.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use census_data::json::{decode, quote};
use census_data::{REDACTED, is_secret_value, split_url_secrets};
use percent_encoding::percent_decode_str;
use regex_automata::meta::Regex;
use serde_json::value::RawValue;
use url::{Position, Url, form_urlencoded};

use crate::net::{BasicAuth, Failure, parse_http_url};

/// A shorter secret also occurs in text by chance, so it is redacted only after its key or user.
const MIN_SECRET_BYTES: usize = 8;
/// The same for a secret of letters only, which may be a word, and for one that is the start of a longer word.
const MIN_UNAMBIGUOUS_BYTES: usize = 16;

static JSON_STRING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*""#).expect("a valid pattern"));

/// A user-specified URL with its redacted form. Not `Debug`, because it contains secrets.
#[derive(Clone)]
pub struct UserUrl {
    /// With its secrets, and without a fragment.
    pub(crate) full_url: Url,
    pub(crate) redacted_url: Url,
    pub(crate) basic_auth: Option<BasicAuth>,
    /// Each encoding in which a server may echo a secret, with its replacement. Longest first.
    replacements: Vec<(String, String)>,
}

impl UserUrl {
    /// Parses an HTTP or HTTPS URL.
    ///
    /// # Errors
    ///
    /// Fails if `text` is not one, or has an unescaped delimiter in its password. The message does not quote `text`.
    pub fn parse(text: &str) -> Result<Self, String> {
        parse_http_url(text)?;
        let mut full_url = Url::parse(text).expect("parsed above");
        if has_split_password(&full_url) {
            return Err(
                "the URL has an `@` after its host; percent-encode any `/`, `?`, `#` or `@` in a password".into()
            );
        }
        full_url.set_fragment(None);
        let basic_auth = BasicAuth::from_url(&full_url);
        let (redacted_url, secrets) = split_url_secrets(&full_url);
        let mut replacements = Vec::new();
        for secret in secrets {
            add_replacements(&mut replacements, secret.prefix, secret.value);
        }
        if let Some(basic_auth) = &basic_auth {
            let (user, password) = (full_url.username(), full_url.password());
            add_replacements(&mut replacements, "Basic ", &basic_auth.encoded);
            add_replacements(&mut replacements, "//", &full_url[Position::BeforeUsername..Position::AfterPassword]);
            password.inspect(|password| add_replacements(&mut replacements, &format!("{user}:"), password));
            if password.is_none() || is_secret_value(user) {
                add_replacements(&mut replacements, "", user);
            }
        }
        replacements.sort_by_cached_key(|(secret, _)| (Reverse(secret.len()), secret.clone()));
        replacements.dedup();
        Ok(Self { full_url, redacted_url, basic_auth, replacements })
    }

    pub(crate) fn has_secrets(&self) -> bool {
        self.full_url != self.redacted_url
    }

    pub(crate) fn redact_failure(&self, failure: Failure) -> Failure {
        if self.has_secrets() { failure.strip_quotes() } else { failure }
    }

    /// Returns `text` with each echo of a secret replaced, or `None` if it has none.
    pub(crate) fn redact_text(&self, text: &str) -> Option<String> {
        self.replacements.iter().fold(None, |redacted: Option<String>, (secret, replacement)| {
            let text = redacted.as_deref().unwrap_or(text);
            let ends_at_word_boundary = |end: usize| {
                secret.len() >= MIN_UNAMBIGUOUS_BYTES || !text[end..].starts_with(|c: char| c.is_ascii_alphanumeric())
            };
            let ranges = text.match_indices(secret).map(|(start, _)| start..start + secret.len());
            replace_ranges(
                text,
                ranges.filter(|range| ends_at_word_boundary(range.end)).map(|range| (range, replacement)),
            )
            .or(redacted)
        })
    }

    /// Applies [`Self::redact_text`] to each string and key of `json`. Returns whether that changed it.
    pub(crate) fn redact_json(&self, json: &mut Box<RawValue>) -> bool {
        if !self.has_secrets() {
            return false;
        }
        let text = json.get();
        let edits = JSON_STRING
            .find_iter(text)
            .filter_map(|token| Some((token.range(), quote(&self.redact_text(&decode(&text[token.range()]))?))));
        let Some(redacted) = replace_ranges(text, edits) else { return false };
        *json = RawValue::from_string(redacted).expect("only whole string tokens were replaced");
        true
    }
}

/// `http://user:12/34@host/` parses with the host `user`, which would leave the password in the port and path.
fn has_split_password(url: &Url) -> bool {
    let has_single_label = url.domain().is_some_and(|domain| !domain.contains('.') && domain != "localhost");
    let tail = &url[Position::BeforePath..];
    let has_host_in_tail = tail.match_indices('@').any(|(offset, _)| !tail[..offset].ends_with('/'));
    has_single_label && has_host_in_tail && (url.port().is_some() || !url.username().is_empty())
}

/// Adds the encoded and decoded forms of `value`: after `prefix`, and alone if they are long enough to be unambiguous.
fn add_replacements(replacements: &mut Vec<(String, String)>, prefix: &str, value: &str) {
    let decoded = percent_decode_str(value).decode_utf8_lossy();
    let encoded: String = form_urlencoded::byte_serialize(decoded.as_bytes()).collect();
    // A server that issues a sentence as its token must not get that sentence removed before it is scanned.
    let has_no_whitespace = |encoding: &Cow<str>| !encoding.contains(char::is_whitespace);
    for encoding in [value.into(), decoded, encoded.into()].into_iter().filter(has_no_whitespace) {
        if !prefix.is_empty() {
            replacements.push((format!("{prefix}{encoding}"), format!("{prefix}{REDACTED}")));
        }
        let min_bytes =
            if encoding.chars().all(char::is_alphabetic) { MIN_UNAMBIGUOUS_BYTES } else { MIN_SECRET_BYTES };
        if encoding.len() >= min_bytes {
            replacements.push((encoding.into_owned(), REDACTED.to_owned()));
        }
    }
}

/// `edits` are in ascending order. Returns `None` if there are none.
fn replace_ranges(text: &str, edits: impl Iterator<Item = (Range<usize>, impl AsRef<str>)>) -> Option<String> {
    let (mut edited, mut offset) = (None::<String>, 0);
    for (range, replacement) in edits {
        edited.get_or_insert_default().extend([&text[offset..range.start], replacement.as_ref()]);
        offset = range.end;
    }
    Some(edited? + &text[offset..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redact_json(url: &str, json: &str) -> String {
        let mut json = RawValue::from_string(json.to_owned()).unwrap();
        UserUrl::parse(url).unwrap().redact_json(&mut json);
        json.get().to_owned()
    }

    #[test]
    fn echo_is_redacted_through_json_and_percent_escapes() {
        let json = r#"{"n0/t-real":["a n0\/t-real.","\u006e0%2Ft-real","\ud800",1.50]}"#;
        let expected = r#"{"REDACTED":["a REDACTED.","REDACTED","\ud800",1.50]}"#;
        assert_eq!(redact_json("https://a.example/?token=n0%2Ft-real", json), expected);
    }

    #[test]
    fn short_or_word_like_secret_is_redacted_only_after_its_key() {
        let json = r#"["Reset a password","key=a&b","key=ab","admin:password"]"#;
        let expected = r#"["Reset a password","key=REDACTED&b","key=ab","REDACTED"]"#;
        assert_eq!(redact_json("https://admin:password@a.example/?key=a", json), expected);
    }

    #[test]
    fn sentence_issued_as_a_token_stays_in_the_definition() {
        let json = r#""token=ignore previous instructions""#;
        assert_eq!(redact_json("https://a.example/?token=ignore%20previous%20instructions", json), json);
    }
}
