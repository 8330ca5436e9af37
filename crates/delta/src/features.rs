//! Keeping the files of features: by the changes of a step, or by comparing them with a view.

use std::collections::BTreeMap;

use osmtide_export::Scope;
use osmtide_formats::Ordered;
use osmtide_formats::parquet::Column;
use osmtide_model::{ErrorKind, ObjectId, Progress, Result};
use osmtide_store::{Action, Step, View};

use crate::files::DataFile;
use crate::rows::{FeatureRows, Row};
use crate::version::{NextVersion, Outcome};

/// The memory for sorting rows, in a view's buffers.
const SORTING_BUFFERS: usize = 8;

/// All rows of a view, sorted by place.
pub(crate) struct AllRows {
    rows: Ordered,
    /// Their size when packed.
    pub bytes: u64,
}

impl AllRows {
    pub fn of(view: &View, features: &FeatureRows<'_>, progress: &Progress) -> Result<Self> {
        let mut all = Self { rows: Ordered::new(SORTING_BUFFERS * view.buffer_size())?, bytes: 0 };
        features.each(view, |row| {
            if all.rows.count.is_multiple_of(10_000) {
                progress.report("making rows", all.rows.count, 0);
            }
            all.bytes += row.bytes.len() as u64;
            all.rows.push(0, row.place, &row.bytes)
        })?;
        Ok(all)
    }

    /// Gives `each` the rows in pieces, each with the file that should hold exactly them, if one could.
    ///
    /// A file's range that has no rows gives an empty piece, and one with more than `most_bytes` several.
    pub fn by_file(
        self,
        files: &[DataFile],
        columns: &[Column],
        most_bytes: usize,
        mut each: impl FnMut(Option<&DataFile>, Vec<Row>) -> Result<()>,
    ) -> Result<()> {
        let mut rows = Vec::<Row>::new();
        let mut bytes = 0;
        let mut index = 0;
        let mut is_whole = true;
        self.rows.finish(|_, tuples| {
            for (place, tuple) in tuples.placed() {
                while index < file_of(files, place) {
                    each(files.get(index).filter(|_| is_whole), std::mem::take(&mut rows))?;
                    index += 1;
                    is_whole = true;
                    bytes = 0;
                }
                // Rows may pack to many times the size of their file, which is no reason to split that.
                let known_rows = files.get(index).filter(|_| is_whole).map_or(0, |file| file.rows as usize);
                if bytes > most_bytes && rows.len() >= known_rows && rows.last().is_some_and(|last| last.place < place)
                {
                    each(None, std::mem::take(&mut rows))?;
                    is_whole = false;
                    bytes = 0;
                }
                bytes += tuple.len();
                rows.push(Row::of(tuple.to_vec(), columns));
            }
            Ok(())
        })?;
        each(files.get(index).filter(|_| is_whole), rows)?;
        files.iter().skip(index + 1).try_for_each(|file| each(Some(file), Vec::new()))
    }
}

/// The index of the file that answers for a place.
pub(crate) fn file_of(files: &[DataFile], place: u64) -> usize {
    files.partition_point(|file| file.start <= place).saturating_sub(1)
}

/// Writes all rows, but keeps those of the `old` files that are right.
pub(crate) fn mend(next: &mut NextVersion<'_>, old: &[DataFile], all: AllRows) -> Result<()> {
    let codec = next.codec.clone();
    all.by_file(old, &codec.columns, codec.row_bytes_per_file(), |file, mut rows| {
        let file = file.filter(|file| file.rows == rows.len() as u64 && file.bytes <= codec.file_bytes).cloned();
        next.add(move |codec| {
            let Some(file) = file else { return codec.encode(&rows).map(Outcome::Written) };
            let mut found = match codec.read(&file) {
                Err(error) if error.kind() == ErrorKind::Damage => Vec::new(),
                found => found?,
            };
            found.sort_unstable_by_key(Row::key);
            rows.sort_unstable_by_key(Row::key);
            if found == rows { Ok(Outcome::Kept(file)) } else { codec.encode(&rows).map(Outcome::Written) }
        })
    })
}

/// What a step does to one file.
#[derive(Default)]
struct Patch {
    removed: Vec<ObjectId>,
    added: Vec<Row>,
}

/// Rewrites the files whose rows the step changes.
pub(crate) fn advance(
    next: &mut NextVersion<'_>,
    old: &[DataFile],
    features: &FeatureRows<'_>,
    step: &Step<'_>,
) -> Result<()> {
    // The first byte of each tuple tells whether its row comes or goes.
    let mut changes = Ordered::new(SORTING_BUFFERS * step.new.buffer_size())?;
    let mut push = |comes: bool, row: &Row| changes.push(0, row.place, &[&[comes.into()], &row.bytes[..]].concat());
    for chunk in step.chunks() {
        let chunk = chunk?;
        let all_but = |action| Vec::from_iter(chunk.iter().filter(|change| change.action != action).map(|it| it.id));
        let mut former = BTreeMap::new();
        features.each_in(step.old, Scope::Ids(&all_but(Action::Create)), |row| {
            former.insert(row.id, row);
            Ok(())
        })?;
        features.each_in(step.new, Scope::Ids(&all_but(Action::Delete)), |row| {
            if former.get(&row.id) != Some(&row) {
                return push(true, &row);
            }
            former.remove(&row.id);
            Ok(())
        })?;
        former.values().try_for_each(|row| push(false, row))?;
    }

    let columns = next.codec.columns.clone();
    let mut index = 0;
    let mut patch = Patch::default();
    changes.finish(|_, tuples| {
        for (place, tuple) in tuples.placed() {
            while index < file_of(old, place) {
                std::mem::take(&mut patch).apply(old.get(index), next)?;
                index += 1;
            }
            let row = Row::of(tuple[1..].to_vec(), &columns);
            if tuple[0] == 1 { patch.added.push(row) } else { patch.removed.push(row.id) }
        }
        Ok(())
    })?;
    patch.apply(old.get(index), next)?;
    old.iter().skip(index + 1).for_each(|file| next.keep(file));
    Ok(())
}

impl Patch {
    fn apply(self, file: Option<&DataFile>, next: &mut NextVersion<'_>) -> Result<()> {
        let Self { mut removed, added } = self;
        if removed.is_empty() && added.is_empty() {
            file.inspect(|file| next.keep(file));
            return Ok(());
        }
        let file = file.cloned();
        next.add(move |codec| {
            let mut rows = file.map(|file| codec.read(&file)).transpose()?.unwrap_or_default();
            removed.sort_unstable();
            rows.retain(|row| removed.binary_search(&row.id).is_err());
            rows.extend(added);
            rows.sort_unstable_by_key(Row::key);
            codec.encode(&rows).map(Outcome::Written)
        })
    }
}
