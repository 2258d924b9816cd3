//! Runs the `command` of a conversion: one ConversionReview in, one out.

use std::{
    io::{self, Read, Write},
    mem,
    path::{Path, PathBuf},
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
    /// Whether the command has ever read a review, which shows that it is a conversion.
    has_read: bool,
}

impl ConversionCommand {
    /// `words` is not empty.
    pub fn new(words: &[String], folder: &Path, timeout: Duration) -> Self {
        Self {
            words: words.to_vec(),
            folder: folder.to_owned(),
            timeout,
            is_built: words[0] != "cargo",
            has_read: false,
        }
    }

    /// The command's standard output.
    fn run(&mut self, review: &Value, timeout: Duration) -> Result<String, Breakdown> {
        /// A shell's statuses for a program that is not executable, and for one that is not there.
        const NOT_STARTED: [Option<i32>; 2] = [Some(126), Some(127)];
        let cannot_run = |error: io::Error| Breakdown::CannotRun(error.to_string());
        let (mut unread, mut stdin) = io::pipe().map_err(cannot_run)?;
        let mut command = process::command(&self.words[0], &self.folder);
        command.args(&self.words[1..]).stdin(unread.try_clone().map_err(cannot_run)?);
        let (send_stdout, stdout) = mpsc::channel();
        let started = Child::start(&mut command, move |pipe| {
            let mut bytes = Vec::new();
            let _ = pipe.take(yaml::MAX_FILE_BYTES as u64).read_to_end(&mut bytes);
            let _ = send_stdout.send(String::from_utf8_lossy(&bytes).into_owned());
        });
        let mut child = started.map_err(cannot_run)?;
        let request = format!("{review}\n");
        let length = request.len() as u64;
        thread::spawn(move || stdin.write_all(request.as_bytes()));
        if !child.exits_within(timeout) {
            return Err(Breakdown::Hangs);
        }
        // What it left running would hold its output open.
        let Ended { status, stderr } = child.end();
        let status = status.map_err(cannot_run)?;
        self.has_read |= io::copy(&mut unread, &mut io::sink()).map_err(cannot_run)? < length;
        if status.success() {
            return Ok(stdout.recv_timeout(self.timeout).unwrap_or_default());
        }
        let error = stderr.iter().find(|line| line.starts_with("error") && !self.has_read);
        let said = error.or_else(|| stderr.iter().rfind(|line| !line.starts_with("note: ")));
        let said = prose::shorten(said.map_or("it says nothing", String::as_str), 300);
        // An interpreter whose script is missing fails before it reads a review.
        if !self.has_read || NOT_STARTED.contains(&status.code()) {
            return Err(Breakdown::CannotRun(said));
        }
        Err(Breakdown::Crashed { how: format!("exits with an error: {said}"), site: None })
    }
}

impl Webhook for ConversionCommand {
    fn objects_in_a_review(&self) -> usize {
        500
    }

    fn send(&mut self, review: &Value) -> Result<Value, Breakdown> {
        const LONGEST_BUILD: Duration = Duration::from_secs(3600);
        // `cargo run` may compile first, which is no hang. A fault shows again in the real review.
        if !mem::replace(&mut self.is_built, true) {
            let _ = self.run(&conversion::review_of(&[], ""), LONGEST_BUILD);
        }
        yaml::parse_json(&self.run(review, self.timeout)?)
            .map_err(|flaw| Breakdown::BadAnswer(format!("it is no JSON: {}", flaw.cause)))
    }
}
