//! The sections of a page: one for each Rust type, however many fields have it.

use std::collections::{BTreeSet, HashMap};

use crate::{
    gather::source::{BuiltIn, ItemRef, RustLayout},
    model::{
        crd::{FieldPath, Schema, Step, Type},
        object::RESOURCE_FIELDS,
    },
};

pub struct Section<'a> {
    pub heading: Heading,
    pub schema: &'a Schema,
    /// The type's own doc comment, where a field that has none of its own shows it.
    pub description: Option<&'a str>,
    pub fields: Vec<Field<'a>>,
    pub used_by: BTreeSet<Heading>,
}

pub struct Field<'a> {
    pub name: &'a str,
    pub schema: &'a Schema,
    pub is_required: bool,
    pub shown: ShownType<'a>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Heading {
    pub title: String,
    /// As GitHub and MkDocs make it from the title.
    pub anchor: String,
}

pub enum ShownType<'a> {
    Plain(&'a Schema),
    Section(Heading),
    Kubernetes(&'a BuiltIn),
    List(Box<ShownType<'a>>),
    Map(Box<ShownType<'a>>),
}

#[derive(Default)]
pub struct Sections<'a> {
    pub all: Vec<Section<'a>>,
    /// The positions of the sections that each name has led to.
    /// Versions and type arguments can make several.
    by_name: HashMap<String, Vec<usize>>,
    anchors: BTreeSet<String>,
}

/// What is known of one version's Rust.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub layout: Option<&'a RustLayout<'a>>,
    pub version: &'a str,
}

impl<'a> Sections<'a> {
    /// The title, with a number if the page has it already.
    pub fn heading(&mut self, title: &str) -> Heading {
        let anchor_of = |title: &str| {
            let kept =
                title.chars().filter(|c| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_'));
            kept.collect::<String>().to_lowercase().replace(' ', "-")
        };
        let mut titles =
            [title.to_owned()].into_iter().chain((2..).map(|number| format!("{title} {number}")));
        let title = titles.find(|title| self.anchors.insert(anchor_of(title))).unwrap_or_default();
        Heading { anchor: anchor_of(&title), title }
    }

    pub fn fields(
        &mut self,
        object: &'a Schema,
        path: &FieldPath,
        holder: &Heading,
        source: Source<'a>,
    ) -> Vec<Field<'a>> {
        let field = |(name, schema): (&'a String, &'a Schema)| Field {
            name,
            schema,
            is_required: object.requires(name),
            shown: self.shown_type(schema, &path.field(name), holder, source),
        };
        let is_its_own = |(name, _): &(&String, _)| {
            !(path.is_root() && RESOURCE_FIELDS.contains(&name.as_str()))
        };
        object.fields().filter(is_its_own).map(field).collect()
    }

    fn shown_type(
        &mut self,
        schema: &'a Schema,
        path: &FieldPath,
        holder: &Heading,
        source: Source<'a>,
    ) -> ShownType<'a> {
        if let Some((_, built_in)) =
            source.layout.and_then(|layout| layout.built_in.iter().find(|(at, _)| at == path))
        {
            return ShownType::Kubernetes(built_in);
        }
        match (schema.items.as_deref(), schema.values()) {
            (Some(items), _) => ShownType::List(
                self.shown_type(items, &path.then(Step::Items), holder, source).into(),
            ),
            (_, Some(values)) => ShownType::Map(
                self.shown_type(values, &path.then(Step::Values), holder, source).into(),
            ),
            _ if schema.kind == Some(Type::Object) && !schema.properties.is_empty() => {
                ShownType::Section(self.section(schema, path, holder, source))
            }
            _ => ShownType::Plain(schema),
        }
    }

    fn section(
        &mut self,
        schema: &'a Schema,
        path: &FieldPath,
        holder: &Heading,
        source: Source<'a>,
    ) -> Heading {
        let rust = source
            .layout
            .and_then(|layout| layout.types.iter().find(|(at, _)| at == path))
            .map(|(_, item)| *item);
        let key =
            path.ancestors().find_map(|at| at.last_field().map(str::to_owned)).unwrap_or_default();
        let name =
            rust.map_or_else(|| format!("{} {key}", holder.title), |item| item.item.name.clone());
        let namesakes = self.by_name.get(&name).cloned().unwrap_or_default();
        let position = match namesakes
            .iter()
            .find(|known| has_the_same_fields(self.all[**known].schema, schema))
        {
            Some(known) => *known,
            None => {
                let position = self.all.len();
                let is_in_another_version = !namesakes.is_empty()
                    && rust.is_some_and(|item| is_versioned(item, source.version));
                let heading = self.heading(&if is_in_another_version {
                    format!("{name} {}", source.version)
                } else {
                    name.clone()
                });
                self.by_name.entry(name).or_default().push(position);
                self.all.push(Section {
                    heading: heading.clone(),
                    schema,
                    description: None,
                    fields: Vec::new(),
                    used_by: BTreeSet::new(),
                });
                self.all[position].fields = self.fields(schema, path, &heading, source);
                position
            }
        };
        let section = &mut self.all[position];
        let has_a_fields_docs = source.layout.is_none_or(|layout| {
            layout
                .slots
                .iter()
                .any(|slot| slot.has_key && slot.path == *path && slot.member.site.has_docs())
        });
        if section.description.is_none() && !has_a_fields_docs {
            section.description = schema.description.as_deref();
        }
        section.used_by.insert(holder.clone());
        section.heading.clone()
    }
}

/// What a field adds to its type, such as a default, stands in the field's own row.
fn has_the_same_fields(one: &Schema, other: &Schema) -> bool {
    (&one.properties, &one.required, &one.one_of, &one.any_of)
        == (&other.properties, &other.required, &other.one_of, &other.any_of)
}

fn is_versioned(it: ItemRef, version: &str) -> bool {
    it.item.module.iter().any(|module| module == version)
}
