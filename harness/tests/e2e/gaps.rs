//! A release never passes on what it could not look at.

use insta::assert_snapshot;

use crate::{
    conversion::{ONE, two_versions},
    helm::CHART,
    project::{DERIVE, NEW, Project, Run, path_with, resource},
};

const SAMPLE: &str =
    "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1}}\n";
const SETTINGS: &str = "samples = ['samples']\n[[manifest]]\npath = 'crds/{plural}.yaml'\n";
const CONVERTED: &str = "[conversion]\n'widgets.example.com' = { function = 'api::one' }\n";

/// It has a release, and every kind of input but a chart.
fn released(name: &str) -> Project {
    let project =
        Project::package(name, NEW, &(two_versions("Widget", "size: i64", "size: i64") + ONE));
    project
        .write("crd-check.toml", &format!("{SETTINGS}{CONVERTED}"))
        .write("samples/a.yaml", SAMPLE);
    project.check("--accept").passes();
    project.release("v1.0.0").commit();
    project
}

fn gaps(run: &Run) -> String {
    let checks = run.table("checks", "state check crd chart against reason");
    Vec::from_iter(checks.lines().filter_map(|line| line.strip_prefix("gap "))).join("\n")
}

/// The gaps of a release that fails for them alone, and passes with the printed waivers.
#[track_caller]
fn waivable_gaps(project: &Project) -> String {
    let run = project.json("--release").fails();
    let settings = project.read("crd-check.toml");
    let waivers =
        run.table("findings", "waive_with").replace("<why this is worth it>", "Tried by hand.");
    let waived =
        project.append("crd-check.toml", &waivers).json("--release --deny warnings").passes();
    assert_eq!(gaps(&waived), gaps(&run));
    assert!(project.check("").passes().stdout.lines().all(|line| !line.contains("waiver-unused")));
    project.write("crd-check.toml", &settings);
    gaps(&run)
}

fn restore(project: &Project) -> &Project {
    project.git("checkout .");
    project.git("clean -fd");
    project
}

