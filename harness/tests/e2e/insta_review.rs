//! Our pending files in the hands of the real cargo-insta.

use crate::project::{NEW, Project, resource};

const SNAPSHOT: &str = "snapshots/widgets.example.com.snap";

fn review_loop(project: &Project, source: &str) {
    project.check("init").passes();
    project.edit(source, "String", "bool").check("").fails();
    assert!(
        project.cargo("insta pending-snapshots --workspace").passes().stdout.contains(SNAPSHOT)
    );
    let shown =
        project.cargo(&format!("insta review --workspace --snapshot {SNAPSHOT}")).passes().stdout;
    assert!(shown.contains("type: boolean"), "{shown}");

    project.cargo("insta reject --workspace").passes();
    assert!(
        !project.has(&format!("{SNAPSHOT}.new")) && !project.read(SNAPSHOT).contains("boolean")
    );
    project.check("").fails();
    project.cargo("insta accept").passes();
    project.check("").passes();

    let accepted = project.files();
    project.check("--accept").passes();
    project.cargo("insta test --workspace --unreferenced=delete").passes();
    assert_eq!(project.files(), accepted);
}

#[test]
#[ignore = "needs cargo-insta"]
fn in_a_root_package() {
    review_loop(
        &Project::package("insta-root", NEW, &resource("Widget", "a: String")),
        "src/lib.rs",
    );
}

#[test]
#[ignore = "needs cargo-insta"]
fn in_a_virtual_workspace() {
    review_loop(
        &Project::workspace("insta-virtual", &[("api", &resource("Widget", "a: String"))]),
        "api/src/lib.rs",
    );
}
