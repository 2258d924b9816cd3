//! The last release's serde against today's: how that release is built, and what the gate makes of it.

use insta::assert_snapshot;

use crate::{
    project::{NEW, OLD, PRELUDE, Project, Run, package_manifest, resource},
    skew::{lines, of_skew},
};

const TEXT: &str = "pub host: String";
const ADDRESS: &str = "#[schemars(with = \"String\")] pub host: std::net::IpAddr";

/// It was released with a text, and has an address now.
fn stricter(name: &str, before_the_release: impl FnOnce(&Project)) -> Project {
    let project = Project::package(name, NEW, &resource("Widget", TEXT));
    project.check("init").passes();
    let files = project.files();
    before_the_release(&project);
    project.release("v1.0.0").git("rm -r --force .");
    for (file, text) in files {
        project.write(&file, &text);
    }
    project.edit("src/lib.rs", TEXT, ADDRESS).commit();
    project
}

fn verdict(run: &Run) -> String {
    Vec::from_iter(lines(&of_skew(run), "severity rule path")).join(", ")
}

const IS_FOUND: &str = "error upgrade-unreadable spec.host";

#[test]
fn a_tag_is_built_once_beside_the_users_files_and_build() {
    let project = Project::package_to_rebuild("skew-once", NEW, &resource("Widget", TEXT));
    project.never_built().check("init").passes();
    project.release("v1.0.0").edit("src/lib.rs", TEXT, ADDRESS).commit().cargo("build").passes();
    let (files, index) = (project.files(), std::fs::read(project.root.join(".git/index")).unwrap());

    let first = project.json("--release").fails();
    let compiled = first.stderr.lines().filter_map(|line| line.trim().strip_prefix("Compiling "));
    assert!(compiled.clone().all(|name| name.contains("api")), "{}", first.stderr);
    assert!(first.stderr.contains("Building v1.0.0"), "{}", first.stderr);
    assert_eq!(verdict(&first), IS_FOUND);

    let second = project.json("--release").fails();
    assert!(
        !second.stderr.contains("Building") && !second.stderr.contains("Compiling"),
        "{}",
        second.stderr
    );
    assert_eq!(second.stdout, first.stdout);
    assert!(!project.json("--against HEAD~1").fails().stderr.contains("Building"));
    assert!(
        files == project.files()
            && index == std::fs::read(project.root.join(".git/index")).unwrap()
    );
    assert!(!project.cargo("build").passes().stderr.contains("Compiling"));
}

#[test]
fn a_waiver_lets_the_break_through_and_lapses_with_the_next_release() {
    let project = stricter("skew-waiver", |_| {});
    let block = of_skew(&project.json("--release").fails())[0]["waive_with"].take();
    let waiver =
        block.as_str().unwrap().replace("<why this is worth it>", "No name ever resolved.");
    project.append(
        "crd-check.toml",
        &format!("{waiver}\nmigration = \"Put the address in place of the name.\"\n"),
    );
    let notes = project.commit().check("--release --format notes").passes().stdout;
    assert!(
        notes.contains("Put the address in place") && notes.contains("can no longer read"),
        "{notes}"
    );
    assert!(!project.json("").passes().findings().contains("waiver-"));

    let run =
        project.release("v1.1.0").write("README.md", "Later.").commit().json("--release").passes();
    assert!(
        run.findings().contains("waiver-lapsed") && verdict(&run).is_empty(),
        "{}",
        run.findings()
    );
}

