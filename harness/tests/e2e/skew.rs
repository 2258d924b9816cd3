//! The last release's serde against today's: what is found.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use serde_json::Value;

use crate::project::{DERIVE, NEW, PRELUDE, Project, Run};

pub const RULES: [&str; 5] = [
    "upgrade-unreadable",
    "upgrade-changes-meaning",
    "rollback-unreadable",
    "rollback-unreadable-if-used",
    "skew-not-checked",
];

/// A package that was released with the first source, and has the second now.
pub fn released(name: &str, [old, new]: [&str; 2]) -> Project {
    let project = Project::package(name, NEW, "");
    project.write("src/lib.rs", old).check("--accept");
    project.release("v1.0.0").write("src/lib.rs", new).check("--accept");
    project.commit();
    project
}

pub const CORPUS: [&str; 2] =
    [include_str!("../corpus/skew/old.rs"), include_str!("../corpus/skew/new.rs")];

pub fn of_skew(run: &Run) -> Vec<Value> {
    let findings = run.report()["findings"].take();
    findings.as_array().unwrap().iter().filter(|own| own["group"] == "skew").cloned().collect()
}

pub fn lines(findings: &[Value], keys: &str) -> BTreeSet<String> {
    let line =
        |own: &Value| Vec::from_iter(keys.split(' ').filter_map(|key| own[key].as_str())).join(" ");
    findings.iter().map(line).collect()
}

