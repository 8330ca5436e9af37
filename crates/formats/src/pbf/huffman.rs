//! Deflate's prefix codes, and the bits that they are written in (RFC 1951).

/// Bits, least significant first, in a buffer that has room for them all and eight bytes more.
pub(super) struct Bits<'a> {
    out: &'a mut [u8],
    bytes: usize,
    word: u64,
    count: u32,
}

impl<'a> Bits<'a> {
    pub(super) fn new(out: &'a mut [u8]) -> Self {
        Self { out, bytes: 0, word: 0, count: 0 }
    }

    /// At most 56 bits may be put between two calls of [`Self::flush`].
    #[inline(always)]
    pub(super) fn put(&mut self, value: u32, length: u32) {
        self.word |= u64::from(value) << self.count;
        self.count += length;
    }

    #[inline(always)]
    pub(super) fn flush(&mut self) {
        self.out[self.bytes..self.bytes + 8].copy_from_slice(&self.word.to_le_bytes());
        self.bytes += self.count as usize / 8;
        self.word >>= self.count & !7;
        self.count &= 7;
    }

    /// The bytes written, the last one filled with zeros.
    pub(super) fn finish(mut self) -> usize {
        self.flush();
        self.bytes + usize::from(self.count > 0)
    }
}

/// A complete prefix code for `N` symbols.
pub(super) struct Code<const N: usize> {
    pub(super) lengths: [u8; N],
    words: [u16; N],
}

impl<const N: usize> Code<N> {
    /// The shortest code for these counts, or nearly so where `longest` binds.
    pub(super) fn new(counts: &[u32; N], longest: u8) -> Self {
        let mut symbols: Vec<(u32, u16)> = counts.iter().copied().zip(0..).filter(|&(count, _)| count > 0).collect();
        // Readers refuse a code of fewer than two words.
        let spare = (0..2).filter(|&symbol| counts[usize::from(symbol)] == 0).map(|symbol| (1, symbol));
        symbols.extend(spare.take(2usize.saturating_sub(symbols.len())));
        symbols.sort_unstable_by_key(|&(count, symbol)| u64::from(count) << 16 | u64::from(symbol));

        // Raising the rarest counts flattens the tree.
        let mut floor = counts.iter().sum::<u32>() >> longest;
        let depths = loop {
            let depths = depths(symbols.iter().map(|&(count, _)| count.max(floor)).collect());
            if depths.iter().all(|&depth| depth <= longest) {
                break depths;
            }
            floor = floor * 2 + 1;
        };
        let mut lengths = [0; N];
        let mut next = [0u16; 17];
        for (&(_, symbol), depth) in symbols.iter().zip(depths) {
            lengths[usize::from(symbol)] = depth;
            next[usize::from(depth) + 1] += 1;
        }
        for length in 2..=usize::from(longest) {
            next[length] = (next[length - 1] + next[length]) << 1;
        }
        let words = lengths.map(|length| {
            let word = &mut next[usize::from(length)];
            *word += 1;
            (*word - 1).reverse_bits().unbounded_shr(16 - u32::from(length))
        });
        Self { lengths, words }
    }

    #[inline(always)]
    pub(super) fn put(&self, bits: &mut Bits<'_>, symbol: usize) {
        bits.put(self.words[symbol].into(), self.lengths[symbol].into());
    }
}

/// The depth of each leaf of Huffman's tree, given at least two weights in rising order.
fn depths(mut weights: Vec<u32>) -> Vec<u8> {
    let leaves = weights.len();
    let mut parents = vec![0; 2 * leaves - 1];
    // Joined nodes come into being in rising order too, so the lightest node heads one of the two queues.
    let mut leaf = 0;
    let mut joined = leaves;
    for parent in leaves..parents.len() {
        let mut weight = 0;
        for _ in 0..2 {
            let takes_leaf = leaf < leaves && weights.get(joined).is_none_or(|&other| weights[leaf] <= other);
            let queue = if takes_leaf { &mut leaf } else { &mut joined };
            weight += weights[*queue];
            parents[*queue] = parent;
            *queue += 1;
        }
        weights.push(weight);
    }
    let mut depths = vec![0; parents.len()];
    for node in (0..parents.len() - 1).rev() {
        depths[node] = depths[parents[node]] + 1;
    }
    depths.truncate(leaves);
    depths
}
