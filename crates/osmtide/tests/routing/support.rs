//! A store with a stream to publish edits in, and ways to look into a build.

use std::ops::{Deref, DerefMut};

pub use osmtide_fixtures::{HastyDisk, objects};
use osmtide_testkit::{Program, print};
use serde_json::Value;

pub use crate::builds::*;

/// Two streets that cross at n2, with a lane from n3 to the east, a footpath, a café, a building and a restriction.
/// At zoom 13 a border runs at longitude 10.01953, between n3 and n6.
pub const CROSSING: &str = "\
n1 v1 x10.010 y50.010
n2 v1 x10.012 y50.010
n3 v1 x10.014 y50.010
n4 v1 x10.012 y50.012
n5 v1 x10.012 y50.008
n6 v1 x10.022 y50.010
n7 v1 x10.024 y50.010
n8 v1 x10.011 y50.011 Tamenity=cafe
n9 v1 x10.013 y50.013
n10 v1 x10.014 y50.013
w1 v1 Thighway=primary,maxspeed=50 Nn1,n2
w2 v1 Thighway=primary Nn2,n3
w3 v1 Thighway=residential Nn4,n2
w4 v1 Thighway=residential,oneway=yes Nn2,n5
w5 v1 Thighway=residential Nn3,n6,n7
w6 v1 Thighway=footway Nn4,n9
w7 v1 Tbuilding=yes Nn9,n10,n9
r1 v1 Ttype=restriction,restriction=no_left_turn Mw1@from,n2@via,w3@to
";
pub const WEST: &str = "13/4323/2777";
pub const EAST: &str = "13/4324/2777";

/// A store with a stream, and the commands to run on it.
pub struct Town(osmtide_fixtures::Town);

impl Deref for Town {
    type Target = osmtide_fixtures::Town;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Town {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Town {
    pub fn new(opl: &str) -> Self {
        Self(osmtide_fixtures::Town::new(opl))
    }

    pub fn osmtide(&self, words: &str) -> Program {
        Program::osmtide(words).within(self.path(""))
    }

    /// `routing build` at zoom 13.
    pub fn build(&self, options: &str) -> Program {
        self.osmtide("routing build s.tide --zoom 13 --json").args(options)
    }

    /// The verdict on a change, which must be the same from the file and from the store.
    pub fn classify(&self, opl: &str, options: &str) -> Value {
        self.write("change.osc", print::osm_change(&objects(opl)));
        let [file, store] = ["base.opl", "s.tide"].map(|base| {
            self.osmtide(&format!("routing classify {base} change.osc --zoom 13 --json {options}")).succeeds().json()
        });
        assert_eq!(file, store);
        store
    }

    /// The route in the build `g`, or null.
    pub fn route(&self, words: &str) -> Value {
        let outcome = self.osmtide("routing route g --json").args(words).run();
        let route = outcome.json();
        assert_eq!(outcome.code, Some(if route["found"] == true { 0 } else { 1 }));
        if route["found"] == true { route } else { Value::Null }
    }

    /// The rows of a query by DuckDB, in which a build's tables have their names.
    pub fn query(&self, build: &str, sql: &str) -> Value {
        python(&self.path(build), "print(json.dumps(db.sql(sys.argv[1]).fetchall()))", sql)
    }
}

/// A report's objects, like `w1 tags_changed`.
pub fn verdicts(report: &Value) -> Vec<String> {
    let line = |object: &Value| {
        let reasons = Vec::from_iter(object["reasons"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
        format!("{}{} {}", &object["type"].as_str().unwrap()[..1], object["id"], reasons.join(" "))
    };
    report["objects"].as_array().unwrap().iter().map(line).collect()
}
