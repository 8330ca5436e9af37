//! What must hold for any bytes: a parser refuses them or reads them, and what it read comes back from a round trip.
//!
//! `scripts/fuzz` runs each function under libFuzzer.

mod files;
mod pair;
mod splice;

use std::time::Duration;

use osmtide_formats::{Encoding, Format, Reader, StreamState, poly};
use osmtide_geometry::Region;
use osmtide_model::{Body, Meta, Object, ObjectType, TagFilter, format_duration, parse_duration, parse_ids};
use osmtide_store::Point;

pub use crate::pair::pair;
pub use crate::splice::block;

/// Only durations up to this must come back from their text.
const CENTURY: Duration = Duration::from_secs(36_500 * 86_400);

/// A whole PBF.
pub fn pbf(bytes: &[u8]) {
    files::round_trip(bytes, Encoding::Pbf);
}

/// OSM XML or an OsmChange.
pub fn xml(bytes: &[u8]) {
    files::round_trip(bytes, Encoding::Xml);
}

/// OPL.
pub fn opl(bytes: &[u8]) {
    files::round_trip(bytes, Encoding::Opl);
}

/// o5m or o5c, which is only read.
pub fn o5m(bytes: &[u8]) {
    let reader = Reader::new(std::io::Cursor::new(bytes.to_vec()), Format::new(Encoding::O5m), String::new());
    for list in reader.into_iter().flatten().map_while(Result::ok) {
        list.iter().for_each(|object| drop(object.to_object()));
    }
}

/// A list of ids, as `getid` takes it.
pub fn ids(bytes: &[u8]) {
    if let Ok(ids) = parse_ids(&String::from_utf8_lossy(bytes), ObjectType::Node) {
        let text = Vec::from_iter(ids.iter().map(ToString::to_string)).join(" ");
        assert!(ids.is_empty() || parse_ids(&text, ObjectType::Way).unwrap() == ids);
    }
}

/// A state file.
pub fn state(bytes: &[u8]) {
    if let Ok(state) = StreamState::parse(bytes) {
        assert_eq!(StreamState::parse(state.to_string().as_bytes()).unwrap(), state);
    }
}

/// A `.poly` or GeoJSON file.
pub fn region(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(region) = poly::parse(&text).and_then(Region::from_polygons).or_else(|_| Region::from_geojson(&text)) {
        for [corner, _] in region.edge_ends() {
            assert!(!region.contains(corner) || region.bounds().contains(corner));
        }
    }
}

/// A line with a tag, and then lines with tag filters.
pub fn filter(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let mut lines = text.lines();
    let Some((key, value)) = lines.next().and_then(|tag| tag.split_once('=')) else { return };
    let Ok(filter) = TagFilter::new(lines) else { return };
    for body in [Body::Node(None), Body::Way(vec![1, 2, 3, 4, 1]), Body::Relation(Vec::new())] {
        let tags = vec![(key.to_owned(), value.to_owned())];
        let object = Object { id: 1, meta: Meta::default(), user: String::new(), tags, body };
        assert!(!filter.matches_owned(&object) || filter.can_match(object.object_id().kind));
    }
}

/// A query in Overpass QL. A refusal says where the mistake is.
pub fn query(bytes: &[u8]) {
    if let Err(error) = osmtide_query::Query::parse(&String::from_utf8_lossy(bytes), None) {
        assert!(error.to_string().starts_with("line "), "{error}");
    }
}

/// A page of a store.
pub fn page(bytes: &[u8]) {
    if let Some(page) = osmtide_store::recode_page(bytes) {
        assert_eq!(osmtide_store::recode_page(&page), Some(page));
    }
}

/// A short value that a person types: a duration, a time or a point.
pub fn words(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(duration) = parse_duration(&text) {
        assert!(parse_duration(&format_duration(duration)).is_ok_and(|shown| shown <= duration) || duration > CENTURY);
    }
    if let Ok(point) = text.parse::<Point>() {
        assert_eq!(point.to_string().parse::<Point>().unwrap(), point);
    }
}

/// A geometry as PostGIS gives it back.
pub fn ewkb(bytes: &[u8]) {
    if let Some(geometry) = osmtide_style::recode_ewkb(bytes) {
        assert!(osmtide_style::recode_ewkb(&geometry).is_some());
    }
}
