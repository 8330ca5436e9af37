//! Reading a region from a file.

use std::path::Path;

use osmtide_formats::{Encoding, Format, Looks, poly, text_file};
use osmtide_geometry::Region;
use osmtide_model::{Error, Result, warn_once};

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
    // What was pasted before GeoJSON, such as a comment, is a fault in that format.
    let looks = Looks::of(&bytes).or_else(|| text.contains("\"coordinates\"").then_some(Looks::Json));
    let region = match looks {
        Some(Looks::Json) => Region::from_geojson(&text),
        _ => poly::parse(&text).and_then(Region::from_polygons),
    };
    let region = region.map_err(|error| match looks {
        // The name in a .poly file can look like anything.
        Some(Looks::Json | Looks::Osm(Encoding::Opl)) => error.at(path.display()),
        Some(Looks::Osm(encoding)) => Error::input(format_args!("{} is {}", path.display(), encoding.name()))
            .with_hint(format_args!("to take the region from its areas, end its name in .{}", encoding.ending())),
        Some(other) => other.refuse("a .poly or GeoJSON file").at(path.display()),
        None if text.contains('\0') => text_file::not_text(path),
        None => error.at(path.display()),
    })?;
    region.flaws().into_iter().for_each(|flaw| warn_once(format!("{}: {flaw}", path.display())));
    Ok(region)
}
