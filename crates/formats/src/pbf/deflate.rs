//! zlib for blocks of dense nodes, a column at a time.
//!
//! A general compressor spends most of its time seeking repeats among coordinates, which have none, and shares one
//! code among columns that have nothing in common. Knowing the columns makes the result both quicker and smaller.

use std::cell::RefCell;
use std::ops::Range;

use super::huffman::{Bits, Code};
use super::wire::{FieldValue, Fields};

const WINDOW: usize = 32 << 10;
const LONGEST_MATCH: usize = 258;
const SHORTEST_MATCH: usize = 4;
const HASH_BITS: u32 = 13;
/// Four literals of this length fit between two flushes.
const LONGEST_WORD: u8 = 14;
/// Fewer symbols than this do not pay for a code of their own.
const FEWEST_SYMBOLS: usize = 200;
const END_OF_BLOCK: usize = 256;

thread_local! {
    static SCRATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// What is worth seeking in a column.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Seek {
    Nothing,
    Runs,
    Repeats,
}

/// A repeat of earlier bytes.
struct Match {
    at: usize,
    length: usize,
    distance: usize,
}

/// Packs a block that ends in one group of dense nodes, and gives `None` for any other.
pub(super) fn dense_block(block: &[u8]) -> Option<Vec<u8>> {
    let columns = columns(block)?;
    Some(SCRATCH.with_borrow_mut(|scratch| pack(block, &columns, scratch)))
}

/// Where each column ends, and what to seek in it. The last ends with the block.
fn columns(block: &[u8]) -> Option<Vec<(usize, Seek)>> {
    let mut fields = Fields(block);
    let _strings = fields.bytes_of(1)?;
    let group = fields.bytes_of(2)?;
    let mut nodes = Fields(Fields(group).bytes_of(2)?);
    let end_of = |part: &[u8]| part.as_ptr_range().end.addr() - block.as_ptr().addr();
    let mut columns = vec![(end_of(nodes.0) - nodes.0.len(), Seek::Repeats)];
    while let Some((field, FieldValue::Bytes(bytes))) = nodes.next().ok()? {
        match field {
            1 => columns.push((end_of(bytes), Seek::Runs)),
            5 => {
                let mut info = Fields(bytes);
                while let Some((field, FieldValue::Bytes(bytes))) = info.next().ok()? {
                    columns.push((end_of(bytes), if matches!(field, 1 | 6) { Seek::Runs } else { Seek::Repeats }));
                }
            }
            8 | 9 => columns.push((end_of(bytes), Seek::Nothing)),
            _ => break,
        }
    }
    columns.push((block.len(), Seek::Repeats));
    Some(columns)
}

fn pack(block: &[u8], columns: &[(usize, Seek)], scratch: &mut Vec<u8>) -> Vec<u8> {
    scratch.resize(scratch.len().max(2 * block.len() + 512 * columns.len()), 0);
    let mut bits = Bits::new(scratch);
    let mut seen = Box::new([0; 1 << HASH_BITS]);
    let mut matches = Vec::new();
    let mut start = 0;
    let mut column_start = 0;
    for (index, &(end, seek)) in columns.iter().enumerate() {
        match seek {
            Seek::Nothing => {}
            Seek::Runs => find_runs(&block[..end], column_start, &mut matches),
            Seek::Repeats => find_repeats(&block[..end], column_start, &mut seen, &mut matches),
        }
        column_start = end;
        let symbols = end - start - matches.iter().map(|found| found.length - 1).sum::<usize>();
        let is_last = index + 1 == columns.len();
        if is_last || symbols >= FEWEST_SYMBOLS {
            bits = write_deflate_block(bits, block, start..end, &matches, is_last);
            matches.clear();
            start = end;
        }
    }
    let length = bits.finish();
    [&[0x78, 0x5e], &scratch[..length], &libdeflater::adler32(block).to_be_bytes()].concat()
}

