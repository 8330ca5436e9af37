//! What SQLite's errors mean for a store.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use osmtide_model::{Error, ErrorKind};
use rusqlite::ErrorCode;

pub(super) fn damage(path: &Path, what: impl Display) -> Error {
    Error::new(ErrorKind::Damage, format_args!("{} is damaged: {what}", path.display()))
        .with_hint("restore it from a backup, or import a snapshot again")
}

pub(super) fn not_a_store(path: &Path) -> Error {
    Error::input(format_args!("{} is not a store", path.display()))
        .with_hint("make one with `osmtide import FILE STORE`")
}

pub(crate) fn replaced(path: &Path) -> Error {
    Error::new(ErrorKind::Locked, format_args!("another store took the place of {} while it was read", path.display()))
        .with_hint("try again")
}

pub(super) fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    let failed = |kind| Error::new(kind, format_args!("cannot use {}: {error}", path.display()));
    let explained = match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) if is_other_file(path) => not_a_store(path),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed) => {
            failed(ErrorKind::Locked).with_hint("try again when the other program has finished")
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => failed(ErrorKind::Io)
            .with_hint(
                "a reader must be able to read the store with any -wal and -shm files beside it, \
                 and an update to write them and their folder",
            ),
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => {
            failed(ErrorKind::Io).with_hint("check the free space of its disk")
        }
        Some(ErrorCode::TooBig) => failed(ErrorKind::Limit),
        // The statements are fixed, so a missing table or a value of the wrong type is the file's fault too.
        _ => damage(path, error),
    };
    error.sqlite_error().copied().into_iter().fold(explained, Error::with_source)
}

/// Tells text, gzip and PBF from a store whose first bytes are damaged.
fn is_other_file(path: &Path) -> bool {
    let mut start = Vec::new();
    let _unreadable_is_other = File::open(path).and_then(|file| file.take(100).read_to_end(&mut start));
    !start.contains(&0) || start.starts_with(b"\x1f\x8b") || start.windows(9).any(|bytes| bytes == b"OSMHeader")
}
