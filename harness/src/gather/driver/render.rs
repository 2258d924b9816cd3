//! Runs each `crd()` in a process that may die or hang, and again in another to see whether it
//! repeats itself.

use std::{
    ops::ControlFlow,
    path::PathBuf,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use super::{
    Driver, Modified, Progress, link_all, load, modified, process, save,
    serde::Reach,
    session::{Session, Silence},
    symbols::Resource,
};
use crate::{
    config::Config,
    diagnostic::Result,
    gather::cargo::{
        Workspace,
        build::Build,
        environment::{self, Variables},
        unit::Unit,
    },
    support::threads,
};

/// A `HashSet` in a default has a random order. In this many renderings, even a set of two items
/// is all but sure to show both orders.
const RENDERINGS_OF_A_LIST: usize = 12;

pub struct Rendering {
    pub package: String,
    /// Tells the package's targets apart.
    pub root_file: PathBuf,
    pub type_path: String,
    /// Whether the package is a dependency.
    pub is_included: bool,
    pub crd_name: Option<String>,
    pub outcome: Output,
    /// `None` unless round trips were asked for.
    pub serde: Option<Reach>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Output {
    Json(String),
    /// Two renderings, which differ.
    Unstable(String, String),
    Panicked(String),
    /// With the exit status, and the last that it wrote.
    Died(String),
    TimedOut,
}

/// What the last check's drivers answered in this one.
#[derive(Default)]
pub struct Ahead(Vec<(Runner, Vec<Answer>)>);

/// Runs the last check's drivers while cargo decides whether anything has changed.
pub fn ahead(workspace: &Workspace) -> Ahead {
    let runners = load::<Vec<Runner>>(&runners_file(workspace)).into_iter();
    let current = runners.filter(Runner::seems_current);
    // A failure shows again when the driver is asked for.
    Ahead(current.filter_map(|runner| Some((runner.clone(), runner.answers().ok()?))).collect())
}

pub fn all(
    workspace: &Workspace,
    build: &Build,
    config: &Config,
    ahead: &Ahead,
    progress: Progress,
) -> Result<Vec<Rendering>> {
    let of_unit = |unit: &Unit| {
        let package = workspace.member(&unit.package);
        let variables = package
            .map(|package| environment::of_package(workspace, build, package))
            .unwrap_or_default();
        let render = |Driver { program, resources }| {
            let runner = Runner {
                linked: modified(&program),
                program,
                sources: unit.inputs.files.clone(),
                resources: resources.len(),
                folder: workspace.root.clone(),
                variables: variables.clone(),
                timeout: config.render_timeout,
            };
            let answers = match ahead.0.iter().find(|(earlier, _)| *earlier == runner) {
                Some((_, answers)) => answers.clone(),
                None => runner.answers()?,
            };
            Ok((runner, Rendering::of_each(unit, resources, answers)))
        };
        link_all(workspace, build, unit, progress)?.into_iter().map(render).collect()
    };
    let per_unit: Vec<Vec<_>> =
        threads::map(&build.units, of_unit).into_iter().collect::<Result<_>>()?;
    let (runners, renderings): (Vec<_>, Vec<_>) = per_unit.into_iter().flatten().unzip();
    save(&runners_file(workspace), &runners)?;
    Ok(renderings.into_iter().flatten().collect())
}

fn runners_file(workspace: &Workspace) -> PathBuf {
    workspace.scratch.join("drivers").join(format!("{}.json", workspace.slot))
}

impl Rendering {
    fn of_each(unit: &Unit, resources: Vec<Resource>, answers: Vec<Answer>) -> Vec<Self> {
        let rendering = |(resource, (crd_name, outcome)): (Resource, Answer)| Self {
            package: unit.package.clone(),
            root_file: unit.root_file.clone(),
            type_path: resource.type_path,
            is_included: unit.is_a_dependency(),
            crd_name,
            outcome,
            serde: None,
        };
        resources.into_iter().zip(answers).map(rendering).collect()
    }
}

/// All that decides what a driver answers.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Runner {
    program: PathBuf,
    linked: Modified,
    sources: Vec<PathBuf>,
    resources: usize,
    folder: PathBuf,
    variables: Variables,
    timeout: Duration,
}

type Answer = (Option<String>, Output);

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    True,
    Future,
}

