//! The Protocol Buffers wire format, as far as PBF uses it.

use std::borrow::Cow;

use osmtide_model::{Error, Result, varint};

#[cold]
pub(super) fn damaged(what: impl std::fmt::Display) -> Error {
    Error::input(format_args!("damaged PBF: {what}"))
}

/// The value of one field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FieldValue<'a> {
    Varint(u64),
    Bytes(&'a [u8]),
    /// 32 or 64 bits, which no known field has.
    Fixed,
}

impl<'a> FieldValue<'a> {
    #[inline]
    pub(super) fn int(self) -> Result<i64> {
        if let Self::Varint(value) = self { Ok(value as i64) } else { Err(damaged("a field should be a number")) }
    }

    #[inline]
    pub(super) fn sint(self) -> Result<i64> {
        self.int().map(|value| varint::unzigzag(value as u64))
    }

    #[inline]
    pub(super) fn bytes(self) -> Result<&'a [u8]> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(damaged("a field should hold bytes")) }
    }

    #[inline]
    pub(super) fn text(self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| damaged("a string is not UTF-8"))
    }
}

/// The fields of a message that have not been read yet.
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Fields<'a> {
    /// The next field's number and value.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Result<Option<(u64, FieldValue<'a>)>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        self.field().map(Some).ok_or_else(|| damaged("a field is malformed or cut off"))
    }

    /// The next field's bytes, if it has this number and holds bytes.
    #[inline(always)]
    pub(super) fn bytes_of(&mut self, number: u64) -> Option<&'a [u8]> {
        match self.field()? {
            (field, FieldValue::Bytes(bytes)) if field == number => Some(bytes),
            _ => None,
        }
    }

    #[inline(always)]
    fn field(&mut self) -> Option<(u64, FieldValue<'a>)> {
        let key = varint::read_small(&mut self.0)?;
        let value = match key & 7 {
            0 => FieldValue::Varint(varint::read(&mut self.0)?),
            2 => {
                let length = usize::try_from(varint::read_small(&mut self.0)?).ok()?;
                FieldValue::Bytes(self.0.split_off(..length)?)
            }
            1 => self.0.split_off(..8).map(|_| FieldValue::Fixed)?,
            5 => self.0.split_off(..4).map(|_| FieldValue::Fixed)?,
            _ => return None,
        };
        (key >> 3 != 0).then_some((key >> 3, value))
    }
}

/// A repeated integer field, whether it came packed, in several packed parts, or one value at a time.
#[derive(Default)]
pub(super) struct Repeated<'a>(Cow<'a, [u8]>);

impl<'a> Repeated<'a> {
    #[inline]
    pub(super) fn add(&mut self, value: FieldValue<'a>) -> Result<()> {
        match value {
            FieldValue::Bytes(bytes) if self.0.is_empty() => self.0 = Cow::Borrowed(bytes),
            FieldValue::Varint(value) => varint::write(self.0.to_mut(), value),
            _ => self.0.to_mut().extend_from_slice(value.bytes()?),
        }
        Ok(())
    }

    #[inline]
    pub(super) fn column(&self) -> Column<'_> {
        Column::new(&self.0)
    }
}

/// The values of a [`Repeated`] field that have not been read yet.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    pub(super) rest: &'a [u8],
    /// The sum of the differences read so far.
    pub(super) sum: i64,
}

impl<'a> Column<'a> {
    #[inline(always)]
    pub(super) fn new(rest: &'a [u8]) -> Self {
        Self { rest, sum: 0 }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        // Counts that fit a byte are summed many at a time.
        let ends = |bytes: &[u8]| bytes.iter().map(|&byte| u8::from(byte < 0x80)).sum::<u8>();
        self.rest.chunks(192).map(|bytes| usize::from(ends(bytes))).sum()
    }

    /// Passes over up to `most` zeros, and says how many there were.
    #[inline(always)]
    pub(super) fn skip_zeros(&mut self, most: usize) -> usize {
        let bytes = &self.rest[..most.min(self.rest.len())];
        let whole = 8 * bytes.as_chunks::<8>().0.iter().take_while(|word| **word == [0; 8]).count();
        let zeros = whole + bytes[whole..].iter().take_while(|&&byte| byte == 0).count();
        self.rest = &self.rest[zeros..];
        zeros
    }

