//! What there is to say about the release that a check compares with.

use crate::{
    diagnostic::{Finding, rules},
    support::prose,
};

rules! { Compat;
    NO_BASELINE "no-baseline" Note {
        "There is no earlier release to compare with",
        "Nobody is hurt: before the first release, nothing can break.",
        "if there are releases, set `tags` under `[release]` to match their tags",
    }
    RELEASE_PASSED_OVER "release-passed-over" Warning {
        "A release is higher than the baseline",
        "It is on another branch, or its tag has another form. Whatever it added can be removed unseen.",
        "under `[release]`, set `baseline = \"highest\"` to compare with it, or `baseline = \"ancestor\"` if this \
         branch maintains an older series",
    }
    TAGS_UNMATCHED "tags-unmatched" Warning {
        "The repository has tags, and none is taken for a release",
        "If they are releases, every break passes unseen.",
        "under `[release]`, set `tags` to their form, with `*` where the version stands, as in `tags = \"operator-v*\"`",
    }
}

/// A reason to think that the baseline is not the last release.
pub enum Doubt {
    /// `higher` is not behind HEAD.
    PassedOver {
        higher: String,
        chosen: Option<String>,
    },
    /// `higher` is named after a package, and `pattern` would match it.
    OtherSeries {
        higher: String,
        pattern: String,
    },
    NoTagMatches {
        examples: Vec<String>,
        pattern: Option<String>,
    },
}

impl Doubt {
    pub fn finding(&self) -> Finding {
        let paste = |pattern: &str| {
            format!("under `[release]` in crd-check.toml, add `tags = {pattern:?}`")
        };
        match self {
            Self::PassedOver { higher, chosen } => {
                let outcome = match chosen {
                    Some(chosen) => format!("the baseline is `{chosen}`"),
                    None => "nothing was compared".to_owned(),
                };
                Finding::new(
                    &RELEASE_PASSED_OVER,
                    format!("the release `{higher}` is not behind HEAD, so {outcome}"),
                )
            }
            Self::OtherSeries { higher, pattern } => {
                let what = format!(
                    "the tag `{higher}` is higher than every release, and is not taken for one"
                );
                Finding::new(&RELEASE_PASSED_OVER, what)
                    .advising(format!("{}; if it is none, add `tags = \"*\"`", paste(pattern)))
            }
            Self::NoTagMatches { examples, pattern } => {
                let examples = prose::code_list(examples);
                let what = format!(
                    "no tag is taken for a release, so nothing was compared; there are {examples}"
                );
                let finding = Finding::new(&TAGS_UNMATCHED, what);
                match pattern {
                    Some(pattern) => finding.advising(paste(pattern)),
                    None => finding,
                }
            }
        }
    }
}
