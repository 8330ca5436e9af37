//! OSM XML and OsmChange.

pub mod attribute;
mod document;
mod malformed;
mod read;
mod source;
mod write;

use std::io::BufRead;

use osmtide_model::{Diff, Error, ObjectList, Result};

pub(crate) use self::read::Parser;
pub(crate) use self::write::{closing, opening, write};
use crate::compression::unpack;
use crate::remarks::Remarks;
use crate::{Compression, Content, limits};

/// Reads a whole `.osc.gz` on the calling thread, and gives its records and its unpacked size.
pub fn read_published_diff(bytes: &[u8]) -> Result<(Diff, u64)> {
    let start = read_start_of_diff(bytes, usize::MAX)?;
    Ok((start.diff, start.unpacked_size))
}

/// The first records of a diff that was found sound to its end.
#[derive(Debug)]
pub struct StartOfDiff {
    /// The records.
    pub diff: Diff,
    /// Whether there are no others.
    pub is_whole: bool,
    /// The size of all of its XML.
    pub unpacked_size: u64,
}

/// Reads a whole `.osc.gz`, and keeps its records until they take more than `most_memory`.
pub fn read_start_of_diff(bytes: &[u8], most_memory: usize) -> Result<StartOfDiff> {
    let mut parser = open_diff(bytes)?;
    let mut lists = Vec::new();
    let mut memory = 0;
    let mut is_whole = true;
    for list in parser.by_ref() {
        let list = list?;
        is_whole &= memory <= most_memory;
        if is_whole {
            memory += list.memory();
            limits::DIFF_MEMORY.check(memory)?;
            lists.push(list);
        }
    }
    Ok(StartOfDiff { diff: Diff::from_iter(lists), is_whole, unpacked_size: parser.bytes_read() })
}

/// The records of an `.osc.gz`, parsed on the calling thread.
pub fn published_lists<'a>(packed: impl BufRead + Send + 'a) -> Result<impl Iterator<Item = Result<ObjectList>> + 'a> {
    open_diff(packed)
}

fn open_diff<'a>(packed: impl BufRead + Send + 'a) -> Result<Parser<impl BufRead + 'a>> {
    let parser = Parser::new(unpack(packed, Compression::Gzip), Content::Changes, Remarks::default())?;
    if parser.header().content != Content::Changes {
        return Err(Error::input("the root element is not <osmChange>"));
    }
    Ok(parser)
}
