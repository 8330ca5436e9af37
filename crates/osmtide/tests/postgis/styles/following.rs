//! Steps, two stages, caches, rebuilds and `verify`.

use std::fs;

use osmtide_postgis::{Style, Sync, TableRules};
use osmtide_store::Store;
use osmtide_testkit::{Daemon, eventually};

use super::{Styled, example};
use crate::TOWN;

const ROUTES: &str = "SELECT way_id, routes FROM roads ORDER BY 1";

#[test]
fn a_member_is_redone_with_all_its_relations() {
    let mut styled = Styled::built(TOWN, &example());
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
    let mut styled = Styled::new(&format!("n1 v1 x0 y0\nn2 v1 x1 y1\n{ways}{routes}"), &example());
    let sync = Sync {
        schema: "public".parse().unwrap(),
        content: TableRules::Style(Style::new(&styled.site.path("style.lua")).unwrap()),
        ..crate::steps::follower(&styled.db)
    };
    let path = styled.site.path("s.tide");
    let run = || sync.run(&Store::open(&path).unwrap().with_memory(16 << 10)).unwrap();
    assert_eq!(run().tables["roads"].written, 300);
    styled.site.edit(&String::from_iter((1..300).step_by(3).map(|id| route(id, 2))));
    // The ways of the relations that have not changed are left alone.
    assert_eq!(run().tables["roads"].written, 101);
    styled.assert("SELECT routes = ARRAY(SELECT generate_series(1, 299)::int8) FROM roads WHERE way_id = 300", "t");
    styled.verify("").succeeds();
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
    styled.sync("--style-threads 3").succeeds();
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
        let warnings = styled.sync("--style-threads 4").succeeds().stderr;
        assert!(each_name != "pairs(names)" || !warnings.contains("one thread"), "{warnings}");
        styled.assert("SELECT count(*) FROM a WHERE a = 'a' AND b = 'b'", "60000");
    }
}

#[test]
fn verify_finds_what_was_tampered_with_and_a_rebuild_mends_it_under_a_view() {
    let styled = Styled::built(TOWN, &example());
    styled.db.sql(
        "CREATE VIEW mine AS TABLE roads; UPDATE roads SET routes = '{3}'; DELETE FROM places;
        INSERT INTO areas TABLE areas; INSERT INTO areas (area_id, geom) SELECT 0, geom FROM areas LIMIT 1",
    );
    let tables = &styled.verify("--json").exits(1).json()["tables"];
    assert_eq!([&tables["roads"]["different"], &tables["places"]["missing"], &tables["areas"]["extra"]], [1, 1, 2]);
    assert_eq!(tables["roads"]["examples"][0], "w1");
    styled.sync("--rebuild").succeeds();
    styled.verify("").succeeds();
    styled.assert("SELECT routes FROM mine", "{2}");

    styled.db.verify(&styled.site, "--schema public").exits(2).says("--style");
    styled.site.write("style.lua", &example().replace("'direction'", "'text'"));
    assert_ne!(styled.sync("--rebuild").run().says("is used by view mine").code, Some(0));
    styled.site.write("style.lua", &example());
    styled.db.sql("ALTER TABLE areas ALTER way_area TYPE int4 USING 0");
    assert_ne!(styled.sync("").run().says("has lost a column, or its type").code, Some(0));
}

#[test]
fn a_restored_store_is_mended_unasked_and_foreign_tables_are_left_alone() {
    let mut styled = Styled::new(TOWN, &example());
    styled.db.sql("CREATE TABLE roads ()");
    assert_ne!(styled.sync("--rebuild").run().says("osmtide did not make it").code, Some(0));
    styled.db.sql("DROP TABLE roads");
    styled.sync("").succeeds();
    fs::copy(styled.site.path("s.tide"), styled.site.path("backup")).unwrap();
    styled.follow("n5 v2 dD\nw7 v1 Thighway=path Nn1,n3");
    fs::copy(styled.site.path("backup"), styled.site.path("s.tide")).unwrap();
    styled.sync("").succeeds().says("rebuilding");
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
    files.iter().for_each(|file| styled.site.write(file, "return 1"));
    styled.sync("").succeeds();
    for file in files {
        styled.site.write(file, "return 2");
        styled.sync("").exits(4).says("--rebuild");
        styled.verify("").exits(4);
        styled.sync("--rebuild").succeeds();
    }
    styled.assert("SELECT a FROM t", "222");
    // Where they are does not matter.
    fs::create_dir(styled.site.path("moved")).unwrap();
    for file in files.into_iter().chain(["style.lua"]) {
        fs::rename(styled.site.path(file), styled.site.path("moved").join(file)).unwrap();
    }
    styled.db.sync(&styled.site, "--style moved/style.lua").succeeds();
}

#[test]
fn the_service_runs_a_style() {
    let mut styled = Styled::new(TOWN, &example());
    let follower = format!("[[follower]]\nkind = 'postgis'\ndatabase = {:?}\nstyle = 'style.lua'", styled.db.url());
    styled.site.write("osmtide.toml", &format!("replica = 's.tide'\ninterval = '50ms'\nlisten = 0\n{follower}"));
    styled.site.edit("n9 v1 x9 y9");
    let daemon = Daemon::start(styled.site.osmtide("follow --config osmtide.toml"));
    let written = r#"osmtide_postgis_rows_written_total{follower="postgis",table="roads"} 1"#;
    eventually("the tables", || daemon.get("/metrics").body.contains(written));
    styled.site.publish(|diff| osmtide_testkit::write_with_osmium(diff, "r2 v2 dD\n", ""));
    eventually("the next diff", || styled.db.sql("SELECT routes, sequence FROM roads, osmtide_state") == "{}|2");
}
