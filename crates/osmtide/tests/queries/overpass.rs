//! `query`: where the query comes from, and where the answer goes.

use serde_json::{Value, json};

use crate::support::{Site, ids};

pub const STREET: &str = "
    n1 v1 t2020-01-01T00:00:00Z i4711 uann x1.000 y1
    n2 v1 t2020-01-01T00:00:00Z i4711 uann x1.001 y1
    n3 v1 t2020-01-01T00:00:00Z i4711 uann Tamenity=cafe,name=Café x1.002 y1.001
    n4 v1 t2020-01-01T00:00:00Z i4711 uann Tamenity=cafe x2 y2
    w1 v1 t2020-01-01T00:00:00Z i4711 uann Thighway=residential Nn1,n2
    r1 v1 t2020-01-01T00:00:00Z i4711 uann Ttype=route,route=bus Mw1@
";

#[test]
fn a_query_comes_from_an_argument_a_file_or_standard_input() {
    let site = Site::of_opl(STREET);
    let query = "[out:csv(::id, name)];\nnode[amenity]({{bbox}});\nout;\n";
    site.write("plain.ql", query);
    site.write("windows.ql", &format!("\u{feff}{}", query.replace('\n', "\r\n")));
    let ask = |words: &str| site.osmtide("query s.tide -b 0.9,0.9,1.1,1.1").args(words);
    for program in [ask("").arg(query), ask("-").stdin(query), ask("-i plain.ql"), ask("-i windows.ql")] {
        assert_eq!(program.succeeds().stdout, "@id\tname\n3\tCafé\n");
    }
    ask("plain.ql").exits(2).says("put -i before it");
    site.osmtide("query s.tide -i plain.ql").exits(2).says("plain.ql").says("line 2");
}

#[test]
fn at_reads_an_earlier_revision() {
    let mut site = Site::of_opl(STREET);
    site.edit("n4 v2 dD t2030-01-02T00:00:00Z");
    let count = |words: &str| site.osmtide(words).arg("[out:csv(::count;false)]; node[amenity]; out count;").succeeds();
    assert_eq!(count("query s.tide").stdout, "1\n");
    assert_eq!(count("query s.tide --at rev:0").stdout, "2\n");
}

#[test]
fn the_outputs_name_chooses_features_or_objects() {
    let site = Site::of_opl(STREET);
    let query = "(node(3); way(1); rel(1);); out geom;";
    for name in ["a.geojson", "a.parquet", "a.osm.pbf"] {
        site.osmtide("query s.tide -o").arg(name).arg(query).succeeds();
    }
    let collection: Value = serde_json::from_str(&site.read("a.geojson")).unwrap();
    let features = collection["features"].as_array().unwrap();
    let types: Vec<_> = features.iter().map(|feature| &feature["geometry"]["type"]).collect();
    assert_eq!(json!(types), json!(["Point", "LineString", "MultiLineString"]));
    assert_eq!(site.python("import pyarrow.parquet as p; print(p.read_table('a.parquet').num_rows)").trim(), "3");
    assert_eq!(ids(&site.osmium("cat -f opl a.osm.pbf").succeeds().stdout), "n1 n2 n3 w1 r1");
    site.osmtide("query s.tide -o a.xml").arg("node; out count; {{style: node{color:red;}}}").succeeds();
    assert!(site.read("a.xml").contains("<count"));
    site.osmtide("query s.tide -o a.csv").arg(query).exits(2).says("[out:csv(");
}

#[test]
fn a_query_that_is_cut_short_fails_and_leaves_no_file() {
    let site = Site::of_opl(STREET);
    let query = "[maxsize:10]; nwr; out;";
    let outcome = site.osmtide("query s.tide").arg(query).run().says("out of memory");
    assert!(outcome.code != Some(0) && outcome.stdout.contains("<remark>"), "{}", outcome.stdout);
    for name in ["a.osm", "a.geojson"] {
        site.osmtide("query s.tide -o").arg(name).arg(query).run().says("out of memory");
        assert!(!site.path(name).exists());
    }
}

#[test]
fn explain_names_the_index() {
    let site = Site::of_opl(STREET);
    let plan = site.osmtide("query s.tide --explain").arg("node[amenity];\nway(0,0,2,2);").succeeds().stdout;
    assert!(plan.contains("1:1 node: 2 found through the tag index"), "{plan}");
    assert!(plan.contains("2:1 way: 1 found through the spatial index"), "{plan}");
}
