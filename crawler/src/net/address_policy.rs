//! The address policy: which IP addresses the crawler may connect to.
//!
//! The resolver returns only allowed addresses to the connector, so DNS rebinding has no second lookup to exploit.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::LazyLock;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use super::failure::{AddressNotAllowed, DnsError, is_resource_exhaustion};

/// The address ranges that a client may connect to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AddressPolicy {
    Public,
    /// Also loopback and private ranges, but not link-local ones, which contain cloud metadata services.
    Private,
    /// Any address, for a URL that comes from the user rather than from a third party.
    Unrestricted,
}

fn parse_networks(list: &str) -> Vec<IpNet> {
    list.split_whitespace().map(|network| network.parse().expect("a well-formed constant")).collect()
}

static PRIVATE: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    parse_networks("10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 172.16.0.0/12 192.168.0.0/16 198.18.0.0/15 ::1/128 fc00::/7")
});

/// IANA's other special-purpose ranges, and the metadata services that sit outside link-local space.
static RESERVED: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    parse_networks(
        "0.0.0.0/8 169.254.0.0/16 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
         2001::/23 2001:db8::/32 3fff::/20 100.100.100.200/32 168.63.129.16/32 fd00:ec2::254/128",
    )
});

impl AddressPolicy {
    pub(crate) fn allows(self, address: IpAddr) -> bool {
        let address = extract_embedded_ipv4(address);
        let is_in_ranges = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
        match self {
            Self::Unrestricted => true,
            _ if is_in_ranges(&RESERVED) => false,
            _ if is_in_ranges(&PRIVATE) => self == Self::Private,
            _ => match address {
                IpAddr::V4(_) => true,
                // Only 2000::/3 is allocated for global use.
                IpAddr::V6(address) => address.segments()[0] >> 13 == 1,
            },
        }
    }

    /// The connector bypasses the resolver for an IP literal, so literals are checked here.
    pub(crate) fn check_ip_literal(self, url: &Url) -> Result<(), AddressNotAllowed> {
        let address = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            _ => return Ok(()),
        };
        if self.allows(address) { Ok(()) } else { Err(AddressNotAllowed(address)) }
    }

    fn filter_allowed(self, mut addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, AddressNotAllowed> {
        let first = addresses.first().map(SocketAddr::ip);
        addresses.retain(|address| self.allows(address.ip()));
        match first {
            Some(first) if addresses.is_empty() => Err(AddressNotAllowed(first)),
            _ => Ok(addresses),
        }
    }
}

/// Returns the IPv4 address embedded in a mapped, NAT64 or 6to4 address, and any other address unchanged.
fn extract_embedded_ipv4(address: IpAddr) -> IpAddr {
    let IpAddr::V6(outer) = address else { return address };
    let bits = Ipv6Addr::to_bits(outer);
    match outer.segments() {
        [0, 0, 0, 0, 0, 0xffff, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => Ipv4Addr::from_bits(bits as u32).into(),
        [0x2002, ..] => Ipv4Addr::from_bits((bits >> 80) as u32).into(),
        _ => address,
    }
}

pub(crate) struct FilteringResolver(pub AddressPolicy);

impl Resolve for FilteringResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let address_policy = self.0;
        Box::pin(async move {
            let addresses = tokio::net::lookup_host((name.as_str(), 0)).await.map_err(|error| {
                // On descriptor exhaustion, getaddrinfo may report an unknown name. Binding a socket detects it.
                DnsError(
                    UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).err().filter(is_resource_exhaustion).unwrap_or(error),
                )
            })?;
            Ok(Box::new(address_policy.filter_allowed(addresses.collect())?.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_allowed(hosts: &str, public: bool, private: bool) {
        for host in hosts.split_whitespace() {
            let url = Url::parse(&format!("http://{host}/")).unwrap();
            let allowed = [AddressPolicy::Public, AddressPolicy::Private]
                .map(|address_policy| address_policy.check_ip_literal(&url).is_ok());
            assert_eq!(allowed, [public, private], "{host}");
        }
    }

    #[test]
    fn private_addresses_require_private_policy_in_every_notation() {
        assert_allowed(
            "127.0.0.1 2130706433 0x7f.1 0177.0.0.1 10.1.2.3 172.31.0.1 192.168.0.1 100.64.0.1",
            false,
            true,
        );
        assert_allowed("[::1] [fd12::1] [::ffff:127.0.0.1] [64:ff9b::10.0.0.1] [2002:c0a8:101::1]", false, true);
    }

    #[test]
    fn link_local_and_reserved_addresses_are_always_refused() {
        assert_allowed("169.254.1.1 0.0.0.0 224.0.0.1 255.255.255.255 [::] [fe80::1] [ff02::1]", false, false);
        assert_allowed("[::ffff:169.254.1.1] [2002:a9fe:101::] [::10.0.0.1] [64:ff9b:1::1] [2001::1]", false, false);
    }

    #[test]
    fn public_addresses_are_allowed() {
        assert_allowed("11.0.0.1 172.32.0.1 223.0.0.1 [2600::1] [64:ff9b::11.0.0.1] [::ffff:11.0.0.1]", true, true);
    }

    #[test]
    fn private_addresses_are_removed_from_mixed_dns_response() {
        let [private, public] = ["10.0.0.1:0", "11.0.0.1:0"].map(|address| address.parse().unwrap());
        assert_eq!(AddressPolicy::Public.filter_allowed(vec![private, public]).unwrap(), [public]);
        assert!(AddressPolicy::Public.filter_allowed(vec![private]).is_err());
    }
}
