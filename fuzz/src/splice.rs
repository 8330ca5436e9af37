//! One PBF block with a sound frame and checksum around it, so that the fuzzer reaches the code that patches it.

use std::io::Write;
use std::sync::Arc;

use libdeflater::{CompressionLvl, Compressor};
use osmtide_formats::{Content, Encoding, Header, PbfFile, Splice};
use osmtide_model::{ChangeSet, Diff, Meta, Object, ObjectList, Progress, varint};

use crate::files;

/// An unpacked `PrimitiveBlock`. If it is sound, a splice must give the objects that decoding and editing it gives.
pub fn block(block: &[u8]) {
    let bytes = framed(block);
    let file = opened(&bytes);
    let sound = file.survey(&Progress::default()).and_then(|_| files::read(&bytes, Encoding::Pbf)).ok();

    let mut expected = sound.clone().unwrap_or_default();
    let mut records = ObjectList::default();
    if let Some(retagged) = expected.pop() {
        let retagged = Object { tags: vec![("new".into(), "tag".into())], ..retagged };
        records.push_owned(&retagged);
        if expected.len() > 1 {
            let deleted = expected.remove(1);
            records.push_owned(&Object { meta: Meta { visible: false, ..deleted.meta }, ..deleted });
        }
        expected.push(retagged);
    } else {
        records.push_owned(&files::read(b"n2 v9 x1 y1\n", Encoding::Opl).unwrap()[0]);
        expected.push(records.get(0).to_object());
    }

    // A file that is known to be sound is not checked again, so it takes another path.
    let changes = Arc::new(ChangeSet::new([&Diff::from_iter([records])]));
    let progress = Progress::default();
    for trusted in [false, true] {
        let mut out = Vec::new();
        let splice = Splice { changes: Arc::clone(&changes), header: Header::default(), trusted, progress: &progress };
        let spliced = file.splice(splice, &mut out);
        if sound.is_some() {
            assert_eq!(spliced.and_then(|_| files::read(&out, Encoding::Pbf)).unwrap(), expected);
        }
    }
}

pub(crate) fn opened(bytes: &[u8]) -> PbfFile {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    PbfFile::new(file, "block".as_ref()).unwrap()
}

pub(crate) fn framed(block: &[u8]) -> Vec<u8> {
    let mut compressor = Compressor::new(CompressionLvl::fastest());
    let mut packed = vec![0; compressor.zlib_compress_bound(block.len())];
    let length = compressor.zlib_compress(block, &mut packed).unwrap();
    let blob = [field(0x10, block.len()), field(0x1a, length), packed[..length].to_vec()].concat();
    let head = [b"\x0a\x07OSMData".to_vec(), field(0x18, blob.len())].concat();
    let header = files::write(&[], Encoding::Pbf, Content::Snapshot).unwrap();
    [header, (head.len() as u32).to_be_bytes().to_vec(), head, blob].concat()
}

fn field(key: u8, number: usize) -> Vec<u8> {
    let mut bytes = vec![key];
    varint::write(&mut bytes, number as u64);
    bytes
}
