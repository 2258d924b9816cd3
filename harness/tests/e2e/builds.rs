//! Build set-ups that people have. Under each, the CRD must be the one that `cargo run` would give.

use std::{fs, net::TcpListener, path::Path};

use crate::project::{NEW, Project, Run, resource};

/// A CRD whose one field has this default.
fn with_default(name: &str, expression: &str) -> Project {
    let spec = resource("Widget", "#[serde(default = \"a\")] a: String");
    Project::package_to_rebuild(name, NEW, &format!("{spec}fn a() -> String {{ {expression} }}\n"))
}

#[test]
#[ignore = "needs sccache"]
fn sccache_hides_no_crd() {
    let project = Project::package_to_rebuild("sccache", NEW, &resource("Widget", ""));
    project.write("src/main.rs", "fn main() {}").check("--accept").passes();
    // With rustup's proxy first on PATH, cargo would give sccache a path and not the bare `rustc`.
    let sysroot = Run::of(&mut project.command("rustc", "--print sysroot")).passes().stdout;
    let path = format!("{}/bin:{}", sysroot.trim(), std::env::var("PATH").unwrap());
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let cache = tempfile::tempdir().unwrap();
    let server =
        [("SCCACHE_SERVER_PORT", port.as_str()), ("SCCACHE_DIR", cache.path().to_str().unwrap())];

    let mut direct = project.checker("--accept --format json");
    direct
        .envs(server)
        .env("PATH", path)
        .env("RUSTC_WRAPPER", "sccache")
        .env_remove("CARGO")
        .env_remove("RUSTC");
    let run = Run::of(&mut direct);
    Run::of(project.command("sccache", "--stop-server").envs(server)).passes();
    assert_eq!(run.passes().table("crds", "name"), "widgets.example.com");
    project.check("").passes();
}

#[test]
#[cfg(unix)]
fn a_cache_that_bypasses_our_wrapper_is_no_verdict_and_leaves_no_trace() {
    let project = Project::package_to_rebuild("bypass", NEW, &resource("Widget", ""));
    project
        .write_script("cache", "case \"$1\" in */wrapper) shift ;; esac\nexec \"$@\"")
        .check("--accept")
        .passes();
    let before = project.files();
    let error =
        Run::of(project.checker("--accept").env("RUSTC_WRAPPER", project.root.join("cache")))
            .cannot_check();
    assert!(error.contains("cargo built `api` of `api` without our wrapper"), "{error}");
    assert_eq!(project.files(), before);
    project.check("").passes();
}

#[test]
#[cfg(unix)]
fn the_driver_gets_the_variables_and_the_wrapper_that_cargo_would_use() {
    let read = "[\"SHADE\", \"FROM_SCRIPT\", \"CARGO_PKG_NAME\"].map(|name| std::env::var(name).unwrap()).join(\"-\")";
    let project = with_default(
        "cargo-config",
        &format!("{read} + if cfg!(wrapped) {{ \"-wrapped\" }} else {{ \"\" }}"),
    );
    project
        .write("build.rs", "fn main() { println!(\"cargo:rustc-env=FROM_SCRIPT=built\") }")
        .write_script("tools/wrap", "exec \"$@\" --cfg wrapped")
        .write(
            ".cargo/config.toml",
            "env.SHADE = 'blue'\nbuild.rustc-workspace-wrapper = 'tools/wrap'",
        );
    let rendered = project.check("render").passes().stdout;
    assert!(rendered.contains("default: blue-built-api-wrapped"), "{rendered}");
}

#[test]
fn the_driver_finds_a_shared_library_that_a_build_script_made() {
    let project = with_default(
        "shared-library",
        "extern \"C\" { fn answer() -> i32; } unsafe { answer() }.to_string()",
    );
    let script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        let mut cc = std::process::Command::new("cc");
        assert!(cc.args(["-shared", "answer.c", "-o", &format!("{out}/libanswer.so")]).status().unwrap().success());
        println!("cargo:rustc-link-search=native={out}\ncargo:rustc-link-lib=answer");
    }"#;
    project.write("answer.c", "int answer(void) { return 42; }").write("build.rs", script);
    assert!(project.check("render").passes().stdout.contains("default: '42'"));
}

#[test]
fn a_binary_may_bring_its_own_main() {
    let main = "#[no_mangle] extern \"C\" fn main() -> i32 { 7 }";
    let project =
        Project::package_to_rebuild("no-main", NEW, &format!("{}{main}", resource("Widget", "")));
    project
        .write("src/main.rs", &format!("#![no_main]\n{}", project.read("src/lib.rs")))
        .write("src/lib.rs", "");
    assert_eq!(project.json("list").passes().table("crds", "name"), "widgets.example.com");
}

