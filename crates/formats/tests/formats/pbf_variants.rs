//! Forms of PBF that the format allows and common writers never produce, built byte by byte.

use std::fs::File;
use std::sync::Arc;

use osmtide_formats::{Attributes, Encoding, Format, PbfFile, Reader, Splice};
use osmtide_model::{ChangeSet, Diff, ErrorKind, Progress, Result};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Folder, Program, repository};

use crate::support::{print, read};

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

fn zigzag(value: i64) -> i64 {
    (value << 1) ^ (value >> 63)
}

fn number(field: u64, value: i64) -> Vec<u8> {
    [varint(field << 3), varint(value as u64)].concat()
}

fn message(field: u64, parts: &[Vec<u8>]) -> Vec<u8> {
    let body = parts.concat();
    [varint(field << 3 | 2), varint(body.len() as u64), body].concat()
}

fn text(field: u64, text: &str) -> Vec<u8> {
    message(field, &[text.into()])
}

fn packed(field: u64, values: &[i64]) -> Vec<u8> {
    message(field, &Vec::from_iter(values.iter().map(|&value| varint(value as u64))))
}

fn signed(field: u64, values: &[i64]) -> Vec<u8> {
    packed(field, &Vec::from_iter(values.iter().copied().map(zigzag)))
}

fn strings() -> Vec<u8> {
    message(1, &["", "name", "Ebb", "outer"].map(|string| text(1, string)))
}

fn frame(kind: &str, block: &[Vec<u8>]) -> Vec<u8> {
    let blob = message(1, block);
    let header = [text(1, kind), text(2, "another tool's index"), number(3, blob.len() as i64)].concat();
    [&(header.len() as u32).to_be_bytes()[..], &header, &blob].concat()
}

/// A folder with `in.pbf`, which requires these features beside the usual ones.
fn pbf(features: &[&str], blocks: &[&[Vec<u8>]]) -> Folder {
    let features = ["OsmSchema-V0.6", "DenseNodes"].iter().chain(features).map(|name| text(4, name));
    let mut bytes = frame("OSMHeader", &Vec::from_iter(features));
    bytes.extend(blocks.iter().flat_map(|block| frame("OSMData", block)));
    let folder = Folder::new();
    folder.write("in.pbf", bytes);
    folder
}

/// Three nodes with no metadata and no `keys_vals`.
fn bare_nodes(first: i64) -> Vec<u8> {
    message(2, &[message(2, &[signed(1, &[first, 1, 1]), signed(8, &[10, 1, 1]), signed(9, &[20, 1, 1])])])
}

#[test]
fn a_scale_that_follows_the_groups_applies_to_them() {
    let info = message(5, &[packed(1, &[3]), signed(2, &[24_000_000])]);
    let nodes = message(2, &[message(2, &[signed(1, &[7]), info, signed(8, &[500]), signed(9, &[-250])])]);
    let scale = [number(17, 10_000), number(18, 60_000), number(19, 47_000_000_000), number(20, -9_000_000_000)];
    let folder = pbf(&[], &[&[nodes, scale.concat(), strings()]]);
    let expected = "n7 v3 dV c0 t2015-08-19T16:00:00Z i0 u T x-9.0025 y47.005\n";
    assert_eq!(read(&folder.path("in.pbf")).succeeds(), expected);
    assert_eq!(folder.opl("in.pbf"), expected);
}

#[test]
fn packed_fields_may_arrive_unpacked_or_in_parts() {
    let nodes = [number(8, zigzag(5)), signed(8, &[1, 1]), number(8, zigzag(-2))].concat();
    let way = message(2, &[message(3, &[number(1, 9), number(2, 1), number(3, 2), nodes])]);
    let folder = pbf(&[], &[&[strings(), way]]);
    let mut bare = Format::new(Encoding::Opl);
    bare.options.attributes = Attributes::NONE;
    assert_eq!(print(&folder.path("in.pbf"), bare).succeeds(), "w9 Tname=Ebb Nn5,n6,n7,n5\n");
}

#[test]
fn an_unknown_version_or_changeset_and_a_deleted_nodes_slot_are_not_data() {
    let info = message(5, &[packed(1, &[-1, 2, 2]), signed(3, &[-1, 0, 0]), packed(6, &[1, 0, 0])]);
    let slots = [10, -10, i32::MAX.into()];
    let nodes = message(2, &[message(2, &[signed(1, &[1, 1, 1]), info, signed(8, &slots), signed(9, &slots)])]);
    let folder = pbf(&["HistoricalInformation"], &[&[strings(), nodes]]);
    let expected = "n1 v0 dV c0 t i0 u T x0.000001 y0.000001\nn2 v2 dD c0 t i0 u T x y\nn3 v2 dD c0 t i0 u T x y\n";
    assert_eq!(read(&folder.path("in.pbf")).succeeds(), expected);
}

#[test]
fn an_unknown_required_feature_is_refused_by_name() {
    let folder = pbf(&["Teleports"], &[&[strings(), bare_nodes(1)]]);
    read(&folder.path("in.pbf")).fails(ErrorKind::Input).says("Teleports");
}

#[test]
fn blocks_that_are_empty_or_mix_types_are_spliced() {
    let way = message(2, &[message(3, &[number(1, 2), signed(8, &[1, 1])])]);
    let relation = message(2, &[message(4, &[number(1, 1), packed(8, &[3]), signed(9, &[2]), packed(10, &[1])])]);
    let folder = pbf(&[], &[&[strings(), bare_nodes(1)], &[strings()], &[strings(), bare_nodes(30), way, relation]]);
    let base = folder.opl("in.pbf");
    assert_eq!(read(&folder.path("in.pbf")).succeeds(), base);

    let paths = [101, 102, 103].map(|sequence| repository().join("examples/stream").join(diff_path(sequence)));
    let diffs = paths.each_ref().map(|path| Reader::open_path(path).unwrap().collect::<Result<Diff>>().unwrap());
    let file = PbfFile::open(&folder.path("in.pbf")).unwrap();
    let splice = Splice {
        changes: Arc::new(ChangeSet::new(&diffs)),
        header: file.header().derived(),
        trusted: false,
        progress: &Progress::default(),
    };
    file.splice(splice, &mut File::create(folder.path("out.osm.pbf")).unwrap()).unwrap();
    let peer = paths.iter().fold(folder.osmium("apply-changes -f opl in.pbf"), Program::arg).succeeds();
    assert_eq!(folder.opl("out.osm.pbf"), peer.stdout);
    assert_ne!(peer.stdout, base);
}
