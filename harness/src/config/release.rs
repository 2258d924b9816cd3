//! The version that a release's tag names. Tags are looser than semver: `V1.2`, `v1`, `2025.04.25`.

use std::cmp::Ordering;

use semver::Prerelease;

#[derive(Debug, Clone)]
pub struct ReleaseVersion {
    /// As many as were written.
    numbers: Vec<u64>,
    candidate: Prerelease,
}

impl ReleaseVersion {
    /// Numbers between dots, or a date with dashes.
    /// A `v` may come before, and semver's `-rc.1` or `+build` after.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
        let text = text.split_once('+').map_or(text, |(version, _build)| version);
        if let Some(numbers) = numbers(text, '-')
            && let [1000..=9999, 1..=12, 1..=31] = numbers.as_slice()
        {
            return Some(Self { numbers, candidate: Prerelease::EMPTY });
        }
        let (version, candidate) = text.split_once('-').unwrap_or((text, ""));
        Some(Self { numbers: numbers(version, '.')?, candidate: Prerelease::new(candidate).ok()? })
    }

    pub fn is_candidate(&self) -> bool {
        !self.candidate.is_empty()
    }

    /// Whether this is a short name for the series that `other` belongs to, as `v1` is for
    /// `v1.4.0`.
    pub fn is_series_of(&self, other: &Self) -> bool {
        self.numbers.len() < 3
            && self.numbers.len() < other.numbers.len()
            && other.numbers.starts_with(&self.numbers)
    }

    /// Without the zeros at the end, so that `1.0` is `1`.
    fn significant_numbers(&self) -> &[u64] {
        let length =
            self.numbers.iter().rposition(|number| *number != 0).map_or(0, |last| last + 1);
        &self.numbers[..length]
    }
}

fn numbers(text: &str, separator: char) -> Option<Vec<u64>> {
    text.split(separator).map(|digits| digits.parse().ok()).collect()
}

impl Ord for ReleaseVersion {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.significant_numbers(), &self.candidate)
            .cmp(&(other.significant_numbers(), &other.candidate))
    }
}

impl PartialOrd for ReleaseVersion {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ReleaseVersion {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for ReleaseVersion {}

/// What stands before the version in a tag, as `api-v` does in `api-v1.0.0`, and that version.
pub fn split_tag(tag: &str) -> Option<(&str, ReleaseVersion)> {
    tag.match_indices(|c: char| c.is_ascii_digit()).find_map(|(start, _)| {
        let (prefix, version) = tag.split_at(start);
        // In `k8s-1.2` and `s3-v1.2`, the first digit is part of a name.
        let before = prefix.strip_suffix(['v', 'V']).unwrap_or(prefix);
        if before.ends_with(|c: char| c.is_ascii_alphanumeric()) {
            return None;
        }
        Some((prefix, ReleaseVersion::parse(version)?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_short_versions_are_in_order() {
        let tags = "v0.9 v1-rc.1 v1 V1.0.1 v1.2 v1.10.0+b 2024.12.01 2025.04.25 2025.04.25.1 2025-05-01 2025.10.1";
        let versions: Vec<_> =
            tags.split(' ').map(|tag| ReleaseVersion::parse(tag).unwrap()).collect();
        assert!(versions.is_sorted_by(|a, b| a < b));
        assert_eq!(ReleaseVersion::parse("v1"), ReleaseVersion::parse("1.0.0"));
        assert_eq!(
            ["nightly", "v", "1..2", "v1beta1"].map(ReleaseVersion::parse),
            [None, None, None, None]
        );
    }

    #[test]
    fn a_digit_in_a_name_does_not_start_the_version() {
        let prefixes = ["api/v1.0.0", "s3-v1.2", "k8s-op@2025.04.25", "nightly"]
            .map(|tag| Some(split_tag(tag)?.0));
        assert_eq!(prefixes, [Some("api/v"), Some("s3-v"), Some("k8s-op@"), None]);
    }
}
