//! An `openAPIV3Schema` node, typed.
//! Reading never fails: `rules::validity` reports what is malformed.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use serde_json::Value;

use super::{FieldPath, Step, items_of, strings_of, text_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
}

impl Type {
    pub const ALL: [Self; 6] =
        [Self::Object, Self::Array, Self::String, Self::Integer, Self::Number, Self::Boolean];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Object => "object",
            Self::Array => "array",
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
        }
    }

    /// The narrowest type of a value; `None` for null.
    pub fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_i64() => Self::Integer,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        })
    }
}

/// `additionalProperties`.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Additional {
    #[default]
    Unset,
    Allowed,
    Forbidden,
    Values(Box<Schema>),
}

/// `x-kubernetes-list-type`: how server-side apply merges a list, and whether it may repeat items.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum ListType {
    #[default]
    Atomic,
    Set,
    Map,
}

impl ListType {
    pub const ALL: [Self; 3] = [Self::Atomic, Self::Set, Self::Map];

    pub fn name(self) -> &'static str {
        match self {
            Self::Atomic => "atomic",
            Self::Set => "set",
            Self::Map => "map",
        }
    }
}

/// `x-kubernetes-map-type`: whether server-side apply owns an object whole, or key by key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum MapType {
    Atomic,
    #[default]
    Granular,
}

impl MapType {
    pub const ALL: [Self; 2] = [Self::Atomic, Self::Granular];

    pub fn name(self) -> &'static str {
        match self {
            Self::Atomic => "atomic",
            Self::Granular => "granular",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bound {
    pub value: f64,
    pub exclusive: bool,
}

/// The least and the most characters, items or properties.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Extent {
    pub min: Option<i64>,
    pub max: Option<i64>,
}

impl Extent {
    pub fn least(self) -> i64 {
        self.min.unwrap_or(0).max(0)
    }

    pub fn most(self) -> i64 {
        self.max.unwrap_or(i64::MAX)
    }
}

/// An entry of `x-kubernetes-validations`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct CelRule {
    pub rule: String,
    pub message: String,
    pub message_expression: String,
    pub reason: Option<String>,
    pub field_path: String,
    pub optional_old_self: Option<bool>,
}

