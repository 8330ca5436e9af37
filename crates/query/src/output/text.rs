//! The text of an answer, on its way out.

use std::io::Write;

use osmtide_model::{Location, Result, Timestamp};

/// The bytes that gather before they are passed on.
const PIECE: usize = 32 << 10;

pub(super) struct AnswerText<'a> {
    bytes: Vec<u8>,
    out: &'a mut dyn Write,
}

impl<'a> AnswerText<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { bytes: Vec::new(), out }
    }

    #[inline]
    pub fn put(&mut self, text: &str) -> &mut Self {
        self.bytes.extend_from_slice(text.as_bytes());
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    pub fn time(&mut self, time: Option<Timestamp>) -> &mut Self {
        self.put(&time.map(String::from).unwrap_or_default())
    }

    /// Always with seven decimals.
    #[inline]
    pub fn degrees(&mut self, units: i32) -> &mut Self {
        let size = units.unsigned_abs();
        self.put(if units < 0 { "-" } else { "" }).number(size / 10_000_000);
        // The leading 1 keeps the zeros, and gives its place to the point.
        let point = self.bytes.len();
        self.number(10_000_000 + size % 10_000_000);
        self.bytes[point] = b'.';
        self
    }

    /// The latitude and the longitude, each after its own text.
    #[inline]
    pub fn location(&mut self, before_lat: &str, before_lon: &str, location: Location) -> &mut Self {
        self.put(before_lat).degrees(location.y).put(before_lon).degrees(location.x)
    }

    /// The text with each character that `escape` knows replaced.
    #[inline]
    pub fn escaped<S: AsRef<str>>(&mut self, text: &str, escape: impl Fn(char) -> Option<S>) -> &mut Self {
        let mut written = 0;
        for (at, character) in text.char_indices() {
            if let Some(replacement) = escape(character) {
                self.put(&text[written..at]).put(replacement.as_ref());
                written = at + character.len_utf8();
            }
        }
        self.put(&text[written..])
    }

    /// Writes what has gathered, if it is enough.
    #[inline]
    pub fn pass_on(&mut self) -> Result<()> {
        if self.bytes.len() >= PIECE {
            self.out.write_all(&self.bytes)?;
            self.bytes.clear();
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.out.write_all(&self.bytes)?;
        Ok(self.out.flush()?)
    }
}
