//! Runs each `crd()` in a process that may die or hang, and again in another to see whether it
//! repeats itself.

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    Driver, Progress, link_all, process,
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
    /// `None` if the round trip is off, or the command needs none.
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

pub fn all(
    workspace: &Workspace,
    build: &Build,
    config: &Config,
    progress: Progress,
) -> Result<Vec<Rendering>> {
    let of_unit = |unit: &Unit| -> Result<Vec<Rendering>> {
        let package = workspace.member(&unit.package);
        let variables = &package
            .map(|package| environment::of_package(workspace, build, package))
            .unwrap_or_default();
        let mut renderings = Vec::new();
        for Driver { program, resources } in link_all(workspace, build, unit, progress)? {
            let (folder, timeout) = (&workspace.root, config.render_timeout);
            let answers =
                Runner { program, folder, variables, timeout }.answers(resources.len())?;
            renderings.extend(Rendering::of_each(unit, resources, answers));
        }
        Ok(renderings)
    };
    let per_unit = threads::map(&build.units, of_unit).into_iter().collect::<Result<Vec<_>>>()?;
    Ok(per_unit.into_iter().flatten().collect())
}

impl Rendering {
    fn of_each(unit: &Unit, resources: Vec<Resource>, answers: Vec<NamedOutput>) -> Vec<Self> {
        let rendering = |(resource, (crd_name, outcome)): (Resource, NamedOutput)| Self {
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

/// How to start one driver.
struct Runner<'a> {
    program: PathBuf,
    folder: &'a Path,
    variables: &'a Variables,
    timeout: Duration,
}

/// The name of a type's CRD, and what its `crd()` gave.
type NamedOutput = (Option<String>, Output);

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    True,
    Future,
}

impl Runner<'_> {
    fn answers(&self, resources: usize) -> Result<Vec<NamedOutput>> {
        let mut answers = self.ask(&Vec::from_iter(0..resources), Clock::True)?;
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
    fn ask(&self, indices: &[usize], clock: Clock) -> Result<Vec<NamedOutput>> {
        let mut answers = Vec::new();
        while answers.len() < indices.len() {
            let mut command = process::command(&self.program, self.folder);
            command
                .envs(self.variables)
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
fn next_answer(session: &mut Session, timeout: Duration) -> ControlFlow<NamedOutput, NamedOutput> {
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
