//! Paths into a schema, or into an object that it describes.

use std::fmt;

use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Field(String),
    /// Every item of a list.
    Items,
    /// Every value of a map.
    Values,
    /// One item, in an object.
    Index(usize),
    /// One value of a map, in an object.
    Key(String),
}

/// Written as `spec.ports[*].name`, `spec.labels.*` or `spec.files["oven.cfg"]`.
/// The root is the empty string.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldPath(Vec<Step>);

impl FieldPath {
    pub const ROOT: &Self = &Self(Vec::new());

    pub fn root() -> Self {
        Self::default()
    }

    /// Reads a path of plain fields, such as `.spec.replicas`.
    pub fn dotted(text: &str) -> Self {
        text.split('.')
            .filter(|name| !name.is_empty())
            .map(|name| Step::Field(name.to_owned()))
            .collect()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn then(&self, step: Step) -> Self {
        self.0.iter().cloned().chain([step]).collect()
    }

    /// Runs `visit` on the path with one more step. Unlike `then`, it copies nothing.
    pub fn descend(&mut self, step: Step, visit: impl FnOnce(&mut Self)) {
        self.0.push(step);
        visit(self);
        self.0.pop();
    }

    pub fn field(&self, name: &str) -> Self {
        self.then(Step::Field(name.to_owned()))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, steps)| Self(steps.to_vec()))
    }

    /// This path, then each of its parents up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    pub fn last_field(&self) -> Option<&str> {
        match self.0.last()? {
            Step::Field(name) => Some(name),
            _ => None,
        }
    }

    /// The value at this place in an object.
    pub fn find_in<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(object, |value, step| match step {
            Step::Field(name) | Step::Key(name) => value.get(name),
            Step::Index(index) => value.get(index),
            Step::Items | Step::Values => None,
        })
    }

    /// The places in an object that this path of a schema stands for.
    pub fn places_in(&self, object: &Value) -> Vec<Self> {
        let mut places = vec![Self::root()];
        for step in &self.0 {
            let below = |place: &Self| match step {
                Step::Items | Step::Values => place.children_in(object),
                _ => vec![place.then(step.clone())],
            };
            places = places.iter().flat_map(below).collect();
            places.retain(|place| place.find_in(object).is_some());
        }
        places
    }

    /// The place of each field or item of the value at this place.
    pub fn children_in(&self, object: &Value) -> Vec<Self> {
        match self.find_in(object) {
            Some(Value::Object(fields)) => fields.keys().map(|name| self.field(name)).collect(),
            Some(Value::Array(items)) => {
                (0..items.len()).map(|at| self.then(Step::Index(at))).collect()
            }
            _ => Vec::new(),
        }
    }

    /// A copy of the object with `value` at this place, or with `None`, with nothing there.
    pub fn set_in(&self, object: &Value, value: Option<Value>) -> Value {
        let mut copy = object.clone();
        self.set(&mut copy, value);
        copy
    }

    /// As `set_in`, in place.
    pub fn set(&self, object: &mut Value, value: Option<Value>) {
        let Some((last, above)) = self.0.split_last() else {
            return *object = value.unwrap_or_default();
        };
        let holder = above.iter().try_fold(object, |holder, step| match step {
            Step::Field(name) | Step::Key(name) => holder.get_mut(name),
            Step::Index(index) => holder.get_mut(index),
            Step::Items | Step::Values => None,
        });
        match (holder, last, value) {
            (Some(Value::Object(fields)), Step::Field(name) | Step::Key(name), Some(value)) => {
                _ = fields.insert(name.clone(), value)
            }
            (Some(Value::Object(fields)), Step::Field(name) | Step::Key(name), None) => {
                _ = fields.remove(name)
            }
            (Some(Value::Array(items)), Step::Index(index), value) if *index < items.len() => {
                _ = items.splice(*index..=*index, value)
            }
            _ => {}
        }
    }

    /// A schema's step stands for each step in an object that it governs, on either side.
    pub fn starts_with(&self, prefix: &Self) -> bool {
        let agree = |pair: (&Step, &Step)| match pair {
            (Step::Items, Step::Index(_)) | (Step::Index(_), Step::Items) => true,
            (Step::Values, Step::Key(_)) | (Step::Key(_), Step::Values) => true,
            (Step::Field(a) | Step::Key(a), Step::Field(b) | Step::Key(b)) => a == b,
            (a, b) => a == b,
        };
        self.0.len() >= prefix.0.len() && self.0.iter().zip(&prefix.0).all(agree)
    }

    pub fn is_under(&self, top_field: &str) -> bool {
        matches!(self.0.first(), Some(Step::Field(name)) if name == top_field)
    }

    pub fn mentions(&self, field: &str) -> bool {
        self.0.iter().any(|step| matches!(step, Step::Field(name) if name == field))
    }

    /// The schema's path for a place in an object.
    pub fn general(&self) -> Self {
        let general = |step: &Step| match step {
            Step::Index(_) => Step::Items,
            Step::Key(_) => Step::Values,
            other => other.clone(),
        };
        self.0.iter().map(general).collect()
    }

    /// With every key bare, which is ambiguous.
    pub fn unquoted(&self) -> String {
        let mut text = String::new();
        for step in &self.0 {
            let dot = if text.is_empty() { "" } else { "." };
            match step {
                Step::Field(name) | Step::Key(name) => text.extend([dot, name]),
                Step::Values => text.extend([dot, "*"]),
                Step::Items | Step::Index(_) => text.push_str("[*]"),
            }
        }
        text
    }
}

impl FromIterator<Step> for FieldPath {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            match step {
                Step::Field(name) | Step::Key(name) if needs_quotes(name) => {
                    write!(f, "[{}]", Value::from(&**name))?
                }
                Step::Field(name) | Step::Key(name) => write!(f, "{dot}{name}")?,
                Step::Values => write!(f, "{dot}*")?,
                Step::Items => f.write_str("[*]")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

/// Whether the bare name would read as several steps, as a glob, or as several lines.
fn needs_quotes(name: &str) -> bool {
    name.is_empty() || name.contains(|c: char| c.is_control() || ".*{},[]\\".contains(c))
}
