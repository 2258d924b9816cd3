//! Starts the conversions that the settings name.

use std::collections::BTreeMap;

use crate::{
    config::{self, Config, Conversion, Via},
    diagnostic::{Error, Result},
    gather::{Reach, Unreached, converter::ConversionCommand},
    model::{conversion::Converter, crd::Crd},
};

/// By the name of their CRD.
pub type Converters = BTreeMap<String, Converter>;

const SHAPES: &str = "name a function of one of these shapes, plain or `async`, and with or without a `Result`:
  fn(ConversionReview) -> ConversionReview    any types that serde reads and writes as a review, also by reference or in `Json`
  fn(Value, &str) -> Result<Value, E>         an object, and the `apiVersion` that is wanted
For any other, add an adapter beside it:
  #[allow(dead_code)]
  fn convert_one(object: serde_json::Value, api_version: &str) -> Result<serde_json::Value, String> {
      convert(&Settings::default(), object, api_version).map_err(|error| error.to_string())
  }
One that needs a runtime can be run with `command`";

/// Lends the converters to `work`. If one could not be called, there is no result, since it would
/// pass for one without faults.
///
/// `functions` are by their paths. Without a build there are none, and only a `command` is run.
pub fn with_converters<T>(
    config: &Config,
    crds: &[&Crd],
    functions: Option<&BTreeMap<String, Reach>>,
    work: impl FnOnce(&mut Converters) -> Result<T>,
) -> Result<T> {
    let mut converters = Converters::new();
    for crd in crds {
        let Some(setting) = config.conversion_of(&crd.name) else { continue };
        let converter = match (&setting.via, functions) {
            (Via::Command(words), _) => {
                Converter::new(ConversionCommand::new(words, &config.folder, config.render_timeout))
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
    let result = work(&mut converters)?;
    for (crd, converter) in converters {
        if let (Some(why), Some(setting)) = (converter.obstacle, config.conversion_of(&crd)) {
            return Err(cannot_call(setting, &why));
        }
    }
    Ok(result)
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
