//! Reading and writing OSM files.

use std::fmt;
use std::path::Path;

use osmtide_formats::{Content, Input, Output, Sink};

use crate::{Bounds, Error, Object, ObjectList, ObjectRef, Progress, Result, Sequence, StreamUrl, Timestamp};

/// What a file says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The area that it covers.
    pub bounds: Option<Bounds>,
    /// The stream that keeps it current.
    pub server: Option<StreamUrl>,
    /// Its sequence in that stream.
    pub sequence: Option<Sequence>,
    /// The time of its data.
    pub timestamp: Option<Timestamp>,
}

/// The objects of a PBF, XML, OsmChange, OPL or o5m file, in lists and in the file's order. It works on all cores.
///
/// ```
/// use osmtide::{Reader, TagFilter, Writer};
/// # let folder = tempfile::tempdir()?;
/// # let town = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/town.osm.pbf");
/// # let cafes = folder.path().join("cafes.osm");
///
/// let filter = TagFilter::new(["n/amenity=cafe"])?;
/// let mut writer = Writer::create(&cafes, &Default::default(), false)?;
/// for objects in Reader::open(town)? {
///     objects?.iter().filter(|&object| filter.matches(object)).try_for_each(|cafe| writer.write(cafe))?;
/// }
/// writer.finish()?;
/// assert!(std::fs::read_to_string(cafes)?.contains("Café Ebb"));
/// # Ok::<(), osmtide::Error>(())
/// ```
pub struct Reader(osmtide_formats::Reader);

impl Reader {
    /// Opens a file. Its name tells the format, or else its content does.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        osmtide_formats::Reader::open(&Input::new(path.as_ref(), None)?).map(Self)
    }

    /// Who is told how far it has come, and may stop it.
    #[must_use]
    pub fn progress(self, progress: &Progress) -> Self {
        Self(self.0.with_progress(progress))
    }

    /// What the file says of itself.
    pub fn header(&self) -> Header {
        let header = self.0.header();
        Header {
            bounds: header.bounds.map(Bounds::from),
            server: header.server.clone(),
            sequence: header.sequence,
            timestamp: header.timestamp,
        }
    }

    /// Whether it has one version of each object and no deletes, unlike a history or a change file.
    pub fn is_snapshot(&self) -> bool {
        self.0.header().content == Content::Snapshot
    }
}

impl Iterator for Reader {
    type Item = Result<ObjectList>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reader({})", self.0.name())
    }
}

/// Writes objects in the order given. The file appears only when [`finish`](Self::finish) succeeds.
pub struct Writer(osmtide_formats::Writer);

impl Writer {
    /// Starts a file in the format of its name, like `.osm.pbf`, `.osh.pbf`, `.osc.gz` or `.opl`.
    pub fn create(path: impl AsRef<Path>, header: &Header, overwrite: bool) -> Result<Self> {
        let header = osmtide_formats::Header {
            bounds: header.bounds.map(Into::into),
            server: header.server.clone(),
            sequence: header.sequence,
            timestamp: header.timestamp,
            ..osmtide_formats::Header::default()
        };
        osmtide_formats::Writer::create(&Output::new(Some(path.as_ref()), None, overwrite)?, &header).map(Self)
    }

    /// Adds an object of a list.
    pub fn write(&mut self, object: ObjectRef<'_>) -> Result<()> {
        self.0.write(object)
    }

    /// Adds an object that owns its parts.
    pub fn write_owned(&mut self, object: &Object) -> Result<()> {
        self.0.write_owned(object)
    }

    /// Syncs the file, and gives it its name.
    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Writer")
    }
}

/// Where output that is not an OSM file goes: a file, or else standard output.
pub(crate) fn create_sink(path: Option<&Path>, overwrite: bool) -> Result<Sink> {
    if let Some(path) = path.filter(|path| has_ending(path, "gz") || has_ending(path, "bz2")) {
        return Err(Error::usage(format_args!("this format is not compressed, so it cannot be {}", path.display()))
            .with_hints("compress the file afterwards", "leave out -o, and pipe the output through gzip or bzip2"));
    }
    Sink::create(path, overwrite)
}

pub(crate) fn has_ending(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(wanted))
}

/// Refuses an output that would take the place of its own source, even if files may be replaced.
pub(crate) fn refuse_source(output: Option<&Path>, source: &Path) -> Result<()> {
    match (output.map(Path::canonicalize), source.canonicalize()) {
        (Some(Ok(output)), Ok(same)) if output == same => {
            Err(Error::usage(format_args!("the output would replace {}", source.display())).with_hint("name another"))
        }
        _ => Ok(()),
    }
}
