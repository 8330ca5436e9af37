//! From lives to edits, a batch at a time.

use std::ops::Range;
use std::sync::Arc;

use osmtide_export::ChangeFilter;
use osmtide_geometry::Outcome;
use osmtide_model::{ObjectList, ObjectRef, ObjectType, Result, Timestamp, warn_once};
use osmtide_store::{Action, View};
use rayon::prelude::*;

use crate::edit::BuiltShape;
use crate::moments::{Moment, is_made_of_ways, plan};
use crate::parts::{LifeVersion, PartHistories, Pasts, Stamp};
use crate::{Edit, EditState};

/// About the points that are held at a time: as parts, and as geometry.
const BATCH_POINTS: usize = 400_000;
/// What a version or a moment takes besides its points, and a guess at the points of a member.
const OVERHEAD: usize = 30;

/// Which edits are wanted. The default is those of all objects that have or had tags.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// What the state before or after an edit must fit.
    pub filter: ChangeFilter,
    /// The types of objects. None means all.
    pub types: Vec<ObjectType>,
    /// Leaves out what was made at this time or before.
    pub since: Option<Timestamp>,
    /// Leaves out what was made after this time.
    pub until: Option<Timestamp>,
    /// Takes the versions of objects without tags too.
    pub takes_untagged: bool,
    /// Gives an [outline](State::outline) to what has no geometry, even without a region.
    pub wants_outlines: bool,
}

impl Choice {
    /// Whether it leaves no version of a tagged object out.
    pub fn takes_all(&self) -> bool {
        self.filter.takes_all() && self.types.is_empty() && self.since.is_none() && self.until.is_none()
    }

    /// Warns if it reaches back before the snapshot from which the history was started.
    pub fn warn_if_before_start(&self, history: &osmtide_history::History) {
        history.warn_if_before_start(self.since.unwrap_or(Timestamp::EPOCH));
    }

    fn places(&self) -> bool {
        self.wants_outlines || self.filter.region.is_some()
    }

    fn may_take(&self, kind: ObjectType) -> bool {
        (self.types.is_empty() || self.types.contains(&kind))
            && self.filter.tags.as_ref().is_none_or(|tags| tags.can_match(kind))
    }

    fn may_take_version(&self, version: ObjectRef<'_>) -> bool {
        (self.takes_untagged || !version.tag_ids().is_empty())
            && self.filter.tags.as_ref().is_none_or(|tags| tags.matches(version))
    }

    fn takes(&self, edit: &Edit) -> bool {
        let is_wanted_untagged = self.takes_untagged && edit.action != Action::Indirect;
        (is_wanted_untagged || edit.states().any(EditState::has_tags))
            && (self.filter.takes_all() || edit.states().any(|state| state.is_chosen))
            && self.since.is_none_or(|since| edit.valid_from > Some(since))
            && self.until.is_none_or(|until| edit.valid_from <= Some(until))
    }
}

/// Lives that wait for their parts.
#[derive(Default)]
struct WaitingLives {
    list: ObjectList,
    stamps: Vec<Stamp>,
    /// The versions of each object, and whether it needs geometry.
    lives: Vec<(Range<usize>, bool)>,
    points: usize,
}

pub(crate) struct EditFinder<'a> {
    choice: &'a Choice,
    /// What holds the parts that have no lives.
    view: Option<&'a View>,
    /// The minor versions of a version from before this time cannot be counted.
    start: i64,
    pasts: Pasts,
    batch: WaitingLives,
    each: &'a mut dyn FnMut(Vec<Edit>) -> Result<()>,
    has_edits: bool,
    has_authors: bool,
}

impl<'a> EditFinder<'a> {
    pub fn new(
        choice: &'a Choice,
        view: Option<&'a View>,
        start: i64,
        each: &'a mut dyn FnMut(Vec<Edit>) -> Result<()>,
    ) -> Self {
        let pasts = Pasts::new();
        let batch = WaitingLives::default();
        Self { choice, view, start, pasts, batch, each, has_edits: false, has_authors: false }
    }

    /// Whether a change to an object of this type can show in an edit of another.
    pub fn needs_as_part(&self, kind: ObjectType) -> bool {
        ObjectType::ALL.into_iter().any(|whole| whole > kind && self.choice.may_take(whole))
    }

