//! Values while a rule runs.

use std::{cmp::Ordering, collections::BTreeMap, net::IpAddr, rc::Rc};

use serde_json::Value;

use super::{ast::Literal, quantity::Quantity};
use crate::model::{
    crd::{ListType, Schema, Type},
    formats::{self, Url},
};

/// Why a rule gave no answer. It never holds a value from the object, which may be a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    /// The server would fail here too.
    Error(String),
    /// We cannot tell what the server would do with this.
    Unsupported(String),
}

pub type Outcome<T = Val> = Result<T, Fault>;

pub fn fail<T>(cause: impl Into<String>) -> Outcome<T> {
    Err(Fault::Error(cause.into()))
}

#[derive(Debug, Clone)]
pub enum Val {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(Rc<str>),
    Bytes(Rc<[u8]>),
    /// Lists of type `set` and `map` are equal in any order.
    List {
        items: Rc<[Val]>,
        ordered: bool,
    },
    Map(Rc<[(Val, Val)]>),
    /// By property name.
    Object(Rc<BTreeMap<String, Val>>),
    Optional(Option<Rc<Val>>),
    Type(&'static str),
    /// In nanoseconds.
    Duration(i128),
    Timestamp(i128),
    Quantity(Quantity),
    /// A string that has this format for the schema, and not for CEL. Reading it fails.
    Undecodable(&'static str),
    Url(Rc<Url>),
    Ip(IpAddr),
    Cidr(IpAddr, u32),
    Semver(Rc<semver::Version>),
    Format(Rc<str>),
}

/// The type that an identifier such as `int` names.
pub fn type_named(name: &str) -> Option<&'static str> {
    let names = "bool bytes double int uint string list map type null_type optional_type google.protobuf.Duration \
                 google.protobuf.Timestamp kubernetes.Quantity kubernetes.URL kubernetes.Semver net.IP net.CIDR";
    names.split(' ').find(|own| *own == name)
}

impl Val {
    pub fn text(text: impl AsRef<str>) -> Self {
        Self::Str(text.as_ref().into())
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List { items: items.into_iter().collect(), ordered: true }
    }

    pub fn optional(inner: Option<Self>) -> Self {
        Self::Optional(inner.map(Rc::new))
    }

    pub fn from_literal(literal: &Literal) -> Self {
        match literal {
            Literal::Null => Self::Null,
            Literal::Bool(bool) => Self::Bool(*bool),
            Literal::Int(int) => Self::Int(*int),
            Literal::Uint(uint) => Self::Uint(*uint),
            Literal::Double(double) => Self::Double(*double),
            Literal::String(text) => Self::text(text),
            Literal::Bytes(bytes) => Self::Bytes(bytes.as_slice().into()),
        }
    }

    pub fn from_json(json: &Value, schema: &Schema) -> Self {
        let below = |json, child: Option<&Schema>| match child {
            Some(child) => Self::from_json(json, child),
            None => Self::from_json(json, &Schema::default()),
        };
        match json {
            Value::Null => Self::Null,
            Value::Bool(bool) => Self::Bool(*bool),
            Value::Number(number) => match number.as_i64() {
                Some(int) if schema.kind != Some(Type::Number) => Self::Int(int),
                _ => Self::Double(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => {
                Self::formatted(text, schema).unwrap_or_else(|| Self::text(text))
            }
            Value::Array(items) => Self::List {
                items: items.iter().map(|item| below(item, schema.items.as_deref())).collect(),
                ordered: schema.is_list_of(ListType::Atomic),
            },
            Value::Object(fields) if schema.values().is_some() => Self::Map(
                fields
                    .iter()
                    .map(|(key, value)| (Self::text(key), below(value, schema.values())))
                    .collect(),
            ),
            Value::Object(fields) => Self::Object(Rc::new(
                fields.iter().map(|(k, v)| (k.clone(), below(v, schema.field(k)))).collect(),
            )),
        }
    }

    fn formatted(text: &str, schema: &Schema) -> Option<Self> {
        match schema.format.as_deref()? {
            _ if schema.int_or_string => None,
            // The schema wants the standard alphabet, and CEL the one for URLs.
            "byte" if text.contains(['+', '/']) => Some(Self::Undecodable("byte")),
            "byte" => formats::base64(text).map(|bytes| Self::Bytes(bytes.into())),
            "duration" => formats::lenient_duration(text).map(Self::Duration),
            "date" => formats::date(text).map(Self::Timestamp),
            "date-time" => Some(
                formats::go_timestamp(text).map_or(Self::Undecodable("date-time"), Self::Timestamp),
            ),
            _ => None,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Str(_) | Self::Undecodable(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::List { .. } => "list",
            Self::Map(_) | Self::Object(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(..) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
        }
    }

    pub fn as_bool(&self) -> Outcome<bool> {
        match self {
            Self::Bool(bool) => Ok(*bool),
            other => fail(format!("expected a bool, found {}", other.type_name())),
        }
    }

    /// Characters, bytes, items or entries.
    pub fn size(&self) -> Option<usize> {
        match self {
            Self::Str(text) => Some(text.chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List { items, .. } => Some(items.len()),
            Self::Map(entries) => Some(entries.len()),
            Self::Object(fields) => Some(fields.len()),
            _ => None,
        }
    }

    /// The order of two values, where CEL gives them one.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let whole = |value: &Self| match value {
            Self::Int(int) => Some(i128::from(*int)),
            Self::Uint(uint) => Some(i128::from(*uint)),
            _ => None,
        };
        match (self, other) {
            (Self::Double(a), Self::Double(b)) => a.partial_cmp(b),
            (Self::Double(a), b) => a.partial_cmp(&(whole(b)? as f64)),
            (a, Self::Double(b)) => (whole(a)? as f64).partial_cmp(b),
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(b)),
            (Self::Str(a), Self::Str(b)) => Some(a.cmp(b)),
            (Self::Bytes(a), Self::Bytes(b)) => Some(a.cmp(b)),
            (Self::Semver(a), Self::Semver(b)) => Some(a.cmp_precedence(b)),
            (Self::Duration(a), Self::Duration(b)) | (Self::Timestamp(a), Self::Timestamp(b)) => {
                Some(a.cmp(b))
            }
            (Self::Quantity(a), Self::Quantity(b)) => Some(a.billionths.cmp(&b.billionths)),
            (a, b) => Some(whole(a)?.cmp(&whole(b)?)),
        }
    }
}

impl PartialEq for Val {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::List { items: a, ordered: true }, Self::List { items: b, .. }) => a == b,
            (Self::List { items: a, .. }, Self::List { items: b, .. }) => {
                a == b || same_members(a, b)
            }
            (Self::Map(a), Self::Map(b)) => a == b || same_members(a, b),
            (Self::Object(a), Self::Object(b)) => a == b,
            (Self::Optional(a), Self::Optional(b)) => a == b,
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Url(a), Self::Url(b)) => a == b,
            (Self::Ip(a), Self::Ip(b)) => a == b,
            (Self::Cidr(a, a_prefix), Self::Cidr(b, b_prefix)) => a == b && a_prefix == b_prefix,
            (Self::Format(a), Self::Format(b)) => a == b,
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }
}

fn same_members<T: PartialEq>(left: &[T], right: &[T]) -> bool {
    left.len() == right.len() && right.iter().all(|member| left.contains(member))
}
