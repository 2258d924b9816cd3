//! What every driver runs.
//! It is compiled on the user's machine, once for each kube in the workspace.
//!
//! The arguments are indices of types.

mod answers;

use std::{env, panic};

use answers::say;

/// One type's `crd`, and its `crd_name` if that has a symbol.
pub type Entry<Crd> = (unsafe fn() -> Crd, Option<unsafe fn() -> &'static str>);

/// Renders the types that the arguments name.
///
/// # Safety
/// The entries must be the functions that their types say.
pub unsafe fn serve<Crd>(entries: &[Entry<Crd>], to_json: fn(&Crd) -> String) {
    answers::report_panics();
    answers::exit_with_the_parent();
    for index in env::args().skip(1).filter_map(|arg| arg.parse::<usize>().ok()) {
        let (crd, crd_name) = entries[index];
        if let Some(Ok(name)) =
            crd_name.map(|crd_name| panic::catch_unwind(|| unsafe { crd_name() }))
        {
            say("name", name);
        }
        match panic::catch_unwind(|| to_json(&unsafe { crd() })) {
            Ok(json) => say("crd", &json),
            Err(_) => say("failed", ""),
        }
    }
}

/// Two renderings run within one second, so a default that reads the clock would look stable.
/// The second rendering therefore gets a clock that is over a year ahead.
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64",
    not(target_feature = "crt-static")
))]
mod clock {
    use std::ffi::{c_char, c_void};

    type GetTime = unsafe extern "C" fn(i32, *mut [i64; 2]) -> i32;

    extern "C" {
        fn dlsym(handle: *mut c_void, name: *const c_char) -> Option<GetTime>;
    }

    #[no_mangle]
    unsafe extern "C" fn clock_gettime(clock: i32, time: *mut [i64; 2]) -> i32 {
        const NEXT_LIBRARY: isize = -1;
        const WALL_CLOCK: i32 = 0;
        const AHEAD_SECONDS: i64 = 400 * 86_400 + 3_661;
        let Some(real) = dlsym(NEXT_LIBRARY as *mut c_void, c"clock_gettime".as_ptr()) else {
            return -1;
        };
        let status = real(clock, time);
        if status == 0 && clock == WALL_CLOCK && std::env::var_os("CRD_CHECK_CLOCK_AHEAD").is_some()
        {
            (*time)[0] += AHEAD_SECONDS;
        }
        status
    }
}
