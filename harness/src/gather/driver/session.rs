//! A running driver, which may die or hang at any time.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use crate::{codec::yaml::MAX_FILE_BYTES, diagnostic::Result, gather::process};

pub struct Session {
    child: Child,
    /// The driver's own lines, without their mark.
    lines: Receiver<String>,
    last_error_line: Receiver<String>,
}

pub enum Silence {
    TimedOut,
    /// With the exit status, and the last that it wrote.
    Died(String),
}

impl Session {
    pub fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| process::could_not_start(command, &error))?;
        let ((send_line, lines), (send_error, last_error_line)) =
            (mpsc::channel(), mpsc::channel());
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        // These threads are never joined: a process that the user's code left behind may hold the
        // pipes open.
        thread::spawn(move || {
            let all = stdout.into_iter().flat_map(lines_of);
            let mut own =
                all.filter_map(|line| Some(line.strip_prefix("@@crd-check ")?.to_owned()));
            own.try_for_each(|line| send_line.send(line))
        });
        thread::spawn(move || {
            let said = stderr.into_iter().flat_map(lines_of).filter(|line| !line.is_empty());
            send_error.send(said.last().unwrap_or_default())
        });
        Ok(Self { child, lines, last_error_line })
    }

    /// If the driver is gone, the next `hear` says so.
    pub fn tell(&mut self, line: &str) {
        if let Some(stdin) = &mut self.child.stdin {
            let _ = stdin.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// The first word of the driver's next line, and the rest.
    pub fn hear(&mut self, deadline: Instant) -> Result<(String, String), Silence> {
        match self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(line) => {
                let (kind, text) = line.split_once(' ').unwrap_or((&line, ""));
                Ok((kind.to_owned(), text.to_owned()))
            }
            Err(RecvTimeoutError::Timeout) => Err(Silence::TimedOut),
            Err(RecvTimeoutError::Disconnected) => Err(Silence::Died(self.last_words())),
        }
    }

    fn last_words(&mut self) -> String {
        let said = self.last_error_line.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        let _ = self.child.kill();
        let status = self.child.wait().map(|status| status.to_string()).unwrap_or_default();
        if said.is_empty() { status } else { format!("{status}; {said}") }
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
