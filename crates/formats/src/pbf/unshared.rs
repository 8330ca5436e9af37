//! Reading only those objects of two PBFs that may differ, for a comparison whose cost follows the change.
//!
//! Blocks that both files have are passed over. The others are cut into ranges of ids, and within each range the
//! objects that stand in both are found by their bytes. Only the others and their neighbours are decoded.

use std::ops::{Bound, RangeBounds};

use osmtide_model::{ObjectId, ObjectList, Progress, Result};
use rayon::prelude::*;

use super::same_rows::{BlockRows, pair_off};
use super::shared_blocks::skippable;
use super::{PbfFile, wire};
use crate::{OrderCheck, Pipeline, Survey};

/// The packed bytes of one file in a range of ids. They bound its memory.
const RANGE_BYTES: u64 = 1 << 20;

/// The blocks of both files that can hold a range of ids.
struct IdRange {
    ids: (Bound<ObjectId>, Bound<ObjectId>),
    blocks: [Vec<usize>; 2],
}

/// One file's part of a range.
#[derive(Default)]
struct RangeRead {
    /// Of each block, with its index.
    surveys: Vec<(usize, Survey)>,
    unshared: Vec<ObjectList>,
}

impl PbfFile {
    /// The objects of two snapshots in one range of ids after the other, less most of those that are the same in both.
    ///
    /// Whatever is read is checked for damage and order, also against the shared blocks around it. So a fault goes
    /// unnoticed only if both files have it, and then it is no difference between them.
    pub fn unshared(
        files: [&Self; 2],
        progress: &Progress,
    ) -> Result<impl Iterator<Item = Result<[Vec<ObjectList>; 2]>> + use<>> {
        Self::unshared_in_ranges(files, RANGE_BYTES, progress)
    }

    fn unshared_in_ranges(
        files: [&Self; 2],
        range_bytes: u64,
        progress: &Progress,
    ) -> Result<impl Iterator<Item = Result<[Vec<ObjectList>; 2]>> + use<>> {
        let ranges = cut_into_ranges(files, &skippable(files)?, range_bytes)?;
        let total = ranges.len() as u64;
        let mut orders =
            files.map(|file| FileOrder { file: file.clone(), check: OrderCheck::new(file.keep()), next: 0 });
        let files = files.map(Self::clone);
        let mut jobs = ranges.into_iter().map(move |range| {
            let files = files.clone();
            move || range.read(&files)
        });
        let mut pipeline = Pipeline::new(2);
        let progress = progress.clone();
        Ok((1..=total).map(move |done| {
            let reads = pipeline.next_from(&mut jobs).expect("each range has a job")?;
            for (order, read) in orders.iter_mut().zip(&reads) {
                read.surveys.iter().try_for_each(|&(index, survey)| order.take(index, survey))?;
                if done == total {
                    order.pass_to(order.file.block_count())?;
                }
            }
            progress.report("comparing", done, total);
            Ok(reads.map(|read| read.unshared))
        }))
    }
}

/// Every block that is not skipped is in a range, in its file's order, even if the file is not sorted.
fn cut_into_ranges(files: [&PbfFile; 2], skip: &[Vec<bool>; 2], range_bytes: u64) -> Result<Vec<IdRange>> {
    let starts_of = |side: usize| {
        let read = (0..skip[side].len()).into_par_iter().filter(|&index| !skip[side][index]);
        read.map(|index| Ok((index, files[side].first_id(index)?))).collect::<Result<Vec<_>>>()
    };
    let mut starts = [starts_of(0)?, starts_of(1)?].map(|starts| starts.into_iter().peekable());
    let mut ranges = Vec::new();
    let mut open = IdRange { ids: (Bound::Unbounded, Bound::Unbounded), blocks: Default::default() };
    let mut bytes = [0; 2];
    loop {
        let next = starts.each_mut().map(|starts| starts.peek().copied());
        let (side, (index, first_id)) = match next {
            [None, None] => break,
            // Empty blocks at the end have no first id, and come last.
            [Some(old), Some(new)] if (new.1.is_none(), new.1) < (old.1.is_none(), old.1) => (1, new),
            [Some(old), _] => (0, old),
            [None, Some(new)] => (1, new),
        };
        if let Some(first_id) = first_id.filter(|_| bytes[side] >= range_bytes) {
            // The other file's last block may reach into the next range.
            let mut blocks = <[Vec<usize>; 2]>::default();
            blocks[1 - side].extend(open.blocks[1 - side].last());
            open.ids.1 = Bound::Excluded(first_id);
            let next = IdRange { ids: (Bound::Included(first_id), Bound::Unbounded), blocks };
            ranges.push(std::mem::replace(&mut open, next));
            bytes = [0; 2];
        }
        starts[side].next();
        let frame = files[side].byte_range(index..index + 1);
        bytes[side] += frame.end - frame.start;
        open.blocks[side].push(index);
    }
    ranges.push(open);
    Ok(ranges)
}