impl Runner {
    /// Only a guess, which spares running a driver that an edit has outdated.
    fn seems_current(&self) -> bool {
        let is_older = |file: &PathBuf| modified(&self.folder.join(file)) < self.linked;
        self.linked == modified(&self.program) && self.sources.iter().all(is_older)
    }

    fn answers(&self) -> Result<Vec<Answer>> {
        let mut answers = self.ask(&Vec::from_iter(0..self.resources), Clock::True)?;
        let (mut rendered, mut with_a_list) = (Vec::new(), Vec::new());
        for (index, (_, outcome)) in answers.iter().enumerate() {
            let Output::Json(json) = outcome else { continue };
            rendered.push(index);
            if has_a_list_in_a_default(json) {
                with_a_list.push(index);
            }
        }
        let repeated = with_a_list.repeat(RENDERINGS_OF_A_LIST - 2);
        let second = rendered.iter().zip(self.ask(&rendered, Clock::Future)?);
        let later = second.chain(repeated.iter().zip(self.ask(&repeated, Clock::True)?));
        for (index, (_, again)) in later {
            if let Output::Json(json) = &answers[*index].1 {
                answers[*index].1 = match again {
                    Output::Json(other) if other != *json => Output::Unstable(json.clone(), other),
                    other => other,
                };
            }
        }
        Ok(answers)
    }

    /// One answer for each index.
    /// When the driver dies, a new one continues after the type that killed it.
    fn ask(&self, indices: &[usize], clock: Clock) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        while answers.len() < indices.len() {
            let mut command = process::command(&self.program, &self.folder);
            command
                .envs(&self.variables)
                .args(indices[answers.len()..].iter().map(usize::to_string));
            if clock == Clock::Future {
                command.env("CRD_CHECK_CLOCK_AHEAD", "1");
            }
            let mut session = Session::start(&mut command)?;
            while answers.len() < indices.len() {
                match next_answer(&mut session, self.timeout) {
                    ControlFlow::Continue(answer) => answers.push(answer),
                    ControlFlow::Break(last) => {
                        answers.push(last);
                        break;
                    }
                }
            }
        }
        Ok(answers)
    }
}

fn has_a_list_in_a_default(json: &str) -> bool {
    fn has_a_list(value: &serde_json::Value) -> bool {
        value.as_array().is_some_and(|items| items.len() > 1 || items.iter().any(has_a_list))
            || value.as_object().is_some_and(|fields| fields.values().any(has_a_list))
    }
    let mut defaults =
        json.split("\"default\":").skip(1).filter(|rest| rest.starts_with(['[', '{']));
    defaults.any(|rest| {
        serde_json::Deserializer::from_str(rest)
            .into_iter()
            .next()
            .is_some_and(|value| value.is_ok_and(|default| has_a_list(&default)))
    })
}

/// `Break` if the driver can give no more.
fn next_answer(session: &mut Session, timeout: Duration) -> ControlFlow<Answer, Answer> {
    let (deadline, mut name, mut panic) = (Instant::now() + timeout, None, None);
    loop {
        let (kind, text) = match session.hear(deadline) {
            Ok(line) => line,
            Err(Silence::TimedOut) => return ControlFlow::Break((name, Output::TimedOut)),
            // With `panic = "abort"` a panic ends the process.
            Err(Silence::Died(how)) => {
                return ControlFlow::Break((
                    name,
                    panic.map_or(Output::Died(how), Output::Panicked),
                ));
            }
        };
        match kind.as_str() {
            "name" => name = Some(text),
            "panic-at" => {}
            "panic" => panic = panic.or(Some(text)),
            "crd" => return ControlFlow::Continue((name, Output::Json(text))),
            _ => {
                return ControlFlow::Continue((name, Output::Panicked(panic.unwrap_or_default())));
            }
        }
    }
}
