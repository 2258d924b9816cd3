//! The string formats that Kubernetes enforces, for schemas and for CEL's functions.

use std::net::{IpAddr, Ipv4Addr};

use base64::{
    Engine,
    alphabet::STANDARD,
    engine::general_purpose::{GeneralPurpose, PAD},
};
use jiff::civil::DateTime;

use super::server::Feature;
use crate::model::pattern;

pub const NANOS_PER_SECOND: i128 = 1_000_000_000;

const LABEL: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

pub struct Format {
    pub name: &'static str,
    pub accepts: fn(&str) -> bool,
    pub example: &'static str,
}

const fn format(name: &'static str, example: &'static str, accepts: fn(&str) -> bool) -> Format {
    Format { name, accepts, example }
}

pub static ENFORCED: [Format; 25] = [
    format("bsonobjectid", "507f1f77bcf86cd799439011", |text| is(text, "^[0-9a-fA-F]{24}$")),
    format("uri", "https://example.com", |text| Url::parse(text).is_some()),
    format("email", "a@example.com", |text| {
        let atoms = r"[^\s<>@(),:;.]+(\.[^\s<>@(),:;.]+)*";
        is(text, &format!("^{atoms}@{atoms}$"))
    }),
    format("hostname", "example.com", is_hostname),
    format("ipv4", "192.0.2.1", |text| text.contains('.') && is_lenient_ip(text)),
    format("ipv6", "2001:db8::1", |text| text.contains(':') && is_lenient_ip(text)),
    format("cidr", "192.0.2.0/24", is_lenient_cidr),
    format("mac", "00:00:5e:00:53:01", is_mac),
    format("uuid", "123e4567-e89b-12d3-a456-426614174000", |text| {
        is_uuid(text, "[0-9a-f]", "[0-9a-f]")
    }),
    format("uuid3", "123e4567-e89b-32d3-a456-426614174000", |text| is_uuid(text, "3", "[0-9a-f]")),
    format("uuid4", "123e4567-e89b-42d3-a456-426614174000", |text| is_uuid(text, "4", "[89ab]")),
    format("uuid5", "123e4567-e89b-52d3-a456-426614174000", |text| is_uuid(text, "5", "[89ab]")),
    format("isbn", "0321751043", |text| is_isbn10(text) || is_isbn13(text)),
    format("isbn10", "0321751043", is_isbn10),
    format("isbn13", "978-0321751041", is_isbn13),
    format("creditcard", "4111111111111111", passes_luhn),
    format("ssn", "111-22-3333", |text| is(text, r"^\d{3}[- ]\d{2}[- ]\d{4}$")),
    format("hexcolor", "#ffffff", |text| is(text, "^#?([0-9a-fA-F]{3}|[0-9a-fA-F]{6})$")),
    format("rgbcolor", "rgb(0,0,0)", is_rgb),
    format("byte", "YQ==", |text| base64(text).is_some() && !text.is_empty()),
    format("date", "2024-01-01", |text| date(text).is_some()),
    format("duration", "1s", |text| lenient_duration(text).is_some()),
    format("datetime", "2024-01-01T00:00:00Z", |text| timestamp(&text.to_uppercase()).is_some()),
    format("k8sshortname", "a", is_dns_label),
    format("k8slongname", "a.b", is_dns_subdomain),
];

/// An integer type of Rust that is narrower than the server's, and the format that schemars gives
/// it.
pub struct Integer {
    pub rust: &'static str,
    pub format: &'static str,
    pub min: i64,
    pub max: i64,
}

pub const INTEGERS: [Integer; 6] = [
    Integer { rust: "i8", format: "int8", min: i8::MIN as i64, max: i8::MAX as i64 },
    Integer { rust: "u8", format: "uint8", min: 0, max: u8::MAX as i64 },
    Integer { rust: "i16", format: "int16", min: i16::MIN as i64, max: i16::MAX as i64 },
    Integer { rust: "u16", format: "uint16", min: 0, max: u16::MAX as i64 },
    Integer { rust: "i32", format: "int32", min: i32::MIN as i64, max: i32::MAX as i64 },
    Integer { rust: "u32", format: "uint32", min: 0, max: u32::MAX as i64 },
];

