//! Hints that fit one replica and one way of starting. The update loop knows neither, so its hints are general.

use std::path::{Path, PathBuf};

use osmtide_formats::Content;
use osmtide_model::{Error, ErrorKind};
use osmtide_replication::EXPIRED_HINT;
use osmtide_store::AnyReplica;

use crate::arguments::as_keys;

const TRY_AGAIN: &str = "try again later";

/// How the program was started, and so how a person changes an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub(crate) has_config: bool,
    /// Whether it stays, or updates once.
    pub(crate) is_service: bool,
}

impl Invocation {
    /// As a command with flags, such as `update`.
    pub const COMMAND: Self = Self { has_config: false, is_service: false };

    fn restart(self) -> &'static str {
        if self.is_service { " and restart the service" } else { "" }
    }
}

/// What a person can do about the faults of one replica's updates.
#[derive(Clone, Debug)]
pub struct Remedies {
    replica: PathBuf,
    start: Invocation,
    cookie_jar: Option<PathBuf>,
}

impl Remedies {
    /// The remedies for this replica, whose stream may take a cookie jar.
    pub fn new(replica: &Path, start: Invocation, cookie_jar: Option<PathBuf>) -> Self {
        Self { replica: replica.to_owned(), start, cookie_jar }
    }

    /// The error, with a hint that can be followed to the letter.
    pub fn fit(&self, error: Error) -> Error {
        match self.hint(&error) {
            Some(hint) => error.with_hint(hint),
            None => error,
        }
    }

    /// Like [`Self::fit`], for a command that only looks at the replica, and so lacks the flags of `update`.
    pub fn fit_for_reader(&self, error: Error) -> Error {
        if error.command_hint() != Some(EXPIRED_HINT) {
            return error;
        }
        let catch_up = format!("osmtide update {} --catch-up URL", self.quoted());
        let afresh = self.start_afresh("");
        error.with_hint(format_args!("{afresh}; or run `{catch_up}` with a coarser stream that reaches further back"))
    }

    fn hint(&self, error: &Error) -> Option<String> {
        let general = error.command_hint().unwrap_or(TRY_AGAIN);
        let is_service = self.start.is_service;
        let meanwhile =
            if is_service { general.replace(TRY_AGAIN, "the service keeps trying") } else { general.into() };
        let mirror = self.with_option("--server", "name a mirror");
        Some(match error.kind() {
            ErrorKind::Expired if general == EXPIRED_HINT => {
                let catch_up = self.with_option("--catch-up", "name a coarser stream that reaches further back");
                format!("{}; or {catch_up}", self.start_afresh(""))
            }
            ErrorKind::Expired if general.contains("--wind-back") => {
                let margin = self.with_option("--wind-back", "give a smaller margin");
                format!("if no upload took that long, {margin}; otherwise {}", self.start_afresh(""))
            }
            ErrorKind::Missing | ErrorKind::Unreadable if error.to_string().contains(".osc.gz") => {
                let afresh = self.start_afresh(" that is later than this diff");
                format!("{meanwhile}. If it lasts, tell the publisher, or {mirror}. To get past it, {afresh}")
            }
            _ if self.start == Invocation::COMMAND => return None,
            ErrorKind::Network => {
                format!("{meanwhile}. If it lasts, check the network and the proxy variables, or {mirror}")
            }
            ErrorKind::Authentication => match &self.cookie_jar {
                Some(jar) => format!("renew the cookie jar {}, which needs no restart", jar.display()),
                None => {
                    let login = self.with_option("--cookie", "name a cookie jar");
                    format!(
                        "{login}; or {}",
                        self.with_option("--server", "give a URL that holds the user and the password")
                    )
                }
            },
            ErrorKind::Damage if general.contains("--rebase") => format!(
                "restore it from a backup or, if the change was meant, run `osmtide update {} --rebase`",
                self.quoted()
            ),
            // A whole command, which keeps its flags.
            _ if general.contains("run: ") => {
                let (condition, command) = general.split_once("run: ")?;
                format!("{}; or, {condition}run `{command}`", self.with_option("--server", "name the right stream"))
            }
            _ if names_flags(general) && self.start.has_config => {
                format!("{}; change the config{}", as_keys(general), self.start.restart())
            }
            _ if names_flags(general) => format!("{general}; change the flags{}", self.start.restart()),
            _ => error.command_hint().map(|_| meanwhile)?,
        })
    }

    /// A snapshot in a store's place would destroy the store, and a history cannot be repaired from one.
    fn start_afresh(&self, which: &str) -> String {
        if is_history(&self.replica) {
            return format!("download a fresh history file{which}, and move it to {}", self.quoted());
        }
        format!("download a fresh snapshot{which}, and run `osmtide repair {} --from SNAPSHOT`", self.quoted())
    }

    fn with_option(&self, flag: &str, what: &str) -> String {
        let option = if self.start.has_config { format!("the key {}", as_keys(flag)) } else { flag.to_owned() };
        format!("{what} with {option}{}", self.start.restart())
    }

    fn quoted(&self) -> String {
        let path = self.replica.to_string_lossy();
        shlex::try_quote(&path).map_or_else(|_| path.to_string(), Into::into)
    }
}

/// Whether the replica is a history file, which no snapshot can repair.
pub(crate) fn is_history(replica: &Path) -> bool {
    let replica = AnyReplica::at(replica);
    !replica.is_store() && replica.read_objects(|_, content, _| Ok(content == Content::History)).unwrap_or(false)
}

/// A follower's hints are written for the command that does its work `by_hand`, and name flags that a config lacks.
pub(crate) fn for_follower(error: &Error, by_hand: Option<&str>) -> Error {
    match error.command_hint().filter(|hint| names_flags(hint)).zip(by_hand) {
        Some((hint, command)) if !hint.contains(command) => error.clone().with_hint(format_args!(
            "{hint} (run `{command}` by hand for that, with this follower's keys as its flags; the service can stay up)"
        )),
        _ => error.clone(),
    }
}

fn names_flags(hint: &str) -> bool {
    as_keys(hint) != hint
}