#[test]
fn the_report_says_what_was_checked_and_what_was_off() {
    let project = released("coverage");
    assert_snapshot!(project.json("--release").passes().table("checks", "check state crd against"), @"
    snapshots done widgets.example.com
    manifests done widgets.example.com
    samples done widgets.example.com
    round-trip done widgets.example.com
    conversion done widgets.example.com
    skew done widgets.example.com
    release done v1.0.0
    ");
    let off =
        format!("round-trip = false\n{SETTINGS}[conversion]\n'widgets.example.com' = 'webhook'");
    assert_snapshot!(project.write("crd-check.toml", &off).check("--release").passes().stdout, @"
    1 CRD against v1.0.0: no findings
    0 workarounds
    checked: snapshots, manifests, samples, release against v1.0.0; off: round-trip, conversion, skew against v1.0.0
    ");
}

#[test]
fn a_git_that_fails_at_any_step_stops_the_release() {
    let project = released("broken-git");
    project.git("switch --create later");
    project.release("v2.0.0").git("switch main");
    project.append("crd-check.toml", "[release]\nbaseline = 'highest'").check("--release").passes();
    let real = Run::of(project.command("sh", "-c").arg("command -v git")).stdout;
    for step in [
        "rev-parse",
        "for-each-ref",
        "config",
        "grep",
        "ls-tree",
        "cat-file",
        "ls-files",
        "merge-base",
    ] {
        let script = format!(
            "case \" $* \" in *' {step} '*) echo 'disk on fire' >&2; exit 128; esac\nexec {} \"$@\"",
            real.trim()
        );
        project.write_script("../bin/git", &script);
        let run = Run::of(
            project.checker("--release").env("PATH", path_with(project.root.join("../bin"))),
        );
        let error = run.cannot_check();
        assert!(error.contains("git"), "{step}: {error}");
    }
}

#[test]
fn a_clone_that_fetches_only_a_part_is_a_gap() {
    let origin = released("origin-of-clones");
    let clone = |flags: &str| {
        let clone = Project::at(origin.root.with_file_name("clone"));
        let _ = std::fs::remove_dir_all(&clone.root);
        origin.git(&format!("clone {flags} . ../clone"));
        clone
    };
    clone("").check("--release").passes();
    let untagged = clone("--no-tags");
    assert_snapshot!(waivable_gaps(&untagged), @"release this clone fetches no tags, so nothing was compared");
    untagged.git("fetch --tags");
    untagged.check("--release").passes();

    let narrow = clone("--single-branch");
    narrow.check("--release").passes();
    narrow.append("crd-check.toml", "[release]\nbaseline = 'highest'\n");
    assert_snapshot!(waivable_gaps(&narrow), @"release this clone fetches only one branch, which may hide the highest release");
}

#[test]
fn tags_that_may_be_releases_are_a_gap_until_the_settings_say() {
    let project = released("doubtful-tags");
    project.git("tag --delete v1.0.0");
    project.release("nightly").check("--release --deny warnings").passes();
    project.release("operator-v1.0.0").commit();
    assert_snapshot!(waivable_gaps(&project), @"release no tag is taken for a release, so nothing was compared; there are `operator-v1.0.0`");
    project
        .append("crd-check.toml", "[rules]\ntags-unmatched = 'off'\n")
        .check("--release")
        .fails();
    for setting in ["tags = 'operator-v*'", "skip = ['operator-*']"] {
        restore(&project)
            .append("crd-check.toml", &format!("[release]\n{setting}"))
            .check("--release")
            .passes();
    }
}

#[test]
fn a_helm_that_fails_is_a_gap() {
    let project = released("broken-helm");
    project
        .write("chart/Chart.yaml", CHART)
        .write("chart/crds/a.yaml", &project.read("crds/widgets.yaml"));
    project
        .release("v1.1.0")
        .commit()
        .write_script("../bin/helm", "echo 'Error: out of rope' >&2; exit 1");
    let mut release = project.checker("--release --format json");
    let run = Run::of(release.env("PATH", path_with(project.root.join("../bin")))).fails();
    assert_snapshot!(gaps(&run), @"chart demo the upgrade of the chart `demo` was not checked: `helm template` fails: out of rope");
}

#[test]
fn the_notes_of_a_first_release_do_not_miss_an_earlier_one() {
    let widget = resource("Widget", "#[serde(default = \"size\")] size: i64");
    let source = format!("{widget}fn size() -> i64 {{ panic!() }}");
    let project = Project::package("first-notes", NEW, &source);
    let notes = project.commit().check("--release --format notes").fails().stdout;
    assert_eq!(notes, "There is no earlier release to compare with.\n");
}

#[test]
fn a_baseline_that_cannot_be_had_whole_stops_the_release() {
    let widget = resource("Widget", "#[serde(default = \"size\")] size: i64");
    let project =
        Project::package("broken-baseline", NEW, &format!("{widget}fn size() -> i64 {{ 1 1 }}"));
    project.release("v1.0.0").edit("src/lib.rs", "1 1", "panic!(\"no size\")").release("v1.1.0");
    project.edit("src/lib.rs", "panic!(\"no size\")", "1").check("--accept").passes();
    assert_snapshot!(gaps(&project.commit().json("--release").fails()), @"release v1.1.0 a CRD of v1.1.0 was not compared: `api::Widget::crd()` for `widgets.example.com` (src/lib.rs:2) panicked: no size");

    let error = project
        .write("crd-check.toml", "release.skip = ['v1.1.0']")
        .check("--release")
        .cannot_check();
    assert!(
        error.contains("could not get the CRDs of `v1.0.0`: the workspace does not build"),
        "{error}"
    );

    project
        .write("crd-check.toml", "[[manifest]\n")
        .release("v1.2.0")
        .write("crd-check.toml", "")
        .commit();
    assert_snapshot!(waivable_gaps(&project), @"
    release v1.2.0 v1.2.0:crd-check.toml cannot be read, so not all that it shipped was compared: crd-check.toml:1: unclosed array table, expected `]`
    ");
}

#[test]
fn a_serde_that_cannot_be_run_is_a_gap() {
    let hidden = format!(
        "macro_rules! hide {{ () => {{ mod inner {{ use super::*; {} }} }} }} hide!();",
        resource("Widget", "size: i64").replace("pub struct", "struct")
    );
    let project = Project::package("broken-serde", NEW, &hidden);
    project.write("crd-check.toml", "").check("--accept").passes();
    assert_snapshot!(waivable_gaps(&project), @"round-trip widgets.example.com the serde of `api::inner::Widget` was not run: it cannot be reached, since struct `Widget` is private");
    project
        .write("crd-check.toml", "round-trip = false")
        .check("--release --deny warnings")
        .passes();
}

#[test]
fn a_sample_closes_a_gap_for_which_no_value_was_found() {
    let fields = "#[schemars(extend(\"x-kubernetes-validations\" = [{\"rule\": \"self * self == 1522756\"}]))] serial: Option<i64>, \
                  #[serde(deserialize_with = \"secret\")] #[schemars(with = \"String\")] word: String";
    let secret = "fn secret<'de, D: serde::Deserializer<'de>>(input: D) -> Result<String, D::Error> {
        Some(String::deserialize(input)?).filter(|word| word == \"sesame\").ok_or(serde::de::Error::custom(\"no\")) }";
    let source = two_versions("Widget", fields, fields) + ONE + secret;
    let project = Project::package("closed-by-samples", NEW, &source);
    let run = project.write("crd-check.toml", CONVERTED).json("--accept --release").fails();
    assert_snapshot!(run.table("findings", "severity rule version path gap"), @"
    error round-trip-not-checked v1 spec.word true
    error round-trip-not-checked v2 spec.word true
    error conversion-not-checked v1 spec.serial true
    error conversion-not-checked v2 spec.serial true
    warning object-unreadable v1 spec.word
    warning object-unreadable v2 spec.word
    note no-baseline
    ");

    let sample = SAMPLE.replace("size: 1", "serial: 1234, word: sesame");
    project.write("a.yaml", &format!("{sample}---\n{}", sample.replace("/v1", "/v2")));
    project.write("crd-check.toml", &format!("samples = ['a.yaml']\n{CONVERTED}"));
    assert_eq!(gaps(&project.json("--release").passes()), "");
}

#[test]
fn a_field_that_a_rule_ties_to_another_is_a_gap_only_if_the_code_fails_on_it() {
    let tie = r#"#[schemars(extend("x-kubernetes-validations" = [{"rule": "has(self.by) == (self.serial * self.serial == 1522756)"}]))]"#;
    let decision =
        format!("{DERIVE} {tie} pub struct Decision {{ serial: i64, by: Option<String> }}");
    let fields = "decision: Decision";
    let project = Project::package(
        "tied-fields",
        NEW,
        &(two_versions("Widget", fields, fields) + ONE + &decision),
    );
    let run = project.write("crd-check.toml", CONVERTED).json("--accept --release").passes();
    assert_eq!(gaps(&run), "");

    project.edit(
        "src/lib.rs",
        "by: Option<String>",
        "#[schemars(with = \"Option<String>\")] by: Option<std::net::IpAddr>",
    );
    project.edit(
        "src/lib.rs",
        "to.into();",
        "to.into(); object.pointer_mut(\"/spec/decision/by\").map(|by| by.take());",
    );
    assert_snapshot!(gaps(&project.json("--accept --release").fails()), @"
    round-trip widgets.example.com `spec.decision.by`: not tried: found no object that the server stores with a value here
    conversion widgets.example.com `spec.decision.by`: not converted: we found no object that the server stores with a value here
    ");
}

#[test]
fn a_conversion_that_is_not_run_or_not_on_what_was_stored_stops_the_release() {
    let project = released("broken-conversion");
    let convert =
        |setting: &str| format!("{SETTINGS}[conversion]\n'widgets.example.com' = {setting}\n");
    for command in ["['./convret']", "['sh', 'convret.sh']", "['sh', '-c', 'cat | ./convret']"] {
        project.write("crd-check.toml", &convert(&format!("{{ command = {command} }}")));
        let error = project.check("--release").cannot_check();
        assert!(
            error.contains("convret` cannot be called") || error.contains("convret.sh` cannot"),
            "{error}"
        );
    }
    project.write("crd-check.toml", &convert("{ command = ['sh', '-c', 'cat; exit 3'] }"));
    let run = project.json("--release").fails();
    assert!(run.table("findings", "rule").lines().all(|rule| rule == "conversion-fails"));
    let waiver = run.table("findings", "waive_with").replace("<why this is worth it>", "Known.");
    assert_snapshot!(waivable_gaps(project.append("crd-check.toml", &format!("{waiver}\n"))), @"conversion widgets.example.com some objects were not converted: the conversion fails on the smallest, hangs or fails too often");

    let webhook = "\nspec:\n  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://a.example'}}}\n";
    project.write("crd-check.toml", &format!("{SETTINGS}keep = ['spec.conversion']\n"));
    project.edit("crds/widgets.yaml", "\nspec:\n", webhook).release("v1.1.0").commit();
    assert_snapshot!(waivable_gaps(&project), @"conversion widgets.example.com the conversion webhook was not run");

    let unguessable = "format: int64\n                x-kubernetes-validations: [{rule: 'self * self == 1522756'}]";
    project
        .write("old.yaml", &project.check("render").stdout.replace("format: int64", unguessable));
    project.append("crd-check.toml", CONVERTED);
    assert_snapshot!(gaps(&project.json("--against old.yaml").fails()), @"conversion widgets.example.com of what old.yaml stored, no object was converted: we found none that the server stores");
}

#[test]
fn a_sample_that_is_not_checked_is_a_gap() {
    let project = released("broken-samples");
    let excerpt = |yaml: &str| format!("```yaml\n# crd-check: excerpt\n{yaml}\n```\n");
    let cases = [
        (
            "samples/page.md",
            excerpt("apiVersion: example.com/v1\nkind: Widget\nspec:\n  size: 1\n    szie: 2"),
        ),
        ("samples/page.md", excerpt("spec: {szie: 1}")),
        ("samples/b.yaml", SAMPLE.replace("Widget", "Widgit")),
        ("samples/b.yaml.txt", SAMPLE.to_owned()),
    ];
    let told = cases.map(|(file, text)| waivable_gaps(restore(&project).write(file, &text)));
    assert_snapshot!(told.join("\n"), @"
    samples widgets.example.com not checked: the excerpt cannot be read: samples/page.md:7: not valid YAML: mapping values are not allowed in this context
    samples not checked: the excerpt does not say what it is a part of
    samples `a`: not checked: no CRD of `example.com` here has the kind `Widgit`
    samples widgets.example.com not checked: samples/b.yaml.txt seems to hold a sample, and has no extension that we read
    ");
    assert!(
        restore(&project)
            .write("samples/b.yaml", "a: [")
            .check("--release")
            .cannot_check()
            .contains("samples/b.yaml:1")
    );
}

#[test]
fn a_manifest_that_is_not_compared_is_a_gap() {
    let project = released("broken-manifests");
    let shipped = project.read("crds/widgets.yaml");
    let cases = [
        ("crds/widgets.yaml", shipped.replace("  group:", "\tgroup:")),
        ("crds/widgets.yaml", shipped.replacen("served: true", "served: {{ .Values.served }}", 1)),
        ("crds/copy.yaml", shipped.clone()),
        ("crds/other.yaml", "kind: CustomResourceDefinition\nspec: [".to_owned()),
        ("crd-check.toml", format!("{SETTINGS}crd = 'widgets.example.org'\n[rules]\nunused-setting = 'off'\nnot-checked = 'off'\n{CONVERTED}").replace("{plural}", "other/{plural}")),
    ];
    let told = cases.map(|(file, text)| waivable_gaps(restore(&project).write(file, &text)));
    assert_snapshot!(told.join("\n"), @"
    manifests widgets.example.com the manifest cannot be read: crds/widgets.yaml:6: a tab is used as indentation
    manifests widgets.example.com a Helm action in crds/widgets.yaml decides `spec.versions.v2.served`, which is not checked
    manifests widgets.example.com crds/copy.yaml has another copy of `widgets.example.com`, which is not checked
    manifests crds/other.yaml fits a manifest's path, belongs to no CRD, and cannot be read: crds/other.yaml:2: the file ends early and may be truncated: unclosed bracket '['
    manifests widgets.example.com no manifest ships `widgets.example.com`
    ");
}
