//! The servers that an address lists, and what `target_session_attrs` asks of the one that is taken.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;

use osmtide_model::{Error, ErrorKind, Result};
use postgres::Client;

use super::settings::Settings;
use crate::fault::fault;

const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

pub(super) struct DatabaseHost {
    /// A name, an address or the folder of a socket.
    pub(super) host: String,
    pub(super) address: Option<IpAddr>,
    pub(super) port: u16,
}

impl DatabaseHost {
    /// At least one.
    pub(super) fn list(settings: &Settings) -> Result<Vec<Self>> {
        let list = |key| settings.get(key).map_or_else(Vec::new, |list| list.split(',').map(str::trim).collect());
        let [hosts, addresses, ports] = ["host", "hostaddr", "port"].map(list);
        let count = hosts.len().max(addresses.len()).max(1);
        if ![&hosts, &addresses].iter().all(|list| [0, count].contains(&list.len()))
            || ![0, 1, count].contains(&ports.len())
        {
            return Err(Error::usage("the database's lists of host, hostaddr and port differ in length"));
        }
        let socket = SOCKET_FOLDERS.into_iter().find(|folder| Path::new(folder).is_dir()).unwrap_or("localhost");
        let server = |index: usize| {
            let [host, address, port] = [hosts.get(index), addresses.get(index), ports.get(index).or(ports.first())]
                .map(|item| item.copied().filter(|item| !item.is_empty()));
            let host = host.or(address).unwrap_or(socket).to_owned();
            let address = address.map(str::parse).transpose();
            let port = port.map_or(Ok(5432), str::parse);
            Ok(Self {
                host,
                address: address.map_err(|_| Error::usage("hostaddr is not an IP address"))?,
                port: port.map_err(|_| Error::usage("the database's port is not a number up to 65535"))?,
            })
        };
        (0..count).map(server).collect()
    }

    pub(super) fn is_socket(&self) -> bool {
        self.host.starts_with('/') && self.address.is_none()
    }

    /// The host as the password file has it.
    pub(super) fn password_host(&self) -> &str {
        if SOCKET_FOLDERS.contains(&self.host.as_str()) { "localhost" } else { &self.host }
    }
}

impl fmt::Display for DatabaseHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// A kind of server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

impl Role {
    /// What to look for among all servers, in turn.
    pub(super) fn wanted(settings: &Settings) -> Result<&'static [Self]> {
        Ok(match settings.get("target_session_attrs").unwrap_or("any") {
            "any" => &[Self::Any],
            "read-write" => &[Self::ReadWrite],
            "read-only" => &[Self::ReadOnly],
            "primary" => &[Self::Primary],
            "standby" => &[Self::Standby],
            "prefer-standby" => &[Self::Standby, Self::Any],
            _ => {
                let known = "any, read-write, read-only, primary, standby or prefer-standby";
                return Err(Error::usage(format_args!("target_session_attrs must be {known}")));
            }
        })
    }

    /// A server of another kind fails as one that is down does, since a failover may be under way.
    pub(super) fn require(self, client: &mut Client) -> Result<()> {
        let (test, otherwise) = match self {
            Self::Any => return Ok(()),
            Self::ReadWrite => ("current_setting('transaction_read_only') = 'off'", "the session is read-only"),
            Self::ReadOnly => ("current_setting('transaction_read_only') = 'on'", "the session is not read-only"),
            Self::Primary => ("NOT pg_catalog.pg_is_in_recovery()", "the server is a standby"),
            Self::Standby => ("pg_catalog.pg_is_in_recovery()", "the server is not a standby"),
        };
        if client.query_typed_one(&format!("SELECT {test}"), &[]).map_err(fault)?.get(0) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Network, otherwise).with_hint("list a server that fits target_session_attrs"))
    }
}
