//! Zero-padded 16-byte SIMD loads. Most strings are short, so the partial final load dominates.

use wide::u8x16;

/// Loads the 16 bytes at `offset`, zero-padded past the end of `bytes`.
#[inline(always)]
pub fn load_window(bytes: &[u8], offset: usize) -> u8x16 {
    let rest = &bytes[offset..];
    u8x16::from_array(rest.first_chunk().copied().unwrap_or_else(|| load_zero_padded(rest).to_le_bytes()))
}

/// Two overlapping reads are faster than a variable-length copy.
#[inline(always)]
fn load_zero_padded(short: &[u8]) -> u128 {
    if let (Some(&first), Some(&last)) = (short.first_chunk(), short.last_chunk()) {
        let high_bytes = u64::from_le_bytes(last) >> 8 >> (8 * (15 - short.len()));
        u128::from(u64::from_le_bytes(first)) | u128::from(high_bytes) << 64
    } else if let (Some(&first), Some(&last)) = (short.first_chunk(), short.last_chunk()) {
        (u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (short.len() - 4))).into()
    } else {
        short.iter().rfold(0, |accumulator: u32, &byte| accumulator << 8 | u32::from(byte)).into()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn window_is_zero_padded_past_end_of_input() {
        let bytes: Vec<u8> = (200..220).collect();
        for offset in 0..=bytes.len() {
            assert_eq!(super::load_window(&bytes, offset).to_array(), [&bytes[offset..], &[0; 16]].concat()[..16]);
        }
    }
}
