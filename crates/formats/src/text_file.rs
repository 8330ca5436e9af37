//! Reading the small files that users write: configs, mappings, profiles and polygons.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use osmtide_model::{Error, ErrorKind, Result};

/// The bytes of a file of at most `mebibytes`.
pub fn read_bytes(path: &Path, mebibytes: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let limit = mebibytes << 20;
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Error::io("read", path, error))? as u64 > limit {
        let message = format_args!("{} is larger than the limit, {mebibytes} MiB", path.display());
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(bytes)
}

/// The text of a file of at most `mebibytes`, without a byte-order mark.
pub fn read(path: &Path, mebibytes: u64) -> Result<String> {
    let text = String::from_utf8(read_bytes(path, mebibytes)?).map_err(|_| not_text(path))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The error for a file in another encoding.
pub fn not_text(path: &Path) -> Error {
    Error::input(format_args!("{} is not UTF-8 text", path.display())).with_hint("save it as UTF-8")
}

/// The number of the line that holds this byte, from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// A path that such a file gives, with the home folder for a leading `~`.
pub fn from_home(path: &Path) -> Result<PathBuf> {
    let Ok(rest) = path.strip_prefix("~") else { return Ok(path.to_owned()) };
    let home = std::env::home_dir().ok_or_else(|| Error::usage("`~` is the home folder, and this user has none"))?;
    Ok(home.join(rest))
}
