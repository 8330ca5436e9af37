//! The largest input that osmtide reads. Each is far above real data; `docs/reference/limits.md` lists them for users.

use osmtide_model::{Error, ErrorKind, Result};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// A largest amount of something.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// The largest amount allowed.
    pub most: usize,
    unit: &'static str,
}

impl Limit {
    /// Refuses an amount past the limit.
    #[inline]
    pub fn check(self, amount: usize) -> Result<()> {
        if amount > self.most { Err(self.exceeded()) } else { Ok(()) }
    }

    /// The error for an amount past the limit.
    #[cold]
    pub fn exceeded(self) -> Error {
        Error::new(ErrorKind::Limit, format_args!("past the limit of {} {}", self.most, self.unit))
    }
}

/// A key, value, role or user name.
pub const STRING: Limit = Limit { most: 16 * KIB, unit: "bytes in a string" };
/// The tags of one object.
pub const TAGS: Limit = Limit { most: 65_535, unit: "tags on an object" };
/// The nodes of a way, or the members of a relation.
pub const MEMBERS: Limit = Limit { most: 2_000_000, unit: "nodes or members in an object" };
/// The format's own limit on a `BlobHeader`.
pub const BLOB_HEADER: Limit = Limit { most: 64 * KIB, unit: "bytes in a PBF blob header" };
/// The format's own limit on a block, packed or unpacked.
pub const BLOCK: Limit = Limit { most: 32 * MIB, unit: "bytes in a PBF block" };
/// The objects in one PBF block.
pub const BLOCK_OBJECTS: Limit = Limit { most: 4_000_000, unit: "objects in a PBF block" };
/// One XML tag, comment or run of text.
pub const XML_TOKEN: Limit = Limit { most: MIB, unit: "bytes in an XML tag, comment or text" };
/// One line of OPL, or one object in XML.
pub const OBJECT_TEXT: Limit = Limit { most: 128 * MIB, unit: "bytes of text for one object" };
/// A state file.
pub const STATE: Limit = Limit { most: MIB, unit: "bytes in a state file" };
/// An index of regions.
pub const REGION_INDEX: Limit = Limit { most: 256 * MIB, unit: "bytes in an index of regions" };
/// A diff as its stream publishes it.
pub const DIFF: Limit = Limit { most: 2047 * MIB, unit: "bytes in a packed diff" };
/// The memory for one diff that is held whole.
pub const DIFF_MEMORY: Limit = Limit { most: 4095 * MIB, unit: "bytes of memory for one diff" };
/// How far gzip data may grow, once it has given [`FREE_UNPACKED_BYTES`]. OSM data grows about 10 times.
pub const GZIP_RATIO: Limit = Limit { most: 100, unit: "unpacked bytes for each byte of gzip" };
/// The same for bzip2.
pub const BZIP2_RATIO: Limit = Limit { most: 1000, unit: "unpacked bytes for each byte of bzip2" };
/// Below this size, compressed data may have any ratio.
pub const FREE_UNPACKED_BYTES: u64 = 64 * MIB as u64;
