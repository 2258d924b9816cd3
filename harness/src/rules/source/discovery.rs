//! Whether every CRD in the source was found, built and rendered.

use crate::{
    diagnostic::{Finding, Severity, rules},
    gather::source::Switch,
    inventory::{Failure, Inventory, Problem, ProblemKind, TypeRef, Unbuilt, describe_switches},
    model::diff,
    rules::files::settings::INVALID_SETTING,
    support::prose,
};

rules! { Render;
    NOT_BUILT "crd-not-built" Error {
        "A CRD in the source was not built",
        "It would go unchecked while the check passes. A feature is off, or the impl is generic or `#[inline]` and so \
         has no code of its own.",
        "turn its feature on in `features`, print it with `command`, or name it in `ignore`",
    }
    PARTLY_SELECTED "crd-partly-selected" Warning {
        "Some versions of a CRD are in a package that was not selected",
        "The CRD is not compared, since it would seem to have lost those versions. It is a gap.",
        "select that package too",
    }
    FAILED "render-failed" Error {
        "A type's `crd()` panics, aborts or hangs",
        "The CRD cannot be generated, so it is not checked, and an operator that installs its own CRDs fails to start.",
        "correct the type or its schema functions; `render-timeout` allows a slow one more seconds",
    }
    UNSTABLE "render-unstable" Error {
        "A CRD differs from one rendering to the next",
        "Every release then ships another CRD, and objects get whichever default was current at the time.",
        "make defaults constant: no clock, no random value, and `BTreeSet` in place of `HashSet`",
    }
    DUPLICATE_VERSION "duplicate-version" Error {
        "Two types claim the same CRD name and version",
        "A cluster can have only one of them, so the other type reads and writes objects that do not match its schema.",
        "give one another group, kind or version, or name its path in `ignore`",
    }
    VERSIONS_CONFLICT "versions-conflict" Error {
        "The versions of a CRD disagree on its kind or scope",
        "A CRD has one kind and one scope for all its versions, so one of the types cannot work.",
        "make `kind` and `namespaced` the same in each `#[kube(..)]`",
    }
    NOT_PRINTED "crd-not-printed" Error {
        "`command` does not print a CRD that the workspace defines",
        "The project's generator has a list of types, and this one is not on it, so the CRD is never shipped.",
        "add it to the generator, or to `ignore` if it belongs to another project",
    }
    SOURCE_UNREADABLE "source-unreadable" Warning {
        "A Rust source file could not be parsed",
        "Its CRDs are still found if they are built, but its markers and line numbers are not, nor is a derive in it \
         that a feature leaves out. In a member, it is a gap.",
        "correct the file; if the compiler accepts it, report this",
    }
}

/// For a command that is no gate. The main check takes most of these problems as gaps.
pub fn check(inventory: &Inventory) -> Vec<Finding> {
    inventory.problems.iter().map(finding).collect()
}

pub fn unreadable_source(inventory: &Inventory) -> Vec<Finding> {
    let is_about_source = |problem: &&Problem| {
        matches!(
            problem.kind,
            ProblemKind::SourceUnreadable { .. } | ProblemKind::DependencyUnreadable { .. }
        )
    };
    inventory.problems.iter().filter(is_about_source).map(finding).collect()
}

pub fn finding(problem: &Problem) -> Finding {
    let mut finding = describe(problem).of(problem.crd.clone());
    // A path leads to a line that is closer than the type's.
    if finding.location.is_none() && finding.path.is_none() {
        finding.location = problem.location.clone();
    }
    finding
}

