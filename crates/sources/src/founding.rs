//! Making a store from snapshots that may have to be downloaded first.

use std::path::{Path, PathBuf};

use osmtide_formats::{Encoding, Format, RealDisk, free_bytes, make_folder, refuse_existing, require_free_disk};
use osmtide_model::Result;
use osmtide_store::{ImportOptions, Imported, import_sources};
use serde::Serialize;

use crate::snapshot::plain_name;
use crate::{DownloadFolder, Snapshot};

/// A store is up to this many tenths of its PBF, and the import's sorts take up to as much as the PBF.
const STORE_TENTHS: u64 = 25;
/// The most names that the name of a store is made of.
const NAMES_IN_A_NAME: usize = 3;

/// What a new store will take.
#[derive(Debug, Serialize)]
pub struct Founding {
    /// The store.
    pub store: PathBuf,
    /// The bytes that have yet to be downloaded.
    pub download_bytes: u64,
    /// About how large the store will be.
    pub store_bytes: u64,
    /// The disk that it takes at the most, with downloads and temporary files.
    pub needed_bytes: u64,
    /// The free disk.
    pub free_bytes: u64,
    /// Each snapshot, with its size if the server tells.
    #[serde(skip)]
    pub snapshots: Vec<(Snapshot, Option<u64>)>,
}

impl Founding {
    /// The file name for a store of these sources.
    pub fn store_name(snapshots: &[Snapshot]) -> String {
        let names = Vec::from_iter(snapshots.iter().map(|snapshot| plain_name(&snapshot.name)));
        if names.len() > NAMES_IN_A_NAME { "regions.tide".to_owned() } else { names.join("-") + ".tide" }
    }

    /// Asks for the sizes. Nothing is written.
    pub fn plan(store: &Path, snapshots: Vec<Snapshot>) -> Result<Self> {
        let mut plan = Self {
            store: store.to_owned(),
            download_bytes: 0,
            store_bytes: 0,
            needed_bytes: 0,
            free_bytes: free_bytes(&nearest_folder(store))?,
            snapshots: Vec::new(),
        };
        let downloads = DownloadFolder::of(store);
        for mut snapshot in snapshots {
            if plan
                .snapshots
                .iter()
                .any(|(other, _)| other.address().is_some() && other.address() == snapshot.address())
            {
                tracing::warn!("{} is named twice, and taken once", snapshot.name);
                continue;
            }
            snapshot.name = plan.unused_name(&snapshot.name);
            let is_stdin = snapshot.file().is_some_and(|file| file.as_os_str() == "-");
            let length = if is_stdin { None } else { snapshot.length()? };
            let bytes = length.unwrap_or_default();
            let as_pbf = if is_plain_text(&snapshot) { bytes / 10 } else { bytes };
            let to_download = bytes.saturating_sub(snapshot.bytes_at_hand(&downloads));
            let in_store = as_pbf.saturating_mul(STORE_TENTHS) / 10;
            plan.download_bytes = plan.download_bytes.saturating_add(to_download);
            plan.store_bytes = plan.store_bytes.saturating_add(in_store);
            plan.needed_bytes =
                [to_download, in_store, as_pbf].into_iter().fold(plan.needed_bytes, u64::saturating_add);
            plan.snapshots.push((snapshot, length));
        }
        Ok(plan)
    }

    /// Files such as `a/base.osm.pbf` and `b/base.osm.pbf` become `base` and `base-2`.
    fn unused_name(&self, name: &str) -> String {
        let is_free = |name: &String| self.snapshots.iter().all(|(other, _)| !other.name.eq_ignore_ascii_case(name));
        let numbered = (2..=self.snapshots.len() + 1).map(|number| format!("{name}-{number}"));
        [name.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }

    /// Fails if the disk is too small.
    pub fn refuse_full_disk(&self) -> Result<()> {
        require_free_disk(&nearest_folder(&self.store), self.needed_bytes)
            .map_err(|error| error.at(self.store.display()))
    }

    /// Downloads and imports. The downloads are removed once the store is there, and otherwise kept for the next run.
    pub fn run(&self, options: &ImportOptions) -> Result<Imported> {
        if !options.overwrite {
            refuse_existing(&self.store)?;
        }
        let mut downloads = DownloadFolder::of(&self.store);
        let fetched = self.snapshots.iter().map(|(snapshot, _)| snapshot.fetch(&mut downloads, &options.progress));
        let imported = import_sources(&fetched.collect::<Result<Vec<_>>>()?, &self.store, options)?;
        downloads.clear();
        Ok(imported)
    }

    /// Makes the store's folder, and those above it.
    pub fn make_folder(&self) -> Result<()> {
        make_folder(&RealDisk, &self.store.with_file_name(""))
    }
}

/// The first folder above the store that exists.
fn nearest_folder(store: &Path) -> PathBuf {
    let anchored = Path::new(".").join(store);
    anchored.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(Path::new(".")).to_owned()
}

fn is_plain_text(snapshot: &Snapshot) -> bool {
    let format = snapshot.address().and_then(|address| Format::of_path(Path::new(&address)));
    format.is_some_and(|format| {
        format.encoding != Encoding::Pbf && format.compression == osmtide_formats::Compression::None
    })
}
