//! Rewrites a Go pattern in Rust's dialect, refusing what Go refuses.
//!
//! The two look alike but differ in classes, escapes and braces, so every literal is written as a
//! code point.

const MAX_BYTES: usize = 32 << 10;
const MAX_NESTING: usize = 50;
const GO_MAX_REPEAT: u32 = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unreadable {
    /// Go refuses the pattern, for this reason.
    Invalid(String),
    BeyondLimits,
}

type Result<T> = std::result::Result<T, Unreadable>;

pub fn translate(pattern: &str) -> Result<String> {
    if pattern.len() > MAX_BYTES {
        return Err(Unreadable::BeyondLimits);
    }
    let mut reader = GoPatternReader { rest: pattern };
    let whole = reader.alternatives(0, String::new())?;
    if reader.rest.is_empty() { Ok(whole.text) } else { invalid("unexpected `)`") }
}

fn invalid<T>(cause: impl Into<String>) -> Result<T> {
    Err(Unreadable::Invalid(cause.into()))
}

struct Piece {
    text: String,
    /// The product of the counted repeats nested in it, which Go limits.
    repeats: u32,
}

impl Piece {
    /// Each piece carries its own flags, so that they end where they end in Go.
    fn new(text: &str, flags: &str) -> Self {
        Self { text: format!("(?{flags}:{text})"), repeats: 1 }
    }
}

struct GoPatternReader<'a> {
    rest: &'a str,
}

impl<'a> GoPatternReader<'a> {
    fn alternatives(&mut self, depth: usize, mut flags: String) -> Result<Piece> {
        if depth > MAX_NESTING {
            return Err(Unreadable::BeyondLimits);
        }
        let mut branches: Vec<Vec<Piece>> = Vec::new();
        let (mut pieces, mut after_repeat) = (Vec::<Piece>::new(), false);
        while !self.rest.is_empty() && !self.rest.starts_with(')') {
            if let Some((operator, count)) = self.repeat()? {
                let (Some(last), false) = (pieces.last_mut(), after_repeat) else {
                    return invalid(format!(
                        "`{operator}` has nothing to repeat, or repeats a repeat"
                    ));
                };
                last.text = format!("(?:{}{operator})", last.text);
                last.repeats = last.repeats.saturating_mul(count);
                if last.repeats > GO_MAX_REPEAT {
                    return invalid(format!("repeats multiply to more than {GO_MAX_REPEAT}"));
                }
                after_repeat = true;
                continue;
            }
            after_repeat = false;
            if self.eat("|") {
                branches.push(std::mem::take(&mut pieces));
            } else if self.eat("(") {
                pieces.extend(self.group(depth, &mut flags)?);
            } else if self.eat(r"\Q") {
                let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
                pieces.extend(quoted.chars().map(|c| Piece::new(&literal(c.into()), &flags)));
                self.rest = rest;
            } else {
                pieces.push(Piece::new(&self.atom()?, &flags));
            }
        }
        branches.push(pieces);
        let repeats = branches.iter().flatten().map(|piece| piece.repeats).max().unwrap_or(1);
        let texts: Vec<String> =
            branches.into_iter().map(|b| b.into_iter().map(|piece| piece.text).collect()).collect();
        Ok(Piece { text: format!("(?:{})", texts.join("|")), repeats })
    }

    /// A repeat operator, and the count that it contributes to Go's limit.
    fn repeat(&mut self) -> Result<Option<(&'a str, u32)>> {
        let start = self.rest;
        let mut count = 1;
        if !(self.eat("*") || self.eat("+") || self.eat("?")) {
            let Some((min, max, rest)) = counted_repeat(self.rest) else { return Ok(None) };
            if min > GO_MAX_REPEAT || max.is_some_and(|max| max > GO_MAX_REPEAT || max < min) {
                return invalid(format!("a repeat count is out of order or above {GO_MAX_REPEAT}"));
            }
            count = max.unwrap_or(min.max(1));
            self.rest = rest;
        }
        self.eat("?");
        Ok(Some((&start[..start.len() - self.rest.len()], count)))
    }

