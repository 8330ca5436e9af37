//! Keeps a copy of OpenStreetMap current from replication diffs.
//!
//! This crate is the library's one public face. The `osmtide-*` crates behind it are internal, and may change.
//! So may any method that these pages do not show.
//!
//! | To | Use |
//! |---|---|
//! | Make a store, and keep it or a PBF current | [`Import`], [`Update`], with [`Progress`] and [`Cancellation`] |
//! | See where a replica stands, and what went into it | [`Replica`] |
//! | Read a store | [`Store`], [`View`], [`Query`] |
//! | Read and write files | [`Reader`], [`Writer`] |
//! | Get points, lines and areas | [`geometry`], [`Features`], with [`TagFilter`] and [`Region`] |
//! | Write GeoJSON, GeoParquet or the answer to a query | [`Features::save`], [`Query::save`] |
//! | List who changed what | `Edits` |
//! | Keep something of your own in step | [`Follower`], [`Store::follow`], [`OutputFolder`] |
//!
//! With `default-features = false` all of that but `Edits` is there, and nothing of PostgreSQL, Lua, Parquet, the HTTP
//! server or clap. The feature `edits` adds `Edits`, and `cli`, which is the default, the program.
//!
//! Warnings go to [`tracing`](https://docs.rs/tracing), so install a subscriber. While a store is open, nothing else in
//! the process may open and close its file, since POSIX would then drop SQLite's locks.
//!
//! # Keeping a store current
//!
//! ```
//! use osmtide::{Import, Progress, Update};
//! # let folder = tempfile::tempdir()?;
//! # let examples = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples"));
//!
//! let store = Import::of(examples.join("town.osm.pbf")).run(folder.path().join("town.tide"))?;
//! let updated = Update::of(store.path())
//!     .server(examples.join("stream").to_string_lossy())
//!     .progress(Progress::new(|step, done, total| eprintln!("{step}: {done} of {total}")))
//!     .run()?;
//! assert!(updated.diffs > 0 && store.latest()?.info().sequence == updated.sequence);
//! # Ok::<(), osmtide::Error>(())
//! ```
//!
//! # Reading a store
//!
//! A [`View`] is a [`Store`] as of one revision, whatever is committed meanwhile.
//!
//! ```
//! use osmtide::{Bounds, Location, ObjectId, Store};
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("town.tide");
//! # osmtide::Import::of(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/town.osm")).run(&path)?;
//!
//! let view = Store::open(path)?.latest()?;
//! let cafe = view.get(ObjectId::node(21))?.expect("the example town has a café");
//! assert_eq!(cafe.tag("name"), Some("Café Ebb"));
//!
//! let streets = view.parents(ObjectId::node(5))?;
//! let nearby = view.in_box(Bounds::of(Location::from_degrees(10.005, 50.004)?))?;
//! assert!(!streets.is_empty() && streets.iter().all(|street| nearby.contains(street)));
//! # Ok::<(), osmtide::Error>(())
//! ```
//!
//! # Following a store
//!
//! To keep an index of your own in step with a store, implement [`Follower`] and call [`Store::sync`] after each
//! update. This one counts objects in memory; `examples/count_tags.rs` saves its output and its [`Cursor`].
//!
//! ```
//! use osmtide::{Action, Change, Cursor, Follower, RebuildReason, Result, Store, SyncOptions, View};
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("town.tide");
//! # osmtide::Import::of(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/town.osm")).run(&path)?;
//!
//! #[derive(Default)]
//! struct Census {
//!     cursor: Option<Cursor>,
//!     objects: usize,
//! }
//!
//! impl Follower for Census {
//!     fn cursor(&mut self) -> Result<Option<Cursor>> {
//!         Ok(self.cursor)
//!     }
//!
//!     fn rebuild(&mut self, view: &View, _: RebuildReason) -> Result<()> {
//!         self.objects = view.scan().map(|list| Ok(list?.len())).sum::<Result<_>>()?;
//!         self.cursor = Some(view.cursor());
//!         Ok(())
//!     }
//!
//!     fn advance(&mut self, _old: &View, new: &View, changes: &[Change]) -> Result<()> {
//!         let count = |action| changes.iter().filter(|change| change.action == action).count();
//!         self.objects = self.objects + count(Action::Create) - count(Action::Delete);
//!         self.cursor = Some(new.cursor());
//!         Ok(())
//!     }
//! }
//!
//! let store = Store::open(path)?;
//! let mut census = Census::default();
//! assert_eq!(store.sync(&mut census, &SyncOptions::default())?.rebuilt, Some(RebuildReason::NoCursor));
//! assert_eq!(store.sync(&mut census, &SyncOptions::default())?.rebuilt, None);
//! # Ok::<(), osmtide::Error>(())
//! ```

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "edits")]
mod edits;
mod features;
mod files;
mod import;
mod output_folder;
mod query;
mod replica;
mod status;
mod update;

#[cfg(feature = "edits")]
pub use osmtide_edits::{Cause, Edit, EditState};
pub use osmtide_export::Feature;
pub use osmtide_geometry::{Broken, Geometry, Outcome, Polygon, Region};
#[cfg(feature = "edits")]
pub use osmtide_history::Author;
pub use osmtide_model::{
    Body, Bounds, Cancellation, Error, ErrorKind, IdSet, Location, Member, Meta, Object, ObjectId, ObjectList,
    ObjectRef, ObjectType, Position, Progress, Result, Sequence, StreamUrl, TagFilter, Timestamp, WayNodes,
};
pub use osmtide_query::Answered;
pub use osmtide_store::{
    Action, Change, Cursor, Follower, Hold, Holder, Point, RebuildReason, Retention, Revision, RevisionInfo, Standing,
    Step, Store, StoreId, SyncOptions, Synced, View,
};

#[cfg(feature = "cli")]
pub use self::cli::run_command;
#[cfg(feature = "edits")]
pub use self::edits::Edits;
pub use self::features::{Features, geometry, read_region};
pub use self::files::{Header, Reader, Writer};
pub use self::import::Import;
pub use self::output_folder::OutputFolder;
pub use self::query::Query;
pub use self::replica::{LedgerEntry, Replica};
pub use self::status::Status;
pub use self::update::{Update, Updated};
