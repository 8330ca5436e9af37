//! Whether a point is within a distance of a region.

use osmtide_model::{Bounds, Location};

use super::Region;

/// The metres in 10⁻⁷ degrees of a great circle, on a sphere of the earth's mean radius.
const METRES_PER_UNIT: f64 = 0.011_119_508;
const FULL_TURN: f64 = 360e7;

impl Region {
    /// Whether the point is in the region, or at most `metres` from it.
    ///
    /// The earth is taken to be flat around the point, which is close enough for some tens of kilometres.
    pub fn is_near(&self, point: Location, metres: u32) -> bool {
        let sides = [0.0, FULL_TURN, -FULL_TURN];
        self.contains(point)
            || (metres > 0 && sides.into_iter().any(|turn| self.reaches(point, turn, f64::from(metres))))
    }

    /// `turn` moves the point round the globe, so that it meets a region on the other side of the antimeridian.
    fn reaches(&self, point: Location, turn: f64, metres: f64) -> bool {
        let Bounds { min, max } = self.bounds;
        let reach = metres / METRES_PER_UNIT;
        let x = f64::from(point.x) + turn;
        let y = f64::from(point.y);
        let squeeze = point.lat().to_radians().cos().abs();
        let offset = |other: Location| [(f64::from(other.x) - x) * squeeze, f64::from(other.y) - y];
        let [west, south] = offset(min);
        let [east, north] = offset(max);
        if west.max(-east).max(0.0).hypot(south.max(-north).max(0.0)) > reach {
            return false;
        }
        self.outline.as_ref().is_none_or(|outline| {
            let [south, north] = [y - reach, y + reach].map(|latitude| (latitude as i32).clamp(min.y, max.y));
            outline.between(south, north).any(|edge| distance_from_origin(offset(edge.from), offset(edge.to)) <= reach)
        })
    }
}

fn distance_from_origin([x, y]: [f64; 2], to: [f64; 2]) -> f64 {
    let dx = to[0] - x;
    let dy = to[1] - y;
    let along = (-(x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    (x + along * dx).hypot(y + along * dy)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(lon: f64, lat: f64) -> Location {
        Location::from_degrees(lon, lat).unwrap()
    }

    #[test]
    fn the_distance_is_to_the_outline_and_in_metres() {
        let triangle = Region::from_polygons(vec![vec![vec![at(0.0, 60.0), at(2.0, 60.0), at(0.0, 61.0)]]]).unwrap();
        // A hundredth of a degree is 1,112 m to the south, and half of that to the west.
        for (point, metres) in [(at(1.0, 59.99), 1112), (at(-0.01, 60.000_1), 556)] {
            assert!(triangle.is_near(point, metres + 1) && !triangle.is_near(point, metres - 1), "{point}");
        }
        assert!(!triangle.is_near(at(1.9, 60.9), 10_000), "it is in the bounds, and far from the outline");
    }

    #[test]
    fn a_margin_reaches_across_the_antimeridian() {
        let region: Region = "179,0,180,1".parse().unwrap();
        assert!(region.is_near(at(-179.99, 0.5), 1113) && !region.is_near(at(-179.99, 0.5), 1111));
    }
}
