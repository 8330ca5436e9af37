//! Expire outputs.

use super::Styled;
use crate::samples::SQUARE;

fn style(expire: &str) -> String {
    format!(
        "local function output(name, options)
            options = options or {{}}
            options.table, options.maxzoom = name, 3
            return osm2pgsql.define_expire_output(options)
        end
        local t = osm2pgsql.define_area_table('t', {{ {{ column = 'geom', type = 'polygon', expire = {expire} }} }})
        function osm2pgsql.process_way(object) t:insert{{ geom = object:as_polygon() }} end"
    )
}

/// Empties a table, and gives its tiles as `zxy`.
fn take(styled: &Styled, table: &str) -> String {
    let tile = "concat(zoom, x, y)";
    styled.db.sql(&format!(
        "WITH t AS (DELETE FROM {table} RETURNING *) SELECT string_agg({tile}, ' ' ORDER BY {tile}) FROM t"
    ))
}

#[test]
fn each_mode_expires_its_tiles() {
    let expire = "{
        { output = output('whole', { minzoom = 2 }) },
        { output = output('edge'), mode = 'boundary-only' },
        { output = output('small'), mode = 'hybrid', full_area_limit = 2e7 },
        { output = output('large'), mode = 'hybrid', full_area_limit = 1e6 },
        { output = output('wide'), buffer = 0.6 },
        { output = output('parts'), diff_expire = true, mode = 'boundary-only' },
        { output = output('limited', { max_tiles_geometry = 8 }) },
        { output = output('capped', { max_tiles_overall = 8 }) } }";
    let mut styled = Styled::built(SQUARE, &style(expire));
    assert_eq!(take(&styled, "whole"), "null");
    styled.town.edit("n1 v2 x23 y23");
    styled.tables().sync().warns("max_tiles_geometry").warns("max_tiles_overall").succeeds();
    let edge = "341 342 343 351 353 361 362 363";
    let filled = "341 342 343 351 352 353 361 362 363";
    assert_eq!(take(&styled, "whole"), format!("220 221 230 231 {filled}"));
    assert_eq!(["edge", "small", "large"].map(|table| take(&styled, table)), [edge, filled, edge]);
    assert_eq!(take(&styled, "wide").split(' ').count(), 25);
    assert_eq!(take(&styled, "parts"), "341 342 343 353 363");
    assert_eq!(["limited", "capped"].map(|table| take(&styled, table)), ["null", "null"]);
    // New tags may change how all of it looks.
    styled.follow("w1 v2 Ta=c Nn1,n2,n3,n4,n1");
    assert_eq!(take(&styled, "parts"), edge);
    // So does mending.
    styled.db.sql("DELETE FROM t; DELETE FROM edge");
    styled.tables().rebuild().succeeds();
    assert_eq!(take(&styled, "edge"), edge);
}
