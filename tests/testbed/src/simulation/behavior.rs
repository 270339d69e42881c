//! The behaviors of simulated endpoints, and their frequencies.

use super::ToolList;
use crate::{Host, ProtocolVariant, Reply, ScriptedServer};

#[derive(Clone, Copy)]
pub(super) enum EndpointBehavior {
    Available,
    /// Available behind a redirect that adds a trailing slash.
    Redirected,
    Status(u16),
    WebPage,
    Unresponsive,
    DnsFailure,
    UntrustedCertificate,
    ConnectionRefused,
}

impl EndpointBehavior {
    /// Shares of 10,716 registry URLs in July 2026 (operatorsheets/state-of-mcp). The other 49.9% are up.
    /// The survey leaves 1.9% unnamed, which are web pages and refused connections here.
    pub(super) const SHARES: [(Self, f64); 12] = [
        (Self::Status(401), 0.247),
        (Self::Status(404), 0.097),
        (Self::DnsFailure, 0.042),
        (Self::Status(503), 0.022),
        (Self::Unresponsive, 0.015),
        (Self::Status(402), 0.014),
        (Self::Status(405), 0.014),
        (Self::Redirected, 0.014),
        (Self::UntrustedCertificate, 0.010),
        (Self::Status(429), 0.007),
        (Self::WebPage, 0.012),
        (Self::ConnectionRefused, 0.007),
    ];

    pub(super) fn outcome(self) -> &'static str {
        match self {
            Self::Available | Self::Redirected => "ok",
            Self::Status(401) => "auth_required",
            Self::Status(402) => "payment_required",
            Self::Status(404) => "not_found",
            Self::Status(429) => "rate_limited",
            Self::Status(_) => "http_error",
            Self::WebPage => "not_mcp",
            Self::Unresponsive => "timeout",
            Self::DnsFailure => "dns",
            Self::UntrustedCertificate => "tls",
            Self::ConnectionRefused => "connect",
        }
    }

    /// Returns the URL to list.
    pub(super) fn mount(self, host: &Host, path: &str, variant: ProtocolVariant, tools: ToolList) -> String {
        let serve = |path| host.mount(path, ScriptedServer::new(variant, tools.generate_json()));
        match self {
            Self::Available | Self::UntrustedCertificate => serve(path),
            Self::Redirected => {
                let moved = format!("{path}/");
                let location = serve(&moved);
                host.mount_handler(path, move |_| Reply::redirect(307, &location))
            }
            Self::Status(429) => host.mount_handler(path, |_| Reply::status(429).header("retry-after", "2")),
            Self::Status(status) => host.mount_handler(path, move |_| Reply::status(status)),
            Self::WebPage => {
                host.mount_handler(path, |_| Reply::content("text/html", "<!doctype html><title>Home</title>"))
            }
            Self::Unresponsive => host.mount_handler(path, |_| Reply::no_response()),
            Self::DnsFailure | Self::ConnectionRefused => unreachable!("these have no host"),
        }
    }
}
