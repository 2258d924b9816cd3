//! Runs the `command` of a conversion: one ConversionReview in, one out.

use std::{
    io::{Read, Write},
    path::{Path, PathBuf},
    process::Stdio,
    sync::mpsc,
    thread,
    time::Duration,
};

use serde_json::Value;

use super::{
    child::{Child, Ended},
    process,
};
use crate::{
    codec::yaml,
    model::conversion::{self, Breakdown, Webhook},
    support::prose,
};

pub struct ConversionCommand {
    words: Vec<String>,
    folder: PathBuf,
    timeout: Duration,
    is_built: bool,
}

struct Output {
    has_succeeded: bool,
    stdout: String,
    stderr: Vec<String>,
}

impl ConversionCommand {
    /// `words` is not empty.
    pub fn new(words: &[String], folder: &Path, timeout: Duration) -> Self {
        Self {
            words: words.to_vec(),
            folder: folder.to_owned(),
            timeout,
            is_built: words[0] != "cargo",
        }
    }

    /// `cargo run` may compile first, which is no hang.
    fn build(&mut self) -> Result<(), Breakdown> {
        const LONGEST_BUILD: Duration = Duration::from_secs(3600);
        let Output { has_succeeded, stderr, .. } =
            self.run(&conversion::review_of(&[], ""), LONGEST_BUILD)?;
        self.is_built = true;
        let is_cargos_own =
            |line: &&String| line.starts_with("error: ") || line.starts_with("error[");
        match stderr.iter().find(is_cargos_own) {
            Some(error) if !has_succeeded => Err(Breakdown::CannotRun(error.to_owned())),
            _ => Ok(()),
        }
    }

    fn run(&self, review: &Value, timeout: Duration) -> Result<Output, Breakdown> {
        let mut command = process::command(&self.words[0], &self.folder);
        command.args(&self.words[1..]).stdin(Stdio::piped());
        let (send_stdout, stdout) = mpsc::channel();
        let started = Child::start(&mut command, move |pipe| {
            let mut bytes = Vec::new();
            let _ = pipe.take(yaml::MAX_FILE_BYTES as u64).read_to_end(&mut bytes);
            let _ = send_stdout.send(String::from_utf8_lossy(&bytes).into_owned());
        });
        let mut child = started.map_err(|error| Breakdown::CannotRun(error.to_string()))?;
        let (stdin, request) = (child.stdin.take(), format!("{review}\n"));
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(request.as_bytes())));
        if !child.exits_within(timeout) {
            return Err(Breakdown::Hangs);
        }
        // What it left running would hold its output open.
        let Ended { status, stderr } = child.end();
        let stdout = stdout.recv_timeout(self.timeout).unwrap_or_default();
        Ok(Output { has_succeeded: status.is_ok_and(|status| status.success()), stdout, stderr })
    }
}

impl Webhook for ConversionCommand {
    fn objects_in_a_review(&self) -> usize {
        500
    }

    fn send(&mut self, review: &Value) -> Result<Value, Breakdown> {
        if !self.is_built {
            self.build()?;
        }
        let Output { has_succeeded, stdout, stderr } = self.run(review, self.timeout)?;
        if !has_succeeded {
            let said = stderr.iter().rfind(|line| !line.starts_with("note: "));
            let last = prose::shorten(said.map_or("it says nothing", String::as_str), 300);
            return Err(Breakdown::Crashed {
                how: format!("exits with an error: {last}"),
                site: None,
            });
        }
        yaml::parse_json(&stdout)
            .map_err(|flaw| Breakdown::BadAnswer(format!("it is no JSON: {}", flaw.cause)))
    }
}
