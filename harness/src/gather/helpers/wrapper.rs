//! The `RUSTC_WORKSPACE_WRAPPER` of a check.
//! It is compiled on the user's machine, so it uses only std.
//!
//! It builds every member as an rlib, binaries too, since an rlib exports the trait methods even of
//! private types.

use std::{
    env, fs, io,
    path::Path,
    process::{self, Command},
};

fn main() -> io::Result<()> {
    let mut args = Vec::new();
    for arg in env::args().skip(1) {
        match arg.strip_prefix('@') {
            Some(file) => args.extend(fs::read_to_string(file)?.lines().map(String::from)),
            None => args.push(arg),
        }
    }
    let value_of = |flag: &str| args.iter().skip_while(|arg| *arg != flag).nth(1).cloned();
    // Cargo also asks the compiler about itself through the wrapper.
    let (Some(name), Some(out_dir)) = (value_of("--crate-name"), value_of("--out-dir")) else {
        return run(&args);
    };
    let suffix = args
        .iter()
        .find_map(|arg| arg.strip_prefix("extra-filename="))
        .unwrap_or_default()
        .to_owned();
    let is_binary = env::var_os("CARGO_BIN_NAME").is_some();
    let runs_in_the_build =
        !is_binary && matches!(value_of("--crate-type").as_deref(), Some("bin" | "proc-macro"));
    let is_only_for_c = !is_binary && !args.iter().any(|arg| arg == "lib" || arg == "rlib");

    // A member that no CRD can depend on has a stub.
    // Cargo rebuilds it from its real source once the stub is gone.
    let stub = env::current_exe()?
        .with_file_name("stubs")
        .join(env::var("CARGO_PKG_NAME").unwrap_or_default() + ".rs");
    if let Some(source) = args.iter_mut().find(|arg| arg.ends_with(".rs") && stub.exists()) {
        *source = stub.to_string_lossy().into_owned();
    }
    args.push("--cap-lints=allow".into());
    if runs_in_the_build {
        return run(&args);
    }
    let crate_type = args.iter().position(|arg| arg == "--crate-type");
    if let (true, Some(position)) = (is_binary, crate_type) {
        args[position + 1] = "rlib".into();
        tell("crd-check-binary", "");
    }
    if is_only_for_c {
        args.push("--crate-type=rlib".into());
    }
    // Optimizing could inline `crd()` away, and only v0 symbols say which copy of kube they belong
    // to.
    args.extend(
        ["-Cdebuginfo=0", "-Copt-level=0", "-Csymbol-mangling-version=v0"].map(String::from),
    );
    run(&args)?;

    let out_dir = Path::new(&out_dir);
    if is_binary {
        fs::write(out_dir.join(format!("{name}{suffix}{}", env::consts::EXE_SUFFIX)), "")?;
    }
    args.insert(0, out_dir.join(format!("lib{name}{suffix}.rlib")).to_string_lossy().into_owned());
    tell("crd-check", &args.join("\0"));
    Ok(())
}

/// Cargo stores diagnostics and replays them for fresh units, so this one reaches every later
/// check.
fn tell(code: &str, text: &str) {
    let escape = |c: char| {
        if c < ' ' || c == '"' || c == '\\' {
            format!("\\u{:04x}", c as u32)
        } else {
            c.to_string()
        }
    };
    let message: String = text.chars().map(escape).collect();
    eprintln!(
        r#"{{"message":"{message}","code":{{"code":"{code}"}},"level":"note","spans":[],"children":[]}}"#
    );
}

fn run(args: &[String]) -> io::Result<()> {
    let users_wrapper =
        env::var_os("CRD_CHECK_USERS_WRAPPER").filter(|wrapper| !wrapper.is_empty());
    let mut command = Command::new(users_wrapper.clone().unwrap_or(args[0].clone().into()));
    command.args(users_wrapper.map(|_| &args[0]));
    // Cargo gives us a file of arguments when they are too long for the system.
    let status = if env::args().any(|arg| arg.starts_with('@')) {
        let file = env::current_exe()?.with_file_name(format!("{}.args", process::id()));
        fs::write(&file, args[1..].join("\n"))?;
        let status = command.arg(format!("@{}", file.display())).status();
        fs::remove_file(file).and(status)?
    } else {
        command.args(&args[1..]).status()?
    };
    if status.success() {
        Ok(())
    } else {
        process::exit(status.code().unwrap_or(1))
    }
}
