//! Attributes, flattened: `#[cfg_attr(c, serde(a, b = "x"))]` is two, each with the condition `c`.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

use super::{Cfg, Enabled};

/// Their attributes hold no others.
const PLAIN_TOOLS: [&str; 6] = ["derive", "garde", "kube", "schemars", "serde", "validate"];

#[derive(Debug, Clone)]
pub struct Attr {
    /// `serde`, `kube`, `derive` and so on; empty for one that stands alone, such as
    /// `#[path = ".."]`.
    pub tool: String,
    pub key: String,
    pub value: Option<String>,
    /// What follows the tool, without spaces.
    arguments: String,
    pub cfg: Cfg,
    pub is_active: bool,
    /// The line and column where it starts, and where it ends.
    pub start: (usize, usize),
    pub end: (usize, usize),
}

#[derive(Debug, Default)]
pub struct Attrs(Vec<Attr>);

impl Attr {
    pub fn may_constrain(&self) -> bool {
        ["cel_validate", "garde", "schemars", "validate", "x_kube"].contains(&self.tool.as_str())
    }

    /// As in `schemars(with="Vec<String>")`.
    pub fn text(&self) -> String {
        format!("{}({})", self.tool, self.arguments)
    }
}

impl Attrs {
    /// The attributes, and the condition that `#[cfg]` and `#[test]` put on their item.
    pub fn read(attributes: &[syn::Attribute]) -> (Self, Cfg) {
        let (mut attrs, mut cfg) = (Self::default(), Cfg::default());
        for attribute in attributes {
            let Some(name) = attribute
                .path()
                .segments
                .last()
                .map(|last| &last.ident)
                .filter(|name| *name != "doc")
            else {
                continue;
            };
            let mut tokens = vec![TokenTree::Ident(name.clone())];
            match &attribute.meta {
                syn::Meta::List(list) => tokens.push(
                    proc_macro2::Group::new(Delimiter::Parenthesis, list.tokens.clone()).into(),
                ),
                syn::Meta::NameValue(syn::MetaNameValue {
                    value: syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }),
                    ..
                }) => {
                    tokens.push(text.token().into());
                }
                _ => {}
            }
            attrs.add(&tokens, &Cfg::default(), &mut cfg);
        }
        (attrs, cfg)
    }

    fn add(&mut self, tokens: &[TokenTree], condition: &Cfg, item_cfg: &mut Cfg) {
        let name = last_name(tokens);
        let parts = match tokens.last() {
            Some(TokenTree::Group(group)) => split_at_commas(group.stream()),
            _ => Vec::new(),
        };
        match (name.as_str(), parts.as_slice()) {
            ("cfg", [predicate]) if *condition == Cfg::default() => {
                *item_cfg = item_cfg.and(&Cfg::parse(predicate))
            }
            ("test" | "rstest" | "bench", _) => {
                *item_cfg = item_cfg.and(&Cfg::Other("test".into()))
            }
            ("cfg_attr", [predicate, inner @ ..]) => {
                let condition = condition.and(&Cfg::parse(predicate));
                inner.iter().for_each(|tokens| self.add(tokens, &condition, item_cfg));
            }
            (_, []) => self.0.extend(attr("", tokens, condition)),
            _ if PLAIN_TOOLS.contains(&name.as_str()) => {
                self.0.extend(parts.iter().filter_map(|part| attr(&name, part, condition)));
            }
            // A macro's attribute may hold others, as `#[versioned(crd(kind = ".."))]` does.
            _ => {
                for part in &parts {
                    self.0.extend(attr(&name, part, condition));
                    if matches!(part[..], [TokenTree::Ident(_), TokenTree::Group(_)])
                        && last_name(part) != "derive"
                    {
                        self.add(part, condition, &mut Cfg::default());
                    }
                }
            }
        }
    }

    pub fn configure(&mut self, enabled: &Enabled) {
        self.0.iter_mut().for_each(|attr| attr.is_active = attr.cfg.holds(enabled) != Some(false));
    }

    /// Including those that the build's features leave out.
    pub fn written(&self) -> impl Iterator<Item = &Attr> {
        self.0.iter()
    }

    pub fn active(&self) -> impl Iterator<Item = &Attr> {
        self.written().filter(|attr| attr.is_active)
    }

    pub fn get(&self, tool: &str, key: &str) -> Option<&Attr> {
        self.active().find(|attr| attr.tool == tool && attr.key == key)
    }

    pub fn has(&self, tool: &str, key: &str) -> bool {
        self.get(tool, key).is_some()
    }

    /// schemars reads serde's attributes, and lets its own override them.
    pub fn for_schema(&self, key: &str) -> Option<&Attr> {
        self.get("schemars", key).or_else(|| self.get("serde", key))
    }

    /// The value in `#[kube]`, or in the attribute that a macro will write that from: the one with
    /// the `group`.
    pub fn for_kube(&self, key: &str) -> Option<&str> {
        let stand_in = || self.get(&self.active().find(|attr| attr.key == "group")?.tool, key);
        self.get("kube", key).or_else(stand_in)?.value.as_deref()
    }

    /// Whether it has attributes that add validation to a schema.
    pub fn may_constrain(&self) -> bool {
        self.active().any(Attr::may_constrain)
    }

    pub fn value_for_schema(&self, key: &str) -> Option<&str> {
        self.for_schema(key)?.value.as_deref()
    }

    /// Whether the schema comes from somewhere other than the Rust type.
    pub fn replaces_schema(&self) -> bool {
        ["with", "schema_with", "from", "try_from"].iter().any(|key| self.for_schema(key).is_some())
    }
}

