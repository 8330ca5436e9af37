//! The partitions of a graph: the tiles of a zoom level, or a user's polygons.

use std::f64::consts::PI;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use osmtide_formats::Digest;
use osmtide_formats::text_file;
use osmtide_geometry::Region;
use osmtide_model::{Bounds, Error, Location, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The side of a square of the index of polygons is 2²³ units, or 0.84 degrees.
const SQUARE_BITS: u32 = 23;

/// One partition: a tile's x and y, or a polygon's index and 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Partition(u32, u32);

/// What a manifest says of its partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scheme {
    Zoom(u8),
    /// The hash of their ids and outlines.
    Polygons(Digest),
}

#[derive(Clone, Debug)]
struct Polygon {
    id: String,
    region: Region,
    outline: Value,
}

/// A way to give each point at most one home.
#[derive(Clone, Debug)]
pub struct Partitions {
    pub(crate) scheme: Scheme,
    polygons: Vec<Polygon>,
    /// The polygons whose bounds meet each square, in the file's order.
    squares: HashMap<(i32, i32), Vec<u32>>,
}

impl Partitions {
    /// The zoom that is used unless another is given.
    pub const DEFAULT_ZOOM: u8 = 12;
    /// The highest zoom.
    pub const MAX_ZOOM: u8 = 18;

    /// The web map's tiles. Those at the top and the bottom reach to the poles.
    pub fn tiles(zoom: u8) -> Result<Self> {
        if zoom > Self::MAX_ZOOM {
            return Err(Error::usage(format_args!("zoom {zoom} is not from 0 to {}", Self::MAX_ZOOM)));
        }
        Ok(Self { scheme: Scheme::Zoom(zoom), polygons: Vec::new(), squares: HashMap::default() })
    }

