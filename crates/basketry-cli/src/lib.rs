//! The three commands, as functions that the binaries and the Python wheel call. Their flags also define Python's arguments.

pub mod args;
pub mod assoc;
pub mod dmdb;
pub mod filter_args;
pub mod findings_summary;
pub mod keywords;
pub mod process;
pub mod rulegen;
pub mod summary;

mod allocator;
mod command_line;
mod progress;
mod signals;
