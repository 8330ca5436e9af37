//! Words, numbers, strings and signs. The scanner always stands after any spaces and comments.

use std::fmt::Display;
use std::str::{Chars, FromStr};

use osmtide_model::{Error, Result};

use super::TextOffset;

#[derive(Clone)]
pub(super) struct Scanner<'a> {
    rest: &'a str,
    place: TextOffset,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut scanner = Self { rest: text.trim_start_matches('\u{feff}'), place: TextOffset::START };
        scanner.advance(0);
        scanner
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn place(&self) -> TextOffset {
        self.place
    }

    /// Passes this many bytes and the blanks after them, and gives the bytes.
    fn advance(&mut self, length: usize) -> &'a str {
        let (token, after) = self.rest.split_at(length);
        let after = after_blanks(after);
        for character in self.rest[..self.rest.len() - after.len()].chars() {
            self.place.column += 1;
            if character == '\n' {
                self.place = TextOffset { line: self.place.line + 1, column: 1 };
            }
        }
        self.rest = after;
        token
    }

    pub fn is_at(&self, sign: &str) -> bool {
        self.rest.starts_with(sign)
    }

    pub fn take(&mut self, sign: &str) -> bool {
        let is_there = self.is_at(sign);
        if is_there {
            self.advance(sign.len());
        }
        is_there
    }

    pub fn expect(&mut self, sign: &str) -> Result<()> {
        if self.take(sign) { Ok(()) } else { Err(self.expected(format_args!("`{sign}`"))) }
    }

    pub fn expected(&self, what: impl Display) -> Error {
        let found = match (self.next_word(), self.rest.chars().next()) {
            (_, None) => "the end of the query".to_owned(),
            _ if self.is_at("/*") => "a comment that is never closed".to_owned(),
            _ if self.is_at("{{") => "a shortcut of overpass turbo, of which only {{bbox}} is known".to_owned(),
            (Some(word), _) => format!("`{word:.40}`"),
            (None, Some('“' | '”' | '„' | '‘' | '’')) => "a curly quotation mark".to_owned(),
            (None, Some(sign)) if sign.is_control() => format!("`{}`", sign.escape_debug()),
            (None, Some(sign)) => format!("`{sign}`"),
        };
        self.place.error(format_args!("expected {what}, found {found}"))
    }

    pub fn next_word(&self) -> Option<&'a str> {
        let end = self.rest.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(self.rest.len());
        (end > 0).then(|| &self.rest[..end])
    }

    pub fn word(&mut self) -> Option<&'a str> {
        self.next_word().map(|word| self.advance(word.len()))
    }

    pub fn take_word(&mut self, word: &str) -> bool {
        self.next_word() == Some(word) && self.take(word)
    }

    /// The length of the number that comes next, if one does.
    fn number_length(&self) -> Option<usize> {
        crate::value::number_length(self.rest)
    }

    pub fn is_at_number(&self) -> bool {
        self.number_length().is_some()
    }

    pub fn number_text(&mut self) -> Option<&'a str> {
        self.number_length().map(|length| self.advance(length))
    }

    /// A number, where `what` says which is expected.
    pub fn number<T: FromStr>(&mut self, what: &str) -> Result<T> {
        let place = self.place;
        let text = self.number_text().ok_or_else(|| self.expected(what))?;
        text.parse().map_err(|_| place.error(format_args!("expected {what}, found `{text:.40}`")))
    }

    pub fn is_at_string(&self) -> bool {
        self.rest.starts_with(['"', '\''])
    }

    /// A string, or a word or number without quotes.
    pub fn text(&mut self, what: &str) -> Result<String> {
        if self.is_at_string() {
            return self.string();
        }
        let length = self.next_word().map(str::len).max(self.number_length());
        length.map(|length| self.advance(length).to_owned()).ok_or_else(|| self.expected(what))
    }

    pub fn string(&mut self) -> Result<String> {
        let mut characters = self.rest.chars();
        let quote = characters.next();
        let mut string = String::new();
        loop {
            match characters.next() {
                None => return Err(self.place.error("expected a quotation mark to close the string that starts here")),
                closing if closing == quote => break,
                Some('\\') => unescape(&mut characters, &mut string)
                    .ok_or_else(|| self.place.error("expected four hexadecimal digits of a character after `\\u`"))?,
                Some(character) => string.push(character),
            }
        }
        self.advance(self.rest.len() - characters.as_str().len());
        Ok(string)
    }
}

fn after_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        if text.starts_with("//") {
            text = text.split_once('\n').map_or("", |(_, after)| after);
        } else if let Some((_, after)) = text.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            text = after;
        } else if let Some(after) = after_map_style(text) {
            text = after;
        } else {
            return text;
        }
    }
}

/// Skips overpass turbo's `{{style: …}}`, which only says how to draw the answer.
fn after_map_style(text: &str) -> Option<&str> {
    let (_, after) = text.strip_prefix("{{style:")?.split_once("}}")?;
    Some(after.trim_start_matches('}'))
}

/// Reads what follows a backslash.
fn unescape(characters: &mut Chars<'_>, string: &mut String) -> Option<()> {
    match characters.next() {
        Some('n') => string.push('\n'),
        Some('t') => string.push('\t'),
        Some('u') => {
            let mut units = vec![code_unit(characters)?];
            if (0xd800..0xdc00).contains(&units[0]) {
                *characters = characters.as_str().strip_prefix("\\u")?.chars();
                units.push(code_unit(characters)?);
            }
            string.push_str(&String::from_utf16(&units).ok()?);
        }
        Some(character @ ('"' | '\'' | '\\')) => string.push(character),
        Some(other) => string.extend(['\\', other]),
        None => {}
    }
    Some(())
}

fn code_unit(characters: &mut Chars<'_>) -> Option<u16> {
    (0..4).try_fold(0, |unit, _| Some(unit << 4 | characters.next()?.to_digit(16)? as u16))
}
