//! The state of each issue that a marker links to.

use std::collections::{HashMap, hash_map::Entry};

use super::{Link, Marker};
use crate::{
    diagnostic::Result,
    gather::{
        Progress,
        github::{self, Issue, IssueState},
    },
};

/// Once for each issue, however its links are spelled.
pub fn ask_github(markers: &mut [Marker], progress: Progress) -> Result<()> {
    let mut known = HashMap::new();
    for marker in markers {
        for url in marker.upstream.iter().chain(&marker.tracking) {
            let issue = match Link::from_url(url).on_the_issues_api() {
                None => Issue { state: IssueState::NotAsked, title: None },
                Some((repository, number)) => {
                    match known.entry((repository.to_lowercase(), number)) {
                        Entry::Occupied(answer) => Issue::clone(answer.get()),
                        Entry::Vacant(place) => {
                            progress(&format!("      Asking for {repository}#{number}"));
                            place.insert(github::issue(repository, number)?).clone()
                        }
                    }
                }
            };
            marker.issues.insert(url.clone(), issue);
        }
    }
    Ok(())
}
