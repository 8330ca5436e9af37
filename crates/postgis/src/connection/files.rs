//! libpq's password file and service file.

use std::env;
use std::path::{Path, PathBuf};

use osmtide_formats::text_file;
use osmtide_model::{Error, Result};

/// The file of this name below the home folder, if there is one.
pub(super) fn at_home(name: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(name)).filter(|path| path.exists())
}

/// The password on the first line that fits the host, port, database and user.
pub(super) fn password(file: &Path, wanted: [&str; 4]) -> Result<Option<String>> {
    let Some(metadata) = file.metadata().ok().filter(|metadata| metadata.is_file()) else { return Ok(None) };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        tracing::warn!("the password file {} is not used, because others can read it: chmod it to 600", file.display());
        return Ok(None);
    }
    let fits = |fields: &Vec<String>| fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
    let text = text_file::read(file, 1)?;
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    Ok(lines.map(fields).filter(fits).find_map(|fields| fields.into_iter().nth(4)))
}

fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

/// The settings of a service, from the user's file or else the system's.
pub(super) fn service(name: &str) -> Result<Vec<(String, String)>> {
    let own = env::var_os("PGSERVICEFILE").map(PathBuf::from).or_else(|| at_home(".pg_service.conf"));
    let folder = env::var_os("PGSYSCONFDIR").map_or_else(|| "/etc/postgresql-common".into(), PathBuf::from);
    let heading = format!("[{name}]");
    for file in own.into_iter().chain(Some(folder.join("pg_service.conf")).filter(|file| file.exists())) {
        let text = text_file::read(&file, 1)?;
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        if lines.any(|line| line == heading) {
            let malformed = || Error::input(format_args!("{}: a line of {heading} is not key=value", file.display()));
            let pair = |line: &str| line.split_once('=').map(|(key, value)| (key.trim().into(), value.trim().into()));
            return lines
                .take_while(|line| !line.starts_with('['))
                .map(|line| pair(line).ok_or_else(malformed))
                .collect();
        }
    }
    Err(Error::usage(format_args!("no service file defines {heading}")).with_hint("add it to ~/.pg_service.conf"))
}
