//! Files as editors, converters and people write them, and what is said of those that cannot be read.

use osmtide_model::ErrorKind;
use osmtide_testkit::stream::gzip;
use osmtide_testkit::{Called, Folder, Program, Quirks, World, print};

use crate::support::{assert_read_or_refused, assert_reads_as_osmium, copy, read_as};

const JOSM_SAVE: &str = "<osm version='0.6' generator='JOSM'><node id='-1' action='modify' lat='1' lon='2'/>\
    <node id='7' action='delete' version='1' lat='1' lon='1'><tag k='a' v='b'/></node></osm>";

fn xml(elements: &str) -> Called<String> {
    read_as("a.osm", format!("<osm version='0.6'>{elements}</osm>"))
}

#[test]
fn placeholders_for_metadata_are_unknown() {
    for attributes in [
        "version='' changeset='' uid='' user='' timestamp='' visible=''",
        "version='-1' changeset='-7' uid='4294967295' timestamp='1969-12-31T23:59:59Z' visible='True'",
        "version='0' changeset='false' uid='None' timestamp='0001-01-01T00:00:00' visible='1'",
        "timestamp='0000-00-00T00:00:00Z'",
        "timestamp='1970-01-01T00:00:00+01:00'",
    ] {
        let read = xml(&format!("<node id='1' lat=' 2' lon='1 ' {attributes}><tag k='a'/></node>"));
        assert_eq!(read.quietly().succeeds(), "n1 v0 dV c0 t i0 u Ta= x1 y2\n", "{attributes}");
    }
    let read = xml("<node id='1' changeset='3000000000' timestamp='2020-01-02 03:04:05'/>");
    assert_eq!(read.succeeds(), "n1 v0 dV c3000000000 t2020-01-02T03:04:05Z i0 u T x y\n");
}

#[test]
fn what_is_no_map_data_is_passed_over_and_counted() {
    let changeset = "<changeset id='1'><tag k='a' v='b'/><discussion><comment><text>a &amp; b</text></comment>\
        </discussion></changeset>";
    let read = xml(&format!("{changeset}{changeset}<node id='1'/><area id='5'/>"));
    let opl = read.warns("changesets are passed over (2 in all)").warns("areas").succeeds();
    assert_eq!(opl, "n1 v0 dV c0 t i0 u T x y\n");
    let read = read_as("a.opl", "c1 k1 s2020-01-01T00:00:00Z Ta=b\nn1 Ta=1%%\n");
    assert_eq!(read.warns("changesets").succeeds(), "n1 v0 dV c0 t i0 u Ta=1%25% x y\n");
    xml("<node id='1'/><error>out of memory</error>").fails(ErrorKind::Input).says("incomplete");
}

