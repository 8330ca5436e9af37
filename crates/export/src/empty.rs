//! Saying why a result is empty.

use osmtide_geometry::Region;
use osmtide_model::{Bounds, Location, Result, TagFilter};

use crate::Dataset;

/// The likely reason why a region, a filter or both found nothing in `source`.
pub fn why_empty(source: Dataset<'_>, region: Option<&Region>, filter: Option<&TagFilter>) -> Result<String> {
    if source.is_empty() {
        return Ok(NO_OBJECTS.to_owned());
    }
    let misplaced = region.map(|region| why_misplaced(region, |bounds| source.has_data_near(bounds))).transpose()?;
    Ok(misplaced.flatten().unwrap_or_else(|| match (region, filter) {
        (Some(_), None) => "no node is inside the region".to_owned(),
        _ => why_unmatched(region.is_some()),
    }))
}

pub(crate) const NO_OBJECTS: &str = "the source has no objects";

/// What is wrong with a region that is nowhere near the data, or `None` if it is near.
pub(crate) fn why_misplaced(region: &Region, has_data_near: impl Fn(Bounds) -> Result<bool>) -> Result<Option<String>> {
    let bounds = region.bounds();
    if has_data_near(bounds)? {
        return Ok(None);
    }
    let swap = |corner: Location| Location { x: corner.y, y: corner.x };
    let swapped = Bounds { min: swap(bounds.min), max: swap(bounds.max) };
    let is_swapped = swapped.min.is_valid() && swapped.max.is_valid() && has_data_near(swapped)?;
    Ok(Some(match (is_swapped, region.is_box()) {
        (true, true) => format!("the box seems to have latitude first; longitude comes first, as in {swapped}"),
        (true, false) => "the polygon seems to have latitude first; each point is longitude, then latitude".to_owned(),
        (false, _) => format!("there is no data in or near {bounds}, which is read as west,south,east,north"),
    }))
}

pub(crate) fn why_unmatched(in_region: bool) -> String {
    let place = if in_region { " in the region" } else { "" };
    format!(
        "no object{place} matches the filter; case matters, the letters before a slash choose the types, and each \
         expression is a word of its own, as in w/highway=path,track n/amenity"
    )
}
