//! Keeping a folder of partitioned graphs in step with a store.

pub(crate) mod artefact;
mod empty;
mod folder;
mod gates;
pub(crate) mod manifest;
mod totals;
mod work;

use std::num::NonZeroU64;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use osmtide_formats::{Disk, RealDisk};
use osmtide_model::{Error, ErrorKind, Progress, Result};
use osmtide_store::{Cursor, Follower, Holder, RebuildReason, Revision, Step, Store, SyncOptions, View};
use serde::Serialize;

use self::artefact::Artefact;
use self::folder::Folder;
pub use self::gates::Gates;
use self::manifest::{BUILDER, CLOCK_ONLY_BUILDER, Manifest};
pub use self::totals::Totals;
use self::work::{Job, Workshop};
use crate::partition::{Partition, Scheme};
use crate::sorted::sorted;
use crate::{Classification, Classifier, Detail, Partitions, Profile};

/// The choices for one [`build`].
#[derive(Clone, Debug)]
pub struct BuildOptions {
    /// By default the live build's, or else the default one.
    pub profile: Option<Profile>,
    /// By default the live build's tiles, or else the default ones.
    pub partitions: Option<Partitions>,
    /// What a build must pass.
    pub gates: Gates,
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
            gates: Gates::default(),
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
}

type Observer<'a> = dyn FnMut(&Classification) + 'a;

/// Brings the build in `folder` up to the store's newest revision, or makes the first.
///
/// `observe` is told the classifier's counts, even if a gate then fails with [`ErrorKind::Gate`].
pub fn build(
    store: &Store,
    folder: &Path,
    options: &BuildOptions,
    observe: Option<&mut Observer<'_>>,
) -> Result<Built> {
    let folder = Folder::open(folder, Arc::clone(&options.disk))?;
    let live = Manifest::read(folder.path())?;
    let profile = match (&options.profile, &live) {
        (Some(profile), _) => profile.clone(),
        (None, Some(live)) => Profile::new(live.profile.clone())?,
        (None, None) => Profile::default(),
    };
    let partitions = match (&options.partitions, live.as_ref().map(|live| live.partitioning)) {
        (Some(partitions), _) => partitions.clone(),
        (None, Some(Scheme::Zoom(zoom))) => Partitions::tiles(zoom)?,
        (None, Some(Scheme::Polygons(_))) => {
            return Err(Error::usage(format_args!("the build in {} is cut by polygons", folder.path().display()))
                .with_hint("give their file with --partitions again, or --zoom to change to tiles"));
        }
        (None, None) => Partitions::default(),
    };
    let rules = Classifier { profile: &profile, partitions: &partitions };
    let mut builder =
        Builder { rules, folder: &folder, options, observe, live, has_promoted: false, built: 0, from_scratch: None };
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
    if !builder.has_promoted && (builder.incomplete().next().is_some() || builder.may_misread_ferries()) {
        builder.replace(&store.view(revision)?, Vec::new())?;
    }
    let Builder { live, built, from_scratch, .. } = builder;
    let live = live.expect("a follower has output after a sync");
    let partitions = live.partitions.len() as u64;
    Ok(Built { revision, from_scratch, partitions, built, reused: partitions - built, totals: live.totals })
}

struct Builder<'a, 'o> {
    rules: Classifier<'a>,
    folder: &'a Folder,
    options: &'a BuildOptions,
    observe: Option<&'a mut Observer<'o>>,
    live: Option<Manifest>,
    has_promoted: bool,
    built: u64,
    from_scratch: Option<String>,
}

