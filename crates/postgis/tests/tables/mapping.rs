//! Tables that a mapping defines.

use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use osmtide_postgis::Name;
use osmtide_testkit::call;
use serde_json::json;

use crate::database::Db;
use crate::samples::{TOWN, example_mapping};

#[test]
fn the_example_normalises_values_counts_failures_and_moves_objects() {
    let mut town = Town::new(TOWN);
    let db = Db::new();
    town.write("m.toml", example_mapping());
    db.tables(&town).mapping("m.toml").sync().succeeds();
    town.edit(
        "n5 v2 Tplace=town,population=many x2 y3
         w1 v2 Thighway=primary,lanes=2,lit=yes,maxspeed=30%20%mph,maxheight=6'7\",maxweight=3500%20%kg Nn1,n2
         w8 v1 Thighway=path,maxspeed=walk,lit=no Nn2,n3
         w9 v1 Thighway=service,place=square,area=no Nn1,n2,n3,n1",
    );
    let unparsed = db.tables(&town).mapping("m.toml").sync().succeeds().omissions.unparsed;
    assert_eq!(json!(unparsed), json!({ "places.population": 1, "roads.maxspeed": 1 }));
    let roads =
        db.sql("SELECT lanes, lit, maxspeed, maxheight, maxweight FROM osm.roads WHERE osm_id < 9 ORDER BY osm_id");
    assert_eq!(roads, "2|t|48.28032|2.0066|3.5\nnull|f|null|null|null");
    let homes = ["roads", "buildings", "places"]
        .map(|name| format!("SELECT '{name}' FROM osm.{name} WHERE osm_id = 9"))
        .join(";");
    assert_eq!(db.sql(&homes), "roads");
    for (version, tags, expected) in [(2, "building=yes,place=farm", "buildings\nplaces"), (3, "highway=proposed", "")]
    {
        town.edit(&format!("w9 v{version} T{tags} Nn1,n2,n3,n1"));
        db.tables(&town).mapping("m.toml").sync().succeeds();
        assert_eq!(db.sql(&homes), expected);
    }
    assert_eq!(db.tables(&town).assert_equal().omissions.unparsed, unparsed);
    town.write("M.TOML", format!("\u{feff}# The same.\n{}", example_mapping()).replace('\n', "\r\n"));
    db.tables(&town).mapping("M.TOML").assert_up_to_date();
}

#[test]
fn partial_lines_keep_a_way_that_lost_a_node_and_follow_its_return() {
    let mut town = Town::new(TOWN);
    let db = Db::new();
    let table = |name, rest| format!("[[table]]\nname = '{name}'\ngeometry = ['line', 'polygon']\n{rest}\n");
    let tables = table("partial", "") + &table("whole", "partial_lines = false");
    town.write("m.toml", format!("partial_lines = true\n{tables}"));
    town.edit("w1 v2 Thighway=path Nn1,n2,n3");
    db.tables(&town).mapping("m.toml").sync().succeeds();
    let rows = |name| db.sql(&format!("SELECT osm_type, ST_NPoints(geom) FROM osm.{name} ORDER BY 1"));
    for (edit, partial, whole) in
        [("n3 v2 dD", "w|2", ""), ("n2 v2 dD", "", ""), ("n2 v3 x1 y0\nn3 v3 x1 y1", "r|5\nw|3", "r|5\nw|3")]
    {
        town.edit(edit);
        db.tables(&town).mapping("m.toml").sync().succeeds();
        assert_eq!([rows("partial"), rows("whole")], [partial, whole], "{edit}");
        db.tables(&town).assert_equal();
    }
    town.write("m.toml", &tables);
    db.tables(&town).mapping("m.toml").sync().fails(ErrorKind::Position).says("another mapping");
}

#[test]
fn a_table_that_stays_empty_is_told_with_its_likely_cause() {
    let mut town = Town::new(TOWN);
    let db = Db::new();
    town.edit("w8 v1 Tbuilding=yes Nn1,n2,n3,n1\nw9 v1 Twaterway=river Nn1,n2,n99");
    let cases = [
        ("'line'\nfilter = ['Highway']", "no object matches its `filter`"),
        ("'line'\nfilter = ['amenity=cafe']", "n5, which needs geometry = \"point\""),
        ("'polygon'\nfilter = ['r/type=route']", "r2, which needs geometry = \"multiline\""),
        ("'line'\nfilter = ['building']", "w8 would fit, but is an area"),
        ("'polygon'\nfilter = ['highway']", "w1 would fit, but is a line"),
        ("'line'\nfilter = ['waterway']", "partial_lines"),
        ("'line'\nfilter = ['highway']\nexclude = ['highway=path']", "its `exclude` takes out all"),
    ];
    let tables =
        cases.iter().enumerate().map(|(at, (rest, _))| format!("[[table]]\nname = 't{at}'\ngeometry = {rest}\n"));
    town.write("m.toml", String::from_iter(tables) + "[[table]]\nname = 'full'\ngeometry = 'point'");
    let sync = db.tables(&town).mapping("m.toml").sync();
    let warnings = sync.warnings.clone();
    sync.succeeds();
    assert_eq!(warnings.lines().count(), cases.len(), "{warnings}");
    for (at, (line, (_, cause))) in warnings.lines().zip(cases).enumerate() {
        assert!(line.contains(&format!("\"t{at}\" is empty")) && line.contains(cause), "{line}");
    }
}

