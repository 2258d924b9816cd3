//! Real conversions: their faults, the shapes of function, and `command`.

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;

use crate::project::{NEW, Project, Run, repository, resource};

/// The rules whose hits and near misses are here, where many of them share a build.
pub const RULES: [&str; 6] = [
    "conversion-answer-invalid",
    "conversion-fails",
    "conversion-fails-on-apply",
    "conversion-loses-value",
    "conversion-undoes-edit",
    "stored-object-not-converted",
];

/// Twelve CRDs with their conversions, of which three are healthy.
pub fn corpus(name: &str) -> Project {
    let (project, folder) =
        (Project::package(name, NEW, ""), repository().join("harness/tests/corpus/conversion"));
    for file in walkdir::WalkDir::new(&folder)
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file())
    {
        project.write(
            file.strip_prefix(&folder).unwrap().to_str().unwrap(),
            &fs::read_to_string(&file).unwrap(),
        );
    }
    project.edit("Cargo.toml", "name = \"api\"", "name = \"conversions\"").edit(
        "Cargo.toml",
        "2021",
        "2024",
    );
    project
        .append(
            "Cargo.toml",
            "axum = { version = \"0.8\", default-features = false, features = [\"json\"] }\n",
        )
        .lock();
    project
}

pub fn of_conversions(run: &Run) -> Vec<Value> {
    let findings = run.report()["findings"].as_array().unwrap().clone();
    findings.into_iter().filter(|finding| finding["group"] == "conversion").collect()
}

fn lines(run: &Run) -> String {
    let line = |finding: &Value| {
        let text =
            |key: &str| finding[key].as_str().unwrap_or_default().trim_end_matches(".example.com");
        format!(
            "{} {} {}: {}\n",
            text("rule"),
            text("crd"),
            text("version"),
            text("message").split("; ").next().unwrap()
        )
    };
    of_conversions(run).iter().map(line).collect()
}

