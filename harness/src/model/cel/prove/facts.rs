//! What one case of a proof assumes about the unknown value.
//!
//! Take the rule `!has(self.size) || self.size < 10`, where the old schema had `maximum: 5`.
//! Running it asks two questions, and each list of answers is a case:
//!
//! | Is `size` there? | `size` against 10 | The case |
//! |---|---|---|
//! | no | not asked | the rule is true |
//! | yes | less | the rule is true |
//! | yes | equal, or greater | never tried, since `size <= 5` is already a fact |
//!
//! `Choices` steps through those lists of answers. `Facts` holds what the answers of one case say,
//! so that a later question gets no answer that contradicts them.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, HashMap},
};

use serde_json::{Value, json};

use crate::model::{
    cel::value::Val,
    crd::{Extent, Schema},
    pattern::{self, Search},
};

/// The answers of one case, in the order of the questions.
/// The same answers lead to the same questions.
#[derive(Default)]
pub struct Choices {
    /// For each question, the position of the answer that was taken, and how many answers it had.
    taken: Vec<(usize, usize)>,
    asked: usize,
}

impl Choices {
    fn choose(&mut self, options: usize) -> usize {
        if self.asked == self.taken.len() {
            self.taken.push((0, options));
        }
        self.asked += 1;
        self.taken[self.asked - 1].0
    }

    /// Takes the next answer to the last question that has one left, and forgets the later ones.
    pub fn next_case(mut self) -> Option<Self> {
        self.taken.truncate(self.asked);
        let open = self.taken.iter().rposition(|(answer, options)| answer + 1 < *options)?;
        self.taken.truncate(open + 1);
        self.taken[open].0 += 1;
        Some(Self { asked: 0, ..self })
    }
}

/// A value that is not known. Two expressions for the same value, such as `self.size` and
/// `self.?size.value()`, get the same key.
#[derive(Clone)]
pub struct Term<'a> {
    pub key: String,
    pub sort: Sort<'a>,
}

#[derive(Clone, Copy)]
pub enum Sort<'a> {
    Whole,
    Real,
    Text(&'a Schema),
    /// The whole number with this key, as a string.
    Digits,
    /// The whole number with this key, as a quantity.
    Quantity,
    Unknown,
}

/// What is known of a string.
#[derive(Default)]
struct Text {
    value: Option<String>,
    accepted_by: Vec<String>,
    refused_by: Vec<String>,
    differs_from: Vec<String>,
}

#[derive(Default)]
pub struct Facts<'a> {
    pub choices: Choices,
    answers: HashMap<String, usize>,
    /// How each term compares with constants.
    orders: HashMap<String, Vec<(Ordering, Val)>>,
    texts: BTreeMap<String, (&'a Schema, Text)>,
}

impl<'a> Facts<'a> {
    pub fn new(choices: Choices) -> Self {
        Self { choices, ..Self::default() }
    }

    /// One of the options, and the same one whenever the question is asked again.
    /// `None` if there are none.
    pub fn decide<T: Clone>(&mut self, question: String, options: &[T]) -> Option<T> {
        let answer =
            *self.answers.entry(question).or_insert_with(|| self.choices.choose(options.len()));
        options.get(answer).cloned()
    }

    pub fn is(&mut self, question: String) -> bool {
        self.decide(question, &[false, true]) == Some(true)
    }

    /// Records the bounds that the schema gives a number. Both are inclusive.
    pub fn bound(&mut self, term: &Term, least: Option<f64>, most: Option<f64>) {
        let is_whole = matches!(term.sort, Sort::Whole);
        let below = least.map(|least| {
            (Ordering::Greater, if is_whole { least - 1.0 } else { least.next_down() })
        });
        let above =
            most.map(|most| (Ordering::Less, if is_whole { most + 1.0 } else { most.next_up() }));
        let exact = below.into_iter().chain(above).filter(|(_, limit)| is_exact(*limit));
        self.orders
            .entry(term.key.clone())
            .or_insert_with(|| exact.map(|(order, limit)| (order, Val::Double(limit))).collect());
    }

    /// The least and the most that a number can still be.
    pub fn range(&self, term: &Term) -> (f64, f64) {
        let (mut least, mut most) = (f64::NEG_INFINITY, f64::INFINITY);
        let is_whole = matches!(term.sort, Sort::Whole);
        for (order, limit) in self.orders.get(&term.key).into_iter().flatten() {
            let Some(limit) = number(limit) else { continue };
            match order {
                Ordering::Greater => {
                    least = least.max(if is_whole { limit.floor() + 1.0 } else { limit.next_up() })
                }
                Ordering::Less => {
                    most = most.min(if is_whole { limit.ceil() - 1.0 } else { limit.next_down() })
                }
                Ordering::Equal if is_whole => {
                    (least, most) = (least.max(limit.ceil()), most.min(limit.floor()))
                }
                Ordering::Equal => (least, most) = (least.max(limit), most.min(limit)),
            }
        }
        (least, most)
    }

