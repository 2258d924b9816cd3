//! What `export` does to a file, without a workspace.

use std::fs;

use serde_json::{Value, json};

use super::*;
use crate::{
    codec::yaml, diagnostic::Catalogue, model::crd::DERIVED_BY_KUBE, store::action,
    support::testing::changes,
};

fn crd(kind: &str, description: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let size = json!({ "description": description, "type": "integer" });
    let schema =
        json!({ "description": DERIVED_BY_KUBE, "properties": { "size": size }, "type": "object" });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{plural}.example.com") },
        "spec": {
            "group": "example.com",
            "names": { "kind": kind, "plural": plural },
            "scope": "Namespaced",
            "versions": [{ "name": "v1", "schema": { "openAPIV3Schema": schema }, "served": true, "storage": true }],
        },
    })
}

fn old(kind: &str) -> String {
    yaml::write(&crd(kind, "Old."))
}

fn new(kind: &str) -> String {
    yaml::write(&crd(kind, "New."))
}

/// The file afterwards, or `None` if it is gone. An error is the line of the obstacle.
fn export_bytes(
    settings: &str,
    name: &str,
    bytes: &[u8],
    crds: &[Value],
) -> Result<Option<Vec<u8>>, usize> {
    let folder = tempfile::tempdir().unwrap();
    let (root, path) = (folder.path(), folder.path().join(name));
    fs::write(&path, bytes).unwrap();
    let config = &Config::parse(settings, &Catalogue::new(Vec::new())).unwrap();
    let (inventory, snapshots) = (&Inventory::of_documents(crds), &Snapshots::new());
    let review = || Reviewer { root, config, inventory, snapshots }.review().unwrap();
    let mut first = review();
    if let Some(super::Unchecked::Unreadable { error, .. }) = first.unchecked.first() {
        return Err(error.line.unwrap());
    }
    match first.obstacles.first() {
        Some(Obstacle::Refused { refusal, .. }) => return Err(refusal.line),
        Some(_) => return Err(0),
        None => action::apply(&first.take_actions()).unwrap(),
    };
    assert!(review().curable.is_empty(), "a second export would write again");
    Ok(fs::read(path).ok())
}

/// `kinds` are today's CRDs, all with the new description.
fn export(more_settings: &str, text: &str, kinds: &[&str]) -> Result<String, usize> {
    let crds: Vec<_> = kinds.iter().map(|kind| crd(kind, "New.")).collect();
    let name = if text.starts_with("{\n") { "crds.json" } else { "crds.yaml" };
    let settings = format!("[[manifest]]\npath = '{name}'\n{more_settings}");
    let bytes = export_bytes(&settings, name, text.as_bytes(), &crds)?;
    Ok(String::from_utf8(bytes.unwrap()).unwrap())
}

#[track_caller]
fn assert_only_the_description_changes(more_settings: &str, text: &str) {
    assert_eq!(export(more_settings, text, &["Widget"]), Ok(text.replace("Old.", "New.")));
}

const FRAME: &str = "header = '{{- if .Values.crds }}'\nfooter = '{{- end }}'";
const ACCOUNT: &str = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: op\n";

#[test]
fn any_recorded_change_keeps_every_comment_and_otherwise_gives_a_fresh_file() {
    let mut random = fastrand::Rng::with_seed(20);
    for case in changes() {
        if case["old"]["metadata"] != case["new"]["metadata"] || case["verdict"] == "equivalent" {
            continue;
        }
        let (mut text, mut comments) = (String::new(), Vec::new());
        for line in yaml::write(&case["old"]).lines() {
            let comment = format!("# note {};", comments.len());
            let indentation = &line[..line.len() - line.trim_start().len()];
            match random.usize(..6) {
                0 => text += &format!("{indentation}{comment}\n{line}\n"),
                1 => text += &format!("{line} {comment}\n"),
                _ => text += &format!("{line}\n"),
            }
            if text.contains(&comment) {
                comments.push(comment);
            }
        }
        let crds = std::slice::from_ref(&case["new"]);
        let written =
            match export_bytes("[[manifest]]\npath = 'a.yaml'", "a.yaml", text.as_bytes(), crds) {
                Ok(bytes) => String::from_utf8(bytes.unwrap()).unwrap(),
                // Only a webhook that would be dropped may stand in the way.
                Err(line) => {
                    assert!(
                        line == 0 && text.contains("Webhook"),
                        "{}: line {line} of\n{text}",
                        case["name"]
                    );
                    continue;
                }
            };
        let left: Vec<_> =
            written.lines().filter_map(|line| Some(&line[line.find("# note")?..])).collect();
        assert_eq!(left, comments, "{}:\n{written}", case["name"]);
    }
}

