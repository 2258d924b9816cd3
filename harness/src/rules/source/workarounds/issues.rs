//! What a closed issue says about a marker. A known version outranks the state of an upstream issue.

use super::ISSUE_CLOSED;
use crate::{
    config::workaround::State,
    facts::markers::{Marker, links},
    gather::github::IssueState,
};

/// What was seen and the way out, for the first closed issue that matters.
pub fn closed(marker: &Marker) -> Option<(String, &'static str)> {
    let mut closed = marker.issues.iter().filter(|(_, issue)| issue.state.is_closed());
    let (url, issue) =
        closed.find(|(url, _)| marker.state == State::Unknown || is_our_own(marker, url))?;
    let help = match issue.state {
        _ if marker.state != State::Unknown => {
            "remove the workaround if it can go; otherwise reopen the issue, or link an open one"
        }
        IssueState::NotPlanned => {
            "no fix is coming from there: link the issue that took its place, or explain the code as permanent"
        }
        _ => ISSUE_CLOSED.way_out,
    };
    Some((format!("`{}` is still here, and {url} is {}", marker.text, issue.state.name()), help))
}

/// Without a `repository` in Cargo.toml, any link that is not upstream is taken for the project's.
fn is_our_own(marker: &Marker, url: &String) -> bool {
    let is_in = |repository: &String| {
        let home = links::home_page(repository).to_lowercase();
        url.to_lowercase().starts_with(&format!("{home}/"))
    };
    marker.tracking.contains(url) && marker.repository.as_ref().is_none_or(is_in)
}
