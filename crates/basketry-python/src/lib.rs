//! The native part of the Python package: keyword arguments to options, Arrow streams, and exceptions.

mod arrow_stream;
mod mlxtend;
mod objects;
mod operations;
mod runner;
mod values;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs one of the three commands, and returns its exit code.
#[pyfunction]
fn run_command(py: Python, name: &str, arguments: Vec<OsString>) -> u8 {
    let run = match name {
        "dmdb" => basketry_cli::dmdb::run,
        "assoc" => basketry_cli::assoc::run,
        _ => basketry_cli::rulegen::run,
    };
    py.detach(|| run(arguments))
}

/// Returns the bytes that this process can still use.
#[pyfunction]
fn get_available_memory() -> u64 {
    let mut system = sysinfo::System::new().expect("the system is supported");
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(container)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::mlxtend::{create_frozensets, list_splits};
    #[pymodule_export]
    use super::operations::{list_keywords, run_operation};
    #[pymodule_export]
    use super::values::{Columns, Database, Model, Table};
    #[pymodule_export]
    use super::{get_available_memory, run_command};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
