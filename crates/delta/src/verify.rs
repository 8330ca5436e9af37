//! Comparing a table's files with its state, and its features with the store.

use std::collections::BTreeMap;
use std::path::Path;

use osmtide_model::{Error, ErrorKind, ObjectId, Progress, Result, Sequence};
use osmtide_store::{Revision, Standing, Store};
use serde::Serialize;

use crate::Table;
use crate::features::{AllRows, file_of};
use crate::files::{Codec, DataFile};
use crate::log::read_state;
use crate::rows::{FeatureRows, Row};

/// The most objects that are named.
const EXAMPLES: usize = 10;

/// What [`verify`] found.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// Whether nothing differs.
    pub equal: bool,
    /// What the rows are. Those of edits are not compared, since the store forgets them.
    pub table: Table,
    /// The version that was checked.
    pub version: u64,
    /// The revision of its cursor.
    pub revision: Revision,
    /// The sequence of that revision.
    pub sequence: Option<Sequence>,
    /// The rows that it should have.
    pub rows: u64,
    /// Those that it lacks.
    pub missing: u64,
    /// Those that it has with other values.
    pub different: u64,
    /// The rows that it should not have.
    pub extra: u64,
    /// Some of the objects concerned, like `w12`.
    pub examples: Vec<String>,
    /// The files that are gone or have changed.
    pub damaged: Vec<String>,
}

/// Checks the newest version of the table in `folder`. It only reads, and can run beside a sync.
pub fn verify(store: &Store, folder: &Path, progress: &Progress) -> Result<Verdict> {
    let state = read_state(folder)?;
    if let Standing::Lost(reason) = store.standing(Some(state.cursor))? {
        return Err(reason.refusal().at(folder.display()).with_hint("a sync mends a table of features"));
    }
    let view = store.view(state.cursor.revision())?;
    let codec = Codec::new(folder, &state.content, state.file_bytes);
    let mut verdict = Verdict {
        equal: false,
        table: codec.table,
        version: state.version,
        revision: view.revision(),
        sequence: view.info().sequence,
        rows: 0,
        missing: 0,
        different: 0,
        extra: 0,
        examples: Vec::new(),
        damaged: Vec::new(),
    };
    if codec.table == Table::Edits {
        for file in &state.files {
            verdict.rows += file.rows;
            verdict.missing += file.rows - verdict.read(&codec, file)?.len() as u64;
        }
    } else {
        let all = AllRows::of(&view, &FeatureRows::new(&state.content)?, progress)?;
        verdict.compare(&codec, &state.files, all)?;
    }
    verdict.equal = verdict.examples.is_empty() && verdict.damaged.is_empty();
    Ok(verdict)
}

impl Verdict {
    fn read(&mut self, codec: &Codec, file: &DataFile) -> Result<Vec<Row>> {
        codec.read(file).or_else(|error: Error| {
            self.damaged.push(file.name.clone());
            if error.kind() == ErrorKind::Damage { Ok(Vec::new()) } else { Err(error) }
        })
    }

    fn compare(&mut self, codec: &Codec, files: &[DataFile], all: AllRows) -> Result<()> {
        // The rows of the files so far that have not been expected yet.
        let mut found = BTreeMap::new();
        let mut unread = 0;
        let mut read_up_to = |end: usize, verdict: &mut Self, found: &mut BTreeMap<ObjectId, Row>| -> Result<()> {
            while let Some(file) = files[..end.min(files.len())].get(unread) {
                unread += 1;
                verdict.add_extra(std::mem::take(found).into_keys());
                for row in verdict.read(codec, file)? {
                    verdict.add_extra(found.insert(row.id, row).map(|twin| twin.id));
                }
            }
            Ok(())
        };
        all.by_file(files, &codec.columns, codec.row_bytes_per_file(), |_, rows| {
            for row in rows {
                read_up_to(file_of(files, row.place) + 1, self, &mut found)?;
                self.rows += 1;
                match found.remove(&row.id) {
                    Some(own) if own == row => continue,
                    Some(_) => self.different += 1,
                    None => self.missing += 1,
                }
                self.name(row.id);
            }
            Ok(())
        })?;
        read_up_to(files.len(), self, &mut found)?;
        self.add_extra(found.into_keys());
        Ok(())
    }

    fn add_extra(&mut self, ids: impl IntoIterator<Item = ObjectId>) {
        for id in ids {
            self.extra += 1;
            self.name(id);
        }
    }

    fn name(&mut self, id: ObjectId) {
        if self.examples.len() < EXAMPLES {
            self.examples.push(id.to_string());
        }
    }
}
