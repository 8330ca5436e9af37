//! The native part of the Python package. `osmtide/*.py` is its public face, and `_native.pyi` lists what is here.

mod arrow;
mod choice;
mod error;
mod files;
mod follow;
#[cfg(target_os = "linux")]
mod locks;
mod log;
mod object;
mod process;
mod replica;
mod store;
mod table;
mod task;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the `osmtide` command, and gives its exit code.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>, launcher: Vec<PathBuf>) -> u8 {
    py.detach(|| osmtide::run_command(arguments, Some(launcher)))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::files::{Objects, Writer, file_header, read};
    #[pymodule_export]
    use super::follow::Follower;
    #[pymodule_export]
    use super::log::deliver_warnings;
    #[pymodule_export]
    use super::object::Object;
    #[pymodule_export]
    use super::replica::{import_files, ledger, status, update, verify};
    #[pymodule_export]
    use super::run_command;
    #[pymodule_export]
    use super::store::{Change, Changes, Store, View};
    #[pymodule_export]
    use super::table::{Table, edits, features};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
