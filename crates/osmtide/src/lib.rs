//! Keeps a copy of OpenStreetMap current from replication diffs.
//!
//! This crate is the library's one public face. The `osmtide-*` crates behind it are internal, and may change.
//! So may any method that these pages do not show.
//!
//! # Reading a store
//!
//! `osmtide import` makes a [`Store`], and `osmtide update` keeps it current. A [`View`] is the store as of one
//! revision, whatever is committed meanwhile.
//!
//! ```
//! use osmtide::{Bounds, Location, ObjectId, Store};
//! # let folder = tempfile::tempdir()?;
//! # let (town, path) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/town.osm"), folder.path().join("a.tide"));
//! # osmtide_store::import(town.as_ref(), &path, &Default::default())?;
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
//! # let (town, path) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/town.osm"), folder.path().join("a.tide"));
//! # osmtide_store::import(town.as_ref(), &path, &Default::default())?;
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
//! let (store, mut census) = (Store::open(path)?, Census::default());
//! assert_eq!(store.sync(&mut census, &SyncOptions::default())?.rebuilt, Some(RebuildReason::NoCursor));
//! assert_eq!(store.sync(&mut census, &SyncOptions::default())?.rebuilt, None);
//! # Ok::<(), osmtide::Error>(())
//! ```

pub use osmtide_model::{
    Body, Bounds, Error, ErrorKind, Location, Member, Meta, Object, ObjectId, ObjectList, ObjectRef, ObjectType,
    Position, Result, Sequence, StreamUrl, Timestamp, WayNodes,
};
pub use osmtide_store::{
    Action, Change, Cursor, Follower, Holder, Point, RebuildReason, Retention, Revision, RevisionInfo, Standing, Step,
    Store, StoreId, SyncOptions, Synced, View,
};
