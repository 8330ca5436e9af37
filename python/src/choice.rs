//! The arguments that choose a part of the data. `_arguments.py` has made them plain.

use std::path::PathBuf;
use std::str::FromStr;

use osmtide::{Error, ObjectList, ObjectRef, ObjectType, Region, TagFilter};
use pyo3::prelude::*;

use crate::error::OrRaise;
use crate::process::enter;

#[derive(FromPyObject)]
pub(crate) struct Choice {
    filter: Option<Vec<String>>,
    types: Option<Vec<String>>,
    /// `W,S,E,N`
    bbox: Option<String>,
    geojson: Option<String>,
    polygon_file: Option<PathBuf>,
}

/// The objects that a loop is given.
pub(crate) struct Sieve {
    filter: Option<TagFilter>,
    pub types: Vec<ObjectType>,
}

impl Choice {
    pub fn filter(&self) -> PyResult<Option<TagFilter>> {
        enter()?;
        self.filter.as_ref().map(TagFilter::new).transpose().or_raise()
    }

    pub fn types(&self) -> PyResult<Vec<ObjectType>> {
        let Some(names) = &self.types else { return Ok(ObjectType::ALL.into()) };
        let named: Vec<ObjectType> = names.iter().map(|name| parse(name)).collect::<PyResult<_>>()?;
        Ok(ObjectType::ALL.into_iter().filter(|kind| named.contains(kind)).collect())
    }

    pub fn region(&self) -> PyResult<Option<Region>> {
        enter()?;
        let of_box = self.bbox.as_deref().map(str::parse);
        let of_text = || self.geojson.as_deref().map(Region::from_geojson);
        let of_file = || self.polygon_file.as_ref().map(osmtide::read_region);
        of_box.or_else(of_text).or_else(of_file).transpose().or_raise()
    }

    pub fn sieve(&self) -> PyResult<Sieve> {
        let filter = self.filter()?;
        let mut types = self.types()?;
        types.retain(|&kind| filter.as_ref().is_none_or(|filter| filter.can_match(kind)));
        Ok(Sieve { filter, types })
    }
}

impl Sieve {
    pub fn sift(&self, list: ObjectList) -> ObjectList {
        if self.filter.is_none() && self.types.len() == ObjectType::ALL.len() {
            return list;
        }
        let mut kept = ObjectList::default();
        list.iter().filter(|&object| self.passes(object)).for_each(|object| kept.push(object));
        kept
    }

    fn passes(&self, object: ObjectRef<'_>) -> bool {
        self.types.contains(&object.id().kind) && self.filter.as_ref().is_none_or(|filter| filter.matches(object))
    }
}

pub(crate) fn parse<T: FromStr<Err = Error>>(text: &str) -> PyResult<T> {
    text.parse().map_err(|error: Error| error.with_kind(osmtide::ErrorKind::Usage)).or_raise()
}

pub(crate) fn parse_optional<T: FromStr<Err = Error>>(text: Option<String>) -> PyResult<Option<T>> {
    text.as_deref().map(parse).transpose()
}
