//! The findings about workaround markers.

mod issues;
pub mod verify;

use crate::{
    config::workaround::{Show, State},
    diagnostic::{Finding, Rule, Severity, rules},
    facts::markers::{self, Marker},
};

rules! { Workaround;
    NEEDED "workaround-needed" Note {
        "A workaround is in use, and the locked version needs it",
        "Nobody is hurt while it stays. Removing it before the upgrade brings the fault back.",
        "keep it until the version that fixes the fault",
    }
    NEEDLESS "workaround-needless" Warning {
        "A workaround is no longer needed",
        "It does nothing for the locked version, and misleads whoever reads it next.",
        "remove it",
    }
    HARMFUL "workaround-harmful" Error {
        "A workaround has become harmful",
        "With the locked version, the same attribute makes the server refuse or prune what it was added to keep.",
        "remove it",
    }
    INSUFFICIENT "workaround-insufficient" Error {
        "A workaround does not work for this type",
        "The type looks protected while the server still prunes its data or refuses its CRD.",
        "change the type as the finding says",
    }
    UNKNOWN "workaround-unknown" Note {
        "A workaround's state is unknown",
        "Nothing says which version fixes its fault, so it may outlive it.",
        markers::STATE_A_VERSION,
    }
    ISSUE_CLOSED "workaround-issue-closed" Warning {
        "A workaround's issue is closed",
        "Either nothing else says when the workaround can go, or the project's own tracking issue no longer reminds anyone \
         of it. Only `workarounds --online` asks.",
        "find the version with the fix, and add `until CRATE VERSION` to the comment",
    }
    UNLINKED "workaround-unlinked" Error {
        "A workaround has no link to its issue",
        "The next maintainer cannot tell why it is there, and removes it too early or never.",
        "add a `//` comment with the issue's link",
    }
    LINK_IN_DOCS "workaround-link-in-docs" Warning {
        "A workaround's link is in a doc comment",
        "Doc comments become the CRD's descriptions, so users read about the generator in `kubectl explain`.",
        "move the link to a `//` comment",
    }
}

pub fn findings(markers: &[Marker]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for marker in markers.iter().filter(|marker| marker.show == Show::Always) {
        let place = marker.places.first();
        let finding = |rule, what: String| Finding {
            crd: place.map(|place| place.crd.clone()),
            version: place.map(|place| place.version.clone()),
            path: place.map(|place| place.path.clone()),
            ..Finding::new(rule, what).at(marker.location.clone())
        };
        let (text, state) = (&marker.text, marker.state);
        let with_version =
            marker.locked.as_ref().map(|locked| format!(" with {locked}")).unwrap_or_default();
        let what = if state == State::Unknown {
            format!("the state of `{text}` is unknown")
        } else {
            format!("`{text}` is {}{with_version}", state.name())
        };
        let link = marker.link.as_ref().map(|link| format!("\nsee {link}"));
        let mut verdict = finding(state.rule(), what)
            .advising(marker.next_step.clone() + &link.unwrap_or_default());
        if !marker.is_ours {
            // Only what hurts this project is its concern.
            if state == State::Needless {
                verdict.severity = Severity::Note;
            }
            findings.push(verdict);
            continue;
        }
        let has_to_go = matches!(state, State::Needless | State::Harmful);
        findings.push(verdict.suggesting(marker.edits.removal.clone().filter(|_| has_to_go)));
        findings.extend(
            issues::closed(marker).map(|(what, help)| finding(&ISSUE_CLOSED, what).advising(help)),
        );
        // One that has to go needs no link first.
        if matches!(state, State::Needed | State::Unknown)
            && let Some(comment) = &marker.missing_link
        {
            findings.push(
                finding(&UNLINKED, format!("`{text}` has no link to its issue"))
                    .advising(format!("add this line above it:\n{comment}"))
                    .suggesting(marker.edits.link.clone()),
            );
        }
        if marker.leaks_into_docs {
            findings.push(finding(
                &LINK_IN_DOCS,
                format!(
                    "the link of `{text}` is in a `///` comment, so it is in the CRD's description"
                ),
            ).suggesting(marker.edits.link_out_of_docs.clone().filter(|_| !has_to_go || marker.edits.removal.is_none())));
        }
    }
    findings
}

impl State {
    fn rule(self) -> &'static Rule {
        match self {
            Self::Harmful => &HARMFUL,
            Self::Insufficient => &INSUFFICIENT,
            Self::Needless => &NEEDLESS,
            Self::Needed => &NEEDED,
            Self::Unknown => &UNKNOWN,
        }
    }
}
