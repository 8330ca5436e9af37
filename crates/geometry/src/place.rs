//! An order of places, in which near ones mostly stay near.

/// The cells along a side of the grid, as a power of two.
const BITS: u32 = 22;

/// How far along a Hilbert curve a point is, in the square that goes `reach` from the origin each way.
pub fn hilbert_place(point: [f64; 2], reach: f64) -> u64 {
    let last = (1_u64 << BITS) - 1;
    let [mut x, mut y] = point.map(|value| (((value / reach + 1.0) / 2.0 * last as f64) as u64).min(last));
    let mut place = 0;
    for bit in (0..BITS).rev() {
        let east = x >> bit & 1;
        let north = y >> bit & 1;
        place = place << 2 | ((3 * east) ^ north);
        if north == 0 {
            // The curve runs through the two southern quarters mirrored.
            [x, y] = if east == 1 { [!y, !x] } else { [y, x] };
        }
    }
    place
}