    /// The features of a GeoJSON file. Where they overlap, the first has the point.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&text_file::read(path, 256)?).map_err(|error| error.at(path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let hint = "give a GeoJSON FeatureCollection of polygons, each with an id or a name";
        let root: Value = serde_json::from_str(text)
            .map_err(|error| Error::input(format_args!("not JSON: {error}")).with_hint(hint))?;
        let features = root["features"].as_array().map_or(std::slice::from_ref(&root), Vec::as_slice);
        let mut polygons = Vec::new();
        let mut ids = HashSet::default();
        let mut hasher = blake3::Hasher::new();
        let mut squares = HashMap::<_, Vec<u32>>::default();
        for (index, feature) in (0..).zip(features) {
            let outline = feature.get("geometry").unwrap_or(feature).clone();
            let region = Region::from_geojson(&outline.to_string());
            let region = region.map_err(|error| error.at(format_args!("feature {}", index + 1)))?;
            let names = [&feature["id"], &feature["properties"]["id"], &feature["properties"]["name"]];
            let name = |name: &Value| name.as_str().map(String::from).or(name.as_number().map(ToString::to_string));
            let id = names.into_iter().find_map(name).unwrap_or_else(|| (index + 1).to_string());
            if !ids.insert(id.clone()) {
                return Err(
                    Error::input(format_args!("two features are named {id:?}")).with_hint("give each its own id")
                );
            }
            hasher.update(json!([id, outline["coordinates"]]).to_string().as_bytes());
            let (west, south) = square(region.bounds().min);
            let (east, north) = square(region.bounds().max);
            for square in (west..=east).flat_map(|x| (south..=north).map(move |y| (x, y))) {
                squares.entry(square).or_default().push(index);
            }
            polygons.push(Polygon { id, region, outline });
        }
        if polygons.is_empty() {
            return Err(Error::input("there is no feature").with_hint(hint));
        }
        Ok(Self { scheme: Scheme::Polygons(Digest(hasher.finalize().into())), polygons, squares })
    }

    /// The partition of a point on the globe.
    pub(crate) fn home(&self, point: Location) -> Option<Partition> {
        let Scheme::Zoom(zoom) = self.scheme else {
            let mut near = self.squares.get(&square(point))?.iter();
            return near.find(|&&at| self.polygons[at as usize].region.contains(point)).map(|&at| Partition(at, 0));
        };
        let side = f64::from(1_u32 << zoom);
        let shares = [point.lon() / 360.0 + 0.5, 0.5 - point.lat().to_radians().sin().atanh() / (2.0 * PI)];
        let [x, y] = shares.map(|share| (share * side).clamp(0.0, side - 1.0) as u32);
        Some(Partition(x, y))
    }

    /// `ZOOM/X/Y`, or the polygon's name.
    pub(crate) fn id(&self, Partition(x, y): Partition) -> String {
        match self.scheme {
            Scheme::Zoom(zoom) => format!("{zoom}/{x}/{y}"),
            Scheme::Polygons(_) => self.polygons[x as usize].id.clone(),
        }
    }

    /// The partition of an [id](Self::id).
    pub(crate) fn find(&self, id: &str) -> Option<Partition> {
        let Scheme::Zoom(_) = self.scheme else {
            return self.polygons.iter().position(|polygon| polygon.id == id).map(|at| Partition(at as u32, 0));
        };
        let (x, y) = id.split_once('/')?.1.split_once('/')?;
        Some(Partition(x.parse().ok()?, y.parse().ok()?))
    }

    /// The ids of the tiles that come within so many degrees of latitude of a point.
    pub(crate) fn tiles_around(&self, point: Location, degrees: f64) -> Vec<String> {
        let across = degrees / point.lat().to_radians().cos().max(0.01);
        let corner = |sign: f64| {
            let lon = (point.lon() + sign * across).clamp(-180.0, 180.0);
            let lat = (point.lat() - sign * degrees).clamp(-90.0, 90.0);
            self.home(Location::from_degrees(lon, lat).ok()?)
        };
        let Some((Partition(west, north), Partition(east, south))) = corner(-1.0).zip(corner(1.0)) else {
            return Vec::new();
        };
        (west..=east).flat_map(|x| (north..=south).map(move |y| self.id(Partition(x, y)))).collect()
    }

    /// A box around all points whose home it is.
    pub(crate) fn bounds(&self, Partition(x, y): Partition) -> Bounds {
        let Scheme::Zoom(zoom) = self.scheme else { return self.polygons[x as usize].region.bounds() };
        let side = f64::from(1_u32 << zoom);
        // The margin covers the rounding of `home`.
        let corner = |x: f64, y: f64, margin: f64| {
            let lat = (PI * (1.0 - 2.0 * y / side)).sinh().atan().to_degrees();
            let lat = if y == 0.0 || y == side { 90_f64.copysign(lat) } else { lat };
            let units = |degrees: f64, most: f64| ((degrees + margin).clamp(-most, most) * 1e7) as i32;
            Location { x: units(x / side * 360.0 - 180.0, 180.0), y: units(lat, 90.0) }
        };
        let x = f64::from(x);
        let y = f64::from(y);
        Bounds { min: corner(x, y + 1.0, -2e-7), max: corner(x + 1.0, y, 2e-7) }
    }

    /// Its GeoJSON geometry.
    pub(crate) fn outline(&self, partition: Partition) -> Value {
        if let Scheme::Polygons(_) = self.scheme {
            return self.polygons[partition.0 as usize].outline.clone();
        }
        let Bounds { min, max } = self.bounds(partition);
        let ring = [(min, min), (max, min), (max, max), (min, max), (min, min)].map(|(x, y)| [x.lon(), y.lat()]);
        json!({ "type": "Polygon", "coordinates": [ring] })
    }
}

impl Default for Partitions {
    fn default() -> Self {
        Self::tiles(Self::DEFAULT_ZOOM).expect("a valid zoom")
    }
}

fn square(point: Location) -> (i32, i32) {
    (point.x >> SQUARE_BITS, point.y >> SQUARE_BITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_has_its_usual_number_and_bounds_that_hold_its_points() {
        let tiles = Partitions::tiles(13).unwrap();
        let home = |lon, lat| tiles.home(Location::from_degrees(lon, lat).unwrap()).unwrap();
        assert_eq!(tiles.id(home(13.377, 52.516)), "13/4400/2686");
        for (lon, lat) in [(180.0, 90.0), (-180.0, -90.0), (0.0, 0.0), (45.0, 66.513_260_4), (-0.000_000_1, 85.06)] {
            assert!(tiles.bounds(home(lon, lat)).contains(Location::from_degrees(lon, lat).unwrap()), "{lon} {lat}");
        }
    }
}