    /// What follows a `(`. `None` if it only set flags.
    fn group(&mut self, depth: usize, outer_flags: &mut String) -> Result<Option<Piece>> {
        let mut flags = outer_flags.clone();
        if ["?=", "?!", "?<=", "?<!"].iter().any(|opening| self.rest.starts_with(opening)) {
            return invalid("Go has no lookahead or lookbehind");
        } else if self.eat("?P<") || self.eat("?<") {
            let (name, rest) = self.rest.split_once('>').unwrap_or_default();
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return invalid("a group's name is malformed");
            }
            self.rest = rest;
        } else if self.eat("?") {
            let (letters, rest) = self.rest.split_at(self.rest.find([':', ')']).unwrap_or(0));
            let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
            self.rest = rest;
            let known = on.chars().chain(off.chars()).all(|flag| "imsU".contains(flag));
            if !known || letters.ends_with('-') || !rest.starts_with([':', ')']) {
                return invalid("Go has no such group or flag");
            }
            flags = "imsU"
                .chars()
                .filter(|f| (flags.contains(*f) || on.contains(*f)) && !off.contains(*f))
                .collect();
            if self.eat(")") {
                *outer_flags = flags;
                return Ok(None);
            }
            self.eat(":");
        }
        let inside = self.alternatives(depth + 1, flags)?;
        if self.eat(")") { Ok(Some(inside)) } else { invalid("missing `)`") }
    }

    fn atom(&mut self) -> Result<String> {
        let fixed = [
            (".", "."),
            ("^", "^"),
            ("$", "$"),
            (r"\A", r"\A"),
            (r"\z", r"\z"),
            (r"\b", r"(?-u:\b)"),
            (r"\B", r"(?-u:\B)"),
        ];
        if let Some((_, rust)) = fixed.iter().find(|(go, _)| self.eat(go)) {
            Ok((*rust).to_owned())
        } else if self.eat("[") {
            self.class()
        } else if let Some(class) = self.escaped_class()? {
            Ok(class)
        } else {
            self.character().map(literal)
        }
    }

    fn class(&mut self) -> Result<String> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        let mut members = String::new();
        while members.is_empty() || !self.eat("]") {
            if self.rest.is_empty() {
                return invalid("missing `]`");
            }
            if let Some((name, rest)) =
                self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]"))
            {
                if regex_syntax::ast::ClassAsciiKind::from_name(
                    name.strip_prefix('^').unwrap_or(name),
                )
                .is_none()
                {
                    return invalid(format!("Go has no class `[:{name}:]`"));
                }
                members += &format!("[:{name}:]");
                self.rest = rest;
            } else if let Some(class) = self.escaped_class()? {
                members += &class;
            } else {
                let low = self.character()?;
                let is_range = self.rest.len() > 1 && !self.rest.starts_with("-]") && self.eat("-");
                let high = if is_range { self.character()? } else { low };
                if high < low {
                    return invalid("a range runs backwards");
                }
                members += &format!("{}-{}", literal(low), literal(high));
            }
        }
        Ok(format!("{opening}{members}]"))
    }

    fn escaped_class(&mut self) -> Result<Option<String>> {
        for (letter, members) in [('d', "0-9"), ('s', r"\t\n\f\r "), ('w', "0-9A-Za-z_")] {
            if self.eat(&format!("\\{letter}")) {
                return Ok(Some(format!("[{members}]")));
            } else if self.eat(&format!("\\{}", letter.to_ascii_uppercase())) {
                return Ok(Some(format!("[^{members}]")));
            }
        }
        let negated = self.eat(r"\P");
        if !negated && !self.eat(r"\p") {
            return Ok(None);
        }
        let name = match self.rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            Some((name, rest)) => {
                self.rest = rest;
                name.to_owned()
            }
            None => self.next().into_iter().collect(),
        };
        let caret = if negated == name.starts_with('^') { "" } else { "^" };
        match unicode_class(name.strip_prefix('^').unwrap_or(&name)) {
            Some(class) => Ok(Some(format!("[{caret}{class}]"))),
            None => invalid(format!("Go has no Unicode class `{name}`")),
        }
    }

    fn character(&mut self) -> Result<u32> {
        let escaped = self.eat("\\");
        let Some(c) = self.next() else { return invalid("a trailing backslash") };
        let digits = |text: &str, radix| {
            text.chars().all(|c| c.is_digit(radix)).then(|| u32::from_str_radix(text, radix).ok())
        };
        let octal_follows = self.rest.chars().take(2).take_while(|c| c.is_digit(8)).count();
        Ok(match c {
            _ if !escaped || (c.is_ascii() && !c.is_ascii_alphanumeric()) => c.into(),
            '0'..='7' if c == '0' || octal_follows > 0 => {
                let (more, rest) = self.rest.split_at(octal_follows);
                self.rest = rest;
                digits(&format!("{c}{more}"), 8).flatten().unwrap_or(0)
            }
            '1'..='9' => return invalid("Go has no backreferences"),
            'x' => {
                let braced = self.rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
                let (hex, rest) =
                    braced.or_else(|| self.rest.split_at_checked(2)).unwrap_or_default();
                self.rest = rest;
                match digits(hex, 16).flatten().filter(|code| *code <= u32::from(char::MAX)) {
                    Some(code) => code,
                    None => return invalid(r"a malformed `\x` escape"),
                }
            }
            'a' => 7,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            _ => return invalid(format!("Go has no escape `\\{c}`")),
        })
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }
}

