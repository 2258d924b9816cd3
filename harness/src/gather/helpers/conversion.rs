//! Calls the user's conversion function, whichever of the known shapes it has.
//!
//! The arguments are told apart by traits with a marker type. The result is unwrapped a layer at a
//! time: where an inherent method of `Layer` does not apply, the compiler takes that of `AsItIs`.

use std::{
    convert::Infallible,
    fmt::{Debug, Display},
    future::Future,
    ops::Deref,
    task::{Context, Poll, Waker},
};

use k8s_openapi::{
    serde::{de::DeserializeOwned, Serialize},
    serde_json::{self, json, Value},
};

use crate::Answer;

/// Stands where the function can be named, and gives it a symbol that `main!` can find.
#[macro_export]
macro_rules! expose_conversion {
    ($symbol:literal, $function:path) => {
        const _: () = {
            #[export_name = $symbol]
            fn crd_check_answer(_: &str, review: &str) -> $crate::Answer {
                use $crate::conversion::{AsItIs as _, Function, Layer};
                $crate::conversion::answer(
                    review,
                    Function::takes_a_review(&$function),
                    &|input, version| {
                        let output = Function::call(&$function, input, version)?;
                        let output = Layer(output).finished()?;
                        match Layer(output).result() {
                            ::std::result::Result::Ok(value) => Layer(value).json(),
                            ::std::result::Result::Err(error) => {
                                ::std::result::Result::Err(("refused", Layer(error).text()))
                            }
                        }
                    },
                )
            }
        };
    };
}

/// The review that answers this one. It is not generic, so it is compiled once, with optimization.
pub fn answer(
    review: &str,
    takes_a_review: bool,
    convert: &dyn Fn(&Value, &str) -> Result<Value, Answer>,
) -> Answer {
    let review: Value = serde_json::from_str(review).unwrap_or_default();
    let request = &review["request"];
    let version = request["desiredAPIVersion"].as_str().unwrap_or_default();
    let answered = if takes_a_review {
        convert(&review, version)
    } else {
        let objects = request["objects"].as_array().into_iter().flatten();
        objects.map(|object| convert(object, version)).collect::<Result<Value, _>>().map(|objects| {
            let response = json!({ "uid": request["uid"], "result": { "status": "Success" }, "convertedObjects": objects });
            json!({ "apiVersion": review["apiVersion"], "kind": review["kind"], "response": response })
        })
    };
    answered.map_or_else(
        |instead| instead,
        |review| ("review", serde_json::to_string(&review).unwrap_or_default()),
    )
}

pub trait Function<Shape> {
    type Output;
    fn takes_a_review(&self) -> bool;
    fn call(&self, input: &Value, version: &str) -> Result<Self::Output, Answer>;
}

impl<F: Fn(I) -> O, I: Argument<M>, M, O> Function<fn(I, M) -> O> for F {
    type Output = O;

    fn takes_a_review(&self) -> bool {
        true
    }

    fn call(&self, review: &Value, _: &str) -> Result<O, Answer> {
        I::read(review).map(self).map_err(|error| ("misshapen", error.to_string()))
    }
}

impl<F: Fn(I, V) -> O, I: Argument<M>, V: From<&'static str>, M, O> Function<fn(I, V, M) -> O>
    for F
{
    type Output = O;

    fn takes_a_review(&self) -> bool {
        false
    }

    fn call(&self, object: &Value, version: &str) -> Result<O, Answer> {
        let object = I::read(object).map_err(|error| ("refused", error.to_string()))?;
        let version: &'static str = version.to_owned().leak();
        Ok(self(object, version.into()))
    }
}

pub trait Argument<How>: Sized {
    fn read(json: &Value) -> serde_json::Result<Self>;
}

pub struct ByValue;
pub struct ByReference;
/// As in axum's `Json`.
pub struct Wrapped;

impl<T: DeserializeOwned> Argument<ByValue> for T {
    fn read(json: &Value) -> serde_json::Result<Self> {
        T::deserialize(json)
    }
}

/// An `async fn` holds on to its argument, and a leak needs no lifetime.
impl<T: DeserializeOwned> Argument<ByReference> for &'static T {
    fn read(json: &Value) -> serde_json::Result<Self> {
        Ok(Box::leak(Box::new(T::deserialize(json)?)))
    }
}

impl<W: Deref<Target = T> + From<T>, T: DeserializeOwned> Argument<Wrapped> for W {
    fn read(json: &Value) -> serde_json::Result<Self> {
        T::deserialize(json).map(W::from)
    }
}

pub struct Layer<T>(pub T);

impl<F: Future> Layer<F> {
    /// There is no runtime, so it must not wait.
    pub fn finished(self) -> Result<F::Output, Answer> {
        match std::pin::pin!(self.0).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => Ok(output),
            Poll::Pending => Err(("misshapen", "it waits for something".to_owned())),
        }
    }
}

impl<T, E> Layer<Result<T, E>> {
    pub fn result(self) -> Result<T, E> {
        self.0
    }
}

impl<T: Serialize> Layer<T> {
    pub fn json(self) -> Result<Value, Answer> {
        // By way of text, as over the wire: an `f32` has fewer digits there.
        parse(serde_json::to_string(&self.0))
    }
}

/// It is not generic, so that it is optimized.
fn parse(text: serde_json::Result<String>) -> Result<Value, Answer> {
    let value = text.and_then(|text| serde_json::from_str(&text));
    value.map_err(|error| ("refused", error.to_string()))
}

impl<E: Display> Layer<E> {
    pub fn text(self) -> String {
        self.0.to_string()
    }
}

pub trait AsItIs<T>: Sized {
    fn inner(self) -> T;

    fn finished(self) -> Result<T, Answer> {
        Ok(self.inner())
    }

    fn result(self) -> Result<T, Infallible> {
        Ok(self.inner())
    }

    fn json(self) -> Result<Value, Answer>
    where
        T: Deref,
        T::Target: Serialize,
    {
        Layer(&*self.inner()).json()
    }

    fn text(self) -> String
    where
        T: Debug,
    {
        format!("{:?}", self.inner())
    }
}

impl<T> AsItIs<T> for Layer<T> {
    fn inner(self) -> T {
        self.0
    }
}
