//! A follower that keeps a count of each value of one key, such as `amenity`, in a JSON file.
//!
//! ```text
//! cargo run --example count_tags -- town.tide amenity amenities.json
//! ```
//!
//! The first run reads the whole store. Each later run reads only the objects whose tags have changed.

#![warn(clippy::disallowed_methods)]

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs, io};

use osmtide::{Change, Cursor, Error, Follower, ObjectList, RebuildReason, Result, Store, SyncOptions, View};
use serde::{Deserialize, Serialize};

/// The file's content. The cursor is saved with the counts, so the two cannot disagree.
#[derive(Default, Serialize, Deserialize)]
struct Saved {
    key: String,
    cursor: Option<Cursor>,
    counts: BTreeMap<String, i64>,
}

struct TagCounts {
    path: PathBuf,
    saved: Saved,
}

impl TagCounts {
    fn open(path: PathBuf, key: String) -> Result<Self> {
        let saved: Saved = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Saved::default(),
            bytes => serde_json::from_slice(&bytes?).map_err(Error::input)?,
        };
        Ok(Self { path, saved: if saved.key == key { saved } else { Saved { key, ..Saved::default() } } })
    }

    fn count(&mut self, objects: &ObjectList, step: i64) {
        for value in objects.iter().filter_map(|object| object.tag(&self.saved.key)) {
            *self.saved.counts.entry(value.to_owned()).or_default() += step;
        }
    }

    fn save(&mut self, view: &View) -> Result<()> {
        self.saved.cursor = Some(view.cursor());
        self.saved.counts.retain(|_, count| *count != 0);
        let draft = self.path.with_added_extension("new");
        let file = fs::File::create(&draft)?;
        serde_json::to_writer_pretty(&file, &self.saved).map_err(io::Error::from)?;
        file.sync_all()?;
        Ok(fs::rename(draft, &self.path)?)
    }
}

impl Follower for TagCounts {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.saved.cursor)
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        eprintln!("counting everything, because {reason}");
        self.saved.counts.clear();
        for objects in view.scan() {
            self.count(&objects?, 1);
        }
        self.save(view)
    }

    fn advance(&mut self, old: &View, new: &View, changes: &[Change]) -> Result<()> {
        let retagged: Vec<_> = changes.iter().filter(|change| change.tags_changed).map(|change| change.id).collect();
        old.fetch(&retagged)?.iter().for_each(|objects| self.count(objects, -1));
        new.fetch(&retagged)?.iter().for_each(|objects| self.count(objects, 1));
        self.save(new)
    }
}

fn main() -> Result<()> {
    let Ok([store, key, output]) = <[String; 3]>::try_from(env::args().skip(1).collect::<Vec<_>>()) else {
        return Err(Error::usage("usage: count_tags STORE KEY OUTPUT.json"));
    };
    let mut follower = TagCounts::open(output.into(), key)?;
    let synced = Store::open(store)?.sync(&mut follower, &SyncOptions::default())?;
    println!(
        "{} values at revision {}, after {} changes",
        follower.saved.counts.len(),
        synced.revision,
        synced.changes
    );
    Ok(())
}
