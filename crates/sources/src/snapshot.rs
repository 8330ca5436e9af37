//! A snapshot in a file or behind a URL, and the folder that downloads go to.

use std::fs;
use std::path::{Path, PathBuf};

use osmtide_formats::{Format, Lock, RealDisk, make_folder};
use osmtide_model::{Error, Progress, Result, StreamUrl};
use osmtide_replication::{RemoteFile, StreamOptions, beside, source_name};
use osmtide_store::NewSource;

/// Where the data of a source is to be had.
#[derive(Debug)]
pub struct Snapshot {
    /// The source's name.
    pub name: String,
    /// Its stream, where that is known better than from the snapshot's header.
    pub server: Option<StreamUrl>,
    /// Coarser streams of the same data.
    pub catch_up: Vec<String>,
    place: SnapshotAddress,
}

#[derive(Debug)]
enum SnapshotAddress {
    File(PathBuf),
    Remote(Box<RemoteFile>),
}

impl Snapshot {
    /// The snapshot at a URL or a path. Nothing is read yet.
    pub fn at(address: &str, options: &StreamOptions) -> Result<Self> {
        match RemoteFile::is_url(address) {
            true => Self::remote(address, options),
            false => Ok(Self::in_file(Path::new(address.strip_prefix("file://").unwrap_or(address)))),
        }
    }

    /// The snapshot that a command line names by a path, which may really be a URL.
    pub fn given(path: &Path, options: &StreamOptions) -> Result<Self> {
        path.to_str().map_or_else(|| Ok(Self::in_file(path)), |address| Self::at(address, options))
    }

    fn in_file(path: &Path) -> Self {
        Self {
            name: source_name(path),
            server: None,
            catch_up: Vec::new(),
            place: SnapshotAddress::File(path.to_owned()),
        }
    }

    pub(crate) fn remote(address: &str, options: &StreamOptions) -> Result<Self> {
        let file = RemoteFile::new(address, options)?;
        let name = source_name(Path::new(file.name()));
        Ok(Self { name, server: None, catch_up: Vec::new(), place: SnapshotAddress::Remote(Box::new(file)) })
    }

    /// Its URL without credentials, or its absolute path. Standard input has neither.
    pub fn address(&self) -> Option<String> {
        match &self.place {
            SnapshotAddress::File(path) => {
                path.canonicalize().ok().filter(|path| path.is_file()).map(|path| path.display().to_string())
            }
            SnapshotAddress::Remote(file) => Some(file.url().to_string()),
        }
    }

    /// Its file, unless it has to be downloaded.
    pub fn file(&self) -> Option<&Path> {
        match &self.place {
            SnapshotAddress::File(path) => Some(path),
            SnapshotAddress::Remote(_) => None,
        }
    }

    /// Its size, if that can be told.
    pub fn length(&self) -> Result<Option<u64>> {
        match &self.place {
            SnapshotAddress::File(path) => {
                Ok(Some(path.metadata().map_err(|error| Error::io("open", path, error))?.len()))
            }
            SnapshotAddress::Remote(file) => file.length(),
        }
    }

    /// Downloads it if need be, and gives it as a source for a store.
    pub fn fetch(&self, downloads: &mut DownloadFolder, progress: &Progress) -> Result<NewSource> {
        let file = match &self.place {
            SnapshotAddress::File(path) => path.clone(),
            SnapshotAddress::Remote(remote) => {
                let target = downloads.path_for(self, remote);
                downloads.prepare(&target)?;
                remote.download(&target, progress)?;
                target
            }
        };
        Ok(NewSource { file, name: Some(self.name.clone()), snapshot: self.address(), server: self.server.clone() })
    }

    pub(crate) fn bytes_at_hand(&self, downloads: &DownloadFolder) -> u64 {
        match &self.place {
            SnapshotAddress::File(_) => u64::MAX,
            SnapshotAddress::Remote(remote) => RemoteFile::bytes_at_hand(&downloads.path_for(self, remote)),
        }
    }
}

/// The folder beside a replica that holds its downloads until they have been used. It is made by the first.
#[derive(Debug)]
pub struct DownloadFolder {
    folder: PathBuf,
    lock: Option<Lock>,
    /// The folders of the sources that this run has fetched.
    used: Vec<PathBuf>,
}

impl DownloadFolder {
    /// The folder of this replica.
    pub fn of(replica: &Path) -> Self {
        Self { folder: beside(replica, "downloads"), lock: None, used: Vec::new() }
    }

    /// Each source has a folder, since two may have files of one name. The file keeps its name for the ledger.
    fn path_for(&self, snapshot: &Snapshot, remote: &RemoteFile) -> PathBuf {
        let name = plain_name(remote.name());
        let ending = if Format::of_path(Path::new(&name)).is_some() { "" } else { ".osm.pbf" };
        self.folder.join(plain_name(&snapshot.name)).join(name + ending)
    }

    fn prepare(&mut self, target: &Path) -> Result<()> {
        let folder = target.with_file_name("");
        make_folder(&RealDisk, &folder)?;
        if self.lock.is_none() {
            self.lock = Some(Lock::folder(&self.folder)?);
        }
        self.used.push(folder);
        Ok(())
    }

    /// Removes what this run downloaded. After a failure, leave this out, and the next run carries on.
    pub fn clear(self) {
        for folder in &self.used {
            if let Err(error) = fs::remove_dir_all(folder) {
                tracing::warn!("{}", Error::io("remove", folder, error));
            }
        }
        let _others_may_be_left = self.lock.as_ref().map(|_| fs::remove_dir(&self.folder));
    }
}

/// A name from an index or a URL as that of one file, which is not hidden.
pub(crate) fn plain_name(name: &str) -> String {
    let name = name.replace(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter), "-");
    let name = name.trim_start_matches(['.', '-']);
    if name.is_empty() { "source".to_owned() } else { name.to_owned() }
}
