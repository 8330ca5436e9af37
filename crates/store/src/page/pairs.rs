//! The content of an index: a sorted set of pairs. A change is the pairs that come or go, so it undoes itself.

use osmtide_model::varint;

use super::{Key, PageContent, Table};

/// A key and one of its values.
pub(crate) type Pair = (Key, i64);

/// Pairs in order, each once.
#[derive(Debug, Default)]
pub(crate) struct Pairs(pub Vec<Pair>);

impl PageContent for Pairs {
    type Item<'a> = Pair;

    const PAGE_WEIGHT: usize = 200;

    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn item(&self, index: usize) -> Pair {
        self.0[index]
    }

    #[inline]
    fn key(pair: Self::Item<'_>) -> Key {
        pair.0
    }

    fn weight(_: Self::Item<'_>) -> usize {
        1
    }

    fn memory(&self) -> usize {
        size_of_val(&self.0[..])
    }

    fn collect(pairs: &[Self::Item<'_>]) -> Self {
        Self(pairs.to_vec())
    }

    fn apply<'a>(mut pairs: &[Self::Item<'a>], change: &[Self::Item<'a>]) -> Vec<Self::Item<'a>> {
        let mut result = Vec::with_capacity(pairs.len() + change.len());
        for toggled in change {
            let (before, rest) = pairs.split_at(pairs.partition_point(|pair| pair < toggled));
            result.extend_from_slice(before);
            pairs = rest.strip_prefix(&[*toggled]).unwrap_or_else(|| {
                result.push(*toggled);
                rest
            });
        }
        result.extend_from_slice(pairs);
        result
    }

    /// The count, the keys as differences, then the values as differences.
    fn encode(pairs: &[Self::Item<'_>], out: &mut Vec<u8>) {
        varint::write(out, pairs.len() as u64);
        let mut last_key = 0;
        let mut last_value = 0;
        for &(key, _) in pairs {
            varint::write_small(out, key.wrapping_sub(std::mem::replace(&mut last_key, key)) as u64);
        }
        for &(_, value) in pairs {
            varint::write(out, varint::zigzag(value.wrapping_sub(std::mem::replace(&mut last_value, value))));
        }
    }

    fn decode(_: Table, mut bytes: &[u8]) -> Option<Self> {
        let count = varint::read(&mut bytes).filter(|&count| count <= bytes.len() as u64)?;
        let mut pairs = vec![(0, 0); count as usize];
        let mut key = 0_i64;
        let mut value = 0_i64;
        for pair in &mut pairs {
            key = key.wrapping_add(varint::read_small(&mut bytes)? as i64);
            pair.0 = key;
        }
        for pair in &mut pairs {
            value = value.wrapping_add(varint::unzigzag(varint::read(&mut bytes)?));
            pair.1 = value;
        }
        bytes.is_empty().then_some(Self(pairs))
    }
}