    /// Takes the next object's versions, at least one.
    pub fn add(&mut self, life: &[LifeVersion<'_>]) -> Result<()> {
        let kind = life[0].object.id().kind;
        if self.needs_as_part(kind) {
            self.pasts.add(life)?;
        }
        if !self.choice.may_take(kind) || !life.iter().any(|version| self.choice.may_take_version(version.object)) {
            return Ok(());
        }
        let WaitingLives { list, stamps, lives, points } = &mut self.batch;
        let needs_shapes = self.choice.places() || life.iter().any(|version| !version.object.tag_ids().is_empty());
        lives.push((list.len()..list.len() + life.len(), needs_shapes));
        for version in life {
            list.push(version.object);
            stamps.push(version.stamp);
            *points += OVERHEAD * (1 + version.object.member_ids().len()) + version.object.way_nodes().count();
        }
        if *points >= BATCH_POINTS { self.flush() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        if self.has_edits && !self.has_authors && !self.choice.takes_untagged {
            warn_once(
                "this data names no authors, as Geofabrik's public files and diffs do not, so its edits have none"
                    .into(),
            );
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let WaitingLives { list, stamps, lives, .. } = std::mem::take(&mut self.batch);
        let list = Arc::new(list);
        let shaped = lives.iter().filter(|(_, needs_shapes)| *needs_shapes).flat_map(|(life, _)| life.clone());
        let parts = self.parts_of(shaped.map(|index| list.get(index)))?;
        let plan =
            |(life, needs_shapes): (Range<usize>, bool)| plan(&list, &stamps, life, needs_shapes.then_some(&parts));
        let moments: Vec<Moment> = lives.into_par_iter().flat_map_iter(plan).collect();

        let mut sequence = EditChain::default();
        let mut rest = &moments[..];
        while !rest.is_empty() {
            let mut points = 0;
            let has_room = |moment: &&Moment| {
                points += OVERHEAD + moment.points;
                points <= 2 * BATCH_POINTS
            };
            let (run, later) = rest.split_at(rest.iter().take_while(has_room).count().max(1));
            rest = later;
            let choice = self.choice;
            let states = run.par_iter().map(|moment| state_at(moment, &list, &parts, choice));
            for (moment, state) in run.iter().zip(states.collect::<Result<Vec<_>>>()?) {
                sequence.push(moment, state, self);
            }
            if rest.is_empty() {
                sequence.close();
            }
            self.hand_over(std::mem::take(&mut sequence.closed))?;
        }
        Ok(())
    }

    fn parts_of<'o>(&self, objects: impl Iterator<Item = ObjectRef<'o>>) -> Result<PartHistories> {
        let mut nodes = Vec::new();
        let mut ways = Vec::new();
        let places = self.choice.places();
        for object in objects {
            nodes.extend(object.way_nodes());
            let members = object.member_ids().map(|(member, _)| member);
            if places || is_made_of_ways(object) {
                ways.extend(members.clone().filter(|member| member.kind == ObjectType::Way));
            }
            if places {
                nodes.extend(members.filter(|member| member.kind == ObjectType::Node).map(|node| node.id));
            }
        }
        self.pasts.parts(nodes, ways, self.view)
    }

    fn hand_over(&mut self, mut edits: Vec<Edit>) -> Result<()> {
        edits.retain(|edit| self.choice.takes(edit));
        self.has_edits |= edits.iter().any(|edit| edit.cause.is_none());
        self.has_authors = self.has_authors || edits.iter().any(|edit| edit.author().user.is_some());
        if edits.is_empty() { Ok(()) } else { (self.each)(edits) }
    }
}

fn state_at(moment: &Moment, list: &Arc<ObjectList>, parts: &PartHistories, choice: &Choice) -> Result<EditState> {
    let build = || BuiltShape::of(list.get(moment.index), parts.at(moment.stamp.time), choice.places());
    let shape = moment.needs_shape.then(build).transpose()?.map(Arc::new);
    let state = EditState { list: Arc::clone(list), index: moment.index, shape, is_chosen: false };
    Ok(EditState { is_chosen: state.fits(choice.filter.tags.as_ref(), choice.filter.region.as_ref()), ..state })
}

/// Makes edits of consecutive states.
#[derive(Default)]
struct EditChain {
    previous: Option<EditState>,
    minor_version: Option<u32>,
    /// The last edit, which the next minor version would end.
    open: Option<Edit>,
    closed: Vec<Edit>,
}

impl EditChain {
    fn push(&mut self, moment: &Moment, after: EditState, engine: &EditFinder<'_>) {
        let stamp = moment.stamp;
        let is_earlier =
            |state: &EditState| state.object().id() == after.object().id() && state.object().meta().visible;
        let before = self.previous.replace(after.clone()).filter(is_earlier);
        let geometry_changed = before.as_ref().is_none_or(|before| shapes_differ(before, &after, moment.is_minor));
        let valid_from = match moment.is_minor {
            true => Timestamp::from_seconds(stamp.time),
            false => after.object().meta().timestamp,
        };
        if !moment.is_minor {
            self.minor_version = (stamp.time >= engine.start).then_some(0);
        } else if geometry_changed {
            self.minor_version = self.minor_version.map(|number| number + 1);
            self.open.iter_mut().for_each(|open| open.valid_to = valid_from);
        } else {
            return;
        }
        self.close();
        if stamp.time == Stamp::ALWAYS.time || stamp.is_beyond {
            return;
        }
        let action = match (&before, after.object().meta().visible) {
            _ if moment.is_minor => Action::Indirect,
            (_, false) => Action::Delete,
            (None, true) => Action::Create,
            (Some(_), true) => Action::Modify,
        };
        let version_end = Timestamp::from_seconds(moment.version_end);
        self.open = Some(Edit {
            action,
            minor_version: if moment.is_minor { self.minor_version } else { Some(0) },
            valid_from,
            valid_to: version_end,
            version_end,
            tags_changed: !moment.is_minor && tags_differ(before.as_ref(), &after),
            geometry_changed,
            cause: stamp.cause,
            mover: moment.is_minor.then(|| engine.pasts.mover(stamp)),
            before,
            after,
        });
    }

    fn close(&mut self) {
        self.closed.extend(self.open.take());
    }
}

fn tags_differ(before: Option<&EditState>, after: &EditState) -> bool {
    let Some(before) = before else { return after.has_tags() };
    if before.tags().eq(after.tags()) {
        return false;
    }
    let [mut old, mut new] = [before, after].map(|state| Vec::from_iter(state.tags()));
    old.sort_unstable();
    new.sort_unstable();
    old != new
}

/// Without a geometry on either side, it goes by the parts.
fn shapes_differ(before: &EditState, after: &EditState, have_parts_changed: bool) -> bool {
    let old = before.object();
    let new = after.object();
    match [before, after].map(|state| state.shape.as_ref().map(|shape| &shape.outcome)) {
        [old @ Some(Outcome::Valid(_)), new] | [old, new @ Some(Outcome::Valid(_))] => old != new,
        _ => {
            have_parts_changed
                || !new.meta().visible
                || old.location() != new.location()
                || !old.way_nodes().eq(new.way_nodes())
                || !old.members().eq(new.members())
        }
    }
}
