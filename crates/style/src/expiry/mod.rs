//! The tiles that the rows which come and go leave out of date.

mod drawing;

use std::collections::BTreeMap;
use std::fmt;

use osmtide_model::{Error, IdSet, ObjectId, Result};
use roaring::RoaringTreemap;

use self::drawing::{Drawing, TooMany};
use crate::geometry::{Shape, Xy, segments};
use crate::{Definition, Form, Row};

pub(crate) const HIGHEST_ZOOM: u8 = 20;

/// A list of expired tiles, in a file, a table or both.
#[derive(Clone, Debug, PartialEq)]
pub struct ExpireOutput {
    /// The file that it is appended to.
    pub filename: Option<String>,
    /// The schema of the table.
    pub schema: String,
    /// The table.
    pub table: Option<String>,
    pub(crate) min_zoom: u8,
    pub(crate) max_zoom: u8,
    /// A geometry that touches more tiles of the highest zoom level expires none.
    pub(crate) max_tiles_geometry: u64,
    /// No more than these are expired in one step.
    pub(crate) max_tiles_overall: u64,
}

/// How one column feeds one output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Expiry {
    pub(crate) output: usize,
    /// A share of a tile's side.
    pub(crate) buffer: f64,
    /// Of a polygon whose box has a longer side than this, only the boundary counts.
    pub(crate) fill_limit: f64,
    /// Whether an object that only changed shape expires only the parts that differ.
    pub(crate) by_difference: bool,
}

/// One tile. It is displayed as `zoom/x/y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tile {
    /// Its zoom level.
    pub zoom: u8,
    /// Its column, from the west.
    pub x: u32,
    /// Its row, from the north.
    pub y: u32,
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.zoom, self.x, self.y)
    }
}

/// The tiles of one output at its highest zoom level, each as its row above its column.
#[derive(Default)]
struct Tiles {
    set: RoaringTreemap,
    count: u64,
    is_full: bool,
}

/// The tiles of every output, over one step.
pub struct ExpiredTiles<'a> {
    definition: &'a Definition,
    outputs: Vec<Tiles>,
    /// The objects that have changed only through their nodes or members.
    reshaped: IdSet,
    /// Their old and new shapes, by table, filled column and object, where the difference is wanted.
    shapes: BTreeMap<(usize, usize, ObjectId), Vec<Shape>>,
}

impl<'a> ExpiredTiles<'a> {
    /// None yet.
    pub fn new(definition: &'a Definition) -> Self {
        let outputs = definition.expire_outputs.iter().map(|_| Tiles::default()).collect();
        Self { definition, outputs, reshaped: IdSet::default(), shapes: BTreeMap::new() }
    }

    /// Says which objects have changed only through their nodes or members.
    pub fn set_reshaped(&mut self, reshaped: IdSet) {
        self.reshaped = reshaped;
    }

    /// Takes in a row that is added to a table.
    pub fn add_row(&mut self, table: usize, row: Row<'_>, form: Form) -> Result<()> {
        let columns = self.definition.tables[table].filled_columns();
        for (index, (column, field)) in columns.zip(Row::fields_of(row.bytes)).enumerate() {
            match field.filter(|_| column.expires()) {
                Some(ewkb) if form == Form::Binary => self.add(table, index, row.object, ewkb)?,
                Some(digits) => self.add(table, index, row.object, &hex::decode(digits).map_err(Error::input)?)?,
                None => {}
            }
        }
        Ok(())
    }

    /// Takes in a geometry that a table loses or gains. `column` counts the filled columns.
    pub fn add(&mut self, table: usize, column: usize, object: Option<ObjectId>, ewkb: &[u8]) -> Result<()> {
        let name = &self.definition.tables[table].name;
        let unreadable = || Error::input(format_args!("the table {name} has a geometry that is not in two dimensions"));
        let (shape, _) = Shape::read_ewkb(ewkb).ok_or_else(unreadable)?;
        let reshaped = object.filter(|&object| self.reshaped.contains(object));
        let mut waits_for = None;
        for expiry in self.expiries(table, column) {
            if expiry.by_difference && reshaped.is_some() {
                waits_for = reshaped;
            } else {
                self.draw(expiry, object, |drawing| drawing.shape(&shape, expiry.fill_limit));
            }
        }
        if let Some(object) = waits_for {
            self.shapes.entry((table, column, object)).or_default().push(shape);
        }
        Ok(())
    }

