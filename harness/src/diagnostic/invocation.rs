//! What the user types to start us, so that advice names a command that they have.

use std::{env, sync::LazyLock};

static IS_XTASK: LazyLock<bool> = LazyLock::new(|| {
    env::current_exe().is_ok_and(|program| program.file_stem() == Some("xtask".as_ref()))
});

/// All advice is written for `cargo crd-check`.
pub fn as_invoked(advice: &str) -> String {
    if *IS_XTASK {
        advice.replace("`cargo crd-check", "`cargo xtask crd-check")
    } else {
        advice.to_owned()
    }
}
