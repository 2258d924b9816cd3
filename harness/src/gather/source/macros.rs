//! What can be told of a macro without expanding it.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser, discouraged::Speculative};

use super::{
    Cfg,
    attrs::{split_at_commas, string_in},
};

/// A `macro_rules!`.
#[derive(Debug)]
pub struct MacroDefinition {
    pub words: Vec<String>,
    /// That any `#[cfg]` in it holds, if it has one.
    pub gate: Option<Cfg>,
}

impl MacroDefinition {
    pub fn read(tokens: &TokenStream) -> Self {
        let mut conditions = Vec::new();
        collect_conditions(tokens.clone(), &mut conditions);
        Self {
            words: words(tokens.clone()),
            gate: (!conditions.is_empty()).then_some(Cfg::Any(conditions)),
        }
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// Whether its own text derives or implements a custom resource.
    pub fn writes_a_resource(&self) -> bool {
        let implements = self.words.windows(2).any(|pair| pair == ["CustomResourceExt", "for"])
            && self.mentions("crd");
        implements || self.mentions("CustomResource")
    }
}

fn collect_conditions(tokens: TokenStream, conditions: &mut Vec<Cfg>) {
    for token in tokens {
        let TokenTree::Group(group) = token else { continue };
        let inside: Vec<_> = group.stream().into_iter().collect();
        match inside.as_slice() {
            [TokenTree::Ident(name), TokenTree::Group(predicate)]
                if name == "cfg" && group.delimiter() == Delimiter::Bracket =>
            {
                let condition = Cfg::parse(&predicate.stream().into_iter().collect::<Vec<_>>());
                if !conditions.contains(&condition) {
                    conditions.push(condition);
                }
            }
            _ => collect_conditions(group.stream(), conditions),
        }
    }
}

/// The identifiers and strings in a macro's input.
pub fn words(tokens: TokenStream) -> Vec<String> {
    let of_token = |token: TokenTree| match &token {
        TokenTree::Group(group) => words(group.stream()),
        TokenTree::Ident(name) => vec![name.to_string()],
        _ => string_in(&token).into_iter().collect(),
    };
    tokens.into_iter().flat_map(of_token).collect()
}

/// The items in a macro's input, whatever else stands between them.
pub fn items_in(tokens: TokenStream) -> Vec<syn::Item> {
    let scan = |input: ParseStream| {
        let mut items = Vec::new();
        while !input.is_empty() {
            let attempt = input.fork();
            if let Ok(item) = attempt.parse() {
                input.advance_to(&attempt);
                items.push(item);
            } else if let TokenTree::Group(group) = input.parse()? {
                items.extend(items_in(group.stream()));
            }
        }
        Ok(items)
    };
    scan.parse2(tokens).unwrap_or_default()
}

/// Part of the path that an `include!` is given.
#[derive(Debug)]
pub enum Piece {
    Text(String),
    Variable(String),
}

/// Reads a string, `env!` or a `concat!` of those. `None` for anything else.
pub fn path_pieces(tokens: TokenStream) -> Option<Vec<Piece>> {
    let mut pieces = Vec::new();
    for argument in split_at_commas(tokens) {
        match argument.as_slice() {
            [text] => pieces.push(Piece::Text(string_in(text)?)),
            [.., TokenTree::Ident(name), _bang, TokenTree::Group(inner)] if name == "concat" => {
                pieces.extend(path_pieces(inner.stream())?);
            }
            [.., TokenTree::Ident(name), _bang, TokenTree::Group(inner)] if name == "env" => {
                pieces.push(Piece::Variable(string_in(&inner.stream().into_iter().next()?)?));
            }
            _ => return None,
        }
    }
    Some(pieces)
}