impl CelRule {
    /// Whether `oldSelf` is an optional, so that the rule also runs on create.
    pub fn runs_without_old_self(&self) -> bool {
        self.optional_old_self == Some(true)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Schema {
    pub kind: Option<Type>,
    pub format: Option<String>,
    pub description: Option<String>,
    pub title: Option<String>,
    pub nullable: bool,
    pub default: Option<Value>,
    /// `enum`; empty when any value will do.
    pub choices: Vec<Value>,
    pub minimum: Option<Bound>,
    pub maximum: Option<Bound>,
    pub multiple_of: Option<f64>,
    pub length: Extent,
    pub pattern: Option<String>,
    pub items: Option<Box<Schema>>,
    pub item_count: Extent,
    pub list_type: Option<ListType>,
    pub list_map_keys: Vec<String>,
    /// Boxed, since a map sets room aside for eleven entries at a time.
    pub properties: BTreeMap<String, Box<Schema>>,
    /// The properties that have a default, so that defaulting need not look at all the others.
    pub defaulted: Vec<String>,
    pub required: BTreeSet<String>,
    pub additional: Additional,
    pub property_count: Extent,
    pub map_type: Option<MapType>,
    pub all_of: Vec<Schema>,
    pub any_of: Vec<Schema>,
    pub one_of: Vec<Schema>,
    pub not: Option<Box<Schema>>,
    pub int_or_string: bool,
    pub preserves_unknown: bool,
    pub embedded_resource: bool,
    pub rules: Vec<CelRule>,
}

impl Schema {
    pub fn read(json: &Value) -> Self {
        let mut schema = Self::default();
        let nested = |value: &Value| value.is_object().then(|| Box::new(Self::read(value)));
        let branches = |value: &Value| items_of(value).iter().map(Self::read).collect();
        let bound = |value: &Value, flag| {
            value.as_f64().map(|value| Bound { value, exclusive: json[flag] == true })
        };
        let text =
            |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        for (keyword, value) in json.as_object().into_iter().flatten() {
            match keyword.as_str() {
                "type" => schema.kind = value.as_str().and_then(Type::named),
                "format" => schema.format = text(value),
                "description" => schema.description = text(value),
                "title" => schema.title = text(value),
                "nullable" => schema.nullable = value == true,
                "default" => schema.default = (!value.is_null()).then(|| value.clone()),
                "enum" => schema.choices = items_of(value).to_vec(),
                "minimum" => schema.minimum = bound(value, "exclusiveMinimum"),
                "maximum" => schema.maximum = bound(value, "exclusiveMaximum"),
                "multipleOf" => schema.multiple_of = value.as_f64(),
                "minLength" => schema.length.min = value.as_i64(),
                "maxLength" => schema.length.max = value.as_i64(),
                "pattern" => schema.pattern = text(value),
                "items" => schema.items = nested(value),
                "minItems" => schema.item_count.min = value.as_i64(),
                "maxItems" => schema.item_count.max = value.as_i64(),
                "properties" => {
                    let fields = value.as_object().into_iter().flatten();
                    schema.properties = fields
                        .map(|(name, field)| (name.clone(), Box::new(Self::read(field))))
                        .collect();
                    let defaulted = schema.fields().filter(|(_, field)| field.default.is_some());
                    schema.defaulted = defaulted.map(|(name, _)| name.clone()).collect();
                }
                "required" => schema.required = strings_of(value).into_iter().collect(),
                "additionalProperties" => {
                    schema.additional = match value {
                        Value::Bool(true) => Additional::Allowed,
                        Value::Bool(false) => Additional::Forbidden,
                        other => nested(other).map_or(Additional::Unset, Additional::Values),
                    }
                }
                "minProperties" => schema.property_count.min = value.as_i64(),
                "maxProperties" => schema.property_count.max = value.as_i64(),
                "allOf" => schema.all_of = branches(value),
                "anyOf" => schema.any_of = branches(value),
                "oneOf" => schema.one_of = branches(value),
                "not" => schema.not = nested(value),
                "x-kubernetes-list-type" => {
                    schema.list_type = ListType::ALL.into_iter().find(|kind| value == kind.name())
                }
                "x-kubernetes-list-map-keys" => schema.list_map_keys = strings_of(value),
                "x-kubernetes-map-type" => {
                    schema.map_type = MapType::ALL.into_iter().find(|kind| value == kind.name())
                }
                "x-kubernetes-int-or-string" => schema.int_or_string = value == true,
                "x-kubernetes-preserve-unknown-fields" => schema.preserves_unknown = value == true,
                "x-kubernetes-embedded-resource" => schema.embedded_resource = value == true,
                "x-kubernetes-validations" => {
                    schema.rules = items_of(value).iter().map(read_rule).collect()
                }
                _ => {}
            }
        }
        schema
    }

    /// The schema that stores any value whole.
    pub fn anything() -> &'static Self {
        static ANYTHING: LazyLock<Schema> = LazyLock::new(|| Schema {
            preserves_unknown: true,
            nullable: true,
            ..Schema::default()
        });
        &ANYTHING
    }

    /// The schema of a map's values.
    pub fn values(&self) -> Option<&Self> {
        match &self.additional {
            Additional::Values(values) => Some(values),
            _ => None,
        }
    }

    /// The schema of a declared field.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).map(Box::as_ref)
    }

    pub fn fields(&self) -> impl Iterator<Item = (&String, &Self)> {
        self.properties.iter().map(|(name, field)| (name, field.as_ref()))
    }

    /// To try each of the `enum`'s own values on, without a search of the `enum` for each.
    pub fn without_choices(&self) -> Self {
        Self { choices: Vec::new(), ..self.clone() }
    }

    /// The schema that governs the key `name` of an object.
    pub fn for_key(&self, name: &str) -> Option<&Self> {
        self.field(name).or(self.values())
    }

    /// As `for_key`, with the step to it.
    pub fn member(&self, name: &str) -> Option<(Step, &Self)> {
        match self.field(name) {
            Some(field) => Some((Step::Field(name.to_owned()), field)),
            None => self.values().map(|values| (Step::Key(name.to_owned()), values)),
        }
    }

