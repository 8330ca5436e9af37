//! Files as editors, converters and people write them, and what is said of those that cannot be read.

use osmtide_testkit::stream::gzip;
use osmtide_testkit::{Outcome, Program, Quirks, Scene, World, assert_same_lines, osmium_opl, print};

const JOSM_SAVE: &str = "<osm version='0.6' generator='JOSM'><node id='-1' action='modify' lat='1' lon='2'/>\
    <node id='7' action='delete' version='1' lat='1' lon='1'><tag k='a' v='b'/></node></osm>";

fn cat(format: &str, bytes: impl AsRef<[u8]>) -> Outcome {
    Program::osmtide("cat -f opl -F").arg(format).stdin(bytes).run()
}

fn xml(elements: &str) -> Outcome {
    cat("osm", format!("<osm version='0.6'>{elements}</osm>"))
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
        let read = xml(&format!("<node id='1' lat=' 2' lon='1 ' {attributes}><tag k='a'/></node>")).exited(0);
        assert_eq!((&*read.stdout, &*read.stderr), ("n1 v0 dV c0 t i0 u Ta= x1 y2\n", ""), "{attributes}");
    }
    let read = xml("<node id='1' changeset='3000000000' timestamp='2020-01-02 03:04:05'/>").exited(0);
    assert_eq!(read.stdout, "n1 v0 dV c3000000000 t2020-01-02T03:04:05Z i0 u T x y\n");
}

#[test]
fn what_is_no_map_data_is_passed_over_and_counted() {
    let changeset = "<changeset id='1'><tag k='a' v='b'/><discussion><comment><text>a &amp; b</text></comment>\
        </discussion></changeset>";
    let read = xml(&format!("{changeset}{changeset}<node id='1'/><area id='5'/>")).exited(0);
    assert_eq!(read.says("changesets are passed over (2 in all)").says("areas").stdout, "n1 v0 dV c0 t i0 u T x y\n");
    let read = cat("opl", "c1 k1 s2020-01-01T00:00:00Z Ta=b\nn1 Ta=1%%\n").exited(0);
    assert_eq!(read.says("changesets").stdout, "n1 v0 dV c0 t i0 u Ta=1%25% x y\n");
    xml("<node id='1'/><error>out of memory</error>").exited(2).says("incomplete");
}

