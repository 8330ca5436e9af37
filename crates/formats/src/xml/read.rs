//! From XML tokens to lists of objects.

use std::io::BufRead;

use osmtide_model::{Error, ObjectList, Result};
use quick_xml::events::Event;

use super::document::Document;
use super::malformed::malformed;
use super::source::DecodedText;
use crate::remarks::Remarks;
use crate::{Content, Header, limits};

const LIST_OBJECTS: usize = 8000;
const LIST_MEMORY: usize = 8 << 20;

/// Parses one document on the calling thread. It ends without an error only after the whole input was found sound.
pub(crate) struct Parser<R> {
    tokens: quick_xml::Reader<DecodedText<R>>,
    buffer: Vec<u8>,
    document: Document,
    ended: bool,
}

impl<R: BufRead> Parser<R> {
    /// Reads up to the first object. An `<osm>` root holds history if `named` says so.
    /// If that says a snapshot, what an editor marks as deleted is left out.
    pub(crate) fn new(source: R, named: Content, remarks: Remarks) -> Result<Self> {
        let mut tokens = quick_xml::Reader::from_reader(DecodedText::new(source));
        tokens.config_mut().trim_text_start = true;
        let mut parser = Self { tokens, buffer: Vec::new(), document: Document::new(named, remarks), ended: false };
        while !parser.ended && parser.document.list.is_empty() {
            parser.step()?;
        }
        Ok(parser)
    }

    pub(crate) fn header(&self) -> &Header {
        &self.document.header
    }

    pub(crate) fn bytes_read(&self) -> u64 {
        self.tokens.get_ref().bytes_read()
    }

    fn next_list(&mut self) -> Result<ObjectList> {
        while !self.ended {
            let list = &self.document.list;
            if self.document.in_object() {
                limits::OBJECT_TEXT.check(list.memory().saturating_sub(LIST_MEMORY))?;
            } else if list.len() >= LIST_OBJECTS || list.memory() >= LIST_MEMORY {
                break;
            }
            self.step()?;
        }
        Ok(std::mem::take(&mut self.document.list))
    }

    fn step(&mut self) -> Result<()> {
        self.take_token().map_err(|error| error.at(format_args!("line {}", self.tokens.get_ref().line())))
    }

    #[inline]
    fn take_token(&mut self) -> Result<()> {
        self.buffer.clear();
        let is_first = self.bytes_read() == 0;
        self.tokens.get_mut().start_token();
        match self.tokens.read_event_into(&mut self.buffer).map_err(malformed)? {
            Event::Start(element) => self.document.open(&element),
            Event::Empty(element) => self.document.open(&element).and_then(|()| self.document.close()),
            Event::End(_) => self.document.close(),
            Event::Text(text) => self.document.text(&text),
            Event::CData(text) => self.document.text(&text),
            Event::GeneralRef(name) => self.document.text(&name),
            Event::DocType(declaration) if declaration.contains('[') => {
                Err(Error::input("entity declarations and other DTD subsets are refused"))
            }
            Event::Decl(declaration) if is_first => self.tokens.get_mut().obey(&declaration),
            Event::Decl(_) if !self.document.has_root() => Ok(()),
            Event::Decl(_) => Err(Error::input("an XML declaration stands after the start of the file")
                .with_hint("XML files cannot be joined as text; `osmtide cat` joins them")),
            Event::Comment(_) | Event::PI(_) | Event::DocType(_) => Ok(()),
            Event::Eof => {
                self.ended = true;
                self.document.end()
            }
        }
    }
}

impl<R: BufRead> Iterator for Parser<R> {
    type Item = Result<ObjectList>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended && self.document.list.is_empty() {
            return None;
        }
        Some(self.next_list().inspect_err(|_| (self.ended, self.document.list) = (true, ObjectList::default())))
    }
}
