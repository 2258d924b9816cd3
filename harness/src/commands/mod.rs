//! One file for each command: gather, judge, act. They return what to print, and print nothing.

pub mod check;
pub mod diff;
pub mod export;
pub mod fix;
pub mod impact;
pub mod init;
pub mod lint;
pub mod list;
pub mod render;
pub mod round_trip;
pub mod waive;
pub mod workarounds;
