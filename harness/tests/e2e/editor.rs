//! `--format cargo`, as rust-analyzer and other readers of cargo's JSON see it.

use cargo_metadata::Message;
use serde_json::{Value, json};

use crate::{
    lsp::Editor,
    project::{NEW, Project, Run},
};

const BACKUP: &str = r#"
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Backup", namespaced)]
#[serde(rename_all = "camelCase")]
pub struct BackupSpec {
    pub schedule: BTreeSet<String>,
    pub keep_days: Option<u16>,
}
"#;

#[test]
#[ignore = "needs rust-analyzer"]
fn rust_analyzer_shows_a_break_on_save_and_its_quick_fix_clears_it() {
    let project = Project::package_to_check("rust-analyzer", NEW, BACKUP);
    project.check("--accept").passes();
    let (files, text) = (project.files(), project.read("src/lib.rs"));
    // Only the check is under test, so the server is spared its own analysis.
    let settings = json!({
        "check": { "overrideCommand": [env!("CARGO_BIN_EXE_cargo-crd-check"), "--format", "cargo"] },
        "cargo": { "noDeps": true, "sysroot": null, "buildScripts": { "enable": false } },
        "procMacro": { "enable": false },
        "diagnostics": { "enable": true, "disabled": ["unresolved-import", "unresolved-macro-call", "macro-error"] },
    });
    let mut editor = Editor::open(&project, "src/lib.rs", settings);
    let error = |all: &[Value]| {
        all.iter().find(|own| own["severity"] == 1 && own["source"] == "rustc").cloned()
    };
    let range = |line, start, end| json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } });

    let shown =
        editor.save(&text.replace("keep_days", "retention_days"), |all| error(all).is_some());
    let renamed = error(&shown).unwrap();
    assert_eq!(renamed["range"], range(7, 8, 22), "{renamed:#}");
    let fixed = editor.quick_fix(&renamed);
    assert!(
        fixed.contains("    #[serde(rename = \"keepDays\")]\n    pub retention_days:"),
        "{fixed}"
    );
    editor.save(&fixed, |all| all.iter().all(|own| own["source"] != "rustc"));

    let shown = editor
        .save(&text.replace("    pub keep_days: Option<u16>,\n", ""), |all| error(all).is_some());
    let removed = error(&shown).unwrap();
    assert_eq!(removed["range"], range(5, 11, 21), "{removed:#}");
    assert!(
        removed["message"].as_str().unwrap().contains("stored objects lose the value"),
        "{removed:#}"
    );

    let is_the_compilers = |all: &[Value]| error(all).is_some_and(|own| own["code"] == "E0308");
    editor.save(&format!("{text}pub const A: u8 = \"a\";\n"), is_the_compilers);
    editor.save(&text, |all| error(all).is_none());
    assert_eq!(project.files(), files);
}

/// A line for each diagnostic, and for the end. Every line must be one that cargo could have printed.
fn messages(run: Run) -> String {
    let told =
        run.stdout.lines().filter_map(|line| match serde_json::from_str(line).expect(line) {
            Message::CompilerMessage(own) => {
                let (own, span) = (&own.message, own.message.spans.first()?);
                let code = own.code.as_ref().map_or("", |code| &code.code);
                Some(format!(
                    "{:?} {code} {}:{}:{}",
                    own.level, span.file_name, span.line_start, span.column_start
                ))
            }
            Message::BuildFinished(own) => Some(format!("finished: {}", own.success)),
            _ => None,
        });
    Vec::from_iter(told).join("\n")
}

#[test]
fn harmless_drift_is_a_hint_and_the_compilers_warnings_pass_through() {
    let project = Project::package_to_check("format-cargo", NEW, BACKUP);
    insta::assert_snapshot!(messages(project.check("--format cargo").passes()), @"
    Help snapshot-missing src/lib.rs:6:12
    finished: true
    ");
    assert!(!project.has("snapshots"));
    project.check("--accept").passes();
    project.release("v0.1.0");

    project.edit(
        "src/lib.rs",
        "    pub keep_days",
        "    pub note: Option<String>,\n    pub keep_days",
    );
    let files = project.append("src/lib.rs", "fn unused() {}\n").files();
    insta::assert_snapshot!(messages(project.check("--format cargo").passes()), @"
    Warning dead_code src/lib.rs:11:4
    Warning dead_code src/lib.rs:11:4
    Help snapshot-drift src/lib.rs:8:9
    finished: true
    ");
    insta::assert_snapshot!(messages(project.check("--format cargo --release").fails()), @"
    Warning dead_code src/lib.rs:11:4
    Warning dead_code src/lib.rs:11:4
    Error snapshot-drift src/lib.rs:8:9
    finished: false
    ");
    assert_eq!(project.files(), files);

    project.write("crd-check.toml", "round-trip = true\nsnapshot = false\n");
    insta::assert_snapshot!(messages(project.check("--format cargo")), @"
    Warning dead_code src/lib.rs:11:4
    Warning dead_code src/lib.rs:11:4
    Error  crd-check.toml:2:1
    finished: false
    ");
}