    /// The schema for the keys that an object does not declare; `None` if they are pruned or
    /// refused.
    pub fn undeclared(&self) -> Option<Cow<'_, Self>> {
        match &self.additional {
            Additional::Values(values) => Some(Cow::Borrowed(values)),
            Additional::Allowed => Some(Cow::Owned(Self { nullable: true, ..Self::default() })),
            Additional::Unset if self.preserves_unknown => Some(Cow::Borrowed(Self::anything())),
            Additional::Unset | Additional::Forbidden => None,
        }
    }

    pub fn child(&self, step: &Step) -> Option<&Self> {
        match step {
            Step::Field(name) | Step::Key(name) => self.for_key(name),
            Step::Items | Step::Index(_) => self.items.as_deref(),
            Step::Values => self.values(),
        }
    }

    pub fn at(&self, path: &FieldPath) -> Option<&Self> {
        path.steps().iter().try_fold(self, Self::child)
    }

    /// This node and each on the way to `path`, as far as the schema declares them.
    pub fn along<'a>(&'a self, path: &FieldPath) -> impl Iterator<Item = &'a Self> {
        let mut steps = path.steps().iter();
        std::iter::successors(Some(self), move |node| node.child(steps.next()?))
    }

    /// The schema's path for a place in an object, where a map's key may have been taken for a
    /// field.
    pub fn general_path(&self, place: &FieldPath) -> FieldPath {
        let mut node = Some(self);
        let general = |step: &Step| {
            let own = match step {
                Step::Field(name) | Step::Key(name) => {
                    match node.and_then(|node| node.member(name)) {
                        Some((Step::Key(_), _)) => Step::Values,
                        _ => Step::Field(name.clone()),
                    }
                }
                Step::Index(_) | Step::Items => Step::Items,
                Step::Values => Step::Values,
            };
            node = node.and_then(|node| node.child(step));
            own
        };
        place.steps().iter().map(general).collect()
    }

    /// Fields, items and map values. Junctors only validate, so they are not children.
    pub fn children(&self) -> impl Iterator<Item = (Step, &Self)> {
        let fields = self.fields().map(|(name, field)| (Step::Field(name.clone()), field));
        let items = self.items.as_deref().map(|items| (Step::Items, items));
        fields.chain(items).chain(self.values().map(|values| (Step::Values, values)))
    }

    /// Visits this node and all below it, parents first.
    pub fn walk<'a>(&'a self, path: &FieldPath, visit: &mut impl FnMut(&FieldPath, &'a Self)) {
        visit(path, self);
        for (step, child) in self.children() {
            child.walk(&path.then(step), visit);
        }
    }

    pub fn branches(&self) -> impl Iterator<Item = &Self> {
        self.all_of.iter().chain(&self.any_of).chain(&self.one_of).chain(self.not.as_deref())
    }

    /// Whether it is an object that a junctor or a rule may keep from having all its fields at once.
    pub fn may_have_variants(&self) -> bool {
        !self.properties.is_empty() && (self.branches().next().is_some() || !self.rules.is_empty())
    }

    pub fn requires(&self, field: &str) -> bool {
        self.required.contains(field)
    }

    /// Whether it says nothing but which fields must be there, as the branch of a Rust enum does.
    pub fn only_requires(&self) -> bool {
        *self == Self { required: self.required.clone(), ..Self::default() }
    }

    pub fn is_list_of(&self, list_type: ListType) -> bool {
        self.list_type.unwrap_or_default() == list_type
    }

    /// CEL reads a string of such a format as another type, and may fail to.
    pub fn has_a_cel_type_of_its_own(&self) -> bool {
        matches!(self.format.as_deref(), Some("byte" | "date" | "date-time" | "duration"))
    }

    /// A schema has no keyword for that, so its description says it.
    pub fn is_deprecated(&self) -> bool {
        let text = self.description.as_deref().unwrap_or_default().to_lowercase();
        let mut sentences = text.split(['\n', '.']);
        sentences.any(|own| own.trim_start_matches([' ', '*']).starts_with("deprecated"))
    }

    pub fn is_atomic_map(&self) -> bool {
        self.map_type == Some(MapType::Atomic)
    }

    /// Whether `type` lets values of `kind` through.
    pub fn admits(&self, kind: Type) -> bool {
        match self.kind {
            _ if self.int_or_string => matches!(kind, Type::Integer | Type::String),
            Some(Type::Number) => matches!(kind, Type::Integer | Type::Number),
            Some(own) => own == kind,
            None => true,
        }
    }

    /// The type as a reader would say it.
    pub fn type_name(&self) -> &'static str {
        match self.kind {
            _ if self.int_or_string => "int-or-string",
            Some(Type::Object) if self.values().is_some() => "map",
            Some(kind) => kind.name(),
            None => "any value",
        }
    }
}

fn read_rule(json: &Value) -> CelRule {
    CelRule {
        rule: text_of(&json["rule"]),
        message: text_of(&json["message"]),
        message_expression: text_of(&json["messageExpression"]),
        reason: json["reason"].as_str().map(str::to_owned),
        field_path: text_of(&json["fieldPath"]),
        optional_old_self: json["optionalOldSelf"].as_bool(),
    }
}
