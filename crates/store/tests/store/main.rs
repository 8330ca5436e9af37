//! The store, tested through its library. What a PBF replica must do as well is tested on both.

mod against;
mod catch_up;
mod clipping;
mod clipping_random;
mod damage;
mod feed;
mod followers;
mod format;
mod growth;
mod holds;
mod import;
mod log;
mod migration;
mod model;
mod random;
mod real;
mod real_streams;
mod regions;
mod repair;
mod replay;
mod replicas;
mod revisions;
mod scenes;
mod sources;
mod town;
mod updates;
mod updating;
mod upkeep;

use std::path::Path;

use osmtide_model::{Object, ObjectRef, Result, Sequence};
use osmtide_replication::{Stream, StreamOptions, StreamPoint, Update, UpdateOptions};
use osmtide_store::{StoreReplica, View};
use osmtide_testkit::print;

/// Runs the update loop from a stream's folder.
fn update(replica: &mut StoreReplica, stream: &Path, from: Option<u32>, until: u32) {
    let stream = Stream::open(stream.to_str().unwrap(), &StreamOptions::default()).unwrap();
    let mut options = UpdateOptions::default();
    options.from = from.map(|from| StreamPoint::Sequence(Sequence(from)));
    options.until = Some(StreamPoint::Sequence(Sequence(until)));
    Update::new(replica, &stream, &options).run().unwrap();
}

fn objects_of(view: &View) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for list in view.scan() {
        objects.extend(list?.iter().map(ObjectRef::to_object));
    }
    Ok(objects)
}

/// The view's objects, as osmium prints them.
fn opl_of(view: &View) -> String {
    print::opl(&objects_of(view).unwrap())
}
