//! Runs the `command` of a conversion: one ConversionReview in, one out.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::process;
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
    stderr: String,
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
        let is_cargos_own = |line: &&str| line.starts_with("error: ") || line.starts_with("error[");
        match stderr.lines().find(is_cargos_own) {
            Some(error) if !has_succeeded => Err(Breakdown::CannotRun(error.to_owned())),
            _ => Ok(()),
        }
    }

    fn run(&self, review: &Value, timeout: Duration) -> Result<Output, Breakdown> {
        let mut command = process::command(&self.words[0], &self.folder);
        command
            .args(&self.words[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut group =
            Group::start(&mut command).map_err(|error| Breakdown::CannotRun(error.to_string()))?;
        let (stdin, request) = (group.0.stdin.take(), format!("{review}\n"));
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(request.as_bytes())));
        let (stdout, stderr) = (read_all(group.0.stdout.take()), read_all(group.0.stderr.take()));

        let deadline = Instant::now() + timeout;
        let status = loop {
            match group.0.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
                Ok(Some(status)) => break status,
                _ => return Err(Breakdown::Hangs),
            }
        };
        // What it left running would hold the pipes open.
        drop(group);
        let [stdout, stderr] =
            [stdout, stderr].map(|text| text.recv_timeout(self.timeout).unwrap_or_default());
        Ok(Output { has_succeeded: status.success(), stdout, stderr })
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
            let said: Vec<_> = stderr
                .lines()
                .filter(|line| !line.trim().is_empty() && !line.starts_with("note: "))
                .collect();
            let last = prose::shorten(said.last().unwrap_or(&"it says nothing"), 300);
            return Err(Breakdown::Crashed {
                how: format!("exits with an error: {last}"),
                site: None,
            });
        }
        yaml::parse_json(&stdout)
            .map_err(|flaw| Breakdown::BadAnswer(format!("it is no JSON: {}", flaw.cause)))
    }
}

fn read_all(pipe: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.map(|pipe| pipe.take(yaml::MAX_FILE_BYTES as u64).read_to_end(&mut bytes));
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    receiver
}

/// A process and those that it starts. Dropping it ends them all.
struct Group(Child);

impl Group {
    fn start(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        command.spawn().map(Self)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        }
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
