//! Noticing an expression that was written in the syntax of another tool.

const OVERPASS: &str =
    "it looks like Overpass syntax; write key=value without brackets or quotes, as in w/highway=path";
const QUOTES: &str = "quotes inside an expression count as part of the tag; leave them out";
const LOGIC: &str = "there is no and, or or not; an object is kept if it matches any of several expressions";
const SEVERAL: &str = "it looks like several expressions; give each as an argument of its own";
const BAR: &str = "| does not mean or; separate the choices with commas, as in highway=path,track";
const PATTERN: &str = "there are no regular expressions; a * may stand at the start or the end, as in name=*kirche*";
const COMPARISON: &str = "the only comparisons are = and !=";
const EMPTY: &str = "nothing after the = means an empty value; leave out the = for any value";
const TYPE_NAME: &str = "a type is one letter, as in w/highway";

/// What the writer of this expression probably got wrong, if anything.
pub(super) fn likely_mistake(text: &str) -> Option<&'static str> {
    let is_types = |letters: &str| letters.chars().all(|letter| "nwra".contains(letter));
    let tag = text.split_once('/').filter(|(letters, _)| is_types(letters)).map_or(text, |(_, tag)| tag).trim();
    let (key, value) = tag.split_once('=').map_or((tag, None), |(key, value)| (key, Some(value.trim())));
    let key = key.strip_suffix('!').unwrap_or(key).trim();
    let values = value.unwrap_or_default();
    let items = || key.split(',').chain(values.split(',')).map(str::trim);

    let is_operator = |word: &str| ["and", "or", "not", "in", "is", "&&", "||", "&"].contains(&&*word.to_lowercase());
    let has_second_tag = values.trim_start_matches('=').contains('=') && values.contains([' ', ',', ';', '&', '+']);
    let starts_with_types = |word: &str| word.split_once('/').is_some_and(|(it, _)| !it.is_empty() && is_types(it));
    let has_logic = |part: &str| part.split_whitespace().any(is_operator);
    let is_quoted = |item: &str| item.len() > 1 && item.starts_with(['"', '\'']) && item.ends_with(['"', '\'']);
    let is_pattern = |item: &str| {
        item.starts_with('^') || item.ends_with('$') || item.contains(".*") || item.trim_matches('*').contains('*')
    };

    let rules = [
        (key.contains(['[', ']']), OVERPASS),
        (["node/", "way/", "relation/", "rel/"].iter().any(|name| text.starts_with(name)), TYPE_NAME),
        (key.starts_with('!') || has_logic(key) || (has_second_tag && has_logic(values)), LOGIC),
        (key.contains(['<', '>']) || values.starts_with('='), COMPARISON),
        (key.contains('~') || values.starts_with('~') || items().any(is_pattern), PATTERN),
        (key.contains(['"', '\'']) || items().any(is_quoted), QUOTES),
        // Lane tags have bars in their values.
        (key.contains('|') || (values.contains('|') && !key.contains("lanes")), BAR),
        (key.split(',').any(|item| item.trim().contains(char::is_whitespace)), SEVERAL),
        (has_second_tag || values.split([' ', ',']).skip(1).any(starts_with_types), SEVERAL),
        (key.split(',').skip(1).any(starts_with_types), SEVERAL),
        (value == Some(""), EMPTY),
    ];
    rules.into_iter().find_map(|(applies, mistake)| applies.then_some(mistake))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_syntax_is_named() {
        for (text, mistake) in [
            (r#"["highway"="path"]"#, OVERPASS),
            ("way[highway]", OVERPASS),
            (r#"name="Vaduz""#, QUOTES),
            ("amenity=cafe and cuisine=pizza", LOGIC),
            ("highway is not null", LOGIC),
            ("!building", LOGIC),
            ("w/highway r/type=restriction", SEVERAL),
            ("highway building", SEVERAL),
            ("highway=path w/building", SEVERAL),
            ("highway=path,railway=rail", SEVERAL),
            ("highway=primary =secondary", SEVERAL),
            ("w/highway,n/amenity", SEVERAL),
            ("highway=path|track", BAR),
            ("name~kirche", PATTERN),
            ("name=^St.*", PATTERN),
            ("population>=1000", COMPARISON),
            ("highway==path", COMPARISON),
            ("amenity=", EMPTY),
            ("way/highway", TYPE_NAME),
        ] {
            assert_eq!(likely_mistake(text), Some(mistake), "{text}");
        }
    }

    #[test]
    fn real_tags_pass() {
        for text in [
            "nw/highway!=primary, secondary",
            "name, name:de = Bed and Breakfast",
            "name=*kirche*",
            "name=L'Étoile",
            "addr:*",
            "*",
            "turn:lanes=left|through",
            "cuisine=pizza;pasta",
            "/website=https://example.org/?a=b",
        ] {
            assert_eq!(likely_mistake(text), None, "{text}");
        }
    }
}
