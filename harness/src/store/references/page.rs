//! One page of the API reference: each version of its CRDs, and then their types.

use serde_json::{Value, json};

use super::{
    cells::{self, codes, link},
    types::{Field, Heading, Section, Sections, Source},
};
use crate::{
    codec::{
        commonmark::{as_blocks, in_a_cell},
        markdown::{self, code, escape},
        yaml,
    },
    inventory::Resource,
    model::{
        crd::{Crd, DERIVED_BY_KUBE, FieldPath, Scope, Version, items_of, strings_of, text_of},
        object::Examples,
        server::Server,
    },
};

pub const MARK: &str =
    "<!-- Written by `cargo crd-check export` from the Rust types. Edits here are lost. -->";

pub fn write(resources: &[&Resource]) -> String {
    // With their descriptions, whatever the settings say about comparing those.
    let crds: Vec<_> =
        resources.iter().map(|resource| Crd::new(resource.crd.document.clone(), None)).collect();
    let mut sections = Sections::default();
    let [title, types] = ["API reference", "Types"].map(|title| sections.heading(title));
    let (mut contents, mut blocks) = (Vec::new(), Vec::new());
    for (resource, crd) in resources.iter().zip(&crds) {
        for version in crd.versions.iter().filter(|version| version.served) {
            let heading = sections.heading(&format!("{} {}", crd.kind(), version.name));
            let source = Source {
                layout: resource.type_of(&version.name).map(|rust| &rust.layout),
                version: &version.name,
            };
            let fields = sections.fields(&version.schema, &FieldPath::root(), &heading, source);
            contents.push(format!(
                "- {}{}",
                link(&heading),
                if version.deprecated { " (deprecated)" } else { "" }
            ));
            blocks.extend(of_version(crd, version, &heading, &fields));
            if let Some(example) = example(crd, version, source) {
                blocks.extend([
                    "The smallest object that the server accepts:".to_owned(),
                    markdown::fenced("yaml", &yaml::write(&example)),
                ]);
            }
        }
    }
    if !sections.all.is_empty() {
        blocks.push(format!("## {}", types.title));
    }
    sections.all.sort_by(|a, b| a.heading.cmp(&b.heading));
    blocks.extend(sections.all.iter().flat_map(of_type));

    let contents = if contents.len() > 1 { contents.join("\n") } else { String::new() };
    blocks.splice(0..0, [MARK.to_owned(), format!("# {}", title.title), contents]);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

/// The names of the first CRD that a page of ours describes.
pub fn subject_of(page: &str) -> Option<Crd> {
    let kind = page.lines().find_map(|line| line.strip_prefix("## "))?.split(' ').next()?;
    let row = page.lines().skip_while(|line| !line.starts_with("| API version |")).nth(2)?;
    let mut codes = row.split('`').skip(1).step_by(2);
    let ((group, _version), plural) = (codes.next()?.split_once('/')?, codes.next()?);
    let spec = json!({ "group": group, "names": { "kind": kind, "plural": plural } });
    Some(Crd::new(
        json!({ "metadata": { "name": format!("{plural}.{group}") }, "spec": spec }),
        None,
    ))
}

fn of_version(crd: &Crd, version: &Version, heading: &Heading, fields: &[Field]) -> Vec<String> {
    let mut blocks = vec![format!("## {}", escape(&heading.title))];
    if version.deprecated {
        let entry = items_of(&crd.normal["spec"]["versions"])
            .iter()
            .find(|entry| entry["name"] == *version.name);
        let warning =
            entry.map(|entry| escape(&text_of(&entry["deprecationWarning"]))).unwrap_or_default();
        blocks.push(format!("> **Deprecated.** {warning}").trim_end().to_owned());
    }
    // kube's own text tells a reader nothing.
    let description =
        version.schema.description.as_deref().filter(|text| !text.starts_with(DERIVED_BY_KUBE));
    let of_the_spec = || version.schema.field("spec")?.description.as_deref()?.split("\n\n").next();
    blocks.extend(description.or_else(of_the_spec).map(as_blocks).unwrap_or_default());
    blocks.push(names(crd, version));
    blocks.push(table_of(fields));
    blocks.push(bullets(cells::limits(&version.schema)));

    let column = |column: &Value| {
        let [name, kind, path, description] =
            ["name", "type", "jsonPath", "description"].map(|key| text_of(&column[key]));
        let wide = if column["priority"].is_null() { "" } else { " (with `-o wide`)" };
        vec![escape(&name) + wide, escape(&kind), code(&path), escape(&description)]
    };
    let columns: Vec<_> = version.printer_columns.iter().map(column).collect();
    blocks.push(markdown::table(
        &["Column in `kubectl get`", "Type", "Shows", "Description"],
        &columns,
    ));
    blocks
}

fn names(crd: &Crd, version: &Version) -> String {
    let subresources =
        [("status", version.has_status_subresource), ("scale", version.scale.is_some())];
    let stored_as = match crd.storage() {
        Some(stored) if crd.versions.len() > 1 => code(&stored.name),
        _ => String::new(),
    };
    let facts = [
        ("API version", code(&format!("{}/{}", crd.group(), version.name))),
        ("Scope", crd.scope().map_or("", Scope::name).to_owned()),
        ("Plural", code(crd.plural())),
        ("Singular", code(&crd.singular())),
        ("Short names", codes(&strings_of(&crd.names()["shortNames"]))),
        ("Categories", codes(&strings_of(&crd.names()["categories"]))),
        (
            "Subresources",
            codes(&Vec::from_iter(
                subresources
                    .into_iter()
                    .filter(|(_, is_on)| *is_on)
                    .map(|(name, _)| name.to_owned()),
            )),
        ),
        ("Stored as", stored_as),
    ];
    let (heading, row): (Vec<_>, Vec<_>) =
        facts.into_iter().filter(|(_, fact)| !fact.is_empty()).unzip();
    markdown::table(&heading, &[row])
}

/// `None` where we find no object that the server stores.
fn example(crd: &Crd, version: &Version, source: Source) -> Option<Value> {
    let spec = version.schema.properties.keys().filter(|name| *name == "spec");
    let server = Server::default();
    let smallest =
        server.complete(Examples::default().smallest_with(&version.schema, spec)?, crd, version)?;

    // The server takes any string for a quantity, and the operator does not.
    let quantities = source
        .layout
        .into_iter()
        .flat_map(|layout| &layout.built_in)
        .filter(|(_, built_in)| built_in.name == "Quantity");
    let nicer = quantities
        .map(|(path, _)| (path.clone(), "1"))
        .chain([(FieldPath::dotted("metadata.name"), "example")]);
    Some(nicer.fold(smallest, |object, (path, text)| {
        let changed = path.set_in(&object, path.find_in(&object).map(|_| json!(text)));
        if server.admit(&changed, version, None).violations.is_empty() { changed } else { object }
    }))
}

fn of_type(section: &Section) -> Vec<String> {
    let mut blocks = vec![format!("### {}", escape(&section.heading.title))];
    blocks.extend(section.description.map(as_blocks).unwrap_or_default());
    blocks.push(format!(
        "Used in {}.",
        section.used_by.iter().map(link).collect::<Vec<_>>().join(", ")
    ));
    blocks.extend(cells::alternatives(section.schema));
    blocks.push(table_of(&section.fields));
    blocks
}

/// Without the columns that no row fills.
fn table_of(fields: &[Field]) -> String {
    const HEADING: [&str; 6] =
        ["Field", "Type", "Required", "Default", "Validation", "Description"];
    let row = |Field { name, schema, is_required, shown }: &Field| {
        [
            code(name),
            cells::type_of(shown),
            if *is_required && schema.default.is_none() { "Yes" } else { "No" }.to_owned(),
            schema.default.as_ref().map(cells::value).unwrap_or_default(),
            cells::validation(schema, shown).join("<br>"),
            schema.description.as_deref().map(in_a_cell).unwrap_or_default(),
        ]
    };
    let rows: Vec<_> = fields.iter().map(row).collect();
    let filled: Vec<_> = (0..HEADING.len())
        .filter(|column| rows.iter().any(|row| !row[*column].is_empty()))
        .collect();
    let rows: Vec<_> =
        rows.iter().map(|row| filled.iter().map(|column| row[*column].clone()).collect()).collect();
    markdown::table(&Vec::from_iter(filled.iter().map(|column| HEADING[*column])), &rows)
}

fn bullets(lines: Vec<String>) -> String {
    lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}
