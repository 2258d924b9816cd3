//! What a rule says about one place.

use std::hash::Hash;

use serde::Serialize;
use serde_json::Value;

use super::{Fact, Group, Rule, Severity, Suggestion, invocation::as_invoked};
use crate::{
    model::{
        crd::{Crd, FieldPath, Location},
        diff::{CrdChange, Edit},
        server::{self, Release},
    },
    support::prose,
};

/// A finding's words are final. `triage` may give it a level and a place, and works from `fact`.
#[derive(Debug, Clone)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub crd: Option<String>,
    pub version: Option<String>,
    pub path: Option<FieldPath>,
    /// The sample or the stored object that it is about.
    pub object: Option<ObjectRef>,
    pub location: Option<Location>,
    /// What was seen. It leaves the path out, so that the same change at many paths can be folded.
    pub what: String,
    /// Who is hurt, and how.
    pub harm: Option<String>,
    pub help: Option<String>,
    pub suggestion: Option<Box<Suggestion>>,
    pub fact: Option<Box<Fact>>,
    pub witness: Option<Box<Witness>>,
    /// The releases of Kubernetes that it holds for. Empty if those are all that were asked about.
    pub releases: Vec<Release>,
    /// Set where there are two baselines, and the change is only since the second.
    pub only_against: Option<String>,
    /// Tells the finding from others of its rule at its place. Waivers store it as `change`, so its form
    /// must stay as it was released.
    pub key: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ObjectRef {
    /// `namespace/name`. Two files may each hold an object of one name.
    pub name: String,
    /// Tells it from the other objects that were read with it.
    pub position: usize,
}

/// An object that the old CRD stores, and what the new one does to it.
#[derive(Debug, Clone, Default)]
pub struct Witness {
    pub object: Value,
    /// The place in the object that matters.
    pub place: FieldPath,
    pub fate: String,
    /// Whether the new operator was seen to fail on it.
    pub is_unreadable: bool,
    /// For a transition rule, the object as the update that is refused would leave it.
    pub update: Option<Value>,
    /// For a conversion, the object as the other version shows it, and as it comes back.
    pub shown: Option<Value>,
    pub back: Option<Value>,
}

impl Witness {
    pub fn excerpt(&self) -> String {
        Self::excerpt_of(&self.object, &self.place)
    }

    pub fn excerpt_of(object: &Value, path: &FieldPath) -> String {
        match path.find_in(object) {
            Some(value) if path.is_root() => {
                format!("with `spec: {}`", prose::value(&value["spec"]))
            }
            Some(value) => format!("with `{path}: {}`", prose::value(value)),
            None => format!("without `{path}`"),
        }
    }
}

/// What a waiver says about the finding that it covers.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Justification {
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub migration: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

