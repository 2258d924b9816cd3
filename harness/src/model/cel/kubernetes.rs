//! The functions that Kubernetes adds to CEL: URLs, addresses, versions and named formats.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    rc::Rc,
};

use super::{
    quantity, signatures,
    value::{
        Fault, Outcome,
        Val::{self, Bool, Cidr, Format, Int, Ip, Semver, Str},
        fail,
    },
};
use crate::model::{
    formats::{self, Url},
    pattern,
};

pub fn call(function: &str, args: &[Val]) -> Option<Outcome> {
    match (function, args) {
        ("url" | "quantity" | "ip" | "cidr" | "semver", [Str(text), flags @ ..]) => {
            Some(read(function, text, flags))
        }
        ("isURL" | "isQuantity" | "isIP" | "isCIDR" | "isSemver", [Str(text), flags @ ..]) => {
            Some(match read(&function["is".len()..].to_lowercase(), text, flags) {
                Err(Fault::Unsupported(what)) => Err(Fault::Unsupported(what)),
                outcome => Ok(Bool(outcome.is_ok())),
            })
        }
        ("ip.isCanonical", [Str(text)]) => Some(
            read("ip", text, &[])
                .map(|ip| Bool(matches!(ip, Ip(address) if address.to_string() == **text))),
        ),
        ("containsIP" | "containsCIDR", [network, Str(text)]) => {
            read(&function["contains".len()..].to_lowercase(), text, &[]).map_or_else(
                |fault| Some(Err(fault)),
                |other| call(function, &[network.clone(), other]),
            )
        }
        ("getQuery", [Val::Url(url)]) => Some(query(&url.query)),
        _ => amounts(function, args)
            .or_else(|| addresses(function, args))
            .or_else(|| names(function, args))
            .map(Ok),
    }
}

fn read(kind: &str, text: &str, flags: &[Val]) -> Outcome {
    let value = match kind {
        "url" if formats::is_a_corner("uri", text) => {
            return Err(Fault::Unsupported("an unusual URL".into()));
        }
        "url" => Url::parse(text).map(|url| Val::Url(Rc::new(url))),
        "quantity" => return quantity::Quantity::parse(text).map(Val::Quantity),
        "ip" => address(text).map(Ip),
        "cidr" => network(text),
        _ if flags == [Bool(true)] => lenient_version(text).map(|version| Semver(Rc::new(version))),
        _ => text.parse().ok().map(|version| Semver(Rc::new(version))),
    };
    value.map_or_else(|| fail(format!("the string is not a valid {kind}")), Ok)
}

fn query(text: &str) -> Outcome {
    if text.contains(';') || pattern::is_match("^([^%]|%[0-7][0-9a-fA-F])*$", text) != Some(true) {
        return Err(Fault::Unsupported("a query with a `;` or an unusual escape".into()));
    }
    let decode = |text: &str| {
        percent_encoding::percent_decode_str(&text.replace('+', " "))
            .decode_utf8_lossy()
            .into_owned()
    };
    let mut values: BTreeMap<String, Vec<Val>> = BTreeMap::new();
    for (key, value) in text
        .split('&')
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
    {
        values.entry(decode(key)).or_default().push(Val::text(decode(value)));
    }
    Ok(Val::Map(values.into_iter().map(|(key, all)| (Val::text(key), Val::list(all))).collect()))
}

fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn network(text: &str) -> Option<Val> {
    let (first, digits) = text.split_once('/')?;
    let (first, prefix) = (address(first)?, digits.parse::<u32>().ok()?);
    let width = if first.is_ipv4() { Ipv4Addr::BITS } else { Ipv6Addr::BITS };
    (prefix <= width && prefix.to_string() == digits).then_some(Cidr(first, prefix))
}

fn masked(address: IpAddr, prefix: u32) -> IpAddr {
    let mask = !u128::MAX.checked_shr(prefix).unwrap_or(0);
    match address {
        IpAddr::V4(address) => Ipv4Addr::from_bits(address.to_bits() & (mask >> 96) as u32).into(),
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & mask).into(),
    }
}

fn lenient_version(text: &str) -> Option<semver::Version> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let mut parts = numbers
        .split('.')
        .map(|part| Some(part.parse::<u64>().ok()?.to_string()))
        .collect::<Option<Vec<_>>>()?;
    if suffix.is_empty() && parts.len() < 3 {
        parts.resize(3, "0".to_owned());
    }
    format!("{}{suffix}", parts.join(".")).parse().ok()
}

