//! The files that we keep in the user's project.
//! Each part says what is out of step, and plans the writes.

pub mod action;
pub mod manifests;
pub mod references;
pub mod scaffold;
pub mod snapshots;

/// Nothing is written while anything stands in the way.
pub fn export_actions(
    manifests: &mut manifests::Review,
    pages: &mut references::Review,
) -> Vec<action::Action> {
    if manifests.is_blocked() || !pages.obstacles.is_empty() {
        return Vec::new();
    }
    [manifests.take_actions(), pages.take_actions()].concat()
}