#[test]
fn a_file_that_we_wrote_comes_out_as_a_new_one_would() {
    let with = |columns: Value, field: Value| {
        let mut crd = crd("Widget", "One line.");
        let version = &mut crd["spec"]["versions"][0];
        version["schema"]["openAPIV3Schema"]["properties"]["size"] = field;
        if !columns.is_null() {
            version["additionalPrinterColumns"] = columns;
        }
        crd.sort_all_objects();
        crd
    };
    let states = [
        with(Value::Null, json!({ "type": "string" })),
        with(
            json!([{ "name": "A" }]),
            json!({ "description": "Two\n\nlines.", "enum": ["a", "b"], "type": "string" }),
        ),
        with(
            json!([{ "jsonPath": ".a", "name": "B" }, { "name": "A" }]),
            json!({ "enum": ["c", "a"] }),
        ),
        with(
            json!([{ "name": "B" }]),
            json!({ "default": {}, "description": "# a\nb", "oneOf": [{ "required": ["a"] }] }),
        ),
    ];
    for (before, after) in
        states.iter().flat_map(|one| states.iter().map(move |other| (one, other)))
    {
        let (text, crds) = (yaml::write(before), std::slice::from_ref(after));
        let written =
            export_bytes("[[manifest]]\npath = 'a.yaml'", "a.yaml", text.as_bytes(), crds);
        assert_eq!(String::from_utf8(written.unwrap().unwrap()).unwrap(), yaml::write(after));
    }
}

#[test]
fn a_files_own_layout_stays() {
    let by_hand = old("Widget")
        .replace(
            "    kind: Widget\n    plural: widgets\n",
            "    {plural: widgets, kind: 'Widget'} # both\n",
        )
        .replace("  - name: v1", "  # GA\n  - name: v1 # since 0.3")
        .replace("Old.", "Old.   # why");
    assert_only_the_description_changes(
        "",
        &format!("# Licence\n---\n{by_hand}status: {{}}\n\n# End"),
    );
    let item = as_an_item(&old("Widget"));
    assert_only_the_description_changes("", &format!("kind: List\nitems:\n- kind: Secret\n{item}"));
}

#[test]
fn a_crd_with_anchors_is_written_whole() {
    let anchored = old("Widget").replace("description: Old.", "description: &text Old. # why");
    let text =
        anchored.replace("    served: true", "    deprecationWarning: *text\n    served: true");
    let written = export("", &text, &["Widget"]).unwrap();
    assert_eq!(written.matches("# why").count(), 1);
    assert!(written.contains("New.") && !written.contains("*text"), "{written}");
}

#[test]
fn the_encoding_the_mark_and_each_line_end_stay() {
    let text = format!("\u{feff}# é\r\n{}---\r{ACCOUNT}data:\n  a: |\n    b", old("Widget"));
    assert_only_the_description_changes("", &text);
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes));
    let crds = [crd("Widget", "New.")];
    let written = export_bytes("[[manifest]]\npath = 'a.yaml'", "a.yaml", &utf16(&text), &crds);
    assert_eq!(written, Ok(Some(utf16(&text.replace("Old.", "New.")))));
    let both = export("", &old("Widget").replace('\n', "\r\n"), &["Lamp", "Widget"]);
    assert_eq!(both, Ok(format!("{}---\n{}", new("Widget"), new("Lamp")).replace('\n', "\r\n")));
}

