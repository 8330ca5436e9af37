//! Ids as people type and paste them.

use crate::{Error, ObjectId, ObjectType, Result};

/// The ids in a text like `n1,n2`, `7`, `way/1`, `way 1, 2` or a URL. A number without a type is of the `default` one.
pub fn parse_ids(text: &str, default: ObjectType) -> Result<Vec<ObjectId>> {
    parse(text, Some(default))
}

pub(crate) fn parse(text: &str, default: Option<ObjectType>) -> Result<Vec<ObjectId>> {
    let mut ids = Vec::new();
    // A type that stands alone holds for the numbers after it.
    let mut named = default;
    let mut lacks_number = false;
    for word in text.split(|next: char| next.is_whitespace() || ",;|".contains(next)) {
        let word = word.trim_matches(['"', '\'', '<', '>', '[', ']', '\u{feff}']).to_ascii_lowercase();
        if word.contains('.') && word.contains('/') {
            ids.push(from_url(&word).ok_or_else(|| not_an_id(text))?);
            continue;
        }
        for part in word.split(['/', ':', '#', '(', ')', '=']).filter(|part| !part.is_empty()) {
            let (letters, number) = part.split_at(part.find(|next: char| !next.is_alphabetic()).unwrap_or(part.len()));
            let kind = if letters.is_empty() { named } else { type_named(letters) };
            let kind = kind.ok_or_else(|| not_an_id(text))?;
            lacks_number = number.is_empty();
            if lacks_number {
                named = Some(kind);
            } else {
                ids.push(ObjectId::new(kind, number.parse().map_err(|_| not_an_id(text))?));
            }
        }
    }
    if ids.is_empty() || lacks_number { Err(not_an_id(text)) } else { Ok(ids) }
}

pub(crate) fn not_an_id(text: &str) -> Error {
    Error::input(format_args!("{text:?} is not an id like n123, w45 or r6"))
}

fn type_named(name: &str) -> Option<ObjectType> {
    if name == "rel" { Some(ObjectType::Relation) } else { name.parse().ok() }
}

/// For the website's `/way/1/history` and `/edit?way=1`, and the API's `/way/1.json`.
fn from_url(url: &str) -> Option<ObjectId> {
    let parts: Vec<&str> = url.split(['/', '?', '&', '=', '#', '.']).collect();
    parts.windows(2).find_map(|pair| {
        let kind = ObjectType::ALL.into_iter().find(|kind| kind.name() == pair[0])?;
        Some(ObjectId::new(kind, pair[1].parse().ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String> {
        Ok(Vec::from_iter(parse_ids(text, ObjectType::Node)?.iter().map(ObjectId::to_string)).join(" "))
    }

    #[test]
    fn ids_are_read_as_other_tools_write_them() {
        for (text, ids) in [
            ("n1,w2, R3;n-4|5/w6", "n1 w2 r3 n-4 n5 w6"),
            ("node/1,way/2,relation/3", "n1 w2 r3"),
            ("Way: 1, 2", "w1 w2"),
            ("rel(7)", "r7"),
            ("https://www.openstreetmap.org/way/45/history#map=19/47.1/9.5", "w45"),
            ("osm.org/relation/6 <https://example.org/edit?editor=id&node=8>", "r6 n8"),
            ("https://example.org/api/0.6/node/9.json", "n9"),
        ] {
            assert_eq!(read(text).unwrap(), ids);
        }
    }

    #[test]
    fn what_names_no_object_is_refused() {
        for text in ["", ",", "n", "n1 way", "x1", "n1.5", "n1x", "changeset/1", "https://osm.org/changeset/1"] {
            assert!(read(text).is_err(), "{text}");
        }
        assert!("1".parse::<ObjectId>().is_err() && "n1,n2".parse::<ObjectId>().is_err());
    }
}
