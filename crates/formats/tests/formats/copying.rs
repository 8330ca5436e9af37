//! Every format against osmium, on files of the random world.

use osmtide_formats::{Content, Encoding, Format, Output};
use osmtide_model::ErrorKind;
use osmtide_testkit::model::History;
use osmtide_testkit::{Folder, Quirks, World, assert_same_lines, print, write_with_osmium};

use crate::support::{self, assert_read_or_refused, assert_reads_as_osmium, copy, copy_to, read, read_as};

const FILES: [&str; 8] = ["a.osm.pbf", "a.osm", "a.osm.gz", "a.osm.bz2", "a.opl", "a.opl.gz", "a.opl.bz2", "a.pbf"];
const PBF_OPTIONS: [&str; 4] =
    ["pbf_dense_nodes=false", "pbf_compression=none", "pbf_compression=lz4", "add_metadata=version+timestamp"];

fn awkward_world() -> World {
    World::new(8, 500, Quirks::ALL)
}

#[test]
fn it_reads_every_format_that_osmium_writes() {
    let folder = Folder::new();
    let opl = print::opl(awkward_world().objects());
    let variants = PBF_OPTIONS.map(|option| ("a.osm.pbf", format!("-f pbf,{option}")));
    for (name, options) in FILES.map(|name| (name, String::new())).into_iter().chain(variants) {
        write_with_osmium(folder.path(name), &opl, &options);
        assert_reads_as_osmium(&folder.path(name));
    }
}

#[test]
fn osmium_reads_every_format_that_it_writes() {
    let folder = Folder::new();
    let opl = print::opl(awkward_world().objects());
    write_with_osmium(folder.path("in.osm.pbf"), &opl, "");
    for name in FILES {
        copy(&folder.path("in.osm.pbf"), &folder.path(name)).succeeds();
        assert_same_lines(&folder.opl(name), &opl);
    }
}

#[test]
fn format_options_mean_what_they_mean_to_osmium() {
    let folder = Folder::new();
    let opl = print::opl(awkward_world().objects());
    write_with_osmium(folder.path("in.osm.pbf"), &opl, "");
    for option in PBF_OPTIONS {
        let format = format!("pbf,{option}");
        let ours = Output::new(Some(&folder.path("ours.osm.pbf")), Some(&format), true).unwrap();
        copy_to(&folder.path("in.osm.pbf"), &ours).succeeds();
        write_with_osmium(folder.path("theirs.osm.pbf"), &opl, &format!("-f {format}"));
        assert_same_lines(&folder.opl("ours.osm.pbf"), &folder.opl("theirs.osm.pbf"));
    }
}

#[test]
fn a_byte_order_mark_and_crlf_make_no_difference() {
    let world = awkward_world();
    let opl = print::opl(world.objects());
    for (name, text) in [("a.opl", &opl), ("a.osm", &print::osm_xml(world.objects()))] {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_same_lines(&read_as(name, saved).succeeds(), &opl);
    }
}

#[test]
fn history_and_changes_are_copied_but_never_into_a_snapshot() {
    let folder = Folder::new();
    let mut world = World::new(9, 100, Quirks::planet());
    let mut history = History::of(world.objects());
    let diff = world.edit(200);
    history.apply(&diff);
    folder.write("a.osc", print::osm_change(&diff));
    write_with_osmium(folder.path("a.osh.pbf"), &history.opl(), "");
    let xml_snapshot = Format { content: Some(Content::Snapshot), ..Format::new(Encoding::Xml) };
    for (name, copied) in [("a.osc", "b.osc.gz"), ("a.osh.pbf", "b.osh.pbf"), ("a.osh.pbf", "b.osh")] {
        let file = folder.path(name);
        assert_reads_as_osmium(&file);
        copy(&file, &folder.path(copied)).succeeds();
        assert_same_lines(&folder.opl(copied), &folder.opl(name));
        copy(&file, &folder.path("snapshot.osm.pbf")).fails(ErrorKind::Usage);
        support::print(&file, xml_snapshot).fails(ErrorKind::Usage);
        assert!(!folder.path("snapshot.osm.pbf").exists());
    }
}

#[test]
fn an_output_appears_whole_or_not_at_all() {
    let folder = Folder::new();
    let opl = print::opl(World::new(1, 300, Quirks::default()).objects());
    folder.write("good.opl", &opl);
    folder.write("bad.opl", opl + "q1\n");
    let out = folder.path("out.osm.pbf");
    copy(&folder.path("bad.opl"), &out).fails(ErrorKind::Input).says("bad.opl");
    assert!(!out.exists());

    folder.write("out.osm.pbf", "precious");
    copy(&folder.path("good.opl"), &out).fails(ErrorKind::Usage).says("--overwrite");
    let replacing = Output::new(Some(&out), None, true).unwrap();
    copy_to(&folder.path("bad.opl"), &replacing).fails(ErrorKind::Input);
    assert_eq!(folder.read("out.osm.pbf"), b"precious");
    assert_eq!(folder.files("."), ["bad.opl", "good.opl", "out.osm.pbf"]);
}

#[test]
fn a_control_character_goes_into_pbf_but_not_into_xml() {
    let folder = Folder::new();
    let opl = "n1 v1 dV c0 t i0 u Tnote=a%01%b x1 y2\n";
    folder.write("a.opl", opl);
    copy(&folder.path("a.opl"), &folder.path("a.osm.pbf")).succeeds();
    assert_eq!(folder.opl("a.osm.pbf"), opl);
    copy(&folder.path("a.osm.pbf"), &folder.path("a.osm")).fails(ErrorKind::Input).says("n1");
}

#[test]
fn a_relation_of_300_000_members_survives_every_format() {
    let folder = Folder::new();
    let members: Vec<_> = (1..=300_000).map(|id| format!("n{id}@")).collect();
    let opl = format!("r1 v1 dV c0 t i0 u T M{}\n", members.join(","));
    folder.write("a.opl", &opl);
    copy(&folder.path("a.opl"), &folder.path("a.osm.pbf")).succeeds();
    copy(&folder.path("a.osm.pbf"), &folder.path("a.osm")).succeeds();
    assert!(read(&folder.path("a.osm")).succeeds() == opl);
}

#[test]
fn no_damage_to_a_file_causes_a_panic() {
    let folder = Folder::new();
    let opl = print::opl(World::new(10, 40, Quirks::ALL).objects());
    let mut rng = fastrand::Rng::with_seed(10);
    for (name, options) in [("a.osm.pbf", "-f pbf,pbf_compression=none"), ("a.osm", ""), ("a.opl", "")] {
        write_with_osmium(folder.path(name), &opl, options);
        let good = folder.read(name);
        for round in 0..60 {
            let mut bytes = good.clone();
            bytes[rng.usize(..good.len())] = rng.u8(..);
            assert_read_or_refused(name, &bytes, round);
        }
    }
}

#[test]
fn only_an_empty_diff_needs_no_version() {
    assert_eq!(read_as("a.osc", "<osmChange/>").succeeds(), "");
    let delete = "<osmChange><delete><node id='1'/></delete></osmChange>";
    read_as("a.osc", delete).fails(ErrorKind::Input).says("lacks version");
}
