//! Links to issues as people write them, and what else a comment says about a workaround.

use semver::Version;

use crate::{config::workaround::lenient_version, model::pattern};

/// The crates that write or carry a schema, and their repositories.
const UPSTREAM: [(&str, &str); 5] = [
    ("kube", "kube-rs/kube"),
    ("schemars", "GREsau/schemars"),
    ("k8s-openapi", "Arnavion/k8s-openapi"),
    ("serde", "serde-rs/serde"),
    ("serde_json", "serde-rs/json"),
];
const OLD_NAMES_OF_KUBE: [&str; 3] = ["clux/kube-rs", "kube-rs/kube-rs", "kube-rs"];

#[derive(Debug, Clone)]
pub struct Link {
    pub url: String,
    /// The GitHub repository in lower case, and the number.
    /// Issues and pull requests share their numbers.
    issue: Option<(String, String)>,
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        self.url == other.url || (self.issue.is_some() && self.issue == other.issue)
    }
}

impl Link {
    pub fn from_url(url: &str) -> Self {
        let address = url
            .split_once("://")
            .map_or(url, |(_scheme, address)| address)
            .trim_start_matches("www.");
        let path = address
            .strip_prefix("github.com/")
            .map(|path| path.split(['/', '#', '?']).collect::<Vec<_>>());
        match path.as_deref() {
            Some([owner, name, kind @ ("issues" | "pull" | "discussions"), number, ..]) => {
                Self::on_github(&format!("{owner}/{name}"), kind, number)
            }
            _ => Self { url: url.to_owned(), issue: None },
        }
    }

    fn on_github(repository: &str, kind: &str, number: &str) -> Self {
        let name = if OLD_NAMES_OF_KUBE.contains(&repository.to_lowercase().as_str()) {
            "kube"
        } else {
            repository
        };
        let known = UPSTREAM.iter().find(|(package, own)| {
            name.eq_ignore_ascii_case(package) || name.eq_ignore_ascii_case(own)
        });
        let repository = known.map_or(repository, |(_, own)| own);
        Self {
            url: format!("https://github.com/{repository}/{kind}/{number}"),
            issue: Some((repository.to_lowercase(), number.to_owned())),
        }
    }

    /// The repository and the number, if GitHub's API for issues has it.
    pub fn on_the_issues_api(&self) -> Option<(&str, u64)> {
        let (repository, number) =
            self.issue.as_ref().filter(|_| !self.url.contains("/discussions/"))?;
        let is_a_name = |name: &str| {
            !name.trim_matches('.').is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let spelled = self.url.strip_prefix("https://github.com/")?.get(..repository.len())?;
        spelled.split('/').all(is_a_name).then_some((spelled, number.parse().ok()?))
    }

    /// The crate whose repository this points into, if it is one of the generators.
    pub fn upstream_crate(&self) -> Option<&'static str> {
        let url = self.url.to_lowercase();
        UPSTREAM
            .iter()
            .find(|(_, repository)| {
                url.contains(&format!("github.com/{}/", repository.to_lowercase()))
            })
            .map(|(name, _)| *name)
    }

    /// Whether the link leads to a tracker, as against documentation.
    pub fn is_to_an_issue(&self) -> bool {
        self.issue.is_some()
            || self.url.starts_with('#')
            || find(r"/(issues?|merge_requests|pulls?|browse|tickets?|bugs?)/|show_bug", &self.url)
                .is_some()
    }
}

/// `own_repository` is where a bare `#N` points, unless the word before it names an upstream crate.
pub fn links_in(text: &str, own_repository: Option<&str>) -> Vec<Link> {
    if !text.contains('#') && !text.contains("://") {
        return Vec::new();
    }
    let mentions = r#"https?://[^\s<>()\[\]"'`]*[^\s<>()\[\]"'`.,;:!]|(?i:(kube(-rs)?|schemars|k8s-openapi|serde)('s)? (issue |bug |PR )?|[\w.-]+(/[\w.-]+)?)?#\d+\b"#;
    let link = |mention: String| match mention.rsplit_once('#') {
        Some((before, number)) if !mention.contains("://") => {
            let link = Link::on_github(
                before.split([' ', '\'']).next().unwrap_or_default(),
                "issues",
                number,
            );
            match own_repository.map(home_page) {
                _ if before.contains('/') || link.upstream_crate().is_some() => link,
                Some(repository) => Link::from_url(&format!("{repository}/issues/{number}")),
                None => Link { url: format!("#{number}"), issue: None },
            }
        }
        _ => Link::from_url(&mention),
    };
    pattern::find_all(mentions, text).unwrap_or_default().into_iter().map(link).collect()
}

