//! Definitions, conversions and callbacks.

use osmtide_model::ErrorKind;

use super::Styled;
use crate::samples::TOWN;

const NODE: &str = "n1 v3 t2020-02-03T04:05:06Z c7 i8 uAnn Tname=a x1 y2";

#[test]
fn values_are_converted_alike_in_binary_and_in_text() {
    // A column with an `sql_type` makes the second table go as text.
    let style = r#"
        local function columns(...)
            local list = { ... }
            for _, kind in ipairs{ 'text', 'bool', 'int2', 'int4', 'int8', 'real', 'double', 'direction', 'json', 'jsonb' } do
                list[#list + 1] = { column = 'a_' .. kind, type = kind }
            end
            return list
        end
        local tables = {
            osm2pgsql.define_node_table('packed', columns({ column = 'n', type = 'int' })),
            osm2pgsql.define_node_table('spelt', columns({ column = 'n', sql_type = 'integer' })),
        }
        function osm2pgsql.process_node()
            for n, value in ipairs{ 'yes', '-1', '12 m', 0, 40000, 2.0, -1.5, 1e300, 'a\t"\\\n\0' } do
                for _, t in ipairs(tables) do
                    local row = { n = n }
                    for _, column in ipairs(t:columns()) do row[column.column] = row[column.column] or value end
                    if value == 1e300 then row.a_json, row.a_jsonb = 1 / 0, { true, { b = 1, a = {} } } end
                    t:insert(row)
                end
            end
        end"#;
    let styled = Styled::new(NODE, style);
    assert_eq!(styled.tables().sync().succeeds().omissions.unparsed["packed.a_int2"], 6);
    let columns = "to_json(a_text), a_bool, a_int2, a_int4, a_int8, a_real, a_double, a_direction, a_json, a_jsonb";
    for table in ["packed", "spelt"] {
        styled.assert(
            &format!("SELECT {columns} FROM {table} ORDER BY n"),
            r#""yes"|t|null|null|null|null|null|1|"yes"|"yes"
            "-1"|null|-1|-1|-1|-1|-1|-1|"-1"|"-1"
            "12 m"|null|null|null|null|null|null|null|"12 m"|"12 m"
            "0"|f|0|0|0|0|0|0|0|0
            "40000"|t|null|40000|40000|40000|40000|1|40000|40000
            "2.0"|t|2|2|2|2|2|1|2|2
            "-1.5"|t|null|null|null|-1.5|-1.5|-1|-1.5|-1.5
            "1e+300"|t|null|null|null|null|1e+300|1|null|[true, {"a": {}, "b": 1}]
            "a\t\"\\\n�"|null|null|null|null|null|null|null|"a\t\"\\\n�"|"a\t\"\\\n�""#,
        );
    }
    styled.tables().assert_equal();
}

#[test]
fn an_object_has_its_fields_and_tag_text_stays_text() {
    let style = "
        local t = osm2pgsql.define_table{ name = 't', ids = { type = 'any', id_column = 'id', type_column = 'kind' }, columns = {
            { column = 'serial', sql_type = 'serial', create_only = true }, { column = 'fields', type = 'json' },
            { column = 'tags', type = 'hstore' }, { column = 'at', type = 'timestamptz' }, { column = 'name', not_null = true } } }
        local packed = osm2pgsql.define_table{ name = 'packed', ids = { type = 'any', id_column = 'id' },
            columns = { { column = 'tags', type = 'hstore' } } }
        local function add(object)
            local row = setmetatable({ tags = object.tags, at = object.timestamp }, { __index = { name = object:grab_tag('name') } })
            packed:insert(row)
            object.tags, row.fields = nil, object
            local inserted, _, column, same = t:insert(row)
            assert(inserted or (column == 'name' and same == object))
        end
        osm2pgsql.process_node, osm2pgsql.process_way, osm2pgsql.process_relation = add, add, add";
    let hostile = "a%22%%5c%=%27%);DROP%20%TABLE%20%t;--";
    let node = NODE.replace("name=a", &format!("name=a,{hostile}"));
    let opl = format!("{node}\nn2 Tb=c x0 y0\nw1 Tname=b Nn1,n2,n1\nr1 Tname=c Mw1@outer");
    let styled = Styled::built(&opl, style);
    styled.assert(
        "SELECT kind, id, serial, fields, tags, at AT TIME ZONE 'UTC' FROM t ORDER BY serial",
        r#"N|1|1|{"changeset":7,"id":1,"timestamp":1580702706,"type":"node","uid":8,"user":"Ann","version":3}|"a\"\\"=>"');DROP TABLE t;--"|2020-02-03 04:05:06
        W|1|2|{"id":1,"is_closed":true,"nodes":[1,2,1],"type":"way"}||null
        R|1|3|{"id":1,"members":[{"ref":1,"role":"outer","type":"w"}],"type":"relation"}||null"#,
    );
    styled.assert("SELECT id FROM packed ORDER BY id DESC", "2\n1\n-1\n-100000000000000001");
    styled.assert("SELECT t.tags = packed.tags FROM t JOIN packed USING (id) WHERE kind = 'N'", "t");
    styled.tables().assert_equal();
}

#[test]
fn tables_get_their_schemas_and_indexes_and_are_in_the_order_of_places() {
    let style = "
        local t = osm2pgsql.define_table{ name = 't', schema = 'other',
            ids = { type = 'node', id_column = 'id', create_index = 'primary_key' },
            columns = { { column = 'name' }, { column = 'geom', type = 'point', projection = 'latlong' } },
            indexes = { { name = 'named', expression = 'lower(name)', method = 'btree', include = 'geom', where = 'id > 1', unique = true } } }
        local plain = osm2pgsql.define_node_table('plain', { { column = 'geom', type = 'point' } }, { cluster = 'no' })
        function osm2pgsql.process_untagged_node(object)
            t:insert{ geom = object:as_point() }
            plain:insert{ geom = object:as_point() }
        end";
    let styled = Styled::built("n1 x10 y10\nn2 x-100 y-50\nn3 x10.001 y10\nn4 x-100.001 y-50", style);
    styled.assert("SELECT id % 2 FROM other.t ORDER BY ctid", "0\n0\n1\n1");
    styled.assert("SELECT node_id FROM plain ORDER BY ctid", "1\n2\n3\n4");
    styled.assert(
        "SELECT indexdef FROM pg_indexes WHERE tablename IN ('t', 'plain') ORDER BY indexname",
        "CREATE UNIQUE INDEX named ON other.t USING btree (lower(name)) INCLUDE (geom) WHERE (id > 1)
        CREATE INDEX plain_geom_idx ON public.plain USING gist (geom)
        CREATE INDEX plain_node_id_idx ON public.plain USING btree (node_id)
        CREATE UNIQUE INDEX t_pkey ON other.t USING btree (id)",
    );
    // The replacement is made beside the table, whose index has the name that it needs.
    styled.town.write("style.lua", style.replace("{ column = 'name' }", "{ column = 'name' }, { column = 'more' }"));
    styled.tables().rebuild().warns("is replaced").succeeds();
    styled.assert("SELECT indrelid::regclass FROM pg_index WHERE indexrelid = 'other.named'::regclass", "other.t");
}

#[test]
fn a_table_without_ids_logs_changes_and_is_skipped() {
    let style = "
        local log = osm2pgsql.define_table{ name = 'log', columns = { { column = 'line' } } }
        local function note(what)
            return function(object)
                if osm2pgsql.mode == 'append' then
                    log:insert{ line = what .. (object and ' ' .. object.id .. ' v' .. object.version or '') }
                end
            end
        end
        for _, kind in ipairs{ 'node', 'way', 'relation' } do
            osm2pgsql['process_' .. kind] = note(kind)
            osm2pgsql['process_untagged_' .. kind] = note('untagged ' .. kind)
            osm2pgsql['process_deleted_' .. kind] = note('deleted ' .. kind)
            osm2pgsql['after_' .. kind .. 's'] = note('after ' .. kind)
        end";
    let mut styled = Styled::built(TOWN, style);
    styled.follow("n4 v2 x0 y2\nn99 v5 dD\nw1 v2 dD\nr2 v2 Ttype=route Mn5@");
    let log = "deleted node 99 v5\nuntagged node 4 v2\nafter node\ndeleted way 1 v2\nafter way
        relation 2 v2\nafter relation\nuntagged way 3 v1\nrelation 1 v1";
    styled.assert("TABLE log", log);
    assert_eq!(styled.tables().assert_equal().skipped, ["log"]);
    styled.tables().rebuild().warns("log has no ids, so it is not mended").succeeds();
    styled.assert("TABLE log", log);
}

#[test]
fn a_locator_knows_boxes_and_the_polygons_of_a_query() {
    let style = "
        local regions = osm2pgsql.define_locator{ name = 'regions' }
        regions:add_bbox('box', 0, 0, 1, 1)
        regions:add_from_db([[SELECT 7, 'SRID=4326;MULTIPOLYGON(((1 0,9 0,9 9,1 9,1 0),(2 2,8 2,8 8,2 8,2 2)))'::geometry;]])
        local t = osm2pgsql.define_table{ name = 't', ids = { type = 'any', id_column = 'id' },
            columns = { { column = 'first' }, { column = 'all', type = 'json' } } }
        local function add(geom) t:insert{ first = regions:first_intersecting(geom), all = regions:all_intersecting(geom) } end
        function osm2pgsql.process_node(object) add(object:as_point()) end
        function osm2pgsql.process_way(object) add(object.is_closed and object:as_polygon() or object:as_linestring()) end";
    let opl = "n1 Ta=b x1 y1\nn2 Ta=b x5 y5\nn3 Ta=b x5 y1\nn4 x-50 y-10\nn5 x50 y-10\nn6 x5 y60\nw1 Ta=b Nn2,n6\nw2 Ta=b Nn4,n5,n6,n4";
    Styled::built(opl, style).assert(
        "SELECT * FROM t ORDER BY id",
        r#"-2|box|["7","box"]
        -1|7|["7"]
        1|box|["7","box"]
        2|null|{}
        3|7|["7"]"#,
    );
}

#[test]
fn an_error_names_file_line_and_object_and_commits_nothing() {
    let style = "local t = osm2pgsql.define_node_table('t', { { column = 'a' } })
        function osm2pgsql.process_node(object)
            t:insert{ a = object.tags.name }
            if object.tags.fail == 'lua' then return object.no.field end
            if object.tags.fail == 'insert' then t:insert{ a = true } end
            if object.tags.fail == 'exit' then os.exit(0) end
            while object.tags.fail == 'rows' do t:insert{ a = string.rep('x', 1000) } end
            for _ = 1, object.tags.fail == 'memory' and 40 or 0 do object.type = object.type .. object.type end
        end";
    let mut styled = Styled::built(NODE, style);
    let failures = [
        ("lua", ErrorKind::Input, "style.lua:4: attempt to index"),
        ("insert", ErrorKind::Input, "style.lua:5: the column a of t: it cannot take a Lua boolean"),
        ("exit", ErrorKind::Input, "style.lua:6: the style called os.exit(0)"),
        ("rows", ErrorKind::Limit, "style.lua:7: the style needs more than its limit of 4 MB"),
        ("memory", ErrorKind::Limit, "style.lua:2: the style needs more than its limit of 4 MB"),
    ];
    for (version, (tag, kind, message)) in (4..).zip(failures) {
        styled.town.edit(&format!("n1 v{version} Tname=b x1 y2\nn2 v{version} Tfail={tag} x0 y0"));
        styled.tables().style_memory(4 << 20).sync().fails(kind).says("node 2: ").says(message);
        styled.assert("SELECT a, sequence FROM t, osmtide_state", "a|100");
    }
}
