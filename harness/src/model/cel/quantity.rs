//! Kubernetes' quantities, such as `1.5Gi`, and CEL's functions on them.

use super::value::{Fault, Outcome, Val, fail};
use crate::model::pattern;

const BILLION: i128 = 1_000_000_000;

/// Each is 1024 times the one before.
const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// With their powers of ten.
const DECIMAL_SUFFIXES: [(&str, i32); 10] = [
    ("n", -9),
    ("u", -6),
    ("m", -3),
    ("", 0),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
    ("E", 18),
];

#[derive(Debug, Clone, Copy)]
pub struct Quantity {
    pub billionths: i128,
    /// The server goes by the spelling: `1k` is an integer, and `1000m`, `2.0` and `100Ti` are not.
    is_spelled_whole: bool,
}

impl Quantity {
    pub fn parse(text: &str) -> Outcome<Self> {
        let is_well_formed =
            pattern::is_match(r"^[-+]?\d*\.?\d*([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?$", text)
                == Some(true);
        if text.is_empty() || !is_well_formed {
            return fail("the string is not a valid quantity");
        }
        Self::read(text)
            .ok_or_else(|| Fault::Unsupported("a very large or very small quantity".into()))
    }

    fn read(text: &str) -> Option<Self> {
        let (number, suffix) =
            text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
        let (whole, fraction) = number
            .trim_start_matches(['+', '-'])
            .split_once('.')
            .unwrap_or((number.trim_start_matches(['+', '-']), ""));
        let (whole_digits, fraction_digits) =
            (whole.trim_start_matches('0').len().max(1) as i32, fraction.len() as i32);
        let mut digits: i128 = format!("0{whole}{fraction}").parse().ok()?;
        let mut exponent = -fraction_digits;
        let fits_an_int64 = match BINARY_SUFFIXES.iter().position(|own| *own == suffix) {
            Some(position) => {
                digits = digits.checked_mul(1024_i128.pow(position as u32 + 1))?;
                whole_digits + 3 * (position as i32 + 1) <= 14
            }
            None => {
                let named = DECIMAL_SUFFIXES
                    .iter()
                    .find(|(own, _)| *own == suffix)
                    .map(|(_, power)| *power);
                exponent = exponent.checked_add(named.or_else(|| suffix[1..].parse().ok())?)?;
                whole_digits + fraction_digits <= 18
            }
        };
        let in_billionths = exponent.checked_add(9)?;
        let scale = 10_i128.checked_pow(in_billionths.unsigned_abs())?;
        // What is finer than a billionth rounds away from zero.
        let size = if in_billionths < 0 {
            digits / scale + (digits % scale).signum()
        } else {
            digits.checked_mul(scale)?
        };
        Some(Self {
            billionths: if text.starts_with('-') { -size } else { size },
            is_spelled_whole: fits_an_int64 && exponent >= 0,
        })
    }

    fn as_integer(self) -> Option<i64> {
        if self.is_spelled_whole { (self.billionths / BILLION).try_into().ok() } else { None }
    }
}

pub fn call(function: &str, args: &[Val]) -> Option<Outcome> {
    let [Val::Quantity(own), rest @ ..] = args else { return None };
    Some(Ok(match (function, rest) {
        ("sign", []) => Val::Int(own.billionths.signum() as i64),
        ("isInteger", []) => Val::Bool(own.as_integer().is_some()),
        ("asInteger", []) => {
            return Some(
                own.as_integer().map_or_else(
                    || fail("the quantity is no integer"),
                    |whole| Ok(Val::Int(whole)),
                ),
            );
        }
        ("asApproximateFloat", []) => Val::Double(own.billionths as f64 / BILLION as f64),
        ("add" | "sub", [other]) => {
            let other = match other {
                Val::Quantity(other) => *other,
                Val::Int(whole) => {
                    Quantity { billionths: i128::from(*whole) * BILLION, is_spelled_whole: true }
                }
                _ => return None,
            };
            Val::Quantity(Quantity {
                billionths: own.billionths.saturating_add(if function == "add" {
                    other.billionths
                } else {
                    -other.billionths
                }),
                is_spelled_whole: own.is_spelled_whole && other.is_spelled_whole,
            })
        }
        _ => return None,
    }))
}
