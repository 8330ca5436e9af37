//! The bytes around a page or a record of the feed: a checksum, what it covers, and its compression.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use osmtide_model::varint;
use zstd::bulk::{Compressor, Decompressor};

use super::{Key, PageContent, Table};

const ZSTD_LEVEL: i32 = 1;
/// Below this, compression costs more time than it saves space. Most records of the feed are that short.
const SHORTEST_COMPRESSED: usize = 256;
/// SQLite's own limit for a value.
const LONGEST_CONTENT: u64 = 1_000_000_000;
/// Set in the byte that has the table's code.
const WAS_SPLIT: u8 = 0x80;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(ZSTD_LEVEL).expect("a valid level"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// Encoded items: their length before compression, or 0 if there is none, and then their bytes.
#[derive(Debug)]
pub(crate) struct Packed(Vec<u8>);

impl Packed {
    pub fn new<C: PageContent>(items: &[C::Item<'_>]) -> Self {
        let mut plain = vec![0];
        C::encode(items, &mut plain);
        let content = &plain[1..];
        if content.len() >= SHORTEST_COMPRESSED
            && let Ok(compressed) = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(content))
            && compressed.len() < content.len()
        {
            let mut bytes = Vec::with_capacity(compressed.len() + 8);
            varint::write(&mut bytes, content.len() as u64);
            bytes.extend(compressed);
            return Self(bytes);
        }
        Self(plain)
    }
}

/// A page, or a record of the feed.
#[derive(Debug)]
pub(crate) struct Frame {
    pub table: Table,
    /// The keys that it answers for.
    pub keys: RangeInclusive<Key>,
    /// The number of the feed's record that undoes the last change before this state, or 0 if there was none.
    pub undo: i64,
    /// Whether it is the record of a split, and so holds the whole page as it was.
    pub was_split: bool,
    pub packed: Packed,
}

impl Frame {
    pub fn new(table: Table, keys: RangeInclusive<Key>, undo: i64, packed: Packed) -> Self {
        Self { table, keys, undo, was_split: false, packed }
    }

    /// The value for the row with this id. The checksum covers the id, so a row in the wrong place is noticed.
    pub fn seal(&self, row: i64) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.packed.0.len() + 48);
        bytes.push(self.table.code() | if self.was_split { WAS_SPLIT } else { 0 });
        let first = *self.keys.start();
        let last = *self.keys.end();
        for number in [first.wrapping_sub(row), last.wrapping_sub(first), self.undo] {
            varint::write(&mut bytes, varint::zigzag(number));
        }
        bytes.extend(&self.packed.0);
        bytes.extend(checksum(row, &bytes));
        bytes
    }

    /// Reads what [`Self::seal`] gave for this row, and nothing else.
    pub fn open(row: i64, bytes: &[u8]) -> Option<Self> {
        let (body, _) = bytes.split_last_chunk().filter(|(body, sum)| checksum(row, body) == **sum)?;
        let (&code, mut rest) = body.split_first()?;
        let mut number = || varint::read(&mut rest).map(varint::unzigzag);
        let first = row.wrapping_add(number()?);
        let keys = first..=first.wrapping_add(number()?);
        let undo = number()?;
        let table = Table::from_code(code & !WAS_SPLIT)?;
        Some(Self { table, keys, undo, was_split: code & WAS_SPLIT != 0, packed: Packed(rest.to_vec()) })
    }

    pub fn unpack<C: PageContent>(&self) -> Option<C> {
        self.read(|bytes| C::decode(self.table, bytes))
    }

    /// Gives `read` the encoded items.
    pub fn read<T>(&self, read: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let mut bytes = &self.packed.0[..];
        match varint::read(&mut bytes).filter(|&length| length <= LONGEST_CONTENT)? {
            0 => read(bytes),
            length => read(&DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(bytes, length as usize)).ok()?),
        }
    }
}

fn checksum(row: i64, body: &[u8]) -> [u8; 4] {
    let mut crc = libdeflater::Crc::new();
    crc.update(&row.to_le_bytes());
    crc.update(body);
    crc.sum().to_le_bytes()
}
