//! Failing to look. A flaw in the user's CRD is a `Finding` instead.

use std::{fmt, io, path::Path};

use super::invocation::as_invoked;
use crate::model::crd::Location;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the check could not be made, and what to do next.
#[derive(Debug, Clone)]
pub struct Error {
    pub cause: String,
    pub next_step: String,
    /// The line that `cause` names, if it is about a file.
    pub line: Option<usize>,
}

impl Error {
    pub fn new(cause: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { cause: cause.into(), next_step: as_invoked(&next_step.into()), line: None }
    }

    pub fn at(
        file: &str,
        line: usize,
        cause: impl fmt::Display,
        next_step: impl Into<String>,
    ) -> Self {
        Self { line: Some(line), ..Self::new(format!("{file}:{line}: {cause}"), next_step) }
    }

    pub fn location(&self) -> Option<Location> {
        let line = self.line?;
        Some(Location::new(self.cause.split_once(&format!(":{line}: "))?.0, line))
    }

    pub fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        let next_step = match error.kind() {
            io::ErrorKind::NotFound => "check the path",
            io::ErrorKind::StorageFull => "free some disk space and run again",
            _ => "check the path and its permissions",
        };
        Self::new(format!("could not {action} {}: {error}", path.display()), next_step)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\nhelp: {}", self.cause, self.next_step)
    }
}
