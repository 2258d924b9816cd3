//! Writes the pattern that matches some field paths, and none of their neighbours.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    model::crd::{FieldPath, Step},
    support::grouping::group,
};

/// The paths that one waiver could match: those of one rule's findings in one CRD.
#[derive(Default)]
pub struct Neighbours<'a> {
    /// What follows each start of a path.
    segments_after: BTreeMap<&'a [Step], BTreeSet<&'a [Step]>>,
}

impl<'a> Neighbours<'a> {
    pub fn add(&mut self, path: &'a FieldPath) {
        let mut start = 0;
        for segment in segments(path.steps()) {
            self.segments_after.entry(&path.steps()[..start]).or_default().insert(segment);
            start += segment.len();
        }
    }

    /// A pattern that lists these paths, with what they share written once.
    pub fn covering(&self, paths: &[&FieldPath]) -> String {
        let paths: Vec<_> = paths.iter().map(|path| path.steps()).collect();
        either(self.alternatives(&paths, 0))
    }

    /// The ways in which the paths go on after the `shared` steps that they all start with.
    fn alternatives(&self, paths: &[&[Step]], shared: usize) -> Vec<String> {
        let (mut ends, mut longer) = (BTreeSet::new(), BTreeMap::<&[Step], Vec<_>>::new());
        for path in paths {
            let segment = segments(&path[shared..]).next().unwrap_or_default();
            if shared + segment.len() == path.len() {
                ends.insert(self.spell(&path[..shared], segment));
            } else {
                longer.entry(segment).or_default().push(*path);
            }
        }
        let mut alternatives = Vec::from_iter(ends);
        let by_rest = longer.into_iter().map(|(segment, paths)| {
            let rest = either(self.alternatives(&paths, shared + segment.len()));
            (rest, self.spell(&paths[0][..shared], segment))
        });
        for (rest, starts) in group(by_rest) {
            let dot = if rest.starts_with('[') { "" } else { "." };
            alternatives.push(format!("{}{dot}{rest}", either(starts)));
        }
        alternatives
    }

    fn spell(&self, parent: &[Step], segment: &[Step]) -> String {
        let spelled = FieldPath::from_iter(segment.iter().cloned()).to_string();
        let has_neighbours = self.segments_after.get(parent).is_some_and(|all| all.len() > 1);
        // The `*` of a map's values would match those neighbours too.
        if has_neighbours && segment.first() == Some(&Step::Values) {
            format!("\\{spelled}")
        } else {
            spelled
        }
    }
}

/// Each key, with the `[*]` that follow it.
fn segments(steps: &[Step]) -> impl Iterator<Item = &[Step]> {
    steps.chunk_by(|_, next| *next == Step::Items)
}

fn either(alternatives: Vec<String>) -> String {
    if alternatives.len() == 1 {
        alternatives.concat()
    } else {
        format!("{{{}}}", alternatives.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{config::glob::FieldGlob, support::testing::fuzz_rounds};

    #[test]
    fn what_paths_share_is_written_once() {
        let paths = ["spec.a.x", "spec.a.y", "spec.b", "status"].map(FieldPath::dotted);
        assert_eq!(Neighbours::default().covering(&paths.each_ref()), "{status,spec.{b,a.{x,y}}}");
        let paths = ["spec.a.x", "spec.a.y", "spec.b.x", "spec.b.y"].map(FieldPath::dotted);
        assert_eq!(Neighbours::default().covering(&paths.each_ref()), "spec.{a,b}.{x,y}");
    }

    #[test]
    fn a_pattern_matches_its_paths_and_no_neighbour_whatever_the_keys_hold() {
        let names = [
            "a", "b", "a.b", "*", "**", "a,b", "{a,b}", "}", "[*]", "\"", "\\*", "", "a\nb", "\0",
            "é",
        ];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..fuzz_rounds(300) {
            let mut path = || {
                let step = |_| match random.usize(..names.len() + 8) {
                    index if index < names.len() => Step::Field(names[index].to_owned()),
                    index if index % 2 == 0 => Step::Values,
                    _ => Step::Items,
                };
                let steps: Vec<_> = (0..3).map(step).collect();
                [Step::Field("spec".into())]
                    .into_iter()
                    .chain(steps)
                    .take(random.usize(..5))
                    .collect()
            };
            let all: Vec<FieldPath> = (0..40).map(|_| path()).collect();
            let mut neighbours = Neighbours::default();
            all.iter().for_each(|path| neighbours.add(path));
            let own: Vec<_> = all.iter().take(random.usize(1..6)).collect();
            let glob = FieldGlob::new(&neighbours.covering(&own)).unwrap();
            for path in &all {
                assert_eq!(glob.matches(path), own.contains(&path), "{} on {path}", glob.text());
            }
        }
    }
}
