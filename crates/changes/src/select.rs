//! Which of an object's records go into a merged file, and in what order.

use osmtide_formats::Writer;
use osmtide_model::merge::{Repeat, conflict, dated, supersedes, winner};
use osmtide_model::{Doubts, Object, ObjectList, ObjectRef, Result, Timestamp};

use crate::copies::{CONFLICT, Losers, without_bare_copies};
use crate::sorter::{Record, Sorter};

/// What to keep of each object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reduction<'a> {
    /// Every record.
    All,
    /// Every record, but for those that would hide an object's return after a delete.
    Applicable,
    /// Each version once.
    Versions,
    /// Each version once, and after it the deletes and returns that repeat it. It has the time of each change file.
    History(&'a [Option<Timestamp>]),
    /// Each version once, of objects that are no edits, so that a bare copy adds nothing.
    Distinct,
    /// The record that has the effect of all files, one at a time.
    Last,
}

/// What the user must hear about a selection.
#[derive(Default)]
struct Findings {
    /// Objects whose deletes and returns the selection cannot show as they were.
    returns: Doubts,
    /// Objects with a delete or a return that got the time of its file.
    dated: Doubts,
    conflicts: Doubts,
    several_versions: Doubts,
    losers: Losers,
}

/// What comes of each file's winner for one object, when the files take effect one at a time.
pub(crate) struct Outcome<'a> {
    /// The record that ends up in effect. Of several deletes it is the highest, which removes the most.
    pub(crate) last: ObjectRef<'a>,
    /// Whether that is a return which would have lost against an earlier delete, had they been in one file.
    pub(crate) low_return: bool,
}

impl<'a> Outcome<'a> {
    pub(crate) fn of(winners: impl Iterator<Item = ObjectRef<'a>>) -> Option<Self> {
        let mut current = None::<ObjectRef<'a>>;
        let mut delete = None;
        for record in winners {
            if current.is_none_or(|current| supersedes(record.meta(), current.meta())) {
                current = record.meta().visible.then_some(record);
                if current.is_none() {
                    delete = winner(delete.into_iter().chain([record]));
                }
            }
        }
        let low_return = current.zip(delete).is_some_and(|(last, delete)| !supersedes(last.meta(), delete.meta()));
        Some(Self { last: current.or(delete)?, low_return })
    }
}

/// Writes the selected records of all objects, and gives the numbers of records read and written.
pub(crate) fn write(sorter: Sorter, selection: Reduction<'_>, writer: &mut Writer) -> Result<(u64, u64)> {
    let mut written = 0;
    let mut findings = Findings::default();
    let read = sorter.finish(|records| {
        let mut write = |object: ObjectRef<'_>| {
            written += 1;
            writer.write(object)
        };
        match (records, selection) {
            ([only], _) => write(only.object),
            (_, Reduction::History(diff_times)) if has_repeats(records) => {
                let kept = with_repeats(records, diff_times, &mut findings);
                ObjectList::from_iter(&kept).iter().try_for_each(write)
            }
            _ => select(records, selection, &mut findings).into_iter().try_for_each(write),
        }
    })?;
    findings.losers.warn();
    findings.conflicts.warn(CONFLICT);
    findings.dated.warn(
        "is deleted or restored without a new version, so the history dates that at the newest record of its change \
         file. `osmtide update` knows the time of each diff",
    );
    findings.several_versions.warn(
        "has several versions, so the output is no snapshot; `osmtide merge` keeps only the newest of each object",
    );
    findings.returns.warn(match selection {
        Reduction::All => {
            "is deleted in one file and returns at a lower version in a later one. In a single file the delete wins; \
             `osmtide merge-changes -s` keeps the return"
        }
        Reduction::Applicable | Reduction::Last => {
            "is deleted in one diff and returns at a lower version in a later one. The return is kept, and takes \
             effect unless the data has a higher version. Diffs must come oldest first"
        }
        Reduction::Versions | Reduction::History(_) | Reduction::Distinct => {
            "is deleted or restored without a new version, so the history has only the later record. The diffs of \
             daily extracts do not carry every version"
        }
    });
    Ok((read, written))
}

