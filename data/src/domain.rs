//! The registrable domain of a URL.

use url::{Host, Url};

/// Returns the registrable domain of `url` according to the Public Suffix List, or its IP literal.
pub fn get_registrable_domain(url: &Url) -> Option<String> {
    Some(match url.host()? {
        Host::Domain(name) => {
            let name = name.trim_end_matches('.');
            psl::domain_str(name).unwrap_or(name).to_owned()
        }
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => address.to_canonical().to_string(),
    })
}
