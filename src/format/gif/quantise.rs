//! Choosing a palette for 8-bit pixels: their own colours if they are few, else the means of clusters.
//!
//! The sums are integers and their order is fixed, so the palette is the same on every machine.

use super::greys;
use crate::error::Result;
use crate::image::Palette;
use crate::memory;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// A pixel with less alpha is transparent.
pub(super) const OPAQUE_FROM: u8 = 128;

const COLORS: usize = 256;
const CLEAR: [u8; 4] = [0; 4];

/// Colours that share this many leading bits in each channel are clustered as one.
const CELL_BITS: usize = 6;

/// Fills `indices`. Returns the palette, and whether it has every colour.
pub(super) fn index(samples: &[u8], channels: usize, indices: &mut [u8]) -> Result<(Palette, bool)> {
    let pixels = samples.chunks_exact(channels).map(|pixel| match *pixel {
        [_, alpha] | [_, _, _, alpha] if alpha < OPAQUE_FROM => CLEAR,
        [red, green, blue, ..] => [red, green, blue, 255],
        _ => [pixel[0], pixel[0], pixel[0], 255],
    });
    let (colors, is_exact) = if channels == 1 {
        // Other programs take this palette for a grey image.
        indices.copy_from_slice(samples);
        (greys(), true)
    } else if let Some(colors) = index_exactly(pixels.clone(), indices) {
        (colors, true)
    } else {
        (index_by_clusters(pixels, indices)?, false)
    };
    Ok((Palette { has_alpha: colors.contains(&CLEAR), colors }, is_exact))
}

fn index_exactly(pixels: impl Iterator<Item = [u8; 4]>, indices: &mut [u8]) -> Option<Vec<[u8; 4]>> {
    let (mut colors, mut known, mut last) = (Vec::new(), BTreeMap::new(), None);
    for (pixel, index) in pixels.zip(indices) {
        let find = || {
            *known.entry(u32::from_ne_bytes(pixel)).or_insert_with(|| {
                colors.push(pixel);
                colors.len() - 1
            })
        };
        let found = last.filter(|&(color, _)| color == pixel).map(|(_, index)| index).unwrap_or_else(find);
        (*index, last) = (u8::try_from(found).ok()?, Some((pixel, found)));
    }
    Some(colors)
}

/// The sums of some pixels' red, green and blue, and their count.
type Sums = [u64; 4];

fn add(total: &mut Sums, more: Sums) {
    total.iter_mut().zip(more).for_each(|(total, more)| *total += more);
}

fn mean(sums: Sums) -> [u8; 3] {
    [0, 1, 2].map(|channel| ((2 * sums[channel] + sums[3]) / (2 * sums[3]).max(1)) as u8)
}

fn index_by_clusters(pixels: impl Iterator<Item = [u8; 4]> + Clone, indices: &mut [u8]) -> Result<Vec<[u8; 4]>> {
    let cell_of = |pixel: [u8; 4]| {
        pixel[..3].iter().fold(0, |cell, &level| cell << CELL_BITS | usize::from(level) >> (8 - CELL_BITS))
    };
    let (mut cells, mut has_clear) = (memory::zeroed::<Sums>(1 << (3 * CELL_BITS))?, false);
    for pixel in pixels.clone() {
        match pixel {
            CLEAR => has_clear = true,
            [red, green, blue, _] => add(&mut cells[cell_of(pixel)], [red, green, blue, 1].map(u64::from)),
        }
    }
    let occupied: Vec<Sums> = cells.iter().copied().filter(|sums| sums[3] > 0).collect();
    let centres = cluster_means(occupied, COLORS - usize::from(has_clear));
    let nearest = |sums: &Sums| {
        let color = mean(*sums);
        let distance =
            |centre: &[u8; 3]| (0..3).map(|at| u32::from(centre[at].abs_diff(color[at])).pow(2)).sum::<u32>();
        (0..centres.len()).min_by_key(|&index| distance(&centres[index])).unwrap_or(0) as u8
    };
    let choices: Vec<u8> = cells.par_iter().map(|sums| if sums[3] > 0 { nearest(sums) } else { 0 }).collect();
    for (pixel, index) in pixels.zip(indices) {
        *index = if pixel == CLEAR { centres.len() as u8 } else { choices[cell_of(pixel)] };
    }
    // Each colour moves to the mean of the pixels that chose it.
    let mut chosen = vec![[0; 4]; centres.len()];
    cells.iter().zip(choices).for_each(|(&sums, choice)| add(&mut chosen[usize::from(choice)], sums));
    let colors = chosen.into_iter().map(mean).map(|[red, green, blue]| [red, green, blue, 255]);
    Ok(colors.chain(has_clear.then_some(CLEAR)).collect())
}

struct Cluster {
    cells: Vec<Sums>,
    mean: [u8; 3],
    /// The sum of squared distances from the mean, in each channel.
    spread: [u64; 3],
}

impl Cluster {
    fn new(cells: Vec<Sums>) -> Self {
        let mut total = [0; 4];
        cells.iter().for_each(|&sums| add(&mut total, sums));
        let centre = mean(total);
        let spread = |channel: usize| {
            cells.iter().map(|&sums| u64::from(mean(sums)[channel].abs_diff(centre[channel])).pow(2) * sums[3]).sum()
        };
        Self { spread: [0, 1, 2].map(spread), mean: centre, cells }
    }
}

/// Cuts the cluster with the largest error in two, across its widest channel, until there are `count`.
fn cluster_means(cells: Vec<Sums>, count: usize) -> Vec<[u8; 3]> {
    let error = |cluster: &Cluster| cluster.spread.iter().sum::<u64>();
    let mut clusters = vec![Cluster::new(cells)];
    while clusters.len() < count
        && let Some(worst) = (0..clusters.len()).max_by_key(|&index| error(&clusters[index]))
        && error(&clusters[worst]) > 0
        && clusters[worst].cells.len() > 1
    {
        let Cluster { mut cells, mean: centre, spread } = clusters.swap_remove(worst);
        let channel = (0..3).max_by_key(|&channel| spread[channel]).unwrap_or(0);
        cells.sort_by_cached_key(|&sums| mean(sums)[channel]);
        let cut = cells.partition_point(|&sums| mean(sums)[channel] <= centre[channel]).clamp(1, cells.len() - 1);
        clusters.extend([Cluster::new(cells.split_off(cut)), Cluster::new(cells)]);
    }
    clusters.into_iter().map(|cluster| cluster.mean).collect()
}
