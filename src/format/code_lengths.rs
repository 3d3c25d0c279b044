//! The lengths of a Huffman code, for PNG and JPEG.

/// Huffman's lengths for two or more symbols. Rare ones count as commoner until no code is too long.
pub(super) fn code_lengths<const SYMBOLS: usize>(counts: &[u64; SYMBOLS], max_bits: u32) -> [u8; SYMBOLS] {
    let mut symbols: Vec<usize> = (0..SYMBOLS).filter(|&symbol| counts[symbol] > 0).collect();
    symbols.sort_by_key(|&symbol| counts[symbol]);
    let leaves = symbols.len();
    let mut floor = counts.iter().sum::<u64>() >> max_bits;
    loop {
        let mut weights: Vec<u64> = symbols.iter().map(|&symbol| counts[symbol].max(floor)).collect();
        let mut parents = vec![0; 2 * leaves - 1];
        // Leaves and inner nodes each come in rising order, so the lightest is at the front of either.
        let (mut leaf, mut inner) = (0, leaves);
        for parent in leaves..parents.len() {
            let mut weight = 0;
            for _ in 0..2 {
                let takes_leaf = leaf < leaves && (inner == parent || weights[leaf] <= weights[inner]);
                let child = if takes_leaf { &mut leaf } else { &mut inner };
                (weight, parents[*child]) = (weight + weights[*child], parent);
                *child += 1;
            }
            weights.push(weight);
        }
        let mut depths = vec![0_u8; parents.len()];
        (0..parents.len() - 1).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
        if depths.iter().all(|&depth| u32::from(depth) <= max_bits) {
            let mut lengths = [0; SYMBOLS];
            symbols.iter().zip(depths).for_each(|(&symbol, depth)| lengths[symbol] = depth);
            return lengths;
        }
        floor += floor / 2 + 1;
    }
}
