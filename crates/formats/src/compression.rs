//! gzip and bzip2 around the text formats.

use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::{Crc, FlushCompress};
use osmtide_model::{Error, Result};

use crate::limits::{self, Limit};
use crate::{Compression, Draft, Format};

pub(crate) const BUFFER: usize = 128 << 10;
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];
/// An empty deflate block with the mark of the last one.
const LAST_DEFLATE_BLOCK: [u8; 2] = [3, 0];

/// Unpacks `packed`, refusing data that grows beyond the stated ratio.
pub(crate) fn unpack<'a>(packed: impl BufRead + Send + 'a, compression: Compression) -> Box<dyn BufRead + Send + 'a> {
    let counted = packed.take(u64::MAX);
    match compression {
        Compression::None => Box::new(counted.into_inner()),
        Compression::Gzip => {
            let decoder = flate2::bufread::MultiGzDecoder::new(counted);
            Guard::boxed(decoder, |decoder| u64::MAX - decoder.get_ref().limit(), limits::GZIP_RATIO, "gzip")
        }
        Compression::Bzip2 => {
            let decoder = bzip2::bufread::MultiBzDecoder::new(counted);
            Guard::boxed(decoder, |decoder| u64::MAX - decoder.get_ref().limit(), limits::BZIP2_RATIO, "bzip2")
        }
    }
}

struct Guard<D> {
    decoder: D,
    packed_bytes: fn(&D) -> u64,
    unpacked_bytes: u64,
    ratio: Limit,
    name: &'static str,
}

impl<D: Read + Send> Guard<D> {
    fn boxed(decoder: D, packed_bytes: fn(&D) -> u64, ratio: Limit, name: &'static str) -> Box<BufReader<Self>> {
        Box::new(BufReader::with_capacity(BUFFER, Self { decoder, packed_bytes, unpacked_bytes: 0, ratio, name }))
    }
}

impl<D: Read> Read for Guard<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => {
                io::Error::other(Error::input(format_args!("the {} data is cut off or damaged ({error})", self.name)))
            }
        })?;
        self.unpacked_bytes += count as u64;
        if self.unpacked_bytes > limits::FREE_UNPACKED_BYTES {
            let ratio = self.unpacked_bytes / (self.packed_bytes)(&self.decoder).max(1);
            self.ratio.check(ratio as usize).map_err(io::Error::other)?;
        }
        Ok(count)
    }
}

/// A piece of output, packed as far as that can be done apart from the other pieces.
pub(crate) struct PackedPiece {
    bytes: Vec<u8>,
    crc: Crc,
}

impl PackedPiece {
    /// gzip pieces are deflated here, each ending on a byte boundary, and together form a single member:
    /// some readers stop without a word after the first.
    pub(crate) fn new(bytes: Vec<u8>, format: &Format) -> Result<Self> {
        let mut crc = Crc::new();
        if format.compression != Compression::Gzip {
            return Ok(Self { bytes, crc });
        }
        crc.update(&bytes);
        let mut deflate = flate2::Compress::new(flate2::Compression::new(format.options.gzip_level), false);
        let mut packed = Vec::with_capacity(bytes.len() + bytes.len() / 4 + 64);
        deflate.compress_vec(&bytes, &mut packed, FlushCompress::Sync).map_err(io::Error::other)?;
        assert!(packed.len() < packed.capacity(), "deflate cannot grow data by a quarter");
        Ok(Self { bytes: packed, crc })
    }
}

/// Where a writer's bytes go.
pub(crate) enum Destination {
    Draft(Draft),
    Stream(Box<dyn Write + Send>),
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Draft(draft) => draft.write(bytes),
            Self::Stream(stream) => stream.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Self::Stream(stream) = self { stream.flush() } else { Ok(()) }
    }
}

/// Joins pieces into one compressed file.
pub(crate) enum Packer {
    Plain(Destination),
    Gzip(Destination, Crc),
    Bzip2(bzip2::write::BzEncoder<Destination>),
}

impl Packer {
    pub(crate) fn new(mut destination: Destination, compression: Compression) -> io::Result<Self> {
        Ok(match compression {
            Compression::None => Self::Plain(destination),
            Compression::Gzip => destination.write_all(&GZIP_HEADER).map(|()| Self::Gzip(destination, Crc::new()))?,
            Compression::Bzip2 => Self::Bzip2(bzip2::write::BzEncoder::new(destination, bzip2::Compression::best())),
        })
    }

    pub(crate) fn write(&mut self, piece: &PackedPiece) -> io::Result<()> {
        match self {
            Self::Plain(destination) => destination.write_all(&piece.bytes),
            Self::Gzip(destination, crc) => {
                crc.combine(&piece.crc);
                destination.write_all(&piece.bytes)
            }
            Self::Bzip2(encoder) => encoder.write_all(&piece.bytes),
        }
    }

    pub(crate) fn finish(self) -> io::Result<Destination> {
        let mut destination = match self {
            Self::Plain(destination) => destination,
            Self::Gzip(mut destination, crc) => {
                let trailer = [&LAST_DEFLATE_BLOCK[..], &crc.sum().to_le_bytes(), &crc.amount().to_le_bytes()];
                destination.write_all(&trailer.concat())?;
                destination
            }
            Self::Bzip2(encoder) => encoder.finish()?,
        };
        destination.flush()?;
        Ok(destination)
    }
}
