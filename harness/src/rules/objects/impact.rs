//! What a CRD, or a change to one, does to real objects.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{conversion, round_trip, versions};
use crate::{
    diagnostic::{
        Fact, Finding, Findings, ObjectFate, ObjectRef, RefusedRequests, Severity, Unreachable,
        rules,
    },
    facts::trials::{Converters, Operator},
    gather::source::Watch,
    model::{
        conversion::{Breakdown, Converter},
        crd::{Crd, FieldPath, Origin, crd_of, shares_a_group, text_of},
        object::{Change, ChangeKind, Fate, Unknown, Violation, Violations},
        round_trip::Failure,
        server::{Feature, ON_CREATE, Server, Servers},
    },
    rules::releases,
    support::prose,
};

rules! { Impact;
    VALUE_LOST "value-lost" Error {
        "An object loses a value",
        "The value is hidden as soon as the CRD is updated, and erased by the object's next write. It is a warning \
         when the value is null.",
        "move the value elsewhere before the upgrade, or keep the field",
    }
    VALUE_CHANGED "value-changed" Error {
        "An object's value changes",
        "The stored object reads differently, or its manifest now creates another object. It is a warning when the \
         only difference is null against absent.",
        "set the value in the object before the upgrade, or keep the default",
    }
    OBJECT_REFUSED "object-refused" Error {
        "An object can no longer be created, updated or reached",
        "Restoring it from a backup or applying it to a new cluster fails. The server forgives some updates while the \
         offending value stays the same; the finding says which.",
        "correct the object before the upgrade, or loosen the new CRD",
    }
    OBJECT_NOT_CHECKED "object-not-checked" Note {
        "What happens to an object could not be decided",
        "A conversion webhook decides it, a rule needs something that is not modelled, or no CRD of a sample's \
         group has its kind. The object may be harmed. For one of the project's samples that could not be read or \
         placed, it is a gap.",
        "try it on a test cluster",
    }
    STORED_UNREADABLE "stored-object-unreadable" Error {
        "The new operator cannot read a stored object",
        "That one object fails every list and watch of its kind, so the upgraded operator reconciles nothing. This is \
         checked when the new CRDs are the workspace's, unless `round-trip` is off.",
        "correct the object before the upgrade, or let the Rust type read the old value",
    }
}

/// Judges objects one at a time, so that none has to be kept.
pub struct Survey<'a> {
    servers: Servers,
    old: &'a [Crd],
    new: &'a [Crd],
    values: Values,
    operator: Option<&'a mut Operator>,
    converters: Option<&'a mut Converters>,
    /// Objects that wait for their conversion, each with its position.
    waiting: Vec<(Value, Option<Origin>, usize)>,
    unknown_kinds: BTreeSet<[String; 2]>,
    objects_seen: usize,
    results: Results,
}

/// Whether a finding prints the values that are lost or changed. They may be secrets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Values {
    Hidden,
    Shown,
}

pub struct Results {
    pub findings: Vec<Finding>,
    pub census: Census,
}

/// How many objects there were. What happens to them is counted once levels and waivers apply.
#[derive(Debug, Default)]
pub struct Census {
    /// How many objects each CRD has.
    pub matched: BTreeMap<String, usize>,
    pub skipped: usize,
    /// The files and folders among the objects that were not read.
    pub passed_over: Vec<String>,
    pub not_checked: usize,
    /// The objects in files that would need `managedFields` to be judged in full.
    pub without_managed_fields: usize,
}

impl<'a> Survey<'a> {
    pub fn new(servers: Servers, old: &'a [Crd], new: &'a [Crd], values: Values) -> Self {
        let census = Census {
            matched: old.iter().map(|crd| (crd.name.clone(), 0)).collect(),
            ..Census::default()
        };
        Self {
            servers,
            old,
            new,
            values,
            operator: None,
            converters: None,
            waiting: Vec::new(),
            unknown_kinds: BTreeSet::new(),
            objects_seen: 0,
            results: Results { findings: Vec::new(), census },
        }
    }