#[test]
fn the_declared_encoding_is_obeyed() {
    let text = |encoding| {
        format!("<?xml version='1.0' encoding='{encoding}'?><osm version='0.6'><node id='1' user='Zoë'/></osm>")
    };
    let latin = Vec::from_iter(text("ISO-8859-1").chars().map(|character| character as u8));
    let wide = Vec::from_iter(format!("\u{feff}{}", text("UTF-16")).encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [latin, wide, text("utf-16").into_bytes(), text("US-ASCII").into_bytes(), gzip(text("UTF-8"))] {
        assert_eq!(cat("osm", bytes).exited(0).stdout, "n1 v0 dV c0 t i0 uZoë T x y\n");
    }
    cat("osm", Vec::from_iter(text("UTF-8").chars().map(|character| character as u8))).exited(2).says("not UTF-8");
    cat("osm", text("runes")).exited(2).says("runes");
}

#[test]
fn what_josm_deleted_is_gone_from_a_snapshot_and_a_delete_among_changes() {
    let scene = Scene::new(0);
    scene.write("josm.osm", JOSM_SAVE);
    scene.write("base.opl", "n7 v1 x1 y1\n");
    scene.osmtide("cat josm.osm -o a.osm.pbf").succeeds().says("n7 was deleted in the editor");
    let kept = "n-1 v0 dV c0 t i0 u T x2 y1\n";
    assert_eq!(osmium_opl(scene.path("a.osm.pbf")), kept);
    assert_eq!(scene.osmtide("import josm.osm a.tide --json").succeeds().json()["nodes"], 1);
    assert_eq!(scene.osmtide("apply-changes base.opl josm.osm -f opl").succeeds().stdout, kept);
    assert!(cat("osm", JOSM_SAVE).exited(0).stdout.contains("n7 v1 dD"));
}

#[test]
fn a_record_that_contradicts_itself_is_named() {
    xml("<node id='1'><tag k='a' v='1'/><tag k='a' v='2'/></node>").exited(0).says("n1 has two values for one key");
    cat("opl", "n1 x45 y120\nn2 x45 y121\n").exited(0).says("n1 (like 1 more) lies off the globe");
    let change = "<osmChange version='0.6'><delete><node id='1' visible='true'/></delete></osmChange>";
    cat("osc", change).exited(0).says("n1 stands in <delete>");
    xml("<way id='1'><nd ref='1' lat='1' lon='1'/></way>").exited(0).says("w1 loses the locations");
}

#[test]
fn o5m_and_o5c_read_as_osmium_reads_them() {
    let scene = Scene::of(World::new(4, 3000, Quirks::default()), 0);
    scene.write("a.osm", print::osm_xml(scene.snapshot(100).objects()));
    scene.write("a.osc", print::osm_change(&World::new(4, 300, Quirks::default()).edit(200)));
    scene.osmtide("merge-changes -s a.osc -o b.osc").succeeds();
    for (words, name) in
        [("a.osm", "a.o5m"), ("a.osm --drop-author", "b.o5m"), ("a.osm --drop-version", "c.o5m"), ("b.osc", "a.o5c")]
    {
        Program::new("osmconvert").args(words).arg(format!("-o={name}")).within(scene.path("")).succeeds();
        assert_same_lines(&scene.osmtide("cat -f opl").arg(name).succeeds().stdout, &osmium_opl(scene.path(name)));
    }
    let whole = scene.read("a.o5m");
    cat("o5m", &whole[..whole.len() - 1]).exited(2).says("cut off");
    scene.osmtide("cat a.osm -o out.o5m").exits(2).says("not written");
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..30 {
        let mut damaged = whole.clone();
        damaged[rng.usize(..whole.len())] = rng.u8(..);
        assert!(matches!(cat("o5m", damaged).code, Some(0 | 2)));
    }
}

#[test]
fn a_string_that_osmium_cannot_read_is_written_with_a_warning() {
    let scene = Scene::new(0);
    let node = |length| format!("n1 v99 Tnote={} x1 y1\n", "a".repeat(length));
    assert_eq!(scene.osmtide("cat -F opl -o a.osm.pbf").stdin(node(1024)).succeeds().stderr, "");
    assert!(osmium_opl(scene.path("a.osm.pbf")).contains("note"));
    scene.write("long.opl", node(1025));
    for words in ["cat long.opl", "apply-changes town.osm.pbf long.opl", "sort long.opl"] {
        scene.osmtide(words).args("-O -o b.osm.pbf").succeeds().says("n1 has a string of over 1024 bytes");
        Program::osmium("cat -f opl").arg(scene.path("b.osm.pbf")).exits(1);
    }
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
        xml(elements).exited(2).says(cause);
    }
}

#[test]
fn a_file_of_another_kind_is_called_what_it_is() {
    let scene = Scene::new(0);
    for (name, bytes, what) in [
        ("a.osm", &scene.read(Scene::REPLICA)[..], "this is PBF, not OSM XML"),
        ("a.osm.pbf", JOSM_SAVE.as_bytes(), "this is OSM XML, not PBF"),
        ("a.osm.pbf", b"<!DOCTYPE html><html>", "a web page"),
        ("a.osm.gz", b"PK\x03\x04", "a zip archive"),
        ("a.opl", b"{\"elements\": []}", "JSON"),
        ("a.geojson", b"{}", "only as a region"),
    ] {
        scene.write(name, bytes);
        scene.osmtide("cat -f opl").arg(name).exits(2).says(what);
        scene.osmtide("apply-changes -o out.osm.pbf").arg(name).arg(name).exits(2).says(what);
    }
    scene.write("a.kml", "<?xml version='1.0'?><kml/>");
    scene.osmtide("update town.osm.pbf -p a.kml").exits(2).says("this is KML");
    for words in ["cat -f opl URL", "update URL", "update town.osm.pbf -p URL", "export URL"] {
        scene.osmtide(&words.replace("URL", "http://127.0.0.1:9/a.osm.pbf")).exits(2).says("is a URL");
    }
    scene.write("map", JOSM_SAVE);
    assert!(scene.osmtide("cat -f opl map").succeeds().stdout.starts_with("n-1 "));
}

#[test]
fn a_region_with_a_hole_that_nobody_meant_draws_a_warning() {
    let scene = Scene::new(0);
    scene.write("a.poly", "a\n1\n0 0\n4 0\n4 4\n0 4\nEND\n2\n2 2\n6 2\n6 6\n2 6\nEND\nEND\n");
    scene.osmtide("update town.osm.pbf --dry-run -p a.poly").run().says("a.poly: outer rings overlap at 3,3");
}
