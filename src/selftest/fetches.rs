//! Texture fetches whose results the model must give.

use crate::backend::cuda::probe::{DEPTHS, FetchCase, TexelStorage};
use crate::image::Layout;
use crate::image::random::Random;
use crate::sampling::texture::{AddressMode, FilterMode, Sampler};

/// Every texel type, channel count, storage, filter, address mode and kind of coordinate, at two sizes each.
pub(crate) fn cases() -> Vec<FetchCase> {
    const SIZES: [(u32, u32); 7] = [(1, 1), (2, 3), (7, 5), (16, 16), (33, 1), (1000, 3), (9001, 2)];
    let (mut random, mut cases) = (Random(1), Vec::new());
    let addresses = [AddressMode::Wrap, AddressMode::Clamp, AddressMode::Mirror, AddressMode::Border];
    for storage in [TexelStorage::Pitched, TexelStorage::Array, TexelStorage::Array1d] {
        for (depth, channels) in DEPTHS.into_iter().flat_map(|depth| [1, 2, 4].map(|channels| (depth, channels))) {
            for (filter, address) in
                addresses.into_iter().flat_map(|address| [(FilterMode::Point, address), (FilterMode::Linear, address)])
            {
                for normalized in [false, true, false, true] {
                    let (width, height) = random.pick(&SIZES);
                    let layout =
                        Layout::new(width, if storage == TexelStorage::Array1d { 1 } else { height }, channels, depth);
                    cases.push(FetchCase::new(
                        &mut random,
                        layout,
                        storage,
                        Sampler { filter, address, normalized },
                        256,
                    ));
                }
            }
        }
    }
    cases
}
