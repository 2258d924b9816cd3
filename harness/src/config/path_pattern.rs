//! The path of a file that we write, which may stand for one file for each CRD.

use crate::model::crd::Crd;

#[derive(Debug, Clone)]
pub struct PathPattern(String);

impl PathPattern {
    pub const PLACEHOLDERS: [&str; 4] = ["{name}", "{plural}", "{kind}", "{group}"];

    /// `None` if it has braces that are no placeholder.
    pub fn new(text: &str) -> Option<Self> {
        let pattern = Self(text.to_owned());
        if pattern.glob().contains(['{', '}']) { None } else { Some(pattern) }
    }

    pub fn is_per_crd(&self) -> bool {
        self.0.contains('{')
    }

    /// With only `{group}`, several CRDs may share a path.
    pub fn names_one_crd(&self) -> bool {
        self.0.replace("{group}", "").contains('{')
    }

    pub fn path_for(&self, crd: &Crd) -> String {
        self.fill([&crd.name, crd.plural(), crd.kind(), crd.group()])
    }

    /// Matches its path for any CRD.
    pub fn glob(&self) -> String {
        self.fill(["*"; 4])
    }

    fn fill(&self, values: [&str; 4]) -> String {
        let mut path = self.0.clone();
        for (placeholder, value) in Self::PLACEHOLDERS.into_iter().zip(values) {
            path = path.replace(placeholder, value);
        }
        path
    }
}
