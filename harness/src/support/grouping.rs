//! Grouping that keeps the order.

use std::{collections::HashMap, hash::Hash};

/// In the order in which the keys first appear.
pub fn group<K: Hash + Eq, T>(keyed: impl IntoIterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut groups: HashMap<K, (usize, Vec<T>)> = HashMap::new();
    for (key, item) in keyed {
        let position = groups.len();
        groups.entry(key).or_insert((position, Vec::new())).1.push(item);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, (position, _))| *position);
    groups.into_iter().map(|(key, (_, items))| (key, items)).collect()
}

/// Each item once, where it first appears.
pub fn distinct<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    group(items.into_iter().map(|item| (item, ()))).into_iter().map(|(item, _)| item).collect()
}
