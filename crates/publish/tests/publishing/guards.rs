//! Mistakes, locks, and the file of regions.

use std::fs::File;

use osmtide_export::Strategy;
use osmtide_model::ErrorKind;
use osmtide_publish::Options;
use osmtide_testkit::call;

use crate::folders::files_in;
use crate::stores::{SQUARE, edit, fixture};
use crate::support::{Cut, open, publish_all, publish_with, regions, restart};

#[test]
fn a_folder_keeps_to_its_selection_its_format_and_its_lock() {
    let scene = fixture("n1 v1 x1 y1");
    let publish = |cut: Cut<'_>| cut.publish(&scene, "out", &Options::default());
    let first = Cut { filter: &["a", "b"], ..Cut::of(SQUARE) };
    publish(first).succeeds();
    publish(Cut { filter: &["b", "a"], ..Cut::of("0.0,0,2,2.00") }).succeeds();
    let taller = Cut { bbox: Some("0,0,2,3"), ..first };
    let smart = Cut { strategy: Strategy::Smart, ..first };
    for other in [taller, smart, Cut::of(SQUARE), Cut::default()] {
        publish(other).fails(ErrorKind::Usage).says("another region, strategy or filter");
    }
    let lock = File::open(scene.path("out")).unwrap();
    lock.lock().unwrap();
    publish_with(&scene, SQUARE, &restart()).fails(ErrorKind::Locked).says("lock");
    lock.unlock().unwrap();
    publish_with(&scene, SQUARE, &restart()).succeeds();
    scene.write("out/.osmtide/record.json", r#"{"format": 3}"#);
    for options in [Options::default(), restart()] {
        publish_with(&scene, SQUARE, &options).fails(ErrorKind::Input).says("format 3").says("upgrade");
    }
}

#[test]
fn mistakes_in_the_file_of_regions_are_named_before_anything_is_written() {
    let scene = fixture("n1 v1 x1 y1");
    for (text, kind, words) in [
        ("", ErrorKind::Input, "lists no region"),
        ("format = 2\nnew = 1", ErrorKind::Input, "upgrade"),
        ("[[region]]\nname = '../x'", ErrorKind::Input, "line 1: \"../x\" is not 1 to 64 letters"),
        ("[[region]]\nname = 'a'\nbox = '0,0,1,1'", ErrorKind::Input, "line 3: unknown field `box`"),
        ("[[region]]\nname = 'a'\n[[region]]\nname = 'A'", ErrorKind::Input, "line 3: another region"),
        ("[[region]]\nname = 'a'\nbbox = '0,0,1,1'\npolygon = 'x'", ErrorKind::Input, "not both"),
        ("[[region]]\nname = 'a'\nbbox = '2,0,1,1'", ErrorKind::Usage, "west is greater"),
    ] {
        scene.write("regions.toml", text);
        call(|| regions(&scene)).fails(kind).says("regions.toml").says(words);
    }
    assert!(!scene.path("out").exists());
}

#[test]
fn more_regions_than_one_pass_holds_each_get_their_own_edits() {
    let mut scene = fixture("n1 v1 x0.5 y1");
    let table = |at| format!("[[region]]\nname = '{at}'\nbbox = '{at}.1,0,{at}.9,2'\n");
    scene.write("regions.toml", String::from_iter((0..130).map(table)));
    let targets = regions(&scene).unwrap();
    publish_all(&open(&scene), &targets);
    edit(&mut scene, "n2 v1 x127.5 y1; n3 v1 x129.5 y1; n4 v1 x129.6 y1");
    let reports = publish_all(&open(&scene), &targets);
    let changed = reports.iter().filter(|it| it.changes != 0).map(|it| (it.name.as_deref(), it.changes));
    assert_eq!(Vec::from_iter(changed), [(Some("127"), 1), (Some("129"), 2)]);
    assert_eq!(files_in(&scene.path("out")).len(), 130 * 7);
}

#[test]
fn an_empty_base_is_warned_of() {
    let scene = fixture("n1 v1 Tname=A x1 y1");
    Cut::filtered(&["w/higway"]).publish(&scene, "out", &Options::default()).warns("the extract is empty").succeeds();
    Cut::filtered(&["name"]).publish(&scene, "out", &restart()).quietly().succeeds();
}
