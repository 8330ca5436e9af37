//! Steps, two stages, caches, rebuilds and `verify`.

use std::fs;

use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;

use super::Styled;
use crate::calls::open_store;
use crate::samples::{TOWN, example_style};

const ROUTES: &str = "SELECT way_id, routes FROM roads ORDER BY 1";

#[test]
fn a_member_is_redone_with_all_its_relations() {
    let mut styled = Styled::built(TOWN, &example_style());
    styled.assert(ROUTES, "1|{2}");
    // It gains one, and the other has not changed.
    styled.follow("w4 v1 Thighway=path Nn2,n3\nr7 v1 Ttype=route Mw1@,w4@");
    styled.assert(ROUTES, "1|{2,7}\n4|{7}");
    // The way changes, and then only its node, while no relation does.
    styled.follow("w1 v2 Thighway=track Nn1,n2");
    styled.follow("n1 v2 x-1 y0");
    styled.assert(ROUTES, "1|{2,7}\n4|{7}");
    // It loses one, which stays, and then the last, which goes.
    styled.follow("r2 v2 Ttype=route Mw4@");
    styled.assert(ROUTES, "1|{7}\n4|{2,7}");
    styled.follow("r7 v2 dD");
    styled.assert(ROUTES, "1|{}\n4|{2}");
    styled.follow("w4 v2 dD\nn5 v2 dD");
    styled.assert("SELECT way_id FROM roads UNION ALL SELECT node_id FROM places", "1");
}

#[test]
fn relations_are_processed_in_one_state_across_chunks_and_a_large_load_is_sorted_on_disk() {
    let ways = String::from_iter((1..=300).map(|way| format!("w{way} v1 Thighway=path Nn1,n2\n")));
    let route = |id: u32, version| format!("r{id} v{version} Ttype=route Mw{id}@,w300@\n");
    let routes = String::from_iter((1..300).map(|id| route(id, 1)));
    let mut styled = Styled::new(&format!("n1 v1 x0 y0\nn2 v1 x1 y1\n{ways}{routes}"), &example_style());
    let sync = styled.tables().follower().unwrap();
    let run = |town: &Town| sync.run(&open_store(town).with_memory(16 << 10)).unwrap();
    assert_eq!(run(&styled.town).tables["roads"].written, 300);
    styled.town.edit(&String::from_iter((1..300).step_by(3).map(|id| route(id, 2))));
    // The ways of the relations that have not changed are left alone.
    assert_eq!(run(&styled.town).tables["roads"].written, 101);
    styled.assert("SELECT routes = ARRAY(SELECT generate_series(1, 299)::int8) FROM roads WHERE way_id = 300", "t");
    styled.tables().assert_equal();
}

#[test]
fn a_node_that_enters_or_leaves_a_cache_redoes_its_ways() {
    let style = "
        local gates = osm2pgsql.define_table{ name = 'gates', ids = { type = 'node', id_column = 'id', cache = true }, columns = {} }
        local gated = osm2pgsql.define_way_table('gated', { { column = 'place', type = 'int' } })
        function osm2pgsql.process_node(object) if object.tags.barrier then gates:insert{} end end
        function osm2pgsql.process_way(object)
            for _, place in ipairs(gates:in_id_cache(object.nodes)) do gated:insert{ place = place } end
        end";
    let mut styled = Styled::new("n1 v1 Tbarrier=gate x0 y0\nn2 v1 x1 y0\nn3 v1 x2 y0\nw1 v1 Ta=b Nn1,n2,n3", style);
    styled.tables().style_threads(3).sync().succeeds();
    styled.assert("SELECT place FROM gated", "1");
    styled.follow("n3 v2 Tbarrier=gate x2 y0");
    styled.assert("SELECT place FROM gated ORDER BY 1", "1\n3");
    styled.follow("n1 v2 x0 y0");
    styled.assert("SELECT place FROM gated", "3");
}

