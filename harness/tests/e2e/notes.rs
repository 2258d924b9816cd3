//! Upgrade notes, as an operator's users read them.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::{
    helm::CHART,
    project::{Project, Run, path_with},
    versions::widgets,
};

fn object(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

fn notes(project: &Project, [old, new]: [&Value; 2]) -> Run {
    project
        .write("old.json", &old.to_string())
        .write("new.json", &new.to_string())
        .check("diff old.json new.json --format notes")
}

#[test]
fn they_say_what_to_do_what_breaks_and_what_is_new_and_users_text_stays_text() {
    let project = Project::empty("notes");
    let old = object(
        json!({ "port": { "type": "integer" }, "mode": { "type": "string", "enum": ["a", "b"] }, "name": { "type": "string" } }),
    );
    let rule =
        json!([{ "rule": "self.size() < 9", "message": "a name has at most 8 <b>letters</b>." }]);
    let new = object(json!({
        "ports": { "type": "array", "items": { "type": "integer" } },
        "mode": { "type": "string", "enum": ["a", "b", "c"], "description": "How." },
        "name": { "type": "string", "x-kubernetes-validations": rule },
    }));
    project.write(
        "crd-check.toml",
        "[[waiver]]\nrule = 'field-removed'\ncrd = '*'\npath = 'spec.port'\nreason = 'For authors.'\nlink = 'https://example.com/ports'\n\
         migration = \"Move it to `ports`, <i>first</i>:\\n```yaml\\nports: [80]\\n```\"",
    );
    let run = notes(&project, [&widgets(&[("v1", old)]), &widgets(&[("v1", new)])]).fails();
    assert!(run.stderr.contains("cel-rule-added"), "the author learns why it fails");
    assert_snapshot!(run.stdout, @r#"
    ## Upgrade notes

    ### Before you upgrade

    1. **Save the values of removed fields.** The new CRDs hide them at once, and the next write erases them.

       ```sh
       kubectl get widgets.example.com --all-namespaces --output yaml > before-upgrade.yaml
       ```

    2. **Apply the new CRDs,** and do not start the new operator yet. The old CRDs refuse the new fields and values.

    3. **Edit your manifests and objects,** if they use anything that is now refused or lost.

       - **Widget** `spec.port`:

         Move it to `ports`, &lt;i&gt;first&lt;/i&gt;:

         ```yaml
         ports: [80]
         ```

         See <https://example.com/ports>.

    ### What is now refused or lost

    - **Widget** `spec.name`: now checked: a name has at most 8 &lt;b&gt;letters&lt;/b&gt;.
    - **Widget** `spec.port`: removed. Stored objects lose the value, and manifests that set it are refused.

    ### What is new

    - **Widget** `spec.mode`: also accepts `"c"`.
    - **Widget** `spec.ports`.

    ### Rolling back

    Whether the old operator can read the objects that the new release leaves was **not checked**.

    Going back to the old CRDs has this cost:

    - Your objects do not get the values of removed fields back, once they were written.
    - Your objects lose what was set in the new fields.
    - The old CRDs refuse objects with values that only the new ones accept.
    "#);
}

#[test]
fn a_move_of_storage_comes_last_and_decides_whether_a_rollback_works() {
    let project = Project::empty("notes-storage");
    let [v1, v2] = ["v1", "v2"].map(|name| (name, object(json!({}))));
    let [only_v1, stores_v1, stores_v2, only_v2] =
        [vec![v1.clone()], vec![v1.clone(), v2.clone()], vec![v2.clone(), v1], vec![v2]]
            .map(|versions| widgets(&versions));
    assert_snapshot!(notes(&project, [&only_v1, &stores_v2]).passes().stdout, @r#"
    ## Upgrade notes

    As far as the CRDs show, there is nothing to do before you upgrade.

    ### After you upgrade

    1. **Migrate storage.** Your objects are stored as `v2` only from their next write. Rewrite them all, before a later release drops `v1`:

       ```sh
       kubectl get widgets.example.com --all-namespaces --output json | kubectl replace --filename -
       kubectl patch crd widgets.example.com --subresource status --type merge --patch '{"status":{"storedVersions":["v2"]}}'
       ```

    ### What is new

    - **Widget**: `v2` is now served.

    ### Other changes

    - **Widget**: objects are now stored as `v2`, in place of `v1`.

    ### Rolling back

    **A rollback does not work** once the new CRDs are applied. They store objects as `v2`, which the old CRDs lack, so the cluster refuses those.

    Whether the old operator can read the objects that the new release leaves was **not checked**.

    Going back to the old CRDs has this cost:

    - Server-side apply fails on objects that were written through the new version, until their `managedFields` are cleared.
    "#);
    let both_have_it = notes(&project, [&stores_v1, &stores_v2]).stdout;
    assert!(
        both_have_it.ends_with("**not checked**.\n") && !both_have_it.contains("does not work")
    );
    assert_snapshot!(notes(&project, [&stores_v2, &only_v2]).stdout, @"
    ## Upgrade notes

    ### Before you upgrade

    1. **Stop using `v1`.** Apply the manifests of your objects through a version that stays, since server-side apply fails while their `managedFields` name `v1`. If a CRD's `status.storedVersions` lists `v1`, rewrite its objects, and then take `v1` out of that list:

       ```sh
       kubectl get widgets.example.com --all-namespaces --output json | kubectl replace --filename -
       kubectl edit crd widgets.example.com --subresource status
       ```

    ### What is now refused or lost

    - **Widget**: `v1` is no longer served. Manifests and clients that name it fail.

    ### Rolling back

    Whether the old operator can read the objects that the new release leaves was **not checked**.
    ");
}

#[test]
fn they_say_so_when_nothing_changed_and_need_a_comparison() {
    let (project, crd) = (Project::empty("notes-unchanged"), widgets(&[("v1", object(json!({})))]));
    assert_eq!(
        notes(&project, [&crd, &crd]).passes().stdout,
        "## Upgrade notes\n\nThe CRDs have not changed.\n"
    );
    assert!(
        project.check("lint new.json --format notes").cannot_check().contains("need a comparison")
    );
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn they_give_the_command_for_crds_that_helm_does_not_apply() {
    let project = Project::empty("notes-chart");
    for (side, fields) in [("old", json!({})), ("new", json!({ "color": { "type": "string" } }))] {
        let crd = serde_yaml::to_string(&widgets(&[("v1", object(fields))])).unwrap();
        project
            .write(&format!("{side}/Chart.yaml"), CHART)
            .write(&format!("{side}/crds/crd.yaml"), &crd);
    }
    let path = path_with(std::env::var_os("KUBEBUILDER_ASSETS").unwrap());
    assert_snapshot!(Run::of(project.checker("diff old new --format notes").env("PATH", path)).passes().stdout, @r#"
    ## Upgrade notes

    ### Before you upgrade

    1. **Apply the CRDs by hand,** since `helm upgrade` does not apply `widgets.example.com`. `CHART` is the new version of `demo`. Add the values and the namespace that you give to `helm upgrade`.

       ```sh
       folder=$(mktemp -d)
       helm template CHART --include-crds --output-dir "$folder"
       kubectl apply --server-side --force-conflicts --filename "$folder"/demo/crds
       ```

    ### What is new

    - **Widget** `spec.color`.

    ### Rolling back

    Whether the old operator can read the objects that the new release leaves was **not checked**.

    Going back to the old CRDs has this cost:

    - Your objects lose what was set in the new fields.
    "#);

    std::fs::rename(project.root.join("old/crds"), project.root.join("old/templates")).unwrap();
    let path = path_with(std::env::var_os("KUBEBUILDER_ASSETS").unwrap());
    let moved =
        Run::of(project.checker("diff old new --format notes").env("PATH", path)).fails().stdout;
    assert!(
        moved.contains("1. **Protect your objects.**")
            && moved.contains("2. **Apply the CRDs by hand,**"),
        "{moved}"
    );
}
