//! Points, lines and areas from objects and a way to look them up, and regions to cut data by.
//!
//! Every decision is made in exact integer arithmetic, on the plane of longitude and latitude.

mod area;
mod area_tags;
mod broken;
mod build;
mod encode;
mod geometry;
mod line_relation;
mod measure;
mod place;
mod region;
mod segment;

pub use area_tags::has_area_tags;
pub use broken::Broken;
pub use build::{
    Lookup, Outcome, bounds, build, build_area, build_line, build_lines, build_partial, build_partial_line,
    build_partial_lines,
};
pub use geometry::{Geometry, Polygon};
pub use line_relation::LineRelation;
pub use measure::{EQUATOR_RADIUS, FLATTENING};
pub use place::hilbert_place;
pub use region::Region;
