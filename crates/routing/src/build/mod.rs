//! Keeping a folder of partitioned graphs in step with a store.

pub(crate) mod artefact;
mod builder;
mod canaries;
mod empty;
mod folder;
mod gates;
pub(crate) mod manifest;
mod shards;
pub(crate) mod stored;
mod totals;
mod work;

use std::num::NonZeroU64;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use osmtide_formats::{Disk, RealDisk};
use osmtide_model::{Error, Progress, Result, warn_once};
use osmtide_store::{Holder, Revision, Store, SyncOptions};
use serde::Serialize;

use self::builder::Builder;
pub use self::canaries::Canary;
use self::folder::Folder;
pub use self::gates::Gates;
use self::manifest::Manifest;
pub use self::manifest::ManifestForm;
use self::stored::Build;
pub use self::totals::Totals;
use crate::partition::Scheme;
use crate::{Classification, Classifier, Partitions, Profile, UnusedRestriction};

/// From here on, a single manifest costs more than a small change does.
const MANY_PARTITIONS: u64 = 10_000;

/// The choices for one [`build`].
#[derive(Clone, Debug)]
pub struct BuildOptions {
    /// By default the live build's, or else the default one.
    pub profile: Option<Profile>,
    /// By default the live build's tiles, or else the default ones.
    pub partitions: Option<Partitions>,
    /// By default the live build's, or else a single file.
    pub manifest: Option<ManifestForm>,
    /// How often a sharded build counts its components and looks at all its files.
    pub components_every: Duration,
    /// What a build must pass.
    pub gates: Gates,
    /// Routes that it must have.
    pub canaries: Vec<Canary>,
    /// Promote the build even if a gate fails.
    pub accept: bool,
    /// Build every partition anew.
    pub rebuild: bool,
    /// Stop at this revision.
    pub until: Option<Revision>,
    /// How long a file stays after it has left the live build. Those of the previous build always stay.
    pub keep: Duration,
    /// What the store calls the build's hold. Without a name it takes none.
    pub name: Option<String>,
    /// Told of each partition.
    pub progress: Progress,
    /// The durable file operations.
    pub disk: Arc<dyn Disk>,
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self {
            profile: None,
            partitions: None,
            manifest: None,
            components_every: Duration::from_hours(1),
            gates: Gates::default(),
            canaries: Vec::new(),
            accept: false,
            rebuild: false,
            until: None,
            keep: Duration::from_secs(600),
            name: Some("routing".to_owned()),
            progress: Progress::default(),
            disk: Arc::new(RealDisk),
        }
    }
}

/// What a [`build`] did.
#[derive(Clone, Debug, Serialize)]
pub struct Built {
    /// The revision of the live build.
    pub revision: Revision,
    /// Why it read the whole store, if it did.
    pub from_scratch: Option<String>,
    /// The partitions that have a graph.
    pub partitions: u64,
    /// Those that were built anew.
    pub built: u64,
    /// Those whose artefacts were kept.
    pub reused: u64,
    /// The measures of the live build.
    #[serde(flatten)]
    pub totals: Totals,
    /// The revision at which its nodes and its largest component were counted.
    pub components_revision: Revision,
    /// The restrictions that the partitions which were built anew leave out.
    pub left_out: Vec<UnusedRestriction>,
}

type Observer<'a> = dyn FnMut(&Classification) + 'a;

/// Brings the build in `folder` up to the store's newest revision, or makes the first.
///
/// `observe` is told the classifier's counts, even if a gate then fails.
pub fn build(
    store: &Store,
    folder: &Path,
    options: &BuildOptions,
    observe: Option<&mut Observer<'_>>,
) -> Result<Built> {
    let folder = Folder::open(folder, Arc::clone(&options.disk))?;
    let live = Build::read(folder.path())?;
    let manifest = live.as_ref().map(|live| &live.manifest);
    let profile = match (&options.profile, manifest) {
        (Some(profile), _) => profile.clone(),
        (None, Some(manifest)) => manifest.profile()?,
        (None, None) => Profile::default(),
    };
    let partitions = options.partitions.clone().map_or_else(|| partitions_of(manifest, folder.path()), Ok)?;
    let rules = Classifier { profile: &profile, partitions: &partitions };
    let mut builder = Builder::new(store, rules, &folder, live, options, observe)?;
    let mut sync = SyncOptions::default();
    sync.until = options.until;
    sync.rebuild = options.rebuild || builder.other_settings().is_some();
    // A step that ended between a bad edit and its revert would fail its gate for ever.
    sync.step_changes = Some(NonZeroU64::MAX);
    let synced = match &options.name {
        Some(name) => store.follow(&Holder::of_folder(name, folder.path()), &mut builder, &sync),
        None => store.sync(&mut builder, &sync),
    };
    let revision = synced?.revision;
    if let Some(until) = options.until.filter(|&until| until < revision) {
        return Err(Error::usage(format_args!("--until rev:{until} is behind the build, which is at rev:{revision}"))
            .with_hint("give --rebuild to go back"));
    }
    let (built, form) = builder.finish(revision)?;
    if form == ManifestForm::Single && built.partitions >= MANY_PARTITIONS {
        warn_once(format!(
            "each build in {} reads and writes a manifest of {MANY_PARTITIONS} partitions or more; \
             with --manifest sharded it costs only what changed",
            folder.path().display()
        ));
    }
    Ok(built)
}

/// Those of the live build, or else the default ones.
fn partitions_of(live: Option<&Manifest>, folder: &Path) -> Result<Partitions> {
    match live.map(|live| live.partitioning) {
        Some(Scheme::Zoom(zoom)) => Partitions::tiles(zoom),
        Some(Scheme::Polygons(_)) => {
            Err(Error::usage(format_args!("the build in {} is cut by polygons", folder.display()))
                .with_hint("give their file with --partitions again, or --zoom to change to tiles"))
        }
        None => Ok(Partitions::default()),
    }
}
