//! The file that an import reads: hashed for the ledger, and sorted if it is not.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use osmtide_changes::{SortOptions, sort_snapshot};
use osmtide_formats::{
    BlobCompression, Content, Digest, Encoding, Format, Input, Reader, WriteOptions, Writer, marked_as_deleted,
    refuse_unwritable, rewound,
};
use osmtide_model::{Error, ObjectList, Progress, Result, warn_once};
use osmtide_replication::ClaimedPosition;

/// The bytes of objects that a sort holds in memory.
const SORT_MEMORY: usize = 96 << 20;

/// A snapshot that can be read more than once.
pub(crate) struct SnapshotFile {
    /// What the ledger and the messages call it.
    pub name: PathBuf,
    pub digest: Digest,
    format: Format,
    /// The file itself, or the copy of what came through a pipe.
    file: GivenOrCopied,
    store: PathBuf,
    progress: Progress,
}

enum GivenOrCopied {
    Given(PathBuf),
    Copy(File),
}

impl SnapshotFile {
    /// The file at `path`, where `-` is standard input. Temporary files go beside `store`, and have no names.
    pub fn open(path: &Path, format: Option<&str>, store: &Path, progress: &Progress) -> Result<Self> {
        let is_stdin = path.as_os_str() == "-";
        let name = if is_stdin { Path::new("standard input") } else { path };
        let unreadable = |error| Error::io("read", name, error);
        let named = Input::new(path, format).map(|input| input.format);
        let is_pipe = is_stdin || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir());
        let (file, format) = if is_pipe && (named.is_ok() || format.is_none()) {
            let mut copy = scratch_file(store)?;
            let copied = match is_stdin {
                true => io::copy(&mut io::stdin(), &mut copy),
                false => io::copy(&mut File::open(path).map_err(unreadable)?, &mut copy),
            };
            if copied.map_err(|error| Error::io("make a copy of", name, error))? == 0 {
                return Err(Error::input(format_args!("{} is empty", name.display())));
            }
            let format = match named {
                Ok(format) => format,
                Err(unknown) => {
                    Input::format_of(rewound(&copy)?).map_err(|error| error.at(name.display()))?.ok_or(unknown)?
                }
            };
            (GivenOrCopied::Copy(copy), format)
        } else {
            (GivenOrCopied::Given(path.to_owned()), named?)
        };
        let digest = match &file {
            GivenOrCopied::Given(path) => File::open(path).and_then(|file| Digest::of_file(&file)),
            GivenOrCopied::Copy(copy) => Digest::of_file(copy),
        };
        let digest = digest.map_err(unreadable)?;
        Ok(Self { name: name.to_owned(), digest, format, file, store: store.to_owned(), progress: progress.clone() })
    }

    /// The objects in the file's order.
    pub fn read(&self) -> Result<Reader> {
        let name = self.name.display().to_string();
        let reader = match &self.file {
            GivenOrCopied::Given(path) => Reader::open(&Input { path: Some(path.clone()), format: self.format })?,
            GivenOrCopied::Copy(copy) => Reader::new(rewound(copy)?, self.format, name.clone())?,
        };
        match reader.header().content {
            Content::Snapshot => Ok(reader.with_progress(&self.progress).checking(check_storable)),
            Content::History => {
                Err(Error::input(format_args!("{name} is a history file, and a store holds a snapshot"))
                    .with_hint("take a snapshot of it with `osmtide time-filter`"))
            }
            Content::Changes => Err(Error::input(format_args!("{name} is a change file, not a snapshot"))
                .with_hint("apply it to its base with `osmtide apply-changes`, and import the result")),
        }
    }

    /// The position in its header. Without a time or a sequence there, the time is that of its newest object.
    pub fn claim(&self) -> Result<ClaimedPosition> {
        let mut reader = self.read()?;
        let claim = ClaimedPosition::from(reader.header());
        if claim.timestamp.is_some() || claim.sequence.is_some() {
            return Ok(claim);
        }
        let newest =
            |newest, list: Result<ObjectList>| Ok(list?.iter().map(|it| it.meta().timestamp).fold(newest, Ord::max));
        reader.try_fold(None, newest).map(|timestamp| ClaimedPosition { timestamp, ..claim })
    }

    /// Whether an object comes too early or twice, before any other fault. It reads the file up to there.
    pub fn needs_sorting(&self) -> bool {
        let Ok(reader) = self.read() else { return false };
        let mut last = None;
        for list in reader.map_while(Result::ok) {
            for object in list.iter() {
                if !object.meta().visible {
                    return false;
                }
                if last.replace(object.id()) >= Some(object.id()) {
                    return true;
                }
            }
        }
        false
    }

    /// The objects in order, and each once. Finding out whether they are takes a pass of its own.
    pub fn read_in_order(&self) -> Result<Reader> {
        if self.needs_sorting() { self.read_sorted() } else { self.read() }
    }

    fn read_sorted(&self) -> Result<Reader> {
        tracing::info!("sorting {}", self.name.display());
        let reader = self.read()?.checking(refuse_deletes);
        let sorted = scratch_file(&self.store)?;
        let options = WriteOptions { blob_compression: BlobCompression::Lz4, ..WriteOptions::default() };
        let format = Format { options, ..Format::new(Encoding::Pbf) };
        let writer = Writer::new(sorted.try_clone()?, format, reader.header())?;
        let options = SortOptions { memory: SORT_MEMORY, temp_dir: None, progress: self.progress.clone() };
        sort_snapshot(reader, writer, &self.store, &options)?;
        Reader::new(rewound(&sorted)?, format, self.name.display().to_string())
    }
}

fn check_storable(list: &ObjectList) -> Result<()> {
    if list.iter().any(|object| !object.way_locations().is_empty()) {
        warn_once("a store keeps no locations on ways; a way whose nodes the file lacks has no geometry".to_owned());
    }
    refuse_unwritable(list)
}

fn refuse_deletes(list: &ObjectList) -> Result<()> {
    list.iter().find(|object| !object.meta().visible).map_or(Ok(()), |object| Err(marked_as_deleted(object.id())))
}

fn scratch_file(store: &Path) -> Result<File> {
    let folder = Path::new(".").join(store.parent().unwrap_or(store));
    tempfile::tempfile_in(&folder).map_err(|error| Error::io("write a temporary file in", &folder, error))
}