fn describe(problem: &Problem) -> Finding {
    let name = problem.crd.as_deref().unwrap_or_default();
    match &problem.kind {
        ProblemKind::NotBuilt { rust, why } => not_built(rust, why),
        ProblemKind::NotSelected { rust } => not_selected(rust),
        ProblemKind::OutsidePackages { rust } => {
            Finding { severity: Severity::Error, ..not_selected(rust) }
                .advising("add that package to `packages`, or name the type in `ignore`")
        }
        ProblemKind::RenderFailed { rust, failure } => {
            failed(&crd_function(rust, problem), failure)
        }
        ProblemKind::Unstable { rust, renderings } => {
            let what = format!("{} differs between two renderings", crd_function(rust, problem));
            let difference = diff::between(&renderings[0], &renderings[1]).into_iter().next();
            let path = difference.as_ref().map(|change| change.path().clone());
            let version = difference.and_then(|change| change.version);
            Finding { version, path, ..Finding::new(&UNSTABLE, what) }
        }
        ProblemKind::DuplicateVersion { version, first, second } => {
            let [first, second] =
                [first, second].map(|rust| format!("`{}` ({})", rust.path, rust.location));
            let what = format!("{first} and {second} both define `{version}` of `{name}`");
            Finding { version: Some(version.clone()), ..Finding::new(&DUPLICATE_VERSION, what) }
        }
        ProblemKind::PrintedTwice => {
            Finding::new(&DUPLICATE_VERSION, format!("`command` prints `{name}` twice"))
        }
        ProblemKind::VersionsConflict { key, stored, other } => {
            let what = format!(
                "`{}` has the {key} `{}`, and `{}` has `{}`",
                other.type_path, other.value, stored.type_path, stored.value
            );
            Finding::new(&VERSIONS_CONFLICT, what)
        }
        ProblemKind::UnknownStorage { chosen, known } => {
            let known = prose::code_list(known);
            let what = format!("`[storage]` names `{chosen}`, but `{name}` has only {known}");
            Finding::new(&INVALID_SETTING, what)
        }
        ProblemKind::NotPrinted { rust } => {
            let what = format!("`command` does not print `{name}`, which `{}` defines", rust.path);
            Finding::new(&NOT_PRINTED, what)
        }
        ProblemKind::DependencyUnreadable { package, file, cause } => {
            let what = format!(
                "the source of {package} could not be read, so its markers are not checked: {file}: {cause}"
            );
            Finding {
                severity: Severity::Note,
                help: None,
                ..Finding::new(&SOURCE_UNREADABLE, what)
            }
        }
        ProblemKind::SourceUnreadable { file, cause } => {
            Finding::new(&SOURCE_UNREADABLE, format!("{file} could not be parsed: {cause}"))
        }
    }
}

fn not_built(TypeRef { path, package, .. }: &TypeRef, why: &Unbuilt) -> Finding {
    let because =
        |cause: String| Finding::new(&NOT_BUILT, format!("`{path}` was not built: {cause}"));
    match why {
        Unbuilt::NeedsFeatures(switches) => {
            let mut to_add = Vec::new();
            for switch in switches {
                if let Switch::On(feature) = switch {
                    to_add.push(format!("\"{package}/{feature}\""));
                }
            }
            let remedy = if to_add.is_empty() {
                "check with `--no-default-features`".to_owned()
            } else {
                format!("add {} to `features` in crd-check.toml", to_add.join(", "))
            };
            because(format!("it needs {}", describe_switches(package, switches)))
                .advising(format!("{remedy}, or name the type in `ignore`"))
        }
        Unbuilt::NoSymbol => {
            let what =
                format!("`{path}` has no `crd()` to call: its impl is generic or `#[inline]`");
            Finding::new(&NOT_BUILT, what).advising(
                "print its CRD with `command` in crd-check.toml, or name the type in `ignore`",
            )
        }
        Unbuilt::IncludedWithoutSchema => Finding::new(
            &NOT_BUILT,
            format!("`{path}` is included, but its schema is disabled"),
        )
        .advising(format!(
            "turn on the feature of `{package}` that gives it one, or name the type in `ignore`"
        )),
        Unbuilt::InsideMacro(name) => {
            because(format!("it is inside the macro `{name}`, which may leave it out"))
        }
        Unbuilt::NeedsCfg(cfg) => because(format!("it needs `cfg({cfg})`")),
    }
}

fn not_selected(TypeRef { path, package, .. }: &TypeRef) -> Finding {
    let what = format!("`{path}` holds a version of this CRD, and `{package}` was not selected");
    Finding::new(&PARTLY_SELECTED, what)
}

fn crd_function(rust: &TypeRef, problem: &Problem) -> String {
    let of_crd = problem.crd.as_ref().map(|name| format!(" for `{name}`")).unwrap_or_default();
    format!("`{}::crd()`{of_crd} ({})", rust.path, rust.location)
}

fn failed(function: &str, failure: &Failure) -> Finding {
    let finding = |outcome: String| Finding::new(&FAILED, format!("{function} {outcome}"));
    match failure {
        Failure::Unreadable(cause) => finding(format!("cannot be read: {cause}")),
        Failure::TimedOut(limit) => {
            let seconds = prose::count(limit.as_secs() as usize, "second");
            finding(format!("hangs: it timed out after {seconds}"))
        }
        Failure::Died(how) => finding(format!("aborted: {}", prose::shorten(how, 300))),
        Failure::Panicked(message) => {
            finding(format!("panicked: {}", prose::shorten(message, 300)))
        }
        Failure::UnmergeableEnum { name, location, message } => {
            let cause = format!("kube cannot merge the variants of the enum `{name}` ({location})");
            finding(format!("panicked: {cause}, and says: {}", prose::shorten(message, 120)))
                .advising(
                    "drop `tag` or `untagged`, so that each variant has a key of its own: \
                     https://github.com/kube-rs/kube/issues/1279",
                )
                .at(location.clone())
        }
    }
}
