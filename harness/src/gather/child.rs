//! A running program with the user's code in it, which may die, hang or print for ever.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read},
    process::{self, ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use crate::codec::yaml::MAX_FILE_BYTES;

const ERROR_LINES_KEPT: usize = 200;

/// Dropping it ends the process, and those that it started. So does our own end, by any signal.
pub struct Child {
    process: process::Child,
    #[cfg(unix)]
    watchdog: process::Child,
    pub stdin: Option<ChildStdin>,
    stderr: Receiver<Vec<String>>,
}

pub struct Ended {
    pub status: io::Result<ExitStatus>,
    /// The last lines of standard error, without the empty ones.
    pub stderr: Vec<String>,
}

impl Child {
    /// `read` gets its standard output, on a thread of its own.
    pub fn start(
        command: &mut Command,
        read: impl FnOnce(ChildStdout) + Send + 'static,
    ) -> io::Result<Self> {
        #[cfg(unix)]
        let watchdog = watchdog_for(command)?;
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdout, stderr) = (process.stdout.take(), process.stderr.take());
        let (send_stderr, last_lines) = mpsc::channel();
        // These threads are never joined: a process that has left the group may hold the pipes open.
        thread::spawn(move || stdout.map(read));
        thread::spawn(move || {
            let mut last = VecDeque::new();
            for line in stderr.into_iter().flat_map(lines_of).filter(|line| !line.trim().is_empty())
            {
                if last.len() == ERROR_LINES_KEPT {
                    last.pop_front();
                }
                last.push_back(line.chars().take(1000).collect());
            }
            send_stderr.send(last.into())
        });
        Ok(Self {
            stdin: process.stdin.take(),
            process,
            #[cfg(unix)]
            watchdog,
            stderr: last_lines,
        })
    }

    /// Whether the process exits by itself in this time.
    pub fn exits_within(&mut self, time: Duration) -> bool {
        let deadline = Instant::now() + time;
        while let Ok(None) = self.process.try_wait() {
            if Instant::now() >= deadline {
                return false;
            }
            thread::sleep(Duration::from_millis(2));
        }
        true
    }

    pub fn end(&mut self) -> Ended {
        let status = self.kill();
        Ended {
            status,
            stderr: self.stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default(),
        }
    }

    fn kill(&mut self) -> io::Result<ExitStatus> {
        #[cfg(unix)]
        if let Some(mut input) = self.watchdog.stdin.take() {
            let _ = io::Write::write_all(&mut input, b"\n");
            let _ = self.watchdog.wait();
        }
        let _ = self.process.kill();
        self.process.wait()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}

/// Leads a process group for the command, and kills that group once its own input gives a line
/// or closes.
#[cfg(unix)]
fn watchdog_for(command: &mut Command) -> io::Result<process::Child> {
    use std::os::unix::process::CommandExt;

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "read _; kill -s KILL 0"]).process_group(0);
    let watchdog =
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    command.process_group(watchdog.id().cast_signed());
    Ok(watchdog)
}

/// Cuts endless lines, so that code that prints for ever cannot fill the memory.
pub fn lines_of(pipe: impl Read) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(pipe);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let length =
            reader.by_ref().take(MAX_FILE_BYTES as u64).read_until(b'\n', &mut line).ok()?;
        (length > 0)
            .then(|| String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']).to_owned())
    })
}
