// What JPEG's decoding and encoding kernels share.
#pragma once
#include "runs.cuh"

// The two rotations of Loeffler's transform, with libjpeg's 13-bit constants. Each is its own transpose,
// so they serve both directions. Results are for frequencies 2 and 6, and 1, 3, 5 and 7.
INLINE Array<int, 2> rotate_even(int two, int six) {
    int both = (two + six) * 4433;
    return {both + two * 6270, both - six * 15137};
}

INLINE Array<int, 4> rotate_odd(int one, int three, int five, int seven) {
    int all = (one + three + five + seven) * 9633;
    int outer = (one + seven) * -7373, inner = (three + five) * -20995;
    int early = (one + five) * -3196 + all, late = (three + seven) * -16069 + all;
    return {one * 12299 + outer + early, three * 25172 + inner + late, five * 16819 + inner + early, seven * 2446 + outer + late};
}
