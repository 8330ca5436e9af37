//! Reading a history file from start to end, with the lifetime of each version.

use std::collections::VecDeque;
use std::sync::Arc;

use osmtide_formats::{Content, Encoding, Header, Input, OrderCheck, Reader};
use osmtide_model::merge::{Keep, repeats};
use osmtide_model::snapshot::Lifetime;
use osmtide_model::{Error, Meta, Object, ObjectId, ObjectList, ObjectRef, Progress, Result, Timestamp, warn_once};

/// The versions in a history file, a list at a time, checked for order. It ends after its first error.
pub struct History {
    reader: Reader,
    order: OrderCheck,
    /// Lists that were read. The first waits until all versions of its last object are known.
    waiting: VecDeque<ObjectList>,
    /// The latest version that a regional delete repeated, for when it returns.
    departed: Option<Object>,
    failed: bool,
}

/// Consecutive versions of a history. Those of one object can go on in the next.
pub struct Versions {
    /// The versions, at least one.
    pub list: Arc<ObjectList>,
    lifetimes: Vec<Lifetime>,
    /// For each return to a region, its index and the version as it was uploaded, which is what a snapshot has.
    returns: Vec<(u32, Object)>,
}

impl History {
    /// Opens the file, and refuses one that is not history.
    pub fn open(input: &Input, progress: &Progress) -> Result<Self> {
        let reader = Reader::open(input)?.with_progress(progress);
        require_history(input, reader.header())?;
        let order = OrderCheck::new(Keep::History);
        Ok(Self { reader, order, waiting: VecDeque::new(), departed: None, failed: false })
    }

    /// The file's header.
    pub fn header(&self) -> &Header {
        self.reader.header()
    }

    /// The file's name, for messages.
    pub fn name(&self) -> &str {
        self.reader.name()
    }

    /// Warns if the history was started from a snapshot that is later than `instant`.
    pub fn warn_if_before_start(&self, instant: Timestamp) {
        if let Some(start) = self.header().history_start.filter(|&start| instant < start) {
            warn_once(format!(
                "{} starts at {start}, from a snapshot, so it has only a part of the map before then: \
                 the versions that had not been replaced or deleted by that time",
                self.name()
            ));
        }
    }

    /// The snapshot at `instant`, as sorted lists, none of them empty.
    pub fn at(self, instant: Timestamp) -> impl Iterator<Item = Result<ObjectList>> + Send {
        self.warn_if_before_start(instant);
        let lists = self.dated().map(move |versions| {
            let versions = versions?;
            Ok(versions.as_uploaded(&versions.at(instant)))
        });
        lists.filter(|list| !list.as_ref().is_ok_and(ObjectList::is_empty))
    }

    /// The same lists, but fails at a version without a timestamp, which no guess could place in time.
    pub fn dated(self) -> impl Iterator<Item = Result<Versions>> + Send {
        let name = self.name().to_owned();
        self.map(move |versions| {
            let versions = versions?;
            if let Some(undated) = versions.list.iter().find(|version| version.meta().timestamp.is_none()) {
                let id = undated.id();
                let version = undated.meta().version;
                return Err(Error::input(format_args!("{name}: {id} version {version} has no timestamp"))
                    .with_hint("filtering by time needs a history that was written with timestamps"));
            }
            Ok(versions)
        })
    }

    fn read(&mut self) -> Result<Option<Versions>> {
        while self.waiting.front().map(last_id) == self.waiting.back().map(last_id)
            && let Some(list) = self.reader.next().transpose()?
        {
            self.order.check(&list).map_err(|error| error.at(self.reader.name()))?;
            self.waiting.push_back(list);
        }
        let Some(list) = self.waiting.pop_front() else { return Ok(None) };
        let id = last_id(&list);
        let rest = self.waiting.iter().flat_map(ObjectList::iter).take_while(|version| version.id() == id);
        let rest = Lifetime::of_all(Vec::from_iter(rest.map(ObjectRef::meta)).into_iter());
        let mut next = rest.first().map(|&lifetime| (id, lifetime));
        let mut lifetimes = Vec::from_iter(list.iter().rev().map(|version| {
            let higher = next.filter(|next| next.0 == version.id()).map(|next| next.1);
            next.insert((version.id(), Lifetime::new(version.meta(), higher))).1
        }));
        lifetimes.reverse();
        let returns = self.returns_in(&list);
        Ok(Some(Versions { list: Arc::new(list), lifetimes, returns }))
    }

