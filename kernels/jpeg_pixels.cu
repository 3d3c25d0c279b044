// From the starts of a JPEG's blocks to its pixels, in libjpeg-turbo's arithmetic.
#include "jpeg_file.cuh"

constexpr int THREADS = 128;
// A block's coefficients, as a vector, are no longer than this where every decoder gives the same samples.
constexpr u32 MAX_NORM = 2000;

INLINE u32 clamp_byte(int value) { return min(max(value, 0), 255); }

// Turns eight frequencies into SIDE samples, which are 2^13 times too large before the shift.
template <int SIDE, int STRIDE, int SHIFT> INLINE void invert_line(int* line) {
    auto at = [&](int frequency) { return line[frequency * STRIDE]; };
    const int HALVINGS = SIDE == 8 ? 0 : SIDE == 4 ? 1 : 2;
    int level = at(0) * (8192 << HALVINGS) + (1 << (SHIFT + HALVINGS - 1));
    Array<int, 4> even, odd;
    if constexpr (SIDE == 8) {
        int sum = level + at(4) * 8192, difference = level - at(4) * 8192;
        Array<int, 2> turned = rotate_even(at(2), at(6));
        even = {sum + turned[0], difference + turned[1], difference - turned[1], sum - turned[0]};
        odd = rotate_odd(at(1), at(3), at(5), at(7));
    } else if constexpr (SIDE == 4) {
        int turned = at(2) * 15137 - at(6) * 6270;
        even = {level + turned, level - turned};
        odd = {at(1) * 20995 + at(3) * 7373 - at(5) * 4926 - at(7) * 4176, at(1) * 8697 - at(3) * 17799 + at(5) * 11893 - at(7) * 1730};
    } else {
        even = {level};
        odd = {at(1) * 29692 - at(3) * 10426 + at(5) * 6967 - at(7) * 5906};
    }
    UNROLLED for (int index = 0; index < SIDE / 2; index++) {
        line[index * STRIDE] = (even[index] + odd[index]) >> (SHIFT + HALVINGS);
        line[(SIDE - 1 - index) * STRIDE] = (even[index] - odd[index]) >> (SHIFT + HALVINGS);
    }
}

template <int SIDE> INLINE void invert_block(const i16* coefficients, u8* samples, u32 pitch) {
    int block[64];
    UNROLLED for (int index = 0; index < 64; index++) block[index] = coefficients[index * THREADS];
    UNROLLED for (int column = 0; column < 8; column++) invert_line<SIDE, 8, 11>(block + column);
    UNROLLED for (int row = 0; row < SIDE; row++) {
        invert_line<SIDE, 1, 18>(block + 8 * row);
        u32 words[2] = {};
        UNROLLED for (int column = 0; column < SIDE; column++) words[column / 4] |= clamp_byte(block[8 * row + column] + 128) << column % 4 * 8;
        u8* place = samples + row * pitch;
        if (SIDE == 8) *(uint2*)place = make_uint2(words[0], words[1]);
        else if (SIDE == 4) *(u32*)place = words[0];
        else *(u16*)place = words[0];
    }
}

// The sum of a component's DC differences from the start of the scan to this block.
INLINE u32 dc_sum(const File& file, u32 component, BlockStart start) {
    return file.dc_sums(component)[start.bit / file.share_bits] + start.dc_sum;
}

// A thread decodes and transforms one block. A thread block stays within one component.
INLINE void transform(const Group& group) {
    __shared__ QuickTable quick;
    __shared__ u32 steps[64];
    __shared__ uint4 room[64 * THREADS / 8];
    Turn turn = turn_of(group.runs);
    const File& file = group.files[turn.file];
    u32 luma_parts = (file.mcus * file.luma_blocks() + THREADS - 1) / THREADS, chroma_parts = (file.mcus + THREADS - 1) / THREADS;
    u32 component = (turn.part >= luma_parts) + (turn.part >= luma_parts + chroma_parts);
    const Plane plane = file.planes[component];
    const u16* const& table = file.tables[2 * component + 1];
    quick.load(table);
    if (threadIdx.x < 64) steps[threadIdx.x] = plane.steps[threadIdx.x];
    UNROLLED for (int chunk = 0; chunk < 8; chunk++) room[chunk * THREADS + threadIdx.x] = make_uint4(0, 0, 0, 0);
    // Only a file without doubt has all its starts.
    if (__syncthreads_or(*file.doubt)) return;

    // The MCU has 1 or 2 of the component's blocks each way.
    u32 wide = component ? 0 : file.luma_across - 1, tall = component ? 0 : file.luma_down - 1;
    u32 index = (turn.part - (component ? luma_parts + (component - 1) * chroma_parts : 0)) * THREADS + threadIdx.x;
    if (index >= file.mcus << wide << tall) return;
    u32 row = index / (file.mcu_columns << wide), column = index - row * (file.mcu_columns << wide);
    u32 mcu = (row >> tall) * file.mcu_columns + (column >> wide), last_slot = file.luma_blocks() - 1 + component;
    BlockStart start = file.starts[mcu * file.mcu_blocks() + (component ? last_slot : ((row & tall) << wide) + (column & wide))];
    u32 dc = dc_sum(file, component, start);
    if (mcu >= file.interval_mcus) dc -= dc_sum(file, component, file.starts[(mcu - mcu % file.interval_mcus - 1) * file.mcu_blocks() + last_slot]);

    i16* coefficients = (i16*)room + threadIdx.x;
    u32 energy = 0;
    auto place = [&](u32 zigzag, int quantised) {
        int value = quantised * int(steps[zigzag] >> 16);
        u32 magnitude = min(u32(abs(value)), MAX_NORM);
        energy += magnitude * magnitude;
        coefficients[(steps[zigzag] & 63) * THREADS] = value;
    };
    place(0, i16(dc));
    Bits bits(file.words, start.bit + start.dc_length);
    for (u32 zigzag = 0; zigzag < 63;) {
        u32 window = bits.window();
        Symbol symbol = quick.find(table, window);
        if ((zigzag += symbol.advance()) > 63) break;
        place(zigzag, symbol.value(window));
        bits.skip(symbol.length());
    }
    if (energy >= MAX_NORM * MAX_NORM) *file.doubt = 1;

    u8* samples = plane.samples + (u64(row) * plane.pitch + column) * plane.side;
    if (plane.side == 8) invert_block<8>(coefficients, samples, plane.pitch);
    else if (plane.side == 4) invert_block<4>(coefficients, samples, plane.pitch);
    else if (plane.side == 2) invert_block<2>(coefficients, samples, plane.pitch);
    else *samples = clamp_byte(((coefficients[0] + 4) >> 3) + 128);
}

