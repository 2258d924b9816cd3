//! CRDs and objects from files, folders and standard input.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;

use crate::{
    codec::yaml::{self, Document, Flaw, MAX_FILE_BYTES, helm},
    config::glob::FileGlob,
    diagnostic::error::{Error, Result},
    model::crd::{Crd, Origin, Place},
};

pub const STDIN_LABEL: &str = "<stdin>";
pub const CRD_KIND: &str = "CustomResourceDefinition";
/// For all the CRDs of a file, which unlike objects are held in memory together.
const MAX_CRD_VALUES: usize = 500_000;

/// Every CRD in a file, a folder or `-`. Finding none is an error: an empty comparison would pass.
pub fn read_crds(path: &Path) -> Result<Vec<Crd>> {
    let mut crds = Vec::new();
    for file in files_in(path)? {
        let text = read_text(&file)?;
        // A folder may hold any kind of YAML beside its CRDs.
        if file == path || text.contains(CRD_KIND) {
            crds.extend(parse_crds(&text, &label(&file))?);
        }
    }
    if crds.is_empty() {
        let next_step =
            "name a file or folder that holds a document with `kind: CustomResourceDefinition`";
        let cause = "no CRD (CustomResourceDefinition) was found here";
        return Err(if path.is_dir() {
            Error::new(format!("{}: {cause}", label(path)), next_step)
        } else {
            Error::at(&label(path), 1, cause, next_step)
        });
    }
    Ok(crds)
}

/// One side of a comparison. A CRD may be there twice only if both copies say the same.
pub fn read_distinct_crds(path: &Path) -> Result<Vec<Crd>> {
    let mut crds = read_crds(path)?;
    let refuse = |crd: &Crd, cause: String, next_step| {
        let at = crd.origin.as_ref().map(Origin::location);
        Err(at.map_or(Error::new(&cause, next_step), |at| {
            Error::at(&at.file, at.line, &cause, next_step)
        }))
    };
    if let Some(crd) = crds.iter().find(|crd| crd.name.is_empty() || crd.versions.is_empty()) {
        return refuse(
            crd,
            "the CRD has no name or no versions, so it cannot be compared".into(),
            "it may be truncated; `crd-check lint` says more",
        );
    }
    crds.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some([first, second]) = crds.windows(2).find(|pair| {
        pair[0].name == pair[1].name && pair[0].normal["spec"] != pair[1].normal["spec"]
    }) {
        let other = first.origin.as_ref().map_or("", |origin| &origin.file);
        return refuse(
            second,
            format!("`{}` is also in {other}, and the two differ", first.name),
            "name only one of them",
        );
    }
    crds.dedup_by(|a, b| a.name == b.name);
    Ok(crds)
}

/// The CRDs in a text, which may be a Helm template. Other resources are passed over.
pub fn parse_crds(text: &str, file: &str) -> Result<Vec<Crd>> {
    let from_template = || plain_crds(&helm::strip(text).map_err(|flaw| flaw.in_file(file))?, file);
    if helm::has_escapes(text) {
        return from_template();
    }
    plain_crds(text, file).or_else(|error| match text.contains("{{").then(from_template) {
        Some(Ok(crds)) if !crds.is_empty() || !text.contains(&format!("kind: {CRD_KIND}")) => {
            Ok(crds)
        }
        Some(Err(template_error)) if helm::has_actions(text) => Err(template_error),
        _ => Err(error),
    })
}

pub fn plain_crds(text: &str, file: &str) -> Result<Vec<Crd>> {
    let (mut crds, mut values) = (Vec::new(), 0);
    parse_objects(text, file, |object, origin| {
        if object["kind"] != CRD_KIND {
            return Ok(());
        }
        let flaw = |key: &str, cause: String, next_step| {
            let line = origin.line_of(origin.place.key(key)).unwrap_or(origin.first_line);
            Err(Flaw { line, cause, next_step })
        };
        match object["apiVersion"].as_str().unwrap_or_default() {
            "apiextensions.k8s.io/v1" => {}
            "apiextensions.k8s.io/v1beta1" => {
                let cause = "a v1beta1 CRD, which Kubernetes has not served since 1.22".to_owned();
                return flaw("apiVersion", cause, "convert it to apiextensions.k8s.io/v1");
            }
            other => {
                let cause = format!("a CRD with the apiVersion `{other}`");
                return flaw("apiVersion", cause, "write `apiVersion: apiextensions.k8s.io/v1`");
            }
        }
        values += count_values(&object);
        if values > MAX_CRD_VALUES {
            let cause =
                format!("the file's CRDs are too large: over the limit of {MAX_CRD_VALUES} values");
            return flaw("kind", cause, "split it into several files in a folder");
        }
        crds.push(Crd::new(object, Some(origin)));
        Ok(())
    })?;
    Ok(crds)
}

fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(fields) => fields.values().map(count_values).sum(),
        _ => 0,
    }
}

/// Hands over each object of a text, with lists unwrapped.
pub fn parse_objects(
    text: &str,
    file: &str,
    mut take: impl FnMut(Value, Origin) -> Result<(), Flaw>,
) -> Result<()> {
    let each_document = |Document { value, first_line, mut layout }: Document| {
        layout.lines.sort_by_key(|(place, _)| *place);
        let origin = Origin {
            file: file.to_owned(),
            first_line,
            place: Place::ROOT,
            layout: Arc::new(layout),
        };
        unwrap_lists(value, origin, &mut take)
    };
    yaml::read(text, each_document).map_err(|flaw| flaw.in_file(file))
}

fn unwrap_lists(
    mut object: Value,
    origin: Origin,
    take: &mut impl FnMut(Value, Origin) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    if !object.is_object() {
        let what = if object.is_array() { "a bare list" } else { "a bare value" };
        return Err(Flaw {
            line: origin.location().line,
            cause: format!("{what} stands where a Kubernetes object should be"),
            next_step: "separate objects with `---`, or put them in the `items` of a `kind: List`",
        });
    }
    let item_kind =
        object["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).map(str::to_owned);
    let (Some(item_kind), Some(Value::Array(items))) = (item_kind, object.get_mut("items")) else {
        return take(object, origin);
    };
    for (index, mut item) in std::mem::take(items).into_iter().enumerate() {
        // The API's own lists say the kind once, at the top.
        if let Some(item) = item.as_object_mut().filter(|_| !item_kind.is_empty()) {
            item.entry("kind").or_insert_with(|| item_kind.as_str().into());
            item.entry("apiVersion").or_insert_with(|| object["apiVersion"].clone());
        }
        unwrap_lists(
            item,
            Origin { place: origin.place.key("items").index(index), ..origin.clone() },
            take,
        )?;
    }
    Ok(())
}

/// `path` itself, or the YAML, JSON and snapshot files below it, sorted.
pub fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = files_below(path)?;
    files.retain(|file| has_extension(file, &["yaml", "yml", "json", "snap"]));
    Ok(files)
}

/// The files whose path within the workspace fits a pattern from the settings.
pub fn files_matching(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let pattern = pattern.trim_start_matches("./");
    let fixed = &pattern[..pattern.find(['*', '{']).unwrap_or(0)];
    let folder = root.join(fixed.rsplit_once('/').map_or("", |(folder, _)| folder));
    let glob = FileGlob::new(pattern).map_err(|flaw| {
        Error::new(
            format!("crd-check.toml: the glob `{pattern}` is malformed: {flaw}"),
            "correct it",
        )
    })?;
    let mut files = if folder.is_dir() { files_below(&folder)? } else { Vec::new() };
    files.retain(|file| glob.matches(&label_within(root, file)));
    Ok(files)
}

/// Every file below a folder, sorted. Hidden folders, build output and links to folders are passed over.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = |error| Error::io("read", folder, &error);
    let mut entries = fs::read_dir(folder)
        .and_then(Iterator::collect::<io::Result<Vec<_>>>)
        .map_err(unreadable)?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.path();
        if !path.is_dir() {
            files.push(path);
        } else if !path.is_symlink()
            && !is_generated(&path)
            && !entry.file_name().to_string_lossy().starts_with('.')
        {
            files.extend(files_below(&path)?);
        }
    }
    Ok(files)
}

pub fn is_generated(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists() || folder.ends_with("node_modules")
}

pub fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension()
        .is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// The decoded text of a file, or of standard input for `-`.
pub fn read_text(path: &Path) -> Result<String> {
    read_text_as(path, &label(path))
}

/// `label` is the file's name in an error.
pub fn read_text_as(path: &Path, label: &str) -> Result<String> {
    let limit = MAX_FILE_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    let outcome = if path == Path::new("-") {
        io::stdin().take(limit).read_to_end(&mut bytes)
    } else {
        fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes))
    };
    outcome.map_err(|error| Error::io("read", path, &error))?;
    decode(bytes, label)
}

pub fn decode(bytes: Vec<u8>, file: &str) -> Result<String> {
    if bytes.len() > MAX_FILE_BYTES {
        let cause =
            format!("{file}: the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(cause, "split it into several files in a folder"));
    }
    yaml::decode(bytes).map_err(|flaw| flaw.in_file(file))
}

/// A path as reports write it, the same on every system.
pub fn label(path: &Path) -> String {
    if path == Path::new("-") {
        return STDIN_LABEL.to_owned();
    }
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn label_within(root: &Path, path: &Path) -> String {
    label(path.strip_prefix(root).unwrap_or(path))
}

/// Without `..`, so that one file has one name. Links are not followed.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        if component != std::path::Component::ParentDir || !tidy.pop() {
            tidy.push(component);
        }
    }
    tidy
}
