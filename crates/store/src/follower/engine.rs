//! The one engine that drives every follower: from its cursor, in steps, to the store's newest revision.

use std::num::NonZeroU64;

use osmtide_model::Result;
use serde::Serialize;

use super::{Follower, Holder, RebuildReason, Standing};
use crate::database::replaced;
use crate::feed::size_of_entries;
use crate::{Cursor, Revision, Step, Store, View, revision};

/// The chunks of changes at which [`Store::follow`] ends a step: about two hours of the planet.
const CHUNKS_IN_A_STEP: u64 = 8;

/// The choices for one [`Store::sync`]. The default goes to the newest revision in one step.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SyncOptions {
    /// Stop at this revision. A follower that is past it is left alone.
    pub until: Option<Revision>,
    /// The most revisions in one advance. `NonZeroU64::MIN` is one at a time.
    pub step: Option<NonZeroU64>,
    /// The most changes in one advance, unless a single revision has more.
    pub step_changes: Option<NonZeroU64>,
    /// Rebuild whatever the cursor says, and without reading it.
    pub rebuild: bool,
}

/// What [`Store::sync`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Synced {
    /// The revision that the follower was at, unless it rebuilt.
    pub from: Option<Revision>,
    /// The revision that it is at now.
    pub revision: Revision,
    /// Why it rebuilt, if it did.
    pub rebuilt: Option<RebuildReason>,
    /// The changes that it was given.
    pub changes: u64,
}

impl Store {
    /// What a follower with this cursor has to do.
    pub fn standing(&self, cursor: Option<Cursor>) -> Result<Standing> {
        let Some(cursor) = cursor else { return Ok(Standing::Lost(RebuildReason::NoCursor)) };
        let at = cursor.revision();
        let database = self.database();
        database.snapshot(|| {
            let newest = revision::newest(&database)?.revision;
            Ok(if cursor.store() != self.id() {
                Standing::Lost(RebuildReason::OtherStore)
            } else if at > newest {
                Standing::Lost(RebuildReason::Ahead)
            } else if at < revision::oldest(&database)?.revision {
                Standing::Lost(RebuildReason::Expired)
            } else if cursor != Cursor::new(self.id(), &revision::find(&database, at)?) {
                Standing::Lost(RebuildReason::OtherHash)
            } else if at < newest {
                Standing::Behind(newest.0 - at.0)
            } else {
                Standing::Current
            })
        })
    }

    /// Brings a follower to the revision that is the newest now: it advances, rebuilds, or has nothing to do.
    pub fn sync(&self, follower: &mut (impl Follower + ?Sized), options: &SyncOptions) -> Result<Synced> {
        self.drive(follower, options, &mut |_| ())
    }

    /// The same as [`Self::sync`], in steps of bounded size, and with a hold that follows the cursor.
    ///
    /// The hold moves when a step returns, so the follower must have made that step durable by then.
    pub fn follow(
        &self,
        holder: &Holder,
        follower: &mut (impl Follower + ?Sized),
        options: &SyncOptions,
    ) -> Result<Synced> {
        let bound = NonZeroU64::new(CHUNKS_IN_A_STEP * self.budget().chunk() as u64);
        let options = SyncOptions { step_changes: options.step_changes.or(bound), ..*options };
        self.drive(follower, &options, &mut |cursor| self.hold(holder, cursor))
    }

    /// `needs` is told of each cursor from which the follower will have to go on.
    fn drive(
        &self,
        follower: &mut (impl Follower + ?Sized),
        options: &SyncOptions,
        needs: &mut dyn FnMut(Cursor),
    ) -> Result<Synced> {
        let cursor = match self.start_of(follower, options)? {
            Ok(cursor) => cursor,
            Err(reason) => {
                let view = self.target(options)?;
                // A first build may outlast the retention. Any other must not give up its old place before it is done.
                if reason == RebuildReason::NoCursor {
                    needs(view.cursor());
                }
                follower.rebuild(&view, reason)?;
                needs(view.cursor());
                return Ok(Synced { from: None, revision: view.revision(), rebuilt: Some(reason), changes: 0 });
            }
        };
        needs(cursor);
        let from = cursor.revision();
        let mut synced = Synced { from: Some(from), revision: from, rebuilt: None, changes: 0 };
        if options.until.is_some_and(|until| until <= from) {
            return Ok(synced);
        }
        let last = self.target(options)?.revision();
        let mut old = self.view(from)?;
        if old.cursor() != cursor {
            return Err(replaced(self.path()));
        }
        while synced.revision < last {
            let new = self.view(self.end_of_step(synced.revision, last, options)?)?;
            let step = Step::between(&old, &new)?;
            follower.take_step(&step)?;
            needs(new.cursor());
            synced.changes += step.count();
            synced.revision = new.revision();
            old = new;
        }
        Ok(synced)
    }

    /// The cursor to go on from, or why there is none.
    fn start_of(
        &self,
        follower: &mut (impl Follower + ?Sized),
        options: &SyncOptions,
    ) -> Result<Result<Cursor, RebuildReason>> {
        if options.rebuild {
            return Ok(Err(RebuildReason::Requested));
        }
        let cursor = follower.cursor()?;
        Ok(match self.standing(cursor)? {
            Standing::Lost(reason) => Err(reason),
            _ => cursor.ok_or(RebuildReason::NoCursor),
        })
    }

    fn target(&self, options: &SyncOptions) -> Result<View> {
        options.until.map_or_else(|| self.latest(), |until| self.view(until))
    }

    /// The revision at which the step after `from` ends. It is later than `from`, and at most `last`.
    fn end_of_step(&self, from: Revision, last: Revision, options: &SyncOptions) -> Result<Revision> {
        let most_revisions = options.step.map_or(u64::MAX, NonZeroU64::get);
        let last = last.min(Revision(from.0.saturating_add(most_revisions)));
        let Some(most_changes) = options.step_changes else { return Ok(last) };
        let database = self.database();
        let mut end = revision::find(&database, from)?;
        let mut size = 0;
        while end.revision < last {
            let next = revision::find(&database, end.revision.next())?;
            size += size_of_entries(&database, end.chain, next.chain)?;
            if size > most_changes.get() && end.revision > from {
                break;
            }
            end = next;
        }
        Ok(end.revision)
    }
}
