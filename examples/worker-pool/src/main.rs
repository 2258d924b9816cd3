//! An operator with no library: its CRD is in a private module of the binary.

mod pool;

use std::io;

/// Reads a WorkerPool as JSON, and says how many workers its queue calls for.
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pool: pool::WorkerPool = serde_json::from_reader(io::stdin())?;
    let waiting = pool.status.as_ref().map_or(0, |status| status.waiting_jobs);
    println!("{}", pool.spec.workers_for(waiting));
    Ok(())
}
