//! Tables that a Lua style defines.

mod api;
mod expiry;
mod following;
mod geometry;

use osmtide_fixtures::Town;

use crate::calls::Tables;
use crate::database::Db;

/// A store, a style and a database.
struct Styled {
    town: Town,
    db: Db,
}

impl Styled {
    fn new(opl: &str, style: &str) -> Self {
        let town = Town::new(opl);
        town.write("style.lua", style);
        let db = Db::new();
        db.sql("CREATE EXTENSION hstore");
        Self { town, db }
    }

    /// With its tables built.
    #[track_caller]
    fn built(opl: &str, style: &str) -> Self {
        let styled = Self::new(opl, style);
        styled.tables().sync().succeeds();
        styled
    }

    fn tables(&self) -> Tables {
        self.db.tables(&self.town).schema("public").style("style.lua")
    }

    /// Applies a diff and follows it. `verify` then holds the tables against a run over all objects.
    #[track_caller]
    fn follow(&mut self, opl: &str) {
        self.town.edit(opl);
        self.tables().sync().succeeds();
        self.tables().assert_equal();
    }

    /// Checks the rows of a query. Lines are trimmed.
    #[track_caller]
    fn assert(&self, query: &str, rows: &str) {
        let rows = Vec::from_iter(rows.lines().map(str::trim));
        assert_eq!(self.db.sql(query), rows.join("\n"));
    }
}
