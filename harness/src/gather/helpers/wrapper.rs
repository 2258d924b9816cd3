//! The `RUSTC_WORKSPACE_WRAPPER` of a check.
//! It is compiled on the user's machine, so it uses only std.
//!
//! It builds every member as an rlib, binaries too, since an rlib exports the trait methods even of
//! private types. It goes by rustc's documented flags, in any order and any spelling.

use std::{
    env, fs, io,
    path::Path,
    process::{self, Command},
    time::SystemTime,
};

/// One flag with its value, or the source file.
struct Argument {
    /// As cargo spelled it, which the user's own wrapper may rely on.
    words: Vec<String>,
    /// As one word: `--cfg=a` or `-Cpanic=abort`. The source file has none.
    flag: Option<String>,
}

fn main() -> io::Result<()> {
    let compiler = env::args().nth(1).unwrap_or_default();
    let mut arguments = read_arguments()?;
    let value_of = |flag: &str| values(&arguments, flag).pop();
    // Cargo also asks the compiler about itself through the wrapper.
    let (Some(name), Some(out_dir)) = (value_of("--crate-name="), value_of("--out-dir=")) else {
        return run(&compiler, &arguments);
    };
    let stem = name + &value_of("-Cextra-filename=").unwrap_or_default();
    let crate_types = values(&arguments, "--crate-type=");
    let is_any_of = |types: [&str; 2]| crate_types.iter().any(|own| types.contains(&own.as_str()));
    let is_binary = env::var_os("CARGO_BIN_NAME").is_some();

    // A member that no CRD can depend on has a stub.
    // Cargo rebuilds it from its real source once the stub is gone.
    let stub = env::current_exe()?
        .with_file_name("stubs")
        .join(env::var("CARGO_PKG_NAME").unwrap_or_default() + ".rs");
    if let Some(source) = arguments.iter_mut().find(|own| own.flag.is_none() && stub.exists()) {
        source.words = vec![stub.to_string_lossy().into_owned()];
    }
    arguments.push(Argument::from("--cap-lints=allow"));
    let runs_in_the_build = !is_binary && is_any_of(["bin", "proc-macro"]);
    if runs_in_the_build {
        return run(&compiler, &arguments);
    }
    if is_binary {
        arguments.retain(|argument| argument.value_of("--crate-type=").is_none());
    }
    if !is_any_of(["lib", "rlib"]) {
        arguments.push(Argument::from("--crate-type=rlib"));
    }
    // Optimizing could inline `crd()` away, and only v0 symbols say which copy of kube they belong
    // to.
    arguments.extend(
        ["-Cdebuginfo=0", "-Copt-level=0", "-Csymbol-mangling-version=v0"].map(Argument::from),
    );
    // Cargo replays this name for as long as it holds the crate to be fresh.
    let compilation = format!("{:?} {}", SystemTime::now(), process::id());
    // The compiler's own names for what it writes.
    let output = |file: String| Path::new(&out_dir).join(file).to_string_lossy().into_owned();
    let mut files = vec![output(format!("lib{stem}.rlib"))];
    tell("crd-check-start", &format!("{compilation}\0{}", files[0]));
    run(&compiler, &arguments)?;

    if is_binary {
        fs::write(output(format!("{stem}{}", env::consts::EXE_SUFFIX)), "")?;
    }
    if values(&arguments, "--emit=").iter().any(|kind| kind == "metadata") {
        files.push(output(format!("lib{stem}.rmeta")));
    }
    let dep_info = fs::read_to_string(output(format!("{stem}.d")))?;
    let flags = Vec::from_iter(arguments.into_iter().filter_map(|argument| argument.flag));
    let parts = [compilation, files.join("\0"), dep_info, compiler, flags.join("\0")];
    tell("crd-check", &parts.join("\0\0"));
    Ok(())
}

impl From<&str> for Argument {
    fn from(flag: &str) -> Self {
        Self { words: vec![flag.to_owned()], flag: Some(flag.to_owned()) }
    }
}

impl Argument {
    fn value_of(&self, flag: &str) -> Option<&str> {
        self.flag.as_ref()?.strip_prefix(flag)
    }
}

fn read_arguments() -> io::Result<Vec<Argument>> {
    const SWITCHES: [&str; 10] =
        ["-g", "-h", "-O", "-v", "-V", "-vV", "--help", "--test", "--verbose", "--version"];
    let mut words = Vec::new();
    for word in env::args().skip(2) {
        match word.strip_prefix('@') {
            Some(file) => words.extend(fs::read_to_string(file)?.lines().map(String::from)),
            None => words.push(word),
        }
    }
    let (mut words, mut arguments) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let is_flag = word.starts_with('-') && word != "-";
        let is_long = word.starts_with("--");
        let has_its_value = if is_long { word.contains('=') } else { word.len() > 2 };
        let mut own = vec![word];
        if is_flag && !has_its_value && !SWITCHES.contains(&own[0].as_str()) {
            own.extend(words.next());
        }
        let flag = is_flag.then(|| one_spelling(&own.join(if is_long { "=" } else { "" })));
        arguments.push(Argument { words: own, flag });
    }
    Ok(arguments)
}

/// `--codegen=link_arg=a_b` is `-Clink-arg=a_b`.
fn one_spelling(flag: &str) -> String {
    let Some(option) = flag.strip_prefix("--codegen=").or(flag.strip_prefix("-C")) else {
        return flag.to_owned();
    };
    let (name, value) = option.split_at(option.find('=').unwrap_or(option.len()));
    format!("-C{}{value}", name.replace('_', "-"))
}

/// Of a flag that may be repeated, or take a list.
fn values(arguments: &[Argument], flag: &str) -> Vec<String> {
    let is_a_list = ["--crate-type=", "--emit="].contains(&flag);
    let given = arguments.iter().filter_map(|argument| argument.value_of(flag));
    given.flat_map(|value| value.split(|c| is_a_list && c == ',')).map(String::from).collect()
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

fn run(compiler: &str, arguments: &[Argument]) -> io::Result<()> {
    let users_wrapper =
        env::var_os("CRD_CHECK_USERS_WRAPPER").filter(|wrapper| !wrapper.is_empty());
    let mut command = Command::new(users_wrapper.clone().unwrap_or(compiler.into()));
    command.args(users_wrapper.map(|_| compiler));
    let words = Vec::from_iter(arguments.iter().flat_map(|argument| argument.words.clone()));
    // Cargo gives us a file of arguments when they are too long for the system.
    let status = if env::args().any(|word| word.starts_with('@')) {
        let file = env::current_exe()?.with_file_name(format!("{}.args", process::id()));
        fs::write(&file, words.join("\n"))?;
        let status = command.arg(format!("@{}", file.display())).status();
        fs::remove_file(file).and(status)?
    } else {
        command.args(words).status()?
    };
    if status.success() {
        Ok(())
    } else {
        process::exit(status.code().unwrap_or(1))
    }
}
