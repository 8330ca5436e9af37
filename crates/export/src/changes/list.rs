//! Changes as JSON Lines.

use std::io::Write;

use osmtide_model::Result;
use osmtide_store::Change;
use serde_json::json;

use super::Filtered;

/// Writes a line for each change, flushes, and gives their number.
pub fn write_change_list<'a>(changes: impl Into<Filtered<'a>>, mut out: impl Write) -> Result<u64> {
    let mut lines = 0;
    for chunk in changes.into().chunks() {
        for Change { id, action, tags_changed, geometry_changed, .. } in chunk? {
            let line = json!({
                "type": id.kind,
                "id": id.id,
                "action": action,
                "tags_changed": tags_changed,
                "geometry_changed": geometry_changed,
            });
            writeln!(out, "{line}")?;
            lines += 1;
        }
    }
    out.flush()?;
    Ok(lines)
}
