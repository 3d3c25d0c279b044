//! A scan's bits. Stuffing comes last, so that pieces can be joined at any bit.

#[derive(Default)]
pub(super) struct ScanBits {
    /// `len` whole bytes, then room.
    bytes: Vec<u8>,
    len: usize,
    /// The last `count` of these bits, fewer than 8, follow the bytes.
    pending: u64,
    count: u32,
}

/// Takes less than 256 bytes, which is more than any block has, without checks.
pub(super) struct BitBurst<'a> {
    room: &'a mut [u8; BitBurst::ROOM],
    len: u8,
    pending: u64,
    count: u32,
}

impl BitBurst<'_> {
    const ROOM: usize = 256 + 8;

    /// Takes up to 56 bits. Storing eight bytes every time spares a branch.
    #[inline(always)]
    pub fn put(&mut self, bits: u64, count: u32) {
        (self.pending, self.count) = (self.pending << count | bits, self.count + count);
        let highest_first = self.pending.wrapping_shl(self.count.wrapping_neg()).to_be_bytes();
        self.room[usize::from(self.len)..][..8].copy_from_slice(&highest_first);
        (self.len, self.count) = (self.len.wrapping_add((self.count / 8) as u8), self.count % 8);
    }
}

impl ScanBits {
    pub fn with_room(bytes: usize) -> Self {
        Self { bytes: vec![0; bytes], ..Self::default() }
    }

    #[inline(always)]
    pub fn burst(&mut self, write: impl FnOnce(&mut BitBurst)) {
        if self.bytes.len() < self.len + BitBurst::ROOM {
            self.grow();
        }
        let room = self.bytes[self.len..].first_chunk_mut().expect("there is room");
        let mut burst = BitBurst { room, len: 0, pending: self.pending, count: self.count };
        write(&mut burst);
        (self.len, self.pending, self.count) = (self.len + usize::from(burst.len), burst.pending, burst.count);
    }

    #[cold]
    fn grow(&mut self) {
        self.bytes.resize(2 * (self.len + BitBurst::ROOM), 0);
    }

    #[inline(always)]
    pub fn put(&mut self, bits: u64, count: u32) {
        self.burst(|burst| burst.put(bits, count));
    }

    pub fn append(&mut self, other: &Self) {
        let (words, rest) = other.bytes[..other.len].as_chunks::<7>();
        for words in words.chunks(32) {
            self.burst(|burst| {
                words
                    .iter()
                    .for_each(|&[a, b, c, d, e, f, g]| burst.put(u64::from_be_bytes([0, a, b, c, d, e, f, g]), 56));
            });
        }
        rest.iter().for_each(|&byte| self.put(byte.into(), 8));
        self.put(other.pending & ((1 << other.count) - 1), other.count);
    }

    /// Moves the whole bytes to `out`, with a zero after each 0xff.
    pub fn drain_stuffed(&mut self, out: &mut Vec<u8>) {
        let (bytes, mut start) = (&self.bytes[..std::mem::take(&mut self.len)], 0);
        out.reserve(bytes.len() + bytes.len() / 32 + 8);
        for escape in memchr::memchr_iter(0xff, bytes) {
            out.extend_from_slice(&bytes[start..=escape]);
            out.push(0);
            start = escape + 1;
        }
        out.extend_from_slice(&bytes[start..]);
    }

    /// Fills the last byte with ones, and moves all to `out`.
    pub fn finish(mut self, out: &mut Vec<u8>) {
        self.put(0x7f, 7);
        self.drain_stuffed(out);
    }
}

/// A value's bits as they follow its code, and their count.
pub(super) const fn value_bits(value: i32) -> (u32, u32) {
    let size = i32::BITS - value.unsigned_abs().leading_zeros();
    ((value + (value >> 31)) as u32 & ((1 << size) - 1), size)
}