/// The check behind a schema's `format`. The server ignores any other name, and hyphens within one.
pub fn enforced(name: &str) -> Option<&'static Format> {
    ENFORCED.iter().find(|format| format.name.chars().eq(name.chars().filter(|c| *c != '-')))
}

/// Whether only a port of the server's own parser could tell. People do not write such values.
pub fn is_a_corner(format: &str, text: &str) -> bool {
    match format {
        "email" => {
            text.contains('@')
                && text.contains(|c: char| c.is_whitespace() || "\"()<>,:;\\".contains(c))
        }
        "creditcard" => {
            passes_luhn(text)
                && !is(&text.replace([' ', '-'], ""), r"^(4\d{15}|5[1-5]\d{14}|3[47]\d{13})$")
        }
        "uri" => is(text, "^[^/?#]*//[^/?]*[%#]") || is(text, r"\?.*#.*%"),
        "datetime" => is(text, r"(?i)^[^t]*t(.*t|\d\d:\d\d:\d\d[^.z+-]\d)"),
        _ => false,
    }
}

/// The feature from which a format is enforced, unless every release does that or none.
pub fn enforced_from(format: &str) -> Option<Feature> {
    match format.replace('-', "").as_str() {
        "k8sshortname" | "k8slongname" => Some(Feature::NameFormats),
        "int32" | "float" => Some(Feature::NumberFormats),
        _ => None,
    }
}

/// The least and the most that a number's format holds.
pub fn range_of(format: &str) -> Option<(f64, f64)> {
    match format {
        "int32" => Some((i32::MIN.into(), i32::MAX.into())),
        "float" => Some((f32::MIN.into(), f32::MAX.into())),
        _ => None,
    }
}

/// The fewest and the most characters that every release lets a string of this format have.
pub fn lengths(format: &str) -> (i64, i64) {
    match enforced(format).filter(|_| enforced_from(format).is_none()).map(|own| own.name) {
        Some("bsonobjectid") => (24, 24),
        Some("date") => (10, 10),
        Some("datetime") => (20, i64::MAX),
        Some("ipv4") => (7, i64::MAX),
        Some("uuid" | "uuid3" | "uuid4" | "uuid5") => (32, 36),
        Some(_) => (1, i64::MAX),
        None => (0, i64::MAX),
    }
}

pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is(text, LABEL)
}

/// A DNS label that starts with a letter (RFC 1035).
pub fn is_dns_name(text: &str) -> bool {
    is_dns_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase())
}

pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|label| is(label, LABEL))
}

pub fn is_label_value(text: &str) -> bool {
    text.len() <= 63 && is(text, "^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$")
}

/// The key of a label or an annotation.
pub fn is_qualified_name(text: &str) -> bool {
    let (prefix, name) =
        text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

fn is(text: &str, pattern: &str) -> bool {
    pattern::is_match(pattern, text) == Some(true)
}

fn is_hostname(text: &str) -> bool {
    let letter = r"[a-zA-Z0-9\pS\pL]";
    let inner = r"[a-zA-Z0-9\pS\pL-]";
    let shape =
        format!(r"^({letter}(-?{letter}*)|({letter}({inner}*{letter})?\.)+[a-zA-Z\pL]{{2,}})$");
    text.len() <= 255 && text.split('.').all(|label| label.len() <= 63) && is(text, &shape)
}

/// Unlike Rust, the server allows leading zeros.
fn is_lenient_ip(text: &str) -> bool {
    let octets =
        text.split('.').map(|part| is(part, r"^\d+$").then(|| part.parse::<u8>().ok()).flatten());
    text.parse::<IpAddr>().is_ok()
        || octets.collect::<Option<Vec<_>>>().is_some_and(|octets| octets.len() == 4)
}

fn is_lenient_cidr(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, prefix)| {
        let bits = if address.contains(':') { 128 } else { Ipv4Addr::BITS };
        is_lenient_ip(address)
            && is(prefix, r"^\d+$")
            && prefix.parse().is_ok_and(|prefix: u32| prefix <= bits)
    })
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        let well_formed =
            |group: &str| group.len() == width && group.bytes().all(|b| b.is_ascii_hexdigit());
        text.split(separator).all(well_formed)
            && [6, 8, 20].contains(&(text.split(separator).count() * width / 2))
    })
}