impl IdRange {
    fn read(&self, files: &[PbfFile; 2]) -> Result<[RangeRead; 2]> {
        let unpack = |side: usize| {
            self.blocks[side].iter().map(|&index| files[side].unpacked_block(index)).collect::<Result<Vec<_>>>()
        };
        let unpacked = [unpack(0)?, unpack(1)?];
        let mut rows = unpacked.each_ref().map(|blocks| Vec::from_iter(blocks.iter().map(|it| BlockRows::new(it))));
        pair_off(&mut rows);

        let mut reads = <[RangeRead; 2]>::default();
        for side in 0..2 {
            for (&index, rows) in self.blocks[side].iter().zip(&mut rows[side]) {
                self.add_unshared(&files[side], index, rows.as_mut(), &mut reads[side])?;
            }
        }
        Ok(reads)
    }

    fn add_unshared(
        &self,
        file: &PbfFile,
        index: usize,
        mut rows: Option<&mut BlockRows<'_>>,
        read: &mut RangeRead,
    ) -> Result<()> {
        let (survey, list, is_paired) = match rows.as_mut().and_then(|rows| rows.finish(&self.ids)) {
            Some((survey, unpaired)) => (file.confirm_first_id(index, survey)?, unpaired, &[][..]),
            None => {
                let list = file.read_block(index)?;
                (file.survey_block(index, &list)?, list, rows.map_or(&[][..], |rows| rows.is_paired()))
            }
        };
        if !is_paired.is_empty() && is_paired.len() != list.len() {
            return Err(wire::uneven().at(file.path().display()));
        }
        read.surveys.push((index, survey));
        let is_wanted = |&at: &usize| is_paired.get(at) != Some(&true) && self.ids.contains(&list.get(at).id());
        let wanted = Vec::from_iter((0..list.len()).filter(is_wanted));
        if wanted.len() == list.len() {
            read.unshared.push(list);
        } else {
            let mut unshared = ObjectList::default();
            wanted.into_iter().for_each(|at| unshared.push(list.get(at)));
            read.unshared.push(unshared);
        }
        Ok(())
    }
}

/// Checks the order of the blocks of one file.
struct FileOrder {
    file: PbfFile,
    check: OrderCheck,
    /// The first block that it has not seen.
    next: usize,
}

impl FileOrder {
    fn take(&mut self, index: usize, survey: Survey) -> Result<()> {
        if index < self.next {
            return Ok(());
        }
        self.pass_to(index)?;
        self.next = index + 1;
        self.check.append(survey).map_err(|error| error.at(self.file.path().display()))
    }

