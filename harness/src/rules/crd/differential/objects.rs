//! What does the server store, and what does an upgrade of the CRD do to it?

use serde_json::{Value, json};
use test_apiserver::{Answer, ApiServer, CRDS};

use super::{model_of, mutate, seeded};
use crate::{
    facts::trials::Operator,
    model::{
        crd::{Crd, Scope, Step, Version, canonical_numbers, items_of, text_of},
        object::{Cause, Change, ChangeKind, Fate, Violation},
        server::{Server, Servers},
    },
    rules::{
        compat,
        testing::{crd_with_field, validity_on},
    },
    support::testing::{changes, corpus, fuzz_rounds},
};

/// An object on its way through one recorded change.
struct Trial<'a> {
    case: &'a Case,
    object: Value,
    is_witness: bool,
    /// The second step of a witness that has two.
    update: Option<Value>,
}

struct Case {
    name: String,
    model: Server,
    old: Crd,
    new: Crd,
    samples: Vec<Value>,
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn the_server_does_to_objects_what_the_model_says_and_refutes_no_witness() {
    let server = ApiServer::start();
    let cases = cases(model_of(&server));
    let trials = trials(&cases);
    let mut disagreements = Vec::new();
    let mut note = |trial: &Trial, outcome: Result<(), String>| {
        disagreements.extend(
            outcome.err().map(|what| format!("{}: {what}\n{}\n", trial.case.name, trial.object)),
        );
    };

    install(&server, cases.iter().map(|case| &case.old));
    let mut stored = Vec::new();
    for trial in &trials {
        let answer = trial.create(&server, &trial.case.old, &trial.name());
        note(trial, trial.check_admission(&answer));
        stored.extend(answer.ok().map(|before| (trial, before)));
    }
    install(&server, cases.iter().map(|case| &case.new));
    for (trial, before) in &stored {
        if let Ok(fate) = trial.case.model.fate(&trial.object, &trial.case.old, &trial.case.new) {
            note(trial, trial.check_fate(&server, before, &fate));
        }
    }

    let witnesses = trials.iter().filter(|trial| trial.is_witness).count();
    println!("{} objects, {} stored, {witnesses} witnesses", trials.len(), stored.len());
    assert!(
        disagreements.is_empty(),
        "{} disagreements:\n{}",
        disagreements.len(),
        disagreements.join("\n")
    );
    assert!(witnesses >= 80 && stored.len() < trials.len() * 9 / 10, "the sample is lopsided");
}

/// The changes that the server lets through.
fn cases(model: Server) -> Vec<Case> {
    let is_installable =
        |case: &Value| !items_of(&case["effects"]).contains(&json!("crd-update-rejected"));
    let case = |case: Value| Case {
        name: text_of(&case["name"]),
        model,
        old: Crd::new(case["old"].clone(), None),
        new: Crd::new(case["new"].clone(), None),
        samples: items_of(&case["probes"])
            .iter()
            .chain([&case["witness"]])
            .filter(|object| object.is_object())
            .cloned()
            .collect(),
    };
    changes()
        .into_iter()
        .chain(corpus("cel-changes.jsonl"))
        .chain(corpus("cel-implied.jsonl"))
        .chain([rule_beside_a_status()])
        .filter(is_installable)
        .map(case)
        .filter(|case| case.old.name == case.new.name)
        .filter(|case| {
            [&case.old, &case.new].iter().all(|crd| validity_on(model, &crd.document).is_empty())
        })
        .collect()
}

/// A new rule on `spec`, which some releases hold against a write to `/status`.
fn rule_beside_a_status() -> Value {
    let with_status = |schema| {
        let mut crd = crd_with_field(schema).document;
        let version = &mut crd["spec"]["versions"][0];
        version["subresources"] = json!({ "status": {} });
        version["schema"]["openAPIV3Schema"]["properties"]["status"] = json!({ "type": "object" });
        crd
    };
    json!({
        "name": "rule-beside-a-status",
        "old": with_status("type: integer"),
        "new": with_status("type: integer, x-kubernetes-validations: [{rule: self < 5}]"),
        "witness": { "apiVersion": "example.com/v1", "kind": "Widget", "spec": { "x": 9 }, "status": {} },
    })
}

fn trials(cases: &[Case]) -> Vec<Trial<'_>> {
    let (mut random, mut trials) = (seeded(), Vec::new());
    for case in cases {
        let witnesses = compat::compare_all(
            Servers::Between(case.model.release, case.model.release),
            &[&case.old],
            &[&case.new],
            &mut Operator::default(),
        )
        .into_iter()
        .filter_map(|finding| finding.witness);
        trials.extend(witnesses.map(|witness| Trial {
            case,
            object: witness.object,
            is_witness: true,
            update: witness.update,
        }));
        trials.extend(case.samples.last().map(|object| Trial {
            case,
            object: object.clone(),
            is_witness: false,
            update: None,
        }));
    }
    for _ in 0..fuzz_rounds(600) {
        let case = random.choice(cases).unwrap();
        let Some(mut object) = random.choice(&case.samples).cloned() else { continue };
        (0..random.u8(1..=2)).for_each(|_| mutate::object(&mut object, &mut random));
        trials.push(Trial { case, object, is_witness: false, update: None });
    }
    for (index, trial) in trials.iter_mut().enumerate() {
        trial.object["metadata"] = json!({ "name": format!("o{index}") });
    }
    trials
}