#[test]
fn actions_outside_the_frame_stay() {
    let framed = format!("{{{{- if .Values.crds }}}}\n{}{{{{- end }}}}\n", old("Widget"));
    let text = format!("{{{{- $name := .Release.Name }}}}\n{framed}{{{{ include \"rbac\" . }}}}\n");
    assert_only_the_description_changes(FRAME, &text);
    let both = export(FRAME, &text, &["Lamp", "Widget"]).unwrap();
    assert!(both.contains(&format!("---\n{}{{{{- end }}}}\n{{{{ include", new("Lamp"))), "{both}");
}

#[test]
fn a_frame_is_added_only_where_it_governs_nothing_else() {
    let framed = format!("{{{{- if .Values.crds }}}}\n{}{{{{- end }}}}\n", new("Widget"));
    assert_eq!(export(FRAME, &old("Widget"), &["Widget"]), Ok(framed.clone()));
    assert_eq!(
        export(FRAME, "{{- if .Values.crds }}\n{{- end }}\n", &["Widget"]),
        Ok(framed.clone())
    );
    assert_eq!(export(FRAME, &framed.replace("crds", "other"), &["Widget"]), Err(1));
    assert_eq!(export(FRAME, &format!("{}---\n{ACCOUNT}", new("Widget")), &["Widget"]), Err(1));
}

#[test]
fn a_new_crd_stands_outside_anothers_if() {
    let own = format!("{{{{- if .Values.gadgets }}}}\n{}{{{{- end }}}}\n", new("Gadget"));
    assert_eq!(
        export("", &format!("{own}---\n{ACCOUNT}"), &["Gadget", "Widget"]),
        Ok(format!("{own}---\n{}---\n{ACCOUNT}", new("Widget")))
    );
    let glued = own.replace("end }}", "end -}}");
    assert!(export("", &glued, &["Gadget", "Widget"]).is_err());
}

fn with_metadata(crd: &str, lines: &str) -> String {
    crd.replace("metadata:\n", &format!("metadata:\n{lines}\n"))
}

#[test]
fn metadata_that_we_did_not_render_stays() {
    for lines in [
        "  annotations:\n    helm.sh/resource-policy: keep",
        "  annotations: {a: 'b'} # by hand\n  finalizers: [a.b/c]\n  namespace: ops",
        "  labels:\n    a: {{ .Release.Name }}\n    {{ .Values.prefix }}/b: c",
        "  labels:\n    a: b\n    {{- include \"labels\" . | nindent 4 }}",
        "  {{- if .Values.a }}\n  labels:\n    a: b\n  {{- end }}",
        "  labels: {{- include \"labels\" . | nindent 4 }}\n    a: b",
        "  labels: {{ toJson .Values.labels }}",
    ] {
        for settings in ["", "keep = ['metadata.labels']"] {
            assert_only_the_description_changes(settings, &with_metadata(&old("Widget"), lines));
        }
    }
    let mut by_hand = crd("Widget", "Old.");
    by_hand["metadata"]["annotations"] = json!({ "a": "b" });
    by_hand.sort_all_objects();
    assert_only_the_description_changes("", &format!("{by_hand:#}\n"));
}

#[test]
fn our_labels_go_beside_the_files_own() {
    let guarded = "{{- with .Values.labels }}\n    {{- toYaml . | nindent 4 }}\n    {{- end }}";
    for (before, after) in [
        ("\n    a: b".to_owned(), "\n    a: b\n    ours: x".to_owned()),
        (" {a: b}".to_owned(), "\n    a: b\n    ours: x".to_owned()),
        (format!("\n    a: b\n    {guarded}"), format!("\n    ours: x\n    a: b\n    {guarded}")),
        (format!("\n    {guarded}"), format!("\n    ours: x\n    {guarded}")),
    ] {
        for keep in ["", "keep = ['metadata.labels']"] {
            let text = with_metadata(&old("Widget"), &format!("  labels:{before}"));
            assert_eq!(
                export(&format!("labels.ours = 'x'\n{keep}"), &text, &["Widget"]),
                Ok(with_metadata(&new("Widget"), &format!("  labels:{after}")))
            );
        }
    }
    let own_value = with_metadata(&old("Widget"), "  labels:\n    ours: y");
    assert_only_the_description_changes(
        "labels.ours = 'x'\nkeep = ['metadata.labels']",
        &own_value,
    );
}

