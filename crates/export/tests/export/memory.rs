//! What a selection holds in memory, at one size and at ten times that.

use std::fmt::Write;
use std::path::Path;

use osmtide_export::{Dataset, Export, Extract, OsmFile, References, Removals, Selection, Strategy};
use osmtide_formats::{Encoding, Format, Header, Input, Output, Reader, Writer};
use osmtide_model::{Progress, TagFilter};
use osmtide_store::Store;
use osmtide_testkit::heap;

const NODES_PER_ROAD: usize = 10;
const EVERYWHERE: &str = "-1,-1,2,2";

/// Writes `roads.osm.pbf`: roads that each have nodes of their own, and a route for each hundred.
fn write_roads(folder: &Path, roads: usize) {
    let mut opl = String::new();
    for node in 0..roads * NODES_PER_ROAD {
        writeln!(opl, "n{} v1 x0.{:03} y0.{:04}", node + 1, node % 1000, node / 1000).unwrap();
    }
    for road in 0..roads {
        let nodes = Vec::from_iter((1..=NODES_PER_ROAD).map(|at| format!("n{}", road * NODES_PER_ROAD + at)));
        writeln!(opl, "w{} v1 Thighway=path N{}", road + 1, nodes.join(",")).unwrap();
    }
    for road in (1..=roads).step_by(100) {
        writeln!(opl, "r{road} v1 Ttype=route Mw{road}@").unwrap();
    }
    let output = Output::new(Some(&folder.join("roads.osm.pbf")), Some("pbf,pbf_block_size=200"), false).unwrap();
    let mut writer = Writer::create(&output, &Header { sorted: true, ..Header::default() }).unwrap();
    for list in Reader::new(std::io::Cursor::new(opl), Format::new(Encoding::Opl), String::new()).unwrap() {
        writer.write_list(list.unwrap()).unwrap();
    }
    writer.finish().unwrap();
}

/// The bytes that each kind of work holds at its peak.
fn peaks(roads: usize) -> Vec<(&'static str, usize)> {
    let folder = tempfile::tempdir().unwrap();
    let pbf = folder.path().join("roads.osm.pbf");
    let store = folder.path().join("roads.tide");
    write_roads(folder.path(), roads);
    osmtide_store::import(&pbf, &store, &Default::default()).unwrap();

    let highways = TagFilter::new(["w/highway"]).unwrap();
    let of_store = |region: Option<&str>, filter: Option<&TagFilter>| {
        let region = region.map(|region| region.parse().unwrap());
        let extract = Extract { region, strategy: Strategy::Smart, filter: filter.cloned() };
        let view = Store::open(&store).unwrap().with_memory(256 << 10).latest().unwrap();
        extract.lists(&view).unwrap().map(|list| list.unwrap().len()).sum()
    };
    let of_file = || {
        let progress = Progress::default();
        let file = OsmFile::open(&Input::new(&pbf, None).unwrap(), &progress).unwrap();
        let source = Dataset::File(&file);
        let cut = Selection::of_regions(source, &[&EVERYWHERE.parse().unwrap()], &Strategy::Smart.into());
        let selection = cut.unwrap().remove(0).matching(source, &highways, References::Follow).unwrap();
        let mut writer = Writer::new(std::io::sink(), Format::new(Encoding::Pbf), &Header::default()).unwrap();
        selection.write(source, Removals::default(), &mut writer, &progress).unwrap().total() as usize
    };
    let features_of_file = || {
        let mut count = 0;
        let counted = Export::default().of_lists(Reader::open_path(&pbf).unwrap(), |features| {
            count += features.len();
            Ok(())
        });
        counted.map(|_| count).unwrap()
    };
    let measure = |name, expected: usize, work: &dyn Fn() -> usize| {
        let (count, bytes) = heap::peak(work);
        assert_eq!(count, expected, "{name}");
        (name, bytes)
    };
    let with_nodes = roads * (1 + NODES_PER_ROAD);
    vec![
        measure("a filter", with_nodes, &|| of_store(None, Some(&highways))),
        measure("a region", with_nodes + roads / 100, &|| of_store(Some(EVERYWHERE), None)),
        measure("both", with_nodes, &|| of_store(Some(EVERYWHERE), Some(&highways))),
        measure("both, of a file", with_nodes, &of_file),
        measure("features of a file", roads, &features_of_file),
    ]
}

#[test]
fn ten_times_the_objects_take_less_than_two_bytes_more_for_each() {
    heap::alone(|| {
        let roads = 12_000;
        let added_objects = 9 * roads * (1 + NODES_PER_ROAD);
        for ((name, small), (_, large)) in peaks(roads).into_iter().zip(peaks(10 * roads)) {
            println!("{name}: {small} and {large} bytes");
            // The ways fill their buffer only at the larger size.
            let buffer = if name == "features of a file" { 2 << 20 } else { 0 };
            assert!(large < small + 2 * added_objects + buffer, "{name}: {small} bytes, then {large}");
        }
    });
}
