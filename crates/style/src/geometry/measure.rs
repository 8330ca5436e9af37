//! Areas, lengths, centres and boxes.

use geographiclib_rs::{Geodesic, InverseGeodesic, PolygonArea, Winding};

use super::{HALF_WORLD, Kind, Shape, Srid, Xy, distance, segments};

/// A box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Envelope {
    pub(crate) min: Xy,
    pub(crate) max: Xy,
}

impl Envelope {
    pub(crate) fn around(points: impl IntoIterator<Item = Xy>) -> Option<Self> {
        let boxes = points.into_iter().map(|point| Self { min: point, max: point });
        boxes.reduce(|a, b| Self {
            min: [a.min[0].min(b.min[0]), a.min[1].min(b.min[1])],
            max: [a.max[0].max(b.max[0]), a.max[1].max(b.max[1])],
        })
    }

    pub(crate) fn size(self) -> [f64; 2] {
        [self.max[0] - self.min[0], self.max[1] - self.min[1]]
    }

    pub(crate) fn centre(self) -> Xy {
        [0, 1].map(|axis| (self.min[axis] + self.max[axis]) / 2.0)
    }

    pub(crate) fn meets_segment(self, [a, b]: [Xy; 2]) -> bool {
        (0..2).all(|axis| a[axis].min(b[axis]) <= self.max[axis] && a[axis].max(b[axis]) >= self.min[axis])
    }
}

impl Shape {
    pub(crate) fn envelope(&self) -> Option<Envelope> {
        Envelope::around(self.paths().flatten().copied())
    }

    pub(crate) fn area(&self) -> f64 {
        // The order of the sum decides the last bits, and this one gives osm2pgsql's.
        let ring_area = |ring: &Vec<Xy>| total(segments(ring).rev().map(|[b, a]| (a[0] + b[0]) * (a[1] - b[1]))) / 2.0;
        total(self.polygons().map(|rings| total(rings.iter().map(ring_area)))).abs()
    }

    pub(crate) fn length(&self) -> f64 {
        total(self.lines().flat_map(segments).map(|[a, b]| distance(a, b)))
    }

    /// In square metres on the ellipsoid, of a shape in degrees.
    pub(crate) fn spherical_area(&self) -> f64 {
        let earth = Geodesic::wgs84();
        let ring_area = |ring: &Vec<Xy>| {
            let mut area = PolygonArea::new(&earth, Winding::CounterClockwise);
            ring[1..].iter().for_each(|&[longitude, latitude]| area.add_point(latitude, longitude));
            area.compute(true).1
        };
        total(self.polygons().flatten().map(ring_area)).abs()
    }

    /// In metres on the ellipsoid, of a shape in degrees.
    pub(crate) fn spherical_length(&self) -> f64 {
        let earth = Geodesic::wgs84();
        total(self.lines().flat_map(segments).map(|[a, b]| earth.inverse(a[1], a[0], b[1], b[0])))
    }

    /// The centre of mass of the members that have the most dimensions.
    pub(crate) fn centroid(&self) -> Self {
        let Some(&origin) = self.paths().flatten().next() else { return Self::Null };
        let triangles = self.polygons().flatten().flat_map(|ring| segments(ring)).map(|ends| {
            let [a, b] = ends.map(|end| [end[0] - origin[0], end[1] - origin[1]]);
            ([(a[0] + b[0]) / 3.0, (a[1] + b[1]) / 3.0], a[0] * b[1] - b[0] * a[1])
        });
        let middles =
            self.lines().flat_map(segments).map(|[a, b]| (Envelope { min: a, max: b }.centre(), distance(a, b)));
        let points = self.members().iter().filter(|member| member.kind() == Some(Kind::Point));
        let centre = mean(triangles)
            .map(|centre| [centre[0] + origin[0], centre[1] + origin[1]])
            .or_else(|| mean(middles))
            .or_else(|| mean(points.flat_map(Self::paths).map(|path| (path[0], 1.0))));
        centre.map_or(Self::Null, Self::Point)
    }

    /// How far along a Hilbert curve through the world the middle of its box is.
    pub(crate) fn place(&self, srid: Srid) -> u64 {
        let Some(envelope) = self.envelope() else { return 0 };
        let reach = if srid == Srid::Degrees { 180.0 } else { HALF_WORLD };
        osmtide_geometry::hilbert_place(envelope.centre(), reach)
    }
}

/// `sum`, but 0 and not -0 for nothing.
fn total(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |sum, value| sum + value)
}

fn mean(weighted: impl Iterator<Item = (Xy, f64)>) -> Option<Xy> {
    let [x, y, weight] = weighted
        .fold([0.0; 3], |[x, y, sum], (point, weight)| [x + point[0] * weight, y + point[1] * weight, sum + weight]);
    (weight != 0.0).then(|| [x / weight, y / weight])
}
