//! What `Debug` output suggests. It never shows a fault, since a Rust name can change while the stored name stays.

use serde_json::Value;

/// Its strings, numbers and names. They are sorted, since a `HashMap` has an order of its own.
pub fn words(debug: &str) -> Vec<&str> {
    let is_in_a_word = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let mut words = Vec::new();
    for (position, part) in debug.split('"').enumerate() {
        if position % 2 == 1 {
            words.push(part);
        } else {
            words.extend(part.split(|c| !is_in_a_word(c)).filter(|word| !word.is_empty()));
        }
    }
    words.sort_unstable();
    words
}

/// The words that `debug` has more often than `other`.
pub fn words_beyond(debug: &str, other: &str) -> Vec<String> {
    let mut own = words(debug);
    for word in words(other) {
        if let Ok(position) = own.binary_search(&word) {
            own.remove(position);
        }
    }
    own.into_iter().map(str::to_owned).collect()
}

/// The JSON values that may be shown as these words. A `Duration` is shown as `30s`.
pub fn values_behind(words: &[String]) -> Vec<Value> {
    let number = |word: &String| word.trim_end_matches(char::is_alphabetic).parse::<Value>().ok();
    let numbers = Vec::from_iter(words.iter().filter_map(number));
    let lists = [Value::from(words), Value::from(numbers.clone())];
    words.iter().cloned().map(Value::from).chain(numbers).chain(lists).collect()
}

/// The keys that its fields may have in JSON.
pub fn keys(debug: &str) -> Vec<String> {
    let names = debug.split(": ").filter_map(|before| before.rsplit(' ').next());
    let mut keys = Vec::new();
    for name in names.filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_')) {
        let mut parts = name.split('_');
        let first = parts.next().unwrap_or_default().to_owned();
        let camel_case = parts.fold(first, |mut key, part| {
            let mut letters = part.chars();
            key.extend(letters.next().into_iter().flat_map(char::to_uppercase).chain(letters));
            key
        });
        keys.extend([name.to_owned(), camel_case, name.replace('_', "-")]);
    }
    keys.sort();
    keys.dedup();
    keys
}
