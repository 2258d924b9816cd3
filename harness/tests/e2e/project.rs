//! A workspace to run the binary in. It stays under `target/tmp/` after the test, to be looked at.

use std::{
    collections::BTreeMap,
    fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
    time::{Duration, SystemTime},
};

use serde_json::Value;

/// The versions of kube, k8s-openapi and schemars that a package is built with.
#[derive(Clone, Copy)]
pub struct Stack([&'static str; 3]);

pub const OLD: Stack = Stack(["0.90", "0.21", "0.8"]);
/// That of `examples/database`.
pub const EXAMPLE: Stack = Stack(["0.99", "0.24", "0.8"]);
pub const NEW: Stack = Stack(["5.3", "0.29", "1"]);

pub const PRELUDE: &str = "use {kube::CustomResource, schemars::JsonSchema, serde::{Deserialize, Serialize}, std::collections::*};\n";
pub const DERIVE: &str = "#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]";

/// The spec of a `v1` resource in `example.com`, on one line.
pub fn resource(kind: &str, fields: &str) -> String {
    format!(
        "#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)] \
         #[kube(group = \"example.com\", version = \"v1\", kind = \"{kind}\", namespaced)] \
         #[serde(rename_all = \"camelCase\")] pub struct {kind}Spec {{ {fields} }}\n"
    )
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A value for `PATH` in which this folder comes first.
pub fn path_with(folder: impl Into<PathBuf>) -> std::ffi::OsString {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths([folder.into()].into_iter().chain(std::env::split_paths(&inherited)))
        .unwrap()
}

pub struct Project {
    pub root: PathBuf,
    /// The file through which `keep_builds_apart` tells cargo, if it does.
    cargo_config: Option<PathBuf>,
}

impl Project {
    /// A git repository with nothing in it. The name must be the test's own.
    pub fn empty(name: &str) -> Self {
        let holder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects").join(name);
        let project = Self::at(holder.join("repository"));
        let _ = fs::remove_dir_all(holder);
        fs::create_dir_all(&project.root).unwrap();
        project.git("init --initial-branch=main");
        project
    }

    pub fn at(root: PathBuf) -> Self {
        Self { root, cargo_config: None }
    }

    /// A root package `api` whose library is the prelude and `source`. What an earlier run of the
    /// tests built from the same text is used again.
    pub fn package(name: &str, stack: Stack, source: &str) -> Self {
        let Self { root, .. } = Self::package_to_rebuild(name, stack, source);
        Self { cargo_config: Some(root.with_file_name(".cargo/config.toml")), root }
    }

    /// As `package`, for a test of what is compiled when.
    pub fn package_to_rebuild(name: &str, stack: Stack, source: &str) -> Self {
        let project = Self::empty(name);
        project.write("Cargo.toml", &format!("[workspace]\n\n{}", package_manifest("api", stack)));
        project
            .write("src/lib.rs", &format!("{PRELUDE}{source}"))
            .lock_as(&format!("package-{}", stack.0[0]));
        project
    }

    /// As `package_to_rebuild`, for a test that runs a plain `cargo check`. Without a profile of its
    /// own, cargo would take another project's `api` in the shared build folder for this one.
    pub fn package_to_check(name: &str, stack: Stack, source: &str) -> Self {
        let project = Self::package_to_rebuild(name, stack, source);
        project.write("../.cargo/config.toml", &own_profile(name));
        project
    }

    /// A virtual workspace. Each member is a name and the source of its library.
    pub fn workspace(name: &str, members: &[(&str, &str)]) -> Self {
        let project = Self::empty(name);
        let listed: String = members
            .iter()
            .map(|(name, _)| format!("    \"{name}\", # the {name} crate\n"))
            .collect();
        project.write(
            "Cargo.toml",
            &format!("[workspace]\nresolver = \"2\"\nmembers = [\n{listed}]\n"),
        );
        for (name, source) in members {
            project.write(&format!("{name}/Cargo.toml"), &package_manifest(name, NEW));
            project.write(&format!("{name}/src/lib.rs"), &format!("{PRELUDE}{source}"));
        }
        project.lock();
        project
    }

    /// Moves a `package` to the new stack.
    pub fn upgrade(&self) -> &Self {
        self.write("Cargo.toml", &format!("[workspace]\n{}", package_manifest("api", NEW))).lock()
    }

    /// Takes the versions from our own lockfile, so that a new release elsewhere cannot change a
    /// test.
    pub fn lock(&self) -> &Self {
        fs::copy(repository().join("Cargo.lock"), self.root.join("Cargo.lock")).unwrap();
        self.cargo("update --workspace").passes();
        self
    }

    /// As `lock`, with the result of an earlier project that has the same manifests.
    fn lock_as(&self, manifests: &str) -> &Self {
        static LOCKFILES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
        let known = LOCKFILES.lock().unwrap().get(manifests).cloned();
        let text = known.unwrap_or_else(|| self.lock().read("Cargo.lock"));
        LOCKFILES.lock().unwrap().insert(manifests.to_owned(), text.clone());
        self.write("Cargo.lock", &text)
    }

    /// Makes it a new `package` again. Cargo rebuilds nothing if its source has stayed the same.
    pub fn reset(&self, stack: Stack) -> &Self {
        for entry in fs::read_dir(&self.root).unwrap().map(|entry| entry.unwrap().path()) {
            if entry.is_file() && !entry.ends_with("Cargo.toml") {
                fs::remove_file(entry).unwrap();
            } else if entry.is_dir() && !entry.ends_with("src") {
                fs::remove_dir_all(entry).unwrap();
            }
        }
        for entry in fs::read_dir(self.root.join("src")).unwrap().map(|entry| entry.unwrap().path())
        {
            if !entry.ends_with("lib.rs") {
                fs::remove_file(entry).unwrap();
            }
        }
        self.git("init --initial-branch=main");
        self.write("Cargo.toml", &format!("[workspace]\n\n{}", package_manifest("api", stack)));
        self.lock_as(&format!("package-{}", stack.0[0]))
    }

    /// Checks take turns within one target folder, so the projects are spread over several. All
    /// of them share the build folder, where the dependencies are.
    pub fn target_folder(&self) -> PathBuf {
        const FOLDERS: u64 = 5;
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&self.root);
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("target-{}", hash % FOLDERS))
    }

    /// A file that already has the text is left alone, so that cargo sees no change.
    pub fn write(&self, file: &str, text: &str) -> &Self {
        let path = self.root.join(file);
        if fs::read(&path).is_ok_and(|bytes| bytes == text.as_bytes()) {
            return self;
        }
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn write_script(&self, file: &str, body: &str) -> &Self {
        use std::os::unix::fs::PermissionsExt;

        self.write(file, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(file), PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    pub fn append(&self, file: &str, text: &str) -> &Self {
        self.write(file, &(fs::read_to_string(self.root.join(file)).unwrap_or_default() + text))
    }

    #[track_caller]
    pub fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        let text = self.read(file);
        assert!(text.contains(from), "{file} has no `{from}`:\n{text}");
        self.write(file, &text.replace(from, to))
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    pub fn has(&self, file: &str) -> bool {
        self.root.join(file).exists()
    }

    /// Moves every file into a subfolder of the repository, and returns the workspace there.
    pub fn nest(&self, folder: &str) -> Self {
        let nested = Self::at(self.root.join(folder));
        for (file, text) in self.files() {
            fs::remove_file(self.root.join(&file)).unwrap();
            nested.write(&file, &text);
        }
        nested
    }

    /// Every file but git's own, to compare before and after.
    pub fn files(&self) -> BTreeMap<String, String> {
        let listed = self.git("ls-files --cached --others");
        listed
            .lines()
            .filter(|file| self.has(file))
            .map(|file| (file.to_owned(), self.read(file)))
            .collect()
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let identity = "-c user.name=test -c user.email=test@example.com";
        Run::of(&mut self.command("git", &format!("{identity} {arguments}"))).passes().stdout
    }

    /// Makes the next commit one that no earlier run of the tests has built.
    pub fn never_built(&self) -> &Self {
        self.write("stamp", &format!("{:?}", SystemTime::now()))
    }

    pub fn commit(&self) -> &Self {
        self.git("add --all");
        self.git("commit --allow-empty --message=change");
        self
    }

    pub fn release(&self, tag: &str) -> &Self {
        self.commit().git(&format!("tag {tag}"));
        self
    }

    pub fn cargo(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(env!("CARGO"), arguments))
    }

    pub fn check(&self, arguments: &str) -> Run {
        Run::of(&mut self.checker(arguments))
    }

    pub fn json(&self, arguments: &str) -> Run {
        self.check(&format!("{arguments} --format json"))
    }

    pub fn checker(&self, arguments: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_cargo-crd-check"), arguments)
    }

    /// Cargo keeps a build for each profile, so each text of `src/lib.rs` gets a profile of its own.
    /// The file can then be dated back, and its build stays fresh from one run of the tests to the next.
    fn keep_builds_apart(&self) {
        let library = self.root.join("src/lib.rs");
        let (Some(config), Ok(text)) = (&self.cargo_config, fs::read(&library)) else { return };
        if !self.read("Cargo.toml").contains("name = \"api\"") {
            let _ = fs::remove_file(config);
            return;
        }
        fs::create_dir_all(config.parent().unwrap()).unwrap();
        fs::write(config, own_profile(text)).unwrap();
        let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30);
        fs::File::open(library).and_then(|file| file.set_modified(long_ago)).unwrap();
    }

    pub fn command(&self, program: &str, arguments: &str) -> Command {
        self.keep_builds_apart();
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.root);
        for name in [
            "CI",
            "TF_BUILD",
            "INSTA_UPDATE",
            "INSTA_WORKSPACE_ROOT",
            "CLICOLOR_FORCE",
            "NO_COLOR",
            "CARGO_TERM_COLOR",
        ] {
            command.env_remove(name);
        }
        command
            .env("CARGO_TARGET_DIR", self.target_folder())
            .env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("target"))
            .envs([
                ("CARGO_PROFILE_DEV_DEBUG", "false"),
                ("CARGO_INCREMENTAL", "0"),
                ("GIT_CONFIG_NOSYSTEM", "1"),
            ])
            .envs(["GIT_CONFIG_GLOBAL", "KUBECONFIG"].map(|name| (name, self.root.join("none"))));
        command
    }
}

