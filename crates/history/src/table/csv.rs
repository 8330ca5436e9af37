//! The table of versions as CSV. Users' text stands in JSON, which no spreadsheet takes for a formula, or is guarded.

use std::borrow::Cow;
use std::io::{self, Write};

use osmtide_formats::parquet::Column;
use osmtide_formats::{Pipeline, Sink};
use osmtide_model::{Coordinate, ObjectRef, ObjectType, Result};
use serde::{Serialize, Serializer};

use crate::Versions;
use crate::known::{self, Author, KnownMember};

/// What makes a spreadsheet evaluate a cell, and the guard itself, so that it can be taken off again.
const FORMULA_STARTS: [char; 9] = ['=', '+', '-', '@', '＝', '＋', '－', '＠', '\''];

pub(super) fn write(history: impl Iterator<Item = Result<Versions>>, sink: &mut Sink) -> Result<()> {
    let heading = super::columns().each_ref().map(Column::name).join(",") + "\n";
    sink.write_all(heading.as_bytes())?;
    let mut jobs = history.map(|versions| move || -> Result<_> { Ok(lines(&versions?)?) });
    let mut pipeline = Pipeline::new(2);
    while let Some(lines) = pipeline.next_from(&mut jobs) {
        sink.write_all(&lines?)?;
    }
    Ok(())
}

fn lines(versions: &Versions) -> io::Result<Vec<u8>> {
    let mut out = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    for (version, lifetime) in versions.iter() {
        let id = version.id();
        let meta = version.meta();
        let author = Author::of(version);
        let degrees = |units| Coordinate(units).to_string();
        let nodes = (id.kind == ObjectType::Way).then(|| json(&Vec::from_iter(version.way_nodes())));
        let members = (id.kind == ObjectType::Relation).then(|| json(&KnownMember::all_of(version)));
        out.serialize((
            id.kind.name(),
            id.id,
            known::number(meta.version),
            meta.visible,
            meta.timestamp,
            lifetime.end(),
            author.changeset,
            author.uid,
            author.user.map(guarded),
            json(&Tags(version))?,
            version.location().map(|location| degrees(location.x)),
            version.location().map(|location| degrees(location.y)),
            nodes.transpose()?,
            members.transpose()?,
        ))?;
    }
    out.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn json(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string(value)?)
}

struct Tags<'a>(ObjectRef<'a>);

impl Serialize for Tags<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.tags())
    }
}

/// A text that no spreadsheet takes for a formula. They skip blanks and control characters before they look for one.
pub fn guarded(text: &str) -> Cow<'_, str> {
    let is_risky = |first: char| FORMULA_STARTS.contains(&first) || first.is_whitespace() || first.is_control();
    if text.starts_with(is_risky) { format!("'{text}").into() } else { text.into() }
}
