// From pixels to the Huffman codes of a piece of a JPEG, in libjpeg-turbo's arithmetic.
#include "jpeg_picture.cuh"

// A thread for each block. MCUs of 1, 3, 4 and 6 blocks all divide it.
constexpr int THREADS = 192;
// From one of a block's values to the next. The spare two spread a row of samples over the banks.
constexpr int STRIDE = THREADS + 2;
// A component's codes: 256 for AC symbols, then 16 for DC sizes. Each is code << size << 5 | length + size.
constexpr int CODES = 272, DC_CODES = 256, END_OF_BLOCK = 0x00, SIXTEEN_ZEROS = 0xf0;

// Converts one of the 8 columns of an MCU, which is ACROSS pixels wide. Past the edges, pixels repeat to fill a
// chroma sample, and then samples repeat downward.
template <int ACROSS, int DOWN> INLINE void load_colour(const Picture& picture, u32 left, u32 top, u32 column, i16* blocks) {
    u32 last_x = picture.width - 1, last_y = picture.height - 1;
    UNROLLED for (u32 row = 0; row < 8; row++) {
        int blue = 0, red = 0, luma[DOWN][ACROSS];
        u32 y = min(top + row * DOWN, last_y / DOWN * DOWN);
        UNROLLED for (u32 down = 0; down < DOWN; down++) {
            const u32* pixels = (const u32*)(picture.pixels + u64(min(y + down, last_y)) * picture.pitch);
            UNROLLED for (u32 across = 0; across < ACROSS; across++) {
                u32 pixel = __ldg(pixels + min(left + column * ACROSS + across, last_x));
                int r = pixel & 255, g = pixel >> 8 & 255, b = pixel >> 16 & 255;
                luma[down][across] = (19595 * r + 38470 * g + 7471 * b + 32768 - (128 << 16)) >> 16;
                blue += (32768 * b - 11059 * r - 21709 * g + 32767) >> 16;
                red += (32768 * r - 27439 * g - 5329 * b + 32767) >> 16;
            }
        }
        UNROLLED for (u32 down = 0; down < DOWN; down++) UNROLLED for (u32 across = 0; across < ACROSS; across++) {
            u32 luma_x = column * ACROSS + across, luma_y = row * DOWN + down;
            int value = top + luma_y > last_y ? luma[DOWN - 1][across] : luma[down][across];
            blocks[(luma_y % 8 * 8 + luma_x % 8) * STRIDE + luma_y / 8 * ACROSS + luma_x / 8] = value;
        }
        // The rounding alternates, so that it has no bias.
        int bias = ACROSS == 1 ? 0 : DOWN - 1 + column % 2;
        i16* chroma = blocks + (row * 8 + column) * STRIDE + ACROSS * DOWN;
        chroma[0] = (blue + bias) >> (ACROSS + DOWN - 2), chroma[1] = (red + bias) >> (ACROSS + DOWN - 2);
    }
}

INLINE void load_grey(const Picture& picture, u32 x, u32 top, i16* column) {
    const u8* pixels = picture.pixels + min(x, picture.width - 1);
    UNROLLED for (u32 row = 0; row < 8; row++) column[row * 8 * STRIDE] = __ldg(pixels + u64(min(top + row, picture.height - 1)) * picture.pitch) - 128;
}

// Turns eight samples into frequencies, which are 2^13 times too large before the shift.
template <int STEP, int SHIFT> INLINE void transform_line(int* line) {
    int sums[4], differences[4];
    UNROLLED for (int index = 0; index < 4; index++) {
        sums[index] = line[index * STEP] + line[(7 - index) * STEP];
        differences[index] = line[index * STEP] - line[(7 - index) * STEP];
    }
    int outer = sums[0] + sums[3], inner = sums[1] + sums[2];
    Array<int, 2> even = rotate_even(sums[0] - sums[3], sums[1] - sums[2]);
    Array<int, 4> odd = rotate_odd(differences[0], differences[1], differences[2], differences[3]);
    int frequencies[8] = {(outer + inner) * 8192, odd[0], even[0], odd[1], (outer - inner) * 8192, odd[2], even[1], odd[3]};
    UNROLLED for (int index = 0; index < 8; index++) line[index * STEP] = (frequencies[index] + (1 << (SHIFT - 1))) >> SHIFT;
}

// Replaces a block's samples by its quantised coefficients in zigzag order. Returns a bit for each AC that is not 0.
INLINE u64 quantise_block(i16* values, const Divisor* divisors) {
    const u8 ZIGZAG[64] = {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
                           41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
                           30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};
    int block[64];
    UNROLLED for (int index = 0; index < 64; index++) block[index] = values[index * STRIDE];
    UNROLLED for (int row = 0; row < 8; row++) transform_line<1, 11>(block + 8 * row);
    UNROLLED for (int column = 0; column < 8; column++) transform_line<8, 15>(block + column);
    u32 present[2] = {};
    UNROLLED for (int index = 0; index < 64; index++) {
        int value = block[ZIGZAG[index]], magnitude = __umulhi(abs(value) + divisors[index].half, divisors[index].reciprocal);
        values[index * STRIDE] = value < 0 ? -magnitude : magnitude;
        if (index > 0 && magnitude) present[index / 32] |= 1u << index % 32;
    }
    return u64(present[1]) << 32 | present[0];
}

