//! Choosing a proxy as curl does. ureq by itself would take the first variable that is set, whatever the scheme.

use std::net::IpAddr;

use osmtide_model::{Error, Result};
use ureq::Proxy;
use url::{Host, Url};

/// The proxy that the environment names for this URL.
pub(super) fn proxy_for(url: &Url) -> Result<Option<Proxy>> {
    let Some((name, value)) = variable(url.scheme()).or_else(|| variable("all")) else { return Ok(None) };
    if variable("no").is_some_and(|(_, list)| is_exempt(url, &list)) {
        return Ok(None);
    }
    Proxy::new(&value).map(Some).map_err(|_| Error::usage(format_args!("the variable {name} is not a proxy URL")))
}

/// The name and value of `PREFIX_proxy`, in lower case or else in upper.
fn variable(prefix: &str) -> Option<(String, String)> {
    let lower = format!("{prefix}_proxy");
    [lower.clone(), lower.to_uppercase()].into_iter().find_map(|name| {
        let value = std::env::var(&name).ok().filter(|value| !value.is_empty())?;
        Some((name, value))
    })
}

/// Whether `no_proxy`, a list with commas or spaces, covers the URL's host. Names are not resolved.
fn is_exempt(url: &Url, list: &str) -> bool {
    let mut entries = list.split([',', ' ', '\t']).filter(|entry| !entry.is_empty());
    entries.any(|entry| match url.host() {
        _ if entry == "*" => true,
        Some(Host::Domain(name)) => is_within_domain(name, entry),
        Some(Host::Ipv4(address)) => is_within_network(address.into(), entry),
        Some(Host::Ipv6(address)) => is_within_network(address.into(), entry),
        None => false,
    })
}

fn is_within_domain(name: &str, entry: &str) -> bool {
    let domain = entry.trim_start_matches('*').trim_matches('.').to_ascii_lowercase();
    let front = name.trim_end_matches('.').strip_suffix(&domain);
    front.is_some_and(|front| front.is_empty() || front.ends_with('.'))
}

fn is_within_network(address: IpAddr, entry: &str) -> bool {
    let (network, length) = entry.split_once('/').map_or((entry, None), |(network, length)| (network, Some(length)));
    let (difference, width) = match (address, network.trim_matches(['[', ']']).parse()) {
        (IpAddr::V4(address), Ok(IpAddr::V4(network))) => (u128::from(address.to_bits() ^ network.to_bits()), 32),
        (IpAddr::V6(address), Ok(IpAddr::V6(network))) => (address.to_bits() ^ network.to_bits(), 128),
        _ => return false,
    };
    let length = length.map_or(Some(width), |length| length.parse::<u32>().ok());
    let host_bits = length.and_then(|length| width.checked_sub(length));
    host_bits.is_some_and(|bits| difference.checked_shr(bits).unwrap_or(0) == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_covers_domains_and_networks() {
        for (host, list, exempt) in [
            ("a.example.org", "other, Example.ORG", true),
            ("example.org.", "other .example.org", true),
            ("a.example.org", "*.example.org", true),
            ("badexample.org", "example.org", false),
            ("example.org", "a.example.org,.", false),
            ("10.1.2.3", "10.0.0.0/8", true),
            ("11.1.2.3", "10.0.0.0/8,2.3,11.1.2.3/33", false),
            ("[fd00::1]", "fd00::/8", true),
            ("[::1]", "::1", true),
            ("[::1]", "*", true),
        ] {
            assert_eq!(is_exempt(&Url::parse(&format!("http://{host}/")).unwrap(), list), exempt, "{host} in {list}");
        }
    }
}
