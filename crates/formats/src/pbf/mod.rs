//! The PBF format, from the wire up: fields, blobs, blocks, files, and splicing changes into them.

mod blob;
mod decode;
mod deflate;
mod encode;
mod file;
mod header;
mod huffman;
mod patch;
mod plan;
mod probe;
mod rows;
mod same_rows;
mod shared_blocks;
mod splice;
mod unshared;
mod wire;

use std::io::Read;

use osmtide_model::{ObjectList, Result};

pub(crate) use self::encode::{BLOCK_WEIGHT, write_blocks};
pub use self::file::PbfFile;
pub(crate) use self::header::write_header;
pub use self::splice::{Splice, Spliced};
use crate::{Header, Pipeline};

/// The coordinate that stands for no location.
const NO_COORDINATE: i32 = i32::MAX;

/// Reads a PBF from start to end, decoding blocks on the thread pool.
pub(crate) fn read_stream(mut source: impl Read) -> Result<(Header, impl Iterator<Item = Result<ObjectList>>)> {
    let (header, mut offset) = header::read_header(&mut source)?;
    let mut failed = false;
    let mut jobs = std::iter::from_fn(move || {
        let start = offset;
        let blob = if failed { None } else { blob::read(&mut source, blob::DATA, &mut offset).transpose() }?;
        failed = blob.is_err();
        Some(move || blob.and_then(|blob| decode::decode_blob(&blob)).map_err(|error| blob::at_byte(error, start)))
    })
    .fuse();
    let mut pipeline = Pipeline::new(2);
    Ok((header, std::iter::from_fn(move || pipeline.next_from(&mut jobs))))
}
