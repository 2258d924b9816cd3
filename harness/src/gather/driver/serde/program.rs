//! Talks to the program that runs a member's serde, and starts it again when it dies.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    codec::yaml,
    diagnostic::Result,
    gather::{
        cargo::environment::Variables,
        driver::session::{Session, Silence},
        process,
    },
    model::{
        conversion::{Breakdown, Webhook},
        crd::{FieldPath, Location, Step, canonical_numbers},
        round_trip::{Names, Serde, TripResult},
    },
    support::paths,
};

pub type Reach = Result<Endpoint, Unreached>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Unreached {
    /// No place in the source can name the type.
    Nameless,
    /// With the compiler's message, as is the next.
    CallFails(String),
    CrateFails(String),
}

/// One type or function in a program.
#[derive(Clone, Serialize, Deserialize)]
pub struct Endpoint {
    pub(super) program: PathBuf,
    pub(super) folder: PathBuf,
    pub(super) variables: Variables,
    pub(super) index: usize,
    pub(super) timeout: Duration,
}

impl Endpoint {
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// For a program that has moved, and whose workspace is gone.
    pub fn move_to(&mut self, program: &Path, folder: &Path) {
        (self.program, self.folder) = (program.to_owned(), folder.to_owned());
    }

    pub fn start(&self) -> Result<Running> {
        Ok(Running { endpoint: self.clone(), panic_site: None, session: Some(self.session()?) })
    }

    /// The process starts when it is first needed.
    pub fn lazily(&self) -> Running {
        Running { endpoint: self.clone(), panic_site: None, session: None }
    }

    fn session(&self) -> Result<Session> {
        let mut program = process::command(&self.program, &self.folder);
        program.envs(&self.variables).stdin(Stdio::piped());
        Session::start(&mut program)
    }
}

pub struct Running {
    endpoint: Endpoint,
    /// Where it last panicked.
    panic_site: Option<String>,
    session: Option<Session>,
}

impl Running {
    /// The kind of the answer and its text, or what happened in its place.
    fn ask(&mut self, verb: &str, json: &str) -> Result<(String, String), TripResult> {
        let mut session = match self.session.take() {
            Some(session) => session,
            None => self.endpoint.session().map_err(|error| TripResult::Crashed(error.cause))?,
        };
        self.panic_site = None;
        session.tell(&format!("{} {verb} {json}", self.endpoint.index));
        let (deadline, mut panic) = (Instant::now() + self.endpoint.timeout, None);
        loop {
            match session.hear(deadline) {
                Ok((kind, site)) if kind == "panic-at" => {
                    self.panic_site = self.panic_site.take().or(Some(site))
                }
                Ok((kind, text)) if kind == "panic" => {
                    panic = panic.or(Some(format!("panics: {text}")))
                }
                Ok((kind, text)) => {
                    self.session = Some(session);
                    return if kind == "failed" {
                        Err(TripResult::Crashed(panic.unwrap_or_default()))
                    } else {
                        Ok((kind, text))
                    };
                }
                Err(Silence::TimedOut) => return Err(TripResult::Hangs),
                Err(Silence::Died(how)) => {
                    return Err(TripResult::Crashed(panic.unwrap_or(format!("aborts: {how}"))));
                }
            }
        }
    }
}

impl Webhook for Running {
    fn objects_in_a_review(&self) -> usize {
        1
    }

    fn send(&mut self, review: &Value) -> Result<Value, Breakdown> {
        match self.ask("convert", &review.to_string()) {
            Ok((kind, text)) => match kind.as_str() {
                "review" => {
                    yaml::parse_json(&text).map_err(|flaw| Breakdown::BadAnswer(flaw.cause))
                }
                "misshapen" => Err(Breakdown::CannotRun(text)),
                _ => Err(Breakdown::Refused(text)),
            },
            Err(TripResult::Crashed(how)) => {
                Err(Breakdown::Crashed { how, site: self.panic_site_in_the_workspace() })
            }
            Err(_) => Err(Breakdown::Hangs),
        }
    }
}

impl Running {
    /// The compiler names the members' files from the workspace's root.
    fn panic_site_in_the_workspace(&self) -> Option<Location> {
        let (file, line) = self.panic_site.as_ref()?.rsplit_once(':')?;
        let file = paths::tidy(Path::new(file));
        (file.is_relative() && self.endpoint.folder.join(&file).is_file())
            .then_some(Location::new(paths::label(&file), line.parse().ok()?))
    }
}

impl Serde for Running {
    fn trip(&mut self, json: &str) -> TripResult {
        let (kind, text) = match self.ask("trip", json) {
            Ok(answer) => answer,
            Err(instead) => return instead,
        };
        match kind.as_str() {
            "written" => match yaml::parse_json::<Value>(&text) {
                Ok(mut written) => {
                    canonical_numbers(&mut written);
                    TripResult::Written(written)
                }
                Err(flaw) => TripResult::Unwritable(flaw.cause),
            },
            "unreadable" => {
                let (offset, message) = text.split_once(' ').unwrap_or_default();
                TripResult::Unreadable {
                    offset: offset.parse().unwrap_or_default(),
                    message: message.to_owned(),
                }
            }
            _ => TripResult::Unwritable(text),
        }
    }

    fn names_at(&mut self, path: &FieldPath) -> Names {
        let step = |step: &Step| match step {
            Step::Field(name) | Step::Key(name) => Value::from(name.as_str()),
            Step::Index(_) | Step::Items | Step::Values => Value::Null,
        };
        let answer =
            self.ask("names", &path.steps().iter().map(step).collect::<Value>().to_string()).ok();
        let (fields, variants, type_name) =
            answer.and_then(|(_, json)| serde_json::from_str(&json).ok()).unwrap_or_default();
        Names { fields, variants, type_name }
    }

    fn debug(&mut self, json: &str) -> String {
        self.ask("debug", json).map(|(_, text)| text).unwrap_or_default()
    }
}
