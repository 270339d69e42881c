//! Redaction of the secret parameters of a parsed URL.

use percent_encoding::percent_decode_str;
use url::Url;

use super::detect::{is_secret_key, is_secret_value, is_token};

/// The replacement for a secret in stored or displayed text.
pub const REDACTED: &str = "REDACTED";

/// A secret of a URL's path or query, percent-encoded as in the URL.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct UrlSecret<'a> {
    /// `key=`, or empty for a value without a key.
    pub prefix: &'a str,
    /// The secret value.
    pub value: &'a str,
}

/// Returns `url` without its user, password and fragment and with [`REDACTED`] for each other secret, and the latter.
pub fn split_url_secrets(url: &Url) -> (Url, Vec<UrlSecret<'_>>) {
    let (mut redacted, mut secrets) = (url.clone(), Vec::new());
    // These fail only on a URL that cannot have credentials.
    _ = (redacted.set_username(""), redacted.set_password(None));
    redacted.set_fragment(None);
    redacted.set_path(&redact_parameters(url.path(), &['/', ';'], is_token, &mut secrets));
    let query = url.query().map(|query| redact_parameters(query, &['&'], is_secret_value, &mut secrets));
    redacted.set_query(query.as_deref());
    (redacted, secrets)
}

/// Moves each `value` or `key=value` of `text` that has a secret key or satisfies `is_secret` into `secrets`.
fn redact_parameters<'a>(
    text: &'a str,
    separators: &[char],
    is_secret: fn(&str) -> bool,
    secrets: &mut Vec<UrlSecret<'a>>,
) -> String {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy();
    let mut redacted = String::new();
    for segment in text.split_inclusive(separators) {
        let parameter = segment.trim_end_matches(separators);
        // The `=` of base64 padding separates no key.
        let value_offset = parameter.trim_end_matches('=').find('=').map_or(0, |offset| offset + 1);
        let (prefix, value) = parameter.split_at(value_offset);
        let is_flag = matches!(value, "true" | "false");
        if is_secret_key(&decode(prefix)) && !is_flag || is_secret(&decode(value)) {
            secrets.push(UrlSecret { prefix, value });
            redacted.extend([prefix, REDACTED, &segment[parameter.len()..]]);
        } else {
            redacted.push_str(segment);
        }
    }
    redacted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redact_path_and_query(path_and_query: &str) -> String {
        let url = Url::parse(&format!("https://user:pw@a.example{path_and_query}#fragment")).unwrap();
        split_url_secrets(&url).0.as_str().strip_prefix("https://a.example").unwrap().to_owned()
    }

    #[test]
    fn only_secret_values_are_redacted() {
        for (path_and_query, expected) in [
            ("/mcp?server=a&token=x;y&api%5Fkey=z", "/mcp?server=a&token=REDACTED&api%5Fkey=REDACTED"),
            ("/mcp?x=3f2b8c1e-9d4a-4e7b-a1c6-5d8e2f7a9b30", "/mcp?x=REDACTED"),
            ("/mcp?dGhpcyBpcyBtYWRlIHVwIQ==", "/mcp?REDACTED"),
            ("/mcp?config=%7B%22apiKey%22%3A%22x%22%7D", "/mcp?config=REDACTED"),
            ("/mcp?to=https://u:p@b.example/&a=1;token=x", "/mcp?to=REDACTED&a=REDACTED"),
            ("/sk-a1b2c3d4e5f6a7b8c9/mcp;jsessionid=x", "/REDACTED/mcp;jsessionid=REDACTED"),
        ] {
            assert_eq!(redact_path_and_query(path_and_query), expected);
        }
        for path_and_query in [
            "/mcp?tools=acme/youtube-video-scraper,getUserById&campaign=registry_2_0_0&allow_secrets=false&token=",
            "/3f2b8c1e-9d4a-4e7b-a1c6-5d8e2f7a9b30/sk-learn-model-server-v2/token//mcp?",
        ] {
            assert_eq!(redact_path_and_query(path_and_query), path_and_query);
        }
    }
}