fn is_uuid(text: &str, version: &str, variant: &str) -> bool {
    let hex = "[0-9a-f]";
    is(
        text,
        &format!(
            "(?i)^{hex}{{8}}-?{hex}{{4}}-?{version}{hex}{{3}}-?{variant}{hex}{{3}}-?{hex}{{12}}$"
        ),
    )
}

fn is_rgb(text: &str) -> bool {
    let channel = r"\s*(0|[1-9]\d?|1\d\d|2[0-4]\d|25[0-5])\s*";
    is(text, &format!(r"^rgb\({channel},{channel},{channel}\)$"))
}

fn isbn_digits(text: &str, shape: &str) -> Option<Vec<u32>> {
    let bare = text.replace([' ', '-'], "");
    is(&bare, shape).then(|| bare.chars().map(|c| c.to_digit(10).unwrap_or(10)).collect())
}

fn is_isbn10(text: &str) -> bool {
    isbn_digits(text, r"^\d{9}[\dX]$")
        .is_some_and(|digits| (1..).zip(digits).map(|(w, d)| w * d).sum::<u32>() % 11 == 0)
}

fn is_isbn13(text: &str) -> bool {
    let weighted =
        |digits: Vec<u32>| [1, 3].iter().cycle().zip(digits).map(|(w, d)| w * d).sum::<u32>();
    isbn_digits(text, r"^\d{13}$").is_some_and(|digits| weighted(digits) % 10 == 0)
}

fn passes_luhn(text: &str) -> bool {
    let digits: Vec<u32> = text.chars().rev().filter_map(|c| c.to_digit(10)).collect();
    let sum =
        || [1, 2].iter().cycle().zip(&digits).map(|(w, d)| w * d / 10 + w * d % 10).sum::<u32>();
    (13..=16).contains(&digits.len()) && sum() % 10 == 0
}

/// Like Go, it does not mind stray bits before the padding.
pub fn base64(text: &str) -> Option<Vec<u8>> {
    const AS_GO: GeneralPurpose =
        GeneralPurpose::new(&STANDARD, PAD.with_decode_allow_trailing_bits(true));
    AS_GO.decode(text).ok()
}

/// `2024-01-31`, as nanoseconds since 1970.
pub fn date(text: &str) -> Option<i128> {
    if is(text, r"^\d{4}-\d\d-\d\d$") { since_1970(text) } else { None }
}

fn since_1970(civil_time: &str) -> Option<i128> {
    let start = jiff::civil::date(1970, 1, 1).into();
    Some(civil_time.parse::<DateTime>().ok()?.duration_since(start).as_nanos())
}

/// An RFC 3339 time, as nanoseconds since 1970.
pub fn timestamp(text: &str) -> Option<i128> {
    // The server is stricter than jiff about the form, and laxer about long fractions and offsets.
    const LONGEST: usize = "2024-01-31T00:00:00.123456789".len();
    if !is(text, r"^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d)$") {
        return None;
    }
    let (local, zone) = text.split_at(text.rfind(['Z', '+', '-'])?);
    let east = if zone == "Z" { 0 } else { utc_offset(zone)? };
    Some(since_1970(&local[..local.len().min(LONGEST)])? - i128::from(east) * NANOS_PER_SECOND)
}

/// As `timestamp`, for CEL, which takes no offset of more than a day.
pub fn go_timestamp(text: &str) -> Option<i128> {
    if is(text, r"[+-](2[5-9]|[3-9]\d):\d\d$") { None } else { timestamp(text) }
}

/// `+05:30`, in seconds.
pub fn utc_offset(text: &str) -> Option<i32> {
    let (hours, minutes) = text.split_once(':')?;
    let seconds = hours.parse::<i16>().ok()?.unsigned_abs() as i32 * 3600
        + i32::from(minutes.parse::<u8>().ok()?) * 60;
    Some(if text.starts_with('-') { -seconds } else { seconds })
}

