//! A part of the globe to cut data by.

mod bands;
mod flaws;
mod geojson;
mod intersects;
mod near;

use std::str::FromStr;

use osmtide_model::{Bounds, Coordinate, Error, Location, Result};

use self::bands::{Bands, RingSide};
use crate::segment::double_area;

/// Polygons as region files list them: each an outer ring, then its holes.
type Polygons = Vec<Vec<Vec<Location>>>;

/// A box or polygons. It decides every point as `osmium extract` does, so that both cut the same extract.
///
/// ```
/// use osmtide_geometry::Region;
/// use osmtide_model::Location;
///
/// let monaco: Region = "7.40,43.72,7.44,43.76".parse()?;
/// assert!(monaco.contains(Location::from_degrees(7.42, 43.73)?));
/// # Ok::<(), osmtide_model::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Region {
    bounds: Bounds,
    /// A box has none.
    outline: Option<Bands>,
    /// One point of each ring.
    anchors: Vec<Location>,
    features: Vec<Polygons>,
}

impl Region {
    /// The region of polygons, each an outer ring and then its holes, as a `.poly` file gives them.
    ///
    /// Rings may be open and run either way. They need not be valid: a point is inside if an odd number surround it.
    pub fn from_polygons(polygons: Vec<Vec<Vec<Location>>>) -> Result<Self> {
        Self::from_features(vec![polygons])
    }

    /// The region of a GeoJSON Polygon or MultiPolygon, of a Feature with one, or of all in a FeatureCollection.
    pub fn from_geojson(text: &str) -> Result<Self> {
        Self::from_features(geojson::parse(text)?)
    }

    /// The region of several features, each with its polygons. A point is inside if it is in any feature.
    pub fn from_features(features: Vec<Polygons>) -> Result<Self> {
        let outer_rings = features.iter().flatten().filter_map(|rings| rings.first());
        let bounds = Bounds::around(outer_rings.flatten().copied()).ok_or_else(|| {
            Error::input("the region has no polygon").with_hint("give at least one ring of three or more points")
        })?;
        let mut edges = Vec::new();
        let mut anchors = Vec::new();
        for (feature, polygons) in features.iter().cloned().enumerate() {
            for (index, ring) in polygons.into_iter().flat_map(|rings| rings.into_iter().enumerate()) {
                let ring = close_and_orient(ring, index > 0)?;
                anchors.push(ring[0]);
                edges.extend(ring.array_windows().map(|&[from, to]| RingSide { from, to, feature }));
            }
        }
        Ok(Self { bounds, outline: Some(Bands::new(&edges, bounds)), anchors, features })
    }

    /// The smallest box around the region.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// What [`Self::from_features`] makes the same region of. A box has none.
    pub fn features(&self) -> &[Polygons] {
        &self.features
    }

    /// Whether the region is its [`Self::bounds`], having been given as a box.
    pub fn is_box(&self) -> bool {
        self.outline.is_none()
    }

    /// The ends of each edge of the outline, in no order and with repeats. A box has none.
    pub fn edge_ends(&self) -> impl Iterator<Item = [Location; 2]> {
        let edges = self.outline.iter().flat_map(|outline| outline.between(self.bounds.min.y, self.bounds.max.y));
        edges.map(|edge| [edge.from, edge.to])
    }

    /// Whether the point is in the region. It costs about the number of edges at the point's latitude.
    ///
    /// A box includes its edges. So does a polygon, but for those that run due east or west with the inside to their
    /// south. Vertices are always included.
    #[inline]
    pub fn contains(&self, point: Location) -> bool {
        self.bounds.contains(point) && self.outline.as_ref().is_none_or(|outline| outline.contains(point))
    }
}

/// Puts the inside on the left of each edge, which settles the points that lie exactly on one.
fn close_and_orient(mut ring: Vec<Location>, is_hole: bool) -> Result<Vec<Location>> {
    for point in &ring {
        Location::from_degrees(point.lon(), point.lat())?;
    }
    if ring.first() != ring.last() {
        ring.push(ring[0]);
    }
    ring.dedup();
    if ring.len() < 4 {
        let place = ring.first().map(|point| format!(" at {point}")).unwrap_or_default();
        return Err(Error::input(format_args!("a ring{place} has fewer than three points")).with_hint("remove it"));
    }
    if (double_area(&ring) > 0) == is_hole {
        ring.reverse();
    }
    Ok(ring)
}

impl From<Bounds> for Region {
    fn from(bounds: Bounds) -> Self {
        Self { bounds, outline: None, anchors: vec![bounds.min], features: Vec::new() }
    }
}

/// Reads a box, `W,S,E,N` in degrees, or from a northern corner to the opposite one.
/// From the south-east to the north-west is refused, since that is how others write a box across the antimeridian.
impl FromStr for Region {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |fault: &dyn std::fmt::Display| {
            Error::usage(format_args!("box {text:?}: {fault}"))
                .with_hint("write west,south,east,north in degrees, as in 7.40,43.72,7.44,43.76")
        };
        let inner = text.trim().trim_matches(['[', ']', '(', ')']).trim();
        let words: Vec<&str> =
            if inner.contains(',') { inner.split(',').collect() } else { inner.split_whitespace().collect() };
        let numbers = words.into_iter().map(|number| number.trim().parse().map(|Coordinate(units)| units));
        let numbers = numbers.collect::<Result<Vec<i32>>>().map_err(|error| refuse(&error))?;
        let [west, south, east, north] = numbers[..] else {
            return Err(refuse(&format_args!("a box has 4 numbers, not {}", numbers.len())));
        };
        let min = Location { x: west, y: south };
        let max = Location { x: east, y: north };
        if let Some(corner) = [min, max].into_iter().find(|corner| !corner.is_valid()) {
            Err(refuse(&format_args!("the corner {corner} is not on the globe")))
        } else if south > north {
            Ok(Bounds::of(min).union(Bounds::of(max)).into())
        } else if west > east {
            Err(refuse(&"west is greater than east")
                .with_hint("swap them, or to cross the antimeridian give a polygon with a part on each side"))
        } else {
            Ok(Bounds { min, max }.into())
        }
    }
}
