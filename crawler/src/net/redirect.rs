//! Redirect resolution and its restrictions.

use census_data::Outcome;
use url::Url;

use super::{Failure, get_host_key, parse_http_url};

/// reqwest would turn a URL's user and password into an `Authorization` header. The fragment is never sent.
pub(crate) fn strip_credentials(mut url: Url) -> Url {
    // These fail only on URLs that cannot contain credentials.
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url.set_fragment(None);
    url
}

/// Resolves `location`, keeping TLS: a server behind a proxy often names itself `http://` by mistake.
pub(crate) fn resolve_link(from: &Url, location: &str) -> Option<Url> {
    let mut target = parse_http_url(from.join(location).ok()?.as_str()).ok()?;
    if from.scheme() == "https" && target.scheme() == "http" {
        let port = target.port().or(from.port().filter(|_| target.host() == from.host()));
        target.set_scheme("https").ok()?;
        target.set_port(port).ok()?;
    }
    Some(target)
}

pub(crate) fn require_same_host(from: &Url, target: &Url) -> Result<(), Failure> {
    let host = get_host_key(target);
    if host == get_host_key(from) {
        return Ok(());
    }
    Err(Failure::new(Outcome::HttpError, "redirects to another host").with_quote(host))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn follow_redirect(from: &str, location: &str) -> Option<String> {
        let from = Url::parse(from).unwrap();
        resolve_link(&from, location).filter(|target| require_same_host(&from, target).is_ok()).map(String::from)
    }

    #[test]
    fn tls_is_kept_and_credentials_are_dropped() {
        let followed = follow_redirect("https://a.example.com:8443/mcp", "http://user:secret@a.example.com/mcp/");
        assert_eq!(followed.unwrap(), "https://a.example.com:8443/mcp/");
    }

    #[test]
    fn only_the_same_registrable_domain_is_followed() {
        assert_eq!(
            follow_redirect("https://example.com/", "//www.example.com/mcp").unwrap(),
            "https://www.example.com/mcp"
        );
        assert_eq!(follow_redirect("https://example.com/", "https://example.org/"), None);
        assert_eq!(follow_redirect("https://example.com/", "file:///etc/hosts"), None);
    }
}