/// Go's `1h30m`, in nanoseconds.
pub fn duration(text: &str) -> Option<i128> {
    if !is(text, r"^[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$") {
        return None;
    }
    let total = sum_of_terms(text, r"[\d.]+[^\d.]+").unwrap_or(0);
    Some(if text.starts_with('-') { -total } else { total })
        .filter(|total| i64::try_from(*total).is_ok())
}

/// A schema's `duration`, which also takes `3 days` and `1w`.
pub fn lenient_duration(text: &str) -> Option<i128> {
    duration(text).or_else(|| sum_of_terms(text, r"\d+\s*[A-Za-zµ]+"))
}

fn sum_of_terms(text: &str, term: &str) -> Option<i128> {
    const UNITS: [(&[&str], &str, f64); 8] = [
        (&["ns"], "nano", 1.0),
        (&["us", "µs", "μs"], "micro", 1e3),
        (&["ms"], "milli", 1e6),
        (&["s"], "sec", 1e9),
        (&["m"], "min", 6e10),
        (&["h", "hr"], "hour", 36e11),
        (&["d"], "day", 864e11),
        (&["w", "wk"], "week", 6048e11),
    ];
    let nanos = |term: String| {
        let (amount, unit) = term.split_at(term.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let unit = unit.trim().to_lowercase();
        let (_, _, scale) = UNITS
            .iter()
            .find(|(short, long, _)| short.contains(&&*unit) || unit.starts_with(long))?;
        Some((amount.parse::<f64>().ok()? * scale).round() as i128)
    };
    pattern::find_all(term, text)?.into_iter().filter_map(nanos).reduce(i128::saturating_add)
}

/// An absolute URL or an absolute path, as Go's `ParseRequestURI` takes them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Url {
    pub scheme: String,
    pub user: Option<String>,
    /// With its port.
    pub host: String,
    pub path: String,
    pub query: String,
    pub fragment: String,
}

impl Url {
    pub fn parse(text: &str) -> Option<Self> {
        let has_scheme = is(text, "^[A-Za-z][-A-Za-z0-9+.]*:");
        if !(has_scheme || text.starts_with('/') || text == "*")
            || text.contains(|c: char| c.is_ascii_control())
        {
            return None;
        }
        let (scheme, rest) = if has_scheme { text.split_once(':')? } else { ("", text) };
        let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) if has_scheme => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            _ => ("", if rest.starts_with('/') { rest } else { "" }),
        };
        let (user, host) =
            authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        let sound = is(host, r"^(\[[^]]*\]|[^ \\^`{|}\[]*?)(:\d*)?$")
            && (host.starts_with('[') || is(host, r"^[^:]*$|:\d*$"))
            && [path, fragment].iter().all(|part| is(part, "^([^%]|%[0-9a-fA-F]{2})*$"));
        sound.then(|| Self {
            scheme: scheme.to_lowercase(),
            user: user.map(str::to_owned),
            host: host.to_owned(),
            path: path.to_owned(),
            query: query.to_owned(),
            fragment: fragment.to_owned(),
        })
    }

    pub fn hostname_and_port(&self) -> (&str, &str) {
        let split = self.host.rsplit_once(':').filter(|(_, port)| !port.contains(']'));
        let (name, port) = split.unwrap_or((&self.host, ""));
        (name.trim_matches(['[', ']']), port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_takes_its_example_and_refuses_punctuation() {
        for format in &ENFORCED {
            assert!((format.accepts)(format.example), "{}", format.name);
            assert!(!(format.accepts)("?!"), "{}", format.name);
        }
    }

    #[test]
    fn times_are_counted_from_1970() {
        assert_eq!(
            timestamp("1970-01-02T01:00:00.5+01:00"),
            Some(86_400 * NANOS_PER_SECOND + 500_000_000)
        );
        assert_eq!(date("2024-02-29"), Some(1_709_164_800 * NANOS_PER_SECOND));
        assert_eq!(date("2023-02-29"), None);
        assert_eq!(duration("-1m30s"), Some(-90 * NANOS_PER_SECOND));
        assert_eq!(
            (duration("1d"), lenient_duration("1d")),
            (None, Some(86_400 * NANOS_PER_SECOND))
        );
    }
}