    /// Each output with its tiles, from the highest zoom level down.
    pub fn finish(mut self) -> impl Iterator<Item = (&'a ExpireOutput, impl Iterator<Item = Tile>)> {
        for ((table, column, object), shapes) in std::mem::take(&mut self.shapes) {
            for expiry in self.expiries(table, column).filter(|expiry| expiry.by_difference) {
                self.draw(expiry, Some(object), |drawing| draw_difference(drawing, &shapes, expiry.fill_limit));
            }
        }
        self.definition.expire_outputs.iter().zip(self.outputs).map(|(output, tiles)| {
            let parents = |set: &RoaringTreemap| Some(set.iter().map(drawing::parent).collect());
            let levels = (output.min_zoom..=output.max_zoom).rev().zip(std::iter::successors(Some(tiles.set), parents));
            (output, levels.flat_map(|(zoom, set)| set.into_iter().map(move |key| drawing::tile(zoom, key))))
        })
    }

    fn expiries(&self, table: usize, column: usize) -> impl Iterator<Item = Expiry> + use<'a> {
        let column = self.definition.tables[table].filled_columns().nth(column);
        column.into_iter().flat_map(|column| column.expiry.iter().copied())
    }

    fn draw(
        &mut self,
        expiry: Expiry,
        object: Option<ObjectId>,
        draw: impl FnOnce(&mut Drawing) -> Result<(), TooMany>,
    ) {
        let output = &self.definition.expire_outputs[expiry.output];
        let tiles = &mut self.outputs[expiry.output];
        if tiles.is_full {
            return;
        }
        let mut drawing = Drawing::new(output.max_zoom, expiry.buffer, output.max_tiles_geometry);
        if draw(&mut drawing).is_err() {
            let what = object.map_or_else(|| "a geometry".to_owned(), |object| object.to_string());
            let limit = output.max_tiles_geometry;
            tracing::warn!("{what} expires no tile, since it touches more than max_tiles_geometry, {limit}");
            return;
        }
        let new = drawing.into_tiles() - &tiles.set;
        tiles.count += new.len();
        tiles.is_full = tiles.count > output.max_tiles_overall;
        if tiles.is_full {
            let limit = output.max_tiles_overall;
            tracing::warn!("further tiles are not expired, since they would be more than max_tiles_overall, {limit}");
        } else {
            tiles.set |= new;
        }
    }
}

/// Draws what only the old or only the new shapes of an object have: all that is among them an odd number of times.
fn draw_difference(drawing: &mut Drawing, shapes: &[Shape], fill_limit: f64) -> Result<(), TooMany> {
    let strokes = shapes.iter().flat_map(Shape::paths).flat_map(|path| {
        let dot = (path.len() == 1).then(|| [path[0]; 2]);
        segments(path).chain(dot)
    });
    unpaired(strokes).into_iter().try_for_each(|segment| drawing.stroke(segment))?;
    if shapes.iter().all(|shape| drawing::is_filled(shape, fill_limit)) {
        let rings = shapes.iter().flat_map(Shape::polygons).flatten();
        drawing.fill(unpaired(rings.flat_map(|ring| segments(ring))))?;
    }
    Ok(())
}

fn unpaired(segments: impl Iterator<Item = [Xy; 2]>) -> Vec<[Xy; 2]> {
    let mut segments = Vec::from_iter(segments.map(|[a, b]| if a <= b { [a, b] } else { [b, a] }));
    segments.sort_unstable_by_key(|segment| segment.map(|point| point.map(f64::to_bits)));
    segments.chunk_by(|a, b| a == b).filter(|equal| equal.len() % 2 == 1).map(|equal| equal[0]).collect()
}
