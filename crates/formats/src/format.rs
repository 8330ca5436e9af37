//! What kind of file a name or a format option stands for, in osmium's spelling.

use std::path::Path;
use std::str::FromStr;

use osmtide_model::spelling::key_hint;
use osmtide_model::{Error, Meta, ObjectList, Result, StringId};

const OPTIONS: [&str; 8] = [
    "add_metadata",
    "history",
    "locations_on_ways",
    "xml_change_format",
    "pbf_block_size",
    "pbf_compression",
    "pbf_compression_level",
    "pbf_dense_nodes",
];

/// How objects are spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// The binary format.
    Pbf,
    /// OSM XML or OsmChange.
    Xml,
    /// One object a line.
    Opl,
    /// osmconvert's binary format, which is only read.
    O5m,
}

impl Encoding {
    /// The name for messages.
    pub fn name(self) -> &'static str {
        ["PBF", "OSM XML", "OPL", "o5m"][self as usize]
    }

    /// The usual end of a snapshot's name.
    pub fn ending(self) -> &'static str {
        ["pbf", "osm", "opl", "o5m"][self as usize]
    }
}

/// The compression around a text format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// Plain text.
    None,
    /// gzip, with one member or several.
    Gzip,
    /// bzip2, with one stream or several.
    Bzip2,
}

/// What the objects of a file stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Content {
    /// The data at one instant: one version of each object, and no deletes.
    #[default]
    Snapshot,
    /// Every version, deletes included.
    History,
    /// Changes to other data.
    Changes,
}

/// The compression of PBF blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlobCompression {
    /// None.
    Raw,
    /// The one that every reader takes.
    Zlib,
    /// LZ4.
    Lz4,
    /// Zstandard.
    Zstd,
}

/// A choice among the metadata attributes, written like `version+timestamp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attributes(u8);

impl Attributes {
    /// No attribute.
    pub const NONE: Self = Self(0);
    /// The version.
    pub const VERSION: Self = Self(1);
    /// The timestamp.
    pub const TIMESTAMP: Self = Self(2);
    /// The changeset.
    pub const CHANGESET: Self = Self(4);
    /// The user's id.
    pub const UID: Self = Self(8);
    /// The user's name.
    pub const USER: Self = Self(16);
    /// Every attribute.
    pub const ALL: Self = Self(31);
    /// Each attribute with its name.
    pub const NAMED: [(Self, &str); 5] = [
        (Self::VERSION, "version"),
        (Self::TIMESTAMP, "timestamp"),
        (Self::CHANGESET, "changeset"),
        (Self::UID, "uid"),
        (Self::USER, "user"),
    ];

    /// The attributes that are known of an object.
    #[inline]
    pub fn known(meta: &Meta, has_user: bool) -> Self {
        let known = [meta.version != 0, meta.timestamp.is_some(), meta.changeset != 0, meta.uid != 0, has_user];
        Self(known.iter().enumerate().map(|(bit, &known)| u8::from(known) << bit).sum())
    }

    /// Whether any of `other` is chosen.
    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Those in either.
    #[inline]
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Makes these attributes unknown in each object.
    pub fn remove_from(self, list: &mut ObjectList) {
        let kept = |attribute, number| if self.has(attribute) { 0 } else { number };
        list.edit_metadata(|meta, user| {
            meta.version = kept(Self::VERSION, meta.version);
            meta.changeset = kept(Self::CHANGESET, meta.changeset);
            meta.uid = kept(Self::UID, meta.uid);
            meta.timestamp.take_if(|_| self.has(Self::TIMESTAMP));
            if self.has(Self::USER) {
                *user = StringId::EMPTY;
            }
        });
    }

    /// Those in both.
    #[inline]
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl FromStr for Attributes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "true" | "yes" | "all" => Ok(Self::ALL),
            "false" | "no" | "none" => Ok(Self::NONE),
            _ => text.split('+').try_fold(Self::NONE, |chosen, name| {
                let found = Self::NAMED.iter().find(|named| named.1 == name).map(|named| chosen.or(named.0));
                found.ok_or_else(|| {
                    Error::usage(format_args!("{name:?} is not version, timestamp, changeset, uid or user"))
                })
            }),
        }
    }
}

/// The choices that follow the commas of a format, as in `pbf,pbf_compression=lz4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriteOptions {
    /// `add_metadata`: the attributes to write, of those that an object has.
    pub attributes: Attributes,
    /// `locations_on_ways`: keep the node locations that ways carry.
    pub locations_on_ways: bool,
    /// `pbf_dense_nodes`.
    pub dense_nodes: bool,
    /// `pbf_compression`.
    pub blob_compression: BlobCompression,
    /// `pbf_compression_level`.
    pub level: Option<u8>,
    /// `pbf_block_size`: the most objects in a block.
    pub block_size: usize,
    /// How hard gzip tries, from 1 to 9.
    pub gzip_level: u32,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            attributes: Attributes::ALL,
            locations_on_ways: false,
            dense_nodes: true,
            blob_compression: BlobCompression::Zlib,
            level: None,
            block_size: 8000,
            gzip_level: 4,
        }
    }
}

/// A file's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// How objects are spelled.
    pub encoding: Encoding,
    /// The compression around a text format.
    pub compression: Compression,
    /// What `osm`, `osh` or `osc` in the name says. A bare `pbf`, `xml` or `opl` leaves it open.
    pub content: Option<Content>,
    /// The choices for writing.
    pub options: WriteOptions,
}

