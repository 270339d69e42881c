//! The user and password of a URL that the user gave, as HTTP Basic authentication.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use reqwest::header::HeaderValue;
use url::Url;

/// Not `Debug`: it is a secret.
#[derive(Clone)]
pub(crate) struct BasicAuth {
    url: Url,
    /// `user:password` in base64.
    pub encoded: String,
}

impl BasicAuth {
    /// `None` if `url` has neither a user nor a password.
    pub(crate) fn from_url(url: &Url) -> Option<Self> {
        let userinfo = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let encoded = STANDARD.encode(percent_decode_str(&userinfo).collect::<Vec<_>>());
        (userinfo != ":").then(|| Self { url: url.clone(), encoded })
    }

    /// The `Authorization` header for `target`, if it has the URL's origin or is its upgrade from port 80 to TLS.
    pub(crate) fn to_header(&self, target: &Url) -> Option<HeaderValue> {
        let is_upgrade = target.scheme() == "https"
            && target.host() == self.url.host()
            && target.port().or(self.url.port()).is_none();
        (target.origin() == self.url.origin() || is_upgrade).then(|| {
            let mut header = HeaderValue::try_from(format!("Basic {}", self.encoded)).expect("base64 is ASCII");
            header.set_sensitive(true);
            header
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn header_is_limited_to_the_origin_and_its_tls_upgrade() {
        let has_header = |url, target| {
            let auth = BasicAuth::from_url(&Url::parse(url).unwrap()).unwrap();
            auth.to_header(&Url::parse(target).unwrap()).is_some()
        };
        assert!(has_header("http://u:p@a.example/", "https://a.example/mcp"));
        for target in ["http://a.example/", "https://a.example:8443/", "https://b.a.example/"] {
            assert!(!has_header("https://u:p@a.example/", target), "{target}");
        }
    }
}
