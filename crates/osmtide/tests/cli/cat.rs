//! `cat`: its inputs, its output and their flags. The formats have their tests in their own crate.

use osmtide_testkit::Folder;

#[test]
fn it_joins_files_and_standard_input_in_the_order_given() {
    let folder = Folder::new();
    folder.write("a.opl", "w2 v1 Nn1\n");
    let joined = folder.osmtide("cat -F opl -f opl a.opl - a.opl").stdin("n1 v3 x1 y2\n").succeeds().stdout;
    let way = "w2 v1 dV c0 t i0 u T Nn1\n";
    let node = "n1 v3 dV c0 t i0 u T x1 y2\n";
    assert_eq!(joined, [way, node, way].concat());
}

#[test]
fn without_a_file_it_reads_standard_input() {
    let folder = Folder::new();
    let cat = |opl: &str| folder.osmtide("cat -F opl -f opl").stdin(opl);
    let read = cat("n1 x1 y2\n").succeeds();
    assert_eq!(read.stdout, "n1 v0 dV c0 t i0 u T x1 y2\n");
    assert_eq!(read.stderr, "");
    cat("n1 x45 y120\n").succeeds().says("standard input: n1 lies off the globe");
    cat("q1\n").exits(2).says("standard input");
}

#[test]
fn an_output_takes_format_options_and_is_replaced_only_on_request() {
    let folder = Folder::with(&[("a.opl", "n1 v3 c4 x1 y2")]);
    folder.write("out.osm.pbf", "precious");
    folder.osmtide("cat a.opl -o out.osm.pbf").exits(2).says("--overwrite");
    assert_eq!(folder.read("out.osm.pbf"), b"precious");
    folder.osmtide("cat a.opl -O -o out.osm.pbf -f pbf,add_metadata=version").succeeds();
    assert_eq!(folder.opl("out.osm.pbf"), "n1 v3 dV c0 t i0 u T x1 y2\n");
}

#[test]
fn history_and_changes_do_not_become_a_snapshot() {
    let folder = Folder::with(&[("a.osc", "n1 v2"), ("a.osh.pbf", "n1 v1; n1 v2")]);
    for name in ["a.osc", "a.osh.pbf"] {
        folder.osmtide("cat -f osm").arg(name).exits(2).says("come back to life");
    }
}
