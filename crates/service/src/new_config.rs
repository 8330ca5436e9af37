//! The short, commented `osmtide.toml` that `init` writes.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_formats::{Draft, RealDisk};
use osmtide_model::{Result, redact};

use crate::Config;

/// What a first config says. It has no `Debug`, because it can hold passwords.
#[derive(Default)]
pub struct NewConfig {
    /// The store's file name.
    pub replica: String,
    /// What the store is made of.
    pub sources: Vec<String>,
    /// The index of regions, unless it is the usual one.
    pub index: Option<String>,
    /// The planet's server, unless it is the usual one.
    pub planet_server: Option<String>,
    /// Coarser streams.
    pub catch_up: Vec<String>,
    /// A cookie jar.
    pub cookie: Option<PathBuf>,
    /// Where to serve the page.
    pub listen: Option<String>,
    /// A database to keep in step.
    pub database: Option<String>,
    /// Its Lua style.
    pub style: Option<PathBuf>,
    /// Its mapping.
    pub mapping: Option<PathBuf>,
}

impl NewConfig {
    /// Fails if `follow` would refuse it as `file`.
    pub fn check(&self, file: &Path) -> Result<()> {
        Config::parse(file, &self.text()).map(drop)
    }

    /// Writes it, and tells whether it did. A file that is there is a person's, and stays as it is.
    pub fn write_unless_there(&self, file: &Path) -> Result<bool> {
        let text = self.text();
        if let Ok(present) = fs::read(file) {
            if present != text.as_bytes() {
                tracing::warn!("{} differs from what these options give, and is left as it is", file.display());
            }
            return Ok(false);
        }
        let mut draft = Draft::create(Arc::new(RealDisk), file)?;
        if redact(&text) != text {
            draft.file().set_permissions(Permissions::from_mode(0o600))?;
        }
        draft.write_all(text.as_bytes())?;
        draft.publish().map(|()| true)
    }

    fn text(&self) -> String {
        let mut lines = vec![
            "# Run it with: osmtide follow --config osmtide.toml".to_owned(),
            "format = 1".to_owned(),
            key("replica", &self.replica),
            "\n# What the store is made from if it is missing. To change a store that is there, use `osmtide source`."
                .to_owned(),
            list("sources", &self.sources),
        ];
        lines.extend(self.index.as_ref().map(|index| key("index", index)));
        lines.extend(self.planet_server.as_ref().map(|server| key("planet_server", server)));
        lines.extend(self.cookie.as_ref().map(|jar| path("cookie", jar)));
        if !self.catch_up.is_empty() {
            lines.push("\n# While far behind, go by days and hours.".to_owned());
            lines.push(list("catch_up", &self.catch_up));
        }
        lines.push("\n# When diffs have expired, download a fresh snapshot and repair, at most once a day.".to_owned());
        lines.push("auto_repair = true".to_owned());
        lines.push("\n# The status page, /metrics and /healthz.".to_owned());
        lines.push(
            self.listen.as_ref().map_or_else(|| "# listen = \"127.0.0.1:9187\"".to_owned(), |it| key("listen", it)),
        );
        if let Some(database) = &self.database {
            lines.push("\n[[follower]]".to_owned());
            lines.push(key("kind", "postgis"));
            lines.push(key("database", database));
            lines.extend(self.style.as_ref().map(|style| path("style", style)));
            lines.extend(self.mapping.as_ref().map(|mapping| path("mapping", mapping)));
        }
        lines.join("\n") + "\n"
    }
}

/// A JSON string is also a TOML string.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text.replace("${", "$${")).to_string()
}

fn key(name: &str, value: &str) -> String {
    format!("{name} = {}", quoted(value))
}

fn path(name: &str, value: &Path) -> String {
    key(name, &value.to_string_lossy())
}

fn list(name: &str, values: &[String]) -> String {
    format!("{name} = [{}]", Vec::from_iter(values.iter().map(|value| quoted(value))).join(", "))
}
