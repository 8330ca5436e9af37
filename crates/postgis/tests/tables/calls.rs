//! Calling the library for a store and a database.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use osmtide_fixtures::Town;
use osmtide_model::{Progress, Result, Sequence};
use osmtide_postgis::{Database, Mapping, Name, Retries, Srid, Style, Summary, Sync, TableRules, Verdict, verify};
use osmtide_store::{Point, Revision, Store};
use osmtide_testkit::{Called, call};

use crate::database::Db;
use crate::samples::TOWN;

/// [`TOWN`], with its tables built.
pub fn built_town() -> (Town, Db) {
    let town = Town::new(TOWN);
    let db = Db::new();
    db.tables(&town).sync().succeeds();
    (town, db)
}

pub fn open_store(town: &Town) -> Store {
    Store::open(town.path("s.tide")).unwrap()
}

pub fn revision_at(town: &Town, sequence: u32) -> Revision {
    open_store(town).resolve(Point::Sequence(Sequence(sequence))).unwrap()
}

/// The rows that a sync put in, and those that it took out.
pub fn rows_in_and_out(summary: &Summary) -> [u64; 2] {
    let written = summary.tables.values().map(|table| table.written).sum();
    let deleted = summary.tables.values().map(|table| table.deleted).sum();
    [written, deleted]
}

impl Db {
    /// The default tables of a town, in the schema `osm`.
    pub fn tables(&self, town: &Town) -> Tables {
        self.tables_of_folder(&town.path(""))
    }

    /// The same for any folder with an `s.tide`.
    pub fn tables_of_folder(&self, folder: &Path) -> Tables {
        Tables {
            folder: folder.to_owned(),
            address: self.url(),
            schema: "osm".parse().unwrap(),
            mapping: None,
            srid: None,
            style: None,
            patience: Duration::from_mins(1),
            retries: Retries::default(),
        }
    }

    #[track_caller]
    pub fn assert_fresh(&self, town: &Town) {
        self.assert_fresh_of_folder(&town.path(""));
    }

    /// Checks the default tables in `osm` with `verify`, and without it against a first load.
    #[track_caller]
    pub fn assert_fresh_of_folder(&self, folder: &Path) {
        self.tables_of_folder(folder).assert_equal();
        self.tables_of_folder(folder).schema("fresh").sync().succeeds();
        self.assert_same_as_fresh_schema();
    }
}

/// The choices for a sync or a verification. Files are named within the store's folder, and read anew by each call.
#[must_use]
pub struct Tables {
    folder: PathBuf,
    address: String,
    schema: Name,
    mapping: Option<PathBuf>,
    srid: Option<Srid>,
    style: Option<Style>,
    patience: Duration,
    retries: Retries,
}

impl Tables {
    pub fn address(self, address: String) -> Self {
        Self { address, ..self }
    }

    pub fn schema(self, name: &str) -> Self {
        Self { schema: name.parse().unwrap(), ..self }
    }

    pub fn mapping(self, file: &str) -> Self {
        Self { mapping: Some(self.folder.join(file)), ..self }
    }

    pub fn srid(self, srid: Srid) -> Self {
        Self { srid: Some(srid), ..self }
    }

    pub fn style(self, file: &str) -> Self {
        Self { style: Some(Style::new(&self.folder.join(file)).unwrap()), ..self }
    }

    pub fn style_threads(mut self, count: usize) -> Self {
        self.style.as_mut().unwrap().threads = NonZeroUsize::new(count).unwrap();
        self
    }

    pub fn style_memory(mut self, bytes: usize) -> Self {
        self.style.as_mut().unwrap().limits.memory = bytes;
        self
    }

    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub fn retries(self, retries: Retries) -> Self {
        Self { retries, ..self }
    }

    /// The follower, for a test that opens the store itself.
    pub fn follower(&self) -> Result<Sync> {
        let content = match &self.style {
            Some(style) => TableRules::Style(style.clone()),
            None => TableRules::Mapping(Mapping::load(self.mapping.as_deref(), self.srid)?),
        };
        Ok(Sync {
            database: Database::new(&self.address)?,
            schema: self.schema.clone(),
            content,
            rebuild: false,
            patience: self.patience,
            retries: self.retries,
            name: "tables".to_owned(),
            until: None,
            progress: Progress::default(),
        })
    }

    pub fn sync(&self) -> Called<Summary> {
        call(|| self.follower()?.run(&self.store()?))
    }

    pub fn sync_in_background(self) -> JoinHandle<Called<Summary>> {
        thread::spawn(move || self.sync())
    }

    pub fn rebuild(&self) -> Called<Summary> {
        call(|| Sync { rebuild: true, ..self.follower()? }.run(&self.store()?))
    }

    pub fn verify(&self) -> Called<Verdict> {
        call(|| {
            let database = Database::new(&self.address)?;
            verify(&self.store()?, &database, &self.schema, self.style.as_ref(), self.retries)
        })
    }

    /// Checks that `verify` finds no difference.
    #[track_caller]
    pub fn assert_equal(&self) -> Verdict {
        let verdict = self.verify().succeeds();
        assert!(verdict.equal, "{verdict:?}");
        verdict
    }

    /// Checks that `verify` finds a difference.
    #[track_caller]
    pub fn assert_unequal(&self) -> Verdict {
        let verdict = self.verify().succeeds();
        assert!(!verdict.equal, "{verdict:?}");
        verdict
    }

    /// Checks that a sync finds nothing to do.
    #[track_caller]
    pub fn assert_up_to_date(&self) {
        let synced = self.sync().succeeds().synced;
        assert_eq!(synced.from, Some(synced.revision));
    }

    fn store(&self) -> Result<Store> {
        Store::open(self.folder.join("s.tide"))
    }
}
