//! How large a document may be. The limits keep memory under 2 GB and recursion shallow.

use super::Flaw;

pub const MAX_FILE_BYTES: usize = 128 << 20;
pub const MAX_DEPTH: usize = 256;
const MAX_COLLECTIONS: usize = 1_000_000;
const MAX_VALUES: usize = 4_000_000;
const MAX_ALIASED_VALUES: usize = 200_000;
const MAX_ALIASED_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    pub collections: usize,
    pub values: usize,
    pub text_bytes: usize,
}

impl Size {
    pub fn add(&mut self, other: Self) {
        self.collections += other.collections;
        self.values += other.values;
        self.text_bytes += other.text_bytes;
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            collections: self.collections - earlier.collections,
            values: self.values - earlier.values,
            text_bytes: self.text_bytes - earlier.text_bytes,
        }
    }

    /// The limit on what was passed, for the size of a whole document.
    pub fn excess(self) -> Option<String> {
        if self.collections > MAX_COLLECTIONS {
            Some(format!(
                "the document is too large: over the limit of {MAX_COLLECTIONS} mappings and lists"
            ))
        } else {
            (self.values > MAX_VALUES).then(|| {
                format!("the document is too large: over the limit of {MAX_VALUES} values")
            })
        }
    }

    /// Checks the size of all that anchors and aliases have copied.
    pub fn check_aliased(self, line: usize) -> Result<(), Flaw> {
        if self.values <= MAX_ALIASED_VALUES && self.text_bytes <= MAX_ALIASED_BYTES {
            return Ok(());
        }
        let megabytes = MAX_ALIASED_BYTES >> 20;
        let cause = format!(
            "excessive aliasing: aliases expand past the limit of {MAX_ALIASED_VALUES} values or {megabytes} MiB"
        );
        Err(Flaw::new(line, cause, "use fewer aliases within aliases"))
    }
}

pub fn too_large(line: usize, excess: String) -> Flaw {
    Flaw::new(line, excess, "split it into several documents")
}

pub fn too_deep(line: usize) -> Flaw {
    Flaw::new(
        line,
        format!("the nesting is deeper than the limit of {MAX_DEPTH} levels"),
        "flatten the document",
    )
}
