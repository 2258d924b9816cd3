//! Reads history. No command here touches the work tree or the index.

use std::{
    collections::HashSet,
    fs,
    io::Write,
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};

use super::{
    cargo::{TempCopy, Workspace},
    process,
};
use crate::{
    codec::file,
    diagnostic::{Error, Result},
    support::threads,
};

const CHECK_THE_CLONE: &str = "check the state of the clone with `git status`";
const HAS_ROOM: &str = "check that the temporary folder has room";
const UNSHALLOW: &str =
    "run `git fetch --unshallow --tags`; in GitHub Actions, check out with `fetch-depth: 0`";

pub struct Tags {
    pub all: Vec<String>,
    /// Including those on it.
    pub behind_head: Vec<String>,
    pub on_head: Vec<String>,
}

/// What the clone gets from its remotes. One without any has everything.
pub struct Fetched {
    pub tags: bool,
    pub all_branches: bool,
}

pub struct Git<'a> {
    folder: &'a Path,
}

impl<'a> Git<'a> {
    pub fn open(folder: &'a Path) -> Result<Self> {
        let git = Self { folder };
        process::output(
            git.command().args(["rev-parse", "--git-dir"]),
            "run this in a git clone, or give `--against` a file or folder",
        )?;
        Ok(git)
    }

