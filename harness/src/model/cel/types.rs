//! CEL's types, and the type and worst size that the server gives to each schema node.

use std::{collections::BTreeMap, fmt, rc::Rc};

use crate::model::{
    crd::{Schema, Type},
    server::{Feature, Server},
};

/// Where a schema sets no bound, the server assumes that one value fills a whole request.
pub const MAX_REQUEST_BYTES: u64 = 3 << 20;

pub const RESERVED_WORDS: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

#[derive(Debug, Clone)]
pub enum Ty {
    /// Known only when the rule runs.
    Dyn,
    /// Still open, as the items of `[]` are.
    Open,
    /// `int`, `string`, `quantity` and the like.
    Simple(&'static str),
    /// `list`, `map` or `optional`, with its arguments.
    Generic(&'static str, Vec<Ty>),
    /// Each object of a schema is a type of its own.
    Object(Rc<BTreeMap<String, Declared>>),
    /// A placeholder in a function's signature.
    Parameter(&'static str),
}

impl Ty {
    pub const BOOL: Self = Self::Simple("bool");
    pub const INT: Self = Self::Simple("int");
    pub const STRING: Self = Self::Simple("string");

    pub fn list(item: Self) -> Self {
        Self::Generic("list", vec![item])
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Generic("map", vec![key, value])
    }

    pub fn optional(inner: Self) -> Self {
        Self::Generic("optional", vec![inner])
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Dyn | Self::Open => "dyn",
            Self::Simple(name) | Self::Generic(name, _) | Self::Parameter(name) => name,
            Self::Object(_) => "object",
        }
    }

    pub fn arguments(&self) -> &[Self] {
        match self {
            Self::Generic(_, arguments) => arguments,
            _ => &[],
        }
    }

    /// The more general of two types, if one can stand for the other.
    pub fn join(&self, other: &Self) -> Option<Self> {
        let is_nullable = |ty: &Self| {
            !matches!(
                ty.name(),
                "bool" | "int" | "uint" | "double" | "string" | "bytes" | "list" | "map" | "type"
            )
        };
        match (self, other) {
            (Self::Open, ty) | (ty, Self::Open) => Some(ty.clone()),
            (Self::Dyn, _) | (_, Self::Dyn) => Some(Self::Dyn),
            (Self::Simple("null"), ty) | (ty, Self::Simple("null")) => {
                is_nullable(ty).then(|| ty.clone())
            }
            (Self::Generic(name, left), Self::Generic(other_name, right)) if name == other_name => {
                Some(Self::Generic(
                    name,
                    left.iter().zip(right).map(|(a, b)| a.join(b)).collect::<Option<_>>()?,
                ))
            }
            _ => (self == other).then(|| self.clone()),
        }
    }
}

impl PartialEq for Ty {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Object(left), Self::Object(right)) => Rc::ptr_eq(left, right),
            _ => self.name() == other.name() && self.arguments() == other.arguments(),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments: Vec<_> = self.arguments().iter().map(Self::to_string).collect();
        if arguments.is_empty() {
            f.write_str(self.name())
        } else {
            write!(f, "{}({})", self.name(), arguments.join(", "))
        }
    }
}

/// A schema node as CEL sees it.
#[derive(Debug, Clone)]
pub struct Declared {
    pub ty: Ty,
    /// The most bytes, items or entries.
    pub max_size: u64,
    /// The fewest bytes that a value takes in JSON.
    pub min_bytes: u64,
    /// A list's items, or a map's values.
    pub element: Option<Rc<Declared>>,
}

