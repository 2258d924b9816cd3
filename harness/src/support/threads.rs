//! Threads with room for the nesting that our limits allow, even in a debug build.

use std::{
    num::NonZero,
    panic,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

const STACK_BYTES: usize = 64 << 20;

pub fn on_a_deep_stack<T: Send>(run: impl FnOnce() -> T + Send) -> T {
    both(|| (), run).1
}

/// Runs `here` on this thread and `beside` on another.
pub fn both<A, B: Send>(here: impl FnOnce() -> A, beside: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let other = builder.spawn_scoped(scope, beside).expect("the system allows another thread");
        (here(), other.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
    })
}

/// Maps on as many threads as there are cores, and keeps the order.
pub fn map<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    fn spread<U: Send>(threads: usize, drain: &(impl Fn() -> Vec<U> + Sync)) -> Vec<U> {
        if threads <= 1 {
            return drain();
        }
        let (mut own, others) = both(drain, || spread(threads - 1, drain));
        own.extend(others);
        own
    }
    let next = AtomicUsize::new(0);
    let drain = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect()
    };
    let mut results =
        spread(thread::available_parallelism().map_or(1, NonZero::get).min(items.len()), &drain);
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
