//! Records that are written once in the order of their ids, and then looked up from disk.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use osmtide_model::{Error, ObjectId, Result, varint};

/// A page is read whole, and ends with the record that takes it past this size.
const PAGE: usize = 4 << 10;
/// The bytes that gather before they go to disk. A small file never gets there.
const BUFFER: usize = 1 << 20;

/// Records of one type by rising id, in a nameless temporary file. Each is the step from the id before it in its
/// page, its size and its bytes.
#[derive(Default)]
pub struct Shelf {
    file: Option<File>,
    /// The size of the file.
    stored: u64,
    /// The pages that follow those in the file.
    buffer: Vec<u8>,
    /// The first id and the offset of each page.
    pages: Vec<(i64, u64)>,
    last_id: i64,
}

impl Shelf {
    /// Adds the record of the next object.
    #[inline]
    pub fn add(&mut self, id: ObjectId, record: &[u8]) -> Result<()> {
        if self.pages.last().is_none_or(|&(_, start)| self.size() - start >= PAGE as u64) {
            self.start_page(id.id).map_err(failed)?;
        }
        varint::write_small(&mut self.buffer, varint::zigzag(id.id.wrapping_sub(self.last_id)));
        varint::write_small(&mut self.buffer, record.len() as u64);
        self.buffer.extend_from_slice(record);
        self.last_id = id.id;
        Ok(())
    }

    fn size(&self) -> u64 {
        self.stored + self.buffer.len() as u64
    }

    fn start_page(&mut self, first_id: i64) -> io::Result<()> {
        if self.buffer.len() >= BUFFER {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile()?),
            };
            file.write_all_at(&self.buffer, self.stored)?;
            self.stored = self.size();
            self.buffer.clear();
        }
        self.pages.push((first_id, self.size()));
        self.last_id = first_id;
        Ok(())
    }

    /// Gives `found` the index and the record of each of the sorted `ids` that is there. It reads a page once.
    pub fn find(&self, ids: &[ObjectId], mut found: impl FnMut(usize, &[u8])) -> Result<()> {
        let mut page_bytes = Vec::new();
        let mut next = 0;
        while let Some(&wanted) = ids.get(next) {
            let id_of = |number| ObjectId::new(wanted.kind, number);
            let pages_up_to = self.pages.partition_point(|&(first, _)| id_of(first) <= wanted);
            let following = self.pages.get(pages_up_to).map(|&(first, _)| id_of(first));
            let end = next + ids[next..].partition_point(|&id| following.is_none_or(|following| id < following));
            if let Some(page) = pages_up_to.checked_sub(1) {
                let bytes = self.read_page(page, &mut page_bytes).map_err(failed)?;
                let mut records = records(self.pages[page].0, bytes).peekable();
                for (at, &id) in ids.iter().enumerate().take(end).skip(next) {
                    while records.next_if(|&(number, _)| id_of(number) < id).is_some() {}
                    if let Some((_, record)) = records.next_if(|&(number, _)| number == id.id) {
                        found(at, record);
                    }
                }
            }
            next = end;
        }
        Ok(())
    }

    fn read_page<'a>(&'a self, page: usize, bytes: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        let start = self.pages[page].1;
        let size = (self.pages.get(page + 1).map_or(self.size(), |next| next.1) - start) as usize;
        match &self.file {
            Some(file) if start < self.stored => {
                bytes.resize(size, 0);
                file.read_exact_at(bytes, start)?;
                Ok(bytes)
            }
            _ => Ok(&self.buffer[(start - self.stored) as usize..][..size]),
        }
    }
}

fn failed(error: io::Error) -> Error {
    Error::io("use a temporary file in", &std::env::temp_dir(), error)
}

fn records(mut id: i64, mut page: &[u8]) -> impl Iterator<Item = (i64, &[u8])> {
    std::iter::from_fn(move || {
        id = id.wrapping_add(varint::unzigzag(varint::read_small(&mut page)?));
        let size = varint::read_small(&mut page)? as usize;
        Some((id, page.split_off(..size)?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_come_back_from_the_disk_and_from_the_buffer() {
        let numbers = || (1..1000).map(|number| -number).chain(1..600_000);
        let mut shelf = Shelf::default();
        for number in numbers().filter(|number| number % 3 != 1) {
            shelf.add(ObjectId::node(number), &number.to_le_bytes()).unwrap();
        }
        assert!(shelf.stored > 0 && !shelf.buffer.is_empty());
        for step in [1, 7, 5000] {
            let asked = [0].into_iter().chain(numbers().step_by(step)).chain([i64::MAX]);
            let ids = Vec::from_iter(asked.map(ObjectId::node));
            let mut found = Vec::new();
            shelf.find(&ids, |at, record| found.push((ids[at].id, record.to_vec()))).unwrap();
            let there = numbers().step_by(step).filter(|number| number % 3 != 1);
            assert_eq!(found, Vec::from_iter(there.map(|number| (number, number.to_le_bytes().to_vec()))));
        }
    }
}
