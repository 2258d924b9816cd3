//! The operator's real serde against its CRD.

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;
use test_apiserver::ApiServer;

use crate::project::{DERIVE, NEW, OLD, Project, Run, Stack, repository, resource};

const OWN: &str = include_str!("../corpus/round-trip/own.rs");

fn corpus(name: &str) -> Project {
    let project = Project::package(name, NEW, "");
    for entry in fs::read_dir(repository().join("harness/tests/corpus/round-trip")).unwrap() {
        let path = entry.unwrap().path();
        project.write(
            &format!("src/{}", path.file_name().unwrap().display()),
            &fs::read_to_string(&path).unwrap(),
        );
    }
    project.append("Cargo.toml", "humantime-serde = \"1\"\n").lock();
    project
}

fn own(name: &str, stack: Stack) -> Project {
    let project = Project::package(name, stack, "");
    project.write("src/lib.rs", OWN);
    project
}

fn findings(run: &Run) -> Vec<Value> {
    serde_json::from_value(run.report()["findings"].take()).unwrap()
}

#[test]
fn each_faulty_crd_of_the_corpus_is_caught_at_its_path_and_no_healthy_one() {
    let project = corpus("round-trip-corpus");
    let (before, run) = (project.files(), project.json("round-trip").fails());
    let mut found = findings(&run);
    found.retain(|finding| finding["severity"] != "note" && finding["gap"].is_null());
    let expected: serde_json::Map<_, _> =
        serde_json::from_str(&project.read("src/expected.json")).unwrap();
    for (crd, case) in expected {
        let own: Vec<_> = found.iter().filter(|finding| finding["crd"] == crd).collect();
        assert_eq!(own.is_empty(), case["verdict"] == "healthy", "{crd}: {own:#?}");
        assert!(
            own.iter().all(|it| it["path"] == case["path"] && it["witness"].is_object()),
            "{crd}: {own:#?}"
        );
    }
    assert_snapshot!(run.table("findings", "severity rule crd message"), @r#"
    error write-refused faulties.rawlist.example.com `spec.steps`: serde writes `[]`, but it must be of type object; no value of it works for both the server and the operator
    error write-refused faulties.writeonly.example.com `spec.token`: serde writes nothing, but it is required; no value of it works for both the server and the operator
    warning object-unreadable faulties.duration.example.com `spec.interval`: the server stores a value that serde cannot read: invalid value: string "a", expected a duration; one such object fails every list and watch
    warning object-unreadable faulties.handrequired.example.com `spec.peers[*].host`: the server stores a value that serde cannot read: missing field `host`; one such object fails every list and watch
    warning object-unreadable faulties.rawlist.example.com `spec.steps`: the server stores a value that serde cannot read: invalid type: map, expected a sequence; one such object fails every list and watch
    warning round-trip-not-checked faulties.rawlist.example.com `spec.steps`: not tried: found no value here that both the server and serde take, so what is beside and below it was not tried either
    warning object-unreadable faulties.rawtyped.example.com `spec.tuning`: the server stores a value that serde cannot read: invalid type: string "a", expected i64; one such object fails every list and watch
    warning value-erased faulties.rawtyped.example.com `spec.tuning`: the server stores it, and serde does not write it back; an update by the operator erases what users set
    warning value-erased faulties.shadowed.example.com `spec.source.secret`: the server stores it, and serde does not write it back; an update by the operator erases what users set
    warning write-refused faulties.statusnull.example.com `status.lastRun`: serde writes `null`, but it must be of type string; the server refuses the operator's server-side apply
    "#);
    assert_eq!(project.files(), before);
    assert_eq!(project.json("round-trip").stdout, run.stdout);
}

#[test]
fn attributes_and_hand_written_serde_are_judged_alike_on_an_old_and_a_new_kube() {
    let [old, new] = [("round-trip-old", OLD), ("round-trip-new", NEW)]
        .map(|(name, stack)| own(name, stack).json("round-trip").fails());
    assert_snapshot!(new.table("findings", "severity rule crd line message"), @r#"
    error serde-crashes faulties.own.example.com 37 `spec.count`: the server stores a value on which serde panics: not that one
    error write-pruned faulties.own.example.com 16 `spec.hidden`: serde writes what the schema has no place for; the server prunes it
    error write-pruned faulties.own.example.com 16 `spec.renamed`: serde writes what the schema has no place for; the server prunes it
    error write-pruned faulties.own.example.com 41 `status.cursor`: serde writes what the schema has no place for; the server prunes it
    error write-refused faulties.own.example.com 28 `spec.mode`: serde writes `"Legacy"`, but it must be one of `"Fast"`, `"Safe"`; that variant can never be stored
    warning number-overflows faulties.own.example.com 19 `spec.port`: the schema admits numbers outside `u32` (0 to 4294967295); one stored object with such a number makes the whole list unreadable
    warning object-unreadable faulties.own.example.com 18 `spec.address`: the server stores a value that serde cannot read: invalid IP address syntax; one such object fails every list and watch
    warning object-unreadable faulties.own.example.com 21 `spec.byPort.*`: the server stores a value that serde cannot read: invalid value: expected key to be a number in quotes; one such object fails every list and watch
    warning object-unreadable faulties.own.example.com 17 `spec.target`: the server stores a value that serde cannot read: expected a namespace and a name; one such object fails every list and watch
    warning value-erased faulties.own.example.com 34 `spec.enabled`: serde writes it back so that the server has `true`; an update by the operator erases what users set
    warning value-erased faulties.own.example.com 30 `spec.limit`: serde writes it back so that the server has `100`; an update by the operator erases what users set
    warning value-erased faulties.own.example.com 23 `spec.oneWay`: the server stores it, and serde does not write it back; an update by the operator erases what users set
    warning value-erased faulties.own.example.com 32 `spec.pattern`: serde writes it back as `"^^$$"`, and that as `"^^^$$$"`; each update by the operator changes it again
    warning write-refused faulties.own.example.com 37 `spec.count`: serde writes `null`, but it must be of type string; the server refuses the operator's server-side apply
    "#);
    assert_snapshot!(old.findings(), @"
    error serde-crashes faulties.own.example.com spec.count
    error write-pruned faulties.own.example.com spec.hidden
    error write-pruned faulties.own.example.com spec.renamed
    error write-pruned faulties.own.example.com status.cursor
    error write-refused faulties.own.example.com spec.mode
    warning number-overflows faulties.own.example.com spec.port
    warning object-unreadable faulties.own.example.com spec.address
    warning object-unreadable faulties.own.example.com spec.byPort.*
    warning object-unreadable faulties.own.example.com spec.target
    warning value-erased faulties.own.example.com spec.enabled
    warning value-erased faulties.own.example.com spec.limit
    warning value-erased faulties.own.example.com spec.oneWay
    warning value-erased faulties.own.example.com spec.pattern
    warning write-refused faulties.own.example.com spec.count
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn the_server_confirms_its_half_of_every_witness() {
    let server = ApiServer::start();
    for project in [corpus("round-trip-corpus-served"), own("round-trip-own-served", NEW)] {
        project.write("all.yaml", &project.check("render").passes().stdout);
        Run::of(server.connect(&mut project.command("kubectl", "apply --server-side -f all.yaml")))
            .passes();
        let mut found = findings(&project.json("round-trip"));
        found.retain(|finding| finding["severity"] != "note" && finding["gap"].is_null());
        for (number, finding) in found.iter().enumerate() {
            confirm(&server, finding, &format!("witness-{number}"));
        }
    }
}

fn confirm(server: &ApiServer, finding: &Value, name: &str) {
    let mut witness = finding["witness"].clone();
    witness["metadata"]["name"] = name.into();
    let (api, crd) = (witness["apiVersion"].as_str().unwrap(), finding["crd"].as_str().unwrap());
    let namespace = if api.starts_with("own.") { "" } else { "namespaces/default/" };
    let collection = format!("/apis/{api}/{namespace}{}", crd.split('.').next().unwrap());
    server.wait_until("the CRD is served", || server.get(&collection).is_ok());
    let url = format!("{collection}/{name}");

    let mut answer = server.send("POST", &collection, &witness);
    if let Ok(mut created) = answer.clone()
        && witness["status"].is_object()
    {
        created["status"] = witness["status"].clone();
        answer = server.send("PUT", &format!("{url}/status"), &created);
    }
    let path = finding["path"].as_str().unwrap();
    let pointer = format!("/{}", path.replace("[*]", ".0").replace('.', "/"));
    match finding["rule"].as_str().unwrap() {
        "write-refused" if finding["message"].as_str().unwrap().contains("server-side apply") => {
            assert!(answer.is_ok(), "{answer:?}: {finding:#}");
            let part = if path.starts_with("status") { "/status" } else { "" };
            assert!(
                server.apply(&format!("{url}{part}"), &witness).unwrap_err().contains(path),
                "{finding:#}"
            );
        }
        "write-refused" => assert!(answer.unwrap_err().contains(path), "{finding:#}"),
        "write-pruned" => assert!(
            witness.pointer(&pointer).is_some() && answer.unwrap().pointer(&pointer).is_none(),
            "{finding:#}"
        ),
        _ => {
            assert_eq!(answer.unwrap().pointer(&pointer), witness.pointer(&pointer), "{finding:#}")
        }
    }
}

#[test]
fn a_type_is_reached_wherever_it_is_and_one_that_is_not_is_a_gap() {
    let faulty = |kind: &str| resource(kind, "a: std::net::IpAddr");
    let private = |kind: &str| faulty(kind).replace("pub struct", "struct");
    let project = Project::package("round-trip-reach", NEW, "");
    project.edit(
        "src/lib.rs",
        "use {",
        "#![forbid(unsafe_code)]\n#![doc = include_str!(\"../../repository/README.md\")]\nuse {",
    );
    project
        .write("README.md", "Docs.")
        .write("src/else where.rs", &format!("use super::*;\n{}// no line end", private("InFile")));
    project.append("src/lib.rs", &[
        "#[path = \"else where.rs\"] mod r#type;\n",
        &format!("mod outer {{ mod inner {{ use crate::*; {} }} }}\n", private("Nested")),
        &format!("pub fn f() {{ {} }}\n", private("Local")),
        &format!("macro_rules! made {{ ($m:ident) => {{ mod $m {{ use super::*; {} }} }} }}\nmade!(v1);\n", faulty("Made")),
        &format!("macro_rules! shut {{ ($m:ident) => {{ mod $m {{ use super::*; {} }} }} }}\nshut!(v2);\n", private("Shut")),
    ].concat());
    project.write(
        "src/main.rs",
        &format!(
            "{}{}fn main() {{ panic!(\"the operator ran\") }}",
            crate::project::PRELUDE,
            private("InBinary")
        ),
    );
    assert_snapshot!(project.json("round-trip").passes().table("findings", "severity crd message"), @"
    warning inbinaries.example.com `spec.a`: the server stores a value that serde cannot read: invalid IP address syntax; one such object fails every list and watch
    warning infiles.example.com `spec.a`: the server stores a value that serde cannot read: invalid IP address syntax; one such object fails every list and watch
    warning locals.example.com `spec.a`: the server stores a value that serde cannot read: invalid IP address syntax; one such object fails every list and watch
    warning mades.example.com `spec.a`: the server stores a value that serde cannot read: invalid IP address syntax; one such object fails every list and watch
    warning nesteds.example.com `spec.a`: the server stores a value that serde cannot read: invalid IP address syntax; one such object fails every list and watch
    warning shuts.example.com the serde of `api::v2::Shut` was not run: it cannot be reached, since struct `Shut` is private
    ");
}

#[test]
fn an_abort_or_a_hang_is_a_finding_with_its_object() {
    let reader = |name: &str, then: &str| {
        format!(
            "fn {name}<'de, D: serde::Deserializer<'de>>(d: D) -> Result<i64, D::Error> {{ match i64::deserialize(d)? {{ -1 => {then}, n => Ok(n) }} }}\n"
        )
    };
    let source = [
        reader("aborts", "std::process::abort()"),
        reader("hangs", "loop { std::thread::park() }"),
        resource(
            "Widget",
            "#[serde(deserialize_with = \"aborts\")] a: i64, #[serde(deserialize_with = \"hangs\")] b: i64, c: i64",
        ),
    ];
    let project = Project::package("round-trip-crash", NEW, &source.concat());
    project.write("crd-check.toml", "render-timeout = 3");
    assert_snapshot!(project.json("round-trip").fails().table("findings", "rule message witness"), @r#"
    serde-crashes `spec.a`: the server stores a value on which serde aborts: signal: 6 (SIGABRT) {"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"witness"},"spec":{"a":-1,"b":1,"c":1}}
    serde-crashes `spec.b`: the server stores a value on which serde hangs {"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"witness"},"spec":{"a":1,"b":-1,"c":1}}
    round-trip-not-checked not tried: serde hangs, or crashes too often
    round-trip-not-checked `spec.c`: not tried: serde hangs, or crashes too often
    "#);
}

#[test]
fn unless_it_is_off_samples_stored_objects_and_breaks_are_read_by_the_real_types() {
    let project = Project::package(
        "round-trip-setting",
        NEW,
        &resource("Widget", "host: String, size: Option<String>"),
    );
    project.write("crd-check.toml", "samples = ['a.yaml']\nround-trip = false\n");
    project.write(
        "a.yaml",
        "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec:\n  host: banana\n",
    );
    project.check("--accept").passes();
    project.write("old.yaml", &project.check("render").stdout).release("v1.0.0");
    project.edit(
        "src/lib.rs",
        "host: String, size: Option<String>",
        "host: std::net::IpAddr, size: Option<i64>",
    );
    assert_eq!(project.json("--accept").passes().findings(), "");

    project.edit("crd-check.toml", "round-trip = false\n", "");
    assert_snapshot!(project.json("--release").fails().table("findings", "rule file line message"), @r#"
    type-changed src/lib.rs 2 `spec.size`: the type changed from string to integer; objects with a value of the old type are refused; one that is already stored stops the new operator's watch, since serde cannot read: invalid type: string "a", expected i64; after a rollback, v1.0.0 cannot read what the new release leaves here
    upgrade-unreadable src/lib.rs 2 `spec.host`: the new operator cannot read an object that v1.0.0 read: invalid IP address syntax; after the upgrade, one such object fails every list and watch
    widened src/lib.rs 2 `spec.host`: `format: ip` was added
    sample-unreadable a.yaml 5 `spec.host` of `a`: the server stores it, but serde cannot read: invalid IP address syntax; one such object fails every list and watch
    "#);
    let impact = project.json("impact old.yaml --objects a.yaml").fails();
    assert_snapshot!(impact.table("findings", "rule message"), @"stored-object-unreadable `spec.host` of `a`: serde cannot read it; the operator's lists and watches fail");
}

#[test]
fn a_crate_may_start_with_a_shebang() {
    let project = Project::package("shebang", NEW, &resource("Widget", "a: std::net::IpAddr"));
    project.write("src/lib.rs", &format!("#!/usr/bin/env run\n{}", project.read("src/lib.rs")));
    assert_eq!(
        project.json("round-trip").passes().table("findings", "rule line"),
        "object-unreadable 3"
    );
}

#[test]
fn each_fault_among_many_sound_fields_is_found() {
    let sound: String =
        (0..40).map(|number| format!("s{number}: String, o{number}: Option<bool>,")).collect();
    let faulty = "a: std::net::IpAddr, #[serde(default, skip_serializing)] b: String, \
        #[schemars(with = \"String\")] c: Option<String>, #[schemars(with = \"Option<String>\")] d: String, inner: Inner";
    let inner = format!("{DERIVE} struct Inner {{ {sound} #[schemars(with = \"i64\")] e: u8 }}");
    let project =
        Project::package("many-fields", NEW, &(resource("Widget", &(sound + faulty)) + &inner));
    assert_snapshot!(project.json("round-trip").passes().table("findings", "rule path"), @"
    object-unreadable spec.a
    object-unreadable spec.d
    object-unreadable spec.inner.e
    value-erased spec.b
    write-refused spec.c
    ");
}

#[cfg(target_os = "linux")]
#[test]
fn a_serde_that_loops_ends_when_we_are_killed() {
    use std::{path::Path, process::Stdio, thread, time::Duration};

    let looping = "fn a<'de, D: serde::Deserializer<'de>>(_: D) -> Result<bool, D::Error> { \
        std::fs::write(\"pid\", std::process::id().to_string()).unwrap(); loop { std::thread::park() } }";
    let project = Project::package(
        "killed",
        NEW,
        &(resource("Widget", "#[serde(deserialize_with = \"a\")] a: bool") + looping),
    );
    let wait_until = |is_done: &dyn Fn() -> bool| {
        (0..3_000).any(|_| {
            thread::sleep(Duration::from_millis(100));
            is_done()
        })
    };
    let mut check = project.checker("round-trip").stderr(Stdio::null()).spawn().unwrap();
    assert!(wait_until(&|| project.has("pid") && !project.read("pid").is_empty()));
    check.kill().and_then(|()| check.wait()).unwrap();
    // A process that has ended has no program, even before somebody reaps it.
    let program = Path::new("/proc").join(project.read("pid")).join("exe");
    assert!(wait_until(&|| !program.exists()));
}

#[test]
fn another_break_in_the_witness_hides_no_stopped_watch() {
    let source = |variant: &str, more: &str| {
        let status = format!(
            "{DERIVE} pub struct Status {{ glaze: Glaze, {more} }} {DERIVE} pub enum Glaze {{ {variant}, Salt }}"
        );
        resource("Kiln", "glaze: Glaze").replace("namespaced", "namespaced, status = \"Status\"")
            + &status
    };
    let project = Project::package("two-breaks", NEW, &source("Ash", ""));
    project
        .write("old.yaml", &project.check("render").passes().stdout)
        .write("crd-check.toml", "round-trip = true");
    project.edit("src/lib.rs", &source("Ash", ""), &source("WoodAsh", "firings: u8"));
    let findings =
        project.json("--accept --against old.yaml").fails().table("findings", "rule message");
    let required = findings.lines().find(|line| line.starts_with("required-added")).unwrap();
    assert!(required.contains("stops the new operator's watch"), "{findings}");
}

#[test]
fn a_patch_is_blamed_only_for_what_it_lets_the_server_store() {
    let fields = "glaze: String, #[schemars(with = \"Option<i64>\")] shelves: Option<u8>";
    let project = Project::package("patch-blame", NEW, &resource("Kiln", fields));
    project.write("crd-check.toml", "[[patch]]\nfile = 'patch.yaml'");
    project.write(
        "patch.yaml",
        "- {op: remove, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/required}",
    );
    assert_snapshot!(project.json("round-trip").passes().table("findings", "rule path file"), @"
    object-unreadable spec.glaze patch.yaml
    object-unreadable spec.shelves src/lib.rs
    ");
}

#[test]
fn faults_that_need_a_whole_variant_two_fields_or_many_items_are_found() {
    let types = format!(
        r#"#[derive(Clone, Debug, Deserialize, Serialize)] #[serde(tag = "type", rename_all_fields = "camelCase")]
        pub enum Load {{ Cake {{ tin: String }}, Bread {{ flour: String, #[serde(skip_serializing_if = "Option::is_none")] sea_salt: Option<String> }}, Pie(Pie) }}
        #[derive(Clone, Debug, Deserialize, Serialize)] pub struct Pie {{ #[serde(skip_serializing_if = "Option::is_none")] lid: Option<bool> }}
        impl JsonSchema for Load {{
            fn schema_name() -> std::borrow::Cow<'static, str> {{ "Load".into() }}
            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {{
                schemars::json_schema!({{ "type": "object", "required": ["type"],
                    "properties": {{ "type": {{ "type": "string", "enum": ["Cake", "Bread", "Pie"] }}, "tin": {{ "type": "string" }}, "flour": {{ "type": "string" }} }},
                    "x-kubernetes-validations": [{{ "rule": "has(self.tin) == (self.type == 'Cake') && has(self.flour) == (self.type == 'Bread')" }}] }})
            }}
        }}
        {DERIVE} #[serde(remote = "Self")] pub struct Door {{ a: Option<String>, b: Option<String>, c: Option<String>, address: Option<String> }}
        impl<'de> Deserialize<'de> for Door {{
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {{
                let mut door = Door::deserialize(input)?;
                assert!(door.a.is_none() || door.b.is_none(), "both");
                door.address = door.address.filter(|_| door.c.is_none());
                Ok(door)
            }}
        }}
        impl Serialize for Door {{ fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {{ Door::serialize(self, to) }} }}
        {DERIVE} #[derive(PartialEq, Eq, Hash)] pub enum Side {{ Left, Right }}
        {DERIVE} pub struct Zone {{ faults: HashSet<String> }}
        {DERIVE} pub struct Status {{ sides: Option<HashSet<Side>>, zones: Option<Vec<Zone>>, sorted: Option<BTreeSet<String>>, by_name: Option<HashMap<String, String>> }}"#
    );
    let widget = resource(
        "Widget",
        "loads: BTreeMap<String, Load>, door: Option<Door>, tags: Option<HashSet<String>>",
    );
    let source = widget.replace("namespaced", "namespaced, status = \"Status\"") + &types;
    let project = Project::package("round-trip-together", NEW, &source);
    let run = project.json("round-trip").fails();
    assert_snapshot!(run.findings(), @"
    error serde-crashes widgets.example.com spec.door.b
    error write-pruned widgets.example.com spec.loads.*.lid
    error write-pruned widgets.example.com spec.loads.*.seaSalt
    warning value-erased widgets.example.com spec.door.address
    warning write-unordered widgets.example.com status.sides
    warning write-unordered widgets.example.com status.zones[*].faults
    ");
    let findings = run.report()["findings"].as_array().unwrap().clone();
    let crash = findings.iter().find(|finding| finding["rule"] == "serde-crashes").unwrap();
    assert_eq!(
        Vec::from_iter(crash["witness"]["spec"]["door"].as_object().unwrap().keys()),
        ["a", "b"]
    );
    assert_eq!(project.json("round-trip").stdout, run.stdout);
}
