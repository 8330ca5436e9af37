//! What a file is by its first bytes, whatever its name says.

use osmtide_model::Error;

use crate::{Compression, Encoding};

/// The bytes that are enough to tell.
pub(crate) const START: usize = 512;

/// A kind of file that users give, rightly or by mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Looks {
    /// OSM data that osmtide reads.
    Osm(Encoding),
    /// Compressed, in a way that osmtide undoes.
    Packed(Compression),
    /// Any JSON.
    Json,
    /// Something else.
    Other {
        /// Its name, to follow "this is".
        what: &'static str,
        /// What to do with it.
        hint: &'static str,
    },
}

const UNPACK: &str = "unpack it first";
const DOWNLOAD: &str = "the download failed or needs a login; fetch the file again";
const CONVERT: &str = "ogr2ogr turns it into GeoJSON, which serves as a region";
const SIGNATURES: [(&[u8], &str, &str); 11] = [
    (b"PK\x03\x04", "a zip archive", UNPACK),
    (b"\xfd7zXZ", "packed with xz", UNPACK),
    (b"\x28\xb5\x2f\xfd", "packed with zstd", UNPACK),
    (b"7z\xbc\xaf", "a 7z archive", UNPACK),
    (b"SQLite format 3", "a store or another SQLite database", "`osmtide extract` makes an OSM file from a store"),
    (b"PAR1", "a Parquet table", "give the OSM file that it was made from"),
    (b"\0\0\x27\x0a", "a shapefile", CONVERT),
    (b"version https://git-lfs", "a Git LFS pointer", "`git lfs pull` fetches the file itself"),
    (b"POLYGON (", "WKT", CONVERT),
    (b"POLYGON(", "WKT", CONVERT),
    (b"MULTIPOLYGON", "WKT", CONVERT),
];
const MARKUP: [(&str, &str, &str); 4] = [
    ("<!doctype html", "a web page", DOWNLOAD),
    ("<html", "a web page", DOWNLOAD),
    ("<kml", "KML", CONVERT),
    ("<gpx", "GPX", CONVERT),
];

impl Looks {
    /// The kind of the file that starts with these bytes, if they tell.
    pub fn of(start: &[u8]) -> Option<Self> {
        let start = &start[..start.len().min(START)];
        if let Some(&(_, what, hint)) = SIGNATURES.iter().find(|(signature, ..)| start.starts_with(signature)) {
            return Some(Self::Other { what, hint });
        }
        match start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start() {
            [0x1f, 0x8b, ..] => Some(Self::Packed(Compression::Gzip)),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Self::Packed(Compression::Bzip2)),
            [0, 0, _, _, b'\n', 9, b'O', b'S', b'M', ..] => Some(Self::Osm(Encoding::Pbf)),
            [0xff, 0xe0, 4, b'o', b'5', ..] => Some(Self::Osm(Encoding::O5m)),
            [b'n' | b'w' | b'r', b'-' | b'0'..=b'9', ..] => Some(Self::Osm(Encoding::Opl)),
            [b'{' | b'[' | 0x1e, ..] => Some(Self::Json),
            markup @ [b'<', ..] => Some(Self::of_markup(&String::from_utf8_lossy(markup).to_lowercase())),
            _ => None,
        }
    }

    fn of_markup(text: &str) -> Self {
        match MARKUP.iter().find(|(tag, ..)| text.contains(tag) && !text.contains("<osm")) {
            Some(&(_, what, hint)) => Self::Other { what, hint },
            None => Self::Osm(Encoding::Xml),
        }
    }

    /// The error for such a file where `wanted` should be.
    pub fn refuse(self, wanted: &str) -> Error {
        let (what, hint) = match self {
            Self::Osm(encoding) => {
                let ending = encoding.ending();
                let hint = format!("end its name in .{ending}, or give its format");
                let error = Error::input(format_args!("this is {}, not {wanted}", encoding.name()));
                return error.with_hints(&hint, format_args!("{hint} as with -F {ending}"));
            }
            Self::Packed(Compression::Bzip2) => ("packed with bzip2", UNPACK.to_owned()),
            Self::Packed(_) => ("packed with gzip", UNPACK.to_owned()),
            Self::Json => ("JSON", "GeoJSON serves only as a region; ask Overpass or the API for XML".to_owned()),
            Self::Other { what, hint } => (what, hint.to_owned()),
        };
        Error::input(format_args!("this is {what}, not {wanted}")).with_hint(hint)
    }
}

/// Refuses a file whose start shows that it is not in this encoding.
pub(crate) fn require(encoding: Encoding, start: &[u8]) -> Result<(), Error> {
    match Looks::of(start) {
        Some(looks) if looks != Looks::Osm(encoding) => Err(looks.refuse(encoding.name())),
        _ => Ok(()),
    }
}