    fn returns_in(&mut self, list: &ObjectList) -> Vec<(u32, Object)> {
        let successors = list.iter().skip(1).chain(self.waiting.front().map(|next| next.get(0)));
        let mut successors = successors.map(Some).chain([None]);
        let mut returns = Vec::new();
        for (index, version) in (0..).zip(list.iter()) {
            let next = successors.next().flatten();
            if !version.meta().visible {
                continue;
            }
            let is_same = |old: &&Object| old.meta.version == version.meta().version && old.object_id() == version.id();
            if let Some(departed) = self.departed.as_ref().filter(is_same) {
                let uploaded = Object { meta: departed.meta, user: departed.user.clone(), ..version.to_object() };
                returns.push((index, uploaded));
            } else if next.is_some_and(|next| repeats(next.meta(), version.meta()) && next.id() == version.id()) {
                self.departed = Some(version.to_object());
            }
        }
        returns
    }
}

impl Iterator for History {
    type Item = Result<Versions>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed { None } else { self.read().inspect_err(|_| self.failed = true).transpose() }
    }
}

impl Versions {
    /// Some versions of a history, each with the end of its lifetime.
    pub fn chosen(list: ObjectList, ends: &[Option<Timestamp>]) -> Self {
        let successor = |end| Lifetime::new(&Meta { timestamp: Some(end), ..Meta::default() }, None);
        let lifetimes = list.iter().zip(ends).map(|(version, end)| Lifetime::new(version.meta(), end.map(successor)));
        Self { lifetimes: lifetimes.collect(), list: Arc::new(list), returns: Vec::new() }
    }

    /// Each version with its lifetime.
    pub fn iter(&self) -> impl Iterator<Item = (ObjectRef<'_>, Lifetime)> {
        self.list.iter().zip(self.lifetimes.iter().copied())
    }

    /// The indexes of the versions in the snapshot at `instant`.
    pub(crate) fn at(&self, instant: Timestamp) -> Vec<u32> {
        self.select(|version, lifetime| lifetime.contains(instant) && version.meta().visible)
    }

    /// Whether one of the versions is a return to a region, which is dated at its diff.
    pub(crate) fn has_returns(&self) -> bool {
        !self.returns.is_empty()
    }

    /// The versions at these indexes, each with the time and the author of its upload.
    pub(crate) fn as_uploaded(&self, indexes: &[u32]) -> ObjectList {
        let mut list = ObjectList::default();
        for &index in indexes {
            match self.returns.binary_search_by_key(&index, |(index, _)| *index) {
                Ok(found) => list.push_owned(&self.returns[found].1),
                Err(_) => list.push(self.list.get(index as usize)),
            }
        }
        list
    }

    /// The indexes of the versions that pass a test.
    pub(crate) fn select(&self, keep: impl Fn(ObjectRef<'_>, Lifetime) -> bool) -> Vec<u32> {
        let kept = (0..).zip(self.iter()).filter(|&(_, (version, lifetime))| keep(version, lifetime));
        kept.map(|(index, _)| index).collect()
    }
}

fn last_id(list: &ObjectList) -> ObjectId {
    list.get(list.len() - 1).id()
}

/// A PBF says in its header what it is. The text formats have only their name.
pub(crate) fn require_history(input: &Input, header: &Header) -> Result<()> {
    let (reason, hint) = match (header.content, input.format.encoding) {
        (Content::History, _) => return Ok(()),
        (Content::Changes, _) => ("it holds changes", START_A_HISTORY),
        (Content::Snapshot, Encoding::Pbf) => ("its header lacks HistoricalInformation", START_A_HISTORY),
        (Content::Snapshot, _) => ("it is not named .osh", "if it holds every version, give -F osh or -F osh.opl"),
    };
    Err(Error::input(format_args!("{} is not a history file: {reason}", input.name()))
        .with_hints("use a full-history file, named like region.osh.pbf", hint))
}

const START_A_HISTORY: &str =
    "use a full-history file, or start one with `osmtide merge-changes BASE DIFF... -o FILE.osh.pbf`";