    /// Passes over `count` differences.
    pub(super) fn skip(&mut self, mut count: usize) -> Option<()> {
        let Self { mut rest, mut sum } = *self;
        while count > 0 {
            // Eight values of one byte each, as most are in every column but the coordinates.
            if let Some((eight, after)) = rest.split_first_chunk::<8>()
                && count >= 8
                && u64::from_le_bytes(*eight) & 0x8080_8080_8080_8080 == 0
            {
                sum = sum.wrapping_add(sum_of_eight(u64::from_le_bytes(*eight)));
                rest = after;
                count -= 8;
                continue;
            }
            sum = sum.wrapping_add(varint::unzigzag(varint::read(&mut rest)?));
            count -= 1;
        }
        *self = Self { rest, sum };
        Some(())
    }

    /// The next value, of a column whose values are mostly small.
    #[inline(always)]
    pub(super) fn small(&mut self) -> Result<u64> {
        varint::read_small(&mut self.rest).ok_or_else(uneven)
    }

    /// The next value, of a column of differences.
    #[inline(always)]
    pub(super) fn delta(&mut self) -> Result<i64> {
        let delta = varint::read(&mut self.rest).ok_or_else(uneven)?;
        self.sum = self.sum.wrapping_add(varint::unzigzag(delta));
        Ok(self.sum)
    }

    /// The same, where the differences are mostly small.
    #[inline(always)]
    pub(super) fn small_delta(&mut self) -> Result<i64> {
        self.sum = self.sum.wrapping_add(varint::unzigzag(self.small()?));
        Ok(self.sum)
    }
}

/// The sum of eight zigzag values of one byte each.
#[inline(always)]
fn sum_of_eight(bytes: u64) -> i64 {
    const EACH: u64 = 0x0101_0101_0101_0101;
    // Each value plus 64, so that none is negative.
    let raised = (bytes >> 1 & (0x3f * EACH) | (0x40 * EACH)) ^ ((bytes & EACH) * 0x7f);
    let pairs = (raised & 0x00ff_00ff_00ff_00ff) + (raised >> 8 & 0x00ff_00ff_00ff_00ff);
    (pairs.wrapping_mul(0x0001_0001_0001_0001) >> 48) as i64 - 8 * 64
}

#[cold]
pub(super) fn uneven() -> Error {
    damaged("lists that belong together differ in length")
}

#[inline]
pub(super) fn put_int(out: &mut Vec<u8>, field: u64, value: u64) {
    varint::write_small(out, field << 3);
    varint::write(out, value);
}

#[inline]
pub(super) fn put_sint(out: &mut Vec<u8>, field: u64, value: i64) {
    put_int(out, field, varint::zigzag(value));
}

/// Starts a field of `length` bytes, which the caller appends.
#[inline]
pub(super) fn put_length(out: &mut Vec<u8>, field: u64, length: usize) {
    varint::write_small(out, field << 3 | 2);
    varint::write_small(out, length as u64);
}

#[inline]
pub(super) fn put_bytes(out: &mut Vec<u8>, field: u64, bytes: &[u8]) {
    put_length(out, field, bytes.len());
    out.extend_from_slice(bytes);
}

/// Writes a field whose bytes `fill` appends, or nothing if it appends none.
#[inline]
pub(super) fn put_nested(out: &mut Vec<u8>, field: u8, fill: impl FnOnce(&mut Vec<u8>)) {
    debug_assert!(field < 16, "the key must fit in a byte");
    // Most lengths take one byte. The rest move their content along.
    out.extend_from_slice(&[field << 3 | 2, 0]);
    let start = out.len();
    fill(out);
    match out.len() - start {
        0 => out.truncate(start - 2),
        length @ ..0x80 => out[start - 1] = length as u8,
        length => {
            let mut prefix = Vec::with_capacity(8);
            varint::write(&mut prefix, length as u64);
            out.splice(start - 1..start, prefix);
        }
    }
}

/// Writes a packed column of differences.
#[inline]
pub(super) fn put_deltas(out: &mut Vec<u8>, field: u8, values: impl Iterator<Item = i64>) {
    put_nested(out, field, |out| {
        let mut last = 0;
        for value in values {
            varint::write(out, varint::zigzag(value.wrapping_sub(last)));
            last = value;
        }
    });
}

/// Writes a packed column whose values are mostly small.
#[inline]
pub(super) fn put_smalls(out: &mut Vec<u8>, field: u8, values: impl Iterator<Item = u32>) {
    put_nested(out, field, |out| values.for_each(|value| varint::write_small(out, value.into())));
}
