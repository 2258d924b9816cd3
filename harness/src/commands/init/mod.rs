//! `init`: proposes settings, takes the first snapshots, and runs the check.
//! Running it again changes nothing.

mod building;
mod draft;
mod patches;
mod scaffold;
mod shipped;
mod survey;

use draft::Draft;

use crate::{
    config::{self, Config},
    diagnostic::Result,
    facts::{
        Flags,
        coverage::Coverage,
        project::{self, Project, Purpose},
        workspace::{Facts, Options},
    },
    gather::{
        Progress,
        cargo::{CargoFlags, Workspace},
    },
    report::Report,
    rules::{self, files::manifests::Difference},
    store::{
        action::{self, Action, UserFile},
        snapshots::{self, Mode},
    },
    triage,
};

/// It is only offered, since the check would ask for a page that nobody has wanted yet.
const REFERENCE: &str = "\
# For an API reference from your doc comments, uncomment this and run `export`.
# [[reference]]
# path = \"docs/api.md\"
";

pub fn run(flags: &Flags, progress: Progress) -> Result<Report> {
    let workspace = project::open_outside_command(flags)?;
    let root = &workspace.root;
    let given = building::from_flags(&workspace, flags);
    // What the flags say goes into the settings, so that the next plain check is the same as ours.
    let plain = &without_what_settings_say(flags, progress);
    let (project, settings) = match UserFile::read(&root.join(config::FILE), config::FILE)? {
        Some(file) => more_settings(&file, given, plain, progress)?,
        None => first_settings(&workspace, given, plain, progress)?,
    };

    let mut actions = Vec::new();
    if project.config.snapshots && !project.is_within_instas_reach() {
        actions.extend(scaffold::snapshots_member(root)?);
    }
    actions.extend(scaffold::ignore_pending(root)?);
    actions.extend(settings);
    let changes = action::apply(&actions)?;

    let project = Project::gather(plain, Purpose::Checking, progress)?;
    let inventory = project.inventory()?;
    let stored = snapshots::read_all(root, &inventory)?;
    let (options, mut coverage) =
        (Options { mode: Some(Mode::AcceptNew), ..Options::default() }, Coverage::default());
    let facts =
        Facts::gather(&project, &inventory, &stored, options, progress)?.record(&mut coverage);
    let findings = rules::workspace::check(&facts, Difference::MayBeOnPurpose);
    let outcome = triage::of_the_check(&facts, findings, coverage);
    let changes = [facts.write(progress)?, changes].concat();
    let patches = patches::suggest(&inventory, &facts.manifests);
    let report = Report { patches, ..Report::of_the_check(facts, outcome, changes) };
    if report.changes.is_empty() {
        progress("        Note the workspace is already set up; nothing changed");
    }
    Ok(report)
}

fn without_what_settings_say(flags: &Flags, progress: Progress) -> Flags {
    let CargoFlags { manifest_path, no_default_features, locked, offline, .. } =
        flags.cargo.clone();
    if no_default_features {
        progress("        Note no setting says `--no-default-features`, so give it to each check");
    }
    let cargo =
        CargoFlags { manifest_path, no_default_features, locked, offline, ..CargoFlags::default() };
    Flags { cargo, kubernetes: None, ..flags.clone() }
}

fn first_settings(
    workspace: &Workspace,
    given: Draft,
    plain: &Flags,
    progress: Progress,
) -> Result<(Project, Option<Action>)> {
    let (mut draft, project) = building::settle(workspace, given, plain, progress)?;
    let (root, inventory) = (&workspace.root, project.inventory()?);
    let files = survey::files(workspace)?;
    shipped::propose(&project, &files, &mut draft)?;
    (draft.samples, draft.failing_samples) = survey::samples(root, &files, &inventory);
    draft.release = survey::release(root, &inventory);
    draft.functions = building::conversion_functions(&project, &inventory, &draft, plain, progress);
    let settings = format!("{draft}\n{REFERENCE}").trim_start().to_owned();
    let action = Action::create(&root.join(config::FILE), config::FILE, settings);
    drop(inventory);
    Ok((project, Some(action)))
}

/// Adds what the flags say, and the manifests, where the file says nothing of them.
fn more_settings(
    file: &UserFile,
    given: Draft,
    plain: &Flags,
    progress: Progress,
) -> Result<(Project, Option<Action>)> {
    let workspace = Workspace::open(&plain.cargo)?;
    let own = Config::load(&workspace.root, &rules::catalogue())?;
    let above = given.without_what_is_set_in(&own).to_string();
    let config = Config::parse(&(above.clone() + file.text()), &rules::catalogue())?;
    let config = Config { patches: own.patches, ..config };
    let project = Project::from_settings(workspace, config, Purpose::CrdsOnly, progress)?;
    project.inventory()?;

    // A proposal that the user has commented out or edited is not made again.
    let mut draft = Draft::default();
    if !file.text().contains("[[manifest]]") && project.config.manifests.is_empty() {
        shipped::propose(&project, &survey::files(&project.workspace)?, &mut draft)?;
    }
    let below: String = draft.manifests.iter().map(|manifest| format!("\n{manifest}")).collect();
    if above.is_empty() && below.is_empty() {
        return Ok((project, None));
    }
    let text = above + &scaffold::appended(file.text(), &below);
    Ok((project, Some(scaffold::extended(file, &text)?)))
}