/// `{2}`, `{2,}` or `{2,5}`, and what follows. Any other brace is a literal in Go.
fn counted_repeat(text: &str) -> Option<(u32, Option<u32>, &str)> {
    let number = |digits: &str| {
        let plain = !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit());
        (plain && (digits == "0" || !digits.starts_with('0')))
            .then(|| digits.parse().unwrap_or(u32::MAX))
    };
    let (inside, rest) = text.strip_prefix('{')?.split_once('}')?;
    match inside.split_once(',') {
        None => Some((number(inside)?, number(inside), rest)),
        Some((min, "")) => Some((number(min)?, None, rest)),
        Some((min, max)) => Some((number(min)?, Some(number(max)?), rest)),
    }
}

/// Go knows the short category names and the long script names, and only as Unicode capitalises
/// them.
fn unicode_class(name: &str) -> Option<String> {
    const SHORT_SCRIPTS: [&str; 9] =
        ["Ahom", "Cham", "Kawi", "Lisu", "Miao", "Modi", "Newa", "Thai", "Toto"];
    let capitalised = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_uppercase())
            && word.chars().skip(1).all(|c| c.is_ascii_lowercase())
    };
    let class = match name {
        "Any" => r"\p{Any}".to_owned(),
        // Surrogates are no characters in Rust, so the class is empty.
        "Cs" => r"\P{Any}".to_owned(),
        "Cn" | "Lc" => return None,
        _ if !name.split('_').all(capitalised) && name != "SignWriting" => return None,
        _ if name.len() <= 2 && name != "Yi" => format!(r"\p{{gc={name}}}"),
        _ if name.len() == 4 && !SHORT_SCRIPTS.contains(&name) => return None,
        _ => format!(r"\p{{sc={name}}}"),
    };
    regex_syntax::parse(&class).is_ok().then_some(class)
}

fn literal(code: u32) -> String {
    // No string holds a surrogate, so its nearest character stands in for it.
    format!(r"\x{{{:x}}}", char::from_u32(code).map_or(0xd7ff, u32::from))
}
