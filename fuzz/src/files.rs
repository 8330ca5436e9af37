//! Reading and writing whole files in memory.

use std::io::{Cursor, Read, Seek};

use osmtide_formats::{Content, Encoding, Format, Header, Reader, Writer};
use osmtide_model::{Object, Result};

pub(crate) fn read(bytes: &[u8], encoding: Encoding) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for list in Reader::new(Cursor::new(bytes.to_vec()), Format::new(encoding), String::new())? {
        objects.extend(list?.iter().map(|object| object.to_object()));
    }
    Ok(objects)
}

pub(crate) fn write(objects: &[Object], encoding: Encoding, content: Content) -> Result<Vec<u8>> {
    let mut file = tempfile::tempfile().unwrap();
    let mut bytes = Vec::new();
    let header = Header { content, ..Header::default() };
    let mut writer = Writer::new(file.try_clone().unwrap(), Format::new(encoding), &header)?;
    objects.iter().try_for_each(|object| writer.write_owned(object))?;
    writer.finish()?;
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    Ok(bytes)
}

/// What was read in one encoding must come back from each that agrees to write it.
pub(crate) fn round_trip(bytes: &[u8], encoding: Encoding) {
    let Ok(objects) = read(bytes, encoding) else { return };
    for other in [Encoding::Pbf, Encoding::Xml, Encoding::Opl] {
        if let Ok(written) = write(&objects, other, Content::History) {
            assert_eq!(read(&written, other).unwrap(), objects, "as {other:?}");
        }
    }
}