    pub fn read_by(self, operator: &'a mut Operator) -> Self {
        Self { operator: Some(operator), ..self }
    }

    pub fn converted_by(self, converters: &'a mut Converters) -> Self {
        Self { converters: Some(converters), ..self }
    }

    pub fn add(&mut self, object: &Value, origin: Option<&Origin>) {
        const MAX_WAITING: usize = 500;
        self.objects_seen += 1;
        let Some((old, _)) = crd_of(object, self.old) else {
            return self.skip(object, origin);
        };
        *self.results.census.matched.entry(old.name.clone()).or_default() += 1;
        let loses_a_version = self
            .new
            .iter()
            .any(|new| new.name == old.name && versions::removed(old, new).next().is_some());
        if loses_a_version && origin.is_some() && object["metadata"]["managedFields"].is_null() {
            self.results.census.without_managed_fields += 1;
        }
        if self.converters.as_ref().is_some_and(|converters| converters.contains_key(&old.name)) {
            self.waiting.push((object.clone(), origin.cloned(), self.objects_seen));
            if self.waiting.len() == MAX_WAITING {
                self.convert_those_waiting();
            }
        } else {
            let found = self.judge(object, None);
            self.record(found, object, origin, self.objects_seen);
        }
    }

    pub fn finish(mut self) -> Results {
        self.convert_those_waiting();
        self.results
    }

    fn convert_those_waiting(&mut self) {
        let Some(converters) = self.converters.take() else { return };
        let mut waiting = std::mem::take(&mut self.waiting);
        for (name, converter) in converters.iter_mut() {
            let is_its_own = |(object, ..): &mut (Value, _, _)| {
                crd_of(object, self.old).is_some_and(|(crd, _)| crd.name == *name)
            };
            let own: Vec<_> = waiting.extract_if(.., is_its_own).collect();
            let each =
                converter.map(&own, |converter, (object, ..)| self.judge(object, Some(converter)));
            for (found, (object, origin, position)) in each.into_iter().zip(&own) {
                self.record(found, object, origin.as_ref(), *position);
            }
        }
        self.converters = Some(converters);
    }

    fn judge(&mut self, object: &Value, mut converter: Option<&mut Converter>) -> Vec<Finding> {
        let Some((old, version)) = crd_of(object, self.old) else { return Vec::new() };
        let features = [&ON_CREATE[..], &[Feature::Ratcheting, Feature::StatusRatcheting]].concat();
        let mut found = releases::each_kind(self.servers, &features, |server| {
            self.judge_for(server, object, old, version, converter.as_deref_mut())
        });
        if let Some(new) = self.new.iter().find(|new| new.name == old.name) {
            versions::check(
                object,
                old,
                new,
                &mut Findings::new(&old.name, Some(version), &mut found),
            );
        }
        found
    }

    fn record(
        &mut self,
        found: Vec<Finding>,
        object: &Value,
        origin: Option<&Origin>,
        position: usize,
    ) {
        self.results.census.not_checked +=
            usize::from(found.iter().any(|finding| finding.rule == &OBJECT_NOT_CHECKED));
        self.results
            .findings
            .extend(found.into_iter().map(|finding| about(finding, object, position, origin)));
    }

    /// A dump may hold many objects of a sibling kind, so only the first of each gets a finding.
    fn skip(&mut self, object: &Value, origin: Option<&Origin>) {
        if !shares_a_group(object, self.old) {
            return self.results.census.skipped += 1;
        }
        self.results.census.not_checked += 1;
        if self.unknown_kinds.insert(["apiVersion", "kind"].map(|key| text_of(&object[key]))) {
            self.results.findings.push(about(
                unknown_kind(object),
                object,
                self.objects_seen,
                origin,
            ));
        }
    }

