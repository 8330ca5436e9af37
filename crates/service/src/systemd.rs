//! Hardened systemd units that run `follow` with a config file.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use osmtide_model::{Error, Result};

use crate::config::Config;

/// The process reads the network and writes a few folders, and needs nothing else.
const HARDENING: &str = "\
ProtectSystem=strict
ProtectHome=read-only
PrivateDevices=yes
NoNewPrivileges=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM
";

/// What the units need to know beyond the config.
#[derive(Clone, Debug)]
pub struct UnitOptions {
    /// The words that start osmtide. The first is an absolute path.
    pub launcher: Vec<PathBuf>,
    /// The config file.
    pub config: PathBuf,
    /// The name of the units, without an ending.
    pub name: String,
    /// Who runs the service. The default is the replica's owner.
    pub user: Option<String>,
    /// Whether to run `follow --once` from a timer, in place of a process that stays.
    pub timer: bool,
}

/// A unit file.
#[derive(Clone, Debug)]
pub struct Unit {
    /// Its name.
    pub name: String,
    /// Its content.
    pub text: String,
}

/// A service, and its timer if one is asked for. They hold paths only, so no secret of the config is copied.
pub fn units(options: &UnitOptions) -> Result<Vec<Unit>> {
    let config = Config::load(&options.config)?;
    let name = plain("unit", &options.name)?;
    let config_file = std::path::absolute(&options.config)?;
    let user = match &options.user {
        Some(user) => plain("user", user)?.to_owned(),
        None => config.replica.metadata().or_else(|_| config_file.metadata())?.uid().to_string(),
    };
    let replica_folder = config.folder().parent().map(Path::to_owned);
    // A renewed cookie is saved by a rename, which takes the jar's folder.
    let jar = config.arguments.update.stream.options().cookie_jar.map(|jar| jar.canonicalize().unwrap_or(jar));
    let mut folders = BTreeSet::from_iter(replica_folder);
    folders.extend(jar.as_deref().and_then(Path::parent).map(Path::to_owned));
    folders.extend(config.followers.iter().flat_map(|(_, task)| task.writes.clone()));

    let program = options.launcher.iter().map(|word| quoted(word)).collect::<Result<Vec<_>>>()?.join(" ");
    let file = quoted(&config_file)?.replace('$', "$$");
    let mut text = format!(
        "[Unit]\nDescription=Keep an OpenStreetMap replica current ({name})\n\
         Wants=network-online.target\nAfter=network-online.target\n\n[Service]\n"
    );
    text += &if options.timer {
        format!("Type=oneshot\nExecStart={program} follow --config {file} --once\n")
    } else {
        format!(
            "Type=notify\nExecStart={program} follow --config {file}\nExecReload=/bin/sh -c 'kill -HUP $MAINPID'\n\
             Restart=on-failure\nRestartSec=30s\nWatchdogSec=2min\n\
             # A PBF is hashed at the start, and the commit in hand is finished at the end.\n\
             TimeoutStartSec=30min\nTimeoutStopSec=15min\nKillMode=mixed\n"
        )
    };
    text += &format!("User={user}\n");
    // The service's user may have another home than the one in which these paths were found.
    let config_text = std::fs::read_to_string(&config_file)?;
    if let Some(home) = std::env::home_dir().filter(|_| ["\"~", "'~"].iter().any(|start| config_text.contains(start))) {
        text += &format!("Environment=HOME={}\n", quoted(&home)?);
    }
    text += "\n";
    // A folder that a follower has yet to make can only be made where its parent may be written.
    let existing = folders
        .iter()
        .map(|folder| folder.ancestors().find(|folder| folder.exists() && folder.parent().is_some()).unwrap_or(folder));
    for folder in BTreeSet::from_iter(existing) {
        text += &format!("ReadWritePaths={}\n", quoted(folder)?);
    }
    let mut needed = folders.iter().chain(&options.launcher).chain([&config_file]);
    // A command may meet another program there, as `osrm-datastore` meets `osrm-routed`.
    let shares_tmp = config.followers.iter().any(|(_, task)| task.runs_command)
        || needed.any(|path| path.starts_with("/tmp") || path.starts_with("/var/tmp"));
    text += if shares_tmp { "ReadWritePaths=/tmp -/var/tmp\n" } else { "PrivateTmp=yes\n" };
    let binds_low_port = config.arguments.listen.is_some_and(|address| (1..1024).contains(&address.port()));
    let capabilities = if binds_low_port { "CAP_NET_BIND_SERVICE" } else { "" };
    text += &format!("CapabilityBoundingSet={capabilities}\nAmbientCapabilities={capabilities}\n{HARDENING}");

    let service = |text| Unit { name: format!("{name}.service"), text };
    if !options.timer {
        return Ok(vec![service(text + "\n[Install]\nWantedBy=multi-user.target\n")]);
    }
    let seconds = config.arguments.interval.as_secs().max(1);
    let text_of_timer = format!(
        "[Unit]\nDescription=Update an OpenStreetMap replica ({name})\n\n\
         [Timer]\nOnActiveSec=1s\nOnUnitInactiveSec={seconds}s\nAccuracySec=1s\n\n[Install]\nWantedBy=timers.target\n"
    );
    Ok(vec![service(text), Unit { name: format!("{name}.timer"), text: text_of_timer }])
}

fn plain<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if !is_plain || name.is_empty() || name.starts_with(['.', '-']) {
        return Err(Error::usage(format_args!("{name:?} cannot name a {what}: use letters, digits, -, _ and .")));
    }
    Ok(name)
}

/// A path as one word of a unit file, where `%` starts a specifier. systemd refuses `..`, so that is resolved.
fn quoted(path: &Path) -> Result<String> {
    let path = if path.iter().any(|part| part == "..") { path.canonicalize()? } else { path.components().collect() };
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    let text = text.ok_or_else(|| Error::usage(format_args!("a unit file cannot hold the path {path:?}")))?;
    let escaped = text.replace('\\', r"\\").replace('"', r#"\""#).replace('%', "%%");
    Ok(if escaped.contains([' ', '\'', '\\', ';']) { format!("\"{escaped}\"") } else { escaped })
}
