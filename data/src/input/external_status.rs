//! Maps the status strings of other surveys to outcomes.

use crate::Outcome;

/// Substrings of the names of network errors in Python and Node.js.
const NETWORK_ERRORS: [(Outcome, &[&str]); 3] = [
    (Outcome::Timeout, &["timeout", "timedout", "aborterror"]),
    (Outcome::Dns, &["gaierror", "enotfound", "eai_", "dns"]),
    (Outcome::Tls, &["ssl", "tls", "cert"]),
];

/// Returns `None` if WARDEN's survey does not define `status`.
pub(super) fn parse_warden_status(status: &str) -> Option<Outcome> {
    match status {
        "ok" => Some(Outcome::Ok),
        "skip-sse" => Some(Outcome::Incomplete),
        "no-init" => Some(Outcome::NotMcp),
        "no-tools-result" => Some(Outcome::ProtocolError),
        _ => {
            let failure = status.strip_prefix("tools-").unwrap_or(status);
            parse_http_status(failure).or_else(|| failure.strip_prefix("net-").map(classify_network_error))
        }
    }
}

pub(super) fn parse_histor_status(status: &str) -> Outcome {
    match status {
        "ok" => Outcome::Ok,
        "timeout" => Outcome::Timeout,
        "connect" => Outcome::Connect,
        "protocol" => Outcome::ProtocolError,
        "too-large" => Outcome::TooLarge,
        "blocked-address" => Outcome::RefusedAddress,
        _ => parse_http_status(status).unwrap_or(Outcome::Incomplete),
    }
}

fn parse_http_status(status: &str) -> Option<Outcome> {
    status.strip_prefix("http-")?.parse().ok().map(Outcome::from_http_status)
}

fn classify_network_error(name: &str) -> Outcome {
    let name = name.to_ascii_lowercase();
    let matched =
        NETWORK_ERRORS.iter().find(|(_, substrings)| substrings.iter().any(|substring| name.contains(substring)));
    matched.map_or(Outcome::Connect, |(outcome, _)| *outcome)
}
