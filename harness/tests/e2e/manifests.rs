//! The files that a project ships.

use insta::assert_snapshot;

use crate::project::{NEW, Project, Run, resource};

fn two_crds(name: &str) -> Project {
    Project::package(name, NEW, &[resource("Widget", "size: u16"), resource("Gadget", "")].concat())
}

#[test]
fn missing_stale_and_orphaned_manifests_fail_until_they_are_exported() {
    let project = two_crds("shipped");
    project.write(
        "crd-check.toml",
        "snapshots = false\n[[manifest]]\npath = 'crds/{plural}.yaml'\nheader = '# Licence'\nlabels = { app = 'w' }\n\
         [[manifest]]\npath = 'all.json'\n",
    );
    assert_snapshot!(project.json("").fails().table("findings", "rule file"), @"
    manifest-missing all.json
    manifest-missing crds/gadgets.yaml
    manifest-missing crds/widgets.yaml
    ");
    assert_snapshot!(project.check("export").passes().stdout, @"
    created crds/gadgets.yaml
    created crds/widgets.yaml
    created all.json

    2 CRDs: no findings
    checked: manifests
    ");
    project.check("").passes();
    let text = project.read("crds/widgets.yaml");
    assert!(
        text.starts_with("# Licence\napiVersion")
            && text.contains("  labels:\n    app: w\n")
            && !project.has("snapshots")
    );

    project.edit("src/lib.rs", "size: u16", "size: u8").edit(
        "src/lib.rs",
        &resource("Gadget", ""),
        "",
    );
    assert_snapshot!(project.json("").fails().table("findings", "rule file path"), @"
    manifest-orphaned all.json
    manifest-orphaned crds/gadgets.yaml
    manifest-stale crds/widgets.yaml spec.size
    manifest-stale all.json spec.size
    ");
    project.check("--accept").passes();
    project.check("").passes();
    assert!(!project.has("crds/gadgets.yaml"));
}

#[test]
fn init_proposes_the_existing_file_and_an_export_of_it_changes_only_what_changed() {
    let project = two_crds("adopted");
    let crdgen = "use kube::CustomResourceExt; fn main() { \
        print!(\"{}\", serde_json::json!([api::Widget::crd(), api::Gadget::crd()].map(|it| serde_json::to_string(&it).unwrap()))) }";
    let printed: Vec<String> = serde_json::from_str(
        &project.write("src/bin/gen.rs", crdgen).cargo("run --bin gen").passes().stdout,
    )
    .unwrap();
    let yaml = |json: &String| {
        serde_yaml::to_string(&serde_yaml::from_str::<serde_yaml::Value>(json).unwrap()).unwrap()
    };
    let shipped = printed.iter().map(yaml).collect::<Vec<_>>().join("---\n");
    project.write("deploy/crds.yaml", &shipped).check("init").passes();
    assert_snapshot!(project.read("crd-check.toml"), @r#"
    [[manifest]]
    path = "deploy/crds.yaml"

    # For an API reference from your doc comments, uncomment this and run `export`.
    # [[reference]]
    # path = "docs/api.md"
    "#);
    project.check("").passes();

    project.edit("src/lib.rs", "size", "sizes").check("export").passes();
    assert_eq!(project.read("deploy/crds.yaml"), shipped.replace("size", "sizes"));
}

#[test]
fn a_bad_path_or_a_shared_file_is_refused_and_nothing_is_written() {
    let project = two_crds("refused-paths");
    project.write("install.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n");
    let refusal = |path: &str| {
        let settings =
            format!("[[manifest]]\npath = 'good/{{name}}.yaml'\n[[manifest]]\npath = '{path}'");
        let before = project.write("crd-check.toml", &settings).files();
        let report = project.json("export").fails().table("findings", "group line message");
        assert_eq!(project.files(), before);
        report.lines().next().unwrap().to_owned()
    };
    assert_snapshot!(refusal("../outside.yaml"), @"config 4 the manifest path `../outside.yaml` leaves the repository");
    assert_snapshot!(refusal("{group}.yaml"), @"config 4 `gadgets.example.com` and `widgets.example.com` would both be written to `example.com.yaml`");
    assert_snapshot!(refusal("install.yaml"), @"config 1 install.yaml cannot be written: it holds none of our CRDs, and line 1 starts something else");
}

#[test]
fn under_p_only_the_selected_crds_of_a_shared_file_are_checked_and_written() {
    let members =
        [("a", &*resource("Widget", "size: u16")), ("b", &resource("Gadget", "dial: u16"))];
    let project = Project::workspace("partly-shipped", &members);
    project.write(
        "crd-check.toml",
        "snapshots = false\n[[manifest]]\npath = 'all.yaml'\n[[manifest]]\npath = 'all.json'",
    );
    assert!(project.json("export -p a").fails().table("findings", "help").contains("without `-p`"));
    assert!(!project.has("all.yaml"));
    project.check("export").passes();
    let shipped =
        project.edit("all.yaml", "kind: Gadget\n", "kind:   Gadget # by hand\n").read("all.yaml");

    project.edit("a/src/lib.rs", "size", "sizes").edit("b/src/lib.rs", "dial", "dials");
    assert_snapshot!(project.json("-p a").fails().table("findings", "rule file path"), @"
    manifest-stale all.yaml spec.size
    manifest-stale all.json spec.size
    manifest-stale all.yaml spec.sizes
    manifest-stale all.json spec.sizes
    ");
    project.check("export -p a").passes();
    assert_eq!(project.read("all.yaml"), shipped.replace("size", "sizes"));
    project.append("a/src/lib.rs", &resource("Gizmo", "")).check("export -p a").passes();
    assert_snapshot!(project.json("").fails().table("findings", "file crd path"), @"
    all.yaml gadgets.example.com spec.dial
    all.json gadgets.example.com spec.dial
    all.yaml gadgets.example.com spec.dials
    all.json gadgets.example.com spec.dials
    ");
}

#[test]
fn a_shipped_webhook_or_helm_action_is_never_dropped() {
    let project = Project::package("shipped-webhook", NEW, &resource("Widget", ""));
    project.write(
        "crd-check.toml",
        "[[manifest]]\npath = 'crd.yaml'\nheader = '{{- if .Values.crds }}'\nfooter = '{{- end }}'",
    );
    project.check("--accept").passes();
    let exported = project.read("crd.yaml");
    let refusal = |from: &str, to: &str| {
        let before = project.write("crd.yaml", &exported).edit("crd.yaml", from, to).files();
        project.check("--accept").fails();
        let report = project.json("export").fails().table("findings", "rule line message");
        assert_eq!(project.files(), before);
        report.lines().next().unwrap().to_owned()
    };
    let webhook = "\nspec:\n  conversion:\n    strategy: Webhook\n";
    assert_snapshot!(refusal("\nspec:\n", webhook), @"conversion-dropped 7 crd.yaml has a conversion webhook, which the rendered CRD lacks");
    assert_snapshot!(refusal("\nspec:\n", &format!("{webhook}<<<<<<< HEAD\n")), @"manifest-stale 9 the manifest cannot be read: crd.yaml:9: a git conflict marker");
    for label in ["{{ .Release.Name }}", "\"{{ .Release.Name }}\""] {
        let labels = format!("\nmetadata:\n  labels:\n    a: {label}\n");
        let labelled = exported.replace("\nmetadata:\n", &labels);
        project
            .write("crd.yaml", &labelled.replace("Namespaced", "Cluster"))
            .check("export")
            .passes();
        assert_eq!(project.read("crd.yaml"), labelled);
    }
}

#[test]
fn a_file_that_may_be_anothers_is_reported_and_not_deleted() {
    let project = Project::package("strays", NEW, &resource("Widget", ""));
    project
        .write("crd-check.toml", "[[manifest]]\npath = 'crds/{plural}.yaml'")
        .check("--accept")
        .passes();
    let sibling = project.read("crds/widgets.yaml").replace("idget", "indow");
    project.write("crds/cut.yaml", &format!("{sibling}\"")).write("crds/windows.yaml", &sibling);
    let before = project.files();
    assert_snapshot!(project.json("export").fails().table("findings", "severity rule file help"), @"
    error manifest-orphaned crds/windows.yaml delete the file, or name its CRD in `ignore`
    warning manifest-orphaned crds/cut.yaml correct the file, or delete it
    ");
    assert_eq!(project.files(), before);
}

#[test]
fn a_page_without_our_mark_is_not_written_over() {
    let project = two_crds("guide");
    project.write("docs/widgets.md", "# Widgets\n\nA guide.\n");
    let before =
        project.write("crd-check.toml", "[[reference]]\npath = 'docs/{plural}.md'").files();
    assert_snapshot!(project.json("export").fails().table("findings", "rule file line"), @"
    invalid-setting docs/widgets.md 1
    reference-stale docs/gadgets.md 1
    ");
    assert_eq!(project.files(), before);

    project.write("crd-check.toml", "[[reference]]\npath = 'all'\n[[manifest]]\npath = 'all'");
    assert!(project.check("export").cannot_check().contains("would both write all"));
    assert!(!project.has("all"));
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_links_and_line_ends_and_is_named_as_the_settings_name_it() {
    let project = two_crds("linked").nest("operator");
    project.write(
        "crd-check.toml",
        "[[manifest]]\npath = '../crds.yaml'\n[[reference]]\npath = 'api.md'",
    );
    assert!(project.check("export").passes().stdout.starts_with("created ../crds.yaml\n"));
    std::fs::hard_link(project.root.join("../crds.yaml"), project.root.join("same")).unwrap();
    let page = project.edit("api.md", "\n", "\r\n").read("api.md");
    project.edit("src/lib.rs", "size", "width").check("export").passes();
    assert!(project.read("same").contains("width"));
    assert_eq!(project.read("api.md"), page.replace("size", "width"));
}

#[test]
fn a_copy_of_a_page_is_neither_deleted_nor_written_over() {
    let project = two_crds("copied-page");
    project
        .write("crd-check.toml", "[[reference]]\npath = './docs/{plural}.md'")
        .check("export")
        .passes();
    let guide = project.read("docs/widgets.md") + "\n## Sizing\n\nStart small.\n";
    let mark_only = format!("{}\n\nAll mine.\n", guide.lines().next().unwrap());
    project.write("docs/gizmos.md", &guide).write("docs/intro.md", &mark_only);

    project.edit("src/lib.rs", "Widget", "Lamp");
    assert_snapshot!(project.json("export").passes().table("findings", "severity rule file"), @"
    note not-checked docs/gizmos.md
    note not-checked docs/intro.md
    ");
    assert!(project.has("docs/lamps.md") && !project.has("docs/widgets.md"));
    project.edit("src/lib.rs", "Lamp", "Gizmo").check("export").fails();
    assert_eq!([project.read("docs/gizmos.md"), project.read("docs/intro.md")], [guide, mark_only]);
}

fn annotated(name: &str, settings: &str) -> Project {
    let project = Project::package(name, NEW, &resource("Widget", ""));
    project
        .edit("src/lib.rs", "namespaced", "namespaced, annotation(\"tier\", \"gold\")")
        .write("crd-check.toml", &format!("{settings}\npath = 'crds.yaml'"))
        .check("--accept")
        .passes();
    project.edit("crds.yaml", "    tier:", "    helm.sh/resource-policy: keep\n    tier:").commit();
    project
}

#[test]
fn an_annotation_goes_with_the_type_and_a_hand_written_one_stays() {
    for keep in ["", "keep = ['metadata.annotations']"] {
        let project = annotated("annotation-goes", &format!("[[manifest]]\n{keep}"));
        let noted = project.json("--deny warnings").passes().findings();
        assert_eq!(noted.contains("note foreign-metadata"), keep.is_empty(), "{noted}");
        let by_hand = project.read("crds.yaml");

        project.edit("src/lib.rs", "gold", "silver").check("--accept").passes();
        assert_eq!(project.read("crds.yaml"), by_hand.replace("gold", "silver"));

        // As after `cargo insta review`, the snapshot is ahead of the manifest.
        project.commit().edit("src/lib.rs", ", annotation(\"tier\", \"silver\")", "");
        let reviewed = Run::of(project.checker("--format json").env("INSTA_UPDATE", "always"));
        assert!(reviewed.fails().findings().contains("error manifest-stale"));
        assert!(!project.read("snapshots/widgets.example.com.snap").contains("tier"));
        project.check("export").passes();
        assert_eq!(project.read("crds.yaml"), by_hand.replace("    tier: gold\n", ""));
    }
}

#[test]
fn the_last_annotation_of_ours_leaves_the_key_that_an_action_prints_below() {
    let project = annotated("annotation-beside-include", "[[manifest]]\nhelm = true");
    let include = "{{- include \"annotations\" . | nindent 4 }}";
    let before =
        project.edit("crds.yaml", "helm.sh/resource-policy: keep", include).read("crds.yaml");
    project.edit("src/lib.rs", ", annotation(\"tier\", \"gold\")", "").check("--accept").passes();
    assert_eq!(project.read("crds.yaml"), before.replace("    tier: gold\n", ""));
}

#[test]
fn a_kept_map_may_override_our_value_and_is_told_so_until_the_key_is_named() {
    let project =
        annotated("annotation-overridden", "[[manifest]]\nkeep = ['metadata.annotations']");
    let before = project.edit("crds.yaml", "gold", "tin").read("crds.yaml");
    let told = project.json("export").passes().table("findings", "severity message");
    assert_eq!(
        told,
        "note the Rust types do not render what crds.yaml has at `metadata.annotations.tier`"
    );
    project.edit("crd-check.toml", "']", "', 'metadata.annotations.tier']");
    assert_eq!(project.json("export").passes().findings(), "");
    assert_eq!(project.read("crds.yaml"), before);
}

#[test]
fn without_snapshots_metadata_that_may_be_left_over_is_a_warning() {
    let project = annotated("annotation-unknown", "snapshots = false\n[[manifest]]");
    let before = project.read("crds.yaml");
    project.edit("src/lib.rs", ", annotation(\"tier\", \"gold\")", "");
    assert_snapshot!(project.json("export").passes().table("findings", "severity message"), @r#"warning the Rust types do not render what crds.yaml has at `metadata.annotations["helm.sh/resource-policy"]`, `metadata.annotations.tier`"#);
    assert_eq!(project.read("crds.yaml"), before);
}

#[test]
fn what_helm_decides_or_stands_in_the_way_of_is_named() {
    let project = annotated("annotation-templated", "[[manifest]]\nhelm = true");
    let keep = "  annotations:\n    helm.sh/resource-policy: keep\n";
    let guarded = format!("  {{{{- if .Values.keep }}}}\n{keep}  {{{{- end }}}}\n");
    project
        .edit("crds.yaml", &format!("{keep}    tier: gold\n"), &guarded)
        .edit("crds.yaml", "served: true", "served: {{ .Values.serve }}")
        .append("crd-check.toml", "\nkeep = ['metadata.annotations']");
    assert_snapshot!(project.json("export").fails().table("findings", "severity line message"), @"
    error 3 crds.yaml differs from the Rust types in `metadata.annotations.tier`
    warning 1 a Helm action in crds.yaml decides `spec.versions.v1.served`, which is not checked
    ");
    project.edit("crd-check.toml", "']", "', 'metadata.annotations.tier']").check("").passes();
}
