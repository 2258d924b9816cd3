//! The project's example objects, each with its CRD.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{
    coverage::{Check, Coverage, Covered, Gap, Scope},
    project::Project,
};
use crate::{
    codec::{file, words::Words, yaml},
    config::Located,
    diagnostic::{Error, Result},
    gather::{
        files::{self, Listing},
        samples::{self, Candidate, Portion},
    },
    inventory::Inventory,
    model::crd::{Crd, Location, Origin, Version, crd_of, shares_a_group, text_of},
    support::{paths, prose},
};

#[derive(Default)]
pub struct Samples<'a> {
    pub objects: Vec<Sample<'a>>,
    /// Blocks in Markdown that name one of the CRDs, and are no YAML.
    pub malformed: Vec<Malformed<'a>>,
    /// Objects of our group whose CRD may be one that this run does not see.
    pub of_other_kinds: Vec<(Value, Origin)>,
}

#[derive(Clone)]
pub struct Sample<'a> {
    pub crd: &'a Crd,
    pub version: String,
    pub object: Value,
    pub origin: Origin,
    pub portion: Portion,
}

pub struct Malformed<'a> {
    pub crd: &'a Crd,
    pub location: Location,
    pub cause: String,
}

pub enum SampleGap {
    NoneMatches(Located<String>),
    MalformedExcerpt {
        location: Location,
        cause: String,
    },
    ExcerptWithoutKind(Location),
    UnknownKind(Value, Origin),
    /// The file seems to hold a sample, and is neither YAML, JSON nor Markdown by its name.
    FileNotRead(String),
}

/// The samples that the settings name.
pub fn of_project<'a>(project: &Project, inventory: &'a Inventory) -> Result<Covered<Samples<'a>>> {
    let root = &project.workspace.root;
    let mut finder = SampleFinder::in_workspace(root, inventory);
    for setting in &project.config.samples {
        if finder.read(&files_of(root, &setting.value)?)? == 0 && inventory.has_every_crd() {
            finder.gap(None, SampleGap::NoneMatches(setting.clone()));
        }
    }
    Ok(finder.finish())
}

/// The samples in the files and folders that the user names.
pub fn in_paths<'a>(paths: &[PathBuf], crds: &'a [Crd]) -> Result<Covered<Samples<'a>>> {
    let (mut finder, mut found) = (SampleFinder::new(Path::new(""), crds.iter().collect()), 0);
    for path in paths {
        found += finder.read(&files::listing(path, samples::can_hold_samples)?)?;
    }
    if found == 0 && !paths.is_empty() {
        let names = prose::code_list(crds.iter().map(|crd| &crd.name));
        let cause = format!("no sample belongs to a CRD ({names}), so none was checked");
        return Err(Error::new(cause, "check the paths after `--samples`"));
    }
    Ok(finder.finish())
}

/// The files that an entry of `samples` names.
pub fn files_of(root: &Path, pattern: &str) -> Result<Listing> {
    if root.join(pattern).exists() {
        return files::listing(&root.join(pattern), samples::can_hold_samples);
    }
    Ok(Listing { files: files::files_matching(root, pattern)?, passed_over: Vec::new() })
}

impl Samples<'_> {
    pub fn objects_of(&self, crd: &Crd, version: &Version) -> Vec<Value> {
        let is_wanted = |own: &&Sample| own.crd.name == crd.name && own.version == version.name;
        self.objects.iter().filter(is_wanted).map(|own| own.object.clone()).collect()
    }
}

pub struct SampleFinder<'a, 'b> {
    /// Files are named from here.
    root: &'b Path,
    crds: Vec<&'a Crd>,
    inventory: Option<&'a Inventory<'a>>,
    samples: Samples<'a>,
    coverage: Coverage,
}

impl<'a, 'b> SampleFinder<'a, 'b> {
    fn new(root: &'b Path, crds: Vec<&'a Crd>) -> Self {
        Self {
            root,
            crds,
            inventory: None,
            samples: Samples::default(),
            coverage: Coverage::default(),
        }
    }

    pub fn in_workspace(root: &'b Path, inventory: &'a Inventory) -> Self {
        let crds = inventory.finished().map(|resource| &resource.crd).collect();
        Self { inventory: Some(inventory), ..Self::new(root, crds) }
    }

    /// Returns how many samples of the CRDs the files hold.
    pub fn read(&mut self, listing: &Listing) -> Result<usize> {
        let count = |samples: &Samples| samples.objects.len() + samples.malformed.len();
        let before = count(&self.samples);
        for file in &listing.files {
            samples::read(file, &paths::label_within(self.root, file), |found| self.sort(found))?;
        }
        for file in listing.passed_over.iter().filter(|path| path.is_file()) {
            if let Some(crd) = self.crd_named_in(&yaml::decode_lossily(&file::read_bytes(file)?)) {
                self.gap(Some(crd), SampleGap::FileNotRead(paths::label_within(self.root, file)));
            }
        }
        Ok(count(&self.samples) - before)
    }

    pub fn finish(mut self) -> Covered<Samples<'a>> {
        for crd in &self.crds {
            if self.samples.objects.iter().any(|sample| sample.crd.name == crd.name) {
                self.coverage.done(Check::Samples, Scope::Crd(crd.name.clone()));
            }
        }
        self.coverage.of(self.samples)
    }

    fn sort(&mut self, found: Candidate) {
        match found {
            Candidate::Object { value, origin, portion } => {
                self.sort_object(value, origin, portion)
            }
            Candidate::Unreadable { text, location, cause, portion: Portion::Excerpt } => {
                self.gap(self.crd_named_in(&text), SampleGap::MalformedExcerpt { location, cause })
            }
            Candidate::Unreadable { text, location, cause, portion: Portion::Whole } => {
                let crd = self.crd_named_in(&text);
                self.samples.malformed.extend(crd.map(|crd| Malformed { crd, location, cause }));
            }
        }
    }

    fn sort_object(&mut self, object: Value, origin: Origin, portion: Portion) {
        let kind = text_of(&object["kind"]);
        let knows_every_kind = |own: &Inventory| own.has_every_crd() && !own.leaves_out(&kind);
        if let Some((crd, version)) = crd_of(&object, self.crds.iter().copied()) {
            let version = version.to_owned();
            self.samples.objects.push(Sample { crd, version, object, origin, portion });
        } else if portion == Portion::Excerpt && (kind.is_empty() || object["apiVersion"].is_null())
        {
            self.gap(None, SampleGap::ExcerptWithoutKind(origin.location()));
        } else if shares_a_group(&object, self.crds.iter().copied()) {
            if self.inventory.is_some_and(knows_every_kind) {
                self.gap(None, SampleGap::UnknownKind(object, origin));
            } else {
                self.samples.of_other_kinds.push((object, origin));
            }
        }
    }

    fn gap(&mut self, crd: Option<&Crd>, gap: SampleGap) {
        let scope = Scope::of_crd(crd.map(|crd| crd.name.as_str()));
        self.coverage.gap(Check::Samples, scope, Gap::Sample(gap));
    }

    /// For a text that cannot be parsed.
    fn crd_named_in(&self, text: &str) -> Option<&'a Crd> {
        let words = Words::of(text);
        let (kinds, apis) = (words.after("kind"), words.after("apiVersion"));
        self.crds.iter().copied().find(|crd| {
            kinds.contains(crd.kind())
                && apis.iter().any(|api| api.split('/').next() == Some(crd.group()))
        })
    }
}
