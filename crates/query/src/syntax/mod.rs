//! The text of a query, read into statements.

mod expression;
mod filter;
mod pattern;
mod scanner;
mod settings;
mod statement;
mod tree;

use std::collections::HashMap;
use std::sync::Arc;

use osmtide_model::{Bounds, Error, ErrorKind, Result};

pub(crate) use self::pattern::RegexPattern;
use self::scanner::Scanner;
pub(crate) use self::tree::*;

/// The most bytes in the text of a query.
pub const MOST_QUERY_BYTES: usize = 1 << 20;
/// Parsing and running recurse as deep as a query nests.
const MOST_NESTING: usize = 64;
/// A statement, filter or operand takes up to some hundred bytes once it is read, which this bounds.
const MOST_PARTS: usize = 50_000;

struct Parser<'a> {
    text: Scanner<'a>,
    /// What `{{bbox}}` stands for.
    given_box: Option<Bounds>,
    depth: usize,
    parts: usize,
    sets: HashMap<&'a str, SetName>,
    patterns: HashMap<(String, bool), Arc<RegexPattern>>,
    pattern_memory: usize,
    uses_areas: bool,
    first_use_of_users: Option<TextOffset>,
}

pub(crate) fn parse(text: &str, given_box: Option<Bounds>) -> Result<Script> {
    if text.len() > MOST_QUERY_BYTES {
        return Err(Error::new(ErrorKind::Limit, "the query is longer than the limit of 1 MiB"));
    }
    let mut parser = Parser {
        text: Scanner::new(text),
        given_box,
        depth: 0,
        parts: 0,
        sets: HashMap::from([("_", SetName::DEFAULT)]),
        patterns: HashMap::new(),
        pattern_memory: 0,
        uses_areas: false,
        first_use_of_users: None,
    };
    parser.refuse_xml()?;
    let settings = parser.settings()?;
    let mut statements = vec![parser.statement()?];
    while !parser.text.rest().is_empty() {
        statements.push(parser.statement()?);
    }
    Ok(Script {
        settings,
        statements,
        set_count: parser.sets.len(),
        uses_areas: parser.uses_areas,
        first_use_of_users: parser.first_use_of_users,
    })
}

impl Parser<'_> {
    fn refuse_xml(&self) -> Result<()> {
        let after_bracket = self.text.rest().strip_prefix('<').unwrap_or_default();
        if after_bracket.starts_with(|next: char| next.is_ascii_alphabetic() || matches!(next, '?' | '!')) {
            return Err(self.text.place().error("the XML query language is not supported: write Overpass QL"));
        }
        Ok(())
    }

    /// Reads something that may hold others of its kind.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MOST_NESTING {
            return Err(self.past_limit(format_args!("nests deeper than the limit of {MOST_NESTING}")));
        }
        self.count_part()?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn count_part(&mut self) -> Result<()> {
        self.parts += 1;
        if self.parts > MOST_PARTS {
            return Err(self.past_limit(format_args!("has more than {MOST_PARTS} statements, filters and operands")));
        }
        Ok(())
    }

    fn past_limit(&self, how: impl std::fmt::Display) -> Error {
        self.text.place().error(format_args!("the query {how}")).with_kind(ErrorKind::Limit)
    }

    /// The name after a dot.
    fn set_name(&mut self) -> Result<SetName> {
        let name = self.text.word().ok_or_else(|| self.text.expected("the name of a set"))?;
        let next = SetName(self.sets.len());
        Ok(*self.sets.entry(name).or_insert(next))
    }

    /// `.name`, or else the default set.
    fn input(&mut self) -> Result<SetName> {
        if self.text.take(".") { self.set_name() } else { Ok(SetName::DEFAULT) }
    }

    /// `->.name`, or else the default set.
    fn output(&mut self) -> Result<SetName> {
        if !self.text.take("->") {
            return Ok(SetName::DEFAULT);
        }
        self.text.expect(".")?;
        self.set_name()
    }

    /// One or more items with commas between them.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.text.take(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

fn unsupported(place: TextOffset, name: &str) -> Error {
    place.error(format_args!("`{name}` is not supported"))
}
