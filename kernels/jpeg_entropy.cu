// Finds where each block of a JPEG scan starts, and its DC value.
//
// A thread takes an equal share of a file's bits and guesses the state at its start. A decoder that starts in
// a wrong state soon falls into step, so each thread decodes again from the state in which the share before
// it ended, until all agree. The first share's state is known, so states that all agree are the true ones.
#include "jpeg_file.cuh"

constexpr int STRETCH = 128;
// Less than half a stretch, so that a change at its middle cannot reach its end.
constexpr int MAX_ROUNDS = 16;

INLINE void load_tables(const File& file, QuickTable* quick) {
    for (u32 table = 0; table < 2 * file.components; table++) quick[table].load(file.tables[table]);
    __syncthreads();
}

// Shows `visitor` each symbol that starts before the bit `end`, and returns the state after the last.
template <typename Visitor> INLINE Place walk(const File& file, const QuickTable* quick, Place from, u32 end, Visitor& visitor) {
    const u32 luma_blocks = file.luma_blocks(), mcu_blocks = file.mcu_blocks();
    u32 interval = count_below(file.interval_ends, file.intervals, from.bit), limit = __ldg(file.interval_ends + interval);
    u32 slot = from.slot, zigzag = from.zigzag;
    Bits bits(file.words, from.bit);
    while (bits.at < end) {
        u32 component = max(int(slot + 1 - luma_blocks), 0), table = 2 * component + (zigzag > 0), window = bits.window();
        Symbol symbol = quick[table].find(file.tables[table], window);
        // No code may be all ones, so the padding that ends an interval holds no whole symbol.
        if (bits.at + symbol.length() > limit) {
            visitor.end_interval(interval, limit, limit - bits.at < 8 && slot == 0 && zigzag == 0);
            bits.seek(limit), slot = zigzag = 0;
            if (++interval == file.intervals) break;
            limit = __ldg(file.interval_ends + interval);
            continue;
        }
        visitor.see(symbol, window, bits.at, component, zigzag);
        bits.skip(symbol.length());
        zigzag += symbol.advance();
        if (zigzag < 64) continue;
        zigzag = 0, visitor.blocks++;
        if (++slot < mcu_blocks) continue;
        slot = 0;
        visitor.end_mcu(bits, min(end, limit), mcu_blocks);
    }
    return {bits.at, u16(slot), u16(zigzag)};
}

// Counts blocks. Where one MCU repeats, as in a flat area, decoders never fall into step and take every round.
// So this skips the repeats.
struct Counter {
    u32 mcu_start;
    u32 blocks = 0, symbols = 0, last_length = 0;
    bool repeats = false;

    INLINE void see(Symbol, u32, u32, u32, u32) { symbols++; }
    INLINE void end_interval(u32, u32 limit, bool) { mcu_start = limit, symbols++; }

    INLINE void end_mcu(Bits& bits, u32 stop, u32 mcu_blocks) {
        // The first MCU of a walk may be a part of one. It never passes this test.
        u32 length = bits.at - mcu_start;
        if ((repeats = length == last_length)) {
            Bits early = bits, late = bits;
            early.seek(mcu_start);
            while (late.at + 32 <= stop && early.window() == late.window()) early.skip(32), late.skip(32);
            if (late.at - bits.at >= length) {
                u32 mcus = (late.at - bits.at) / length;
                bits.seek(bits.at + mcus * length);
                blocks += mcus * mcu_blocks;
            }
        }
        last_length = length, mcu_start = bits.at;
    }
};

// A share, decoded from some state.
struct Survey {
    Place entry, exit;
    Counter counter;

    INLINE Survey(const File& file, const QuickTable* quick, u32 share, Place entry) : entry(entry), counter{entry.bit} {
        exit = walk(file, quick, entry, (share + 1) * file.share_bits, counter);
    }

    INLINE void store(const File& file, u32 share) const {
        file.entries[share] = entry, file.exits[share] = exit, file.tallies[share] = counter.blocks;
    }
};

struct Synchronise {
    Group group;
    // The first launch guesses. The second is shifted by half a stretch, to join the stretches of the first.
    u64 shifted;
};

// A thread block brings a stretch of shares into agreement.
INLINE void synchronise(const Synchronise& arguments) {
    __shared__ QuickTable quick[6];
    __shared__ Place exits[STRETCH];
    Turn turn = turn_of(arguments.group.runs);
    const File& file = arguments.group.files[turn.file];
    u32 share = turn.part * STRETCH + (arguments.shifted ? STRETCH / 2 : 0) + threadIdx.x;
    if (arguments.shifted && (turn.part + 1) * STRETCH >= file.shares) return;
    load_tables(file, quick);
    bool exists = share < file.shares, stale = exists && !arguments.shifted;
    Place entry = {share * file.share_bits, 0, 0};
    if (exists && arguments.shifted) entry = file.entries[share], exits[threadIdx.x] = file.exits[share];
    ROLLED for (int round = 0; round < MAX_ROUNDS; round++) {
        if (stale) {
            Survey survey(file, quick, share, entry);
            survey.store(file, share), exits[threadIdx.x] = survey.exit;
        }
        __syncthreads();
        stale = exists && threadIdx.x > 0 && exits[threadIdx.x - 1] != entry;
        if (stale) entry = exits[threadIdx.x - 1];
        if (!__syncthreads_or(stale)) break;
    }
}

