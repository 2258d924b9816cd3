//! What real generators do beyond printing: patches, Helm templates, bundles and an API reference.

use insta::assert_snapshot;

use crate::project::{DERIVE, NEW, Project, resource};

const WEBHOOK: &str = "spec:\n  conversion:\n    strategy: Webhook\n    webhook:\n      conversionReviewVersions: [v1]\n      clientConfig: {url: 'https://example.com/convert'}\n";

#[test]
fn patches_apply_in_order_before_anything_is_judged_or_written() {
    let project = Project::package(
        "patched",
        NEW,
        &resource("Widget", "/// See DOCS_URL.\nsize: i64, description: String"),
    );
    let required = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/required";
    project.write("webhook.yaml", WEBHOOK).write(
        "optional.yaml",
        &format!(
            "- op: test\n  path: {required}/1\n  value: size\n- op: remove\n  path: {required}/1\n"
        ),
    );
    project.write(
        "crd-check.toml",
        "[[patch]]\nfile = 'webhook.yaml'\nreplace = { DOCS_URL = 'https://example.com/{version}', URL = 'no' }\n\
         [[patch]]\ncrd = 'widgets.*'\nfile = 'optional.yaml'\n[[manifest]]\npath = 'crds.yaml'\n",
    );
    project.check("--accept").passes();
    assert_eq!(project.read("crds.yaml"), project.check("render").stdout);
    for file in ["crds.yaml", "snapshots/widgets.example.com.snap"] {
        let text = project.read(file);
        assert!(
            text.contains("See https://example.com/0.1.0.")
                && text.contains("Webhook")
                && !text.contains("- size"),
            "{text}"
        );
    }
    assert_snapshot!(project.json("round-trip").passes().table("findings", "rule path file line"), @"object-unreadable spec.size optional.yaml 4");

    project.edit("webhook.yaml", "https:", "http:").edit("src/lib.rs", "size: i64", "size: bool");
    assert_snapshot!(project.json("").fails().table("findings", "rule path file line"), @"
    invalid-conversion  webhook.yaml 1
    manifest-stale  crds.yaml 1
    manifest-stale spec.size crds.yaml 29
    snapshot-drift  webhook.yaml 1
    snapshot-drift spec.size src/lib.rs 3
    object-unreadable spec.size optional.yaml 4
    ");
}

#[test]
fn a_patch_that_cannot_be_applied_is_an_error_at_its_line_and_nothing_is_written() {
    let project = Project::package("bad-patches", NEW, &resource("Widget", ""));
    let refusal = |setting: &str, patch: &str| {
        project.write("patch.yaml", patch).write(
            "crd-check.toml",
            &format!("[[manifest]]\npath = 'crds.yaml'\n[[patch]]\n{setting}"),
        );
        let (before, error) = (project.files(), project.check("--accept").cannot_check());
        assert_eq!(project.files(), before);
        error.lines().next().unwrap().to_owned()
    };
    let file = "file = 'patch.yaml'";
    project.write("../outside-patch.yaml", "{}");
    let errors = [
        refusal(file, "- {op: add, path: /a, value: 1}\n- {op: remove, path: /spec/nothing}"),
        refusal(file, "- {op: delete, path: /spec}"),
        refusal(file, "metadata: {name: other}"),
        refusal(file, "# nothing"),
        refusal(&format!("{file}\ncrd = 'gadgets.*'"), "{}"),
        refusal("file = '../outside-patch.yaml'", ""),
        refusal("crd = 'widgets.*'", ""),
    ];
    assert_snapshot!(errors.join("\n"), @"
    error: crd-check.toml:4: the patch does not apply to `widgets.example.com`: patch.yaml:2: path is invalid at `/spec/nothing`
    error: crd-check.toml:4: patch.yaml:1: this is no operation of a JSON Patch: unknown variant `delete`, expected one of `add`, `remove`, `replace`, `move`, `copy`, `test`
    error: crd-check.toml:4: the patch does not apply to `widgets.example.com`: patch.yaml:1: it would change the CRD's name
    error: crd-check.toml:4: patch.yaml holds no patch
    error: crd-check.toml:5: the patch matches no CRD
    error: crd-check.toml:4: the patch `../outside-patch.yaml` is outside the repository
    error: crd-check.toml:3: the patch does nothing
    ");
}

#[test]
fn a_webhook_that_is_added_later_counts() {
    let project = Project::package("converted", NEW, &resource("Widget", "size: i64"));
    project.check("--accept").passes();
    project.write("old.yaml", &project.check("render").stdout);
    project.append(
        "src/lib.rs",
        &format!(
            "mod v2 {{ use super::*; {} }}",
            resource("Widget", "width: i64").replace("v1", "v2")
        ),
    );
    assert_snapshot!(project.json("--accept").fails().table("findings", "rule help"), @"
    versions-disagree give the versions the same fields, or add a conversion webhook with a `[[patch]]`; if something else adds one later, say so under `[conversion]` in crd-check.toml
    versions-disagree give the versions the same fields, or add a conversion webhook with a `[[patch]]`; if something else adds one later, say so under `[conversion]` in crd-check.toml
    ");

    project.write("crd-check.toml", "[conversion]\n'widgets.example.com' = 'webhook'\n");
    project.write("new.yaml", &project.check("render").stdout);
    for command in [
        "--deny warnings",
        "lint new.yaml --deny warnings",
        "diff old.yaml new.yaml --deny warnings",
    ] {
        project.check(command).passes();
    }
}

/// The text with `new` after the first `anchor`.
fn with_after(text: &str, anchor: &str, new: &str) -> String {
    text.replacen(anchor, &format!("{anchor}{new}"), 1)
}

#[test]
fn a_template_outside_the_workspace_keeps_its_own_parts_byte_for_byte() {
    let project = Project::package("kept", NEW, &resource("Widget", "size: i64")).nest("operator");
    let conversion = "  # Ours.\n  {{- if .Values.hook }}\n  conversion:\n    strategy:   Webhook\n    {{- with .Values.hook }}\n    webhook: {{ toYaml . | nindent 6 }}\n    {{- end }}\n  {{- end }}\n";
    let annotations = "  annotations:\n    {{- include \"annotations\" . | nindent 4 }}\n    a: \"{{ .Release.Name }}\" # why\n";
    let template = |project: &Project| {
        let crd = with_after(
            &with_after(&project.check("render").stdout, "\nspec:\n", conversion),
            "\nmetadata:\n",
            annotations,
        );
        format!("{{{{/* Two\nlines */}}}}\n{{{{- if .Values.crds }}}}\n{crd}{{{{- end }}}}\n")
            .replace('\n', "\r\n")
    };
    let file = "../chart/templates/crds.yaml";
    project.write("../chart/Chart.yaml", "").write(file, &template(&project));
    let setting = format!(
        "[[manifest]]\npath = '{file}'\nkeep = ['spec.conversion', 'metadata.annotations']\n"
    );
    project.write("crd-check.toml", &format!("snapshots = false\n{setting}")).check("").passes();
    project.release("v1.0.0").commit();

    project.edit("src/lib.rs", "size: i64", "width: Option<bool>").edit(
        "src/lib.rs",
        "namespaced",
        "namespaced, shortname = \"w\", label(\"a\", \"b\")",
    );
    project.check("").fails();
    project.check("export").passes();
    let expected = template(&project).replace("  labels:\r\n    a: b\r\n", "");
    assert_eq!(
        project.read(file),
        with_after(&expected, "\nmetadata:\r\n", "  labels:\r\n    a: b\r\n")
    );

    // Only the old operator's serde would need a build of the tag. Its CRD comes from the template.
    let settings = format!("round-trip = false\n{}", project.read("crd-check.toml"));
    let release = project.write("crd-check.toml", &settings).json("--release").fails();
    assert!(!release.stderr.contains("Building"), "{}", release.stderr);
    assert_snapshot!(release.findings(), @"
    error field-removed widgets.example.com spec.size
    error chart-not-checked
    note field-added widgets.example.com spec.width
    note name-added widgets.example.com
    ");

    let before = project.edit(file, "scope: Namespaced", "scope: {{ .Values.scope }}").read(file);
    assert_snapshot!(project.json("export").fails().table("findings", "rule line message"), @"
    manifest-stale 29 the manifest cannot be read: ../chart/templates/crds.yaml:29: a Helm expression decides part of the CRD's name or spec
    ");
    assert_eq!(project.read(file), before);
}

#[test]
fn in_a_bundle_only_our_crds_are_replaced() {
    let project = Project::package(
        "bundle",
        NEW,
        &(resource("Widget", "size: i64") + &resource("Gadget", "")),
    );
    project.check("--accept").passes();
    let render = |name: &str| project.check(&format!("render {name}")).stdout;
    let theirs = render("Gadget").replace("example.com", "example.org").replace("adget", "izmo");
    let bundle = |crds: &str| {
        format!(
            "# Install.\nkind:   Namespace\napiVersion: v1\n---\n{crds}---\n{theirs}---\nkind: Deployment # last\napiVersion: apps/v1\n"
        )
    };
    project
        .write("install.yaml", &bundle(&format!("{}---\n{}", render("Widget"), render("Gadget"))));
    project
        .write("crd-check.toml", "[[manifest]]\npath = 'install.yaml'")
        .check("--deny warnings")
        .passes();

    project.edit("src/lib.rs", "size", "width").edit(
        "src/lib.rs",
        &resource("Gadget", ""),
        &resource("Lamp", ""),
    );
    project.check("--accept").passes();
    assert_eq!(
        project.read("install.yaml"),
        bundle(&format!("{}---\n{}", render("Widget"), render("Lamp")))
    );
}

#[test]
fn descriptions_come_through_helm_or_can_be_ignored() {
    let project = Project::package(
        "helm-text",
        NEW,
        &resource("Widget", "/// Not <no value>, nor {{`{{`}}.\n///\n/// # ---\nsize: i64"),
    );
    let settings =
        "[[manifest]]\npath = 'chart/templates/a.yaml'\n[[manifest]]\npath = 'chart/crds/a.yaml'\n";
    project
        .write("chart/Chart.yaml", "")
        .write("crd-check.toml", settings)
        .check("--accept")
        .passes();
    project.check("--deny warnings").passes();
    assert!(!project.read("chart/templates/a.yaml").contains("<no value>"));

    project
        .edit("src/lib.rs", "Not", "Neither")
        .write("crd-check.toml", &format!("descriptions = 'ignore'\n{settings}"));
    project.check("").passes();
}

#[test]
fn a_template_expression_for_a_number_or_a_boolean_is_not_checked() {
    let project = Project::package("helm-values", NEW, &resource("Widget", ""));
    let service = "service:\n          name: a\n          namespace: b\n          port: {{ .Values.port }}\n        caBundle: {{ .Values.ca }}";
    let conversion = WEBHOOK
        .replace("spec:\n", "")
        .replace("{url: 'https://example.com/convert'}", &format!("\n        {service}"));
    let crd = with_after(&project.check("render").stdout, "\nspec:\n", &conversion);
    project.write("crd.yaml", &crd.replace("storage: true", "storage: {{ .Values.stored }}"));
    assert_snapshot!(project.json("lint crd.yaml").passes().table("findings", "rule message"), @"
    not-checked `spec.conversion.webhook.clientConfig.service.port` was not checked: a Helm expression decides it
    not-checked `spec.versions.storage` was not checked: a Helm expression decides it
    empty-object `spec`: the object declares no fields; whatever users put in it is pruned
    ");
    assert_snapshot!(project.check("diff crd.yaml crd.yaml").cannot_check(), @"
    error: crd.yaml:23: `widgets.example.com` is a template, so it cannot be compared: `spec.versions.storage` was not checked: a Helm expression decides it
    help: render the chart with `helm template`, and check its output
    ");
}

#[test]
fn the_reference_names_each_type_once_and_keeps_users_text_as_text() {
    let fields = "/// A <b>|</b> *star*.\n///\n/// - one\n/// - two\ntop: Shelf, spare: Vec<Shelf>, source: Option<Source>,\
        pod: Option<k8s_openapi::api::core::v1::PodSpec>";
    let types = format!(
        "/// Holds things.\n///\n/// ```yaml\n/// a: |\n///   b\n/// ```\n{DERIVE} struct Shelf {{ #[schemars(regex(pattern = \"^a|b$\"))] name: String }}\n\
         {DERIVE} enum Source {{ Git(String), Shelf(Shelf) }}\n"
    );
    let project = Project::package(
        "reference",
        NEW,
        &(resource("Widget", fields) + &types + &resource("Gadget", "")),
    );
    project
        .write("crd-check.toml", "[[reference]]\npath = 'api/{plural}.md'")
        .write("api/index.md", "Ours.");
    project.check("--accept").passes();
    assert_snapshot!(project.read("api/widgets.md"), @r"
    <!-- Written by `cargo crd-check export` from the Rust types. Edits here are lost. -->

    # API reference

    ## Widget v1

    | API version | Scope | Plural | Singular |
    | --- | --- | --- | --- |
    | `example.com/v1` | Namespaced | `widgets` | `widget` |

    | Field | Type | Required |
    | --- | --- | --- |
    | `spec` | [WidgetSpec](#widgetspec) | Yes |

    The smallest object that the server accepts:

    ```yaml
    apiVersion: example.com/v1
    kind: Widget
    metadata:
      name: example
    spec:
      spare:
      - name: a
      top:
        name: a
    ```

    ## Types

    ### Shelf

    Holds things.

    ```yaml
    a: |
      b
    ```

    Used in [Source](#source), [WidgetSpec](#widgetspec).

    | Field | Type | Required | Validation |
    | --- | --- | --- | --- |
    | `name` | string | Yes | Pattern ^a\|b\$ |

    ### Source

    Used in [WidgetSpec](#widgetspec).

    Set exactly one of: `Git`, `Shelf`.

    | Field | Type | Required | Description |
    | --- | --- | --- | --- |
    | `Git` | string | No |  |
    | `Shelf` | [Shelf](#shelf) | No | Holds things.<br><br>`a: \|`<br>&nbsp;&nbsp;`b` |

    ### WidgetSpec

    Used in [Widget v1](#widget-v1).

    | Field | Type | Required | Description |
    | --- | --- | --- | --- |
    | `pod` | [PodSpec](https://kubernetes.io/docs/reference/generated/kubernetes-api/v1.34/#podspec-v1-core) | No | PodSpec is a description of a pod. |
    | `source` | [Source](#source) | No |  |
    | `spare` | list of [Shelf](#shelf) | Yes |  |
    | `top` | [Shelf](#shelf) | Yes | A &lt;b&gt;&#124;&lt;/b&gt; *star*.<br>• one<br>• two |
    ");

    project.edit("src/lib.rs", &resource("Gadget", ""), "").edit("src/lib.rs", "Holds", "Carries");
    let stale = project.json("").fails().table("findings", "rule message");
    assert_eq!(stale.matches("reference-stale").count(), 2, "{stale}");
    project.check("export").passes();
    assert!(
        !project.has("api/gadgets.md")
            && project.has("api/index.md")
            && project.read("api/widgets.md").contains("Carries")
    );
}

#[test]
fn samples_in_markdown_are_reported_at_their_own_lines() {
    let project =
        Project::package("markdown-samples", NEW, &resource("Widget", "size: i64, name: String"));
    let object = |spec: &str| {
        format!(
            "apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: a}}\nspec:\n  {spec}\n"
        )
    };
    let indented = object("{size: 1, name: a, wats: null}").replace('\n', "\n   ");
    let page = [
        format!("# Use\n\n```yaml\n{}```\n", object("{size: big, name: a}")),
        format!("1. Apply:\n\n   ~~~YAML title=\"a\"\n   {indented}~~~\n"),
        format!("<!-- crd-check: excerpt -->\n```yaml\n{}```\n", object("size: 1")),
        format!("```yaml\n# crd-check: excerpt\n{}```\n", object("sise: 1")),
        format!("```yaml\n{}```\n```yaml\n- [other\n```\n", object("size: [1")),
        format!("````text\n```yaml\n{}```\n````\n", object("size: 1")),
    ];
    project.write("docs/use.md", &page.concat()).write("crd.yaml", &project.check("render").stdout);
    for name in ["a", "b", "c", "d"] {
        project.write(&format!("docs/{name}.yaml"), &object("size: 1"));
    }
    assert_snapshot!(project.check("lint crd.yaml --samples docs").fails().stdout, @"
    error[sample-refused]: widgets.example.com: the sample cannot be read: docs/use.md:40: the file ends early and may be truncated: unclosed bracket '['
    --> docs/use.md:36
     = help: update the sample, or the type; in Markdown, mark a block that shows only a part with `# crd-check: excerpt`

    error[sample-refused]: widgets.example.com v1: a sample manifest would be refused or pruned (7 places)
    --> docs/a.yaml:4
     = at: `spec.name`: it is required; the sample is refused (docs/a.yaml:4, docs/b.yaml:4, docs/c.yaml:4, docs/d.yaml:4)
           `spec.sise`: the CRD has no such field; it is pruned, or kubectl refuses the sample (docs/use.md:33)
           `spec.size`: it must be of type integer; the sample is refused (docs/use.md:8)
           `spec.wats`: the CRD has no such field; it is pruned, or kubectl refuses the sample (docs/use.md:17)
     = help: update the sample, or the type; in Markdown, mark a block that shows only a part with `# crd-check: excerpt`

    1 CRD: 2 errors
    checked: samples
    ");
    project.write("crd-check.toml", "samples = ['docs/*.md']");
    assert_snapshot!(project.json("--accept").fails().table("findings", "path file line"), @"
    docs/use.md 36
    spec.sise docs/use.md 33
    spec.size docs/use.md 8
    spec.wats docs/use.md 17
    ");
    assert!(
        project
            .check("lint crd.yaml --samples crd.yaml")
            .cannot_check()
            .contains("none was checked")
    );
}

#[test]
fn the_reference_keeps_links_and_lists_whatever_stored_settings_say_of_markdown() {
    let fields =
        "\n/// See [the guide](https://example.com) <b>now</b>:\n/// 1. one\n/// 2. two\nsize: i64";
    let project = Project::package("markdown-reference", NEW, &resource("Widget", fields));
    project
        .write("crd-check.toml", "[[reference]]\npath = 'api.md'\nmarkdown = true")
        .check("export")
        .passes();
    let again = project.edit("crd-check.toml", "true", "false").json("export").passes();
    assert_eq!(again.report()["changes"].as_array().map_or(0, Vec::len), 0);
    let page = project.read("api.md");
    assert!(
        page.contains(
            "See [the guide](https://example.com) &lt;b&gt;now&lt;/b&gt;:<br>1. one<br>2. two |"
        ),
        "{page}"
    );
}
