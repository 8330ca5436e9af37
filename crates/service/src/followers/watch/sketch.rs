//! A small drawing of an edit's old and new shape.

use osmtide_edits::{Edit, EditState};
use osmtide_geometry::Geometry;
use osmtide_model::{Bounds, Location};

use super::words::lines;

/// The side of the drawing, and the part of it that the shapes fill.
const SIDE: f64 = 64.0;
const FILLED: f64 = 54.0;
/// About 20 m, so that a slight move looks slight.
const LEAST_DEGREES: f64 = 0.0002;
const MOST_BYTES: usize = 6000;

/// The data of two SVG paths in a square of 64, for the shapes before and after.
pub(super) fn sketch(edit: &Edit) -> [String; 2] {
    let shapes = [edit.before.as_ref(), Some(&edit.after)].map(|state| state.and_then(EditState::outline));
    let Some(Bounds { min, max }) = shapes.iter().flatten().filter_map(|shape| shape.bounds()).reduce(Bounds::union)
    else {
        return Default::default();
    };
    let lon = (min.lon() + max.lon()) / 2.0;
    let lat = (min.lat() + max.lat()) / 2.0;
    let narrowing = lat.to_radians().cos();
    let scale = FILLED / ((max.lon() - min.lon()) * narrowing).max(max.lat() - min.lat()).max(LEAST_DEGREES);
    let place = |point: &Location| {
        let offsets = [(point.lon() - lon) * narrowing, lat - point.lat()];
        offsets.map(|offset| (SIDE / 2.0 + offset * scale).round() as i32)
    };
    shapes.map(|shape| shape.map(|shape| path(shape, place)).unwrap_or_default())
}

fn path(shape: &Geometry, place: impl Fn(&Location) -> [i32; 2]) -> String {
    let mut path = String::new();
    for line in lines(shape) {
        let mut points = Vec::from_iter(line.iter().map(&place));
        points.dedup();
        match points[..] {
            _ if path.len() > MOST_BYTES => break,
            [[x, y]] if matches!(shape, Geometry::Point(_)) => {
                path += &format!("M{x} {y}m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0")
            }
            [[x, y]] => path += &format!("M{x} {y}h0"),
            _ => {
                let pairs = points.iter().take(MOST_BYTES / 6).map(|[x, y]| format!("{x} {y}"));
                path += &format!("M{}", Vec::from_iter(pairs).join(" "));
            }
        }
    }
    path
}
