//! Tokens to a tree, with macros recognised. The limits keep every later walk of the tree shallow.

use std::{iter::Peekable, vec};

use super::{
    CompileError,
    ast::{Access, Element, Expr, Literal, Loop, LoopKind},
    lex::{Token, lex},
    signatures,
    types::RESERVED_WORDS,
};

/// The server's own limit.
const MAX_CHARACTERS: usize = 100_000;
const MAX_DEPTH: usize = 200;

/// Binary operators, loosest first.
const PRECEDENCE: [&[&str]; 5] =
    [&["||"], &["&&"], &["==", "!=", "<", "<=", ">", ">=", "in"], &["+", "-"], &["*", "/", "%"]];

type Result<T> = std::result::Result<T, CompileError>;

pub fn parse(source: &str) -> Result<Expr> {
    if source.chars().count() > MAX_CHARACTERS {
        return Err(CompileError::Invalid(format!(
            "it is longer than the limit of {MAX_CHARACTERS} characters"
        )));
    }
    let tokens = lex(source).or_else(syntax_error)?;
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), depth: 0 };
    let expr = parser.expression()?;
    if parser.tokens.peek().is_some() {
        return parser.expected("an operator");
    }
    if is_deeper_than(&expr, MAX_DEPTH) { too_deep() } else { Ok(expr) }
}

fn syntax_error<T>(cause: String) -> Result<T> {
    Err(CompileError::Invalid(format!("syntax error: {cause}")))
}

fn too_deep<T>() -> Result<T> {
    Err(CompileError::NotChecked(format!("it nests deeper than the limit of {MAX_DEPTH} levels")))
}

fn is_deeper_than(expr: &Expr, limit: usize) -> bool {
    limit == 0 || expr.children().into_iter().any(|child| is_deeper_than(child, limit - 1))
}

/// A minus belongs to the number after it, so that the least int64 can be written.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Plus = 1,
    Minus = -1,
}

struct Parser {
    tokens: Peekable<vec::IntoIter<Token>>,
    depth: usize,
}

impl Parser {
    fn expression(&mut self) -> Result<Expr> {
        let outer = self.depth;
        self.descend()?;
        let mut expr = self.binary(0)?;
        if self.eat("?") {
            let then = self.binary(0)?;
            self.expect(":")?;
            expr = Expr::call("?:", vec![expr, then, self.expression()?]);
        }
        self.depth = outer;
        Ok(expr)
    }