#[inline(always)]
fn match_length(bytes: &[u8], earlier: usize, at: usize) -> usize {
    let ours = &bytes[at..bytes.len().min(at + LONGEST_MATCH)];
    let theirs = &bytes[earlier..earlier + ours.len()];
    let mut length = 0;
    for (a, b) in ours.as_chunks::<8>().0.iter().zip(theirs.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return length + difference.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length + ours[length..].iter().zip(&theirs[length..]).take_while(|(a, b)| a == b).count()
}

fn find_runs(bytes: &[u8], start: usize, matches: &mut Vec<Match>) {
    let mut at = start.max(1);
    while let Some(&[before, a, b, c, d]) = bytes.get(at - 1..).and_then(<[u8]>::first_chunk) {
        if [a, b, c, d] == [before; SHORTEST_MATCH] {
            let length = match_length(bytes, at - 1, at);
            matches.push(Match { at, length, distance: 1 });
            at += length;
        } else {
            at += 1;
        }
    }
}

/// Takes the last place that had the same four bytes, or else a run, which costs next to nothing for its distance.
fn find_repeats(bytes: &[u8], start: usize, seen: &mut [u32; 1 << HASH_BITS], matches: &mut Vec<Match>) {
    let mut at = start.max(1);
    while let Some(&[before, a, b, c, d]) = bytes.get(at - 1..).and_then(<[u8]>::first_chunk) {
        let next = [a, b, c, d];
        let slot = &mut seen[(u32::from_le_bytes(next).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS)) as usize];
        let last = std::mem::replace(slot, at as u32) as usize;
        let earlier = if next == [before; SHORTEST_MATCH] { at - 1 } else { last };
        if at - earlier <= WINDOW && bytes[earlier..].first_chunk() == Some(&next) {
            let length = match_length(bytes, earlier, at);
            matches.push(Match { at, length, distance: at - earlier });
            at += length;
        } else {
            at += 1;
        }
    }
}

/// A number as a symbol and extra bits, where each `2^shift` symbols take one more of those.
#[inline(always)]
fn symbol_and_extra(number: usize, shift: u32) -> (usize, u32, u32) {
    let extra = (number | 1 << shift).ilog2() - shift;
    (((extra as usize) << shift) + (number >> extra), number as u32 & ((1 << extra) - 1), extra)
}

impl Match {
    #[inline(always)]
    fn symbols(&self) -> [(usize, u32, u32); 2] {
        let (symbol, value, extra) =
            if self.length == LONGEST_MATCH { (28, 0, 0) } else { symbol_and_extra(self.length - 3, 2) };
        [(END_OF_BLOCK + 1 + symbol, value, extra), symbol_and_extra(self.distance - 1, 1)]
    }
}

/// Takes and gives back the bits, so that they can stay in registers.
fn write_deflate_block<'a>(
    bits: Bits<'a>,
    block: &[u8],
    range: Range<usize>,
    matches: &[Match],
    is_last: bool,
) -> Bits<'a> {
    let mut counts = [0; 286];
    let mut distance_counts = [0; 30];
    let mut next = range.start;
    for found in matches {
        block[next..found.at].iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        let [length, distance] = found.symbols();
        counts[length.0] += 1;
        distance_counts[distance.0] += 1;
        next = found.at + found.length;
    }
    block[next..range.end].iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    counts[END_OF_BLOCK] = 1;
    let code = Code::new(&counts, LONGEST_WORD);
    let distances = Code::new(&distance_counts, LONGEST_WORD);

    let mut bits = write_codes(bits, &[&code.lengths[..], &distances.lengths].concat(), is_last);
    next = range.start;
    for found in matches {
        write_literals(&mut bits, &code, &block[next..found.at]);
        let [length, distance] = found.symbols();
        code.put(&mut bits, length.0);
        bits.put(length.1, length.2);
        distances.put(&mut bits, distance.0);
        bits.put(distance.1, distance.2);
        bits.flush();
        next = found.at + found.length;
    }
    write_literals(&mut bits, &code, &block[next..range.end]);
    code.put(&mut bits, END_OF_BLOCK);
    bits.flush();
    bits
}