// How chroma is brought to the size of luma, for four pixels that start at a multiple of 4.
struct Upsampler {
    bool wide, tall, smooth;
    int last_row;
    u32 pitch, columns[4];

    INLINE Upsampler(const File& file, int x) : wide(file.wide), tall(file.tall), smooth(file.smooth) {
        last_row = file.chroma_height - 1, pitch = file.planes[1].pitch;
        UNROLLED for (int index = 0; index < 4; index++) columns[index] = min(max((wide ? x / 2 - 1 : x) + index, 0), int(file.chroma_width) - 1);
    }

    INLINE Array<int, 4> row(const u8* samples, int y) const {
        const u8* near = samples + u64(y >> tall) * pitch;
        Array<int, 4> sums, values;
        if (!wide && !tall) {
            u32 word = __ldg((const u32*)(near + columns[0]));
            UNROLLED for (int index = 0; index < 4; index++) values[index] = word >> 8 * index & 255;
            return values;
        }
        const u8* far = tall && smooth ? samples + u64(min(max(y / 2 + y % 2 * 2 - 1, 0), last_row)) * pitch : near;
        UNROLLED for (int index = 0; index < 4; index++) sums[index] = 3 * __ldg(near + columns[index]) + __ldg(far + columns[index]);
        // The rounding alternates, so that it has no bias.
        UNROLLED for (int index = 0; index < 4; index++) {
            int odd = index % 2, own = sums[1 + index / 2], other = smooth ? sums[index / 2 + 2 * odd] : own;
            values[index] = wide ? (3 * own + other + (tall ? 8 - odd : 4 + 4 * odd)) >> 4 : (sums[index] + 1 + y % 2) >> 2;
        }
        return values;
    }
};

INLINE u32 to_rgb(int luma, int blue, int red) {
    int level = (luma << 16) + 32768;
    blue -= 128, red -= 128;
    return clamp_byte((level + 91881 * red) >> 16) | clamp_byte((level - 22554 * blue - 46802 * red) >> 16) << 8 |
           clamp_byte((level + 116130 * blue) >> 16) << 16;
}

// A thread block makes 128 x 32 pixels, and a thread 4 x 8 of them.
INLINE void colour(const Group& group) {
    Turn turn = turn_of(group.runs);
    const File& file = group.files[turn.file];
    u32 tiles_across = (file.width + 127) / 128, pitch = file.pitch;
    u32 x = turn.part % tiles_across * 128 + threadIdx.x % 32 * 4, top = turn.part / tiles_across * 32 + threadIdx.x / 32 * 8;
    if (x >= file.width || *file.doubt) return;
    const Plane luma_plane = file.planes[0];
    const u8 *blue_plane = file.planes[1].samples, *red_plane = file.planes[2].samples;
    const Upsampler upsampler(file, x);
    const bool grey = file.components == 1;
    u8* pixels = file.pixels + u64(top) * pitch;
    ROLLED for (u32 y = top, bottom = min(top + 8, file.height); y < bottom; y++, pixels += pitch) {
        u32 luma = __ldg((const u32*)(luma_plane.samples + u64(y) * luma_plane.pitch + x));
        if (grey) {
            *(u32*)(pixels + x) = luma;
            continue;
        }
        Array<int, 4> blue = upsampler.row(blue_plane, y), red = upsampler.row(red_plane, y);
        auto pixel = [&](int index) { return to_rgb(luma >> 8 * index & 255, blue[index], red[index]); };
        *(uint4*)(pixels + 4 * x) = make_uint4(pixel(0), pixel(1), pixel(2), pixel(3));
    }
}

ENTRY(jpeg_transform, THREADS, 4, Group, transform)
ENTRY(jpeg_colour, THREADS, 4, Group, colour)