#[test]
fn where_a_label_could_break_the_chart_only_the_rest_is_written() {
    for lines in [
        "  {{- if .Values.a }}\n  labels:\n    a: b\n  {{- end }}",
        "  {{- with .Values.a }}\n  labels:\n    {{- toYaml . | nindent 4 }}\n  {{- end }}",
        "  labels:\n    {{- toYaml .Values.labels | nindent 4 }}",
        "  labels:\n    {{- include \"labels\" . | nindent 4 }}",
        "  labels:\n    a: b\n{{ include \"labels\" . | indent 4 }}",
        "  labels: {{- include \"labels\" . | nindent 4 }}\n    a: b",
        "  labels: {{ toJson .Values.labels }}",
    ] {
        assert_only_the_description_changes(
            "labels.ours = 'x'",
            &with_metadata(&old("Widget"), lines),
        );
    }
}

#[test]
fn a_value_that_helm_decides_stays() {
    for (from, to) in [
        ("served: true", "served: {{ .Values.serve }}"),
        ("storage: true", "storage: {{ eq .Values.stored \"v1\" }}"),
        ("served: true", "deprecated: {{ .Values.old }}\n    served: true"),
    ] {
        assert_only_the_description_changes("", &old("Widget").replace(from, to));
    }
}

fn as_an_item(crd: &str) -> String {
    yaml::edit::indented(crd, 2).replacen(' ', "-", 1)
}

#[test]
fn a_crd_is_found_in_a_template_however_it_is_wrapped() {
    let item = as_an_item(&old("Widget"));
    let job = "- kind: Job\n  spec:\n    image: {{ .Values.image }}\n";
    let bare = item.replace("  kind: CustomResourceDefinition\n", "");
    let mut sorted = crd("Widget", "Old.");
    sorted.sort_all_objects();
    for body in [
        format!("kind: List\nitems:\n{job}{item}"),
        format!("items:\n{}kind: 'List'\n", yaml::edit::indented(&item, 2)),
        format!("kind: CustomResourceDefinitionList\nitems:\n{bare}"),
        format!("kind: List\nitems:\n{{{{- if .Values.a }}}}\n{item}{{{{- end }}}}\n{job}"),
        yaml::edit::indented(&old("Widget"), 2),
        format!("{sorted:#}\n"),
    ] {
        let text = format!("{{{{- if .Values.crds }}}}\n{body}{{{{- end }}}}\n");
        assert_only_the_description_changes("helm = true", &text);
    }
    let either =
        format!("{{{{ if .a }}}}\n{ACCOUNT}{{{{ else }}}}\n{}{{{{ end }}}}\n", old("Widget"));
    assert_eq!(export("", &either, &["Widget"]), Err(7));
    let decided = item.replace("Namespaced", "{{ .Values.scope }}");
    assert_eq!(export("", &format!("kind: List\nitems:\n{decided}"), &["Widget"]), Err(12));
}

#[test]
fn no_edit_reaches_a_neighbour_through_an_alias() {
    let ours = as_an_item(&old("Widget")).replace("size:", "size: &size");
    let theirs = as_an_item(&old("Gizmo").replace("example.com", "example.org"));
    let line = 3 + ours.lines().count();
    for neighbour in [
        "- kind: ConfigMap\n  data: *size\n".to_owned(),
        "- kind: ConfigMap\n  data:\n    <<: *size\n".to_owned(),
        theirs.replace("size:", "shared: *size\n            size:"),
    ] {
        let list = format!("kind: List\nitems:\n{ours}{neighbour}");
        assert_eq!(export("", &list, &["Widget"]), Err(line), "{list}");
        let template = format!("{list}{{{{ include \"rbac\" . }}}}\n");
        assert_eq!(export("", &template, &["Widget"]), Err(line), "{template}");
    }
    let unchanged = as_an_item(&old("Widget")).replace("names:", "names: &names");
    let list = format!("kind: List\nitems:\n{unchanged}- kind: ConfigMap\n  data: *names\n");
    assert_only_the_description_changes("", &list);
}