#[inline(always)]
fn write_literals(bits: &mut Bits<'_>, code: &Code<286>, literals: &[u8]) {
    let (fours, rest) = literals.as_chunks::<4>();
    for four in fours {
        four.iter().for_each(|&byte| code.put(bits, byte.into()));
        bits.flush();
    }
    rest.iter().for_each(|&byte| code.put(bits, byte.into()));
    bits.flush();
}

/// The head of a block with dynamic codes: the lengths of all 286 and 30 words, in a code of their own.
#[inline(never)]
fn write_codes<'a>(mut bits: Bits<'a>, lengths: &[u8], is_last: bool) -> Bits<'a> {
    const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
    let mut items = Vec::with_capacity(lengths.len());
    let mut counts = [0; 19];
    let mut at = 0;
    while let Some(&length) = lengths.get(at) {
        let run = lengths[at..].iter().take(if length == 0 { 138 } else { 6 }).take_while(|&&l| l == length).count();
        let (symbol, fewest, extra, run) = match (length, run) {
            (0, 11..) => (18, 11, 7, run),
            (0, 3..) => (17, 3, 3, run),
            (_, 3..) if lengths[..at].last() == Some(&length) => (16, 3, 2, run),
            _ => (usize::from(length), 1, 0, 1),
        };
        items.push((symbol, (run - fewest) as u32, extra));
        counts[symbol] += 1;
        at += run;
    }
    let code = Code::new(&counts, 7);
    for (value, length) in [(is_last.into(), 1), (2, 2), (286 - 257, 5), (30 - 1, 5), (19 - 4, 4)] {
        bits.put(value, length);
    }
    for symbol in ORDER {
        bits.put(code.lengths[symbol].into(), 3);
        bits.flush();
    }
    for (symbol, value, extra) in items {
        code.put(&mut bits, symbol);
        bits.put(value, extra);
        bits.flush();
    }
    bits
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    /// Noise, runs, repeats from near and far, and counts so skewed that the limit on words binds.
    fn random_bytes(random: &mut fastrand::Rng) -> Vec<u8> {
        let mut bytes = Vec::new();
        for _ in 0..random.usize(..12) {
            let length = random.usize(..=1 << random.clone().u32(..17));
            match random.u8(..4) {
                0 => bytes.extend((0..length).map(|_| random.u8(..))),
                1 => bytes.resize(bytes.len() + length, random.u8(..3)),
                2 => bytes.extend((0..length).map(|_| random.u64(..).trailing_zeros() as u8)),
                _ => {
                    let distance = random.choice([1, 2, 300, WINDOW - 1, WINDOW, WINDOW + 1]).unwrap();
                    let start = bytes.len().saturating_sub(distance);
                    bytes.extend_from_within(start..bytes.len().min(start + length));
                }
            }
        }
        bytes
    }

    #[test]
    fn zlib_unpacks_any_bytes_cut_into_any_columns() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1500 {
            let bytes = random_bytes(&mut random);
            let mut ends: Vec<_> = (0..random.usize(..5)).map(|_| random.usize(..=bytes.len())).collect();
            ends.push(bytes.len());
            ends.sort_unstable();
            let seeks = [Seek::Nothing, Seek::Runs, Seek::Repeats];
            let columns = Vec::from_iter(ends.into_iter().map(|end| (end, random.choice(seeks).unwrap())));
            let mut unpacked = Vec::new();
            flate2::read::ZlibDecoder::new(&pack(&bytes, &columns, &mut Vec::new())[..])
                .read_to_end(&mut unpacked)
                .unwrap();
            assert!(unpacked == bytes);
        }
    }
}
