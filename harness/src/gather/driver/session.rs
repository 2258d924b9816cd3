//! The lines that we exchange with a running driver.

use std::{
    io::Write,
    process::Command,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

use crate::{
    diagnostic::Result,
    gather::{
        child::{Child, Ended, lines_of},
        process,
    },
};

pub struct Session {
    driver: Child,
    /// The driver's own lines, without their mark.
    lines: Receiver<String>,
}

pub enum Silence {
    TimedOut,
    /// With the exit status, and the last that it wrote.
    Died(String),
}

impl Session {
    pub fn start(command: &mut Command) -> Result<Self> {
        let (send_line, lines) = mpsc::channel();
        let started = Child::start(command, move |stdout| {
            let mut own = lines_of(stdout)
                .filter_map(|line| Some(line.strip_prefix("@@crd-check ")?.to_owned()));
            let _ = own.try_for_each(|line| send_line.send(line));
        });
        let driver = started.map_err(|error| process::could_not_start(command, &error))?;
        Ok(Self { driver, lines })
    }

    /// If the driver is gone, the next `hear` says so.
    pub fn tell(&mut self, line: &str) {
        if let Some(stdin) = &mut self.driver.stdin {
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
        // The driver's output closes just before it exits, and our signal would hide its own status.
        self.driver.exits_within(Duration::from_secs(1));
        let Ended { status, stderr } = self.driver.end();
        let status = status.map(|status| status.to_string()).unwrap_or_default();
        stderr.last().map_or(status.clone(), |said| format!("{status}; {said}"))
    }
}
