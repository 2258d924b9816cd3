//! Discovery leans on rustc and cargo, so it runs under the oldest and the newest that users may
//! have.

use std::{env, ffi::OsString, path::Path};

#[cfg(unix)]
use crate::project::{DERIVE, repository};
use crate::project::{OLD, PRELUDE, Project, Run, package_manifest, path_with, resource};

struct Toolchain {
    name: &'static str,
    variables: Vec<(&'static str, OsString)>,
}

impl Toolchain {
    /// `variable` names the folder with rustc and cargo.
    fn at(name: &'static str, variable: &str) -> Self {
        let programs = env::var(variable).unwrap();
        let variables = vec![
            ("PATH", path_with(&programs)),
            ("CARGO", Path::new(&programs).join("cargo").into()),
            ("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join(name).into()),
            // Our own lockfile has versions that the oldest cannot build.
            ("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback".into()),
        ];
        Self { name, variables }
    }

    /// Each crate has a folder of its own, and only indirect dependencies get a `-L`.
    #[cfg(unix)]
    fn cargo_1_100_simulated() -> Self {
        let mut toolchain = Self::at("cargo-1.100", "CRD_CHECK_NEWEST_RUST");
        toolchain.variables.extend([
            ("RUSTC_BOOTSTRAP", "1".into()),
            ("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true".into()),
            ("RUSTC_WRAPPER", repository().join("harness/tests/e2e/cargo_1_100.py").into()),
        ]);
        toolchain
    }

    fn check(&self, project: &Project, arguments: &str) -> Run {
        let mut checker = project.checker(&format!("{arguments} --format json"));
        Run::of(checker.envs(self.variables.clone()).env_remove("CARGO_BUILD_BUILD_DIR"))
    }
}

#[test]
#[ignore = "needs CRD_CHECK_OLDEST_RUST"]
fn the_oldest_rust() {
    does_the_main_job(&Toolchain::at("oldest-rust", "CRD_CHECK_OLDEST_RUST"));
}

#[test]
#[ignore = "needs CRD_CHECK_NEWEST_RUST"]
fn the_newest_rust() {
    does_the_main_job(&Toolchain::at("newest-rust", "CRD_CHECK_NEWEST_RUST"));
}

#[test]
#[cfg(unix)]
#[ignore = "needs CRD_CHECK_NEWEST_RUST and python3"]
fn cargo_1_100_simulated() {
    let toolchain = Toolchain::cargo_1_100_simulated();
    does_the_main_job(&toolchain);
    links_every_kind_of_crate(&toolchain);
}

fn does_the_main_job(toolchain: &Toolchain) {
    let project = Project::empty(toolchain.name);
    project
        .write("Cargo.toml", &format!("[workspace]\n{}", package_manifest("api", OLD)))
        .write("crd-check.toml", "round-trip = true")
        .write("src/lib.rs", &format!("{PRELUDE}{}", resource("Widget", "size: i64, name: String")))
        .write(
            "src/main.rs",
            &format!(
                "{PRELUDE}mod hidden {{ use super::*; {} }} fn main() {{}}",
                resource("Gadget", "count: u8")
            ),
        );

    let first = toolchain.check(&project, "--accept").passes();
    assert_eq!(first.table("crds", "name"), "gadgets.example.com\nwidgets.example.com");
    assert!(
        first.findings().contains("number-overflows gadgets.example.com"),
        "{}",
        first.findings()
    );
    project.edit("src/lib.rs", "size: i64,", "");
    let drift = toolchain.check(&project, "").fails().findings();
    assert!(drift.contains("error snapshot-drift widgets.example.com"), "{drift}");
}

/// A conversion in a member without kube, a member's procedural macro, a member that a build script
/// uses too, and a type that is included from a dependency.
#[cfg(unix)]
fn links_every_kind_of_crate(toolchain: &Toolchain) {
    let project = Project::empty(&format!("{}-members", toolchain.name));
    let bare = |name: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n");
    let members = "[workspace]\nmembers = ['hook', 'macros', 'shared']\nexclude = ['parts']\n";
    let uses = "macros.path = 'macros'\nparts.path = 'parts'\nshared.path = 'shared'\n\
        [build-dependencies]\nshared.path = 'shared'";
    let versions = format!(
        "pub mod v1 {{ use super::*; {} }} pub mod v2 {{ use super::*; {} }} macros::nothing!();",
        resource("Oven", "name: String, door: shared::Door"),
        resource("Oven", "title: String, door: shared::Door").replace("\"v1\"", "\"v2\""),
    );
    let convert = r#"pub fn convert(mut object: serde_json::Value, wanted: &str) -> Result<serde_json::Value, String> {
        let (from, to) = if wanted.ends_with("v2") { ("name", "title") } else { ("title", "name") };
        let value = object["spec"].as_object_mut().and_then(|spec| spec.remove(from));
        object["spec"][to] = value.unwrap_or_default();
        object["apiVersion"] = wanted.into();
        Ok(object)
    }"#;
    let nothing = "use proc_macro::TokenStream as T; #[proc_macro] pub fn nothing(t: T) -> T { t }";
    let settings = "round-trip = true\ninclude = ['parts::Tray']\nstorage.'ovens.example.com' = 'v1'\n\
        conversion.'ovens.example.com'.function = 'hook::convert'";
    project
        .write("Cargo.toml", &format!("{members}{}{uses}", package_manifest("api", OLD)))
        .write("build.rs", "use shared as _; fn main() {}")
        .write("src/lib.rs", &format!("{PRELUDE}{versions}"))
        .write("hook/Cargo.toml", &(bare("hook") + "[dependencies]\nserde_json = '1'"))
        .write("hook/src/lib.rs", convert)
        .write("macros/Cargo.toml", &(bare("macros") + "[lib]\nproc-macro = true"))
        .write("macros/src/lib.rs", nothing)
        .write("parts/Cargo.toml", &package_manifest("parts", OLD))
        .write("parts/src/lib.rs", &format!("{PRELUDE}{}", resource("Tray", "slots: u8")))
        .write(
            "shared/Cargo.toml",
            &(bare("shared") + "[dependencies]\nschemars = '0.8'\nserde.version = '1'"),
        )
        .write(
            "shared/src/lib.rs",
            &format!("use {{schemars::*, serde::*}}; {DERIVE} pub struct Door {{ open: bool }}"),
        )
        .write("crd-check.toml", settings);

