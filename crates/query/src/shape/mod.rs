//! The places that filters name: boxes, surroundings and areas.

mod around;
mod polygon;

use osmtide_model::{Bounds, Location};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

pub(crate) use self::around::{Around, metres};
pub(crate) use self::polygon::{Polygon, Polygons, surrounds};

/// About the bytes that an entry of a [`BoxTree`] takes, also while the tree is built.
pub(crate) const ENTRY_BYTES: usize = 160;

pub(crate) enum SpatialTest {
    Boxes(Vec<Bounds>),
    Around(Around),
    Polygons(Polygons),
}

impl SpatialTest {
    /// Boxes that cover it.
    pub fn boxes(&self) -> Vec<Bounds> {
        match self {
            Self::Boxes(boxes) => boxes.clone(),
            Self::Around(around) => around.pieces.cover(),
            Self::Polygons(polygons) => polygons.tree.cover(),
        }
    }

    /// Whether something within these bounds meets it, if the bounds alone tell.
    pub fn verdict(&self, bounds: Bounds) -> Option<bool> {
        let is_near = match self {
            Self::Boxes(boxes) if boxes.iter().any(|&own| own.union(bounds) == own) => return Some(true),
            Self::Boxes(boxes) => boxes.iter().any(|own| own.intersects(bounds)),
            Self::Around(around) => around.pieces.meeting(bounds).next().is_some(),
            Self::Polygons(polygons) => return polygons.verdict(bounds),
        };
        (!is_near).then_some(false)
    }

    pub fn has_point(&self, point: Location) -> bool {
        match self {
            Self::Boxes(boxes) => boxes.iter().any(|own| own.contains(point)),
            Self::Around(around) => around.reaches([point, point]),
            Self::Polygons(polygons) => polygons.has_point(point),
        }
    }

    pub fn is_drawn_by(&self, way: i64) -> bool {
        matches!(self, Self::Polygons(polygons) if polygons.ways.binary_search(&way).is_ok())
    }

    pub fn meets_segment(&self, ends: [Location; 2]) -> bool {
        match self {
            Self::Boxes(boxes) => boxes.iter().any(|&own| box_meets(own, ends)),
            Self::Around(around) => around.reaches(ends),
            Self::Polygons(polygons) => polygons.meets_segment(ends),
        }
    }
}

/// The segments of a line, those at a missing node aside. A point without a neighbour is a segment of its own.
pub(crate) fn segments(line: &[Option<Location>]) -> impl Iterator<Item = [Location; 2]> {
    line.split(Option::is_none).flat_map(|run| {
        let pairs = run.windows(run.len().clamp(1, 2));
        pairs.filter_map(|ends| Some([ends[0]?, ends[ends.len() - 1]?]))
    })
}

pub(crate) fn bounds_of([a, b]: [Location; 2]) -> Bounds {
    Bounds::of(a).union(Bounds::of(b))
}

/// Above 0 if `point` is on the left of the line from `a` to `b`, and 0 if it is on it.
pub(crate) fn side(a: Location, b: Location, point: Location) -> i128 {
    let step = |from: i32, to: i32| i128::from(to) - i128::from(from);
    step(a.x, b.x) * step(a.y, point.y) - step(a.y, b.y) * step(a.x, point.x)
}

pub(crate) fn box_meets(bounds: Bounds, [a, b]: [Location; 2]) -> bool {
    let Bounds { min, max } = bounds;
    let corners = [min, max, Location { x: min.x, y: max.y }, Location { x: max.x, y: min.y }];
    bounds.intersects(bounds_of([a, b])) && {
        let sides = corners.map(|corner| side(a, b, corner).signum());
        sides != [1; 4] && sides != [-1; 4]
    }
}

/// Things that are found by their boxes.
pub(crate) struct BoxTree<T>(RTree<GeomWithData<Rectangle<[f64; 2]>, T>>);

impl<T> BoxTree<T> {
    fn new(items: impl IntoIterator<Item = (Bounds, T)>) -> Self {
        let entry = |(bounds, item)| GeomWithData::new(Rectangle::from_aabb(envelope(bounds)), item);
        Self(RTree::bulk_load(items.into_iter().map(entry).collect()))
    }

    fn meeting(&self, bounds: Bounds) -> impl Iterator<Item = &T> {
        self.0.locate_in_envelope_intersecting(envelope(bounds)).map(|entry| &entry.data)
    }

    /// Fewer boxes that cover all: one for those that start in each square of about 1.5 km.
    fn cover(&self) -> Vec<Bounds> {
        let mut squares = std::collections::BTreeMap::<_, Bounds>::new();
        for entry in self.0.iter() {
            let [min, max] =
                [entry.geom().lower(), entry.geom().upper()].map(|[x, y]| Location { x: x as i32, y: y as i32 });
            let bounds = Bounds { min, max };
            squares.entry((min.x >> 17, min.y >> 17)).and_modify(|all| *all = all.union(bounds)).or_insert(bounds);
        }
        squares.into_values().collect()
    }
}

fn envelope(Bounds { min, max }: Bounds) -> AABB<[f64; 2]> {
    AABB::from_corners([min.x.into(), min.y.into()], [max.x.into(), max.y.into()])
}
