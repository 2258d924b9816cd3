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
        build::{Build, Unit},
        environment::{self, Variables},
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

pub fn all(
    workspace: &Workspace,
    build: &Build,
    config: &Config,
    progress: Progress,
) -> Result<Vec<Rendering>> {
    let of_unit = |unit: &Unit| {
        let mut renderings = Vec::new();
        let package = workspace.member(&unit.package);
        let variables = &package
            .map(|package| environment::of_package(workspace, build, package))
            .unwrap_or_default();
        for Driver { program, resources } in link_all(workspace, build, unit, progress)? {
            let timeout = config.render_timeout;
            renderings.extend(
                Runner { program: &program, folder: &workspace.root, variables, timeout }
                    .render(unit, &resources)?,
            );
        }
        Ok(renderings)
    };
    Ok(threads::map(&build.units, of_unit)
        .into_iter()
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

struct Runner<'a> {
    program: &'a Path,
    folder: &'a Path,
    variables: &'a Variables,
    timeout: Duration,
}

type Answer = (Option<String>, Output);

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    True,
    Ahead,
}

impl Runner<'_> {
    fn render(&self, unit: &Unit, resources: &[Resource]) -> Result<Vec<Rendering>> {
        let all: Vec<usize> = (0..resources.len()).collect();
        let (first, second) =
            threads::both(|| self.ask(&all, Clock::True), || self.ask(&all, Clock::Ahead));
        let mut answers = first?;
        let has_a_list = |index: &usize| matches!(&answers[*index].1, Output::Json(json) if has_a_list_in_a_default(json));
        let repeated = all
            .iter()
            .copied()
            .filter(has_a_list)
            .collect::<Vec<_>>()
            .repeat(RENDERINGS_OF_A_LIST - 2);
        let later =
            all.iter().zip(second?).chain(repeated.iter().zip(self.ask(&repeated, Clock::True)?));
        for (index, (_, again)) in later {
            if let Output::Json(json) = &answers[*index].1 {
                answers[*index].1 = match again {
                    Output::Json(other) if other != *json => Output::Unstable(json.clone(), other),
                    other => other,
                };
            }
        }
        let rendering = |(resource, (crd_name, outcome)): (&Resource, Answer)| Rendering {
            package: unit.package.clone(),
            root_file: unit.root_file.clone(),
            type_path: resource.type_path.clone(),
            crd_name,
            outcome,
            serde: None,
        };
        Ok(resources.iter().zip(answers).map(rendering).collect())
    }

    /// One answer for each index.
    /// When the driver dies, a new one continues after the type that killed it.
    fn ask(&self, indices: &[usize], clock: Clock) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        while answers.len() < indices.len() {
            let mut command = process::command(self.program, self.folder);
            command
                .envs(self.variables)
                .args(indices[answers.len()..].iter().map(usize::to_string));
            if clock == Clock::Ahead {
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
