//! Objects that osmtide reads, but that osmium or the PBF format cannot take.

use osmtide_model::{Doubts, ObjectList, ObjectRef, Result};

use crate::{Content, WriteOptions, limits, pbf};

/// The longest key, value, role or user name that osmium reads.
const OSMIUM_STRING: usize = 1024;
/// Below this weight an object fits a block, even if all its strings are of the greatest length.
const SURELY_FITS: usize = limits::BLOCK.most / limits::STRING.most;

/// The objects of an output that other programs will refuse or misread.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Unportable {
    long_strings: Doubts,
    nuls: Doubts,
}

impl Unportable {
    /// Looks at some objects of `list`. Ordinary data costs one pass over the list's strings.
    pub(crate) fn inspect<'a>(&mut self, list: &ObjectList, objects: impl Iterator<Item = ObjectRef<'a>>) {
        if list.has_only_plain_strings(OSMIUM_STRING) {
            return;
        }
        for object in objects {
            let roles = object.members().map(|(_, role)| role);
            let mut strings = object.tags().flat_map(<[_; 2]>::from).chain(roles).chain([object.user()]);
            if strings.clone().any(|text| text.len() > OSMIUM_STRING) {
                self.long_strings.note(object.id());
            }
            if strings.any(|text| text.contains('\0')) {
                self.nuls.note(object.id());
            }
        }
    }

    pub(crate) fn append(&mut self, later: Self) {
        self.long_strings.append(later.long_strings);
        self.nuls.append(later.nuls);
    }

    pub(crate) fn warn(self) {
        self.long_strings.warn(
            "has a string of over 1024 bytes. It is written, but osmium, osm2pgsql and their like will refuse the file",
        );
        self.nuls.warn("has the character U+0000. It is written, but osmium and its like will misread it");
    }
}

/// Refuses an object that no PBF block can hold, for a caller who takes data in to write it out later.
pub fn refuse_unwritable(list: &ObjectList) -> Result<()> {
    let options = WriteOptions { blob_compression: crate::BlobCompression::Raw, ..WriteOptions::default() };
    for object in list.iter().filter(|object| object.weight() > SURELY_FITS) {
        pbf::write_blocks(&[object], Content::Snapshot, &options)
            .map_err(|error| error.with_hint("no PBF could hold this object; split it or shorten its tags"))?;
    }
    Ok(())
}
