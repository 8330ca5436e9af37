//! The geometry of a derived element.

use std::collections::BTreeSet;

use osmtide_model::{Bounds, Location};

use crate::shape::{side, surrounds};

#[derive(Clone, Debug)]
pub(crate) enum Figure {
    Point(Location),
    Line(Vec<Location>),
    /// Closed rings.
    Polygon(Vec<Vec<Location>>),
    /// None of the parts is a group.
    Group(Vec<Self>),
}

impl Figure {
    pub const NOTHING: Self = Self::Group(Vec::new());

    pub fn point(lat: Option<f64>, lon: Option<f64>) -> Self {
        let location = lat.zip(lon).and_then(|(lat, lon)| Location::from_degrees(lon, lat).ok());
        location.map_or(Self::NOTHING, Self::Point)
    }

    /// Outer rings come to run counter-clockwise, and holes clockwise.
    pub fn polygon<'a>(lines: impl Iterator<Item = &'a Self>) -> Self {
        let mut rings: Vec<Vec<Location>> = lines.flat_map(Self::runs).map(<[_]>::to_vec).collect();
        rings.retain(|ring| ring.len() > 2);
        for ring in rings.iter_mut().filter(|ring| ring.first() != ring.last()) {
            ring.push(ring[0]);
        }
        for index in 0..rings.len() {
            let is_hole = index > 0 && surrounds(&rings[0], rings[index][0]);
            let area: i128 = rings[index].windows(2).map(|ends| side(rings[index][0], ends[0], ends[1])).sum();
            if (area < 0) != is_hole {
                rings[index].reverse();
            }
        }
        Self::Polygon(rings)
    }

    /// Itself, or the parts of a group.
    pub fn parts(&self) -> &[Self] {
        if let Self::Group(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    /// Each point, line and ring.
    fn runs(&self) -> Vec<&[Location]> {
        match self {
            Self::Point(point) => vec![std::slice::from_ref(point)],
            Self::Line(line) => vec![line],
            Self::Polygon(rings) => rings.iter().map(Vec::as_slice).collect(),
            Self::Group(parts) => parts.iter().flat_map(Self::runs).collect(),
        }
    }

    pub fn points(&self) -> impl Iterator<Item = Location> {
        self.runs().into_iter().flatten().copied()
    }

    pub fn bytes(&self) -> usize {
        self.runs().into_iter().map(|run| size_of::<Self>() + size_of_val(run)).sum()
    }

    pub fn bounds(&self) -> Option<Bounds> {
        Bounds::around(self.points())
    }

    pub fn center(&self) -> Self {
        self.bounds().map_or(Self::NOTHING, |bounds| Self::Point(center_of(bounds)))
    }

    /// Each point and each segment once, in lines that are as long as the order allows.
    pub fn trace(&self) -> Self {
        let mut seen = BTreeSet::new();
        let mut is_new =
            |a: Location, b: Location| seen.insert(((a.x, a.y).min((b.x, b.y)), (a.x, a.y).max((b.x, b.y))));
        let mut parts = Vec::new();
        for run in self.runs() {
            if let &[point] = run {
                parts.extend(is_new(point, point).then_some(Self::Point(point)));
            }
            for ends in run.windows(2).filter(|ends| is_new(ends[0], ends[1])) {
                match parts.last_mut() {
                    Some(Self::Line(line)) if line.last() == Some(&ends[0]) => line.push(ends[1]),
                    _ => parts.push(Self::Line(ends.to_vec())),
                }
            }
        }
        Self::Group(parts)
    }

    /// The convex hull, by the lower and the upper chain of the sorted points.
    pub fn hull(&self) -> Self {
        let mut points: Vec<Location> = self.points().collect();
        points.sort_unstable_by_key(|point| (point.x, point.y));
        points.dedup();
        match points[..] {
            [] => return Self::NOTHING,
            [point] => return Self::Point(point),
            _ => {}
        }
        let mut ring = chain(points.iter().copied());
        ring.pop();
        ring.extend(chain(points.into_iter().rev()));
        Self::Polygon(vec![ring])
    }
}

fn chain(points: impl Iterator<Item = Location>) -> Vec<Location> {
    let mut chain: Vec<Location> = Vec::new();
    for point in points {
        while matches!(chain[..], [.., a, b] if side(a, b, point) <= 0) {
            chain.pop();
        }
        chain.push(point);
    }
    chain
}

/// The middle of a box. Half a unit falls up or down by a binary rounding error, and this one is that of Overpass's answers.
pub(crate) fn center_of(Bounds { min, max }: Bounds) -> Location {
    let middle = |low: i32, high: i32, offset: f64| {
        let sum = i64::from(low) + i64::from(high);
        let degrees = |units: i32| (f64::from(units) + offset * 1e7) / 1e7 - offset;
        let excess = ((degrees(low) + degrees(high)) / 2.0).mul_add(2e7, -(sum as f64));
        ((sum + i64::from(excess > 0.0)) >> 1) as i32
    };
    Location { x: middle(min.x, max.x, 0.0), y: middle(min.y, max.y, 91.0) }
}