/// Both settings need an unstable cargo here, and one of them rebuilds every dependency, so they
/// share a build.
#[test]
fn metadata_may_be_kept_out_of_rlibs_and_coverage_leaves_nothing_in_the_sources() {
    let project = Project::package_to_rebuild("unstable-cargo", NEW, &resource("Widget", ""));
    let coverage = "[profile.dev.package.api]\nrustflags = ['-Cinstrument-coverage']\n";
    let manifest =
        format!("cargo-features = ['profile-rustflags']\n{}{coverage}", project.read("Cargo.toml"));
    let before = project
        .write("Cargo.toml", &manifest)
        .write("build.rs", "fn main() {}")
        .git("ls-files --others");
    let mut list = project.checker("list --format json");
    list.envs([("RUSTC_BOOTSTRAP", "1"), ("CARGO_UNSTABLE_NO_EMBED_METADATA", "true")]);
    list.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("target-unstable"))
        .env_remove("CARGO_BUILD_BUILD_DIR");
    assert_eq!(Run::of(&mut list).passes().table("crds", "name"), "widgets.example.com");
    assert_eq!(project.git("ls-files --others"), before);
}

#[test]
fn a_stale_lockfile_is_cargos_to_update_and_an_edit_during_the_build_stays() {
    let project = Project::package_to_rebuild("stale-lock", NEW, &resource("Widget", ""));
    let before = project.edit("Cargo.toml", "0.1.0", "0.2.0").files();
    assert!(project.check("list --locked").cannot_check().contains("--locked"));
    assert_eq!(project.files(), before);
    project.check("list").passes();
    assert!(project.read("Cargo.lock").contains("name = \"api\"\nversion = \"0.2.0\""));

    let edit = "let text = std::fs::read_to_string(\"Cargo.lock\").unwrap(); std::fs::write(\"Cargo.lock\", text + \"# mine\")";
    project
        .write("build.rs", &format!("fn main() {{ {edit}.unwrap() }}"))
        .check("list --locked")
        .passes();
    assert!(project.read("Cargo.lock").ends_with("# mine"));
}

#[test]
fn a_command_may_pipe_what_render_prints() {
    let project = Project::package_to_rebuild(
        "recursive-command",
        NEW,
        &resource("Widget", "/// See DOCS.\na: String"),
    );
    let command = |arguments: &str| {
        let line = format!("{} {arguments}", env!("CARGO_BIN_EXE_cargo-crd-check"));
        fs::write(project.root.join("crd-check.toml"), format!("command = ['sh', '-c', {line:?}]"))
            .unwrap();
    };
    command("render | sed s/DOCS/DOCS-v2/");
    assert!(project.check("render").passes().stdout.contains("See DOCS-v2."));
    command("--accept");
    assert!(
        project
            .check("")
            .cannot_check()
            .contains("in `command`, call only `cargo crd-check render`")
    );
}

#[test]
fn arguments_that_are_too_long_for_the_system_go_through_a_file() {
    let project = Project::package_to_rebuild("argfile", NEW, &resource("Widget", "size: u8"));
    project.write(
        "build.rs",
        r#"fn main() { println!("cargo:rustc-cfg=long=\"{}\"", "a".repeat(200_000)) }"#,
    );
    let run = project.write("crd-check.toml", "round-trip = true").json("--accept").passes();
    assert_eq!(run.table("crds", "name"), "widgets.example.com");
    assert!(!run.findings().contains("not-checked"), "{}", run.findings());
}

#[test]
fn the_lockfile_is_read_where_cargo_is_told_to_keep_it() {
    let project = Project::package_to_rebuild(
        "lockfile-path",
        NEW,
        &resource("Widget", "\n// WORKAROUND: kube#1 until kube 99\nsize: u8"),
    );
    project.write("locks/Cargo.lock", &project.read("Cargo.lock"));
    std::fs::remove_file(project.root.join("Cargo.lock")).unwrap();
    project.write(".cargo/config.toml", "resolver.lockfile-path = 'locks/Cargo.lock'");
    // It is stable from cargo 1.97 on. A script keeps the switch from rustc, which would build anew.
    project.write_script(
        "cargo",
        &format!(
            "__CARGO_TEST_CHANNEL_OVERRIDE_DO_NOT_USE_THIS=nightly exec {} -Zlockfile-path \"$@\"",
            env!("CARGO")
        ),
    );
    let run = Run::of(
        project.checker("workarounds --format json").env("CARGO", project.root.join("cargo")),
    )
    .passes();
    assert!(!project.has("Cargo.lock"));
    assert!(run.table("findings", "message").contains("needed with kube 5.3"), "{}", run.stdout);
}

#[test]
fn the_variables_of_cargo_run_do_not_make_the_serde_compile_again() {
    let project = Project::package_to_rebuild("serde-fresh", NEW, &resource("Widget", "size: i64"));
    project.check("round-trip").passes();
    let again =
        Run::of(project.checker("round-trip").env("LD_LIBRARY_PATH", &project.root)).passes();
    assert!(!again.stderr.contains("Compiling the serde"), "{}", again.stderr);
}
