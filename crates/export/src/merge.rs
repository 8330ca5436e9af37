//! Joining sorted files and views into one, as `osmium merge` does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use osmtide_formats::{Content, Header, Writer};
use osmtide_model::merge::{Keep, agree, repeats, supersedes};
use osmtide_model::{Bounds, ObjectId, ObjectRef, Result, Timestamp};
use serde::Serialize;

use crate::source::{OnePass, Piece};

/// The counts of a merge.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Joined {
    /// The records in the inputs.
    pub read: u64,
    /// The records in the output.
    pub written: u64,
    /// The objects that came in several versions, of which the newest was kept.
    pub outdated: u64,
    /// The records that had the id and the version of another, and other content.
    pub conflicts: u64,
}

/// The header for the merge of these inputs. Only the objects of a single one stand where that did.
pub fn merged_header(inputs: &[OnePass<'_>]) -> Header {
    let history_start = Header::joint_start(inputs.iter().map(OnePass::header));
    if let [only] = inputs {
        return Header { sorted: true, history_start, ..only.header().clone() };
    }
    let headers = inputs.iter().map(OnePass::header);
    let any = |content| headers.clone().any(|header| header.content == content).then_some(content);
    let boxes: Option<Vec<Bounds>> = headers.clone().map(|header| header.bounds.map(Bounds::from)).collect();
    Header {
        content: any(Content::History).or(any(Content::Changes)).unwrap_or_default(),
        bounds: boxes.and_then(|boxes| boxes.into_iter().reduce(Bounds::union)).map(Into::into),
        sorted: true,
        history_start,
        ..Header::default()
    }
}

/// Writes each object once, at its newest version, or with [`Keep::History`] each version once.
/// A block of a PBF that comes through whole is copied as it is.
pub fn merge(inputs: Vec<OnePass<'_>>, keep: Keep, writer: &mut Writer) -> Result<Joined> {
    let mut output = WinnerWriter::new(writer, keep);
    let mut inputs = Vec::from_iter(inputs.into_iter().map(|input| input.sorted_pieces(Keep::History)));
    let mut places: Vec<Option<InputRecord>> = vec![None; inputs.len()];
    // The next record of each input. On a tie the earlier input goes first.
    let mut heads = BinaryHeap::new();
    for (input, pieces) in inputs.iter_mut().enumerate() {
        places[input] = pieces.next().transpose()?.map(InputRecord::first_in);
        heads.extend(places[input].as_ref().map(|place| Reverse((key(place.object(), keep), input))));
    }
    while let Some(Reverse((_, input))) = heads.pop() {
        let others = heads.peek().map(|head| head.0);
        while let Some(place) = &mut places[input] {
            let head = (key(place.object(), keep), input);
            if others.is_some_and(|others| others < head) {
                heads.push(Reverse(head));
                break;
            }
            output.offer(place)?;
            place.index += 1;
            if place.index as usize == place.piece.list.len() {
                places[input] = inputs[input].next().transpose()?.map(InputRecord::first_in);
            }
        }
    }
    output.finish()
}

/// The order in which records are offered.
#[inline]
fn key(object: ObjectRef<'_>, keep: Keep) -> (ObjectId, u32, Option<Timestamp>) {
    match keep {
        Keep::History => (object.id(), object.meta().version, object.meta().timestamp),
        Keep::Current => (object.id(), 0, None),
    }
}

/// Whether two records compete for one place in the output.
#[inline]
fn compete(later: ObjectRef<'_>, earlier: ObjectRef<'_>, keep: Keep) -> bool {
    let is_same_version = || later.meta().version == earlier.meta().version && !repeats(later.meta(), earlier.meta());
    later.id() == earlier.id() && (keep == Keep::Current || is_same_version())
}

/// One record of an input.
#[derive(Clone)]
struct InputRecord {
    piece: Rc<Piece>,
    index: u32,
}

impl InputRecord {
    fn first_in(piece: Piece) -> Self {
        Self { piece: Rc::new(piece), index: 0 }
    }

    #[inline]
    fn object(&self) -> ObjectRef<'_> {
        self.piece.list.get(self.index as usize)
    }
}

/// Takes records in order, and writes the winner for each key.
struct WinnerWriter<'a> {
    writer: &'a mut Writer,
    keep: Keep,
    /// The best record so far for the latest key.
    leader: Option<InputRecord>,
    /// Winners that are not written yet, all from one piece.
    run: Option<Rc<Piece>>,
    run_indexes: Vec<u32>,
    joined: Joined,
    last_outdated: Option<ObjectId>,
    last_conflict: Option<ObjectId>,
}

impl<'a> WinnerWriter<'a> {
    fn new(writer: &'a mut Writer, keep: Keep) -> Self {
        Self {
            writer,
            keep,
            leader: None,
            run: None,
            run_indexes: Vec::new(),
            joined: Joined::default(),
            last_outdated: None,
            last_conflict: None,
        }
    }

    #[inline]
    fn offer(&mut self, place: &InputRecord) -> Result<()> {
        self.joined.read += 1;
        let Some(leader) = self.leader.replace(place.clone()) else { return Ok(()) };
        if !compete(place.object(), leader.object(), self.keep) {
            return self.accept(leader);
        }
        if !self.contest(place.object(), leader.object()) {
            self.leader = Some(leader);
        }
        Ok(())
    }

    /// Whether the later of two records for one key wins. It counts those that are not copies of each other.
    fn contest(&mut self, later: ObjectRef<'_>, earlier: ObjectRef<'_>) -> bool {
        let id = later.id();
        if later.meta().version != earlier.meta().version {
            self.joined.outdated += u64::from(self.last_outdated.replace(id) != Some(id));
        } else if !agree(later, earlier) {
            self.joined.conflicts += 1;
            self.last_conflict = Some(id);
            // A copy without tags is one that was only there as a reference.
            let has_tags = |object: ObjectRef<'_>| !object.tag_ids().is_empty();
            if has_tags(later) != has_tags(earlier) && later.location() == earlier.location() {
                return has_tags(later);
            }
        }
        supersedes(later.meta(), earlier.meta())
    }

    #[inline]
    fn accept(&mut self, winner: InputRecord) -> Result<()> {
        if !self.run.as_ref().is_some_and(|run| Rc::ptr_eq(run, &winner.piece)) {
            self.write_run()?;
            self.run = Some(winner.piece);
        }
        self.run_indexes.push(winner.index);
        Ok(())
    }

    fn write_run(&mut self) -> Result<()> {
        let Some(piece) = self.run.take() else { return Ok(()) };
        piece.write(&self.run_indexes, self.writer)?;
        self.joined.written += self.run_indexes.len() as u64;
        self.run_indexes.clear();
        Ok(())
    }

    fn finish(mut self) -> Result<Joined> {
        if let Some(leader) = self.leader.take() {
            self.accept(leader)?;
        }
        self.write_run()?;
        let Joined { outdated, conflicts, .. } = self.joined;
        if let Some(example) = self.last_outdated {
            tracing::warn!(
                "objects in several versions: {outdated}, such as {example}; the newest of each is kept, and -H keeps all"
            );
        }
        if let Some(example) = self.last_conflict {
            tracing::warn!(
                "records that differ from another of the same version: {conflicts}, such as {example}; the later is kept, \
                 unless it only lacks the other's tags"
            );
        }
        Ok(self.joined)
    }
}
