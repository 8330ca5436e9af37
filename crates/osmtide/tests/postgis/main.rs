//! `postgis sync` and `postgis verify`, against a real cluster that `scripts/throwaway-postgres` starts.

mod connection;
mod database;
mod faults;
mod mapping;
mod pooler;
mod psql;
mod real;
mod rebuild;
mod rows;
mod steps;
mod styles;
#[allow(dead_code, reason = "the tests of queries use the rest")]
#[path = "../queries/support.rs"]
mod support;

use crate::database::Db;
use crate::support::Site;

/// A café, a road, a forest of two ways, and a route.
const TOWN: &str = "
    n1 v1 x0 y0
    n2 v1 x1 y0
    n3 v1 x1 y1
    n4 v1 x0 y1
    n5 v1 t2020-02-03T04:05:06Z Tamenity=cafe,name=Tide x2 y3
    w1 v1 Thighway=path Nn1,n2
    w2 v1 Nn1,n2,n3
    w3 v1 Nn3,n4,n1
    r1 v1 Ttype=multipolygon,landuse=forest Mw2@outer,w3@outer
    r2 v1 Ttype=route Mw1@,n5@stop
";

/// [`TOWN`], with its tables built.
fn town() -> (Site, Db) {
    let site = Site::of_opl(TOWN);
    let db = Db::new();
    db.sync(&site, "").succeeds();
    (site, db)
}
