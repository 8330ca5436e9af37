//! `postgis sync` and `postgis verify` as a program, against a real cluster. The `postgis` crate tests the tables.

mod commands;
mod connection;
#[path = "../../../postgis/tests/tables/database.rs"]
mod database;
mod faults;
mod pooler;
mod psql;
mod real;
#[path = "../../../postgis/tests/tables/samples.rs"]
mod samples;
mod styles;
#[allow(dead_code, reason = "the tests of queries use the rest")]
#[path = "../queries/support.rs"]
mod support;

use osmtide_testkit::Program;

use crate::database::Db;
use crate::samples::TOWN;
use crate::support::Site;

impl Db {
    fn sync(&self, site: &Site, options: &str) -> Program {
        site.osmtide("postgis sync s.tide --database").arg(self.url()).args(options)
    }

    fn verify(&self, site: &Site, options: &str) -> Program {
        site.osmtide("postgis verify s.tide --database").arg(self.url()).args(options)
    }

    /// Checks the default tables in `osm` with `verify`, and without it against a first load.
    #[track_caller]
    fn assert_fresh(&self, site: &Site) {
        self.verify(site, "").succeeds();
        self.sync(site, "--schema fresh").succeeds();
        self.assert_same_as_fresh_schema();
    }
}

/// [`TOWN`], with its tables built.
fn town() -> (Site, Db) {
    let site = Site::of_opl(TOWN);
    let db = Db::new();
    db.sync(&site, "").succeeds();
    (site, db)
}
