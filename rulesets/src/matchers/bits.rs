//! Bit set iteration.

/// Iterates over the indices of the set bits, in ascending order.
#[inline(always)]
pub(crate) fn iter_set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}
