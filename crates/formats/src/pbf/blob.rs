//! The frame around each block: a length, a `BlobHeader`, and a `Blob` that holds the packed bytes.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{self, Read};

use libdeflater::{CompressionLvl, Compressor, Decompressor};
use osmtide_model::{Error, Result};

use super::deflate;
use super::wire::{Fields, damaged, put_bytes, put_int, put_length};
use crate::{BlobCompression, WriteOptions, limits};

pub(super) const HEADER: &str = "OSMHeader";
pub(super) const DATA: &str = "OSMData";

/// For ways and relations. What libdeflate's quickest level loses on them, packing nodes by column wins back.
const ZLIB_LEVEL: u8 = 1;
const ZSTD_LEVEL: u8 = 3;

thread_local! {
    static INFLATE: RefCell<Decompressor> = RefCell::default();
    static DEFLATE: RefCell<Option<(u8, Compressor)>> = const { RefCell::new(None) };
}

pub(super) fn at_byte(error: Error, offset: u64) -> Error {
    error.at(format_args!("block at byte {offset}"))
}

/// The sizes of a frame's two parts.
#[derive(Clone, Copy, Debug)]
pub(super) struct BlobSizes {
    /// The length and the `BlobHeader`.
    pub(super) head: u32,
    pub(super) blob: u32,
}

/// Reads up to the `Blob` of the next frame, which must be of type `expected`. Gives `None` at the end of the file.
pub(super) fn read_frame(source: &mut impl Read, expected: &str) -> Result<Option<BlobSizes>> {
    let length = match read_up_to(source, 4)?[..] {
        [] => return Ok(None),
        [a, b, c, d] => u32::from_be_bytes([a, b, c, d]),
        _ => return Err(cut_off()),
    };
    limits::BLOB_HEADER.check(length as usize).map_err(damaged)?;
    let header = read_exactly(source, length)?;
    let mut fields = Fields(&header);
    let mut kind = "";
    let mut size = None;
    while let Some((field, value)) = fields.next()? {
        match field {
            1 => kind = value.text()?,
            3 => size = u32::try_from(value.int()?).ok(),
            _ => {}
        }
    }
    if kind != expected {
        return Err(damaged(format_args!("a block has the type {kind:?} where {expected} should be")));
    }
    let blob = size.ok_or_else(|| damaged("a block has no size"))?;
    limits::BLOCK.check(blob as usize)?;
    Ok(Some(BlobSizes { head: 4 + length, blob }))
}

/// Reads the next frame's `Blob`, and moves `offset` past it.
pub(super) fn read(source: &mut impl Read, expected: &str, offset: &mut u64) -> Result<Option<Vec<u8>>> {
    let Some(frame) = read_frame(source, expected)? else { return Ok(None) };
    *offset += u64::from(frame.head + frame.blob);
    read_exactly(source, frame.blob).map(Some)
}

fn read_up_to(source: &mut impl Read, length: u32) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    source.take(length.into()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_exactly(source: &mut impl Read, length: u32) -> Result<Vec<u8>> {
    Some(read_up_to(source, length)?).filter(|bytes| bytes.len() == length as usize).ok_or_else(cut_off)
}

pub(super) fn cut_off() -> Error {
    damaged("the file is cut off")
}

/// A `Blob`, still packed.
pub(super) struct Blob<'a> {
    pub(super) compression: BlobCompression,
    data: &'a [u8],
    pub(super) unpacked_size: usize,
}

impl<'a> Blob<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut fields = Fields(bytes);
        let mut size = None;
        let mut content = None;
        while let Some((field, value)) = fields.next()? {
            match field {
                1 => content = Some((BlobCompression::Raw, value.bytes()?)),
                2 => size = usize::try_from(value.int()?).ok(),
                3 => content = Some((BlobCompression::Zlib, value.bytes()?)),
                4 | 5 => return Err(Error::input("PBF blocks packed with lzma or bzip2 are not supported")),
                6 => content = Some((BlobCompression::Lz4, value.bytes()?)),
                7 => content = Some((BlobCompression::Zstd, value.bytes()?)),
                _ => {}
            }
        }
        let (compression, data) = content.ok_or_else(|| damaged("a block has no data"))?;
        let size = if compression == BlobCompression::Raw { Some(data.len()) } else { size };
        let unpacked_size = size.ok_or_else(|| damaged("a block does not give its unpacked size"))?;
        limits::BLOCK.check(unpacked_size)?;
        Ok(Self { compression, data, unpacked_size })
    }

    pub(super) fn unpack(&self) -> Result<Cow<'a, [u8]>> {
        if self.compression == BlobCompression::Raw {
            return Ok(self.data.into());
        }
        let mut out = vec![0; self.unpacked_size];
        let size = match self.compression {
            BlobCompression::Lz4 => lz4_flex::decompress_into(self.data, &mut out).ok(),
            BlobCompression::Zstd => zstd::bulk::decompress_to_buffer(self.data, &mut out).ok(),
            _ => INFLATE.with_borrow_mut(|inflate| inflate.zlib_decompress(self.data, &mut out).ok()),
        };
        if size == Some(out.len()) { Ok(out.into()) } else { Err(damaged("a block cannot be unpacked")) }
    }
}

/// Packs `block` and appends its whole frame.
pub(super) fn write(out: &mut Vec<u8>, kind: &str, block: &[u8], options: &WriteOptions) -> Result<()> {
    let (field, packed): (u64, Cow<'_, [u8]>) = match options.blob_compression {
        BlobCompression::Raw => (1, block.into()),
        BlobCompression::Zlib => (3, zlib(block, options.level).into()),
        BlobCompression::Lz4 => (6, lz4_flex::compress(block).into()),
        BlobCompression::Zstd => (7, zstd::bulk::compress(block, options.level.unwrap_or(ZSTD_LEVEL).into())?.into()),
    };
    let mut blob_start = Vec::new();
    if options.blob_compression != BlobCompression::Raw {
        put_int(&mut blob_start, 2, block.len() as u64);
    }
    put_length(&mut blob_start, field, packed.len());
    let blob_size = blob_start.len() + packed.len();
    limits::BLOCK.check(blob_size.max(block.len()))?;

    let mut header = Vec::new();
    put_bytes(&mut header, 1, kind.as_bytes());
    put_int(&mut header, 3, blob_size as u64);
    for part in [&(header.len() as u32).to_be_bytes()[..], &header, &blob_start, &packed] {
        out.extend_from_slice(part);
    }
    Ok(())
}

fn zlib(block: &[u8], level: Option<u8>) -> Vec<u8> {
    if let Some(packed) = level.is_none().then(|| deflate::dense_block(block)).flatten() {
        return packed;
    }
    let level = level.unwrap_or(ZLIB_LEVEL);
    DEFLATE.with_borrow_mut(|cached| {
        cached.take_if(|(cached_level, _)| *cached_level != level);
        let new = || (level, Compressor::new(CompressionLvl::new(level.into()).unwrap_or_default()));
        let (_, compressor) = cached.get_or_insert_with(new);
        let mut packed = vec![0; compressor.zlib_compress_bound(block.len())];
        let size = compressor.zlib_compress(block, &mut packed).expect("the bound suffices");
        packed.truncate(size);
        packed
    })
}
