//! Finding where a region has holes, gaps or parts that its author cannot have meant.

use osmtide_model::{Bounds, Location};

use super::Region;
use super::bands::Bands;

/// Narrower stretches, in units of 10⁻⁷ degrees, come from rounding where rings share a border.
const NARROWEST: f64 = 100.0;
/// About the most edges that are looked at.
const EFFORT: usize = 2_000_000;
/// An edge between two points this far east and west was meant to go the short way.
const NEAR_ANTIMERIDIAN: i32 = 1_500_000_000;

impl Region {
    /// What the region's author should hear, each with a place. Of a very large outline, only a sample is looked at.
    pub fn flaws(&self) -> Vec<String> {
        let Some(outline) = &self.outline else { return Vec::new() };
        let mut overlap = None;
        let mut stray = self.anchors.iter().copied().find(|&anchor| !self.bounds.contains(anchor));
        for y in self.sample_latitudes(outline) {
            for (place, rings) in stretches(outline, y) {
                // An even number of rings around a point puts it outside.
                overlap = overlap.or((rings > 0 && rings % 2 == 0).then_some(place));
                stray = stray.or((rings < 0).then_some(place));
            }
        }
        let overlap = overlap.map(|place| {
            format!(
                "outer rings overlap at {place}, which leaves a hole there; unite them, or give each as a GeoJSON \
                 feature of its own"
            )
        });
        let stray = stray.map(|place| {
            format!(
                "at {place}, a ring crosses itself, or a hole lies outside its outer ring or in another hole; \
                 separate parts must each be an outer ring"
            )
        });
        let wrapped = self.edge_ends().find(|&ends| jumps_antimeridian(ends)).map(|[from, to]| {
            format!("the edge from {from} to {to} goes the long way round the globe; cut the shape at the antimeridian")
        });
        [overlap, stray, wrapped].into_iter().flatten().collect()
    }

    /// Latitudes between those of neighbouring vertices, so that every ring is met if the effort allows.
    fn sample_latitudes(&self, outline: &Bands) -> Vec<i32> {
        let Bounds { min, max } = self.bounds;
        let points = self.features.iter().flatten().flatten().flatten();
        let mut levels = Vec::from_iter(points.map(|point| point.y.clamp(min.y, max.y)));
        levels.sort_unstable();
        levels.dedup();
        let middles = Vec::from_iter(levels.array_windows().map(|&[south, north]| south.midpoint(north)));
        let effort: usize = middles.iter().map(|&y| outline.count_near(y)).sum();
        middles.into_iter().step_by(1 + effort / EFFORT).collect()
    }
}

/// The middle of each stretch between two of a feature's edges at this latitude, with the number of outer rings less
/// the number of holes around it.
fn stretches(outline: &Bands, y: i32) -> Vec<(Location, i32)> {
    let mut crossings = Vec::new();
    for edge in outline.between(y, y).filter(|edge| (edge.from.y > y) != (edge.to.y > y)) {
        let share = (f64::from(y) - f64::from(edge.from.y)) / (f64::from(edge.to.y) - f64::from(edge.from.y));
        let x = f64::from(edge.from.x) + share * (f64::from(edge.to.x) - f64::from(edge.from.x));
        // The inside is on an edge's left, so going east one enters at an edge that falls.
        crossings.push((edge.feature, x, if edge.to.y > y { -1 } else { 1 }));
    }
    crossings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut rings = 0;
    let mut stretches = Vec::new();
    for &[(_, west, step), (_, east, _)] in crossings.array_windows() {
        rings += step;
        if east - west >= NARROWEST {
            stretches.push((Location { x: west.midpoint(east) as i32, y }, rings));
        }
    }
    stretches
}

fn jumps_antimeridian([from, to]: [Location; 2]) -> bool {
    let west = from.x.min(to.x);
    let east = from.x.max(to.x);
    let spans_the_world = west == Bounds::WORLD.min.x && east == Bounds::WORLD.max.x;
    west <= -NEAR_ANTIMERIDIAN && east >= NEAR_ANTIMERIDIAN && !spans_the_world
}