impl Format {
    /// An uncompressed format with open content and the default options.
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, compression: Compression::None, content: None, options: WriteOptions::default() }
    }

    /// The format that `option` gives, like `osc.gz` or `pbf,add_metadata=false`, or else the file's name does.
    /// `flag` is the option's name, for messages.
    pub fn choose(path: Option<&Path>, option: Option<&str>, flag: &str) -> Result<Self> {
        let mut parts = option.into_iter().flat_map(|option| option.split(',')).peekable();
        let mut format = match parts.next_if(|part| !part.contains('=')) {
            Some(name) => Self::from_endings(name).ok_or_else(|| Error::usage(format_args!("unknown format {name:?}"))),
            None => path.and_then(Self::of_path).ok_or_else(|| match path {
                Some(path) => Error::usage(format_args!("cannot tell the format of {} from its name", path.display())),
                None => Error::usage("standard input and output have no name that tells their format"),
            }),
        }
        .map_err(|error| match path.and_then(Path::extension).and_then(|ending| ending.to_str()) {
            Some("tide") => error.with_hint("`osmtide import` makes a store, and `osmtide extract` a file from one"),
            Some("geojson" | "geojsonseq" | "parquet") if flag == "-f" => {
                error.with_hint("`osmtide export` writes that format")
            }
            _ => {
                let formats = "pbf, osm, osh, osc or opl; text may add .gz or .bz2";
                error.with_hints(format_args!("the formats are {formats}"), format_args!("give {flag} {formats}"))
            }
        })?;
        for part in parts {
            let (key, value) = part.split_once('=').unwrap_or((part, "true"));
            format.set(key, value).map_err(|error| error.at(format_args!("format option {part:?}")))?;
        }
        Ok(format)
    }

    /// The format that a file's name stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        Self::from_endings(path.file_name()?.to_string_lossy().split_once('.')?.1)
    }

    fn from_endings(endings: &str) -> Option<Self> {
        let endings = endings.to_ascii_lowercase();
        let mut endings = endings.rsplit('.').peekable();
        let compression =
            take(&mut endings, &[("gz", Compression::Gzip), ("bz2", Compression::Bzip2)]).unwrap_or(Compression::None);
        if endings.next_if_eq(&"o5c").is_some() {
            return Some(Self { compression, content: Some(Content::Changes), ..Self::new(Encoding::O5m) });
        }
        let encodings =
            [("pbf", Encoding::Pbf), ("xml", Encoding::Xml), ("opl", Encoding::Opl), ("o5m", Encoding::O5m)];
        let encoding = take(&mut endings, &encodings);
        let content =
            take(&mut endings, &[("osm", Content::Snapshot), ("osh", Content::History), ("osc", Content::Changes)]);
        let encoding = encoding.or(content.map(|_| Encoding::Xml))?;
        let sound = encoding != Encoding::Pbf || compression == Compression::None;
        sound.then(|| Self { compression, content, ..Self::new(encoding) })
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let flag = || match value {
            "true" | "yes" => Ok(true),
            "false" | "no" => Ok(false),
            _ => Err(Error::usage("the value must be true or false")),
        };
        let number = |most: usize| {
            let number = value.parse::<usize>().ok().filter(|number| *number <= most);
            number.ok_or_else(|| Error::usage(format_args!("the value must be a number up to {most}")))
        };
        match key {
            "add_metadata" => self.options.attributes = value.parse()?,
            "history" => self.content = Some(if flag()? { Content::History } else { Content::Snapshot }),
            "locations_on_ways" => self.options.locations_on_ways = flag()?,
            "xml_change_format" => self.content = flag()?.then_some(Content::Changes).or(self.content),
            "pbf_block_size" => self.options.block_size = number(1_000_000)?.max(1),
            "pbf_compression_level" => self.options.level = Some(number(12)? as u8),
            "pbf_dense_nodes" => self.options.dense_nodes = flag()?,
            "pbf_compression" => {
                self.options.blob_compression = match value {
                    "none" | "false" => BlobCompression::Raw,
                    "zlib" | "true" => BlobCompression::Zlib,
                    "lz4" => BlobCompression::Lz4,
                    "zstd" => BlobCompression::Zstd,
                    _ => return Err(Error::usage("the value must be none, zlib, lz4 or zstd")),
                }
            }
            _ => return Err(Error::usage("there is no such option").with_hint(key_hint(key, OPTIONS))),
        }
        Ok(())
    }
}

fn take<T: Copy>(endings: &mut std::iter::Peekable<std::str::RSplit<'_, char>>, known: &[(&str, T)]) -> Option<T> {
    let (_, meaning) = known.iter().find(|(name, _)| endings.peek() == Some(name))?;
    endings.next();
    Some(*meaning)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_the_format_in_any_case() {
        let read = |name: &str| Format::of_path(name.as_ref()).map(|f| (f.encoding, f.compression, f.content));
        assert_eq!(read("v1.2/Zürich 2.OSH.PBF"), Some((Encoding::Pbf, Compression::None, Some(Content::History))));
        assert_eq!(read("001.osc.gz"), Some((Encoding::Xml, Compression::Gzip, Some(Content::Changes))));
        assert_eq!(read("osm.opl.bz2"), Some((Encoding::Opl, Compression::Bzip2, None)));
        assert_eq!([read("osm"), read("a.gz"), read("a.pbf.gz"), read("a.osm.txt")], [None; 4]);
    }
}
