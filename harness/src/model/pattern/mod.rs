//! Patterns as the API server reads them: Go's dialect, matching anywhere in the string.

mod samples;
mod search;
mod translate;

use std::{cell::RefCell, collections::HashMap};

use regex_automata::meta::Regex;

use super::server::{Feature, Server};

pub use samples::samples;
pub use search::{Search, find_string};
pub use translate::{Unreadable, translate};

/// As `translate`, without what this release's Go cannot read.
pub fn translate_for(server: Server, pattern: &str) -> Result<String, Unreadable> {
    let translated = translate(pattern)?;
    // Inside a class or after a backslash, the same characters open no group, and then a `P` would
    // change the meaning.
    let has_a_bare_name = pattern.contains("(?<")
        && translate(&pattern.replace("(?<", "(?P<")).is_ok_and(|own| own == translated);
    if has_a_bare_name && !server.has(Feature::BareNamedGroups) {
        let since = Feature::BareNamedGroups.since();
        return Err(Unreadable::Invalid(format!(
            "`(?<name>..)` needs Kubernetes {since}; `(?P<name>..)` works in every release"
        )));
    }
    Ok(translated)
}

/// `None` if the pattern is invalid or beyond our limits.
pub fn is_match(pattern: &str, text: &str) -> Option<bool> {
    with_regex(pattern, |regex| regex.is_match(text))
}

pub fn find_all(pattern: &str, text: &str) -> Option<Vec<String>> {
    with_regex(pattern, |regex| {
        regex.find_iter(text).map(|found| text[found.range()].to_owned()).collect()
    })
}

fn with_regex<T>(pattern: &str, run: impl FnOnce(&Regex) -> T) -> Option<T> {
    thread_local! {
        static COMPILED: RefCell<HashMap<String, Option<Regex>>> = RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| {
        if !compiled.contains_key(pattern) {
            compiled.insert(
                pattern.to_owned(),
                translate(pattern).ok().and_then(|rust| Regex::new(&rust).ok()),
            );
        }
        compiled[pattern].as_ref().map(run)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::crd::Extent;

    #[test]
    fn matches_as_go_does() {
        for (pattern, text, expected) in [
            (r"^\d+$", "٣", false),
            (r"^\w$", "é", false),
            (r"^\s$", "\u{b}", false),
            (r"^a{,2}$", "a{,2}", true),
            (r"^\Qa.b\E$", "a-b", false),
            (r"^[\w-.]+$", "a-b.c", true),
            (r"^[a&&b]$", "&", true),
            (r"^[[a]$", "[", true),
            (r"^[]a]$", "]", true),
            (r"^\101\x42\x{43}$", "ABC", true),
            (r"^a$", "a\n", false),
            (r"(?i)^k[[:upper:]]$", "Kx", true),
            (r"^\p{^Greek}\pL$", "aβ", true),
            (r"^\<a\>$", "<a>", true),
        ] {
            assert_eq!(is_match(pattern, text), Some(expected), "{pattern} on {text:?}");
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        for pattern in [
            "(?=a)",
            r"(a)\1",
            "a**",
            "a{2}{3}",
            "*a",
            "(a",
            "a)",
            "[a",
            "[z-a]",
            r"\u0041",
            r"\Z",
            "(?x)a",
            "a{1001}",
            "(a{50}){50}",
            r"\p{Latn}",
            r"\p{greek}",
            "[[:nope:]]",
            r"[a-\d]",
            "\\",
            "a{3,2}",
        ] {
            assert!(matches!(translate(pattern), Err(Unreadable::Invalid(_))), "{pattern}");
        }
    }

    #[test]
    fn deep_or_long_patterns_are_beyond_the_limits() {
        assert_eq!(translate(&"(".repeat(500)), Err(Unreadable::BeyondLimits));
        assert_eq!(translate(&"a".repeat(100_000)), Err(Unreadable::BeyondLimits));
    }

    #[test]
    fn finds_the_shortest_string_lost() {
        let lost = |old, new| find_string(&[old], Some(new), Extent::default());
        assert_eq!(lost("^[a-z0-9]+$", "^[a-z][a-z0-9]*$"), Search::Found("0".into()));
        assert_eq!(lost("", "^.*$"), Search::Found("\n".into()));
        assert_eq!(lost("^[0-9]+(s|m|h)$", r"^\d+[smh]$"), Search::NoneExists);
    }

    #[test]
    fn lengths_count_characters() {
        let of_length = |length| {
            find_string(&["^é{1,3}$"], None, Extent { min: Some(length), max: Some(length) })
        };
        assert_eq!(of_length(3), Search::Found("ééé".into()));
        assert_eq!(of_length(4), Search::NoneExists);
    }

    #[test]
    fn gives_up_on_an_exponential_automaton() {
        assert_eq!(
            find_string(&["^[ab]*a[ab]{40}$"], Some("^[ab]{41,}$"), Extent::default()),
            Search::GaveUp
        );
    }

    #[test]
    fn whatever_is_translated_is_a_rust_pattern() {
        let pieces = r"a é ( ) (?: (?i) (?i-s: (?P<n> [ [^ ] [:alpha:] - | * + ? {2} {1, } { \ \d \pL \Q \E \b \x4 \0 ^ $ . &";
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..crate::support::testing::fuzz_rounds(5_000) {
            let pattern = crate::support::testing::word_salad(pieces, "", &mut random);
            if let Ok(rust) = translate(&pattern) {
                assert!(regex_syntax::parse(&rust).is_ok(), "{pattern} became {rust}");
            }
        }
    }
}
