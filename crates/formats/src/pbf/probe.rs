//! Finding a block's first id by inflating only its start.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::ZlibDecoder;
use osmtide_model::{ObjectId, varint};

/// The first id in a `Blob`, or `None` if the block is not laid out in the usual way and has to be decoded.
pub(super) fn first_id(mut blob: impl BufRead) -> Option<ObjectId> {
    let data = enter(&mut blob, 3)?;
    let mut block = BufReader::with_capacity(512, ZlibDecoder::new(data));
    let mut group = enter(&mut block, 2)?;
    let key = number(&mut group)?;
    let length = number(&mut group)?;
    let mut object = group.take(length);
    // A dense id column and a plain id are each their message's first field.
    match (key >> 3, number(&mut object)?) {
        (1, 0x08) => Some(ObjectId::node(varint::unzigzag(number(&mut object)?))),
        (2, 0x0a) if number(&mut object)? > 0 => Some(ObjectId::node(varint::unzigzag(number(&mut object)?))),
        (3, 0x08) => Some(ObjectId::way(number(&mut object)? as i64)),
        (4, 0x08) => Some(ObjectId::relation(number(&mut object)? as i64)),
        _ => None,
    }
}

/// Skips to the first field of bytes with this number, and gives its content.
fn enter<R: Read>(message: &mut R, field: u64) -> Option<io::Take<&mut R>> {
    loop {
        let key = number(message)?;
        let value = number(message)?;
        match key & 7 {
            0 => {}
            2 if key >> 3 == field => return Some(message.take(value)),
            2 => drop(io::copy(&mut message.take(value), &mut io::sink()).ok()?),
            _ => return None,
        }
    }
}

fn number(source: &mut impl Read) -> Option<u64> {
    let mut bytes = [0; 10];
    for at in 0..bytes.len() {
        source.read_exact(&mut bytes[at..=at]).ok()?;
        if bytes[at] < 0x80 {
            break;
        }
    }
    varint::read(&mut &bytes[..])
}
