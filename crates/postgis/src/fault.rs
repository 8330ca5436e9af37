//! What a failure of the database means, and the statement that mends it.

use std::error::Error as _;
use std::fmt::Display;
use std::io;

use osmtide_model::{Error, ErrorKind, Result};

/// The hint where the tables cannot be carried on.
pub(crate) const REBUILD: &str = "to replace what the tables hold, run `osmtide postgis sync` with --rebuild";

/// The server's words, with a kind that tells whether another attempt can help.
pub(crate) fn fault(error: postgres::Error) -> Error {
    let Some(refusal) = error.as_db_error() else {
        let cause = error.source().map_or_else(String::new, |cause| format!(": {cause}"));
        return Error::new(ErrorKind::Network, format_args!("{error}{cause}"));
    };
    let code = refusal.code().code();
    let is_statement_pool = refusal.message().contains("statement pooling mode");
    let kind = match code.get(..2) {
        _ if is_statement_pool => ErrorKind::Database,
        // The server has ended a transaction that was idle or long.
        _ if ["25P03", "25P04"].contains(&code) => ErrorKind::Network,
        _ if code == "42501" => ErrorKind::Authentication,
        _ if code == "55P03" => ErrorKind::Locked,
        Some("28") => ErrorKind::Authentication,
        // A broken connection, a deadlock, a lack of resources, a shutdown, a failed disk.
        Some("08" | "40" | "53" | "57" | "58") => ErrorKind::Network,
        _ => ErrorKind::Database,
    };
    let detail = refusal.detail().map_or_else(String::new, |detail| format!(" ({detail})"));
    let error = Error::new(kind, format_args!("{}{detail}", refusal.message()));
    match code {
        "57014" => error.with_hint("if that was a timeout, raise statement_timeout for this user"),
        "25P03" => error.with_hint("raise idle_in_transaction_session_timeout for this user"),
        "25P04" => error.with_hint("raise transaction_timeout for this user"),
        _ if is_statement_pool => error.with_hint("set PgBouncer's pool_mode to transaction or session"),
        "25006" => error.with_hint("name the primary server, and turn default_transaction_read_only off"),
        _ => error,
    }
}

/// [`fault`] for an error that travelled through `Write`.
pub(crate) fn copy_fault(error: io::Error) -> Error {
    error.downcast().map_or_else(|error| Error::new(ErrorKind::Network, error), fault)
}

pub(crate) fn remedy(statement: impl Display) -> String {
    format!("have an administrator run: {statement};")
}

pub(crate) trait OrGrant {
    /// If a privilege was missing, and no earlier call knew better, names the statement that gives it.
    fn or_grant(self, statement: impl Display) -> Self;
}

impl<T> OrGrant for Result<T> {
    fn or_grant(self, statement: impl Display) -> Self {
        self.map_err(|error| match (error.kind(), error.hint()) {
            (ErrorKind::Authentication, None) => error.with_hint(remedy(statement)),
            _ => error,
        })
    }
}
