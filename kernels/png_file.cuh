// A PNG on its way through the decoder. `src/format/png/cuda/decode.rs` mirrors these.
//
// `png_tokens` turns its deflate stream into a cell for each inflated byte, `png_resolve` turns those into the bytes,
// and `png_unfilter` those into pixels. A thread block takes a file in each. Any of them may doubt the file, which
// the later ones then leave alone.
#pragma once
#include "runs.cuh"

// A cell is 0 inside a token, 1 more than a literal, or this much more than a match's distance.
constexpr u32 MATCH = 256;
// A warp resolves this many cells. Matches are cut so that each such piece starts with a token.
constexpr u32 WARP_CELLS = 256;

struct File {
    // The zlib stream, less its checksum.
    const u32* words;
    // The inflated bytes then take their place.
    u16* cells;
    u8* pixels;
    u32* doubt;
    u32 stream_bytes, inflated_bytes, checksum;
    // How many steps the tokens may take.
    int patience;
    u32 pitch, width, height;
    // The bytes of a pixel in the file, and on its surface.
    u32 stored_bytes, pixel_bytes;
    // For `__byte_perm`.
    u32 byte_order;
    u32 largest_index, padding;
    // The transparent colour, as on the surface.
    u8 key[8];
};

struct Files {
    const File* files;
};