#[test]
fn threads_agree_on_tables_and_columns_that_a_loop_defines() {
    let opl = String::from_iter((1..=60_000).map(|id| format!("n{id} v1 Ta=a,b=b x1 y1\n")));
    let style = "
        local names, tables, columns = { a = 1, b = 1, c = 1, d = 1, e = 1, f = 1, g = 1, h = 1 }, {}, {}
        for name in LOOP do columns[#columns + 1] = { column = name, type = 'text' } end
        for name in LOOP do tables[name] = osm2pgsql.define_node_table(name, columns) end
        function osm2pgsql.process_node(object) tables.a:insert(object.tags) end";
    for each_name in ["pairs(names)", "next, names"] {
        let styled = Styled::new(&opl, &style.replace("LOOP", each_name));
        let sync = styled.tables().style_threads(4).sync();
        assert!(each_name != "pairs(names)" || !sync.warnings.contains("one thread"), "{}", sync.warnings);
        sync.succeeds();
        styled.assert("SELECT count(*) FROM a WHERE a = 'a' AND b = 'b'", "60000");
    }
}

#[test]
fn verify_finds_what_was_tampered_with_and_a_rebuild_mends_it_under_a_view() {
    let styled = Styled::built(TOWN, &example_style());
    styled.db.sql(
        "CREATE VIEW mine AS TABLE roads; UPDATE roads SET routes = '{3}'; DELETE FROM places;
        INSERT INTO areas TABLE areas; INSERT INTO areas (area_id, geom) SELECT 0, geom FROM areas LIMIT 1",
    );
    let tables = styled.tables().assert_unequal().tables;
    assert_eq!(tables["roads"].different, 1);
    assert_eq!(tables["places"].missing, 1);
    assert_eq!(tables["areas"].extra, 2);
    assert_eq!(tables["roads"].examples[0], "w1");
    styled.tables().rebuild().succeeds();
    styled.tables().assert_equal();
    styled.assert("SELECT routes FROM mine", "{2}");

    styled.db.tables(&styled.town).schema("public").verify().fails(ErrorKind::Usage).says("--style");
    styled.town.write("style.lua", example_style().replace("'direction'", "'text'"));
    styled.tables().rebuild().fails(ErrorKind::Database).says("is used by view mine");
    styled.town.write("style.lua", example_style());
    styled.db.sql("ALTER TABLE areas ALTER way_area TYPE int4 USING 0");
    styled.tables().sync().fails(ErrorKind::Damage).says("has lost a column, or its type");
}

#[test]
fn a_restored_store_is_mended_unasked_and_foreign_tables_are_left_alone() {
    let mut styled = Styled::new(TOWN, &example_style());
    styled.db.sql("CREATE TABLE roads ()");
    styled.tables().rebuild().fails(ErrorKind::Database).says("osmtide did not make it");
    styled.db.sql("DROP TABLE roads");
    styled.tables().sync().succeeds();
    fs::copy(styled.town.path("s.tide"), styled.town.path("backup")).unwrap();
    styled.follow("n5 v2 dD\nw7 v1 Thighway=path Nn1,n3");
    fs::copy(styled.town.path("backup"), styled.town.path("s.tide")).unwrap();
    styled.tables().sync().warns("rebuilding").succeeds();
    styled.assert("SELECT way_id FROM roads UNION ALL SELECT node_id FROM places", "1\n5");
}

#[test]
fn a_change_to_any_file_of_a_style_needs_a_rebuild() {
    let style = "
        local folder = debug.getinfo(1, 'S').source:match('^@(.*/)')
        local early = require('early') .. load(io.open(folder .. 'topic.lua'):read('a'))()
        local t = osm2pgsql.define_node_table('t', { { column = 'a' } })
        function osm2pgsql.process_node() t:insert{ a = early .. require('late') } end";
    let styled = Styled::new(TOWN, style);
    let files = ["early.lua", "topic.lua", "late.lua"];
    files.iter().for_each(|file| styled.town.write(file, "return 1"));
    styled.tables().sync().succeeds();
    for file in files {
        styled.town.write(file, "return 2");
        styled.tables().sync().fails(ErrorKind::Position).says("--rebuild");
        styled.tables().verify().fails(ErrorKind::Position);
        styled.tables().rebuild().succeeds();
    }
    styled.assert("SELECT a FROM t", "222");
    // Where they are does not matter.
    fs::create_dir(styled.town.path("moved")).unwrap();
    for file in files.into_iter().chain(["style.lua"]) {
        fs::rename(styled.town.path(file), styled.town.path("moved").join(file)).unwrap();
    }
    styled.db.tables(&styled.town).schema("public").style("moved/style.lua").sync().succeeds();
}
