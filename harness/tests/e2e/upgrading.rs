//! What a release wrote must pass unchanged in every later one.
//! `tests/released/` is never rewritten.

use std::fs;

use crate::project::{NEW, Project, repository, resource};

#[test]
fn a_released_snapshot_shows_no_drift() {
    let fields = "/// The size.\n#[schemars(range(min = 1))] size: Option<u16>, #[serde(default)] y: Vec<String>";
    let project = Project::package("format-1", NEW, &resource("Widget", fields));
    project
        .write("snapshots/widgets.example.com.snap", include_str!("../released/format-1.snap.txt"))
        .check("")
        .passes();
}

/// That release wrote the snapshots and manifests, and `next/` holds breaks with the waivers that
/// it printed.
#[test]
fn a_project_of_the_first_release_passes_untouched() {
    let project = Project::package("released-project", NEW, "");
    lay_over(&project, "first");
    project.release("api-v1.0.0");
    lay_over(&project, "next");
    project.commit();

    let before = project.files();
    for arguments in ["", "--release", "--accept --release", "export"] {
        project.check(&format!("{arguments} --deny warnings")).passes();
        assert_eq!(project.files(), before, "{arguments}");
    }
    let waived = project.json("--release").table("findings", "waived rule path");
    let waived: Vec<_> = waived.lines().filter_map(|line| line.strip_prefix("true ")).collect();
    insta::assert_snapshot!(waived.join("\n"), @r#"
    bound-tightened spec.size
    enum-narrowed spec.mode
    field-removed spec.colour
    field-removed spec["oven.cfg"]
    field-removed spec.pools.*.note
    field-removed spec.ports[*].note
    "#);
}

/// The files end in `.txt`, so that no tool takes them for ours.
fn lay_over(project: &Project, folder: &str) {
    let folder = repository().join("harness/tests/released").join(folder);
    for entry in walkdir::WalkDir::new(&folder)
        .into_iter()
        .map(Result::unwrap)
        .filter(|it| it.path().is_file())
    {
        let name = entry.path().strip_prefix(&folder).unwrap().with_extension("");
        project.write(name.to_str().unwrap(), &fs::read_to_string(entry.path()).unwrap());
    }
}
