//! The forms of a key, like `maxspeed:hgv:forward`, and which of them holds for a traveller.

use super::keys::Tags;
use super::rules::Rules;
use super::verdicts::Direction;

impl Rules {
    /// The most specific form of a key whose value parses, and whether that form names a vehicle.
    pub(super) fn most_specific<'a, T>(
        &self,
        tags: &'a Tags,
        stem: &str,
        direction: Option<Direction>,
        parse: impl Fn(&'a str) -> Option<T>,
    ) -> Option<(bool, T)> {
        let forms = tags.iter().filter_map(|(key, value)| Some((self.rank(key, stem, direction)?, parse(value)?)));
        forms.min_by_key(|(rank, _)| *rank).map(|((vehicle, _), value)| (vehicle < self.vehicles.len(), value))
    }

    /// Where `STEM[:VEHICLE][:DIRECTION]` stands among the forms of `stem`. A vehicle alone is a form of `access`.
    pub(super) fn rank(&self, key: &str, stem: &str, direction: Option<Direction>) -> Option<(usize, bool)> {
        let directed = direction.and_then(|direction| key.strip_suffix(direction.suffix()));
        let key = directed.unwrap_or(key);
        let vehicles = &self.vehicles;
        let vehicle = match key.strip_prefix(stem) {
            Some("") => return Some((vehicles.len(), directed.is_none())),
            Some(rest) => rest.strip_prefix(':')?,
            None => (stem == "access").then_some(key)?,
        };
        Some((vehicles.iter().position(|own| own == vehicle)?, directed.is_none()))
    }
}