// Gives `put` the bits of each of a block's symbols, and their number.
template <typename Put> INLINE void code_block(const u32* codes, int dc_difference, const i16* values, u64 present, Put put) {
    auto put_value = [&](u32 first_code, int value) {
        u32 size = 32 - __clz(abs(value)), code = codes[first_code + size];
        put(code >> 5 | ((value + (value >> 31)) & ((1u << size) - 1)), code & 31);
    };
    put_value(DC_CODES, dc_difference);
    u32 last = 0;
    for (; present; present &= present - 1) {
        u32 index = __ffsll(present) - 1, zeros = index - last - 1;
        ROLLED for (; zeros >= 16; zeros -= 16) put_value(SIXTEEN_ZEROS, 0);
        put_value(zeros << 4, values[index * STRIDE]);
        last = index;
    }
    if (last < 63) put_value(END_OF_BLOCK, 0);
}

// A thread block codes a piece. Its first MCU is the last of the piece before, and only gives the DC predictions.
INLINE void code(const Album& album) {
    __shared__ i16 values[64 * STRIDE];
    __shared__ u32 codes[2 * CODES], first_word;
    __shared__ Divisor divisors[128];
    Turn turn = turn_of(album.runs);
    const Picture picture = album.pictures[turn.file];
    for (u32 index = threadIdx.x; index < 2 * CODES; index += THREADS) codes[index] = album.codes[index];
    if (threadIdx.x < 128) divisors[threadIdx.x] = picture.divisors[threadIdx.x];
    u32 luma_blocks = picture.luma_across * picture.luma_down, mcu_blocks = luma_blocks + picture.components - 1;
    // Before the image's start it wraps, and so lies past the end.
    u32 mcus = THREADS / mcu_blocks, first_mcu = turn.part * (mcus - 1) - 1;

    ROLLED for (u32 item = threadIdx.x; item < 8 * mcus; item += THREADS) {
        u32 mcu = first_mcu + item / 8, column = item % 8;
        if (mcu >= picture.mcus) continue;
        u32 left = mcu % picture.mcu_columns * 8 * picture.luma_across, top = mcu / picture.mcu_columns * 8 * picture.luma_down;
        i16* blocks = values + item / 8 * mcu_blocks;
        if (mcu_blocks == 1) load_grey(picture, left + column, top, blocks + column * STRIDE);
        else if (mcu_blocks == 3) load_colour<1, 1>(picture, left, top, column, blocks);
        else if (mcu_blocks == 4) load_colour<2, 1>(picture, left, top, column, blocks);
        else load_colour<2, 2>(picture, left, top, column, blocks);
    }
    __syncthreads();

    u32 mcu = first_mcu + threadIdx.x / mcu_blocks, slot = threadIdx.x % mcu_blocks;
    bool exists = mcu < picture.mcus, is_chroma = slot >= luma_blocks;
    u32 columns_left = picture.width - mcu % picture.mcu_columns * 8 * picture.luma_across;
    u32 rows_left = picture.height - mcu / picture.mcu_columns * 8 * picture.luma_down;
    // A luma block that lies wholly outside the image is a filler: it has no AC, and the DC of the block before it.
    auto is_filler = [&](u32 slot) { return slot < luma_blocks && (slot % 2 * 8 >= columns_left || slot / 2 * 8 >= rows_left); };
    i16* own = values + threadIdx.x;
    u64 present = 0;
    if (!exists) *own = 0;
    else if (!is_filler(slot)) present = quantise_block(own, divisors + 64 * is_chroma);
    __syncthreads();
    if (exists && is_filler(slot)) {
        u32 real = slot - 1;
        while (is_filler(real)) real--;
        *own = own[int(real - slot)];
    }
    __syncthreads();

    bool is_coded = exists && threadIdx.x >= mcu_blocks;
    int dc_difference = is_coded ? *own - own[-int(is_chroma ? mcu_blocks : slot ? 1 : picture.components)] : 0;
    const u32* own_codes = codes + CODES * is_chroma;
    u32 length = 0;
    if (is_coded) code_block(own_codes, dc_difference, own, present, [&](u32, u32 count) { length += count; });
    Sums bits = sum_over_threads<THREADS>(length);
    // Joining reads a word past the end.
    u32 words = bits.total / 32 + 2;
    if (threadIdx.x == 0) {
        album.piece_words[blockIdx.x] = first_word = atomicAdd(album.report, words);
        album.piece_bits[blockIdx.x] = bits.total;
    }
    __syncthreads();
    if (first_word + words > album.pool_words) return;
    for (u32 word = threadIdx.x; word < words; word += THREADS) album.pool[first_word + word] = 0;
    __syncthreads();
    if (!is_coded) return;

    u32 *word = album.pool + first_word + bits.before / 32, held = bits.before % 32;
    u64 pending = 0;
    code_block(own_codes, dc_difference, own, present, [&](u32 next, u32 count) {
        pending = pending << count | next, held += count;
        if (held >= 32) atomicOr(word++, u32(pending >> (held -= 32)));
    });
    if (held) atomicOr(word, u32(pending) << (32 - held));
}

ENTRY(jpeg_code, THREADS, 4, Album, code)
