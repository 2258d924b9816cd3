//! Running other programs.

use std::{
    env,
    ffi::OsStr,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    process::{Command, Output, Stdio},
};

use crate::{
    codec::file,
    diagnostic::{Error, Result},
};

/// A command without what `cargo run` says about the xtask itself.
/// Build scripts watch those variables, so passing them on would rebuild the user's dependencies.
pub fn command(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    const ABOUT_THE_XTASK: [&str; 6] = [
        "CARGO_PKG_",
        "CARGO_MANIFEST_",
        "CARGO_BIN_",
        "CARGO_CRATE_NAME",
        "CARGO_PRIMARY_PACKAGE",
        "OUT_DIR",
    ];
    let mut command = Command::new(program);
    command.current_dir(folder).stdin(Stdio::null());
    for (name, _) in env::vars_os() {
        if ABOUT_THE_XTASK.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    // A relative one means the user's folder, not the one that we run in.
    if let Some(target) =
        env::var_os("CARGO_TARGET_DIR").and_then(|path| std::path::absolute(path).ok())
    {
        command.env("CARGO_TARGET_DIR", target);
    }
    command
}

pub fn cargo(folder: &Path) -> Command {
    command(env::var_os("CARGO").unwrap_or("cargo".into()), folder)
}

/// The same call of rustc, with its arguments in `file` if a system might refuse so many.
pub fn within_the_limit(rustc: Command, file: &Path) -> Result<Command> {
    const MAX_ON_WINDOWS: usize = 30_000;
    let arguments = Vec::from_iter(rustc.get_args().map(OsStr::to_string_lossy)).join("\n");
    if arguments.len() < MAX_ON_WINDOWS {
        return Ok(rustc);
    }
    file::write(file, &arguments)?;
    let mut short = command(rustc.get_program(), rustc.get_current_dir().unwrap_or(Path::new(".")));
    short.envs(rustc.get_envs().filter_map(|(name, value)| Some((name, value?))));
    short.arg(format!("@{}", file.display()));
    Ok(short)
}

/// Standard output, or an error that holds the program's own message.
pub fn output(command: &mut Command, next_step: &str) -> Result<Vec<u8>> {
    let output = finish(command)?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failed(command, &output, next_step))
    }
}

/// Runs it to its end, whatever its exit status.
pub fn finish(command: &mut Command) -> Result<Output> {
    command.output().map_err(|error| could_not_start(command, &error))
}

pub fn failed(command: &Command, output: &Output, next_step: &str) -> Error {
    let message = String::from_utf8_lossy(&output.stderr);
    Error::new(
        format!("`{}` failed ({}):\n{}", name(command), output.status, message.trim_end()),
        next_step,
    )
}

pub fn could_not_start(command: &Command, error: &std::io::Error) -> Error {
    Error::new(
        format!("could not run `{}`: {error}", name(command)),
        "install it, and put it on PATH",
    )
}

fn name(command: &Command) -> String {
    Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Names a cached file after what it was made from.
pub fn fingerprint(inputs: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
