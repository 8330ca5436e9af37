//! The actions of Delta's protocol, for readers of version 1 and writers of version 2.

use std::collections::BTreeSet;
use std::time::{SystemTime, UNIX_EPOCH};

use osmtide_formats::parquet::{Column, Kind, Nesting};
use osmtide_model::Timestamp;
use osmtide_store::RevisionInfo;
use serde_json::{Value, json};

use crate::Table;
use crate::files::DataFile;
use crate::state::DeltaState;

/// The text of the commit that leads from `old` to `new`, in which the files that are `gone` are removed.
pub(super) fn commit(
    old: Option<&DeltaState>,
    new: &DeltaState,
    gone: &[&DataFile],
    position: &RevisionInfo,
    now: SystemTime,
) -> String {
    let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    let only_adds = new.content.table == Table::Edits;
    let mut actions = vec![json!({"commitInfo": {
        "timestamp": now,
        "operation": if only_adds || old.is_none() { "WRITE" } else { "MERGE" },
        "operationParameters": {},
        "engineInfo": concat!("osmtide/", env!("CARGO_PKG_VERSION")),
        "userMetadata": place(new, position).to_string(),
        "osmtide": place(new, position),
    }})];
    if old.is_none() {
        actions.push(protocol());
    }
    if old.is_none_or(|old| old.content != new.content) {
        actions.push(metadata(new));
    }
    actions.push(transaction(new));
    actions.extend(gone.iter().map(|file| remove(&file.name, now, !only_adds)));

    // Edits that were only moved into a joined file come first, and are no news to a reader of new rows.
    let mut moved_rows: u64 = gone.iter().filter(|_| only_adds).map(|file| file.rows).sum();
    let known = BTreeSet::from_iter(old.iter().flat_map(|old| &old.files).map(|file| &file.name));
    for file in new.files.iter().filter(|file| !known.contains(&file.name)) {
        actions.push(add(file, moved_rows == 0));
        moved_rows = moved_rows.saturating_sub(file.rows);
    }
    actions.iter().map(|action| format!("{action}\n")).collect()
}

/// The actions of a checkpoint.
pub(super) fn snapshot(state: &DeltaState) -> Vec<Value> {
    let added = state.files.iter().map(|file| add(file, false));
    let removed = state.removed.iter().map(|(name, time)| remove(name, milliseconds(*time), false));
    [protocol(), metadata(state), transaction(state)].into_iter().chain(added).chain(removed).collect()
}

fn place(state: &DeltaState, position: &RevisionInfo) -> Value {
    let RevisionInfo { revision, server, sequence, timestamp, .. } = position;
    json!({"cursor": state.cursor, "revision": revision, "server": server, "sequence": sequence, "timestamp": timestamp})
}

fn protocol() -> Value {
    json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}})
}

fn transaction(state: &DeltaState) -> Value {
    json!({"txn": {"appId": "osmtide", "version": state.cursor.revision()}})
}

fn metadata(state: &DeltaState) -> Value {
    let fields = Vec::from_iter(state.content.columns().iter().map(|column| field(column.name(), type_of(column))));
    json!({"metaData": {
        "id": state.id,
        "description": "© OpenStreetMap contributors, under ODbL 1.0",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json!({"type": "struct", "fields": fields}).to_string(),
        "partitionColumns": [],
        "configuration": {"delta.appendOnly": (state.content.table == Table::Edits).to_string()},
        "createdTime": milliseconds(state.created),
    }})
}

fn field(name: &str, kind: Value) -> Value {
    json!({"name": name, "type": kind, "nullable": true, "metadata": {}})
}

fn type_of(column: &Column) -> Value {
    let name = |kind: Kind| match kind {
        Kind::Bool => "boolean",
        Kind::Int32 => "integer",
        Kind::Int64 => "long",
        Kind::Float64 => "double",
        Kind::Timestamp | Kind::Microseconds => "timestamp",
        Kind::Text => "string",
        Kind::Binary => "binary",
    };
    let fields = column.leaves().iter().map(|(leaf, kind)| field(leaf, name(*kind).into()));
    match column.shape() {
        Nesting::Plain => name(column.leaves()[0].1).into(),
        Nesting::Record => json!({"type": "struct", "fields": Vec::from_iter(fields)}),
        Nesting::Map => json!({"type": "map", "keyType": "string", "valueType": "string", "valueContainsNull": true}),
        Nesting::List | Nesting::Records => unreachable!("no table has a list"),
    }
}

fn add(file: &DataFile, changes_data: bool) -> Value {
    json!({"add": {
        "path": file.name,
        "partitionValues": {},
        "size": file.bytes,
        "modificationTime": milliseconds(file.written),
        "dataChange": changes_data,
        "stats": statistics(file).to_string(),
    }})
}

fn remove(name: &str, milliseconds: u64, changes_data: bool) -> Value {
    json!({"remove": {"path": name, "deletionTimestamp": milliseconds, "dataChange": changes_data}})
}

/// Each corner of each row's box lies within the file's extent, and that is all that a search by box needs.
fn statistics(file: &DataFile) -> Value {
    let mut statistics = json!({"numRecords": file.rows, "minValues": {}, "maxValues": {}, "nullCount": {}});
    if let Some([west, south, east, north]) = file.extent {
        statistics["minValues"]["bbox"] = json!({"xmin": west, "ymin": south, "xmax": west, "ymax": south});
        statistics["maxValues"]["bbox"] = json!({"xmin": east, "ymin": north, "xmax": east, "ymax": north});
    }
    if let Some([first, last]) = file.times {
        statistics["minValues"]["valid_from"] = json!(first);
        statistics["maxValues"]["valid_from"] = json!(last);
    }
    let nulls = file.shapeless;
    statistics["nullCount"]["bbox"] = json!({"xmin": nulls, "ymin": nulls, "xmax": nulls, "ymax": nulls});
    statistics
}

fn milliseconds(time: Timestamp) -> u64 {
    time.seconds() as u64 * 1000
}
