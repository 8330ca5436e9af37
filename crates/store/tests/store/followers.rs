//! The driver of followers: when it advances, when it rebuilds, and what it says of why.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroU64;

use osmtide_model::{ErrorKind, Object, ObjectId, Result};
use osmtide_store::{
    Change, Cursor, Follower, RebuildReason, Revision, Standing, StoreReplica, SyncOptions, Synced, View,
};
use osmtide_testkit::Scene;

use crate::objects_of;
use crate::scenes::{STORE, catch_up, imported, open};

/// A copy of every object. Its cursor goes through text, as a saved one does.
#[derive(Default)]
struct Mirror {
    cursor: Option<String>,
    objects: BTreeMap<ObjectId, Object>,
    advances: Vec<(u64, u64)>,
    refuses: bool,
}

impl Follower for Mirror {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        self.cursor.as_deref().map(str::parse).transpose()
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        if self.refuses {
            return Err(reason.refusal());
        }
        self.objects = objects_of(view)?.into_iter().map(|object| (object.object_id(), object)).collect();
        self.cursor = Some(view.cursor().to_string());
        Ok(())
    }

    fn advance(&mut self, old: &View, new: &View, changes: &[Change]) -> Result<()> {
        for change in changes {
            assert_eq!(self.objects.remove(&change.id), old.get(change.id)?);
            self.objects.extend(new.get(change.id)?.map(|object| (change.id, object)));
        }
        self.advances.push((old.revision().0, new.revision().0));
        self.cursor = Some(new.cursor().to_string());
        Ok(())
    }
}

impl Mirror {
    #[track_caller]
    fn sync(&mut self, scene: &Scene, options: SyncOptions) -> Synced {
        let synced = open(scene).sync(self, &options).unwrap();
        assert!(self.objects.values().eq(&objects_of(&open(scene).view(synced.revision).unwrap()).unwrap()));
        synced
    }

    #[track_caller]
    fn rebuilt(&mut self, scene: &Scene) -> Option<RebuildReason> {
        self.sync(scene, SyncOptions::default()).rebuilt
    }
}

#[test]
fn a_follower_builds_once_and_then_advances_as_far_and_as_finely_as_it_asks() {
    let scene = imported(Scene::new(6));
    let mut mirror = Mirror::default();
    assert_eq!([mirror.rebuilt(&scene), mirror.rebuilt(&scene)], [Some(RebuildReason::NoCursor), None]);
    catch_up(&scene, None);
    assert_eq!(open(&scene).standing(mirror.cursor().unwrap()).unwrap(), Standing::Behind(6));
    let mut options = SyncOptions::default();
    options.until = Some(Revision(2));
    options.step = Some(NonZeroU64::MIN);
    assert!(mirror.sync(&scene, options).changes > 0);
    assert_eq!(mirror.rebuilt(&scene), None);
    assert_eq!(mirror.sync(&scene, options).revision, Revision(6));
    assert_eq!(mirror.advances, [(0, 1), (1, 2), (2, 6)]);
    options.rebuild = true;
    assert_eq!(mirror.sync(&scene, options).rebuilt, Some(RebuildReason::Requested));
}

#[test]
fn a_cursor_that_does_not_fit_leads_to_a_rebuild_with_its_reason() {
    let mut scene = imported(Scene::new(2));
    let mut mirror = Mirror::default();
    let backup = scene.read(STORE);
    catch_up(&scene, None);
    mirror.rebuilt(&scene);
    let at_two = mirror.cursor.clone();

    scene.write(STORE, backup);
    assert_eq!(mirror.rebuilt(&scene), Some(RebuildReason::Ahead));
    // The same diffs under another address give another ledger.
    fs::rename(scene.stream.folder(), scene.path("mirror")).unwrap();
    let mut replica = StoreReplica::open(scene.path(STORE), Default::default()).unwrap();
    crate::update(&mut replica, &scene.path("mirror"), None, 102);
    drop(replica);
    fs::rename(scene.path("mirror"), scene.stream.folder()).unwrap();
    mirror.cursor = at_two;
    assert_eq!(mirror.rebuilt(&scene), Some(RebuildReason::OtherHash));

    scene.publish(5);
    catch_up(&scene, Some("0s"));
    mirror.refuses = true;
    assert_eq!(open(&scene).sync(&mut mirror, &SyncOptions::default()).unwrap_err().kind(), ErrorKind::Expired);
    mirror.refuses = false;
    assert_eq!(mirror.rebuilt(&scene), Some(RebuildReason::Expired));

    fs::remove_file(scene.path(STORE)).unwrap();
    assert_eq!(mirror.rebuilt(&imported(scene)), Some(RebuildReason::OtherStore));
}

#[test]
fn a_cursor_of_a_newer_format_is_refused() {
    let cursor = open(&imported(Scene::new(0))).latest().unwrap().cursor();
    assert_eq!(serde_json::from_value::<Cursor>(serde_json::to_value(cursor).unwrap()).unwrap(), cursor);
    assert_eq!(format!("\u{feff}{cursor}\r\n").parse::<Cursor>().unwrap(), cursor);
    assert!("2:new".parse::<Cursor>().unwrap_err().to_string().contains("format 2"));
    assert!(cursor.to_string()[..50].parse::<Cursor>().is_err());
}
