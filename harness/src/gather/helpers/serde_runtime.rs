//! Runs a resource's real `Deserialize` and `Serialize`.
//! It is compiled on the user's machine, with their k8s-openapi.
//!
//! A request is a line: the index of a type, a verb, and JSON.

mod answers;
pub mod conversion;

use std::{
    any::type_name,
    fmt,
    io::{self, BufRead},
    panic,
};

use k8s_openapi::{
    serde::{
        self,
        de::{self, value::StrDeserializer, DeserializeOwned, DeserializeSeed, Visitor},
        Serialize,
    },
    serde_json::{self, json, Value},
};

/// Stands where the type can be named, and gives it a symbol that `main!` can find.
#[macro_export]
macro_rules! expose {
    ($symbol:literal, $resource:ty) => {
        const _: () = {
            #[export_name = $symbol]
            fn answer(verb: &str, json: &str) -> $crate::Answer {
                use $crate::WithoutDebug as _;
                $crate::answer::<$resource>(verb, json, |own| $crate::Shown(own).debug())
            }
        };
    };
}

/// Takes the place of the crate's own `main`, which therefore never runs.
#[macro_export]
macro_rules! main {
    ($($symbol:ident)*) => {
        const _: () = {
            extern "Rust" {
                $(fn $symbol(verb: &str, json: &str) -> $crate::Answer;)*
            }
            #[export_name = "main"]
            extern "C" fn serve() -> i32 {
                unsafe { $crate::serve(&[$($symbol),*]) };
                0
            }
        };
    };
}

/// A word for its kind, and its text.
pub type Answer = (&'static str, String);

/// Answers requests until its input ends.
///
/// # Safety
/// The entries must be functions that `expose!` made.
pub unsafe fn serve(entries: &[unsafe fn(&str, &str) -> Answer]) {
    answers::report_panics();
    answers::exit_with_the_parent();
    let mut request = String::new();
    while io::stdin().lock().read_line(&mut request).is_ok_and(|length| length > 0) {
        if let [index, verb, json] = request.trim_end().splitn(3, ' ').collect::<Vec<_>>()[..] {
            let entry = entries[index.parse().unwrap_or(0)];
            let (kind, text) =
                panic::catch_unwind(|| entry(verb, json)).unwrap_or(("failed", String::new()));
            answers::say(kind, &text);
        }
        request.clear();
    }
}

/// Its own `debug` is chosen over the trait's wherever the type has `Debug`.
pub struct Shown<'a, T>(pub &'a T);

impl<T: fmt::Debug> Shown<'_, T> {
    pub fn debug(&self) -> String {
        format!("{:?}", self.0)
    }
}

pub trait WithoutDebug {
    fn debug(&self) -> String {
        String::new()
    }
}

impl<T> WithoutDebug for Shown<'_, T> {}

/// `trip` reads an object and writes it back, and `debug` reads and formats it. `names` says what serde
/// would ask for at a path.
pub fn answer<T: DeserializeOwned + Serialize>(
    verb: &str,
    json: &str,
    debug: fn(&T) -> String,
) -> Answer {
    if verb == "names" {
        let heard = T::deserialize(Listener(&steps(json))).err();
        return ("names", heard.unwrap_or_default().to_string());
    }
    let resource = serde_json::from_str::<T>(json);
    if verb == "debug" {
        return ("debug", resource.as_ref().map(debug).unwrap_or_default());
    }
    match resource.map(|resource| serde_json::to_string(&resource)) {
        Ok(Ok(written)) => ("written", written),
        Ok(Err(error)) => ("unwritable", error.to_string()),
        Err(error) => unreadable(&error),
    }
}

fn steps(json: &str) -> Vec<Value> {
    serde_json::from_str(json).unwrap_or_default()
}

fn unreadable(error: &serde_json::Error) -> Answer {
    let (message, place) = (error.to_string(), format!(" at line 1 column {}", error.column()));
    ("unreadable", format!("{} {}", error.column(), message.trim_end_matches(&place)))
}

/// Leads serde along a path of keys and indices, and stops it there with an error that holds what
/// it asked for.
#[derive(Clone, Copy)]
struct Listener<'a>(&'a [Value]);

#[derive(Debug, Default)]
struct Heard {
    fields: &'static [&'static str],
    variants: &'static [&'static str],
    type_name: &'static str,
}

impl fmt::Display for Heard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        json!([self.fields, self.variants, self.type_name]).fmt(f)
    }
}

impl std::error::Error for Heard {}

impl de::Error for Heard {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::default()
    }
}

impl<'de> de::Deserializer<'de> for Listener<'_> {
    type Error = Heard;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Heard> {
        Err(Heard::default())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Heard> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Heard> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Heard> {
        visitor.visit_seq(self)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Heard> {
        visitor.visit_map(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Heard> {
        if self.0.is_empty() {
            Err(Heard { fields, variants: &[], type_name: type_name::<V::Value>() })
        } else {
            visitor.visit_map(self)
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Heard> {
        if self.0.is_empty() {
            Err(Heard { fields: &[], variants, type_name: type_name::<V::Value>() })
        } else {
            visitor.visit_enum(de::value::MapAccessDeserializer::new(self))
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct tuple
        tuple_struct identifier ignored_any
    }
}

impl<'de> de::MapAccess<'de> for Listener<'_> {
    type Error = Heard;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Heard> {
        let key = self.0.first().and_then(Value::as_str).ok_or_else(Heard::default)?;
        seed.deserialize(StrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Heard> {
        self.descend(seed)
    }
}

impl<'de> de::SeqAccess<'de> for Listener<'_> {
    type Error = Heard;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Heard> {
        self.descend(seed).map(Some)
    }
}

impl Listener<'_> {
    /// It uses the path up, so that a visitor which swallows errors still comes to an end.
    fn descend<'de, T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, Heard> {
        let (_, rest) = std::mem::take(&mut self.0).split_first().ok_or_else(Heard::default)?;
        seed.deserialize(Listener(rest))
    }
}
