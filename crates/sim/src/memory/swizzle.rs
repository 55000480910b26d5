//! How bulk copies and `wgmma` shuffle the pieces of a tile, so that a column spreads over the banks.

/// The bytes that move together.
pub const PIECE: u32 = 16;

/// Where the piece at `address` goes, under a swizzle within `span` bytes. Its number in that span
/// is XORed with the number of its 128-byte line, counted from line `first`.
#[inline(always)]
pub fn swizzle(address: u32, span: u32, first: u32) -> u32 {
    address ^ ((address / 128).wrapping_sub(first).wrapping_mul(PIECE) & (span - PIECE))
}
