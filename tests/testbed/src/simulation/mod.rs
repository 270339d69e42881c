//! A seeded loopback simulation of the registry's servers, with the expected crawl result of each.

mod behavior;
mod tools;

use std::time::Duration;

use fastrand::Rng;

use crate::{
    CertificateAuthority, ClosedPort, Entry, Host, HostOptions, ProtocolVariant, Registry, create_unresolvable_url,
};
use behavior::EndpointBehavior;
pub use tools::ToolList;

const SEED: u64 = 2027;

/// The four busiest hosts: each one's share of all URLs, and its protocol variants, assigned round-robin.
/// All their endpoints are available, which maximizes the request count per host.
const GATEWAYS: [(f64, &[ProtocolVariant]); 4] = [
    (
        0.12,
        &[ProtocolVariant::Legacy, ProtocolVariant::Legacy, ProtocolVariant::Legacy, ProtocolVariant::LegacySession],
    ),
    (0.02, &[ProtocolVariant::LegacySession]),
    (0.011, &[ProtocolVariant::Modern]),
    (0.009, &[ProtocolVariant::Legacy]),
];
const GATEWAY_LATENCY: Duration = Duration::from_millis(40);
const OTHER_LATENCY_MILLIS: std::ops::RangeInclusive<u64> = 80..=1000;
const OTHER_VARIANT_WEIGHTS: [(ProtocolVariant, usize); 4] = [
    (ProtocolVariant::Legacy, 8),
    (ProtocolVariant::LegacySession, 8),
    (ProtocolVariant::Modern, 3),
    (ProtocolVariant::HttpSse, 1),
];
/// The probability that a URL reuses the previous host, which gives about 72 hosts for 100 URLs.
const HOST_REUSE_PROBABILITY: f64 = 0.155;
const ENTRIES_PER_ENDPOINT: f64 = 28_139.0 / 16_305.0;

/// The expected crawl result for one URL.
pub struct ExpectedResult {
    pub url: String,
    pub outcome: &'static str,
    pub listing: Option<(ProtocolVariant, ToolList)>,
}

/// Serves until it is dropped.
pub struct SimulatedRegistry {
    /// In the registry's order.
    pub expected_results: Vec<ExpectedResult>,
    /// The busiest comes first.
    pub hosts: Vec<Host>,
    closed_ports: Vec<ClosedPort>,
    rng: Rng,
    length_multiplier: usize,
}

impl SimulatedRegistry {
    /// `length_multiplier` multiplies the length of the tool lists, and changes nothing else.
    pub fn start(endpoint_count: usize, length_multiplier: usize) -> Self {
        rlimit::increase_nofile_limit(u64::MAX).expect("the limit on open files can be raised");
        let rng = Rng::with_seed(SEED);
        let mut simulation =
            Self { expected_results: Vec::new(), hosts: Vec::new(), closed_ports: Vec::new(), rng, length_multiplier };
        for (share, variants) in GATEWAYS {
            simulation.add_host(HostOptions { latency: GATEWAY_LATENCY, ..HostOptions::default() });
            for &variant in variants.iter().cycle().take(scale_count(endpoint_count, share)) {
                simulation.mount(EndpointBehavior::Available, variant);
            }
        }
        simulation.add_small_hosts(endpoint_count);
        simulation.rng.shuffle(&mut simulation.expected_results);
        simulation
    }

    /// Lists every endpoint, among entries that have none.
    pub fn start_registry(&self) -> Host {
        let name = |index| format!("com.example/server-{index:07}");
        let remote = self.expected_results.iter().enumerate().map(|(index, expected)| match expected.listing {
            Some((ProtocolVariant::HttpSse, _)) => Entry::new(&name(index)).sse_remote(&expected.url),
            _ => Entry::new(&name(index)).remote(&expected.url),
        });
        let local = (0..scale_count(self.expected_results.len(), ENTRIES_PER_ENDPOINT - 1.0))
            .map(|index| Entry::new(&format!("{}-local", name(index))));
        Registry::new(remote.chain(local)).start()
    }

    fn add_small_hosts(&mut self, endpoint_count: usize) {
        let mut behaviors: Vec<_> = EndpointBehavior::SHARES
            .iter()
            .flat_map(|&(behavior, share)| vec![behavior; scale_count(endpoint_count, share)])
            .collect();
        behaviors.resize(endpoint_count - self.expected_results.len(), EndpointBehavior::Available);
        self.rng.shuffle(&mut behaviors);
        let variants: Vec<_> =
            OTHER_VARIANT_WEIGHTS.iter().flat_map(|&(variant, weight)| vec![variant; weight]).collect();
        let untrusted_authority = CertificateAuthority::generate();
        let mut can_share = false;
        for behavior in behaviors {
            let latency = Duration::from_millis(self.rng.u64(OTHER_LATENCY_MILLIS));
            let options = HostOptions { latency, ..HostOptions::default() };
            let variant = variants[self.rng.usize(..variants.len())];
            match behavior {
                EndpointBehavior::DnsFailure => {
                    let url = create_unresolvable_url()
                        .replace(".invalid", &format!("{}.invalid", self.expected_results.len()));
                    self.expected_results.push(ExpectedResult { url, outcome: behavior.outcome(), listing: None });
                }
                EndpointBehavior::ConnectionRefused => {
                    let port = ClosedPort::reserve();
                    self.expected_results.push(ExpectedResult {
                        url: port.url("/mcp"),
                        outcome: behavior.outcome(),
                        listing: None,
                    });
                    self.closed_ports.push(port);
                }
                EndpointBehavior::UntrustedCertificate => {
                    self.add_host(HostOptions { authority: Some(&untrusted_authority), ..options });
                    self.mount(behavior, variant);
                    can_share = false;
                }
                _ => {
                    if !can_share || self.rng.f64() >= HOST_REUSE_PROBABILITY {
                        self.add_host(options);
                    }
                    self.mount(behavior, variant);
                    can_share = true;
                }
            }
        }
    }

    fn add_host(&mut self, options: HostOptions) {
        self.hosts.push(Host::start_with(options));
    }

    /// Adds an endpoint to the newest host.
    fn mount(&mut self, behavior: EndpointBehavior, variant: ProtocolVariant) {
        let host = self.hosts.last().expect("a host was added");
        let index = self.expected_results.len();
        let tools = if index == 0 {
            ToolList::with_max_length(&mut self.rng)
        } else {
            ToolList::random(&mut self.rng, self.length_multiplier)
        };
        let url = behavior.mount(host, &format!("/{index}/mcp"), variant, tools);
        let outcome = behavior.outcome();
        self.expected_results.push(ExpectedResult {
            url,
            outcome,
            listing: (outcome == "ok").then_some((variant, tools)),
        });
    }
}

fn scale_count(total: usize, share: f64) -> usize {
    (total as f64 * share).round() as usize
}
