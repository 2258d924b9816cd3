//! The table in `signatures.txt`, and whether a call fits one of its lines.

use std::{collections::HashMap, rc::Rc};

use super::types::Ty;
use crate::model::server::Release;

#[derive(Debug, Clone)]
pub struct Signature {
    pub since: Release,
    pub is_method: bool,
    pub parameters: Vec<Ty>,
    result: Ty,
}

pub fn of(function: &str) -> Rc<[Signature]> {
    thread_local! {
        static TABLE: HashMap<&'static str, Rc<[Signature]>> = table();
    }
    TABLE.with(|table| table.get(function).cloned().unwrap_or_default())
}

impl Signature {
    /// The type of the result, if arguments of these types fit.
    pub fn apply(&self, is_method: bool, arguments: &[Ty]) -> Option<Ty> {
        let mut bound = HashMap::new();
        let fits = self.is_method == is_method
            && self.parameters.len() == arguments.len()
            && self
                .parameters
                .iter()
                .zip(arguments)
                .all(|(parameter, argument)| bind(parameter, argument, &mut bound));
        fits.then(|| substitute(&self.result, &bound))
    }
}

fn bind(parameter: &Ty, argument: &Ty, bound: &mut HashMap<&'static str, Ty>) -> bool {
    match (parameter, argument) {
        (Ty::Parameter(name), _) => {
            let joined = bound.get(name).unwrap_or(&Ty::Open).join(argument);
            joined.map(|joined| bound.insert(name, joined)).is_some()
        }
        (Ty::Generic(name, inner), Ty::Generic(other, arguments)) => {
            name == other
                && inner
                    .iter()
                    .zip(arguments)
                    .all(|(parameter, argument)| bind(parameter, argument, bound))
        }
        _ => parameter.join(argument).is_some(),
    }
}

fn substitute(ty: &Ty, bound: &HashMap<&'static str, Ty>) -> Ty {
    match ty {
        Ty::Parameter(name) => bound.get(name).cloned().unwrap_or(Ty::Open),
        Ty::Generic(name, inner) => {
            Ty::Generic(name, inner.iter().map(|ty| substitute(ty, bound)).collect())
        }
        other => other.clone(),
    }
}

fn table() -> HashMap<&'static str, Rc<[Signature]>> {
    let mut table: HashMap<_, Vec<_>> = HashMap::new();
    let mut since = Release::OLDEST;
    for line in include_str!("signatures.txt").lines().filter(|line| !line.starts_with('#')) {
        since = line
            .strip_prefix("from 1.")
            .and_then(|minor| minor.parse().ok())
            .map_or(since, Release);
        // `||` is also a name, so the names are split off at the last bar before the calling style.
        let styles =
            [("| function |", &[false][..]), ("| method |", &[true]), ("| both |", &[false, true])];
        let Some(((names, rest), styles)) =
            styles.iter().find_map(|(word, s)| Some((line.split_once(word)?, *s)))
        else {
            continue;
        };
        let mut columns = rest.split('|').map(str::trim);
        let (parameters, result) =
            (columns.next().unwrap_or_default(), columns.next().unwrap_or_default());
        for t in
            columns.next().map_or("dyn", |choices| choices.trim_start_matches("T in ")).split(' ')
        {
            let parameters: Vec<_> =
                parameters.split_whitespace().map(|text| read_type(text, t)).collect();
            for (name, &is_method) in
                names.split_whitespace().flat_map(|name| styles.iter().map(move |s| (name, s)))
            {
                let signature = Signature {
                    since,
                    is_method,
                    parameters: parameters.clone(),
                    result: read_type(result, t),
                };
                table.entry(name).or_default().push(signature);
            }
        }
    }
    table.into_iter().map(|(name, signatures)| (name, signatures.into())).collect()
}

fn read_type(text: &'static str, t: &'static str) -> Ty {
    match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some(("map", inner)) => {
            Ty::Generic("map", inner.splitn(2, ',').map(|text| read_type(text, t)).collect())
        }
        Some((name, inner)) => Ty::Generic(name, vec![read_type(inner, t)]),
        None => match text {
            "T" => read_type(t, t),
            "A" | "B" => Ty::Parameter(text),
            "dyn" => Ty::Dyn,
            _ => Ty::Simple(text),
        },
    }
}