#[test]
fn each_change_of_the_corpus_gets_its_verdict_and_the_notes_tell_users() {
    let project = released("skew-corpus", CORPUS);
    let findings = of_skew(&project.json("--release").fails());
    let cases: Value = serde_json::from_str(include_str!("../corpus/skew/expected.json")).unwrap();
    let faulty = cases.as_object().unwrap().iter().filter(|(_, case)| case["verdict"] != "healthy");
    let expected = faulty
        .map(|(crd, case)| format!("{crd} {} {}", case["verdict"], case["path"]).replace('"', ""));
    assert_eq!(lines(&findings, "crd rule path"), expected.collect());

    let told = findings.iter().map(|own| {
        format!(
            "{} {}: {}\n",
            own["severity"],
            own["cause"]["item"],
            own["message"].as_str().unwrap()
        )
    });
    assert_snapshot!(String::from_iter(told), @r#"
    "error" "api::freerenamed::Tuning::max_workers": `spec.tuning.maxWorkers`: the new operator passes over a value that v1.0.0 read; stored objects keep it, and it has no effect
    "error" "api::freerequired::Tuning::mode": `spec.tuning.mode`: the new operator cannot read an object that v1.0.0 read: missing field `mode`; after the upgrade, one such object fails every list and watch
    "error" "api::hiddendefault::WidgetSpec::replicas": `spec.replicas`: serde's default was `3` in v1.0.0, and is now `1`; every stored object that lacks the field changes its meaning
    "error" "api::stricter::WidgetSpec::owner": `spec.owner`: the new operator cannot read an object that v1.0.0 read: not allowed; after the upgrade, one such object fails every list and watch
    "note" "api::specvariant::WidgetSpec::engine": `spec.engine`: v1.0.0 cannot read an object that users may now write: unknown variant `Turbine`, expected `Steam` or `Diesel`; after a rollback, one such object fails every list and watch
    "note" "api::statusoptional::WidgetStatus::ready": `status.ready`: v1.0.0 cannot read a status that the new operator can write: missing field `ready`; after a rollback, one such object fails every list and watch
    "note" "api::statusvariant::WidgetStatus::phase": `status.phase`: v1.0.0 cannot read a status that the new operator can write: unknown variant `Draining`, expected `Pending` or `Ready`; after a rollback, one such object fails every list and watch
    "#);
    let notes = project.check("--release --format notes").fails().stdout;
    let (before, rest) = notes.split_once("### What is new").unwrap();
    assert_snapshot!(before.to_owned() + &rest[rest.find("### Rolling back").unwrap()..], @r#"
    ## Upgrading from v1.0.0

    ### Before you upgrade

    1. **Correct stored objects before the new operator starts.** It cannot read these, and one such object stops its work on all of that kind:

       - **`widgets.freerequired.example.com`** without `spec.tuning.mode`.
       - **`widgets.stricter.example.com`** with a value like `""` in `spec.owner`.

    2. **Set the old default** in each object that lacks the field, if it is to stay as it is:

       - **`widgets.hiddendefault.example.com`** `spec.replicas: 3`

    3. **Edit your manifests and objects,** if they use anything that is now refused or lost.

    ### What is now refused or lost

    - **`widgets.freerenamed.example.com`** `spec.tuning.maxWorkers`: the operator no longer reads it.
    - **`widgets.freerequired.example.com`** `spec.tuning.mode`: the operator now needs it.
    - **`widgets.hiddendefault.example.com`** `spec.replicas`: the default was `3`, and is now `1`, for stored objects too.
    - **`widgets.stricter.example.com`** `spec.owner`: the operator can no longer read a value like `""`.

    ### Rolling back

    **A rollback can stop the old operator,** whatever you set. It cannot read a status that the new operator may write, and one such object stops its work on all of that kind:

    - **`widgets.statusoptional.example.com`** without `status.ready`.
    - **`widgets.statusvariant.example.com`** with `"Draining"` in `status.phase`.

    **A rollback stops the old operator if you use what is new.** It cannot read these objects, and one such object stops its work on all of that kind:

    - **`widgets.specvariant.example.com`** with `"Turbine"` in `spec.engine`.

    To roll back, stop the new operator, and apply the old CRDs. Correct each such object before you start the old operator:

    ```sh
    kubectl edit widgets.specvariant.example.com NAME
    kubectl edit widgets.statusoptional.example.com NAME --subresource status
    kubectl edit widgets.statusvariant.example.com NAME --subresource status
    ```

    Going back to the old CRDs has this cost:

    - The old CRDs refuse `widgets.specvariant.example.com` objects with values that only the new ones accept.
    "#);
}

/// The two sources that `changes.txt` describes, and the findings that they must give.
pub fn own_cases() -> ([String; 2], BTreeSet<String>) {
    const FREE_FORM: &str = "fn free_form(_: &mut schemars::SchemaGenerator) -> schemars::Schema { \
        schemars::json_schema!({ \"type\": \"object\", \"x-kubernetes-preserve-unknown-fields\": true }) }\n";
    let (mut sources, mut expected) =
        ([(); 2].map(|()| format!("{PRELUDE}{FREE_FORM}")), BTreeSet::new());
    for (number, case) in
        include_str!("../corpus/skew/changes.txt").split("\n## ").skip(1).enumerate()
    {
        let (verdicts, code): (Vec<_>, Vec<_>) =
            case.lines().skip(1).partition(|line| line.starts_with("=> "));
        expected.extend(
            verdicts.iter().map(|line| format!("widgets.case{number}.example.com {}", &line[3..])),
        );
        let status = if case.contains("struct Status") { ", status = \"Status\"" } else { "" };
        let spec = format!(
            "#[derive(CustomResource)] @ #[kube(group = \"case{number}.example.com\", version = \"v1\", kind = \"Widget\", \
             namespaced{status})] struct Spec"
        );
        for (source, other) in sources.iter_mut().zip(["+ ", "- "]) {
            let own = code
                .iter()
                .filter(|line| !line.starts_with(other))
                .map(|line| line.trim_start_matches(['+', '-']));
            let text =
                Vec::from_iter(own).join("\n").replace("@ struct Spec", &spec).replace('@', DERIVE);
            let text = text.replace("FREE", "#[schemars(schema_with = \"free_form\")]");
            let text = text.replace("struct ", "pub struct ").replace("enum ", "pub enum ");
            *source += &format!("pub mod case{number} {{ use super::*;\n{text}\n}}\n");
        }
    }
    (sources, expected)
}

#[test]
fn other_changes_of_each_kind_are_found_and_their_near_misses_are_silent() {
    let ([old, new], expected) = own_cases();
    let found = lines(
        &of_skew(&released("skew-own", [&old, &new]).json("--release").fails()),
        "crd rule path",
    );
    let (missed, false_alarms) =
        (Vec::from_iter(&expected - &found), Vec::from_iter(&found - &expected));
    assert!(
        missed.is_empty() && false_alarms.is_empty(),
        "missed: {missed:#?}\nfalse: {false_alarms:#?}"
    );
}
