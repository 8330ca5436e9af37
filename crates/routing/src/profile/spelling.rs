//! Misspelt OSM keys and values in a profile's file, which would match nothing in silence.
//!
//! Any tag may be meant, so a word counts as misspelt only if it is one slip from a well-known one.

use std::collections::BTreeSet;

use osmtide_model::spelling::{key_hint, nearest};
use osmtide_model::{Error, Result};

use super::rules::Rules;

/// The limits that a vehicle's `size` can be held against.
const LIMITS: &str = "maxheight maxheight:physical maxheight:legal maxwidth maxwidth:physical maxlength \
    maxlength:physical maxweight maxweightrating maxaxleload maxaxles maxbogieweight maxgcweight maxgcweightrating \
    maxunladenweight maxemptyweight maxdraft maxdraught maxtrailerweight maxwheelload width";
/// Well-known keys beyond those of the built-in profiles.
const KEYS: &str = "access aerialway aeroway barrier busway construction crossing footway horse incline junction lanes \
    maxspeed moped motorcycle oneway sidewalk traffic_calming waterway";
/// Between shorter words one slip often gives another real word.
const SHORTEST: usize = 5;

/// `models` are the built-in profiles, whose words are taken for right.
pub(super) fn check(rules: &Rules, models: &[Rules]) -> Result<()> {
    rules.size.keys().try_for_each(|key| check_limit(key))?;
    let mut keys = BTreeSet::from_iter(KEYS.split(' ').chain(LIMITS.split(' ')));
    for model in models {
        keys.extend(model.tags().into_iter().map(|(_, key, _)| key));
        keys.extend(model.vehicles.iter().chain(&model.keys).map(String::as_str));
    }
    for (list, key) in
        rules.vehicles.iter().map(|key| ("vehicles", key)).chain(rules.keys.iter().map(|key| ("keys", key)))
    {
        refuse_slip(list, key, &keys)?;
    }
    let known_tags = Vec::from_iter(models.iter().flat_map(Rules::tags));
    for (table, key, value) in rules.tags() {
        refuse_slip(table, key, &keys)?;
        let values = known_tags.iter().filter(|(_, known, _)| *known == key).map(|(_, _, value)| *value);
        refuse_slip(&format!("{table}.{key}"), value, &values.collect())?;
    }
    Ok(())
}

/// A known limit may go on, as in `maxweight:hgv`.
fn check_limit(key: &str) -> Result<()> {
    let limits = BTreeSet::from_iter(LIMITS.split(' '));
    if limits.contains(key.split_once(':').map_or(key, |(stem, _)| stem)) {
        return refuse_slip("size", key, &limits);
    }
    Err(Error::input(format_args!("size.{key} is not the key of a limit")).with_hint(key_hint(key, LIMITS.split(' '))))
}

fn refuse_slip(place: &str, word: &str, known: &BTreeSet<&str>) -> Result<()> {
    if known.contains(word) {
        return Ok(());
    }
    match nearest(word, known.iter().copied().filter(|right| is_slip(word, right))) {
        Some(right) => Err(Error::input(format_args!("`{word}` in {place} looks misspelt"))
            .with_hint(format_args!("did you mean `{right}`?"))),
        None => Ok(()),
    }
}

/// Another digit is another value, as in `grade6`.
fn is_slip(word: &str, right: &str) -> bool {
    let [word, right] = [word, right].map(|text| text.to_lowercase().replace(['_', '-', ' '], ""));
    let is_plain = right.len() >= SHORTEST && !right.contains(char::is_numeric);
    word == right || (is_plain && strsim::osa_distance(&word, &right) == 1)
}
