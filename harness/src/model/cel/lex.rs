//! Splits an expression into tokens.

use super::ast::Literal;

#[derive(Debug, Clone, PartialEq)]
pub enum Token {
    Symbol(&'static str),
    Word(String),
    /// Without its sign, so that the parser can read the least int64.
    Int(u64),
    Literal(Literal),
}

const SYMBOLS: [&str; 24] = [
    "&&", "||", "==", "!=", "<=", ">=", "<", ">", "!", "+", "-", "*", "/", "%", "?", ":", ".", ",",
    "(", ")", "[", "]", "{", "}",
];

const CONTROL_ESCAPES: [(char, char); 7] = [
    ('a', '\u{7}'),
    ('b', '\u{8}'),
    ('t', '\t'),
    ('n', '\n'),
    ('v', '\u{b}'),
    ('f', '\u{c}'),
    ('r', '\r'),
];

pub fn lex(source: &str) -> Result<Vec<Token>, String> {
    let (mut tokens, mut rest) = (Vec::new(), source);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', '\r', '\u{c}']);
        let Some(first) = rest.chars().next() else { return Ok(tokens) };
        let (word, after_word) = split_while(rest, |c| c.is_ascii_alphanumeric() || c == '_');
        let (token, after) = if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, rest)| rest);
            continue;
        } else if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            number(rest)?
        } else if after_word.starts_with(['"', '\''])
            && ["", "r", "b", "br"].contains(&&*word.to_lowercase())
        {
            quoted(after_word, word.contains(['r', 'R']), word.contains(['b', 'B']))?
        } else if !word.is_empty() {
            (keyword(word), after_word)
        } else {
            let symbol = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol));
            let symbol = symbol.ok_or_else(|| format!("unexpected `{first}`"))?;
            (Token::Symbol(symbol), &rest[symbol.len()..])
        };
        tokens.push(token);
        rest = after;
    }
}

fn keyword(word: &str) -> Token {
    match word {
        "true" | "false" => Token::Literal(Literal::Bool(word == "true")),
        "null" => Token::Literal(Literal::Null),
        "in" => Token::Symbol("in"),
        _ => Token::Word(word.to_owned()),
    }
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

fn number(text: &str) -> Result<(Token, &str), String> {
    let after_digits = |text| {
        Some(split_while(text, |c| c.is_ascii_digit())).filter(|(d, _)| !d.is_empty()).map(|s| s.1)
    };
    let (radix, body) = text.strip_prefix("0x").map_or((10, text), |body| (16, body));
    let (digits, after_integer) = split_while(body, |c| c.is_digit(radix));
    let after_fraction =
        after_integer.strip_prefix('.').and_then(after_digits).unwrap_or(after_integer);
    let exponent = after_fraction
        .strip_prefix(['e', 'E'])
        .map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    let rest = exponent.and_then(after_digits).unwrap_or(after_fraction);
    let spelled = &text[..text.len() - rest.len()];
    let malformed = || format!("`{spelled}` is not a number that CEL can hold");
    if rest.len() < after_integer.len() {
        let double =
            spelled.parse().ok().filter(|double: &f64| double.is_finite()).ok_or_else(malformed)?;
        return Ok((Token::Literal(Literal::Double(double)), rest));
    }
    let magnitude = u64::from_str_radix(digits, radix).map_err(|_| malformed())?;
    Ok(match rest.strip_prefix(['u', 'U']) {
        Some(rest) => (Token::Literal(Literal::Uint(magnitude)), rest),
        None => (Token::Int(magnitude), rest),
    })
}

fn quoted(text: &str, is_raw: bool, is_bytes: bool) -> Result<(Token, &str), String> {
    let quote =
        ["\"\"\"", "'''"].into_iter().find(|triple| text.starts_with(triple)).unwrap_or(&text[..1]);
    let (mut bytes, mut rest) = (Vec::new(), &text[quote.len()..]);
    while !rest.starts_with(quote) {
        let next = rest.chars().next().filter(|c| quote.len() == 3 || !matches!(c, '\n' | '\r'));
        let mut character = next.ok_or("a string is never closed")?;
        rest = &rest[character.len_utf8()..];
        if character == '\\' && !is_raw {
            let is_byte = is_bytes && !rest.starts_with(['u', 'U']);
            (character, rest) = escape(rest)?;
            if let (true, Ok(byte)) = (is_byte, u8::try_from(character)) {
                bytes.push(byte);
                continue;
            }
        }
        bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
    }
    let literal = if is_bytes {
        Literal::Bytes(bytes)
    } else {
        Literal::String(String::from_utf8_lossy(&bytes).into())
    };
    Ok((Token::Literal(literal), &rest[quote.len()..]))
}

/// The character that the text after a backslash stands for, and what follows.
fn escape(text: &str) -> Result<(char, &str), String> {
    let letter = text.chars().next().unwrap_or(' ');
    let coded = |skip: usize, digits: usize, radix: u32| {
        let code =
            text.get(skip..skip + digits).filter(|code| code.chars().all(|c| c.is_digit(radix)))?;
        Some((char::from_u32(u32::from_str_radix(code, radix).ok()?)?, &text[skip + digits..]))
    };
    let escaped = match letter {
        'x' | 'X' => coded(1, 2, 16),
        'u' => coded(1, 4, 16),
        'U' => coded(1, 8, 16),
        '0'..='3' => coded(0, 3, 8),
        '\\' | '?' | '"' | '\'' | '`' => Some((letter, &text[1..])),
        _ => CONTROL_ESCAPES
            .iter()
            .find(|(own, _)| *own == letter)
            .map(|(_, control)| (*control, &text[1..])),
    };
    escaped.ok_or_else(|| {
        format!(
            "`\\{letter}` is no escape in a CEL string; write a pattern as a raw string, r'...'"
        )
    })
}
