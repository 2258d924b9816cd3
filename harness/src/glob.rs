//! The small pattern languages of `crd-check.toml`. General glob crates give `[*]` a meaning, which field paths need.

use std::collections::BTreeMap;

use regex_automata::meta::Regex;

/// `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let inside = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(last));
    inside.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// A pattern over paths: `*` stays within one step, `**` crosses steps, and `{a,b}` is either.
#[derive(Debug, Clone)]
pub struct PathGlob {
    text: String,
    regex: Option<Regex>,
}

impl PathGlob {
    pub fn new(pattern: &str, separator: char) -> Self {
        let (mut regex, mut rest, mut depth) = (String::new(), pattern, 0);
        while let Some(next) = rest.chars().next() {
            let (piece, length) = match next {
                '[' if rest.starts_with("[*]") => (r"\[\*\]".to_owned(), 3),
                '*' if rest.starts_with("**/") => ("(?:.*/)?".to_owned(), 3),
                '*' if rest.starts_with("**") => (".*".to_owned(), 2),
                '*' => (format!("[^{separator}]*"), 1),
                '{' => ("(?:".to_owned(), 1),
                ',' if depth > 0 => ("|".to_owned(), 1),
                '}' => (")".to_owned(), 1),
                _ => (regex_syntax::escape(&next.to_string()), next.len_utf8()),
            };
            depth += i32::from(next == '{') - i32::from(next == '}');
            regex += &piece;
            rest = &rest[length..];
        }
        let regex = pattern.contains(['*', '{']).then(|| Regex::new(&format!("^(?:{regex})$")).ok()).flatten();
        Self { text: pattern.to_owned(), regex }
    }

    pub fn matches(&self, path: &str) -> bool {
        self.text == path || self.regex.as_ref().is_some_and(|regex| regex.is_match(path))
    }
}

/// A pattern that lists these field paths, with what they share written once.
pub fn covering(paths: &[&str]) -> String {
    let mut by_first_step: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut alternatives = Vec::new();
    for path in paths {
        match path.split_once('.') {
            Some((first, rest)) => by_first_step.entry(first).or_default().push(rest),
            None => alternatives.push((*path).to_owned()),
        }
    }
    alternatives.extend(by_first_step.iter().map(|(first, rests)| format!("{first}.{}", covering(rests))));
    if alternatives.len() == 1 { alternatives.concat() } else { format!("{{{}}}", alternatives.join(",")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_in_a_name_is_any_text() {
        assert!(matches("*.cert-manager.io", "issuers.acme.cert-manager.io") && matches("a*b*c", "abxc"));
        assert!(!matches("*.cert-manager.io", "cert-manager.io") && !matches("ab*ba", "aba"));
    }

    #[test]
    fn a_star_in_a_path_is_one_step() {
        let matches = |pattern, path| PathGlob::new(pattern, '.').matches(path);
        assert!(matches("spec.*.name", "spec.ports[*].name") && matches("spec.**", "spec.a.b"));
        assert!(
            !matches("spec.*", "spec.a.b") && !matches("spec.ports[*]", "spec.ports[x]") && !matches("spec", "spec.a")
        );
    }

    #[test]
    fn a_covering_pattern_matches_its_paths_and_no_sibling() {
        let paths = ["spec.a.x", "spec.a.y", "spec.b[*]", "status"];
        assert_eq!(covering(&paths), "{status,spec.{b[*],a.{x,y}}}");
        let glob = PathGlob::new(&covering(&paths), '.');
        assert!(paths.iter().all(|path| glob.matches(path)) && !glob.matches("spec.a.z"));
    }
}
