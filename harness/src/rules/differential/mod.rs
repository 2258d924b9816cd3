//! Our model of the API server against the real one, on seeded mutations of the corpora.
//!
//! `CRD_CHECK_FUZZ` makes a run longer, and `CRD_CHECK_SEED` makes it another.

mod mutate;
mod objects;
mod validity;

fn seeded() -> fastrand::Rng {
    fastrand::Rng::with_seed(
        std::env::var("CRD_CHECK_SEED").map_or(1, |seed| seed.parse().unwrap()),
    )
}
