//! Asks an rlib which types implement `CustomResourceExt`.

use std::{collections::BTreeMap, fs::File, path::Path};

use object::{ReadCache, read::archive::ArchiveFile};

use crate::diagnostic::{Error, Result};

#[derive(Debug, Clone, Default, Hash)]
pub struct Resource {
    pub type_path: String,
    /// The symbols of its `crd` and `crd_name`.
    pub crd: String,
    pub crd_name: Option<String>,
    /// The compiler's id for the copy of kube-core whose trait it implements.
    /// Only v0 symbols have it.
    pub kube_core: Option<u64>,
}

pub struct Symbols {
    pub resources: Vec<Resource>,
    /// Whether the crate defines C's `main`, as a binary with `#![no_main]` does.
    pub has_main: bool,
}

pub fn read(rlib: &Path) -> Result<Symbols> {
    let file = ReadCache::new(File::open(rlib).map_err(|error| Error::io("read", rlib, &error))?);
    let unreadable = |error| {
        Error::new(
            format!("could not read the symbols of {}: {error}", rlib.display()),
            "run `cargo clean`",
        )
    };
    let archive = ArchiveFile::parse(&file).map_err(unreadable)?;
    let mut resources: BTreeMap<String, Resource> = BTreeMap::new();
    let mut has_main = false;
    for symbol in archive.symbols().map_err(unreadable)?.into_iter().flatten() {
        let Ok(name) = str::from_utf8(symbol.map_err(unreadable)?.name()) else { continue };
        has_main |= name == "main";
        if !name.contains("CustomResourceExt") {
            continue;
        }
        // Mach-O adds an underscore, which the compiler adds again to a `link_name`.
        let name = name.strip_prefix('_').filter(|name| name.starts_with('_')).unwrap_or(name);
        let demangled = rustc_demangle::demangle(name);
        let (plain, with_ids) = (format!("{demangled:#}"), demangled.to_string());
        let Some((type_path, method)) = plain
            .strip_prefix('<')
            .and_then(|rest| rest.rsplit_once(" as kube_core::crd::v1::CustomResourceExt>::"))
        else {
            continue;
        };
        let (implementor, id) = with_ids.rsplit_once(" as kube_core[").unwrap_or((type_path, ""));
        let kube_core = id.split(']').next().and_then(|id| u64::from_str_radix(id, 16).ok());
        let resource = resources.entry(format!("{implementor} {kube_core:?}")).or_default();
        match method {
            "crd" => {
                *resource = Resource {
                    type_path: type_path.to_owned(),
                    crd: name.to_owned(),
                    kube_core,
                    ..resource.clone()
                }
            }
            "crd_name" => resource.crd_name = Some(name.to_owned()),
            _ => {}
        }
    }
    Ok(Symbols {
        resources: resources.into_values().filter(|resource| !resource.crd.is_empty()).collect(),
        has_main,
    })
}