impl Builder<'_, '_> {
    /// What keeps the live build from being carried on.
    fn other_settings(&self) -> Option<&'static str> {
        let live = self.live.as_ref()?;
        let differences = [
            (live.profile_blake3 != self.rules.profile.digest(), "the profile changed"),
            (live.partitioning != self.rules.partitions.scheme, "the partitions changed"),
            (![BUILDER, CLOCK_ONLY_BUILDER].contains(&live.builder), "another version of osmtide built it"),
        ];
        differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }

    fn may_misread_ferries(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.builder == CLOCK_ONLY_BUILDER)
    }

    fn artefacts(&self) -> &[Artefact] {
        self.live.as_ref().map_or(&[], |live| &live.partitions)
    }

    /// The partitions of the live build that lacked a file at the start.
    fn incomplete(&self) -> impl Iterator<Item = Partition> {
        let incomplete = self.artefacts().iter().filter(|artefact| !artefact.paths().all(|path| self.folder.has(path)));
        incomplete.filter_map(|artefact| self.rules.partitions.find(&artefact.id))
    }

    /// Promotes the live build with these partitions, and any incomplete ones, as they are in `view`.
    fn replace(&mut self, view: &View, mut marked: Vec<Partition>) -> Result<()> {
        if self.may_misread_ferries() {
            let ferries = work::survey(self.rules, view, |way| way.tag("duration").is_some())?;
            marked.extend(ferries.into_iter().map(|(partition, _)| partition));
        }
        let incomplete: Vec<_> = self.incomplete().collect();
        if !incomplete.is_empty() {
            tracing::warn!("files of {} partitions are missing, and are built again", incomplete.len());
        }
        let marked = sorted(marked.into_iter().chain(incomplete));
        let ids: HashSet<String> = marked.iter().map(|&partition| self.rules.partitions.id(partition)).collect();
        let kept = self.artefacts().iter().filter(|artefact| !ids.contains(&artefact.id)).cloned().collect();
        self.promote(view, &Vec::from_iter(marked.into_iter().map(|partition| (partition, None))), kept)
    }

    /// Promotes a build of all of `view`. A partition whose input is the same keeps its files.
    fn replace_all(&mut self, view: &View) -> Result<()> {
        let jobs = work::survey(self.rules, view, |way| self.rules.profile.knows(way))?;
        self.promote(view, &jobs, Vec::new())
    }

    fn promote(&mut self, view: &View, jobs: &[Job], kept: Vec<Artefact>) -> Result<()> {
        let manifest = self.propose(view, jobs, kept).inspect_err(|_| self.folder.discard())?;
        self.folder.promote(&manifest, self.live.as_ref(), self.options.keep)?;
        (self.live, self.has_promoted) = (Some(manifest), true);
        Ok(())
    }

    /// Does the jobs, and gives the manifest of `partitions` with their results if it passes the gates.
    fn propose(&mut self, view: &View, jobs: &[Job], mut partitions: Vec<Artefact>) -> Result<Manifest> {
        let (rules, folder, options) = (self.rules, self.folder, self.options);
        let reusable = self.live.as_ref().filter(|_| !options.rebuild);
        for (artefact, is_new) in (Workshop { rules, folder, reusable, progress: &options.progress }).run(view, jobs)? {
            partitions.push(artefact);
            self.built += u64::from(is_new);
        }
        partitions.sort_by(|a, b| a.id.cmp(&b.id));
        let totals = Totals::of(&partitions);
        self.check(view, &totals, &partitions)?;
        Ok(Manifest {
            builder: BUILDER,
            cursor: view.cursor(),
            sequence: view.info().sequence,
            timestamp: view.info().timestamp,
            profile: rules.profile.rules().clone(),
            profile_blake3: rules.profile.digest(),
            partitioning: rules.partitions.scheme,
            totals,
            partitions,
        })
    }

    fn check(&self, view: &View, totals: &Totals, partitions: &[Artefact]) -> Result<()> {
        let comparable = self.live.as_ref().filter(|live| {
            live.profile_blake3 == self.rules.profile.digest() && live.partitioning == self.rules.partitions.scheme
        });
        let mut lines = self.options.gates.failures(totals, comparable.map(|live| &live.totals));
        if totals.edges == 0 && comparable.is_none() {
            let empty =
                format!("no road of the profile lies in any partition: {}", empty::likely_cause(self.rules, view)?);
            match self.live.as_ref().is_some_and(|live| live.totals.edges > 0) {
                true => lines.push(empty),
                false => tracing::warn!("{empty}"),
            }
        }
        if lines.is_empty() || self.options.accept {
            lines.iter().for_each(|failure| tracing::warn!("accepted although {failure}"));
            return Ok(());
        }
        lines.extend(comparable.map(|live| gates::most_changed(&live.partitions, partitions)).unwrap_or_default());
        let (stays, look) = match self.live.as_ref().map(|live| live.cursor.revision()) {
            Some(live) => (
                format!("the build of rev:{live} stays live"),
                format!("`osmtide routing classify STORE --since rev:{live}` lists the edits; "),
            ),
            None => ("nothing is promoted".to_owned(), String::new()),
        };
        let message =
            format!("the build of rev:{} fails a gate, so {stays}:\n  {}", view.revision(), lines.join("\n  "));
        Err(Error::new(ErrorKind::Gate, message)
            .with_hint(format_args!("{look}if the data is right, run `osmtide routing build` with --accept")))
    }
}

impl Follower for Builder<'_, '_> {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.live.as_ref().map(|live| live.cursor))
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        let why = self.other_settings().map_or_else(|| reason.to_string(), String::from);
        if self.live.is_some() && !self.options.rebuild {
            tracing::warn!("rebuilding the graph in {}: {why}", self.folder.path().display());
        }
        self.from_scratch = Some(why);
        self.replace_all(view)
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        // Then comparing each partition's input costs less than finding out which to compare.
        if step.is_large() {
            if let Some(observe) = &mut self.observe {
                observe(&self.rules.step(step, Detail::Counts)?);
            }
            return self.replace_all(step.new);
        }
        let found = self.rules.step(step, Detail::Partitions)?;
        if let Some(observe) = &mut self.observe {
            observe(&found);
        }
        self.replace(step.new, found.marked)
    }
}