    let sound = toolchain.check(&project, "--accept").passes().findings();
    assert!(sound.contains("number-overflows trays.example.com"), "{sound}");
    assert!(!sound.contains("not-checked"), "{sound}");
    project.edit("hook/src/lib.rs", "value.unwrap_or_default()", "\"lost\".into()");
    let lossy = toolchain.check(&project, "").fails().findings();
    assert!(lossy.contains("error conversion-loses-value ovens.example.com"), "{lossy}");
}

#[test]
#[cfg(unix)]
fn the_compilers_flags_may_come_in_any_order_and_spelling() {
    let fields = "#[cfg(feature = \"big\")] size: u8";
    let project = Project::package_to_rebuild("respelled-flags", OLD, &resource("Widget", fields));
    // For a member, it joins each flag with its value, and then reverses them.
    let respell = r#"case "$1" in */wrapper) ;; *) exec "$@" ;; esac
wrapper=$1 rustc=$2; shift 2
left=$#
while [ "$left" -gt 0 ]; do
  case "$1" in
    -C) word="--codegen=$2" taken=2 ;;
    -L) word="-L$2" taken=2 ;;
    --cfg | --check-cfg | --crate-name | --crate-type | --extern | --out-dir | --print) word="$1=$2" taken=2 ;;
    *) word=$1 taken=1 ;;
  esac
  shift "$taken"; left=$((left - taken))
  reversed="$word
$reversed"
done
set -f; IFS='
'
case "$reversed" in *--print*) reversed=$(printf %s "$reversed" | sed '1!G;h;$!d') ;; esac
exec "$wrapper" "$rustc" $reversed"#;
    project
        .append("Cargo.toml", "[features]\ndefault = ['big']\nbig = []")
        .write("src/main.rs", "fn main() {}")
        .write_script("respell", respell);
    let mut checker = project.checker("round-trip --format json");
    let run = Run::of(checker.env("RUSTC_WRAPPER", project.root.join("respell"))).passes();
    assert_eq!(run.findings(), "warning number-overflows widgets.example.com spec.size");
}
