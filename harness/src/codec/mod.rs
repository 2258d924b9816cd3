//! Text and values: YAML, JSON and Helm templates, read with their lines and written back.

pub mod commonmark;
pub mod documents;
pub mod file;
pub mod go_template;
pub mod lines;
pub mod markdown;
pub mod removal;
pub mod saved;
pub mod words;
pub mod yaml;
pub mod yaml_blocks;
