//! Universal Transverse Mercator, by Krüger's series to the fourth order.
//!
//! The ellipsoid is that of WGS 84. That of ETRS89 would move no point by more than a fifth of a millimetre.

use libm::{atan2, atanh, cos, cosh, hypot, sin, sinh};
use osmtide_geometry::{EQUATOR_RADIUS, FLATTENING};

use super::{Shape, Xy};

const SCALE: f64 = 0.9996;
const FALSE_EASTING: f64 = 500_000.0;
const SOUTHERN_FALSE_NORTHING: f64 = 10_000_000.0;
/// In radii east or west of the zone. Further out the series is off by centimetres, and soon by much more.
const REACH: f64 = 1.2;

/// A zone, by its EPSG code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Zone(u32);

impl Zone {
    /// The zones of ETRS89, and those of WGS 84 in the north and in the south.
    pub(super) fn from_code(code: u32) -> Option<Self> {
        matches!(code, 25828..=25837 | 32601..=32660 | 32701..=32760).then_some(Self(code))
    }

    pub(super) fn code(self) -> u32 {
        self.0
    }

    /// Null if a point is out of the zone's reach.
    pub(super) fn project(self, shape: &Shape) -> Shape {
        let projected = shape.map(&|point| self.place(point).unwrap_or([f64::NAN; 2]));
        let is_whole = projected.paths().flatten().all(|[x, _]| x.is_finite());
        if is_whole { projected } else { Shape::Null }
    }

    fn place(self, [longitude, latitude]: Xy) -> Option<Xy> {
        let meridian = f64::from(self.0 % 100) * 6.0 - 183.0;
        let turn = (longitude - meridian).to_radians();
        let eccentricity = (FLATTENING * (2.0 - FLATTENING)).sqrt();
        let sine = sin(latitude.to_radians());
        let conformal_tangent = sinh(atanh(sine) - eccentricity * atanh(eccentricity * sine));

        // On a sphere first.
        let north = atan2(conformal_tangent, cos(turn));
        let east = atanh(sin(turn) / hypot(conformal_tangent, 1.0));
        if east.abs() > REACH {
            return None;
        }

        let n = FLATTENING / (2.0 - FLATTENING);
        let weights = [
            n / 2.0 - 2.0 / 3.0 * n.powi(2) + 5.0 / 16.0 * n.powi(3) + 41.0 / 180.0 * n.powi(4),
            13.0 / 48.0 * n.powi(2) - 3.0 / 5.0 * n.powi(3) + 557.0 / 1440.0 * n.powi(4),
            61.0 / 240.0 * n.powi(3) - 103.0 / 140.0 * n.powi(4),
            49561.0 / 161_280.0 * n.powi(4),
        ];
        let mut x = east;
        let mut y = north;
        for (weight, order) in weights.into_iter().zip([2.0, 4.0, 6.0, 8.0]) {
            x += weight * cos(order * north) * sinh(order * east);
            y += weight * sin(order * north) * cosh(order * east);
        }

        let radius = SCALE * EQUATOR_RADIUS / (1.0 + n) * (1.0 + n.powi(2) / 4.0 + n.powi(4) / 64.0);
        let false_northing = if self.0 > 32700 { SOUTHERN_FALSE_NORTHING } else { 0.0 };
        Some([FALSE_EASTING + radius * x, false_northing + radius * y])
    }
}
