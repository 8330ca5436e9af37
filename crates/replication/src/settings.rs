//! What a replica remembers from one run to the next. Each change is an entry in its ledger.

use osmtide_geometry::Region;
use osmtide_model::{Error, ErrorKind, Location, Result, StreamUrl};
use serde::{Deserialize, Serialize};

use crate::ClaimedPosition;

/// The most points in a remembered polygon, which must fit in one line of the ledger.
const MOST_POINTS: usize = 30_000;

/// The choices that hold until a later entry replaces them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// A catch-up that is under way.
    pub catch_up: Option<CatchUp>,
    /// The region that the replica is kept to.
    pub region: Option<Clip>,
}

impl Settings {
    /// The catch-up that a replica at `claim` is in the middle of.
    pub fn unfinished_catch_up(&self, claim: &ClaimedPosition) -> Option<&CatchUp> {
        self.catch_up.as_ref().filter(|catch_up| claim.server.as_ref().is_some_and(|own| catch_up.via.contains(own)))
    }
}

impl std::fmt::Display for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.catch_up {
            Some(catch_up) => write!(f, "catching up to {}; ", catch_up.server)?,
            None => f.write_str("no catch-up; ")?,
        }
        match &self.region {
            Some(clip) => write!(f, "keeping to {clip}"),
            None => f.write_str("no region"),
        }
    }
}

/// The streams of a catch-up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CatchUp {
    /// The final stream.
    pub server: StreamUrl,
    /// The coarser ones.
    pub via: Vec<StreamUrl>,
    /// The margin at each switch.
    pub wind_back_seconds: u64,
}

/// A region and its margin, in full, so that the ledger alone can account for a clipped replica.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clip {
    /// The box, or the box around the polygons, as `W,S,E,N`.
    pub bbox: String,
    /// How far outside a node may be, in metres.
    pub margin: u32,
    /// Features of polygons of rings of points, in 10⁻⁷ degrees. A box has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub polygons: Vec<Vec<Vec<Vec<[i32; 2]>>>>,
}

impl Clip {
    /// The region, widened by `margin` metres.
    pub fn new(region: &Region, margin: u32) -> Result<Self> {
        let polygons = map_points(region.features(), |&Location { x, y }| [x, y]);
        let points: usize = polygons.iter().flatten().flatten().map(Vec::len).sum();
        if points > MOST_POINTS {
            let message = format!("the polygon has {points} points, and a replica can remember {MOST_POINTS}");
            return Err(Error::new(ErrorKind::Limit, message).with_hint("simplify its outline, and give a margin"));
        }
        Ok(Self { bbox: region.bounds().to_string(), margin, polygons })
    }

    /// The region without its margin.
    pub fn region(&self) -> Result<Region> {
        if self.polygons.is_empty() {
            return self.bbox.parse();
        }
        Region::from_features(map_points(&self.polygons, |&[x, y]| Location { x, y }))
    }
}

impl std::fmt::Display for Clip {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shape = if self.polygons.is_empty() { "the box" } else { "a polygon within" };
        write!(f, "{shape} {}", self.bbox)?;
        if self.margin > 0 { write!(f, " with a margin of {} m", self.margin) } else { Ok(()) }
    }
}

fn map_points<A, B>(features: &[Vec<Vec<Vec<A>>>], convert: impl Fn(&A) -> B) -> Vec<Vec<Vec<Vec<B>>>> {
    let polygon = |rings: &Vec<Vec<A>>| rings.iter().map(|ring| ring.iter().map(&convert).collect()).collect();
    features.iter().map(|polygons| polygons.iter().map(polygon).collect()).collect()
}
