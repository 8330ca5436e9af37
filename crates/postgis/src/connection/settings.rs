//! libpq's connection settings: from a URL or `key=value` words, then a service file, then the environment.
//!
//! No error quotes the text, since any part of a mistyped one may be a password.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use osmtide_model::{Error, Result};
use percent_encoding::percent_decode_str;

use super::files;

/// Each keyword that is understood, with its variable if it has one.
const KEYWORDS: &[(&str, &str)] = &[
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("client_encoding", ""),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("fallback_application_name", ""),
    ("gssencmode", "PGGSSENCMODE"),
    ("gsslib", ""),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("keepalives", ""),
    ("keepalives_count", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("krbsrvname", ""),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcompression", ""),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslpassword", ""),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("tcp_user_timeout", ""),
    ("user", "PGUSER"),
];

/// Checks that osmtide cannot make, each with the value that asks for it, if not all do. To pass over them would make
/// a connection less safe than its user thinks.
const UNSUPPORTED: [(&str, Option<&str>); 4] =
    [("gssencmode", Some("require")), ("require_auth", None), ("requirepeer", None), ("sslcertmode", Some("require"))];

/// It has no `Debug`, because it can hold a password.
#[derive(Clone, Default)]
pub(super) struct Settings(BTreeMap<&'static str, String>);

impl Settings {
    pub(super) fn resolve(text: &str) -> Result<Self> {
        let mut settings = Self::parse(text)?;
        if let Some(service) = settings.get("service").map(str::to_owned).or_else(|| env::var("PGSERVICE").ok()) {
            settings.fill(Self::of(files::service(&service)?)?);
        }
        let variables = KEYWORDS.iter().filter(|(_, variable)| !variable.is_empty());
        settings.fill(Self(variables.filter_map(|&(key, name)| Some((key, env::var(name).ok()?))).collect()));
        if env::var("PGREQUIRESSL").is_ok_and(|flag| flag.starts_with('1')) {
            settings.0.entry("sslmode").or_insert_with(|| "require".to_owned());
        }
        let is_asked_for = |(key, only): &(&str, Option<&str>)| {
            settings.get(key).is_some_and(|value| only.is_none_or(|only| value == only))
        };
        match UNSUPPORTED.into_iter().find(is_asked_for) {
            Some((key, _)) => Err(Error::usage(format_args!("osmtide does not support the connection setting {key}"))
                .with_hint("leave it and its variable unset, and secure the connection with sslmode=verify-full")),
            None => Ok(settings),
        }
    }

    /// An empty value counts as none.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The file that a setting names, or else its default below the home folder, if that exists.
    pub(super) fn file(&self, key: &str, default: &str) -> Option<PathBuf> {
        self.get(key).map(PathBuf::from).or_else(|| files::at_home(default))
    }

    fn fill(&mut self, defaults: Self) {
        for (key, value) in defaults.0 {
            self.0.entry(key).or_insert(value);
        }
    }

    fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        Self::of(match text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://")) {
            Some(rest) => url(rest)?,
            None if text.is_empty() => Vec::new(),
            None if !text.contains(['=', ':', '@']) => vec![("dbname".to_owned(), text.to_owned())],
            None => words(text)?,
        })
    }

    fn of(pairs: Vec<(String, String)>) -> Result<Self> {
        let mut settings = Self::default();
        for (key, value) in pairs {
            let (key, value) = match (key.as_str(), value.as_str()) {
                ("ssl", "true") => ("sslmode", "require"),
                ("requiressl", flag) => ("sslmode", if flag.starts_with('1') { "require" } else { "prefer" }),
                pair => pair,
            };
            let Some((key, _)) = KEYWORDS.iter().find(|(known, _)| *known == key) else {
                let known = Vec::from_iter(KEYWORDS.iter().map(|(key, _)| *key)).join(", ");
                return Err(malformed("it has an unknown setting").with_hint(format_args!("the settings are {known}")));
            };
            if value.contains('\0') {
                return Err(malformed("it holds a NUL character"));
            }
            settings.0.insert(key, value.to_owned());
        }
        Ok(settings)
    }
}

fn malformed(why: &str) -> Error {
    Error::usage(format_args!("the database's address cannot be read: {why}"))
        .with_hint("write postgresql://USER:PASSWORD@HOST:PORT/NAME with / @ ? & percent-encoded, or host=… dbname=…")
}

/// What follows the scheme. Unlike other URLs it may list several hosts, and leave out any part.
fn url(text: &str) -> Result<Vec<(String, String)>> {
    let (login, rest) = match text.split('/').next().and_then(|authority| authority.rfind('@')) {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => ("", text),
    };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, name) = rest.split_once('/').unwrap_or((rest, ""));
    let swallows_query = login.split_once('?').is_some_and(|(_, after)| after.contains('='));
    if name.contains('@') || swallows_query {
        return Err(malformed("it has an @ after the host"));
    }
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
    let hosts = hosts.join(",");
    let ports = ports.join(",");
    let mut pairs = vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", name)];
    pairs.retain(|(key, value)| !value.is_empty() && (*key != "port" || value.contains(|next| next != ',')));
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        pairs.push(parameter.split_once('=').ok_or_else(|| malformed("a parameter has no value"))?);
    }
    let decode = |text| percent_decode_str(text).decode_utf8().map_err(|_| malformed("it is not UTF-8 once decoded"));
    pairs.into_iter().map(|(key, value)| Ok((decode(key)?.into_owned(), decode(value)?.into_owned()))).collect()
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, port)) => (host, port.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn words(mut text: &str) -> Result<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    while !text.is_empty() {
        let pair = text.split_once('=').filter(|(key, _)| !key.contains(':'));
        let (key, rest) = pair.ok_or_else(|| malformed("it is neither a postgresql:// URL nor key=value words"))?;
        let rest = rest.trim_start();
        let mut value = String::new();
        let is_quoted = rest.starts_with('\'');
        let mut characters = rest[usize::from(is_quoted)..].chars();
        loop {
            match characters.next() {
                None if is_quoted => return Err(malformed("a quote is not closed")),
                None => break,
                Some('\'') if is_quoted => break,
                Some(space) if space.is_ascii_whitespace() && !is_quoted => break,
                Some('\\') => value.extend(characters.next()),
                Some(character) => value.push(character),
            }
        }
        pairs.push((key.trim_end().to_owned(), value));
        text = characters.as_str().trim_start();
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libpqs_forms_are_read() {
        for (text, expected) in [
            ("postgresql://", ""),
            ("gis", "dbname=gis"),
            ("postgres://me:p%2Fw@x@db:6/a%20b", "dbname=a b|host=db|password=p/w@x|port=6|user=me"),
            ("postgresql://[::1]:7,b/x?ssl=true", "dbname=x|host=::1,b|port=7,|sslmode=require"),
            ("postgresql:///x?host=/run/pg&user=a@b", "dbname=x|host=/run/pg|user=a@b"),
            ("postgresql://%2Frun%2Fpg/x", "dbname=x|host=/run/pg"),
            (r"host = db password='a \'b\\' user=c\ d port=''", r"host=db|password=a 'b\|port=|user=c d"),
        ] {
            let pairs = Settings::parse(text).unwrap().0.into_iter().map(|(key, value)| format!("{key}={value}"));
            assert_eq!(Vec::from_iter(pairs).join("|"), expected);
        }
    }
}
