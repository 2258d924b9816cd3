//! Compiles the small program that calls a member's `crd()` functions by their symbols and prints
//! JSON.

pub mod included;
mod render;
pub mod serde;
mod session;
mod symbols;

pub use render::{Output, Rendering, all as render_all};

use std::{
    env,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, PoisonError},
    time::SystemTime,
};

use symbols::{Resource, Symbols};

use super::{
    Progress,
    cargo::{Workspace, build::Build, libraries::extern_flag, unit::Unit},
    process,
};
use crate::{
    codec::file,
    diagnostic::{Error, Result},
};

const RUNTIME: &str = include_str!("../helpers/runtime.rs");
/// The modules that a runtime may declare.
const MODULES: [(&str, &str); 2] = [
    ("answers.rs", include_str!("../helpers/answers.rs")),
    ("conversion.rs", include_str!("../helpers/conversion.rs")),
];

/// Follows each of our libraries. It compiles only if this k8s-openapi is the one that this
/// kube-core returns, which is what makes it safe to declare the symbols with that type.
const KUBES_OWN_CRD: &str = "
pub use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd;
fn _is_kubes_own<T: kube_core::crd::v1::CustomResourceExt>() -> Crd { T::crd() }
";

const SERIALIZER: &str = "
pub unsafe fn main(entries: &[Entry<Crd>]) {
    serve(entries, |crd| k8s_openapi::serde_json::to_string(crd).unwrap())
}
";

/// The linker takes the first definition, and the driver's own code comes first.
const OUR_MAIN_WINS: &str = "-Clink-arg=-Wl,--allow-multiple-definition";

const WAY_OUT: &str =
    "set `command` in crd-check.toml to a program that prints the CRDs, and report this";

pub struct Driver {
    pub program: PathBuf,
    /// In the order that it knows them by.
    pub resources: Vec<Resource>,
}

/// A driver for each copy of kube that the unit's resources use.
pub fn link_all(
    workspace: &Workspace,
    build: &Build,
    unit: &Unit,
    progress: Progress,
) -> Result<Vec<Driver>> {
    let Symbols { mut resources, has_main } = symbols::read(&unit.rlib)?;
    resources.retain(|resource| {
        !unit.is_a_dependency() || unit.included.contains_key(&resource.type_path)
    });
    let link_flags: &[&str] = if has_main { &[OUR_MAIN_WINS] } else { &[] };
    resources.sort_by_key(|resource| (resource.kube_core, resource.type_path.clone()));
    let driver = |resources: &[Resource]| {
        Ok(Driver {
            program: link(workspace, build, unit, resources, link_flags, progress)?,
            resources: resources.to_vec(),
        })
    };
    resources.chunk_by(|a, b| a.kube_core == b.kube_core).map(driver).collect()
}

/// The driver is linked again only if cargo rebuilt the member.
fn link(
    workspace: &Workspace,
    build: &Build,
    unit: &Unit,
    resources: &[Resource],
    link_flags: &[&str],
    progress: Progress,
) -> Result<PathBuf> {
    let folder = workspace
        .scratch
        .join("drivers")
        .join(process::fingerprint(&(&unit.rlib, resources[0].kube_core)));
    let (driver, stamp) =
        (folder.join(format!("driver{}", env::consts::EXE_SUFFIX)), folder.join("stamp"));
    let source = source(resources);
    let inputs =
        process::fingerprint(&(&unit.compilation, &source, (RUNTIME, MODULES, SERIALIZER)));
    if driver.exists() && fs::read_to_string(&stamp).is_ok_and(|made_from| made_from == inputs) {
        return Ok(driver);
    }
    progress(&format!("   Rendering {}", unit.package));
    let runtime = library(
        workspace,
        build,
        unit,
        resources[0].kube_core,
        &[RUNTIME, SERIALIZER].concat(),
        &[],
    )?;
    file::remove(&stamp)?;
    file::write(&folder.join("driver.rs"), &source)?;
    let mut rustc = rustc(workspace, build, unit);
    rustc.args(["-Cstrip=symbols", "-o"]).args([&driver, &folder.join("driver.rs")]);
    rustc
        .args(link_flags)
        .args(build.libraries.extern_flags("member", &unit.rlib))
        .arg(extern_flag("runtime", &runtime));
    process::output(&mut process::within_the_limit(rustc, &folder.join("arguments"))?, WAY_OUT)?;
    file::write(&stamp, &inputs)?;
    Ok(driver)
}

