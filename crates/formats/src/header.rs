//! What a file says about itself before its first object.

use osmtide_model::{Bounds, Error, Location, Position, Result, Sequence, StreamUrl, Timestamp};

use crate::Content;

/// The name and version that osmtide writes into files and requests.
pub const GENERATOR: &str = concat!("osmtide/", env!("CARGO_PKG_VERSION"));

/// A header's bounding box in 10⁻⁹ degrees, as PBF has it, so that it passes through unchanged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HeaderBounds {
    pub(crate) west: i64,
    pub(crate) east: i64,
    pub(crate) north: i64,
    pub(crate) south: i64,
}

impl From<Bounds> for HeaderBounds {
    fn from(Bounds { min, max }: Bounds) -> Self {
        let [west, south, east, north] = [min.x, min.y, max.x, max.y].map(|units| i64::from(units) * 100);
        Self { west, east, north, south }
    }
}

impl From<HeaderBounds> for Bounds {
    fn from(bounds: HeaderBounds) -> Self {
        let units = |nano: i64| (nano / 100).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        let corner = |x, y| Self::of(Location { x: units(x), y: units(y) });
        corner(bounds.west, bounds.south).union(corner(bounds.east, bounds.north))
    }
}

/// A file's header. Only PBF can hold all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// From `HistoricalInformation` in PBF, from an `osmChange` root in XML, and otherwise from the file's name.
    pub content: Content,
    /// The area that the data covers.
    pub bounds: Option<HeaderBounds>,
    /// The program that wrote the file. When writing, `None` stands for [`GENERATOR`].
    pub generator: Option<String>,
    /// Where the data came from.
    pub source: Option<String>,
    /// The time of the data.
    pub timestamp: Option<Timestamp>,
    /// The last diff in the data.
    pub sequence: Option<Sequence>,
    /// The stream of that diff.
    pub server: Option<StreamUrl>,
    /// The time of the snapshot that a history was started from. It lacks what was replaced or deleted before then.
    pub history_start: Option<Timestamp>,
    /// The claim that the objects are sorted. Never trusted.
    pub sorted: bool,
    /// Whether ways carry the locations of their nodes. Writers go by their format's option instead.
    pub locations_on_ways: bool,
    /// Whether a PBF declares dense nodes. Writers go by their format's option instead.
    pub dense_nodes: bool,
    /// A PBF's optional features. They are never written back, since they may claim what is no longer so.
    pub optional_features: Vec<String>,
}

impl Header {
    /// The header for data derived from this file's: the same content, area, source and start, and no position.
    #[must_use]
    pub fn derived(&self) -> Self {
        let Self { content, bounds, history_start, .. } = *self;
        Self { content, bounds, source: self.source.clone(), history_start, ..Self::default() }
    }

    /// The start of a history that is made of these files: the earliest time from which one has the whole map.
    pub fn joint_start<'a>(headers: impl IntoIterator<Item = &'a Self>) -> Option<Timestamp> {
        let start = |header: &Self| match header.content {
            Content::Snapshot => header.timestamp.map(Some),
            Content::History => Some(header.history_start),
            Content::Changes => None,
        };
        headers.into_iter().filter_map(start).min().flatten()
    }

    /// The position, if all its three parts are there.
    pub fn position(&self) -> Option<Position> {
        Some(Position { server: self.server.clone()?, sequence: self.sequence?, timestamp: self.timestamp? })
    }

    /// Sets all three parts of the position.
    #[must_use]
    pub fn with_position(self, Position { server, sequence, timestamp }: Position) -> Self {
        Self { server: Some(server), sequence: Some(sequence), timestamp: Some(timestamp), ..self }
    }

    /// The fields under osmium's names, sorted.
    pub fn options(&self) -> Vec<(String, String)> {
        let timestamp = self.timestamp.map(String::from);
        let named = [
            ("generator", self.generator.clone()),
            ("osmosis_replication_base_url", self.server.as_ref().map(StreamUrl::to_string)),
            ("osmosis_replication_sequence_number", self.sequence.map(|sequence| sequence.to_string())),
            ("osmosis_replication_timestamp", timestamp.clone()),
            ("pbf_dense_nodes", self.dense_nodes.then(|| "true".to_owned())),
            ("sorting", self.sorted.then(|| "Type_then_ID".to_owned())),
            ("timestamp", timestamp),
        ];
        let features = self.optional_features.iter().enumerate();
        let mut options: Vec<_> =
            features.map(|(n, name)| (format!("pbf_optional_feature_{n}"), name.clone())).collect();
        options.extend(named.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
        options.sort();
        options
    }

    /// Applies one `--output-header`: `KEY=VALUE`, or `KEY!` to copy the field from `input`.
    /// An empty value removes the field.
    pub fn set(&mut self, setting: &str, input: &Self) -> Result<()> {
        let (key, value) = match (setting.split_once('='), setting.strip_suffix('!')) {
            (Some((key, value)), _) => (key, Some(value.to_owned()).filter(|value| !value.is_empty())),
            (None, Some(key)) => {
                (key, input.options().into_iter().find(|option| option.0 == key).map(|option| option.1))
            }
            (None, None) => return Err(Error::usage(format_args!("{setting:?} is neither KEY=VALUE nor KEY!"))),
        };
        let value = value.as_deref();
        match key {
            "generator" => self.generator = value.map(str::to_owned),
            "osmosis_replication_base_url" => self.server = value.map(StreamUrl::new),
            "osmosis_replication_sequence_number" => self.sequence = value.map(str::parse).transpose()?,
            "osmosis_replication_timestamp" | "timestamp" => self.timestamp = value.map(str::parse).transpose()?,
            "history_start" => self.history_start = value.map(str::parse).transpose()?,
            "sorting" => self.sorted = value == Some("Type_then_ID"),
            _ => tracing::warn!("the header field {key:?} is unknown, and is not written"),
        }
        Ok(())
    }
}
