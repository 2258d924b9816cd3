//! Starts the conversions that the settings name, and runs them.

use std::{collections::BTreeMap, path::Path};

use serde_json::Value;

use crate::{
    config::{self, Config, Conversion, Via},
    diagnostic::{Error, Finding, Result},
    facts::{
        baseline::Baseline,
        project::Project,
        trials::{Converters, Operator},
    },
    gather::{Reach, Unreached, converter::ConversionCommand},
    inventory::{Inventory, Resource},
    model::{
        conversion::{Converter, explore, explore_stored},
        crd::{Crd, FieldPath, Version},
    },
    rules::objects::conversion::{self, Lacking},
};

const SHAPES: &str = "name a function of one of these shapes, plain or `async`, and with or without a `Result`:
  fn(ConversionReview) -> ConversionReview    any types that serde reads and writes as a review, also by reference or in `Json`
  fn(Value, &str) -> Result<Value, E>         an object, and the `apiVersion` that is wanted
For any other, add an adapter beside it:
  #[allow(dead_code)]
  fn convert_one(object: serde_json::Value, api_version: &str) -> Result<serde_json::Value, String> {
      convert(&Settings::default(), object, api_version).map_err(|error| error.to_string())
  }
One that needs a runtime can be run with `command`";

pub struct Conversions<'a> {
    config: &'a Config,
    pub converters: Converters,
    /// By their paths. `None` without a build.
    functions: Option<&'a BTreeMap<String, Reach>>,
}

impl<'a> Conversions<'a> {
    /// They are run only if the project was gathered for round trips.
    pub fn of_project(project: &'a Project, inventory: &Inventory) -> Result<Self> {
        let crds = inventory
            .finished()
            .map(|resource| &resource.crd)
            .filter(|_| project.config.round_trip);
        let functions = Some(&project.gathered.functions);
        let converters = start(&project.config, &project.workspace.root, crds, functions)?;
        Ok(Self { config: &project.config, converters, functions })
    }

    /// Without a build, only a `command` can be run.
    pub fn of_files(config: &'a Config, crds: &[Crd]) -> Result<Self> {
        Ok(Self { config, converters: start(config, &config.folder, crds, None)?, functions: None })
    }

    /// `likely_function` looks in the source for one that no setting names.
    pub fn check(
        &mut self,
        crd: &Crd,
        at_the_baseline: Option<&Crd>,
        operator: &mut Operator,
        likely_function: impl FnOnce() -> Option<String>,
    ) -> Vec<Finding> {
        let Some(converter) = self.converters.get_mut(&crd.name) else {
            return match self.config.conversion_of(&crd.name) {
                Some(_) if self.functions.is_some() => {
                    conversion::not_run(crd, &Lacking::RoundTrip)
                }
                Some(_) => conversion::not_run(crd, &Lacking::Workspace),
                None if crd.converts_by_webhook() => {
                    conversion::not_run(crd, &Lacking::Setting(likely_function()))
                }
                None => Vec::new(),
            };
        };
        let server = self.config.kubernetes.newest();
        let today = explore(server, crd, converter);
        let mut findings = conversion::check(crd, &today);
        if let Some(old) = at_the_baseline {
            let cannot_read = |version: &Version, object: &Value| {
                operator.cannot_read(crd, &version.name, object, FieldPath::ROOT)
            };
            let stored = explore_stored(server, [old, crd], converter, cannot_read);
            findings.extend(conversion::check_stored(crd, &stored, &today));
        }
        findings
    }

    pub fn check_project(
        &mut self,
        project: &Project,
        inventory: &Inventory,
        baseline: Option<&Baseline>,
        operator: &mut Operator,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for resource in inventory.finished() {
            let old = baseline.and_then(|baseline| {
                baseline.crds.iter().find(|old| old.name == resource.crd.name)
            });
            findings.extend(
                self.check(&resource.crd, old, operator, || likely_function(project, resource)),
            );
        }
        findings
    }

    /// A conversion that could not be called must not pass for one without faults.
    pub fn finish(self) -> Result<()> {
        for (crd, converter) in self.converters {
            if let (Some(why), Some(setting)) =
                (converter.obstacle, self.config.conversion_of(&crd))
            {
                return Err(cannot_call(setting, &why));
            }
        }
        Ok(())
    }
}

pub fn likely_function(project: &Project, resource: &Resource) -> Option<String> {
    let rust = resource.types.first()?;
    project
        .gathered
        .index
        .likely_conversion(&rust.name.path, rust.layout.types.first().map(|(_, spec)| *spec))
}

fn start<'c>(
    config: &Config,
    folder: &Path,
    crds: impl IntoIterator<Item = &'c Crd>,
    functions: Option<&BTreeMap<String, Reach>>,
) -> Result<Converters> {
    let mut converters = Converters::new();
    for crd in crds {
        let Some(setting) = config.conversion_of(&crd.name) else { continue };
        let converter = match (&setting.via, functions) {
            (Via::Command(words), _) => {
                Converter::new(ConversionCommand::new(words, folder, config.render_timeout))
            }
            (Via::Function(_), None) => continue,
            (Via::Function(path), Some(functions)) => match functions.get(path) {
                Some(Ok(endpoint)) => Converter::new(endpoint.lazily()),
                Some(Err(Unreached::CallFails(why) | Unreached::CrateFails(why))) => {
                    return Err(cannot_call(setting, why));
                }
                Some(Err(Unreached::Nameless)) | None => {
                    return Err(cannot_call(
                        setting,
                        "its first word is no crate that the workspace builds",
                    ));
                }
            },
        };
        converters.insert(crd.name.clone(), converter);
    }
    Ok(converters)
}

fn cannot_call(Conversion { crd, via }: &Conversion, why: &str) -> Error {
    let (name, next_step) = match via {
        Via::Function(path) => (path.clone(), SHAPES),
        Via::Command(words) => {
            (words.join(" "), "correct the `command`; it runs in the folder of crd-check.toml")
        }
    };
    Error::at(
        config::FILE,
        crd.location.line,
        format!("the conversion `{name}` cannot be called: {why}"),
        next_step,
    )
}
