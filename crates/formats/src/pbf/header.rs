//! The `HeaderBlock` at the start of a PBF.

use std::io::Read;

use osmtide_model::{Error, ErrorKind, Result, Sequence, StreamUrl, Timestamp};

use super::blob::{self, Blob};
use super::wire::{Fields, damaged, put_bytes, put_int, put_nested, put_sint};
use crate::{Content, GENERATOR, Header, HeaderBounds, WriteOptions};

const SCHEMA: &str = "OsmSchema-V0.6";
const DENSE_NODES: &str = "DenseNodes";
const HISTORY: &str = "HistoricalInformation";
const SORTED: &str = "Sort.Type_then_ID";
const LOCATIONS_ON_WAYS: &str = "LocationsOnWays";
/// An optional feature of our own, which a timestamp follows. Another meaning would take another name.
const HISTORY_START: &str = "osmtide.HistoryStart=";

/// Reads the first frame, and gives the header and the offset of the next frame.
pub(super) fn read_header(source: &mut impl Read) -> Result<(Header, u64)> {
    let mut offset = 0;
    let blob = blob::read(source, blob::HEADER, &mut offset).map_err(|error| match error.kind() {
        ErrorKind::Io => error,
        _ => Error::input("this is not a PBF file, or its start is damaged or cut off"),
    })?;
    let blob = blob.ok_or_else(|| Error::input("the file is empty"))?;
    Ok((decode(&Blob::parse(&blob)?.unpack()?)?, offset))
}

fn decode(block: &[u8]) -> Result<Header> {
    let mut fields = Fields(block);
    let mut header = Header::default();
    while let Some((field, value)) = fields.next()? {
        match field {
            1 => header.bounds = Some(decode_bounds(value.bytes()?)?),
            4 => match value.text()? {
                SCHEMA => {}
                DENSE_NODES => header.dense_nodes = true,
                HISTORY => header.content = Content::History,
                SORTED => header.sorted = true,
                LOCATIONS_ON_WAYS => header.locations_on_ways = true,
                other => return Err(Error::input(format_args!("the file requires the unknown feature {other:?}"))),
            },
            5 => {
                let feature = value.text()?;
                header.sorted |= feature == SORTED;
                header.locations_on_ways |= feature == LOCATIONS_ON_WAYS;
                if let Some(start) = feature.strip_prefix(HISTORY_START) {
                    header.history_start = start.parse().ok();
                }
                header.optional_features.push(feature.to_owned());
            }
            16 => header.generator = Some(value.text()?.to_owned()),
            17 => header.source = Some(value.text()?.to_owned()),
            32 if value.int()? > 0 => {
                let timestamp = Timestamp::from_seconds(value.int()?);
                header.timestamp = Some(timestamp.ok_or_else(|| damaged("the header's timestamp is out of range"))?);
            }
            33 if value.int()? >= 0 => {
                let sequence = Sequence::new(value.int()?);
                header.sequence = Some(sequence.ok_or_else(|| damaged("the header's sequence is out of range"))?);
            }
            34 => header.server = Some(value.text()?).filter(|url| !url.is_empty()).map(StreamUrl::new),
            _ => {}
        }
    }
    Ok(header)
}

fn decode_bounds(message: &[u8]) -> Result<HeaderBounds> {
    let mut fields = Fields(message);
    let mut bounds = HeaderBounds::default();
    while let Some((field, value)) = fields.next()? {
        match field {
            1 => bounds.west = value.sint()?,
            2 => bounds.east = value.sint()?,
            3 => bounds.north = value.sint()?,
            4 => bounds.south = value.sint()?,
            _ => {}
        }
    }
    Ok(bounds)
}

/// The first frame of a file.
pub(crate) fn write_header(header: &Header, options: &WriteOptions) -> Result<Vec<u8>> {
    let mut block = Vec::new();
    if let Some(HeaderBounds { west, east, north, south }) = header.bounds {
        put_nested(&mut block, 1, |out| {
            (1..).zip([west, east, north, south]).for_each(|(n, edge)| put_sint(out, n, edge))
        });
    }
    let start = header.history_start.filter(|_| header.content == Content::History);
    let start = start.map(|start| format!("{HISTORY_START}{start}"));
    let strings = [
        (4, Some(SCHEMA)),
        (4, options.dense_nodes.then_some(DENSE_NODES)),
        (4, (header.content != Content::Snapshot).then_some(HISTORY)),
        (5, options.locations_on_ways.then_some(LOCATIONS_ON_WAYS)),
        (5, header.sorted.then_some(SORTED)),
        (5, start.as_deref()),
        (16, Some(header.generator.as_deref().unwrap_or(GENERATOR))),
        (17, header.source.as_deref()),
    ];
    for (field, text) in strings {
        text.inspect(|text| put_bytes(&mut block, field, text.as_bytes()));
    }
    header.timestamp.inspect(|timestamp| put_int(&mut block, 32, timestamp.seconds() as u64));
    header.sequence.inspect(|sequence| put_int(&mut block, 33, sequence.0.into()));
    header.server.as_ref().inspect(|server| put_bytes(&mut block, 34, server.as_str().as_bytes()));

    let mut frame = Vec::new();
    blob::write(&mut frame, blob::HEADER, &block, options)?;
    Ok(frame)
}
