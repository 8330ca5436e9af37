//! Running a style's file: its library, its mistakes and its limits.

use std::fs;

use osmtide_model::{ErrorKind, Result};
use osmtide_style::{Mode, Style, StyleRun};

fn start(source: &str) -> Result<StyleRun> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.lua");
    fs::write(&path, source).unwrap();
    let mut style = Style::new(&path)?;
    style.limits.instructions = 1_000_000;
    style.limits.memory = 8 << 20;
    style.start(Mode::Create, "public", &mut |_| Ok(vec![("a".to_owned(), vec![1, 2, 3])]))
}

#[test]
fn the_helper_functions_do_what_the_manual_says() {
    let source = "
        local o = osm2pgsql
        local function join(list) return table.concat(list, '|') end
        assert(o.clamp(2, 3, 4) == 3 and o.clamp(5, 3, 4) == 4 and o.clamp(nil, 3, 4) == nil)
        assert(o.has_prefix('addr:city', 'addr:') and o.has_prefix('a', 'ab') == false and o.has_prefix(nil, 'a') == nil)
        assert(o.has_suffix('a:source', ':source') and o.has_suffix('a', '') and o.has_suffix(nil, 'a') == nil)
        assert(o.trim('  a b ') == 'a b' and o.trim(' ') == '' and o.trim(nil) == nil)
        assert(join(o.split_string('a; b ;;c')) == 'a|b|c' and join(o.split_string('a-b^c', '^-')) == 'a|b|c')
        assert(join{ o.split_unit('-1.5 mph', 'm') } == '-1.5|mph' and join{ o.split_unit('20', 'm') } == '20|m')
        assert(o.split_unit('fast', 'm') == nil and o.split_unit(nil, 'm') == nil)
        local check = o.make_check_values_func({ 'a', 'b' }, 'other')
        assert(check('b') == 'b' and check('c') == 'other')
        local clean = o.make_clean_tags_func{ 'note', 'source:*', '*:date' }
        local tags = { note = 1, ['source:a'] = 1, ['a:date'] = 1, notes = 1 }
        assert(clean(tags) == false and next(tags) == 'notes' and next(tags, 'notes') == nil and clean{ note = 1 })
        local relation = { members = { { type = 'n', ref = 1 }, { type = 'w', ref = 2 }, { type = 'r', ref = 3 } } }
        assert(join(o.node_member_ids(relation)) == '1' and join(o.way_member_ids(relation)) == '2')
        local t = o.define_way_table('t', {})
        assert(t:name() == 't' and t:schema() == 'public' and tostring(t) == 'osm2pgsql.Table[t]')
        local tiles = o.define_expire_output{ table = 'tiles', maxzoom = 12 }
        assert(tiles:minzoom() == 12 and tiles:table() == 'tiles' and tiles:filename() == '')
        assert(o.mode == 'create' and o.stage == 1 and o.properties.prefix == 'planet_osm' and io.open(o.config_dir .. '/s.lua'))";
    assert_eq!(start(source).unwrap().definition().tables[0].columns[0].name, "way_id");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let column = |rest| format!("osm2pgsql.define_node_table('t', {{ {{ column = 'a', {rest} }} }})");
    let index = |rest| format!("osm2pgsql.define_node_table('t', {{}}, {{ indexes = {{ {{ {rest} }} }} }})");
    let cases = [
        ("this is not Lua".to_owned(), "syntax error"),
        ("error({})".to_owned(), "table"),
        ("osm2pgsql.split_string({})".to_owned(), "gmatch"),
        ("require 'absent'".to_owned(), "module 'absent' not found"),
        ("osm2pgsql.define_table{ name = 't', columns = {} }".to_owned(), "the table t: it has no columns"),
        ("osm2pgsql.define_way_table('t', {}) osm2pgsql.define_way_table('t', {})".to_owned(), "defined twice"),
        ("osm2pgsql.define_way_table('t', {}):insert{}".to_owned(), "only for the callbacks"),
        ("osm2pgsql.define_way_table('t', {}).insert{}".to_owned(), "with a colon"),
        ("osm2pgsql.define_expire_output{ table = 't', maxzoom = 21 }".to_owned(), "from 0 to 20"),
        ("osm2pgsql.run_sql{}".to_owned(), "run_sql is not supported"),
        (column("type = 'txet'"), "the column a of the table t: `type` is \"txet\""),
        (column("type = 'point', projection = 2056"), "the projection 2056 is not supported"),
        (column("not_null = 'yes'"), "`not_null` must be true or false"),
        (column("expire = osm2pgsql.define_expire_output{ table = 'e' }"), "only a geometry in Web Mercator"),
        (index("column = 'b', method = 'btree'"), "there is no column b"),
        (index("column = 'node_id'"), "`method` is missing"),
    ];
    for (source, words) in cases {
        let message = start(&format!("\n{source}")).err().unwrap().to_string();
        assert!(message.contains("s.lua:2: ") && message.contains(words), "{source}: {message}");
    }
    let message = start("osm2pgsql.define_locator{}:add_from_db('q')").err().unwrap().to_string();
    assert!(message.contains("not a polygon in SRID 4326"), "{message}");
}

#[test]
fn what_has_no_effect_is_remarked_on() {
    let source = "
        osm2pgsql.define_node_table('t', { { column = 'a', notnull = true, my_own_data = 1 } })
        function osm2pgsql.process_gen() end
        function osm2pgsql.process_nodes() end";
    let remarks = start(source).unwrap().remarks().join("\n");
    assert_eq!(remarks.lines().count(), 3, "{remarks}");
    for words in ["did you mean `not_null`?", "process_gen is not supported", "did you mean process_node?"] {
        assert!(remarks.contains(words), "{remarks}");
    }
}

#[test]
fn a_style_that_loops_or_eats_memory_meets_a_limit() {
    let sources = [
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "local text = 'x' while true do text = text .. text end",
    ];
    for source in sources {
        assert_eq!(start(source).err().unwrap().kind(), ErrorKind::Limit, "{source}");
    }
}

#[test]
fn a_file_from_an_editor_on_windows_is_read() {
    let run = start("\u{feff}-- café\r\nosm2pgsql.define_node_table('t', {})\r\n").unwrap();
    assert_eq!(run.definition().tables.len(), 1);
}
