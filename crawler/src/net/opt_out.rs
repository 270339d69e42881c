//! The hosts and URL prefixes whose operators asked not to be crawled.

use std::net::IpAddr;
use std::path::Path;

use percent_encoding::percent_decode_str;
use url::{Host, Position, Url};

use super::parse_http_url;
use crate::{Error, list_file};

/// Wildcards, regular expressions, placeholders and stray quotes, which a literal prefix would never match.
const PATTERN_CHARACTERS: &str = "*{}<>()[]^$\\\"'`“”‘’…";

#[derive(Default)]
pub(crate) struct OptOut(Vec<Exclusion>);

enum Exclusion {
    /// A name with all its subdomains, or an address.
    Host(String),
    /// Matches both http and https. A `port` of `None` matches every port.
    Prefix { host: String, port: Option<u16>, path_and_query: Vec<u8> },
}

impl OptOut {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        list_file::read_items(path, Exclusion::parse).map(Self)
    }

    pub(crate) fn covers(&self, url: &Url) -> bool {
        let (host, path_and_query) = (normalize_host(url), normalize_path_and_query(url));
        self.0.iter().any(|exclusion| exclusion.covers(&host, url.port_or_known_default(), &path_and_query))
    }
}

impl Exclusion {
    /// Rejects a line that would match no URL.
    fn parse(line: &str) -> Result<Self, String> {
        let Some((_, after_scheme)) = line.split_once("://") else {
            let host = parse_host(line.trim_start_matches("*.").trim_start_matches('.'));
            let message = "neither a host nor a URL prefix that starts with http:// or https://";
            return host.map(Self::Host).ok_or_else(|| message.to_owned());
        };
        let tail = &after_scheme[after_scheme.find(['/', '?']).unwrap_or(after_scheme.len())..];
        // A trailing `*`, `.*` or `...` is redundant in a prefix.
        let literal_tail = tail.trim_end_matches(['*', '.', '…']);
        let url = parse_http_url(&line[..line.len() - tail.len() + literal_tail.len()])?;
        match url.host_str().and_then(parse_host) {
            Some(host) if !literal_tail.contains(|c| PATTERN_CHARACTERS.contains(c)) => {
                Ok(Self::Prefix { host, port: url.port(), path_and_query: normalize_path_and_query(&url) })
            }
            _ => Err("a URL prefix takes no pattern but a final `*`; a host alone covers its subdomains".to_owned()),
        }
    }

    fn covers(&self, url_host: &str, url_port: Option<u16>, url_path_and_query: &[u8]) -> bool {
        match self {
            Self::Host(host) => url_host.strip_suffix(host).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
            Self::Prefix { host, port, path_and_query } => {
                // `/mcp/` also covers `/mcp`.
                let url_path = url_path_and_query.split(|&byte| byte == b'?').next();
                host == url_host
                    && port.is_none_or(|port| Some(port) == url_port)
                    && (url_path_and_query.starts_with(path_and_query) || path_and_query.strip_suffix(b"/") == url_path)
            }
        }
    }
}

/// Returns `text` in the form of [`normalize_host`], if it is a DNS name or a complete IP address.
fn parse_host(text: &str) -> Option<String> {
    let text = text.trim_end_matches('.');
    let literal = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    if let Ok(address) = literal.parse::<IpAddr>() {
        return Some(address.to_canonical().to_string());
    }
    // The URL parser accepts most punctuation in a name, and parses `10.1` as the address 10.0.0.1.
    let Host::Domain(name) = Host::parse(text).ok()? else { return None };
    let is_label = |label: &str| {
        label.starts_with(|c| c != '-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    name.split('.').all(is_label).then_some(name)
}

fn normalize_host(url: &Url) -> String {
    match url.host() {
        Some(Host::Ipv6(address)) => address.to_canonical().to_string(),
        _ => url.host_str().unwrap_or_default().trim_end_matches('.').to_owned(),
    }
}

/// Ignores percent-encoding and letter case, so that an equivalent form of an excluded URL is not requested.
fn normalize_path_and_query(url: &Url) -> Vec<u8> {
    percent_decode_str(&url[Position::BeforePath..Position::AfterQuery]).map(|byte| byte.to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(line: &str, url: &str) -> bool {
        OptOut(vec![Exclusion::parse(line).unwrap()]).covers(&Url::parse(url).unwrap())
    }

    #[test]
    fn host_matches_subdomains_but_not_other_suffixes() {
        assert!(covers("Example.com", "https://api.example.com.:8443/mcp"));
        assert!(covers("::1", "http://[::1]/"));
        assert!(!covers("example.com", "https://notexample.com/"));
    }

    #[test]
    fn prefix_matches_only_its_host_and_path() {
        assert!(covers("https://example.com/team/", "http://example.com/team/mcp"));
        assert!(!covers("https://example.com/team/", "https://example.com/other"));
        assert!(!covers("https://example.com", "https://example.com.test/"));
    }

    #[test]
    fn unmatchable_line_is_an_error() {
        assert!(["example.com/mcp", "a b", "api.*.com"].iter().all(|line| Exclusion::parse(line).is_err()));
    }
}
