//! Named regions, and which of them a shape meets.

use osmtide_model::{Error, Result};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::geometry::{Envelope, Shape, Srid, Xy, encloses, segments, segments_meet};

/// Answers a query with each row's name and its geometry as EWKB.
pub(crate) type RegionQuery<'a> = dyn FnMut(&str) -> Result<Vec<(String, Vec<u8>)>> + 'a;

/// Where a style says that regions come from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum RegionOrigin {
    Box(String, Envelope),
    Query(String),
}

struct NamedRegion {
    name: String,
    rings: Vec<Vec<Xy>>,
}

pub(crate) struct Locator {
    /// One for each polygon, in the order in which they were added.
    regions: Vec<NamedRegion>,
    boxes: RTree<GeomWithData<Rectangle<Xy>, usize>>,
}

impl Locator {
    pub(crate) fn new(sources: &[RegionOrigin], database: &mut RegionQuery<'_>) -> Result<Self> {
        let mut regions = Vec::new();
        for source in sources {
            match source {
                RegionOrigin::Box(name, Envelope { min, max }) => {
                    let ring = vec![*min, [max[0], min[1]], *max, [min[0], max[1]], *min];
                    regions.push(NamedRegion { name: name.clone(), rings: vec![ring] });
                }
                RegionOrigin::Query(query) => regions.extend(ask(query, database)?),
            }
        }
        let boxes = regions.iter().enumerate().filter_map(|(index, region)| {
            let Envelope { min, max } = Envelope::around(region.rings.iter().flatten().copied())?;
            Some(GeomWithData::new(Rectangle::from_corners(min, max), index))
        });
        Ok(Self { boxes: RTree::bulk_load(boxes.collect()), regions })
    }

    /// The name of each polygon that has a point in common with a shape in degrees, in the order of the regions.
    pub(crate) fn intersecting<'a>(&'a self, shape: &'a Shape) -> impl Iterator<Item = &'a str> {
        shape.envelope().into_iter().flat_map(move |envelope| {
            let near = self.boxes.locate_in_envelope_intersecting(AABB::from_corners(envelope.min, envelope.max));
            let mut near = Vec::from_iter(near.map(|entry| entry.data));
            near.sort_unstable();
            let regions = near.into_iter().map(|index| &self.regions[index]);
            regions.filter(move |region| region.meets(shape, envelope)).map(|region| region.name.as_str())
        })
    }
}

/// The regions of a query, by name, since a database promises no order.
fn ask(query: &str, database: &mut RegionQuery<'_>) -> Result<Vec<NamedRegion>> {
    let mut rows = database(query).map_err(|error| error.at(format_args!("the locator's query {query:?}")))?;
    rows.sort_unstable();
    let mut regions = Vec::new();
    for (name, bytes) in rows {
        let is_area = |shape: &Shape| shape.polygons().count() == shape.members().len();
        let read = Shape::read_ewkb(&bytes).filter(|(shape, srid)| *srid == Srid::Degrees.code() && is_area(shape));
        let Some((shape, _)) = read else {
            return Err(Error::input(format_args!("the region {name:?} of {query:?} is not a polygon in SRID 4326")));
        };
        regions.extend(shape.polygons().map(|rings| NamedRegion { name: name.clone(), rings: rings.to_vec() }));
    }
    Ok(regions)
}

impl NamedRegion {
    /// Unless two edges meet, each of the two is wholly inside or outside the other, and one point tells which.
    fn meets(&self, shape: &Shape, envelope: Envelope) -> bool {
        let meets_shape = |edge: [Xy; 2]| {
            shape.paths().any(|path| match path {
                &[point] => segments_meet(edge, [point, point]),
                _ => segments(path).any(|segment| segments_meet(edge, segment)),
            })
        };
        shape.paths().any(|path| encloses(&self.rings, path[0]))
            || shape.polygons().any(|rings| self.rings.iter().flatten().take(1).any(|&corner| encloses(rings, corner)))
            || self
                .rings
                .iter()
                .flat_map(|ring| segments(ring))
                .any(|edge| envelope.meets_segment(edge) && meets_shape(edge))
    }
}
