//! What the user types to start us, so that advice names a command that they have.

#[derive(Clone, Copy)]
pub enum Invocation {
    /// `cargo crd-check`, which is how all advice is written.
    Installed,
    Xtask,
}

impl Invocation {
    /// Only for advice: any other text may be the user's own.
    pub fn respell(self, advice: &mut String) {
        if let Self::Xtask = self {
            *advice = advice.replace("`cargo crd-check", "`cargo xtask crd-check");
        }
    }
}
