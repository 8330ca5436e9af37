//! Reading o5m and o5c, the formats of osmconvert and osmfilter.
//!
//! A file is a row of datasets, each with a type and a length. Numbers are differences from the last of their kind.

mod object;
mod strings;

use std::io::{BufRead, Read};

use osmtide_model::{Bounds, Error, Location, ObjectList, ObjectType, Result, Timestamp, varint};

use self::object::Decoder;
use crate::{Content, Header, limits};

const NODE: u8 = 0x10;
const WAY: u8 = 0x11;
const RELATION: u8 = 0x12;
const BOUNDS: u8 = 0xdb;
const TIMESTAMP: u8 = 0xdc;
const SIGNATURE: u8 = 0xe0;
/// From here on, a type stands alone, without length or content.
const FIRST_MARK: u8 = 0xf0;
const END: u8 = 0xfe;
const RESET: u8 = 0xff;

const LIST_OBJECTS: usize = 8000;
const LIST_MEMORY: usize = 8 << 20;

/// Parses one file on the calling thread.
pub(crate) struct Parser<R> {
    source: R,
    dataset: Vec<u8>,
    decoder: Decoder,
    header: Header,
    list: ObjectList,
    has_signature: bool,
    ended: bool,
}

impl<R: BufRead> Parser<R> {
    /// Reads up to the first object. Unless the file says that it holds changes, it holds what `named` says.
    pub(crate) fn new(source: R, named: Content) -> Result<Self> {
        let mut parser = Self {
            source,
            dataset: Vec::new(),
            decoder: Decoder::default(),
            header: Header { content: named, ..Header::default() },
            list: ObjectList::default(),
            has_signature: false,
            ended: false,
        };
        while !parser.ended && parser.list.is_empty() {
            parser.step()?;
        }
        Ok(parser)
    }

    pub(crate) fn header(&self) -> &Header {
        &self.header
    }

    fn byte(&mut self) -> Result<u8> {
        self.source.by_ref().bytes().next().transpose()?.ok_or_else(cut_off)
    }

    fn read_dataset(&mut self) -> Result<()> {
        let mut length = 0;
        for shift in (0..).step_by(7) {
            let byte = self.byte()?;
            length |= usize::from(byte & 0x7f).checked_shl(shift).ok_or_else(damaged)?;
            if byte < 0x80 {
                break;
            }
        }
        limits::OBJECT_TEXT.check(length)?;
        self.dataset.clear();
        let count = self.source.by_ref().take(length as u64).read_to_end(&mut self.dataset)?;
        if count == length { Ok(()) } else { Err(cut_off()) }
    }

    fn step(&mut self) -> Result<()> {
        let kind = self.byte()?;
        if !self.has_signature && !matches!(kind, RESET | SIGNATURE) {
            return Err(Error::input("this is not an o5m file"));
        }
        if kind < FIRST_MARK {
            self.read_dataset()?;
        }
        let mut data = &self.dataset[..];
        match kind {
            NODE => self.decoder.object(ObjectType::Node, data, &mut self.list)?,
            WAY => self.decoder.object(ObjectType::Way, data, &mut self.list)?,
            RELATION => self.decoder.object(ObjectType::Relation, data, &mut self.list)?,
            BOUNDS => {
                let mut corner = || Ok(Location { x: signed(&mut data)? as i32, y: signed(&mut data)? as i32 });
                let corners: Result<Vec<_>> = [corner(), corner()].into_iter().collect();
                self.header.bounds = Bounds::around(corners?).map(Into::into);
            }
            TIMESTAMP => self.header.timestamp = time(signed(&mut data)?),
            SIGNATURE => {
                match data {
                    b"o5m2" => {}
                    b"o5c2" => self.header.content = Content::Changes,
                    _ => return Err(Error::input("this is not an o5m file of version 2")),
                }
                self.has_signature = true;
            }
            RESET => self.decoder = Decoder::default(),
            END => self.ended = self.source.fill_buf()?.is_empty(),
            // The format asks readers to pass over the others, which are aids to seeking.
            _ => {}
        }
        Ok(())
    }

    fn next_list(&mut self) -> Result<ObjectList> {
        while !self.ended && self.list.len() < LIST_OBJECTS && self.list.memory() < LIST_MEMORY {
            self.step()?;
        }
        Ok(std::mem::take(&mut self.list))
    }
}

impl<R: BufRead> Iterator for Parser<R> {
    type Item = Result<ObjectList>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended && self.list.is_empty() {
            return None;
        }
        let list = self.next_list();
        if list.is_err() {
            self.ended = true;
            self.list = ObjectList::default();
        }
        Some(list)
    }
}

fn unsigned(data: &mut &[u8]) -> Result<u64> {
    varint::read(data).ok_or_else(damaged)
}

fn signed(data: &mut &[u8]) -> Result<i64> {
    unsigned(data).map(varint::unzigzag)
}

fn time(seconds: i64) -> Option<Timestamp> {
    Timestamp::from_seconds(seconds).filter(|_| seconds > 0)
}

fn damaged() -> Error {
    Error::input("the o5m data is damaged")
}

fn cut_off() -> Error {
    Error::input("the file is cut off: it lacks the end mark of o5m")
}
