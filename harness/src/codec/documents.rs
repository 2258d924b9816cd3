//! The CRDs and other Kubernetes objects in a text.

use serde_json::Value;

use super::yaml::{self, Document, Flaw, helm, outline::Syntax};
use crate::{
    diagnostic::Result,
    model::crd::{Crd, FieldPath, Origin},
};

pub const CRD_KIND: &str = "CustomResourceDefinition";

/// For all the CRDs of a file, which unlike objects are held in memory together.
const MAX_CRD_VALUES: usize = 500_000;

/// The one place that decides whether a text is a Helm template.
/// `told` is what a setting or the file's place in a chart says.
pub fn syntax_of(text: &str, told: Option<Syntax>) -> Syntax {
    let reads_as_a_template = || {
        read_crds(text, "", Syntax::Template)
            .is_ok_and(|crds| !crds.is_empty() || !text.contains(&format!("kind: {CRD_KIND}")))
    };
    let is_a_template = match told {
        Some(Syntax::Template) => true,
        _ if !text.contains("{{") => false,
        // With escapes, a template can be valid YAML that means something else.
        None if helm::has_escapes(text) && reads_as_a_template() => true,
        _ => {
            read_crds(text, "", Syntax::Plain).is_err()
                && (helm::has_actions(text) || reads_as_a_template())
        }
    };
    if is_a_template { Syntax::Template } else { Syntax::Plain }
}

/// The CRDs in a text that may or may not be a Helm template. Other resources are passed over.
pub fn parse_crds(text: &str, file: &str) -> Result<Vec<Crd>> {
    read_crds(text, file, syntax_of(text, None))
}

pub fn read_crds(text: &str, file: &str, syntax: Syntax) -> Result<Vec<Crd>> {
    match syntax {
        Syntax::Plain => crds_among(text, file, |_, _| {}),
        Syntax::Template => crds_among(&template_as_yaml(text, file, &[])?, file, |_, _| {}),
    }
}

/// Those of a template's documents that hold a CRD, or all of them if it has no actions.
/// Its actions may decide the parts of a CRD at the `kept` paths.
pub fn template_as_yaml(text: &str, file: &str, kept: &[FieldPath]) -> Result<String> {
    let yaml = || match (yaml::conflict_marker(text), helm::unescape(text)?) {
        (Some(flaw), _) => Err(flaw),
        (None, Some(rendered)) => Ok(rendered),
        (None, None) => helm::strip(text, kept),
    };
    yaml().map_err(|flaw| flaw.in_file(file))
}

/// `another_resource` is called for each object that is no CRD.
pub fn crds_among(
    text: &str,
    file: &str,
    mut another_resource: impl FnMut(&Value, &Origin),
) -> Result<Vec<Crd>> {
    let (mut crds, mut values) = (Vec::new(), 0);
    parse_objects(text, file, |object, origin| {
        if object["kind"] != CRD_KIND {
            another_resource(&object, &origin);
            return Ok(());
        }
        let flaw = |key: &str, cause: String, next_step| {
            let line = origin.line_of(origin.node.key(key)).unwrap_or(origin.first_line);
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
    take: impl FnMut(Value, Origin) -> Result<(), Flaw>,
) -> Result<()> {
    parse_objects_below(0, text, file, take)
}

/// As `parse_objects`, for a text that stands below other lines of its file.
pub fn parse_objects_below(
    lines_above: usize,
    text: &str,
    file: &str,
    mut take: impl FnMut(Value, Origin) -> Result<(), Flaw>,
) -> Result<()> {
    let each_document = |mut document: Document| {
        document.first_line += lines_above;
        document.layout.lines.iter_mut().for_each(|(_, line)| *line += lines_above);
        let (value, origin) = document.into_parts(file);
        unwrap_lists(value, origin, &mut take)
    };
    yaml::read(text, each_document)
        .map_err(|flaw| Flaw { line: flaw.line + lines_above, ..flaw }.in_file(file))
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
        if let Some(item) = item.as_object_mut()
            && !item_kind.is_empty()
        {
            item.entry("kind").or_insert_with(|| item_kind.as_str().into());
            item.entry("apiVersion").or_insert_with(|| object["apiVersion"].clone());
        }
        unwrap_lists(
            item,
            Origin { node: origin.node.key("items").index(index), ..origin.clone() },
            take,
        )?;
    }
    Ok(())
}
