//! Strings that a pattern matches, spread over its alternatives, its classes and the lengths of its
//! repeats.

use regex_syntax::hir::{Class, Hir, HirKind};

use super::translate;

const SAMPLES: usize = 12;
/// More digits than any integer type holds.
const LONG_REPEAT: u32 = 24;
const MAX_BYTES: usize = 4_096;

/// Anchors in the middle of a pattern are passed over, so a caller checks each sample.
pub fn samples(pattern: &str) -> Vec<String> {
    let Some(hir) = translate(pattern).ok().and_then(|rust| regex_syntax::parse(&rust).ok()) else {
        return Vec::new();
    };
    let sample = |round| {
        let mut speller = Speller { round, choices: 0, text: String::new() };
        speller.spell(&hir);
        speller.text
    };
    (0..SAMPLES).map(sample).collect()
}

struct Speller {
    round: usize,
    choices: usize,
    text: String,
}

impl Speller {
    /// Each round takes the next option, and later rounds stagger their choices to mix them.
    fn choose(&mut self, options: usize) -> usize {
        self.choices += 1;
        (self.round + self.choices * (self.round / 4)) % options
    }

    fn spell(&mut self, hir: &Hir) {
        if self.text.len() > MAX_BYTES {
            return;
        }
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
            HirKind::Literal(literal) => self.text += &String::from_utf8_lossy(&literal.0),
            HirKind::Class(Class::Unicode(class)) => {
                let ends = class.iter().take(4).flat_map(|range| {
                    [
                        range.end().min('z').max(range.start()),
                        range.start().max('0').min(range.end()),
                    ]
                });
                let printable: Vec<_> = ends.filter(|c| !c.is_control()).collect();
                if !printable.is_empty() {
                    let chosen = self.choose(printable.len());
                    self.text.push(printable[chosen]);
                }
            }
            HirKind::Repetition(repeat) => {
                let extra = [1, 0, 2, LONG_REPEAT][self.round % 4];
                for _ in 0..(repeat.min + extra).min(repeat.max.unwrap_or(u32::MAX)) {
                    self.spell(&repeat.sub);
                }
            }
            HirKind::Capture(group) => self.spell(&group.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.spell(part)),
            HirKind::Alternation(parts) => {
                let chosen = self.choose(parts.len());
                self.spell(&parts[chosen]);
            }
        }
    }
}

#[test]
fn samples_match_and_reach_every_alternative() {
    let pattern = r"^[1-9]\d*(ms|sec|h)$";
    let samples = samples(pattern);
    assert!(samples.iter().all(|text| super::is_match(pattern, text) == Some(true)), "{samples:?}");
    assert!(
        ["ms", "sec", "h"].iter().all(|unit| samples.iter().any(|text| text.ends_with(unit))),
        "{samples:?}"
    );
    assert!(samples.iter().any(|text| text.len() > 20));
}
