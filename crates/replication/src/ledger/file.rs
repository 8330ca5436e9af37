//! The ledger of a PBF: a JSON Lines file beside it. Opening and appending touch only its end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use osmtide_formats::{Digest, Disk};
use osmtide_model::{Error, Result, Sequence, Timestamp};

use super::chain::damage;
use super::{Bookmark, Chain, Commit, Entry, Event, parse_line};
use crate::stream::sha256;
use crate::{Settings, beside};

/// The newest entries, whose chain each run checks. `verify` checks them all.
const CHECKED_AT_START: usize = 256;
const LONGEST_LINE: usize = 1 << 20;
const READ_SIZE: u64 = 64 << 10;

/// A ledger, up to the last batch that took effect.
#[derive(Debug)]
pub struct LedgerFile {
    path: PathBuf,
    /// `None` until there is a file.
    file: Option<File>,
    /// The bytes that took effect. Any further ones are from an interrupted commit.
    length: u64,
    chain: Chain,
    last_commit: Option<Commit>,
    unclosed: Option<Sequence>,
    unclosed_base: Option<Digest>,
    folder_synced: bool,
}

impl LedgerFile {
    /// Reads the end of the ledger of `replica`, whose file has the hash `actual` or does not exist.
    ///
    /// The hash decides about the last batch: the old file's means that it did not take effect.
    pub fn open(replica: &Path, actual: Option<Digest>) -> Result<Self> {
        let path = beside(replica, "ledger");
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            opened => Some(opened.map_err(|error| Error::io("open", &path, error))?),
        };
        let mut ledger = Self {
            path,
            file,
            length: 0,
            chain: Chain::default(),
            last_commit: None,
            unclosed: None,
            unclosed_base: None,
            folder_synced: false,
        };
        ledger.find_end(actual).map_err(|error| error.at(ledger.path.display()))?;
        Ok(ledger)
    }

    fn find_end(&mut self, actual: Option<Digest>) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let mut is_last_batch = true;
        for line in Backwards::new(file, file.metadata()?.len()) {
            let (end, line) = line?;
            if is_torn(&line) {
                continue;
            }
            let entry = parse_line(&line[..line.len() - 1])?;
            let chain = Chain::after(&entry);
            match entry.event {
                Event::Commit(commit)
                    if is_last_batch && commit.old_blake3 == actual && Some(commit.new_blake3) != actual =>
                {
                    is_last_batch = false;
                }
                Event::Commit(commit) => {
                    self.length = end;
                    self.chain = chain;
                    self.last_commit = Some(commit);
                    break;
                }
                Event::Diff(diff) if is_last_batch => self.unclosed = self.unclosed.or(Some(diff.sequence)),
                Event::Base(base) if is_last_batch => self.unclosed_base = Some(base.source.blake3),
                _ => {}
            }
        }
        let anchor = Backwards::new(file, self.length).nth(CHECKED_AT_START).transpose()?;
        let anchor =
            anchor.map(|(end, line)| parse_line(&line).map(|entry| (end, Chain::after(&entry)))).transpose()?;
        let (offset, chain) = anchor.unwrap_or_default();
        self.read_from(offset, chain, |_| Ok(()))
    }

    /// The ledger's own file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The last batch that took effect.
    pub fn last_commit(&self) -> Option<&Commit> {
        self.last_commit.as_ref()
    }

    /// What the replica remembers. It costs reading one line.
    pub fn settings(&self) -> Result<Settings> {
        let (Some(mut file), Some(bookmark)) = (self.file.as_ref(), self.last_commit().and_then(|last| last.settings))
        else {
            return Ok(Settings::default());
        };
        let mut line = Vec::new();
        file.seek(SeekFrom::Start(bookmark.offset))?;
        BufReader::new(file.take(LONGEST_LINE as u64)).read_until(b'\n', &mut line)?;
        match parse_line(&line).map(|entry| entry.event) {
            Ok(Event::Settings(settings)) if sha256(&line) == bookmark.sha256 => Ok(settings),
            _ => Err(damage("the entry with the replica's settings was changed or moved").at(self.path.display())),
        }
    }

    /// The last diff of entries at the end that no commit closes.
    pub fn unclosed(&self) -> Option<Sequence> {
        self.unclosed
    }

    /// The hash of a base among the entries at the end that no commit closes.
    pub fn unclosed_base(&self) -> Option<Digest> {
        self.unclosed_base
    }

    /// Checks the whole chain, and gives each entry that took effect to `visit`, oldest first.
    pub fn read(&self, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        // The visitor's own errors are not about this file.
        let mut stopped = false;
        let result = self.read_from(0, Chain::default(), |entry| visit(entry).inspect_err(|_| stopped = true));
        result.map_err(|error| if stopped { error } else { error.at(self.path.display()) })
    }

    fn read_from(&self, mut offset: u64, mut chain: Chain, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        let Some(mut file) = self.file.as_ref() else { return Ok(()) };
        file.seek(SeekFrom::Start(offset))?;
        let mut lines = BufReader::with_capacity(READ_SIZE as usize, file);
        let mut line = Vec::new();
        loop {
            line.clear();
            offset += lines.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line)? as u64;
            let took_effect = offset <= self.length && !line.is_empty();
            if !took_effect && is_torn(&line) {
                return Ok(());
            }
            let entry = chain.accept(&line[..line.len() - 1])?;
            if took_effect {
                visit(entry)?;
            }
        }
    }

    /// The entries that took effect, newest first.
    pub fn recent(&self) -> impl Iterator<Item = Result<Entry>> {
        let lines = self.file.iter().flat_map(|file| Backwards::new(file, self.length));
        lines.map(|line| parse_line(&line?.1).map_err(|error| error.at(self.path.display())))
    }

    /// Removes what an interrupted commit left. The caller must hold the replica's lock.
    pub fn cut_unfinished(&self, disk: &dyn Disk) -> Result<()> {
        let cut = || {
            if self.file.as_ref().map(File::metadata).transpose()?.is_some_and(|file| file.len() > self.length) {
                let file = File::options().write(true).open(&self.path)?;
                disk.truncate(&file, &self.path, self.length)?;
                disk.sync(&file, &self.path)?;
            }
            Ok(())
        };
        cut().map_err(|error| Error::io("cut the unfinished end of", &self.path, error))
    }

    /// Appends a batch and makes it durable. The caller renames the new file afterwards.
    pub fn append(&mut self, disk: &dyn Disk, events: Vec<Event>, mut commit: Commit, now: Timestamp) -> Result<()> {
        let mut chain = self.chain;
        let mut lines = String::new();
        commit.settings = self.last_commit().and_then(|last| last.settings);
        for event in events {
            let is_settings = matches!(event, Event::Settings(_));
            let line = chain.append(event, now) + "\n";
            if is_settings {
                commit.settings =
                    Some(Bookmark { offset: self.length + lines.len() as u64, sha256: sha256(line.as_bytes()) });
            }
            lines += &line;
        }
        lines += &(chain.append(Event::Commit(commit.clone()), now) + "\n");
        let write = || {
            let file = File::options().read(true).append(true).create(true).open(&self.path)?;
            // A rename that an earlier process did not live to sync must be durable before a later batch is.
            if !self.folder_synced {
                disk.sync_folder_of(&self.path)?;
            }
            disk.write(&file, &self.path, lines.as_bytes())?;
            disk.sync(&file, &self.path).map(|()| file)
        };
        self.file = Some(write().map_err(|error| Error::io("append to", &self.path, error))?);
        self.length += lines.len() as u64;
        self.chain = chain;
        self.last_commit = Some(commit);
        self.folder_synced = true;
        Ok(())
    }
}