/// Creates or replaces the CRDs.
/// The server takes changes in order, so once a later CRD is served, these are too.
fn install<'a>(server: &ApiServer, crds: impl Iterator<Item = &'a Crd>) {
    for crd in crds {
        let (path, mut document) = (format!("{CRDS}/{}", crd.name), crd.document.clone());
        server.wait_until(&format!("it takes {}", crd.name), || match server.get(&path) {
            Ok(installed) => {
                document["metadata"] = installed["metadata"].clone();
                server.send("PUT", &path, &document).is_ok()
            }
            Err(_) => server.send("POST", CRDS, &document).is_ok(),
        });
    }
    let mut last = crd_with_field("type: string").document;
    let group = format!(
        "after-{}.example.com",
        text_of(&server.get(&format!("{CRDS}?limit=1")).unwrap()["metadata"]["resourceVersion"])
    );
    (last["metadata"]["name"], last["spec"]["group"]) =
        (json!(format!("widgets.{group}")), json!(group));
    server.send("POST", CRDS, &last).unwrap();
    server.wait_until("the CRDs are served", || {
        server.get(&format!("/apis/{group}/v1/widgets")).is_ok()
    });
}

impl Trial<'_> {
    fn name(&self) -> String {
        text_of(&self.object["metadata"]["name"])
    }

    fn version<'a>(&self, crd: &'a Crd) -> &'a Version {
        crd.version(text_of(&self.object["apiVersion"]).rsplit('/').next().unwrap()).unwrap()
    }

    fn collection(&self) -> String {
        let namespace = if self.case.old.scope() == Some(Scope::Namespaced) {
            "namespaces/default/"
        } else {
            ""
        };
        format!(
            "/apis/{}/{namespace}{}",
            text_of(&self.object["apiVersion"]),
            self.case.old.plural()
        )
    }

    /// Writes the status as a client of the old CRD would.
    fn create(&self, server: &ApiServer, crd: &Crd, name: &str) -> Answer {
        let mut object = self.object.clone();
        (object["metadata"]["name"], object["kind"]) = (json!(name), json!(crd.kind()));
        let mut created = server.send("POST", &self.collection(), &object)?;
        if let Some(status) = object.get("status")
            && [&self.case.old, crd].iter().all(|crd| self.version(crd).has_status_subresource)
        {
            created["status"] = status.clone();
            created =
                server.send("PUT", &format!("{}/{name}/status", self.collection()), &created)?;
        }
        Ok(created)
    }

    fn check_admission(&self, answer: &Answer) -> Result<(), String> {
        let (old, version) = (&self.case.old, self.version(&self.case.old));
        let verdict = self.case.model.admit(&self.object, version, None);
        if self.is_witness && answer.is_err() {
            return Err(format!("the old CRD refuses the witness: {answer:?}"));
        }
        agree("create", &verdict.violations, answer)?;
        let is_converted = old.storage().is_some_and(|storage| storage.name != version.name);
        match answer {
            Ok(stored) if !is_converted && contents(stored) != contents(&verdict.stored) => {
                Err(format!(
                    "the server stores {}, and the model {}",
                    contents(stored),
                    contents(&verdict.stored)
                ))
            }
            _ => Ok(()),
        }
    }

    fn check_fate(&self, server: &ApiServer, before: &Value, fate: &Fate) -> Result<(), String> {
        let path = format!("{}/{}", self.collection(), self.name());
        if let Some(update) = &self.update {
            let mut update = update.clone();
            update["metadata"] = before["metadata"].clone();
            return match server.send("PUT", &path, &update) {
                Err(message) if message.contains("is invalid") => Ok(()),
                answer => Err(format!("the witness's update {update} gets {answer:?}")),
            };
        }
        let unforgiven = |all: &[Violation]| {
            all.iter()
                .filter(|violation| !violation.forgiven)
                .chain(&fate.not_checked)
                .cloned()
                .collect::<Vec<_>>()
        };
        if before["spec"].is_object() && self.is_unrelated("paused") {
            let edit = json!({ "spec": { "paused": before["spec"]["paused"] != true } });
            agree(
                "spec edit",
                &unforgiven(&fate.on_spec_edit),
                &server.send("PATCH", &format!("{path}?dryRun=All"), &edit),
            )?;
        }
        if before["status"].is_object() && self.version(&self.case.new).has_status_subresource {
            let written = server.send(
                "PATCH",
                &format!("{path}/status?dryRun=All"),
                &json!({ "status": {} }),
            );
            agree("status write", &unforgiven(&fate.on_status_write), &written)?;
        }
        let labelled =
            server.send("PATCH", &path, &json!({ "metadata": { "labels": { "a": "b" } } }));
        let recreated = self.create(server, &self.case.new, &format!("{}-again", self.name()));
        agree("label edit", &unforgiven(&fate.on_label_edit), &labelled)?;
        agree("second create", &unforgiven(&fate.on_create), &recreated)?;

        let after = server.get(&path)?;
        for change in &fate.changes {
            let shown_by = if change.kind == ChangeKind::AlteredOnCreate {
                recreated.as_ref().ok()
            } else {
                Some(&after)
            };
            if let Some(object) = shown_by
                .map(contents)
                .filter(|object| object.pointer(&pointer(change)) != change.after.as_ref())
            {
                return Err(format!("the model expects {change:?}, and the server has {object}"));
            }
        }
        let (before, after) = (contents(before), contents(&after));
        let is_foreseen =
            |at: &String| fate.changes.iter().any(|change| at.starts_with(&pointer(change)));
        let is_kept = |at: &String| match before.pointer(at) {
            Some(Value::Object(_) | Value::Array(_)) => after.pointer(at).is_some(),
            value => after.pointer(at) == value,
        };
        match mutate::pointers(&before).into_iter().find(|at| !is_kept(at) && !is_foreseen(at)) {
            Some(at) => Err(format!("the model misses a change at {at}: {after}")),
            None if self.is_witness
                && fate.changes.is_empty()
                && labelled.is_ok()
                && recreated.is_ok() =>
            {
                Err("the witness is not harmed".into())
            }
            None => Ok(()),
        }
    }

    /// Whether both CRDs declare this field of `spec`, and say nothing else about it.
    fn is_unrelated(&self, field: &str) -> bool {
        [&self.case.old, &self.case.new].iter().all(|crd| {
            let text = crd.document.to_string();
            text.matches(field).count() == crd.versions.len()
                && !text.contains("Properties\":1")
                && !text.contains("maxProperties")
        })
    }
}

