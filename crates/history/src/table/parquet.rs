//! The table of versions as Parquet.

use osmtide_formats::Sink;
use osmtide_formats::parquet::TableWriter;
use osmtide_model::{Location, ObjectType, Result};

use crate::Versions;
use crate::known::{self, Author};

/// No row group holds two types, so a reader can skip groups by type and by id.
pub(super) fn write(history: impl Iterator<Item = Result<Versions>>, sink: &mut Sink) -> Result<()> {
    let mut table = TableWriter::new(sink, &super::columns())?;
    let mut kind = ObjectType::Node;
    for versions in history {
        for (version, lifetime) in versions?.iter() {
            let id = version.id();
            let meta = version.meta();
            let author = Author::of(version);
            if std::mem::replace(&mut kind, id.kind) != id.kind {
                table.end_row_group()?;
            }
            let members =
                version.members().map(|(member, role)| [member.kind.name().into(), member.id.into(), role.into()]);
            table
                .row()
                .value(kind.name())
                .value(id.id)
                .value(known::number(meta.version))
                .value(meta.visible)
                .value(meta.timestamp)
                .value(lifetime.end())
                .value(author.changeset)
                .value(author.uid)
                .value(author.user)
                .map(version.tags())
                .value(version.location().map(Location::lon))
                .value(version.location().map(Location::lat))
                .list((kind == ObjectType::Way).then(|| version.way_nodes()))
                .records((kind == ObjectType::Relation).then_some(members))
                .finish()?;
        }
    }
    table.finish(&[("osmtide.format", "versions 1")]).map(drop)
}
