//! Reaching a database as libpq would, and trying again when the connection is lost.

mod certificate;
mod files;
mod refusal;
mod revocation;
mod servers;
mod settings;
mod tls;
mod verifier;

use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, thread};

use osmtide_model::{Error, ErrorKind, Result, format_duration};
use postgres::config::SslMode;
use postgres::{Client, Config};

use self::servers::{DatabaseHost, Role};
use self::settings::Settings;
use self::tls::Tls;
use crate::fault::fault;

const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Where a database is, and how to log in. It is shown without its password.
pub struct Database {
    settings: Settings,
    /// What all servers share.
    config: Config,
    servers: Vec<DatabaseHost>,
    roles: &'static [Role],
    timeout: Duration,
    name: String,
    user: String,
}

/// How long to go on when the database cannot be reached, or the connection is lost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retries {
    /// The attempts after the first.
    pub count: u32,
    /// The first wait. Each is twice the one before, up to 30 seconds.
    pub wait: Duration,
}

impl Database {
    /// Reads a URL, `key=value` words or a database's name, and takes the rest from the `PG*` variables.
    pub fn new(address: &str) -> Result<Self> {
        let settings = Settings::resolve(address)?;
        let user = match settings.get("user") {
            Some(user) => user.to_owned(),
            None => whoami::username().map_err(|_| Error::usage("the database's address names no user"))?,
        };
        let name = settings.get("dbname").unwrap_or(&user).to_owned();
        let mut config = shared_config(&settings)?;
        config.user(&user).dbname(&name);
        let timeout = match settings.get("connect_timeout").map_or(Ok(10), str::parse::<i32>) {
            Ok(..=0) => Duration::MAX,
            Ok(seconds) => Duration::from_secs(seconds.unsigned_abs().into()),
            Err(_) => return Err(Error::usage("connect_timeout is not a number of seconds")),
        };
        let servers = DatabaseHost::list(&settings)?;
        let roles = Role::wanted(&settings)?;
        // A mistake is told now, and not at the first connection.
        Tls::new(&settings, servers.iter().all(DatabaseHost::is_socket))?;
        Ok(Self { settings, config, servers, roles, timeout, name, user })
    }

    /// Does `work` on a new connection, and all over again on another if that is lost.
    pub(crate) fn attempt<T>(&self, retries: Retries, mut work: impl FnMut(&mut Client) -> Result<T>) -> Result<T> {
        let Retries { mut count, mut wait } = retries;
        loop {
            match self.connect().and_then(|mut client| work(&mut client)).map_err(|error| error.at(self)) {
                Err(error) if error.kind() == ErrorKind::Network && count > 0 => {
                    tracing::warn!("{error}; trying again in {}", format_duration(wait));
                    thread::sleep(wait);
                    count -= 1;
                    wait = wait.saturating_mul(2).min(LONGEST_WAIT);
                }
                Err(error) if error.kind() == ErrorKind::Network && error.hint().is_none() => {
                    return Err(error.with_hint("check that the server is up and at this address, and try again"));
                }
                outcome => return outcome,
            }
        }
    }

    fn connect(&self) -> Result<Client> {
        let mut outcome = Err(Error::usage("its address names no host"));
        for role in self.roles {
            for server in &self.servers {
                outcome = self
                    .connect_for_transactions(server)
                    .and_then(|mut client| role.require(&mut client).map(|()| client));
                if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Network) {
                    return outcome;
                }
            }
        }
        outcome
    }

    /// PgBouncer in statement mode answers a `BEGIN` with its refusal, and closes. If both arrive together, the client
    /// library tells only of the close, which would pass for a network fault. So it is asked again.
    fn connect_for_transactions(&self, server: &DatabaseHost) -> Result<Client> {
        let mut attempts_left = 10;
        loop {
            let mut client = self.connect_to(server)?;
            match client.transaction().and_then(postgres::Transaction::rollback) {
                Err(error) if error.is_closed() && attempts_left > 0 => attempts_left -= 1,
                outcome => return outcome.map(|()| client).map_err(fault),
            }
        }
    }

    fn connect_to(&self, server: &DatabaseHost) -> Result<Client> {
        let mut config = self.config.clone();
        config.host(&server.host).port(server.port);
        server.address.map(|address| config.hostaddr(address));
        self.password(server)?.map(|password| config.password(password));
        let tls = Tls::new(&self.settings, server.is_socket())?;
        let mut modes = tls.attempts;
        let mut first_error = None;
        loop {
            config.ssl_mode(*modes.split_off_first().unwrap_or(&SslMode::Require));
            match self.within_timeout(config.clone(), &tls)? {
                Ok(client) => return Ok(client),
                Err(error) if !modes.is_empty() && refusal::is_about_encryption(&error) => {
                    first_error = Some(fault(error));
                }
                Err(error) => {
                    let error = refusal::explain(error, &self.name, &self.user);
                    return Err(match first_error.filter(|first| first.to_string() != error.to_string()) {
                        Some(first) => error.at(format_args!("{first}; and on a second try")),
                        None => error,
                    });
                }
            }
        }
    }

    /// The library's own timeout ends with the TCP handshake, so a silent server would be waited for without end.
    fn within_timeout(&self, config: Config, tls: &Tls) -> Result<Result<Client, postgres::Error>> {
        let (sender, receiver) = mpsc::channel();
        let connector = tls.connector.clone();
        thread::spawn(move || sender.send(config.connect(connector)).is_ok());
        let silent = |_| Error::new(ErrorKind::Network, format_args!("no answer in {}", format_duration(self.timeout)));
        receiver.recv_timeout(self.timeout).map_err(silent)
    }

    fn password(&self, server: &DatabaseHost) -> Result<Option<String>> {
        if let Some(password) = self.settings.get("password") {
            return Ok(Some(password.to_owned()));
        }
        let Some(file) = self.settings.file("passfile", ".pgpass") else { return Ok(None) };
        files::password(&file, [server.password_host(), &server.port.to_string(), &self.name, &self.user])
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let servers = Vec::from_iter(self.servers.iter().map(DatabaseHost::to_string));
        write!(f, "database {:?} at {}", self.name, servers.join(", "))
    }
}

/// The settings that the library reads as libpq does.
fn shared_config(settings: &Settings) -> Result<Config> {
    let application = settings.get("fallback_application_name").unwrap_or("osmtide");
    // Keepalives end the wait for a server that has vanished.
    let words = [
        ("application_name", Some(application)),
        ("channel_binding", None),
        ("keepalives", None),
        ("keepalives_count", Some("6")),
        ("keepalives_idle", Some("60")),
        ("keepalives_interval", Some("10")),
        ("load_balance_hosts", None),
        ("options", None),
        ("sslnegotiation", None),
        ("tcp_user_timeout", None),
    ];
    let words = words.into_iter().filter_map(|(key, default)| {
        // To libpq a zero means the system's default, which the system itself refuses.
        let value = settings.get(key).or(default).filter(|value| !key.starts_with("keepalives_") || *value != "0")?;
        let value = value.replace('\\', r"\\").replace('\'', r"\'");
        Some(format!("{}='{value}' ", key.replace("_count", "_retries")))
    });
    String::from_iter(words).parse().map_err(|error| fault(error).with_kind(ErrorKind::Usage))
}
