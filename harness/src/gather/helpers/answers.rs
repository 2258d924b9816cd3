//! How both runtimes answer.
//! Each answer is a line that starts with `MARK`, since the user's code may print too.

use std::{io::Write, panic};

const MARK: &str = "@@crd-check";

pub fn say(kind: &str, text: &str) {
    let line = format!("\n{MARK} {kind} {}\n", text.replace(['\n', '\r'], " "));
    let _ = std::io::stdout().write_all(line.as_bytes());
}

/// The hook runs even with `panic = "abort"`.
pub fn report_panics() {
    panic::set_hook(Box::new(|info| {
        let payload = info.payload();
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        if let Some(at) = info.location() {
            say("panic-at", &format!("{}:{}", at.file(), at.line()));
        }
        say("panic", text.unwrap_or("no message"));
    }));
}

/// The user's code may loop for ever, and whoever would end it may be killed first.
pub fn exit_with_the_parent() {
    #[cfg(unix)]
    {
        use std::{os::unix::process::parent_id, process, thread, time::Duration};

        let parent = parent_id();
        thread::spawn(move || {
            while parent_id() == parent {
                thread::sleep(Duration::from_millis(200));
            }
            process::exit(1)
        });
    }
}
