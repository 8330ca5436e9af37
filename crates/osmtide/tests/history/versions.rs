//! `versions`: its input, its output and their flags.

use osmtide_testkit::Folder;

const HISTORY: &str = "
    n1 v1 t2001 c10 i7 uann Tname=a%2c%%22%%0a%b,x=1 x-1.5 y2.0000001 \n n1 v2 dD t2003
    w1 v1 t2001 Nn1,n2 \n w1 v2 t2009 \n w1 v3 t2005 Nn2 \n r1 v1 Mw1@outer,n1@";

#[test]
fn the_output_needs_a_format_and_is_replaced_only_on_request() {
    let folder = Folder::with_history(HISTORY);
    folder.osmtide("versions h.osh.pbf -o v.xlsx").exits(2).says("FILE.parquet");
    assert_eq!(folder.osmtide("versions h.osh.pbf -f csv").succeeds().stdout.lines().count(), 7);
    folder.osmtide("versions h.osh.pbf -o v.parquet").succeeds();
    let first = folder.read("v.parquet");
    folder.osmtide("versions h.osh.pbf -o v.parquet").exits(2).says("exists");
    folder.osmtide("versions h.osh.pbf -o v.parquet -O").env("RAYON_NUM_THREADS", "5").succeeds();
    assert_eq!(folder.read("v.parquet"), first);
}

#[test]
fn an_empty_history_on_standard_input_gives_a_table_without_rows() {
    let folder = Folder::new();
    let table = folder.osmtide("versions - -F osh.opl -f csv").succeeds().stdout;
    assert!(table.starts_with("type,id,"), "{table}");
    assert_eq!(table.lines().count(), 1);
}