#[test]
fn a_tag_that_no_longer_builds_is_a_gap_until_it_is_waived_or_the_trial_is_off() {
    let project = stricter("skew-broken", |project| {
        _ = project.append("src/lib.rs", "compile_error!(\"no protoc\");\n")
    });
    let run = project.json("--release").fails();
    let gap = &of_skew(&run)[0];
    assert_snapshot!(format!("{}\n{}", gap["message"].as_str().unwrap(), gap["waive_with"].as_str().unwrap()), @r#"
    the serde of v1.0.0 was not run: the workspace does not build:

    error: no protoc
     --> src/lib.rs:3:1
      |
    3 | compile_error!("no protoc");
      | ^^^^^^^^^^^^^^^^^^^^^^^^^^^

    error: could not compile `api` (lib) due to 1 previous error
    [[waiver]]
    rule = "skew-not-checked"
    change = "v1.0.0 does not build"
    against = "v1.0.0"
    reason = "<why this is worth it>"
    "#);
    assert!(run.table("checks", "check state against").contains("skew gap v1.0.0"));

    let waiver =
        gap["waive_with"].as_str().unwrap().replace("<why this is worth it>", "Tried by hand.");
    let notes =
        project.append("crd-check.toml", &waiver).check("--release --format notes").passes().stdout;
    assert!(notes.contains("was not checked") && !notes.contains("works"), "{notes}");

    let run = project.write("crd-check.toml", "round-trip = false\n").json("--release").passes();
    assert!(
        run.table("checks", "check state").contains("skew off") && !run.stderr.contains("Building")
    );
}

#[test]
fn a_tag_that_builds_without_the_type_is_a_gap() {
    let project = stricter("skew-no-type", |project| {
        _ = project.edit(
            "src/lib.rs",
            "#[derive(CustomResource,",
            "#[cfg(any())] #[derive(CustomResource,",
        )
    });
    let findings = of_skew(&project.json("--release").fails());
    assert!(project.json("--release").stderr.contains("Building"), "the cause may have passed");
    assert_snapshot!(Vec::from_iter(lines(&findings, "rule message")).concat(), @"skew-not-checked not tried against v1.0.0: its build has no Rust type for this version");
}

#[test]
fn a_tag_needs_neither_its_own_toolchain_nor_a_lockfile_nor_what_its_settings_run() {
    let project = stricter("skew-odd-tag", |project| {
        project.write("rust-toolchain.toml", "[toolchain]\nchannel = \"no-such-rust\"\n");
        project.write(
            "crd-check.toml",
            "command = [\"false\"]\n[conversion]\n\"*\" = { function = \"api::gone\" }\n",
        );
        std::fs::remove_file(project.root.join("Cargo.lock")).unwrap();
    });
    // As when the binary is called without cargo.
    let mut checker = project.checker("--release --offline --format json");
    assert_eq!(
        verdict(&Run::of(checker.env_remove("CARGO").env_remove("RUSTUP_TOOLCHAIN")).fails()),
        IS_FOUND
    );
}

#[test]
fn a_tag_is_built_with_its_own_commit_of_a_submodule() {
    let (types, project) = (
        Project::empty("skew-submodule-types"),
        Project::package_to_rebuild("skew-submodule", NEW, ""),
    );
    types.write("widget.rs", &resource("Widget", TEXT)).commit();
    project.git(&format!(
        "-c protocol.file.allow=always submodule add {} types",
        types.root.display()
    ));
    project.append("src/lib.rs", "include!(\"../types/widget.rs\");").check("init").passes();
    project.release("v1.0.0");
    let submodule = Project::at(project.root.join("types"));
    submodule.edit("widget.rs", TEXT, ADDRESS).commit();
    assert_eq!(verdict(&project.commit().json("--release").fails()), IS_FOUND);
    assert_eq!(submodule.git("status --porcelain") + &project.git("status --porcelain"), "");
}

#[test]
fn the_releases_may_differ_in_kube_and_schemars_and_in_the_types_module_and_member() {
    let fields = "pub resources: Option<k8s_openapi::api::core::v1::ResourceRequirements>,";
    let project = Project::package_to_rebuild(
        "skew-moved",
        OLD,
        &resource("Widget", &format!("{fields} {TEXT}")),
    );
    project.check("--accept").passes();
    project.release("v1.0.0");

    let moved =
        format!("mod v1 {{ {PRELUDE}{} }}", resource("Widget", &format!("{fields} {ADDRESS}")));
    let root = format!("[workspace]\nmembers = [\"types\"]\n{}", package_manifest("api", NEW));
    project.write("Cargo.toml", &root).write("src/lib.rs", "").write("types/src/lib.rs", &moved);
    project
        .write("types/Cargo.toml", &(package_manifest("types", NEW) + "[features]\nnew = []\n"))
        .lock();
    project.check("--accept").passes();
    for flags in ["", "--package types --features new"] {
        let run = project.commit().json(&format!("--release {flags}")).fails();
        // A `Quantity` used to be only a string.
        let expected = [
            "rollback-unreadable-if-used spec.resources.limits.* types/src/lib.rs",
            "rollback-unreadable-if-used spec.resources.requests.* types/src/lib.rs",
            "upgrade-unreadable spec.host types/src/lib.rs",
        ];
        assert_eq!(Vec::from_iter(lines(&of_skew(&run), "rule path file")), expected);
    }
}

#[test]
fn todays_choice_of_members_does_not_hide_a_type_that_was_in_another() {
    let (was, now) = (resource("Widget", TEXT), resource("Widget", ADDRESS));
    let project = Project::workspace("skew-selected", &[("operator", &was), ("types", "")]);
    project.check("init").passes();
    project
        .release("v1.0.0")
        .write("operator/src/lib.rs", "")
        .append("types/src/lib.rs", &now)
        .commit();
    assert_eq!(verdict(&project.json("--release --package types").fails()), IS_FOUND);
}

#[test]
fn an_uncommitted_change_to_how_objects_are_read_comes_after_the_tag_on_head() {
    let project = Project::package("skew-uncommitted", NEW, &resource("Widget", TEXT));
    project.check("init").passes();
    project.release("v1.0.0").append("src/lib.rs", "// Stamped by the release job.\n");
    assert!(project.json("--release").passes().findings().contains("no-baseline"));
    assert_eq!(
        verdict(&project.edit("src/lib.rs", TEXT, ADDRESS).json("--release").fails()),
        IS_FOUND
    );
}

#[test]
fn a_break_that_the_schemas_show_is_one_entry_and_hides_no_other() {
    let project = Project::package(
        "skew-shown",
        NEW,
        &resource("Widget", &format!("pub name: Option<String>, {TEXT}")),
    );
    project.check("init").passes();
    let bounded = format!("#[schemars(length(max = 45))] {ADDRESS}");
    project.release("v1.0.0").edit("src/lib.rs", "Option<String>", "String").edit(
        "src/lib.rs",
        TEXT,
        &bounded,
    );
    project.check("--accept");
    let table =
        project.commit().json("--release").fails().table("findings", "severity rule message");
    assert_snapshot!(Vec::from_iter(table.lines().filter(|line| line.starts_with("error"))).join("\n"), @"
    error bound-tightened `spec.host`: `maxLength: 45` was added; objects with a longer string are refused; one that is already stored stops the new operator's watch, since serde cannot read: invalid IP address syntax
    error required-added `spec.name`: the field went from optional to required; objects without it are refused; one that is already stored stops the new operator's watch, since serde cannot read: missing field `name`
    error upgrade-unreadable `spec.host`: the new operator cannot read an object that v1.0.0 read: invalid IP address syntax; after the upgrade, one such object fails every list and watch
    ");
}

#[test]
fn the_verdict_on_a_rollback_comes_from_the_trial_whatever_the_rules_say() {
    let project = Project::package("skew-verdict", NEW, &resource("Widget", ADDRESS));
    project.check("init").passes();
    let verdict = |flags: &str| {
        let notes = project.commit().check(&format!("{flags} --format notes")).passes().stdout;
        notes.split_once("### Rolling back\n\n").unwrap().1.lines().next().unwrap().to_owned()
    };
    project.release("v1.0.0").edit(
        "src/lib.rs",
        ADDRESS,
        &format!("pub note: Option<String>, {ADDRESS}"),
    );
    project
        .write("../old.yaml", &project.git("show v1.0.0:snapshots/widgets.example.com.snap"))
        .check("--accept")
        .passes();
    let mut verdicts = vec![verdict("--release"), verdict("--against ../old.yaml")];
    project
        .edit("src/lib.rs", ADDRESS, TEXT)
        .write("crd-check.toml", "rules.rollback-unreadable-if-used = \"off\"\n");
    verdicts.push(verdict("--release"));
    project.write("crd-check.toml", "round-trip = false\n");
    verdicts.push(verdict("--release"));
    assert_snapshot!(verdicts.join("\n"), @"
    A rollback works, at this cost:
    Whether the old operator can read the objects that the new release leaves was **not checked**.
    **A rollback stops the old operator if you use what is new.** It cannot read these objects, and one such object stops its work on all of that kind:
    Whether the old operator can read the objects that the new release leaves was **not checked**.
    ");
}