#[test]
fn awkward_names_are_kept_exactly() {
    let mut town = Town::new(TOWN);
    let db = Db::new();
    let long = "é".repeat(31);
    let mapping = |kind| {
        let columns = format!(r#"columns = [{{ name = 'Order "$1" %s', tag = "name", type = "{kind}" }}]"#);
        ["a\"; DROP TABLE x; --'.b", "select", &long]
            .map(|name| format!("[[table]]\nname = {name:?}\ngeometry = 'point'\n{columns}\n"))
            .concat()
    };
    let tables = db.tables(&town).schema(r#"My "map"; $$"#).mapping("m.toml");
    town.write("m.toml", mapping("integer"));
    tables.sync().succeeds();
    town.write("m.toml", mapping("text"));
    tables.rebuild().succeeds();
    town.edit("n5 v2 Tname=Ebb x2 y3");
    tables.sync().succeeds();
    tables.assert_equal();
    assert_eq!(db.sql(r#"SELECT "Order ""$1"" %s" FROM "My ""map""; $$"."a""; DROP TABLE x; --'.b""#), "Ebb");
    call(|| Name::try_from(long + "ab")).fails(ErrorKind::Usage).says("63 bytes");
}

#[test]
fn a_mistake_in_a_mapping_is_named_before_anything_is_written() {
    let town = Town::new(TOWN);
    let db = Db::new();
    let table = |rest: &str| format!("[[table]]\nname = 't'\ngeometry = 'line'\n{rest}");
    for (text, expected) in [
        (String::new(), "missing field `table`"),
        ("format = 2\nnovelty = 1".to_owned(), "upgrade osmtide"),
        (format!("srid = 27700\n{}", table("")), "line 1: the SRID is 4326 or 3857"),
        (table("filtre = []"), "line 4: unknown field `filtre`"),
        (table("filtre = []"), "did you mean `filter`?"),
        (table("columns = [{ name = 'a', typ = 'text' }]"), "did you mean `type`?"),
        (table("").replace("[table]", "[tables]"), "did you mean `table`?"),
        (format!("partial-lines = true\n{}", table("")), "did you mean `partial_lines`?"),
        (table("").replace("'line'", "'lines'"), "did you mean `line`?"),
        (table("colour = 1"), "the keys here are name, geometry, filter, filter_all, exclude, tags"),
        (table("filter = ['x/highway']"), "line 4: filter \"x/highway\""),
        (table("filter = ['n/highway']"), "matches no object"),
        (table("columns = [{ name = 'a', type = 'date' }]"), "line 4: unknown variant `date`"),
        (table("columns = [{ name = 'geom' }]"), "\"geom\" is taken"),
        (table("columns = [{ name = 'xmin' }]"), "\"xmin\" is taken"),
        (table("").repeat(2), "\"t\" is taken"),
        (table("").replace("'t'", "'state'"), "\"state\" is taken"),
        (table("").replace("'line'", "'area'"), "line 3: unknown variant `area`"),
        (table("").replace("'line'", "['line', 'relation']"), "`geometry` is"),
    ] {
        town.write("m.toml", text);
        db.tables(&town).mapping("m.toml").sync().fails(ErrorKind::Input).says("m.toml").says(expected);
    }
    town.write("m.toml", "#".repeat(2 << 20));
    db.tables(&town).mapping("m.toml").sync().fails(ErrorKind::Limit).says("m.toml").says("1 MiB");
    assert_eq!(db.sql("SELECT to_regnamespace('osm')"), "null");
}

const LINES: &str = "
    n1 v1 x0 y0
    n2 v1 x0.01 y0
    n3 v1 x0.01 y0.01
    w1 v1 c9 i7 uann Thighway=path,name=\"a\"%3d%>\\b,bicycle=yes Nn1,n2
    w2 v1 Thighway=path Nn2,n3,n1
    r1 v1 Ttype=route,route=bicycle,network=ncn Mw1@,n3@stop,w1@back
    r2 v1 Ttype=route,route=bicycle Mw2@
    r3 v1 Ttype=boundary,boundary=administrative Mw1@outer,w2@outer
    r4 v1 Ttype=site
";

#[test]
fn routes_and_boundaries_have_lines_that_follow_their_nodes() {
    let mut town = Town::new(LINES);
    let db = Db::new();
    let measures = "columns = [{ name = 'm', from = 'length' }, { name = 'm2', from = 'area' }]";
    town.write(
        "m.toml",
        format!(
            "[[table]]\nname = 'lines'\ngeometry = 'multiline'\n{measures}
             [[table]]\nname = 'both'\ngeometry = ['multiline', 'polygon']\nfilter = ['r/boundary']\n{measures}
             [[table]]\nname = 'national'\ngeometry = 'multiline'\nfilter_all = ['route=bicycle', 'network']"
        ),
    );
    let shapes = |table: &str| {
        let error = "abs(coalesce(m - ST_Length(geom::geography), m2 - ST_Area(geom::geography)))";
        db.sql(&format!(r#"SELECT osm_id, GeometryType(geom), {error} < 1 FROM osm."{table}" ORDER BY 1"#))
    };
    db.tables(&town).mapping("m.toml").sync().succeeds();
    assert_eq!(shapes("lines"), "1|MULTILINESTRING|t\n2|MULTILINESTRING|t\n3|MULTILINESTRING|t");
    assert_eq!(shapes("both"), "3|MULTIPOLYGON|t");
    assert_eq!(db.sql("SELECT osm_id FROM osm.national"), "1");

    town.edit("n2 v2 x0.02 y0\nw2 v2 Thighway=path Nn2,n3");
    db.tables(&town).mapping("m.toml").sync().succeeds();
    assert_eq!(db.sql("SELECT ST_AsText(geom) FROM osm.national"), "MULTILINESTRING((0 0,0.02 0))");
    assert_eq!(shapes("both"), "3|MULTILINESTRING|t");
    db.tables(&town).assert_equal();
}

#[test]
fn a_table_of_members_has_a_row_for_each_and_is_verified_and_mended() {
    let mut town = Town::new(LINES);
    let db = Db::new();
    town.write("m.toml", "[[table]]\nname = 'members'\ngeometry = 'member'\nexclude = ['boundary']");
    let members = || db.sql("SELECT osm_id, position, member_type, member_id, role FROM osm.members ORDER BY 1, 2");
    db.tables(&town).mapping("m.toml").sync().succeeds();
    assert_eq!(members(), "1|1|w|1|\n1|2|n|3|stop\n1|3|w|1|back\n2|1|w|2|");
    town.edit("r1 v2 Ttype=route Mn3@stop,r2@\nr2 v2 Ttype=route");
    db.tables(&town).mapping("m.toml").sync().succeeds();
    let expected = "1|1|n|3|stop\n1|2|r|2|";
    assert_eq!(members(), expected);

    db.tables(&town).assert_equal();
    db.sql("DELETE FROM osm.members WHERE position = 2");
    assert_eq!(db.tables(&town).assert_unequal().tables["members"].examples, ["r1"]);
    db.tables(&town).mapping("m.toml").rebuild().succeeds();
    assert_eq!(members(), expected);
}

#[test]
fn columns_and_indexes_come_and_indexes_go_while_a_view_uses_the_table() {
    let town = Town::new(LINES);
    let db = Db::new();
    let write = |rest: &str| town.write("m.toml", format!("[[table]]\nname = 'paths'\ngeometry = 'line'\n{rest}"));
    let indexes =
        || db.sql("SELECT substring(indexdef FROM 'USING (.*)') FROM pg_indexes WHERE tablename = 'paths' ORDER BY 1");
    write("tags = false\nindexes = [{ columns = ['version', 'timestamp'] }]");
    db.tables(&town).mapping("m.toml").sync().succeeds();
    assert_eq!(indexes(), "btree (osm_id, osm_type)\nbtree (version, \"timestamp\")\ngist (geom)");
    db.sql("CREATE VIEW osm.ids AS SELECT osm_id FROM osm.paths");

    write(
        "tags = 'hstore'
         columns = [{ name = 'user', from = 'user' }, { name = 'uid', from = 'uid' }, { name = 'c', from = 'changeset' }]
         indexes = [{ columns = ['tags'], method = 'gin' }]",
    );
    db.tables(&town).mapping("m.toml").rebuild().fails(ErrorKind::Database).says("CREATE EXTENSION hstore");
    db.sql("CREATE SCHEMA aside; CREATE EXTENSION hstore SCHEMA aside");
    db.tables(&town)
        .mapping("m.toml")
        .rebuild()
        .fails(ErrorKind::Authentication)
        .says("GRANT USAGE ON SCHEMA \"aside\"");
    db.sql("GRANT USAGE ON SCHEMA aside TO PUBLIC");
    db.tables(&town).mapping("m.toml").rebuild().succeeds();
    let rows = db.sql(r#"SELECT "user", uid, c, tags OPERATOR(aside.->) 'name' FROM osm.paths ORDER BY osm_id"#);
    assert_eq!(rows, "ann|7|9|\"a\"=>\\b\nnull|null|null|null");
    assert_eq!(indexes(), "btree (osm_id, osm_type)\ngin (tags)\ngist (geom)");
    assert_eq!(db.sql("SELECT count(*) FROM osm.ids"), "2");
    db.tables(&town).assert_equal();
}

#[test]
fn a_first_load_is_in_the_order_of_places() {
    let far_apart = (1..=8).map(|id| format!("n{id} v1 Ta=b x{} y{id}\n", id % 2 * 100));
    let town = Town::new(&far_apart.collect::<String>());
    let db = Db::new();
    db.tables(&town).sync().succeeds();
    let sides = db.sql("SELECT string_agg((osm_id % 2)::text, '' ORDER BY ctid) FROM osm.points");
    assert!(["00001111", "11110000"].contains(&sides.as_str()), "{sides}");
}
