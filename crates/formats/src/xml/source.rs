//! The bytes under the XML tokenizer, which by itself would buffer a token of any size.

use std::io::{self, BufRead, Read};

use osmtide_model::{Error, Result};
use quick_xml::encoding::DecodingReader;
use quick_xml::events::BytesDecl;

use crate::limits;

/// Decodes the text, counts lines for messages, and refuses a token past the limit.
pub(super) struct DecodedText<R> {
    inner: DecodingReader<R>,
    buffer: Box<[u8]>,
    /// The part of `buffer` that is filled and not yet consumed.
    start: usize,
    end: usize,
    /// The bytes and lines before `buffer`.
    bytes_before: u64,
    lines_before: usize,
    token_start: u64,
}

impl<R: BufRead> DecodedText<R> {
    pub(super) fn new(inner: R) -> Self {
        let buffer = vec![0; crate::compression::BUFFER].into();
        let inner = DecodingReader::new(inner);
        Self { inner, buffer, start: 0, end: 0, bytes_before: 0, lines_before: 0, token_start: 0 }
    }

    /// Goes on in the encoding that the declaration names. It must be the token just read, and the file's first.
    pub(super) fn obey(&mut self, declaration: &BytesDecl<'_>) -> Result<()> {
        let Some(name) = declaration.encoding().transpose().map_err(super::malformed::malformed)? else {
            return Ok(());
        };
        let encoding = declaration.encoder().ok_or_else(|| {
            Error::input(format_args!("the encoding {name} is unknown")).with_hint("save the file as UTF-8")
        })?;
        // A file that could be read this far is not UTF-16, unless that is known. One that says ASCII is often UTF-8.
        if encoding.is_ascii_compatible() && !name.to_lowercase().contains("ascii") && !declaration.contains('>') {
            self.inner.set_encoding(encoding);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn start_token(&mut self) {
        self.token_start = self.bytes_read();
    }

    #[inline]
    pub(super) fn bytes_read(&self) -> u64 {
        self.bytes_before + self.start as u64
    }

    pub(super) fn line(&self) -> usize {
        1 + self.lines_before + memchr::memchr_iter(b'\n', &self.buffer[..self.start]).count()
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        limits::XML_TOKEN.check((self.bytes_read() - self.token_start) as usize).map_err(io::Error::other)?;
        let line = self.line();
        self.bytes_before = self.bytes_read();
        self.lines_before = line - 1;
        self.start = 0;
        self.end = 0;
        self.end = self.inner.read(&mut self.buffer)?;
        Ok(())
    }
}

impl<R: BufRead> Read for DecodedText<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

impl<R: BufRead> BufRead for DecodedText<R> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.start == self.end {
            self.refill()?;
        }
        Ok(&self.buffer[self.start..self.end])
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.start += count;
    }
}