#[test]
fn a_file_that_cannot_be_read_or_has_no_crd_of_ours_is_not_written() {
    let conflict = old("Widget").replace("spec:\n", "<<<<<<< HEAD\nspec:\n");
    let patch = old("Widget").split("spec:").next().unwrap().to_owned();
    for (text, line) in [
        (conflict.clone(), 5),
        (format!("{{{{- if .Values.crds }}}}\n{conflict}{{{{- end }}}}\n"), 6),
        ("# Operator\n\nIt has a CustomResourceDefinition.\n".to_owned(), 3),
        (format!("# Ours.\n{ACCOUNT}"), 2),
        (old("Gizmo").replace("example.com", "example.org"), 1),
        (patch.clone(), 1),
    ] {
        assert_eq!(export("", &text, &["Widget"]), Err(line), "{text}");
    }
    assert_only_the_description_changes("", &format!("{patch}---\n{}", old("Widget")));
}

#[test]
fn a_crd_that_is_gone_leaves_its_comments_and_the_other_documents() {
    let [gadget, lamp, widget] = ["Gadget", "Lamp", "Widget"].map(new);
    let all = format!("{gadget}---\n{lamp}---\n{widget}");
    assert_eq!(export("", &all, &["Widget"]), Ok(widget.clone()));
    assert_eq!(export("", &all, &["Gadget"]), Ok(gadget.clone()));
    let commented = format!("{widget}---\n{}---\n{ACCOUNT}", lamp.replace("spec:", "spec: # ours"));
    assert_eq!(export("", &commented, &["Widget"]), Ok(format!("{widget}# ours\n---\n{ACCOUNT}")));
    let labelled = all.replacen("metadata:\n", "metadata:\n  labels: {a: b}\n", 1);
    assert_eq!(export("", &labelled, &["Widget"]), Err(4));
    assert!(
        export("labels.a = 'b'", &labelled, &["Widget"]).is_ok_and(|it| !it.contains("Gadget"))
    );
}

#[test]
fn json_keeps_the_items_that_are_not_ours() {
    let list = |items: &[(&str, &str)]| {
        let item = |(kind, description): &(&str, &str)| {
            serde_yaml::to_value(crd(kind, description)).unwrap()
        };
        json(&Vec::from_iter(Vec::from_iter(items.iter().map(item)).iter()))
    };
    let both = list(&[("Gadget", "New."), ("Widget", "New.")]);
    assert_eq!(export("", &list(&[("Gadget", "Old.")]), &["Gadget", "Widget"]), Ok(both.clone()));
    assert_eq!(
        export("", &list(&[("Lamp", "Old."), ("Gadget", "Old.")]), &["Gadget", "Widget"]),
        Ok(both.clone())
    );
    assert_eq!(
        export("", &list(&[("Lamp", "Old."), ("Oven", "Old.")]), &["Gadget", "Widget"]),
        Ok(both.clone())
    );
    let secret = |text: &str| text.replace("\"items\": [", "\"items\": [ {\"kind\":\t\"Secret\"},");
    let before = list(&[("Gadget", "Old."), ("Lamp", "Old.")]);
    assert_eq!(export("", &secret(&before), &["Gadget", "Widget"]), Ok(secret(&both)));
}

#[test]
fn only_the_file_that_we_wrote_for_a_crd_is_deleted_with_it() {
    let is_deleted = |name: &str, text: &str| {
        let settings = "[[manifest]]\npath = '{plural}.yaml'\nheader = '# Licence'";
        export_bytes(settings, name, text.as_bytes(), &[crd("Widget", "New.")]).unwrap().is_none()
    };
    let ours = format!("# Licence\n{}", old("Gadget"));
    assert!(is_deleted("gadgets.yaml", &ours));
    assert!(!is_deleted("legacy.yaml", &ours) && !is_deleted("legacy.yaml", &old("Widget")));
    assert!(!is_deleted("gadgets.yaml", &format!("{ours}# Keep until 2.0.\n")));
    assert!(!is_deleted("gadgets.yaml", &ours.replace(DERIVED_BY_KUBE, "By hand.")));
    assert!(!is_deleted("gadgets.yaml", ours.split("spec:").next().unwrap()));
}
