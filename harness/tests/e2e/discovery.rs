//! Finding every CRD, and never passing while one was skipped.

use insta::assert_snapshot;

use crate::project::{NEW, OLD, PRELUDE, Project, Run, repository, resource};

/// An impl of `CustomResourceExt` by hand, which borrows the rest from `Base`.
fn by_hand(header: &str, crd: &str) -> String {
    format!(
        "{header} {{ {crd} \
         fn crd_name() -> &'static str {{ \"hands.example.com\" }} \
         fn api_resource() -> kube::core::ApiResource {{ <Base as kube::CustomResourceExt>::api_resource() }} \
         fn shortnames() -> &'static [&'static str] {{ &[] }} }}\n"
    )
}

const HAND_CRD: &str = "fn crd() -> k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition { \
    let json = serde_json::to_string(&<Base as kube::CustomResourceExt>::crd()).unwrap(); \
    serde_json::from_str(&json.replace(\"base\", \"hand\").replace(\"Base\", \"Hand\")).unwrap() }";

fn types(run: &Run) -> String {
    let report = run.report();
    let types =
        report["crds"].as_array().unwrap().iter().flat_map(|crd| crd["types"].as_array().unwrap());
    types
        .map(|it| format!("{} {}:{}\n", it["path"], it["file"], it["line"]).replace('"', ""))
        .collect()
}