/// Whether some version is there both as a delete and as none.
fn has_repeats(records: &[Record<'_>]) -> bool {
    let metas = records.iter().map(|record| record.object.meta());
    let mut deletes = Vec::from_iter(metas.clone().filter(|meta| !meta.visible).map(|meta| meta.version));
    deletes.sort_unstable();
    metas.filter(|meta| meta.visible).any(|meta| deletes.binary_search(&meta.version).is_ok())
}

/// What a history keeps of the records of one object, when the files take effect one at a time.
fn with_repeats(records: &[Record<'_>], diff_times: &[Option<Timestamp>], findings: &mut Findings) -> Vec<Object> {
    let mut records = records.to_vec();
    records.sort_by_key(|record| (record.object.meta().version, record.file, record.object.meta().timestamp));
    let mut kept = Vec::<Object>::new();
    for Record { id, file, object } in records {
        let first = kept.partition_point(|known| known.meta.version < object.meta().version);
        let known = Vec::from_iter(kept[first..].iter().map(|known| &known.meta));
        let diff_time = diff_times[file as usize];
        match if known.is_empty() { Repeat::Follows } else { Repeat::of(object.meta(), &known, diff_time) } {
            Repeat::Follows => kept.push(object.to_object()),
            Repeat::FollowsAtItsDiff => {
                findings.dated.note(id);
                kept.push(Object { meta: dated(object.meta(), diff_time), user: String::new(), ..object.to_object() });
            }
            Repeat::Replaces => {
                if kept[first].meta.visible != object.meta().visible {
                    findings.returns.note(id);
                }
                kept[first] = object.to_object();
            }
            Repeat::Known | Repeat::Outdated => {}
        }
    }
    kept
}

fn select<'a>(records: &[Record<'a>], selection: Reduction<'_>, findings: &mut Findings) -> Vec<ObjectRef<'a>> {
    let files = records.chunk_by(|a, b| a.file == b.file);
    let outcome = Outcome::of(files.filter_map(|file| winner(file.iter().map(|record| record.object))));
    let Some(Outcome { last, low_return }) = outcome else { return Vec::new() };
    let keeps_versions_once = matches!(selection, Reduction::Versions | Reduction::History(_) | Reduction::Distinct);
    if low_return && !keeps_versions_once {
        findings.returns.note(last.id());
    }
    let objects = records.iter().map(|record| record.object);
    if selection == Reduction::Last {
        findings.losers.inspect(objects);
        return vec![last];
    }

    // Sorting must not change which record wins, and a timestamp counts only against another.
    let mut objects = if selection == Reduction::Distinct { without_bare_copies(objects) } else { objects.collect() };
    let same_version = |a: &ObjectRef<'_>, b: &ObjectRef<'_>| a.meta().version == b.meta().version;
    objects.sort_by_key(|object| object.meta().version);
    for version in objects.chunk_by_mut(same_version) {
        if version.iter().all(|object| object.meta().timestamp.is_some()) {
            version.sort_by_key(|object| object.meta().timestamp);
        }
    }
    if selection == Reduction::Applicable && low_return {
        objects.retain(|object| supersedes(last.meta(), object.meta()));
    } else if keeps_versions_once {
        let any_pair =
            |test: &dyn Fn(ObjectRef<'_>, ObjectRef<'_>) -> bool| objects.array_windows().any(|&[a, b]| test(a, b));
        if any_pair(&|a, b| same_version(&a, &b) && a.meta().visible != b.meta().visible) {
            findings.returns.note(last.id());
        }
        if any_pair(&|a, b| conflict(a, b)) {
            findings.conflicts.note(last.id());
        }
        if selection == Reduction::Distinct && any_pair(&|a, b| !same_version(&a, &b)) {
            findings.several_versions.note(last.id());
        }
        return objects.chunk_by(same_version).filter_map(|version| winner(version.iter().copied())).collect();
    }
    objects
}