fn amounts(function: &str, args: &[Val]) -> Option<Val> {
    Some(match (function, args) {
        ("isGreaterThan", [a, b]) => Bool(a.compare(b)?.is_gt()),
        ("isLessThan", [a, b]) => Bool(a.compare(b)?.is_lt()),
        ("compareTo", [a, b]) => Int(a.compare(b)? as i64),
        ("major", [Semver(version)]) => Int(version.major as i64),
        ("minor", [Semver(version)]) => Int(version.minor as i64),
        ("patch", [Semver(version)]) => Int(version.patch as i64),
        _ => return None,
    })
}

fn addresses(function: &str, args: &[Val]) -> Option<Val> {
    let is_link_local = |address: &IpAddr| match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    let is_special = |ip: &IpAddr| {
        ip.is_unspecified() || ip.is_loopback() || ip.is_multicast() || is_link_local(ip)
    };
    Some(match (function, args) {
        ("family", [Ip(address)]) => Int(if address.is_ipv4() { 4 } else { 6 }),
        ("isUnspecified", [Ip(address)]) => Bool(address.is_unspecified()),
        ("isLoopback", [Ip(address)]) => Bool(address.is_loopback()),
        ("isLinkLocalUnicast", [Ip(address)]) => Bool(is_link_local(address)),
        ("isLinkLocalMulticast", [Ip(IpAddr::V4(address))]) => {
            Bool(address.octets()[..3] == [224, 0, 0])
        }
        ("isLinkLocalMulticast", [Ip(IpAddr::V6(address))]) => {
            Bool(address.segments()[0] & 0xff0f == 0xff02)
        }
        ("isGlobalUnicast", [Ip(address)]) => {
            Bool(!is_special(address) && *address != Ipv4Addr::BROADCAST)
        }
        ("ip", [Cidr(first, _)]) => Ip(*first),
        ("prefixLength", [Cidr(_, prefix)]) => Int((*prefix).into()),
        ("masked", [Cidr(first, prefix)]) => Cidr(masked(*first, *prefix), *prefix),
        ("containsIP", [Cidr(first, prefix), Ip(other)]) => {
            Bool(masked(*first, *prefix) == masked(*other, *prefix))
        }
        ("containsCIDR", [Cidr(first, prefix), Cidr(other, other_prefix)]) => {
            Bool(prefix <= other_prefix && masked(*first, *prefix) == masked(*other, *prefix))
        }
        ("string", [Ip(address)]) => Val::text(address.to_string()),
        ("string", [Cidr(first, prefix)]) => Val::text(format!("{first}/{prefix}")),
        ("getScheme", [Val::Url(url)]) => Val::text(&url.scheme),
        ("getHost", [Val::Url(url)]) => Val::text(&url.host),
        ("getHostname", [Val::Url(url)]) => Val::text(url.hostname_and_port().0),
        ("getPort", [Val::Url(url)]) => Val::text(url.hostname_and_port().1),
        ("getEscapedPath", [Val::Url(url)]) if url.path.is_ascii() => {
            Val::text(url.path.replace(' ', "%20"))
        }
        _ => return None,
    })
}

fn names(function: &str, args: &[Val]) -> Option<Val> {
    match (function, args) {
        ("format.named", [Str(name)]) => {
            let exists =
                &**name != "named" && !signatures::of(&format!("format.{name}")).is_empty();
            Some(Val::optional(exists.then(|| Format(name.clone()))))
        }
        ("validate", [Format(name), Str(text)]) => {
            let complaints = Val::list([Val::text(format!("not a valid {name}"))]);
            Some(Val::optional((!has_format(name, text)?).then_some(complaints)))
        }
        (_, []) => function.strip_prefix("format.").map(|name| Format(name.into())),
        _ => None,
    }
}

fn has_format(name: &str, text: &str) -> Option<bool> {
    if let Some(whole_name) = name.strip_suffix("Prefix") {
        // The server puts a letter in place of the last two characters.
        let completed = text
            .strip_suffix('-')
            .and_then(|start| Some(format!("{}a", start.get(..start.len().checked_sub(1)?)?)));
        return has_format(whole_name, completed.as_deref().unwrap_or(text));
    }
    Some(match name {
        "dns1123Label" => formats::is_dns_label(text),
        "dns1123Subdomain" => formats::is_dns_subdomain(text),
        "dns1035Label" => formats::is_dns_name(text),
        "qualifiedName" => formats::is_qualified_name(text),
        "labelValue" => formats::is_label_value(text),
        _ => (formats::enforced(name)?.accepts)(text),
    })
}
