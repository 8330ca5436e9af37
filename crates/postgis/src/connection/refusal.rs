//! Why a server, or a pooler before it, turned a connection down, and what mends that.

use std::error::Error as _;
use std::io;

use osmtide_model::{Error, ErrorKind};
use postgres::error::SqlState;
use rustls::CertificateError;

use crate::fault::{fault, remedy};
use crate::mapping::quoted;

pub(super) fn explain(error: postgres::Error, database: &str, user: &str) -> Error {
    let [database, user] = [database, user].map(quoted);
    let words = error.as_db_error().map_or("", |error| error.message());
    let code = error.code();
    let (kind, hint) = if is_tls_refusal(&error) {
        (ErrorKind::Authentication, tls_hint(tls_cause(&error)).to_owned())
    } else if is_login_refusal(&error) && words.contains("certificate") {
        (ErrorKind::Authentication, "give the sslcert and sslkey of this user".to_owned())
    } else if is_login_refusal(&error) {
        let hint = "check the user, and give the password in the URL, PGPASSWORD or ~/.pgpass";
        (ErrorKind::Authentication, hint.to_owned())
    } else if code == Some(&SqlState::INVALID_CATALOG_NAME) {
        (ErrorKind::Database, remedy(format_args!("CREATE DATABASE {database} OWNER {user}")))
    } else if code == Some(&SqlState::INSUFFICIENT_PRIVILEGE) {
        (ErrorKind::Authentication, remedy(format_args!("GRANT CONNECT ON DATABASE {database} TO {user}")))
    } else if words.starts_with("no such database") {
        (ErrorKind::Database, "add it to the [databases] of PgBouncer".to_owned())
    } else if words.starts_with("unsupported startup parameter") {
        (ErrorKind::Database, "leave options and PGOPTIONS unset, and set them with ALTER ROLE".to_owned())
    } else {
        return fault(error);
    };
    fault(error).with_kind(kind).with_hint(hint)
}

/// Whether the next kind of connection that `sslmode` allows is worth a try.
pub(super) fn is_about_encryption(error: &postgres::Error) -> bool {
    is_tls_refusal(error)
        || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
        || error.as_db_error().is_some_and(|error| error.message() == "SSL required")
}

fn tls_cause(error: &postgres::Error) -> Option<&rustls::Error> {
    error.source()?.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref()
}

/// Whether the handshake failed by either side's decision, not by a broken connection. The library's errors show
/// their kind only in their text.
fn is_tls_refusal(error: &postgres::Error) -> bool {
    let is_io = error.source().is_some_and(|cause| cause.is::<io::Error>());
    if is_io { tls_cause(error).is_some() } else { error.to_string().contains("TLS") }
}

fn tls_hint(cause: Option<&rustls::Error>) -> &'static str {
    match cause {
        Some(rustls::Error::InvalidCertificate(cause)) => match cause {
            CertificateError::Revoked => "a revocation list names the server's certificate or its issuer: replace it",
            CertificateError::UnknownRevocationStatus | CertificateError::ExpiredRevocationList => {
                "sslcrl, sslcrldir or ~/.postgresql/root.crl needs a current list from each authority of the chain"
            }
            CertificateError::NotValidForName => "give as host a name that the server's certificate has",
            _ => "check sslrootcert and the server's certificate",
        },
        Some(rustls::Error::AlertReceived(_)) => {
            "check that the server takes sslcert's certificate and the TLS version"
        }
        _ => "check sslmode, sslrootcert and the server's certificate",
    }
}

/// PgBouncer gives all its refusals one code, so only their words tell them apart.
fn is_login_refusal(error: &postgres::Error) -> bool {
    match error.as_db_error() {
        Some(error) if *error.code() == SqlState::PROTOCOL_VIOLATION => {
            ["authentication failed", "no such user", "login rejected"].iter().any(|it| error.message().contains(it))
        }
        Some(error) => error.code().code().starts_with("28"),
        None => ["authentication error", "invalid configuration"].contains(&error.to_string().as_str()),
    }
}