#[test]
fn each_fault_of_the_corpus_is_found_with_a_witness() {
    let run = corpus("conversion-corpus").json("round-trip").fails();
    assert_snapshot!(lines(&run), @"
    conversion-loses-value widgets.newfield v2: `spec.replicas`: a write through `v1` loses the value
    conversion-fails widgets.newmetadata v2: between `v2` and `v1`, the conversion gives an answer that the server refuses: the object's `metadata.namespace` is not the one that was sent
    conversion-loses-value widgets.nostatus v1: `status`: a write through `v2` loses the value
    conversion-loses-value widgets.nostatus v2: `status`: a write through `v1` loses the value
    conversion-loses-value widgets.oneway v2: `spec.address`: a write through `v1` loses the value
    conversion-loses-value widgets.oneway v1: `spec.host`: a write through `v2` loses the value
    conversion-fails widgets.parses v1: `spec.size`: between `v1` and `v2`, the conversion fails: invalid digit found in string
    conversion-fails widgets.sameversion v2: between `v2` and `v1`, the conversion gives an answer that the server refuses: the object's `apiVersion` is not the one that was asked for
    conversion-loses-value widgets.snake v2: `spec.maxSurge`: a write through `v1` loses the value
    conversion-loses-value widgets.snake v1: `spec.surge`: a write through `v2` loses the value
    conversion-fails widgets.variant v2: `spec.mode`: between `v2` and `v1`, the conversion panics: internal error: entered unreachable code: v1 has no such mode
    conversion-fails-on-apply widgets.whole v2: on an object without `spec`, the conversion to `v1` fails: missing field `spec`
    ");
    let findings = of_conversions(&run);
    assert!(findings.iter().all(|finding| finding["witness"].is_object()));
    let panic =
        findings.iter().find(|finding| finding["crd"] == "widgets.variant.example.com").unwrap();
    assert_snapshot!(format!("{}:{}", panic["file"], panic["line"]), @r#""src/variant.rs":51"#);
}

/// `Kind` in v1 and v2, with these fields.
pub fn two_versions(kind: &str, v1: &str, v2: &str) -> String {
    let module = |version: &str, fields| {
        format!(
            "pub mod {version} {{ use crate::*; {} }}\n",
            resource(kind, fields).replace("v1", version)
        )
    };
    module("v1", v1) + &module("v2", v2)
}

pub const ONE: &str = "fn one(mut object: serde_json::Value, to: &str) -> serde_json::Value { object[\"apiVersion\"] = to.into(); object }\n";

#[test]
fn a_function_of_any_known_shape_is_called_wherever_it_is() {
    let shapes = "
        use serde_json::{Value, json};
        #[derive(serde::Deserialize)] struct Asked { request: Value }
        #[derive(Debug)] struct Opaque;
        async fn by_reference(asked: &Asked) -> Result<Value, Opaque> {
            let to = asked.request[\"desiredAPIVersion\"].as_str().ok_or(Opaque)?;
            let objects = Vec::from_iter(asked.request[\"objects\"].as_array().unwrap().iter().map(|object| one(object.clone(), to)));
            let response = json!({\"uid\": asked.request[\"uid\"], \"result\": {\"status\": \"Success\"}, \"convertedObjects\": objects});
            Ok(json!({\"apiVersion\": \"apiextensions.k8s.io/v1\", \"kind\": \"ConversionReview\", \"response\": response}))
        }
        macro_rules! make { () => { struct Made; impl Made { fn convert(object: &Value, to: String) -> Value { one(object.clone(), &to) } } } }
        make!();
        fn with_state(_: u8, object: Value, to: &str) -> Value { one(object, to) }";
    let kinds = ["Alpha", "Beta", "Gamma"];
    let module = |kind: &str| {
        format!(
            "pub mod {} {{ {} }}",
            kind.to_lowercase(),
            two_versions(kind, "a: bool", "a: bool, b: Option<bool>")
        )
    };
    let project = Project::workspace("conversion-shapes", &[("api", &kinds.map(module).concat())]);
    // It uses no kube, is a binary, and is not among `packages`.
    project.edit("Cargo.toml", "members = [", "members = [\"hook\",");
    project.write("hook/Cargo.toml", "[package]\nname = 'hook'\nedition = '2021'\n[dependencies]\nserde = { version = '1', features = ['derive'] }\nserde_json = '1'");
    project
        .write("hook/src/main.rs", &format!("fn main() {{}}\nmod private {{ {ONE} {shapes} }}"))
        .lock();
    let with = |functions: [&str; 3]| {
        let line = |(kind, function): (&str, &str)| {
            format!("'{}s.example.com' = {{ function = '{function}' }}\n", kind.to_lowercase())
        };
        project.write(
            "crd-check.toml",
            &format!(
                "packages = ['api']\n[conversion]\n{}",
                String::from_iter(kinds.into_iter().zip(functions).map(line))
            ),
        )
    };
    let run =
        with(["hook::private::one", "hook::private::by_reference", "hook::private::Made::convert"])
            .json("round-trip")
            .fails();
    assert_snapshot!(lines(&run), @"
    conversion-loses-value alphas v2: `spec.b`: a write through `v1` loses the value
    conversion-loses-value betas v2: `spec.b`: a write through `v1` loses the value
    conversion-loses-value gammas v2: `spec.b`: a write through `v1` loses the value
    ");

    let error = with(["hook::private::with_state", "hook::private::one", "hook::private::one"])
        .check("round-trip")
        .cannot_check();
    assert!(
        error.contains(
            "crd-check.toml:3: the conversion `hook::private::with_state` cannot be called"
        ) && error.contains("fn convert_one("),
        "{error}"
    );
    assert!(
        with(["nowhere::one"; 3])
            .check("round-trip")
            .cannot_check()
            .contains("no crate that the workspace builds")
    );
}

#[test]
fn init_finds_the_function_and_edits_samples_and_stored_objects_go_through_it() {
    let stale_stash = "
        pub fn convert(mut object: serde_json::Value, to: &str) -> Result<serde_json::Value, String> {
            if object[\"spec\"][\"name\"] == \"refused\" { return Err(\"no such name\".into()) }
            match object[\"metadata\"][\"annotations\"][\"kept\"].as_str() {
                Some(kept) if to.ends_with(\"v2\") => object[\"spec\"] = serde_json::from_str(kept).unwrap(),
                _ if object[\"spec\"][\"b\"].is_boolean() => object[\"metadata\"][\"annotations\"][\"kept\"] = object[\"spec\"].to_string().into(),
                _ => {}
            }
            Ok(one(object, to))
        }";
    let v1 = "name: String, #[schemars(length(max = 9))] note: Option<String>";
    let v2 = "name: String, #[schemars(length(max = 1))] note: Option<String>, b: Option<bool>";
    let project = Project::package(
        "conversion-edits",
        NEW,
        &(two_versions("Widget", v1, v2) + ONE + stale_stash),
    );
    let run = project.json("init").fails();
    assert!(
        run.stderr.contains("`api::convert` is taken for the webhook of `widgets.example.com`")
    );
    assert_snapshot!(lines(&run), @"
    conversion-undoes-edit widgets v2: `spec.b`: an edit is undone on the way through `v1`, by what an annotation kept
    conversion-undoes-edit widgets v1: `spec.name`: an edit is undone on the way through `v2`, by what an annotation kept
    conversion-undoes-edit widgets v1: `spec.note`: an edit is undone on the way through `v2`, by what an annotation kept
    conversion-answer-invalid widgets v1: `spec.note`: in `v2`, the converted object is invalid: `spec.note` must have at most 1 character
    ");

    let crd = project.check("render").passes().stdout;
    let object = |version: &str, name: &str| {
        format!(
            "---\n{{apiVersion: example.com/{version}, kind: Widget, metadata: {{name: {name}}}, spec: {{name: {name}}}}}\n"
        )
    };
    project
        .write("crd.yaml", &crd)
        .write("objects.yaml", &(object("v1", "fine") + &object("v2", "refused")));
    assert_snapshot!(project.check("impact crd.yaml --objects objects.yaml").fails().stdout, @"
    refused (widgets.example.com, objects.yaml:4)
      error[object-refused]: it cannot be converted to `v1`; every list in that version fails

    1 of 2 objects are refused: it cannot be converted to `v1`
    1 of 2 objects harmed
    ");

    // The last release stored a name that today's CRD refuses, and the conversion too.
    project.write(
        "old.yaml",
        &crd.replace(
            "name:\n                type: string",
            "name:\n                enum: [refused]\n                type: string",
        ),
    );
    project.edit("crd-check.toml", "[conversion]", "samples = ['objects.yaml']\n[conversion]");
    let found = lines(&project.json("--against old.yaml").fails());
    assert_snapshot!(Vec::from_iter(found.lines().filter(|line| line.contains("no such name"))).join("\n"), @"
    stored-object-not-converted widgets v2: between `v2` and `v1`, the conversion fails: no such name
    conversion-fails widgets v2: `refused`: between `v2` and `v1`, the conversion fails: no such name
    ");
}

#[test]
fn init_names_only_a_function_that_converts_an_object_of_the_crd() {
    let of_ovens = "pub fn convert(mut object: serde_json::Value, to: &str) -> Result<serde_json::Value, String> {
        if object[\"kind\"] != \"Oven\" { return Err(\"no oven\".into()) }
        let [from, into] = if to.ends_with(\"v2\") { [\"heat\", \"degrees\"] } else { [\"degrees\", \"heat\"] };
        if let Some(value) = object.get_mut(\"spec\").and_then(|spec| spec.as_object_mut()?.remove(from)) { object[\"spec\"][into] = value }
        Ok(crate::one(object, to))
    }";
    let of_heat = "pub fn convert_heat(reading: &serde_json::Value, _: &str) -> Option<f64> { reading.as_f64() }";
    let waits = "use kube::core::conversion::ConversionReview;
        pub async fn handle(_: ConversionReview) -> ConversionReview { std::future::pending().await }";
    let module = |kind: &str, v2: &str, function: &str| {
        format!(
            "pub mod {} {{ {} {function} }}\n",
            kind.to_lowercase(),
            two_versions(kind, "heat: Option<String>", v2)
        )
    };
    let alike = "heat: Option<String>";
    let modules = [
        module("Oven", "degrees: Option<String>", of_ovens),
        module("Kiln", alike, ""),
        module("Stove", alike, of_heat),
        module("Grill", alike, waits),
    ];
    let project = Project::package("conversion-init", NEW, &(modules.concat() + ONE));
    project.check("init").passes();
    let settings = project.read("crd-check.toml");
    let named = Vec::from_iter(settings.lines().filter(|line| line.contains("function =")));
    assert_eq!(named, [r#""ovens.example.com" = { function = "api::oven::convert" }"#]);
}

#[test]
fn an_absent_value_that_reads_alike_is_no_loss_and_one_bug_is_one_entry() {
    let fields = |name: &str| {
        format!(
            "#[serde(default, skip_serializing_if = \"std::ops::Not::not\")] fan: bool, lamp: Option<bool>, \
             #[serde(default)] tags: BTreeSet<String>, {name}: String"
        )
    };
    let convert = "fn convert(mut object: serde_json::Value, to: &str) -> serde_json::Value {
        if let Some(spec) = object.get_mut(\"spec\").and_then(|spec| spec.as_object_mut()) { spec.retain(|_, own| *own != false) }
        one(object, to)
    }";
    let source = two_versions("Widget", &fields("heat"), &fields("degrees")) + ONE + convert;
    let project = Project::package("conversion-entries", NEW, &source);
    project.write(
        "crd-check.toml",
        "[conversion]\n'widgets.example.com' = { function = 'api::convert' }",
    );
    assert_snapshot!(lines(&project.json("round-trip").fails()), @"
    conversion-loses-value widgets v2: `spec.degrees`: a write through `v1` loses the value
    conversion-loses-value widgets v1: `spec.heat`: a write through `v2` loses the value
    conversion-loses-value widgets v1: `spec.lamp`: a write through `v2` loses the value
    conversion-loses-value widgets v2: `spec.lamp`: a write through `v1` loses the value
    ");
    let report = project.check("round-trip").fails().stdout;
    let is_a_heading = |line: &&str| {
        ["error[", "warning[", "   = also"]
            .iter()
            .any(|start| line.trim().starts_with(start.trim()))
    };
    assert_snapshot!(Vec::from_iter(report.lines().filter(is_a_heading)).join("\n"), @"
    error[conversion-loses-value]: widgets.example.com v1, v2: `api::v2::WidgetSpec::degrees`: a write through `v1` loses the value (2 places)
      = also: `spec.heat`: a write through `v2` loses the value
    error[conversion-loses-value]: widgets.example.com v1, v2: `api::v1::WidgetSpec::lamp`: a write through `v2` loses the value (1 place)
      = also: `spec.lamp`: a write through `v1` loses the value
    ");
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_needs_no_workspace_and_a_hang_leaves_no_process() {
    let project = Project::empty("conversion-command");
    let version = |name: &str| {
        format!(
            "{{name: {name}, served: true, storage: {}, schema: {{openAPIV3Schema: {{type: object, properties: {{spec: \
            {{type: object, properties: {{mode: {{type: string, enum: [a, b, c, d, e, f, odd]}}}}}}}}}}}}}}",
            name == "v1"
        )
    };
    project.write("crd.yaml", &format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: fans.example.com}}, \
         spec: {{group: example.com, names: {{kind: Fan, plural: fans}}, scope: Cluster, versions: [{}, {}]}}}}",
        version("v1"), version("v2")
    ));
    project.write(
        "crd-check.toml",
        "render-timeout = 1\n[conversion]\n'fans.example.com' = { command = ['./convert'] }",
    );
    let convert = r#"echo >> calls; review=$(cat)
        case "$review" in *odd*) ON_ODD ;; esac
        to=$(echo "$review" | sed 's/.*"desiredAPIVersion":"\([^"]*\)".*/\1/')
        echo "$review" | sed "s|,\"response\":.*|}|; s|\"request\":{|\"response\":{\"result\":{\"status\":\"Success\"},|; s|\"objects\"|\"convertedObjects\"|; s|\"apiVersion\":\"example.com/v.\"|\"apiVersion\":\"$to\"|g""#;
    let with = |on_odd: &str| {
        project
            .write("calls", "")
            .write_script("convert", &convert.replace("ON_ODD", on_odd))
            .json("lint crd.yaml")
    };

    assert_eq!(lines(&with("true").passes()), "");
    assert!(project.read("calls").len() <= 16, "the objects are sent together");
    assert_snapshot!(lines(&with("echo too odd >&2; exit 3").fails()), @"
    conversion-fails fans v1: `spec.mode`: between `v1` and `v2`, the conversion exits with an error: too odd
    conversion-fails fans v2: `spec.mode`: between `v2` and `v1`, the conversion exits with an error: too odd
    ");

    assert!(
        lines(&with("sleep 600 & echo $! >> children; wait").fails())
            .contains("the conversion hangs")
    );
    for child in project.read("children").lines() {
        let state = fs::read_to_string(format!("/proc/{child}/stat")).unwrap_or_default();
        assert!(state.is_empty() || state.contains(") Z "), "{state}");
    }

    // Only a sample has what it hangs on, and the samples after that one are left.
    let sample = |name| {
        format!(
            "{{apiVersion: example.com/v1, kind: Fan, metadata: {{name: {name}}}, spec: {{}}}}\n"
        )
    };
    project
        .write("samples.yaml", &["slow", "next"].map(sample).join("---\n"))
        .write_script("convert", &convert.replace("*odd*) ON_ODD", "*slow*) sleep 600"));
    let run = project.json("lint crd.yaml --samples samples.yaml").fails();
    assert!(run.table("checks", "check state").contains("conversion gap"), "{}", run.stdout);

    project.edit("crd-check.toml", "./convert", "./missing");
    assert!(project.check("lint crd.yaml").cannot_check().contains("`./missing` cannot be called"));
}