impl Finding {
    pub fn new(rule: &'static Rule, what: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.level.unwrap_or(Severity::Note),
            crd: None,
            version: None,
            path: None,
            what: what.into(),
            harm: None,
            help: (!rule.way_out.is_empty()).then(|| as_invoked(rule.way_out)),
            location: None,
            object: None,
            suggestion: None,
            fact: None,
            witness: None,
            releases: Vec::new(),
            only_against: None,
            key: None,
        }
    }

    pub fn of(mut self, crd: impl Into<Option<String>>) -> Self {
        self.crd = crd.into();
        self
    }

    pub fn at(mut self, location: impl Into<Option<Location>>) -> Self {
        self.location = location.into();
        self
    }

    pub fn in_field(self, version: &str, path: &FieldPath) -> Self {
        Self { version: Some(version.to_owned()), path: Some(path.clone()), ..self }
    }

    pub fn suggesting(self, suggestion: Option<Suggestion>) -> Self {
        Self { suggestion: suggestion.map(Box::new), ..self }
    }

    pub fn keyed(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// The same for two findings that say one thing.
    pub fn identity(&self) -> impl Hash + Eq + use<> {
        let place = self.location.as_ref().map(ToString::to_string);
        let subject = (self.crd.clone(), self.version.clone(), self.path.clone());
        (self.rule.id, self.severity, subject, place, self.key.clone())
    }

    pub fn is_a_gap(&self) -> bool {
        self.fact.as_deref() == Some(&Fact::Gap)
    }

    /// A snapshot or a manifest that is only behind a change that breaks nothing.
    pub fn is_harmless_drift(&self) -> bool {
        self.rule.group == Group::Snapshot && self.change().is_some() && self.harm.is_none()
    }

    /// Points the finding at its place in the file that the CRD was read from.
    pub fn locate_in(&mut self, crd: &Crd) {
        self.location = crd.locate(self.version.as_deref(), &self.path.clone().unwrap_or_default());
    }

    pub fn advising(mut self, help: impl Into<String>) -> Self {
        self.help(help);
        self
    }

    pub fn harm(&mut self, harm: impl Into<String>) -> &mut Self {
        self.harm = Some(harm.into());
        self
    }

    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(as_invoked(&help.into()));
        self
    }

    pub fn about(&mut self, fact: Fact) -> &mut Self {
        self.fact = Some(Box::new(fact));
        self
    }

    /// The change between two states of a CRD that it tells of.
    pub fn change(&self) -> Option<&CrdChange> {
        match self.fact.as_deref()? {
            Fact::Change(change) | Fact::Break(change) | Fact::Stale { change, .. } => Some(change),
            _ => None,
        }
    }

    /// What was done to the schema, if the finding is about that.
    pub fn edit(&self) -> Option<&Edit> {
        self.change()?.schema_edit()
    }

    /// The path of the change that this one is only a consequence of.
    pub fn follows(&self) -> Option<&FieldPath> {
        self.change()?.follows.as_ref()
    }

    /// The shipped file that lacks the change.
    pub fn stale_file(&self) -> Option<&str> {
        match self.fact.as_deref()? {
            Fact::Stale { file, .. } => Some(file),
            _ => None,
        }
    }

    /// The object and the field, as far as there are any.
    pub fn subject(&self) -> Option<String> {
        let field = self.path.as_ref().filter(|path| !path.is_root());
        match (self.object.as_ref().map(|object| &object.name), field) {
            (Some(object), Some(field)) => Some(format!("`{field}` of `{object}`")),
            (Some(object), None) => Some(format!("`{object}`")),
            (None, field) => field.map(|field| format!("`{field}`")),
        }
    }

    /// The whole statement: the subject, what was seen, and the harm.
    pub fn message(&self) -> String {
        let subject = self.subject().map(|subject| format!("{subject}: ")).unwrap_or_default();
        let since =
            self.stale_file().map(|file| format!("since {file} was written, ")).unwrap_or_default();
        let harm = self.harm.as_ref().map(|harm| format!("; {harm}")).unwrap_or_default();
        format!("{subject}{since}{}{}{harm}", self.conditions(), self.what)
    }

    /// The start of a statement that holds for only one baseline, or only some releases.
    pub fn conditions(&self) -> String {
        let since = self.only_against.as_ref().map(|name| format!("since {name}, "));
        let on = (!self.releases.is_empty())
            .then(|| format!("on Kubernetes {}, ", server::describe(&self.releases)));
        since.into_iter().chain(on).collect()
    }

    /// Whether the finding compares two states of a CRD, as against judging one.
    pub fn is_a_change(&self) -> bool {
        matches!(self.rule.group, Group::Compat | Group::Snapshot) && self.path.is_some()
    }
}

/// Collects the findings about one CRD, or one version of it.
pub struct Findings<'a> {
    crd: &'a str,
    version: Option<&'a str>,
    location: Option<Location>,
    list: &'a mut Vec<Finding>,
}

impl<'a> Findings<'a> {
    pub fn new(crd: &'a str, version: Option<&'a str>, list: &'a mut Vec<Finding>) -> Self {
        Self { crd, version, location: None, list }
    }

    pub fn in_version<'b>(&'b mut self, version: &'b str) -> Findings<'b> {
        Findings { crd: self.crd, version: Some(version), location: None, list: self.list }
    }

    /// For findings whose place in the source is known.
    pub fn at(&mut self, location: Location) -> Findings<'_> {
        Findings { crd: self.crd, version: self.version, location: Some(location), list: self.list }
    }

    pub fn add(
        &mut self,
        rule: &'static Rule,
        path: &FieldPath,
        what: impl Into<String>,
    ) -> &mut Finding {
        let mut finding = Finding::new(rule, what).of(self.crd.to_owned());
        finding.version = self.version.map(str::to_owned);
        finding.path = Some(path.clone());
        finding.location = self.location.clone();
        let index = self.list.len();
        self.list.push(finding);
        &mut self.list[index]
    }

    /// Adds a finding about the CRD or the version as a whole.
    pub fn add_whole(&mut self, rule: &'static Rule, what: impl Into<String>) -> &mut Finding {
        self.add(rule, &FieldPath::root(), what)
    }

    /// Collects about the same place into another list.
    fn apart<'b>(&'b self, list: &'b mut Vec<Finding>) -> Findings<'b> {
        Findings { crd: self.crd, version: self.version, location: self.location.clone(), list }
    }

    /// Runs one stage of a check, and says whether it found no error.
    pub fn passes(&mut self, stage: impl FnOnce(&mut Findings)) -> bool {
        let mut found = Vec::new();
        stage(&mut self.apart(&mut found));
        let has_passed = found.iter().all(|finding| finding.severity != Severity::Error);
        self.list.extend(found);
        has_passed
    }
}
