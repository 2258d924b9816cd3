//! Runs each `crd()` in a process that may die or hang, and again in another to see whether it repeats itself.

use std::{
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Child, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use super::{Driver, Progress, link_all, process, symbols::Resource};
use crate::{
    codec::yaml::MAX_FILE_BYTES,
    config::Config,
    diagnostic::Result,
    gather::cargo::{
        Workspace,
        build::{Build, Unit},
        environment::{self, Variables},
    },
    support::threads,
};

/// A set of two has its order by chance half the time, so one with a list in a default is rendered this often.
const RENDERINGS_OF_A_LIST: usize = 12;

pub struct Rendering {
    pub package: String,
    /// Tells the package's targets apart.
    pub root_file: PathBuf,
    pub type_path: String,
    pub crd_name: Option<String>,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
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

type Answer = (Option<String>, Outcome);

impl Runner<'_> {
    fn render(&self, unit: &Unit, resources: &[Resource]) -> Result<Vec<Rendering>> {
        let all: Vec<usize> = (0..resources.len()).collect();
        let (first, second) = threads::both(|| self.ask(&all, false), || self.ask(&all, true));
        let mut answers = first?;
        let has_a_list = |index: &usize| matches!(&answers[*index].1, Outcome::Json(json) if has_a_list_in_a_default(json));
        let repeated = all
            .iter()
            .copied()
            .filter(has_a_list)
            .collect::<Vec<_>>()
            .repeat(RENDERINGS_OF_A_LIST - 2);
        let later = all.iter().zip(second?).chain(repeated.iter().zip(self.ask(&repeated, false)?));
        for (index, (_, again)) in later {
            if let Outcome::Json(json) = &answers[*index].1 {
                answers[*index].1 = match again {
                    Outcome::Json(other) if other != *json => {
                        Outcome::Unstable(json.clone(), other)
                    }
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
        };
        Ok(resources.iter().zip(answers).map(rendering).collect())
    }

    /// One answer for each index. When the driver dies, a new one takes up after the type that killed it.
    fn ask(&self, indices: &[usize], clock_ahead: bool) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        while answers.len() < indices.len() {
            let mut command = process::command(self.program, self.folder);
            command
                .envs(self.variables)
                .args(indices[answers.len()..].iter().map(usize::to_string))
                .envs(clock_ahead.then_some(("CRD_CHECK_CLOCK_AHEAD", "1")));
            let spawned = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
            let mut session = Session::watch(
                spawned.map_err(|error| process::could_not_start(&command, &error))?,
            );
            while answers.len() < indices.len() && session.is_alive {
                answers.push(session.next_answer(self.timeout));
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
            .is_some_and(|value| value.is_ok_and(|it| has_a_list(&it)))
    })
}

struct Session {
    child: Child,
    /// The driver's own lines, without their mark.
    lines: Receiver<String>,
    last_error_line: Receiver<String>,
    is_alive: bool,
}

impl Session {
    fn watch(mut child: Child) -> Self {
        let ((send_line, lines), (send_error, last_error_line)) =
            (mpsc::channel(), mpsc::channel());
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        // These threads are never joined: a process that `crd()` left behind may hold the pipes open.
        thread::spawn(move || {
            let mut own = stdout
                .into_iter()
                .flat_map(lines_of)
                .filter_map(|line| Some(line.strip_prefix("@@crd-check ")?.to_owned()));
            own.try_for_each(|line| send_line.send(line))
        });
        thread::spawn(move || {
            send_error.send(
                stderr
                    .into_iter()
                    .flat_map(lines_of)
                    .filter(|line| !line.is_empty())
                    .last()
                    .unwrap_or_default(),
            )
        });
        Self { child, lines, last_error_line, is_alive: true }
    }

    fn next_answer(&mut self, timeout: Duration) -> Answer {
        let (deadline, mut name, mut panic) = (Instant::now() + timeout, None, None);
        let outcome = loop {
            let line = self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            self.is_alive = line.is_ok();
            match line.as_deref().map(|line| line.split_once(' ').unwrap_or((line, ""))) {
                Ok(("name", text)) => name = Some(text.to_owned()),
                Ok(("panic", text)) => panic = panic.or(Some(text.to_owned())),
                Ok(("crd", json)) => break Outcome::Json(json.to_owned()),
                Ok(_) => break Outcome::Panicked(panic.unwrap_or_default()),
                Err(RecvTimeoutError::Timeout) => break Outcome::TimedOut,
                // With `panic = "abort"` a panic ends the process.
                Err(RecvTimeoutError::Disconnected) => {
                    break panic.map_or_else(|| self.death(), Outcome::Panicked);
                }
            }
        };
        (name, outcome)
    }

    fn death(&mut self) -> Outcome {
        let said = self.last_error_line.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        let _ = self.child.kill();
        let status = self.child.wait().map(|status| status.to_string()).unwrap_or_default();
        Outcome::Died(if said.is_empty() { status } else { format!("{status}; {said}") })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // It has either finished its work or will never do so.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Cuts endless lines, so that a `crd()` that prints for ever cannot fill the memory.
fn lines_of(pipe: impl Read) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(pipe);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let length =
            reader.by_ref().take(MAX_FILE_BYTES as u64).read_until(b'\n', &mut line).ok()?;
        (length > 0)
            .then(|| String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']).to_owned())
    })
}