fn source(resources: &[Resource]) -> String {
    let (mut declarations, mut entries) = (String::new(), String::new());
    for (index, resource) in resources.iter().enumerate() {
        let _ = writeln!(
            declarations,
            "#[link_name = {:?}] fn crd_{index}() -> runtime::Crd;",
            resource.crd
        );
        let name = resource.crd_name.as_ref().map_or("None".to_owned(), |symbol| {
            let _ = writeln!(
                declarations,
                "#[link_name = {symbol:?}] fn name_{index}() -> &'static str;"
            );
            format!("Some(name_{index})")
        });
        let _ = writeln!(entries, "(crd_{index}, {name}),");
    }
    format!(
        "extern crate member;\nextern \"Rust\" {{\n{declarations}}}\nfn main() {{ unsafe {{ runtime::main(&[\n{entries}]) }} }}\n"
    )
}

/// What a program needs of ours is the slow part to compile, so it is a library of its own,
/// compiled once.
fn library(
    workspace: &Workspace,
    build: &Build,
    unit: &Unit,
    kube_core_id: Option<u64>,
    source: &str,
    flags: &[&str],
) -> Result<PathBuf> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let kube_core = kube_core_with_id(build, kube_core_id)
        .or_else(|| locked_kube_core(build, unit))
        .ok_or_else(|| {
            Error::new(
                format!("could not tell which copy of kube `{}` uses", unit.package),
                WAY_OUT,
            )
        })?;
    // kube-core is rebuilt whenever its k8s-openapi is.
    let inputs = process::fingerprint(&(&kube_core, modified(&kube_core), source, MODULES));
    let folder = workspace.scratch.join("runtimes").join(inputs);
    let (library, unfinished) = (folder.join("libruntime.rlib"), folder.join("libunfinished.rlib"));
    if library.exists() {
        return Ok(library);
    }
    for (name, text) in MODULES {
        file::write(&folder.join(name), text)?;
    }
    file::write(&folder.join("runtime.rs"), &format!("{source}{KUBES_OWN_CRD}"))?;
    let mut outcome = Err(Error::new("the build has no k8s-openapi", WAY_OUT));
    for k8s_openapi in &build.k8s_openapis {
        let mut rustc = rustc(workspace, build, unit);
        rustc
            .args(flags)
            .args(["--crate-type=rlib", "--crate-name=crd_check_runtime", "-o"])
            .args([&unfinished, &folder.join("runtime.rs")]);
        rustc
            .args(build.libraries.extern_flags("kube_core", &kube_core))
            .args(build.libraries.extern_flags("k8s_openapi", k8s_openapi));
        outcome = process::output(
            &mut process::within_the_limit(rustc, &folder.join("arguments"))?,
            WAY_OUT,
        );
        if outcome.is_ok() {
            break;
        }
    }
    outcome?;
    fs::rename(&unfinished, &library).map_err(|error| Error::io("write", &library, &error))?;
    Ok(library)
}

/// A crate's metadata holds its own id, and that of no other copy of it.
fn kube_core_with_id(build: &Build, id: Option<u64>) -> Option<PathBuf> {
    let has_id = |rlib: &&PathBuf| {
        let files = build.libraries.files_to_link(rlib);
        let metadata = files.iter().find(|file| file != rlib).unwrap_or(rlib);
        let bytes = fs::read(metadata).unwrap_or_default();
        id.is_some_and(|id| bytes.windows(8).any(|window| window == id.to_le_bytes()))
    };
    build.kube_cores.iter().find(|rlib| build.kube_cores.len() == 1 || has_id(rlib)).cloned()
}

/// A dependency is not built through our wrapper, so its symbols may lack the id.
fn locked_kube_core(build: &Build, unit: &Unit) -> Option<PathBuf> {
    let mut copies =
        build.lockfile.dependents_of("kube-core").filter(|(name, _)| *name == unit.package);
    let version = build.lockfile.version_within(&unit.package, copies.next()?.1, "kube-core")?;
    build
        .library("kube-core", version)?
        .filenames
        .iter()
        .map(PathBuf::from)
        .find(|file| build.kube_cores.contains(file))
}

/// The member's compiler, set to link with any crate of the build.
fn rustc(workspace: &Workspace, build: &Build, unit: &Unit) -> Command {
    let mut rustc = process::command(&unit.invocation.compiler, &workspace.root);
    rustc.args(["--edition=2021", "--cap-lints=allow"]);
    rustc.args(unit.invocation.flags_for_linking()).args(build.libraries.search_flags());
    rustc
}

/// When a file was written, and its size.
fn modified(file: &Path) -> Option<(SystemTime, u64)> {
    fs::metadata(file).and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok()
}
