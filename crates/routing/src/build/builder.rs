//! The follower that turns a step of the store into a build, holds it to the gates and promotes it.

use foldhash::HashSet;
use osmtide_model::{Error, ErrorKind, Result};
use osmtide_store::{Cursor, Follower, RebuildReason, Revision, Step, Store, View};

use super::artefact::Artefact;
use super::canaries::Trial;
use super::folder::Folder;
use super::manifest::{BUILDER, Manifest, ManifestForm};
use super::shards::{Branches, Cache, Editor, PartitionFate, Shards};
use super::stored::{Build, BuildContents};
use super::totals::Totals;
use super::work::{self, Job, MadeGraph, Workshop};
use super::{BuildOptions, Built, Observer, empty, gates};
use crate::partition::Partition;
use crate::sorted::sorted;
use crate::{Classifier, Detail, UnusedRestriction};

pub(super) struct Builder<'a, 'o> {
    store: &'a Store,
    rules: Classifier<'a>,
    form: ManifestForm,
    folder: &'a Folder,
    options: &'a BuildOptions,
    observe: Option<&'a mut Observer<'o>>,
    live: Option<Build>,
    has_promoted: bool,
    built: u64,
    left_out: Vec<UnusedRestriction>,
    from_scratch: Option<String>,
}

/// Which partitions a new build may differ in.
enum PartitionScope {
    Marked(Vec<Partition>),
    All,
}

impl<'a, 'o> Builder<'a, 'o> {
    pub fn new(
        store: &'a Store,
        rules: Classifier<'a>,
        folder: &'a Folder,
        live: Option<Build>,
        options: &'a BuildOptions,
        observe: Option<&'a mut Observer<'o>>,
    ) -> Result<Self> {
        let live_form = live.as_ref().map(|live| live.manifest.form());
        let form = options.manifest.or(live_form).unwrap_or_default();
        folder.prepare(form)?;
        let stays_sharded = form == ManifestForm::Sharded && live_form == Some(form);
        if !stays_sharded || folder.since_survey().is_none_or(|age| age >= options.components_every) {
            folder.survey()?;
        }
        Ok(Self {
            store,
            rules,
            form,
            folder,
            options,
            observe,
            live,
            has_promoted: false,
            built: 0,
            left_out: Vec::new(),
            from_scratch: None,
        })
    }

    /// What keeps the live build from being carried on.
    pub fn other_settings(&self) -> Option<String> {
        let live = self.live.as_ref()?;
        let profile = self.rules.profile;
        let mut reasons = Vec::new();
        if !live.has_turns() {
            reasons.push("an earlier osmtide built it, without the table of turns".to_owned());
        } else if live.manifest.builder != BUILDER {
            reasons.push("another version of osmtide built it".to_owned());
        }
        if live.manifest.profile_blake3 != profile.digest() {
            let is_same_by_name = live.manifest.has_built_in_profile() && live.manifest.profile.name == profile.name();
            reasons.push(match is_same_by_name && profile.is_built_in() {
                true => format!("the built-in profile {} was corrected", profile.name()),
                false => "the profile changed".to_owned(),
            });
        }
        if live.manifest.partitioning != self.rules.partitions.scheme {
            reasons.push("the partitions changed".to_owned());
        }
        (!reasons.is_empty()).then(|| reasons.join(", and "))
    }

    /// Does what is due although the store has not moved, and tells of the whole run.
    pub fn finish(mut self, revision: Revision) -> Result<(Built, ManifestForm)> {
        if !self.has_promoted && self.needs_promotion()? {
            self.promote(&self.store.view(revision)?, PartitionScope::Marked(Vec::new()))?;
        }
        if !self.has_promoted && !self.options.canaries.is_empty() {
            self.check_live_canaries(&self.store.view(revision)?)?;
        }
        let live = self.live.expect("a follower has output after a sync");
        let partitions = live.partition_count();
        self.left_out.sort_by_key(|left_out| left_out.relation_id);
        let built = Built {
            revision,
            from_scratch: self.from_scratch,
            partitions,
            built: self.built,
            reused: partitions.saturating_sub(self.built),
            totals: live.manifest.totals,
            components_revision: live.manifest.components_revision.unwrap_or(revision),
            left_out: self.left_out,
        };
        Ok((built, self.form))
    }

