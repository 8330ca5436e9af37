//! `--style`.

mod api;
mod expiry;
mod following;
mod geometry;

use std::fs;

use osmtide_testkit::{Program, repository};

use crate::database::Db;
use crate::support::Site;

/// A store, a style and a database.
struct Styled {
    site: Site,
    db: Db,
}

fn example() -> String {
    fs::read_to_string(repository().join("examples/style.lua")).unwrap()
}

impl Styled {
    fn new(opl: &str, style: &str) -> Self {
        Self::of(Site::of_opl(opl), style)
    }

    fn of(site: Site, style: &str) -> Self {
        site.write("style.lua", style);
        let db = Db::new();
        db.sql("CREATE EXTENSION hstore");
        Self { site, db }
    }

    /// With its tables built.
    #[track_caller]
    fn built(opl: &str, style: &str) -> Self {
        let styled = Self::new(opl, style);
        styled.sync("").succeeds();
        styled
    }

    fn sync(&self, options: &str) -> Program {
        self.db.sync(&self.site, "--style style.lua").args(options)
    }

    fn verify(&self, options: &str) -> Program {
        self.db.verify(&self.site, "--style style.lua").args(options)
    }

    /// Applies a diff and follows it. `verify` then holds the tables against a run over all objects.
    #[track_caller]
    fn follow(&mut self, opl: &str) {
        self.site.edit(opl);
        self.sync("").succeeds();
        self.verify("").succeeds();
    }

    /// Checks the rows of a query. Lines are trimmed.
    #[track_caller]
    fn assert(&self, query: &str, rows: &str) {
        assert_eq!(self.db.sql(query), crate::support::unindent(rows).trim_end());
    }
}