fn attr(tool: &str, tokens: &[TokenTree], cfg: &Cfg) -> Option<Attr> {
    let arguments: String =
        tokens.iter().map(ToString::to_string).collect::<String>().split_whitespace().collect();
    let key = match tool {
        "derive" | "" => last_name(tokens),
        _ => arguments.split(['=', '(']).next()?.to_owned(),
    };
    let value = match tokens {
        // Of `rename(serialize = .., deserialize = ..)`, the schema follows what is read.
        [_, TokenTree::Group(group)] => split_at_commas(group.stream())
            .iter()
            .find(|part| last_name(part) == "deserialize")
            .and_then(|part| string_in(part.last()?)),
        [_, TokenTree::Punct(sign), rest @ ..] if sign.as_char() == '=' => rest
            .first()
            .and_then(string_in)
            .or_else(|| Some(rest.iter().map(ToString::to_string).collect())),
        _ => tokens.last().and_then(string_in),
    };
    let (start, end) = (start_of(tokens.first()?.span()), end_of(tokens.last()?.span()));
    Some(Attr {
        tool: tool.to_owned(),
        key,
        value,
        arguments,
        cfg: cfg.clone(),
        is_active: true,
        start,
        end,
    })
}

pub fn start_of(span: Span) -> (usize, usize) {
    (span.start().line, span.start().column)
}

pub fn end_of(span: Span) -> (usize, usize) {
    (span.end().line, span.end().column)
}

/// The last name of the path that the tokens start with.
fn last_name(tokens: &[TokenTree]) -> String {
    let in_path = |token: &&TokenTree| {
        matches!(token, TokenTree::Ident(_))
            || matches!(token, TokenTree::Punct(p) if p.as_char() == ':')
    };
    tokens.iter().take_while(in_path).last().map(ToString::to_string).unwrap_or_default()
}

pub fn split_at_commas(stream: TokenStream) -> Vec<Vec<TokenTree>> {
    let tokens: Vec<_> = stream.into_iter().collect();
    let parts =
        tokens.split(|token| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ','));
    parts.filter(|part| !part.is_empty()).map(<[_]>::to_vec).collect()
}

pub fn string_in(token: &TokenTree) -> Option<String> {
    let TokenTree::Literal(literal) = token else { return None };
    match syn::Lit::new(literal.clone()) {
        syn::Lit::Str(text) => Some(text.value()),
        _ => None,
    }
}
