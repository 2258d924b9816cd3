//! Finds the shortest string that some patterns accept and another refuses, by walking their
//! automata together.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet, VecDeque},
};

use regex_automata::{
    Anchored, MatchKind,
    hybrid::{
        LazyStateID,
        dfa::{Cache, DFA},
    },
    nfa::thompson,
    util::start,
};

use super::translate;
use crate::model::crd::Extent;

const MAX_STATES: usize = 40_000;
const MAX_AUTOMATON_BYTES: usize = 32 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Search {
    Found(String),
    NoneExists,
    GaveUp,
}

/// A shared type has the same patterns at many paths, so each question is answered once.
pub fn find_string(accepted_by: &[&str], refused_by: Option<&str>, length: Extent) -> Search {
    type Question = (Vec<String>, Option<String>, [i64; 2]);
    thread_local! {
        static ANSWERED: RefCell<HashMap<Question, Search>> = RefCell::default();
    }
    let patterns = accepted_by.iter().map(|pattern| (*pattern).to_owned()).collect();
    let question = (patterns, refused_by.map(str::to_owned), [length.least(), length.most()]);
    ANSWERED.with_borrow_mut(|answered| {
        answered.entry(question).or_insert_with(|| search(accepted_by, refused_by, length)).clone()
    })
}

fn search(accepted_by: &[&str], refused_by: Option<&str>, length: Extent) -> Search {
    if length.least() > length.most() {
        return Search::NoneExists;
    }
    // The empty pattern accepts every string, which keeps the walk to valid UTF-8.
    let wanted = [""]
        .iter()
        .chain(accepted_by)
        .map(|pattern| (*pattern, true))
        .chain(refused_by.map(|p| (p, false)));
    let automata = wanted
        .map(|(pattern, must_match)| Automaton::new(pattern, must_match))
        .collect::<Option<Vec<_>>>();
    automata.and_then(|mut automata| walk(&mut automata, length)).unwrap_or(Search::GaveUp)
}

struct Automaton {
    dfa: DFA,
    cache: Cache,
    must_match: bool,
}

impl Automaton {
    fn new(pattern: &str, must_match: bool) -> Option<Self> {
        // Clearing the cache would invalidate the states that we hold, so a full one is an error.
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .cache_capacity(MAX_AUTOMATON_BYTES)
            .minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder()
            .configure(config)
            .thompson(thompson::Config::new().nfa_size_limit(Some(MAX_AUTOMATON_BYTES)))
            .build(&format!("(?s:.)*{}(?s:.)*", translate(pattern).ok()?))
            .ok()?;
        Some(Self { cache: dfa.create_cache(), dfa, must_match })
    }

    fn is_satisfied_at(&mut self, state: LazyStateID) -> Option<bool> {
        Some(self.dfa.next_eoi_state(&mut self.cache, state).ok()?.is_match() == self.must_match)
    }
}

struct Visit {
    states: Vec<LazyStateID>,
    characters: i64,
    /// The index of the visit before this one, and the byte that led here.
    from: Option<(usize, u8)>,
}

/// Breadth first by characters. `None` when a limit is reached.
fn walk(automata: &mut [Automaton], length: Extent) -> Option<Search> {
    let alphabet = alphabet(automata);
    let anchored = start::Config::new().anchored(Anchored::Yes);
    let states = automata
        .iter_mut()
        .map(|a| a.dfa.start_state(&mut a.cache, &anchored).ok())
        .collect::<Option<_>>()?;
    let mut visits = vec![Visit { states, characters: 0, from: None }];
    let (mut queue, mut seen) = (VecDeque::from([0]), HashSet::new());
    while let Some(index) = queue.pop_front() {
        let (states, characters) = (visits[index].states.clone(), visits[index].characters);
        let satisfied =
            automata.iter_mut().zip(&states).map(|(a, state)| a.is_satisfied_at(*state));
        if characters >= length.least()
            && satisfied.collect::<Option<Vec<_>>>()?.iter().all(|yes| *yes)
        {
            return Some(Search::Found(spell(&visits, index)));
        }
        if visits.len() > MAX_STATES {
            return None;
        }
        for &byte in &alphabet {
            let continues_a_character = byte & 0xc0 == 0x80;
            let characters = characters + i64::from(!continues_a_character);
            let step = |(a, state): (&mut Automaton, &LazyStateID)| {
                a.dfa.next_state(&mut a.cache, *state, byte).ok()
            };
            let next: Vec<_> = automata.iter_mut().zip(&states).map(step).collect::<Option<_>>()?;
            let hopeless =
                automata.iter().zip(&next).any(|(a, state)| a.must_match && state.is_dead());
            if hopeless
                || characters > length.most()
                || !seen.insert((next.clone(), characters.min(length.least())))
            {
                continue;
            }
            if continues_a_character {
                queue.push_front(visits.len());
            } else {
                queue.push_back(visits.len());
            }
            visits.push(Visit { states: next, characters, from: Some((index, byte)) });
        }
    }
    Some(Search::NoneExists)
}

/// One byte of each class that the automata tell apart, the most readable first.
fn alphabet(automata: &[Automaton]) -> Vec<u8> {
    let readable =
        (b'a'..=b'z').chain(b'0'..=b'9').chain(b'A'..=b'Z').chain(*b"-._").chain(b'!'..=b'~');
    let mut classes = HashSet::new();
    let class_of =
        |byte: u8| automata.iter().map(|a| a.dfa.byte_classes().get(byte)).collect::<Vec<_>>();
    readable
        .chain(*b" \n\t")
        .chain((0..=u8::MAX).rev())
        .filter(|byte| classes.insert(class_of(*byte)))
        .collect()
}

fn spell(visits: &[Visit], last: usize) -> String {
    let backwards = std::iter::successors(visits[last].from, |(index, _)| visits[*index].from);
    let mut bytes: Vec<u8> = backwards.map(|(_, byte)| byte).collect();
    bytes.reverse();
    String::from_utf8_lossy(&bytes).into_owned()
}