/// Reads a ledger apart from its replica: a PBF's ledger file, or what `ledger --json` printed. It checks the chain.
pub fn read_copy(path: &Path) -> Result<Vec<Entry>> {
    let failed = |error| Error::io("read", path, error);
    let mut lines = BufReader::new(File::open(path).map_err(failed)?);
    let mut entries = Vec::new();
    let mut chain = Chain::default();
    let mut line = Vec::new();
    loop {
        line.clear();
        if lines.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line).map_err(failed)? == 0 {
            break;
        }
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if text.is_empty() {
            continue;
        }
        match chain.accept(text) {
            Ok(entry) => entries.push(entry),
            Err(_) if entries.is_empty() && !text.starts_with(br#"{"format":"#) => {
                return Err(Error::input(format_args!("{} is not a ledger", path.display())).with_hints(
                    "give a replica, or a PBF's .ledger file",
                    "give a replica, a PBF's .ledger file, or the output of `osmtide ledger --json`",
                ));
            }
            Err(_) if is_torn(&line) && lines.fill_buf().map_err(failed)?.is_empty() => break,
            Err(error) => return Err(error.at(path.display())),
        }
    }
    // Whatever follows a PBF's last commit is from an interrupted one.
    if let Some(last) = entries.iter().rposition(|entry| matches!(entry.event, Event::Commit(_))) {
        entries.truncate(last + 1);
    }
    Ok(entries)
}

/// A crash can cut the last line short, and a power cut can leave zeros in place of what was not synced.
fn is_torn(line: &[u8]) -> bool {
    line.last() != Some(&b'\n') || line.contains(&0)
}

/// The lines of a file from last to first, each with its line break and the offset of its end.
struct Backwards<'a> {
    file: &'a File,
    /// The bytes from `offset` on that have not been given out.
    rest: Vec<u8>,
    offset: u64,
}

impl<'a> Backwards<'a> {
    fn new(file: &'a File, end: u64) -> Self {
        Self { file, rest: Vec::new(), offset: end }
    }

    fn read_earlier(&mut self) -> Result<()> {
        if self.rest.len() > LONGEST_LINE && !self.rest.contains(&0) {
            return Err(damage("a line is too long to be a ledger entry"));
        }
        let mut bytes = vec![0; self.offset.min(READ_SIZE) as usize];
        self.offset -= bytes.len() as u64;
        self.file.read_exact_at(&mut bytes, self.offset)?;
        self.rest.splice(..0, bytes);
        Ok(())
    }
}

impl Iterator for Backwards<'_> {
    type Item = Result<(u64, Vec<u8>)>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let line_break = self.rest[..self.rest.len().saturating_sub(1)].iter().rposition(|&byte| byte == b'\n');
            if line_break.is_some() || self.offset == 0 {
                let end = self.offset + self.rest.len() as u64;
                let line = self.rest.split_off(line_break.map_or(0, |at| at + 1));
                return (!line.is_empty()).then_some(Ok((end, line)));
            }
            if let Err(error) = self.read_earlier() {
                self.rest = Vec::new();
                self.offset = 0;
                return Some(Err(error));
            }
        }
    }
}