#[test]
fn the_declared_encoding_is_obeyed() {
    let text = |encoding| {
        format!("<?xml version='1.0' encoding='{encoding}'?><osm version='0.6'><node id='1' user='Zoë'/></osm>")
    };
    let latin = |encoding| Vec::from_iter(text(encoding).chars().map(|character| character as u8));
    let wide = Vec::from_iter(format!("\u{feff}{}", text("UTF-16")).encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [latin("ISO-8859-1"), wide, text("utf-16").into(), text("US-ASCII").into(), gzip(text("UTF-8"))] {
        assert_eq!(read_as("a.osm", bytes).succeeds(), "n1 v0 dV c0 t i0 uZoë T x y\n");
    }
    read_as("a.osm", latin("UTF-8")).fails(ErrorKind::Input).says("not UTF-8");
    read_as("a.osm", text("runes")).fails(ErrorKind::Input).says("runes");
}

#[test]
fn what_josm_deleted_is_gone_from_a_snapshot_and_a_delete_where_deletes_are_kept() {
    let folder = Folder::new();
    folder.write("josm.osm", JOSM_SAVE);
    copy(&folder.path("josm.osm"), &folder.path("a.osm.pbf")).warns("n7 was deleted in the editor").succeeds();
    assert_eq!(folder.opl("a.osm.pbf"), "n-1 v0 dV c0 t i0 u T x2 y1\n");
    assert!(read_as("josm.osm", JOSM_SAVE).succeeds().contains("n7 v1 dD"));
}

#[test]
fn a_record_that_contradicts_itself_is_named() {
    let repeated_key = "<node id='1'><tag k='a' v='1'/><tag k='a' v='2'/></node>";
    xml(repeated_key).warns("n1 has two values for one key").succeeds();
    read_as("a.opl", "n1 x45 y120\nn2 x45 y121\n").warns("n1 (like 1 more) lies off the globe").succeeds();
    let change = "<osmChange version='0.6'><delete><node id='1' visible='true'/></delete></osmChange>";
    read_as("a.osc", change).warns("n1 stands in <delete>").succeeds();
    xml("<way id='1'><nd ref='1' lat='1' lon='1'/></way>").warns("w1 loses the locations").succeeds();
}

#[test]
fn o5m_and_o5c_read_as_osmium_reads_them() {
    let folder = Folder::new();
    folder.write("a.osm", print::osm_xml(World::new(4, 3000, Quirks::default()).objects()));
    folder.write("a.osc", print::osm_change(&World::new(4, 300, Quirks::default()).edit(200)));
    folder.osmium("merge-changes -s a.osc -o b.osc").succeeds();
    for (words, name) in
        [("a.osm", "a.o5m"), ("a.osm --drop-author", "b.o5m"), ("a.osm --drop-version", "c.o5m"), ("b.osc", "a.o5c")]
    {
        Program::new("osmconvert").args(words).arg(format!("-o={name}")).within(&folder).succeeds();
        assert_reads_as_osmium(&folder.path(name));
    }
    let whole = folder.read("a.o5m");
    read_as("a.o5m", &whole[..whole.len() - 1]).fails(ErrorKind::Input).says("cut off");
    copy(&folder.path("a.osm"), &folder.path("out.o5m")).fails(ErrorKind::Usage).says("not written");
    let mut rng = fastrand::Rng::with_seed(4);
    for round in 0..30 {
        let mut damaged = whole.clone();
        damaged[rng.usize(..whole.len())] = rng.u8(..);
        assert_read_or_refused("a.o5m", &damaged, round);
    }
}

#[test]
fn a_string_that_osmium_cannot_read_is_written_with_a_warning() {
    let folder = Folder::new();
    let node = |length| format!("n1 v99 Tnote={} x1 y1\n", "a".repeat(length));
    folder.write("fits.opl", node(1024));
    copy(&folder.path("fits.opl"), &folder.path("a.osm.pbf")).quietly().succeeds();
    assert!(folder.opl("a.osm.pbf").contains("note"));
    folder.write("long.opl", node(1025));
    copy(&folder.path("long.opl"), &folder.path("b.osm.pbf")).warns("n1 has a string of over 1024 bytes").succeeds();
    folder.osmium("cat -f opl b.osm.pbf").exits(1);
}

#[test]
fn a_message_names_the_cause() {
    for (elements, cause) in [
        ("<node id='1'><tag k='a' v='B & B'/></node>", "&amp;"),
        ("<node id='1'><tag k='a' v='B & B; C'/></node>", "an & stands by itself"),
        ("<node id='1'><tag k='a' v='B&nbsp;B'/></node>", "entity &nbsp;"),
        ("<node id='1'><tag k=\"a\" v=\"the \"Ebb\" inn\"/></node>", "&quot;"),
        ("<node id='1' lat='1,5' lon='2'/>", "not a comma"),
        ("<node id='1'><node id='2'/>", "closing tag"),
        ("<action type='create'/>", "augmented diff"),
        ("<modify/>", "<osmChange>"),
    ] {
        xml(elements).fails(ErrorKind::Input).says(cause);
    }
}

#[test]
fn a_file_of_another_kind_is_called_what_it_is() {
    let pbf = Folder::with(&[("a.osm.pbf", "n1 v1")]).read("a.osm.pbf");
    for (name, bytes, what) in [
        ("a.osm", &pbf[..], "this is PBF, not OSM XML"),
        ("a.osm.pbf", JOSM_SAVE.as_bytes(), "this is OSM XML, not PBF"),
        ("a.osm.pbf", b"<!DOCTYPE html><html>", "a web page"),
        ("a.osm.gz", b"PK\x03\x04", "a zip archive"),
        ("a.opl", b"{\"elements\": []}", "JSON"),
        ("a.geojson", b"{}", "only as a region"),
    ] {
        read_as(name, bytes).fails(ErrorKind::Input).says(what);
    }
}

#[test]
fn the_content_tells_the_format_where_the_name_does_not() {
    assert!(read_as("map", JOSM_SAVE).succeeds().starts_with("n-1 "));
}