    pub fn commit(&self, revision: &str) -> Result<String> {
        let found = self.lines(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]);
        found.ok().and_then(|mut lines| lines.pop()).ok_or_else(|| {
            let next_step = if matches!(self.is_shallow(), Ok(true)) {
                UNSHALLOW
            } else {
                "check its spelling, or run `git fetch --tags`"
            };
            Error::new(
                format!("`{revision}` is neither a path nor a revision of this clone"),
                next_step,
            )
        })
    }

    /// Names what the commit holds in the workspace's repository, and where the workspace is in that.
    pub fn tree(&self, commit: &str) -> Result<Vec<String>> {
        self.lines(&["rev-parse", "--show-prefix", &format!("{commit}^{{tree}}")])
    }

    pub fn tags(&self) -> Result<Tags> {
        let list = |filter: &[&str]| {
            self.lines(
                &[&["for-each-ref", "--format=%(refname:strip=2)"], filter, &["refs/tags"]]
                    .concat(),
            )
        };
        if self.commit("HEAD").is_err() {
            // This passes before the first commit, and fails if HEAD is damaged.
            self.has_uncommitted_changes()?;
            return Ok(Tags { all: list(&[])?, behind_head: Vec::new(), on_head: Vec::new() });
        }
        Ok(Tags {
            all: list(&[])?,
            behind_head: list(&["--merged=HEAD"])?,
            on_head: list(&["--points-at=HEAD"])?,
        })
    }

    /// Whether HEAD and the tag `own` are on a branch that left the way to the tag `other` before
    /// `own`, and has taken nothing from there since. Such a branch maintains an older series.
    pub fn branches_off_before(&self, other: &str, own: &str) -> Result<bool> {
        let [other, own] = [other, own].map(|tag| format!("refs/tags/{tag}"));
        let fork_of = |tip: &str| self.search(&["merge-base", tip, &other]);
        let fork = fork_of("HEAD")?;
        Ok(fork == fork_of(&own)? && fork.trim() != self.commit(&own)?)
    }

    /// Fails if the clone's history is cut off anywhere that `tag` does not already cover.
    pub fn require_history_since(&self, tag: Option<&str>) -> Result<()> {
        let is_cut = |tag| {
            Ok(!self
                .lines(&[
                    "rev-list",
                    "--max-parents=0",
                    "HEAD",
                    &format!("^refs/tags/{tag}"),
                    "--",
                ])?
                .is_empty())
        };
        if self.is_shallow()? && tag.map_or(Ok(true), is_cut)? {
            return Err(Error::new(
                "this is a shallow clone, which may hide the last release",
                UNSHALLOW,
            ));
        }
        Ok(())
    }

    pub fn require_all_history(&self) -> Result<()> {
        self.require_history_since(None)
    }

    pub fn what_is_fetched(&self) -> Result<Fetched> {
        let settings = self.lines(&["config", "--list"])?;
        let values = |key: &str| {
            let of_remotes = settings.iter().filter(|line| line.starts_with("remote."));
            Vec::from_iter(of_remotes.filter_map(|line| Some(line.split_once(key)?.1)))
        };
        let (remotes, refspecs) = (values(".url=").len(), values(".fetch="));
        let without_tags = values(".tagopt=").iter().filter(|value| **value == "--no-tags").count();
        Ok(Fetched {
            tags: remotes == 0 || without_tags < remotes,
            all_branches: refspecs.is_empty()
                || refspecs.iter().any(|refspec| refspec.contains('*')),
        })
    }

    pub fn has_uncommitted_changes(&self) -> Result<bool> {
        Ok(!self.lines(&["status", "--porcelain"])?.is_empty())
    }

    /// Whether git could bring the file back as it is now.
    pub fn has_committed(&self, file: &Path) -> Result<bool> {
        let file = format!(":(literal){}", file.display());
        let status = ["status", "--porcelain", "--ignored", "--untracked-files=all", "--", &file];
        Ok(self.lines(&status)?.is_empty())
    }

    /// Whether a Rust file or a lockfile differs from HEAD.
    pub fn has_uncommitted_code(&self) -> Result<bool> {
        Ok(!self.lines(&["status", "--porcelain", "--", ":/*.rs", ":/*Cargo.lock"])?.is_empty())
    }

    /// The files that are in the index, and the others that nothing ignores.
    pub fn tracked_or_trackable(&self) -> Result<HashSet<PathBuf>> {
        let files =
            self.lines(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
        Ok(files.iter().map(|file| self.folder.join(file)).collect())
    }

    /// The files in a folder of the workspace, relative to the workspace.
    pub fn files_in(&self, commit: &str, folder: &str) -> Result<Vec<String>> {
        self.lines(&["ls-tree", "-z", "--name-only", commit, "--", &format!("{folder}/")])
    }

    /// The YAML and JSON files anywhere in the repository that hold `text`.
    pub fn data_files_with(&self, commit: &str, text: &str) -> Result<Vec<String>> {
        let found = self.grep(&[
            "-z", "-l", "-F", "-e", text, commit, "--", ":/*.yaml", ":/*.yml", ":/*.json",
        ])?;
        Ok(found.split('\0').filter_map(|line| Some(line.split_once(':')?.1.to_owned())).collect())
    }

    /// Each text that the workspace's Rust source gives as a `group` or a `kind`.
    pub fn groups_and_kinds(&self, commit: &str) -> Result<HashSet<String>> {
        let pattern = r#"(group|kind) *= *"[^"]+""#;
        let found = self.grep(&["-h", "-o", "-E", "-e", pattern, commit, "--", "*.rs"])?;
        Ok(found.split('"').skip(1).step_by(2).map(str::to_owned).collect())
    }

    fn grep(&self, arguments: &[&str]) -> Result<String> {
        self.search(&[&["grep", "--no-color", "--no-full-name"], arguments].concat())
    }

    /// The output of a command for which finding nothing is no failure.
    fn search(&self, arguments: &[&str]) -> Result<String> {
        const NOTHING_MATCHES: i32 = 1;
        let mut command = self.command();
        command.args(arguments);
        let output = process::finish(&mut command)?;
        if !output.status.success() && output.status.code() != Some(NOTHING_MATCHES) {
            return Err(process::failed(&command, &output, CHECK_THE_CLONE));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// The contents of each file, or `None` where the commit has no such file.
    pub fn read(&self, commit: &str, files: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        let mut command = self.command();
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child =
            command.spawn().map_err(|error| process::could_not_start(&command, &error))?;
        let (stdin, requests) = (
            child.stdin.take(),
            files.iter().map(|file| format!("{commit}:./{file}\n")).collect::<String>(),
        );
        let (output, _) = threads::both(
            || child.wait_with_output(),
            || stdin.map(|mut stdin| stdin.write_all(requests.as_bytes())),
        );
        let failed = || {
            Error::new(
                format!("git could not read the files of {commit}"),
                "run `git fsck`, or fetch again",
            )
        };
        let output =
            output.ok().filter(|output| output.status.success()).ok_or_else(failed)?.stdout;
        let mut rest = output.as_slice();
        let mut next = || {
            let (header, body) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
            let size = String::from_utf8_lossy(header)
                .trim_end()
                .rsplit(' ')
                .next()?
                .parse::<usize>()
                .ok();
            rest = body.get(size.map_or(0, |size| size + 1)..)?;
            Some(size.map(|size| body[..size].to_vec()))
        };
        files.iter().map(|_| next().ok_or_else(failed)).collect()
    }

    /// The commit's files of this name, from the top of the repository.
    pub fn files_named(&self, commit: &str, name: &str) -> Result<Vec<String>> {
        let mut files =
            self.lines(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit])?;
        files.retain(|file| Path::new(file).ends_with(name));
        Ok(files)
    }

    /// The whole repository at `commit`, in a temporary folder.
    pub fn check_out(&self, commit: &str, workspace: &Workspace) -> Result<TempCopy> {
        let prefix = self.lines(&["rev-parse", "--show-prefix"])?.concat();
        let copy = TempCopy::empty(workspace, Path::new(&prefix))?;
        fs::create_dir_all(&copy.top).map_err(|error| Error::io("create", &copy.top, &error))?;
        process::output(&mut self.read_tree(commit, &copy.top, &copy.beside("index")), HAS_ROOM)?;
        Ok(copy)
    }

    /// As `check_out`, with each submodule whose commit this clone has.
    pub fn check_out_to_build(&self, commit: &str, workspace: &Workspace) -> Result<TempCopy> {
        let copy = self.check_out(commit, workspace)?;
        self.add_submodules(commit, &copy.top, &copy.beside("submodule-index"))?;
        Ok(copy)
    }

    fn add_submodules(&self, commit: &str, top: &Path, index: &Path) -> Result<()> {
        let clone = self.folder.join(self.lines(&["rev-parse", "--show-cdup"])?.concat());
        for entry in self.lines(&["ls-tree", "-r", "-z", "--full-tree", commit])? {
            let submodule =
                entry.strip_prefix("160000 commit ").and_then(|rest| rest.split_once('\t'));
            let Some((commit, path)) = submodule else { continue };
            let git = Git { folder: &clone.join(path) };
            // If the build needs one that is not here, it says so.
            if git.folder.join(".git").exists() && git.commit(commit).is_ok() {
                file::remove(index)?;
                process::output(&mut git.read_tree(commit, &top.join(path), index), HAS_ROOM)?;
                git.add_submodules(commit, &top.join(path), index)?;
            }
        }
        Ok(())
    }

    /// Changes a copy from `check_out` to another commit. A partial clone fetches nothing for it.
    pub fn switch_offline(&self, copy: &TempCopy, commit: &str) -> Result<()> {
        let mut read_tree = self.read_tree(commit, &copy.top, &copy.beside("index"));
        process::output(read_tree.env("GIT_NO_LAZY_FETCH", "1"), CHECK_THE_CLONE).map(drop)
    }

    /// The copy is the work tree, and has an index of its own.
    fn read_tree(&self, commit: &str, copy: &Path, index: &Path) -> Command {
        let mut git = self.command();
        git.env("GIT_INDEX_FILE", index).env("GIT_LFS_SKIP_SMUDGE", "1");
        for setting in ["sparseCheckout", "splitIndex", "fsmonitor"] {
            git.args(["-c", &format!("core.{setting}=false")]);
        }
        git.arg("--work-tree").arg(copy);
        git.args(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit]);
        git
    }

    fn is_shallow(&self) -> Result<bool> {
        Ok(self.lines(&["rev-parse", "--is-shallow-repository"])? == ["true"])
    }

    fn command(&self) -> Command {
        let mut git = process::command("git", self.folder);
        git.arg("--no-optional-locks");
        // A hook gets these for the top of its work tree.
        // In a folder below, git would take that folder for the top.
        if work_tree_of(self.folder).is_some() {
            for name in
                ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"]
            {
                git.env_remove(name);
            }
        }
        git
    }

    fn lines(&self, arguments: &[&str]) -> Result<Vec<String>> {
        let output = process::output(self.command().args(arguments), CHECK_THE_CLONE)?;
        Ok(String::from_utf8_lossy(&output)
            .split(['\n', '\0'])
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect())
    }
}

/// The top of the work tree that holds `folder`.
pub fn work_tree_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// The real path of a file that is named from the workspace's root, if it is still in the
/// repository once `..` and links are followed. Without a repository, the workspace is the limit.
pub fn inside_the_repository(root: &Path, relative: &str) -> Option<PathBuf> {
    let mut path = root.canonicalize().ok()?;
    let top = work_tree_of(&path).unwrap_or(&path).to_owned();
    for component in Path::new(relative).components() {
        match component {
            Component::Normal(name) => path.push(name),
            Component::ParentDir => _ = path.pop(),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
        if path.is_symlink() {
            path = path.canonicalize().ok()?;
        }
    }
    (path.starts_with(&top) && path != top && !path.starts_with(top.join(".git"))).then_some(path)
}