// The first thread whose `condition` holds, or else the number of threads.
INLINE u32 first_thread_with(bool condition) {
    __shared__ u32 first;
    if (threadIdx.x == 0) first = SUM_THREADS;
    __syncthreads();
    if (condition) atomicMin(&first, threadIdx.x);
    __syncthreads();
    u32 found = first;
    __syncthreads();
    return found;
}

// An MCU of `length` bits that repeats, and a bit at which it starts.
struct Repetition {
    u32 start, length;
};

// Each thread decodes a share from `first` on, guessing that the repetition reaches it. Keeps and counts those that agree.
INLINE u32 leap(const File& file, const QuickTable* quick, u32 first, Repetition repetition) {
    __shared__ Place exits[SUM_THREADS];
    u32 share = min(first + threadIdx.x, file.shares - 1), start = max(share * file.share_bits, repetition.start);
    Place mcu = {start - (start - repetition.start) % repetition.length, 0, 0};
    Counter ignored = {mcu.bit};
    Survey survey(file, quick, share, walk(file, quick, mcu, start, ignored));
    exits[threadIdx.x] = survey.exit;
    __syncthreads();
    Place before = threadIdx.x ? exits[threadIdx.x - 1] : file.exits[first - 1];
    u32 agreeing = first_thread_with(first + threadIdx.x >= file.shares || before != survey.entry);
    if (threadIdx.x < agreeing) survey.store(file, share);
    __syncthreads();
    return agreeing;
}

// A thread block for each file carries the true state across whatever still disagrees. One thread does that, so
// it is given far fewer symbols than the file has. Then the blocks are numbered.
INLINE void mend(const Group& group) {
    // What a step costs beside its symbols.
    const int OVERHEAD = 64;
    __shared__ QuickTable quick[6];
    __shared__ Repetition repetition;
    __shared__ u32 symbols;
    const File& file = group.files[blockIdx.x];
    int budget = 32768 + file.mcus * file.mcu_blocks() / 8;
    load_tables(file, quick);
    for (u32 share = 1; share < file.shares;) {
        u32 own = share + threadIdx.x;
        u32 agreeing = first_thread_with(own < file.shares && file.exits[own - 1] != file.entries[own]);
        share += agreeing;
        if (agreeing == SUM_THREADS) continue;
        if (budget < 0) {
            if (threadIdx.x == 0) *file.doubt = 1;
            return;
        }
        if (threadIdx.x == 0) {
            Survey survey(file, quick, share, file.exits[share - 1]);
            survey.store(file, share), symbols = survey.counter.symbols;
            repetition = {survey.counter.mcu_start, survey.counter.repeats ? survey.counter.last_length : 0};
        }
        __syncthreads();
        share++, budget -= symbols + OVERHEAD;
        if (repetition.length) share += leap(file, quick, share, repetition), budget -= file.share_bits / 4;
    }
    sum_in_place(file.tallies, file.shares);
}

// Records the blocks' starts, and checks all that a decoder must.
struct Indexer {
    BlockStart* starts;
    u32 blocks, all_blocks, interval_blocks;
    u32 dc_sums[3] = {};
    bool doubtful = false;

    INLINE void see(Symbol symbol, u32 window, u32 bit, u32 component, u32 zigzag) {
        // A run of zeros must leave room for the coefficient that follows it.
        doubtful |= symbol.is_bad() || (!symbol.ends_block() && zigzag + symbol.advance() + (symbol.size() == 0) > 64);
        if (zigzag > 0) return;
        u32 sum = (component == 0 ? dc_sums[0] : component == 1 ? dc_sums[1] : dc_sums[2]) + symbol.value(window);
        UNROLLED for (u32 each = 0; each < 3; each++) dc_sums[each] = each == component ? sum : dc_sums[each];
        if (blocks < all_blocks) starts[blocks] = {bit, u16(sum), u16(symbol.length())};
    }

    INLINE void end_interval(u32 interval, u32, bool cleanly) {
        doubtful |= !cleanly || blocks != min((interval + 1) * interval_blocks, all_blocks);
    }

    INLINE void end_mcu(Bits&, u32, u32) {}
};

INLINE void index_blocks(const Group& group) {
    __shared__ QuickTable quick[6];
    Turn turn = turn_of(group.runs);
    const File& file = group.files[turn.file];
    if (__syncthreads_or(*file.doubt)) return;
    load_tables(file, quick);
    u32 share = turn.part * STRETCH + threadIdx.x;
    if (share >= file.shares) return;
    Indexer indexer = {file.starts, file.tallies[share], file.mcus * file.mcu_blocks(), file.interval_mcus * file.mcu_blocks()};
    walk(file, quick, file.entries[share], (share + 1) * file.share_bits, indexer);
    UNROLLED for (u32 component = 0; component < 3; component++) file.dc_sums(component)[share] = indexer.dc_sums[component];
    if (indexer.doubtful) *file.doubt = 1;
}

// A thread block for each component of each file.
INLINE void sum_dc(const Group& group) {
    const File& file = group.files[blockIdx.x];
    if (!*file.doubt) sum_in_place(file.dc_sums(blockIdx.y), file.shares);
}

ENTRY(jpeg_synchronise, STRETCH, 4, Synchronise, synchronise)
ENTRY(jpeg_mend, SUM_THREADS, 1, Group, mend)
ENTRY(jpeg_index, STRETCH, 4, Group, index_blocks)
ENTRY(jpeg_sum_dc, SUM_THREADS, 1, Group, sum_dc)