/// The page of a repository itself. Cargo's `repository` may lead to a member's folder in it, or be
/// an address to clone from.
pub fn home_page(repository: &str) -> String {
    let url = repository.trim().split(['#', '?']).next().unwrap_or_default();
    let (scheme, address) = url.split_once("://").unwrap_or(("", url));
    let address = address
        .split_once('@')
        .filter(|(user, _)| !user.contains('/'))
        .map_or(address, |(_, rest)| rest);
    // As in `git@github.com:owner/name`.
    let address =
        if scheme.is_empty() { address.replacen(':', "/", 1) } else { address.to_owned() };
    let mut steps = Vec::from_iter(address.trim_start_matches("www.").split('/'));
    // The host, the owner and the name come first. GitLab may have more groups before its `-`.
    let is_below = |step: &&str| ["", "-", "blob", "src", "tree"].contains(step);
    let groups =
        steps.iter().skip(3).take_while(|step| steps[0] != "github.com" && !is_below(step));
    steps.truncate(3 + groups.count());
    let scheme = if scheme == "http" && steps[0] != "github.com" { scheme } else { "https" };
    format!("{scheme}://{}", steps.join("/").trim_end_matches('/').trim_end_matches(".git"))
}

pub fn is_explicit(text: &str) -> bool {
    text.lines().any(|line| line.trim_start_matches([' ', '*', '#']).starts_with("WORKAROUND"))
}

pub fn admits_to_a_workaround(text: &str) -> bool {
    find(r"(?i:work[- ]?around)|\b(FIXME|HACK|TODO)\b", text).is_some()
}

/// `until kube 3.1`, `until = "schemars 1.0"` or `until 3.1.0`: the crate, if it is named, and the
/// version.
pub fn until(text: &str) -> Option<(Option<String>, Version)> {
    let clause =
        find(r#"(?i)\buntil[\s:="`]+([a-z][\w-]*[\s@>=`]+)?v?\d+(\.\d+){0,2}(-[\w.]*\w)?"#, text)?;
    let mut words = clause
        .split(|c: char| c.is_whitespace() || ":=\"`@>".contains(c))
        .filter(|word| !word.is_empty())
        .skip(1)
        .collect::<Vec<_>>();
    let version = lenient_version(words.pop()?.trim_start_matches('v'))?;
    Some((words.pop().map(|name| name.replace("kube-rs", "kube")), version))
}

/// The generator that a package belongs to: `kube-derive` is `kube`'s.
pub fn generator_of(package: &str) -> Option<&'static str> {
    let family = package.strip_suffix("_derive").or_else(|| {
        ["-core", "-derive", "-client", "-runtime"]
            .iter()
            .find_map(|part| package.strip_suffix(part))
    });
    UPSTREAM.iter().map(|(name, _)| *name).find(|name| *name == family.unwrap_or(package))
}

fn find(pattern: &str, text: &str) -> Option<String> {
    pattern::find_all(pattern, text)?.into_iter().next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_read_as_people_write_them() {
        let text = "see <https://github.com/clux/kube-rs/issues/1#issuecomment-2>, gresau/schemars#259. Ours: #41 (kube #7, \
                    schemars#8), [x](https://jira.example.com/browse/OP-1). Not #[derive] or #ff0000.";
        let urls: Vec<_> = links_in(text, Some("https://github.com/acme/op.git"))
            .into_iter()
            .map(|link| link.url)
            .collect();
        insta::assert_snapshot!(urls.join("\n"), @"
        https://github.com/kube-rs/kube/issues/1
        https://github.com/GREsau/schemars/issues/259
        https://github.com/acme/op/issues/41
        https://github.com/kube-rs/kube/issues/7
        https://github.com/GREsau/schemars/issues/8
        https://jira.example.com/browse/OP-1
        ");
    }

    #[test]
    fn a_bare_number_is_an_issue_of_the_repository_however_that_is_named() {
        for (repository, home) in [
            ("https://github.com/acme/op/tree/main/crates/api", "https://github.com/acme/op"),
            ("http://www.github.com/acme/op/crates/api/", "https://github.com/acme/op"),
            ("https://github.com/acme/tree#readme", "https://github.com/acme/tree"),
            ("git@github.com:acme/op.git", "https://github.com/acme/op"),
            ("git+ssh://git@github.com/acme/op.git", "https://github.com/acme/op"),
            ("https://gitlab.com/acme/k8s/op/-/tree/main/api", "https://gitlab.com/acme/k8s/op"),
            ("https://codeberg.org/acme/op/src/branch/main/api", "https://codeberg.org/acme/op"),
            ("http://git.example.com:3000/acme/op/", "http://git.example.com:3000/acme/op"),
        ] {
            assert_eq!(home_page(repository), home);
            assert_eq!(links_in("See #41.", Some(repository))[0].url, format!("{home}/issues/41"));
        }
    }

    #[test]
    fn until_takes_a_crate_and_a_short_version() {
        assert_eq!(
            until("WORKAROUND(x) until kube >= 3.1."),
            Some((Some("kube".into()), Version::new(3, 1, 0)))
        );
        assert_eq!(until("until = \"v1.0.4\""), Some((None, Version::new(1, 0, 4))));
        assert_eq!(until("until it is fixed"), None);
    }
}