    /// How the term compares with a constant of its own kind. `None` if no value is left for it.
    pub fn order(&mut self, term: &Term, constant: &Val) -> Option<Ordering> {
        let known = self.orders.get(&term.key).map_or(&[][..], Vec::as_slice);
        // Knowing `term > 5`, the term may be anything to 7, but it must be greater than 3.
        let allows = |order: Ordering, (earlier, limit): &(Ordering, Val)| match (
            constant.compare(limit),
            earlier,
        ) {
            (None, _) => true,
            (Some(side), Ordering::Equal) => order == side.reverse(),
            (Some(side), earlier) => side == *earlier || order == *earlier,
        };
        let mut options = vec![Ordering::Equal, Ordering::Greater, Ordering::Less];
        options.retain(|order| known.iter().all(|fact| allows(*order, fact)));
        let order = *options.get(self.choices.choose(options.len()))?;
        self.orders.entry(term.key.clone()).or_default().push((order, constant.clone()));
        let (least, most) = self.range(term);
        (least <= most).then_some(order)
    }

    pub fn known_text(&self, term: &Term) -> Option<&str> {
        self.texts.get(&term.key)?.1.value.as_deref()
    }

    pub fn equals(&mut self, key: &str, schema: &'a Schema, constant: &str) -> bool {
        let is_equal = self.is(format!("{key} == {constant:?}"));
        let text = &mut self.texts.entry(key.to_owned()).or_insert((schema, Text::default())).1;
        if is_equal {
            text.value = Some(constant.to_owned())
        } else {
            text.differs_from.push(constant.to_owned())
        }
        is_equal
    }

    pub fn matches(&mut self, key: &str, schema: &'a Schema, pattern: &str) -> bool {
        let is_match = self.is(format!("{key} =~ {pattern:?}"));
        let text = &mut self.texts.entry(key.to_owned()).or_insert((schema, Text::default())).1;
        if is_match { &mut text.accepted_by } else { &mut text.refused_by }
            .push(pattern.to_owned());
        is_match
    }

    /// Registers a string, so that `strings` checks that its pattern allows its assumed length.
    pub fn note_text(&mut self, key: &str, schema: &'a Schema) {
        self.texts.entry(key.to_owned()).or_insert((schema, Text::default()));
    }

    /// An example of each string that the case has asked about, by its key. A string is left out
    /// if the search gave up. `None` if the facts about some string contradict each other.
    pub fn strings(&self) -> Option<HashMap<&str, Value>> {
        let mut found = HashMap::new();
        for (key, (schema, text)) in &self.texts {
            let (least, most) = self.range(&size_of(key));
            let length = Extent {
                min: Some((least as i64).max(schema.length.least())),
                max: Some((most as i64).min(schema.length.most())),
            };
            match text.example(schema, length) {
                Search::Found(example) => _ = found.insert(key.as_str(), json!(example)),
                Search::NoneExists => return None,
                Search::GaveUp => {}
            }
        }
        Some(found)
    }

    /// A number that fits the facts about the term. `None` if there are no facts about it.
    pub fn example(&self, term: &Term) -> Option<f64> {
        let (least, most) = self.range(term);
        let (least, most) = if least.ceil() <= most {
            (least.ceil(), most.floor())
        } else {
            (least.midpoint(most), least.midpoint(most))
        };
        self.orders.contains_key(&term.key).then(|| 1.0_f64.max(least).min(most))
    }
}

impl Text {
    fn example(&self, schema: &Schema, length: Extent) -> Search {
        let accepted_by: Vec<_> =
            schema.pattern.iter().chain(&self.accepted_by).map(String::as_str).collect();
        if let Some(value) = &self.value {
            let fits = (length.least()..=length.most()).contains(&(value.chars().count() as i64))
                && accepted_by
                    .iter()
                    .all(|pattern| pattern::is_match(pattern, value) != Some(false))
                && self
                    .refused_by
                    .iter()
                    .all(|pattern| pattern::is_match(pattern, value) != Some(true))
                && !self.differs_from.contains(value);
            return if fits { Search::Found(value.clone()) } else { Search::NoneExists };
        }
        let plain = || {
            (b'a'..=b'z')
                .map(|letter| char::from(letter).to_string())
                .find(|letter| !self.differs_from.contains(letter))
        };
        if accepted_by.is_empty()
            && self.refused_by.is_empty()
            && (length.least()..=length.most()).contains(&1)
        {
            return plain().map_or(Search::GaveUp, Search::Found);
        }
        let unequal =
            self.differs_from.iter().map(|text| format!("^{}$", regex_syntax::escape(text)));
        let refused: Vec<_> = self
            .refused_by
            .iter()
            .cloned()
            .chain(unequal)
            .map(|pattern| format!("(?:{pattern})"))
            .collect();
        pattern::find_string(
            &accepted_by,
            (!refused.is_empty()).then(|| refused.join("|")).as_deref(),
            length,
        )
    }
}

pub fn size_of<'a>(key: &str) -> Term<'a> {
    Term { key: format!("size({key})"), sort: Sort::Whole }
}

pub fn number(value: &Val) -> Option<f64> {
    match value {
        Val::Int(whole) => Some(*whole as f64),
        Val::Uint(whole) => Some(*whole as f64),
        Val::Double(double) => Some(*double),
        _ => None,
    }
}

/// Whether a float tells this number from its whole neighbours.
pub fn is_exact(number: f64) -> bool {
    number.abs() < (1_u64 << 52) as f64
}