    /// Takes in the start of the shared blocks before `end`.
    fn pass_to(&mut self, end: usize) -> Result<()> {
        if self.next == end {
            return Ok(());
        }
        // Where they are all empty, that id belongs to a block that is read.
        let id = self.file.first_id(self.next)?;
        let is_own = id != self.file.first_id(end)? || !self.file.read_block(self.next)?.is_empty();
        let checked = id.filter(|_| is_own).map_or(Ok(()), |id| self.check.skip_to(id));
        checked.map_err(|error| error.at(self.file.path().display()))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use fastrand::Rng;
    use osmtide_model::merge::Keep;
    use osmtide_model::{Body, Difference, Location, Member, Meta, Object, ObjectType, Timestamp, compare};

    use super::super::{blob, write_blocks, write_header};
    use super::*;
    use crate::{Content, Header, WriteOptions};

    fn word(random: &mut Rng) -> String {
        ["", "a", "b", "name"][random.usize(..4)].to_owned()
    }

    fn body(kind: ObjectType, random: &mut Rng) -> Body {
        match kind {
            ObjectType::Node => Body::Node(Some(Location { x: random.i32(0..3), y: random.i32(0..3) })),
            ObjectType::Way => Body::Way(vec![random.i64(1..4), 9]),
            ObjectType::Relation => Body::Relation(vec![Member { id: ObjectId::way(1), role: word(random) }]),
        }
    }

    /// Changes one thing alone, as a faulty program might.
    fn change(object: &mut Object, random: &mut Rng) {
        match random.u8(..8) {
            0 => object.meta.version += 1,
            1 => object.meta.timestamp = Timestamp::from_seconds(random.i64(1..9)),
            2 => object.meta.changeset += 1,
            3 => object.meta.uid += 1,
            4 => object.user = word(random),
            5 => object.tags.push((word(random), word(random))),
            6 => object.tags.iter_mut().for_each(|tag| tag.1 = word(random)),
            _ => object.body = body(object.object_id().kind, random),
        }
    }

    fn objects(random: &mut Rng) -> Vec<Object> {
        let ids = ObjectType::ALL.into_iter().flat_map(|kind| (1..150).map(move |id| (kind, id)));
        let object = |(kind, id)| {
            let body = body(kind, random);
            let mut object = Object { id, meta: Meta::default(), user: String::new(), tags: Vec::new(), body };
            (0..random.u8(..9)).for_each(|_| change(&mut object, random));
            object
        };
        ids.map(object).collect()
    }

    /// With blocks of any length, and empty ones anywhere.
    fn file(objects: &[Object], random: &mut Rng) -> PbfFile {
        let options = WriteOptions::default();
        let mut bytes = write_header(&Header::default(), &options).unwrap();
        let list = ObjectList::from_iter(objects);
        for block in Vec::from_iter(list.iter()).chunks([7, 7, 30, 500][random.usize(..4)]) {
            bytes.extend(write_blocks(block, Content::Snapshot, &options).unwrap());
            if random.u8(..4) == 0 {
                blob::write(&mut bytes, blob::DATA, &[0x0a, 0], &options).unwrap();
            }
        }
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        PbfFile::new(file, "file".as_ref()).unwrap()
    }

    fn differences([old, new]: &[Vec<ObjectList>; 2]) -> Vec<String> {
        let mut found = Vec::new();
        let note = |difference: Difference<'_>| {
            found.push(format!("{difference:?}"));
            Ok(())
        };
        compare(old.iter().map(Ok), new.iter().map(Ok), Keep::Current, note).unwrap();
        found
    }

    #[test]
    fn what_is_left_out_is_no_difference() {
        let mut objects_left = 0;
        for seed in 0..400 {
            let random = &mut Rng::with_seed(seed);
            let mut sides = [(); 2].map(|()| objects(&mut random.clone()));
            for _ in 0..random.u8(..5) {
                let objects = &mut sides[random.usize(..2)];
                let at = random.usize(..objects.len());
                match random.u8(..10) {
                    0 => objects.truncate(at + 1),
                    1 if at > 0 => _ = objects.remove(at),
                    _ => change(&mut objects[at], random),
                }
            }
            let [old, new] = sides.each_ref().map(|objects| file(objects, random));
            let ranges = PbfFile::unshared_in_ranges([&old, &new], random.u64(1..2000), &Progress::default()).unwrap();
            let ranges = Vec::from_iter(ranges.map(Result::unwrap));
            objects_left += ranges.iter().flatten().flatten().map(ObjectList::len).sum::<usize>();
            let expected = differences(&sides.each_ref().map(|objects| vec![ObjectList::from_iter(objects)]));
            assert_eq!(Vec::from_iter(ranges.iter().flat_map(differences)), expected, "seed {seed}");
        }
        assert!(objects_left < 400 * 900 / 3, "{objects_left}");
    }

    #[test]
    fn two_blocks_in_the_wrong_order_are_refused_wherever_the_ranges_end() {
        for seed in 0..100 {
            let random = &mut Rng::with_seed(seed);
            let sorted = objects(random);
            let mut unsorted = sorted.clone();
            unsorted.rotate_left(random.usize(1..sorted.len()));
            let [old, new] = [&sorted, &unsorted].map(|objects| file(objects, random));
            let ranges = PbfFile::unshared_in_ranges([&old, &new], random.u64(1..2000), &Progress::default()).unwrap();
            let error = ranges.filter_map(Result::err).next().expect("an error");
            assert!(error.to_string().contains("not sorted"), "seed {seed}: {error}");
        }
    }
}