    /// A canary that is wrong from the start would otherwise stop the next build, whatever that changes.
    fn check_live_canaries(&self, view: &View) -> Result<()> {
        let Some(live) = &self.live else { return Ok(()) };
        let trial = Trial { store: self.store, rules: self.rules, view, new: live, live: None, options: self.options };
        let failures = trial.failures()?;
        if self.passes(&failures) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Gate, format_args!("the live build fails a gate:\n  {}", failures.join("\n  ")))
            .with_hint("if the data is right, correct the canary or remove it"))
    }

    fn needs_promotion(&self) -> Result<bool> {
        let Some(live) = self.live.as_ref().filter(|_| self.folder.is_surveyed()) else { return Ok(false) };
        let has_shards = [self.form, live.manifest.form()].contains(&ManifestForm::Sharded);
        Ok(has_shards || !self.incomplete(&live.contents()?).is_empty())
    }

    /// The partitions that lacked a file at the start.
    fn incomplete(&self, contents: &BuildContents<'_>) -> Vec<Partition> {
        let lacks_a_file = |artefact: &&Artefact| !artefact.paths().all(|path| self.folder.has(path));
        contents.partitions.iter().filter(lacks_a_file).filter_map(|it| self.rules.partitions.find(&it.id)).collect()
    }

    /// Makes a build of `view` the live one, if it passes the gates.
    fn promote(&mut self, view: &View, scope: PartitionScope) -> Result<()> {
        if let PartitionScope::All = scope {
            self.folder.survey()?;
        }
        let (build, made) = self.try_to_promote(view, scope).inspect_err(|_| self.folder.discard())?;
        if self.form == ManifestForm::Sharded && self.folder.is_surveyed() {
            self.folder.note_survey()?;
        }
        for MadeGraph { artefact, .. } in made.into_iter().filter(|made| made.is_new) {
            self.built += 1;
            self.left_out.extend(artefact.left_out);
        }
        self.live = Some(build);
        self.has_promoted = true;
        Ok(())
    }

    fn try_to_promote(&self, view: &View, scope: PartitionScope) -> Result<(Build, Vec<MadeGraph>)> {
        let mut old = self.contents_at_stake(&scope)?;
        let (jobs, mut partitions) = self.plan(view, scope, &old)?;
        let reusable = self.live.as_ref().filter(|_| !self.options.rebuild);
        let workshop = Workshop { rules: self.rules, folder: self.folder, reusable, progress: &self.options.progress };
        let made = workshop.run(view, &jobs)?;
        partitions.extend(made.iter().map(|made| made.artefact.clone()));
        partitions.sort_by(|a, b| a.id.cmp(&b.id));

        let mut manifest = self.manifest(view, &old.partitions, &partitions);
        let mut new = BuildContents::default();
        match self.form {
            ManifestForm::Single => manifest.partitions = Some(partitions),
            ManifestForm::Sharded => {
                new.partitions = partitions.into();
                manifest.shards = Some(self.write_shards(&mut old, &mut new)?);
            }
        }
        let build = Build::new(self.folder.path(), manifest);
        if self.form == ManifestForm::Single {
            new = build.contents()?;
        }
        self.check(view, &build, [&old.partitions, &new.partitions])?;
        self.folder.promote(&build.manifest, [&old, &new], self.options.keep)?;
        Ok((build, made))
    }

    /// All of the live build after a survey, and otherwise only its marked partitions.
    fn contents_at_stake(&self, scope: &PartitionScope) -> Result<BuildContents<'_>> {
        let Some(live) = &self.live else { return Ok(BuildContents::default()) };
        let (PartitionScope::Marked(marked), false) = (scope, self.folder.is_surveyed()) else {
            // A rebuild is the remedy for a damaged shard, so it must do without.
            return live
                .contents()
                .or_else(|error| if self.options.rebuild { Ok(BuildContents::default()) } else { Err(error) });
        };
        let ids = sorted(marked.iter().map(|&partition| self.rules.partitions.id(partition)));
        let artefacts = ids.iter().filter_map(|id| live.artefact(id).transpose());
        Ok(BuildContents { partitions: artefacts.collect::<Result<_>>()?, shards: Vec::new() })
    }

    /// The partitions to build, and those of `old` that stay as they are.
    fn plan(&self, view: &View, scope: PartitionScope, old: &BuildContents<'_>) -> Result<(Vec<Job>, Vec<Artefact>)> {
        let PartitionScope::Marked(marked) = scope else { return Ok((work::all_jobs(self.rules, view)?, Vec::new())) };
        let incomplete = self.incomplete(old);
        if !incomplete.is_empty() {
            tracing::warn!("files of {} partitions are missing, and are built again", incomplete.len());
        }
        let marked = sorted(marked.into_iter().chain(incomplete));
        let ids: HashSet<String> = marked.iter().map(|&partition| self.rules.partitions.id(partition)).collect();
        let kept = old.partitions.iter().filter(|artefact| !ids.contains(&artefact.id)).cloned().collect();
        Ok((marked.into_iter().map(|partition| (partition, None)).collect(), kept))
    }

    /// The live manifest, unless the new one is made without it.
    fn carried_on(&self) -> Option<&Manifest> {
        self.live.as_ref().filter(|_| !self.folder.is_surveyed()).map(|live| &live.manifest)
    }

    /// All but the list of partitions.
    fn manifest(&self, view: &View, old: &[Artefact], new: &[Artefact]) -> Manifest {
        let live = self.carried_on();
        Manifest {
            builder: BUILDER,
            cursor: view.cursor(),
            sequence: view.info().sequence,
            timestamp: view.info().timestamp,
            profile: self.rules.profile.rules().clone(),
            profile_blake3: self.rules.profile.digest(),
            profile_is_built_in: self.rules.profile.is_built_in(),
            partitioning: self.rules.partitions.scheme,
            totals: live.map_or_else(|| Totals::of(new), |live| live.totals.replacing(old, new)),
            components_revision: live.map(|live| live.components_revision.unwrap_or(live.cursor.revision())),
            partitions: None,
            shards: None,
        }
    }

    /// Gives the new root. The shards that go are added to `old`, and those that come to `new`.
    fn write_shards(&self, old: &mut BuildContents<'_>, new: &mut BuildContents<'_>) -> Result<Branches> {
        let root = self.carried_on().and_then(|live| live.shards.clone());
        let in_tree = if root.is_some() { &old.partitions[..] } else { &[] };
        let find = |artefacts: &'_ [Artefact], id| artefacts.binary_search_by(|it| it.id.as_str().cmp(id)).ok();
        let ids = sorted(in_tree.iter().chain(new.partitions.iter()).map(|artefact| artefact.id.as_str()));
        let replacements = ids.into_iter().map(|id| PartitionFate {
            id,
            existed: find(in_tree, id).is_some(),
            new: find(&new.partitions, id).map(|at| &new.partitions[at]),
        });
        self.folder.writing(|writer| {
            let shards = Shards { folder: self.folder.path(), cache: &Cache::default() };
            let mut editor = Editor { shards, writer, replaced: Vec::new(), written: Vec::new() };
            let root = editor.replace(root.unwrap_or_default(), "", replacements.collect())?;
            old.shards.append(&mut editor.replaced);
            new.shards = editor.written;
            Ok(root)
        })
    }

    /// `partitions` has those of the live build and of the new one that may differ.
    fn check(&self, view: &View, new: &Build, partitions: [&[Artefact]; 2]) -> Result<()> {
        let comparable = self.live.as_ref().filter(|_| self.other_settings().is_none());
        let totals = &new.manifest.totals;
        let mut lines = self.options.gates.failures(totals, comparable.map(|live| &live.manifest.totals));
        if totals.edges == 0 && comparable.is_none() {
            let cause = empty::likely_cause(self.rules, view)?;
            let empty = format!("no road of the profile lies in any partition: {cause}");
            match self.live.as_ref().is_some_and(|live| live.manifest.totals.edges > 0) {
                true => lines.push(empty),
                false => tracing::warn!("{empty}"),
            }
        }
        let fails_by_totals = !lines.is_empty();
        let trial = Trial { store: self.store, rules: self.rules, view, new, live: comparable, options: self.options };
        lines.extend(trial.failures()?);
        if self.passes(&lines) {
            return Ok(());
        }
        if fails_by_totals && comparable.is_some() {
            lines.extend(gates::most_changed(partitions[0], partitions[1]));
        }
        Err(self.refusal(view, &lines))
    }

    /// Whether a build with these failures may be live. Those that are accepted become warnings.
    fn passes(&self, failures: &[String]) -> bool {
        if self.options.accept {
            failures.iter().for_each(|failure| tracing::warn!("accepted although {failure}"));
        }
        self.options.accept || failures.is_empty()
    }

    fn refusal(&self, view: &View, lines: &[String]) -> Error {
        let mut hint = "if the data is right, run `osmtide routing build` with --accept".to_owned();
        let mut outcome = "nothing is promoted".to_owned();
        if !self.options.canaries.is_empty() {
            hint += ", and correct any canary that has no route";
        }
        if let Some(Build { manifest, .. }) = &self.live {
            let live = manifest.cursor.revision();
            outcome = format!("the build of rev:{live} stays live");
            if let Some(counted) = manifest.components_revision {
                outcome += &format!(" (its components were counted at rev:{counted}, so it may be split too)");
            }
            let since = manifest.components_revision.unwrap_or(live);
            hint = format!("`osmtide routing classify STORE --since rev:{since}` lists the edits; {hint}");
        }
        let message =
            format!("the build of rev:{} fails a gate, so {outcome}:\n  {}", view.revision(), lines.join("\n  "));
        Error::new(ErrorKind::Gate, message).with_hint(hint)
    }
}

impl Follower for Builder<'_, '_> {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.live.as_ref().map(|live| live.manifest.cursor))
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        let why = self.other_settings().unwrap_or_else(|| reason.to_string());
        if self.live.is_some() && !self.options.rebuild {
            tracing::warn!("rebuilding the graph in {}: {why}", self.folder.path().display());
        }
        self.from_scratch = Some(why);
        self.promote(view, PartitionScope::All)
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        // Then comparing each partition's input costs less than finding out which to compare.
        if step.is_large() {
            if let Some(observe) = &mut self.observe {
                observe(&self.rules.step(step, Detail::Counts)?);
            }
            return self.promote(step.new, PartitionScope::All);
        }
        let found = self.rules.step(step, Detail::Partitions)?;
        if let Some(observe) = &mut self.observe {
            observe(&found);
        }
        self.promote(step.new, PartitionScope::Marked(found.marked))
    }
}