fn agree(request: &str, violations: &[Violation], answer: &Answer) -> Result<(), String> {
    if violations.iter().any(|violation| violation.cause() == Cause::NotChecked)
        || violations.is_empty() == answer.is_ok()
    {
        return Ok(());
    }
    Err(format!(
        "{request}: the model finds {violations:?}, and the server says {:?}",
        answer.as_ref().err()
    ))
}

/// Without what the server writes for itself. It leaves an empty name out of embedded metadata.
fn contents(object: &Value) -> Value {
    let mut object = object.clone();
    object.as_object_mut().unwrap().retain(|key, _| key != "metadata" && key != "kind");
    for pointer in mutate::pointers(&object).iter().filter(|pointer| pointer.ends_with("/metadata"))
    {
        if let Some(Value::Object(metadata)) = object.pointer_mut(pointer) {
            metadata.retain(|_, value| !value.is_null() && value != "");
        }
    }
    canonical_numbers(&mut object);
    object
}

fn pointer(change: &Change) -> String {
    let step = |step: &Step| match step {
        Step::Field(key) | Step::Key(key) => format!("/{}", mutate::pointer_step(key)),
        Step::Index(index) => format!("/{index}"),
        Step::Items | Step::Values => unreachable!("a change is at one value"),
    };
    change.path.steps().iter().map(step).collect()
}
