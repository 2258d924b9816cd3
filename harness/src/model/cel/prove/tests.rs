//! A proof must never be wrong, so each is held against the evaluator on random objects.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Premises, proves};
use crate::{
    model::{
        cel,
        crd::{CelRule, Schema},
        object::{apply_defaults, check_value, prune_value},
        server::Server,
    },
    support::testing::fuzz_rounds,
};

fn pick<'a>(random: &mut Rng, options: &'a str) -> &'a str {
    random.choice(Vec::from_iter(options.split(" ; "))).unwrap()
}

/// Each call may give a field other keywords, or leave it out.
fn schema(random: &mut Rng) -> Value {
    let mut one_of = |options: &str| {
        serde_yaml::from_str::<Value>(&format!("{{{}}}", pick(random, options))).unwrap()
    };
    let text = "type: string ; type: string, enum: [a, b] ; type: string, pattern: '^a+$' ; type: string, maxLength: 1 ; type: string, default: a ; type: string, nullable: true";
    let number = "type: integer ; type: integer, minimum: 0, maximum: 2 ; type: integer, minimum: 0, exclusiveMinimum: true ; type: integer, default: 2 ; type: integer, enum: [1, 3]";
    let inner =
        json!({ "type": "object", "properties": { "s": one_of(text), "n": one_of(number) } });
    let mut list = one_of("type: array ; type: array, minItems: 1 ; type: array, maxItems: 1");
    list["items"] = inner.clone();
    let mut properties = json!({ "s": one_of(text), "t": one_of(text), "n": one_of(number), "m": one_of(number), "b": { "type": "boolean" }, "o": inner, "l": list });
    properties["o"]["required"] = one_of("a: [] ; a: [s]")["a"].take();
    let mut schema = one_of(
        "required: [] ; required: [s, n] ; required: [o, l, m] ; oneOf: [{required: [b]}, {required: [m]}]",
    );
    (schema["type"], schema["properties"]) = (json!("object"), properties);
    schema
}

fn condition(random: &mut Rng, variable: &str, depth: usize) -> String {
    let on_any = "has($.s) ; has($.n) ; $.s == 'a' ; $.s != 'b' ; $.s in ['a', 'aa'] ; $.s.matches('^a*$') ; $.s.startsWith('a') ; size($.s) < 2 ; \
        $.n > 0 ; $.n <= 2 ; $.n != 1 ; $.n + 1 > 1 ; $.n % 2 == 0 ; $.?n.orValue(1) >= 1 ; $.?s.hasValue() ; true";
    let on_the_root = "has(self.b) ; has(self.m) ; has(self.o) ; has(self.l) ; has(self.o.s) ; self.b ; self.n < self.m ; self.n >= self.m ; \
        self.s == self.t ; self.o.s == 'a' ; self.o == self.l[0] ; self.l.size() > 0 ; self.n - self.m < 2 ; self.n == oldSelf.n ; has(oldSelf.s) ; self == oldSelf";
    match depth {
        0 if random.bool() => pick(random, on_any).replace('$', variable),
        0 => pick(random, on_the_root).to_owned(),
        _ => {
            let [a, b, c, item] =
                [variable, variable, variable, "x"].map(|name| condition(random, name, depth - 1));
            let forms = "A ; !(A) ; (A) || (B) ; !(A) || (B) ; (A) && (B) ; ((A) ? (B) : (C)) ; (A) == (B) ; self.l.all(x, X) ; self.l.exists(x, X) ; \
                self.l.exists_one(x, X) ; self.l.filter(x, X).size() == 0 ; [A, B].exists_one(y, y)";
            pick(random, forms)
                .replace('A', &a)
                .replace('B', &b)
                .replace('C', &c)
                .replace('X', &item)
        }
    }
}

fn object(random: &mut Rng, depth: usize) -> Value {
    let mut fields = serde_json::Map::new();
    for name in ["s", "t", "n", "m", "b", "o", "l"] {
        let value = match name {
            _ if random.u8(..3) == 0 => continue,
            "s" | "t" => random
                .choice([json!("a"), json!("a"), json!("b"), json!("aa"), json!(""), Value::Null])
                .unwrap(),
            "n" | "m" => json!(random.i64(-1..4)),
            "b" => json!(random.bool()),
            _ if depth == 0 => continue,
            "o" => object(random, 0),
            _ => (0..random.usize(..3)).map(|_| object(random, 0)).collect(),
        };
        fields.insert(name.to_owned(), value);
    }
    fields.into()
}

#[test]
fn no_object_refutes_a_proof() {
    let mut random = Rng::with_seed(5);
    let (rounds, mut proofs, mut tried) = (fuzz_rounds(300), 0, 0);
    for _ in 0..rounds {
        let mut old = schema(&mut random);
        let new = Schema::read(&if random.bool() { old.clone() } else { schema(&mut random) });
        old["properties"].as_object_mut().unwrap().remove(pick(&mut random, "t ; b ; none"));
        let old = Schema::read(&old);
        let [premise, other] = [(); 2].map(|()| condition(&mut random, "self", 2));
        // A goal that builds on the premise is proven more often than a random one.
        let goal = pick(&mut random, "P ; (P) || (Q) ; (Q) ? (P) : true ; !(Q) || (P) ; Q")
            .replace('Q', &other)
            .replace('P', &premise);
        let [premise, goal] = [premise, goal].map(|rule| CelRule { rule, ..CelRule::default() });
        if !proves(&Premises { old: &old, new: &new, rules: &[&premise], is_root: false }, &goal) {
            continue;
        }
        proofs += 1;
        let as_read = |sent: &Value, schema: &Schema| {
            let mut value = sent.clone();
            prune_value(&mut value, &old);
            apply_defaults(&mut value, schema);
            value
        };
        let stored: Vec<_> = (0..100)
            .map(|_| object(&mut random, 1))
            .filter(|value| check_value(&as_read(value, &old), &old).is_empty())
            .collect();
        for _ in 0..stored.len() * 3 {
            let sent = [(); 2].map(|()| random.choice(&stored).unwrap());
            let holds = |rule, schema| {
                cel::holds(
                    Server::default(),
                    rule,
                    schema,
                    &as_read(sent[0], schema),
                    Some(&as_read(sent[1], schema)),
                )
            };
            if holds(&premise, &old) == Ok(true) {
                tried += 1;
                assert_eq!(
                    holds(&goal, &new),
                    Ok(true),
                    "{}\nfrom {}\non {sent:?}\n{old:?}\n{new:?}",
                    goal.rule,
                    premise.rule
                );
            }
        }
    }
    assert!(
        proofs > rounds / 8 && tried > proofs * 3,
        "the sample is lopsided: {proofs} proofs, {tried} objects"
    );
}
