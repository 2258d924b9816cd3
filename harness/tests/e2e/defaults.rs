//! What happens where the settings say nothing.

use insta::assert_snapshot;

use crate::{
    conversion::{ONE, two_versions},
    project::{NEW, Project, resource},
};

fn paste_the_waivers(project: &Project) -> String {
    let blocks = project.json("--accept --release").fails().table("findings", "waive_with");
    project
        .append("crd-check.toml", &blocks.replace("<why this is worth it>", "Meant."))
        .append("crd-check.toml", "\n");
    project.check("--release").passes();
    Vec::from_iter(
        blocks.lines().filter(|line| line.starts_with("change") || line.starts_with("version")),
    )
    .join("\n")
}

#[test]
fn a_named_conversion_is_run_and_its_panic_names_the_users_file() {
    let convert = "fn convert(object: serde_json::Value, to: &str) -> serde_json::Value {
        if object[\"spec\"][\"hot\"] == true { panic!(\"too hot in {}\", file!()) } one(object, to) }";
    let fields = "hot: Option<bool>";
    let project = Project::package(
        "named-conversion",
        NEW,
        &(two_versions("Oven", fields, fields) + ONE + convert),
    );
    for round_trip in ["", "round-trip = false\n"] {
        let settings =
            format!("{round_trip}conversion.'ovens.example.com'.function = 'api::convert'");
        let run = project.write("crd-check.toml", &settings).json("--accept").fails();
        assert!(
            run.table("findings", "message").contains("panics: too hot in src/lib.rs;"),
            "{run:?}"
        );
    }
}

#[test]
fn a_new_version_moves_storage_only_when_the_settings_say_so() {
    let (first, both) = (resource("Oven", ""), two_versions("Oven", "", ""));
    let project = Project::package("storage-stays", NEW, "");
    let stored = |arguments: &str| project.json(arguments).passes().table("crds", "storage");
    let source =
        |text: &str| project.write("src/lib.rs", &format!("{}{text}", crate::project::PRELUDE));
    for settings in ["", "snapshots = false\n[[manifest]]\npath = 'crds.yaml'\n"] {
        source(&first).write("crd-check.toml", settings).check("--accept").passes();
        source(&both);
        assert_eq!([stored("list"), stored("--accept"), stored("")], ["v1"; 3]);
    }

    project.release("v1.0.0").git("rm crds.yaml");
    assert_snapshot!(project.json("--accept --release").fails().findings(), @"
    error storage-guessed ovens.example.com
    note version-changed ovens.example.com
    ");
    project.append("crd-check.toml", "[storage]\n'ovens.example.com' = 'v2'");
    assert_eq!(stored("--release"), "v2");
}

#[test]
fn release_and_against_compare_with_both() {
    let project =
        Project::package("two-baselines", NEW, &resource("Oven", "a: bool, b: Option<bool>"));
    project.check("--accept").passes();
    project
        .release("v1.0.0")
        .edit("src/lib.rs", "a: bool", "c: Option<bool>")
        .check("--accept")
        .passes();
    project.commit().edit("src/lib.rs", "c: Option<bool>, b: Option<bool>", "");
    assert_snapshot!(project.json("--accept --release --against HEAD").fails().table("findings", "message"), @"
    `spec.a`: the field (boolean) was removed; stored objects lose the value, and manifests that set it are refused; after a rollback, v1.0.0 cannot read what the new release leaves here
    `spec.b`: the field (boolean) was removed; stored objects lose the value, and manifests that set it are refused
    `spec.c`: since HEAD, the field (boolean) was removed; stored objects lose the value, and manifests that set it are refused
    ");
    let text = project.check("--release --against HEAD").fails().stdout;
    assert!(text.ends_with("release against HEAD and v1.0.0\n"), "{text}");
    let notes = project.check("--release --against HEAD --format notes").fails().stdout;
    assert!(notes.contains("`spec.b`") && !notes.contains("`spec.c`"), "{notes}");
}

#[test]
fn a_printed_waiver_covers_no_later_change_at_its_path() {
    let fields = "name: String, note: Option<String>";
    let project = Project::package("next-break", NEW, &two_versions("Oven", fields, fields));
    project.check("--accept").passes();
    project.release("v1.0.0").commit();
    let limits = |keywords: &str| {
        let patch = format!(
            "- {{op: replace, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/name, value: {{type: string, {keywords}}}}}"
        );
        project.write("patch.yaml", &patch)
    };
    project.write("crd-check.toml", "[[patch]]\nfile = 'patch.yaml'\n");
    let steps = [
        "x-kubernetes-validations: [{rule: self.size() <= 40}]",
        "x-kubernetes-validations: [{rule: self.size() <= 40}, {rule: self == oldSelf}]",
        "maxLength: 40",
        "maxLength: 10",
        "maxLength: 10, minLength: 2",
        "enum: [a, b]",
        "enum: [a]",
    ];
    assert_snapshot!(steps.map(|step| paste_the_waivers(limits(step))).join("\n"), @r#"
    version = "v2"
    change = "self.size() <= 40"
    version = "v2"
    change = "self == oldSelf"
    version = "v2"
    change = "maxLength: 40"
    version = "v2"
    change = "maxLength: 10"
    version = "v2"
    change = "minLength: 2"
    version = "v2"
    change = "enum: [\"a\",\"b\"]"
    version = "v2"
    change = "enum: [\"a\"]"
    "#);

    // One that was stored without a `change` covers them all.
    let stored = "[[waiver]]\nrule = 'bound-tightened'\ncrd = 'ovens.example.com'\npath = 'spec.name'\nreason = 'Meant.'\n";
    limits("maxLength: 5, minLength: 3")
        .append("crd-check.toml", stored)
        .check("--accept --release")
        .passes();
}

#[test]
fn the_drift_report_calls_a_break_what_the_gate_fails_on() {
    let project = Project::package("one-verdict", NEW, &resource("Oven", "heat: i64"));
    project.check("--accept").passes();
    project.release("v1.0.0").commit().edit("src/lib.rs", "i64", "i32");
    let cases = [
        ("", true),
        ("kubernetes = '1.30..1.33'", false),
        ("rules.format-narrowed = 'warning'", false),
    ];
    for (settings, is_a_break) in cases {
        let run = project.write("crd-check.toml", settings).json("--release");
        assert_eq!(
            run.table("findings", "message").contains("this is a break"),
            is_a_break,
            "{settings}"
        );
        assert_eq!(run.findings().contains("error format-narrowed"), is_a_break, "{settings}");
    }
}

#[test]
fn init_adopts_no_crd_of_another_project_in_silence() {
    let sack = resource("Sack", "").replace("example.com", "mill.example.org");
    let project = Project::package("foreign-type", NEW, &(resource("Oven", "") + &sack));
    project.check("init").passes();
    assert!(project.read("crd-check.toml").contains("in the domains `example.com`, `example.org`"));

    project.git("clean -fd crd-check.toml snapshots");
    project.write("crd/ovens.yaml", &project.check("render ovens").stdout).check("init").passes();
    assert!(!project.check("render").passes().stdout.contains("sacks"));
    project.append("src/lib.rs", &resource("Kiln", "")).check("--accept --deny warnings").passes();
    assert!(project.has("crd/kilns.yaml") && !project.has("crd/sacks.yaml"));
}

#[test]
fn init_names_a_conversion_only_where_a_webhook_is_shipped() {
    let source = two_versions("Oven", "heat: bool", "heat: bool")
        + &ONE
            .replace("fn one", "pub fn convert")
            .replace("-> serde_json::Value", "-> Result<serde_json::Value, String>")
            .replace("; object }", "; Ok(object) }");
    let project = Project::package("assumed-webhook", NEW, &source);
    let plain = project.check("render").stdout;
    let webhook = "\nspec:\n  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://a.example'}}}\n";
    for (shipped, is_run) in [(plain.clone(), false), (plain.replace("\nspec:\n", webhook), true)] {
        project.git("clean -fd crd-check.toml");
        let checks = project
            .write("crds.yaml", &shipped)
            .json("init")
            .passes()
            .table("checks", "check state");
        assert_eq!(checks.contains("conversion done"), is_run, "{checks}");
        assert!(project.read("crd-check.toml").contains("api::convert"));
    }
}

#[test]
fn a_crd_that_is_gone_is_not_taken_for_one_that_the_release_vendored() {
    let sack = resource("Sack", "").replace("example.com", "mill.example.org");
    let project = Project::package("gone-or-vendored", NEW, &(resource("Oven", "") + &sack));
    let crds = project.check("render").stdout;
    project.write("crds.yaml", &crds).write(
        "vendor.yaml",
        &crds.replace("example.", "other.").replace("Oven", "Fan").replace("Sack", "Bag"),
    );
    project.release("v1.0.0").edit("src/lib.rs", &sack, "").commit();
    assert_snapshot!(project.json("--accept --release").fails().findings(), @"error crd-removed sacks.mill.example.org");
}

#[cfg(target_os = "linux")]
#[test]
fn a_conversions_command_ends_with_the_check() {
    use std::{fs, thread, time::Duration};

    let project = Project::empty("interrupted");
    let string = serde_json::json!({ "type": "string" });
    project.write(
        "crd.json",
        &crate::versions::widgets(&[("v1", string.clone()), ("v2", string)]).to_string(),
    );
    project.write("crd-check.toml", "conversion.'*'.command = ['sh', '-c', 'sleep 60 & echo $! > pid.new; mv pid.new pid; wait']");
    let comes_true = |condition: &dyn Fn() -> bool| {
        (0..1000).any(|_| {
            thread::sleep(Duration::from_millis(10));
            condition()
        })
    };
    let mut check = project.checker("lint crd.json").spawn().unwrap();
    let has_started = comes_true(&|| project.has("pid"));
    check.kill().and_then(|()| check.wait()).unwrap();
    assert!(has_started);
    let status = format!("/proc/{}/status", project.read("pid").trim());
    assert!(comes_true(
        &|| fs::read_to_string(&status).map_or(true, |text| text.contains("zombie"))
    ));
}
