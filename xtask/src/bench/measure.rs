//! Times commands in turns, so that the machine's load falls on all of them alike.

use std::{
    fs,
    process::{Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

const MIN_ROUNDS: usize = 7;
/// Quick commands get more rounds, since a moment of load would decide their median.
const MIN_TIME: Duration = Duration::from_secs(10);
/// Past this, three rounds will do: load evens out within a run that long.
const ENOUGH_TIME: Duration = Duration::from_secs(120);

/// Each command's median in milliseconds, after a round to warm up. `before_each_run` is not timed.
pub fn side_by_side<const N: usize>(
    commands: &mut [Command; N],
    before_each_run: impl Fn() -> Result<()>,
) -> Result<[f64; N]> {
    for command in &mut *commands {
        before_each_run()?;
        once(command)?;
    }
    let (start, mut samples) = (Instant::now(), [(); N].map(|()| Vec::new()));
    let rounds = || if start.elapsed() < ENOUGH_TIME { MIN_ROUNDS } else { 3 };
    while samples[0].len() < rounds() || start.elapsed() < MIN_TIME {
        for (command, samples) in commands.iter_mut().zip(&mut samples) {
            before_each_run()?;
            samples.push(once(command)?);
        }
    }
    Ok(samples.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    }))
}

pub fn once(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).status()?;
    require_a_verdict(command, status)?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// Of the process itself. What `wait4` reports would include cargo's, and never be less than ours.
pub fn peak_megabytes(command: &mut Command) -> Result<f64> {
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let (status_file, mut peak) = (format!("/proc/{}/status", child.id()), None);
    let read_peak = || {
        let status = fs::read_to_string(&status_file).ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    // The line is gone once the process has exited.
    while let Some(kibibytes) = read_peak() {
        peak = Some(kibibytes * 1024.0 / 1e6);
    }
    require_a_verdict(command, child.wait()?)?;
    peak.context("memory is measured only on Linux")
}

/// Findings exit 1, and are work done. Anything else would be measuring a failure.
fn require_a_verdict(command: &Command, status: ExitStatus) -> Result<()> {
    ensure!(matches!(status.code(), Some(0 | 1)), "{command:?} failed: {status}");
    Ok(())
}