    fn binary(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.unary() };
        let outer = self.depth;
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            self.descend()?;
            left = Expr::call(operator, vec![left, self.binary(level + 1)?]);
        }
        self.depth = outer;
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let Some(operator) = ["!", "-"].into_iter().find(|operator| self.eat(operator)) else {
            return self.member(Sign::Plus);
        };
        let mut is_odd = true;
        while self.eat(operator) {
            is_odd = !is_odd;
        }
        let is_number =
            matches!(self.tokens.peek(), Some(Token::Int(_) | Token::Literal(Literal::Double(_))));
        if is_odd && operator == "-" && is_number {
            return self.member(Sign::Minus);
        }
        let operand = self.member(Sign::Plus)?;
        Ok(if is_odd { Expr::call(operator, vec![operand]) } else { operand })
    }

    fn member(&mut self, sign: Sign) -> Result<Expr> {
        let outer = self.depth;
        let mut expr = self.primary(sign)?;
        loop {
            if self.eat(".") {
                let access = if self.eat("?") { Access::Optional } else { Access::Plain };
                let name = self.word()?;
                expr = if access == Access::Plain && self.eat("(") {
                    method(expr, name, self.arguments()?)?
                } else {
                    Expr::Select { operand: Box::new(expr), field: name, access }
                };
            } else if self.eat("[") {
                let operator = if self.eat("?") { "[?]" } else { "[]" };
                expr = Expr::call(operator, vec![expr, self.expression()?]);
                self.expect("]")?;
            } else if expr.dotted().is_some() && self.eat("{") {
                return Err(CompileError::NotChecked("it builds a protobuf message".into()));
            } else {
                self.depth = outer;
                return Ok(expr);
            }
            self.descend()?;
        }
    }

    fn primary(&mut self, sign: Sign) -> Result<Expr> {
        if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            return Ok(inner);
        } else if self.eat("[") {
            return self.entries("]").map(Expr::List);
        } else if self.eat("{") {
            return self.entries("}").map(Expr::Map);
        }
        match self.tokens.next_if(|token| matches!(token, Token::Int(_) | Token::Literal(_))) {
            Some(Token::Int(magnitude)) => {
                match i64::try_from(i128::from(magnitude) * sign as i128) {
                    Ok(int) => Ok(Expr::Literal(Literal::Int(int))),
                    Err(_) => syntax_error(format!("{magnitude} does not fit an int")),
                }
            }
            Some(Token::Literal(Literal::Double(double))) if sign == Sign::Minus => {
                Ok(Expr::Literal(Literal::Double(-double)))
            }
            Some(Token::Literal(literal)) => Ok(Expr::Literal(literal)),
            _ => self.name_or_call(),
        }
    }

    fn name_or_call(&mut self) -> Result<Expr> {
        self.eat(".");
        let name = self.word()?;
        if RESERVED_WORDS.contains(&name.as_str()) {
            return syntax_error(format!("`{name}` is a reserved word"));
        }
        if !self.eat("(") {
            return Ok(Expr::Name(name));
        }
        match (name.as_str(), self.arguments()?.as_slice()) {
            ("has", [Expr::Select { operand, field, access: Access::Plain }]) => {
                Ok(Expr::Has { operand: operand.clone(), field: field.clone() })
            }
            ("has", _) => syntax_error("`has` takes one field, as in `has(self.name)`".into()),
            (_, args) => Ok(Expr::call(&name, args.to_vec())),
        }
    }

    fn arguments(&mut self) -> Result<Vec<Expr>> {
        let mut args = Vec::new();
        while !self.eat(")") {
            if !args.is_empty() && !self.eat(",") {
                return self.expected("`)`");
            }
            args.push(self.expression()?);
        }
        Ok(args)
    }

    fn entries(&mut self, closing: &str) -> Result<Vec<Element>> {
        let mut entries = Vec::new();
        while !self.eat(closing) {
            let optional = self.eat("?");
            let (mut key, mut value) = (None, self.expression()?);
            if closing == "}" {
                self.expect(":")?;
                key = Some(std::mem::replace(&mut value, self.expression()?));
            }
            entries.push(Element { key, value, optional });
            if !self.eat(",") {
                self.expect(closing)?;
                break;
            }
        }
        Ok(entries)
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { too_deep() } else { Ok(()) }
    }

    fn word(&mut self) -> Result<String> {
        match self.tokens.next_if(|token| matches!(token, Token::Word(_))) {
            Some(Token::Word(word)) => Ok(word),
            _ => self.expected("a name or a value"),
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.tokens.next_if(|token| matches!(token, Token::Symbol(own) if *own == symbol)).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { self.expected(&format!("`{symbol}`")) }
    }

    fn expected<T>(&mut self, what: &str) -> Result<T> {
        let found = match self.tokens.peek() {
            None => "the end".to_owned(),
            Some(Token::Symbol(symbol)) => format!("`{symbol}`"),
            Some(Token::Word(word)) => format!("`{word}`"),
            Some(_) => "a literal".to_owned(),
        };
        syntax_error(format!("expected {what}, found {found}"))
    }
}

/// `receiver.name(args)`: a macro, a function in a namespace such as `sets`, or a method.
fn method(receiver: Expr, name: String, mut args: Vec<Expr>) -> Result<Expr> {
    let (kind, bound) = match (name.as_str(), args.len()) {
        ("all", count @ (2 | 3)) => (LoopKind::All, count - 1),
        ("exists", count @ (2 | 3)) => (LoopKind::Exists, count - 1),
        ("exists_one", count @ (2 | 3)) | ("existsOne", count @ 3) => {
            (LoopKind::ExistsOne, count - 1)
        }
        ("map", 2 | 3) | ("filter", 2) => (LoopKind::ToList, 1),
        ("transformList", 3 | 4) => (LoopKind::ToList, 2),
        ("transformMap", 3 | 4) => (LoopKind::ToMap, 2),
        ("transformMapEntry", 3 | 4) => (LoopKind::ToMapEntries, 2),
        ("optMap", 2) => (LoopKind::OptMap, 1),
        ("optFlatMap", 2) => (LoopKind::OptFlatMap, 1),
        _ => {
            let qualified = receiver.dotted().map(|namespace| format!("{namespace}.{name}"));
            if let Some(function) =
                qualified.filter(|function| !signatures::of(function).is_empty())
            {
                return Ok(Expr::call(&function, args));
            }
            args.insert(0, receiver);
            return Ok(Expr::Call { function: name, args, is_method: true });
        }
    };
    let mut variables = Vec::new();
    for variable in args.drain(..bound) {
        match variable {
            Expr::Name(variable) if !variables.contains(&variable) => variables.push(variable),
            _ => {
                return syntax_error(format!(
                    "the variables of `{name}` must be distinct, simple names"
                ));
            }
        }
    }
    if name == "filter" {
        args.push(Expr::Name(variables[0].clone()));
    }
    let body = args.remove(args.len() - 1);
    Ok(Expr::Loop(Box::new(Loop { kind, range: receiver, variables, filter: args.pop(), body })))
}
