//! Why a table has no rows.

use osmtide_export::is_feature;
use osmtide_geometry::{Broken, Geometry, LineRelation, Outcome};
use osmtide_model::{ObjectRef, ObjectType, Result};
use osmtide_store::View;

use crate::mapping::Table;

/// The likely cause, from the object that came nearest to having a row. It costs up to one scan of the view.
pub(crate) fn likely_cause(view: &View, table: &Table) -> Result<String> {
    let mut excluded = None;
    let mut of_another_type = None;
    for list in view.scan() {
        for object in list?.iter().filter(|&object| object.tags().len() > 0 && table.passes_filter(object)) {
            let id = object.id();
            if table.wants(object) {
                return wrong_shape(view, table, object);
            }
            if table.excludes(object) {
                excluded.get_or_insert_with(|| format!("its `exclude` takes out all that it would have, such as {id}"));
            } else if table.has_filter() {
                of_another_type.get_or_insert_with(|| wrong_type(object));
            }
        }
    }
    Ok(excluded.or(of_another_type).unwrap_or_else(|| table.why_nothing_matches()))
}

fn wrong_shape(mut view: &View, table: &Table, object: ObjectRef<'_>) -> Result<String> {
    let id = object.id();
    let build = if table.takes_shape_of(object) { Table::build } else { Table::build_lines };
    Ok(match build(table, object, &mut view)? {
        Outcome::Valid(Geometry::Area(_)) => {
            format!("{id} would fit, but is an area: add \"polygon\" to its `geometry`")
        }
        Outcome::Broken(fault @ Broken::MissingNode(_)) if id.kind == ObjectType::Way => {
            format!("{id} would fit, but is broken ({fault}): `partial_lines = true` keeps what there is of a line")
        }
        Outcome::Broken(fault) => format!("{id} would fit, but is broken ({fault})"),
        _ => format!("{id} would fit, but is a line: add \"line\" to its `geometry`"),
    })
}

fn wrong_type(object: ObjectRef<'_>) -> String {
    let geometry = match object.id().kind {
        ObjectType::Node => "\"point\"",
        ObjectType::Way => "[\"line\", \"polygon\"]",
        ObjectType::Relation if is_feature(object) => "\"polygon\"",
        ObjectType::Relation if LineRelation::of(object).is_some() => "\"multiline\"",
        ObjectType::Relation => "\"relation\"",
    };
    format!(
        "its `filter` matches only objects of another kind, such as {}, which needs geometry = {geometry}",
        object.id()
    )
}
