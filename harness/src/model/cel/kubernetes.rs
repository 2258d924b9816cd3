//! The functions that Kubernetes adds to CEL: quantities, URLs, addresses, versions and named formats.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    rc::Rc,
};

use super::{
    signatures,
    value::{
        Fault, Outcome,
        Val::{self, Bool, Cidr, Double, Format, Int, Ip, Quantity, Semver, Str},
        fail,
    },
};
use crate::model::{
    formats::{self, Url},
    pattern,
};

const BILLION: i128 = 1_000_000_000;

/// Each is 1024 times the one before.
const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// With their powers of ten.
const DECIMAL_SUFFIXES: [(&str, i32); 10] = [
    ("n", -9),
    ("u", -6),
    ("m", -3),
    ("", 0),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
    ("E", 18),
];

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
        ("asInteger", [Quantity(amount)]) => Some(
            whole(*amount)
                .map_or_else(|| fail("the quantity is no integer"), |whole| Ok(Int(whole))),
        ),
        _ => amounts(function, args)
            .or_else(|| addresses(function, args))
            .or_else(|| names(function, args))
            .map(Ok),
    }
}

fn read(kind: &str, text: &str, flags: &[Val]) -> Outcome {
    let value = match kind {
        "url" => Url::parse(text).map(|url| Val::Url(Rc::new(url))),
        "quantity" => return quantity(text),
        "ip" => address(text).map(Ip),
        "cidr" => network(text),
        _ if flags == [Bool(true)] => lenient_version(text).map(|version| Semver(Rc::new(version))),
        _ => text.parse().ok().map(|version| Semver(Rc::new(version))),
    };
    value.map_or_else(|| fail(format!("the string is not a valid {kind}")), Ok)
}

fn quantity(text: &str) -> Outcome {
    if pattern::is_match(r"^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?$", text)
        != Some(true)
    {
        return fail("the string is not a valid quantity");
    }
    let (number, suffix) =
        text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let billionths = || {
        let fraction_digits =
            number.split_once('.').map_or(0, |(_, fraction)| fraction.len()) as i32;
        let mut digits: i128 = number.replace('.', "").parse().ok()?;
        let mut exponent = 9 - fraction_digits;
        if let Some(power) = BINARY_SUFFIXES.iter().position(|own| *own == suffix) {
            digits = digits.checked_mul(1024_i128.pow(power as u32 + 1))?;
        } else if let Some((_, power)) = DECIMAL_SUFFIXES.iter().find(|(own, _)| *own == suffix) {
            exponent += power;
        } else {
            exponent = exponent.checked_add(suffix[1..].parse().ok()?)?;
        }
        let scale = 10_i128.checked_pow(exponent.unsigned_abs())?;
        // What is finer than a billionth rounds away from zero.
        if exponent < 0 {
            Some(digits / scale + (digits % scale).signum())
        } else {
            digits.checked_mul(scale)
        }
    };
    billionths()
        .map(Quantity)
        .ok_or_else(|| Fault::Unsupported("a very large or very small quantity".into()))
}

fn whole(billionths: i128) -> Option<i64> {
    if billionths % BILLION == 0 { (billionths / BILLION).try_into().ok() } else { None }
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
        ("sign", [Quantity(amount)]) => Int(amount.signum() as i64),
        ("isInteger", [Quantity(amount)]) => Bool(whole(*amount).is_some()),
        ("asApproximateFloat", [Quantity(amount)]) => Double(*amount as f64 / BILLION as f64),
        ("add" | "sub", [a, Int(b)]) => {
            amounts(function, &[a.clone(), Quantity(i128::from(*b) * BILLION)])?
        }
        ("add", [Quantity(a), Quantity(b)]) => Quantity(a.saturating_add(*b)),
        ("sub", [Quantity(a), Quantity(b)]) => Quantity(a.saturating_sub(*b)),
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
        let completed = text
            .strip_suffix('-')
            .filter(|start| !start.is_empty())
            .map(|start| format!("{start}a"));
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
