//! Choosing objects by their tags, in the syntax of `osmium tags-filter`.

mod foreign;

use crate::{Body, Error, Object, ObjectRef, ObjectType, Result, warn_once};

/// The values of a relation's `type` tag that make it an area.
pub const AREA_RELATION_TYPES: [&str; 2] = ["multipolygon", "boundary"];

/// Expressions such as `w/highway=primary,secondary`. An object matches if one of its tags fits one of them.
///
/// ```
/// use osmtide_model::{Body, Meta, Object, TagFilter};
///
/// let tags = vec![("addr:city".into(), "Vaduz".into())];
/// let node = Object { id: 1, meta: Meta::default(), user: String::new(), tags, body: Body::Node(None) };
/// assert!(TagFilter::new(["w/highway", "n/addr:*"])?.matches_owned(&node));
/// # Ok::<(), osmtide_model::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TagFilter {
    expressions: Vec<Expression>,
}

impl TagFilter {
    /// Parses the expressions. With none, nothing matches.
    ///
    /// One that looks like another syntax is still taken as it is written, since a tag may hold any text, with a warning.
    pub fn new(expressions: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut parsed = Vec::new();
        for text in expressions {
            let text = text.as_ref();
            let doubt = foreign::likely_mistake(text);
            let expression = Expression::parse(text)
                .map_err(|error| doubt.into_iter().fold(error, Error::with_hint).at(format_args!("filter {text:?}")))?;
            if let Some(doubt) = doubt {
                warn_once(format!("filter {text:?} is matched letter for letter: {doubt}"));
            }
            parsed.push(expression);
        }
        Ok(Self { expressions: parsed })
    }

    /// Whether the object matches.
    #[inline]
    pub fn matches(&self, object: ObjectRef<'_>) -> bool {
        let kind = object.id().kind;
        self.matches_parts(kind, object.tags(), || match kind {
            ObjectType::Node => false,
            ObjectType::Way => is_ring(object.way_nodes()),
            ObjectType::Relation => is_area_type(object.tag("type")),
        })
    }

    /// Whether any object of this type could match.
    pub fn can_match(&self, kind: ObjectType) -> bool {
        self.expressions.iter().any(|expression| expression.applies_to(kind))
    }

    /// Keys, each with a value or any, of which every match of this type has one. `None` if a key is a pattern.
    pub fn deciding_tags(&self, kind: ObjectType) -> Option<Vec<(&str, Option<&str>)>> {
        let mut tags = Vec::new();
        for expression in self.expressions.iter().filter(|expression| expression.applies_to(kind)) {
            let Pattern::OneOf(keys) = &expression.key else { return None };
            let values = match &expression.value {
                Pattern::OneOf(values) if !expression.other_value => {
                    values.iter().map(|value| Some(&**value)).collect()
                }
                _ => vec![None],
            };
            tags.extend(keys.iter().flat_map(|key| values.iter().map(move |&value| (key.as_str(), value))));
        }
        Some(tags)
    }

    /// [`Self::matches`] for an object that owns its parts.
    pub fn matches_owned(&self, object: &Object) -> bool {
        let tags = object.tags.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        self.matches_parts(object.object_id().kind, tags, || match &object.body {
            Body::Node(_) => false,
            Body::Way(nodes) => is_ring(nodes.iter().copied()),
            Body::Relation(_) => is_area_type(object.tag("type")),
        })
    }

    /// `is_area` decodes a whole way, so it is asked last.
    fn matches_parts<'a>(
        &self,
        kind: ObjectType,
        mut tags: impl Iterator<Item = (&'a str, &'a str)>,
        is_area: impl Fn() -> bool,
    ) -> bool {
        tags.any(|(key, value)| {
            self.expressions.iter().any(|expression| {
                let by_type = expression.types[kind as usize];
                (by_type || expression.areas) && expression.fits(key, value) && (by_type || is_area())
            })
        })
    }
}

fn is_ring(mut nodes: impl Iterator<Item = i64>) -> bool {
    nodes.next().is_some_and(|first| nodes.skip(2).last() == Some(first))
}

fn is_area_type(value: Option<&str>) -> bool {
    value.is_some_and(|value| AREA_RELATION_TYPES.contains(&value))
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Expression {
    /// Indexed by [`ObjectType`].
    types: [bool; 3],
    areas: bool,
    key: Pattern,
    value: Pattern,
    /// Written `!=`. The key must still be there.
    other_value: bool,
}

impl Expression {
    fn parse(text: &str) -> Result<Self> {
        let (letters, tag) = text.split_once('/').unwrap_or(("", text));
        if let Some(letter) = letters.chars().find(|&letter| !"nwra".contains(letter)) {
            return Err(Error::usage(format_args!("{letter:?} is not an object type")).with_hint(
                "before the first slash, write any of n, w, r and a; if the slash is part of the tag, start with another",
            ));
        }
        let (key, value, other_value) = match tag.split_once('=') {
            Some((key, value)) => key.strip_suffix('!').map_or((key, value, false), |key| (key, value, true)),
            None => (tag, "*", false),
        };
        if key.trim_matches(' ').is_empty() {
            return Err(Error::usage("the key is missing").with_hint("name a key, as in w/highway, or write * for any"));
        }
        Ok(Self {
            types: ObjectType::ALL.map(|kind| letters.is_empty() || letters.contains(kind.letter())),
            areas: letters.contains('a'),
            key: Pattern::parse(key)?,
            value: Pattern::parse(value)?,
            other_value,
        })
    }

    fn applies_to(&self, kind: ObjectType) -> bool {
        self.types[kind as usize] || (self.areas && kind != ObjectType::Node)
    }

    #[inline]
    fn fits(&self, key: &str, value: &str) -> bool {
        self.key.fits(key) && self.value.fits(value) != self.other_value
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Pattern {
    Any,
    OneOf(Vec<String>),
    Prefix(String),
    Substring(String),
}

impl Pattern {
    fn parse(text: &str) -> Result<Self> {
        let items: Vec<&str> = text.split(',').map(|item| item.trim_matches(' ')).collect();
        if !items.iter().any(|item| item.starts_with('*') || item.ends_with('*')) {
            return Ok(Self::OneOf(items.into_iter().map(str::to_owned).collect()));
        }
        let [item] = items[..] else {
            return Err(Error::usage("a list cannot have a * in it").with_hint("give each * an expression of its own"));
        };
        let without_last_star = |text: &str| text.strip_suffix('*').unwrap_or(text).to_owned();
        Ok(match item.strip_prefix('*') {
            Some("") => Self::Any,
            Some(rest) => Self::Substring(without_last_star(rest)),
            None => Self::Prefix(without_last_star(item)),
        })
    }

    #[inline]
    fn fits(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::OneOf(items) => items.iter().any(|item| item == text),
            Self::Prefix(prefix) => text.starts_with(prefix),
            Self::Substring(part) => text.contains(part),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn a_mistaken_expression_is_named_with_its_fault() {
        for (text, fault) in [
            ("x/highway", "'x' is not an object type"),
            ("surface=paved/gravel", "'s' is not an object type"),
            ("", "the key is missing"),
            ("w/", "the key is missing"),
            (" !=yes", "the key is missing"),
            ("highway=primary,motorway*", "a list cannot have a * in it"),
            ("addr:*,name", "a list cannot have a * in it"),
        ] {
            let error = TagFilter::new(["building", text]).unwrap_err();
            assert_eq!(error.to_string(), format!("filter {text:?}: {fault}"));
            assert_eq!(error.kind(), ErrorKind::Usage);
            assert!(error.hint().is_some());
        }
    }
}
