use serde_json::json;

use super::*;
use crate::{support::testing::fuzz_rounds, support::testing::word_salad};

fn schema() -> Schema {
    Schema::read(&json!({ "type": "object", "properties": {
        "n": { "type": "integer" },
        "s": { "type": "string", "maxLength": 10 },
        "l": { "type": "array", "maxItems": 5, "items": { "type": "integer" } },
        "a-b": { "type": "boolean" },
        "gone": { "type": "string", "nullable": true },
    }}))
}

fn rule(text: &str) -> CelRule {
    CelRule { rule: text.to_owned(), ..CelRule::default() }
}

fn cost(text: &str) -> Result<u64, CompileError> {
    compile(
        Server::default(),
        text,
        &rule(text),
        &Declared::of(&schema(), Server::default()).unwrap(),
        Expected::Bool,
    )
}

fn run(text: &str) -> Result<bool, Fault> {
    holds(
        Server::default(),
        &rule(text),
        &schema(),
        &json!({ "n": 3, "s": "héllo", "l": [1, 2, 3], "a-b": true, "gone": null }),
        None,
    )
}

#[test]
fn these_compile_and_hold() {
    for text in include_str!("../../../tests/corpus/true-rules.txt").lines() {
        assert!(cost(text).is_ok(), "{text}: {:?}", cost(text));
        assert_eq!(run(text), Ok(true), "{text}");
    }
}

#[test]
fn an_error_loses_only_to_a_deciding_operand() {
    assert_eq!(run("self.gone == 'a' || true"), Ok(true));
    assert_eq!(run("self.gone == 'a' || false"), Err(Fault::Error("no such key: gone".into())));
    assert!(matches!(run("'%e'.format([1.5]) == 'a'"), Err(Fault::Unsupported(_))));
}

#[test]
fn these_do_not_compile() {
    for text in [
        "self.n == 1.0",
        "[1, 'a'].size() > 0",
        "self.s.all(c, true)",
        "self.n",
        "has(self)",
        "duration('x') > duration('1s')",
    ] {
        assert!(matches!(cost(text), Err(CompileError::Invalid(_))), "{text}");
    }
}

#[test]
fn cost_grows_with_the_schemas_bounds() {
    assert_eq!(cost("self.n > 0"), Ok(3));
    assert_eq!(cost("self.l.all(x, x > 0)"), Ok(28));
}

#[test]
fn no_text_makes_it_panic() {
    let pieces = "self .n .s .l .?n ( ) [ ] { } , : ? 1 -9223372036854775808 0x 1e 1u 'é' r'\\' b'\\xff' ' \" + - * / % == < in && ! \
                  .all(x, .map(x, .optMap(x, x has( size( .substring( .charAt( quantity( cidr( .split( // null .";
    let mut random = fastrand::Rng::with_seed(11);
    let mut parsed = 0;
    for _ in 0..fuzz_rounds(20_000) {
        let text = word_salad(pieces, "", &mut random);
        if let Ok(expr) = parse::parse(&text) {
            parsed += 1;
            // A rule that type-checks may fail on a value, but never on a type.
            let outcome = run(&text);
            assert!(
                cost(&text).is_err()
                    || !matches!(&outcome, Err(Fault::Error(cause)) if cause.contains("overload")),
                "{text}"
            );
            assert!(
                unguarded_reads(&expr, &schema()).iter().all(|read| read.starts_with("self.")),
                "{text}"
            );
        }
    }
    assert!(parsed > 100);
}