fn own_profile(of: impl Hash) -> String {
    let number = BuildHasherDefault::<DefaultHasher>::default().hash_one(of) as u32;
    format!("profile.dev.package.api.codegen-units = {}", number.max(1))
}

pub fn package_manifest(name: &str, Stack([kube, k8s_openapi, schemars]): Stack) -> String {
    format!(
        r#"[package]
name = "{name}"
version = "0.1.0"
edition = "2021"

[dependencies]
k8s-openapi = {{ version = "{k8s_openapi}", features = ["latest", "schemars"] }}
kube = {{ version = "{kube}", default-features = false, features = ["derive"] }}
schemars = "{schemars}"
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"
"#
    )
}

#[derive(Debug)]
pub struct Run {
    status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn passes(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        self.exits(1)
    }

    /// The error, without the progress before it.
    #[track_caller]
    pub fn cannot_check(self) -> String {
        let run = self.exits(2);
        assert_eq!(run.stdout, "");
        run.stderr[run.stderr.find("error: ").unwrap()..].to_owned()
    }

    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON:\n{}\n{}", self.stdout, self.stderr))
    }

    /// A line for each entry in one of the report's lists, with the values of these keys.
    #[track_caller]
    pub fn table(&self, list: &str, keys: &str) -> String {
        let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let row = |entry: &Value| {
            keys.split(' ').filter_map(|key| entry.get(key).map(cell)).collect::<Vec<_>>().join(" ")
        };
        self.report()[list].as_array().into_iter().flatten().map(row).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn findings(&self) -> String {
        self.table("findings", "severity rule crd path")
    }
}
