//! Web Mercator, to the bit as osm2pgsql has it, so that the two give equal rows.

use std::f64::consts::{FRAC_PI_4, PI};

use super::{Shape, Xy};

const EARTH_RADIUS: f64 = 6_378_137.0;
/// The map reaches this far from its centre.
pub(crate) const HALF_WORLD: f64 = EARTH_RADIUS * PI;
/// Mercator puts the poles at infinity.
const LAST_LATITUDE: f64 = 89.99;

/// Up to here y is a quotient of two polynomials in the latitude, which is right to a few millimetres.
const APPROXIMATED: f64 = 78.0;
/// Their coefficients, from the highest power down. They are those of libosmium, by which osm2pgsql projects.
const NUMERATOR: [f64; 11] = [
    -3.1112583378460085e-23,
    2.0465852743943268e-19,
    6.4905282018672674e-18,
    -1.9685447939983316e-14,
    -2.2022588158115104e-13,
    5.161753736550945e-10,
    2.5380136069803017e-09,
    -5.144832369722849e-06,
    -9.488867147335777e-06,
    0.017453292518154192,
    0.0,
];
const DENOMINATOR: [f64; 11] = [
    -1.974113606681423e-22,
    -1.2585140312446796e-20,
    4.814148327357235e-17,
    8.687609087017617e-16,
    -2.329874343937754e-12,
    -1.930009478573613e-11,
    4.325160910686418e-08,
    1.7301944508516974e-07,
    -0.0003455467519878634,
    -0.0005436720360108599,
    1.0,
];

impl Shape {
    /// From degrees.
    pub(crate) fn to_mercator(&self) -> Self {
        self.map(&project)
    }
}

fn project([longitude, latitude]: Xy) -> Xy {
    let y = if latitude.abs() <= APPROXIMATED {
        let value = |coefficients: [f64; 11]| coefficients.iter().fold(0.0, |sum, next| sum * latitude + next);
        EARTH_RADIUS * value(NUMERATOR) / value(DENOMINATOR)
    } else {
        // libm gives the same bits on every machine, which the system's library does not.
        let angle = latitude.clamp(-LAST_LATITUDE, LAST_LATITUDE).to_radians();
        EARTH_RADIUS * libm::log(libm::tan(FRAC_PI_4 + angle / 2.0))
    };
    [EARTH_RADIUS * longitude.to_radians(), y]
}
