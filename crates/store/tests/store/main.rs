//! The store, tested through its library.

mod damage;
mod feed;
mod followers;
mod growth;
mod holds;
mod log;
mod migration;
mod model;
mod random;
mod real;
mod revisions;
mod scenes;
mod sources;
mod town;
mod upkeep;

use std::path::Path;

use osmtide_model::{Object, ObjectRef, Result, Sequence};
use osmtide_replication::{Stream, StreamOptions, StreamPoint, Update, UpdateOptions};
use osmtide_store::{StoreReplica, View};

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
