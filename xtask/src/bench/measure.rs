//! Times commands in turns, so that the machine's load falls on all of them alike.

use std::{
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use wait4::Wait4;

const MIN_ROUNDS: usize = 7;
/// Quick commands get more rounds, since a moment of load would decide their median.
const MIN_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Cost {
    pub ms: f64,
    /// The peak of the largest process, children included.
    pub megabytes: f64,
}

/// Each command's median, after a round to warm up. `before_each_run` is not timed.
pub fn side_by_side<const N: usize>(
    mut commands: [Command; N],
    before_each_run: impl Fn() -> Result<()>,
) -> Result<[Cost; N]> {
    for command in &mut commands {
        before_each_run()?;
        once(command)?;
    }
    let (start, mut samples) = (Instant::now(), [(); N].map(|()| Vec::new()));
    while samples[0].len() < MIN_ROUNDS || start.elapsed() < MIN_TIME {
        for (command, samples) in commands.iter_mut().zip(&mut samples) {
            before_each_run()?;
            samples.push(once(command)?);
        }
    }
    Ok(samples.map(|costs| Cost {
        ms: median(&costs, |cost| cost.ms),
        megabytes: median(&costs, |cost| cost.megabytes),
    }))
}

pub fn once(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let used = command.stdout(Stdio::null()).spawn()?.wait4()?;
    let ms = start.elapsed().as_secs_f64() * 1e3;
    // Findings exit 1, and are work done. Anything else would be timing a failure.
    ensure!(matches!(used.status.code(), Some(0 | 1)), "{command:?} failed: {}", used.status);
    Ok(Cost { ms, megabytes: used.rusage.maxrss as f64 / 1e6 })
}

fn median(costs: &[Cost], part: fn(&Cost) -> f64) -> f64 {
    let mut values: Vec<_> = costs.iter().map(part).collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
