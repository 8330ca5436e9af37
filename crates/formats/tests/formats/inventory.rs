//! What a file is found to hold.

use osmtide_formats::{Inventory, Reader};
use osmtide_testkit::Folder;

fn inventory(name: &str, objects: &str) -> Inventory {
    let folder = Folder::with(&[(name, objects)]);
    let mut inventory = Inventory::default();
    for list in Reader::open_path(&folder.path(name)).unwrap() {
        list.unwrap().iter().for_each(|object| inventory.add(object));
    }
    inventory
}

#[test]
fn it_finds_disorder_and_several_versions() {
    let plain = inventory("a.osm.pbf", "n1 v1 x1 y1; n2 v1 x1 y1");
    assert!(!plain.unsorted);
    assert!(!plain.several_versions);
    assert!(inventory("a.osm.pbf", "n2 v1 x1 y1; n1 v1 x1 y1").unsorted);
    assert!(inventory("a.osh.pbf", "n1 v1 x1 y1; n1 v2 dD").several_versions);
}
