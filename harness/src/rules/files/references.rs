//! The API reference against today's CRDs.

use super::settings::INVALID_SETTING;
use crate::{
    diagnostic::{Finding, rules},
    model::crd::Location,
    rules::crd::validity::NOT_CHECKED,
    store::references::{Mismatch, Obstacle, Review},
};

rules! { Snapshot;
    STALE "reference-stale" Error {
        "A page of the API reference is out of date, missing or left over",
        "Users read about an API that the operator does not have.",
        "run `cargo crd-check export`, and commit the pages",
    }
}

pub fn check(review: &Review) -> Vec<Finding> {
    let obstacles = review.obstacles.iter().map(obstacle);
    let unchecked = review.unchecked.iter().map(|file| {
        let what =
            format!("{file} was not checked: it is for all CRDs, and this run knows only some");
        Finding::new(&NOT_CHECKED, what).advising("check without `-p`, once every CRD renders")
    });
    let copies = review.copies.iter().map(|file| {
        let what = format!(
            "{file} opens with our mark, but no page of ours has that path, so it is left alone"
        );
        Finding::new(&NOT_CHECKED, what)
            .advising("if the page is yours, remove its first line; if it is left over, delete it")
            .at(Location::new(file, 1))
    });
    obstacles.chain(unchecked).chain(copies).chain(review.mismatches.iter().map(mismatch)).collect()
}

fn obstacle(obstacle: &Obstacle) -> Finding {
    match obstacle {
        Obstacle::LeavesTheWorkspace { setting, file } => {
            let what = format!("the reference's path `{file}` leaves the repository");
            Finding::new(&INVALID_SETTING, what).at(setting.clone())
        }
        Obstacle::NotOurPage(at) => {
            let what = format!(
                "{} cannot be written: it lacks our \"Written by\" mark, or was copied from another page, so line {} is somebody else's",
                at.file, at.line
            );
            Finding::new(&INVALID_SETTING, what)
                .advising("give the `[[reference]]` another `path`, or move that file away")
                .at(at.clone())
        }
    }
}

fn mismatch(mismatch: &Mismatch) -> Finding {
    let (at, state) = match mismatch {
        Mismatch::Missing(file) => (Location::new(file, 1), "does not exist"),
        Mismatch::Stale(at) => (at.clone(), "is out of date"),
        Mismatch::Orphaned(file) => (Location::new(file, 1), "describes a CRD that is gone"),
    };
    Finding::new(&STALE, format!("{} {state}", at.file)).at(at)
}
