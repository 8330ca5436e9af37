//! Reading a region from a file.

use std::path::Path;

use osmtide_formats::{Format, poly, text_file};
use osmtide_geometry::Region;
use osmtide_model::{Error, Result};

/// The region that a box as `W,S,E,N` or a file gives, if either is there.
pub fn choose_region(bbox: Option<&str>, polygon: Option<&Path>) -> Result<Option<Region>> {
    match (bbox, polygon) {
        (Some(_), Some(_)) => Err(Error::input("a region has a `bbox` or a `polygon`, not both")),
        (Some(bbox), None) => bbox.parse().map(Some),
        (None, polygon) => polygon.map(read_region).transpose(),
    }
}

/// The region in an OSM file, which its name tells, or in a `.poly` or GeoJSON file, which its content does.
pub fn read_region(path: &Path) -> Result<Region> {
    if Format::of_path(path).is_some() {
        return crate::osm_region::read(path);
    }
    let bytes = text_file::read_bytes(path, 256)?;
    // Names and labels may be in any encoding, and are not used.
    let text = String::from_utf8_lossy(&bytes);
    let region = if text.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
        Region::from_geojson(&text)
    } else {
        poly::parse(&text).and_then(Region::from_polygons)
    };
    region.map_err(|error| if text.contains('\0') { text_file::not_text(path) } else { error.at(path.display()) })
}
