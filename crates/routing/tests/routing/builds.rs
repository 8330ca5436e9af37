//! Ways to look into a build, and inputs for one. The tests of the `routing` commands use them too.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use osmtide_testkit::Program;
use serde_json::Value;

/// Two streets that cross at n2, with a lane from n3 to the east, a footpath, a café, a building and a restriction.
/// At zoom 13 a border runs at longitude 10.01953, between n3 and n6.
pub const CROSSING: &str = "\
n1 v1 x10.010 y50.010
n2 v1 x10.012 y50.010
n3 v1 x10.014 y50.010
n4 v1 x10.012 y50.012
n5 v1 x10.012 y50.008
n6 v1 x10.022 y50.010
n7 v1 x10.024 y50.010
n8 v1 x10.011 y50.011 Tamenity=cafe
n9 v1 x10.013 y50.013
n10 v1 x10.014 y50.013
w1 v1 Thighway=primary,maxspeed=50 Nn1,n2
w2 v1 Thighway=primary Nn2,n3
w3 v1 Thighway=residential Nn4,n2
w4 v1 Thighway=residential,oneway=yes Nn2,n5
w5 v1 Thighway=residential Nn3,n6,n7
w6 v1 Thighway=footway Nn4,n9
w7 v1 Tbuilding=yes Nn9,n10,n9
r1 v1 Ttype=restriction,restriction=no_left_turn Mw1@from,n2@via,w3@to
";

/// Runs Python in a build's folder, with its tables as views of `db`, and gives the JSON that it prints.
pub fn python(build: &Path, code: &str, argument: &str) -> Value {
    let start = "
import duckdb, json, sys
db, manifest = duckdb.connect(), json.load(open('manifest.json'))
for table in ['edges', 'nodes', 'restrictions', 'turns']:
    if paths := [partition[table]['path'] for partition in manifest['partitions'] if partition[table]]:
        db.read_parquet(paths).create_view(table)
";
    Program::new("python3").arg("-c").arg(format!("{start}{code}")).arg(argument).within(build).succeeds().json()
}

pub fn manifest(build: &Path) -> Value {
    serde_json::from_slice(&fs::read(build.join("manifest.json")).unwrap()).unwrap()
}

/// The bytes of each live partition's tables.
pub fn artefacts(build: &Path) -> BTreeMap<String, Vec<Option<Vec<u8>>>> {
    let read = |file: &Value| Some(fs::read(build.join(file["path"].as_str()?)).unwrap());
    let tables =
        |partition: &Value| ["edges", "nodes", "restrictions", "turns"].map(|table| read(&partition[table])).into();
    partitions(build, &manifest(build)).iter().map(|it| (it["id"].as_str().unwrap().into(), tables(it))).collect()
}

/// All that a manifest of either form, or a shard, lists.
pub fn partitions(build: &Path, shard: &Value) -> Vec<Value> {
    let mut all = shard["partitions"].as_array().cloned().unwrap_or_default();
    for branch in shard["shards"].as_object().into_iter().flat_map(|branches| branches.values()) {
        let bytes = fs::read(build.join(branch["path"].as_str().unwrap())).unwrap();
        all.extend(partitions(build, &serde_json::from_slice(&bytes).unwrap()));
    }
    all
}

#[track_caller]
pub fn assert_same_build(ours: &Path, reference: &Path, context: &str) {
    let [a, b] = [ours, reference].map(artefacts);
    let differing: Vec<_> = a.keys().chain(b.keys()).filter(|id| a.get(*id) != b.get(*id)).collect();
    assert!(differing.is_empty(), "{context}: {differing:?} differ");
    let [a, b] = [ours, reference].map(|build| fs::read(build.join("manifest.json")).unwrap());
    assert!(a == b, "{context}: the manifests differ");
}

/// A town of `side` × `side` junctions, where each block is a way. Way `2n` leads east of node `n`, `2n + 1` north.
pub fn grid(side: usize) -> String {
    let mut opl = String::new();
    for node in 0..side * side {
        let x = 10.0 + (node % side) as f64 * 0.004;
        let y = 50.0 + (node / side) as f64 * 0.004;
        opl += &format!("n{} v1 x{x:.4} y{y:.4}\n", node + 1);
    }
    for node in 1..=side * side {
        if node % side != 0 {
            opl += &format!("w{} v1 Thighway=residential Nn{node},n{}\n", 2 * node, node + 1);
        }
        if node + side <= side * side {
            opl += &format!("w{} v1 Thighway=residential Nn{node},n{}\n", 2 * node + 1, node + side);
        }
    }
    opl
}

/// A FeatureCollection of named boxes.
pub fn boxes(boxes: &[(&str, [f64; 4])]) -> String {
    let feature = |&(name, [w, s, e, n]): &(&str, [f64; 4])| {
        let geometry =
            serde_json::json!({ "type": "Polygon", "coordinates": [[[w, s], [e, s], [e, n], [w, n], [w, s]]] });
        serde_json::json!({ "type": "Feature", "properties": { "name": name }, "geometry": geometry })
    };
    serde_json::json!({ "type": "FeatureCollection", "features": Vec::from_iter(boxes.iter().map(feature)) })
        .to_string()
}