impl Declared {
    /// `None` for a node with no type, which rules cannot see.
    pub fn of(schema: &Schema, server: Server) -> Option<Self> {
        const ROOM: u64 = MAX_REQUEST_BYTES - 2;
        let bound = |max: Option<i64>| max.map(|max| max.max(0).unsigned_abs());
        let scalar =
            |ty, max_size, min_bytes| Some(Self { ty, max_size, min_bytes, element: None });
        let container = |ty, max_size, element| {
            Some(Self { ty, max_size, min_bytes: 2, element: Some(Rc::new(element)) })
        };
        // `maxLength` counts characters, of up to four bytes each.
        let text_bytes = bound(schema.length.max).map(|characters| characters.saturating_mul(4));
        if schema.int_or_string {
            return scalar(Ty::Dyn, text_bytes.unwrap_or(ROOM), 1);
        }
        match (schema.kind?, schema.format.as_deref()) {
            (Type::Boolean, _) => scalar(Ty::BOOL, 0, 4),
            (Type::Integer, _) => scalar(Ty::INT, 0, 1),
            (Type::Number, _) => scalar(Ty::Simple("double"), 0, 1),
            (Type::String, Some("byte")) => {
                scalar(Ty::Simple("bytes"), bound(schema.length.max).unwrap_or(ROOM), 2)
            }
            (Type::String, Some("duration")) => scalar(Ty::Simple("duration"), 32, 3),
            (Type::String, Some("date")) => scalar(Ty::Simple("timestamp"), 12, 12),
            (Type::String, Some("date-time")) => scalar(Ty::Simple("timestamp"), 32, 21),
            (Type::String, _) => {
                let longest_choice = schema
                    .choices
                    .iter()
                    .map(|choice| choice.as_str().map_or(0, str::len) as u64)
                    .max();
                scalar(Ty::STRING, text_bytes.or(longest_choice).unwrap_or(ROOM), 2)
            }
            (Type::Array, _) => {
                let item = Self::of(schema.items.as_ref()?, server)?;
                let max_items = bound(schema.item_count.max).unwrap_or(ROOM / (item.min_bytes + 1));
                container(Ty::list(item.ty.clone()), max_items, item)
            }
            (Type::Object, _) => match schema.values() {
                Some(values) => {
                    let value = Self::of(values, server)?;
                    let max_entries =
                        bound(schema.property_count.max).unwrap_or(ROOM / (value.min_bytes + 6));
                    container(Ty::map(Ty::STRING, value.ty.clone()), max_entries, value)
                }
                None if schema.embedded_resource => Some(Self::resource(schema, server)),
                None => Some(Self::object(schema, BTreeMap::new(), server)),
            },
        }
    }

    /// The root of a schema, or an embedded resource.
    pub fn resource(schema: &Schema, server: Server) -> Self {
        Self::object(schema, implied_resource_fields(schema, server), server)
    }

    fn object(schema: &Schema, implied: BTreeMap<String, Schema>, server: Server) -> Self {
        let (mut fields, mut min_bytes) = (BTreeMap::new(), 2);
        for (name, field) in
            schema.fields().filter(|(name, _)| !implied.contains_key(*name)).chain(&implied)
        {
            let Some(declared) = Self::of(field, server) else { continue };
            if schema.requires(name) && field.default.is_none() {
                min_bytes += name.len() as u64 + declared.min_bytes + 4;
            }
            fields.extend(escape(name).map(|name| (name, declared)));
        }
        Self { ty: Ty::Object(Rc::new(fields)), max_size: 0, min_bytes, element: None }
    }
}

/// Rules always see a resource's kind, API version and name, with the schema's bounds only if it
/// declares them all.
fn implied_resource_fields(schema: &Schema, server: Server) -> BTreeMap<String, Schema> {
    let has_strings = |parent: &Schema, names: [&str; 2]| {
        names
            .iter()
            .all(|name| parent.field(name).is_some_and(|field| field.kind == Some(Type::String)))
    };
    let metadata = schema.field("metadata");
    if has_strings(schema, ["apiVersion", "kind"])
        && metadata.is_some_and(|m| has_strings(m, ["name", "generateName"]))
    {
        return BTreeMap::new();
    }
    let string =
        |name: &str| (name.to_owned(), Schema { kind: Some(Type::String), ..Schema::default() });
    let name = |(name, longest): (&str, i64)| {
        let (name, mut field) = string(name);
        if server.has(Feature::CostOfNames) {
            let declared = metadata.and_then(|metadata| metadata.field(&name)?.length.max);
            field.length.max = Some(declared.unwrap_or(longest).min(longest));
        }
        (name, field.into())
    };
    let properties = [("name", 253), ("generateName", 252)].map(name).into();
    let metadata = Schema { kind: Some(Type::Object), properties, ..Schema::default() };
    [string("apiVersion"), string("kind"), ("metadata".to_owned(), metadata)].into()
}

const ESCAPES: [(&str, &str); 4] =
    [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];

/// How a rule spells a property, if it can.
pub fn escape(property: &str) -> Option<String> {
    if RESERVED_WORDS.contains(&property) {
        return Some(format!("__{property}__"));
    }
    let spellable = property.starts_with(|c: char| !c.is_ascii_digit())
        && property.chars().all(|c| c.is_ascii_alphanumeric() || "_.-/".contains(c));
    spellable.then(|| {
        ESCAPES
            .iter()
            .fold(property.to_owned(), |name, (plain, escaped)| name.replace(plain, escaped))
    })
}

/// The property that a rule means by `field`.
pub fn unescape(field: &str) -> String {
    match field.strip_prefix("__").and_then(|word| word.strip_suffix("__")) {
        Some(word) if RESERVED_WORDS.contains(&word) => word.to_owned(),
        _ => ESCAPES
            .iter()
            .rev()
            .fold(field.to_owned(), |name, (plain, escaped)| name.replace(escaped, plain)),
    }
}
