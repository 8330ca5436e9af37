//! Tile expiry: the web Mercator tiles that a step leaves out of date.

mod raster;
mod set;
mod shape;

use std::fmt;
use std::io::Write;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use osmtide_model::{Error, Result};
use osmtide_store::{Action, Change};
use serde::{Deserialize, Serialize};

use self::raster::Raster;
use self::set::TileSet;
use super::{BothStates, Filtered, each_pairs, with_parts};
use crate::Parts;
use crate::features::batch::has_shape;

/// The objects that one thread takes on at a time.
const DRAWN_AT_ONCE: usize = 256;

/// A range of zoom levels, written `14` or `10-16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zooms {
    min: u8,
    max: u8,
}

impl Zooms {
    /// The highest level, where a tile is under 10 m wide.
    pub const LIMIT: u8 = 22;
}

impl FromStr for Zooms {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (min, max) = text.split_once('-').unwrap_or((text, text));
        match (min.parse(), max.parse()) {
            (Ok(min), Ok(max)) if min <= max && max <= Self::LIMIT => Ok(Self { min, max }),
            _ => Err(Error::usage(format_args!(
                "{text:?} is not a zoom level from 0 to {}, or a rising range like 10-16",
                Self::LIMIT
            ))),
        }
    }
}

impl TryFrom<String> for Zooms {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Zooms> for String {
    fn from(zooms: Zooms) -> Self {
        zooms.to_string()
    }
}

impl fmt::Display for Zooms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.min == self.max { self.max.fmt(f) } else { write!(f, "{}-{}", self.min, self.max) }
    }
}

/// Which tiles count as touched.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TileOptions {
    /// Tiles are found at the highest of these levels. The others list their ancestors.
    pub zooms: Zooms,
    /// How far geometry reaches beyond itself, in tiles of the highest level.
    pub buffer: f64,
    /// An area is filled if its box has at most this many tiles of the highest level.
    pub fill_limit: u64,
    /// Of an object whose tags stayed, expire only the segments that differ and the land that it won or lost.
    pub changed_parts: bool,
    /// The most lines in a list.
    pub max_tiles: u64,
}

impl Default for TileOptions {
    fn default() -> Self {
        Self {
            zooms: Zooms { min: 14, max: 14 },
            buffer: 0.1,
            fill_limit: 100_000,
            changed_parts: false,
            max_tiles: 200_000_000,
        }
    }
}

impl TileOptions {
    const BUFFER_LIMIT: f64 = 16.0;

    /// Refuses a buffer that is negative, or so wide that it must have been meant in pixels or metres.
    pub fn check(&self) -> Result<()> {
        if (0.0..=Self::BUFFER_LIMIT).contains(&self.buffer) {
            return Ok(());
        }
        Err(Error::usage(format_args!("the buffer {} is not from 0 to {} tiles", self.buffer, Self::BUFFER_LIMIT))
            .with_hint("it is a share of a tile's side: 32 pixels of 256 are 0.125"))
    }
}

/// Lists the tiles of the old and the new geometry of each object whose tags or geometry changed. `out` should buffer.
///
/// Finding them costs the nodes of those objects and the rows of tiles that they cross, not the number of tiles. Past
/// the most tiles it fails with `ErrorKind::Limit`, before it writes a byte.
pub(super) fn write_tile_list(changes: Filtered<'_>, options: &TileOptions, out: &mut impl Write) -> Result<()> {
    let step = changes.step;
    options.check()?;
    let memory = step.new.buffer_size();
    let set = Mutex::new(TileSet::new(*options, memory));
    let shows = |change: &Change| change.tags_changed || change.geometry_changed;
    each_pairs(step, changes.chunks(), shows, |pairs| {
        // A member that moved expires its own tiles, and the rest of a route looks as it did.
        // A filter can leave that member out, and then the route must tell.
        let matters = |pair: &BothStates<'_>| {
            changes.goes_by_tags() || pair.change.action != Action::Indirect || pair.new.is_some_and(has_shape)
        };
        let pairs = Vec::from_iter(pairs.iter().copied().filter(matters));
        with_parts(step, &pairs, |pairs, parts| draw_all(pairs, parts, &set, options, memory))
    })?;
    set.into_inner().unwrap_or_else(PoisonError::into_inner).write(out)
}

/// Draws on threads of its own. Those of the pool will not do, since the set sorts there while it is locked.
fn draw_all(
    pairs: &[BothStates<'_>],
    parts: &[Parts; 2],
    set: &Mutex<TileSet>,
    options: &TileOptions,
    memory: usize,
) -> Result<()> {
    let shares = pairs.chunks(DRAWN_AT_ONCE);
    let threads = shares.len().min(rayon::current_num_threads());
    let shares = Mutex::new(shares);
    let next_share = || shares.lock().unwrap_or_else(PoisonError::into_inner).next();
    let draw = || {
        let mut raster = Raster::new(set, options, memory);
        let mut lookups = parts.each_ref().map(Parts::lookup);
        for &pair in std::iter::from_fn(next_share).flatten() {
            shape::draw(&mut raster, pair, &mut lookups, options)?;
        }
        raster.flush()
    };
    thread::scope(|scope| {
        // Where the system refuses a thread, the others do its share.
        let others = Vec::from_iter((1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, draw).ok()));
        draw()?;
        others.into_iter().try_for_each(|other| other.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
    })
}
