//! Two PBF blocks that are nearly the same, so that the fuzzer reaches the code that compares them by their bytes.

use osmtide_formats::PbfFile;
use osmtide_model::merge::Keep;
use osmtide_model::{Difference, ObjectList, Progress, compare};

use crate::splice::{framed, opened};

/// Two changes, each an offset of two bytes and a byte to XOR with, and then an unpacked block. If it is sound with and
/// without them, what a comparison leaves out must be no difference.
pub fn pair(bytes: &[u8]) {
    let Some((changes, old)) = bytes.split_at_checked(6).filter(|(_, block)| !block.is_empty()) else { return };
    let mut new = old.to_vec();
    for &[high, low, bits] in changes.as_chunks().0 {
        new[usize::from(u16::from_be_bytes([high, low])) % old.len()] ^= bits;
    }
    let files = [old, &new].map(|block| opened(&framed(block)));
    let progress = Progress::default();
    let ranges = PbfFile::unshared(files.each_ref(), &progress).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    if files.iter().all(|file| file.survey(&progress).is_ok()) {
        let whole = files.each_ref().map(|file| vec![file.read_block(0).unwrap()]);
        assert_eq!(Vec::from_iter(ranges.unwrap().iter().flat_map(differences)), differences(&whole));
    }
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