    fn judge_for(
        &mut self,
        server: Server,
        object: &Value,
        old: &Crd,
        version: &str,
        converter: Option<&mut Converter>,
    ) -> Vec<Finding> {
        let mut found = Vec::new();
        let out = &mut Findings::new(&old.name, Some(version), &mut found);
        match self.new.iter().find(|new| new.name == old.name) {
            None => _ = unreachable(Unreachable::CrdRemoved, out),
            Some(new) if (old.scope(), old.kind()) != (new.scope(), new.kind()) => {
                _ = unreachable(Unreachable::CrdReplaced, out)
            }
            Some(new) => match server.fate_through(converter, object, old, new) {
                Ok(fate) => {
                    self.tell(&fate, out);
                    self.let_the_operator_read(object, old, new, out);
                }
                Err(Unknown::NotServed) => {
                    _ = unreachable(Unreachable::VersionUnserved(version.to_owned()), out)
                }
                Err(Unknown::NotConverted(to, breakdown)) if breakdown != Breakdown::NotTried => {
                    let finding = unreachable(Unreachable::NotConverted(to), out);
                    // The conversion's own message may repeat a value.
                    if self.values == Values::Shown {
                        finding
                            .harm(format!("the conversion {}", conversion::describe(&breakdown)));
                    }
                }
                Err(Unknown::Webhook | Unknown::NotConverted(..)) => {
                    _ = out.add_whole(
                        &OBJECT_NOT_CHECKED,
                        "not checked: a conversion webhook decides the outcome",
                    )
                }
                Err(Unknown::ForeignVersion) => {
                    _ = out.add_whole(
                        &OBJECT_NOT_CHECKED,
                        format!("not checked: the old CRD has no version `{version}`"),
                    )
                }
            },
        }
        found
    }

    fn tell(&self, fate: &Fate, out: &mut Findings) {
        for change in &fate.changes {
            let (rule, what) = match change.kind {
                ChangeKind::Lost => (&VALUE_LOST, "the value is lost"),
                ChangeKind::Altered => (&VALUE_CHANGED, "the stored value changes"),
                ChangeKind::AlteredOnCreate => {
                    (&VALUE_CHANGED, "creating the object again gives another value")
                }
            };
            let finding = out.add(
                rule,
                &change.path.general(),
                format!("{what}{}{}", exact(&change.path), self.values(change)),
            );
            finding.about(Fact::Object(change.path.clone(), ObjectFate::Changed(change.kind)));
            if change.is_only_null_against_absent() {
                finding.harm("the only difference is null against absent").severity =
                    Severity::Warning;
            }
        }
        let [on_create, on_label_edit, on_spec_edit, on_status_write] =
            [&fate.on_create, &fate.on_label_edit, &fate.on_spec_edit, &fate.on_status_write].map(
                |all| Violations::from_iter(all.iter().filter(|violation| !violation.forgiven)),
            );
        for violation in &fate.on_create {
            let requests = if on_label_edit.has(violation) {
                RefusedRequests::All
            } else if on_status_write.has(violation) {
                RefusedRequests::CreatesAndStatusWrites
            } else if on_spec_edit.has(violation) {
                RefusedRequests::CreatesAndSpecEdits
            } else {
                RefusedRequests::Creates
            };
            refused(violation, requests, out);
        }
        for violation in &fate.on_label_edit {
            if !violation.forgiven && !on_create.has(violation) {
                refused(violation, RefusedRequests::Updates, out);
            }
        }
        for violation in &fate.not_checked {
            out.add(
                &OBJECT_NOT_CHECKED,
                &violation.path.general(),
                format!("not checked: {}", violation.demand),
            );
        }
    }

    fn let_the_operator_read(&mut self, object: &Value, old: &Crd, new: &Crd, out: &mut Findings) {
        if let Some(operator) = &mut self.operator
            && let Some((version, served)) = self.servers.newest().as_served(object, old, new)
            && let Some(Failure { at, error }) =
                operator.cannot_read(new, &version.name, &served, &FieldPath::root())
        {
            // serde's message repeats the value.
            let what = if self.values == Values::Shown {
                round_trip::cannot(&error)
            } else {
                "serde cannot read it".to_owned()
            };
            out.add(&STORED_UNREADABLE, &version.schema.general_path(&at), what + &exact(&at))
                .harm(match operator.watch(new) {
                    Some(Watch::Guarded) => "the operator's `DeserializeGuard` skips the object",
                    _ => "the operator's lists and watches fail",
                })
                .about(Fact::Object(at, ObjectFate::Unreadable));
        }
    }