#[test]
fn types_are_found_wherever_they_hide() {
    let source = [
        resource("Base", ""),
        format!(
            "mod private {{ use super::*; {} }}\n",
            resource("Private", "").replace("pub struct", "struct").trim()
        ),
        format!("fn unused() {{ {} }}\n", resource("Local", "").trim()),
        format!(
            "macro_rules! make {{ ($kind:tt, $spec:ident) => {{ {} }} }}\n",
            resource("X", "").trim()
        )
        .replace("\"X\"", "$kind")
        .replace("XSpec", "$spec"),
        "make!(\"Made\", MadeSpec);\nstruct Hand;\nuse kube::CustomResource as Renamed;\n"
            .to_owned(),
        by_hand("impl kube::CustomResourceExt for Hand", HAND_CRD),
        resource("Aliased", "").replace("CustomResource", "Renamed"),
    ];
    for (name, stack) in [("hidden-old", OLD), ("hidden-new", NEW)] {
        let project = Project::package(name, stack, &source.concat());
        project.write(
            "src/bin/operator.rs",
            &format!("{PRELUDE}{}fn main() {{}}", resource("InBinary", "")),
        );
        insta::allow_duplicates! {
            assert_snapshot!(types(&project.json("list").passes()), @"
            api::Aliased src/lib.rs:10
            api::Base src/lib.rs:2
            api::Hand src/lib.rs:9
            operator::InBinary src/bin/operator.rs:2
            api::unused::Local src/lib.rs:4
            api::Made src/lib.rs:6
            api::private::Private src/lib.rs:3
            ");
        }
    }
}

#[test]
fn kube_may_come_from_another_member_under_another_name() {
    let spec = resource("Widget", "")
        .replace("namespaced", "namespaced, crates(kube_core = \"base::k::core\")");
    let project = Project::workspace("re-exported", &[("base", "pub use k;"), ("api", "")]);
    project.edit("base/Cargo.toml", "kube = { ", "k = { package = \"kube\", ").edit(
        "base/src/lib.rs",
        "kube::",
        "k::",
    );
    project.edit("api/Cargo.toml", "kube = {", "base = { path = \"../base\" }\n# {");
    project.edit("api/src/lib.rs", "kube::", "base::k::").append("api/src/lib.rs", &spec).lock();
    assert_snapshot!(types(&project.json("list").passes()), @"api::Widget api/src/lib.rs:2");
}

#[test]
fn this_workspace_with_its_two_kubes_passes() {
    let mut check = std::process::Command::new(env!("CARGO_BIN_EXE_cargo-crd-check"));
    let run = Run::of(
        check
            .current_dir(repository())
            .env("CI", "true")
            .args(["--format=json", "--deny=warnings"]),
    );
    assert_snapshot!(types(&run.passes()), @"
    database_operator::backup::BackupSchedule examples/database/src/backup.rs:9
    database_operator::cluster::DatabaseCluster examples/database/src/cluster.rs:20
    node_set_operator::v1::NodeSet examples/node-set/src/v1.rs:18
    node_set_operator::v1beta1::NodeSet examples/node-set/src/v1beta1.rs:18
    worker_pool_operator::pool::WorkerPool examples/worker-pool/src/pool.rs:12
    ");
}

#[test]
fn what_was_not_built_is_an_error_or_is_left_out_for_a_reason() {
    let source = [
        resource("Base", ""),
        format!("#[cfg(feature = \"extra\")] {}", resource("Gated", "")),
        format!("#[cfg(test)] mod tests {{ use super::*; {} }}\n", resource("Fake", "").trim()),
        resource("Foreign", "").replace("example.com", "cert-manager.io"),
        resource("Bare", "")
            .replace(", JsonSchema", "")
            .replace("namespaced", "schema = \"disabled\""),
    ];
    let project = Project::package("not-built", NEW, &source.concat());
    project
        .append("Cargo.toml", "[features]\nextra = []\n")
        .write("crd-check.toml", "ignore = ['*.cert-manager.io']\n");
    let run = project.json("list").fails();
    assert_snapshot!(run.table("findings", "rule crd line message help"), @r#"crd-not-built gateds.example.com 3 `api::Gated` was not built: it needs the feature `api/extra` add "api/extra" to `features` in crd-check.toml, or name the type in `ignore`"#);
    assert_snapshot!(run.table("left_out", "path reason"), @r#"
    api::Bare it has `schema = "disabled"`
    api::Foreign `ignore` names `foreigns.cert-manager.io`
    api::tests::Fake it is built only for tests
    "#);
    project.check("--accept").fails();

    project.check("--accept --features extra").passes();
    project.append("crd-check.toml", "features = ['api/extra']");
    assert_snapshot!(project.json("").passes().table("crds", "name"), @"
    bases.example.com
    gateds.example.com
    ");
}

#[test]
fn a_generic_impl_is_reported_until_a_command_prints_it() {
    let source = [
        resource("Base", ""),
        "pub struct Hand<T>(T);\n".into(),
        by_hand("impl<T> kube::CustomResourceExt for Hand<T>", HAND_CRD),
    ];
    let project = Project::package("generic", NEW, &source.concat());
    assert_snapshot!(project.json("list").fails().table("findings", "rule line message"), @"crd-not-built 4 `api::Hand` has no `crd()` to call: its impl is generic or `#[inline]`");

    let print = |name| {
        format!(
            "println!(\"{{}}\", serde_json::to_string(&<api::{name} as kube::CustomResourceExt>::crd()).unwrap());"
        )
    };
    project.write("crd-check.toml", "command = ['cargo', 'run', '--quiet', '--bin', 'print-crds']");
    project.write("src/bin/print-crds.rs", &format!("fn main() {{ {} }}", print("Hand<()>")));
    assert_snapshot!(project.json("list").fails().findings(), @"error crd-not-printed bases.example.com");
    project.write(
        "src/bin/print-crds.rs",
        &format!("fn main() {{ {} {} }}", print("Hand<()>"), print("Base")),
    );
    assert_snapshot!(project.json("list").passes().table("crds", "name"), @"
    bases.example.com
    hands.example.com
    ");
}

#[test]
fn versions_are_merged_and_a_duplicate_names_both_types() {
    let version = |module: &str, name: &str| {
        format!(
            "pub mod {module} {{ use super::*; {} }}\n",
            resource("Widget", "").trim().replace("v1", name)
        )
    };
    let project =
        Project::package("versions", NEW, &[version("a", "v1beta1"), version("b", "v1")].concat());
    assert_snapshot!(project.json("list").passes().table("crds", "name versions storage"), @r#"widgets.example.com ["v1","v1beta1"] v1"#);
    project.write("crd-check.toml", "[storage]\n'widgets.example.com' = 'v1beta1'");
    assert_snapshot!(project.json("list").passes().table("crds", "storage"), @"v1beta1");
    project.edit("crd-check.toml", "v1beta1", "v2");
    assert_snapshot!(project.json("list").fails().table("findings", "file line message"), @"crd-check.toml 2 `[storage]` names `v2`, but `widgets.example.com` has only `v1beta1`, `v1`");
    project.write("crd-check.toml", "").append("src/lib.rs", &version("c", "v1"));
    assert_snapshot!(project.json("list").fails().table("findings", "rule message"), @"duplicate-version `api::b::Widget` (src/lib.rs:3) and `api::c::Widget` (src/lib.rs:4) both define `v1` of `widgets.example.com`");
}

#[test]
fn a_crd_that_fails_to_render_is_a_finding_and_no_orphan() {
    let with_default = |kind: &str, body: &str| {
        let function = kind.to_lowercase();
        let field = format!("#[serde(default = \"{function}\")] a: u64");
        format!("{} fn {function}() -> u64 {{ /* {body} */ 1 }}\n", resource(kind, &field).trim())
    };
    let source = [
        with_default("Abort", "std::process::abort();"),
        with_default("Clock", "return std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86400;"),
        with_default("Hang", "loop { std::thread::park() }"),
        with_default("Noisy", "print!(\"chatter\");"),
        with_default("Panic", "panic!(\"no default\");"),
    ];
    let project = Project::package("failing", NEW, &source.concat());
    project.write("crd-check.toml", "render-timeout = 3").check("--accept").passes();
    let snapshots = project.edit("src/lib.rs", "/*", "").edit("src/lib.rs", "*/", "").files();

    let run = project.json("--accept").fails();
    assert_snapshot!(run.table("findings", "rule crd line"), @"
    render-failed aborts.example.com 2
    render-unstable clocks.example.com 3
    render-failed hangs.example.com 4
    render-failed panics.example.com 6
    ");
    assert!(run.stdout.contains(
        "`api::Panic::crd()` for `panics.example.com` (src/lib.rs:6) panicked: no default"
    ));
    assert_eq!(project.files(), snapshots);
    let rendered = project.check("render").fails();
    assert_eq!(rendered.stdout.matches("kind: CustomResourceDefinition").count(), 1);
    assert!(rendered.stderr.contains("hangs"));
}

#[test]
fn no_crd_and_no_build_cannot_be_checked() {
    let project = Project::package("nothing", NEW, "");
    assert_snapshot!(project.check("").cannot_check(), @"
    error: no CRD was found in the workspace
    help: derive `kube::CustomResource` on a type, or turn on the feature that does with `--features`
    ");
    let error =
        project.append("src/lib.rs", &resource("Widget", "a: Missing")).check("").cannot_check();
    assert!(
        error.contains("cannot find type `Missing`") && error.contains("src/lib.rs:2"),
        "{error}"
    );
}

#[test]
fn a_check_compiles_no_dependency_again_and_leaves_the_build_alone() {
    let project = Project::package_to_rebuild("shared-build", NEW, &resource("Widget", ""));
    project.edit("Cargo.toml", "\"api\"", "\"shared-build\"").lock();
    project
        .write("src/main.rs", "fn main() { print!(\"the operator\") }")
        .cargo("build --workspace")
        .passes();
    let (before, run) = (project.files(), Run::of(project.checker("").env("CI", "true")).fails());
    let mut compiled = run
        .stderr
        .lines()
        .filter(|line| line.contains("Compiling") && !line.contains("the serde of"));
    assert!(
        compiled.next().is_some_and(|line| line.contains("shared-build"))
            && compiled.next().is_none(),
        "{run:?}"
    );
    assert_eq!(project.files(), before);

    let binary = project.target_folder().join("debug/shared-build").display().to_string();
    assert_eq!(Run::of(&mut project.command(&binary, "")).stdout, "the operator");
    assert!(!project.cargo("build --workspace").passes().stderr.contains("Compiling"));
    assert!(!project.check("").stderr.contains("Compiling"));
}

#[test]
fn a_feature_that_a_macro_or_a_computed_include_hides_is_named() {
    let file = |kind| format!("{PRELUDE}{}", resource(kind, ""));
    let generated = format!("#[cfg(feature = \"extra\")] {}", resource("Generated", ""));
    let source = [
        resource("Base", ""),
        "cfg_extra! { mod later; }\ngated_mod!(named);\n".to_owned(),
        format!("cfg_extra! {{ {} }}\n", resource("Inline", "").trim()),
        format!("cfg_test! {{ {} }}\n", resource("Fake", "").trim()),
        "#[cfg(feature = \"extra\")] mod a { include!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/src/in.rs\")); }\n"
            .into(),
        "include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\"));\nmake!(\"Made\", MadeSpec);\n".to_owned(),
    ];
    let made = resource("X", "").replace("\"X\"", "$kind").replace("XSpec", "$spec");
    let macros = format!(
        r#"macro_rules! cfg_extra {{ ($($it:item)*) => {{ $(#[cfg(feature = "extra")] $it)* }} }}
        macro_rules! cfg_test {{ ($($it:item)*) => {{ $(#[cfg(test)] $it)* }} }}
        macro_rules! gated_mod {{ ($name:ident) => {{ #[cfg(feature = "extra")] mod $name; }} }}
        macro_rules! make {{ ($kind:tt, $spec:ident) => {{ #[cfg(feature = "extra")] {made} }} }}"#
    );
    let project = Project::package(
        "macro-gates",
        NEW,
        &format!("#[macro_use] mod macros;\n{}", source.concat()),
    );
    let write = format!(
        "std::fs::write(std::env::var(\"OUT_DIR\").unwrap() + \"/made.rs\", {generated:?}).unwrap()"
    );
    project
        .append("Cargo.toml", "[features]\nextra = []\n")
        .write("build.rs", &format!("fn main() {{ {write} }}"))
        .write("src/macros.rs", &macros)
        .write("src/later.rs", &file("Later"))
        .write("src/named.rs", &file("Named"))
        .write("src/in.rs", &file("Included"));
    assert_snapshot!(project.json("list").fails().table("findings", "file message"), @"
    src/lib.rs `api::make!` was not built: it needs the feature `api/extra`
    $OUT_DIR/made.rs `api::Generated` was not built: it needs the feature `api/extra`
    src/in.rs `api::a::Included` was not built: it needs the feature `api/extra`
    src/lib.rs `api::Inline` was not built: it needs the feature `api/extra`
    src/later.rs `api::later::Later` was not built: it needs the feature `api/extra`
    src/named.rs `api::named::Named` was not built: it needs the feature `api/extra`
    ");
    assert_eq!(
        project.json("list --features extra").passes().table("crds", "name").lines().count(),
        7
    );
}

#[test]
fn a_trait_of_the_projects_own_is_not_kubes_whatever_its_name() {
    let own = "mod ext { pub trait CustomResourceExt { fn crd() {} }\nimpl<R> CustomResourceExt for R { fn crd() {} } }";
    let project = Project::package("own-trait", NEW, &(resource("Widget", "") + own));
    assert_eq!(project.json("list").passes().findings(), "");
}

#[test]
fn packages_names_the_members_that_hold_crds() {
    let members = [
        ("api", resource("Widget", "") + &resource("Gadget", "")),
        ("vendored", resource("Issuer", "")),
    ];
    let project = Project::workspace(
        "packages",
        &members.each_ref().map(|(name, source)| (*name, source.as_str())),
    );
    project.write("crd-check.toml", "packages = ['api']").check("--accept").passes();
    assert_snapshot!(project.json("list").passes().table("left_out", "path reason"), @"vendored::Issuer `packages` does not name `vendored`");
    assert_eq!(
        project.json("list -p vendored").passes().table("crds", "name"),
        "issuers.example.com"
    );

    project.release("v1.0.0").edit("api/src/lib.rs", &resource("Gadget", ""), "");
    assert_snapshot!(project.json("--accept --release").fails().findings(), @"error crd-removed gadgets.example.com");
    assert!(!project.has("snapshots/gadgets.example.com.snap"));
    assert_snapshot!(project.edit("crd-check.toml", "api", "apis").check("").cannot_check(), @"
    error: crd-check.toml:1: the workspace has no package `apis`
    help: it has `api`, `vendored`
    ");
}
