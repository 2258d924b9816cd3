//! A check takes over from the last one only what cargo says is fresh.

use crate::project::{DERIVE, NEW, PRELUDE, Project, Run, resource};

/// Its `size` is read only up to a limit, which the code, a variable or a file can lower.
const PARTS: &str = r#"
pub fn note(what: &str) { std::fs::write(format!("ran-{what}"), "").unwrap() }

pub fn size<'de, D: serde::Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    note("serde");
    let size = <i64 as serde::Deserialize>::deserialize(input)?;
    let is_strict = false || std::env::var_os("STRICT").is_some() || std::fs::exists("strict").unwrap();
    if size > 5 && std::fs::exists("aborts").unwrap() { std::process::abort() }
    if is_strict && size > 5 { Err(serde::de::Error::custom("too large")) } else { Ok(size) }
}

pub fn convert(mut object: serde_json::Value, to: &str) -> serde_json::Value {
    note("conversion");
    object["apiVersion"] = to.into();
    object["spec"].as_object_mut().map(|spec| spec.remove("color"));
    object
}
"#;

const SETTINGS: &str = "[conversion]\n'widgets.example.com' = { function = 'api::convert' }\n";

const AT_MOST_FIVE: &str = "\
- {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size/maximum, value: 5}
- {op: add, path: /spec/versions/1/schema/openAPIV3Schema/properties/spec/properties/size/maximum, value: 5}
";

fn project() -> Project {
    let version = |name: &str| {
        format!(
            "pub mod {name} {{ use super::*; #[derive(CustomResource)] {DERIVE} \
             #[kube(group = \"example.com\", version = \"{name}\", kind = \"Widget\")] \
             pub struct WidgetSpec {{ \
             #[serde(deserialize_with = \"crate::size\")] size: i64, color: Option<String>, port: u8 }} }}\n"
        )
    };
    let project =
        Project::package_to_rebuild("idle", NEW, &(version("v1") + &version("v2") + PARTS));
    project.write("crd-check.toml", SETTINGS).commit();
    project
}

/// The report, and which of the user's code was run for it.
fn check(project: &Project, arguments: &str, variables: &[(&str, &str)]) -> (String, Vec<String>) {
    let mut command = project.checker(&format!("{arguments} --format json"));
    let report = Run::of(command.envs(variables.iter().copied())).fails().stdout;
    let has_run =
        |what: &String| std::fs::remove_file(project.root.join(format!("ran-{what}"))).is_ok();
    (report, ["serde", "conversion"].map(String::from).into_iter().filter(has_run).collect())
}

#[test]
fn objects_are_sent_again_on_every_check() {
    let project = project();
    let is_strict =
        |arguments, variables| check(&project, arguments, variables).0.contains("too large");

    let (report, ran) = check(&project, "", &[]);
    assert!(
        report.contains("conversion-loses-value") && report.contains("\"witness\""),
        "{report}"
    );
    assert_eq!(ran, ["serde", "conversion"]);
    assert_eq!(check(&project, "", &[]), (report, ran));

    assert!(is_strict("", &[("STRICT", "1")]));
    assert!(!is_strict("", &[]));

    project.edit("src/lib.rs", "false ||", "true ||");
    assert!(is_strict("", &[]));
    project
        .append("crd-check.toml", "[[patch]]\nfile = 'patch.yaml'\n")
        .write("patch.yaml", AT_MOST_FIVE);
    assert!(!is_strict("", &[]));
    project.write("crd-check.toml", SETTINGS).edit("src/lib.rs", "true ||", "false ||");

    for always in ["", "--release", "round-trip"] {
        assert!(!is_strict("", &[]));
        project.write("strict", "");
        assert!(is_strict(always, &[]));
        std::fs::remove_file(project.root.join("strict")).unwrap();
        assert!(!is_strict(always, &[]));
    }

    project.write("aborts", "");
    assert!(check(&project, "round-trip", &[]).0.contains("serde-crashes"));
    std::fs::remove_file(project.root.join("aborts")).unwrap();
    assert!(!check(&project, "", &[]).0.contains("serde-crashes"));
}

#[test]
fn each_check_renders_as_often_as_the_first_and_with_todays_code() {
    const DEFAULT: &str = r#"fn color() -> String {
        use std::io::Write;
        std::fs::File::options().append(true).open("tally").unwrap().write_all(b".").unwrap();
        std::fs::read_to_string("color").unwrap() + "-old"
    }"#;
    let widget = resource("Widget", "#[serde(default = \"color\")] color: String");
    let project = Project::package_to_rebuild("rendered-again", NEW, &(widget + DEFAULT));
    let render = |color: &str| {
        let yaml = project.write("tally", "").write("color", color).check("render").passes().stdout;
        (yaml, project.read("tally").len())
    };

    let (_, calls) = render("red");
    let (yaml, idle_calls) = render("blue");
    assert!(yaml.contains("default: blue-old"), "{yaml}");
    assert_eq!(idle_calls, calls);

    project.edit("src/lib.rs", "-old", "-new");
    let (yaml, calls_after_an_edit) = render("blue");
    assert!(yaml.contains("default: blue-new"), "{yaml}");
    assert_eq!(calls_after_an_edit, calls);
}

/// serde writes `door` under the key that this expression gives.
fn oven_with_key(key: &str) -> String {
    resource("Oven", "#[serde(serialize_with = \"door\")] #[schemars(with = \"Door\")] door: Door")
        + &format!(
            "{DERIVE} pub struct Door {{ colour: Option<String> }}
            fn door<S: serde::Serializer>(door: &Door, out: S) -> Result<S::Ok, S::Error> {{
                out.collect_map(door.colour.iter().map(|colour| ({key}, colour)))
            }}\n"
        )
}

#[test]
fn the_serde_is_compiled_again_whenever_cargo_compiles_the_crate_again() {
    let project =
        Project::package_to_rebuild("macro-reads-a-file", NEW, &oven_with_key("keys::key!()"));
    project
        .append("Cargo.toml", "keys = { path = \"keys\" }\n")
        .write(
            "keys/Cargo.toml",
            "[package]\nname = 'keys'\nedition = '2021'\n[lib]\nproc-macro = true",
        )
        .write(
            "keys/src/lib.rs",
            r#"#[proc_macro] pub fn key(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
                format!("{:?}", std::fs::read_to_string("key").unwrap()).parse().unwrap()
            }"#,
        )
        .write("build.rs", "fn main() { println!(\"cargo:rerun-if-changed=key\") }")
        .write("key", "colour")
        .lock();
    project.check("--accept").passes();
    assert!(!project.check("").passes().stderr.contains("Compiling"));
    assert!(project.write("key", "color").json("").fails().findings().contains("write-pruned"));
}

#[test]
fn a_file_that_is_saved_during_a_check_is_seen_by_the_next() {
    let project = Project::package_to_rebuild("saved-meanwhile", NEW, &oven_with_key("\"colour\""));
    project.check("--accept").passes();
    // By the time that it has been compiled, the check has read the source.
    let editor = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        if let Ok(text) = std::fs::read("next") { std::fs::write("src/lib.rs", text).unwrap() }
    }"#;
    let next =
        format!("{PRELUDE}// A new line moves every offset.\n{}", oven_with_key("\"color\""));
    project.write("next", &next).write("build.rs", editor).check("");
    assert_eq!(project.read("src/lib.rs"), next);
    assert!(project.json("").fails().findings().contains("write-pruned"));
}