    fn values(&self, change: &Change) -> String {
        let show = |value: &Option<Value>| {
            value.as_ref().map_or("absent".to_owned(), |value| format!("`{value}`"))
        };
        if self.values == Values::Shown {
            format!(": {} becomes {}", show(&change.before), show(&change.after))
        } else {
            String::new()
        }
    }
}

pub(super) fn unreachable<'a>(why: Unreachable, out: &'a mut Findings) -> &'a mut Finding {
    let harm = match why {
        Unreachable::CrdRemoved => "deleting the CRD deletes the object",
        Unreachable::CrdReplaced => "the CRD must be deleted first, and the object with it",
        Unreachable::NotConverted(_) => "every list in that version fails",
        Unreachable::ManagedThrough(_) => {
            "every server-side apply to it fails; have its manager apply it through a version that stays, or patch \
             `managedFields` to `[{}]`"
        }
        Unreachable::VersionUnserved(_) => "its manifest gets 404",
    };
    out.add_whole(&OBJECT_REFUSED, why.to_string())
        .harm(harm)
        .about(Fact::Object(FieldPath::root(), ObjectFate::Unreachable(why)))
}

fn refused(
    Violation { path, demand, .. }: &Violation,
    requests: RefusedRequests,
    out: &mut Findings,
) {
    let not_again = |updates: &str| format!("the object cannot be created again, and {updates}");
    let harm = match requests {
        RefusedRequests::Updates => {
            "the object can be created again, but every update is refused".to_owned()
        }
        RefusedRequests::All => not_again("every update is refused"),
        RefusedRequests::Creates => not_again("an unrelated update is forgiven"),
        RefusedRequests::CreatesAndSpecEdits => {
            not_again("an update of a label is forgiven, but any edit of `spec` is refused")
        }
        RefusedRequests::CreatesAndStatusWrites => not_again(
            "an update of a label is forgiven, but the operator's writes to its status are refused",
        ),
    };
    out.add(&OBJECT_REFUSED, &path.general(), format!("it {demand}{}", exact(path)))
        .harm(harm)
        .about(Fact::Object(path.clone(), ObjectFate::Refused(demand.clone(), requests)));
}

/// For an object that shares only its group with the CRDs.
pub(super) fn unknown_kind(object: &Value) -> Finding {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| text_of(&object[key]));
    let what = match api_version.split_once('/') {
        Some((group, _)) => format!("not checked: no CRD of `{group}` here has the kind `{kind}`"),
        None => format!("not checked: the `apiVersion` `{api_version}` has no version"),
    };
    let help = "correct the object's `kind` and `apiVersion`, unless its CRD is defined elsewhere";
    Finding::new(&OBJECT_NOT_CHECKED, what).advising(help)
}

pub(super) fn about(
    mut finding: Finding,
    object: &Value,
    position: usize,
    origin: Option<&Origin>,
) -> Finding {
    let [namespace, name, prefix] =
        ["namespace", "name", "generateName"].map(|key| text_of(&object["metadata"][key]));
    let name =
        [name, prefix].into_iter().find(|name| !name.is_empty()).unwrap_or("(no name)".to_owned());
    let name = if namespace.is_empty() { name } else { format!("{namespace}/{name}") };
    finding.object = Some(ObjectRef { name, position });
    finding.location = finding.location.or_else(|| origin.map(Origin::location));
    finding
}

/// Says which item or key is meant, where the finding's own path stands for all of them.
pub(super) fn exact(path: &FieldPath) -> String {
    if path.general() == *path {
        String::new()
    } else {
        format!(" (at `{}`)", prose::shorten(&path.to_string(), 200))
    }
}
