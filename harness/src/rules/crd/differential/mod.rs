//! Our model of the API server against the real one, on seeded mutations of the corpora.
//!
//! `CRD_CHECK_FUZZ` makes a run longer, and `CRD_CHECK_SEED` makes it another.

mod mutate;
mod objects;
mod validity;

use test_apiserver::ApiServer;

use crate::model::{
    crd::text_of,
    server::{Server, Servers},
};

fn seeded() -> fastrand::Rng {
    fastrand::Rng::with_seed(
        std::env::var("CRD_CHECK_SEED").map_or(1, |seed| seed.parse().unwrap()),
    )
}

/// The model of the release that is running.
fn model_of(server: &ApiServer) -> Server {
    let version = server.get("/version").unwrap();
    let servers: Servers = format!("1.{}", text_of(&version["minor"])).parse().unwrap();
    servers.oldest()
}
